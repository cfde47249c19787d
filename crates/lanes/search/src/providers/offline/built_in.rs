//! The built-in corpus: model-written pages, whose names, numbers and answers are drawn afresh from a seed.

use std::sync::Arc;

use regex::{NoExpand, escape};
use serde::{Deserialize, Serialize};

use super::corpus::usual_date;
use super::{Corpus, CorpusError, Renaming, World};
use crate::epoch::{Questions, Renewal};
use crate::python::pattern;

const PAGES: &str = include_str!("../../../examples/corpus.jsonl");
/// Each answer that is neither a name nor a number, and then the phrases that can stand for it.
const PHRASES: &str = include_str!("phrases.txt");
const NAME: &str = "built-in (model-written, model-labelled)";

#[derive(Serialize, Deserialize)]
struct Page {
    title: String,
    text: String,
    questions: Vec<Question>,
    #[serde(default)]
    published_date: String,
}

#[derive(Serialize, Deserialize)]
struct Question {
    question: String,
    answers: Vec<String>,
}

impl Corpus {
    /// The built-in corpus, with the names and numbers that `seed` draws.
    pub fn built_in(seed: &str) -> Result<Self, CorpusError> {
        Self::parse(&format!("{NAME}, world {seed}"), &Renaming::new(seed).apply(PAGES))
    }

    /// The same for an arena's duel, in which the answers that are plain phrases are drawn too.
    ///
    /// All of these have the same dates and accounts, so a duel's questions can be dealt without building one.
    pub(crate) fn of_duel(seed: &str) -> Result<Self, CorpusError> {
        let renaming = Renaming::new(seed);
        Self::from_pages(&format!("{NAME}, world {seed}"), |page| page.redraw(&renaming))
    }

    fn from_pages(name: &str, change: impl Fn(&mut Page)) -> Result<Self, CorpusError> {
        let line = |(position, line): (usize, &str)| {
            let mut page: Page = serde_json::from_str(line).expect("the built-in pages are JSON");
            page.published_date = usual_date(&page.title, position).to_string();
            change(&mut page);
            serde_json::json!(page).to_string() + "\n"
        };
        let corpus = Self::parse(name, &String::from_iter(PAGES.lines().enumerate().map(line)))?;
        Ok(Self { accounts_seed: NAME.into(), ..corpus })
    }
}

impl Questions {
    /// The built-in questions as they are written, for an arena in which each duel has a world of its own.
    pub(crate) fn of_fresh_worlds() -> Result<Self, CorpusError> {
        let label = format!("{NAME}, in a fresh world for each duel");
        let written = World::build(Corpus::from_pages(&label, |_| {})?)?.questions;
        let named = written.web.iter().filter(|row| Renaming::has_name(&row.question));
        let questions = Self::new(label, Arc::from_iter(named.cloned()), [], written.queries);
        let mut questions = questions.ok_or(CorpusError::Empty)?;
        questions.renewal = Some(Renewal::FreshWorld);
        Ok(questions)
    }
}

impl Page {
    fn redraw(&mut self, renaming: &Renaming) {
        for Question { question, answers } in &mut self.questions {
            let is_answer =
                |line: &&str| answers.iter().any(|answer| line.split('|').next() == Some(answer));
            if let Some(line) = PHRASES.lines().find(is_answer) {
                let phrases = Vec::from_iter(line.split('|'));
                let drawn = phrases[renaming.draw(line, phrases.len() as u64) as usize];
                let written =
                    pattern(&format!(r"(?-u:\b{{start-half}}){}(?-u:\b)", escape(phrases[0])));
                for text in answers.iter_mut().chain([&mut self.text]) {
                    *text = written.replace_all(text, NoExpand(drawn)).into();
                }
            }
            for text in answers.iter_mut().chain([question]) {
                *text = renaming.apply(text);
            }
        }
        for text in [&mut self.title, &mut self.text] {
            *text = renaming.apply(text);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use dethrone_lane::Dealing;

    use super::*;
    use crate::epoch::RESULT_COUNT;
    use crate::task::Search;

    fn answers(seed: &str) -> Vec<String> {
        let corpus = Corpus::of_duel(seed).unwrap();
        let questions = corpus.documents.iter().flat_map(|document| &document.questions);
        let answers = Vec::from_iter(questions.map(|question| question.answers[0].clone()));
        assert_eq!(answers.len(), 280, "{:?}", corpus.unanswerable);
        answers
    }

    #[test]
    fn every_question_keeps_an_answer_and_no_answer_is_the_same_in_every_world() {
        let worlds = Vec::from_iter((0..12).map(|seed| answers(&seed.to_string())));
        let is_fixed = |&at: &usize| worlds.iter().all(|world| world[at] == worlds[0][at]);
        assert_eq!(Vec::from_iter((0..280).filter(is_fixed).map(|at| &worlds[0][at])), [""; 0]);
        let [one, other, same] = ["1", "2", "1"].map(|seed| Corpus::built_in(seed).unwrap());
        assert!(one.subjects.iter().all(|subject| !other.subjects.contains(subject)));
        assert_eq!(one.digest, same.digest);
    }

    #[test]
    fn a_duels_own_world_answers_all_that_is_dealt_and_no_other_duel_is_asked_it() {
        let written = Questions::of_fresh_worlds().unwrap();
        let mut earlier = HashSet::new();
        for duel in ["1", "2", "3"] {
            let jobs = crate::dealing::deal(&written, &Dealing::alone(duel)).jobs;
            let corpus = Corpus::of_duel(jobs[0].world.as_ref().unwrap()).unwrap();
            let World { corpus, questions, posts, .. } = World::build(corpus).unwrap();
            let mut asked = HashSet::new();
            for task in jobs.iter().flat_map(|job| &job.tasks) {
                if let Search::X(search) = &task.search {
                    let found = posts.search(&corpus, &search.query, RESULT_COUNT).unwrap();
                    assert_eq!(found.len(), RESULT_COUNT, "{}", search.query);
                    continue;
                }
                assert!(questions.texts().any(|text| text == task.question()), "{task:?}");
                let solution = corpus
                    .documents
                    .iter()
                    .find(|page| page.questions.iter().any(|it| it.text == task.question()));
                let day = format!("{}T12:00:00Z", solution.unwrap().published);
                assert!(
                    task.start_date
                        .as_ref()
                        .is_none_or(|start| *start < day && Some(day) < task.end_date)
                );
                asked.insert(task.question().to_owned());
            }
            assert!(earlier.is_disjoint(&asked));
            earlier.extend(asked);
        }
    }
}
