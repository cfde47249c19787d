use std::path::PathBuf;

use clap::{Args, ValueEnum};
use dethrone_arena::check_entrant;
use dethrone_attest::guest::{DSTACK_SOCKET, GuestAgent, TSM_REPORTS};
use dethrone_bench::prove::{Mishaps, ProveError, Proven, Prover};
use dethrone_bench::quote::Platform;
use dethrone_bench::read::Question;
use dethrone_bench::score::{Rejection, Scanner};
use dethrone_bench::{Artifact, Contest, Epoch, Miner};
use dethrone_rules::ids::Ref;
use serde_json::json;

use super::{ContestArgs, table};
use crate::error::Error;
use crate::rehearsal::ConfinementArgs;
use crate::runtime;
use crate::setup::bench::{OpenBench, deferred, read_agent};
use crate::terminal::{self, one_line, shell_word};

const FAILURES_SHOWN: usize = 3;

/// Run an agent on the open epoch's tasks, and publish its attested proof. The pool's key comes from POOL_API_KEY
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone bench prove my-agent --hotkey alder --arena my-arena")]
pub struct ProveArgs {
    /// A folder with source.py, and perhaps weights.bin and model_id.txt
    agent: PathBuf,
    /// Who is paid: an SS58 address, or in a local arena any name
    #[arg(long)]
    hotkey: String,
    /// Where the bundle is published [default: HOTKEY/agent]
    #[arg(long, value_name = "OWNER/NAME")]
    repo: Option<String>,
    #[command(flatten)]
    contest: ContestArgs,
    /// Where quotes come from [default: tsm in an official arena, or else development]
    #[arg(long, value_enum)]
    platform: Option<PlatformName>,
    /// dstack's guest agent: its socket, or a simulator's URL
    #[arg(long, value_name = "PATH", env = "DSTACK_SIMULATOR_ENDPOINT", default_value = DSTACK_SOCKET)]
    guest_agent: String,
    /// Run and pay again, though this epoch has a proof of the same agent
    #[arg(long)]
    again: bool,
    #[command(flatten)]
    confinement: ConfinementArgs,
    /// Print the result as one JSON document
    #[arg(long)]
    json: bool,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum PlatformName {
    /// Linux's configfs-tsm, in a TDX guest
    Tsm,
    Dstack,
    /// A software key that everyone knows
    Development,
}

pub fn cmd_prove(args: &ProveArgs) -> Result<(), Error> {
    check_entrant(&args.hotkey).map_err(|rule| Error::Input(format!("--hotkey: as {rule}")))?;
    let repo = args.repo.clone().unwrap_or_else(|| format!("{}/agent", args.hotkey));
    Ref::new(&repo, &"0".repeat(40)).map_err(|error| Error::Input(format!("--repo: {error}")))?;
    let (artifact, model_id) = read_agent(&args.agent)?;
    runtime::until_interrupted(async {
        let (_, bench, _) = args.contest.open().await?;
        let (contest, venue) = (&bench.contest, bench.venue());
        if let Err(Rejection { reason, detail }) =
            Scanner::new(&contest.suite.benchmarks).scan(&artifact.source, &artifact.weights)
        {
            terminal::note(&format!(
                "{}: validators would reject it as {reason}: {detail}",
                args.agent.display()
            ));
            return Err(Error::SaidNo);
        }
        let miner = Miner {
            contest,
            board: &*venue.board,
            host: &*venue.host,
            hotkey: &args.hotkey,
            repo: &repo,
        };
        let (epoch, is_open) = miner.epoch().await.map_err(deferred)?;
        let kept = miner.proven(miner.host, &artifact, &epoch).await.map_err(deferred)?;
        let kept = kept.filter(|kept| !args.again && kept.proof.confined == Some(true));
        let is_new = kept.is_none();
        let proven = match kept {
            Some(proven) => proven,
            None if !is_open => {
                return Err(Error::Deferred(format!(
                    "DEFERRED: it is too late for epoch {}. Try again in the next.",
                    epoch.number
                )));
            }
            None => run(args, &bench, &artifact, &model_id, &epoch).await?,
        };
        miner.publish(miner.host, &proven, epoch.number).await.map_err(deferred)?;
        let (commit, revealed) = miner.enter(&artifact, &model_id).await.map_err(deferred)?;
        if revealed.is_none() {
            venue.board.reveal(&args.hotkey, &commit.to_string()).await.map_err(deferred)?;
        }
        if let Some(text) = miner.proof_commit(&proven).filter(|_| is_open) {
            venue.board.say(&args.hotkey, &text).await.map_err(deferred)?;
        }
        if !is_new {
            terminal::note(
                "This epoch has a proof of this agent already, so nothing was run. --again runs it.",
            );
        }
        if !contest.late_commits
            && revealed.is_none_or(|block| block > contest.last_commit(epoch.number))
        {
            terminal::note(
                "This proof will not count: a commit counts from the epoch after the one that reveals it.",
            );
        }
        show(args, contest, &epoch, &proven, &commit.to_string())
    })
}

async fn run(
    args: &ProveArgs,
    bench: &OpenBench,
    artifact: &Artifact,
    model_id: &str,
    epoch: &Epoch,
) -> Result<Proven, Error> {
    let usual = if bench.contest.enforce { PlatformName::Tsm } else { PlatformName::Development };
    let platform = match args.platform.unwrap_or(usual) {
        PlatformName::Tsm => Platform::Tsm(TSM_REPORTS.into()),
        PlatformName::Dstack => Platform::Dstack(GuestAgent::at(&args.guest_agent)?),
        PlatformName::Development => Platform::Development,
    };
    let (sandbox, pool) = (args.confinement.open()?, bench.pool().await?);
    let prover = Prover {
        contest: &bench.contest,
        sandbox: &sandbox,
        outlet: &pool.outlet,
        platform: &platform,
    };
    let (proven, Mishaps { tasks, pool }) = prover
        .prove(artifact, &args.hotkey, model_id, epoch)
        .await
        .map_err(|error| match error {
            ProveError::Unloaded(error, prints) => {
                terminal::note(prints.trim_end());
                Error::in_file(
                    &args.agent.join(Artifact::SOURCE),
                    format!("it gives no agent: {error}"),
                )
            }
            other => failure(other),
        })?;
    for (id, failure, _) in tasks.iter().take(FAILURES_SHOWN) {
        terminal::note(&format!("{id} has no answer: {}", one_line(failure.words(), 300)));
    }
    if let Some((id, _, prints)) = tasks.iter().find(|(.., prints)| !prints.is_empty()) {
        terminal::note(&format!(
            "{} task(s) failed. {id} printed:\n{}",
            tasks.len(),
            prints.trim_end()
        ));
    }
    pool.iter().for_each(|fault| terminal::note(&format!("In some calls, {fault}.")));
    Ok(proven)
}

pub fn failure(error: ProveError) -> Error {
    match error {
        ProveError::Sandbox(error) => error.into(),
        ProveError::Platform(error) => error.into(),
        ProveError::Unloaded(error, _) => Error::Input(error),
        ProveError::Pool(fault) => Error::Deferred(format!(
            "DEFERRED: {fault}, so there is no proof. Check POOL_API_KEY, and try again."
        )),
    }
}

fn show(
    args: &ProveArgs,
    contest: &Contest,
    epoch: &Epoch,
    proven: &Proven,
    commit: &str,
) -> Result<(), Error> {
    let (proof, slice) =
        (&proven.proof, epoch.slice(&contest.suite.benchmarks, contest.suite.tasks));
    let graded = slice.tasks().zip(&proof.results).map(|((pool, task), result)| {
        let question = Question::new(task, pool.kind);
        (result, question.grade(&question.read(&result.answer)))
    });
    let graded = Vec::from_iter(graded);
    if args.json {
        let results = graded.iter().map(|(result, right)| json!({"task_id": result.task_id, "answer": result.answer, "right": right}));
        return terminal::print_json(&json!({
            "commit": commit, "epoch": epoch.number, "results": Vec::from_iter(results),
            "n_calls": proof.n_calls, "total_cost_usd": proof.total_cost_usd, "labels": contest.labels(),
        }));
    }
    let counts = slice.0.iter().map(|(pool, tasks)| {
        let count = |grade| {
            graded
                .iter()
                .filter(|(result, right)| result.benchmark == pool.name && *right == grade)
                .count()
        };
        match count(None) {
            0 => format!("{} {} of {}", pool.name, count(Some(true)), tasks.len()),
            patches => format!("{} {patches} patch(es) for {} tasks", pool.name, tasks.len()),
        }
    });
    terminal::note(&format!(
        "Epoch {}: {}, in {} call(s) for ${:.4}.\n{}To see where that stands: dethrone bench verify --arena {}",
        epoch.number,
        Vec::from_iter(counts).join(", "),
        proof.n_calls,
        proof.total_cost_usd.as_f64().unwrap_or_default(),
        table::labels(&contest.labels()),
        shell_word(&args.contest.arena.root),
    ));
    terminal::print(&format!("{commit}\n"))
}
