//! What pages and reports say of void units and of clips.

use std::fs;

use super::Gym;
use crate::server::Server;
use crate::support::{assert_says, readable};

#[test]
fn an_entry_that_is_parked_for_void_units_has_the_reason_that_status_gives() {
    let gym = Gym::new();
    gym.arena("[crown]\nrounds = 20").hook("unsolvable=1");
    assert_eq!(gym.in_arena("run --drain").code, Some(3));
    let reason = gym.in_arena("status --json").json()["queue"][0]["reason"].take();
    // Only the operator is told the command that mends it.
    let reason = reason.as_str().unwrap().split(" to mend").next().unwrap();
    assert_says(reason, &["its duel was void"]);
    assert_says(&Server::start(&gym, "a").read("/").to_lowercase(), &[reason]);
}

#[test]
fn a_void_task_or_round_is_marked_and_left_out() {
    let gym = Gym::new();
    gym.suite("").write("suite/suite.toml", format!("max_void = 0.9\n{}", super::SUITE));
    // The task `lift` is always void, and so is all of the first round.
    let hook = "[ $step = prepare ] && echo >>../prepared\n[ $DETHRONE_TASK = lift ] || [ $(wc -l <../prepared) -le 3 ] && unsolvable=1";
    gym.arena("[crown]\nrule = 'higher'\nrounds = 2").hook(hook).drain();
    let page = Server::start(&gym, "a").read(&format!("/duel/{}.html", gym.last_duel("a")));
    assert_says(
        &page,
        &[
            "5 of 9 units, or 56%, were void",
            "void past 90%",
            "Round 1 void, and left out",
            "lift void None of its tasks",
            "means over 2 rounds",
        ],
    );

    fs::remove_file(gym.path("prepared")).unwrap();
    let duel = gym.rehearse(&["--rule", "band", "--rounds", "2", "--out", "out"]).json();
    let report = readable(&fs::read_to_string(gym.path("out/report.html")).unwrap());
    assert_says(&report, &["5 of 9 units, or 56%, were void", "1/lift-00 void void"]);
    let costs = gym.run(&["explain", "out", "--json"]).json()["king"].take();
    let cost: f64 =
        costs.as_array().unwrap().iter().map(|loss| loss["cost"].as_f64().unwrap()).sum();
    assert!((cost + duel["king"]["score"].as_f64().unwrap() - 1.0).abs() < 1e-9, "{costs} {duel}");
}

#[test]
fn a_sequential_duel_plots_its_evidence_and_a_missing_clip_is_a_notice() {
    let gym = Gym::new();
    gym.arena("").drain();
    let (server, address) =
        (Server::start(&gym, "a"), format!("/duel/{}.html", gym.last_duel("a")));
    assert_says(&server.text(&address), &["The evidence against its bar", "bar ×40", "<video"]);
    fs::remove_dir_all(gym.path("a/ledger/media")).unwrap();
    let page = server.text(&address);
    assert!(readable(&page).contains("This clip's file is missing.") && !page.contains("<video"));
}
