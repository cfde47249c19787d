//! What an inbox refuses, and that a refusal costs other entrants nothing.

use std::io::Write;

use dethrone_bundle::Bundle;
use dethrone_inbox::{Ask, Order, Request, Upload};
use dethrone_ledger::{PublicKey, SigningKey};
use dethrone_protocol::{EntrantSignature, Statement};
use serde_json::{Value, json};

use super::{Contest, assert_says, ok};
use crate::server::{Page, Server};

const OPEN: &str = "[inbox]\nregistration = 'open'\n";

impl Contest {
    /// The body of an upload of `files` by a new key, with `change` made before it is signed.
    fn upload(&self, entrant: &str, files: &Bundle, change: impl FnOnce(&mut Request)) -> Vec<u8> {
        let key = SigningKey::generate().unwrap();
        let arena: PublicKey = self.server.json("/ledger/manifest.json")["signed"]["key"]
            .as_str()
            .unwrap()
            .parse()
            .unwrap();
        let sign = |statement| EntrantSignature::new(&key, &arena, entrant, statement, 1);
        let digest = files.digest();
        let order =
            Order::Enter { signed: sign(Statement::Enter(&digest)), digest: digest.clone() };
        let mut request = Request {
            arena: arena.to_string(),
            entrant: entrant.into(),
            key: key.public().to_string(),
            challenge: self.server.json("/inbox")["challenge"].as_str().unwrap().into(),
            invitation: None,
            ask: Ask::Send(Upload {
                order,
                files: files.listing(),
                registration: sign(Statement::Register),
            }),
        };
        change(&mut request);
        request
            .sign(&key)
            .into_iter()
            .chain(files.files().flat_map(|(_, content)| content.to_vec()))
            .collect()
    }

    /// The status of the reply to `body`, and its reason.
    fn post(&self, body: &[u8]) -> (u16, String) {
        let mut stream =
            self.server.begin("POST", "/inbox", &format!("content-length: {}\r\n", body.len()));
        let _ = stream.write_all(body);
        reply(Page::read(stream))
    }
}

fn reply(page: Page) -> (u16, String) {
    let body: Value = serde_json::from_slice(&page.body).unwrap();
    (page.status, body["reason"].as_str().unwrap_or_default().into())
}

fn skill(skill: &str) -> Bundle {
    Bundle::from_iter([("skill", skill)])
}

fn files(request: &mut Request) -> &mut Vec<dethrone_bundle::Attachment> {
    let Ask::Send(upload) = &mut request.ask else { unreachable!() };
    &mut upload.files
}

#[test]
fn a_name_belongs_to_its_key_until_the_operator_rebinds_or_bans_it() {
    let contest = Contest::of_skill(OPEN);
    let (alder, thief) = (contest.skilled(10), contest.skilled(20));
    alder.ok("submit entry --entrant alder");
    for is_recorded in [false, true] {
        if is_recorded {
            contest.operator.drain();
        }
        for line in [
            "submit entry --entrant alder",
            "submit entry --entrant ALDER",
            "explain --entrant alder",
            "withdraw alder",
        ] {
            assert_says(&thief.fails(1, line), &["the name alder belongs to another key"]);
        }
        contest.operator.write("junk/skill", "1");
        assert_eq!(contest.operator.submit("junk", "Alder"), "refused");
    }
    assert_eq!(contest.operator.submit("junk", "house"), "queued");
    assert_says(
        &thief.fails(1, "submit entry --entrant house"),
        &["is in use, and belongs to no key"],
    );
    let senders = Vec::from_iter(
        contest.records("entry").iter().map(|record| record["act"]["sent_by"].clone()),
    );
    assert!(
        senders[0]["entrant"]["signature"].is_string() && senders[1] == "operator",
        "{senders:?}"
    );

    let advice = thief.fails(1, "explain --entrant alder");
    let key = advice.split("dethrone rebind alder ").nth(1).unwrap().split('`').next().unwrap();
    ok(contest.operator.in_arena(&format!("rebind alder {key}")));
    assert_says(&alder.fails(1, "explain"), &["belongs to another key"]);
    thief.ok("submit entry --entrant alder");
    ok(contest.operator.in_arena("ban alder"));
    contest.operator.drain();
    for name in ["alder", "fresh"] {
        assert_says(&thief.fails(1, &format!("submit entry --entrant {name}")), &["banned"]);
    }
    assert_eq!(contest.records("entry").len(), 2);
    assert_says(
        &alder.verify()["operators_word"].to_string(),
        &["1 name(s) given to another key, 1 ban(s)"],
    );
}

#[test]
fn an_invitation_works_once_and_a_closed_arena_takes_only_known_names() {
    let contest = Contest::of_skill("");
    let (alder, birch, code) = (contest.skilled(10), contest.skilled(20), contest.invite());
    assert_says(&alder.fails(1, "submit entry --entrant alder"), &["needs an invitation"]);
    assert_says(
        &alder.fails(1, "submit entry --entrant alder --invite 00"),
        &["is not one of this arena's"],
    );
    alder.ok(&format!("submit entry --entrant alder --invite {}", code.to_uppercase()));
    for (stranger, name) in [(&birch, "birch"), (&alder, "second")] {
        assert_says(
            &stranger.fails(1, &format!("submit entry --entrant {name} --invite {code}")),
            &["used already"],
        );
    }
    assert!(!contest.operator.text_under("a").contains(&code));

    contest.operator.set("rounds = 2\n", "rounds = 2\n[inbox]\nregistration = 'closed'\n").drain();
    assert_says(
        &birch.fails(1, &format!("submit entry --entrant birch --invite {}", contest.invite())),
        &["no new entrants"],
    );
    alder.home.write("entry/skill", "30");
    alder.ok("submit entry --entrant alder");
}

#[test]
fn an_upload_is_safe_to_repeat_and_only_its_entrant_takes_it_back() {
    let contest = Contest::of_skill(OPEN);
    let (alder, birch) = (contest.skilled(10), contest.skilled(20));
    for _ in 0..2 {
        assert_eq!(alder.run("submit entry --entrant alder --json").json()["status"], "received");
    }
    birch.ok("submit entry --entrant birch");
    assert_says(&birch.ok("withdraw"), &["taken back"]);
    assert_eq!(contest.operator.drain()["king"]["entrant"], "alder");
    assert_eq!(alder.run("submit entry --entrant alder --json").json()["verdict"]["crowned"], true);
    assert_eq!(contest.records("entry").len(), 1);

    // With a relay that cannot be reached, the entry stays in the queue.
    let relay = "[chain]\nentropy = 'drand'\n";
    let _run = {
        contest
            .operator
            .set("[inbox]", &format!("{relay}drand = ['{}']\n[inbox]", contest.server.url()));
        contest.run()
    };
    assert_eq!(birch.run("submit entry --entrant birch --json").json()["place"], 1);
    assert_says(&birch.ok("withdraw --reason oops"), &["is withdrawn"]);
    assert!(contest.records("withdrawal")[0]["act"]["signed"].is_object());
    assert_says(&birch.ok("explain"), &["WITHDRAWN: oops."]);
    birch.verify();
}

#[test]
fn a_replayed_altered_oversized_or_malformed_upload_is_refused() {
    let mut contest = Contest::of_skill(OPEN);
    let good = contest.upload("alder", &skill("10"), |_| {});
    assert_eq!(contest.post(&good).0, 200);
    assert_eq!(contest.post(&good).0, 409);
    let address = contest.server.address.clone();
    let unsent = contest.upload("late", &skill("10"), |_| {});
    contest.server = Server::start(&contest.operator, "a");
    assert_ne!(address, contest.server.address);
    assert_eq!((contest.post(&good).0, contest.post(&unsent).0), (409, 409));

    let fresh = || contest.upload("birch", &skill("20"), |_| {});
    let replaced =
        |old: &str, new: &str| String::from_utf8(fresh()).unwrap().replace(old, new).into_bytes();
    let changed = |change: fn(&mut Request)| contest.upload("birch", &skill("20"), change);
    let cases = [
        (replaced("\n20", "\n99"), 400, "not the one that was signed"),
        (replaced("birch", "cedar"), 403, "signature is not valid"),
        (replaced("\n20", "\n200"), 400, "its length"),
        (changed(|request| request.entrant = "cedar".into()), 403, "for the ledger"),
        (changed(|request| request.entrant = "../x".into()), 400, "name"),
        (changed(|request| request.arena = request.key.clone()), 403, "another arena"),
        (changed(|request| files(request)[0].bytes = u64::MAX), 413, "over the limit of 8 MiB"),
        (changed(|request| files(request)[0].name = "../../signing.key".into()), 400, "malformed"),
        (changed(|request| files(request)[0].name = "a/".repeat(20) + "b"), 413, "parts"),
        (changed(|request| files(request).extend_from_within(..)), 400, "one name"),
        (vec![b'x'; 300 << 10], 413, "head"),
        (b"junk\n".to_vec(), 400, "malformed"),
        (Vec::new(), 400, "no head"),
    ];
    for (body, status, words) in cases {
        let (found, reason) = contest.post(&body);
        assert!(found == status && reason.contains(words), "{words}: {found} {reason}");
    }
    let other_files = changed(|request| files(request)[0].name = "other".into());
    assert_eq!(contest.post(&other_files).0, 200);
    contest.operator.drain();
    assert_eq!(
        Vec::from_iter(
            contest.records("entry").iter().map(|record| record["act"]["entrant"].clone())
        ),
        [json!("alder")]
    );
}

#[test]
fn a_stalled_upload_is_dropped_and_holds_neither_its_name_nor_the_inbox() {
    let contest = Contest::of_skill(&format!("{OPEN}max_mib = 8\n"));
    let large = Bundle::from_iter([("skill", b"10".to_vec()), ("weights", vec![0; 7 << 20])]);
    let body = contest.upload("alder", &large, |_| {});
    let mut stalled =
        contest.server.begin("POST", "/inbox", &format!("content-length: {}\r\n", body.len()));
    stalled.write_all(&body[..100_000]).unwrap();
    let (alder, birch) = (contest.skilled(10), contest.skilled(20));
    alder.home.write("entry/weights", vec![1; 5 << 20]);
    alder.ok("submit entry --entrant alder");

    let (status, reason) = contest.post(
        contest
            .upload("cedar", &large, |request| request.ask = offer(request))
            .split_inclusive(|byte| *byte == b'\n')
            .next()
            .unwrap(),
    );
    assert_eq!((status, &*reason), (503, "the arena's inbox is full"));
    birch.ok("submit entry --entrant birch");
    assert_eq!(reply(Page::read(stalled)).0, 408);
    assert_eq!(contest.operator.path("a/inbox/incoming").read_dir().unwrap().count(), 0);
}

fn offer(request: &Request) -> Ask {
    let Ask::Send(upload) = &request.ask else { unreachable!() };
    Ask::Offer(upload.clone())
}

#[test]
fn entrants_are_held_to_their_limits() {
    let contest = Contest::of_skill(&format!(
        "{OPEN}new_names_an_hour = 2\nentries_a_day = 2\npause_seconds = 600\n"
    ));
    let [alder, birch, cedar] = [50, 10, 20].map(|skill| contest.skilled(skill));
    let _run = contest.run();
    alder.ok("submit entry --entrant alder --wait");
    birch.ok("submit entry --entrant birch --wait");
    assert_says(
        &cedar.fails(1, "submit entry --entrant cedar"),
        &["2 new names an hour", "Try again in"],
    );
    cedar.ok(&format!("submit entry --entrant cedar --invite {}", contest.invite()));

    birch.home.write("entry/skill", "11");
    assert_says(
        &birch.fails(1, "submit entry --entrant birch"),
        &["a pause after each loss", "10 minutes"],
    );
    alder.home.write("entry/skill", "60");
    alder.ok("submit entry --entrant alder --wait");
    alder.home.write("entry/skill", "70");
    assert_says(&alder.fails(1, "submit entry --entrant alder"), &["2 uploads a day"]);
}
