//! `--upstream` on the command line. The two scorers are compared in the search crate's own tests.

use std::process::Command;

use serde_json::json;

use crate::support::{CHALLENGER, KING, POOLS, Ran, Scratch};

fn checkout() -> String {
    std::env::var("DETHRONE_UPSTREAM").expect("set DETHRONE_UPSTREAM to a checkout of upstream")
}

#[test]
fn a_folder_that_is_not_upstream_is_refused_by_file() {
    let scratch = Scratch::new();
    let duel = ["duel", KING, KING, "--upstream", "other"];
    scratch.run(&duel).assert_refused(&["cannot read other/desearch/__init__.py", "subnet-22"]);
    scratch.write("other/desearch/__init__.py", "");
    scratch.run(&duel).assert_refused(&["other/desearch/__init__.py is not upstream's file"]);
}

#[test]
#[ignore = "needs a checkout of upstream in DETHRONE_UPSTREAM, and its packages in python3"]
fn with_upstream_whole_duels_agree_on_twenty_seeds() {
    for seed in 1..=20 {
        let scratch = Scratch::new();
        let duel = |out, more: &[&str]| {
            let common = ["duel", KING, CHALLENGER, "--json", "--seed", &seed.to_string()];
            scratch.run(&[&common[..], &["--out", out], more].concat()).json()
        };
        let (native, official) =
            (duel("native", &[]), duel("official", &["--upstream", &checkout()]));
        assert!(official["labels"]["scorer"].as_str().unwrap().starts_with("upstream bea9712"));
        for side in ["king", "challenger"] {
            assert_eq!(official[side]["notes"], json!([]));
            for key in ["score", "pools"] {
                assert!(native[side][key] == official[side][key], "seed {seed}, {side}: {key}");
            }
            for pool in POOLS.map(|pool| pool.replace(':', "-")) {
                let [ours, theirs] = ["native", "official"]
                    .map(|out| scratch.json(&format!("{out}/{side}/{pool}.json")));
                for key in ["answers", "pages", "tweets", "judge"] {
                    assert!(ours[key] == theirs[key], "seed {seed}, {side}, {pool}: {key}");
                }
            }
        }
    }
}

#[test]
#[ignore = "needs a checkout of upstream in DETHRONE_UPSTREAM, and its packages in python3"]
fn with_upstream_a_paired_duel_comes_to_the_same_evidence() {
    let scratch = Scratch::new();
    let [native, official] = [&[][..], &["--upstream", &checkout()]]
        .map(|scorer| scratch.duel(KING, CHALLENGER, &[&["--rule", "paired"], scorer].concat()));
    assert!(official["labels"]["scorer"].as_str().unwrap().starts_with("upstream"));
    assert_eq!(
        (&official["outcome"], &official["decision"]),
        (&json!("dethroned"), &native["decision"])
    );
}

#[test]
#[ignore = "needs a checkout of upstream in DETHRONE_UPSTREAM, and its packages in python3"]
fn with_upstream_only_verified_files_run_and_an_edit_or_missing_package_is_named() {
    let scratch = Scratch::new();
    let copied = Command::new("cp").arg("-R").arg(checkout()).arg(scratch.path("copy")).status();
    assert!(copied.unwrap().success());
    for stray in [
        "numpy.py",
        "copy/numpy.py",
        "copy/desearch/redis/__init__.py",
        "copy/desearch/utils/__init__.py",
    ] {
        scratch.write(stray, "raise SystemExit('this must not run')");
    }
    scratch.duel(KING, CHALLENGER, &["--latency", "0"]);
    let score =
        ["search", "score", "out/challenger/ai_search-deep.json", "--json", "--upstream", "copy"];
    assert_eq!(scratch.run(&score).json(), scratch.run(&score[..4]).json());

    scratch.write("broken/pytz.py", "raise ImportError('gone')");
    let without_pytz = scratch.command(&score).env("PYTHONPATH", scratch.path("broken")).output();
    Ran::from(without_pytz.unwrap()).assert_refused(&["pytz", "pip install"]);
    scratch.write("copy/neurons/validators/scoring/constants.py", "GATE_RAMP = 1");
    scratch.run(&score).assert_refused(&["scoring/constants.py is not upstream's file"]);
}
