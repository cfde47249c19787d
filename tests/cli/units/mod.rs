//! The units lane, under an evaluator that is a few lines of shell.

mod audit;
mod blame;
mod entries;
mod frozen;
mod pages;
mod play;
mod workers;

use std::fs;
use std::process::{Child, Command};

use serde_json::{Value, json};

use crate::support::{Ran, Scratch, processes_under};

const SUITE: &str = r#"
tasks = ["lift", "pour", "stack"]

[evaluator]
command = ["sh", "evaluator.sh"]
prepare = true
clips = true
pass_env = ["WHO"]
"#;

/// A scratch folder that holds a suite, two entries and, once it is asked for, the arena `a`.
struct Gym(Scratch);

/// Killed when it is dropped.
struct Running(Child);

impl Gym {
    fn new() -> Self {
        let gym = Self(Scratch::new());
        gym.write("suite/evaluator.sh", include_str!("evaluator.sh"))
            .write("weak/skill", "30")
            .write("strong/skill", "85");
        gym.suite("").hook("");
        gym
    }

    /// `more` follows the `[evaluator]` table.
    fn suite(&self, more: &str) -> &Self {
        self.write("suite/suite.toml", format!("{SUITE}{more}"));
        self
    }

    /// By renaming, since an evaluator may be reading it.
    fn hook(&self, script: &str) -> &Self {
        self.write("suite/hook.new", script);
        fs::rename(self.path("suite/hook.new"), self.path("suite/hook.sh")).unwrap();
        self
    }

    /// With `weak` as King, and `strong` in the queue. `more` follows the `[units]` table.
    fn arena(&self, more: &str) -> &Self {
        self.ok(&["init", "a", "--lane", "units", "--suite", "suite"]);
        self.configure("a", more);
        self.ok(&["submit", "weak", "--entrant", "alder", "--arena", "a"]);
        self.ok(&["submit", "strong", "--entrant", "birch", "--arena", "a"]);
        self
    }

    fn configure(&self, arena: &str, more: &str) -> &Self {
        let queue = "queue = { tries = 2, retry_seconds = 0 }";
        self.write(
            &format!("{arena}/dethrone.toml"),
            format!("lane = 'units'\n{queue}\n[units]\nsuite = '../suite'\n{more}"),
        );
        self
    }

    #[track_caller]
    fn ok(&self, arguments: &[&str]) -> String {
        let ran = self.run(arguments);
        assert_eq!(ran.code, Some(0), "{}{}", ran.stdout, ran.stderr);
        ran.stdout
    }

    fn rehearse(&self, more: &[&str]) -> Ran {
        self.run(
            &[
                &[
                    "duel", "weak", "strong", "--lane", "units", "--suite", "suite", "--seed", "7",
                    "--json",
                ],
                more,
            ]
            .concat(),
        )
    }

    fn start(&self, command: &mut Command, log: &str) -> Running {
        let log = fs::File::options().append(true).create(true).open(self.path(log)).unwrap();
        Running(command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap())
    }

    /// The one verdict and the evidence of each round, once the ledger is seen to verify.
    #[track_caller]
    fn outcome(&self, arena: &str) -> Value {
        let verified: Ran = self.command(&["verify", arena]).output().unwrap().into();
        assert_eq!(verified.code, Some(0), "{}", verified.stdout);
        let [duel] = &self.records(arena, "duel")[..] else { panic!("not one verdict in {arena}") };
        let duel = self.event(arena, duel);
        let rounds = Vec::from_iter(
            self.records(arena, "round")
                .iter()
                .map(|round| self.event(arena, round)["detail"].take()),
        );
        json!({"dethroned": duel["dethroned"], "verdict": duel["verdict"], "scores": duel["scores"], "rounds": rounds})
    }

    /// Every evaluator works in the suite's folder.
    fn evaluators(&self) -> usize {
        processes_under(&self.path("suite"))
    }
}

impl std::ops::Deref for Gym {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.0
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        self.0.wait().unwrap();
    }
}
