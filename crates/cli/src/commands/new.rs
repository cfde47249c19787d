use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;
use dethrone_command::{ArenaPlace, Error, terminal};
use dethrone_lane::{Lane, SharedCommand, Starter};
use dethrone_web::dashboard;

use crate::command_line::{Context, LaneArg};
use crate::remote::LedgerCopy;

/// Write a starter entry to improve on
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone new my-agent")]
pub struct NewArgs {
    /// A new or empty folder
    dir: PathBuf,
    #[command(flatten)]
    lane: LaneArg,

    /// Start from this arena's own starter
    #[arg(long, value_name = "URL|DIR")]
    arena: Option<ArenaPlace>,
}

pub fn cmd_new(NewArgs { dir, lane, arena }: &NewArgs, context: Context) -> Result<(), Error> {
    if let Some(place) = arena {
        return start_for(&LedgerCopy::open(place)?, dir, context);
    }
    let lane = context.lane(lane, SharedCommand::New)?;
    make_empty(dir)?;
    let advice = write_built_in(lane, dir, context)?;
    let entry = terminal::shell_word(dir);
    let option = if lane.name() == context.lanes.usual().name() {
        String::new()
    } else {
        format!(" --lane {}", lane.name())
    };
    let rehearsal = lane.duels().map_or(String::new(), |_| {
        format!(
            "Next, play it against itself and see where it loses score:\n\n  \
             dethrone compare {entry} {entry}{option} --out result\n  dethrone explain result\n\n"
        )
    });
    terminal::print(&format!("{}\n", format!("Wrote {entry}. {rehearsal}{advice}").trim_end()))
}

/// Writes the starter of an arena, and says what to do next there.
fn start_for(copy: &LedgerCopy, dir: &Path, context: Context) -> Result<(), Error> {
    let contract = copy.contract()?;
    let about = &contract.about;
    let lane = context.arenas_lane(&contract.lane, SharedCommand::New)?;
    let start = match (&about.starter, copy.published_king()) {
        (Some(starter), _) if starter.files.is_empty() => {
            make_empty(dir).and_then(|()| write_built_in(lane, dir, context)).map(|_| "starter")
        }
        (Some(starter), _) => {
            make_empty(dir).and_then(|()| copy.write_folder(starter, dir)).map(|()| "starter")
        }
        (None, Some(king)) => make_empty(dir)
            .and_then(|()| copy.write_entry(king, dir))
            .map(|()| "King, since it publishes no starter"),
        (None, None) => Err(Error::input(
            "this arena publishes no starter, and no King to start from. Its rules page may say what an entry holds",
        )),
    }?;
    let entry = terminal::shell_word(dir);
    let steps = dashboard::next_steps(contract, lane, &entry, &copy.place.to_string());
    let step = |(text, commands): (String, String)| {
        format!(
            "\n{text}\n{}",
            String::from_iter(commands.lines().map(|line| format!("  {line}\n")))
        )
    };
    let steps = String::from_iter(steps.into_iter().map(step));
    let title = about
        .title
        .as_ref()
        .map_or(String::new(), |title| format!("{}\n", terminal::one_line(title, 200)));
    terminal::print(&format!(
        "{title}Wrote {entry}, from the arena's {start}. Improve it, and then go on as follows.\n{steps}"
    ))
}

fn make_empty(dir: &Path) -> Result<(), Error> {
    match fs::create_dir_all(dir)
        .and_then(|()| fs::read_dir(dir))
        .map_err(|error| unwritable(dir, error))?
        .next()
    {
        Some(_) => Err(Error::input(format!("{} is not empty. Give a new folder", dir.display()))),
        None => Ok(()),
    }
}

/// Writes the lane's own starter, and returns its advice.
fn write_built_in(lane: Lane, dir: &Path, context: Context) -> Result<String, Error> {
    let Starter { files, advice } = lane.starter(dir, context.options(SharedCommand::New))?;
    for (name, content) in files.files() {
        let path = dir.join(name);
        let written = fs::create_dir_all(path.parent().unwrap_or(dir))
            .and_then(|()| fs::write(&path, content));
        written.map_err(|error| unwritable(dir, error))?;
    }
    Ok(advice)
}

fn unwritable(dir: &Path, error: std::io::Error) -> Error {
    Error::unwritable(dir, error, "Give a new folder")
}
