//! A duel's report, and a competition's dashboard. No page has a script or an external resource.
//!
//! [`report`] renders one rehearsal. A [`dashboard::Site`] shows a ledger, live or as an export.

mod board;
pub mod dashboard;
mod report;
mod style;

pub use askama::Error as RenderError;
pub use report::report;
