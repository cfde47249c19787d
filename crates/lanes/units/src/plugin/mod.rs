//! The units lane as a plug-in: its settings, its options and its examples.

mod contest;
mod practice;
mod settings;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use clap::{Arg, Args};
use contest::{UnitsContest, Workspace};
use dethrone_bundle::{Bundle, include_bundle};
use dethrone_command::settings::{CROWN_KEYS, path_line};
use dethrone_lane::{
    ArenaSettings, DuelContest, DuelPlugin, Error, Game, LanePlugin, Options, Published, Reader,
    Referee, Rehearsal, SharedCommand, Sides, Starter, arguments,
};
use dethrone_rules::crown;
use dethrone_sandbox::{Scratch, write_files};
use settings::UnitsSettings;

use crate::Contest;

/// The units lane, to register.
pub struct UnitsLane;

#[derive(Debug, Clone, Default, Args)]
pub struct MachineArgs {
    /// How many units run at once [default: one for each device, or the suite's]
    #[arg(long, value_name = "N")]
    pub parallel: Option<NonZeroUsize>,
    /// The GPUs that units take in turn, like 0,1,2,3. Each is given to one call as CUDA_VISIBLE_DEVICES
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub devices: Vec<String>,
}

#[derive(Args)]
struct SuiteArgs {
    /// For units, the suite [default: built in]
    #[arg(long, value_name = "PATH")]
    suite: Option<PathBuf>,
}

impl LanePlugin for UnitsLane {
    fn name(&self) -> &'static str {
        Contest::NAME
    }

    fn about(&self) -> &'static str {
        "Anything that your own evaluator can run"
    }

    fn corpus_help(&self) -> Option<&'static str> {
        Some("a suite")
    }

    fn examples(&self) -> Sides<Bundle> {
        Sides {
            king: include_bundle!("examples/king": "policy.py"),
            challenger: include_bundle!("examples/challenger": "policy.py"),
        }
    }

    fn starter(&self, _: &Path, _: Options) -> Result<Starter, Error> {
        let advice =
            "It is for the built-in suite. Another suite's operator says what an entry holds.";
        Ok(Starter { files: self.examples().king, advice: advice.into() })
    }

    fn new_settings(&self, folder: &Path, corpus: Option<&Path>) -> Result<String, Error> {
        let own = folder.join("suite");
        if corpus.is_none() && !own.exists() {
            fs::create_dir_all(folder)
                .and_then(|()| write_built_in_suite(&own))
                .map_err(|error| Error::in_file(folder, error))?;
        }
        let line = if corpus.is_some() {
            path_line("suite", corpus, "")?
        } else {
            r#"suite = "suite""#.into()
        };
        Ok(include_str!("template.toml").replace("{suite}", &line) + CROWN_KEYS)
    }

    fn whole_corpus<'a>(&self, suite: &'a Path) -> &'a Path {
        suite.parent().filter(|_| suite.is_file()).unwrap_or(suite)
    }

    fn options(&self, command: SharedCommand) -> Vec<Arg> {
        match command {
            SharedCommand::Demo
            | SharedCommand::Duel
            | SharedCommand::Compare
            | SharedCommand::Worker => arguments::<MachineArgs>(),
            SharedCommand::Digest => arguments::<SuiteArgs>(),
            _ => Vec::new(),
        }
    }
}

impl DuelPlugin for UnitsLane {
    fn open_rehearsal(&self, rehearsal: Rehearsal) -> Result<Box<dyn DuelContest>, Error> {
        let mut contest = open_outside_arena(rehearsal.corpus, &rehearsal.crown)?;
        contest.confinement = rehearsal.confinement;
        if rehearsal.options.command != SharedCommand::Check {
            contest.machine = rehearsal.options.get()?;
        }
        Ok(Box::new(contest))
    }

    fn open_arena(&self, arena: &mut ArenaSettings) -> Result<Box<dyn DuelContest>, Error> {
        let settings: UnitsSettings = arena.table(self.name());
        let suite = settings.suite.as_ref().map(|path| arena.folder.root().join(path));
        let mut contest = UnitsContest::open(
            suite.as_deref(),
            &arena.crown,
            Workspace::Arena(arena.folder.clone()),
        )?;
        let workers_own = arena.worker.map(Options::get::<MachineArgs>).transpose()?;
        let workers_own =
            workers_own.filter(|machine| machine.parallel.is_some() || !machine.devices.is_empty());
        contest.machine = workers_own.unwrap_or_else(|| settings.machine());
        Ok(Box::new(contest))
    }

    fn open_published(&self, published: Published) -> Result<Box<dyn DuelContest>, Error> {
        Ok(Box::new(practice::follow(&published)?))
    }

    fn is_practice_unconfined(&self) -> bool {
        true
    }

    fn referee(&self, materials: &[u8], _: &Path) -> Result<Arc<dyn Referee>, Error> {
        Ok(Arc::new(Contest::from_materials(materials).map_err(Error::input)?))
    }

    fn reader(&self) -> Reader {
        Reader::of::<Contest>()
    }

    fn read_to_digest(&self, path: &Path, options: Options) -> Result<Bundle, Error> {
        let SuiteArgs { suite } = options.get()?;
        Ok(open_outside_arena(suite.as_deref(), &crown::Settings::default())?
            .read_entry(path)?
            .files
            .bundle)
    }
}

fn open_outside_arena(
    suite: Option<&Path>,
    crown: &crown::Settings,
) -> Result<UnitsContest, Error> {
    UnitsContest::open(suite, crown, Workspace::Scratch(Scratch::inside(&std::env::temp_dir())?))
}

fn built_in_suite() -> Bundle {
    include_bundle!("examples/suite": "suite.toml", "evaluator.py", "hover.py", "clip.py")
}

fn write_built_in_suite(folder: &Path) -> io::Result<()> {
    write_files(folder, &Vec::from_iter(built_in_suite().files()))
}
