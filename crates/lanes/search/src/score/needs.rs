//! What the scorer will read, so that the evaluator pays for that and nothing more.
//!
//! Pages and tweets are asked for first. Once they are in the transcript, the judge's cases follow.

use std::collections::BTreeSet;

use super::evidence::Evidence;
use super::{Case, summary, tweets, web};
use crate::python::value::string;
use crate::transcript::Subject;
use crate::{Pool, Transcript};

/// One question for the judge. It says nothing of who answered.
#[derive(Debug, Clone, PartialEq)]
pub struct JudgeCase {
    /// The task whose answer is judged.
    pub task_id: String,
    /// The link, tweet or summary to grade.
    pub subject: Subject,
    /// The question that the task asked.
    pub question: String,
    /// The material that the judge reads.
    pub shown: Shown,
}

/// The material that the judge reads in one case.
#[derive(Debug, Clone, PartialEq)]
pub enum Shown {
    /// A page's title, and the contestant's highlights from it.
    Excerpts(Source),
    /// A tweet's author and re-scraped text.
    Tweet(Source),
    /// A summary, and the checked sources that it cites.
    Summary {
        /// The summary as the agent wrote it.
        text: String,
        /// The cited sources that were fetched or re-scraped.
        sources: Vec<Source>,
    },
}

/// A page or tweet, as the judge sees it.
#[derive(Debug, Clone, PartialEq)]
pub struct Source {
    /// The address of the page or tweet.
    pub url: String,
    /// The page's title, or the name of the tweet's author.
    pub title: String,
    /// The page's text or highlights, or the tweet's text.
    pub text: String,
}

/// Returns the URLs of the pages that the scorer will check.
pub fn pages_to_fetch(transcript: &Transcript) -> BTreeSet<String> {
    for_deep_cases(transcript, |case, evidence| {
        evidence.links(case).iter().map(|link| link.url.to_owned()).collect()
    })
}

/// Returns the ids of the tweets that the scorer will check.
pub fn tweets_to_rescrape(transcript: &Transcript) -> BTreeSet<String> {
    for_deep_cases(transcript, |case, evidence| {
        evidence.tweet_ids(case).into_iter().map(str::to_owned).collect()
    })
}

/// Returns every question that the scorer needs the judge to answer. The X pool has none.
///
/// The pages and tweets must already be in the transcript.
pub fn judge_cases(transcript: &Transcript) -> Vec<JudgeCase> {
    if transcript.pool == Pool::X {
        return Vec::new();
    }
    for_deep_cases(transcript, |case, evidence| {
        let links = evidence.links(case);
        let references = evidence.references(case);
        let excerpts = links.iter().filter_map(|link| {
            let text = web::proof(link).ok()?.join("\n\n");
            let title = link.page?.0.title.clone();
            let source = Source { url: link.url.into(), title, text };
            Some((Subject::Link(link.url.into()), Shown::Excerpts(source)))
        });
        let posts = tweets::survivors(&references).into_iter().map(|(id, tweet)| {
            let url = string(&tweet["url"]).into();
            let title = string(&tweet["user"]["name"]).into();
            (
                Subject::Tweet(id.into()),
                Shown::Tweet(Source { url, title, text: tweets::body(tweet) }),
            )
        });
        let summary = (!case.task.only_links())
            .then(|| summary::cited_sources(case, &links, &references).ok())
            .flatten()
            .map(|sources| {
                (Subject::Summary, Shown::Summary { text: case.answer.summary.clone(), sources })
            });
        let judge_case = |(subject, shown)| JudgeCase {
            task_id: case.task.task_id.clone(),
            subject,
            question: case.task.question().into(),
            shown,
        };
        excerpts.chain(posts).chain(summary).map(judge_case).collect()
    })
}

fn for_deep_cases<T, C: FromIterator<T>>(
    transcript: &Transcript,
    each: impl for<'a> Fn(&'a Case<'a>, &Evidence<'a>) -> Vec<T>,
) -> C {
    let cases = Case::all(transcript);
    let evidence = Evidence::new(transcript, &cases);
    cases.iter().filter(|case| case.deep).flat_map(|case| each(case, &evidence)).collect()
}
