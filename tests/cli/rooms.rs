//! Sealed, attested duels from end to end.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use dethrone_ledger::Store;
use serde_json::{Value, json};

use crate::fake::Mischief;
use crate::staging::{Meddling, PROVIDERS, SECRET, Staging, key_of};
use crate::support::{Ran, Scratch, in_repository, wait_until};

/// How often the King's agent paid for the first task of a pool.
fn paid_for(requests: &[crate::fake::Request], pool: &str) -> usize {
    requests
        .iter()
        .filter(|request| {
            request
                .query
                .get("query")
                .is_some_and(|query| query.starts_with(&format!("{pool}-00 ")))
        })
        .count()
}

#[test]
fn two_sealed_entries_duel_in_a_room_and_no_key_is_seen_outside_it() {
    let staging = Staging::start();
    assert!(staging.succeed("preflight --arena arena").ends_with("READY.\n"));
    let seal = fs::read_to_string(staging.scratch.path("king/sealed_inference_key")).unwrap();
    staging.submit_both();
    let verdict = staging.verdict();
    assert!(
        verdict["dethroned"] == true && verdict["challenger_score"].as_f64() > Some(0.0),
        "{verdict}"
    );
    let summary = staging.succeed("verify arena/ledger");
    assert!(
        summary.contains("8 report(s) from a development room") && !summary.contains("re-roll"),
        "{summary}"
    );
    assert!(staging.succeed("explain arena/private/duels/6/epoch-1 fast-00").contains("fast-00"));

    let requests = staging.providers.take_requests();
    assert!(requests.iter().any(|request| request.key == key_of("king", "scrapingdog")));
    assert!(requests.iter().any(|request| request.key == key_of("challenger", "apify")));
    let store = Store::at(staging.scratch.path("arena/ledger"));
    let files = walkdir::WalkDir::new(store.root().join("evidence"))
        .into_iter()
        .flatten()
        .filter(|file| file.file_type().is_file());
    let evidence: String = files
        .map(|file| {
            String::from_utf8(store.evidence(&file.file_name().to_str().unwrap()[..64]).unwrap())
                .unwrap()
        })
        .collect();
    let public = evidence + &staging.scratch.text_under("arena/ledger");
    assert!(
        public.contains("boot_id")
            && !public.contains("a private print")
            && !public.contains(&seal)
    );
    let everything = public + &staging.scratch.text_under(".");
    assert!(
        everything.contains("a private print")
            && !everything.contains("4f9ac1d7e2b8")
            && !everything.contains(SECRET)
    );
}

#[test]
fn a_room_killed_mid_job_defers_and_no_finished_job_is_paid_for_twice() {
    let mut staging = Staging::start();
    staging.submit_both();
    let reached = Arc::new(AtomicBool::new(false));
    let flag = reached.clone();
    staging.providers.behave(move |request| {
        let is_last = request.query.get("query").is_some_and(|query| query.starts_with("deep-"));
        flag.fetch_or(is_last, Ordering::Relaxed);
        is_last.then_some(Mischief::Stall)
    });
    let mut run = staging
        .command("run --drain --arena arena")
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until("the King's third job begins", || reached.load(Ordering::Relaxed));
    staging.kill_room();
    assert_eq!(run.wait().unwrap().code(), Some(3));

    staging.providers.behave(|_| None);
    staging.start_room();
    staging.succeed("resume --arena arena");
    assert_eq!(staging.verdict()["dethroned"], true);
    let requests = staging.providers.take_requests();
    assert_eq!(["fast", "balanced"].map(|pool| paid_for(&requests, pool)), [1, 1]);
    assert!(
        staging.succeed("verify arena/ledger").contains("1 round(s) in which a room restarted")
    );
}

#[test]
fn an_altered_report_defers_and_the_real_one_is_fetched_without_paying_again() {
    let staging = Staging::start();
    staging.submit_both();
    staging.world.lock().unwrap().meddling = Meddling::AlterReports;
    assert!(staging.deferral().contains("report data"));

    let settings = fs::read_to_string(staging.scratch.path("arena/dethrone.toml")).unwrap();
    staging
        .scratch
        .write("arena/dethrone.toml", format!("{settings}[search]\nsummary_model = 'another'\n"));
    staging.run("run --drain --arena arena").assert_refused(&["would void", "--void-dealt"]);
    staging.configure("");

    staging.world.lock().unwrap().meddling = Meddling::None;
    staging.succeed("resume --arena arena");
    assert_eq!(staging.verdict()["dethroned"], true);
    assert_eq!(
        fs::read_to_string(staging.scratch.path("room.log")).unwrap().lines().count(),
        2 + 8,
        "two seals, and eight jobs"
    );
}

#[test]
fn an_edited_agent_fails_its_check_and_scores_zero() {
    let staging = Staging::start();
    let check = "check challenger --official --no-run";
    staging.succeed(check);
    staging
        .scratch
        .write("challenger/agent.py", format!("{}# edited\n", include_str!("agents/x_only.py")));
    let checked = staging.run(check);
    assert!(
        checked.code == Some(1) && checked.stdout.contains("differ: agent.py"),
        "{}",
        checked.stdout
    );
    staging.succeed("submit king --entrant king --arena arena");
    let submit = "submit challenger --entrant challenger --arena arena";
    assert!(staging.run(submit).stdout.contains("REFUSED: its sealed key is bound to other files"));
    staging.succeed(&format!("{submit} --skip-seal-check"));
    let verdict = staging.verdict();
    assert_eq!((&verdict["dethroned"], &verdict["challenger_score"]), (&json!(false), &json!(0.0)));
    assert!(
        staging.providers.take_requests().iter().all(|request| request.key.starts_with("king"))
    );
}

#[test]
fn an_unpaid_king_loses_but_an_outage_only_defers() {
    let staging = Staging::start();
    staging.submit_both();
    staging
        .providers
        .behave(|request| (request.path == "/google").then_some(Mischief::Status(503, "down")));
    assert!(staging.deferral().contains("scrapingdog failed a control request"));
    staging.providers.behave(|request| {
        request.key.starts_with("king").then_some(Mischief::Status(403, "no credit"))
    });
    staging.succeed("resume --arena arena");
    assert_eq!(staging.verdict()["dethroned"], true);
    let result = staging.scratch.json("arena/private/duels/6/epoch-1/duel.json");
    assert_eq!(result["king"]["credential_failure"]["cause"], "payment_required");
}

#[test]
fn flaw_6_the_audit_exposes_a_job_that_was_played_twice() {
    let staging = Staging::start();
    staging.submit_both();
    staging.world.lock().unwrap().meddling = Meddling::Reroll;
    staging.succeed("run --drain --arena arena");
    let audit = staging.run("verify arena/ledger");
    assert!(audit.code == Some(1) && audit.stdout.contains("a re-roll"), "{}", audit.stdout);
}

#[test]
fn the_audit_exposes_a_job_that_was_played_with_another_seal() {
    let staging = Staging::start();
    staging.submit_both();
    staging.world.lock().unwrap().meddling = Meddling::SwapSeals;
    staging.succeed("run --drain --arena arena");
    assert!(staging.run("verify arena/ledger").stdout.contains("the seal that the room was sent"));
}

#[test]
fn flaw_9_a_stale_king_has_a_grace_period_in_which_only_its_owner_can_reseal() {
    let mut staging = Staging::start();
    let [owner, _] = staging.seal("king");
    staging.succeed(&format!("submit king --entrant king --owner {owner} --arena arena"));
    staging.succeed("run --drain --arena arena");
    staging.world.lock().unwrap().sealing_secret = 2;
    staging.start_room();
    assert!(staging.run("preflight --arena arena").stdout.contains("its sealing key"));
    // The grace that was promised under the old key still holds.
    staging.configure("grace_hours = 0\n");
    let [_, strangers_proof] = staging.seal("challenger");
    staging.succeed("submit challenger --entrant challenger --arena arena");
    assert!(staging.deferral().contains("king has until"));

    staging.run("reseal king --arena arena").assert_refused(&["cannot be opened"]);
    let [_, proof] = staging.seal("king");
    staging.run("reseal king --arena arena").assert_refused(&["proof"]);
    staging
        .run(&format!("reseal king --proof {strangers_proof} --arena arena"))
        .assert_refused(&["proof"]);
    staging.succeed(&format!("reseal king --proof {proof} --arena arena"));
    staging.verdict();
    assert_eq!(paid_for(&staging.providers.take_requests(), "fast"), 1);
}

#[test]
fn flaw_9_after_the_grace_period_a_stale_king_scores_zero() {
    let mut staging = Staging::start();
    staging.succeed("submit king --entrant king --arena arena");
    staging.world.lock().unwrap().sealing_secret = 2;
    staging.start_room();
    staging.configure("grace_hours = 0\n");
    staging.seal("challenger");
    staging.succeed("submit challenger --entrant challenger --arena arena");
    assert_eq!(staging.verdict()["dethroned"], true);
    assert_eq!(paid_for(&staging.providers.take_requests(), "fast"), 0);
}

#[test]
fn an_official_arena_refuses_development_evidence_and_anything_left_out() {
    let staging = Staging::start();
    let key =
        staging.run(&format!("room inspect {} --json", staging.url)).json()["sealing_key"].take();
    let rooms =
        format!("mode = 'official'\n[rooms]\nurls = ['{}']\nsealing_key = {key}\n", staging.url);
    staging.scratch.write("arena/dethrone.toml", &rooms);
    let faults = staging.run("run --drain --arena arena").stderr;
    for lack in ["needs upstream", "needs questions", "needs scorer_policy_hash", "approved rooms"]
    {
        assert!(faults.contains(lack), "{lack}: {faults}");
    }

    let row = |number: usize| {
        json!({"id": number, "question": format!("Question {number}?"), "lane": (["news", "squad", "nq", "x"][number % 4])}).to_string() + "\n"
    };
    staging.scratch.write("rows.jsonl", (0..200).map(row).collect::<String>());
    staging.succeed("search questions snapshot rows.jsonl --out arena/development.jsonl");
    staging.succeed("search questions snapshot rows.jsonl --out arena/production.jsonl --kind upstream-snapshot");
    let policy = staging.run("search policy --json").json();
    let preflight = |pool: &str, scorer: &Value| {
        let search = format!(
            "upstream = 'absent'\nquestions = '{pool}.jsonl'\nscorer_policy_hash = {scorer}\nroute_policy_hash = {}",
            policy["route_policy_hash"]
        );
        staging.scratch.write(
            "arena/dethrone.toml",
            format!("{rooms}trust_room_host = ['{:064}']\n[search]\n{search}", 1),
        );
        staging.run("preflight --arena arena").stdout
    };
    assert!(
        preflight("development", &policy["scorer_policy_hash"]).contains("is a development pool")
    );
    assert!(preflight("production", &json!("other")).contains("scorer_policy_hash is other"));
    let faults = preflight("production", &policy["scorer_policy_hash"]);
    assert!(
        faults.contains("from the development platform") && faults.contains("absent/desearch"),
        "{faults}"
    );
}

#[test]
fn seal_checks_everything_local_first_and_writes_a_private_file() {
    let staging = Staging::start();
    let seal =
        |more: &str| staging.run(&format!("seal --room {} --bundle king {more}", staging.url));
    let path = staging.scratch.path("secret");
    staging.scratch.write("secret", "\u{feff} a-secret-key\r\n");
    seal("--provider one --key-file secret --no-verify").assert_refused(&["chmod 600"]);
    fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
    std::os::unix::fs::symlink(&path, staging.scratch.path("link")).unwrap();
    let measurement = format!("--provider one --key-file secret --measurement {:064}", 1);
    for (more, words) in [
        ("--provider one --key-file link --no-verify", "not a link"),
        ("--provider one --key-file secret", "no room is trusted"),
        (&measurement, "--trust-room-host"),
        ("--provider One --key-file secret --no-verify", "lowercase"),
        ("--provider one --key-file secret --key-env HOME --no-verify", "two sources"),
        ("--provider one --key-env a-secret-key --no-verify", "no variable"),
        ("--provider one --key-file secret --no-verify --out king/other", "outside"),
        ("--provider one --key-file secret --no-verify --out secret", "write over"),
        (
            "--provider one --key-file secret --allow-development",
            "--providers apify,chutes,openai,scrapingdog",
        ),
        ("--providers a,a --credential-profile p --no-verify", "twice"),
        ("--providers a --credential-profile p --key-file a=secret --no-verify", "16 to 8192"),
    ] {
        let ran = seal(more);
        ran.assert_refused(&[words]);
        assert!(!ran.stderr.contains("a-secret-key"));
    }
    staging
        .run("seal --room http://room.example --bundle king --provider one --no-verify")
        .stderr
        .find("https")
        .unwrap();
    let refused = seal(&format!("{measurement} --trust-room-host --out new"));
    assert!(
        refused.code == Some(1)
            && refused.stderr.contains("development")
            && !staging.scratch.path("new").exists()
    );

    staging.scratch.write("king/.DS_Store", "a dropping");
    assert!(
        seal("--provider one --key-file secret --no-verify --out new").stderr.contains("warning")
    );
    assert_eq!(
        fs::metadata(staging.scratch.path("new")).unwrap().permissions().mode() & 0o777,
        0o600
    );
    let key = dethrone_attest::seal::SealingKey::new([1; 32].into()).unwrap();
    let opened = key
        .open(
            &dethrone_attest::seal::Profile::Single,
            &fs::read_to_string(staging.scratch.path("new")).unwrap(),
        )
        .unwrap();
    assert_eq!(dethrone_net::ExposeSecret::expose_secret(&opened.keys["one"]), "a-secret-key");
    fs::remove_file(staging.scratch.path("king/.DS_Store")).unwrap();
    assert_eq!(opened.bundle_binding, staging.succeed("digest king").trim());
}

#[test]
#[ignore = "needs a Python with eciespy, in PYTHON_WITH_PACKAGES"]
fn seals_interoperate_with_eciespy_in_both_directions() {
    let staging = Staging::start();
    let script = "import ecies, pathlib; path = pathlib.Path('king/sealed_inference_key'); key = ecies.keys.PrivateKey('secp256k1', bytes([1] * 32)); \
                  text = ecies.decrypt(key.to_hex(), bytes.fromhex(path.read_text())); print(text.decode()); \
                  path.write_text(ecies.encrypt(key.public_key.to_hex(True), text.replace(b'king-', b'theirs-')).hex())";
    let mut python = Command::new(std::env::var("PYTHON_WITH_PACKAGES").unwrap());
    let opened = Ran::from(
        python.args(["-c", script]).current_dir(staging.scratch.path("")).output().unwrap(),
    )
    .json();
    assert!(
        PROVIDERS
            .iter()
            .all(|provider| opened["credentials"][provider]["api_key"] == key_of("king", provider))
    );
    staging.submit_both();
    staging.verdict();
    assert!(
        staging
            .providers
            .take_requests()
            .iter()
            .any(|request| request.key == key_of("theirs", "scrapingdog"))
    );
}

#[test]
#[ignore = "needs ../shared/data"]
fn real_hardware_passes_attest_verify_and_then_the_policy_that_it_printed() {
    let scratch = Scratch::new();
    std::os::unix::fs::symlink(in_repository("../shared/data/attestation"), scratch.path("data"))
        .unwrap();
    let verify = |name: &str, at: u64, more: &str| {
        let line = format!(
            "attest verify data/{name}.quote.bin --collateral data/{name}.collateral.json --at {at} {more}"
        );
        scratch.run(&Vec::from_iter(line.split_whitespace()))
    };
    let (then, log) = (1_774_955_796, "--event-log data/dstack_full_v4.event_log.json");
    let policy = verify(
        "dstack_full_v4",
        then,
        &format!("{log} --compose data/dstack_full_v4.app_compose.json"),
    )
    .stdout;
    scratch.write("ours.toml", &policy).write("other.toml", policy.replace("local-sgx", "kms"));
    assert_eq!(
        verify("dstack_full_v4", then, &format!("{log} --policy ours.toml --json")).json()["status"],
        "UpToDate"
    );
    assert_eq!(verify("dstack_full_v4", then, &format!("{log} --policy other.toml")).code, Some(1));
    assert_eq!(verify("dstack_full_v4", then + 31 * 24 * 3600, "").code, Some(1));
    assert_eq!(verify("sgx_v3", 1_750_416_971, "").code, Some(1));
}

#[test]
fn a_room_judges_every_task_under_the_paired_rule() {
    let staging = Staging::start();
    staging.configure("[crown]\nrule = 'paired'\nrounds = 1");
    staging.submit_both();
    let event = staging.scratch.event("arena", &staging.verdict());
    // Only the X pool is answered, and a tenth of a score proves nothing in one epoch.
    assert_eq!(
        (&event["verdict"]["reason"], &event["verdict"]["units"]),
        (&json!("max_units"), &json!(15))
    );
    let leads = event["units"][0]["leads"].as_array().unwrap();
    assert!(leads.len() == 15 && leads.iter().all(|lead| lead.as_i64() > Some(0)), "{leads:?}");
}
