//! Qrels, runs, measures and kits.

use dethrone_bundle::Bundle;
use dethrone_rank::entry::{self, KIT};
use dethrone_rank::ir::{Qrels, Run, evaluate, read_texts, standard_qrels, standard_run};
use dethrone_rank::screen::kit_faults;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const QRELS: &str = "q1 0 10 2\nq1 0 9 0\nq1 0 7 1\nq1 0 8 -1\nq2 0 1 1\nq3 0 1 0\n";

fn order(run: &str) -> Vec<String> {
    Run::parse(run).unwrap().0["q"].iter().map(|each| each.document.to_owned()).collect()
}

#[test]
fn ties_go_to_the_greater_id_and_scores_are_doubles() {
    assert_eq!(
        order("q Q0 10 1 5 t\nq Q0 9 2 5 t\nr Q0 9 1 1 t\nq Q0 11 3 6e0 t"),
        ["11", "9", "10"]
    );
    assert_eq!(order("q Q0 a 1 1.00000001 t\nq Q0 b 2 1 t"), ["a", "b"]);
    assert_eq!(order("q Q0 a 1 0 t\nq Q0 b 2 -0 t\nq Q0 c 3 -inf t"), ["b", "a", "c"]);
}

#[test]
fn measures_are_over_every_judged_query() {
    let run =
        Run::parse("q1 Q0 10 1 5 t\nq1 Q0 9 2 5 t\nq1 Q0 8 3 6 t\nq3 Q0 1 1 1 t\nq9 Q0 1 1 1 t")
            .unwrap();
    let found = evaluate(&Qrels::parse(QRELS).unwrap(), &run);
    let ndcg = (2.0 / 4_f64.log2()) / (2.0 + 1.0 / 3_f64.log2());
    let first = &found.per_query["q1"].0;
    assert_eq!(
        [
            first["ndcg_cut_10"],
            first["recip_rank"],
            first["recall_10"],
            first["P_10"],
            first["map"]
        ],
        [ndcg, 1.0 / 3.0, 0.5, 0.1, 1.0 / 6.0]
    );
    assert_eq!(
        (found.per_query.len(), found.missing, found.mean.0["ndcg_cut_10"]),
        (3, 1, ndcg / 3.0)
    );
}

#[test]
fn a_fault_names_its_line() {
    for (qrels, words) in [
        ("q 0 a 1\n\nq 0 a 2", "line 3 repeats document \"a\""),
        ("q 0 a 1\nq 0 b high", "line 2: the grade \"high\""),
        ("q 0 a 1.5", "line 1: the grade"),
        ("q\ta\tx", "line 1: the grade"),
        ("q 0 a 1\nq b 1", "line 2 must be"),
        ("query-id,corpus-id,score\nq,a,1", "line 1 must be"),
        ("query-id\tcorpus-id\tscore\n", "no judgments"),
    ] {
        assert!(Qrels::parse(qrels).unwrap_err().contains(words), "{qrels}");
    }
    for (run, words) in [
        (
            "q Q0 a 1 2 t\nr Q0 a 1 2 t\n\nq Q0 a 2 9 t\nq Q0 a 3 1 t",
            "line 4 repeats document \"a\"",
        ),
        ("q Q0 a 1 NaN t", "line 1: the score"),
        ("q Q0 a 1 2,5 t", "line 1: the score"),
        ("q Q0 a 1 2", "line 1 must be"),
    ] {
        assert!(Run::parse(run).unwrap_err().contains(words), "{run}");
    }
    let corpus = |text| read_texts(text).err().unwrap();
    assert!(
        corpus("{\"_id\": 1, \"text\": \"\"}\n\n{\"_id\": \"1\", \"text\": \"\"}")
            .contains("line 3 repeats")
    );
    assert!(corpus("\n{\"_id\": 1}").starts_with("line 2: missing field `text`"));
}

#[test]
fn comments_and_extra_columns_are_skipped_as_trec_eval_skips_them() {
    assert_eq!(
        order("# bm25\nq Q0 a 1 1 t more\n  # q Q0 c 1 9 t\nq Q0 b 2 2 t and more"),
        ["b", "a"]
    );
    assert_eq!(Qrels::parse(&format!("# judged twice\n{QRELS}")), Qrels::parse(QRELS));
}

#[test]
fn columns_under_a_header_may_be_quoted_reordered_or_extra() {
    let clean = Qrels::parse("q1 0 a 2\nq1 0 b 0");
    for saved in [
        "query-id,corpus-id,score\nq1,a,2\nq1,b,0",
        "\"score\";\"doc_id\";\"note\";\"query_id\"\n2;\"a\";\"x;y\";\"q1\"\n0;b;;q1",
        "corpus-id\tquery-id\tscore\na\tq1\t2\nb\tq1\t0",
        r#"[{"qid": "q1", "docno": "a", "label": 2}, {"qid": "q1", "docno": "b", "label": 0}]"#,
    ] {
        assert_eq!(Qrels::parse(&standard_qrels(saved.into()).unwrap()), clean, "{saved}");
    }
    assert_eq!(
        order(&standard_run("docno,rank,score,qid\na,1,1.5,q\nb,2,2.5,q".into()).unwrap()),
        ["b", "a"]
    );
}

#[test]
fn beirs_ids_may_hold_spaces() {
    assert_eq!(
        Qrels::parse("query-id\tcorpus-id\tscore\nq 1\tNew York\t2.0").unwrap().0["q 1"]["New York"],
        2
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(9), cases: 64, ..Default::default() })]

    #[test]
    fn spacing_and_the_order_of_lines_change_nothing(
        gap in "[ \t]{1,3}",
        end in "[ \t]?(\r?\n[ \t]?){1,3}",
        lines in Just(Vec::from_iter((0..30).map(|at| format!("q1 Q0 {at} 1 {} t", at % 4)))).prop_shuffle(),
    ) {
        let spaced = |text: &str| text.replace(' ', &gap).replace('\n', &end);
        let (beir, qrels) = (spaced(&format!("Query-ID corpus-id Score\n{}", QRELS.replace(" 0 ", " "))), Qrels::parse(QRELS).unwrap());
        prop_assert_eq!(&Qrels::parse(&beir).unwrap(), &qrels);
        let mut sorted = lines.clone();
        sorted.sort();
        let [one, other] = [spaced(&lines.join("\n")), sorted.join("\n")].map(|run| evaluate(&qrels, &Run::parse(&run).unwrap()).mean);
        prop_assert_eq!(one, other);
    }
}

fn kit(text: &str) -> Bundle {
    Bundle::from_iter([(KIT, text)])
}

#[test]
fn a_kit_is_bounded_plain_data() {
    for (text, words) in [
        ("", "one mapping"),
        ("retrieval: {}\nhooks: x", "hooks does nothing"),
        ("retrieval: {strategy: os.system}", "retrieval.strategy does nothing"),
        ("retrieval: {pages_first: {enabled: true}}", "retrieval.pages_first.enabled does nothing"),
        ("retrieval: {recency.enabled: true}", "has a dot in a key"),
        ("retrieval: {backend: embedding}", "no embedding model"),
        ("retrieval: {recency: true}", "must be a mapping"),
        ("retrieval: {recency: {half_life_days: true}}", "half_life_days is true"),
        ("retrieval: {recency: {half_life_days: .nan}}", "from 0.01 to 3650"),
        ("retrieval: {recency: {half_life_days: 3650.1}}", "from 0.01 to 3650"),
        ("retrieval: {recency: {enabled: 1}}", "true or false"),
        ("retrieval: {rerank: {top_k: 2.5}}", "whole number"),
        ("retrieval: {rerank: {top_k: !run 5}}", "top_k is"),
        ("retrieval: {backend: auto, backend: fts5}", "duplicate"),
        ("retrieval:\n  backend: auto\n rerank: x", "line 3"),
        (&format!("retrieval: {{}} #{}", "x".repeat(4096)), "4096 bytes"),
        (&format!("retrieval: {}", "[".repeat(4000)), "line"),
    ] {
        let faults = kit_faults(&kit(text), None).concat();
        assert!(faults.contains(words), "{text}: {faults}");
    }
    let defaults = "retrieval: {default_limit: 10, pages_first: {enabled: false, boost: 1.25}}";
    assert_eq!(kit_faults(&kit(defaults), None), [""; 0]);
    let edges = "\u{feff}retrieval:\r\n  backend: FTS5\r\n  recency: {enabled: Yes, half_life_days: 0.01}\r\n  rerank: {top_k: 500}";
    assert_eq!(kit_faults(&kit(edges), None), [""; 0]);
    assert_eq!(
        entry::fingerprint(&kit("retrieval: {}")),
        entry::fingerprint(&kit("retrieval: {backend: hybrid} # new"))
    );
}
