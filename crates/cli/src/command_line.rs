//! The command line: the shared commands, with what each registered lane adds to them.

use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, Subcommand};
use dethrone_command::{Error, terminal};
use dethrone_lane::{Lane, Options, Registry, SharedCommand};

use crate::arenas::LocalArenas;
use crate::commands::Commands;
use crate::log;
use crate::overview::with_overview;

/// Each command that lanes can add options to, by its path.
const SHARED: [(&[&str], SharedCommand); 9] = [
    (&["demo"], SharedCommand::Demo),
    (&["new"], SharedCommand::New),
    (&["duel"], SharedCommand::Duel),
    (&["compare"], SharedCommand::Compare),
    (&["check"], SharedCommand::Check),
    (&["digest"], SharedCommand::Digest),
    (&["worker"], SharedCommand::Worker),
    (&["verify"], SharedCommand::Verify),
    (&["room", "serve"], SharedCommand::RoomServe),
];

#[derive(Debug, Clone, Args)]
pub struct LaneArg {
    /// The kind of contest
    #[arg(long, required = false)]
    pub lane: String,
}

/// What a command is given besides its own options.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub lanes: Registry,
    /// The options of the innermost command, with those that lanes added.
    matches: &'a ArgMatches,
}

/// The whole command line of a binary with these lanes.
pub fn command(lanes: Registry) -> Command {
    let verbose =
        Arg::new("verbose").short('v').long("verbose").global(true).action(ArgAction::SetTrue);
    let root = Commands::augment_subcommands(Command::new("dethrone"))
        .about("King-of-the-hill competitions whose verdicts anyone can recompute")
        .version(env!("CARGO_PKG_VERSION"))
        .after_help("Give any command --help to see its options.\nExample: dethrone demo")
        .subcommand_required(true)
        .arg_required_else_help(true)
        .arg(
            verbose
                .help("Show hashes and labels, and log each step to standard error")
                .display_order(usize::MAX),
        )
        .subcommands(lanes.0.iter().flat_map(own_commands));
    with_overview(with_lanes(root, lanes, &[]), lanes)
}

/// Runs what `matches` asks for.
pub fn run(lanes: Registry, matches: &ArgMatches) -> Result<(), Error> {
    let is_verbose = matches.get_flag("verbose");
    terminal::set_verbose(is_verbose);
    let name = matches.subcommand_name().unwrap_or_default();
    if !Commands::has_subcommand(name) {
        log::start(log::Style::Silent, is_verbose);
        let owner = lanes
            .0
            .iter()
            .find(|lane| lane.subcommands().iter().any(|command| command.get_name() == name));
        return owner
            .ok_or_else(|| Error::bug("no lane has this command"))?
            .run_subcommand(matches, &LocalArenas(lanes));
    }
    let command = Commands::from_arg_matches(matches).map_err(Error::bug)?;
    log::start(command.log_style(), is_verbose);
    let innermost =
        std::iter::successors(Some(matches), |matches| Some(matches.subcommand()?.1)).last();
    command.run(Context { lanes, matches: innermost.unwrap_or(matches) })
}

/// Fills in the lanes' part of `command`, which is at `path`, and of the commands inside it.
fn with_lanes(mut command: Command, lanes: Registry, path: &[&str]) -> Command {
    let shared = SHARED.iter().find(|(known, _)| *known == path).map(|(_, shared)| *shared);
    command = command.mut_args(|arg| match arg.get_id().as_str() {
        "lane" => {
            let values =
                lanes.0.iter().map(|lane| PossibleValue::new(lane.name()).help(lane.about()));
            arg.value_parser(PossibleValuesParser::new(values)).default_value(lanes.usual().name())
        }
        "corpus" if arg.get_help().is_none() => {
            // A rehearsal is of a duel.
            let taking = lanes.0.iter().filter(|lane| shared.is_none() || lane.duels().is_some());
            let uses: Vec<_> = taking
                .filter_map(|lane| Some(format!("For {}, {}", lane.name(), lane.corpus_help()?)))
                .collect();
            arg.help(format!("{} [default: built in]", uses.join(". "))).hide(uses.is_empty())
        }
        "credential_profile" => {
            let profiles = lanes
                .0
                .iter()
                .filter_map(|lane| Some((lane.name(), lane.duels()?.room_credentials()?.profile)));
            arg.help(profiles.fold("The room's".into(), |help: String, (lane, profile)| {
                format!("{help}; the {lane} lane's is {profile}")
            }))
        }
        _ => arg,
    });
    if let Some(shared) = shared {
        command = command.next_help_heading(None).args(merged_options(lanes, shared));
    }
    command.mut_subcommands(|inner| {
        let name = inner.get_name().to_owned();
        with_lanes(inner, lanes, &[path, &[&name]].concat())
    })
}

/// Every lane's options for one command, under that lane's heading. One that several lanes take appears once, with the help of each.
fn merged_options(lanes: Registry, command: SharedCommand) -> Vec<Arg> {
    let all: Vec<_> = lanes
        .0
        .iter()
        .flat_map(|lane| lane.options(command).into_iter().map(|arg| (lane.name(), arg)))
        .collect();
    let mut merged: Vec<Arg> = Vec::new();
    for (_, arg) in &all {
        if merged.iter().any(|known| known.get_id() == arg.get_id()) {
            continue;
        }
        let alike = all.iter().filter(|(_, other)| other.get_id() == arg.get_id());
        let owners = Vec::from_iter(alike.clone().map(|(lane, _)| *lane));
        let helps: Vec<_> = alike
            .filter_map(|(lane, arg)| Some(format!("For {lane}: {}", arg.get_help()?)))
            .collect();
        let arg = under_lanes(arg.clone(), &owners).display_order(None);
        merged.push(if helps.len() > 1 { arg.help(helps.join(". ")) } else { arg });
    }
    merged
}

/// Puts an option under the heading of the lanes that take it, followed by any heading of its own.
fn under_lanes(arg: Arg, lanes: &[&str]) -> Arg {
    let topic =
        arg.get_help_heading().map_or(String::new(), |topic| format!(": {}", topic.to_lowercase()));
    let noun = if lanes.len() > 1 { "lanes" } else { "lane" };
    arg.help_heading(format!("The {} {noun}{topic}", lanes.join(" and ")))
}

/// A lane's own commands, whose options have the same headings as in the shared commands.
fn own_commands(lane: &Lane) -> impl Iterator<Item = Command> {
    let place = |arg: Arg| {
        if arg.get_help_heading().is_some() { under_lanes(arg, &[lane.name()]) } else { arg }
    };
    lane.subcommands().into_iter().map(move |command| command.mut_args(place))
}

impl<'a> Context<'a> {
    /// The command line, for lanes to read their own options from.
    pub fn options(self, command: SharedCommand) -> Options<'a> {
        Options { command, matches: self.matches }
    }

    /// The lane that `--lane` names. It is an error to give `--corpus` to a lane that takes none.
    pub fn named(self, arg: &LaneArg) -> Result<Lane, Error> {
        let lane = self.lanes.named(&arg.lane)?;
        if lane.corpus_help().is_none() && self.matches.try_contains_id("corpus").unwrap_or(false) {
            return Err(Error::input(format!("the {} lane takes no --corpus", lane.name())));
        }
        Ok(lane)
    }

    /// The lane that `--lane` names. It is an error to give an option that only other lanes take.
    pub fn lane(self, arg: &LaneArg, command: SharedCommand) -> Result<Lane, Error> {
        let lane = self.named(arg)?;
        match self.foreign_option(lane, command) {
            Some((option, owner)) => Err(Error::input(format!("--{option} needs --lane {owner}"))),
            None => Ok(lane),
        }
    }

    /// The lane that an arena's contract names. It is an error to give `--lane`, or any option, of another.
    pub fn arenas_lane(self, name: &str, command: SharedCommand) -> Result<Lane, Error> {
        let lane = self.lanes.named(name)?;
        let is_given = self.matches.value_source("lane") == Some(ValueSource::CommandLine);
        let other = (is_given
            && self.matches.get_one::<String>("lane").is_some_and(|given| given != name))
        .then(|| "lane".to_owned());
        match other.or_else(|| Some(self.foreign_option(lane, command)?.0)) {
            Some(option) => {
                Err(Error::input(format!("this arena's lane is {name}. Leave out --{option}")))
            }
            None => Ok(lane),
        }
    }

    /// An option that is given but is not one of `lane`'s, with the name of a lane that has it.
    pub fn foreign_option(
        self,
        lane: Lane,
        command: SharedCommand,
    ) -> Option<(String, &'static str)> {
        let own = lane.options(command);
        let is_foreign = |arg: &Arg| {
            self.matches.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine)
                && own.iter().all(|own| own.get_id() != arg.get_id())
        };
        self.lanes.0.iter().find_map(|other| {
            let arg = other.options(command).into_iter().find(is_foreign)?;
            Some((arg.get_long()?.to_owned(), other.name()))
        })
    }
}
