//! The content of an answer in the X pool: one tweet, compared field by field with the real one.

use std::collections::HashSet;

use serde_json::Value;

use super::evidence::{Evidence, Reference};
use super::keys::tweet_key;
use super::{Case, Cause, Check, Graded, x_filters};
use crate::python::Raises;
use crate::python::date::{self, Moment};
use crate::python::value::{equal, identity, list, number, string, truthy};
use crate::task::XSearch;
use crate::tweet::{self, COUNTS};

const EXACT: [&str; 8] = [
    "id",
    "url",
    "created_at",
    "is_quote_tweet",
    "is_retweet",
    "conversation_id",
    "in_reply_to_status_id",
    "lang",
];
const USER_EXACT: [&str; 14] = [
    "id",
    "url",
    "name",
    "username",
    "created_at",
    "description",
    "profile_image_url",
    "profile_banner_url",
    "verified",
    "can_dm",
    "can_media_tag",
    "location",
    "pinned_tweet_ids",
    "is_blue_verified",
];
const USER_COUNTS: [&str; 3] = ["followers_count", "media_count", "statuses_count"];

/// A check's name, and whether it passed.
pub(super) type Test = (String, bool);

/// Checks passed over checks made.
pub(super) fn content(case: &Case, search: &XSearch, evidence: &Evidence) -> Graded {
    let results = case.answer.tweets;
    let mut ids = HashSet::new();
    if !results.iter().filter_map(|result| result.get("id")).all(|id| ids.insert(identity(id))) {
        return Graded::zero(Cause::TweetAltered, "results", "two results have the same `id`");
    }
    if case.task.wants_latest() && !newest_first(results) {
        let cause = Cause::Penalty(super::Penalty::SortOrder);
        return Graded::zero(
            cause,
            "results",
            "they are not newest first, in the provider's format",
        );
    }
    let Some(Reference { id, tweet: Some(reference) }) = evidence.references(case).pop() else {
        return Graded::zero(
            Cause::TweetNotFound,
            "results",
            "the sampled `url` was not re-scraped",
        );
    };
    let subject = format!("tweet {id}");
    let Some(given) = results.iter().find(|result| result["id"] == id) else {
        return Graded::zero(
            Cause::TweetAltered,
            &subject,
            "no result has the `id` that its URL names",
        );
    };
    let tests = x_filters::tests(case.task, search, &reference)
        .and_then(|filters| Ok([filters, field_tests(given, &reference)?]));
    let [filters, fields] = match tests {
        Ok(tests) => tests,
        Err(Raises(reason)) => return Graded::zero(Cause::TweetAltered, &subject, reason),
    };
    let made = (filters.len() + fields.len()) as f64;
    let passed = filters.iter().chain(&fields).filter(|(_, passed)| *passed).count();
    let check = |tests: &[Test], cause, what: &str| {
        let failed: Vec<_> = tests.iter().filter(|test| !test.1).map(|test| &*test.0).collect();
        let detail = match failed.len() {
            0 => format!("it matches {what}"),
            _ => format!("it does not match {what} in: {}", failed.join(", ")),
        };
        Check::earning(1.0 - failed.len() as f64 / made, cause, &subject, detail)
    };
    let checks = vec![
        check(&filters, Cause::OffQuery, "the query"),
        check(&fields, Cause::TweetAltered, "the real tweet"),
    ];
    Graded { value: passed as f64 / made, checks }
}

fn newest_first(results: &[Value]) -> bool {
    let time = |result: &Value| date::twitter(string(&result["created_at"])).map(Moment::instant);
    let times: Option<Vec<_>> = results.iter().map(time).collect();
    times.is_some_and(|times| times.is_sorted_by(|newer, older| newer >= older))
}

/// The result's values are compared as given, without coercion.
fn field_tests(given: &Value, real: &Value) -> Result<Vec<Test>, Raises> {
    tweet::check(given).map_err(|misfit| Raises(format!("its {misfit}")))?;
    if given["user"].is_null() {
        return Err(Raises("it has no `user`".into()));
    }
    if given["extended_entities"].get("media").is_some_and(Value::is_null) {
        return Err(Raises("its `extended_entities.media` is null".into()));
    }
    let text = |tweet: &Value| tweet_key(string(&tweet["text"]));
    let quote_was_lost = real["is_quote_tweet"] == true && real["quote"].is_null();
    let given_media = list(&given["media"]);
    let real_media = list(&real["media"]);
    let same_attachment =
        |(a, b): (&Value, &Value)| a["type"] == b["type"] && a["media_url"] == b["media_url"];
    let mut tests = vec![
        ("text".into(), text(given) == text(real)),
        (
            "quoted_status_id".into(),
            quote_was_lost || given["quoted_status_id"] == real["quoted_status_id"],
        ),
        (
            "media".into(),
            given_media.len() == real_media.len()
                && given_media.iter().zip(real_media).all(same_attachment),
        ),
    ];
    let mut compare = |place: &str, [given, real]: [&Value; 2], names: &[&str], test: Compare| {
        for &name in names {
            tests.push((format!("{place}{name}"), test(&given[name], &real[name])?));
        }
        Ok(())
    };
    let users = [&given["user"], &real["user"]];
    compare("", [given, real], &EXACT, exactly)?;
    compare("", [given, real], &COUNTS, near)?;
    compare(
        "",
        [&masked(given), &masked(real)],
        &["quote", "entities", "extended_entities"],
        same,
    )?;
    compare("user.", users, &USER_EXACT, exactly)?;
    compare("user.", users, &USER_COUNTS, near)?;
    compare("user.", users, &["entities"], same)?;
    if truthy(&given["quote"]) && truthy(&real["quote"]) {
        compare("quote.", [&given["quote"], &real["quote"]], &COUNTS, near)?;
    }
    Ok(tests)
}

type Compare = fn(&Value, &Value) -> Result<bool, Raises>;

fn exactly(given: &Value, real: &Value) -> Result<bool, Raises> {
    Ok(equal(given, real))
}

/// Counts move between the agent's search and the re-scrape.
fn near(given: &Value, real: &Value) -> Result<bool, Raises> {
    let Some(real) = number(real) else { return Ok(given.is_null()) };
    if given.is_string() {
        return Err(Raises(format!("the count {given} is a string")));
    }
    Ok(number(given).is_some_and(|given| (given - real).abs() <= (real * 0.6).trunc().max(10.0)))
}

fn same(given: &Value, real: &Value) -> Result<bool, Raises> {
    Ok(given.is_null() || real.is_null() || deeply_equal(given, real))
}

/// An absent key equals null, but not an empty list.
fn deeply_equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Object(a), Value::Object(b)) => {
            a.iter().all(|(key, value)| deeply_equal(value, &right[key]))
                && b.iter().all(|(key, value)| a.contains_key(key) || value.is_null())
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| deeply_equal(a, b))
        }
        _ => equal(left, right),
    }
}

/// The tweet without the nested values that differ from one scrape to the next.
fn masked(tweet: &Value) -> Value {
    let mut tweet = tweet.clone();
    if let Some(Value::Object(quote)) = tweet.get_mut("quote") {
        let unstable = ["display_text_range", "entities", "user"];
        quote.retain(|key, _| !unstable.contains(&&**key) && !COUNTS.contains(&&**key));
    }
    if let Some(Value::Object(entities)) = tweet.get_mut("entities") {
        entities.remove("media");
    }
    if let Some(Value::Array(media)) = tweet.pointer_mut("/extended_entities/media") {
        for item in media.iter_mut().filter(|item| truthy(&item["expanded_url"])) {
            *item = string(&item["expanded_url"]).replace("twitter.com", "x.com").into();
        }
    }
    tweet
}
