//! One libFuzzer program for all the targets. `FUZZ_TARGET` picks one, and its seeds go in `FUZZ_CORPUS`.
#![no_main]

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs};

use dethrone_fuzz::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").unwrap();
    TARGETS.iter().find(|target| target.name == name).expect("a target's name")
});

libfuzzer_sys::fuzz_target!(
    init: for (number, seed) in (TARGET.seeds)().iter().enumerate() {
        fs::write(Path::new(&env::var("FUZZ_CORPUS").unwrap()).join(format!("seed-{number}")), seed).unwrap();
    },
    |input: &[u8]| {
        (TARGET.run)(input);
    }
);
