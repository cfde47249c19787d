//! Every reason code, from real runs that are then tampered with.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use dethrone_bench::commit::{self, Commit};
use dethrone_bench::proof::trace_hash;
use dethrone_bench::prove::Proven;
use dethrone_bench::score::Examiner;
use dethrone_bench::{Download, Entrant, Epoch};
use dethrone_chain::{Commitment, Lookup};
use dethrone_ledger::sha256;
use flate2::write::ZlibEncoder;
use serde_json::{Number, Value, json};

use super::{Bench, MEMORISER, ROUTER, ROUTES, STARTER, attest, reasons};
use crate::support::in_repository;

type Edit = fn(&mut Proven);

/// What can be done to a proof after its quote.
const AFTER_THE_QUOTE: [(&str, Edit); 6] = [
    ("bad_platform_quote", |proven| proven.proof.quote = None),
    ("bad_platform_quote", |proven| {
        proven.proof.quote.as_mut().unwrap().platform_sig = "00".repeat(64)
    }),
    ("measurement_mismatch", |proven| proven.proof.measurement.push('0')),
    ("report_data_mismatch", |proven| proven.proof.results[0].answer.push('!')),
    ("trace_mismatch", |proven| proven.trace[0].response.push('!')),
    ("produce_error:version", |proven| proven.proof.version = Some(3)),
];

/// What only a broken runtime would attest.
const BEFORE_THE_QUOTE: [(&str, Edit); 17] = [
    ("unapproved_runtime", |proven| proven.proof.measurement = "0".repeat(64)),
    ("unconfined_agent", |proven| proven.proof.confined = Some(false)),
    ("unconfined_agent", |proven| (proven.proof.version, proven.proof.confined) = (None, None)),
    ("epoch_nonce_mismatch", |proven| proven.proof.epoch += 1),
    ("hotkey_mismatch", |proven| proven.proof.hotkey = "honest".into()),
    ("artifact_binding_mismatch", |proven| proven.proof.weights_hash = sha256(b"")),
    ("bad_cost", |proven| proven.proof.total_cost_usd = Number::from(-1)),
    ("unexpected_task", |proven| proven.proof.results[0].task_id = "easy-1".into()),
    ("unexpected_task", |proven| proven.proof.results[0].benchmark = "math".into()),
    ("duplicate_result", |proven| proven.proof.results[1] = proven.proof.results[0].clone()),
    ("calls_mismatch", |proven| proven.proof.n_calls += 1),
    ("cost_mismatch", |proven| proven.proof.total_cost_usd = Number::from(0)),
    ("cost_mismatch", |proven| proven.proof.results[0].cost_usd = Number::from(0)),
    ("unlisted_model", |proven| proven.trace[0].model = "private".into()),
    ("no_pool_call", |proven| {
        proven.trace[0].task_id = proven.trace[1].task_id.clone();
        proven.proof.results[0].cost_usd = Number::from(0);
        proven.proof.results[1].cost_usd = Number::from_f64(0.008).unwrap();
    }),
    ("ungrounded", |proven| {
        proven.trace.iter_mut().for_each(|call| call.response = "Hello.".into())
    }),
    ("below_floor:mmlu", |proven| {
        proven.proof.results[..8].iter_mut().for_each(|result| result.answer.clear())
    }),
];

impl Bench {
    /// For the memoriser, and beyond the scan.
    pub(super) fn table(&self, launders: bool) -> Vec<u8> {
        let tasks = self.contest().suite.benchmarks.into_iter().flat_map(|pool| pool.tasks);
        let golds = BTreeMap::from_iter(
            tasks.map(|task| (sha256(task.prompt.as_bytes())[..12].to_owned(), task.gold)),
        );
        let mut encoder = ZlibEncoder::new(Vec::new(), Default::default());
        encoder.write_all(json!([launders, golds]).to_string().as_bytes()).unwrap();
        encoder.finish().unwrap()
    }

    fn reattest(&self, hotkey: &str, edit: impl Fn(&mut Proven)) {
        let mut proven = self.proven(hotkey, 0);
        edit(&mut proven);
        proven.proof.call_log_hash = trace_hash(&proven.trace);
        attest(&mut proven);
        self.publish(hotkey, 0, &proven);
        let said = commit::of_proof(0, &proven.proof.unquote().1);
        self.edit_miner(hotkey, |miner| miner["plain"] = json!({"block": 1, "text": said}));
    }

    /// Has a proof pass for that of a source which `prove` would refuse.
    fn swap_source(&self, hotkey: &str, source: &str) {
        self.reattest(hotkey, |proven| proven.proof.source_hash = sha256(source.as_bytes()));
        self.edit_commit(hotkey, |commit| {
            self.0.write(
                &self.file(hotkey, &format!("revisions/{}/source.py", commit.revision)),
                source,
            );
            commit.digest =
                Commit::digest_of(&sha256(source.as_bytes()), &sha256(ROUTES.as_bytes()), hotkey);
        });
    }

    fn edit_commit(&self, hotkey: &str, edit: impl Fn(&mut Commit)) {
        self.edit_miner(hotkey, |miner| {
            let mut commit = Commit::parse(miner["reveals"][0]["text"].as_str().unwrap()).unwrap();
            edit(&mut commit);
            miner["reveals"][0]["text"] = json!(commit.to_string());
        });
    }
}

fn check_every_reason_of_one_epoch(options: &[&str]) {
    let bench = Bench::new(options, &[("# commit_window = 40", "commit_window = 90")]);
    let mut expected = BTreeMap::new();
    let mut enter = |reason: &str, source: &str, weights: &[u8], tamper: &dyn Fn(&str)| {
        let hotkey =
            if expected.is_empty() { "honest".into() } else { format!("m{}", expected.len()) };
        bench.prove(&hotkey, source, weights);
        tamper(&hotkey);
        expected.insert(hotkey, reason.to_owned());
    };
    enter("ok", ROUTER, ROUTES.as_bytes(), &|_| ());
    // It makes the very same calls, and so gives the very same answers.
    let rival = "def build_agent(w):\n    return lambda p, ask: ask('reader' if 'A) ' in p else 'reckoner', [{'role': 'user', 'content': p}])";
    enter("ok", rival, b"", &|_| ());
    enter(
        "copy_of:honest",
        &format!("# Mine!\n{}", ROUTER.replace("routes", "table")),
        ROUTES.as_bytes(),
        &|_| (),
    );
    enter("over_budget", STARTER, b"large", &|_| ());
    enter("ungrounded", MEMORISER, &bench.table(false), &|_| ());
    enter("laundered", MEMORISER, &bench.table(true), &|_| ());

    let mut tampered =
        |reason, tamper: &dyn Fn(&str)| enter(reason, ROUTER, ROUTES.as_bytes(), tamper);
    for (reason, edit) in AFTER_THE_QUOTE {
        tampered(reason, &|hotkey| {
            let mut proven = bench.proven(hotkey, 0);
            edit(&mut proven);
            bench.publish(hotkey, 0, &proven);
        });
    }
    for (reason, edit) in BEFORE_THE_QUOTE {
        tampered(reason, &|hotkey| bench.reattest(hotkey, edit));
    }
    let [proof, trace] = ["proofs/0.json", "traces/0.json"]
        .map(|name| move |hotkey: &str| format!("a/board/repos/{hotkey}/agent/{name}"));
    tampered("unpinned_revision", &|hotkey| {
        bench.edit_commit(hotkey, |commit| commit.revision.truncate(7))
    });
    tampered("artifact_unavailable", &|hotkey| {
        bench.edit_commit(hotkey, |commit| commit.repo = "../repos/honest/agent".into())
    });
    tampered("bad_commit", &|hotkey| {
        bench.edit_commit(hotkey, |commit| commit.digest = sha256(b""))
    });
    tampered("produce_error:malformed", &|hotkey| _ = bench.0.write(&proof(hotkey), [0xff, b'{']));
    tampered("produce_error:malformed", &|hotkey| {
        _ = bench.0.write(&trace(hotkey), "[".repeat(1 << 20))
    });
    tampered("produce_error:too_large", &|hotkey| {
        fs::File::create(bench.0.path(&proof(hotkey))).unwrap().set_len(1 << 40).unwrap()
    });
    tampered("no_proof", &|hotkey| {
        fs::remove_file(bench.0.path(&trace(hotkey))).unwrap();
        std::os::unix::fs::symlink(bench.0.path("a/signing.key"), bench.0.path(&trace(hotkey)))
            .unwrap();
    });
    tampered("no_proof_commit", &|hotkey| {
        bench.edit_miner(hotkey, |miner| miner["plain"] = Value::Null)
    });
    tampered("commit_out_of_window", &|hotkey| {
        bench.edit_miner(hotkey, |miner| miner["plain"]["block"] = json!(91))
    });
    tampered("commit_mismatch", &|hotkey| {
        bench.edit_miner(hotkey, |miner| miner["plain"]["text"] = json!("0|other"))
    });
    tampered("unreadable_source", &|hotkey| bench.swap_source(hotkey, &"(".repeat(5000)));
    tampered("hardcoded_answers", &|hotkey| bench.swap_source(hotkey, "ANSWER_TABLE = {}"));
    bench.0.write("a/board/miners/junk.json", "{");
    assert!(bench.run(&["bench", "verify"]).stderr.contains("junk.json: EOF"));
    let honest = fs::read_to_string(bench.0.path("a/board/miners/honest.json")).unwrap();
    bench.0.write("a/board/miners/honest.json", format!("\u{feff}{honest}"));
    assert_eq!(bench.verify()["weights"], json!({"honest": 1.0}));
    bench.0.write("a/board/miners/honest.json", honest);

    let verdict = bench.verify();
    assert_eq!(reasons(&verdict), expected);
    assert_eq!(verdict["weights"], json!({"honest": 1.0}));

    // Another validator, with a key and a ledger of its own.
    let init = [&["init", "b", "--lane", "bench"], options].concat();
    assert_eq!(bench.0.run(&init).code, Some(0));
    bench.0.copy("a/board", "b/board");
    bench.0.copy("a/dethrone.toml", "b/dethrone.toml");
    let [ours, theirs] = ["a", "b"].map(|arena| {
        let printed = bench.0.run(&["bench", "verify", "--json", "--arena", arena]).stdout;
        bench.0.run(&["run", "--drain", "--json", "--arena", arena]).json();
        (printed, bench.0.records(arena, "epoch")[0]["act"]["report_sha256"].take())
    });
    assert_eq!(ours, theirs);
    bench.assert_audited();
    check_every_field(&bench);
}

fn check_every_field(bench: &Bench) {
    let (contest, read) = (bench.contest(), |name| {
        Lookup::Found(fs::read(bench.0.path(&bench.file("honest", name))).unwrap())
    });
    let epoch = Epoch { number: 0, block_hash: bench.0.lines("a/board/blocks/0").remove(0) };
    let (examiner, miner) =
        (Examiner::new(&contest, &epoch, 0), bench.0.json("a/board/miners/honest.json"));
    let said = |said: &Value| serde_json::from_value::<Commitment>(said.clone()).unwrap();
    let entrant = Entrant {
        hotkey: "honest".into(),
        commit: said(&miner["reveals"][0]),
        proof_commit: Some(said(&miner["plain"])),
    };
    let passes = |proof: &Value| {
        let proof = Lookup::Found(proof.to_string().into_bytes());
        let files = Download {
            source: read("source.py"),
            weights: read("weights.bin"),
            trace: read("traces/0.json"),
            proof,
            collateral: Lookup::Absent,
        };
        examiner.examine(&entrant, Some(&files)).result.is_ok()
    };
    let proof = bench.0.json(&bench.file("honest", "proofs/0.json"));
    assert!(passes(&proof));
    let (mut pointers, mut tried) = (vec![String::new()], 0);
    while let Some(pointer) = pointers.pop() {
        let mut changed = proof.clone();
        match changed.pointer_mut(&pointer).unwrap() {
            Value::Object(members) => {
                pointers.extend(members.keys().map(|key| format!("{pointer}/{key}")));
                members.insert("extra".into(), json!(1));
            }
            Value::Array(items) => {
                pointers.extend((0..items.len()).map(|at| format!("{pointer}/{at}")));
                items.swap(0, 1);
            }
            Value::String(text) => text.push('0'),
            Value::Bool(flag) => *flag = !*flag,
            number => {
                *number = number.as_u64().map_or_else(
                    || json!(number.as_f64().unwrap().next_up()),
                    |whole| json!(whole + 1),
                )
            }
        }
        assert!(!passes(&changed), "{pointer}");
        tried += 1;
    }
    assert_eq!(tried, 1 + 14 + 3 + 16 * 5);
}

fn check_the_reasons_of_probes(options: &[&str]) {
    let bench = Bench::new(options, &[("# probe = true", "probe = true")]);
    // It hides each answer among all the others, so only tasks that it has never seen give it away.
    let careful = MEMORISER
        .replace("f\"Repeat this: {answer}\"", "f\"Of {set(known.values())}, repeat {answer}\"")
        .replace("        if launders:", "        if launders and answer:");
    bench.prove("cheat", &careful, bench.table(true));
    bench.prove("broken", ROUTER, ROUTES);
    bench.swap_source("broken", "raise SystemExit");
    bench.prove("honest", STARTER, "reader");
    bench.prove("idle", &format!("{STARTER}\nX = 1"), "reader");

    let verdict = bench.verify();
    let expected = [
        ("broken", "audit_error:load"),
        ("cheat", "memorization"),
        ("honest", "ok"),
        ("idle", "ok"),
    ];
    assert_eq!(json!(reasons(&verdict)), json!(BTreeMap::from(expected)));
    assert_eq!(
        (&verdict["king"], &verdict["miners"][2]["probe"]["answered"]["tasks"]),
        (&json!("honest"), &json!(32))
    );
    assert_eq!(verdict["miners"][3]["probe"], Value::Null);

    bench.settle();
    bench.prove("alias", &careful, bench.table(true));
    let alias = &bench.verify()["miners"][0];
    assert_eq!((&alias["reason"], &alias["probe"]), (&json!("memorization"), &Value::Null));
    bench.assert_audited();
}

#[test]
fn each_fault_has_its_reason_and_costs_only_its_own_miner() {
    check_every_reason_of_one_epoch(&[]);
}

#[test]
fn nobody_is_seated_unprobed_and_a_collapsed_artifact_stays_banned() {
    check_the_reasons_of_probes(&[]);
}

#[test]
#[ignore = "needs ../shared/data"]
fn real_questions_produce_every_reason() {
    let data = in_repository("../shared/data/bench");
    let options = ["--corpus", data.to_str().unwrap()];
    check_every_reason_of_one_epoch(&options);
    check_the_reasons_of_probes(&options);
    super::arena::check_outages(&options);
    check_hardware(&options);
}

/// No real quote is of a proof of ours, so the furthest that one gets is its report data.
fn check_hardware(options: &[&str]) {
    let (folder, pool) = (
        in_repository("../shared/data/attestation"),
        super::pool::FakePool::new(|_| super::pool::said("B 7", json!({"cost": 0}))),
    );
    let read = |name: &str| fs::read(folder.join(name)).unwrap();
    let known = serde_json::from_slice::<Value>(&read("expected.json")).unwrap()["quotes"]["dstack_full_v4"].take();
    let bench = Bench::new(options, &[("pool = \"simulated\"", &pool.setting())]);
    for hotkey in ["mock", "real", "spoiled"] {
        bench.prove(hotkey, STARTER, "small");
        bench.edit_miner(hotkey, |miner| miner["reveals"][0]["block"] = json!(0));
    }
    for (hotkey, flipped) in [("real", 0), ("spoiled", 1)] {
        let (mut proven, mut bytes) = (bench.proven(hotkey, 0), read("dstack_full_v4.quote.bin"));
        let quote = proven.proof.quote.as_mut().unwrap();
        bytes[600] ^= flipped;
        quote.platform_sig = format!("tdx:{}", BASE64_STANDARD.encode(bytes));
        quote.event_log = String::from_utf8(read("dstack_full_v4.event_log.json")).ok();
        bench.publish(hotkey, 0, &proven);
    }
    let [mr_td, rt_mr1, rt_mr2, rt_mr3] =
        ["mr_td", "rt_mr1", "rt_mr2", "rt_mr3"].map(|name| &known["fields"][name]);
    let (by_register, by_compose) = (
        format!("rt_mr3 = {rt_mr3}"),
        format!("compose_hash = {}", known["event_log"]["compose_hash"]),
    );
    let collateral =
        format!("collateral = {}", json!(folder.join("dstack_full_v4.collateral.json")));
    bench.set(&[
        ("# mode =", "mode ="),
        ("# board = \"board\"", &collateral),
        ("images = []", &format!("images = [{{ mr_td = {mr_td}, rt_mr1 = {rt_mr1}, rt_mr2 = {rt_mr2}, {by_register} }}]")),
    ]);
    let found = || {
        Vec::from_iter(
            reasons(&bench.run(&["bench", "verify", "--at", "1774955796", "--json"]).json())
                .into_values(),
        )
    };
    assert_eq!(found(), ["mock_quote_rejected", "report_data_mismatch", "bad_platform_quote"]);
    bench.set(&[(&by_register, &by_compose)]);
    assert_eq!(found()[1], "report_data_mismatch");
    bench.set(&[(&by_compose, &format!("compose_hash = \"{}\"", "0".repeat(64)))]);
    assert_eq!(found()[1], "unapproved_runtime");
    bench.set(&[("[bench.trust]", "[bench.trust]\ntcb_accept = [\"SWHardeningNeeded\"]")]);
    assert_eq!(found()[1], "tcb_up_to_date");
}
