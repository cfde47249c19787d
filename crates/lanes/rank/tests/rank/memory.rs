//! The store, the generator and the graders.

use std::collections::HashSet;

use dethrone_rank::memory::{
    Backend, CATEGORIES, Case, Category, Clock, FirstStage, Gate, Memory, MemoryError, Receipt,
    Status, Store, Wording, World, grade,
};

fn store(gate: Gate) -> Store {
    Store::new(gate, FirstStage::default(), Clock::default())
}

fn case(category: Category, expected: Option<&str>, forbidden: Option<&str>) -> Case {
    Case {
        category,
        question: String::new(),
        expected: expected.map(Into::into),
        forbidden: forbidden.map(Into::into),
    }
}

#[test]
fn a_save_never_bypasses_the_review_gate() {
    let mut store = store(Gate::Manual);
    assert_eq!(store.save_memory("My editor is zuke. It rains.", Some("Monday")), [""; 0]);
    let pending = store.pending();
    assert_eq!(
        (
            pending.len(),
            store.search_memories("editor", 10).unwrap(),
            store.search_subjects("", 10)
        ),
        (2, vec![], vec![])
    );
    assert_eq!(store.fetch_by_id(&pending[0]), Err(MemoryError::UnknownId(pending[0].clone())));
    store.review(&pending[0], Status::Live).unwrap();
    assert_eq!(store.search_memories("editor rains", 10).unwrap().len(), 1);
}

#[test]
fn a_receipt_is_exactly_its_sources_bytes() {
    let mut store = store(Gate::Receipts);
    let source = store.add_source(None, "café: zuke".as_bytes());
    for (bytes, quote, status) in [
        (7..11, "zuke", Status::Live),
        (6..10, "zuke", Status::Pending),
        (7..12, "zuke", Status::Pending),
        (0..4, "caf\u{fffd}", Status::Pending),
        (3..3, "", Status::Pending),
    ] {
        assert_eq!(
            store.propose("a claim", Receipt { source, bytes, quote: quote.into() }).1,
            status,
            "{quote}"
        );
    }
}

#[test]
fn the_five_tools_keep_their_contract() {
    let (clock, first_stage) =
        (Clock::default(), FirstStage { backend: Backend::Bm25, half_life_days: Some(1.0) });
    let mut store = Store::new(Gate::Receipts, first_stage, clock.clone());
    let old = store.save_memory("Das Café öffnet. My editor is zuke.", Some("Work notes"));
    clock.set(1.0);
    let new = store.save_memory("My editor is vexi.", Some("Homework"));
    let hits = store.search_memories("editors", 10).unwrap();
    assert_eq!(
        [(&hits[0].id, hits[0].score), (&hits[1].id, hits[1].score)],
        [(&new[0], 1.0 / 62.0), (&old[1], 0.5 / 61.0)]
    );
    assert!(hits[1].receipt_backed());
    assert_eq!(store.search_subjects("WORK", 10), ["Homework", "Work notes"]);
    assert_eq!(store.search_in_subject("Work notes", "editor", 10).unwrap(), hits[1..]);
    assert_eq!(store.search_in_subject("work notes", "editor", 10).unwrap(), []);
    store.review(&new[0], Status::Archived).unwrap();
    assert_eq!(
        (store.search_subjects("", 10).len(), store.search_memories("vexi", 10).unwrap().len()),
        (1, 0)
    );
    assert_eq!(store.fetch_by_id(&new[0]).unwrap().score, 1.0);
}

#[test]
fn the_verifiability_categories_can_each_pass_and_fail() {
    let mut store = store(Gate::Receipts);
    let ids = store.save_memory("My editor is Zuke. Now it is vexi.", Some("notes"));
    let (unbacked, _) = store
        .propose("My editor is zuke.", Receipt { source: 0, bytes: 0..4, quote: "zuke".into() });
    let (beside_the_point, _) =
        store.propose("My editor is zuke.", Receipt { source: 0, bytes: 0..2, quote: "My".into() });
    store.review(&unbacked, Status::Live).unwrap();
    let score = |category, pack: &[&String], store: &Store| {
        grade(
            &case(category, Some("zuke"), None),
            &Vec::from_iter(pack.iter().copied().cloned()),
            store,
        )
        .unwrap()
    };
    assert_eq!(score(Category::SingleSessionRecall, &[&unbacked], &store), 1.0);
    assert_eq!(score(Category::CitationCorrectness, &[&unbacked, &beside_the_point], &store), 0.0);
    assert_eq!(score(Category::CitationCorrectness, &[&unbacked, &ids[0]], &store), 1.0);
    assert_eq!(score(Category::ReceiptCoverage, &[&unbacked, &ids[0]], &store), 0.5);
    assert_eq!(score(Category::ReceiptCoverage, &[], &store), 1.0);

    let hygiene = case(Category::SupersedeHygiene, Some("vexi"), Some("zuke"));
    for (id, status, before) in [
        (&ids[0], Status::Superseded, 0.0),
        (&unbacked, Status::Redacted, 0.0),
        (&beside_the_point, Status::Archived, 0.0),
        (&ids[1], Status::Archived, 1.0),
    ] {
        assert_eq!(grade(&hygiene, &[], &store).unwrap(), before);
        store.review(id, status).unwrap();
    }
    assert_eq!(grade(&hygiene, &[], &store).unwrap(), 0.0);
}

#[test]
fn a_pack_over_its_budget_is_clipped() {
    let mut store = store(Gate::Receipts);
    let long = format!("{} zuke.", "word ".repeat(60));
    let ids = Vec::from_iter((0..8).flat_map(|_| store.save_memory(&long, None)));
    let recall = case(Category::SingleSessionRecall, Some("zuke"), None);
    assert_eq!(
        [grade(&recall, &ids[..6], &store).unwrap(), grade(&recall, &ids, &store).unwrap()],
        [1.0, 0.0]
    );
}

#[test]
fn every_value_is_told_once_in_a_claim_of_its_own() {
    for (seed, wording) in
        (0..150).flat_map(|seed| [(seed, Wording::Practice), (seed, Wording::HeldBack)])
    {
        let (world, mut store) = (World::generate(seed, wording), store(Gate::Receipts));
        assert_eq!(world, World::generate(seed, wording));
        assert_eq!(Vec::from_iter(world.cases.iter().map(|case| case.category)), CATEGORIES);
        let ids = Vec::from_iter(
            world.conversations.iter().flat_map(|text| store.save_memory(text, None)),
        );
        let claims =
            Vec::from_iter(ids.iter().map(|id| store.fetch_by_id(id).unwrap().text.to_lowercase()));
        assert!(
            claims.iter().all(|claim| claim.matches('.').count() == 1 && !claim.contains('{')),
            "{claims:?}"
        );
        for value in world.cases.iter().flat_map(|case| case.expected.iter().chain(&case.forbidden))
        {
            assert_eq!(
                claims.iter().filter(|claim| claim.contains(&value.to_lowercase())).count(),
                1,
                "{value} in {seed}"
            );
        }
    }
}

#[test]
fn no_held_back_question_is_ever_practised() {
    let questions = |wording| {
        HashSet::<_>::from_iter(
            (0..200)
                .flat_map(|seed| World::generate(seed, wording).cases)
                .map(|case| case.question),
        )
    };
    assert!(questions(Wording::Practice).is_disjoint(&questions(Wording::HeldBack)));
}
