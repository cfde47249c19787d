//! Making and reading arenas, for the commands of a lane of epochs.

use async_trait::async_trait;
use dethrone_arena::{Arena, QueueSettings, RunOptions, Running};
use dethrone_command::outside::ChainSettings;
use dethrone_command::{AnyArenaArgs, Error};
use dethrone_lane::{
    AnyContest, ArenaFolder, ArenaView, Arenas, EpochContest, EpochLane, OwnArena, PreviousEpoch,
    Registry, RemoteArena,
};
use dethrone_ledger::durable;
use dethrone_protocol::{Registration, State};

use crate::config::{Config, Parsed, template};
use crate::remote::EpochEntrant;
use crate::uploads;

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
    let prepared = config.prepare()?;
    let arena = Arena::create(folder.root())?;
    prepared.adopt(&arena)?;
    if let AnyContest::Epochs(contest) = &config.contest {
        contest.begin(&arena.previous_epoch()?)?;
        uploads::publish_board(&config)?;
    }
    // Last, since this file is what marks the arena as made.
    let path = folder.settings();
    durable::write(&path, settings.as_bytes()).map_err(|error| Error::in_file(&path, error))?;
    Ok((arena, config))
}

/// What a ledger alone says of its arena.
pub fn view(state: &State) -> ArenaView {
    let contract = state.contract.as_ref();
    let closed = state.names.keys().filter(|name| state.admits_sender(name, None).is_err());
    ArenaView {
        previous: state.previous_epoch(),
        chain: ChainSettings::of(contract.and_then(|contract| contract.subnet)),
        materials_sha256: contract.map(|contract| contract.materials_sha256.clone()),
        contest: None,
        closed_names: closed.cloned().collect(),
    }
}

impl Arenas for LocalArenas {
    fn read(&self, folder: &ArenaFolder) -> Result<ArenaView, Error> {
        let state = Arena::open(folder.root())?.state()?;
        let config =
            folder.settings().exists().then(|| Config::read(self.0, folder.root())).transpose()?;
        Ok(ArenaView { contest: config.map(|config| config.contest), ..view(&state) })
    }

    fn connect(
        &self,
        arena: &AnyArenaArgs,
        invitation: Option<&str>,
    ) -> Result<Box<dyn RemoteArena>, Error> {
        Ok(Box::new(EpochEntrant::connect(arena, invitation)?))
    }

    fn create(
        &self,
        folder: &ArenaFolder,
        lane: &str,
        settings: &str,
    ) -> Result<Box<dyn OwnArena>, Error> {
        let (arena, config) = create(
            self.0,
            folder,
            &template(self.0.named(lane)?, settings, Registration::default()),
        )?;
        let running = config.prepare()?.begin(&arena, false)?;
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
                RunOptions {
                    queue: self.queue,
                    drain: true,
                    tries_entries: false,
                    oldest_upload: &|| None,
                },
            )
            .await?)
    }
}
