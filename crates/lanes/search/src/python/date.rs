//! The `strptime` formats that upstream uses, and `datetime.fromisoformat`.

use std::sync::LazyLock;

use jiff::civil::{Date, DateTime, ISOWeekDate, Time, Weekday};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use regex::{Captures, Regex};

use super::{pattern, text};

const MONTHS: &str = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec";
const DAY: &str = r"(?<day>3[01]|[12]\d|0[1-9]|[1-9]| [1-9])";
const CLOCK: &str = r"(?<hour>2[0-3]|[01]\d|\d):(?<minute>[0-5]\d|\d):(?<second>[0-5]\d|\d)";
const SPACE: &str = r"[\s\x1c-\x1f]+";

static TWITTER: LazyLock<Regex> = LazyLock::new(|| {
    let offset =
        r"[+-]\d\d(?::[0-5]\d(?::[0-5]\d(?:\.\d{1,6})?)?|[0-5]\d(?:[0-5]\d(?:\.\d{1,6})?)?)";
    let fields = [
        "(?i:mon|tue|wed|thu|fri|sat|sun)",
        &format!("(?<name>(?i:{MONTHS}))"),
        DAY,
        CLOCK,
        &format!("(?<offset>{offset}|Z)"),
        r"(?<year>\d{4})",
    ];
    pattern(&format!("^{}$", fields.join(SPACE)))
});
static UNDERSCORED: LazyLock<Regex> = LazyLock::new(|| numeric(&format!("_{CLOCK}_(?i:utc|gmt)")));
static ZULU: LazyLock<Regex> = LazyLock::new(|| numeric(&format!("[tT]{CLOCK}[zZ]")));
static MIDNIGHT: LazyLock<Regex> = LazyLock::new(|| numeric(""));

static ISO_DATE: LazyLock<Regex> = LazyLock::new(|| {
    let calendar = "-[0-9]{2}-[0-9]{2}|[0-9]{4}";
    let week = "-W[0-9]{2}(?:-[0-9])?|W[0-9]{2}[0-9]?";
    pattern(&format!("(?s)^([0-9]{{4}})({calendar}|{week})(?:.([0-9]{{2}}.*))?$"))
});
static ISO_CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    let fields = "[0-9]{2}(?:(?::[0-9]{2}){1,2}|(?:[0-9]{2}){1,2})?";
    pattern(&format!("(?s)^({fields})(.*)$"))
});

/// A time as written, with the offset written beside it, which is zero where there is none.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Moment {
    pub local: DateTime,
    offset: SignedDuration,
}

impl Moment {
    /// A value that orders moments by when they happened.
    pub fn instant(self) -> SignedDuration {
        self.local.duration_since(Offset::UTC.to_datetime(Timestamp::UNIX_EPOCH)) - self.offset
    }

    /// The same clock reading, taken as UTC.
    pub fn without_offset(self) -> Self {
        Self { offset: SignedDuration::ZERO, ..self }
    }

    /// The same instant in UTC, if it falls in a year that Python has.
    pub fn in_utc(self) -> Option<Self> {
        let local = self.local.checked_sub(self.offset).ok().filter(|utc| utc.year() >= 1)?;
        Some(Self { local, offset: SignedDuration::ZERO })
    }

    /// Drops the seconds, as Python's `replace(second=0, microsecond=0)` does.
    pub fn whole_minute(self) -> Self {
        Self { local: self.local.date().at(self.local.hour(), self.local.minute(), 0, 0), ..self }
    }

    fn new(date: Date, time: Time, offset: SignedDuration) -> Option<Self> {
        let in_reach = date.year() >= 1 && offset.abs() < SignedDuration::from_hours(24);
        in_reach.then(|| Self { local: date.to_datetime(time), offset })
    }
}

/// Parses a time like `Mon Jun 15 12:00:30 +0000 2026`. The weekday is not checked against the
/// date.
pub fn twitter(text: &str) -> Option<Moment> {
    strptime(&TWITTER, text)
}

/// Parses a time like `2026-06-15_12:00:30_UTC`.
pub fn underscored(text: &str) -> Option<Moment> {
    strptime(&UNDERSCORED, text)
}

/// Parses a time like `2026-06-15T12:00:30Z`.
pub fn zulu(text: &str) -> Option<Moment> {
    strptime(&ZULU, text)
}

/// Parses a day like `2026-06-15`.
pub fn day(text: &str) -> Option<Moment> {
    strptime(&MIDNIGHT, text)
}

/// Parses a time as Python's `fromisoformat` does, after each `Z` is replaced by `+00:00`.
pub fn iso(text: &str) -> Option<Moment> {
    let text = text.replace('Z', "+00:00");
    let parts = ISO_DATE.captures(&text)?;
    let date = iso_date(parts[1].parse().ok()?, &parts[2].replace('-', ""))?;
    let rest = parts.get(3).map_or("00", |rest| rest.as_str());
    let (clock, zone) = rest.split_at(rest.find(['+', '-']).unwrap_or(rest.len()));
    let [hour, minute, second, micros] = iso_clock(clock, !zone.is_empty())?;
    let time = Time::new(hour as i8, minute as i8, second as i8, micros * 1000).ok()?;
    let offset = if zone.is_empty() { SignedDuration::ZERO } else { offset(zone)? };
    Moment::new(date, time, offset)
}

/// Parses a tweet's or page's date with the first of upstream's formats that fits.
pub fn any(text: &str) -> Option<Moment> {
    twitter(text).or_else(|| underscored(text)).or_else(|| zulu(text)).or_else(|| iso(text))
}

fn numeric(after_date: &str) -> Regex {
    pattern(&format!(r"^(?<year>\d{{4}})-(?<month>1[0-2]|0[1-9]|[1-9])-{DAY}{after_date}$"))
}

fn strptime(format: &Regex, text: &str) -> Option<Moment> {
    let fields = format.captures(text)?;
    let number = |name| fields.name(name).map_or(Some(0), |field| text::integer(field.as_str()));
    let small = |name| number(name).map(|number| number as i8);
    let month = month_by_name(&fields).or_else(|| small("month"))?;
    let date = Date::new(number("year")? as i16, month, small("day")?).ok()?;
    let time = Time::new(small("hour")?, small("minute")?, small("second")?, 0).ok()?;
    let zone = fields.name("offset").map(|zone| zone.as_str()).filter(|zone| *zone != "Z");
    let ascii = |c| text::digit(c).and_then(|value| char::from_digit(value, 10)).unwrap_or(c);
    let zone = zone.map(|zone| zone.chars().map(ascii).collect::<String>());
    Moment::new(date, time, zone.map_or(Some(SignedDuration::ZERO), |zone| offset(&zone))?)
}

fn month_by_name(fields: &Captures) -> Option<i8> {
    let name = fields.name("name")?.as_str();
    MONTHS.split('|').position(|month| month.eq_ignore_ascii_case(name)).map(|at| at as i8 + 1)
}

/// `rest` is `MMDD`, `Www` or `WwwD`.
fn iso_date(year: i16, rest: &str) -> Option<Date> {
    let Some(week) = rest.strip_prefix('W') else {
        return Date::new(year, rest[..2].parse().ok()?, rest[2..].parse().ok()?).ok();
    };
    let weekday = Weekday::from_monday_one_offset(week[2..].parse().unwrap_or(1)).ok()?;
    ISOWeekDate::new(year, week[..2].parse().ok()?, weekday).ok().map(ISOWeekDate::date)
}

/// Hours, minutes, seconds and microseconds. Before an offset, Python overlooks one stray
/// character after the fields, and anything after six digits of a fraction. It does the same
/// for a NUL anywhere.
fn iso_clock(text: &str, before_offset: bool) -> Option<[i32; 4]> {
    let overlooks = |rest: &str| before_offset || rest.starts_with('\0');
    let parts = ISO_CLOCK.captures(text)?;
    let fields = parts[1].replace(':', "");
    let rest = &parts[2];
    let field = |at: usize| fields.get(at..at + 2).map_or(Some(0), |digits| digits.parse().ok());
    let micros = if rest.len() <= usize::from(overlooks(rest)) {
        0
    } else {
        let fraction = match (fields.len(), parts[1].contains(':')) {
            (6, true) => rest.strip_prefix(['.', ',', ':'])?,
            (6, false) if rest.len() > 1 => rest.strip_prefix(['.', ',']).unwrap_or(rest),
            _ => rest.strip_prefix(['.', ','])?,
        };
        let digits = fraction.bytes().take_while(u8::is_ascii_digit).count();
        if digits == 0
            || (digits < fraction.len() && !(digits >= 6 && overlooks(&fraction[digits..])))
        {
            return None;
        }
        format!("{:0<6}", &fraction[..digits.min(6)]).parse().ok()?
    };
    Some([field(0)?, field(2)?, field(4)?, micros])
}

/// `zone` starts with its sign.
fn offset(zone: &str) -> Option<SignedDuration> {
    let [hours, minutes, seconds, micros] = iso_clock(&zone[1..], false)?;
    let size = SignedDuration::new((hours * 3600 + minutes * 60 + seconds).into(), micros * 1000);
    Some(if zone.starts_with('-') { -size } else { size })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_one_instant_agrees() {
        let expected = zulu("2026-06-15T06:15:00Z").map(Moment::instant);
        for text in [
            "tue  JUN 15 8:15:0 +02:00 2026",
            "2026-6-15_6:15:00_gmt",
            "2026-06-15 08:15+02:00",
            "2026-06-15 08:15:00 +0200",
            "2026-06-15 08:15:00 +0200\0",
            "20260615T061500.0000009Z",
            "2026-W25-1T06:15",
        ] {
            assert_eq!(any(text).map(Moment::instant), expected, "{text}");
        }
    }

    #[test]
    fn impossible_and_partial_dates_fail() {
        for text in ["2026-02-30", "0000-01-01", "2026-06", "2026-06-15T24:00", "2026-06-15T", ""] {
            assert_eq!(any(text), None, "{text}");
        }
    }
}
