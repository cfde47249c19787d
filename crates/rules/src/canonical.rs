//! The one JSON writer whose bytes are hashed or published.
//!
//! Keys are sorted by code point, text is ASCII, and floats are spelled as Python spells them.
//! This is not RFC 8785, which writes `1.0` as `1`. ASCII output is also inert on a terminal.

use std::fmt::Write;

use serde::Serialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

/// Writes `value` as canonical JSON, with no whitespace.
pub fn compact(value: &impl Serialize) -> serde_json::Result<String> {
    Ok(of_value(&serde_json::to_value(value)?))
}

/// Writes a JSON value as [`compact`] does, without copying it first.
pub fn of_value(value: &Value) -> String {
    let mut out = String::new();
    write_value(&mut out, value, None);
    out
}

/// Writes `value` as canonical JSON, indented by two spaces and with a final line feed.
pub fn pretty(value: &impl Serialize) -> serde_json::Result<String> {
    let mut out = String::new();
    write_value(&mut out, &serde_json::to_value(value)?, Some(0));
    out.push('\n');
    Ok(out)
}

/// The hex SHA-256 of [`compact`].
pub fn digest(value: &impl Serialize) -> serde_json::Result<String> {
    Ok(hex::encode(Sha256::digest(compact(value)?)))
}

fn write_value(out: &mut String, value: &Value, depth: Option<usize>) {
    match value {
        Value::String(text) => write_string(out, text),
        Value::Number(number) if number.is_f64() => write_float(out, &number.to_string()),
        Value::Array(items) => {
            write_members(out, ['[', ']'], items.iter().map(|item| (None, item)), depth);
        }
        Value::Object(map) => {
            // A dependency may turn on serde_json's `preserve_order`, so never trust map order.
            let mut members: Vec<_> = map.iter().map(|(key, item)| (Some(key), item)).collect();
            members.sort_unstable_by_key(|&(key, _)| key);
            write_members(out, ['{', '}'], members.into_iter(), depth);
        }
        scalar => out.push_str(&scalar.to_string()),
    }
}

fn write_members<'a>(
    out: &mut String,
    [open, close]: [char; 2],
    members: impl ExactSizeIterator<Item = (Option<&'a String>, &'a Value)>,
    depth: Option<usize>,
) {
    let inner = depth.map(|depth| depth + 1);
    let empty = members.len() == 0;
    out.push(open);
    for (position, (key, item)) in members.enumerate() {
        if position > 0 {
            out.push(',');
        }
        break_line(out, inner);
        if let Some(key) = key {
            write_string(out, key);
            out.push_str(if depth.is_some() { ": " } else { ":" });
        }
        write_value(out, item, inner);
    }
    if !empty {
        break_line(out, depth);
    }
    out.push(close);
}

fn break_line(out: &mut String, depth: Option<usize>) {
    if let Some(depth) = depth {
        out.push('\n');
        out.extend(std::iter::repeat_n("  ", depth));
    }
}

fn write_string(out: &mut String, mut text: &str) {
    out.push('"');
    while let Some(at) =
        text.bytes().position(|byte| !matches!(byte, b' '..=b'~') || byte == b'"' || byte == b'\\')
    {
        let mut rest = text[at..].chars();
        out.push_str(&text[..at]);
        match rest.next().unwrap_or_default() {
            '"' => out.push_str("\\\""),
            '\\' => out.push_str("\\\\"),
            '\u{8}' => out.push_str("\\b"),
            '\u{c}' => out.push_str("\\f"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            character => {
                for unit in character.encode_utf16(&mut [0; 2]) {
                    let _ = write!(out, "\\u{unit:04x}");
                }
            }
        }
        text = rest.as_str();
    }
    out.push_str(text);
    out.push('"');
}

/// `shortest` is serde_json's spelling, whose digits break ties as Python's do. `Debug`'s do not.
fn write_float(out: &mut String, shortest: &str) {
    let (mantissa, exponent) = shortest.split_once('e').unwrap_or((shortest, "0"));
    let magnitude = mantissa.trim_start_matches('-');
    out.push_str(&mantissa[..mantissa.len() - magnitude.len()]);
    let all = magnitude.replace('.', "");
    let digits = all.trim_matches('0');
    let leading_zeros = all.len() - all.trim_start_matches('0').len();
    let point = magnitude.find('.').unwrap_or(magnitude.len()) as i32 - leading_zeros as i32;
    let power = exponent.parse().unwrap_or(0) + point - 1;
    let _ = match (digits.split_at_checked(1), power) {
        (None, _) => write!(out, "0.0"),
        (_, -4..0) => write!(out, "0.{}{digits}", "0".repeat(power.unsigned_abs() as usize - 1)),
        (_, 0..16) => {
            let (whole, fraction) = digits.split_at(digits.len().min(power as usize + 1));
            write!(out, "{whole:0<width$}.{fraction:0<1}", width = power as usize + 1)
        }
        (Some((first, "")), _) => write!(out, "{first}e{power:+03}"),
        (Some((first, rest)), _) => write!(out, "{first}.{rest}e{power:+03}"),
    };
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    #[test]
    fn floats_are_spelled_as_python_spells_them() {
        let floats = json!([3.0, 3, 0.0001, 0.00001, 1e15, 1e16, -0.0, 1.5e-7, 1e100]);
        let expected = "[3.0,3,0.0001,1e-05,1000000000000000.0,1e+16,-0.0,1.5e-07,1e+100]";
        assert_eq!(compact(&floats).unwrap(), expected);
    }

    #[test]
    fn keys_sort_by_code_point_and_text_is_ascii() {
        let value = json!({"👑": "/\u{7f}\n", "～": [], "z": {}});
        let expected = r#"{"z":{},"\uff5e":[],"\ud83d\udc51":"/\u007f\n"}"#;
        assert_eq!(compact(&value).unwrap(), expected);
    }

    #[test]
    fn the_recorded_cases_match() {
        let vectors: Value =
            serde_json::from_str(include_str!("../tests/vectors/canonical_json.json")).unwrap();
        let cases =
            vectors["cases"].as_array().unwrap().iter().filter(|case| case["may_refuse"] == false);
        assert!(cases.clone().count() > 10);
        for case in cases {
            let value: Value = serde_json::from_str(case["input"].as_str().unwrap()).unwrap();
            assert_eq!(compact(&value).unwrap(), case["canonical"], "{}", case["name"]);
            assert_eq!(digest(&value).unwrap(), case["sha256"]);
        }
    }

    #[test]
    fn pretty_indents_by_two() {
        let expected = "{\n  \"a\": [\n    1\n  ],\n  \"b\": []\n}\n";
        assert_eq!(pretty(&json!({"b": [], "a": [1]})).unwrap(), expected);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn what_is_written_reads_back(text in "(?s).*", number in proptest::num::f64::NORMAL) {
            let value = json!({ text.clone(): [text, number] });
            let written = compact(&value).unwrap();
            prop_assert!(written.bytes().all(|byte| (b' '..=b'~').contains(&byte)));
            prop_assert_eq!(serde_json::from_str::<Value>(&written).unwrap(), value);
        }
    }
}
