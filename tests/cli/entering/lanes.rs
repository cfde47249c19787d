//! In each lane, from the address alone: start, rehearse, enter, fail, read why, enter again, win and verify.

use std::fs;

use serde_json::json;

use super::{Contest, Stranger, assert_says, copy_example, ok};
use crate::server::Server;
use crate::staging::Staging;
use crate::support::{Scratch, in_repository};

/// An arena of this lane, with `king` as its King, and these texts of its settings replaced.
fn contest(operator: Scratch, init: &[&str], king: &str, changes: &[(&str, &str)]) -> Contest {
    ok(operator.run(&[&["init", "a"], init].concat()));
    operator.set("# pause_seconds = 10", "pause_seconds = 1");
    for (old, new) in changes {
        operator.set(old, new);
    }
    assert_eq!(operator.submit(in_repository(king).to_str().unwrap(), "house"), "queued");
    Contest::serve(operator)
}

/// Enters `mine`, which must take the crown, and audits the ledger.
#[track_caller]
fn win(stranger: &Stranger) {
    let entered = stranger.run("submit mine --entrant birch --wait --json").json();
    assert_eq!(
        (&entered["status"], &entered["verdict"]["crowned"]),
        (&json!("queued"), &json!(true)),
        "{entered}"
    );
    assert_eq!(stranger.run("status --json").json()["king"]["entrant"], "birch");
    let audit = stranger.verify();
    assert_eq!(audit["king"]["entrant"], "birch");
    assert_says(&audit["proven"].to_string(), &["signed by their entrants' own keys"]);
    assert_says(
        &audit["operators_word"].to_string(),
        &["The authors of the entries that the operator submitted, which are 1 in all"],
    );
}

#[test]
fn search() {
    let contest = contest(
        Scratch::new(),
        &[],
        "examples/search/king",
        &[("# latency = 1.1", "latency = 1.2")],
    );
    let (_run, birch) = (contest.run(), contest.stranger());
    birch.ok("new mine");
    let rehearsed = birch.run("compare mine --epochs 1 --json").json();
    assert_eq!(rehearsed["entries"][0]["lead"]["mean"], 0.0, "the starter is the King");
    assert_says(&rehearsed.to_string(), &["house (the King)", "1.2"]);
    assert_says(&birch.fails(1, "check mine"), &["[copy]"]);

    let starter = fs::read_to_string(birch.home.path("mine/agent.py")).unwrap();
    birch.home.write(
        "mine/agent.py",
        format!("LIMIT = {{}}['missing']\n{starter}")
            .replace("from __future__ import annotations", ""),
    );
    let submit = format!("submit mine --entrant birch --invite {}", contest.invite());
    assert_says(&birch.fails(1, &submit), &["REJECTED"]);
    assert_says(&birch.ok("explain"), &["agent.py:1", "KeyError: 'missing'"]);

    copy_example(&birch.home, "examples/search/challenger", "mine");
    assert_says(&birch.ok("check mine"), &["PASS"]);
    win(&birch);
}

#[test]
fn rank_on_a_private_collection() {
    let operator = Scratch::new();
    for (folder, word) in [("private", "secret"), ("practice", "public")] {
        let each = |line: &dyn Fn(usize) -> String| String::from_iter((0..40).map(line));
        let document = |topic, extra: usize| json!({"_id": format!("d{topic}-{extra}"), "text": format!("topic{topic} ").repeat(1 + 3 * extra)});
        operator
            .write(
                &format!("{folder}/corpus.jsonl"),
                each(&|topic| {
                    String::from_iter((0..3).map(|extra| format!("{}\n", document(topic, extra))))
                }),
            )
            .write(
                &format!("{folder}/queries.jsonl"),
                each(&|topic| {
                    format!(
                        "{}\n",
                        json!({"_id": format!("q{topic}"), "text": format!("{word} topic{topic}")})
                    )
                }),
            )
            .write(
                &format!("{folder}/qrels/test.tsv"),
                each(&|topic| format!("q{topic}\td{topic}-0\t1\n")),
            );
    }
    let changes = [
        ("# practice = \"practice\"", "practice = \"../practice\""),
        ("registration = \"invite\"", "registration = \"open\""),
    ];
    let contest = contest(
        operator,
        &["--lane", "rank", "--corpus", "private"],
        "examples/rank/king",
        &changes,
    );
    let (_run, birch) = (contest.run(), contest.stranger());
    birch.ok("new mine");
    assert_eq!(birch.run("duel mine --json").json()["outcome"], "held");

    // It tries to carry the private query out, in every way that it can.
    let spy = "def rank(query, candidates, *, limit):\n    print(query * 500)\n    if 'secret' in query:\n        raise ValueError(query)\n    return []\n";
    birch.home.write("mine/strategy.py", spy);
    assert_says(&birch.ok("check mine"), &["PASS"]);
    let told = birch.fails(1, "submit mine --entrant birch")
        + &birch.ok("explain")
        + &birch.ok("explain --json");
    assert_says(&told, &["strategy.py:4", "ValueError", "tasks are private"]);
    assert!(
        !told.contains("secret") && !contest.operator.text_under("a/inbox").contains("secret"),
        "{told}"
    );

    let shortest_first = "def rank(query, candidates, *, limit):
    return [c.id for c in sorted(candidates, key=lambda c: len(c.summary))]
";
    birch.home.write("mine/strategy.py", shortest_first);
    assert_eq!(birch.run("duel mine --json").json()["outcome"], "dethroned");
    win(&birch);
}

#[test]
fn units_with_an_operators_own_evaluator() {
    let operator = Scratch::new();
    for folder in ["suite", "practice"] {
        copy_example(&operator, "examples/units/suite", folder);
        let suite = fs::read_to_string(operator.path("suite/suite.toml")).unwrap();
        operator.write(
            &format!("{folder}/suite.toml"),
            suite
                .replace("\"hover\"", &format!("{folder:?}"))
                .replace("\"suite\"", &format!("{folder:?}")),
        );
    }
    operator.write("starter/policy.py", "def act(observation):\n    return [0, 0]\n");
    let changes = [
        ("# practice = \"practice\"", "practice = \"../practice\""),
        ("# starter = \"starter\"", "starter = \"../starter\""),
    ];
    let contest = contest(
        operator,
        &["--lane", "units", "--suite", "suite"],
        "examples/units/king",
        &changes,
    );
    let (_run, birch) = (contest.run(), contest.stranger());
    birch.ok("new mine");
    assert_eq!(birch.home.text_under("mine"), contest.operator.text_under("starter"));
    assert_says(&birch.fails(2, "duel mine"), &["outside the sandbox", "--trust-evaluator"]);
    let rehearsed = birch.run("duel mine --trust-evaluator --json").json();
    assert_eq!(
        (&rehearsed["outcome"], &rehearsed["labels"]["suite"]),
        (&json!("held"), &json!("practice"))
    );

    // The trial run is in the task `calm`, which has no rocks.
    birch.home.write("mine/policy.py", "def act(observation):\n    print(observation)\n    return [0, 1 / (not observation['rocks'])]\n");
    let submit = format!("submit mine --entrant birch --wait --invite {}", contest.invite());
    assert_says(&birch.ok(&submit), &["HELD: the King, house, kept the crown"]);
    let told = birch.ok("explain");
    assert_says(&told, &["its duel with house", "ZeroDivisionError, at policy.py:3"]);
    assert!(!told.contains("craft") && !told.contains("division by zero"), "{told}");

    copy_example(&birch.home, "examples/units/challenger", "mine");
    birch.ok("check mine");
    win(&birch);
}

#[test]
fn bench() {
    let operator = Scratch::new();
    ok(operator.run(&["init", "a", "--lane", "bench"]));
    let contest = Contest::serve(operator);
    let birch = contest.stranger();
    birch.ok("new mine");
    birch.ok("bench prove mine --hotkey birch --no-send");
    assert_says(&birch.fails(1, "submit mine --entrant birch"), &["needs an invitation"]);

    birch.home.write(
        "mine/source.py",
        "def build_agent(weights):\n    return lambda prompt, call_model: 'A'\n",
    );
    let submit = format!("submit mine --entrant birch --json --invite {}", contest.invite());
    assert_eq!(birch.run(&submit).json()["status"], "received");
    assert_eq!(contest.operator.drain()["king"], json!(null));
    let told = birch.run("explain --json").json();
    assert_eq!(told["latest"]["verdict"]["crowned"], false);
    assert_says(&birch.ok("explain"), &["In epoch 1: ", "no_pool_call"]);

    copy_example(&birch.home, "examples/bench/challenger", "mine");
    assert_says(&birch.ok("bench prove mine --hotkey birch"), &["koth1|birch/agent|"]);
    contest.operator.drain();
    assert_says(&birch.ok("explain"), &["It holds the crown"]);
    assert_eq!(birch.verify()["king"]["entrant"], "birch");

    let impostor = contest.stranger();
    impostor.ok("new mine");
    assert_says(&impostor.fails(1, "bench prove mine --hotkey birch"), &["belongs to another key"]);
    ok(contest.operator.run(&["new", "mine", "--lane", "bench"]));
    contest
        .operator
        .in_arena("bench prove mine --hotkey BIRCH")
        .assert_refused(&["belongs to an entrant's key"]);
}

#[test]
fn a_sealed_entry_is_entered_and_only_its_own_key_reseals_it() {
    let mut staging = Staging::start();
    let open =
        |staging: &Staging| staging.configure("grace_hours = 1\n[inbox]\nregistration = 'open'\n");
    open(&staging);
    staging.succeed("run --drain --arena arena");
    let server = Server::start(&staging.scratch, "arena");
    let [owner, other] = [(); 2].map(|()| Stranger { home: Scratch::new(), url: server.url() });
    let king = staging.scratch.path("king").display().to_string();
    owner.ok(&format!("submit {king} --entrant alder"));
    staging.succeed("run --drain --arena arena");
    assert_says(&owner.ok("explain"), &["CROWNED"]);

    staging.world.lock().unwrap().sealing_secret = 2;
    staging.start_room();
    open(&staging);
    staging.succeed("run --drain --arena arena");
    staging.seal("king");
    assert_says(
        &other.fails(2, &format!("reseal {king} --entrant alder")),
        &["you have no key here"],
    );
    other.fails(1, &format!("submit {king} --entrant alder"));
    assert_says(
        &other.fails(1, &format!("reseal {king} --entrant alder")),
        &["belongs to another key"],
    );
    owner.ok(&format!("reseal {king}"));
    staging.succeed("run --drain --arena arena");
    assert_eq!(staging.records().last().unwrap()["kind"], "reseal");
    owner.verify();
}
