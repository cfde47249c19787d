use std::path::PathBuf;

use clap::Args;
use dethrone_arena::{Arena, CONFIG};
use dethrone_ledger::durable;
use dethrone_sandbox::write_files;

use crate::config::{self, Config};
use crate::error::Error;
use crate::examples;
use crate::lanes::LaneName;
use crate::terminal::{self, shell_word};

/// Start a competition: its settings, a signing key and a ledger. It works at once, offline
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone init my-arena")]
pub struct InitArgs {
    dir: PathBuf,
    /// The kind of contest
    #[arg(long, value_enum, default_value = "search")]
    lane: LaneName,
    /// For search, pages and questions, as SQuAD-format JSON or one page a line. For rank, a BEIR folder. For units, a suite [default: built in]
    #[arg(long, visible_alias = "suite", value_name = "PATH")]
    corpus: Option<PathBuf>,
}

pub fn cmd_init(args: &InitArgs) -> Result<(), Error> {
    Arena::require_new(&args.dir)?;
    let mut text = config::template(args.lane);
    let (key, example) = match args.lane {
        LaneName::Search => ("corpus", "# corpus = \"corpus.jsonl\""),
        LaneName::Rank => ("corpus", "# corpus = \"collection\""),
        LaneName::Units => ("suite", "suite = \"suite\""),
    };
    if let Some(corpus) = &args.corpus {
        let path = toml::Value::try_from(std::path::absolute(corpus)?)
            .map_err(|error| Error::in_file(corpus, error))?;
        text = text.replace(example, &format!("{key} = {path}"));
    } else if args.lane == LaneName::Units && !args.dir.join("suite").exists() {
        let written = std::fs::create_dir_all(&args.dir).and_then(|()| {
            write_files(&args.dir.join("suite"), &Vec::from_iter(examples::units_suite().files()))
        });
        written.map_err(|error| Error::in_file(&args.dir, error))?;
    }
    let prepared = Config::parse(&args.dir, &text).whole()?.prepare()?;
    let arena = Arena::create(&args.dir)?;
    arena.adopt(&prepared.contract, &prepared.materials, false)?;
    // Last, since this file is what marks the arena as made.
    let path = args.dir.join(CONFIG);
    durable::write(&path, text.as_bytes()).map_err(|error| Error::in_file(&path, error))?;
    let folder = shell_word(&args.dir);
    terminal::print(&format!(
        "Made an offline arena. Its settings are in {}, and only its ledger folder is public.\n\
         Give auditors its public key:\n  {}\n\n\
         Next:\n  dethrone submit ENTRY --entrant NAME --arena {folder}\n  dethrone run --arena {folder}\n",
        path.display(),
        arena.public_key(),
    ))
}
