//! The manual's tutorials, with every command run as it is written.

use std::net::TcpListener;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::support::{Ran, Scratch, in_repository};

/// Runs each `sh` block of a page in one shell, and returns what that printed. `python` is a folder for `PATH`.
#[track_caller]
fn follow(page: &str, python: Option<&Path>) -> String {
    let text = fs::read_to_string(in_repository(page)).unwrap();
    let blocks = text.split("\n```sh\n").skip(1).map(|block| block.split("\n```").next().unwrap());
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let script = Vec::from_iter(blocks).join("\n").replace(":8000", &format!(":{port}"));
    let scratch = Scratch::new();
    let usual = scratch.command(&[]);
    let mut shell = Command::new("bash");
    shell
        .args(["-euc", &format!("trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n{script}")])
        .current_dir(scratch.path(""));
    shell.envs(usual.get_envs().map(|(name, value)| (name, value.unwrap())));
    let path = usual.get_envs().find(|(name, _)| *name == "PATH").unwrap().1.unwrap();
    let first =
        [Path::new(usual.get_program()).parent(), python].into_iter().flatten().map(Path::to_owned);
    shell.env("PATH", env::join_paths(first.chain(env::split_paths(path))).unwrap());
    let ran = Ran::from(shell.output().unwrap());
    assert_eq!(ran.code, Some(0), "{}{}", ran.stdout, ran.stderr);
    ran.stdout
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
