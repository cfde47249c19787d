//! Whole outputs, so that no change to what users see goes unnoticed.
//!
//! After a change that is meant, run these with `INSTA_UPDATE=always`, and read the difference.

use std::fs;

use crate::stored::unpacked;
use crate::support::Scratch;

/// What depends on the moment or the machine, and what stands for it.
const VARYING: [(&str, &str); 11] = [
    (r"(landlock|brokered-opens)\+seccomp", "[confinement]"),
    (r"it spent \$[0-9.]+", "it spent [as much as its tasks had begun]"),
    (r"(?s)<style>.*?</style>", "<style/>"),
    (r"sha256-[A-Za-z0-9+/=]+", "sha256-[style]"),
    (r#""time": "[^"]+""#, r#""time": "[now]""#),
    (r"Disk: .*", "Disk: [sizes]"),
    (r#"(?s)"disk": \{.*?\}"#, r#""disk": "[sizes]""#),
    (r#"(heartbeat was at |"heartbeat": ")[0-9TZ:-]+"#, "$1[a moment]"),
    (r"as of [^<]* UTC", "as of [now]"),
    (r"(Reigning for|Began|Settled) \d[^,<]*", "$1 [a while]"),
    (r#"(?s)<section id="reigns">.*?</section>"#, "[reigns, drawn up to now]"),
];

/// A page's middle is left out past this, since its many tasks are all drawn alike.
const PAGE_LINES: usize = 260;

#[track_caller]
fn assert_snapshot(name: &str, text: &str) {
    insta::with_settings!({filters => VARYING, omit_expression => true, prepend_module_to_snapshot => false}, {
        insta::assert_snapshot!(name, text);
    });
}

/// Each command line, with its output and exit code.
fn transcript(scratch: &Scratch, lines: &[&str]) -> String {
    let run = |line: &&str| {
        let ran = scratch.run(&Vec::from_iter(line.split(' ')));
        format!("$ dethrone {line}\n{}{}[exit {}]\n\n", ran.stdout, ran.stderr, ran.code.unwrap())
    };
    String::from_iter(lines.iter().map(run)).replace(scratch.path("").to_str().unwrap(), "")
}

fn pages(scratch: &Scratch, folder: &str, names: &[&str]) -> String {
    let page = |name: &&str| {
        let text = fs::read_to_string(scratch.path(&format!("{folder}/{name}"))).unwrap();
        let mut lines = Vec::from_iter(text.lines());
        let body = text.rsplit("</style>").next().unwrap();
        let hash = dethrone_ledger::sha256(body.replace("brokered-opens", "landlock").as_bytes());
        let omission = format!("[more lines; the page's SHA-256 is {hash}]");
        if lines.len() > PAGE_LINES && !name.contains("index") && !name.contains("status") {
            lines.splice(PAGE_LINES - 20..lines.len() - 20, [&*omission]);
        }
        format!("==== {name}\n{}\n", lines.join("\n"))
    };
    names.iter().map(page).collect()
}

/// `docs/commands.md` has every other command's help, and `docs/settings.md` each lane's settings.
#[test]
fn the_help_is_grouped_by_reader_and_by_lane() {
    assert_snapshot("help", &transcript(&Scratch::new(), &["--help", "demo -h"]));
}

#[test]
fn each_lanes_starter() {
    let lines =
        ["search", "rank", "units", "bench"].map(|lane| format!("new my-{lane} --lane {lane}"));
    assert_snapshot(
        "starters",
        &transcript(&Scratch::new(), &lines.each_ref().map(String::as_str)),
    );
}

#[test]
fn a_search_duel() {
    // A failed call would put a traceback in the report, which each version of Python lays out differently.
    let lines = [
        "duel duels/king duels/challenger --seed 7 --failure-rate 0 --out duels/finished",
        "duel duels/king duels/challenger --seed 7 --failure-rate 0 --epochs 2",
        "explain duels/finished",
        "explain duels/finished fast-03",
        "explain duels/finished x_search-00 --side king --json",
        "explain duels/unfinished",
        "check duels/challenger --king duels/king",
        "check duels/king --king duels/king --official --json",
        "digest duels/king",
    ];
    let scratch = unpacked("duels");
    assert_snapshot(
        "search-duel",
        &(transcript(&scratch, &lines) + &pages(&scratch, "duels/finished", &["report.html"])),
    );
}

#[test]
fn a_rank_duel() {
    let lines = [
        "demo --lane rank --seed 7 --seeds 4 --out out --scorecard card.md",
        "demo --lane rank --seed 7 --seeds 4 --json",
        "explain out",
        "explain out abstention-01",
        "new kit --lane rank --kit",
        "check kit --lane rank --seeds 2",
    ];
    let scratch = Scratch::new();
    assert_snapshot(
        "rank-duel",
        &(transcript(&scratch, &lines) + &pages(&scratch, ".", &["card.md", "out/report.html"])),
    );
}

#[test]
fn a_units_duel() {
    let lines = [
        "demo --lane units --seed 7 --rule margin --rounds 2 --out out",
        "demo --lane units --seed 7 --rule margin --rounds 2 --out out --json",
        "explain out",
        "new mine --lane units",
        "check mine --lane units",
    ];
    assert_snapshot("units-duel", &transcript(&Scratch::new(), &lines));
}

#[test]
fn a_bench_demo() {
    assert_snapshot("bench-demo", &transcript(&Scratch::new(), &["demo --lane bench --seed 7"]));
}

#[test]
fn each_lanes_arena_and_its_pages() {
    for lane in ["search", "rank", "units", "bench"] {
        let scratch = unpacked(lane);
        let lines =
            ["status", "status --json", "preflight", "weights --dry-run", "season", "export site"];
        let lines = lines.map(|line| format!("{line} --arena {lane}"));
        let mut text = transcript(&scratch, &lines.each_ref().map(String::as_str));
        text += &transcript(&scratch, &[&format!("verify {lane}")]);
        assert_snapshot(&format!("{lane}-arena"), &text);

        let kind = if lane == "bench" { "epoch" } else { "duel" };
        let seq = &scratch.records(lane, kind).pop().unwrap()["seq"];
        let [page, json, entry] = [
            format!("{kind}/{seq}.html"),
            format!("api/{kind}/{seq}.json"),
            format!("entry/{seq}.html"),
        ];
        let mut names = vec![
            "index.html",
            "api/status.json",
            "rules.html",
            "history/1.html",
            "entrants/1.html",
            &page,
            &json,
        ];
        names.extend((kind == "duel").then_some(&*entry));
        assert_snapshot(&format!("{lane}-pages"), &pages(&scratch, "site", &names));
    }
}

#[test]
fn common_errors() {
    let scratch = unpacked("rank");
    scratch.run(&["init", "typos"]);
    scratch.write("typos/dethrone.toml", "lane = 'search'\ncanry = true\n[rank]\npool = 5\n[search]\nlatncy = 1\n[crown]\nrule = 'best'");
    scratch.run(&["init", "laneless"]);
    scratch.write("laneless/dethrone.toml", "lane = 'serch'\n[search]\nlatency = 1\n");
    scratch.write("empty/notes.txt", "").write("broken/agent.py", "def (");
    let lines = [
        "duel missing missing",
        "duel empty empty",
        "duel empty empty --lane rank",
        "duel empty empty --lane bench",
        "duel empty empty --pool 5",
        "duel empty empty --lane rank --live",
        "duel broken broken --corpus missing.json",
        "demo --lane chess",
        "demo --tasks 8",
        "verify rank --gpqa gpqa.csv",
        "check broken --no-run",
        "explain empty",
        "new empty",
        "init rank",
        "status --arena empty",
        "verify empty",
        "run --arena typos",
        "run --arena laneless",
        "preflight --arena typos",
        "submit empty --entrant a/b --arena rank",
        "submit empty --entrant elm --arena rank",
        "withdraw nobody --arena rank",
        "approve cedar --arena rank",
        "withdraw dogwood --arena rank",
        "bench verify --arena rank",
    ];
    assert_snapshot("errors", &transcript(&scratch, &lines));
}
