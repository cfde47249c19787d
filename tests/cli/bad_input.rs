//! Each refusal is exit code 2 and one message with the cause and the remedy.

use std::process::Command;

use crate::support::{KING, Ran, Scratch};

#[test]
fn a_missing_bundle() {
    let scratch = Scratch::new();
    scratch.write("empty/notes.txt", "");
    scratch.run(&["duel", KING, "nowhere"]).assert_refused(&["nowhere", "folder"]);
    scratch.run(&["duel", "empty", KING]).assert_refused(&["empty has no agent.py"]);
    scratch.run(&["duel", KING, "empty/notes.txt"]).assert_refused(&["is a file", "folder"]);
}

#[test]
fn no_python() {
    let ran =
        Ran::from(Scratch::new().command(&["demo"]).env("PATH", "/nowhere").output().unwrap());
    ran.assert_refused(&["python3", "Install"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_kernel_without_landlock_confines_in_another_way_or_not_at_all() {
    // Runs a command under a seccomp filter that hides the system calls with the given numbers.
    const WITHOUT: &str = r#"
import ctypes, os, struct, sys
steps = [(0x20, 0, 0, 0)]
for number in sys.argv[1].split():
    steps += [(0x15, 0, 1, int(number)), (6, 0, 0, 0x50026)]
steps += [(6, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
prctl = ctypes.CDLL(None).prctl
assert prctl(38, 1, 0, 0, 0) == prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0) == 0
os.execv(sys.argv[2], sys.argv[2:])
"#;
    const LANDLOCK: &str = "444";
    const LANDLOCK_AND_SECCOMP: &str =
        if cfg!(target_arch = "x86_64") { "444 317" } else { "444 277" };
    let demo = |hidden, more: &[&str]| {
        let mut command = Command::new("python3");
        command.args([
            "-c",
            WITHOUT,
            hidden,
            env!("CARGO_BIN_EXE_dethrone"),
            "demo",
            "--seed",
            "7",
            "--json",
        ]);
        Ran::from(command.args(more).output().unwrap())
    };
    let brokered = demo(LANDLOCK, &[]).json();
    assert_eq!(brokered["labels"]["confinement"], "brokered-opens+seccomp");
    demo(LANDLOCK_AND_SECCOMP, &[]).assert_refused(&["seccomp", "--unconfined"]);
    let unconfined = demo(LANDLOCK_AND_SECCOMP, &["--unconfined"]).json();
    assert_eq!(unconfined["labels"]["platform"], "local, unconfined");
    assert_eq!(unconfined["challenger"], brokered["challenger"]);
}

#[test]
fn another_task_count() {
    Scratch::new().run(&["demo", "--tasks", "20"]).assert_refused(&["exactly 60 tasks, not 20"]);
}

#[test]
fn a_bad_corpus() {
    let page = r#"{"url": "https://a.example/1", "text": "The ferry sails at noon."}"#;
    let scratch = Scratch::new();
    for (content, words) in [
        ("\n\n".into(), ["is empty", "SQuAD"]),
        (format!("{page}\n\n{{\"text\": oops}}"), ["line 3", "SQuAD"]),
        ("[1, 2]".into(), ["neither JSON nor a header", "SQuAD"]),
        ("[".repeat(100_000), ["line 1", "SQuAD"]),
        (r#"{"data": []}"#.into(), ["too small", "at least 10 pages"]),
        (
            r#"{"data": [{"paragraphs": [{"context": " "}]}]}"#.into(),
            ["article 1, paragraph 1", "no text"],
        ),
        (page.into(), ["too small", "1 page"]),
        (format!("{page}\n{page}"), ["line 2", "its own"]),
        (r#"{"Text": "a"}"#.into(), ["\"Text\"", "lower case"]),
        (r#"{"text": "a", "published_date": "01/02/2024"}"#.into(), ["01/02/2024", "2026-06-15"]),
        (r#"{"text": "a", "url": "\u001b[2J"}"#.into(), ["line 1", "not an http"]),
    ] {
        let ran = scratch.write("pages", content).run(&["duel", KING, KING, "--corpus", "pages"]);
        ran.assert_refused(&[&["pages: "][..], &words].concat());
    }
    scratch.write("pages", b"{}\n\"caf\xe9\"");
    scratch.run(&["duel", KING, KING, "--corpus", "pages"]).assert_refused(&["line 2", "UTF-8"]);
    scratch
        .run(&["duel", KING, KING, "--corpus", "absent"])
        .assert_refused(&["cannot read absent"]);
}

#[test]
fn a_bad_transcript_or_standings() {
    let scratch = Scratch::new();
    let transcript = r#"{"format": "dethrone-pool-transcript/1", "pool": "x_search", "seed": "",
        "deep_task_ids": ["b"], "tasks": [{"task_id": "a", "search_type": "x_search", "query": "q",
        "count": 10, "limits": {"max_execution_time": 15}}]}"#;
    for (command, content, word) in [
        ("score", "{}".into(), "missing field"),
        ("score", transcript.into(), "\"b\" is in deep_task_ids"),
        ("score", transcript.replace("t/1", "t/2"), "format"),
        ("score", transcript.replace(": 10", ": 0"), "count"),
        ("combine", r#"{"fast": {}}"#.into(), "ai_search:fast"),
        ("combine", r#"{"x_search": {"kng": null}}"#.into(), "kng"),
        ("combine", r#"{"x_search": {"king": [1, 1e300, 15, 3]}}"#.into(), "x_search"),
    ] {
        let content: String = content;
        scratch
            .write("file", content)
            .run(&["search", command, "file"])
            .assert_refused(&["file: ", word]);
    }
}

#[test]
fn a_full_disk_is_the_hosts_fault_and_a_missing_folder_the_users() {
    let scratch = Scratch::new();
    let scorecard =
        |path| scratch.run(&["demo", "--lane", "rank", "--seeds", "2", "--scorecard", path]).code;
    assert_eq!([scorecard("/dev/full"), scorecard("nowhere/card.md")], [Some(3), Some(2)]);
}

#[test]
fn another_lanes_option_is_refused_by_name() {
    let scratch = Scratch::new();
    scratch.run(&["demo", "--devices", "0"]).assert_refused(&["--devices needs --lane units"]);
    scratch.run(&["new", "entry", "--kit"]).assert_refused(&["--kit needs --lane rank"]);
}

#[test]
fn a_ledgers_materials_past_their_limit_are_a_finding() {
    let scratch = Scratch::of_skill("");
    scratch.drain();
    let materials = walkdir::WalkDir::new(scratch.path("a/ledger/materials"))
        .min_depth(2)
        .into_iter()
        .next()
        .unwrap()
        .unwrap();
    std::fs::File::create(materials.path()).unwrap().set_len((2 << 30) + 1).unwrap();
    let ran = scratch.run(&["verify", "a"]);
    assert!(ran.code == Some(1) && ran.stdout.contains("2048 MiB"), "{}", ran.stdout);
}

#[test]
#[ignore = "needs --features bittensor"]
fn a_hotkey_file_past_its_limit() {
    let line = "commit text --plain --network local --netuid 1 --node ws://127.0.0.1:9 --hotkey-file hotkey";
    let scratch = Scratch::new();
    scratch
        .write("hotkey", " ".repeat(64 << 10) + "{}")
        .run(&Vec::from_iter(line.split(' ')))
        .assert_refused(&["hotkey", "64 KiB"]);
}
