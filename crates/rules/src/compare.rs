//! Where a recorded JSON value departs from the recomputed one.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::Value;

use crate::crown::TOLERANCE;

/// One place where a recorded value is not what was expected.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Difference {
    /// The path to the value, like `units[3].outcome`, after the caller's prefix.
    pub place: String,
    /// The value that is on record.
    pub recorded: Value,
    /// The value that should be there, or a description of it.
    pub expected: Value,
}

impl Difference {
    /// Makes a difference, boxed for use as an error. A value that JSON cannot hold becomes null.
    pub fn new(
        place: impl Into<String>,
        recorded: impl Serialize,
        expected: impl Serialize,
    ) -> Box<Self> {
        let [recorded, expected] = [serde_json::to_value(recorded), serde_json::to_value(expected)]
            .map(Result::unwrap_or_default);
        Box::new(Self { place: place.into(), recorded, expected })
    }
}

/// Succeeds if the two are equal, and otherwise gives the first place where they are not.
pub fn same<T: Serialize + PartialEq + ?Sized>(
    place: &str,
    recorded: &T,
    expected: &T,
) -> Result<(), Box<Difference>> {
    if recorded == expected {
        return Ok(());
    }
    let whole = Difference::new(place, recorded, expected);
    Err(differences(place, &whole.recorded, &whole.expected)
        .into_iter()
        .next()
        .map_or(whole, Box::new))
}

/// Lists every place where the two values differ, with `place` as the prefix of each.
///
/// Floats agree within [`TOLERANCE`]. An absent member differs from a null one.
pub fn differences(place: &str, recorded: &Value, expected: &Value) -> Vec<Difference> {
    let mut found = Vec::new();
    collect(place, Some(recorded), Some(expected), &mut found);
    found
}

fn collect(
    place: &str,
    recorded: Option<&Value>,
    expected: Option<&Value>,
    found: &mut Vec<Difference>,
) {
    match (recorded, expected) {
        _ if recorded == expected => {}
        (Some(Value::Object(recorded)), Some(Value::Object(expected))) => {
            let dot = if place.is_empty() { "" } else { "." };
            for key in BTreeSet::from_iter(recorded.keys().chain(expected.keys())) {
                collect(&format!("{place}{dot}{key}"), recorded.get(key), expected.get(key), found);
            }
        }
        (Some(Value::Array(recorded)), Some(Value::Array(expected))) => {
            for at in 0..recorded.len().max(expected.len()) {
                collect(&format!("{place}[{at}]"), recorded.get(at), expected.get(at), found);
            }
        }
        (Some(Value::Number(one)), Some(Value::Number(other)))
            if (one.is_f64() || other.is_f64())
                && one
                    .as_f64()
                    .zip(other.as_f64())
                    .is_some_and(|(one, other)| (one - other).abs() <= TOLERANCE) => {}
        _ => {
            let [recorded, expected] =
                [recorded, expected].map(|value| value.cloned().unwrap_or("(absent)".into()));
            found.push(Difference { place: place.into(), recorded, expected });
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_difference_has_its_place_and_both_values() {
        let recorded = json!({"a": [1, {"b": 0.5}], "near": 0.3, "extra": null, "big": u64::MAX});
        let expected = json!({"a": [1, {"b": 0.6}, 3], "near": 0.1 + 0.2, "big": u64::MAX - 1});
        let found = differences("x", &recorded, &expected);
        let places: Vec<_> = found.iter().map(|difference| &*difference.place).collect();
        assert_eq!(places, ["x.a[1].b", "x.a[2]", "x.big", "x.extra"]);
        assert_eq!((&found[0].recorded, &found[0].expected), (&json!(0.5), &json!(0.6)));
    }
}
