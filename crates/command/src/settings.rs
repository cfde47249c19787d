//! Reading TOML so that every fault is found at once, with a suggestion where there is one.

use std::ops::Range;
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::Error;

/// The lines that explain the keys of `[crown]`, for a lane to put after its own rule.
pub const CROWN_KEYS: &str = include_str!("crown.toml");

const MAX_FAULTS: usize = 50;

/// How alike a known name must be to be suggested.
const ALIKE: f64 = 0.75;

/// A TOML file that is read past its faults. Each is noted, and its lines are then left out.
pub struct LenientToml {
    lines: Vec<String>,
    /// The faults so far, each starting with its line number.
    pub faults: Vec<String>,
}

/// One fault in a TOML file.
pub struct Mistake {
    span: Range<usize>,
    message: String,
}

impl From<toml::de::Error> for Mistake {
    fn from(error: toml::de::Error) -> Self {
        Self { span: error.span().unwrap_or_default(), message: error.message().into() }
    }
}

impl Mistake {
    /// A `name` that is none of the `known` ones. `what` is `key` or `value`.
    pub fn unknown(what: &str, name: &str, span: Range<usize>, known: &[&str]) -> Self {
        Self {
            span,
            message: format!("unknown {what} `{name}`, expected one of `{}`", known.join("`, `")),
        }
    }
}

impl LenientToml {
    /// A file with this text.
    pub fn new(text: &str) -> Self {
        Self { lines: text.split('\n').map(str::to_owned).collect(), faults: Vec::new() }
    }

    /// The whole file, as one value.
    pub fn whole<T: DeserializeOwned + Default>(&mut self) -> T {
        self.read(|text| Ok(toml::from_str(text)?))
    }

    /// One of the file's tables, or the default if it has no such table.
    pub fn table<T: DeserializeOwned + Default>(&mut self, name: &str) -> T {
        self.read(|text| match toml::de::DeTable::parse(text)?.into_inner().remove(name) {
            Some(table) => Ok(T::deserialize(toml::de::ValueDeserializer::from(table))?),
            None => Ok(T::default()),
        })
    }

    /// What `parse` makes of the lines that are not at fault.
    pub fn read<T: Default>(&mut self, mut parse: impl FnMut(&str) -> Result<T, Mistake>) -> T {
        let Self { lines, faults } = self;
        while faults.len() < MAX_FAULTS {
            let text = lines.join("\n");
            let Mistake { span, message } = match parse(&text) {
                Ok(value) => return value,
                Err(mistake) => mistake,
            };
            let line_of =
                |offset: usize| text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
            let first = line_of(span.start);
            let mut last = line_of(span.end.saturating_sub(1).max(span.start));
            faults.push(format!("{}: {}", first + 1, with_suggestion(&message)));
            if lines[first].trim().is_empty() {
                *lines = Vec::new();
                break;
            }
            // A table that is at fault goes with its keys, and a key with the rest of its value.
            let is_table = |line: &str| line.trim_start().starts_with('[');
            let continues =
                |line: &str| !is_table(line) && (is_table(&lines[first]) || !line.contains('='));
            last += lines[last + 1..].iter().take_while(|line| continues(line)).count();
            lines[first..=last].fill(String::new());
        }
        T::default()
    }
}

/// The line of a settings file that sets `key` to `path`. With no path, it is a comment that shows `example`.
pub fn path_line(key: &str, path: Option<&Path>, example: &str) -> Result<String, Error> {
    let Some(path) = path else { return Ok(format!("# {key} = {example:?}")) };
    let value = toml::Value::try_from(path).map_err(|error| Error::in_file(path, error))?;
    Ok(format!("{key} = {value}"))
}

/// serde words these as "unknown field `a`, expected one of `b`, `c`".
fn with_suggestion(message: &str) -> String {
    let mut names = message.split('`').skip(1).step_by(2);
    let unknown =
        names.next().filter(|_| message.starts_with("unknown ")).unwrap_or_default().to_lowercase();
    let best = names
        .map(|name| (strsim::jaro_winkler(&unknown, name), name))
        .max_by(|(a, _), (b, _)| a.total_cmp(b));
    let message = message.replacen("unknown field", "unknown key", 1).replacen(
        "unknown variant",
        "unknown value",
        1,
    );
    match best {
        Some((likeness, name)) if likeness >= ALIKE => format!("{message}. Did you mean `{name}`?"),
        _ => message,
    }
}
