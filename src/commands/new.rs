use std::fs;
use std::path::PathBuf;

use clap::Args;
use dethrone_rules::canonical;
use dethrone_search::screen::starter_manifests;

use crate::error::Error;
use crate::lanes::LaneName;
use crate::{examples, terminal};

/// Write a starter entry to improve on
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone new my-agent")]
pub struct NewArgs {
    /// A new or empty folder
    dir: PathBuf,
    /// The kind of contest
    #[arg(long, value_enum, default_value = "search")]
    lane: LaneName,
    /// For rank, start a kit of coefficients instead of a strategy
    #[arg(long)]
    kit: bool,
}

pub fn cmd_new(NewArgs { dir, lane, kit }: &NewArgs) -> Result<(), Error> {
    if *kit && *lane != LaneName::Rank {
        return Err(Error::Input("--kit needs --lane rank".into()));
    }
    let unwritable =
        |error| Error::Input(format!("cannot write {}: {error}. Give a new folder", dir.display()));
    fs::create_dir_all(dir).map_err(unwritable)?;
    if fs::read_dir(dir).map_err(unwritable)?.next().is_some() {
        return Err(Error::Input(format!("{} is not empty. Give a new folder", dir.display())));
    }
    let (starter, manifests, option, last_line) = match lane {
        LaneName::Search => (
            examples::search().king,
            Vec::from(starter_manifests(&dir.canonicalize()?, jiff::Timestamp::now())),
            "",
            r#"For your editor and mypy: export PYTHONPATH="$(dethrone sdk)""#,
        ),
        LaneName::Rank => (
            if *kit { examples::rank_kit() } else { examples::rank().king },
            Vec::new(),
            " --lane rank",
            "That plays the memory benchmark. For real judgments, add --corpus with a BEIR folder.",
        ),
        LaneName::Bench => (examples::bench().king, Vec::new(), "", ""),
        LaneName::Units => (
            examples::units().king,
            Vec::new(),
            " --lane units",
            "It is for the built-in suite. Another suite's operator says what an entry holds.",
        ),
    };
    for (name, content) in starter.files() {
        fs::write(dir.join(name), content).map_err(unwritable)?;
    }
    for (name, document) in manifests {
        fs::write(dir.join(name), canonical::pretty(&document)?).map_err(unwritable)?;
    }
    let entry = terminal::shell_word(dir);
    if *lane == LaneName::Bench {
        return terminal::print(&format!(
            "Wrote {entry}. Next, prove it in an arena of your own, whose pool is simulated:\n\n  \
             dethrone init my-arena --lane bench\n  dethrone bench prove {entry} --hotkey me --arena my-arena\n"
        ));
    }
    terminal::print(&format!(
        "Wrote {entry}. Next, play it against itself and see where it loses score:\n\n  \
         dethrone duel {entry} {entry}{option} --seed 1 --out duel-1\n  dethrone explain duel-1\n\n\
         {last_line}\n"
    ))
}
