//! A search competition through the command line.

use std::fs;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{CHALLENGER, KING, Ran, Scratch, in_repository, wait_until};

fn quick(scratch: &Scratch, line: &str) -> Ran {
    let words = line.split(' ').map(|word| match word {
        "KING" => KING,
        "CHALLENGER" => CHALLENGER,
        other => other,
    });
    scratch.command(&Vec::from_iter(words)).output().unwrap().into()
}

fn with_two_entries() -> Scratch {
    let scratch = Scratch::new();
    quick(&scratch, "init .");
    let settings = fs::read_to_string(scratch.path("dethrone.toml")).unwrap();
    scratch.write("dethrone.toml", settings.replace("\"paired\"", "\"higher\""));
    for line in ["submit KING --entrant alder", "submit CHALLENGER --entrant birch"] {
        let ran = quick(&scratch, line);
        assert_eq!(ran.code, Some(0), "{line}: {}", ran.stderr);
    }
    scratch
}

fn records(scratch: &Scratch) -> Vec<Value> {
    let index = fs::read_to_string(scratch.path("ledger/index-0000.jsonl")).unwrap();
    index.lines().filter_map(|line| line.parse().ok()).collect()
}

#[test]
fn a_competition_survives_kills_and_its_ledger_verifies() {
    let scratch = with_two_entries();
    let status = quick(&scratch, "status --json").json();
    assert_eq!((&status["king"], &status["queue"][1]["entrant"]), (&Value::Null, &json!("birch")));
    fs::copy(scratch.path("ledger/checkpoint"), scratch.path("early")).unwrap();

    let job = scratch.path("private/duels/6/epoch-1/jobs/challenger/x_search.json");
    let moments: [&dyn Fn() -> bool; 3] =
        [&|| records(&scratch).len() > 4, &|| records(&scratch).len() > 5, &|| job.exists()];
    for moment in moments {
        let mut run = scratch.command(&["run"]).stderr(Stdio::null()).spawn().unwrap();
        wait_until("the run gets there", moment);
        run.kill().unwrap();
        run.wait().unwrap();
        assert_eq!(quick(&scratch, "verify ledger").code, Some(0));
    }
    let saved = fs::read(&job).unwrap();
    let ran = scratch.run(&["run", "--drain", "--json", "--log-format", "json"]);
    assert!(ran.stderr.lines().all(|line| line.parse::<Value>().unwrap()["event"].is_string()));
    assert_eq!(fs::read(&job).unwrap(), saved);

    let records = records(&scratch);
    let kinds: Vec<_> = records.iter().map(|record| record["kind"].as_str().unwrap()).collect();
    assert_eq!(kinds.join(" "), "contract entry entry contract genesis deal round duel");
    let (duel, status) = (&records[7], ran.json());
    let (winner, folder) =
        if duel["dethroned"] == true { ("birch", CHALLENGER) } else { ("alder", KING) };
    assert_eq!(duel["dethroned"], duel["challenger_score"].as_f64() > duel["king_score"].as_f64());
    let digest = scratch.command(&["digest", folder]).output().unwrap().stdout;
    assert_eq!(
        status["king"],
        json!({"entrant": winner, "digest": String::from_utf8(digest).unwrap().trim()})
    );

    let key = status["public_key"].as_str().unwrap();
    let report = quick(
        &scratch,
        &format!("verify . --key {key} --checkpoint early --spec ledger/contract.json --json"),
    )
    .json();
    assert!(report["proven"].to_string().contains("evidence of 8 jobs"), "{report}");
    let secret = fs::read_to_string(scratch.path("signing.key")).unwrap();
    assert!(
        !(scratch.text_under("ledger") + &ran.stderr).contains(&secret.trim()[secret.len() - 30..])
    );

    let event =
        scratch.json(&format!("ledger/events/{}.json", records[6]["event_id"].as_str().unwrap()));
    let hash = event["detail"]["evidence"]["king"][0].as_str().unwrap();
    scratch.write(&format!("ledger/evidence/{}/{hash}.json.gz", &hash[..2]), "other evidence");
    let failed = quick(&scratch, "verify ledger");
    assert!(
        failed.code == Some(1) && failed.stdout.starts_with("record 7, evidence/"),
        "{}",
        failed.stdout
    );
}

#[test]
fn submit_screens_freezes_and_refuses() {
    let scratch = with_two_entries();
    let refused = |line| {
        let ran = quick(&scratch, line);
        assert_eq!(ran.code, Some(1), "{}", ran.stderr);
        ran.stdout
    };
    quick(&scratch, "new mine");
    assert!(refused("submit mine --entrant cedar").contains("duplicate of an entry by alder"));
    let source = fs::read_to_string(scratch.path("mine/agent.py")).unwrap();
    scratch.write("mine/agent.py", format!("{source}\nimport socket\n"));
    assert!(refused("submit mine --entrant cedar").contains("forbidden-import"));
    assert!(refused("submit mine --entrant Birch").contains("open entry"));
    scratch.write("mine/agent.py", format!("{source}\n# mine now\n"));
    assert!(refused("submit mine --entrant cedar").contains("[copy]"), "of the King to be");
    quick(&scratch, "submit mine --entrant <b>").assert_refused(&["--entrant", "letters"]);
    quick(&scratch, "submit mine --entrant cedar --arena mine").assert_refused(&["not an arena"]);
    quick(&scratch, "init .").assert_refused(&["already"]);

    assert_eq!(quick(&scratch, "withdraw birch").stdout, "birch is withdrawn.\n");
    assert_eq!(scratch.run(&["run", "--drain", "--json"]).json()["king"]["entrant"], "alder");
    scratch.write("mine/agent.py", format!("{source}\n# mine now\n"));
    assert!(refused("submit mine --entrant cedar").contains("[copy]"));
    scratch.write("mine/agent.py", format!("{source}\nMINE = int()\n"));
    assert_eq!(quick(&scratch, "submit mine --entrant cedar --json").json()["status"], "review");
    fs::remove_dir_all(scratch.path("mine")).unwrap();
    assert!(quick(&scratch, "status").stdout.contains("dethrone approve cedar"));
    assert_eq!(quick(&scratch, "approve cedar").code, Some(0));
    assert_eq!(scratch.run(&["run", "--drain", "--json"]).json()["queue"], json!([]));
    assert_eq!(quick(&scratch, "verify ledger --json").json()["duels"], 1);
}

#[test]
fn preflight_finds_every_fault_at_once() {
    let scratch = with_two_entries();
    assert_eq!(scratch.run(&["preflight", "--json"]).json()["ok"], true);
    let settings = "\u{feff}canery = true\r\n[search]\r\ncorpus = 'absent.jsonl'\r\nlatency = 'slow'\r\n\
                    [crown]\r\nrule = 'Strict'\r\n[rein]\r\nchampions = 2\r\n[reign]\r\nshares = [\r\n0.5,\r\n-1]\r\n";
    scratch.write("dethrone.toml", settings);
    fs::remove_dir_all(scratch.path("private/entries")).unwrap();
    let ran = scratch.run(&["preflight"]);
    assert_eq!(ran.code, Some(1));
    for fault in [
        "toml:1: unknown key `canery`",
        "mean `canary`?",
        "toml:4: ",
        "mean `strict`?",
        "mean `reign`?",
        "[reign]: each share",
        "absent.jsonl",
        "entry by birch",
        "8 error(s)",
    ] {
        assert!(ran.stdout.contains(fault), "{fault}: {}", ran.stdout);
    }
    assert_eq!(quick(&scratch, "run --drain").code, Some(2));
}

#[test]
fn a_judges_outage_parks_the_entry_and_crowns_nobody() {
    let scratch = with_two_entries();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let settings =
        format!("[search]\njudge_url = '{url}'\njudge_model = 'm'\n[queue]\ntries = 1\n");
    scratch.write("dethrone.toml", settings);
    assert!(scratch.run(&["preflight"]).stdout.contains("does not answer"));
    assert_eq!(scratch.run(&["run", "--drain"]).code, Some(3));
    let status = quick(&scratch, "status --json").json();
    assert_eq!(
        (&status["king"]["entrant"], &status["queue"][0]["fault"]),
        (&json!("alder"), &json!("provider"))
    );

    scratch.write("dethrone.toml", "");
    assert_eq!(quick(&scratch, "resume").code, Some(0));
    assert_eq!(scratch.run(&["run", "--drain", "--json"]).json()["queue"], json!([]));
    assert_eq!(
        records(&scratch).iter().filter(|record| record["kind"] == "void").count(),
        1,
        "another judge is another policy"
    );
    assert_eq!(quick(&scratch, "verify ledger --json").json()["duels"], 1);
}

#[test]
fn the_rules_commands_print_their_vectors() {
    let scratch = Scratch::new();
    let cases = |name: &str| {
        let text =
            fs::read_to_string(in_repository(&format!("crates/rules/tests/vectors/{name}.jsonl")))
                .unwrap();
        Vec::from_iter(text.lines().map(|line| line.parse::<Value>().unwrap()))
    };
    let check = |ran: Ran, case: &Value| match case["expected"]["error"].as_str() {
        Some(code) => {
            assert!(ran.code == Some(2) && ran.stderr.contains(code), "{code}: {}", ran.stderr)
        }
        None => {
            assert_eq!(dethrone_rules::compare::differences("", &ran.json(), &case["expected"]), [])
        }
    };
    for case in cases("sequential").into_iter().chain(cases("verdict")) {
        check(
            quick(
                scratch.write("case.json", case["input"].to_string()),
                "crown decide case.json --json",
            ),
            &case,
        );
    }
    for case in cases("deal") {
        let input = &case["input"];
        let options = [("duel-id", &input["duel_id"]), ("entropy", &input["entropy"])].into_iter();
        let options =
            options.chain(input["tasks"].as_array().unwrap().iter().map(|task| ("task", task)));
        let line: String = options
            .filter_map(|(name, value)| Some(format!(" --{name} {}", value.as_str()?)))
            .collect();
        check(quick(&scratch, &format!("deal --json --runs {}{line}", input["runs"])), &case);
    }
    let wide = json!({"params": {"alpha": 1}, "try": 1_000_000, "pairs": []}).to_string();
    assert!(
        quick(scratch.write("case.json", wide), "crown decide case.json --json")
            .stdout
            .contains("1000001000000000000000000")
    );
}

#[test]
fn calibrate_takes_assumed_or_recorded_scores() {
    let scratch = Scratch::new();
    let assumed = quick(&scratch, "crown calibrate --rule higher --reigns 2000 --json").json();
    assert!((0.46..0.54).contains(&assumed["copy"]["crowned"].as_f64().unwrap()), "{assumed}");
    let epochs = [0.49, 0.5, 0.51].map(|score| json!({"king": 0.5, "challenger": score}));
    scratch.write("epochs.json", json!({"epochs": epochs}).to_string());
    let recorded =
        quick(&scratch, "crown calibrate --rule margin --scores epochs.json --gains 0.05 --json")
            .json();
    assert_eq!(
        (&recorded["copy_in_twenty"], &recorded["gains"][0]["crowned"]),
        (&json!(0.0), &json!(1.0))
    );
    quick(&scratch, "crown calibrate --rule higher --alpha 0.1")
        .assert_refused(&["alpha does nothing"]);
}

/// Stored by a released version. It must open, whole, in every later one.
#[test]
fn a_ledger_in_format_1_verifies() {
    let ledger = in_repository("tests/ledgers/format-1").display().to_string();
    let report = Scratch::new().run(&["verify", &ledger, "--json"]).json();
    assert_eq!((&report["signed"], &report["duels"]), (&json!(true), &json!(2)), "{report}");
}

#[test]
fn a_mistyped_address_is_refused_wherever_one_is_given() {
    let (scratch, mistyped) = (Scratch::new(), "5GrwvaEF5zXb26Fz9rcQpDWS57CtERHpNehXCPcNoHGKutQZ");
    quick(&scratch, "init .");
    quick(&scratch, &format!("submit KING --entrant {mistyped}"))
        .assert_refused(&["--entrant", "checksum"]);
    quick(&scratch, &format!("bench prove KING --hotkey {mistyped}"))
        .assert_refused(&["--hotkey", "checksum"]);
    scratch.write("dethrone.toml", format!("lane = 'search'\nchain.hotkeys.alder = '{mistyped}'"));
    quick(&scratch, "run --drain").assert_refused(&["hotkeys.alder", "checksum"]);
}
