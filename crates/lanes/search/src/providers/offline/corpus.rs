//! Reading a corpus: SQuAD as its authors or Hugging Face give it, or pages with their questions.

use std::collections::HashMap;
use std::ops::Range;

use dethrone_input::{RowError, is_json, json_rows, python_strings, records};
use dethrone_retrieval::{IndexError, is_unspaced, sentences};
use dethrone_rules::deal::Dealer;
use jiff::civil::{Date, date};
use jiff::{SignedDuration, ToSpan};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::document::{Document, Question};
use super::relevance::Wording;
use super::shelf::Shelf;
use crate::epoch::{RESULT_COUNT, TASKS_PER_POOL};
use crate::python::{self, text};
use crate::score::{BODY_CHARACTERS, link_identity};

/// The longest query that the broker takes, less room for an agent to add operators.
const MAX_QUESTION_CHARACTERS: usize = 900;
const MAX_TITLE_CHARACTERS: usize = 300;

/// Pages with no date of their own get one in the eight weeks from here.
const FIRST_DAY: Date = date(2026, 3, 2);

/// The documents, and the questions about them, that an offline world is made from.
#[derive(Debug, Serialize, Deserialize)]
pub struct Corpus {
    /// The name that results give this corpus.
    pub name: String,
    /// The SHA-256 of its text.
    pub(super) digest: String,
    /// What the world's random choices are drawn from. It follows from the documents' texts, so it is
    /// the same however the file is laid out.
    pub(super) seed: String,
    /// What its accounts are drawn from.
    pub(super) accounts_seed: String,
    /// Where each question stands that was left out because its page holds none of its answers.
    pub unanswerable: Vec<String>,
    /// Where each question stands that was left out because its answer comes only after the part of
    /// its page that the scorer reads.
    pub answered_too_late: Vec<String>,
    #[serde(skip)]
    pub(super) documents: Shelf,
    /// Each different title, in order of first appearance.
    pub(super) subjects: Vec<String>,
    /// Each document that came with a URL, by [`link_identity`].
    pub(super) by_url: HashMap<String, usize>,
}

/// Why a corpus cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum CorpusError {
    /// A row of the file cannot be parsed.
    #[error("{0}. {FORMATS}")]
    Row(#[from] RowError),
    /// A page or one of its questions is invalid.
    #[error("{place}: {problem}")]
    Entry {
        /// Where it is in the file.
        place: String,
        /// What is wrong with it.
        problem: String,
    },
    /// The file is blank.
    #[error("it is empty. {FORMATS}")]
    Empty,
    /// There are too few pages or answerable questions to deal an epoch.
    #[error(
        "it is too small, with {pages} page(s) and {questions} question(s) whose answer is in their \
         page. Give at least {RESULT_COUNT} pages and {TASKS_PER_POOL} such questions"
    )]
    TooSmall {
        /// How many pages there are.
        pages: usize,
        /// How many questions have their answer in their page.
        questions: usize,
    },
    /// The search index cannot be built.
    #[error("it cannot be indexed: {0}")]
    Index(#[from] IndexError),
}

const FORMATS: &str = "Give SQuAD-format JSON, or one page a line, like \
    {\"title\": \"...\", \"text\": \"...\", \"questions\": [{\"question\": \"...\", \"answers\": [\"...\"]}]}";

/// A page, a SQuAD file (`data`), one of its articles (`paragraphs`) or a paragraph (`context`).
#[derive(Debug, Deserialize)]
#[serde(expecting = "a JSON object")]
struct Record {
    #[serde(alias = "paragraphs")]
    data: Option<Vec<Record>>,
    #[serde(alias = "context")]
    text: Option<String>,
    title: Option<String>,
    url: Option<String>,
    published_date: Option<String>,
    #[serde(alias = "qas")]
    questions: Option<Vec<Asked>>,
    /// In an export, each row is one question, and repeats its page.
    question: Option<String>,
    #[serde(alias = "answer")]
    answers: Option<Value>,
    #[serde(flatten)]
    others: HashMap<String, serde::de::IgnoredAny>,
}

#[derive(Debug, Deserialize)]
#[serde(expecting = "an object with `question` and `answers`")]
struct Asked {
    question: String,
    #[serde(alias = "answer")]
    answers: Value,
}

struct Reader {
    corpus: Corpus,
    documents: Vec<Document>,
    subject_of: HashMap<String, usize>,
    /// The page of each title and text that an export's rows have brought.
    exported: HashMap<(Option<String>, String), usize>,
}

/// The date of the page at `position` in a corpus, if it has none of its own.
pub(super) fn usual_date(title: &str, position: usize) -> Date {
    let day = Dealer::new(&["offline-date", title]).below(54) as i64;
    FIRST_DAY.saturating_add((day + position as i64 % 3).days())
}

impl Corpus {
    /// Reads a corpus from a file's text. `name` is what results call it.
    ///
    /// Questions that their page does not answer are left out, and their places are recorded.
    pub fn parse(name: &str, text: &str) -> Result<Self, CorpusError> {
        let corpus = Self {
            name: name.into(),
            digest: hex::encode(Sha256::digest(text)),
            unanswerable: Vec::new(),
            answered_too_late: Vec::new(),
            seed: String::new(),
            accounts_seed: String::new(),
            documents: Shelf::default(),
            subjects: Vec::new(),
            by_url: HashMap::new(),
        };
        if text.trim().is_empty() {
            return Err(CorpusError::Empty);
        }
        let mut reader = Reader {
            corpus,
            documents: Vec::new(),
            subject_of: HashMap::new(),
            exported: HashMap::new(),
        };
        if is_json(text) {
            for row in json_rows(text)? {
                reader.add_row(row.parse()?, row.line)?;
            }
        } else {
            for mut row in records(text, &["context", "text"])? {
                if let Some(listed) = row.text(&["answers"]).and_then(|cell| python_strings(&cell))
                {
                    row.fields.insert("answers".into(), listed.into());
                }
                let line = row.line;
                reader.add_row(row.parse()?, line)?;
            }
        }
        let mut corpus =
            Self { documents: reader.documents.into_iter().collect(), ..reader.corpus };
        let pages = corpus.documents.len();
        let questions = corpus.documents.iter().map(|document| document.questions.len()).sum();
        if pages < RESULT_COUNT || questions < TASKS_PER_POOL {
            return Err(CorpusError::TooSmall { pages, questions });
        }
        let texts = corpus.documents.iter().map(|document| &document.text);
        corpus.seed = hex::encode(texts.fold(Sha256::new(), Sha256::chain_update).finalize());
        corpus.accounts_seed.clone_from(&corpus.seed);
        Ok(corpus)
    }
}

impl Reader {
    fn add_row(&mut self, record: Record, line: usize) -> Result<(), CorpusError> {
        let place = if record.data.is_some() { "article".into() } else { format!("line {line}") };
        self.add(record, &place, None)
    }

    fn add(
        &mut self,
        mut record: Record,
        place: &str,
        title: Option<&str>,
    ) -> Result<(), CorpusError> {
        let refuse = |problem| CorpusError::Entry { place: place.into(), problem };
        let known = ["title", "text", "url", "published_date", "questions", "question", "answers"];
        if let Some(key) =
            record.others.keys().filter(|k| known.contains(&&*k.trim().to_lowercase())).min()
        {
            return Err(refuse(format!("write the key {key:?} in lower case, with no spaces")));
        }
        let Some(members) = record.data.take() else {
            record.title = record.title.or(title.map(str::to_owned));
            return self.add_leaf(record, place).map_err(refuse);
        };
        // SQuAD's titles are written as in a URL.
        let title = record.title.map(|title| title.replace('_', " "));
        let level = if place == "article" { "" } else { ", paragraph" };
        members.into_iter().zip(1..).try_for_each(|(member, number)| {
            self.add(member, &format!("{place}{level} {number}"), title.as_deref())
        })
    }

    /// Adds a page with its questions, or one row of an export.
    fn add_leaf(&mut self, mut record: Record, place: &str) -> Result<(), String> {
        let text = record.text.take().unwrap_or_default();
        let text = text.trim_start_matches('\u{feff}').trim();
        let mut questions = record.questions.take().unwrap_or_default();
        let page = if let Some(question) = record.question.take() {
            let answers = record.answers.take().unwrap_or_default();
            questions.push(Asked { question, answers });
            record.title = record.title.map(|title| title.replace('_', " "));
            let key = (record.title.clone(), text.to_owned());
            let page = self.exported.get(&key).copied();
            let page = page.map_or_else(|| self.add_page(&record, text), Ok)?;
            *self.exported.entry(key).or_insert(page)
        } else {
            self.add_page(&record, text)?
        };
        self.add_questions(page, questions, text, place)
    }

    /// Returns the new page's position.
    fn add_page(&mut self, record: &Record, text: &str) -> Result<usize, String> {
        let text = text::head(text, BODY_CHARACTERS).to_owned();
        let sentences = sentences(&text);
        let opening = sentences.first().ok_or(format!("this page has no text. {FORMATS}"))?;
        let title = given(&record.title).unwrap_or_else(|| text::head(&text[opening.clone()], 60));
        let title = text::head(title, MAX_TITLE_CHARACTERS).to_owned();

        let corpus = &mut self.corpus;
        let position = self.documents.len();
        let subject = *self.subject_of.entry(title.clone()).or_insert(corpus.subjects.len());
        if subject == corpus.subjects.len() {
            corpus.subjects.push(title.clone());
        }
        let url = given(&record.url);
        if let Some(url) = url {
            let identity =
                link_identity(url).ok_or(format!("{url:?} is not an http or https URL"))?;
            if corpus.by_url.insert(identity, position).is_some() {
                return Err(format!(
                    "an earlier page has the URL {url:?} too. Give each page its own"
                ));
            }
        }
        let published = match given(&record.published_date) {
            Some(written) => read_date(written)?,
            None => usual_date(&title, position),
        };

        self.documents.push(Document::new(subject, url.map(Into::into), text, published));
        Ok(position)
    }

    /// `whole` is the page's text before it was cut.
    fn add_questions(
        &mut self,
        page: usize,
        questions: Vec<Asked>,
        whole: &str,
        place: &str,
    ) -> Result<(), String> {
        let corpus = &mut self.corpus;
        let Document { text, questions: kept, .. } = &mut self.documents[page];
        let wording = Wording::of(text);
        for (asked, number) in questions.into_iter().zip(1..) {
            let question = asked.question.trim();
            if !(1..=MAX_QUESTION_CHARACTERS).contains(&question.chars().count()) {
                return Err(format!(
                    "question {number} needs 1 to {MAX_QUESTION_CHARACTERS} characters"
                ));
            }
            let complete = |answer: String| match text.find(&answer) {
                Some(start) if !answer.trim().is_empty() && !wording.contains(&answer) => {
                    whole_words(text, start..start + answer.len()).into()
                }
                _ => answer,
            };
            let answers: Vec<_> = spellings(&asked.answers).into_iter().map(complete).collect();
            let is_in_whole = |answer: &String| !answer.trim().is_empty() && whole.contains(answer);
            if answers.iter().any(|answer| wording.contains(answer)) {
                kept.push(Question { text: question.into(), answers });
            } else if whole.len() > text.len() && answers.iter().any(is_in_whole) {
                corpus.answered_too_late.push(format!("{place}, question {number}"));
            } else {
                corpus.unanswerable.push(format!("{place}, question {number}"));
            }
        }
        Ok(())
    }
}

/// Those who mark answers sometimes stop short of a word's edge.
fn whole_words(text: &str, span: Range<usize>) -> &str {
    let in_word = |character: char| character.is_alphanumeric() && !is_unspaced(character);
    let start = text[..span.start].trim_end_matches(in_word).len();
    &text[start..text.len() - text[span.end..].trim_start_matches(in_word).len()]
}

fn given(field: &Option<String>) -> Option<&str> {
    field.as_deref().map(str::trim).filter(|value| !value.is_empty())
}

fn read_date(written: &str) -> Result<Date, String> {
    let moment = python::date::any(written).filter(|m| m.instant() >= SignedDuration::ZERO);
    let day = moment.map(|moment| moment.local.date()).filter(|day| day.year() < 3000);
    day.ok_or(format!("{written:?} is not a date from 1970 to 2999. Write it like 2026-06-15"))
}

/// An answer is a string, a number or SQuAD's `{"text": ...}`, alone or in a list.
fn spellings(answers: &Value) -> Vec<String> {
    match answers {
        Value::String(text) => vec![text.clone()],
        Value::Number(number) => vec![number.to_string()],
        Value::Array(items) => items.iter().flat_map(spellings).collect(),
        Value::Object(_) => spellings(&answers["text"]),
        _ => Vec::new(),
    }
}
