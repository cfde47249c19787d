//! The one view of a duel, in any lane: why it ended as it did, and which tasks made the difference.
//!
//! Each piece is a template of its own, which both the report and the dashboard's duel page hold.

mod figures;
mod parts;
mod plot;
mod table;

pub use figures::{Gauge, Measured, RoundLine, UnitTotals, Verdict};
pub use parts::Parts;
pub use table::{PairedTask, Row, Table, TablePage, failures};
