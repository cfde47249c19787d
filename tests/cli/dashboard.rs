//! `serve` and `export`.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::browser::Browser;
use crate::server::Server;
use crate::support::{KING, Scratch, in_repository, wait_until};

/// In the published store, the duel in which `dogwood` is crowned.
const EVENT: &str = "events/64c44bab5d5afea3af523e0502fd1c4891ced2800c2bcf6ae14db99752bd1a29.json";
const SIGNED: &str = "tests/ledgers/format-1";
const HOSTILE: &str = "<img id=planted src=x onerror=alert(1)>";

/// With a copy of a store in `store`.
fn holding(store: &str) -> Scratch {
    let scratch = Scratch::new();
    assert!(
        Command::new("cp")
            .arg("-R")
            .arg(in_repository(store))
            .arg(scratch.path("store"))
            .status()
            .unwrap()
            .success()
    );
    scratch
}

fn published() -> Scratch {
    holding("crates/arena/tests/store")
}

fn with_a_hostile_name() -> Scratch {
    let scratch = published();
    for name in ["index-0000.jsonl", "champions.json", "queue.json", EVENT]
        .map(|name| format!("store/{name}"))
    {
        let text = fs::read_to_string(scratch.path(&name)).unwrap();
        scratch.write(
            &name,
            text.replace("dogwood", HOSTILE)
                .replace("hazel", HOSTILE)
                .replace("place_fan", HOSTILE),
        );
    }
    scratch
}

fn succeed(scratch: &Scratch, line: &str) {
    let ran = scratch
        .command(&Vec::from_iter(
            line.split(' ').map(|word| if word == "KING" { KING } else { word }),
        ))
        .output()
        .unwrap();
    assert!(ran.status.success(), "{line}: {ran:?}");
}

#[test]
fn a_published_store_is_shown_with_its_clips_and_hostile_names_are_text() {
    let scratch = with_a_hostile_name();
    let server = Server::start(&scratch, "store");
    let status = server.json("/api/status.json");
    assert_eq!(
        (&status["king"]["entrant"], &status["king"]["defences"], &status["queue"][1]["reason"]),
        (&json!(HOSTILE), &json!(1), &json!("1 ahead of it."))
    );
    let filter = format!(
        "/history?entrant={}",
        HOSTILE.replace(' ', "+").replace('<', "%3C").replace('>', "%3E")
    );
    let found = server
        .ask("GET", &filter, "")
        .head
        .lines()
        .find_map(|line| Some(format!("/{}", line.strip_prefix("location: ")?)))
        .unwrap();
    for path in
        ["/", "/history/1.html", "/entrants/1.html", "/duel/3.html", &found, &format!("{filter}x")]
    {
        let page = server.text(path);
        assert!(page.contains("id=planted") && !page.contains("<img"), "{path}");
    }
    assert_eq!(
        server.json(&format!("/api{}", found.replace(".html", ".json")))["records"]
            .as_array()
            .unwrap()
            .len(),
        4
    );

    let duel = server.text("/duel/3.html");
    assert!(duel.contains("a lead of 3 points wins") && duel.contains("<tr class=\"void"));
    let clip = duel.split("src=\"..").nth(1).unwrap().split('"').next().unwrap();
    let (whole, part) =
        (server.ask("GET", clip, ""), server.ask("GET", clip, "Range: bytes=2-5\r\n"));
    assert_eq!((part.status, &*part.body), (206, &whole.body[2..6]));
    assert!(whole.head.contains("video/mp4") && whole.head.contains("default-src 'none'"));
}

#[test]
fn nothing_outside_the_ledger_is_served() {
    let scratch = Scratch::new();
    succeed(&scratch, "init .");
    succeed(&scratch, "submit KING --entrant alder");
    let (hash, server) = ("a".repeat(64), Server::start(&scratch, "."));
    scratch.write("ledger/notes.txt", "private").write(&format!("outside/{hash}.mp4"), "private");
    symlink("../../signing.key", scratch.path(&format!("ledger/events/{hash}.json"))).unwrap();
    symlink("../dethrone.toml", scratch.path("ledger/spec.json")).unwrap();
    fs::create_dir(scratch.path("ledger/media")).unwrap();
    symlink("../../outside", scratch.path("ledger/media/aa")).unwrap();
    let links = [format!("/ledger/events/{hash}.json"), format!("/ledger/media/aa/{hash}.mp4")];
    let paths = "/signing.key /dethrone.toml /../signing.key /ledger/../signing.key /ledger/%2e%2e/signing.key /ledger/..%2fsigning.key \
                 /ledger//etc/passwd /ledger/events/../../signing.key /ledger/validator/../../x.json /ledger/ /ledger/events /private/entries \
                 /ledger/notes.txt /ledger/spec.json /duel/2.html /entry/2.html /history/0.html /history/2.html /duel/99999999999999999999.html";
    for path in paths.split_whitespace().chain(links.iter().map(String::as_str)) {
        assert_eq!(server.ask("GET", path, "").status, 404, "{path}");
    }
    assert_eq!(server.ask("POST", "/", "Content-Length: 0\r\n").status, 405);
    assert_eq!(
        server.text("/ledger/checkpoint"),
        fs::read_to_string(scratch.path("ledger/checkpoint")).unwrap()
    );
    assert_eq!(server.json("/health"), json!({"ok": true, "running": false, "heartbeat": null}));
    assert!(server.text("/metrics").contains("dethrone_queue_depth{state=\"waiting\"} 1\n"));

    scratch.run(&["export", "site"]).assert_refused(&["symbolic link", "cp -rL"]);
    for link in [&format!("events/{hash}.json"), "spec.json", "media/aa"] {
        fs::remove_file(scratch.path(&format!("ledger/{link}"))).unwrap();
    }
    succeed(&scratch, "export site");
    let everything = server.text("/ledger.tar") + &scratch.text_under("site");
    assert!(everything.contains("local/alder") && !everything.to_lowercase().contains("private"));
    scratch.run(&["export", "outside"]).assert_refused(&["holds other files"]);
    scratch.run(&["export", "ledger/site"]).assert_refused(&["inside the ledger"]);
    scratch.run(&["export", "new/../outside"]).assert_refused(&["not found"]);
}

#[test]
fn an_export_mends_its_own_copy_and_never_replaces_a_longer_history() {
    let scratch = holding(SIGNED);
    succeed(&scratch, "export site --arena store");
    let files = walkdir::WalkDir::new(scratch.path("site/ledger/evidence")).min_depth(2);
    let evidence = files.into_iter().next().unwrap().unwrap();
    fs::write(evidence.path(), vec![0; evidence.metadata().unwrap().len() as usize]).unwrap();
    succeed(&scratch, "export site --arena store");
    scratch.write("store/index-0000.jsonl", "");
    scratch.run(&["export", "site", "--arena", "store"]).assert_refused(&["does not continue"]);
    succeed(&scratch, "verify site/ledger");
}

#[test]
fn what_a_copy_lacks_is_a_notice_and_never_a_false_statement() {
    let scratch = holding(SIGNED);
    let server = Server::start(&scratch, "store");
    fs::remove_dir_all(scratch.path("store/evidence")).unwrap();
    assert!(server.text("/duel/13.html").contains("Not known, since evidence cannot be read"));
    for name in ["champions.json", "contract.json"] {
        fs::remove_file(scratch.path(&format!("store/{name}"))).unwrap();
        assert!(server.text("/").contains(&format!("{name} is missing")));
    }
    assert!(!server.text("/").contains("burned") && !server.text("/").contains("published-format"));
    let index = fs::read_to_string(scratch.path("store/index-0000.jsonl")).unwrap();
    scratch.write("store/index-0000.jsonl", String::from_iter(index.split_inclusive('\n').take(6)));
    assert!(server.json("/api/status.json")["notices"][2].as_str().unwrap().contains("index"));
    assert!(server.text("/metrics").contains("dethrone_damaged_files 3\n"));
}

#[test]
fn a_canary_is_no_defence() {
    let scratch = holding(SIGNED);
    let index = fs::read_to_string(scratch.path("store/index-0000.jsonl")).unwrap();
    let canaries = index.replace("\"canary\":false", "\"canary\":true");
    scratch.write(
        "store/index-0000.jsonl",
        canaries.replace("\"dethroned\":true", "\"dethroned\":false"),
    );
    let server = Server::start(&scratch, "store");
    assert!(server.text("/").contains("birch plays alder in a canary"));
    assert_eq!(server.json("/api/status.json")["king"]["defences"], 0);
}

#[test]
fn damage_becomes_a_notice_and_a_growing_or_replaced_index_is_followed() {
    let scratch = published();
    let (server, event) = (Server::start(&scratch, "store"), format!("store/{EVENT}"));
    for damage in ["{", "[]", "{\"units\": 7}"] {
        scratch.write(&event, damage);
        assert!(server.text("/duel/3.html").contains("is damaged in this copy"));
    }
    fs::remove_file(scratch.path(&event)).unwrap();
    assert!(server.text("/duel/3.html").contains("is missing from this copy"));
    scratch
        .write("store/queue.json", "?")
        .write("store/running.json", r#"{"phase": "evaluating", "progress": [1]}"#);
    assert!(server.text("/").contains("queue.json is damaged"));

    let index = fs::read_to_string(scratch.path("store/index-0000.jsonl")).unwrap();
    let last = index.lines().last().unwrap().to_owned() + "\n";
    scratch
        .write("store/index-0000.jsonl", format!("{index}junk\n{}", last.repeat(993)))
        .write("store/index-0001.jsonl", last.repeat(10));
    let page = server.json("/api/history/2.json");
    assert_eq!((&page["pages"], &page["records"][0]["seq"]), (&json!(21), &json!(960)));
    assert!(server.text("/history/21.html").contains("Part of the index is damaged"));
    fs::remove_file(scratch.path("store/index-0001.jsonl")).unwrap();
    scratch.write("store/index-0000.jsonl", index.lines().next().unwrap());
    assert_eq!(server.json("/api/status.json")["king"]["entrant"], "alder");
}

#[test]
fn an_export_has_the_servers_pages_no_dead_link_and_a_ledger_that_verifies() {
    for store in ["crates/arena/tests/store", SIGNED] {
        let scratch = holding(store);
        let server = Server::start(&scratch, "store");
        for _ in ["new", "again"] {
            succeed(&scratch, "export site --arena store");
        }
        let files = walkdir::WalkDir::new(scratch.path("site"))
            .into_iter()
            .flatten()
            .map(|file| file.into_path());
        let pages = Vec::from_iter(
            files.filter(|path| path.extension().is_some_and(|kind| kind == "html")),
        );
        assert!(pages.len() > 10);
        for path in pages {
            let (page, name) = (
                fs::read_to_string(&path).unwrap(),
                path.strip_prefix(scratch.path("site")).unwrap().display().to_string(),
            );
            for link in page
                .split("href=\"")
                .skip(1)
                .chain(page.split("src=\"").skip(1))
                .map(|rest| rest.split(['"', '#']).next().unwrap())
            {
                assert!(path.parent().unwrap().join(link).exists(), "{name} links to {link}");
            }
            assert!(!page.contains("role=\"alert\""), "{name}");
            if name.starts_with("duel/") || name == "rules.html" {
                assert_eq!(server.text(&format!("/{name}")), page);
            }
        }
        scratch.write("download.tar", server.ask("GET", "/ledger.tar", "").body);
        assert!(
            Command::new("tar")
                .args(["-xf", "download.tar"])
                .current_dir(scratch.path(""))
                .status()
                .unwrap()
                .success()
        );
        ["verify ledger", "verify site/ledger"].iter().for_each(|line| succeed(&scratch, line));
    }
}

#[test]
#[ignore = "needs chromium and chromedriver on PATH"]
fn in_a_browser_a_duel_goes_from_queue_to_crown_and_hostile_text_stays_text() {
    let scratch = Scratch::new();
    succeed(&scratch, "init .");
    scratch.write("dethrone.toml", "crown.rule = 'higher'");
    let (server, browser) = (Server::start(&scratch, "."), Browser::start());
    let home = format!("http://{}/", server.address);
    browser.open(&home);
    assert_eq!(browser.text("h1"), "The throne is empty");

    // The King earns nothing, and the challenger earns in one pool, computing for long enough to be watched.
    let challenger = include_str!("agents/x_only.py")
        .replace("1.01)", "1.01); sum(range(5 * 10**7))")
        + &format!("# {HOSTILE}\n");
    // It passes its trial run, which plays a pool's first task.
    let first = "if synapse.task_id.endswith('-00'): return __import__('kata_sn22_sdk').XSearchResult()\n        raise";
    let king = include_str!("agents/hostile.py").replace("raise", first);
    for (entrant, source) in [("alder", &king), ("birch", &challenger)] {
        succeed(&scratch, &format!("new {entrant}"));
        scratch.write(&format!("{entrant}/agent.py"), source);
        succeed(&scratch, &format!("submit {entrant} --entrant {entrant}"));
    }
    browser.open(&home);
    assert!(
        browser.text("#queue").contains("birch waiting\n1 ahead of it."),
        "{}",
        browser.text("#queue")
    );
    let mut run = scratch
        .command(&["run", "--drain"])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    // The page refreshes itself.
    wait_until("the duel shows", || browser.text("#running").contains("of 120 tasks are played"));
    wait_until("the crown shows", || browser.text("h1") == "birch");
    assert!(run.wait().unwrap().success());

    browser.open(&format!("{home}?still"));
    browser.click(".lead a");
    assert_eq!(browser.text("h1"), "birch dethrones alder");
    browser.evaluate("[...document.querySelectorAll('#tasks a')].find(link => link.innerText.startsWith('fast')).click()");
    assert!(browser.text(".task:target").contains("<script>document.title='ran'</script>"));
    browser.assert_inert();
    browser.click(".task:target nav a");
    browser.click(".card.challenger .hint a");
    let diff = browser.text("#diff");
    assert!(
        diff.contains(&format!("+ # {HOSTILE}")) && diff.contains("- class Hostile(Agent):"),
        "{diff}"
    );
    browser.assert_inert();

    let names = with_a_hostile_name();
    succeed(&names, "export site --arena store");
    for page in ["index.html", "duel/3.html", "entrants/1.html"] {
        browser.open(&format!("file://{}", names.path(&format!("site/{page}")).display()));
        assert!(browser.text("main").contains(HOSTILE));
        assert_eq!(
            browser.evaluate(
                "[document.querySelectorAll('img').length, getComputedStyle(document.body).margin]"
            ),
            json!([0, "0px"])
        );
    }
}
