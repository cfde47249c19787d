//! A stand-in for the summary model. It follows no instructions: it finds the question in the
//! messages, and returns the sentences that match it best, each linked to the URL given with it.

use std::sync::LazyLock;

use dethrone_net::chat::{Message, Role};
use dethrone_retrieval::{Index, sentences, words};
use regex::Regex;

use super::relevance::{Vocabulary, Weighted};
use crate::python::pattern;

const SENTENCES: usize = 2;

/// Anything shorter is a title or a label.
const LEAST_WORDS: usize = 5;

static URL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"https?://[^\s"'<>)\]]*[^\s"'<>)\].,;:]"#));
static LABELLED_QUESTION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?im)^\W*(?:question|query|q|问题)\W*[:：>]\s*(\S.*)$"));
/// A blank line, or the seam between two JSON objects or two sources in a list.
static BETWEEN_SOURCES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\n\s*\n|\},\s*\{|\n\s*\[\d+\]|\n\s*\d+\. "));
/// What surrounds a source's prose: brackets, list marks, labels and JSON's quoting.
static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?i)\[\d+\]|[\[\]{}|]|\(\s*\)|["']\w+["']:|["'],\s|(?m:^\W*(?:snippet|text|excerpt|content):)"#,
    )
});

pub(super) fn extract(messages: &[Message], index: &Index) -> String {
    let with_role = |role| messages.iter().filter(move |message| message.role == role);
    let ordered: Vec<_> =
        with_role(Role::User).chain(with_role(Role::System)).map(|m| &*m.content).collect();
    let prompt = ordered.join("\n\n");
    let question = question(&prompt);
    let wanted = Weighted::of(question, index);

    let mut candidates = Vec::new();
    for source in BETWEEN_SOURCES.split(&prompt) {
        let mut url = URL.find(source);
        for line in source.lines() {
            url = URL.find(line).or(url);
            let prose = MARKUP.replace_all(&URL.replace_all(line, ""), "\n").into_owned();
            for sentence in sentences(&prose).into_iter().map(|span| &prose[span]) {
                let sentence = sentence.trim_matches([' ', '"', '\'', '-', '*', '#', ':']);
                let is_the_question = sentence.contains(question) || question.contains(sentence);
                if words(sentence).len() >= LEAST_WORDS && !is_the_question {
                    let score = wanted.share_in(&Vocabulary::of(sentence));
                    candidates.push((score, sentence.to_owned(), url.map(|url| url.as_str())));
                }
            }
        }
    }
    // Where sources have URLs, text without one is an instruction.
    if candidates.iter().any(|(.., url)| url.is_some()) {
        candidates.retain(|(.., url)| url.is_some());
    }
    candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
    candidates.dedup_by(|a, b| a.1 == b.1);
    let cited =
        candidates.into_iter().take(SENTENCES).zip(1..).map(|((_, sentence, url), number)| {
            url.map_or(sentence.clone(), |url| format!("{sentence} [{number}]({url})"))
        });
    let answer = cited.collect::<Vec<_>>().join("\n\n");
    if answer.is_empty() { "The sources given do not answer the question.".into() } else { answer }
}

/// A labelled question, else the first sentence that asks, else the first line.
fn question(prompt: &str) -> &str {
    let labelled = LABELLED_QUESTION.captures(prompt).and_then(|found| found.get(1));
    let asking = || {
        let spans = sentences(prompt).into_iter();
        spans.map(|span| &prompt[span]).find(|sentence| sentence.ends_with(['?', '？']))
    };
    let first_line = || prompt.trim().lines().next();
    labelled
        .map(|found| found.as_str())
        .or_else(asking)
        .or_else(first_line)
        .unwrap_or_default()
        .trim()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_answer_is_linked_to_its_own_source_in_the_usual_prompt_layouts() {
        let wrong = "The ferry sails twice on weekdays.";
        let right = "The bridge opened in spring 1976.";
        let a = "https://a.example/1";
        let b = "https://b.example/2";
        let index = Index::build([wrong.to_owned(), right.to_owned()]).unwrap();
        for sources in [
            format!("[1] Ferry\n{a}\n{wrong}\n[2] Bridge\n{b}\n{right}"),
            format!("Snippet: {wrong}\nURL: {a}\n\nSnippet: {right}\nURL: {b}"),
            format!("- {wrong} ({a})\n- {right} ({b})"),
            format!(
                r#"[{{"snippet": "{wrong}", "link": "{a}"}}, {{"snippet": "{right}", "link": "{b}"}}]"#
            ),
        ] {
            let content = format!("Question: When was the bridge opened?\n\n{sources}");
            let summary = extract(&[Message { role: Role::User, content }], &index);
            assert_eq!(summary, format!("{right} [1]({b})\n\n{wrong} [2]({a})"), "{sources}");
        }
    }
}
