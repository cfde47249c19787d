//! From a commitment to the weights that pay for it.

use std::process::Stdio;

use serde_json::json;

use super::hub::Files;
use super::node::{Chain, OWNER};
use super::{NAMES, World};
use crate::support::wait_until;

const DRAIN: &str = "run --drain --arena a";

impl World {
    fn reveal_weights(&self) {
        let mut chain = self.node.chain();
        let blocks = Chain::reveal_block(chain.height()) - chain.height();
        chain.advance(blocks);
    }

    fn weights(&self) -> Vec<(u16, u16)> {
        self.node.chain().now().weights.clone()
    }
}

/// Commit, reveal, download, duel, crown, weights, mirror, and verify from the mirror.
fn compete(is_flaky: bool) -> World {
    let world = World::new("search", "NODE\nentries = true\nentropy = \"bittensor\"");
    let [_, alder, birch, copycat] = NAMES.map(|name| world.address(name));
    let revision = world.upload("alder/agent", "search/king");
    world.upload("birch/agent", "search/challenger");
    world.hub.state().repos.get_mut("models/alder/agent").unwrap().is_private = true;

    world.node.chain().delay = Some(360);
    world.insist(&World::commit_line("alder", "alder/agent@main"));
    let again = world.run(&World::commit_line("alder", "alder/agent@main --plain"));
    assert!(again.code == Some(3) && again.stderr.contains("would destroy it"), "{}", again.stderr);
    world.node.chain().advance(360);
    assert_eq!(world.run_as(DRAIN, false).code, Some(0));
    assert_eq!(world.status()["king"], json!(null), "a private entry was taken");
    world.hub.state().repos.get_mut("models/alder/agent").unwrap().is_private = false;
    let pledge =
        world.insist(&World::commit_line("birch", "birch/agent@main --plain --dry-run")).stdout;
    world.insist(&World::commit_line("copycat", &format!("{} --plain", pledge.trim())));
    world.insist(&World::commit_line("birch", "birch/agent@main --plain"));

    if is_flaky {
        (world.node.chain().drops_every, world.hub.state().flaky_every) = (23, 37);
    }
    (world.node.chain().pace, world.node.chain().delay) = (4, None);
    world.insist(DRAIN);
    world.node.chain().pace = 0;
    let [entries, refusals] = ["entry", "refusal"].map(|kind| world.scratch.records("a", kind));
    assert_eq!(
        Vec::from_iter(entries.iter().map(|entry| &entry["act"]["entrant"])),
        [&json!(alder), &json!(birch)]
    );
    assert_eq!(
        (&entries[0]["challenger"]["repo"], &entries[0]["challenger"]["revision"]),
        (&json!("alder/agent"), &json!(revision))
    );
    assert_eq!((refusals.len(), &refusals[0]["act"]["entrant"]), (1, &json!(copycat)));
    assert_eq!(
        (&world.status()["king"]["entrant"], world.node.chain().transactions),
        (&json!(birch), 3)
    );

    world.run("weights --arena a").assert_refused(&["nothing is sent without"]);
    world.set("[chain]\n", "[chain]\nset_weights = true\n");
    world.set("[hub]\n", "[hub]\nmirror = \"owner/ledger\"\n");
    if is_flaky {
        world.node.chain().rejects_next = true;
        assert!(
            (0..9).any(|_| world
                .run("weights --arena a")
                .stderr
                .contains("NeuronNoValidatorPermit")
                || !world.node.chain().rejects_next)
        );
    }
    world.insist(DRAIN);
    world.reveal_weights();
    assert_eq!(world.weights(), [(2, 49151), (3, 65535)]);

    world.hub.state().flaky_every = 0;
    let report =
        world.insist(&format!("verify hf:owner/ledger --node {} --json", world.node.url)).json();
    assert_eq!((&report["duels"], &report["king"]["entrant"]), (&json!(1), &json!(birch)));
    assert!(report["proven"].to_string().contains("1 block hash(es)"));
    world
}

#[test]
#[ignore = "needs ../shared/data, and --features bittensor,hub"]
fn real_chain_entries_are_crowned_paid_mirrored_and_vacated_only_when_gone() {
    let world = compete(false);
    assert_eq!(world.run("weights --arena a --json").json()["chain"]["state"], "confirmed");
    let block = world.scratch.records("a", "schedule")[1]["act"]["block"].to_string();
    world.scratch.write("chain.json", json!({block: format!("0x{}", "0".repeat(64))}).to_string());
    assert_eq!(world.run("verify a --chain chain.json").code, Some(1));
    let other_block = |event: &mut serde_json::Value| {
        event.pointer_mut("/act/entropy/block").into_iter().for_each(|block| *block = json!(7))
    };
    assert!(world.scratch.forged(other_block, |_, _| ()).contains("act.entropy.block"));

    let king = world.status()["king"].take();
    for fails in [("", 503), ("birch", 404), ("birch", 403), ("", 401)] {
        world.hub.state().fails = Some(fails);
        (0..3).for_each(|_| assert_eq!(world.run(DRAIN).code, Some(3)));
        assert_eq!(world.status()["king"], king, "{fails:?}");
    }
    world.hub.state().fails = None;
    world.hub.state().repos.remove("models/birch/agent");
    let kings =
        [(); 3].map(|()| world.insist(&format!("{DRAIN} --json")).json()["king"]["entrant"].take());
    assert_eq!(kings, ["birch", "birch", "alder"].map(|name| json!(world.address(name))));
    world.insist("verify hf:owner/ledger");
}

#[test]
#[ignore = "needs ../shared/data, and --features bittensor,hub"]
fn real_chain_faults_lose_no_entry_and_pay_nobody_wrongly() {
    let world = compete(true);
    (world.node.chain().drops_every, world.node.chain().hides_keys) = (0, true);
    assert_eq!(world.run(DRAIN).code, Some(3));
    assert!(world.trouble("weights").contains("lacks hotkeys"));

    // Alder's uid goes to a stranger, and the new weights are lost once before they hold.
    world.node.chain().hides_keys = false;
    world.node.chain().advance(100);
    (world.node.chain().now().keys[2], world.node.chain().loses_reveals) = ([0x55; 32], true);
    world.insist(DRAIN);
    assert!(world.trouble("hotkeys").contains(&world.address("alder")));
    world.reveal_weights();
    world.node.chain().advance(30);
    world.node.chain().loses_reveals = false;
    assert_eq!(world.run(DRAIN).code, Some(3));
    assert!(world.trouble("weights").contains("not in the chain's state"));
    world.reveal_weights();
    world.insist(DRAIN);
    assert_eq!(
        (world.weights(), world.node.chain().now().keys[0], world.trouble("weights")),
        (vec![(0, 49151), (3, 65535)], OWNER, String::new())
    );
}

#[test]
#[ignore = "needs ../shared/data, and --features bittensor,hub"]
fn real_chain_direct_weights_keep_the_rate_limit_and_are_sent_again() {
    let world = World::new("search", "NODE\nset_weights = true\nhotkeys = { Elm = \"HOTKEY\" }");
    world.set("HOTKEY", &world.address("birch"));
    world.node.chain().now().direct = true;
    world.insist(DRAIN);
    assert_eq!(world.weights(), [(0, 65535)]);

    world.upload("elm/agent", "search/king");
    world.insist("submit elm/agent@main --entrant elm --arena a");
    world.insist(DRAIN);
    assert_eq!(
        world.run("weights --arena a --dry-run --uids --json").json()["uids"],
        json!({"3": 65535})
    );
    let sent_after = |blocks| {
        world.node.chain().advance(blocks);
        (world.run("weights --arena a").code, world.node.chain().transactions)
    };
    assert_eq!(
        [99, 1, 179, 1].map(sent_after),
        [(Some(3), 1), (Some(0), 2), (Some(0), 2), (Some(0), 3)]
    );
    assert_eq!(world.weights(), [(3, 65535)]);

    world.set("\"local\"\nnetuid", "\"finney\"\nnetuid");
    world.run("weights --arena a").assert_refused(&["only an official arena"]);
    world.set("set_weights = true\n", "");
    assert!(world.run("preflight --arena a").stdout.contains("another chain"));
}

#[test]
#[ignore = "needs ../shared/data, and --features bittensor,hub"]
fn real_chain_run_outlasts_outages_and_refuses_what_cannot_be_an_entry() {
    let world = World::new("rank", "NODE\nentries = true\npoll_seconds = 1");
    world.upload("alder/kit", "rank/kit");
    world.upload("copycat/kit", "rank/kit");
    world
        .hub
        .state()
        .commit("models/birch/huge", Files::from([("kit.yaml".into(), vec![b' '; 17 << 20])]));
    for (name, repo) in
        [("alder", "alder/kit"), ("birch", "birch/huge"), ("copycat", "copycat/kit")]
    {
        world.insist(&World::commit_line(name, &format!("{repo}@main --plain")));
    }
    world.insist(&World::commit_line(
        "validator",
        &format!("dethrone1|no/such@{}|salt --plain", "1".repeat(40)),
    ));
    world.set("absence_seconds = 0", "absence_seconds = 4");
    (world.node.chain().is_down, world.hub.state().fails) = (true, Some(("", 500)));

    let mut run = world.command("run --arena a", false).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the node is reported", || world.trouble("entries").contains("the node failed"));
    world.node.chain().is_down = false;
    wait_until("the Hub is reported", || world.trouble("entries").contains("HTTP 500"));
    world.hub.state().fails = None;
    wait_until("all are answered", || {
        world.scratch.records("a", "refusal").len() == 3 && world.trouble("entries").is_empty()
    });
    assert!(run.try_wait().unwrap().is_none());
    run.kill().and_then(|()| run.wait()).unwrap();
    assert_eq!(world.status()["king"]["entrant"], world.address("alder"));
    for (refusal, words) in world.scratch.records("a", "refusal").iter().zip([
        "far too large",
        "duplicate",
        "not public",
    ]) {
        assert!(refusal["act"]["reason"].as_str().unwrap().contains(words), "{refusal}");
    }
    world.insist("verify a");
}

#[test]
#[ignore = "needs ../shared/data, and --features bittensor,hub"]
fn real_chain_bench_miners_publish_commit_prove_and_are_paid() {
    let world = World::new("bench", "NODE\nentries = true\nset_weights = true");
    world.set("# commit_window = 40", "commit_window = 40");
    (world.node.chain().now().direct, world.node.chain().delay) = (true, Some(360));
    world.node.chain().advance(100);
    world.insist(DRAIN);
    world.insist("new mine --lane bench");
    world
        .scratch
        .write("mine/weights.bin", "reader")
        .write("miner/.keep", "")
        .copy("a/ledger", "miner/ledger");
    let prove = format!(
        "bench prove mine --arena miner --repo alder/router --hotkey {} --hotkey-file alder.key",
        world.address("alder")
    );
    assert!(world.run(&prove).stdout.starts_with("koth1|alder/router|"));
    assert!(world.run(&prove).stderr.contains("not revealed yet"));

    let blocks = 1600 - world.node.chain().height();
    world.node.chain().advance(blocks);
    world.hub.state().fails = Some(("/commit/", 500));
    assert_eq!(world.run(&prove).code, Some(3));
    world.hub.state().fails = None;
    assert!(world.insist(&prove).stderr.contains("nothing was run"));
    world.node.chain().advance(100);
    assert_eq!(world.insist(&format!("{DRAIN} --json")).json()["epoch"], 16);
    assert_eq!(world.weights(), [(2, 65535)]);
    let report = world.insist(&format!("verify a --node {} --json", world.node.url)).json();
    assert!(report["proven"].to_string().contains("6 block hash(es)"), "{report}");
}

#[test]
#[ignore = "needs --features hub"]
fn a_model_past_the_limits_is_refused_from_its_listing() {
    let world = World::new("search", "");
    let many = Files::from_iter((0..2001).map(|number| (format!("{number}.py"), Vec::new())));
    let large = Files::from([("agent.py".into(), vec![b'#'; 17 << 20])]);
    let cases = [(many, "2000 files"), (large, "MiB"), (Files::new(), "no files")];
    for (number, (files, words)) in cases.into_iter().enumerate() {
        world.hub.state().commit(&format!("models/elm/{number}"), files);
        let ran = world.run(&format!("submit elm/{number}@main --entrant elm --arena a"));
        assert!(ran.stderr.contains(words) && ran.code != Some(0), "{}", ran.stderr);
    }
    assert_eq!(world.status()["queue"], json!([]));
}

#[test]
fn a_dry_run_needs_no_node_and_burns_what_is_not_the_lanes() {
    let world = World::new("search", "");
    assert_eq!(
        world.run("weights --dry-run --json --arena a").json(),
        json!({"weights": {}, "burn": 65535})
    );
    world.scratch.run(&["submit", crate::support::KING, "--entrant", "alder", "--arena", "a"]);
    world.insist(DRAIN);
    assert_eq!(
        world.run("weights --dry-run --json --arena a").json(),
        json!({"weights": {"alder": 65535}, "burn": 0})
    );
    world.set("[reign]\n", "[reign]\nlane_share = 0.2\n");
    world.insist(DRAIN);
    assert_eq!(
        world.run("weights --dry-run --json --arena a").json(),
        json!({"weights": {"alder": 16384}, "burn": 65535})
    );
    world.run("weights --arena a").assert_refused(&["set_weights"]);
    if !cfg!(feature = "hub") {
        world.run("mirror owner/ledger --arena a").assert_refused(&["--features hub"]);
    }
}

#[test]
#[ignore = "needs ../shared/data, and --features bittensor,hub"]
fn real_chain_fast_blocks_reveal_on_time_and_a_king_that_cannot_be_paid_is_named() {
    let world = World::new("search", "NODE\nset_weights = true");
    world.node.chain().block_milliseconds = 250;
    let birch = world.node.chain().accounts[&world.address("birch")];
    world.node.chain().owned = vec![birch];
    world.upload("birch/agent", "search/king");
    world
        .insist(&format!("submit birch/agent@main --entrant {} --arena a", world.address("birch")));
    world.insist(DRAIN);
    world.reveal_weights();
    assert_eq!(world.weights(), [(0, 65535)]);
    assert!(world.trouble("hotkeys").contains(&world.address("birch")));
    assert_eq!(
        world.run("weights --arena a --json").json()["unpayable"],
        json!([world.address("birch")])
    );
}

#[test]
#[ignore = "needs ../shared/data, and --features bittensor,hub"]
fn real_chain_commit_burn_is_named_and_a_paid_commitment_enters() {
    let world = World::new("rank", "NODE\nentries = true");
    world.node.chain().paid = Some(Default::default());
    assert!(world.run("preflight --arena a").stdout.contains("commit burn on"));
    world.upload("alder/kit", "rank/kit");
    let commit = World::commit_line("alder", "alder/kit@main --plain");
    let pledge = world.insist(&format!("{commit} --dry-run")).stdout.trim().to_owned();
    assert!(
        world
            .run(&commit)
            .stderr
            .contains(&format!("btcli commitments commit --netuid 22 --data '{pledge}'"))
    );
    assert_eq!(world.node.chain().transactions, 0);

    let alder = world.node.chain().accounts[&world.address("alder")];
    world.node.chain().paid = Some([(alder, pledge)].into());
    assert_eq!(
        world.insist(&format!("{DRAIN} --json")).json()["king"]["entrant"],
        world.address("alder")
    );
}

#[test]
#[ignore = "needs ../shared/data, and --features bittensor,hub"]
fn real_chain_an_operators_broken_disk_refuses_no_entry() {
    let world = World::new("units", "NODE\nentries = true");
    world.upload("alder/policy", "units/king");
    world.insist(&World::commit_line("alder", "alder/policy@main --plain"));
    world.scratch.write("a/private/work/downloads", "a file, where a folder must go");
    assert_eq!(world.run(DRAIN).code, Some(3));
    assert_eq!(world.scratch.records("a", "refusal"), [json!(null); 0]);
    std::fs::remove_file(world.scratch.path("a/private/work/downloads")).unwrap();
    assert_eq!(
        world.insist(&format!("{DRAIN} --json")).json()["king"]["entrant"],
        world.address("alder")
    );
}
