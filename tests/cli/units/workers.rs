//! Workers, against a real `nats-server` on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::{Gym, Running};
use crate::support::{CHALLENGER, KING, Ran, wait_until};

/// Notes who plays, and holds up whoever has a file `hold-NAME`.
const WATCHED: &str = r#"echo "$WHO" >>calls; sleep 0.05
while [ -e "hold-$WHO" ]; do touch "held-$WHO"; sleep 0.05; done"#;

/// An arena with a duel that is dealt, and what one process makes of that duel.
struct Fleet {
    gym: Gym,
    port: u16,
    expected: Value,
}

impl Fleet {
    fn new(gym: Gym, settings: &str) -> Self {
        let (hook, port) = (
            gym.lines("suite/hook.sh").join("\n"),
            TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port(),
        );
        gym.arena("").hook("exit 1").run(&["run", "--arena", "a", "--drain"]);
        gym.hook(&hook).ok(&["resume", "--arena", "a"]);
        gym.copy("a", "alone");
        gym.ok(&["run", "--arena", "alone", "--drain"]);
        let workers = format!("[workers]\nurl = '127.0.0.1:{port}'\nlease_seconds = 2\n{settings}");
        gym.hook(&format!("{hook}\n{WATCHED}"))
            .configure("a", &workers)
            .configure("elsewhere", &workers);
        Self { expected: gym.outcome("alone"), gym, port }
    }

    fn server(&self, more: &[&str]) -> Running {
        let mut command = Command::new("nats-server");
        command
            .args(["-js", "-sd", "store", "-a", "127.0.0.1", "-p", &self.port.to_string()])
            .args(more);
        let server = self.gym.start(command.current_dir(self.gym.path("")), "nats.log");
        wait_until("the server listens", || TcpStream::connect(("127.0.0.1", self.port)).is_ok());
        server
    }

    /// It has only the settings and the suite.
    fn worker(&self, name: &str, environment: &[(&str, &str)]) -> Running {
        let mut command = self.gym.command(&["worker", "--arena", "elsewhere", "--name", name]);
        let worker =
            self.gym.start(command.env("WHO", name).envs(environment.iter().copied()), name);
        wait_until("the worker is ready", || self.gym.lines(name).concat().contains("ready"));
        worker
    }

    fn workers(&self) -> [Running; 3] {
        ["one", "two", "three"].map(|name| self.worker(name, &[]))
    }

    fn run(&self) -> Running {
        self.gym.start(&mut self.gym.command(&["run", "--arena", "a"]), "log")
    }

    /// Returns once that worker is in the middle of a call, where it stays.
    fn hold(&self, name: &str) {
        self.gym.write(&format!("suite/hold-{name}"), "");
        wait_until("a call is held", || self.gym.path(&format!("suite/held-{name}")).exists());
    }

    fn release(&self, name: &str) {
        std::fs::remove_file(self.gym.path(&format!("suite/hold-{name}"))).unwrap();
    }

    fn wait_for_calls(&self, more: usize) {
        let before = self.gym.lines("suite/calls").len();
        wait_until("units are played", || self.gym.lines("suite/calls").len() >= before + more);
    }

    /// The same verdict, stopping round and evidence, byte for byte, with no deferral on the way.
    #[track_caller]
    fn assert_as_one_process(&self) {
        wait_until("the verdict", || !self.gym.records("a", "duel").is_empty());
        assert_eq!(self.gym.outcome("a"), self.expected);
        assert_eq!(self.gym.records("a", "deferral").len(), 2, "{:#?}", self.gym.lines("log"));
    }

    /// Hears every message. It sends each job again, under a subject of its own.
    fn tap(&self) -> Arc<Mutex<Vec<u8>>> {
        let (mut stream, heard) = (
            TcpStream::connect(("127.0.0.1", self.port)).unwrap(),
            Arc::new(Mutex::new(Vec::new())),
        );
        stream.write_all(b"CONNECT {\"verbose\":false,\"echo\":false}\r\nSUB > 1\r\n").unwrap();
        let (mut reader, kept) = (BufReader::new(stream.try_clone().unwrap()), heard.clone());
        std::thread::spawn(move || -> std::io::Result<()> {
            let mut line = String::new();
            while reader.read_line(&mut line)? > 0 {
                match line.split_whitespace().collect::<Vec<_>>()[..] {
                    ["PING"] => stream.write_all(b"PONG\r\n")?,
                    ["MSG", subject, .., length] => {
                        let mut payload = vec![0; length.parse::<usize>().unwrap() + 2];
                        reader.read_exact(&mut payload)?;
                        if subject.starts_with("dethrone.jobs.") {
                            stream.write_all(
                                &[format!("PUB {subject}-again {length}\r\n").as_bytes(), &payload]
                                    .concat(),
                            )?;
                        }
                        kept.lock().unwrap().extend(payload);
                    }
                    _ => {}
                }
                line.clear();
            }
            Ok(())
        });
        heard
    }
}

fn signal(process: &Running, signal: Signal) {
    kill_process(Pid::from_child(&process.0), signal).unwrap();
}

#[test]
#[cfg(not(feature = "nats"))]
fn a_build_without_nats_names_the_feature() {
    let gym = Gym::new();
    gym.arena("[workers]\nurl = '127.0.0.1:1'");
    gym.run(&["worker", "--arena", "a"]).assert_refused(&["--features nats"]);
    gym.run(&["run", "--arena", "a"]).assert_refused(&["--features nats"]);
}

#[test]
#[ignore = "needs nats-server, and --features nats"]
fn a_worker_that_is_killed_in_a_unit_changes_nothing() {
    let fleet = Fleet::new(Gym::new(), "");
    let (_server, [one, _two, _three], _run) = (fleet.server(&[]), fleet.workers(), fleet.run());
    fleet.hold("one");
    drop(one);
    fleet.assert_as_one_process();
    wait_until("every evaluator is gone", || fleet.gym.evaluators() == 0);
    assert!(fleet.gym.text_under("a/private/duels").contains(r#""worker":"two""#));
}

#[test]
#[ignore = "needs nats-server, and --features nats"]
fn restarting_the_server_changes_nothing_even_if_it_loses_its_store() {
    let fleet = Fleet::new(Gym::new(), "");
    let (mut server, _workers, _run) = (fleet.server(&[]), fleet.workers(), fleet.run());
    fleet.hold("one");
    drop(server);
    fleet.release("one");
    server = fleet.server(&[]);
    fleet.wait_for_calls(6);
    drop(server);
    std::fs::remove_dir_all(fleet.gym.path("store")).unwrap();
    let _server = fleet.server(&[]);
    fleet.assert_as_one_process();
}

#[test]
#[ignore = "needs nats-server, and --features nats"]
fn restarting_the_arena_changes_nothing_and_plays_nothing_twice() {
    let gym = Gym::new();
    gym.hook(r#"echo "$WHO $DETHRONE_SCENE_SEEDS$DETHRONE_SCENE_SEED $skill" >>units"#);
    let fleet = Fleet::new(gym, "");
    let (_server, _workers) = (fleet.server(&[]), fleet.workers());
    for _ in 0..3 {
        let _run = fleet.run();
        fleet.wait_for_calls(8);
    }
    let _run = fleet.run();
    fleet.assert_as_one_process();
    let played = fleet.gym.lines("suite/units");
    let played = Vec::from_iter(
        played
            .iter()
            .filter_map(|line| line.split_once(' ').filter(|(who, _)| !who.is_empty()))
            .map(|(_, unit)| unit),
    );
    assert_eq!(played.len(), std::collections::HashSet::<_>::from_iter(&played).len());
}

#[test]
#[ignore = "needs nats-server, and --features nats"]
fn delivering_twice_changes_nothing() {
    let fleet = Fleet::new(Gym::new(), "");
    let (_server, _tap, [one, _two, _three], _run) =
        (fleet.server(&[]), fleet.tap(), fleet.workers(), fleet.run());
    // This one also outsleeps its lease, and wakes with a finished call in its hands.
    fleet.hold("one");
    signal(&one, Signal::STOP);
    fleet.release("one");
    wait_until("others do its job", || fleet.gym.records("a", "round").len() >= 3);
    signal(&one, Signal::CONT);
    fleet.assert_as_one_process();
    let needed = 9 * fleet.expected["rounds"].as_array().unwrap().len();
    assert!(fleet.gym.lines("suite/calls").len() > needed + 9, "jobs really ran twice");
}

#[test]
#[ignore = "needs nats-server, and --features nats"]
fn a_worker_that_is_stuck_or_broken_loses_its_jobs() {
    let gym = Gym::new();
    gym.hook(r#"[ "$WHO" = two ] && exit 1"#).write("suite/hold-one", "");
    let fleet = Fleet::new(gym, "stall_seconds = 3");
    let (_server, _workers, _run) = (fleet.server(&[]), fleet.workers(), fleet.run());
    fleet.assert_as_one_process();
    let log = fleet.gym.lines("log").concat();
    assert!(log.contains("worker one gave up, since it made no progress for 3 s"), "{log}");
    assert!(log.contains("worker two gave up, since the evaluator failed 3 time(s)"), "{log}");
}

#[test]
#[ignore = "needs nats-server, and --features nats"]
fn without_a_fit_worker_the_duel_is_deferred_and_says_why() {
    let fleet = Fleet::new(Gym::new(), "patience_seconds = 0");
    let (gym, drain) = (&fleet.gym, ["run", "--arena", "a", "--drain"]);
    assert!(gym.run(&drain).stderr.contains("cannot use NATS"));
    let _server = fleet.server(&[]);
    let parked_for = |words: &str| {
        let ran = gym.run(&drain);
        assert!(ran.code == Some(3) && ran.stdout.contains(words), "{words}: {}", ran.stdout);
        gym.ok(&["resume", "--arena", "a"]);
    };
    parked_for("Start `dethrone worker`");
    gym.suite("version = 'older'");
    let _other = fleet.worker("other", &[]);
    gym.suite("").hook("exit 4");
    parked_for("Worker other has others");
    let _broken = fleet.worker("broken", &[]);
    parked_for("exit status: 4");
}

#[test]
#[ignore = "needs nats-server, openssl, and --features nats"]
fn weights_travel_over_tls_with_a_login() {
    let gym = Gym::new();
    gym.of_weights();
    let make = "key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
        openssl req -x509 $key -subj /CN=ca -keyout ca.key -out ca.pem &&
        openssl req -x509 $key -subj /CN=leaf -keyout leaf.key -out leaf.pem -CA ca.pem -CAkey ca.key \\
          -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";
    assert!(
        Command::new("sh")
            .args(["-c", make])
            .current_dir(gym.path(""))
            .output()
            .unwrap()
            .status
            .success()
    );
    let fleet =
        Fleet::new(gym, "ca = '../ca.pem'\ncertificate = '../leaf.pem'\nkey = '../leaf.key'");
    let tls =
        ["--tlsverify", "--tlscert", "leaf.pem", "--tlskey", "leaf.key", "--tlscacert", "ca.pem"];
    let _server = fleet.server(&[&tls[..], &["--user", "arena", "--pass", "hunter2"]].concat());
    let login = [("NATS_USER", "arena"), ("NATS_PASSWORD", "hunter2")];
    let run = |password| -> Ran {
        fleet
            .gym
            .command(&["run", "--arena", "a", "--drain"])
            .envs(login)
            .env("NATS_PASSWORD", password)
            .output()
            .unwrap()
            .into()
    };
    let refused = run("hunter3");
    assert!(
        refused.stderr.contains("refused the login") && !refused.stderr.contains("hunter"),
        "{}",
        refused.stderr
    );
    let _worker = fleet.worker("one", &login);
    assert_eq!(run("hunter2").code, Some(0));
    fleet.assert_as_one_process();

    for (url, words) in
        [("nats://nats.invalid", "unencrypted"), ("nats://me:hunter2@127.0.0.1", "no password")]
    {
        let ran: Ran = fleet
            .gym
            .configure("a", &format!("[workers]\nurl = '{url}'"))
            .command(&["worker", "--arena", "a"])
            .output()
            .unwrap()
            .into();
        ran.assert_refused(&[words]);
        assert!(!ran.stderr.contains("hunter"));
    }
}

#[test]
#[ignore = "needs nats-server, and --features nats"]
fn workers_play_the_search_lane_too_and_no_key_crosses() {
    let fleet = Fleet::new(Gym::new(), "");
    let gym = &fleet.gym;
    gym.ok(&["init", "s"]);
    for arena in ["s", "elsewhere"] {
        gym.write(
            &format!("{arena}/dethrone.toml"),
            format!("[workers]\nurl = '127.0.0.1:{}'", fleet.port),
        );
    }
    let seal = "5ea1".repeat(16);
    gym.copy(CHALLENGER, "challenger");
    gym.write("challenger/sealed_inference_key", &seal);
    gym.ok(&["submit", KING, "--entrant", "alder", "--arena", "s"]);
    gym.ok(&["submit", "challenger", "--entrant", "birch", "--arena", "s"]);
    let (_server, heard, _workers) = (fleet.server(&[]), fleet.tap(), fleet.workers());
    gym.ok(&["preflight", "--arena", "s"]);
    gym.ok(&["run", "--arena", "s", "--drain"]);
    assert_eq!(gym.outcome("s")["rounds"][0]["evidence"]["king"].as_array().unwrap().len(), 4);
    let heard = heard.lock().unwrap();
    let entry = heard.windows(4).enumerate().filter(|(_, bytes)| bytes == b"\x1f\x8b\x08\0");
    let entries = Vec::from_iter(entry.filter_map(|(at, _)| {
        dethrone_bundle::Bundle::unpack(&heard[at..], dethrone_bundle::ArchiveLimits::ANY_ENTRY)
            .ok()
    }));
    assert!(entries.iter().any(|entry| entry.get("helpers/sources.py").is_some()));
    assert!(entries.iter().all(|entry| entry.get(dethrone_bundle::SEAL).is_none()));
    let heard = String::from_utf8_lossy(&heard);
    assert!(
        heard.contains("deep_task_ids")
            && !heard.contains(&seal)
            && !heard.contains(&gym.lines("s/signing.key")[0])
    );
}

#[test]
#[ignore = "needs nats-server, and --features nats"]
fn a_worker_gives_the_trial_run_and_an_entry_that_fails_it_uses_no_try() {
    let fleet = Fleet::new(Gym::new(), "");
    let gym = &fleet.gym;
    gym.write("broken/skill", "0").write("sound/skill", "1");
    gym.hook(r#"[ "$skill" != 0 ] || { echo '{"void_cause": "entry", "error": "it fell over"}' >"$result"; exit; }"#);
    for entry in ["broken", "sound"] {
        gym.ok(&["submit", entry, "--entrant", entry, "--arena", "a"]);
    }
    let (_server, _worker) = (fleet.server(&[]), fleet.worker("one", &[]));
    gym.ok(&["run", "--drain", "--arena", "a"]);
    let [withdrawal] = &gym.records("a", "withdrawal")[..] else { panic!("not one withdrawal") };
    assert!(withdrawal["act"]["reason"].as_str().unwrap().contains("failed its trial run"));
    let last = gym.event("a", &gym.records("a", "duel").pop().unwrap());
    assert_eq!(
        (last["challenger"]["entrant"].as_str(), last["try"].as_u64()),
        (Some("sound"), Some(1))
    );
}
