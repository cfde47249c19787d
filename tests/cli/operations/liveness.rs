//! Telling that `run` has stopped, and that it could not play if it went.

use std::fs::File;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use rustix::process::{Pid, Signal, kill_process};

use crate::server::{Running, Server};
use crate::support::{PATH, Ran, Scratch, assert_says, in_repository, ok, wait_until};

#[test]
fn everything_says_when_run_has_died_or_hangs_and_promises_no_next_try() {
    let scratch = Scratch::of_skill("[queue]\nretry_seconds = 3000\n");
    scratch.queue(&[("alder", 10), ("birch", 20)]).write("suite/evaluator.sh", "exit 1");
    let server = Server::start(&scratch, "a");
    let run =
        Running(scratch.command(&["run", "--arena", "a"]).stderr(Stdio::null()).spawn().unwrap());
    wait_until("the duel is deferred", || {
        scratch.in_arena("status --json").json()["queue"][0]["state"] == "deferred"
    });
    let assert_running = |is_running: bool| {
        let status = scratch.in_arena("status --json").json();
        let page = server.json("/api/status.json");
        assert_eq!([&status["running"], &server.json("/health")["running"]], [is_running; 2]);
        assert_eq!(server.ask("GET", "/health/run", "").status, if is_running { 200 } else { 503 });
        assert_says(
            &server.text("/metrics"),
            &[&format!("dethrone_run_up {}", u8::from(is_running))],
        );
        assert_eq!(server.text("/").contains("has not been running"), !is_running);
        for told in [ok(scratch.in_arena("status")), server.text("/"), page["queue"].to_string()] {
            assert_eq!(told.contains("next try is"), is_running, "{told}");
        }
    };
    assert_running(true);

    kill_process(Pid::from_child(&run.0), Signal::STOP).unwrap();
    let heartbeat =
        File::options().append(true).open(scratch.path("a/ledger/.orchestrator.lock")).unwrap();
    wait_until("the silence shows", || {
        heartbeat.set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
        server.json("/health")["running"] == false
    });
    assert_running(false);
    kill_process(Pid::from_child(&run.0), Signal::CONT).unwrap();
    wait_until("it beats again", || server.json("/health")["running"] == true);
    drop(run);
    assert_running(false);
}

#[test]
fn preflight_plays_the_king_with_what_this_environment_has() {
    let scratch = Scratch::new();
    scratch
        .write("suite/suite.toml", "tasks = ['a']\n[evaluator]\ncommand = ['sh', 'evaluator.sh']\n")
        .write(
            "suite/evaluator.sh",
            "set -e; simulator; echo '{\"score\": 1}' >$DETHRONE_OUT/result.json",
        )
        .write("tools/README", "")
        .write("entry/weights", "1");
    std::os::unix::fs::symlink("/bin/true", scratch.path("tools/simulator")).unwrap();
    let path =
        std::env::join_paths(std::env::split_paths(&*PATH).chain([scratch.path("tools")])).unwrap();
    for line in [
        "init a --lane units --suite suite",
        "submit entry --entrant alder --arena a",
        "run --drain --arena a",
        "preflight --arena a",
    ] {
        ok(scratch
            .command(&Vec::from_iter(line.split(' ')))
            .env("PATH", &path)
            .output()
            .unwrap()
            .into());
    }
    let without = scratch.in_arena("preflight");
    assert_eq!(without.code, Some(1), "{}{}", without.stdout, without.stderr);
    assert_says(&without.stdout, &["simulator"]);
}

#[test]
fn preflight_finds_a_king_whose_package_is_broken() {
    let scratch = Scratch::new();
    let king = std::fs::read_to_string(in_repository("examples/rank/king/strategy.py")).unwrap();
    scratch.write("site/vectors.py", "").write("king.py", format!("{king}\nimport vectors\n"));
    let run = |line: &str| {
        Ran::from(
            scratch
                .command(&Vec::from_iter(line.split(' ')))
                .env("PYTHONPATH", scratch.path("site"))
                .output()
                .unwrap(),
        )
    };
    ok(run("init a --lane rank"));
    scratch.write("a/dethrone.toml", "lane = 'rank'\n[rank]\npackages = ['vectors']\n");
    for line in
        ["submit king.py --entrant alder --arena a", "run --drain --arena a", "preflight --arena a"]
    {
        ok(run(line));
    }
    assert_eq!(scratch.in_arena("preflight").code, Some(1));
    scratch.write("site/vectors.py", "import missing_library");
    assert_eq!(run("preflight --arena a").code, Some(1));
}
