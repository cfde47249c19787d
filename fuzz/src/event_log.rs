//! What a room says of its boot: its event log and its compose file.

use std::sync::LazyLock;

use dethrone_attest::{AttestError, Boot, OsImage, Registers, check_compose};
use serde_json::{Value, json};

use crate::graft::Documents;

/// The log, and then the compose file.
static DOCUMENTS: LazyLock<Documents> = LazyLock::new(|| {
    let events: [(&str, &[u8]); 5] = [
        ("app-id", &[1; 20]),
        ("compose-hash", &[2; 32]),
        ("key-provider", br#"{"name":"kms","id":"00ff"}"#),
        ("system-ready", b""),
        ("later", b"x"),
    ];
    let log = events.iter().zip([1, 2].into_iter().cycle()).map(|((name, payload), version)| {
        json!({"imr": 3, "event_type": 0x0800_0001, "event": name, "event_payload": hex::encode(payload), "version": version})
    });
    Documents::new([
        Value::from_iter(log),
        json!({
            "runner": "docker-compose", "docker_compose_file": include_str!("../../deploy/docker-compose.yml"),
            "allowed_envs": ["KATA_ROOM_AUTH_SECRET"], "pre_launch_script": "", "public_logs": false,
        }),
    ])
});

pub fn seeds() -> Vec<Vec<u8>> {
    DOCUMENTS.seeds()
}

pub fn run(input: &[u8]) -> bool {
    let (number, document) = DOCUMENTS.changed(input);
    let (text, zero) = (document.to_string(), [0; 48]);
    if number > 0 {
        return check_compose(&text).is_ok();
    }
    let os_image = OsImage { mr_td: zero, rt_mr0: zero, rt_mr1: zero, rt_mr2: zero };
    let mut registers =
        Registers { os_image, mr_config_id: zero, rt_mr3: zero, report_data: [0; 64] };
    // A guest can have its quote agree with any log.
    if let Err(AttestError::Mismatch { found, .. }) = Boot::replay(&text, &registers) {
        hex::decode_to_slice(found, &mut registers.rt_mr3).unwrap();
    }
    Boot::replay(&text, &registers)
        .inspect(|boot| assert!(boot.check_config_id(&[2; 48]).is_err()))
        .is_ok()
}
