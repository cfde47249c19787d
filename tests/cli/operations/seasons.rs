//! Deadlines, payouts, and when entries' files are published.

use std::fs;
use std::time::{Duration, UNIX_EPOCH};

use dethrone_protocol::Time;
use serde_json::json;

use crate::server::Server;
use crate::support::{Scratch, assert_says, ok, wait_until};

fn now() -> Time {
    Time::default().after(UNIX_EPOCH.elapsed().unwrap())
}

impl Scratch {
    /// Sets the season's deadline to just ahead, on record, and waits for it to pass.
    fn pass_deadline(&self, more: &str) {
        let ends = now().after(Duration::from_secs(2));
        self.set("[season]\n", &format!("[season]\nends = {ends}\n{more}"));
        wait_until("the deadline has passed", || ends < now());
    }

    /// How many entries' files the ledger has.
    fn published(&self) -> usize {
        walkdir::WalkDir::new(self.path("a/ledger/bundles"))
            .into_iter()
            .flatten()
            .filter(|file| file.file_type().is_file())
            .count()
    }
}

#[test]
fn a_season_plays_the_entries_that_met_its_deadline_and_then_pays() {
    let scratch = Scratch::of_skill("[reign]\nshares = [3, 1]\n[season]\n");
    scratch.queue(&[("alder", 10), ("birch", 20)]).drain();
    scratch.queue(&[("cedar", 30)]).pass_deadline("");
    scratch.drain();
    assert_eq!(scratch.records("a", "season").len(), 1);
    let paid = json!([["cedar", 0.75], ["birch", 0.25], ["alder", 0.0]]);
    assert_eq!(scratch.standings("", &["/entrant", "/share"]), paid);
    assert_says(&ok(scratch.in_arena("standings")), &["Season 1, which closed at"]);

    let late = scratch.write("late/skill", "90").in_arena("submit late --entrant dogwood");
    assert_eq!(late.code, Some(1));
    assert_says(&late.stdout, &["the contest ended at"]);
    scratch.drain();
    assert_eq!(scratch.records("a", "season").len(), 1);

    let id = scratch.records("a", "season")[0]["event_id"].take();
    let event = format!("a/ledger/events/{}.json", id.as_str().unwrap());
    let forged = fs::read_to_string(scratch.path(&event)).unwrap().replace("0.75", "0.95");
    assert_eq!(scratch.write(&event, forged).run(&["verify", "a"]).code, Some(1));
}

#[test]
fn a_later_season_starts_its_table_afresh_and_keeps_the_king() {
    let scratch = Scratch::of_skill("[season]\n");
    scratch.queue(&[("alder", 10), ("birch", 20)]).drain();
    scratch.pass_deadline("days = 7\n");
    scratch.drain();
    assert_eq!(scratch.queue(&[("cedar", 15)]).drain()["king"]["entrant"], "birch");
    let verdicts = |season| scratch.standings(season, &["/entrant", "/verdicts"]);
    assert_eq!(verdicts("--season 1"), json!([["birch", 1], ["alder", 1]]));
    assert_eq!(verdicts(""), json!([["birch", 0], ["alder", 0], ["cedar", 1]]));
    let ends: Time =
        scratch.in_arena("standings --json").json()["ends"].as_str().unwrap().parse().unwrap();
    assert_eq!(ends.since(now()).as_secs() / 86_400, 6);
}

#[test]
fn sources_can_stay_private_until_the_season_closes() {
    let scratch = Scratch::of_skill("[season]\nsources = 'after_season'\n");
    scratch.write("birch/weights", vec![7; 2 << 20]);
    scratch.queue(&[("alder", 10), ("birch", 20), ("cedar", 15)]).drain();
    assert_eq!((scratch.published(), scratch.path("a/ledger/files").exists()), (0, false));
    let server = Server::start(&scratch, "a");
    let page = format!("/entry/{}.html", scratch.records("a", "duel")[0]["seq"]);
    assert!(!server.text(&page).contains("notes of birch"));
    assert_says(&server.text("/rules.html"), &["stay private until its season closes"]);

    // The King still plays, and an entry's terms outlast a change of the contract.
    scratch.set("after_season", "with_verdict");
    scratch.drain();
    assert_eq!(scratch.queue(&[("dogwood", 18)]).drain()["king"]["entrant"], "birch");
    assert_eq!(scratch.published(), 1);
    ok(scratch.in_arena("season --close"));
    scratch.drain();
    assert_eq!((scratch.published(), scratch.path("a/ledger/files").exists()), (4, true));
    assert_says(&server.text(&page), &["notes of birch"]);

    fs::remove_dir_all(scratch.path("a/ledger/files")).unwrap();
    assert_eq!(scratch.run(&["verify", "a"]).code, Some(1));
}

#[test]
fn only_champions_sources_can_be_published() {
    let scratch = Scratch::of_skill("[season]\nsources = 'champions'\n");
    scratch.queue(&[("alder", 10), ("birch", 20), ("cedar", 15)]).drain();
    ok(scratch.in_arena("season --close"));
    scratch.drain();
    assert_eq!(scratch.published(), 2);
}

#[test]
fn a_deadline_must_say_its_zone() {
    for ends in ["2030-06-30", "2030-06-30T12:00:00", "'June'"] {
        let scratch = Scratch::of_skill(&format!("[season]\nends = {ends}\n"));
        scratch.in_arena("run --drain").assert_refused(&["dethrone.toml", "ends", "zone"]);
    }
    let scratch = Scratch::of_skill("[season]\nends = 2099-06-30T12:00:00+02:00\n");
    assert_eq!(scratch.drain()["season_ends"], "2099-06-30T10:00:00Z");
}
