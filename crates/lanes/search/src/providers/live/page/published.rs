//! The day on which a page was first published.
//!
//! The extractor looks for the day of a page's last change, and the scorer wants the first. So what
//! a page declares of its publication is read here, in upstream's order, and the extractor's search
//! of the visible text serves for the rest.

use std::sync::LazyLock;

use jiff::civil::Date;
use regex::Regex;

use super::markup::Markup;
use crate::python::text::head;
use crate::python::{date, pattern};

const META_NAMES: [&str; 6] = [
    "article:published_time",
    "datepublished",
    "date",
    "dc.date",
    "pubdate",
    "citation_publication_date",
];

/// The web is no older, and systems write a missing date as the year 1 or 1970.
const FIRST_YEAR: i16 = 1991;

static IN_ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\D((?:19|20)[0-9]{2}[/_-][0-9]{1,2}[/_-][0-9]{1,2})(?:\D|$)"));
static IN_LINKED_DATA: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#""datePublished"\s*:\s*"([^"]*)""#));

/// The first day that the page's address, `<meta>` elements, linked data or `<time>` declares.
pub(super) fn declared_day(markup: &Markup, address: &str) -> Option<Date> {
    let captured = |pattern: &Regex, text| Some(pattern.captures(text)?.get(1)?.as_str());
    let in_metadata = META_NAMES.iter().map(|name| markup.metadata.get(*name).map(String::as_str));
    let written = [captured(&IN_ADDRESS, address)]
        .into_iter()
        .chain(in_metadata)
        .chain([captured(&IN_LINKED_DATA, &markup.linked_data), markup.first_time.as_deref()]);
    written
        .flatten()
        .filter_map(|written| date::day(&head(written.trim(), 10).replace(['/', '_'], "-")))
        .map(|day| day.local.date())
        .find(|day| day.year() >= FIRST_YEAR)
}
