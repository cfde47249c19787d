//! An answer as the scorer sees it.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use crate::python::value::{list, string, text_form, truthy};
use crate::task::{Search, Task, WEB_SEARCH};

#[derive(Debug, Default)]
pub(super) struct Answer<'a> {
    /// Whether the answer was absent or had a scored field of the wrong type, and so is scored as
    /// `{}`.
    pub malformed: bool,
    pub completion: &'a str,
    /// Each role's chunks, by role name.
    pub roles: BTreeMap<&'a str, Vec<&'a str>>,
    /// The joined text of the role `summary`.
    pub summary: String,
    pub results: Vec<WebResult<'a>>,
    pub tweets: &'a [Value],
    searched_web: bool,
}

#[derive(Debug)]
pub(super) struct WebResult<'a> {
    pub title: Cow<'a, str>,
    pub link: Cow<'a, str>,
    pub snippet: Cow<'a, str>,
    pub highlights: Vec<Cow<'a, str>>,
    pub text: &'a str,
}

impl<'a> Answer<'a> {
    pub fn read(task: &Task, answer: Option<&'a Value>) -> Self {
        let well_formed = answer.and_then(|answer| Self::well_formed(task, answer));
        well_formed.unwrap_or(Self { malformed: true, ..Self::default() })
    }

    /// The distinct non-empty result links, in order, if the task searches the web.
    pub fn links(&self) -> Vec<&str> {
        let mut seen = HashSet::new();
        self.result_links().filter(|link| self.searched_web && seen.insert(*link)).collect()
    }

    /// Every non-empty result link.
    pub fn result_links(&self) -> impl Iterator<Item = &str> {
        self.results.iter().map(|result| &*result.link).filter(|link| !link.is_empty())
    }

    pub fn is_empty(&self) -> bool {
        self.results.is_empty() && self.tweets.is_empty() && self.roles.is_empty()
    }

    fn well_formed(task: &Task, answer: &'a Value) -> Option<Self> {
        answer.as_object()?;
        let tweets = list_of(&answer[task.tweets_key()], Value::is_object)?;
        if matches!(task.search, Search::X(_)) {
            return Some(Self { tweets, ..Self::default() });
        }
        let completion = &answer["completion"];
        let mut roles = BTreeMap::<_, Vec<_>>::new();
        if !answer["text_chunks"].is_null() {
            for (role, chunks) in answer["text_chunks"].as_object()? {
                let chunks = list_of(chunks, Value::is_string)?;
                roles.insert(role.as_str(), chunks.iter().map(string).collect());
            }
        }
        let results = list_of(&answer["search_results"], Value::is_object)?;
        Some(Self {
            malformed: false,
            completion: if completion.is_null() { "" } else { completion.as_str()? },
            summary: roles.get("summary").map_or(String::new(), |chunks| chunks.concat()),
            roles,
            results: results.iter().map(WebResult::rebuild).collect(),
            tweets,
            searched_web: task.has_tool(WEB_SEARCH),
        })
    }
}

impl<'a> WebResult<'a> {
    fn rebuild(item: &'a Value) -> Self {
        let field =
            |name| Some(&item[name]).filter(|v| truthy(v)).map(text_form).unwrap_or_default();
        Self {
            title: field("title"),
            link: field("link"),
            snippet: field("snippet"),
            highlights: list(&item["highlights"]).iter().map(text_form).collect(),
            text: string(&item["text"]),
        }
    }
}

/// The items of a list of one kind. Null is an empty list.
fn list_of(value: &Value, is_kind: fn(&Value) -> bool) -> Option<&[Value]> {
    Some(list(value))
        .filter(|items| (value.is_array() || value.is_null()) && items.iter().all(is_kind))
}
