//! Times, counts and stray values, in words.

use jiff::Timestamp;
use serde_json::Value;

/// Reads a time as Unix seconds, or gives nothing for what is not a time.
pub fn seconds(time: &str) -> Option<i64> {
    time.parse::<Timestamp>().ok().map(Timestamp::as_second)
}

pub fn moment(time: &str) -> String {
    time.parse::<Timestamp>().map_or_else(
        |_| "an unknown time".into(),
        |time| time.strftime("%Y-%m-%d %H:%M").to_string(),
    )
}

pub fn between(from: &str, until: &str) -> String {
    let Some(length) =
        seconds(until).zip(seconds(from)).map(|(until, from)| (until - from).max(0) as usize)
    else {
        return "an unknown time".into();
    };
    duration(length as u64)
}

pub fn duration(seconds: u64) -> String {
    let length = seconds as usize;
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    let (size, unit) =
        units.into_iter().find(|(size, _)| length >= 2 * size).unwrap_or((1, "second"));
    count(length / size, unit)
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A crown rule's description, which opens with its name, as a phrase.
pub fn rule(description: &str) -> String {
    let (name, rest) = description.split_at(description.find([',', ' ']).unwrap_or_default());
    format!("the “{name}” rule{rest}")
}

/// Text as it is, and anything else as JSON.
pub fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Whether a shell would take `text` as it is, inside single quotes or not.
pub fn is_shell_safe(text: &str) -> bool {
    !text.is_empty()
        && !text.starts_with('-')
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=._-".contains(&byte))
}

/// A clause as a sentence.
pub fn sentence(clause: &str) -> String {
    let mut characters = clause.chars();
    characters
        .next()
        .into_iter()
        .flat_map(char::to_uppercase)
        .chain(characters)
        .chain(['.'])
        .collect()
}
