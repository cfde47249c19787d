//! What stands for `workers.rs` in a build without NATS.

use std::convert::Infallible;

use dethrone_arena::Arena;
use dethrone_command::Error;
use dethrone_engine::Local;
use dethrone_lane::AnyRunner;

use crate::config::Config;

pub fn require() -> Result<(), Error> {
    Err(missing())
}

pub async fn executor<'a>(_: &Config, _: &Arena, _: &'a dyn AnyRunner) -> Result<Local<'a>, Error> {
    Err(missing())
}

pub async fn list(_: &Config, _: &dyn AnyRunner) -> Result<Vec<(String, bool)>, Error> {
    Err(missing())
}

pub async fn work(_: &Config, _: &dyn AnyRunner, _: String) -> Result<Infallible, Error> {
    Err(missing())
}

fn missing() -> Error {
    Error::input(
        "workers need the cargo feature `nats`. Install dethrone with --features nats, or from its wheel",
    )
}
