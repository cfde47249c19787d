//! An entry's frozen files last exactly as long as they are needed, and `run` shares the ledger.

use std::fs::{self, File};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use super::Gym;
use crate::support::wait_until;

const LARGE: usize = 2 << 20;

impl Gym {
    fn large_frozen_files(&self) -> usize {
        let files = fs::read_dir(self.path("a/private/entries")).unwrap().flatten();
        files.filter(|file| file.metadata().unwrap().len() >= LARGE as u64).count()
    }

    fn lock_ledger(&self) -> File {
        let ledger = File::open(self.path("a/ledger")).unwrap();
        ledger.lock().map(|()| ledger).unwrap()
    }
}

#[test]
fn a_shared_file_outlasts_a_refusal_and_a_withdrawal_but_not_its_last_entry() {
    let gym = Gym::new();
    gym.arena("");
    for (name, skill) in [("refused", "1"), ("cedar", "2"), ("dogwood", "3")] {
        gym.write(&format!("{name}/skill"), skill)
            .write(&format!("{name}/base.bin"), vec![7; LARGE]);
    }
    // Both have copied the file before either can look at the queue. One entrant cannot have two open entries.
    let lock = gym.lock_ledger();
    let mut submits = [("refused", "cedar"), ("cedar", "cedar")].map(|(entry, entrant)| {
        let mut submit = gym.command(&["submit", entry, "--entrant", entrant, "--arena", "a"]);
        submit.stdout(Stdio::null()).spawn().unwrap()
    });
    let copies = || {
        let files = walkdir::WalkDir::new(gym.path("a/private/work")).into_iter().flatten();
        files
            .filter(|file| file.metadata().is_ok_and(|metadata| metadata.len() == LARGE as u64))
            .count()
    };
    wait_until("both have a copy", || copies() == 2);
    drop(lock);
    let mut codes = submits.each_mut().map(|submit| submit.wait().unwrap().code());
    codes.sort();
    assert_eq!(codes, [Some(0), Some(1)]);
    assert_eq!((gym.large_frozen_files(), copies()), (1, 0));

    gym.ok(&["submit", "dogwood", "--entrant", "dogwood", "--arena", "a"]);
    let after_withdrawing = |entrant| {
        gym.ok(&["withdraw", entrant, "--reason", "asked", "--arena", "a"]);
        gym.large_frozen_files()
    };
    assert_eq!(["cedar", "dogwood"].map(after_withdrawing), [1, 0]);
}

#[test]
fn run_says_that_it_waits_for_the_lock_and_stops_on_sigterm() {
    let gym = Gym::new();
    gym.arena("").hook("sleep 0.2");
    let mut run = gym.start(&mut gym.command(&["run", "--arena", "a"]), "log");
    wait_until("a duel is dealt", || !gym.records("a", "deal").is_empty());
    let _lock = gym.lock_ledger();
    wait_until("the wait is logged", || {
        gym.lines("log").concat().contains("holds the ledger's lock")
    });
    kill_process(Pid::from_child(&run.0), Signal::TERM).unwrap();
    assert_eq!(run.0.wait().unwrap().code(), Some(0));
}

#[test]
fn a_dealt_duel_outlasts_a_change_of_crown_rule() {
    let gym = Gym::new();
    gym.arena("").hook("sleep 0.2");
    let run = gym.start(&mut gym.command(&["run", "--arena", "a"]), "log");
    wait_until("a duel is dealt", || !gym.records("a", "deal").is_empty());
    drop(run);
    gym.configure("a", "[crown]\nrule = 'margin'").hook("");
    gym.ok(&["run", "--drain", "--arena", "a"]);
    assert_eq!(
        gym.records("a", "contract").last().unwrap()["act"]["contract"]["crown"]["rule"],
        "margin"
    );
    assert!(gym.records("a", "void").is_empty());
    assert_eq!(gym.outcome("a")["dethroned"], true);
}
