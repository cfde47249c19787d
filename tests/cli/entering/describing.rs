//! What a contest publishes about itself, and how an entrant's machine checks it.

use std::fs;

use super::{Contest, assert_says, ok};
use crate::server::Server;
use crate::support::Scratch;

const DESCRIBED: &str = "[contest]\ntitle = 'Skill <3'\ncontact = 'us@example.org'\ndescription = '../about.md'\npractice = '../suite'\n";

fn described() -> Contest {
    let contest = Contest::of_skill("");
    contest
        .operator
        .write("about.md", "\u{feff}# Aim\r\n\r\nBe *skilled*. <script>x()</script>\r\n")
        .write("suite/.env", "KEY=hidden");
    contest
        .operator
        .write("house/skill", "40")
        .set("rounds = 2\n", &format!("rounds = 2\n{DESCRIBED}"))
        .submit("house", "house");
    contest.operator.drain();
    contest
}

#[test]
fn with_no_practice_material_no_other_game_is_played() {
    let contest = Contest::of_skill("[contest]\ncontact = 'us@example.org'\n");
    let stranger = contest.skilled(10);
    for line in ["duel entry", "compare entry"] {
        assert_says(
            &stranger.fails(2, line),
            &["publishes no practice material", "us@example.org"],
        );
    }
    assert_says(&stranger.fails(2, "new mine"), &["publishes no starter"]);
    assert_says(&stranger.ok("check entry"), &["PASS", "it was not run"]);
    stranger.home.write("empty/other", "");
    assert_says(&stranger.fails(1, "check empty"), &["skill"]);
    assert_says(&contest.server.text("/rules.html"), &["publishes nothing to rehearse on"]);
}

#[test]
fn the_site_describes_the_contest_and_its_steps_can_be_followed() {
    let contest = described();
    let page =
        contest.server.ask("GET", "/rules.html", &format!("host: {}\r\n", contest.server.address));
    let page = String::from_utf8(page.body).unwrap();
    assert_says(
        &page,
        &[
            "About Skill &#60;3",
            "<h3>Aim</h3>",
            "<em>skilled</em>. &lt;script&gt;",
            "Contact: us@example.org",
        ],
    );
    assert!(!contest.operator.text_under("a/ledger").contains("hidden"));

    let (stranger, _run) = (contest.stranger(), contest.run());
    let steps = page.split("id=\"enter\"").nth(1).unwrap().split("</section>").next().unwrap();
    let commands = steps
        .split("<pre>")
        .skip(1)
        .flat_map(|block| block.split("</pre>").next().unwrap().lines());
    for command in commands.filter_map(|line| line.strip_prefix("dethrone ")) {
        let command = command.replace("CODE", &contest.invite());
        ok(stranger.home.run(&Vec::from_iter(command.split(' '))));
        stranger.home.write("my-entry/skill", "90");
    }
    assert_eq!(contest.operator.in_arena("status --json").json()["king"]["entrant"], "YOUR-NAME");
}

#[test]
fn consent_is_for_one_evaluator_and_an_altered_file_is_not_run() {
    let contest = described();
    let stranger = contest.skilled(90);
    assert_says(&stranger.ok("duel entry --trust-evaluator"), &["DETHRONED"]);
    stranger.ok("compare entry --epochs 2");
    assert_says(&stranger.fails(2, "duel entry --lane rank"), &["this arena's lane is units"]);

    let evaluator = fs::read_to_string(contest.operator.path("suite/evaluator.sh")).unwrap();
    let marked = format!("touch {}\n{evaluator}", stranger.home.path("ran").display());
    contest.operator.write("suite/evaluator.sh", &marked).drain();
    assert_says(&stranger.fails(2, "check entry"), &["--trust-evaluator"]);
    let name = dethrone_ledger::Shelf::Files.name(&dethrone_ledger::sha256(marked.as_bytes()));
    contest.operator.write(&format!("a/ledger/{name}"), marked.replace("touch", "TOUCH"));
    let other = contest.skilled(90);
    assert_says(
        &other.fails(1, "duel entry --trust-evaluator"),
        &["evaluator.sh", "not the file that its ledger names"],
    );
    assert_eq!(other.home.run(&["verify", &other.url]).code, Some(1));
    assert!(!stranger.home.path("ran").exists());
}

#[test]
fn another_key_or_an_older_history_at_a_known_address_is_refused() {
    let contest = Contest::of_skill("");
    let Contest { operator, server } = contest;
    let stranger = super::Stranger { home: Scratch::new(), url: server.url() };
    ok(operator.run(&["export", "old", "--arena", "a"]));
    operator.write("house/skill", "40").submit("house", "house");
    assert_eq!(stranger.run("status --json").json()["queue"][0]["signed"], false);
    ok(operator.run(&["init", "other"]));

    let address = server.address.clone();
    drop(server);
    for (arena, words) in
        [("old/ledger", "does not continue"), ("other", "now shows a ledger with the key")]
    {
        let _server = Server::start_at(&operator, arena, &address);
        assert_says(&stranger.fails(1, "status"), &[words]);
        assert_eq!(stranger.home.run(&["verify", &stranger.url]).code, Some(1));
    }
    assert_says(&stranger.fails(3, "status"), &["no connection could be made"]);
}

#[test]
fn settings_that_would_publish_a_secret_are_refused() {
    let operator = Scratch::new();
    operator
        .write(
            "beir/corpus.jsonl",
            "{\"_id\": \"d\", \"text\": \"a cat\"}\n{\"_id\": \"e\", \"text\": \"a dog\"}\n",
        )
        .write(
            "beir/queries.jsonl",
            "{\"_id\": \"1\", \"text\": \"cat\"}\n{\"_id\": \"2\", \"text\": \"dog\"}\n",
        )
        .write("beir/qrels/test.tsv", "1\td\t1\n2\te\t1\n");
    ok(operator.run(&["init", "a", "--lane", "rank", "--corpus", "beir"]));
    operator.set("# practice = \"practice\"", "practice = \"../beir\"");
    operator
        .in_arena("run --drain")
        .assert_refused(&["would publish 2 of the arena's private queries"]);
    for (old, new) in [("../beir", "."), (".", "signing.key"), ("signing.key", "..")] {
        operator.set(&format!("practice = {old:?}"), &format!("practice = {new:?}"));
        operator.in_arena("run --drain").assert_refused(&["the arena's own secrets"]);
    }
    assert!(!operator.path("a/ledger/files").exists());
}
