//! Tests of the bench lane's benchmark files, answer readers and fixed vectors.

// A helper that fails should fail its test, and these are all helpers or tests.
#![allow(clippy::unwrap_used)]

mod files;
mod reading;
mod vectors;
