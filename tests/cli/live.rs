//! `duel --live` and `--judge`, against loopback providers.

use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

use dethrone_net::{Client, Network};
use dethrone_search::providers::Operation::{self, *};
use dethrone_search::providers::live::{Provider, Settings};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::fake::{Fake, Mischief, Request};
use crate::support::{CHALLENGER, KING, Ran, Scratch, number, wait_until};

const PROVIDERS: [&str; 4] = ["scrapingdog", "apify", "openai", "chutes"];
const SECRET: &str = "7c1e55d0";

/// A strong King and a weaker challenger. With seed 7 the challenger plays first.
fn live(scratch: &Scratch, fake: &Fake, more: &[&str]) -> Command {
    let source = include_str!("agents/thorough.py");
    scratch
        .write("strong/agent.py", source)
        .write("weak/agent.py", source.replace("RESULTS = 10", "RESULTS = 9"));
    let mut command = scratch.command(&[
        "duel",
        "strong",
        "weak",
        "--live",
        "--no-cache",
        "--parallel",
        "15",
        "--json",
    ]);
    for provider in PROVIDERS {
        let variable = format!("{}_API_KEY", provider.to_uppercase());
        command.arg(format!("--base-url={provider}={}", fake.url));
        command.env(format!("KING_{variable}"), format!("king-{provider}/{SECRET}"));
        command.env(variable, format!(" shared-{provider}/{SECRET}\n"));
    }
    command.args(more);
    command
}

fn run(mut command: Command) -> Ran {
    command.output().unwrap().into()
}

fn searches(requests: &[Request], owner: &str) -> usize {
    let is_search = |r: &&Request| matches!(r.operation, WebSearch | XSearch) && !r.is_control();
    requests.iter().filter(is_search).filter(|request| request.key.starts_with(owner)).count()
}

#[test]
fn a_judge_outage_on_the_kings_turn_defers_and_the_rerun_pays_only_for_what_is_missing() {
    let (scratch, fake, rulings) = (Scratch::new(), Fake::start(), AtomicUsize::new(0));
    // After the King's first job, which takes at most twelve rulings.
    fake.behave(move |r| {
        let aimed = r.operation == ChutesScore && r.key.starts_with("king");
        (aimed && rulings.fetch_add(1, Ordering::Relaxed) >= 12)
            .then_some(Mischief::Status(503, ""))
    });
    let deferred = run(live(&scratch, &fake, &["--seed", "7", "--out", "out"]));
    assert_eq!(deferred.code, Some(3), "{}", deferred.stderr);
    assert_eq!(serde_json::from_str::<Value>(&deferred.stdout).unwrap()["outcome"], "deferred");
    assert!(
        deferred.stderr.starts_with("The 8 job(s) to play can spend at most"),
        "{}",
        deferred.stderr
    );
    assert!(deferred.stderr.contains("chutes failed a control request"), "{}", deferred.stderr);
    let first = fake.take_requests();
    let turns: Vec<_> =
        first.iter().filter(|r| !r.is_control()).map(|r| r.key.starts_with("king")).collect();
    assert!(turns.is_sorted(), "the challenger's four jobs come before the King's");

    run(live(&scratch, &fake, &["--seed", "8", "--out", "out"]))
        .assert_refused(&["was paid for", "--out"]);

    fake.behave(|_| None);
    let decided = run(live(&scratch, &fake, &["--out", "out"]));
    let (result, second) = (decided.json(), fake.take_requests());
    assert_eq!([&result["outcome"], &result["seed"]], ["held", "7"]);
    assert!(number(&result["challenger"]["score"]) > 0.0);
    assert_eq!([searches(&second, "shared"), searches(&second, "king")], [0, 45]);
    let mut again = run(live(&scratch, &fake, &["--out", "out"])).json();
    assert_eq!(again["spent"]["requests"], 0);
    again["spent"] = result["spent"].clone();
    assert_eq!(again, result);
    assert!(fake.take_requests().is_empty());

    // The agents printed all that they were given, and the providers echoed keys in every reply.
    let everything = scratch.text_under("out")
        + &deferred.stdout
        + &deferred.stderr
        + &decided.stdout
        + &decided.stderr;
    assert!(everything.contains("api_key=[key]"));
    for leak in [SECRET, "PROVIDER SAYS", "mock_tweet", "noResults"] {
        assert!(!everything.contains(leak), "{leak} leaked");
    }
    assert_requests_are_as_documented(&first);
}

fn assert_requests_are_as_documented(requests: &[Request]) {
    let sent = |operation: Operation| {
        requests.iter().find(|r| r.operation == operation && !r.is_control()).unwrap()
    };
    let search = sent(WebSearch);
    let expected = json!({
        "api_key": format!("shared-scrapingdog/{SECRET}"), "query": search.query["query"], "results": "10",
        "country": "us", "language": "en", "page": "0", "domain": "google.com", "advance_search": "false",
    });
    assert_eq!(json!(search.query), expected);
    assert_eq!(sent(WebPageFetch).query["dynamic"], "false");
    for request in [sent(XSearch), sent(TweetRescrape)] {
        assert_eq!(request.path, "/v2/actors/CJdippxWmn9uRfooo/run-sync-get-dataset-items");
        assert!(
            request.query.keys().eq(["timeout"])
                && request.key.starts_with("shared-apify")
                && request.body["maxItems"].as_u64() >= Some(20)
        );
    }
    let settings = |operation| {
        let mut body = sent(operation).body.clone();
        body.as_object_mut().unwrap().remove("messages").unwrap();
        body
    };
    assert_eq!(
        settings(FinalSummary),
        json!({"model": "gpt-5.4-mini", "temperature": 0.0, "reasoning_effort": "none"})
    );
    let judge = json!({
        "model": "Qwen/Qwen3.5-397B-A17B-TEE", "temperature": 0.0001, "seed": 1234,
        "chat_template_kwargs": {"enable_thinking": false},
    });
    assert_eq!(settings(ChutesScore), judge);
}

#[test]
fn kill_9_loses_no_finished_job_and_an_unpaid_king_skips_its_jobs_and_loses() {
    let (scratch, fake) = (Scratch::new(), Fake::start());
    let arguments = ["--seed", "7", "--out", "out"];
    let mut duel = live(&scratch, &fake, &arguments).stderr(Stdio::null()).spawn().unwrap();
    wait_until("a job is saved", || {
        scratch.path("out/jobs/challenger/ai_search-fast.json").exists()
    });
    Ran::from(live(&scratch, &fake, &arguments).output().unwrap())
        .assert_refused(&["another duel"]);
    duel.kill().unwrap();
    duel.wait().unwrap();
    let saved = std::fs::read_dir(scratch.path("out/jobs/challenger")).unwrap().flatten();
    let saved = saved.filter(|file| file.path().extension().unwrap() == "json").count();

    fake.behave(|request| request.key.starts_with("king").then_some(Mischief::Status(402, "")));
    let rerun = live(&scratch, &fake, &arguments);
    // Requests that the killed duel had sent may still have been on their way.
    std::thread::sleep(std::time::Duration::from_millis(500));
    fake.take_requests();
    let (result, requests) = (run(rerun).json(), fake.take_requests());
    assert_eq!(searches(&requests, "shared"), 15 * (4 - saved));
    assert!(requests.iter().all(|r| !(r.key.starts_with("king") && r.operation == XSearch)));
    assert_eq!(result["king"]["credential_failure"]["cause"], "payment_required");
    assert_eq!((&result["outcome"], &result["king"]["score"]), (&json!("dethroned"), &json!(0.0)));
}

#[test]
fn a_refused_model_or_setting_is_named_before_anything_is_paid_for() {
    let (scratch, fake) = (Scratch::new(), Fake::start());
    fake.behave(|request| match request.body["model"].as_str()? {
        "retired" => Some(Mischief::Status(404, "model_not_found")),
        _ => request.body.get("top_k").map(|_| Mischief::Status(400, "top_k is not supported")),
    });
    for (option, words) in [
        (["--summary-model", "retired"], r#"refuses model = "retired""#),
        (["--judge-request", r#"{"top_k": 3}"#], "refuses top_k = 3"),
    ] {
        let ran = run(live(&scratch, &fake, &option));
        assert!(ran.code == Some(3) && ran.stderr.contains(words), "{}", ran.stderr);
        assert!(fake.take_requests().iter().all(Request::is_control));
    }
    let policy =
        |options: &[&str]| scratch.run(&[&["search", "policy", "--json"], options].concat()).json();
    assert_ne!(policy(&[]), policy(&["--summary-request", r#"{"temperature": 1}"#]));
}

#[tokio::test]
async fn videos_forums_and_later_result_pages_take_upstreams_routes() {
    let fake = Fake::start();
    let base_urls = Provider::ALL.map(|provider| (provider, fake.url.parse().unwrap())).into();
    let client = Client::new(Network::Isolated).unwrap();
    let providers = Settings { base_urls, ..Settings::default() }
        .services(&client, |_| SECRET.into())
        .providers;
    fake.behave(|request| (request.path == "/youtube/video").then_some(Mischief::Body("{}")));
    providers.fetch_page("https://youtu.be/aaaaaaaaaaa").await.unwrap();
    providers.fetch_page("https://www.reddit.com/r/bridges/comments/1/").await.unwrap();
    providers.web_search("bridge", 30).await.unwrap();
    let sent = fake.take_requests();
    assert_eq!((&*sent[0].path, &*sent[0].query["v"]), ("/youtube/video", "aaaaaaaaaaa"));
    assert_eq!(sent[1].query["url"], "https://old.reddit.com/r/bridges/comments/1/");
    assert_eq!(Vec::from_iter(sent[2..].iter().map(|request| &request.query["page"])), ["0", "1"]);
}

#[test]
fn missing_or_garbled_keys_are_refused_before_anything_is_sent() {
    let (scratch, fake) = (Scratch::new(), Fake::start());
    let mut keyless = live(&scratch, &fake, &[]);
    keyless.env_remove("APIFY_API_KEY").env("CHUTES_API_KEY", " ");
    run(keyless).assert_refused(&["APIFY_API_KEY, CHUTES_API_KEY"]);
    let mut garbled = live(&scratch, &fake, &[]);
    garbled.env("OPENAI_API_KEY", format!("{SECRET}\r\nx: y"));
    let refusal = run(garbled);
    refusal.assert_refused(&["OPENAI_API_KEY"]);
    assert!(!refusal.stderr.contains(SECRET) && fake.take_requests().is_empty());
}

#[test]
fn any_openai_compatible_server_can_judge_a_rehearsal() {
    let (scratch, fake) = (Scratch::new(), Fake::start());
    let arguments =
        ["--latency", "0", "--judge", &format!("{}/v1/", fake.url), "--judge-model", "small"];
    fake.behave(|_| Some(Mischief::Status(401, "")));
    let refused = scratch.run(&[&["duel", KING, CHALLENGER][..], &arguments].concat());
    assert!(refused.code == Some(3) && refused.stderr.contains("HTTP 401"), "{}", refused.stderr);

    fake.behave(|_| None);
    let result = scratch.duel(KING, CHALLENGER, &arguments);
    assert_eq!(result["labels"]["judge"], format!("small at {}/v1", fake.url));
    assert_eq!(result["challenger"]["pools"]["ai_search:fast"]["q_gate"], 1.0);
    assert!(
        fake.take_requests()
            .iter()
            .all(|request| request.body["model"] == "small" && request.key.is_empty())
    );
}

#[test]
fn paid_tasks_that_overlap_a_stall_are_played_again_on_record() {
    let (scratch, fake) = (Scratch::new(), Fake::start());
    let mut command = live(&scratch, &fake, &["--seed", "7", "--out", "out"]);
    let duel = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // Each task takes a second, so those that have searched are still running.
    wait_until("a task searches", || searches(&fake.take_requests(), "shared") > 0);
    kill_process(Pid::from_child(&duel), Signal::STOP).unwrap();
    std::thread::sleep(std::time::Duration::from_secs(2));
    kill_process(Pid::from_child(&duel), Signal::CONT).unwrap();

    let ran = Ran::from(duel.wait_with_output().unwrap());
    assert_eq!(ran.json()["outcome"], "held");
    assert!(ran.stderr.contains("again, since this machine stalled"), "{}", ran.stderr);
    let job = scratch.json("out/jobs/challenger/ai_search-fast.json")["played"]["evidence"].take();
    assert!(job["replays"].to_string().contains("this machine stalled"), "{}", job["replays"]);
}

#[test]
fn under_the_paired_rule_every_task_is_judged_and_the_estimate_says_so() {
    let (scratch, fake) = (Scratch::new(), Fake::start());
    let ran = run(live(&scratch, &fake, &["--rule", "paired", "--epochs", "1", "--seed", "7"]));
    assert_eq!(ran.json()["epochs"][0]["leads"].as_array().unwrap().len(), 15);
    assert!(ran.stderr.contains("360 judge calls"), "{}", ran.stderr);
    let rulings =
        fake.take_requests().iter().filter(|request| request.operation == ChutesScore).count();
    assert!((5 * 2 * 9..=370).contains(&rulings), "{rulings}");
}
