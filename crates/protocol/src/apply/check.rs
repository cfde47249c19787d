//! Saying where an action breaks the rules.

use dethrone_rules::compare::Difference;
use serde::Serialize;

/// The longest reason that an action can give.
pub const MAX_REASON_CHARACTERS: usize = 500;

pub(super) type Checked<T> = Result<T, Box<Difference>>;

pub(super) fn check_reason(reason: &str) -> Checked<()> {
    let length = reason.chars().count();
    require(
        length <= MAX_REASON_CHARACTERS,
        "the length of the reason",
        length,
        &format!("at most {MAX_REASON_CHARACTERS}"),
    )
}

pub(super) fn require(
    holds: bool,
    place: &str,
    recorded: impl Serialize,
    expected: &str,
) -> Checked<()> {
    if holds { Ok(()) } else { Err(Difference::new(place, recorded, expected)) }
}

/// Checks that `key` is a public key, in its one spelling.
pub(super) fn check_key(key: &str) -> Checked<()> {
    let is_key =
        key.parse::<dethrone_ledger::PublicKey>().is_ok_and(|parsed| parsed.to_string() == key);
    require(is_key, "act.key", key, "a public key")
}
