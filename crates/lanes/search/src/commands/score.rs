use std::path::PathBuf;

use clap::Args;
use dethrone_command::{ConfinementArgs, Error, input, runtime, terminal};

use crate::Transcript;
use crate::score::{self, PoolScore};
use crate::upstream::{Checkout, Upstream};

const MAX_TRANSCRIPT_MIB: u64 = 128;

/// Score one side's transcript of one pool
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone search score duel-7/king/ai_search-fast.json --json")]
pub struct ScoreArgs {
    /// A transcript, as `duel --out` writes it
    transcript: PathBuf,
    /// Score with upstream itself, from this checkout of Desearch-ai/subnet-22
    #[arg(long, value_name = "DIR")]
    upstream: Option<PathBuf>,
    /// Print every number as one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    confinement: ConfinementArgs,
}

pub fn cmd_score(args: &ScoreArgs) -> Result<(), Error> {
    let path = &args.transcript;
    let transcript =
        Transcript::parse(&input::read_text(path, MAX_TRANSCRIPT_MIB)?).map_err(|error| {
            Error::in_file(
                path,
                format!("{error}. Give a pool transcript, as `duel --out` writes it"),
            )
        })?;
    let mut score = score::score(&transcript);
    if let Some(folder) = &args.upstream {
        let checkout = Checkout::verify(folder)?;
        let sandbox = args.confinement.open()?;
        let theirs = runtime::until_interrupted(async {
            Ok(Upstream::start(&sandbox, &checkout).await?.score(&transcript).await?)
        })?;
        if let Some(difference) = score.difference(&theirs) {
            terminal::note(&format!(
                "note: the scorers differ: {}",
                terminal::one_line(&difference, 300)
            ));
        }
        score = theirs;
    }
    if args.json { terminal::print_json(&score) } else { terminal::print(&describe(&score)) }
}

fn describe(score: &PoolScore) -> String {
    let mut text = format!(
        "{}: q_gate {:.4}, q_weight {:.4}, {} tasks, {} deep\n",
        score.pool, score.q_gate, score.q_weight, score.volume, score.deep_count,
    );
    for task in &score.tasks {
        let (kind, value) =
            task.reward.map_or(("multiplier", task.multiplier), |r| ("reward", Some(r)));
        let charged = task.penalties.iter().flatten().filter(|(_, amount)| **amount > 0.0);
        let penalties: String =
            charged.map(|(penalty, amount)| format!("  {penalty:?} {amount:.2}")).collect();
        let id = terminal::one_line(&task.task_id, 40);
        text += &format!("  {id:<12} {kind:<10} {:.4}{penalties}\n", value.unwrap_or_default());
    }
    text.extend(score.faults.iter().map(|fault| format!("  fault: {fault:?}\n")));
    text
}
