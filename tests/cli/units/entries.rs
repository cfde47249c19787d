//! Entries that are weights, and entries that are code.

use std::fs;

use serde_json::{Map, Value, json};

use super::Gym;

/// Of one byte a value, each of them `fill`.
fn safetensors(tensors: &[(&str, &[usize])], fill: u8) -> Vec<u8> {
    let (mut header, mut end) = (Map::new(), 0);
    for (name, shape) in tensors {
        let start = end;
        end += shape.iter().product::<usize>();
        header.insert(
            (*name).into(),
            json!({"dtype": "U8", "shape": shape, "data_offsets": [start, end]}),
        );
    }
    let header = Value::Object(header).to_string();
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &vec![fill; end]].concat()
}

pub(super) fn model(skill: u8) -> Vec<u8> {
    safetensors(&[("bias", &[4]), ("weight", &[3000, 1000])], skill)
}

impl Gym {
    /// An entry's skill is the last byte of its weights.
    pub(super) fn of_weights(&self) -> &Self {
        self.write("suite/tensors.json", r#"{"bias": [4], "weight": [3000, 1000]}"#);
        for (name, skill) in [("weak", 30), ("strong", 85)] {
            fs::remove_dir_all(self.path(name)).unwrap();
            self.write(name, model(skill));
        }
        self.suite("[entry]\ntensors = 'tensors.json'\nmax_mib = 4")
            .hook("[ $step = play ] && skill=$(($(tail -c1 $DETHRONE_ENTRY/model.safetensors | od -An -tu1)))")
    }
}

#[test]
fn weights_must_have_exactly_the_contracts_tensors() {
    let (gym, whole) = (Gym::new(), model(1));
    gym.of_weights();
    let check =
        |entry| gym.run(&["check", entry, "--lane", "units", "--suite", "suite", "--king", "weak"]);
    assert!(check("strong").stdout.starts_with("PASS"));
    for (content, words) in [
        (safetensors(&[("weight", &[3000, 1000])], 1), "lacks the tensor bias"),
        (safetensors(&[("bias", &[4]), ("weight", &[1000, 3000])], 1), "must be [3000, 1000]"),
        (
            safetensors(&[("bias", &[4]), ("extra", &[1]), ("weight", &[3000, 1000])], 1),
            "no tensor extra",
        ),
        (whole[..whole.len() - 1].into(), "follow it"),
        ([&whole[..], b"stowaway"].concat(), "follow it"),
        (b"\x80\x04 a pickle".into(), "does not start with a safetensors header"),
        (Vec::new(), "too short"),
        (model(30), "the King's"),
    ] {
        gym.write("entry", content);
        let ran = check("entry");
        assert!(
            ran.code == Some(1) && ran.stdout.contains(words),
            "{words}: {}{}",
            ran.stdout,
            ran.stderr
        );
    }
    gym.write("folder/model.safetensors", &whole)
        .write("folder/load.py", "")
        .write("huge", vec![0; 5 << 20]);
    assert!(check("folder").stdout.contains("[stray-file] load.py"));
    check("huge").assert_refused(&["4 MiB"]);
}

#[test]
fn weights_are_frozen_played_and_published_with_their_verdict() {
    let gym = Gym::new();
    gym.of_weights().arena("").write("strong", model(0)).write("same/model.safetensors", model(85));
    let hash = dethrone_ledger::sha256(&model(85));
    let published = format!("files/{}/{hash}.bin", &hash[..2]);
    assert!(!gym.path("a/ledger").join(&published).exists());
    assert!(
        gym.run(&["submit", "same", "--entrant", "cedar", "--arena", "a"])
            .stdout
            .contains("duplicate")
    );
    assert!(
        gym.run(&["submit", "strong", "--entrant", "birch", "--arena", "a"])
            .stdout
            .contains("open entry")
    );
    assert_eq!(
        fs::read_dir(gym.path("a/private/entries")).unwrap().count(),
        4,
        "a refused entry leaves nothing"
    );
    gym.ok(&["run", "--arena", "a", "--drain"]);
    assert_eq!(gym.outcome("a")["dethroned"], true);
    gym.ok(&["export", "site", "--arena", "a"]);
    assert_eq!(fs::read(gym.path("site/ledger").join(&published)).unwrap(), model(85));
    assert!(gym.text_under("site/entry").contains(&published));
    fs::remove_file(gym.path("a/ledger").join(&published)).unwrap();
    assert!(gym.run(&["verify", "a"]).stdout.contains(&format!("{published}: the file")));
}

#[test]
fn an_entrys_code_is_confined_and_its_crash_is_its_own() {
    let gym = Gym::new();
    // It takes any reply for a success, and falls over an error.
    let evaluator = r#"
import json, os, socket
policy = socket.socket(socket.AF_UNIX)
policy.connect(os.environ["DETHRONE_POLICY"])
replies = policy.makefile()
for _ in range(2):
    policy.sendall(json.dumps(os.path.abspath("suite.toml")).encode() + b"\n")
    action = json.loads(replies.readline())["action"]
json.dump({"score": action}, open(os.environ["DETHRONE_OUT"] + "/result.json", "w"))
"#;
    let suite = "tasks = ['one']\nruns = 2\nevaluator.command = ['python3', 'e.py']\n[entry]\nrun = 'policy.py'\nact_seconds = 2\nmemory_mib = 256";
    gym.write("suite/e.py", evaluator)
        .write("suite/suite.toml", suite)
        .write("weak/big.bin", vec![1; 2 << 20]);
    let counting = "calls = []\ndef act(_):\n  print('hello'); calls.append(open('big.bin', 'rb').read(1)); return len(calls) / 8";
    gym.write("weak/policy.py", counting);
    let escape = "def act(path): return len(open(path).read()) * 0 + 1";
    for (source, cause) in [
        (escape, "raised an exception"),
        ("import socket\ndef act(_): socket.socket(); return 1", "raised an exception"),
        ("def act(_): return len(bytearray(1 << 30))", "raised an exception"),
        ("def act(:", "did not load"),
        ("def other(): pass", "did not load"),
        ("def act(_):\n  while True: pass", "ran out of time"),
        ("import os\ndef act(_): os._exit(0)", "process died"),
        ("def act(_): return float('nan')", "could not be sent"),
        ("def act(_): return 'x' * (2 << 20)", "could not be sent"),
        ("def act(_): return eval('[' * 150 + ']' * 150)", "could not be sent"),
    ] {
        gym.write("strong/policy.py", source);
        let duel = gym.rehearse(&["--rule", "higher", "--parallel", "2", "--out", "out"]).json();
        assert_eq!(
            (&duel["king"]["score"], &duel["challenger"]["score"]),
            (&json!(0.25), &json!(0.0)),
            "{source}"
        );
        let losses = gym.run(&["explain", "out", "--json"]).json();
        assert!(
            losses["challenger"][0]["cause"].as_str().unwrap().contains(cause),
            "{source}: {losses}"
        );
    }
    assert!(gym.ok(&["explain", "out", "one-00"]).contains("hello"));
    gym.write("strong/policy.py", escape);
    assert_eq!(
        gym.rehearse(&["--rule", "higher", "--unconfined"]).json()["challenger"]["score"],
        1.0
    );
    let checked = gym.run(&["check", "strong", "--lane", "units", "--suite", "suite"]);
    assert!(
        checked.code == Some(1) && checked.stdout.contains("PermissionError"),
        "{}",
        checked.stdout
    );
}

#[test]
fn a_trial_run_passes_over_a_void_unit() {
    let gym = Gym::new();
    gym.hook(r#"[ "$DETHRONE_TASK" != lift ] || unsolvable=1"#).arena("");
    assert_eq!(gym.records("a", "entry").len(), 2);
}
