//! Many entrants at once, while `serve` and `run` are killed.

use std::process::Stdio;
use std::thread;
use std::time::Duration;

use super::Contest;
use crate::server::{Running, Server};

const ENTRANTS: u32 = 50;

#[test]
fn every_acknowledged_entry_is_recorded_exactly_once_whatever_is_killed() {
    let contest = Contest::of_skill("[inbox]\nregistration = 'open'\n");
    let strangers = Vec::from_iter((1..=ENTRANTS).map(|skill| contest.skilled(skill)));
    let Contest { operator, server } = contest;
    let address = server.address.clone();
    let start_run = || {
        Running(operator.command(&["run", "--arena", "a"]).stderr(Stdio::null()).spawn().unwrap())
    };
    let mut random = fastrand::Rng::with_seed(22);
    let mut processes = (Some(server), Some(start_run()));
    thread::scope(|scope| {
        let entrants = Vec::from_iter(strangers.iter().zip(1..).map(|(stranger, number)| {
            // Exit code 3 says that the arena could not be reached, and that nothing was acknowledged.
            scope.spawn(move || {
                let tries =
                    (0..20).map(|_| stranger.run(&format!("submit entry --entrant e{number}")));
                super::ok(tries.into_iter().find(|ran| ran.code != Some(3)).unwrap())
            })
        }));
        for _ in (0..40).take_while(|_| !entrants.iter().all(|entrant| entrant.is_finished())) {
            thread::sleep(Duration::from_millis(random.u64(50..500)));
            if random.bool() {
                drop(processes.0.take());
                processes.0 = Some(Server::start_at(&operator, "a", &address));
            } else {
                drop(processes.1.take());
                processes.1 = Some(start_run());
            }
        }
    });
    let contest = Contest { server: processes.0.unwrap(), operator };
    drop(processes.1);
    assert_eq!(contest.operator.drain()["king"]["entrant"], format!("e{ENTRANTS}"));
    let mut entered = Vec::from_iter(
        contest
            .records("entry")
            .iter()
            .map(|record| record["act"]["entrant"].as_str().unwrap()[1..].parse::<u32>().unwrap()),
    );
    entered.sort_unstable();
    assert_eq!(entered, Vec::from_iter(1..=ENTRANTS));
    assert_eq!(contest.server.json("/inbox")["uploads"], 0);
}

#[test]
fn an_upload_that_a_crash_left_waiting_after_its_record_is_not_recorded_again() {
    let contest = Contest::of_skill("[inbox]\nregistration = 'open'\n");
    let alder = contest.skilled(10);
    alder.ok("submit entry --entrant alder");
    let copy = |from: &str, to: &str| {
        std::process::Command::new("cp")
            .arg("-r")
            .args([from, to].map(|name| contest.operator.path(name)))
            .status()
            .unwrap()
    };
    copy("a/inbox", "before");
    contest.operator.drain();
    std::fs::remove_dir_all(contest.operator.path("a/inbox")).unwrap();
    copy("before", "a/inbox");
    contest.operator.drain();
    assert_eq!(contest.records("entry").len(), 1);
    assert_eq!(alder.run("explain --json").json()["latest"]["verdict"]["crowned"], true);
}
