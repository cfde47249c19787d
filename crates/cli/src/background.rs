//! What `run` does with the outside world: taking entries, setting weights and mirroring the ledger.
//!
//! Each task has a thread, so that none which is slow can hold up another, or a duel's clocks.

use std::collections::BTreeSet;
use std::path::Path;

use dethrone_arena::{Admission, Arena};
use dethrone_chain::subnet::Paying;
use dethrone_chain::{Blocks, Entropy, Outage};
use dethrone_command::Error;
use dethrone_command::runtime::Foreground;
use dethrone_subnet::{ChainIntake, EntryCommitment, Fetched, Mirror};

use crate::config::Config;
use crate::intake::{self, Applicant};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BackgroundTask {
    Entries,
    Weights,
    Mirror,
}

/// How one try went. The outer error ends the task.
type Tried = Result<Result<(), Outage>, Error>;

impl BackgroundTask {
    /// Those that the settings ask for.
    pub fn of(config: &Config) -> Vec<Self> {
        let takes_entries = config.chain.entries && config.lane.duels().is_some();
        let all = [
            (Self::Entries, takes_entries),
            (Self::Weights, config.chain.set_weights),
            (Self::Mirror, config.hub.mirror.is_some()),
        ];
        all.into_iter().filter(|(_, is_wanted)| *is_wanted).map(|(task, _)| task).collect()
    }

    /// Finds what would keep it from ever starting, such as a missing feature or key.
    pub fn check(self, config: &Config) -> Result<(), Error> {
        if self != Self::Weights {
            config.hub.open(None)?;
        }
        (self != Self::Mirror)
            .then(|| config.chain.subnet(self == Self::Weights))
            .transpose()
            .map(drop)
    }

    /// Does it once, or else until the process ends. It returns whether the last try went well.
    pub fn work(self, arena: &Arena, config: &Config, once: bool) -> Result<bool, Error> {
        let runtime = Foreground::new()?;
        let repeat = |topic, attempt: &mut dyn FnMut() -> Tried| loop {
            let problem = attempt()?.err();
            arena.set_health(topic, problem.as_ref());
            if once {
                return Ok(problem.is_none());
            }
            runtime.sleep(config.chain.poll())?;
        };
        match self {
            Self::Entries => {
                let blocks = Blocks(config.chain.subnet(false)?);
                let hub = config.hub.open(None)?;
                let chain = ChainIntake {
                    arena,
                    hub: &*hub,
                    absence_seconds: config.hub.absence_seconds(),
                };
                repeat("entries", &mut || {
                    Intake { chain: &chain, blocks: &blocks, config, runtime: &runtime }.pass()
                })
            }
            Self::Weights => {
                let chain = &config.chain;
                let subnet = chain.subnet(true)?;
                let mut last = None;
                repeat("weights", &mut || {
                    let paid = runtime.run(async {
                        Ok(dethrone_subnet::pay(
                            arena,
                            &*subnet,
                            &chain.hotkeys,
                            chain.resend_blocks(),
                        )
                        .await)
                    })?;
                    Ok(paid.map(|paid| {
                        arena.set_health("hotkeys", paid.0.unpaid());
                        if last.replace(paid.clone()).as_ref() != Some(&paid) {
                            tracing::info!(event = "weights", "{}", paying(paid.1));
                        }
                    }))
                })
            }
            Self::Mirror => {
                let hub = config.hub.open(None)?;
                let mut mirror =
                    Mirror::new(&*hub, config.hub.mirror.as_deref().unwrap_or_default());
                repeat("mirror", &mut || {
                    runtime
                        .run(async { Ok(mirror.push(arena).await.map(drop).map_err(Outage::of)) })
                })
            }
        }
    }
}

pub fn paying(paying: Paying) -> String {
    match paying {
        Paying::Confirmed => "the chain holds the weights".into(),
        Paying::Committed { block } => {
            format!("the weights are committed, and are revealed at about block {block}")
        }
        Paying::Waiting { block } => {
            format!("the subnet's rate limit holds the weights back until block {block}")
        }
    }
}

struct Intake<'a> {
    chain: &'a ChainIntake<'a>,
    blocks: &'a Blocks,
    config: &'a Config,
    runtime: &'a Foreground,
}

impl Intake<'_> {
    /// Looks at the champions, and then at each commitment in turn.
    fn pass(&self) -> Tried {
        let looked = async {
            Ok((
                self.chain.remove_unpublished_champions().await,
                self.chain.waiting(&*self.blocks.0).await,
            ))
        };
        let (mut outcome, commitments) = match self.runtime.run(looked)? {
            (patrolled, Ok(commitments)) => (patrolled, commitments),
            (_, Err(outage)) => return Ok(Err(outage)),
        };
        for commitment in &commitments {
            let problem = match self.take(commitment) {
                Ok(()) => continue,
                Err(Error::Interrupted) => return Err(Error::Interrupted),
                Err(error) => error,
            };
            outcome = Err(Outage(format!("the entry of {} waits: {problem}", commitment.entrant)));
            if self.runtime.run(async { Ok(self.chain.may_pass_over(commitment).await) })?
                != Ok(true)
            {
                break;
            }
        }
        Ok(outcome)
    }

    /// An error leaves the commitment to be tried again, with what has been downloaded.
    fn take(&self, commitment: &EntryCommitment) -> Result<(), Error> {
        let folder = intake::download_folder(self.config, &commitment.origin)?;
        self.answer(commitment, folder.path()).map(|()| folder.discard())
    }

    /// Queues or refuses the committed entry, unless it is not public yet. A refusal is public and final,
    /// so only a fault of the entry itself leads to one.
    fn answer(&self, commitment: &EntryCommitment, folder: &Path) -> Result<(), Error> {
        let Self { chain, config, runtime, .. } = self;
        let contest = config.duels()?;
        let fetched = runtime
            .run(async { Ok(chain.fetch(commitment, contest.max_entry_mib(), folder).await?) })?;
        let entry = match fetched {
            Fetched::Whole => match contest.read_entry(folder) {
                Err(error)
                    if let Some(fault) =
                        intake::entrys_fault(&error, folder, &commitment.origin.repo) =>
                {
                    Err(fault)
                }
                read => Ok(read?),
            },
            Fetched::NotYet => return Ok(()),
            Fetched::Refused(reason) => Err(reason),
        };
        let admission = match entry {
            Ok(entry) => {
                let next_block = runtime.run(async { Ok(self.blocks.next_block().await?) })?;
                let applicant = Applicant {
                    entrant: &commitment.entrant,
                    is_baseline: false,
                    owner: None,
                    tries_seal: true,
                    origin: Some(commitment.origin.clone()),
                    sent_by: None,
                    received: None,
                    next_block,
                };
                intake::submit(chain.arena, config, entry, applicant)?
            }
            Err(reason) => Admission::Refused(reason),
        };
        Ok(match admission {
            Admission::Queued { .. } => Ok(()),
            Admission::Refused(reason) => chain.refuse(commitment, &reason),
            // Only the rules' names are public, since a finding can quote a private query.
            Admission::Rejected(findings) => {
                let rules =
                    findings.iter().filter(|finding| finding.rejects()).map(|finding| finding.rule);
                let rules = Vec::from_iter(BTreeSet::from_iter(rules)).join(", ");
                chain.refuse(
                    commitment,
                    &format!("screening found {rules}. `dethrone check` says more"),
                )
            }
        }?)
    }
}
