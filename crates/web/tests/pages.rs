//! The report and the server, on a result and a ledger that the test makes.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::Path;

use dethrone_lane::{DuelResult, Explained, Line, Registry, Section, Sides, TaskExplanation};
use dethrone_ledger::{Shelf, SigningKey, Store};
use dethrone_web::dashboard::{ExportError, Site, export, routes};
use dethrone_web::report;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

/// A new ledger with one clip, whose name it returns.
fn ledger(folder: &Path) -> String {
    let store = Store::at(folder);
    store.create(&SigningKey::generate().unwrap()).unwrap();
    Shelf::Media.name(&store.lock().unwrap().put(Shelf::Media, b"0123456789").unwrap())
}

/// The status and the body of the reply to one request.
async fn get(ledger: &Path, path: &str, header: &str) -> (u16, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut stream = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
    let request =
        format!("GET /{path} HTTP/1.1\r\nhost: here\r\nconnection: close\r\n{header}\r\n");
    stream.write_all(request.as_bytes()).await.unwrap();
    let mut reply = String::new();
    tokio::select! {
        never = dethrone_net::serve(listener, routes(Site::open(ledger, Registry(&[])))) => match never {},
        read = stream.read_to_string(&mut reply) => read.unwrap(),
    };
    (reply[9..12].parse().unwrap(), reply.split_once("\r\n\r\n").unwrap().1.into())
}

#[test]
fn an_entrys_text_stays_text_in_a_report() {
    let part =
        json!({"name": "all", "share": 1.0, "quality": 0.5, "below_bar": false, "earned": 0.5});
    let side = json!({"score": 0.5, "credential_failure": null, "notes": [], "parts": [part], "losses": []});
    let result = json!({
        "lane": "toy", "seed": "7", "deal_sha256": "", "outcome": "held", "first": "king", "labels": {}, "king": side, "challenger": side,
    });
    let task = TaskExplanation {
        task_id: "one".into(),
        part: "all".into(),
        question: "Why?".into(),
        kind: "a question".into(),
        checked_in_full: false,
        value: 0.5,
        failure: None,
        sections: Section::all([("Answer", vec![Line::plain("text", "<script>\x1b[2J")])]),
        clips: Vec::new(),
    };
    let result: DuelResult = serde_json::from_value(result).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let explained =
        Sides::from_fn(|_| Explained { tasks: vec![task.clone()], ..Explained::default() });
    let duel = report::Duel {
        names: Sides { king: "a", challenger: "<script>" },
        whole: &result,
        series: None,
        explained,
    };
    report::of_duel(duel, &dethrone_engine::Output::open(folder.path()).unwrap()).unwrap();
    let page = fs::read_to_string(folder.path().join("report.html")).unwrap();
    assert!(page.contains(r"script&#62;\u{1b}[2J"), "{page}");
    assert!(!page.contains("<script") && !page.contains('\x1b'));
}

#[tokio::test]
async fn a_clip_is_served_whole_or_in_part() {
    let folder = tempfile::tempdir().unwrap();
    let clip = format!("ledger/{}", ledger(folder.path()));
    for (range, status, body) in [
        ("", 200, "0123456789"),
        ("range: bytes=2-4\r\n", 206, "234"),
        ("range: bytes=-2\r\n", 206, "89"),
    ] {
        assert_eq!(get(folder.path(), &clip, range).await, (status, body.into()));
    }
}

#[tokio::test]
async fn a_link_in_a_ledger_is_not_followed() {
    let folder = tempfile::tempdir().unwrap();
    let (root, secret) = (folder.path().join("ledger"), folder.path().join("secret"));
    let clip = ledger(&root);
    fs::write(&secret, "private").unwrap();
    fs::remove_file(root.join(&clip)).unwrap();
    std::os::unix::fs::symlink(secret, root.join(&clip)).unwrap();
    assert_eq!(get(&root, &format!("ledger/{clip}"), "").await.0, 404);
    assert_eq!(get(&root, "ledger/../secret", "").await.0, 404);
}

#[tokio::test]
async fn a_damaged_file_is_a_notice() {
    let folder = tempfile::tempdir().unwrap();
    ledger(folder.path());
    fs::write(folder.path().join("queue.json"), r#"{"entries": 7}"#).unwrap();
    let (status, page) = get(folder.path(), "", "").await;
    assert!(status == 200 && page.contains("queue.json is damaged"), "{page}");
}

#[test]
fn an_export_writes_over_nobodys_files() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("ledger");
    ledger(&root);
    let site = Site::open(&root, Registry(&[]));
    assert!(matches!(export(&site, folder.path()), Err(ExportError::Occupied(_))));
    assert!(matches!(export(&site, &root.join("site")), Err(ExportError::Inside(_))));
    export(&site, &folder.path().join("site")).unwrap();
    assert!(folder.path().join("site/index.html").is_file());
}
