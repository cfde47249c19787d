use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use dethrone_attest::guest::{DSTACK_SOCKET, GuestAgent, TSM_REPORTS};
use dethrone_bundle::Bundle;
use dethrone_chain::{BLOCK_SECONDS, BoardView, FolderHost};
use dethrone_command::terminal::{self, one_line};
use dethrone_command::{ArenaPlace, ConfinementArgs, Error, runtime};
use dethrone_lane::{Arenas, RemoteArena};
use dethrone_protocol::check_entrant;
use dethrone_rules::ids::is_repo;
use serde_json::json;

use super::{ContestArgs, open_remote};
use crate::play::{PoolFault, Replay};
use crate::plugin::contest::{Backend, BenchContest, read_agent};
use crate::plugin::gpqa::GpqaArgs;
use crate::plugin::upload;
use crate::prove::{ProofWarnings, ProveError, Proven, Prover};
use crate::quote::Platform;
use crate::read::Question;
use crate::score::{Examiner, Rejection, Scanner};
use crate::{Artifact, Contest, Epoch, Miner};

const FAILURES_SHOWN: usize = 3;

/// Run an agent on the open epoch's tasks, and publish its attested proof. The pool's key comes from POOL_API_KEY
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone bench prove my-agent --hotkey alder --arena my-arena")]
pub struct ProveArgs {
    #[command(flatten)]
    proving: Proving,

    #[command(flatten)]
    contest: ContestArgs,

    /// With --arena URL, the invitation that the operator gave you for a new name
    #[arg(long, value_name = "CODE")]
    invite: Option<String>,
}

/// What is proven, and how.
#[derive(Debug, Default, Args)]
struct Proving {
    /// A folder with source.py, and perhaps weights.bin and model_id.txt
    agent: PathBuf,
    /// Who is paid: an SS58 address, or in a local arena any name
    #[arg(long)]
    hotkey: String,
    /// On a chain, the wallet's file of that hotkey. Without it, what must be committed is only printed
    #[arg(long, value_name = "FILE")]
    hotkey_file: Option<PathBuf>,
    /// Where the bundle is published. On the Hub, that needs HF_TOKEN [default: HOTKEY/agent, in a local arena]
    #[arg(long, value_name = "OWNER/NAME")]
    repo: Option<String>,

    /// Where quotes come from [default: tsm in an official arena, or else development]
    #[arg(long, value_enum)]
    platform: Option<PlatformName>,
    /// dstack's guest agent: its socket, or a simulator's URL
    #[arg(long, value_name = "PATH", env = "DSTACK_SIMULATOR_ENDPOINT", default_value = DSTACK_SOCKET)]
    guest_agent: String,
    /// Rehearse: run the agent and show how it did, but commit and publish nothing
    #[arg(long)]
    no_send: bool,

    /// Run and pay again, though this epoch has a proof of the same agent
    #[arg(long)]
    again: bool,
    #[command(flatten)]
    confinement: ConfinementArgs,
    /// Print the result as one JSON document
    #[arg(long)]
    json: bool,

    /// Leave standard output to the caller.
    #[arg(skip)]
    is_quiet: bool,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum PlatformName {
    /// Linux's configfs-tsm, in a TDX guest
    Tsm,
    Dstack,
    /// A software key that everyone knows
    Development,
}

pub fn cmd_prove(
    ProveArgs { proving, contest, invite }: &ProveArgs,
    arenas: &dyn Arenas,
) -> Result<(), Error> {
    proving.check_hotkey()?;
    let place = &contest.arena.place;
    let command = if let ArenaPlace::Url(_) = place {
        let arena = arenas.connect(&contest.arena, invite.as_deref())?;
        let mut bench = open_remote(&*arena, &contest.gpqa)?;
        bench.chain.node.clone_from(&contest.node);
        proving.prove_remotely(bench, &*arena)?;
        "explain"
    } else {
        let (mut bench, _, closed_names) = contest.open(arenas)?;
        if closed_names.contains(&proving.hotkey.to_ascii_lowercase()) && !proving.no_send {
            return Err(Error::input(format!(
                "--hotkey: {} belongs to an entrant's key, or is banned",
                proving.hotkey
            )));
        }
        proving.prove_directly(&mut bench)?;
        "bench verify"
    };
    if !proving.json && !proving.no_send {
        terminal::note(&format!("To see where that stands: dethrone {command} --arena {place}"));
    }
    Ok(())
}

/// Proves an agent with the usual options, and uploads it.
pub fn submit(agent: &Path, hotkey: &str, arena: &dyn RemoteArena) -> Result<(), Error> {
    let proving = Proving {
        agent: agent.into(),
        hotkey: hotkey.into(),
        guest_agent: DSTACK_SOCKET.into(),
        is_quiet: true,
        ..Proving::default()
    };
    proving.prove_remotely(open_remote(arena, &GpqaArgs::default())?, arena)
}

/// How far proving came.
struct Attempt {
    /// What the miner commits to.
    commit: String,
    /// The open epoch and its proof, unless the commit came too late to count in it.
    proven: Option<(Epoch, Proven)>,
    /// What an arena on another machine must be sent.
    upload: Bundle,
}

impl Proving {
    fn check_hotkey(&self) -> Result<(), Error> {
        check_entrant(&self.hotkey).map_err(|rule| Error::input(format!("--hotkey: {rule}")))?;
        dethrone_chain::address::check_if_meant(&self.hotkey)
            .map_err(|error| Error::input(format!("--hotkey: {error}")))
    }

    /// Proves for a board that this machine can write to: a chain, or the arena's own folder.
    fn prove_directly(&self, bench: &mut BenchContest) -> Result<(), Error> {
        bench.chain.hotkey_file.clone_from(&self.hotkey_file);
        let backend = bench.backend(true, None)?;
        let commits = backend.local.is_some() || self.hotkey_file.is_some();
        self.conclude(&bench.contest, self.prove(bench, &backend, commits)?, commits)
    }

    /// Proves for an arena on another machine, whose operator then commits and publishes for the miner.
    fn prove_remotely(
        &self,
        mut bench: BenchContest,
        arena: &dyn RemoteArena,
    ) -> Result<(), Error> {
        if bench.chain.entries {
            return self.prove_directly(&mut bench);
        } else if self.repo.is_some() {
            return Err(Error::input("this arena names the repository itself. Leave out --repo"));
        } else if !self.no_send {
            arena.check_entrant(&self.hotkey)?;
        }
        let board: BoardView = serde_json::from_slice(&arena.board()?)
            .map_err(|error| Error::input(format!("the arena's board: {error}")))?;
        let backend = Backend { board: Box::new(board), ..bench.backend(false, None)? };
        let mut attempt = self.prove(&bench, &backend, false)?;
        if !self.no_send {
            arena.send(&self.hotkey, std::mem::take(&mut attempt.upload))?;
        }
        self.conclude(&bench.contest, attempt, true)
    }

    /// Runs the agent, unless that could not count or is done already. With `commits`, it writes to the board.
    fn prove(
        &self,
        bench: &BenchContest,
        backend: &Backend,
        commits: bool,
    ) -> Result<Attempt, Error> {
        let (artifact, model_id) = self.read(&bench.contest)?;
        let contest = &bench.contest;
        let miner = Miner {
            contest,
            board: &*backend.board,
            host: &*backend.host,
            hotkey: &self.hotkey,
            repo: &self.repo(bench)?,
        };
        let enter = async || {
            let (commit, revealed) = miner.enter(&artifact, &model_id).await?;
            if revealed.is_none() && commits {
                backend.board.reveal(&self.hotkey, &commit.to_string()).await?;
            }
            Ok::<_, Error>((commit.to_string(), revealed))
        };
        runtime::until_interrupted(async {
            let (epoch, is_open) = miner.epoch().await?;
            if self.no_send {
                let proven = run(self, bench, &artifact, &model_id, &epoch).await?;
                return Ok(Attempt {
                    commit: String::new(),
                    proven: Some((epoch, proven)),
                    upload: Bundle::default(),
                });
            }
            // The proof is kept here before it is uploaded, so that an outage cannot lose what was paid for.
            let own = FolderHost(bench.board.clone());
            std::fs::create_dir_all(&own.0).map_err(|error| Error::in_file(&own.0, error))?;
            // Nothing is spent on a proof that cannot count.
            if !contest.late_commits
                && let (commit, revealed) = enter().await?
                && revealed.is_none_or(|block| block > contest.last_commit(epoch.number))
            {
                return Ok(Attempt {
                    commit,
                    proven: None,
                    upload: upload::pack(&artifact, &model_id, None),
                });
            }
            let kept = miner.proven(&own, &artifact, &epoch).await?;
            let proven = match kept.filter(|kept| !self.again && kept.proof.confined == Some(true))
            {
                Some(proven) => {
                    terminal::note(
                        "This epoch has a proof of this agent already, so nothing was run. --again runs it.",
                    );
                    proven
                }
                None if !is_open => {
                    return Err(Error::deferred(format!(
                        "it is too late for epoch {}. Try again in the next",
                        epoch.number
                    )));
                }
                None => run(self, bench, &artifact, &model_id, &epoch).await?,
            };
            miner.publish(&own, &proven, epoch.number).await?;
            match miner.proof_commit(&proven).filter(|_| is_open) {
                Some(text) if commits => backend.board.commit_plain(&self.hotkey, &text).await?,
                Some(text) if backend.local.is_none() => terminal::note(&format!(
                    "Commit to the proof now: dethrone commit --plain '{text}'"
                )),
                _ => {}
            }
            if backend.local.is_none() {
                miner.publish(miner.host, &proven, epoch.number).await?;
            }
            let blocks_left = contest
                .timing
                .blocks(epoch.number)
                .end
                .saturating_sub(backend.board.height().await?);
            let minutes = (blocks_left * BLOCK_SECONDS).div_ceil(60);
            terminal::note(&format!(
                "Epoch {} is scored when it ends, which is due in {minutes} minute(s).",
                epoch.number
            ));
            let upload = upload::pack(&artifact, &model_id, Some(&proven));
            Ok(Attempt { commit: enter().await?.0, proven: Some((epoch, proven)), upload })
        })
    }

    /// The agent and its model id, if validators would take it.
    fn read(&self, contest: &Contest) -> Result<(Artifact, String), Error> {
        let (artifact, model_id) = read_agent(&self.agent)?;
        if let Err(Rejection { reason, detail }) =
            Scanner::new(&contest.suite.benchmarks).scan(&artifact.source, &artifact.weights)
        {
            terminal::note(&format!(
                "{}: validators would reject it as {reason}: {detail}",
                self.agent.display()
            ));
            return Err(Error::SaidNo);
        }
        Ok((artifact, model_id))
    }

    fn repo(&self, bench: &BenchContest) -> Result<String, Error> {
        let is_on_chain = bench.chain.entries;
        let repo = self
            .repo
            .clone()
            .or_else(|| (!is_on_chain || self.no_send).then(|| upload::usual_repo(&self.hotkey)));
        let repo = repo
            .filter(|repo| is_repo(repo))
            .ok_or_else(|| Error::input("give --repo, as owner/name"))?;
        if !is_on_chain && !repo.starts_with(&format!("{}/", self.hotkey)) {
            return Err(Error::input(format!(
                "--repo: on a local board, its owner is the hotkey: {}/NAME",
                self.hotkey
            )));
        }
        Ok(repo)
    }

    /// Prints what came of it. `is_committed` says that the miner need not send the commit by hand.
    fn conclude(
        &self,
        contest: &Contest,
        Attempt { commit, proven, .. }: Attempt,
        is_committed: bool,
    ) -> Result<(), Error> {
        if let Some((epoch, proven)) = proven {
            return show(self, contest, &epoch, &proven, &commit);
        }
        if self.json {
            terminal::print_json(&json!({"commit": commit}))?
        } else {
            self.print_commit(&commit)?
        }
        let how =
            if is_committed { "" } else { "Send that with `dethrone commit`, unless you have. " };
        Err(Error::deferred(format!(
            "{how}A commit counts from the epoch after its reveal, so nothing was run"
        )))
    }

    fn print_commit(&self, commit: &str) -> Result<(), Error> {
        if self.is_quiet || self.no_send { Ok(()) } else { terminal::print(&format!("{commit}\n")) }
    }
}

async fn run(
    args: &Proving,
    bench: &BenchContest,
    artifact: &Artifact,
    model_id: &str,
    epoch: &Epoch,
) -> Result<Proven, Error> {
    let usual = if bench.contest.enforce && !args.no_send {
        PlatformName::Tsm
    } else {
        PlatformName::Development
    };
    let platform = match args.platform.unwrap_or(usual) {
        PlatformName::Tsm => Platform::Tsm(TSM_REPORTS.into()),
        PlatformName::Dstack => Platform::Dstack(GuestAgent::at(&args.guest_agent)?),
        PlatformName::Development => Platform::Development,
    };
    let sandbox = args.confinement.open()?;
    let pool = bench.pool().await?;
    let prover = Prover {
        contest: &bench.contest,
        sandbox: &sandbox,
        gateway: &pool.gateway,
        platform: &platform,
    };
    let (proven, ProofWarnings { tasks, pool, replays }) = prover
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
        terminal::note(&format!("{id} has no answer: {}", one_line(failure.reason(), 300)));
    }
    if let Some((id, _, prints)) = tasks.iter().find(|(.., prints)| !prints.is_empty()) {
        terminal::note(&format!(
            "{} task(s) failed. {id} printed:\n{}",
            tasks.len(),
            prints.trim_end()
        ));
    }
    for (id, Replay { fault, cost_usd }) in replays {
        terminal::note(&format!(
            "{id} was played again, since {fault}. That wasted ${cost_usd:.6}."
        ));
    }
    pool.iter().for_each(|fault| terminal::note(&format!("In some calls, {fault}.")));
    Ok(proven)
}

pub fn failure(error: ProveError) -> Error {
    match error {
        ProveError::Sandbox(error) => error.into(),
        ProveError::Platform(error) => error.into(),
        ProveError::Unloaded(error, _) => Error::input(error),
        ProveError::Pool(fault @ (PoolFault::Unpriced(_) | PoolFault::Unmetered(_))) => {
            Error::input(fault.to_string())
        }
        ProveError::Pool(fault) => Error::deferred(format!(
            "{fault}, so there is no proof. Check POOL_API_KEY, and try again"
        )),
    }
}

fn show(
    args: &Proving,
    contest: &Contest,
    epoch: &Epoch,
    proven: &Proven,
    commit: &str,
) -> Result<(), Error> {
    let proof = &proven.proof;
    let slice = epoch.slice(&contest.suite.benchmarks, contest.suite.tasks);
    let graded = slice.tasks().zip(&proof.results).map(|((pool, task), result)| {
        let question = Question::new(task, pool.kind, contest.grader());
        (result, question.grade(&question.read(&result.answer)))
    });
    let graded = Vec::from_iter(graded);
    if let Err(Rejection { reason, detail }) =
        Examiner::new(contest, epoch, 0).foresee(proof, &proven.trace)
    {
        terminal::note(&format!("warning: validators will reject it as {reason}: {detail}"));
    }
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
        "Epoch {}: {}, in {} call(s) for ${:.4}.\n{}",
        epoch.number,
        Vec::from_iter(counts).join(", "),
        proof.n_calls,
        proof.total_cost_usd.as_f64().unwrap_or_default(),
        terminal::provenance(None, &contest.labels()),
    ));
    args.print_commit(commit)
}
