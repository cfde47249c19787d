//! What pages and reports say of a duel, and of an arena's state. The lanes' own cases are with their tests.

use std::fs;

use serde_json::json;

use crate::browser::Browser;
use crate::server::{Running, Server};
use crate::support::{CHALLENGER, KING, Scratch, assert_says, ok, readable, wait_until};

/// It passes its trial run, which plays each pool's first task, and raises in the others.
const RAISES: (&str, &str) = (
    "-> XSearchResult:\n",
    "-> XSearchResult:\n        assert synapse.task_id.endswith('-00'), 'a private remark'\n",
);

#[test]
fn a_search_duel_says_how_a_task_failed_and_gives_each_gate_beside_what_it_earned() {
    let scratch = Scratch::new();
    ok(scratch.run(&["init", "a"]));
    scratch.write("a/dethrone.toml", "crown.rule = 'higher'").starter("raiser", &[RAISES]);
    assert_eq!(
        [scratch.submit("CHALLENGER", "alder"), scratch.submit("raiser", "birch")],
        ["queued"; 2]
    );
    scratch.drain();
    let server = Server::start(&scratch, "a");
    let seq = scratch.last_duel("a");
    let page = server.read(&format!("/duel/{seq}.html"));
    assert_says(
        &page,
        &[
            "birch",
            "alder",
            "In 14 tasks, the agent raised an exception.",
            "In score:",
            "Of 60 tasks",
        ],
    );
    assert!(!page.contains("a private remark") && !page.contains("Wait out the rest"), "{page}");

    let round = server.json(&format!("/api/duel/{seq}.json"))["round"].take();
    let gate = round["gates"]["challenger"]
        .as_array()
        .unwrap()
        .iter()
        .find(|gate| gate["part"] == "x_search")
        .unwrap();
    assert_says(
        &page,
        &[&format!(
            "earns 0.000; gate {:.3}, under the threshold of 0.60",
            gate["value"].as_f64().unwrap()
        )],
    );
    assert_says(&server.read("/"), &["offline, so scores are a rehearsal"]);
}

#[test]
fn a_series_and_a_comparison_each_have_one_report_with_their_own_verdict() {
    let scratch = Scratch::new();
    let report = |folder: &str| {
        readable(&fs::read_to_string(scratch.path(&format!("{folder}/report.html"))).unwrap())
    };
    ok(scratch.run(&[
        "duel",
        KING,
        CHALLENGER,
        "--seed",
        "7",
        "--rule",
        "confirmed",
        "--epochs",
        "5",
        "--try",
        "1",
        "--out",
        "series",
    ]));
    let series = report("series");
    assert_says(
        &series,
        &[KING, CHALLENGER, "The evidence against its bar", "Its 95% interval is", "Of 300 tasks"],
    );
    assert_eq!(
        series.contains("DETHRONED"),
        scratch.json("series/epochs.json")["outcome"] == "dethroned"
    );
    assert!(!scratch.path("series/epoch-1/report.html").exists());

    ok(scratch.run(&["compare", KING, CHALLENGER, "--epochs", "2", "--out", "comparison"]));
    assert_says(&report("comparison"), &["crowns nobody", "In quality:", "Of 120 tasks"]);
}

#[test]
fn champions_are_shown_with_what_they_are_paid_and_what_is_burned() {
    let scratch = Scratch::of_skill("[reign]\nlane_share = 0.25\n");
    scratch.queue(&[("alder", 10), ("birch", 20)]).drain();
    let page = Server::start(&scratch, "a").read("/");
    assert_says(
        &page,
        &["birch 14.3%", "alder 10.7%", "paid to nobody 75.0%", "Download the ledger", "since 20"],
    );
    assert_says(
        &ok(scratch.in_arena("status")),
        &["14.3%  birch", "10.7%  alder", "75.0%  is burned"],
    );
    assert!(!page.contains("rehearsal"), "an operator's own suite is no stand-in: {page}");
}

#[test]
fn the_contracts_table_has_the_settings_own_fractions() {
    let scratch = Scratch::of_skill("");
    scratch.set("rule = 'higher'", "rule = 'margin'\nmargin = 0.125\nalpha = 0.2").drain();
    assert_says(
        &Server::start(&scratch, "a").read("/rules.html"),
        &["crown.alpha 0.2 ", "crown.margin 0.125 "],
    );
}

#[test]
fn a_canarys_source_has_the_diff_of_its_own_duel() {
    let scratch = Scratch::of_skill("");
    scratch.queue(&[("alder", 10)]).drain();
    scratch.set("lane = 'units'", "canary = true\nlane = 'units'").queue(&[("birch", 30)]).drain();
    let canary = scratch.last_duel("a");
    scratch.set("canary = true", "").queue(&[("cedar", 20), ("birch", 30)]).drain();
    let server = Server::start(&scratch, "a");
    for (seq, king) in [(canary, "alder"), (scratch.last_duel("a"), "cedar")] {
        assert_says(
            &server.text(&format!("/duel/{seq}.html")),
            &[&format!("entry/{seq}.html\">Source and diff")],
        );
        assert_says(&server.read(&format!("/entry/{seq}.html")), &[&format!("- notes of {king}")]);
    }
}

#[test]
fn the_filter_matches_part_of_a_name_and_a_round_has_its_own_page_and_json() {
    let scratch = Scratch::of_skill("");
    scratch.queue(&[("red-oak", 10), ("white-oak", 20), ("birch", 5)]).drain();
    let server = Server::start(&scratch, "a");
    let found = server.read("/history?entrant=OAK");
    assert!(
        found.contains("red-oak") && found.contains("white-oak") && !found.contains("birch"),
        "{found}"
    );
    assert_says(&server.ask("GET", "/history?entrant=irc", "").head, &["location: entrant/"]);
    assert_says(&server.read("/history?entrant=elm"), &["Nobody has “elm” in their name."]);

    let seq = scratch.last_duel("a");
    assert_says(
        &server.text(&format!("/duel/{seq}.html")),
        &[&format!("duel/{seq}-2.html#round"), "Of 8 tasks"],
    );
    assert_says(
        &server.text(&format!("/duel/{seq}-2.html")),
        &["Round 2 of 2", "Of 4 tasks", &format!("api/duel/{seq}-2.json")],
    );
    assert_eq!(server.json(&format!("/api/duel/{seq}-2.json"))["round"]["number"], 2);
}

#[test]
fn a_duel_that_is_deferred_or_being_judged_is_not_shown_as_playing() {
    let scratch = Scratch::of_skill("[queue]\nretry_seconds = 3600\n");
    let failing = "[ -e ../broken ] && exit 1\n".to_owned() + crate::support::SKILL_SUITE[1].1;
    scratch
        .write("suite/evaluator.sh", failing)
        .queue(&[("alder", 10), ("birch", 20)])
        .write("broken", "");
    let run = Running(
        scratch
            .command(&["run", "--arena", "a"])
            .stderr(std::process::Stdio::null())
            .spawn()
            .unwrap(),
    );
    let server = Server::start(&scratch, "a");
    wait_until("the duel is deferred", || {
        server.json("/api/status.json")["running"]["state"] == "deferred"
    });
    let page = server.read("/");
    assert!(page.contains("It is put off") && !page.contains("Now playing"), "{page}");

    scratch.copy("a/ledger", "copy");
    drop(run);
    assert_says(&server.read("/"), &["Stopped", "It waits for the arena to run again"]);
    let mut running = scratch.json("copy/running.json");
    running["live"] = json!({"tasks": 8, "finished": 8});
    scratch.write("copy/running.json", running.to_string());
    assert_says(
        &Server::start(&scratch, "copy").read("/"),
        &["Being judged", "All 8 tasks are played"],
    );
}

#[test]
fn a_damaged_queue_is_a_notice_in_its_place() {
    let scratch = Scratch::of_skill("");
    scratch.queue(&[("alder", 10)]).write("a/ledger/queue.json", "{");
    let page = Server::start(&scratch, "a/ledger").read("/");
    assert!(
        page.contains("Queue queue.json is damaged") && !page.contains("Nobody is waiting"),
        "{page}"
    );
}

#[test]
#[ignore = "needs chromium and chromedriver on PATH"]
fn in_a_browser_refreshing_keeps_the_keyboards_focus() {
    let scratch = Scratch::of_skill("");
    scratch.queue(&[("alder", 10)]);
    let (server, browser) = (Server::start(&scratch, "a"), Browser::start());
    browser.open(&server.url());
    browser.evaluate("document.querySelector('a[href=\"feed.atom\"]').focus()");
    scratch.drain();
    wait_until("the King shows", || browser.text("h1") == "alder");
    assert_eq!(browser.evaluate("document.activeElement.innerText"), "Feed");
}
