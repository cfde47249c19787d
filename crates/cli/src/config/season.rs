//! The `[season]` table.

use std::num::NonZeroU32;

use dethrone_protocol::{SeasonTerms, Sources, Time};
use serde::Deserialize;

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SeasonSettings {
    /// A TOML date and time, or the same in quotes.
    ends: Option<toml::Value>,
    days: Option<NonZeroU32>,
    sources: Sources,
}

impl SeasonSettings {
    /// The contract's terms, or what is wrong with these settings.
    pub fn terms(&self) -> Result<SeasonTerms, &'static str> {
        let read = |ends: &toml::Value| {
            ends.as_str().map_or_else(|| ends.to_string(), Into::into).parse::<Time>()
        };
        let ends = self.ends.as_ref().map(read).transpose();
        let ends =
            ends.map_err(|_| "ends: give a date, a time and its zone, like 2027-06-30T23:59:59Z")?;
        if self.days.is_some() && ends.is_none() {
            return Err("days: give `ends` too, for the first season");
        }
        Ok(SeasonTerms { ends, days: self.days, sources: self.sources })
    }
}
