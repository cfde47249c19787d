//! The table that an organiser pays from.

use serde_json::{Value, json};

use crate::server::Server;
use crate::support::{CHALLENGER, KING, Scratch, assert_says, in_repository, number, ok};

#[test]
fn standings_give_each_entrants_best_entry_and_are_the_same_everywhere() {
    let scratch = Scratch::of_skill("[reign]\nshares = [3, 1]\n");
    scratch.queue(&[("alder", 25), ("007", 50), ("cedar", 0)]).drain();
    scratch.queue(&[("cedar", 25)]).drain();
    let fields = ["/entrant", "/share", "/verdicts", "/crowns", "/best/king", "/best/lead"];
    assert_eq!(
        scratch.standings("", &fields),
        json!([
            ["007", 0.75, 1, 1, "alder", 0.25],
            ["alder", 0.25, 1, 1, null, null],
            ["cedar", 0.0, 2, 0, "007", -0.25]
        ])
    );

    let csv = ok(scratch.in_arena("standings --csv"));
    let names = Vec::from_iter(csv.lines().map(|line| line.split(',').nth(2).unwrap()));
    assert_eq!(names, ["entrant", "'007", "alder", "cedar"]);
    assert_says(&ok(scratch.in_arena("standings")), &["Season 1 so far", "75.0%", "+0.250"]);
    scratch.in_arena("standings --season 2").assert_refused(&["the open season is 1"]);

    let server = Server::start(&scratch, "a");
    assert_says(&server.text("/standings.html"), &["007", "75.0%", "-0.250", "season/1.csv"]);
    assert_eq!(server.text("/season/1.csv").lines().last(), csv.lines().last());
    let remote = Scratch::new().run(&["standings", "--json", "--arena", &server.url()]).json();
    let last_row = |table: Value| table["standings"][2].clone();
    assert_eq!(last_row(remote), last_row(server.json("/api/standings.json")));
}

#[test]
fn search_and_rank_standings_have_a_lead_within_its_interval() {
    let example = |path: &str| in_repository(path).display().to_string();
    for (lane, king, challenger) in [
        ("search", KING.into(), CHALLENGER.into()),
        ("rank", example("examples/rank/king"), example("examples/rank/challenger")),
    ] {
        let scratch = Scratch::new();
        ok(scratch.run(&["init", "a", "--lane", lane]));
        scratch.submit(&king, "alder");
        scratch.submit(&challenger, "birch");
        scratch.drain();
        let row = &scratch.standings("", &["/entrant", "/best/low", "/best/lead", "/best/high"])[0];
        let [low, lead, high] = [1, 2, 3].map(|at| number(&row[at]));
        assert!(row[0] == "birch" && 0.0 < low && low < lead && lead < high, "{lane}: {row}");
    }
}
