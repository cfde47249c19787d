//! GPQA, whose questions may not be posted.

use std::fs;
use std::io::Read;

use flate2::read::GzDecoder;

use super::{Bench, STARTER};

const SECRET: &str = "unpostable";

/// A made-up file in GPQA's layout.
fn questions(subject: &str) -> String {
    let header =
        "Question,Correct Answer,Incorrect Answer 1,Incorrect Answer 2,Incorrect Answer 3\n";
    let rows = (0..40)
        .map(|row| format!("Which {SECRET} {subject} is number {row}?,{SECRET} a{row},b,c,d\n"));
    header.to_owned() + &String::from_iter(rows)
}

#[test]
fn nothing_published_holds_a_question_and_an_auditor_supplies_the_file() {
    let bench = Bench::new(&[], &[]);
    bench.0.write("a/gpqa.csv", questions("quark")).write("other.csv", questions("gluon"));
    bench.set(&[("name = \"mmlu\"", "name = \"gpqa\"\npath = \"gpqa.csv\"")]);
    bench.prove("alder", STARTER, "reader");
    assert_eq!(bench.settle()["king"]["entrant"], "alder");

    let published =
        ["a/ledger", "a/board"].map(|folder| walkdir::WalkDir::new(bench.0.path(folder)));
    for file in published.into_iter().flatten().flatten().filter(|file| file.file_type().is_file())
    {
        let mut content = fs::read(file.path()).unwrap();
        let _ = GzDecoder::new(&content.clone()[..]).read_to_end(&mut content);
        assert!(!String::from_utf8_lossy(&content).contains(SECRET), "{}", file.path().display());
    }

    let audit = |more: &[&str]| bench.0.run(&[&["verify", "a/ledger", "--json"], more].concat());
    let proves_scores =
        |more| audit(more).json()["proven"].to_string().contains("reason and score");
    assert!(!proves_scores(&[]) && proves_scores(&["--gpqa", "a/gpqa.csv"]));
    let wrong = audit(&["--gpqa", "other.csv"]);
    assert!(
        wrong.code == Some(1) && wrong.stdout.contains("it lacks the question gpqa-"),
        "{}",
        wrong.stdout
    );

    bench.0.run(&["export", "site", "--arena", "a"]);
    let prove = [
        "bench", "prove", "alder", "--hotkey", "alder", "--arena", "site", "--board", "a/board",
        "--json",
    ];
    bench.0.run(&prove).assert_refused(&["--gpqa"]);
    bench.0.run(&[&prove[..], &["--gpqa", "a/gpqa.csv"]].concat()).json();
    assert_eq!(bench.verify()["miners"][0]["reason"], "ok");
}
