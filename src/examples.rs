//! The example entries and the corpus that are built into the binary.

use dethrone_bundle::Bundle;
use dethrone_duel::Sides;

pub const SEARCH_CORPUS: &str = include_str!("../examples/search/corpus.jsonl");
pub const SEARCH_CORPUS_NAME: &str = "built-in (model-written, model-labelled)";

macro_rules! bundle {
    ($folder:literal: $($name:literal),+) => {
        Bundle::from_iter([$(($name, include_str!(concat!("../examples/", $folder, "/", $name)))),+])
    };
}

pub fn search() -> Sides<Bundle> {
    Sides {
        king: bundle!("search/king": "agent.py"),
        challenger: bundle!("search/challenger": "agent.py", "helpers/__init__.py", "helpers/sources.py"),
    }
}

pub fn rank() -> Sides<Bundle> {
    Sides {
        king: bundle!("rank/king": "strategy.py"),
        challenger: bundle!("rank/challenger": "strategy.py"),
    }
}

pub fn rank_kit() -> Bundle {
    bundle!("rank/kit": "kit.yaml")
}

pub const BENCH_MEMORISER: &str = include_str!("../examples/bench/memoriser/source.py");

pub fn bench() -> Sides<Bundle> {
    Sides {
        king: bundle!("bench/king": "source.py", "weights.bin"),
        challenger: bundle!("bench/challenger": "source.py", "weights.bin"),
    }
}

pub const UNITS_SUITE_FILE: &str = "suite.toml";

pub fn units() -> Sides<Bundle> {
    Sides {
        king: bundle!("units/king": "policy.py"),
        challenger: bundle!("units/challenger": "policy.py"),
    }
}

pub fn units_suite() -> Bundle {
    bundle!("units/suite": "suite.toml", "evaluator.py", "hover.py", "clip.py")
}
