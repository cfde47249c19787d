//! Calling a strategy in the sandbox: one fresh process for each call.

use std::cell::Cell;
use std::time::Duration;

use dethrone_bundle::EntryFiles;
use dethrone_lane::Fault;
use dethrone_sandbox::{
    Entry, EntryFailure, HostFault, Limits, NoCalls, Packages, Program, Reservation, Sandbox,
    Scratch, Server, Share, Stop, Time, with_replays,
};
use serde_json::{Value, json};

use crate::{Budget, Candidate, Contest};

const HOST: &[u8] = include_bytes!("../../python/rank_host.py");
const VOUCH: &[u8] = include_bytes!("../../python/vouch/strategy.py");

const ENTRY_FOLDER: &str = "entry";

const MAX_RESULT_BYTES: usize = 16 << 20;
const MAX_ERROR_CHARACTERS: usize = 500;
const MAX_THREADS: u64 = 64;

/// After this many calls have run out of time, no more are made.
const MOST_TIMEOUTS: usize = 3;

/// A strategy, compiled once, and what is left of its budget.
pub struct Sandboxed {
    server: Server,
    budget: Budget,
    spent: Cell<Duration>,
    timeouts: Cell<usize>,
    /// Holds a private copy of the entry's files, which is each call's working folder.
    _scratch: Scratch,
}

/// Why a call left its order unchanged, in words for the log.
pub type CallFailure = String;

impl Sandboxed {
    /// Copies the entry's files, and starts its sandbox.
    ///
    /// A strategy that does not compile is not an error here: each call to it fails instead.
    pub async fn start(
        sandbox: &Sandbox,
        contest: &Contest,
        packages: &Packages,
        entry: EntryFiles,
        share: Share,
    ) -> Result<Self, Fault> {
        let copy = tokio::task::spawn_blocking(move || {
            let scratch = Scratch::inside(&std::env::temp_dir())?;
            entry.write_to(&scratch.path().join(ENTRY_FOLDER)).map(|()| scratch)
        });
        let copied = copy.await.map_err(Fault::infrastructure)?;
        let scratch = copied
            .map_err(|error| Fault::infrastructure(format!("cannot copy an entry: {error}")))?;
        let folder = scratch.path().join(ENTRY_FOLDER);
        let names = json!(contest.packages).to_string();
        let program = Program {
            library: vec![
                ("rank_host.py", HOST),
                ("packages.json", names.as_bytes()),
                ("vouch/__init__.py", b""),
                ("vouch/strategy.py", VOUCH),
            ],
            host: "rank_host",
            entry: Entry::Staged(&folder),
            packages: packages.clone(),
            limits: Limits {
                memory_mib: 2048,
                // A backstop: the clock ends a call long before this.
                cpu_seconds: contest.budget.call_seconds.ceil() as u64 * MAX_THREADS,
                threads: MAX_THREADS,
                message_bytes: MAX_RESULT_BYTES,
                print_bytes: 2 << 10,
            },
            share,
            time: Time::Real,
            console: None,
        };
        Ok(Self {
            server: sandbox.start(&program).await?,
            budget: contest.budget,
            spent: Cell::default(),
            timeouts: Cell::default(),
            _scratch: scratch,
        })
    }

    /// Asks the strategy to order `pool`, and returns its ids or its failure, and what it printed.
    ///
    /// The outer error is a fault of the machine, and not of the strategy.
    pub async fn call(
        &self,
        query: &str,
        pool: &[Candidate],
        limit: usize,
    ) -> Result<(Result<Vec<String>, CallFailure>, String), Fault> {
        let uncalled = |why| Ok((Err(format!("it was not called, {why}")), String::new()));
        if self.timeouts.get() >= MOST_TIMEOUTS {
            return uncalled(format!("after {MOST_TIMEOUTS} calls ran out of time"));
        }
        if self.spent.get().as_secs_f64() >= self.budget.run_seconds {
            return uncalled(format!(
                "having used its {} s for the whole run",
                self.budget.run_seconds
            ));
        }
        let candidates: Vec<_> =
            pool.iter().map(|each| (&each.kind, &each.id, &each.summary, each.score)).collect();
        let task = json!({"query": query, "candidates": candidates, "limit": limit});
        let room = self.server.reserve(1).await;
        Ok(with_replays(async || self.ask(&room, &task).await).await?)
    }

    /// Has a fresh process do one task, and returns its answer or why it has none, and its prints.
    ///
    /// An answer counts only if it is the process's one message, and the process then exits cleanly.
    async fn ask(
        &self,
        room: &Reservation,
        task: &Value,
    ) -> Result<(Result<Vec<String>, CallFailure>, String), HostFault> {
        let mut session = self.server.session(room, NoCalls, None).await?;
        let answer =
            match session.ask(task, Duration::from_secs_f64(self.budget.call_seconds)).await {
                Ok(answer) => session.expect_end().await.map(|()| answer),
                Err(stop) => Err(stop),
            };
        let answer = Stop::separate(answer)?;
        let own_time = session.own_time();
        let exit = session.finish().await?;
        self.spent.update(|spent| spent + own_time);
        let reason = match answer {
            Ok(answer) if exit.status.success() => return Ok((Ok(answer), exit.prints)),
            Ok(_) | Err(EntryFailure::Ended) => {
                format!("it ended without a result, with {}", exit.status)
            }
            Err(EntryFailure::Raised(raised)) => {
                return Ok((
                    Err(raised.brief(MAX_ERROR_CHARACTERS)),
                    raised.after_prints(exit.prints),
                ));
            }
            Err(EntryFailure::BadMessage(_) | EntryFailure::TooManyCalls) => {
                "it wrote to the result channel".into()
            }
            Err(EntryFailure::Timeout | EntryFailure::EndlessLoop(_)) => {
                self.timeouts.update(|timeouts| timeouts + 1);
                format!("it ran out of time, at {} s for a call", self.budget.call_seconds)
            }
            Err(EntryFailure::MessageTooLong) => {
                format!("its result is over {} MiB", MAX_RESULT_BYTES >> 20)
            }
            Err(EntryFailure::TooManyThreads) => format!("it started over {MAX_THREADS} threads"),
        };
        Ok((Err(reason), exit.prints))
    }
}
