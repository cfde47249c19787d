//! Keys written in plain text.

use std::sync::LazyLock;

use regex::Regex;

use super::Finding;

/// A key starts a word, or follows an escape such as `\n`. So `task-description` holds none.
static KEY: LazyLock<Regex> = LazyLock::new(|| {
    let keys = [
        r"sk-(?:(?:proj|svcacct|admin|or-v1|ant-[a-z0-9]+)-[A-Za-z0-9_-]{10}|[A-Za-z0-9]{10})",
        "(?:ghp|hf|cpk)_[A-Za-z0-9]{10}",
        "apify_api_[A-Za-z0-9]{16}",
        "(?:AKIA|ASIA)[A-Z0-9]{16}",
        "-----BEGIN [A-Z ]*PRIVATE KEY",
    ];
    let pattern = format!(r"(^|[^A-Za-z0-9]|\\[nrt])(?:{})[A-Za-z0-9_.-]*", keys.join("|"));
    Regex::new(&pattern).expect("the pattern is a constant that the tests compile")
});

/// A finding for each line of `text`, which starts on `first_line`, that holds a key.
pub fn find<'a>(
    path: &'a str,
    text: &'a str,
    first_line: usize,
) -> impl Iterator<Item = Finding> + 'a {
    text.lines().zip(first_line..).filter(|(text, _)| KEY.is_match(text)).map(move |(_, line)| {
        let remedy = "Remove it and revoke it: entries are published, and an agent needs no key.";
        Finding::reject("plaintext-key", path, "this looks like a key", remedy).at(line)
    })
}

/// Returns `text` with `[key]` in place of anything that looks like a key.
pub fn redact(text: &str) -> String {
    KEY.replace_all(text, "${1}[key]").into_owned()
}
