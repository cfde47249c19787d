//! A bench miner's proof, trace and source. It can attest whatever it likes on the development platform.

use std::sync::LazyLock;

use dethrone_bench::benchmark::{Kind, generated};
use dethrone_bench::commit::Commit;
use dethrone_bench::contest::{Suite, VERSION};
use dethrone_bench::proof::trace_hash;
use dethrone_bench::prove::Proven;
use dethrone_bench::quote::Platform;
use dethrone_bench::score::Examiner;
use dethrone_bench::{Contest, Download, Entrant, Epoch, read};
use dethrone_chain::{Commitment, Lookup};
use dethrone_ledger::sha256;
use futures_util::FutureExt;
use serde_json::json;

use crate::graft::Documents;

const HOTKEY: &str = "miner";
const SOURCE: &str = include_str!("../../examples/bench/king/source.py");
const WORKING: &str = "Half of twenty-four is $1,200.50 - 3/4, or \\frac{1}{2} of (B) 5%.\n```diff\n--- a\n@@\n+b\n```\n";

static EPOCH: LazyLock<Epoch> = LazyLock::new(|| Epoch { number: 1, block_hash: "0x1".into() });

static CONTEST: LazyLock<Contest> = LazyLock::new(|| Contest {
    version: VERSION,
    suite: Suite {
        pool: "simulated".into(),
        models: ["small".into()].into(),
        prices: Default::default(),
        max_tokens: 100,
        task_seconds: 1.0,
        packages: Vec::new(),
        tasks: 1,
        benchmarks: [("math", Kind::Number), ("mmlu", Kind::Choice)]
            .map(|(name, kind)| generated::pool(name, kind).unwrap())
            .into(),
    },
    weights: vec![0.5; 2],
    scoring: Default::default(),
    timing: Default::default(),
    trust: Default::default(),
    enforce: false,
    late_commits: true,
    probe: None,
});

static EXAMINER: LazyLock<Examiner> = LazyLock::new(|| Examiner::new(&CONTEST, &EPOCH, 0));

static DOCUMENTS: LazyLock<Documents> = LazyLock::new(|| {
    let worked = EXAMINER.slice.tasks().map(|(pool, task)| {
        let response = format!("{WORKING}So the answer is **{}**.", task.gold);
        (
            json!({"benchmark": pool.name, "task_id": task.id, "answer": response, "cost_usd": 0.25}),
            json!({"task_id": task.id, "model": "small", "prompt": task.prompt, "response": response, "cost_usd": 0.25}),
        )
    });
    let (results, trace): (Vec<_>, Vec<_>) = worked.unzip();
    let proof = json!({
        "version": 2, "epoch": 1, "nonce": EXAMINER.nonce, "hotkey": HOTKEY, "source_hash": "", "weights_hash": sha256(b""),
        "model_id": "m", "results": results, "n_calls": 2, "confined": true, "total_cost_usd": 0.5, "call_log_hash": "",
        "measurement": EXAMINER.measurement,
    });
    Documents::new([json!({"proof": proof, "trace": trace, "source": SOURCE})])
});

pub fn seeds() -> Vec<Vec<u8>> {
    DOCUMENTS.seeds()
}

pub fn run(input: &[u8]) -> bool {
    let (_, document) = DOCUMENTS.changed(input);
    let source = document["source"].as_str().unwrap_or_default();
    let mut files = ["proof", "trace"].map(|name| document[name].to_string().into_bytes());
    if let Ok(mut proven) = serde_json::from_value::<Proven>(document.clone()) {
        proven.proof.results.iter().for_each(|result| drop(read::patch(&result.answer)));
        (proven.proof.source_hash, proven.proof.call_log_hash) =
            (sha256(source.as_bytes()), trace_hash(&proven.trace));
        proven.attest(&Platform::Development).now_or_never().unwrap().unwrap();
        let [(_, trace), (_, proof)] = proven.files(1);
        files = [proof, trace];
    }
    let digest = Commit::digest_of(&sha256(source.as_bytes()), &sha256(b""), HOTKEY);
    let text = Commit { repo: "miner/agent".into(), revision: "a".repeat(40), digest }.to_string();
    let entrant = Entrant {
        hotkey: HOTKEY.into(),
        commit: Commitment { block: 0, text },
        proof_commit: None,
    };
    let [proof, trace] = files.map(Lookup::Found);
    let download = Download {
        source: Lookup::Found(source.into()),
        weights: Lookup::Found(Vec::new()),
        proof,
        trace,
        collateral: Lookup::Absent,
    };
    EXAMINER
        .examine(&entrant, Some(&download))
        .result
        .inspect(|passed| assert!(passed.cost_usd >= 0.0))
        .is_ok()
}
