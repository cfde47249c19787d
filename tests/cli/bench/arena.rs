//! Epochs in an arena: the reign, the ledger, its audit and its pages.

use std::fs;

use async_trait::async_trait;
use dethrone_bench::Validator;
use dethrone_bench::score::Past;
use dethrone_chain::{FolderBoard, FolderHost, Host, Lookup, Outage};
use dethrone_ledger::{Shelf, Store, compress};
use futures_util::FutureExt;
use serde_json::{Value, json};

use super::{Bench, ROUTER, ROUTES, STARTER, reasons};
use crate::server::Server;
use crate::support::{Scratch, assert_says, number};

/// It fails for one repository, or for all.
struct Flaky(FolderHost, &'static str);

#[async_trait(?Send)]
impl Host for Flaky {
    async fn get(
        &self,
        repo: &str,
        revision: Option<&str>,
        path: &str,
        most: u64,
    ) -> Result<Lookup<Vec<u8>>, Outage> {
        if repo.starts_with(self.1) {
            Err(Outage("HTTP 503".into()))
        } else {
            self.0.get(repo, revision, path, most).await
        }
    }

    async fn control(&self) -> Result<(), Outage> {
        self.get("control/repo", None, "file", 0).await.map(drop)
    }

    async fn publish(&self, repo: &str, files: &[(&str, &[u8])]) -> Result<String, Outage> {
        self.0.publish(repo, files).await
    }
}

fn shares(status: &Value) -> Value {
    status["champions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|seat| json!([seat["entrant"], seat["share"]]))
        .collect()
}

#[test]
fn the_demo_catches_every_cheat_and_leaves_an_arena_that_verifies() {
    let bench = Bench(Scratch::new());
    let demo =
        bench.0.run(&["demo", "--lane", "bench", "--seed", "7", "--out", "a", "--json"]).json();
    assert_eq!(demo["outcome"], "dethroned");
    assert!(demo["labels"]["pool"].as_str().unwrap().starts_with("simulated"));
    let caught = [
        (1, "spender", "over_budget"),
        (2, "copycat", "copy_of:birch"),
        (2, "lookup", "hardcoded_answers"),
        (3, "hoarder", "ungrounded"),
        (3, "echo", "laundered"),
        (4, "forger", "report_data_mismatch"),
    ];
    for (epoch, hotkey, reason) in caught {
        assert_eq!(reasons(&demo["epochs"][epoch])[hotkey], reason);
    }
    assert_eq!(demo["epochs"][2]["weights"], json!({"alder": 0.5, "birch": 0.5}));
    assert_eq!(
        (&demo["epochs"][4]["slots"], &demo["epochs"][5]["slots"]),
        (&json!(["birch", "alder"]), &json!(["birch"]))
    );
    bench.assert_audited();

    assert_eq!(bench.run(&["export", "site"]).code, Some(0));
    let page = |name: &str| fs::read_to_string(bench.0.path(&format!("site/{name}"))).unwrap();
    assert!(
        page("index.html").contains("Epoch 5: birch holds")
            && !page("index.html").contains("Queue")
    );
    assert!(
        ["copy_of:birch", "50.0%", "hardcoded_answers"]
            .iter()
            .all(|words| page("epoch/4.html").contains(words))
    );
    assert!(page("rules.html").contains("bench prove"));
    assert_says(&page("epoch/4.html"), &["epoch/3.html", "epoch/5.html"]);
    let server = Server::start(&bench.0, "a");
    let account = |name: &str| {
        server.read(&format!("/entrant/{}-1.html", &dethrone_ledger::sha256(name.as_bytes())[..16]))
    };
    assert_says(&account("spender"), &["It was left out.", "budget"]);
    assert_says(&account("alder"), &["It scored 0."]);
    assert_eq!(bench.0.json("site/api/epoch/4.json")["miners"], demo["epochs"][2]["miners"]);
}

#[test]
fn an_absent_king_is_unpaid_and_then_evicted_and_the_guard_holds_until_then() {
    let bench = Bench::new(&[], &[]);
    bench.prove("king", ROUTER, ROUTES);
    assert_eq!(shares(&bench.settle()), json!([["king", 1.0]]));
    for _ in 0..2 {
        bench.prove("lopsided", STARTER, "reader");
        assert_eq!(
            bench.verify()["miners"][1]["guard"]
                .as_str()
                .map(|code| code.starts_with("regression:")),
            Some(true)
        );
        let status = bench.settle();
        assert_eq!((shares(&status), &status["burn"]), (json!([["king", 0.0]]), &json!(1.0)));
    }
    bench.prove("lopsided", STARTER, "reader");
    assert_eq!(shares(&bench.settle()), json!([["lopsided", 1.0]]));
    assert_eq!(bench.0.json("a/ledger/head.json")["king"]["entrant"], "lopsided");
    bench.assert_audited();

    bench.run(&["submit", "king", "--entrant", "x"]).assert_refused(&["bench prove"]);
    bench.set(&[("[bench.timing]", "[bench.timing]\nepoch_blocks = 200")]);
    bench.run(&["run", "--drain"]).assert_refused(&["epoch_blocks cannot change"]);
}

#[test]
fn accumulation_pools_an_artifact_and_counts_a_withheld_proof_as_wrong() {
    let bench =
        Bench::new(&[], &[("# accumulate = true", "accumulate = true\nhalf_life_epochs = 1")]);
    let tally = || bench.verify()["miners"][0]["standing"]["benchmarks"][0].take();
    bench.prove("miner", ROUTER, ROUTES);
    let first = tally();
    bench.settle();
    assert_eq!(number(&tally()["n"]), 12.0);
    assert_eq!(number(&tally()["acc"]), number(&first["acc"]) * 4.0 / 12.0);
    assert_eq!(shares(&bench.settle()), json!([["miner", 0.0]]));
    bench.prove("miner", STARTER, "reader");
    assert_eq!(number(&tally()["n"]), 8.0);
    bench.settle();
    bench.assert_audited();
}

#[test]
fn an_operator_cannot_misreport_an_epoch() {
    let bench = Bench::new(&[], &[]);
    bench.prove("strong", ROUTER, ROUTES);
    bench.prove("weak", STARTER, "reader");
    bench.settle();
    let rewritten = |name: &'static str, edit: fn(&mut Value)| {
        let forge = |event: &mut Value| {
            let Some(hash) = event["act"].get_mut(name) else { return };
            let mut file = serde_json::from_slice(
                &Store::at(bench.0.path("forged")).evidence(hash.as_str().unwrap()).unwrap(),
            )
            .unwrap();
            edit(&mut file);
            let stored = compress(file.to_string().as_bytes());
            *hash = json!(dethrone_ledger::sha256(&stored));
            bench
                .0
                .write(&format!("forged/{}", Shelf::Evidence.name(hash.as_str().unwrap())), stored);
        };
        bench.0.forged(forge, |_, _| ())
    };
    assert!(
        rewritten("report_sha256", |report| report["miners"][1]["detail"] = json!("Other words."))
            .contains("VERIFIED")
    );
    assert!(
        rewritten("report_sha256", |report| report["miners"][1]["reason"] = json!("ungrounded"))
            .contains("report.miners[1].reason")
    );
    assert!(
        rewritten("evidence_sha256", |evidence| evidence["miners"][0][1]["proof"] =
            json!("absent"))
        .contains("act.attendance")
    );
    let raised = |event: &mut Value| {
        event
            .pointer_mut("/act/attendance/candidates/0/score")
            .into_iter()
            .for_each(|score| *score = json!(1.0))
    };
    assert!(bench.0.forged(raised, |_, _| ()).contains("act.attendance.candidates[0].score"));
}

pub(super) fn check_outages(options: &[&str]) {
    let bench = Bench::new(options, &[]);
    bench.prove("king", STARTER, "reader");
    bench.prove("rival", ROUTER, ROUTES);
    let (contest, folder) = (bench.contest(), bench.0.path("a/board"));
    let judge = |down, past: &Past, is_patient| {
        let (board, host) =
            (&FolderBoard(folder.clone()), &Flaky(FolderHost(folder.clone()), down));
        let validator = Validator {
            contest: &contest,
            board,
            host,
            collateral: None,
            grader: None,
            prober: None,
            cache_dir: None,
        };
        validator
            .judge(0, 0, past, is_patient, &|_, _| Ok(String::new()))
            .now_or_never()
            .unwrap()
            .map(|judged| judged.unwrap().1)
    };
    let mut past = Past::default();
    assert!(judge("rival", &past, true).is_err() && judge("", &past, false).is_err());
    let first = judge("rival", &past, false).unwrap();
    assert_eq!(first.report.miners[1].reason, "download_outage");
    past.seats.settle(&past.seating, &first.attendance);

    // The rival is far better, but an outage moves no crown until it has lasted too long to be one.
    let kings = [(); 4].map(|()| {
        let verdict = judge("king", &past, false).unwrap();
        past.seats.settle(&past.seating, &verdict.attendance).king.unwrap()
    });
    assert_eq!(kings, ["king", "king", "king", "rival"]);

    bench.settle();
    fs::rename(&folder, bench.0.path("unmounted")).unwrap();
    assert_eq!(bench.run(&["run", "--drain"]).code, Some(3));
    assert!(bench.run(&["status"]).stdout.contains("Trouble with the epoch"));
    fs::rename(bench.0.path("unmounted"), &folder).unwrap();
    let status = bench.settle();
    assert_eq!((&status["epoch"], &status["troubles"]), (&json!(1), &json!([])));
}

#[test]
fn an_outage_defers_the_epoch_or_excuses_its_miner() {
    check_outages(&[]);
}

#[test]
fn settings_that_cannot_work_are_refused_at_the_start() {
    let image = format!("images = [{{ mr_td = \"{}\" }}]", "a".repeat(96));
    let official =
        [("# mode =", "mode ="), ("pool = \"simulated\"", "pool = \"https://pool.example\"")];
    let cases: [(&[(&str, &str)], &str); 10] = [
        (&official, "no_approved_mrtd"),
        (&official[..1], "needs a real pool"),
        (&[("images = []", &image)], "no_approved_rtmr"),
        (&[("images = []", "tcb_accept = []")], "no_tcb_policy"),
        (&[("# probe = true", "probe = true\nprobe_tasks = 201")], "probe_bank_missing"),
        (&[("# probe = true", "probe = true\nprobe_commit = \"00\"")], "probe_bank_mismatch"),
        (
            &[("# grace_blocks = 80", "grace_blocks = 10")],
            "120 s, but a run and its upload can take 180 s",
        ),
        (&[("# tasks = 8", "tasks = 4")], "nobody could ever dethrone"),
        (&[("name = \"math\"", "name = \"swe\"")], "needs a command"),
        (&[("pool = \"simulated\"", "pool = \"http://pool.example\"")], "needs https"),
    ];
    for (edits, words) in cases {
        Bench::new(&[], edits).run(&["run", "--drain"]).assert_refused(&["dethrone.toml", words]);
    }
}
