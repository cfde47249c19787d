#![allow(clippy::unwrap_used)]

mod formats;
mod memory;
mod strategies;
