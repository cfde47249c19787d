//! The content of an answer to an AI task that searches X.

use std::collections::HashSet;

use serde_json::Value;

use super::evidence::{Evidence, Reference, SAMPLE_SIZE};
use super::keys::{forbidden_marker, tweet_key};
use super::verdict::judged;
use super::{Case, Cause, Check, Graded};
use crate::python::Raises;
use crate::python::date::{self, Moment};
use crate::python::text::is_blank;
use crate::python::value::string;
use crate::transcript::Subject;
use crate::tweet;

/// `content = S / 3 × A`: the judged values, times the share of tweets returned faithfully.
pub(super) fn content(case: &Case, references: &[Reference], evidence: &Evidence) -> Graded {
    if case.answer.tweets.len() < 2 {
        return Graded::zero(
            Cause::TooFewSources,
            "miner_tweets",
            "there are fewer than two tweets",
        );
    }
    let judgeable = survivors(references);
    let (mut sum, mut found, mut faithful) = (0.0, 0, 0);
    let mut checks = Vec::new();
    for Reference { id, tweet } in references {
        let subject = format!("tweet {id}");
        let Some(reference) = tweet else {
            checks.push(Check::failed(
                Cause::TweetNotFound,
                &subject,
                "it could not be re-scraped",
            ));
            continue;
        };
        let check = if judgeable.iter().any(|(survivor, _)| survivor == id) {
            judged(evidence.reply(case, &Subject::Tweet((*id).into())), Cause::WeakSource, &subject)
        } else {
            Check::failed(Cause::WeakSource, &subject, "it has no text, or repeats another's")
        };
        sum += check.credit;
        found += 1;
        checks.push(match unfaithful(case, reference) {
            Err(Raises(reason)) => return Graded::zero(Cause::TweetAltered, &subject, reason),
            Ok(Some((cause, detail))) => Check::failed(cause, &subject, detail),
            Ok(None) => {
                faithful += 1;
                check
            }
        });
    }
    for _ in references.len()..SAMPLE_SIZE {
        let detail = "too few tweets have a `url` like https://x.com/NAME/status/ID";
        checks.push(Check::failed(Cause::TweetNotFound, "no tweet", detail));
    }
    let share_faithful = f64::from(faithful) / f64::from(found.max(1));
    Graded { value: sum / SAMPLE_SIZE as f64 * share_faithful, checks }
}

/// The re-scraped tweets that are judged: the first of each text, if it has a body.
pub(super) fn survivors<'a>(references: &'a [Reference]) -> Vec<(&'a str, &'a Value)> {
    let mut texts = HashSet::new();
    (references.iter())
        .filter_map(|reference| Some((reference.id, reference.tweet.as_ref()?)))
        .filter(|(_, tweet)| texts.insert(tweet_key(string(&tweet["text"]))))
        .filter(|(_, tweet)| !body(tweet).is_empty())
        .collect()
}

/// A tweet's text, and that of any tweet it quotes.
pub(super) fn body(tweet: &Value) -> String {
    let (text, quoted) = (string(&tweet["text"]), string(&tweet["quote"]["text"]));
    if is_blank(quoted) { text.into() } else { format!("{text}\n\nQuoting: {quoted}") }
}

/// How the answer's copy of `reference` falls short, if it does.
fn unfaithful(case: &Case, reference: &Value) -> Result<Option<(Cause, String)>, Raises> {
    let altered = |detail: String| Ok(Some((Cause::TweetAltered, detail)));
    let mut tweets = case.answer.tweets.iter();
    let Some(given) = tweets.find(|tweet| tweet.get("id").is_none_or(|id| *id == reference["id"]))
    else {
        return altered("no returned tweet has the `id` that its URL names".into());
    };
    if given.get("id").is_none() {
        return Err(Raises("an earlier tweet has no `id`".into()));
    }
    let text = string(&given["text"]);
    if let Err(misfit) = tweet::check(given) {
        return altered(format!("its {misfit}"));
    } else if text.is_empty() {
        return altered("its `text` is empty".into());
    } else if let Some(marker) = forbidden_marker(text) {
        return altered(format!("its `text` holds {marker:?}"));
    }

    let unreadable = |text: &str| Raises(format!("the date {text:?} cannot be read"));
    let written = string(&reference["created_at"]);
    let time =
        date::twitter(written).and_then(Moment::in_utc).ok_or_else(|| unreadable(written))?;
    let [start, end] = case.task.bounds().map(|bound| {
        bound.map(|bound| date::zulu(bound).ok_or_else(|| unreadable(bound))).transpose()
    });
    let start = start?;
    let end = end?;
    let minute = time.whole_minute().instant();
    let expected = tweet::ai_timestamp(time).unwrap_or_default();
    if tweet_key(text) != tweet_key(string(&reference["text"])) {
        altered("its `text` is not the real tweet's".into())
    } else if given["created_at"] != expected {
        altered(format!("its `created_at` is {}, not {expected:?}", given["created_at"]))
    } else if start.is_some_and(|s| minute < s.instant())
        || end.is_some_and(|e| minute > e.instant())
    {
        Ok(Some((Cause::SourceOutOfDate, format!("it was posted at {expected}"))))
    } else {
        Ok(None)
    }
}
