//! The operator's log.

use dethrone_rules::crown::Reason;
use jiff::Timestamp;
use serde::Serialize;

use crate::Act;
use crate::event::Enacted;
use crate::session::published_time;
use crate::state::TOO_MANY_VOID;

#[derive(Debug, Clone, Serialize)]
pub struct Note {
    pub time: String,
    pub level: Level,
    /// A record's kind, or `start`, `progress` or `error`.
    pub event: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seq: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entrant: Option<String>,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Info,
    Warning,
    Error,
}

impl Note {
    pub(crate) fn new(level: Level, event: &'static str, message: impl Into<String>) -> Self {
        Self {
            time: published_time(Timestamp::now()),
            level,
            event,
            seq: None,
            entrant: None,
            message: message.into(),
        }
    }

    pub(crate) fn of(act: &Act, Enacted { record, event, closed }: &Enacted) -> Self {
        let [king, challenger] = [&record.king, &record.challenger]
            .map(|party| party.as_ref().map(|party| &*party.entrant));
        let (entrant, king) = (challenger.or(king), king.unwrap_or("nobody"));
        let challenger = challenger.unwrap_or("nobody");
        let message = match act {
            Act::Contract { contract, .. } => {
                format!(
                    "contract {} is in force; {}",
                    event["spec_version"],
                    contract.rule_in_words()
                )
            }
            Act::Entry { review, .. } if review.is_empty() => {
                format!("{challenger} joins the queue")
            }
            Act::Entry { .. } => format!("{challenger} waits for the operator's approval"),
            Act::Refusal { entrant, origin, reason } => {
                format!("{}, by {entrant}, is refused: {reason}", origin.repo)
            }
            Act::Schedule { block, .. } => {
                format!("block {block} will deal the duel of {challenger}")
            }
            Act::Approval { .. } => format!("{challenger} is approved"),
            Act::Reseal { .. } => format!("{challenger} is resealed"),
            Act::Withdrawal { .. } => format!("{challenger} is withdrawn"),
            Act::Genesis { .. } => format!("{king} takes the empty throne"),
            Act::Deal { entropy: Some(_), .. } => {
                format!("{challenger} challenges {king}, as try {}", event["try"])
            }
            Act::Deal { .. } => "the rule wants another round".into(),
            Act::Round { scores, .. } => format!(
                "{challenger} scores {:.3}, and {king} {:.3}",
                scores.challenger, scores.king
            ),
            Act::Deferral { delay, .. } => format!("deferred: {}", delay.reason),
            Act::Park { .. } => format!("{challenger} is parked until `dethrone resume`"),
            Act::Resume { .. } => format!("{challenger} is back in the queue"),
            Act::Void { .. } if event["verdict"]["reason"] == TOO_MANY_VOID => {
                format!(
                    "the duel is void, and {challenger} is parked until `dethrone resume`: {}",
                    Reason::TooManyVoid.words()
                )
            }
            Act::Void { .. } => {
                format!("{challenger} will be dealt afresh: {}", event["verdict"]["reason"])
            }
            Act::Duel { .. } => {
                let duel = closed.as_ref().map(|closed| &closed.duel);
                let reason = duel.and_then(|duel| duel.decision().reason);
                let result = match (record.dethroned, reason.is_some_and(|reason| reason.crowns()))
                {
                    (true, _) if event["shipped"] == true => {
                        format!("{challenger} dethrones {king}, and ships")
                    }
                    (true, _) => format!("{challenger} dethrones {king}"),
                    (false, true) => {
                        format!("{challenger} would dethrone {king}, but this is a canary")
                    }
                    (false, false) => format!("{king} holds against {challenger}"),
                };
                format!("{result}: {}", reason.map_or("", |reason| reason.words()))
            }
            Act::Vacate { .. } => format!("{king} vacates the throne, which goes to {challenger}"),
            Act::Retire { .. } => format!("{king} is retired"),
            Act::Ship { reviewer, .. } => {
                format!("the entry by {challenger} is shipped, as reviewed by {reviewer}")
            }
            Act::Epoch(settlement) => {
                let throne = match (record.dethroned, &record.king, &record.challenger) {
                    (_, _, Some(_)) => format!("{challenger} takes the crown"),
                    (true, ..) => format!("{king} loses the throne, which is empty"),
                    (false, Some(_), _) => format!("{king} holds"),
                    (false, None, _) => "the throne is empty".into(),
                };
                let paid = event["seats"]["weights"].as_object().map_or(0, |weights| weights.len());
                format!("epoch {}: {throne}, and {paid} seat(s) are paid", settlement.epoch)
            }
            Act::Season { .. } => format!("season {} is closed", event["season"]["number"]),
        };
        let level = if matches!(act, Act::Deferral { .. } | Act::Park { .. } | Act::Void { .. }) {
            Level::Warning
        } else {
            Level::Info
        };
        Self {
            seq: Some(record.seq),
            entrant: entrant.map(str::to_owned),
            ..Self::new(level, act.kind(), message)
        }
    }
}
