//! The penalties, which apply to every task.
//!
//! Within a penalty, checks run in upstream's order and stop at the first decision, because that
//! order settles whether a later bad value raises.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::keys::{markdown_links, norm, tweet_key, url_key};
use super::{Case, Cause, Check, performance, streaming};
use crate::python::date::{self, Moment};
use crate::python::text::{is_blank, is_space, strip};
use crate::python::value::{identity, text_form, truthy};
use crate::python::{Raises, url};
use crate::task::{Search, TWITTER_SEARCH, Task, WEB_SEARCH};
use crate::{Pool, tweet};

/// A rule that takes away some or all of a task's credit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Penalty {
    /// No text was emitted, or some chunks of it take more than two tokens.
    Streaming,
    /// The answer came after the task's time limit.
    Timeout,
    /// The answer came so fast that upstream takes it for a fake.
    MinRealisticTime,
    /// The answer has fewer results than the task asked for.
    Count,
    /// The summary is blank, has a `#` header, has no link, or links outside the results.
    SummaryStructure,
    /// A link, a tweet or a tweet's text is repeated.
    DuplicateResults,
    /// Some results have a required field that is missing, empty or of the wrong type.
    ResultSchema,
    /// Some tweets date from outside the task's range.
    DateRange,
    /// Some links are outside the domains that the task allows.
    DomainFilter,
    /// The task wants the newest tweet first, and the tweets are not in that order.
    SortOrder,
}

#[derive(Debug)]
pub(super) struct Charge {
    pub penalty: Penalty,
    pub amount: f32,
    detail: String,
}

/// The amount and its reason, or nothing for a penalty of zero.
type Finding = Option<(f64, String)>;

/// Each of the pool's penalties, in the order in which they multiply.
pub(super) fn assess(case: &Case) -> Result<Vec<Charge>, Raises> {
    let charge = |&penalty: &Penalty| {
        let (amount, detail) = penalty.find(case)?.unwrap_or_default();
        Ok(Charge { penalty, amount: amount as f32, detail })
    };
    Penalty::of(case.pool).iter().map(charge).collect()
}

/// What [`assess`] would raise, found without the costly penalties that never do.
pub(super) fn raises(case: &Case) -> Option<Raises> {
    let cannot_raise = [Penalty::Streaming, Penalty::ResultSchema];
    let penalties = Penalty::of(case.pool).iter();
    penalties.filter(|p| !cannot_raise.contains(p)).find_map(|penalty| penalty.find(case).err())
}

/// Whether `time` is within the task's bounds. A bound that does not parse is ignored.
pub(super) fn in_range(task: &Task) -> impl Fn(Moment) -> bool {
    let [start, end] = task.bounds().map(|bound| bound.and_then(date::any).map(Moment::instant));
    move |time| {
        start.is_none_or(|start| start <= time.instant())
            && end.is_none_or(|end| time.instant() <= end)
    }
}

impl Penalty {
    fn of(pool: Pool) -> &'static [Self] {
        use Penalty::*;
        match pool {
            Pool::X => &[
                Timeout,
                MinRealisticTime,
                Count,
                DuplicateResults,
                ResultSchema,
                DateRange,
                SortOrder,
            ],
            _ => &[
                Streaming,
                Timeout,
                MinRealisticTime,
                Count,
                SummaryStructure,
                DuplicateResults,
                ResultSchema,
                DateRange,
                DomainFilter,
            ],
        }
    }

    fn find(self, case: &Case) -> Result<Finding, Raises> {
        let full = |reason: Option<String>| reason.map(|reason| (1.0, reason));
        Ok(match self {
            Self::Streaming | Self::SummaryStructure if case.task.only_links() => None,
            Self::Streaming => streamed(case),
            Self::Timeout => timeout(case),
            Self::MinRealisticTime => full(too_fast(case)),
            Self::Count => count(case),
            Self::SummaryStructure => full(summary_structure(case)?),
            Self::DuplicateResults => full(first_duplicate(case)?),
            Self::ResultSchema => result_schema(case),
            Self::DateRange => date_range(case)?,
            Self::DomainFilter => domain_filter(case)?,
            Self::SortOrder => full(sort_order(case)?),
        })
    }
}

impl Charge {
    pub fn check(&self) -> Option<Check> {
        let cause = Cause::Penalty(self.penalty);
        (self.amount > 0.0).then(|| Check {
            credit: 1.0 - f64::from(self.amount),
            ..Check::failed(cause, cause.title(), &self.detail)
        })
    }
}

fn streamed(case: &Case) -> Finding {
    match streaming::penalty(&case.answer.roles) {
        None => Some((1.0, "nothing was emitted".into())),
        Some(0.0) => None,
        Some(amount) => Some((amount.into(), "some characters take three or more tokens".into())),
    }
}

fn timeout(case: &Case) -> Finding {
    let limit = case.task.limits.max_execution_time as f64;
    let window = if limit >= 12.0 { 5.0 } else { 12.0 - limit };
    (case.seconds > limit).then(|| {
        let amount = ((case.seconds - limit).ceil() * (1.0 / window)).min(1.0);
        (amount, format!("it took {:.2} s, and the limit is {limit} s", case.seconds))
    })
}

fn too_fast(case: &Case) -> Option<String> {
    let least = performance::least_seconds(case);
    (case.seconds < least).then(|| format!("it took {:.2} s, under {least} s", case.seconds))
}

fn count(case: &Case) -> Finding {
    let (task, answer) = (case.task, &case.answer);
    let kinds = [
        (
            case.pool == Pool::X || task.has_tool(TWITTER_SEARCH),
            answer.tweets.len(),
            task.tweets_key(),
        ),
        (task.has_tool(WEB_SEARCH), answer.results.len(), "search_results"),
    ];
    let (_, got, key) = kinds.into_iter().filter(|kind| kind.0).min_by_key(|kind| kind.1)?;
    let amount = 1.0 - got as f64 / f64::from(task.count);
    (amount > 0.0).then(|| (amount, format!("`{key}` has {got} of {} items", task.count)))
}

fn summary_structure(case: &Case) -> Result<Option<String>, Raises> {
    let summary = &case.answer.summary;
    let is_header = |(start, _): (usize, &str)| is_hash_header(&summary[start + 1..]);
    let cited = markdown_links(summary);
    if is_blank(summary) {
        return Ok(Some("no FINAL_SUMMARY text was emitted".into()));
    } else if is_hash_header(summary) || summary.match_indices('\n').any(is_header) {
        return Ok(Some("the summary has a `#` header".into()));
    } else if cited.is_empty() {
        return Ok(Some("the summary has no markdown link".into()));
    }
    let mut sources: HashSet<_> = case.answer.result_links().map(norm).collect();
    for tweet in case.answer.tweets {
        if tweet.get("user").is_some_and(|user| !user.is_object()) {
            return Err(Raises("a tweet's `user` is not an object".into()));
        }
        let name = &tweet["user"]["username"];
        let id = &tweet["id"];
        if truthy(name) && truthy(id) {
            sources.insert(norm(&format!(
                "https://x.com/{}/status/{}",
                text_form(name),
                text_form(id)
            )));
        }
    }
    let stray = cited.into_iter().find(|link| !sources.contains(&norm(link)));
    Ok(stray.map(|link| format!("the summary links to {link}, which is not among the results")))
}

fn is_hash_header(line: &str) -> bool {
    let title = line.trim_start_matches('#');
    (1..=6).contains(&(line.len() - title.len())) && title.starts_with(is_space)
}

fn first_duplicate(case: &Case) -> Result<Option<String>, Raises> {
    let field = |name| case.answer.tweets.iter().map(move |tweet| &tweet[name]);
    let mut ids = HashSet::new();
    for id in field("id").filter(|id| !id.is_null()) {
        if id.is_array() || id.is_object() {
            return Err(Raises("a tweet's `id` is a list or object".into()));
        } else if !ids.insert(identity(id)) {
            return Ok(Some(format!("tweet id {id} is repeated")));
        }
    }
    let mut urls = HashSet::new();
    for link in field("url").filter(|link| !link.is_null()) {
        if !urls.insert(url_key(truthy_text(link, "url")?.unwrap_or_default())?) {
            return Ok(Some(format!("tweet URL {link} is repeated")));
        }
    }
    let mut texts = HashSet::new();
    for text in field("text") {
        let key = tweet_key(truthy_text(text, "text")?.unwrap_or_default()).to_lowercase();
        if !key.is_empty() && !texts.insert(key) {
            return Ok(Some(format!("two tweets say {text}")));
        }
    }
    let mut links = HashSet::new();
    for result in &case.answer.results {
        if !links.insert(url_key(&result.link)?) {
            return Ok(Some(format!("link {:?} is repeated", result.link)));
        }
    }
    Ok(None)
}

fn result_schema(case: &Case) -> Finding {
    let tweets = case.answer.tweets.iter().map(|item| match tweet::check(item) {
        Err(misfit) => Some(format!("a tweet's {misfit}")),
        Ok(()) => (["id", "text", "url", "created_at"].into_iter())
            .find(|name| !truthy(&item[name]))
            .map(|name| format!("a tweet's `{name}` is empty")),
    });
    let results = case.answer.results.iter().map(|result| {
        [("title", &result.title), ("link", &result.link), ("snippet", &result.snippet)]
            .into_iter()
            .find(|(_, value)| value.is_empty())
            .map(|(name, _)| format!("a result's `{name}` is empty"))
    });
    share_at_fault(tweets.chain(results).collect())
}

fn date_range(case: &Case) -> Result<Finding, Raises> {
    if case.task.bounds() == [None; 2] || case.answer.tweets.is_empty() {
        return Ok(None);
    }
    let in_range = in_range(case.task);
    let mut faults = Vec::new();
    for tweet in case.answer.tweets {
        if let Some(time) = truthy_text(&tweet["created_at"], "created_at")? {
            let outside = !date::any(time).is_some_and(&in_range);
            faults.push(outside.then(|| format!("{time} is outside the task's dates")));
        }
    }
    Ok(share_at_fault(faults))
}

fn domain_filter(case: &Case) -> Result<Finding, Raises> {
    let Search::Ai(search) = &case.task.search else { return Ok(None) };
    let [include, exclude] = [&search.include_domains, &search.exclude_domains].map(|domains| {
        domains.iter().map(|d| domain(d)).filter(|d| !d.is_empty()).collect::<Vec<_>>()
    });
    if include.is_empty() && exclude.is_empty() {
        return Ok(None);
    }
    let fault = |link| {
        let host = url::split(link)?.host();
        let inside = |domain: &String| {
            let subdomain = host.trim_end_matches('.').strip_suffix(domain.as_str());
            subdomain.is_some_and(|subdomain| subdomain.is_empty() || subdomain.ends_with('.'))
        };
        let barred =
            exclude.iter().any(inside) || !(include.is_empty() || include.iter().any(inside));
        Ok(barred.then(|| format!("{link} is outside the task's domains")))
    };
    case.answer.result_links().map(fault).collect::<Result<_, _>>().map(share_at_fault)
}

fn domain(given: &str) -> String {
    let lowered = strip(given).trim_matches('/').to_lowercase();
    let bare = ["http://", "https://"].iter().find_map(|scheme| lowered.strip_prefix(scheme));
    bare.unwrap_or(&lowered).split('/').next().unwrap_or_default().trim_end_matches('.').into()
}

fn sort_order(case: &Case) -> Result<Option<String>, Raises> {
    let mut previous = None;
    for tweet in case.answer.tweets.iter().filter(|_| case.task.wants_latest()) {
        let written = truthy_text(&tweet["created_at"], "created_at")?.unwrap_or_default();
        match date::any(written).map(Moment::instant) {
            None => return Ok(Some(format!("{written:?} is not a date"))),
            Some(time) if previous.replace(time).is_some_and(|previous| time > previous) => {
                return Ok(Some(format!("{written} is later than the tweet before it")));
            }
            Some(_) => {}
        }
    }
    Ok(None)
}

/// A tweet's field if it is truthy. Upstream then treats it as a string, and raises if it is not.
fn truthy_text<'a>(value: &'a Value, name: &str) -> Result<Option<&'a str>, Raises> {
    let not_text = || Raises(format!("a tweet's `{name}` is not a string"));
    truthy(value).then(|| value.as_str().ok_or_else(not_text)).transpose()
}

/// The share of items that have a fault, explained by the first.
fn share_at_fault(items: Vec<Option<String>>) -> Finding {
    let all = items.len();
    let faulty = items.iter().flatten().count();
    let first = items.into_iter().flatten().next()?;
    Some((faulty as f64 / all as f64, format!("{faulty} of {all} items; {first}")))
}
