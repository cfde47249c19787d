//! The bench lane: proving, verifying, and the arena around them.

mod arena;
pub mod pool;
mod reasons;
mod reign;
mod runtime;
mod withheld;

use std::collections::BTreeMap;
use std::fs;

use dethrone_bench::Contest;
use dethrone_bench::prove::Proven;
use dethrone_bench::quote::Platform;
use dethrone_ledger::{Shelf, Store};
use futures_util::FutureExt;
use serde_json::Value;

use crate::support::{Ran, Scratch};

const STARTER: &str = include_str!("../../../examples/bench/king/source.py");
const ROUTER: &str = include_str!("../../../examples/bench/challenger/source.py");
const ROUTES: &str = include_str!("../../../examples/bench/challenger/weights.bin");
const MEMORISER: &str = include_str!("../../../examples/bench/memoriser/source.py");

/// An arena in the folder `a`, whose first epoch always deals the same tasks.
struct Bench(Scratch);

impl Bench {
    fn new(options: &[&str], edits: &[(&str, &str)]) -> Self {
        let bench = Self(Scratch::new());
        let made = bench.0.run(&[&["init", "a", "--lane", "bench"], options].concat());
        assert_eq!(made.code, Some(0), "{}", made.stderr);
        bench.fix_beacon();
        bench.set(edits);
        bench
    }

    fn fix_beacon(&self) {
        let first = &self.0.json("a/board/clock.json")["period"]["start"];
        self.0.write(
            &format!("a/board/blocks/{first}"),
            format!("0x{}", dethrone_ledger::sha256(first.to_string().as_bytes())),
        );
    }

    fn set(&self, edits: &[(&str, &str)]) {
        let mut text = fs::read_to_string(self.0.path("a/dethrone.toml")).unwrap();
        for (old, new) in edits {
            assert!(text.contains(old), "{old}");
            text = text.replace(old, new);
        }
        self.0.write("a/dethrone.toml", text);
    }

    fn run(&self, arguments: &[&str]) -> Ran {
        self.0.run(&[arguments, &["--arena", "a"]].concat())
    }

    /// As the ledger has it.
    fn contest(&self) -> Contest {
        let hash = self.0.json("a/ledger/contract.json")["contract"]["materials_sha256"].take();
        let materials =
            Store::at(self.0.path("a/ledger")).get(Shelf::Materials, hash.as_str().unwrap());
        Contest::from_materials(&materials.unwrap()).unwrap()
    }

    fn agent(&self, hotkey: &str, source: &str, weights: impl AsRef<[u8]>) {
        self.0
            .write(&format!("{hotkey}/source.py"), source)
            .write(&format!("{hotkey}/weights.bin"), weights);
    }

    fn prove(&self, hotkey: &str, source: &str, weights: impl AsRef<[u8]>) -> Value {
        self.agent(hotkey, source, weights);
        self.run(&["bench", "prove", hotkey, "--hotkey", hotkey, "--json"]).json()
    }

    fn file(&self, hotkey: &str, name: &str) -> String {
        format!("a/board/repos/{hotkey}/agent/{name}")
    }

    fn proven(&self, hotkey: &str, epoch: u64) -> Proven {
        let [proof, trace] = ["proofs", "traces"]
            .map(|folder| self.0.json(&self.file(hotkey, &format!("{folder}/{epoch}.json"))));
        Proven {
            proof: serde_json::from_value(proof).unwrap(),
            trace: serde_json::from_value(trace).unwrap(),
        }
    }

    fn publish(&self, hotkey: &str, epoch: u64, proven: &Proven) {
        proven
            .files(epoch)
            .iter()
            .for_each(|(name, content)| _ = self.0.write(&self.file(hotkey, name), content));
    }

    fn edit_miner(&self, hotkey: &str, edit: impl FnOnce(&mut Value)) {
        let name = format!("a/board/miners/{hotkey}.json");
        let mut miner = self.0.json(&name);
        edit(&mut miner);
        self.0.write(&name, miner.to_string());
    }

    fn verify(&self) -> Value {
        self.run(&["bench", "verify", "--json"]).json()
    }

    /// Ends the open epoch, and gives the status.
    fn settle(&self) -> Value {
        let status = self.run(&["run", "--drain", "--json"]).json();
        self.fix_beacon();
        status
    }

    #[track_caller]
    fn assert_audited(&self) {
        let report = self.0.run(&["verify", "a"]);
        assert_eq!(report.code, Some(0), "{}", report.stdout);
    }
}

/// As a runtime that had been tampered with would.
fn attest(proven: &mut Proven) {
    proven.attest(&Platform::Development).now_or_never().unwrap().unwrap();
}

fn reasons(verdict: &Value) -> BTreeMap<String, String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    verdict["miners"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| (text(&row["hotkey"]), text(&row["reason"])))
        .collect()
}
