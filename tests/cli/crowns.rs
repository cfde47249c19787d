//! Whether only a better entry takes the crown under a new arena's rule, and a better one does.

use serde_json::{Value, json};

use crate::support::{CHALLENGER, KING, Scratch, in_repository, number};

/// A change to the starter that does nothing, but makes it another entry.
const RENAMED: (&str, &str) = ("SUMMARIES = 8", "SUMMARIES = 4 + 4");

fn search_arena() -> Scratch {
    let scratch = Scratch::new();
    assert_eq!(scratch.run(&["init", "a"]).code, Some(0));
    assert_eq!(scratch.submit("KING", "alder"), "queued");
    scratch.drain();
    scratch
}

fn verdicts(scratch: &Scratch) -> Vec<Value> {
    scratch.records("a", "duel").iter().map(|duel| scratch.event("a", duel)).collect()
}

#[test]
fn by_default_a_near_copy_is_played_and_loses_and_a_better_entry_wins() {
    let scratch = search_arena();
    scratch.starter("copy", &[RENAMED]);
    assert_eq!(scratch.submit("copy", "birch"), "queued");
    assert_eq!(scratch.submit("CHALLENGER", "cedar"), "queued");
    assert_eq!(scratch.drain()["king"]["entrant"], "cedar");

    let [copy, better] = &verdicts(&scratch)[..] else { panic!("not two verdicts") };
    assert_eq!(
        (&copy["verdict"]["reason"], &copy["crown"]["rule"]),
        (&json!("futility"), &json!("paired"))
    );
    assert!(number(&copy["verdict"]["rounds"]) <= 2.0, "{copy}");
    let verdict = &better["verdict"];
    assert_eq!((&verdict["reason"], &verdict["bar"]), (&json!("evidence"), &json!(120_000_000)));
    assert_eq!(number(&verdict["units"]), 15.0 * number(&verdict["rounds"]));
    assert!(number(&verdict["lead"]) > 0.0 && number(&verdict["unit_lead"]) > 0.0, "{verdict}");

    let seed = better["duel_seed"].as_str().unwrap();
    let again = scratch
        .run(&["duel", KING, CHALLENGER, "--seed", seed, "--ledger", "a/ledger", "--json"])
        .json();
    assert_eq!(
        [&again["decision"]["wealth"], &again["decision"]["lead"]],
        [&verdict["wealth"], &verdict["lead"]]
    );
    let slower = scratch.run(&[
        "duel",
        KING,
        CHALLENGER,
        "--seed",
        seed,
        "--ledger",
        "a/ledger",
        "--latency",
        "2",
    ]);
    assert!(
        slower.code == Some(2) && slower.stderr.contains("another policy"),
        "{}",
        slower.stderr
    );
}

#[test]
fn under_higher_a_padded_copy_is_held_and_any_champions_own_code_is_rejected() {
    let scratch = search_arena();
    scratch.set("\nrule = \"paired\"", "\nrule = \"higher\"");
    let unused = String::from_iter(
        (0..30).map(|n| format!("def _p{n}(a, b):\n    return a * {n} + abs(b) // [a][0]\n")),
    );
    let padding = format!("{unused}def agent_main");
    let disguised = format!(
        "{unused}if len(''):\n    {}\ndef agent_main",
        Vec::from_iter((0..30).map(|n| format!("_p{n}(1, 2)"))).join("; ")
    );
    scratch
        .starter(
            "same",
            &[
                ("def agent_main", &padding),
                ("quoted(", "highlighted("),
                ("for_ai", "in_full"),
                ("{url}\\n{text}\" for url, text", "{link}\\n{body}\" for link, body"),
                (
                    "{text} [{n}]({url})\" for n, (url, text)",
                    "{body} [{n}]({link})\" for n, (link, body)",
                ),
            ],
        )
        .starter("near", &[("def agent_main", &padding), RENAMED])
        .starter("disguised", &[("def agent_main", &disguised)]);
    assert_eq!(scratch.submit("same", "birch"), "rejected copy");
    assert_eq!(scratch.submit("near", "birch"), "review near-copy");
    assert_eq!(scratch.submit("disguised", "cedar"), "review near-copy");

    scratch.in_arena("vacate");
    assert_eq!(scratch.submit("CHALLENGER", "dogwood"), "queued");
    assert_eq!(scratch.drain()["king"]["entrant"], "dogwood");
    let again = scratch.in_arena("submit same --entrant elder");
    assert!(again.stdout.contains("that of alder, an earlier champion"), "{}", again.stdout);
}

#[test]
fn any_setting_of_a_rule_is_rehearsed_with_its_figures_and_gives_calibrate_its_noise() {
    let scratch = Scratch::new();
    let series =
        scratch.duel(KING, CHALLENGER, &["--rule", "paired", "--alpha", "0.1", "--try", "2"]);
    assert_eq!(
        (&series["outcome"], &series["decision"]["bar"]),
        (&json!("dethroned"), &json!(60_000_000))
    );
    assert!(series["figures"].as_str().unwrap().contains("and it needed 60"), "{series}");
    let transcript = scratch.json("out/epoch-1/king/ai_search-fast.json");
    assert_eq!(transcript["deep_task_ids"].as_array().unwrap().len(), 15);

    let calibrate =
        ["crown", "calibrate", "--rule", "paired", "--scores", "out", "--reigns", "200", "--json"];
    let found = scratch.run(&calibrate).json();
    assert_eq!(
        found["scores"],
        format!("resampled from {} recorded units", series["decision"]["units"])
    );
    assert!(number(&found["copy_in_twenty"]) <= 0.05, "{found}");
    scratch
        .run(&["demo", "--lane", "units", "--rule", "paired"])
        .assert_refused(&["paired is for search"]);
}

#[test]
fn a_new_rank_arena_shares_its_budget_over_the_reign() {
    let scratch = Scratch::new();
    scratch.run(&["init", "a", "--lane", "rank"]);
    let lost = |noise: &str| {
        let line = format!("crown calibrate {noise} --gains 0.1 --reigns 300 --json");
        number(&scratch.in_arena(&line).json()["copy_in_twenty"])
    };
    assert!(lost("--skewed") <= 0.05 && lost("--deviation 0.05") <= 0.05);
    scratch.set("spend = \"reign\"", "");
    assert!(lost("--skewed") > 0.9);
}

#[test]
fn calibrate_takes_the_size_of_a_round_from_a_trial_or_a_ledger_as_from_the_arena() {
    let scratch = Scratch::new();
    scratch.run(&["init", "a", "--lane", "rank"]);
    for entry in ["king", "challenger"] {
        let folder = in_repository(&format!("examples/rank/{entry}"));
        assert_eq!(scratch.submit(folder.to_str().unwrap(), entry), "queued");
    }
    assert_eq!(scratch.drain()["king"]["entrant"], "challenger");
    scratch.run(&["demo", "--lane", "rank", "--out", "trial"]);
    for scores in ["trial", "a/ledger"] {
        let common = ["crown", "calibrate", "--scores", scores, "--reigns", "50", "--json"];
        let [named, arenas] =
            [&["--rule", "band", "--rounds", "1", "--spend", "reign"][..], &["--arena", "a"]]
                .map(|rule| scratch.run(&[&common, rule].concat()).json());
        assert_eq!(named, arenas);
    }
}
