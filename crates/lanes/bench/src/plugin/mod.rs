//! The bench lane as a plug-in: its settings, its commands and its examples.

pub mod contest;
pub mod epochs;
pub mod gpqa;
mod settings;
pub mod upload;

use std::path::Path;
use std::sync::Arc;

use clap::{Arg, ArgMatches, Command, FromArgMatches};
use dethrone_bundle::{Bundle, include_bundle};
use dethrone_command::settings::path_line;
use dethrone_command::terminal::shell_word;
use dethrone_lane::{
    ArenaSettings, Arenas, EpochContest, EpochDemo, EpochGuide, EpochPlugin, EpochReferee, Error,
    LanePlugin, Options, RemoteArena, SharedCommand, Sides, Starter, arguments,
};
use epochs::BenchReferee;
use gpqa::GpqaArgs;
use settings::BenchSettings;

use crate::commands::{Commands, demo, prove, table};
use crate::score::Report;
use crate::{Contest, NAME};

/// The bench lane, to register.
pub struct BenchLane;

/// The lane's part of `dethrone.toml`. `corpus` is a folder of real benchmarks, and `tasks` is how many each deals.
pub fn template(corpus: Option<&Path>, tasks: Option<usize>) -> Result<String, Error> {
    let path =
        |part: &str| path_line("path", corpus.map(|folder| folder.join(part)).as_deref(), part);
    Ok(include_str!("template.toml")
        .replace("{tasks}", &tasks.map_or("# tasks = 8".into(), |tasks| format!("tasks = {tasks}")))
        .replace("{mmlu}", &path("mmlu")?)
        .replace("{math}", &path("gsm8k/test.jsonl")?))
}

impl LanePlugin for BenchLane {
    fn name(&self) -> &'static str {
        NAME
    }

    fn about(&self) -> &'static str {
        "Model-routing agents, which their miners run under attestation"
    }

    fn corpus_help(&self) -> Option<&'static str> {
        Some("a folder with gsm8k/ and mmlu/")
    }

    fn examples(&self) -> Sides<Bundle> {
        Sides {
            king: include_bundle!("examples/king": "source.py", "weights.bin"),
            challenger: include_bundle!("examples/challenger": "source.py", "weights.bin"),
        }
    }

    fn starter(&self, folder: &Path, _: Options) -> Result<Starter, Error> {
        let advice = format!(
            "Next, prove it in an arena of your own, whose pool is simulated:\n\n  \
             dethrone init my-arena --lane bench\n  dethrone bench prove {} --hotkey me --arena my-arena",
            shell_word(folder)
        );
        Ok(Starter { files: self.examples().king, advice })
    }

    fn new_settings(&self, _: &Path, corpus: Option<&Path>) -> Result<String, Error> {
        template(corpus, None)
    }

    fn is_rehearsal_unless_official(&self) -> bool {
        true
    }

    fn options(&self, command: SharedCommand) -> Vec<Arg> {
        if command == SharedCommand::Verify { arguments::<GpqaArgs>() } else { Vec::new() }
    }

    fn subcommands(&self) -> Vec<Command> {
        dethrone_lane::subcommands::<Commands>()
    }

    fn run_subcommand(&self, matches: &ArgMatches, arenas: &dyn Arenas) -> Result<(), Error> {
        Commands::from_arg_matches(matches).map_err(Error::bug)?.run(arenas)
    }
}

impl EpochPlugin for BenchLane {
    fn open_arena(&self, arena: &mut ArenaSettings) -> Result<Box<dyn EpochContest>, Error> {
        Ok(Box::new(arena.table::<BenchSettings>(NAME).open(arena)?))
    }

    fn referee(
        &self,
        materials: &[u8],
        options: Option<Options>,
    ) -> Result<Arc<dyn EpochReferee>, Error> {
        let mut contest = Contest::from_materials(materials).map_err(Error::input)?;
        options.map_or(Ok(GpqaArgs::default()), Options::get)?.restore(&mut contest)?;
        Ok(Arc::new(BenchReferee(contest)))
    }

    fn demo(&self, demo: EpochDemo, arenas: &dyn Arenas) -> Result<(), Error> {
        demo::cmd_demo(demo, arenas)
    }

    fn submit(&self, entry: &Path, entrant: &str, arena: &dyn RemoteArena) -> Result<(), Error> {
        prove::submit(entry, entrant, arena)
    }

    fn standing(&self, report: &[u8], entrant: &str) -> Option<String> {
        let report: Report = serde_json::from_slice(report).ok()?;
        report.miners.iter().find(|row| row.hotkey == entrant).map(table::miner)
    }

    fn describe_code(&self, code: &str) -> String {
        crate::score::codes::describe(code)
    }

    fn guide(&self) -> EpochGuide {
        EpochGuide {
            enter: "bench prove AGENT --hotkey",
            rehearse: "bench prove my-entry --hotkey YOUR-NAME --no-send",
            instead_of_duels: "`dethrone bench prove` enters an agent, and says how to see where it stands",
            steps: &[
                (
                    "Start an agent, and download this ledger, which holds the suite.",
                    "dethrone new my-agent --lane bench\ntar -xf ledger.tar",
                ),
                (
                    "In each epoch, run it in the approved VM, which publishes its proof.",
                    "dethrone bench prove my-agent --hotkey YOUR-HOTKEY",
                ),
            ],
        }
    }
}
