//! What makes one entry the same as another, and what does not.

#![cfg(test)]

use dethrone_bundle::screen::{Code, EntryPoints, Module, copies};

const MAIN: &str = "
import re
from helpers.text import words
from html.parser import HTMLParser

LIMIT = 3

class Reader(HTMLParser):
    def handle_data(self, data):
        self.found = data

class Mine(Agent):
    def handle(self, task):
        results = sorted(self.search(task), key=weight)
        return [Reader().feed(getattr(each, 'text', '')) for each in results[:LIMIT]]

    def search(self, task):
        return self.broker.search(words(task))

def weight(result):
    return len(re.findall('x', result.text))
";
const HELPER: &str =
    "def words(text):\n    return text.lower().split()\n\ndef spare():\n    return 1\n";

fn code(files: &[(&str, &str)]) -> Code {
    let modules = files.iter().map(|(path, text)| Module::parse(path, text).unwrap());
    Code::of(&Vec::from_iter(modules), EntryPoints { file: "main.py", names: &["Agent", "handle"] })
}

/// The rule that finds the champion with these changes to be its copy, if any does.
#[track_caller]
fn found(changes: &[(&str, &str)]) -> &'static str {
    let mut files = ["main.py", MAIN, "helpers/text.py", HELPER].map(String::from);
    for (old, new) in changes {
        assert!(files.iter().any(|text| text.contains(old)), "{old}");
        files = files.map(|text| text.replace(old, new));
    }
    let entry =
        code(&[(&files[0], &files[1]), (&files[2], &files[3]), ("helpers/unused.py", "print(1)")]);
    let champion = code(&[("main.py", MAIN), ("helpers/text.py", HELPER)]);
    copies(&entry, &champion, "the King's", "main.py").map_or("none", |finding| finding.rule)
}

#[test]
fn code_that_cannot_run_and_made_up_names_hide_nothing() {
    let weight = &MAIN[MAIN.find("def weight").unwrap()..];
    let moved = format!("{weight}LIMIT = 3");
    for changes in [
        &[(
            "LIMIT = 3",
            "LIMIT = 3\ndef pad(key, re):\n    return other(key)\ndef other(x):\n    return pad(x, eval(x))",
        )][..],
        &[("LIMIT = 3", "LIMIT = 3\nTABLE = {1: [2, 3]}\nALSO: int = 4\nclass Spare:\n    x = 1")],
        &[(
            "import re",
            "import re, os\nimport json\nif False:\n    print(1)\nif __name__ == '__main__':\n    print(2)",
        )],
        &[("    def search", "    def unused(self):\n        return 2\n\n    def search")],
        &[(
            "        results =",
            "        pass\n        7\n        idle = [1, 2]\n        results =",
        )],
        &[("result.text))", "result.text))\n    print('never')")],
        &[("return 1", "return 2")],
        &[
            ("weight", "heft"),
            ("results", "hits"),
            ("helpers/text", "helpers/prose"),
            ("helpers.text", "helpers.prose"),
        ],
        &[
            ("def words(text):\n    return text.", "def words(results):\n    return results."),
            (
                "search(self, task):\n        return self.broker.search(words(task))",
                "search(me, job):\n        return me.broker.search(words(job))",
            ),
        ],
        &[(weight, ""), ("LIMIT = 3", &moved)],
    ] {
        assert_eq!(found(changes), "copy", "{changes:?}");
    }
}

#[test]
fn any_change_to_code_that_can_run_makes_another_entry() {
    for changes in [
        &[("LIMIT = 3", "LIMIT = 4")][..],
        &[("lower()", "upper()")],
        &[("result.text))", "result.task))")],
        &[("self.found = data", "self.found = data.strip()")],
        &[("LIMIT = 3", "LIMIT = 3\nunused = re.purge()")],
        &[("LIMIT = 3", "LIMIT = 3\n@register\ndef hook():\n    return 1")],
        &[("    def search", "    def __init__(self):\n        self.broker = 1\n\n    def search")],
    ] {
        assert_eq!(found(changes), "near-copy", "{changes:?}");
    }
    let chosen = |body| {
        let source = format!(
            "def handle(name):\n    return globals()[name]()\ndef first():\n    return {body}"
        );
        code(&[("main.py", &source)])
    };
    assert!(!copies(&chosen("1"), &chosen("2"), "", "").is_some_and(|finding| finding.rejects()));
}

#[test]
fn padding_that_looks_as_if_it_could_run_leaves_a_near_copy() {
    let calls = String::from_iter((0..200).map(|n| format!("    print({n}, abs(-{n}))\n")));
    assert_eq!(found(&[("LIMIT = 3", &format!("LIMIT = 3\nif len(''):\n{calls}"))]), "near-copy");
    assert_eq!(found(&[("sorted(self.search(task), key=weight)", "[task]")]), "none");
}

#[test]
fn the_same_parts_in_other_places_of_a_statement_make_another_entry() {
    for pair in [
        ["return x[:3]", "return x[3:]"],
        ["return x[:-1]", "return x[::-1]"],
        ["try: f()\n except E: g()\n else: h()", "try: f()\n except E: g()\n finally: h()"],
        ["for y in x:\n  f()\n  g()", "for y in x:\n  f()\n else:\n  g()"],
        ["return lambda *y: y", "return lambda **y: y"],
        ["return f'{x!r}'", "return f'{x!s}'"],
        ["return f'{x}'", "return f'{x=}'"],
        ["with x: f()", "async with x: f()"],
        ["from .y import f\n f()", "from ..y import f\n f()"],
        ["return {x: x}", "return {**x, **x}"],
        ["global A\n A = x\n return A, B", "global B\n B = x\n return A, B"],
    ] {
        let [one, other] =
            pair.map(|body| code(&[("main.py", &format!("async def handle(x):\n {body}"))]));
        assert!(!copies(&one, &other, "", "").is_some_and(|finding| finding.rejects()), "{pair:?}");
    }
}
