//! Dealing one epoch of a duel, so that nothing which earlier duels published is of use in it.

use std::collections::HashSet;

use dethrone_lane::{Deal, Dealing, Supply};
use dethrone_rules::deal::Dealer;
use dethrone_rules::ids;

use crate::epoch::{self, AI_TASK_COUNT, PoolJob, Questions, Renewal, Row};
use crate::providers::offline::Renaming;
use crate::task::Search;

/// Enough that no two questions of the largest corpus are likely to share an id.
const ID_DIGITS: usize = 12;

/// The jobs of one epoch of a duel.
pub(crate) fn deal(questions: &Questions, dealing: &Dealing) -> Deal<PoolJob> {
    let hand = (questions.renewal == Some(Renewal::DealtOnce)).then(|| hand(questions, dealing));
    let mut deal = epoch::deal_from(&dealing.seed(), questions, hand);
    if questions.renewal == Some(Renewal::FreshWorld) {
        let world = ids::hash(&["dethrone/search/world/1", &dealing.duel_seed]);
        let renaming = Renaming::new(&world);
        for job in &mut deal.jobs {
            job.world = Some(world.clone());
            for task in &mut job.tasks {
                match &mut task.search {
                    Search::Ai(search) => search.prompt = renaming.apply(&search.prompt),
                    Search::X(search) => search.query = renaming.apply_to_query(&search.query),
                }
            }
        }
    }
    for job in deal.jobs.iter_mut().filter(|_| dealing.judges_all) {
        job.deep_task_ids = job.tasks.iter().map(|task| task.task_id.clone()).collect();
    }
    deal
}

/// The ids of an epoch's questions, in an arena that keeps count of them.
pub(crate) fn exposes(questions: &Questions, dealing: &Dealing) -> Vec<String> {
    if !matches!(questions.renewal, Some(Renewal::DealtOnce | Renewal::Reused)) {
        return Vec::new();
    }
    let tasks = deal(questions, dealing).jobs.into_iter().flat_map(|job| job.tasks);
    let asked = tasks.filter(|task| matches!(task.search, Search::Ai(_)));
    asked.map(|task| id(task.question())).collect()
}

/// How many questions are left, in an arena that deals each once.
pub(crate) fn supply(questions: &Questions, exposed: &HashSet<String>) -> Option<Supply> {
    (questions.renewal == Some(Renewal::DealtOnce)).then(|| Supply {
        left: unexposed(questions, exposed).len(),
        total: unexposed(questions, &HashSet::new()).len(),
        in_a_round: AI_TASK_COUNT,
    })
}

/// An epoch's own stretch of the duel's shuffle of all the questions that were left when it began.
fn hand<'a>(questions: &'a Questions, dealing: &Dealing) -> Vec<&'a Row> {
    let left = unexposed(questions, &dealing.exposed);
    let end = dealing.round * AI_TASK_COUNT;
    let deck = Dealer::new(&["dethrone/search/deck/1", &dealing.duel_seed]).sample(left.len(), end);
    let stretch = deck.into_iter().cycle().skip(end - AI_TASK_COUNT).take(AI_TASK_COUNT);
    stretch.map(|at| left[at]).collect()
}

/// The questions that are not among `exposed`. One that is asked of two pages counts once.
fn unexposed<'a>(questions: &'a Questions, exposed: &HashSet<String>) -> Vec<&'a Row> {
    let mut seen = HashSet::new();
    let distinct = questions.web.iter().filter(|row| seen.insert(&row.question));
    distinct.filter(|row| exposed.is_empty() || !exposed.contains(&id(&row.question))).collect()
}

/// What a ledger calls a question. It follows from the text, so it outlasts any other change to the corpus.
fn id(question: &str) -> String {
    ids::hash(&["dethrone/search/question/1", question])[..ID_DIGITS].into()
}
