//! Tests of the chain crate's public interface, many against recorded vectors.

// A helper that fails should fail its test, and these are all helpers or tests.
#![allow(clippy::unwrap_used)]

mod public;
#[cfg(feature = "bittensor")]
mod subtensor;

use serde_json::Value;

#[cfg(not(feature = "bittensor"))]
#[test]
#[ignore = "needs --features bittensor"]
fn subtensor() {
    panic!("the tests of calls, keys and timelocks are built only with that feature");
}

fn data(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../../../shared/data/chain/{name}", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

/// What the makers' packages gave.
fn recorded(name: &str) -> Value {
    include_str!("../vectors/sdk.json").parse::<Value>().unwrap()[name].take()
}

fn each(list: &Value) -> &[Value] {
    let items = list.as_array().unwrap();
    assert!(!items.is_empty());
    items
}

fn bytes(text: &Value) -> Vec<u8> {
    hex::decode(text.as_str().unwrap().trim_start_matches("0x")).unwrap()
}
