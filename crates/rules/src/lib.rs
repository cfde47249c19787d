//! The rules of a competition that an auditor recomputes.
//!
//! [`canonical`] and [`ids`] fix the bytes that are hashed. [`deal`] draws a duel's random choices
//! from its seed, and [`crown`] decides the duel from its scores. [`reign`], [`seats`] and
//! [`season`] say who is paid. An arena calls these to reach a result, and an audit calls them
//! again to [`compare`] its own result with the recorded one.
//!
//! Nothing here reads a file, a socket or a clock.

pub mod canonical;
pub mod compare;
pub mod crown;
pub mod deal;
pub mod dealing;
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
