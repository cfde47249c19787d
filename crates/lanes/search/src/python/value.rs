//! Python's view of a JSON value. An absent key reads as null.

use std::borrow::Cow;

use serde_json::Value;

pub fn truthy(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(_) | Value::Number(_) => number(value) != Some(0.0),
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(map) => !map.is_empty(),
    }
}

/// The value of a number or boolean.
pub fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_bool().map(f64::from))
}

/// Compares two values with Python's `==`, under which `1`, `1.0` and `true` are equal.
pub fn equal(left: &Value, right: &Value) -> bool {
    identity(left) == identity(right)
}

/// A key that two values share exactly when they are equal.
pub fn identity(value: &Value) -> Identity<'_> {
    match value {
        Value::Null => Identity::None,
        Value::String(text) => Identity::Text(text),
        Value::Array(items) => Identity::List(items.iter().map(identity).collect()),
        Value::Object(map) => {
            let mut members: Vec<_> = map.iter().map(|(key, item)| (key, identity(item))).collect();
            members.sort_unstable_by_key(|&(key, _)| key);
            Identity::Dict(members)
        }
        Value::Bool(_) | Value::Number(_) => {
            let float = number(value).unwrap_or_default();
            match value.as_number().and_then(serde_json::Number::as_i128) {
                Some(exact) => Identity::Whole(exact),
                None if float.fract() == 0.0 && float.abs() < 1e30 => {
                    Identity::Whole(float as i128)
                }
                None => Identity::Float(float.to_bits()),
            }
        }
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Identity<'a> {
    None,
    Whole(i128),
    Float(u64),
    Text(&'a str),
    List(Vec<Identity<'a>>),
    Dict(Vec<(&'a String, Identity<'a>)>),
}

/// `str(value)` for the types whose spelling is certain, and `?` for the rest.
pub fn text_form(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => text.into(),
        Value::Number(number) if !number.is_f64() => number.to_string().into(),
        Value::Bool(true) => "True".into(),
        Value::Bool(false) => "False".into(),
        Value::Null => "None".into(),
        _ => "?".into(),
    }
}

/// The value if it is a string, and otherwise `""`.
pub fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The value's items if it is a list, and otherwise none.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
