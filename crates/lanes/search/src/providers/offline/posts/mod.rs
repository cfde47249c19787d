//! X search and re-scrape. Each sentence of the corpus is posted by several accounts, in different words.

mod account;
mod record;

use std::collections::{HashMap, HashSet};

use account::Account;
use dethrone_retrieval::{Index, IndexError};
use dethrone_rules::deal::Dealer;
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};

use super::corpus::Corpus;
use super::scramble::Scramble;
use crate::python::{date, text};
use crate::score::tweet_key;

const FIRST_ID: u64 = 2_030_000_000_000_000_000;
pub(super) const POSTS_PER_SENTENCE: usize = 5;

/// An account has about this many posts, until there are [`account::MOST`] accounts.
const POSTS_PER_ACCOUNT: usize = 40;

/// A document is posted about in the fifteen hours from eight in the morning.
const POSTING_SECONDS: i64 = 15 * 3600;

/// The least standing of a post, as a percentage of the greatest.
const LEAST_STANDING: u32 = 55;

/// A search chooses among the posts of at least this many sentences.
const LEAST_CANDIDATES: usize = 40;

pub(super) struct Posts {
    /// Every sentence of the corpus, in order.
    pub index: Index,
    pub layout: Layout,
    pub accounts: Vec<Account>,
    ids: Scramble,
    traits: Scramble,
    /// Each subject's hashtag, as a position in `tags`.
    subject_tags: Vec<usize>,
    /// A number for each hashtag, by its lower case.
    tags: HashMap<String, usize>,
}

/// What a search must know of every document, without reading it.
#[derive(Serialize, Deserialize)]
pub(super) struct Layout {
    /// The position of its first sentence among all sentences, and after the last document their number.
    pub starts: Vec<usize>,
    /// When its posts begin, in Unix seconds.
    mornings: Vec<i64>,
    subjects: Vec<usize>,
}

/// One post, without its text. Its id, author, time and standing are drawn apart from what it says.
#[derive(Clone, Copy)]
pub(super) struct Post {
    /// Its position among all posts.
    number: usize,
    pub document: usize,
    account: usize,
    /// In Unix seconds.
    time: i64,
    standing: u32,
}

/// The operators of a query.
#[derive(Default)]
struct Filter {
    account: Option<Option<usize>>,
    tags: Vec<usize>,
    since: Option<i64>,
    until: Option<i64>,
}

impl Layout {
    fn sentences(&self) -> usize {
        self.starts.last().copied().unwrap_or_default()
    }
}

impl Posts {
    pub fn index(corpus: &Corpus) -> Result<(Index, Layout), IndexError> {
        let mut layout = Layout { starts: vec![0], mornings: Vec::new(), subjects: Vec::new() };
        let index = Index::build(corpus.documents.iter().flat_map(|document| {
            let spans = document.spans();
            let morning =
                Offset::UTC.to_timestamp(document.published.at(8, 0, 0, 0)).unwrap_or_default();
            layout.starts.push(layout.sentences() + spans.len());
            layout.mornings.push(morning.as_second());
            layout.subjects.push(document.subject);
            let subject = &corpus.subjects[document.subject];
            spans.into_iter().map(move |span| format!("{subject}\n{}", &document.text[span]))
        }))?;
        Ok((index, layout))
    }

    pub fn new(corpus: &Corpus, (index, layout): (Index, Layout)) -> Self {
        let posts = layout.sentences() * POSTS_PER_SENTENCE;
        let accounts = (posts / POSTS_PER_ACCOUNT).clamp(1, account::MOST);
        let accounts = Dealer::new(&["offline-accounts", &corpus.accounts_seed])
            .sample(account::MOST, accounts);
        let mut tags = HashMap::new();
        let number_tag = |subject: &String| {
            let next = tags.len();
            *tags.entry(hashtag(subject).to_lowercase()).or_insert(next)
        };
        Self {
            index,
            layout,
            accounts: accounts.into_iter().map(Account::numbered).collect(),
            ids: Scramble::new("post ids", &corpus.seed),
            traits: Scramble::new("post traits", &corpus.seed),
            subject_tags: corpus.subjects.iter().map(number_tag).collect(),
            tags,
        }
    }

    /// The best matches, or the newest if the query is all operators.
    pub fn search(
        &self,
        corpus: &Corpus,
        query: &str,
        count: usize,
    ) -> Result<Vec<Post>, IndexError> {
        let mut filter = Filter::default();
        let words =
            Vec::from_iter(query.split_whitespace().filter(|word| !self.apply(word, &mut filter)));
        let keeps = |post: &Post| {
            let tag = || self.subject_tags[self.layout.subjects[post.document]];
            filter.account.is_none_or(|account| account == Some(post.account))
                && (filter.tags.is_empty() || filter.tags.contains(&tag()))
                && filter.since.is_none_or(|since| post.time >= since)
                && filter.until.is_none_or(|until| post.time < until)
        };
        let mut ranked = Vec::new();
        if words.is_empty() {
            let all = (0..corpus.documents.len()).flat_map(|document| self.of_document(document));
            ranked.extend(all.filter(keeps).map(|post| (post.time as f64, post)));
        } else {
            let kept = |sentence| self.of_sentence(sentence).filter(keeps);
            let candidates = count.max(LEAST_CANDIDATES);
            for (score, sentence) in
                self.index.scored(&words.join(" "), candidates, |at| kept(at).next().is_some())?
            {
                ranked.extend(
                    kept(sentence).map(|post| (f64::from(score) * f64::from(post.standing), post)),
                );
            }
        }
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        // Upstream zeroes an answer in which two posts read alike.
        let mut seen = HashSet::new();
        let posts = ranked.into_iter().map(|(_, post)| post);
        let different =
            posts.filter(|post| seen.insert(tweet_key(&self.text(corpus, *post)).to_lowercase()));
        Ok(different.take(count).collect())
    }

    pub fn find(&self, id: &str) -> Option<Post> {
        let code = u32::try_from(id.parse::<u64>().ok()?.checked_sub(FIRST_ID)?).ok()?;
        let number = self.ids.undo(code);
        let sentence =
            Some(number / POSTS_PER_SENTENCE).filter(|&at| at < self.layout.sentences())?;
        self.of_sentence(sentence).nth(number % POSTS_PER_SENTENCE)
    }

    pub fn of_document(&self, document: usize) -> impl Iterator<Item = Post> {
        let numbers = self.layout.starts[document] * POSTS_PER_SENTENCE
            ..self.layout.starts[document + 1] * POSTS_PER_SENTENCE;
        numbers.map(move |number| self.post(document, number))
    }

    pub fn url(&self, post: Post) -> String {
        format!("https://x.com/{}/status/{}", self.accounts[post.account].handle, self.id(post))
    }

    fn id(&self, post: Post) -> String {
        (FIRST_ID + u64::from(self.ids.apply(post.number))).to_string()
    }

    fn of_sentence(&self, sentence: usize) -> impl Iterator<Item = Post> {
        let document = self.layout.starts.partition_point(|&start| start <= sentence) - 1;
        let first = sentence * POSTS_PER_SENTENCE;
        (first..first + POSTS_PER_SENTENCE).map(move |number| self.post(document, number))
    }

    fn post(&self, document: usize, number: usize) -> Post {
        let drawn = self.traits.apply(number);
        let more = self.traits.apply(drawn as usize);
        Post {
            number,
            document,
            account: drawn as usize % self.accounts.len(),
            time: self.layout.mornings[document] + i64::from(more) % POSTING_SECONDS,
            standing: LEAST_STANDING + (more >> 16) % (101 - LEAST_STANDING),
        }
    }

    /// Takes `word` into the filter if it is an operator. `lang:`, `filter:` and minimums are
    /// accepted and change nothing.
    fn apply(&self, word: &str, filter: &mut Filter) -> bool {
        let word = word.to_lowercase();
        if let Some(&tag) = word.strip_prefix('#').and_then(|tag| self.tags.get(tag)) {
            filter.tags.push(tag);
            return true;
        }
        let bound = |text: &str| {
            let utc = date::any(&text.to_uppercase())?.in_utc()?.local;
            Some(Offset::UTC.to_timestamp(utc).ok()?.as_second())
        };
        match word.split_once(':') {
            Some(("from", handle)) => {
                let handle = handle.trim_start_matches('@');
                filter.account =
                    Some(self.accounts.iter().position(|account| account.handle == handle));
            }
            Some(("since", text)) => filter.since = bound(text),
            Some(("until", text)) => filter.until = bound(text),
            Some(("since_time", text)) => filter.since = text.parse().ok(),
            Some(("until_time", text)) => filter.until = text.parse().ok(),
            Some((
                "lang" | "filter" | "-filter" | "min_faves" | "min_retweets" | "min_replies",
                _,
            )) => {}
            _ => return false,
        }
        true
    }
}

/// A title's letters and digits.
pub(super) fn hashtag(title: &str) -> String {
    let tag: String = title.chars().filter(|c| c.is_alphanumeric()).collect();
    if tag.is_empty() { "Untitled".into() } else { text::head(&tag, 60).into() }
}
