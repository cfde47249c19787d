//! The manual's tutorials, with every command run as it is written.

use std::net::TcpListener;
use std::path::Path;
use std::{env, fs};

use crate::support::{Scratch, in_repository};

/// Runs each `sh` block of a page in one shell, and returns what that printed. `python` is a folder for `PATH`.
#[track_caller]
fn follow(page: &str, python: Option<&Path>) -> String {
    let text = fs::read_to_string(in_repository(page)).unwrap();
    let blocks = text.split("\n```sh\n").skip(1).map(|block| block.split("\n```").next().unwrap());
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let script = Vec::from_iter(blocks).join("\n").replace(":8000", &format!(":{port}"));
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
