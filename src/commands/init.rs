use std::path::{Path, PathBuf};

use clap::Args;
use dethrone_arena::{Arena, CONFIG};
use dethrone_ledger::durable;
use dethrone_sandbox::write_files;

use crate::config::{self, Config, Setup};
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
    /// For search, pages and questions, as SQuAD-format JSON or one page a line. For rank, a BEIR folder. For units, a suite.
    /// For bench, a folder with gsm8k/ and mmlu/ [default: built in]
    #[arg(long, visible_alias = "suite", value_name = "PATH")]
    corpus: Option<PathBuf>,
}

pub fn cmd_init(args: &InitArgs) -> Result<(), Error> {
    Arena::require_new(&args.dir)?;
    let mut text = config::template(args.lane);
    let setting = |key: &str, path: &Path| {
        let value = toml::Value::try_from(std::path::absolute(path)?);
        Ok::<_, Error>(format!("{key} = {}", value.map_err(|error| Error::in_file(path, error))?))
    };
    match (args.lane, &args.corpus) {
        (LaneName::Search, Some(path)) => {
            text = text.replace("# corpus = \"corpus.jsonl\"", &setting("corpus", path)?)
        }
        (LaneName::Rank, Some(path)) => {
            text = text.replace("# corpus = \"collection\"", &setting("corpus", path)?)
        }
        (LaneName::Units, Some(path)) => {
            text = text.replace("suite = \"suite\"", &setting("suite", path)?)
        }
        (LaneName::Bench, Some(folder)) => {
            for part in ["mmlu", "gsm8k/test.jsonl"] {
                text = text.replace(
                    &format!("# path = \"{part}\""),
                    &setting("path", &folder.join(part))?,
                );
            }
        }
        (LaneName::Units, None) if !args.dir.join("suite").exists() => {
            let written = std::fs::create_dir_all(&args.dir).and_then(|()| {
                write_files(
                    &args.dir.join("suite"),
                    &Vec::from_iter(examples::units_suite().files()),
                )
            });
            written.map_err(|error| Error::in_file(&args.dir, error))?;
        }
        (_, None) => {}
    }
    let (arena, _) = create(&args.dir, &text)?;
    let enter = if args.lane == LaneName::Bench {
        "bench prove AGENT --hotkey"
    } else {
        "submit ENTRY --entrant"
    };
    let folder = shell_word(&args.dir);
    terminal::print(&format!(
        "Made an offline arena. Its settings are in {}, and only its ledger folder is public.\n\
         Give auditors its public key:\n  {}\n\n\
         Next:\n  dethrone {enter} NAME --arena {folder}\n  dethrone run --arena {folder}\n",
        args.dir.join(CONFIG).display(),
        arena.public_key(),
    ))
}

/// An arena with these settings.
pub fn create(root: &Path, settings: &str) -> Result<(Arena, Config), Error> {
    let config = Config::parse(root, settings).whole()?;
    let prepared = config.prepare()?;
    let arena = Arena::create(root)?;
    arena.adopt(&prepared.contract, &prepared.materials, false)?;
    if let Setup::Bench(bench) = &config.setup {
        bench.begin(&arena.before()?)?;
    }
    // Last, since this file is what marks the arena as made.
    let path = root.join(CONFIG);
    durable::write(&path, settings.as_bytes()).map_err(|error| Error::in_file(&path, error))?;
    Ok((arena, config))
}
