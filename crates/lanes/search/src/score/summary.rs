//! The summary component of an AI task.

use std::collections::{HashMap, HashSet};

use super::evidence::{Evidence, Link, Reference};
use super::keys::{digits_after, markdown_links, url_key};
use super::needs::Source;
use super::verdict::judged;
use super::{Case, Cause, Check, Graded, tweets};
use crate::python::Raises;
use crate::python::value::{string, truthy};
use crate::transcript::Subject;
use crate::tweet;

pub(super) fn grade(
    case: &Case,
    links: &[Link],
    references: &[Reference],
    evidence: &Evidence,
) -> Graded {
    if case.task.only_links() {
        return Graded { value: only_links(case).into(), checks: Vec::new() };
    }
    match cited_sources(case, links, references) {
        Ok(_) => judged(evidence.reply(case, &Subject::Summary), Cause::WeakSummary, "summary"),
        Err(check) => check,
    }
    .into()
}

/// The checked sources that the summary cites, which are all that its judge sees. Never empty.
pub(super) fn cited_sources(
    case: &Case,
    links: &[Link],
    references: &[Reference],
) -> Result<Vec<Source>, Check> {
    let fail = |detail: &str| Check::failed(Cause::UnsourcedSummary, "summary", detail);
    let key = |url| url_key(url).map_err(|Raises(reason)| fail(&reason));
    if case.answer.summary.is_empty() {
        return Err(fail("no FINAL_SUMMARY text was emitted"));
    }
    let mut cited = markdown_links(&case.answer.summary);
    if cited.is_empty() {
        cited = case.answer.links();
    }
    let mut pages = HashMap::new();
    for (url, (page, body)) in links.iter().filter_map(|link| Some((link.url, link.page?))) {
        pages.insert(key(url)?, (page.title.as_str(), body));
    }
    let posts = tweets::survivors(references);
    let mut seen = HashSet::new();
    let mut sources = Vec::new();
    for url in cited {
        let key = key(url)?;
        let id = digits_after(url, &["/status/"]);
        let page = pages.get(&key).map(|&(title, body)| (title, body.to_owned()));
        let post = || {
            let (_, tweet) = posts.iter().find(|(survivor, _)| Some(*survivor) == id)?;
            Some((string(&tweet["user"]["name"]), tweets::body(tweet)))
        };
        if let Some((title, text)) = seen.insert(key).then(|| page.or_else(post)).flatten() {
            sources.push(Source { url: url.into(), title: title.into(), text });
        }
    }
    if sources.is_empty() {
        return Err(fail("none of the sources that it cites was fetched or re-scraped"));
    }
    Ok(sources)
}

/// Recorded, though it has no weight: whether the answer is sources and nothing else.
fn only_links(case: &Case) -> bool {
    let answer = &case.answer;
    let is_linkable = |tweet| {
        tweet::check(tweet).is_ok()
            && (truthy(&tweet["url"]) || truthy(&tweet["user"]["username"]) && truthy(&tweet["id"]))
    };
    answer.completion.is_empty()
        && answer.roles.is_empty()
        && (!answer.links().is_empty() || answer.tweets.iter().any(is_linkable))
}
