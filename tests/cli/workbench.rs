//! `explain`, the HTML report and `--epochs`.

use std::fs;

use crate::browser::Browser;
use crate::support::{CHALLENGER, KING, Scratch, number};

fn hostile_duel() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("a/agent.py", include_str!("agents/hostile.py"));
    scratch.run(&["duel", KING, "a", "--seed", "<b id=planted>", "--out", "out", "--json"]).json();
    scratch
}

#[test]
fn explain_ranks_the_losses_and_tells_each_task_as_inert_text() {
    let scratch = hostile_duel();
    let losses = scratch.run(&["explain", "out", "--json"]).json()["challenger"].take();
    let costs: Vec<_> =
        losses.as_array().unwrap().iter().map(|loss| number(&loss["cost"])).collect();
    assert!(
        costs.is_sorted_by(|a, b| a >= b) && (costs.iter().sum::<f64>() - 1.0).abs() < 1e-6,
        "{costs:?}"
    );

    let deep = scratch.transcript("challenger", "fast")["deep_task_ids"][0].take();
    let deep = deep.as_str().unwrap();
    for (arguments, parts) in [
        (
            &["explain", "out"][..],
            &["HELD", "exceptions", "why: ValueError", "fix: ", "dethrone explain out "][..],
        ),
        (
            &["explain", "out", deep],
            &[
                "highlight 1 of 1",
                "where the page has",
                "Verdict: ",
                "web-search at",
                "has 3 of 10",
                "Prints",
            ],
        ),
        (
            &["explain", "out", "X_SEARCH-00", "--side", "challenger"],
            &["Traceback", "in twitter_search"],
        ),
    ] {
        let told = scratch.run(arguments).stdout;
        assert!(parts.iter().all(|part| told.contains(part)), "{parts:?} in\n{told}");
        assert!(told.chars().all(|c| c == '\n' || !(c.is_control() || c == '\u{202e}')));
    }
    scratch.run(&["explain", "out", "nope"]).assert_refused(&["no task \"nope\"", "balanced-00"]);
    scratch.run(&["explain", "a"]).assert_refused(&["no finished duel"]);

    let page = fs::read_to_string(scratch.path("out/report.html")).unwrap();
    assert_eq!(scratch.text_under("out").matches("<article class=\"task\"").count(), 60);
    assert!(!page.contains("<script") && !page.contains("<img") && !page.contains('\u{1b}'));
}

#[test]
#[ignore = "needs chromium and chromedriver on PATH"]
fn in_a_browser_a_hostile_agents_text_is_only_text() {
    let (scratch, browser) = (hostile_duel(), Browser::start());
    browser.open(&format!("file://{}", scratch.path("out/report.html").display()));
    assert!(browser.text("h1").starts_with("HELD"));
    browser.evaluate("[...document.querySelectorAll('#tasks a')].find(link => link.innerText == 'fast-00').click()");
    browser.assert_inert();
    let shown = browser.text(".task:target");
    for text in [
        "<script>document.title='ran'</script>",
        "javascript:document.title",
        r"\u{1b}[2J\u{0}\u{7}\u{202e}",
    ] {
        assert!(shown.contains(text), "{text} is not in {shown}");
    }
}

#[test]
fn epochs_give_the_lead_its_interval_and_the_share_won() {
    let scratch = Scratch::new();
    let series = scratch.duel(KING, CHALLENGER, &["--epochs", "3", "--latency", "0"]);
    let epochs = series["epochs"].as_array().unwrap();
    assert_eq!(Vec::from_iter(epochs.iter().map(|epoch| &epoch["seed"])), ["7", "7/2", "7/3"]);
    let mean = epochs
        .iter()
        .map(|epoch| number(&epoch["challenger"]) - number(&epoch["king"]))
        .sum::<f64>()
        / 3.0;
    let [low, middle, high] = ["low", "mean", "high"].map(|key| number(&series["lead"][key]));
    assert!((middle - mean).abs() < 1e-12 && low <= middle && middle <= high, "{series}");
    assert_eq!(
        (number(&series["share_won"]), series["outcome"].as_str()),
        (1.0, Some("dethroned"))
    );
    assert_eq!(scratch.json("out/epoch-2/duel.json")["king"]["score"], epochs[1]["king"]);
    assert!(
        scratch.run(&["explain", "out"]).stdout.starts_with("The challenger won 3 of 3 epochs.")
    );
}
