//! The ledger on the Hub, and questions from it.

use serde_json::json;

use super::World;
use super::hub::Files;

const MIRROR: &str = "mirror owner/ledger --arena a";
const DATASET: &str = "datasets/owner/ledger";

impl World {
    fn enter_kit(&self, arena: &str, top_k: u32) {
        self.scratch
            .write("kit.yaml", format!("retrieval: {{rerank: {{enabled: true, top_k: {top_k}}}}}"));
        self.insist(&format!("submit kit.yaml --entrant kit-{top_k} --arena {arena}"));
        self.insist(&format!("run --drain --arena {arena}"));
    }

    fn revisions(&self) -> Vec<String> {
        let state = self.hub.state();
        let signed = state.repos[DATASET]
            .commits
            .iter()
            .filter(|(_, files)| files.contains_key("checkpoint"));
        signed.map(|(revision, _)| revision.clone()).collect()
    }
}

#[test]
#[ignore = "needs --features hub"]
fn every_commit_of_a_mirror_verifies_and_another_history_is_never_overwritten() {
    let world = World::new("rank", "");
    world.set("# seeds = 24", "seeds = 2");
    world.enter_kit("a", 10);
    assert!(world.run_as(MIRROR, false).stderr.contains("HF_TOKEN"));
    // Only a copy from before the first upload can still sign a history of its own.
    world.scratch.copy("a", "fork");
    world.insist(MIRROR);
    world.enter_kit("a", 20);
    world.hub.state().uploads.clear();
    world.hub.state().is_raced = true;
    assert_eq!(world.run(MIRROR).code, Some(3));
    world.insist(MIRROR);
    assert!(!world.hub.state().uploads.iter().any(|name| name.starts_with("materials/")));

    let revisions = world.revisions();
    world.insist(MIRROR);
    world.scratch.run(&["init", "other", "--lane", "rank"]);
    let refused = |arena: &str| {
        let ran = world.run(&format!("mirror owner/ledger --arena {arena}"));
        assert!(
            ran.code == Some(1) && ran.stderr.contains("does not continue"),
            "{arena}: {}",
            ran.stderr
        );
    };
    refused("other");
    refused("fork");
    [30, 40].into_iter().for_each(|top_k| world.enter_kit("fork", top_k));
    refused("fork");
    assert_eq!(world.revisions(), revisions);
    for revision in revisions {
        assert_eq!(world.run_as(&format!("verify owner/ledger@{revision}"), false).code, Some(0));
    }

    world.hub.state().commit("datasets/owner/photos", Files::from([("cat.png".into(), vec![1])]));
    assert!(world.run("mirror owner/photos --arena a").stderr.contains("no part of a ledger"));
    world.run("verify hf:owner/photos").assert_refused(&["is not a ledger"]);
    world.run("verify hf:owner/nothing").assert_refused(&["the Hub has no owner/nothing@main"]);
    world.hub.state().commit(DATASET, Files::from([("champions.json".into(), b"{}".into())]));
    assert_eq!(world.run("verify hf:owner/ledger").code, Some(1));
    world.hub.state().claimed_size = Some(65 << 30);
    world.run("verify hf:owner/ledger").assert_refused(&["over the limit of 64 GiB"]);
}

#[test]
#[ignore = "needs --features hub"]
fn a_question_pool_is_made_from_upstreams_datasets() {
    let world = World::new("search", "");
    let rows = |lane: &str| {
        String::from_iter((0..50).map(|row| {
            format!(
                "{}\n",
                json!({"id": format!("{lane}{row}"), "question": format!("What of {lane} {row}?")})
            )
        }))
    };
    let own = [
        ("questions/a.jsonl", rows("news") + "{broken\n"),
        ("x/a.jsonl", rows("x")),
        ("other/a.jsonl", rows("other")),
    ];
    let revision = world.hub.state().commit(
        "datasets/desearch/dataset",
        own.map(|(name, text)| (name.into(), text.into())).into(),
    );
    for name in ["squad", "natural-questions"] {
        let files = [(
            "pair/train-00000-of-00001.parquet".into(),
            include_bytes!("questions.parquet").into(),
        )];
        world.hub.state().commit(&format!("datasets/sentence-transformers/{name}"), files.into());
    }
    let meta = world.run("search questions snapshot --hub --out pool.jsonl").json();
    assert_eq!(meta["rows_per_lane"], json!({"news": 50, "x": 50, "squad": 60, "nq": 55}));
    assert!(meta["source"].as_str().unwrap().starts_with(&format!("desearch/dataset@{revision}")));
    world.insist("search questions deal pool.jsonl --seed 1 --official");
}

#[test]
#[ignore = "needs --features hub"]
fn a_mirror_shards_its_events_and_one_with_flat_events_goes_on() {
    let world = World::new("rank", "");
    world.set("# seeds = 24", "seeds = 2");
    world.enter_kit("a", 10);
    let ledger = world.scratch.path("a/ledger");
    let files = walkdir::WalkDir::new(&ledger).into_iter().flatten().filter_map(|file| {
        let name = file.path().strip_prefix(&ledger).ok()?.to_str()?;
        Some((name.to_owned(), std::fs::read(file.path()).ok().filter(|_| !name.starts_with('.'))?))
    });
    let flat = Files::from_iter(files);
    world.hub.state().commit(DATASET, flat.clone());
    world.insist("verify hf:owner/ledger");

    world.enter_kit("a", 20);
    world.insist(MIRROR);
    let events = Vec::from_iter(
        world.hub.state().uploads.clone().into_iter().filter(|name| name.starts_with("events/")),
    );
    let is_new_and_sharded = |name: &String| {
        name[7..9] == name[10..12] && !flat.contains_key(&format!("events/{}", &name[10..]))
    };
    assert!(!events.is_empty() && events.iter().all(is_new_and_sharded), "{events:?}");
    assert_eq!(world.insist("verify hf:owner/ledger --json").json()["duels"], 1);
}

#[test]
#[ignore = "needs --features hub"]
fn a_download_waits_out_the_rate_limit_and_keeps_what_has_arrived() {
    let world = World::new("rank", "");
    world.enter_kit("a", 10);
    world.insist(MIRROR);
    world.hub.state().quota = Some(12);
    world.hub.state().downloads.clear();
    assert_eq!(world.run("verify hf:owner/ledger").code, Some(0));
    let mut downloads = std::mem::take(&mut world.hub.state().downloads);
    let count = downloads.len();
    downloads.sort();
    downloads.dedup();
    assert_eq!((downloads.len(), world.hub.state().quota), (count, None));
    assert_eq!(world.run("verify hf:owner/ledger").code, Some(0));
    assert_eq!(world.hub.state().downloads, []);

    let strategy = b"def rank(query, candidates, *, limit):\n    return []\n";
    let files = [("strategy.py".into(), strategy.into()), ("model.bin".into(), vec![7; 5000])];
    world.hub.state().commit("models/elm/ranker", files.into());
    world.hub.state().breaks_at = Some(3000);
    let submit = "submit elm/ranker@main --entrant elm --arena a";
    assert_eq!(world.run(submit).code, Some(3));
    world.hub.state().breaks_at = None;
    world.hub.state().downloads.clear();
    assert_eq!(world.run(submit).code, Some(0));
    assert_eq!(world.hub.state().downloads, [("model.bin".into(), 3000)]);
}

#[test]
#[ignore = "needs --features hub"]
fn a_backup_that_is_behind_its_mirror_signs_nothing() {
    let world = World::new("rank", "");
    world.set("# seeds = 24", "seeds = 2");
    world.set("# mirror = ", "mirror = ");
    world.enter_kit("a", 10);
    world.scratch.copy("a", "behind");
    world.enter_kit("a", 20);
    world.scratch.copy("a", "current");

    let before = world.scratch.text_under("behind/ledger");
    world.scratch.write("kit.yaml", "retrieval: {rerank: {enabled: true, top_k: 30}}");
    world
        .run("submit kit.yaml --entrant cedar --arena behind")
        .assert_refused(&["copied or restored"]);
    let ran = world.run("run --drain --arena behind");
    assert!(ran.code != Some(0) && ran.stderr.contains("does not continue"), "{}", ran.stderr);
    assert_eq!(world.scratch.text_under("behind/ledger"), before);

    world.insist("run --drain --arena current");
    world.enter_kit("current", 30);
}
