//! Whose fault each failure is.

use serde_json::{Value, json};

use super::Gym;
use crate::support::number;

/// The duel is deferred and parked on the operator, and once `hook` is gone the entry still wins.
#[track_caller]
fn assert_the_evaluators_fault(hook: &str, words: &str) {
    let gym = Gym::new();
    gym.suite("play_seconds = 1\nreruns = 1")
        .arena("")
        .hook(&format!("[ $step = play ] && echo >>calls\n{hook}"));
    assert_eq!(gym.run(&["run", "--arena", "a", "--drain"]).code, Some(3));
    let status = gym.run(&["status", "--arena", "a", "--json"]).json();
    let waiting = &status["queue"][0];
    assert_eq!(
        (&waiting["state"], &waiting["fault"], &waiting["try"]),
        (&json!("parked"), &json!("operator"), &json!(1))
    );
    let reason = waiting["reason"].as_str().unwrap();
    assert!(
        reason.contains("the evaluator failed 2 time(s)") && reason.contains(words),
        "{reason}"
    );
    assert!(gym.lines("suite/calls").len() <= 6, "the other units are not waited for");
    assert_eq!((gym.evaluators(), gym.records("a", "round").len()), (0, 0));
    assert!(!gym.text_under("a/ledger").contains(words), "its words may describe the machine");
    gym.hook("").suite("").ok(&["resume", "--arena", "a"]);
    gym.ok(&["run", "--arena", "a", "--drain"]);
    assert_eq!((&gym.outcome("a")["dethroned"], gym.records("a", "void").len()), (&json!(true), 0));
}

#[test]
fn a_hung_evaluator_is_killed_with_all_that_it_started() {
    let hang = "[ $step = play ] && { trap '' TERM; (setsid sh -c 'sleep 600 & sleep 600' &); sleep 600; }";
    assert_the_evaluators_fault(hang, "did not finish within 1 s");
}

#[test]
fn garbage_is_the_evaluators_fault() {
    assert_the_evaluators_fault(
        "head -c 9000000 /dev/urandom; echo '{\"success\": tr' >$result; exit",
        "result.json is malformed",
    );
}

#[test]
fn a_missing_clip_is_the_evaluators_fault() {
    let hook = r#"[ $step = play ] && { echo '{"success": true, "media": ["play.mp4"]}' >$result; exit; }"#;
    assert_the_evaluators_fault(hook, "play.mp4 is missing");
}

#[test]
fn no_unsound_result_is_taken() {
    let gym = Gym::new();
    let second = "$(echo $DETHRONE_SCENE_SEEDS | cut -d, -f2)";
    for (step, result, words) in [
        ("play", r#"{"success": true}"#, "an .mp4 clip"),
        ("play", r#"{"score": 1.5}"#, "from 0 to 1"),
        ("play", r#"{"success": "yes"}"#, "success: invalid type"),
        ("play", r#"{"success": true, "score": 0}"#, "and not both"),
        ("play", "[true]", "malformed"),
        (
            "play",
            r#"{"success": true, "void": true, "void_cause": "harness", "error": "no GPU"}"#,
            "no GPU",
        ),
        ("play", r#"{"success": true, "media": ["/etc/passwd"]}"#, "outside DETHRONE_OUT"),
        ("play", r#"{"success": true, "media": ["link.mp4"]}"#, "outside DETHRONE_OUT"),
        ("prepare", &format!(r#"{{"scene_seed": '{second}'}}"#), "for scene_seed"),
        ("play", r#"{"success": true, "media": ["huge.mp4"]}"#, "over 4096 MiB"),
        ("prepare", r#"{"scene_seed": null}"#, "for scene_seed"),
        ("prepare", &format!(r#"{{"skipped": [{{"seed": '{second}'}}]}}"#), "first candidates"),
    ] {
        let link = if step == "play" {
            "ln -s /etc/passwd $DETHRONE_OUT/link.mp4; truncate -s 4097M $DETHRONE_OUT/huge.mp4;"
        } else {
            ""
        };
        let ran = gym
            .hook(&format!("[ $step = {step} ] && {{ {link} echo '{result}' >$result; exit; }}"))
            .rehearse(&[]);
        assert!(ran.code == Some(3) && ran.stderr.contains(words), "{result}: {}", ran.stderr);
        assert_eq!(ran.stdout.parse::<Value>().unwrap()["outcome"], "deferred");
    }
}

#[test]
fn a_crash_that_passes_is_rerun_and_changes_nothing() {
    let gym = Gym::new();
    let steady = gym.rehearse(&[]).json();
    gym.hook("echo >>calls; sleep 600 &\n[ $(($(wc -l <calls) % 2)) = 1 ] && { echo stale >$DETHRONE_OUT/x; kill -SEGV $$; }");
    assert_eq!((gym.rehearse(&[]).json(), gym.evaluators()), (steady, 0));
}

#[test]
fn an_entry_that_the_evaluator_blames_fails_the_unit_at_once() {
    let gym = Gym::new();
    let blame = r#"{"void": true, "void_cause": "policy", "success": null, "error": "NaN in /home/op", "media": ["none.mp4"]}"#;
    gym.arena("").hook(&format!("[ \"$skill\" = 85 ] && {{ echo '{blame}' >$result; exit 1; }}"));
    assert!(!gym.run(&["run", "--arena", "a", "--drain"]).stderr.contains("Running it again"));
    let outcome = gym.outcome("a");
    assert_eq!(
        (&outcome["dethroned"], &outcome["scores"]["challenger"]["average"]),
        (&json!(false), &json!(0.0))
    );
    assert_eq!(outcome["verdict"]["void_fraction"], 0.0);
}

#[test]
fn a_few_void_units_count_for_nobody() {
    let gym = Gym::new();
    let duel = gym
        .hook("case $DETHRONE_UNIT in lift-0[0-5]) unsolvable=1; esac")
        .rehearse(&["--rule", "margin"])
        .json();
    assert_eq!(
        (&duel["outcome"], &duel["units"]["void"], &duel["tasks"]["lift"]["units"]),
        (&json!("dethroned"), &json!(6), &json!(4))
    );
    let mean = ["lift", "pour", "stack"]
        .map(|task| number(&duel["king"]["tasks"][task]))
        .iter()
        .sum::<f64>()
        / 3.0;
    assert!((number(&duel["king"]["score"]) - mean).abs() < 1e-9, "tasks weigh equally");
}

#[test]
fn a_void_rehearsal_is_explained_as_void() {
    let gym = Gym::new();
    gym.rehearse(&["--out", "out"]).json();
    let duel = gym.hook("unsolvable=1").rehearse(&["--rule", "margin", "--out", "out"]).json();
    assert_eq!((&duel["outcome"], &duel["decision"]["verdict"]), (&json!("held"), &json!("void")));
    assert!(gym.ok(&["explain", "out"]).starts_with("VOID") && !gym.path("out/epoch-2").exists());
    assert!(gym.ok(&["explain", "out/epoch-1"]).starts_with("This is one round"));
}

#[test]
fn a_failed_call_keeps_its_traceback() {
    let ran = Gym::new().hook("echo 'out of memory' >&2; echo 'a hint'; exit 1").rehearse(&[]);
    assert!(ran.code == Some(3) && ran.stderr.contains(r"out of memory\na hint"), "{}", ran.stderr);
}

#[test]
fn too_many_void_a_duel_on_the_record_and_spend_no_entry() {
    for (crown, hook) in [
        ("rule = 'margin'", "case $DETHRONE_UNIT in lift-0[0-6]) unsolvable=1; esac"),
        ("rounds = 20", "unsolvable=1"),
    ] {
        let gym = Gym::new();
        gym.arena(&format!("[crown]\n{crown}")).hook(hook);
        assert_eq!(gym.run(&["run", "--arena", "a", "--drain"]).code, Some(3));
        let verdict = gym.event("a", &gym.records("a", "void")[0])["verdict"].take();
        assert!(
            verdict["reason"] == "too-many-void" && number(&verdict["void_fraction"]) > 0.2,
            "{verdict}"
        );
        let status = gym.run(&["status", "--arena", "a", "--json"]).json();
        assert_eq!(
            (&status["king"]["entrant"], &status["queue"][0]["fault"]),
            (&json!("alder"), &json!("operator"))
        );
        gym.hook("").ok(&["resume", "--arena", "a"]);
        gym.ok(&["run", "--arena", "a", "--drain"]);
        assert_eq!(gym.outcome("a")["verdict"]["void_fraction"], 0.0);
    }
}

#[test]
fn an_evaluator_that_is_edited_in_a_duel_gives_no_result() {
    let gym = Gym::new();
    let ran = gym.hook("[ $step = play ] && echo '# edited' >>evaluator.sh").rehearse(&[]);
    assert!(
        ran.code == Some(3) && ran.stderr.contains("evaluator.sh has changed"),
        "{}",
        ran.stderr
    );
}
