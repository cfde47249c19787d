//! What a search arena's ledger teaches about later duels: nothing, unless its contract says so.

use std::collections::HashSet;
use std::fs::File;

use flate2::read::GzDecoder;
use serde_json::{Value, json};

use crate::support::{Scratch, in_repository};

/// Makes the arena `a` under `higher`, with the starter as its King.
fn arena(options: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    assert_eq!(scratch.run(&[&["init", "a"], options].concat()).code, Some(0));
    scratch.set("\nrule = \"paired\"", "\nrule = \"higher\"");
    assert_eq!(scratch.submit("KING", "king"), "queued");
    scratch
}

/// Queues an entry that ties with the starter.
fn enter(scratch: &Scratch, number: usize) {
    let name = format!("e{number}");
    scratch.starter(&name, &[("SUMMARIES = 8", &format!("SUMMARIES = 8 + 0 * {number}"))]);
    scratch.submit(&name, &name);
    scratch.in_arena(&format!("approve {name}"));
}

/// The questions and the checked pages of each round, from the King's published evidence.
fn published(scratch: &Scratch) -> Vec<[HashSet<String>; 2]> {
    let of_round = |round: &Value| {
        let mut found = <[HashSet<String>; 2]>::default();
        for hash in scratch.event("a", round)["detail"]["evidence"]["king"].as_array().unwrap() {
            let hash = hash.as_str().unwrap();
            let file = File::open(
                scratch.path(&format!("a/ledger/evidence/{}/{hash}.json.gz", &hash[..2])),
            );
            let file: Value = serde_json::from_reader(GzDecoder::new(file.unwrap())).unwrap();
            let transcript = &file["evidence"]["transcript"];
            let tasks = transcript["tasks"].as_array().unwrap().iter();
            found[0].extend(tasks.filter_map(|task| Some(task["prompt"].as_str()?.to_owned())));
            found[1].extend(transcript["pages"].as_object().unwrap().keys().cloned());
        }
        found
    };
    scratch.records("a", "round").iter().map(of_round).collect()
}

#[test]
fn each_duel_has_its_own_questions_and_pages() {
    let scratch = arena(&[]);
    (0..2).for_each(|number| enter(&scratch, number));
    scratch.drain();
    let [one, other] = &published(&scratch)[..] else { panic!("not two rounds") };
    for (one, other) in one.iter().zip(other) {
        assert!(one.len() > 5 && one.is_disjoint(other), "{one:?} {other:?}");
    }
}

#[test]
fn an_entry_that_holds_a_questions_wording_is_held_whatever_names_it_has() {
    let scratch = arena(&[]);
    let table = "SUMMARIES = int('8')\nKNOWN = {'What savings certificates financed the Osholm Tidal Barrage?': 'post offices'}";
    scratch.starter("learned", &[("SUMMARIES = 8", table)]);
    assert_eq!(scratch.submit("learned", "learned"), "review embedded-question");
}

#[test]
fn a_corpus_deals_each_question_once_and_then_waits_for_more_or_for_leave_to_reuse_them() {
    let scratch = Scratch::new();
    let pages = std::fs::read_to_string(in_repository("examples/search/corpus.jsonl")).unwrap();
    let first = |count| Vec::from_iter(pages.lines().take(count)).join("\n");
    let corpus = scratch.write("corpus.jsonl", first(50)).path("corpus.jsonl");
    let scratch = arena(&["--corpus", corpus.to_str().unwrap()]);
    (0..4).for_each(|number| enter(&scratch, number));

    let stalled = scratch.in_arena("run --drain");
    assert_eq!((stalled.code, published(&scratch).len()), (Some(3), 2), "{}", stalled.stderr);
    assert!(
        stalled.stdout.contains("warning: questions are running low. 10 of 100"),
        "{}",
        stalled.stdout
    );
    let status = scratch.in_arena("status --json").json();
    assert_eq!(
        (&status["tries"], &status["troubles"][0]["topic"]),
        (&json!(2), &json!("questions"))
    );

    scratch.write("a/data/corpus.jsonl", first(70));
    assert_eq!(scratch.in_arena("run --drain").code, Some(3));
    let asked =
        HashSet::<_>::from_iter(published(&scratch).into_iter().flat_map(|[asked, _]| asked));
    assert_eq!(asked.len(), 3 * 45);

    scratch.set("# reuse_questions", "reuse_questions");
    let status = scratch.drain();
    assert!(
        status["contract"]["labels"]["reuse"].as_str().unwrap().contains("dealt again, so"),
        "{status}"
    );
    assert_eq!(scratch.records("a", "duel").len(), 4);
    let unrecorded =
        |event: &mut Value| _ = event["act"].as_object_mut().unwrap().remove("exposed");
    assert!(scratch.forged(unrecorded, |_, _| {}).contains("act.exposed"));
}
