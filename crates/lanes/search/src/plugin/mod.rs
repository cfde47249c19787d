//! The search lane as a plug-in: its settings, its options and its examples.

mod audit;
mod contest;
mod keys;
mod paying;
mod practice;
mod room;
mod settings;
mod sources;
mod world;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};
pub(crate) use contest::SearchContest;
use dethrone_bundle::{Bundle, include_bundle};
use dethrone_command::settings::{CROWN_KEYS, path_line};
use dethrone_lane::{
    ArenaSettings, Arenas, AuditSupplement, DuelContest, DuelPlugin, Error, Game, LanePlugin, Mode,
    Options, Published, Reader, Referee, Rehearsal, RoomCredentials, RoomLane, SharedCommand,
    Sides, Starter, arguments,
};
use dethrone_rules::canonical;
use dethrone_rules::crown::RuleName;
use settings::SearchSettings;
pub use sources::ModelArgs;
pub(crate) use sources::SourceArgs;
use sources::TargetArgs;

use crate::SearchGame;
use crate::commands::Commands;
use crate::epoch::{TASK_COUNT, check_task_count};
use crate::providers::live::Provider;
use crate::questions::{self, QuestionPool};
use crate::screen::starter_manifests;

pub(crate) const USUAL_RULE: RuleName = RuleName::Higher;

/// A room has its own rules, models and pace, and neither keeps replies nor gives a bill.
const NOT_IN_A_ROOM: [&str; 9] =
    ["target", "judge", "summary", "parallel", "cache", "replay", "keep_hours", "budget", "price"];

/// The search lane, to register.
pub struct SearchLane;

#[derive(Args)]
struct EpochArgs {
    /// How many tasks of each pool run at once with --live [default: 3]
    #[arg(long, value_name = "N")]
    parallel: Option<NonZeroUsize>,
    /// Tasks in the epoch; the search lane accepts only 60
    #[arg(long, value_name = "N", default_value_t = TASK_COUNT)]
    tasks: usize,
}

#[derive(Args)]
struct ScreeningArgs {
    /// A question pool whose questions it must not hold [default: built in]
    #[arg(long, value_name = "POOL")]
    questions: Option<PathBuf>,
    /// Require a seal that is for these very files, as an official duel does
    #[arg(long)]
    official: bool,
    /// Reject an embedded question instead of holding it for review
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    target: TargetArgs,
}

impl LanePlugin for SearchLane {
    fn name(&self) -> &'static str {
        SearchGame::NAME
    }

    fn about(&self) -> &'static str {
        "Search agents for SN22 (Desearch)"
    }

    fn corpus_help(&self) -> Option<&'static str> {
        Some("pages and questions, as SQuAD-format JSON or one page a line")
    }

    fn examples(&self) -> Sides<Bundle> {
        Sides {
            king: include_bundle!("examples/king": "agent.py"),
            challenger: include_bundle!("examples/challenger": "agent.py", "helpers/__init__.py", "helpers/sources.py", "helpers/tweets.py"),
        }
    }

    fn starter(&self, folder: &Path, _: Options) -> Result<Starter, Error> {
        let mut files = self.examples().king;
        for (name, document) in starter_manifests(&folder.canonicalize()?, jiff::Timestamp::now()) {
            files.insert(name, canonical::pretty(&document).map_err(Error::bug)?.into());
        }
        Ok(Starter {
            files,
            advice: r#"For your editor and mypy: export PYTHONPATH="$(dethrone sdk)""#.into(),
        })
    }

    fn new_settings(&self, _: &Path, corpus: Option<&Path>) -> Result<String, Error> {
        Ok(include_str!("template.toml")
            .replace("{corpus}", &path_line("corpus", corpus, "corpus.jsonl")?)
            + CROWN_KEYS)
    }

    fn is_rehearsal_unless_official(&self) -> bool {
        true
    }

    fn options(&self, command: SharedCommand) -> Vec<Arg> {
        match command {
            SharedCommand::Demo => arguments::<EpochArgs>(),
            SharedCommand::Duel => {
                let is_local = |arg: &Arg| NOT_IN_A_ROOM.contains(&arg.get_id().as_str());
                let all = arguments::<EpochArgs>().into_iter().chain(arguments::<SourceArgs>());
                all.map(|arg| if is_local(&arg) { arg.conflicts_with("room") } else { arg })
                    .collect()
            }
            SharedCommand::Compare => {
                [arguments::<EpochArgs>(), arguments::<SourceArgs>()].concat()
            }
            SharedCommand::Check => arguments::<ScreeningArgs>(),
            SharedCommand::Verify => arguments::<audit::UpstreamArgs>(),
            SharedCommand::RoomServe => arguments::<room::RoomArgs>(),
            SharedCommand::New | SharedCommand::Digest | SharedCommand::Worker => Vec::new(),
        }
    }

    fn subcommands(&self) -> Vec<Command> {
        dethrone_lane::subcommands::<Commands>()
    }

    fn run_subcommand(&self, matches: &ArgMatches, _: &dyn Arenas) -> Result<(), Error> {
        Commands::from_arg_matches(matches).map_err(Error::bug)?.run()
    }
}

#[async_trait(?Send)]
impl DuelPlugin for SearchLane {
    fn open_rehearsal(&self, rehearsal: Rehearsal) -> Result<Box<dyn DuelContest>, Error> {
        Ok(Box::new(open_rehearsal(rehearsal)?))
    }

    fn open_published(&self, published: Published) -> Result<Box<dyn DuelContest>, Error> {
        let Published { options, rule, confinement, has_rooms, .. } = published;
        let mut contest = match options {
            Some(options) => {
                let crown = Default::default();
                open_rehearsal(Rehearsal {
                    options,
                    corpus: None,
                    crown,
                    confinement,
                    is_in_room: false,
                    materials: None,
                })?
            }
            None => SearchContest::new(SourceArgs::default(), rule, false),
        };
        contest.rule = rule;
        // An entry is sealed last of all, so only sending it needs the seal.
        contest.requires_seal |= has_rooms && options.is_none();
        contest.follow(&published)?;
        Ok(Box::new(contest))
    }

    fn open_arena(&self, arena: &mut ArenaSettings) -> Result<Box<dyn DuelContest>, Error> {
        let settings: SearchSettings = arena.table(self.name());
        let sources = settings.sources(
            arena.folder.root(),
            arena.mode,
            arena.faults.entry(self.name()).or_default(),
        );
        let has_rooms = arena.mode != Mode::Offline;
        let renewal = settings.renewal(&sources);
        let mut contest = SearchContest::new(sources, arena.rule(USUAL_RULE), has_rooms);
        contest.renewal = renewal;
        contest.settings = settings;
        contest.settings_path = arena.folder.settings();
        contest.mode = arena.mode;
        contest.requires_seal = has_rooms;
        Ok(Box::new(contest))
    }

    fn referee(&self, materials: &[u8], _: &Path) -> Result<Arc<dyn Referee>, Error> {
        let questions = serde_json::from_slice(materials).map_err(Error::input)?;
        Ok(Arc::new(SearchGame { questions, disputed: Default::default() }))
    }

    fn reader(&self) -> Reader {
        Reader::of::<SearchGame>()
    }

    fn warm_up(&self) {
        crate::score::load_tokenizer();
    }

    fn finish_audit(
        &self,
        referees: &[Arc<dyn Referee>],
        options: Options,
    ) -> Result<AuditSupplement, Error> {
        audit::settle_disputes(referees, &options.get()?)
    }

    fn room_credentials(&self) -> Option<RoomCredentials> {
        Some(RoomCredentials {
            profile: "sn22-miner-funded-v1",
            providers: Provider::ALL.map(Provider::name).into(),
        })
    }

    async fn open_room(&self, options: Options<'_>) -> Result<RoomLane, Error> {
        room::open(options.get()?).await
    }
}

/// The contest that a command line describes.
fn open_rehearsal(rehearsal: Rehearsal) -> Result<SearchContest, Error> {
    let Rehearsal { options, corpus, crown, confinement, is_in_room, materials } = rehearsal;
    let sources = match options.command {
        SharedCommand::Duel | SharedCommand::Compare => options.get()?,
        SharedCommand::Check => SourceArgs { target: options.get()?, ..SourceArgs::default() },
        _ => SourceArgs::default(),
    };
    let sources = SourceArgs { corpus: corpus.map(Into::into), ..sources };
    let mut contest = SearchContest::new(sources, crown.rule(USUAL_RULE)?, is_in_room);
    contest.confinement = confinement;
    contest.recorded_questions =
        materials.map(serde_json::from_slice).transpose().map_err(Error::input)?;
    if options.command == SharedCommand::Check {
        let ScreeningArgs { questions, official, strict, .. } = options.get()?;
        let pool = questions.as_deref().map(QuestionPool::load).transpose()?;
        contest.other_questions =
            Some(pool.map_or_else(questions::built_in, |pool| pool.questions));
        contest.requires_seal = official;
        contest.is_advising = true;
        contest.settings.strict_screening = strict;
    } else {
        let EpochArgs { parallel, tasks } = options.get()?;
        check_task_count(tasks).map_err(Error::input)?;
        contest.settings.parallel = parallel;
    }
    Ok(contest)
}

impl From<crate::upstream::UpstreamError> for Error {
    fn from(error: crate::upstream::UpstreamError) -> Self {
        match error {
            crate::upstream::UpstreamError::Sandbox(error) => error.into(),
            other => Self::input(other),
        }
    }
}

impl From<crate::upstream::CheckoutError> for Error {
    fn from(error: crate::upstream::CheckoutError) -> Self {
        Self::input(error)
    }
}

impl From<questions::PoolError> for Error {
    fn from(error: questions::PoolError) -> Self {
        Self::input(error)
    }
}
