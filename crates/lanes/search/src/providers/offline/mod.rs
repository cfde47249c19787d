//! Providers that answer from a corpus, with no key and no network.
//!
//! Each document is retold on several made-up sites and by several made-up accounts, so that finding and
//! choosing sources takes the work that it does on the web.

mod built_in;
mod cache;
mod corpus;
mod document;
mod judge;
mod posts;
mod questions;
mod relevance;
mod renaming;
mod scramble;
mod shelf;
mod summary;
mod web;

use std::sync::Arc;

use async_trait::async_trait;
pub(crate) use cache::CachedWorld;
pub use corpus::{Corpus, CorpusError};
use dethrone_lane::Labels;
use dethrone_net::chat::Message;
use dethrone_retrieval::IndexError;
use judge::{AnswerKey, Key};
use posts::Posts;
pub(crate) use renaming::Renaming;
use serde_json::{Value, json};
pub(crate) use summary::asks_for_other_work;
use web::Web;

use super::{
    Completion, Conditions, Judge, Operation, ProviderError, Providers, Services, Solution,
};
use crate::epoch::Questions;
use crate::score::{JudgeCase, tweet_id};
use crate::target::RoomRules;
use crate::transcript::Page;

/// Raise this whenever a change here could give an agent other results, or other grades.
const REVISION: u32 = 2;

struct Offline {
    world: Arc<World>,
    conditions: Conditions,
    extracts_pages: bool,
}

/// A corpus, indexed.
pub struct World {
    /// Its pages and questions.
    pub corpus: Corpus,
    /// What epochs are dealt from.
    pub questions: Questions,
    web: Web,
    posts: Posts,
    key: AnswerKey,
}

impl World {
    /// Indexes `corpus`.
    pub fn build(corpus: Corpus) -> Result<Self, CorpusError> {
        let (pages, sentences) = std::thread::scope(|scope| {
            let pages = std::thread::Builder::new().spawn_scoped(scope, || Web::index(&corpus));
            let sentences = Posts::index(&corpus);
            // A machine that has no thread to spare does one after the other.
            (
                pages
                    .ok()
                    .and_then(|pages| pages.join().ok())
                    .unwrap_or_else(|| Web::index(&corpus)),
                sentences,
            )
        });
        let web = Web::new(&corpus, pages?);
        let posts = Posts::new(&corpus, sentences?);
        let questions = questions::answerable(&corpus, &posts)?;
        Ok(Self { key: AnswerKey::of(&corpus), corpus, questions, web, posts })
    }

    /// Returns its providers and judge, and the questions that it can answer.
    pub fn services(self, conditions: Conditions, room: RoomRules) -> (Services, Questions) {
        let questions = self.questions.clone();
        let world = Arc::new(self);
        let providers =
            Offline { world: world.clone(), conditions, extracts_pages: room.extracts_pages };
        (Services::new(Arc::new(providers), world, room), questions)
    }

    /// `services`, with this world in place of their own. Live ones stay as they are.
    pub(crate) fn replacing(self: Arc<Self>, services: &Services) -> Services {
        let Some(&conditions) = services.providers.conditions() else { return services.clone() };
        let extracts_pages = services.room.extracts_pages;
        Services {
            providers: Arc::new(Offline { world: self.clone(), conditions, extracts_pages }),
            judge: if services.judge.is_answer_key() { self } else { services.judge.clone() },
            ..services.clone()
        }
    }

    /// `value`, unless it may rest on a document that could not be read.
    fn checked<T>(&self, value: T) -> Result<T, ProviderError> {
        self.corpus.documents.check().map(|()| value).map_err(ProviderError::unavailable)
    }

    /// The subject of the page or post at `url`, if there is one.
    fn subject_at(&self, url: &str) -> Option<usize> {
        let post = tweet_id(url).and_then(|id| self.posts.find(id)).map(|post| post.document);
        let document = post.or_else(|| Some(self.web.find(&self.corpus, url)?.document))?;
        Some(self.corpus.documents[document].subject)
    }
}

impl Offline {
    /// Does `work` off the thread that serves the other tasks.
    async fn aside<T: Send + 'static>(
        &self,
        work: impl FnOnce(&World) -> Result<T, IndexError> + Send + 'static,
    ) -> Result<T, ProviderError> {
        let world = self.world.clone();
        let result = tokio::task::spawn_blocking(move || work(&world)).await;
        self.world.checked(
            result.map_err(ProviderError::unavailable)?.map_err(ProviderError::unavailable)?,
        )
    }
}

#[async_trait]
impl Providers for Offline {
    fn labels(&self) -> Labels {
        [("providers".into(), format!("offline, {}", self.conditions))].into()
    }

    fn routes(&self) -> Value {
        let corpus = &self.world.corpus.digest;
        json!({"offline": {"corpus": corpus, "conditions": self.conditions, "revision": REVISION}})
    }

    fn name(&self, _: Operation) -> &'static str {
        "the corpus"
    }

    fn charges(&self) -> bool {
        false
    }

    fn conditions(&self) -> Option<&Conditions> {
        Some(&self.conditions)
    }

    fn solution(&self, question: &str) -> Option<Solution> {
        let World { corpus, web, posts, .. } = &*self.world;
        let key = Key::all(&self.world, question, std::iter::empty()).pop()?;
        let pages = web.pages(corpus, key.document).iter();
        let tweets = posts.of_document(key.document);
        Some(Solution {
            answers: key.question.answers.clone(),
            pages: pages
                .filter(|page| key.is_given_by(&page.text, true))
                .map(|page| page.url.clone())
                .collect(),
            tweets: tweets
                .filter(|&post| key.is_given_by(&posts.text(corpus, post), true))
                .map(|post| posts.url(post))
                .collect(),
        })
    }

    async fn web_search(&self, query: &str, count: usize) -> Result<Vec<Value>, ProviderError> {
        let query = query.to_owned();
        self.aside(move |world| world.web.search(&world.corpus, &query, count)).await
    }

    async fn x_search(&self, query: &str, count: usize) -> Result<Vec<Value>, ProviderError> {
        let query = query.to_owned();
        self.aside(move |World { corpus, posts, .. }| {
            Ok(posts
                .search(corpus, &query, count)?
                .into_iter()
                .map(|post| posts.record(corpus, post))
                .collect())
        })
        .await
    }

    async fn final_summary(&self, messages: &[Message]) -> Result<Completion, ProviderError> {
        let messages = messages.to_vec();
        let write = move |world: &World| Ok(summary::write(world, &messages));
        Ok(Completion { content: self.aside(write).await?, model: "offline-extractive".into() })
    }

    async fn fetch_page(&self, url: &str) -> Result<Option<Page>, ProviderError> {
        let url = url.to_owned();
        let Self { extracts_pages, conditions: Conditions { long_head_rate, .. }, .. } = *self;
        self.aside(move |World { corpus, web, .. }| {
            Ok(web.find(corpus, &url).and_then(|page| match extracts_pages {
                true => page.extracted(),
                false => Page::raw(&page.html(long_head_rate)),
            }))
        })
        .await
    }

    async fn rescrape(&self, ids: &[String]) -> Result<Vec<Value>, ProviderError> {
        let World { corpus, posts, .. } = &*self.world;
        Ok(ids
            .iter()
            .filter_map(|id| posts.find(id))
            .map(|post| posts.record(corpus, post))
            .collect())
    }

    async fn control(&self, _: Operation) -> Result<(), ProviderError> {
        self.world.checked(())
    }
}

#[async_trait]
impl Judge for World {
    fn label(&self) -> String {
        "offline answer key".into()
    }

    fn settings(&self) -> Value {
        self.label().into()
    }

    fn is_answer_key(&self) -> bool {
        true
    }

    fn name(&self) -> &'static str {
        "the answer key"
    }

    async fn judge(
        &self,
        case: Option<&JudgeCase>,
        _: &[Message],
    ) -> Result<String, ProviderError> {
        let unknown =
            || ProviderError::Rejected { reason: "the native scorer has no such case".into() };
        self.checked(judge::judge(self, case.ok_or_else(unknown)?))
    }

    async fn control(&self) -> Result<(), ProviderError> {
        self.checked(())
    }
}

#[cfg(test)]
mod tests;
