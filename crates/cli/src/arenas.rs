//! Making and reading the arenas on this machine.

use async_trait::async_trait;
use dethrone_arena::{Arena, QueueSettings, RunOptions, Running};
use dethrone_command::Error;
use dethrone_command::outside::ChainSettings;
use dethrone_lane::{
    AnyContest, ArenaFolder, ArenaView, Arenas, EpochContest, EpochLane, OwnArena, PreviousEpoch,
    Registry,
};
use dethrone_ledger::durable;

use crate::config::{Config, Parsed, Prepared, template};

pub struct LocalArenas(pub Registry);

struct RunningArena {
    arena: Arena,
    contest: Box<dyn EpochContest>,
    queue: QueueSettings,
    running: Running,
}

/// Makes an arena with these settings.
pub fn create(
    lanes: Registry,
    folder: &ArenaFolder,
    settings: &str,
) -> Result<(Arena, Config), Error> {
    let config = Parsed::of(lanes, folder, settings, None).whole()?;
    let Prepared { contract, materials } = config.prepare()?;
    let arena = Arena::create(folder.root())?;
    arena.adopt(&contract, &materials, false)?;
    if let AnyContest::Epochs(contest) = &config.contest {
        contest.begin(&arena.previous_epoch()?)?;
    }
    // Last, since this file is what marks the arena as made.
    let path = folder.settings();
    durable::write(&path, settings.as_bytes()).map_err(|error| Error::in_file(&path, error))?;
    Ok((arena, config))
}

impl Arenas for LocalArenas {
    fn read(&self, folder: &ArenaFolder) -> Result<ArenaView, Error> {
        let state = Arena::open(folder.root())?.state()?;
        let config =
            folder.settings().exists().then(|| Config::read(self.0, folder.root())).transpose()?;
        Ok(ArenaView {
            previous: state.previous_epoch(),
            chain: ChainSettings::of(state.contract.as_ref().and_then(|contract| contract.subnet)),
            materials_sha256: state.contract.map(|contract| contract.materials_sha256),
            contest: config.map(|config| config.contest),
        })
    }

    fn create(
        &self,
        folder: &ArenaFolder,
        lane: &str,
        settings: &str,
    ) -> Result<Box<dyn OwnArena>, Error> {
        let (arena, config) = create(self.0, folder, &template(self.0.named(lane)?, settings))?;
        let Prepared { contract, materials } = config.prepare()?;
        let running = arena.begin(&contract, &materials, false)?;
        let AnyContest::Epochs(contest) = config.contest else {
            return Err(Error::bug(format!("the {lane} lane has no epochs")));
        };
        Ok(Box::new(RunningArena { arena, contest, queue: config.queue, running }))
    }
}

#[async_trait(?Send)]
impl OwnArena for RunningArena {
    fn contest(&self) -> &dyn EpochContest {
        &*self.contest
    }

    fn previous_epoch(&self) -> Result<PreviousEpoch, Error> {
        Ok(self.arena.previous_epoch()?)
    }

    async fn drain(&self, lane: &dyn EpochLane) -> Result<(), Error> {
        Ok(self
            .arena
            .run_epochs(
                &self.running,
                lane,
                RunOptions { queue: self.queue, drain: true, tries_entries: false },
            )
            .await?)
    }
}
