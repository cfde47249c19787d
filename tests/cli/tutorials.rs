//! The manual's tutorials, with every command run as it is written.

use std::net::TcpListener;
use std::path::Path;
use std::{env, fs};

use crate::support::{Scratch, assert_says, in_repository};

/// Runs each `sh` block of a page in one shell, but for its `cargo` commands, and returns what that printed. `python` is a folder for `PATH`.
#[track_caller]
fn follow(page: &str, python: Option<&Path>) -> String {
    let text = fs::read_to_string(in_repository(page)).unwrap();
    let blocks = text.split("\n```sh\n").skip(1).map(|block| block.split("\n```").next().unwrap());
    let free =
        || format!(":{}", TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port());
    let lines = blocks.flat_map(str::lines).filter(|line| !line.starts_with("cargo "));
    let script =
        Vec::from_iter(lines).join("\n").replace(":8000", &free()).replace(":8080", &free());
    Scratch::new().shell(&script, python)
}

#[test]
#[ignore = "needs PYTHON_WITH_PACKAGES, a Python with gymnasium"]
fn an_organiser_gets_from_a_gymnasium_environment_to_a_public_contest() {
    let python = env::var("PYTHON_WITH_PACKAGES").unwrap();
    let printed = follow("docs/hosting.md", Path::new(&python).parent());
    for words in ["READY.", "DETHRONED: it took the crown from house", "The King is alder."] {
        assert!(printed.contains(words), "{words} in: {printed}");
    }
}

#[test]
fn the_readmes_three_paths_work_from_an_empty_folder() {
    assert_says(
        &follow("README.md", None),
        &["my-agent is better than starter", "PASS", "QUEUED", "VERIFIED"],
    );
}

#[test]
fn the_readmes_output_is_the_demos() {
    let readme = fs::read_to_string(in_repository("README.md")).unwrap();
    let shown = readme.split("```text\n").nth(1).unwrap().split("\n```").next().unwrap();
    assert_says(
        &Scratch::new().run(&["demo", "--seed", "7"]).stdout,
        &Vec::from_iter(shown.split("\n...\n")),
    );
}

#[test]
fn a_contestant_improves_an_agent() {
    assert_says(&follow("docs/guide.md", None), &["my-agent is better than starter", "PASS"]);
}

#[test]
fn an_auditor_verifies_a_ledger_catches_a_change_and_plays_a_duel_again() {
    assert_says(
        &follow("docs/first-audit.md", None),
        &["VERIFIED", "FAILED", "The scores are the same."],
    );
}

#[test]
fn an_operator_tries_a_room_on_one_machine() {
    assert_says(&follow("docs/rooms.md", None), &["VERIFIED"]);
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    let anchor = |heading: &str| {
        let kept = heading
            .trim_start_matches('#')
            .trim()
            .chars()
            .filter(|c| c.is_alphanumeric() || " -_".contains(*c));
        String::from_iter(kept).to_lowercase().replace(' ', "-")
    };
    let manual = fs::read_dir(in_repository("docs")).unwrap().map(|file| file.unwrap().path());
    let pages = manual.chain(["README.md", "CHANGELOG.md", "ARCHITECTURE.md"].map(in_repository));
    let mut broken = Vec::new();
    for page in pages.filter(|page| page.extension().is_some_and(|kind| kind == "md")) {
        let text = fs::read_to_string(&page).unwrap();
        let prose = String::from_iter(text.split("```").step_by(2));
        for link in prose
            .split("](")
            .skip(1)
            .map(|rest| rest.split(')').next().unwrap())
            .filter(|link| !link.contains("://"))
        {
            let (file, section) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_section = || {
                fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == section)
            };
            broken.extend(
                (!target.exists() || !(section.is_empty() || has_section()))
                    .then(|| format!("{}: {link}", page.display())),
            );
        }
    }
    assert_eq!(broken, [""; 0]);
}
