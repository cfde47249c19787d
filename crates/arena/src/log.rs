//! Each record in words, for the operator's log.

use dethrone_protocol::{Action, Applied, VoidReason};
use dethrone_rules::crown::Reason;
use dethrone_rules::ids::Party;

/// Logs a record that has just been written.
pub(crate) fn log_record(action: &Action, applied: &Applied) {
    let record = &applied.record;
    let entrant = record.challenger.as_ref().or(record.king.as_ref()).map(|party| &*party.entrant);
    let message = describe(action, applied);
    if matches!(action, Action::Deferral { .. } | Action::Park { .. } | Action::Void { .. }) {
        tracing::warn!(event = action.kind(), seq = record.seq, entrant, "{message}");
    } else {
        tracing::info!(event = action.kind(), seq = record.seq, entrant, "{message}");
    }
}

fn name(party: &Option<Party>) -> &str {
    party.as_ref().map_or("nobody", |party| &party.entrant)
}

fn describe(action: &Action, Applied { record, event, .. }: &Applied) -> String {
    let king = name(&record.king);
    let challenger = name(&record.challenger);
    match action {
        Action::Contract { contract, .. } => {
            format!("contract {} is in force; {}", event.spec_version, contract.rule_in_words())
        }
        Action::Register { entrant, signed } => {
            format!("the name {entrant} belongs to the key {}", signed.key)
        }
        Action::Rebind { entrant, key, .. } => {
            format!("the name {entrant} now belongs to the key {key}")
        }
        Action::Ban { entrant, .. } => format!("{entrant} is banned"),
        Action::Entry(entry) if entry.review.is_empty() => format!("{challenger} joins the queue"),
        Action::Entry(_) => format!("{challenger} waits for the operator's approval"),
        Action::Refusal { entrant, origin, reason } => {
            format!("{}, by {entrant}, is refused: {reason}", origin.repo)
        }
        Action::Schedule { block, .. } => {
            format!("block {block} will deal the duel of {challenger}")
        }
        Action::Approval { .. } => format!("{challenger} is approved"),
        Action::Reseal { .. } => format!("{challenger} is resealed"),
        Action::Withdrawal { .. } => format!("{challenger} is withdrawn"),
        Action::Genesis { .. } => format!("{king} takes the empty throne"),
        Action::Deal { entropy: Some(_), .. } => {
            format!("{challenger} challenges {king}, as try {}", event.attempt.unwrap_or_default())
        }
        Action::Deal { .. } => "the rule wants another round".into(),
        Action::Round { scores, .. } => {
            format!("{challenger} scores {:.3}, and {king} {:.3}", scores.challenger, scores.king)
        }
        Action::Deferral { delay, .. } => format!("deferred: {}", delay.reason),
        Action::Park { .. } => format!("{challenger} is parked until `dethrone resume`"),
        Action::Resume { .. } => format!("{challenger} is back in the queue"),
        Action::Void { .. } if event.reason() == VoidReason::TooManyVoid.code() => format!(
            "the duel is void, and {challenger} is parked until `dethrone resume`: {}",
            Reason::TooManyVoid.description()
        ),
        Action::Void { .. } if event.reason() == VoidReason::KingChanged.code() => {
            format!("{challenger} will be dealt afresh, since the King has changed")
        }
        Action::Void { .. } => format!(
            "{challenger} will be dealt afresh, since the mode, the policy or the questions have changed"
        ),
        Action::Duel { .. } => {
            let reason = event.crown_reason();
            let result = match (record.dethroned, reason.is_some_and(Reason::crowns)) {
                (true, _) if event.shipped == Some(true) => {
                    format!("{challenger} dethrones {king}, and ships")
                }
                (true, _) => format!("{challenger} dethrones {king}"),
                (false, true) => {
                    format!("{challenger} would dethrone {king}, but this is a canary")
                }
                (false, false) => format!("{king} holds against {challenger}"),
            };
            let figures = event.figures().unwrap_or_default();
            format!("{result}: {}. {figures}", reason.map_or("", Reason::description))
        }
        Action::Vacate { .. } => format!("{king} vacates the throne, which goes to {challenger}"),
        Action::Retire { .. } => format!("{king} is retired"),
        Action::Ship { reviewer, .. } => {
            format!("the entry by {challenger} is shipped, as reviewed by {reviewer}")
        }
        Action::Epoch(settlement) => {
            let throne = match (record.dethroned, &record.king, &record.challenger) {
                (_, _, Some(_)) => format!("{challenger} takes the crown"),
                (true, ..) => format!("{king} loses the throne, which is empty"),
                (false, Some(_), _) => format!("{king} holds"),
                (false, None, _) => "the throne is empty".into(),
            };
            let paid = event.seats.as_ref().map_or(0, |seats| seats.weights.len());
            format!("epoch {}: {throne}, and {paid} seat(s) are paid", settlement.epoch)
        }
        Action::Rotate { key, .. } => format!("the ledger is now signed by {key}"),
        Action::Season { .. } => {
            format!("season {} is closed", event.season.as_ref().map_or(0, |season| season.number))
        }
    }
}
