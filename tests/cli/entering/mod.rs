//! Entering over HTTP, with real processes, and a home folder for each person.

mod announcing;
mod describing;
mod following;
mod guards;
mod lanes;
mod load;

use std::fs;
use std::process::Stdio;

use serde_json::Value;

use crate::server::{Running, Server};
use crate::support::{Ran, Scratch, assert_says, ok};

/// An operator's arena `a`, behind `serve`.
struct Contest {
    operator: Scratch,
    server: Server,
}

/// Someone who has only the arena's address.
struct Stranger {
    home: Scratch,
    url: String,
}

impl Contest {
    /// Serves the arena `a`, once `run` has recorded its settings.
    fn serve(operator: Scratch) -> Self {
        operator.drain();
        Self { server: Server::start(&operator, "a"), operator }
    }

    /// An arena in which an entry's skill is its score, and whose settings end in `more`.
    fn of_skill(more: &str) -> Self {
        Self::serve(Scratch::of_skill(more))
    }

    fn run(&self) -> Running {
        let running = Running(
            self.operator.command(&["run", "--arena", "a"]).stderr(Stdio::null()).spawn().unwrap(),
        );
        crate::support::wait_until("run is going", || {
            self.server.json("/inbox")["running"] == true
        });
        running
    }

    fn stranger(&self) -> Stranger {
        Stranger { home: Scratch::new(), url: self.server.url() }
    }

    /// A stranger with the entry `entry`, of this skill.
    fn skilled(&self, skill: u32) -> Stranger {
        let stranger = self.stranger();
        stranger.home.write("entry/skill", skill.to_string());
        stranger
    }

    fn invite(&self) -> String {
        ok(self.operator.in_arena("invite")).trim().into()
    }

    /// The ledger's records of one kind.
    fn records(&self, kind: &str) -> Vec<Value> {
        let index = fs::read_to_string(self.operator.path("a/ledger/index-0000.jsonl")).unwrap();
        index
            .lines()
            .map(|line| line.parse::<Value>().unwrap())
            .filter(|record| record["kind"] == kind)
            .collect()
    }
}

impl Stranger {
    /// Runs the command with these words for the arena.
    fn run(&self, line: &str) -> Ran {
        self.home.run(&Vec::from_iter(line.split(' ').chain(["--arena", &self.url])))
    }

    #[track_caller]
    fn ok(&self, line: &str) -> String {
        ok(self.run(line))
    }

    /// All that a command prints, which must end with this exit code.
    #[track_caller]
    fn fails(&self, code: i32, line: &str) -> String {
        let ran = self.run(line);
        assert_eq!(ran.code, Some(code), "{line}: {}{}", ran.stdout, ran.stderr);
        ran.stdout + &ran.stderr
    }

    #[track_caller]
    fn verify(&self) -> Value {
        self.home.run(&["verify", &self.url, "--json"]).json()
    }
}

/// Replaces the files of the entry `name` with those of one of the examples.
fn copy_example(home: &Scratch, example: &str, name: &str) {
    let from = format!("{}/.", crate::support::in_repository(example).display());
    assert!(
        std::process::Command::new("cp")
            .args(["-rL", &from])
            .arg(home.path(name))
            .status()
            .unwrap()
            .success()
    );
}
