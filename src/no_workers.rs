//! What stands for `workers.rs` in a build without NATS.

use std::convert::Infallible;

use dethrone_arena::Arena;
use dethrone_duel::Lane;

use crate::config::Config;
use crate::error::Error;

pub async fn hand_over<L: Lane>(_: &Config, _: &Arena, _: L) -> Result<L, Error> {
    Err(Error::lacks_feature("workers", "nats"))
}

pub async fn roll(_: &Config, _: &impl Lane) -> Result<Vec<(String, bool)>, Error> {
    Err(Error::lacks_feature("workers", "nats"))
}

pub async fn work(
    _: &Config,
    _: &impl Lane,
    _: String,
    _: &dyn Fn(&str),
) -> Result<Infallible, Error> {
    Err(Error::lacks_feature("workers", "nats"))
}
