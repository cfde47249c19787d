//! An entrant's request to an inbox: its head, and the files that follow it.

use std::sync::LazyLock;

use dethrone_bundle::Bundle;
use dethrone_inbox::{Ask, Order, Receiver, Request, Upload};
use dethrone_ledger::{SigningKey, sha256};
use dethrone_protocol::{EntrantSignature, Statement};
use serde_json::json;

/// Anyone can sign, so the input is signed here, and what lies behind the signature is reached.
static KEY: LazyLock<SigningKey> = LazyLock::new(|| SigningKey::generate().unwrap());

/// What stands for the public key in an input.
const KEY_MARK: &str = "KEY";

pub fn seeds() -> Vec<Vec<u8>> {
    let files =
        Bundle::from_iter([("agent.py", "print(1)\n"), ("empty", ""), ("lib/a.py", "x = 1\n")]);
    let signed = EntrantSignature::new(&KEY, KEY.public(), "alder", Statement::Register, 1);
    let order = Order::Enter { digest: files.digest(), signed: signed.clone() };
    let ask = Ask::Send(Upload { order, files: files.listing(), registration: signed });
    let request = Request {
        arena: "a".into(),
        entrant: "alder".into(),
        key: KEY_MARK.into(),
        challenge: "c".into(),
        invitation: None,
        ask,
    };
    let content = files.files().flat_map(|(_, content)| content.to_vec());
    vec![format!("{}\n", json!(request)).bytes().chain(content).collect()]
}

pub fn run(input: &[u8]) -> bool {
    assert!(Request::verify(input).is_err(), "an unsigned head was taken");
    let (head, body) =
        input.split_at(input.iter().position(|byte| *byte == b'\n').map_or(0, |end| end + 1));
    let head = String::from_utf8_lossy(head)
        .trim_end()
        .replace(&format!("\"{KEY_MARK}\""), &json!(KEY.public().to_string()).to_string());
    let signed = format!("{} {head}", KEY.sign("dethrone-request/1", &head));
    let Ok(Request { ask: Ask::Send(upload), .. }) = Request::verify(signed.as_bytes()) else {
        return false;
    };

    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().join("a/b/files");
    let mut receiver = Receiver::new(&folder, &upload.files);
    let received = body
        .chunks(1 + input.len() % 7)
        .try_for_each(|piece| receiver.push(piece))
        .and_then(|()| receiver.finish());
    let written = walkdir::WalkDir::new(scratch.path())
        .into_iter()
        .flatten()
        .filter(|file| !file.file_type().is_dir());
    assert!(
        written.into_iter().all(|file| file.path().starts_with(&folder)),
        "a file left its folder"
    );
    if let Err(refusal) = &received {
        assert!(refusal.status < 500, "the upload's fault was taken for the arena's");
    } else {
        assert!(upload.files.iter().all(|file| sha256(&std::fs::read(folder.join(&file.name)).unwrap()) == file.sha256));
    }
    received.is_ok()
}
