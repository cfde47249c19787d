//! When a season closes, and when entries' sources are published.

use std::num::NonZeroU32;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::admission::NotAdmitted;
use crate::state::{Champion, State};
use crate::time::Time;

const DAY_SECONDS: u64 = 24 * 3600;

/// A contract's terms for its seasons.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SeasonTerms {
    /// The deadline for a season's entries. Without one, the operator closes each season.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ends: Option<Time>,
    /// The length of each later season. Without it, the contest takes no entry after `ends`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub days: Option<NonZeroU32>,
    /// When an entry's files are published.
    pub sources: Sources,
}

/// When the files of an entry are published. The terms under which it entered hold for it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sources {
    /// With its verdict.
    #[default]
    WithVerdict,
    /// When the season of its verdict closes.
    AfterSeason,
    /// With its verdict if it takes the crown, and otherwise never.
    Champions,
}

/// When the files of one decided entry are published.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Release {
    /// With its verdict.
    Now,
    /// When the season closes.
    AtClose,
    /// Not at all.
    Never,
}

impl SeasonTerms {
    /// Whether they are the usual ones.
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }

    /// The first deadline that is later than `time`.
    pub fn deadline_after(&self, time: Time) -> Option<Time> {
        let first = self.ends?;
        if time < first {
            return Some(first);
        }
        let length = u64::from(self.days?.get()) * DAY_SECONDS;
        Some(first.after(Duration::from_secs((time.since(first).as_secs() / length + 1) * length)))
    }
}

impl Sources {
    /// When an entry's files are published, given whether it has taken the crown.
    pub fn release(self, is_crowned: bool) -> Release {
        match self {
            Self::AfterSeason => Release::AtClose,
            Self::Champions if !is_crowned => Release::Never,
            Self::WithVerdict | Self::Champions => Release::Now,
        }
    }

    /// The terms, in a sentence.
    pub fn description(self) -> &'static str {
        match self {
            Self::WithVerdict => "An entry's files are published with its verdict.",
            Self::AfterSeason => "An entry's files stay private until its season closes.",
            Self::Champions => "An entry's files are published only if it takes the crown.",
        }
    }
}

impl State {
    /// The contract's terms for seasons.
    pub fn season_terms(&self) -> SeasonTerms {
        self.contract.as_ref().map(|contract| contract.season).unwrap_or_default()
    }

    /// The deadline of the season that is open, if it has one.
    pub fn season_ends(&self) -> Option<Time> {
        self.season_terms().deadline_after(self.promotions.season_began)
    }

    /// Whether the season's deadline has passed at `time`, and no entry that met it is still to be played.
    pub fn is_season_over(&self, time: Time) -> bool {
        self.season_ends().is_some_and(|ends| {
            ends <= time && self.next().is_none_or(|entry| ends <= entry.arrived)
        })
    }

    /// Checks that the contest is still on, for an entry that arrives at `time`.
    pub fn admits_at(&self, time: Time) -> Result<(), NotAdmitted> {
        let SeasonTerms { ends, days, .. } = self.season_terms();
        ends.filter(|ends| days.is_none() && *ends <= time)
            .map_or(Ok(()), |ends| Err(NotAdmitted::Ended(ends)))
    }

    /// Whether the ledger has a champion's files yet.
    pub fn is_published(&self, champion: &Champion) -> bool {
        champion.submission.sources.release(true) == Release::Now
            || champion.seasons_closed < self.promotions.seasons_closed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deadlines_repeat_only_if_seasons_have_a_length() {
        let time = |text: &str| format!("2027-{text}Z").parse::<Time>().unwrap();
        let once = SeasonTerms { ends: Some(time("03-01T12:00:00")), ..SeasonTerms::default() };
        let weekly = SeasonTerms { days: NonZeroU32::new(7), ..once };
        let after = ["03-01T11:59:59", "03-01T12:00:00", "03-20T00:00:00"].map(time);
        assert_eq!(after.map(|time| once.deadline_after(time)), [once.ends, None, None]);
        let expected =
            ["03-01T12:00:00", "03-08T12:00:00", "03-22T12:00:00"].map(|text| Some(time(text)));
        assert_eq!(after.map(|time| weekly.deadline_after(time)), expected);
    }
}
