//! Models and their validation, as pydantic 2 does it in lax mode.

use serde_json::{Map, Value};

use super::{text, value};

#[derive(Debug, Clone, Copy)]
pub enum Type {
    Str,
    Int,
    Bool,
    Any,
    AnyObject,
    List(&'static Type),
    /// A function, so that a model can hold itself.
    Model(fn() -> &'static [Fields]),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    /// Present and not null.
    Required,
    /// Present, though it may be null.
    Nullable,
    /// May be absent or null, and defaults to null.
    Optional,
    /// May be absent or null, and defaults to an empty list.
    OptionalList,
    /// May be absent but not null, and defaults to the empty value of its type.
    Defaulted,
}

/// Fields, by name, that share a type and a presence.
pub type Fields = (&'static [&'static str], Type, Presence);

/// Where and why a value fails its type.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Misfit {
    path: String,
    problem: &'static str,
}

impl Type {
    /// Checks that `value` fits this type. Unknown keys are ignored.
    pub fn check(self, value: &Value) -> Result<(), Misfit> {
        let (fits, problem) = match (self, value) {
            (Self::List(item), Value::Array(items)) => {
                return items.iter().try_for_each(|each| item.check(each));
            }
            (Self::Model(fields), Value::Object(map)) => return check_fields(fields(), map),
            (Self::List(_), _) => (false, "is not a list"),
            (Self::Model(_) | Self::AnyObject, _) => (value.is_object(), "is not an object"),
            (Self::Str, _) => (value.is_string(), "is not a string"),
            (Self::Int, _) => (lax_int(value).is_some(), "is not an integer"),
            (Self::Bool, _) => (lax_bool(value).is_some(), "is not a boolean"),
            (Self::Any, _) => return Ok(()),
        };
        fits.then_some(()).ok_or(Misfit { path: String::new(), problem })
    }

    /// A value that passed [`check`](Self::check), converted, with defaults filled in and unknown
    /// keys dropped.
    pub fn coerce(self, value: &Value) -> Value {
        match (self, value) {
            (Self::Int, _) => lax_int(value).into(),
            (Self::Bool, _) => lax_bool(value).into(),
            (Self::List(item), Value::Array(items)) => {
                items.iter().map(|each| item.coerce(each)).collect()
            }
            (Self::Model(fields), Value::Object(map)) => each_field(fields())
                .map(|(name, kind, presence)| match (map.get(name), kind, presence) {
                    (Some(given), ..) => (name, kind.coerce(given)),
                    (None, Self::Str, Presence::Defaulted) => (name, "".into()),
                    (None, _, Presence::Defaulted | Presence::OptionalList) => {
                        (name, Value::Array(Vec::new()))
                    }
                    (None, ..) => (name, Value::Null),
                })
                .collect(),
            _ => value.clone(),
        }
    }
}

impl std::fmt::Display for Misfit {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "`{}` {}", self.path.trim_end_matches('.'), self.problem)
    }
}

fn each_field(fields: &[Fields]) -> impl Iterator<Item = (&'static str, Type, Presence)> {
    fields
        .iter()
        .flat_map(|&(names, kind, presence)| names.iter().map(move |&name| (name, kind, presence)))
}

fn check_fields(fields: &[Fields], map: &Map<String, Value>) -> Result<(), Misfit> {
    use Presence::{Defaulted, Nullable, Required};
    each_field(fields).try_for_each(|(name, kind, presence)| {
        let here = |problem| Err(Misfit { path: String::new(), problem });
        match (map.get(name), presence) {
            (None, Required | Nullable) => here("is missing"),
            (Some(Value::Null), Required | Defaulted) => here("is null"),
            (None | Some(Value::Null), _) => Ok(()),
            (Some(given), _) => kind.check(given),
        }
        .map_err(|inner| Misfit { path: format!("{name}.{}", inner.path), ..inner })
    })
}

fn lax_int(given: &Value) -> Option<Value> {
    match given {
        Value::Number(number) if !number.is_f64() => Some(given.clone()),
        Value::String(digits) => {
            let digits = digits.trim();
            let (whole, zeros) = digits.split_once('.').unwrap_or((digits, "0"));
            let plain = whole.bytes().all(|byte| byte.is_ascii_graphic())
                && !zeros.is_empty()
                && zeros.bytes().all(|byte| byte == b'0');
            let number = text::integer(whole).filter(|_| plain)?;
            Some(i64::try_from(number).map_or_else(|_| (number as f64).into(), Value::from))
        }
        _ => value::number(given)
            .filter(|number| number.fract() == 0.0 && number.abs() < i64::MAX as f64)
            .map(|number| (number as i64).into()),
    }
}

fn lax_bool(given: &Value) -> Option<bool> {
    match given {
        Value::String(word) => match word.to_ascii_lowercase().as_str() {
            "1" | "t" | "y" | "true" | "yes" | "on" => Some(true),
            "0" | "f" | "n" | "false" | "no" | "off" => Some(false),
            _ => None,
        },
        _ => value::number(given).filter(|n| [0.0, 1.0].contains(n)).map(|n| n == 1.0),
    }
}
