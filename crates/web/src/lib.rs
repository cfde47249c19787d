//! The HTML pages: a rehearsal's report, and a competition's dashboard.
//!
//! [`report`] renders a duel or a comparison into its output folder. A [`dashboard::Site`] reads a ledger, and is either
//! served live or exported as a static site. Both draw a duel with the same view. No page has an external resource.

pub mod dashboard;
mod markdown;
mod pager;
pub mod report;
mod style;
mod view;
mod words;
