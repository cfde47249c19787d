//! The binary, used as its users use it.

// A helper that fails should fail its test, and these are all helpers or tests.
#![allow(clippy::unwrap_used)]

mod admission;
mod agents;
mod arena;
mod bad_input;
mod bench;
mod blame;
mod browser;
mod check;
mod clock;
mod compare;
mod corpus;
mod crowns;
mod dashboard;
mod duel;
mod entering;
mod expectation;
mod fake;
mod gate;
mod host_faults;
mod install;
mod kata;
mod ledgers;
mod lifetime;
mod live;
mod logs;
mod operations;
mod outside;
mod pages;
mod paying;
mod questions;
mod rank;
mod reference;
mod renewal;
mod rooms;
mod sdk;
mod server;
mod short_duel;
mod snapshots;
mod staging;
mod stored;
mod support;
mod target;
mod try_task;
mod tutorials;
mod units;
mod upstream;
mod workbench;
mod world;
