//! The HTML pages: a duel's report, and a competition's dashboard.
//!
//! [`report`] renders one rehearsal as a single file. A [`dashboard::Site`] reads a ledger, and is
//! either served live or exported as a static site. No page has a script or an external resource.

mod board;
pub mod dashboard;
mod markdown;
mod report;
mod style;

pub use askama::Error as RenderError;
pub use report::report;
