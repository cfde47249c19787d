//! The rank lane, through its public interface.

#![allow(clippy::unwrap_used)]

mod formats;
mod memory;
mod strategies;
