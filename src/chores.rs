//! What `run` does with the outside world: taking entries, setting weights and mirroring the ledger.
//!
//! Each chore has a thread, so that none which is slow can hold up another, or a duel's clocks.

use std::collections::BTreeSet;
use std::path::Path;

use dethrone_arena::{Admission, Arena, Fetched, Gate, Mirror, Pledge};
use dethrone_bundle::screen::Severity;
use dethrone_chain::subnet::Paying;
use dethrone_chain::{Blocks, Entropy, Outage};

use crate::config::{Config, Setup};
use crate::error::Error;
use crate::runtime::Foreground;
use crate::setup::entry::{Applicant, Entry};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Chore {
    Entries,
    Weights,
    Mirror,
}

/// How one try went. The outer error ends the chore.
type Tried = Result<Result<(), Outage>, Error>;

impl Chore {
    /// Those that the settings ask for.
    pub fn of(config: &Config) -> Vec<Self> {
        let takes_entries = config.chain.entries && !matches!(config.setup, Setup::Bench(_));
        let all = [
            (Self::Entries, takes_entries),
            (Self::Weights, config.chain.set_weights),
            (Self::Mirror, config.hub.mirror.is_some()),
        ];
        all.into_iter().filter(|(_, is_wanted)| *is_wanted).map(|(chore, _)| chore).collect()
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
            arena.report(topic, problem.as_ref());
            if once {
                return Ok(problem.is_none());
            }
            runtime.run(async {
                tokio::time::sleep(config.chain.poll()).await;
                Ok(())
            })?;
        };
        match self {
            Self::Entries => {
                let (blocks, hub) = (Blocks(config.chain.subnet(false)?), config.hub.open(None)?);
                let gate =
                    Gate { arena, hub: &*hub, absence_seconds: config.hub.absence_seconds() };
                repeat("entries", &mut || {
                    Intake { gate: &gate, blocks: &blocks, config, runtime: &runtime }.pass()
                })
            }
            Self::Weights => {
                let (subnet, chain, mut last) = (config.chain.subnet(true)?, &config.chain, None);
                repeat("weights", &mut || {
                    let paid = runtime.run(async {
                        Ok(arena.pay(&*subnet, &chain.hotkeys, chain.resend_blocks()).await)
                    })?;
                    Ok(paid.map(|paid| {
                        arena.report("hotkeys", paid.0.unpaid());
                        if last.replace(paid.clone()).as_ref() != Some(&paid) {
                            arena.tell("weights", paying(paid.1));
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
    gate: &'a Gate<'a>,
    blocks: &'a Blocks,
    config: &'a Config,
    runtime: &'a Foreground,
}

impl Intake<'_> {
    /// Looks at the champions, and then at each commitment in turn.
    fn pass(&self) -> Tried {
        let looked =
            async { Ok((self.gate.patrol().await, self.gate.waiting(&*self.blocks.0).await)) };
        let (mut outcome, pledges) = match self.runtime.run(looked)? {
            (patrolled, Ok(pledges)) => (patrolled, pledges),
            (_, Err(outage)) => return Ok(Err(outage)),
        };
        for pledge in &pledges {
            let problem = match self.take(pledge) {
                Ok(()) => continue,
                Err(Error::Interrupted) => return Err(Error::Interrupted),
                Err(error) => error.words(),
            };
            outcome = Err(Outage(format!("the entry of {} waits: {problem}", pledge.entrant)));
            if self.runtime.run(async { Ok(self.gate.may_pass_over(pledge).await) })? != Ok(true) {
                break;
            }
        }
        Ok(outcome)
    }

    /// An error leaves the pledge to be tried again, with what has been downloaded.
    fn take(&self, pledge: &Pledge) -> Result<(), Error> {
        let folder = Entry::download_folder(self.config, &pledge.origin)?;
        self.answer(pledge, folder.path()).map(|()| folder.discard())
    }

    /// Queues or refuses the pledged entry, unless it is not public yet. A refusal is public and final,
    /// so only a fault of the entry itself leads to one.
    fn answer(&self, pledge: &Pledge, folder: &Path) -> Result<(), Error> {
        let Self { gate, config, runtime, .. } = self;
        let fetched = runtime
            .run(async { Ok(gate.fetch(pledge, Entry::most_mib(config), folder).await?) })?;
        let entry = match fetched {
            Fetched::Whole => match Entry::read(config, folder) {
                Err(error) if error.is_unreadable() => return Err(error.into()),
                read => read.map_err(|error| {
                    error.to_string().replace(&*folder.to_string_lossy(), &pledge.origin.repo)
                }),
            },
            Fetched::NotYet => return Ok(()),
            Fetched::Refused(reason) => Err(reason),
        };
        let admission = match entry {
            Ok(entry) => {
                let next_block = runtime.run(async { Ok(self.blocks.next_block().await?) })?;
                let applicant = Applicant {
                    entrant: &pledge.entrant,
                    owner: None,
                    tries_seal: true,
                    origin: Some(pledge.origin.clone()),
                    next_block,
                };
                entry.submit(gate.arena, config, applicant)?
            }
            Err(reason) => Admission::Refused(reason),
        };
        Ok(match admission {
            Admission::Queued { .. } => Ok(()),
            Admission::Refused(reason) => gate.refuse(pledge, &reason),
            // Only the rules' names are public, since a finding can quote a private query.
            Admission::Rejected(findings) => {
                let rules = findings
                    .iter()
                    .filter(|finding| finding.severity == Severity::Reject)
                    .map(|finding| finding.rule);
                let rules = Vec::from_iter(BTreeSet::from_iter(rules)).join(", ");
                gate.refuse(pledge, &format!("screening found {rules}. `dethrone check` says more"))
            }
        }?)
    }
}
