//! The rules that an auditor recomputes: canonical JSON, identifiers, dealing, the crown and the reign.
//!
//! Nothing here reads a file, a socket or a clock.

pub mod canonical;
pub mod compare;
pub mod crown;
pub mod deal;
pub mod entropy;
pub mod epoch;
pub mod ids;
pub mod lead;
pub mod outcome;
pub mod reign;
pub mod season;
pub mod seats;
pub mod sides;
pub mod units;
pub mod weights;
