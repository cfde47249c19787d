//! Why an open entry waits, in the words that both `status` and the pages give.

use dethrone_rules::crown::Reason;

use crate::files::{DeferralState, EntryState, QueuedEntry};
use crate::time::Time;

/// What an entry's wait depends on, besides the entry.
#[derive(Debug, Default)]
pub struct Circumstances<'a> {
    /// How many entries are ahead of it.
    pub ahead: usize,
    /// Whether `run` is known to have stopped.
    pub has_stopped: bool,
    /// Whose stale seal holds it up, and until when.
    pub stale: Option<(&'a str, Time)>,
    /// The round that it is playing, and the most that it can have.
    pub round: Option<(u64, u64)>,
    /// The operator's private account of its last deferral.
    pub private_cause: Option<&'a str>,
}

impl QueuedEntry {
    /// Why it stands where it does, as a clause.
    pub fn reason(&self, now: &Circumstances) -> String {
        let deferred = |DeferralState { deferrals, delay, .. }: &DeferralState| {
            format!("deferred {deferrals} time(s): {}", now.private_cause.unwrap_or(&delay.reason))
        };
        match (self.state, &self.deferral, now.stale) {
            (Some(EntryState::Review), ..) => {
                format!(
                    "screening found {}, so it waits for the operator",
                    self.review.as_deref().unwrap_or_default().join(", ")
                )
            }
            (Some(EntryState::Parked), Some(last), _) => {
                format!("{}; it waits for the operator", deferred(last))
            }
            (Some(EntryState::Parked), None, _) => {
                format!(
                    "its duel was void: {}; it waits for the operator",
                    Reason::TooManyVoid.description()
                )
            }
            (.., Some((entrant, ends))) => {
                format!(
                    "the rooms' key has changed, and {entrant} has until {ends} to `dethrone reseal`; then it scores zero"
                )
            }
            (_, Some(last), _) if now.has_stopped => {
                format!("{}; it waits for `dethrone run`, which is not going", deferred(last))
            }
            (_, Some(last), _) => {
                format!("{}; the next try is at {}", deferred(last), last.retry_at)
            }
            _ if now.ahead > 0 => format!("{} ahead of it", now.ahead),
            _ if now.has_stopped => "`dethrone run` is not going".into(),
            _ => match (now.round, self.entropy_due) {
                (Some((round, most)), _) => format!("round {round} of at most {most}"),
                (None, Some(due)) => {
                    format!("it is next, and waits for the entropy of round or block {due}")
                }
                (None, None) => "it is next".into(),
            },
        }
    }
}
