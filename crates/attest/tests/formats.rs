//! Seals, bindings, event logs and compose files, without hardware.
#![cfg(test)]

use dethrone_attest::receipt::Binding;
use dethrone_attest::seal::{Profile, SealingKey};
use dethrone_attest::{
    Approved, AttestError, Boot, DevelopmentKey, OsImage, Policy, Quoted, Registers,
};
use hex::FromHex;
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use sha2::{Digest, Sha384};

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[test]
fn seals_open_or_are_refused_as_the_vectors_say() {
    let vectors: Value = include_str!("vectors/sealed.json").parse().unwrap();
    let key = SealingKey::new(<[u8; 32]>::from_hex(text(&vectors["private_key"])).unwrap().into())
        .unwrap();
    assert_eq!(key.public().to_string(), vectors["public_key"]);
    assert_eq!(hex::encode(key.public().report_data([0; 32])), vectors["pubkey_report_data"]);
    let cases = vectors["cases"].as_array().unwrap();
    assert_eq!(cases.len(), 30);
    for case in cases {
        let profile = match case["room"]["credential_profile"].as_str() {
            Some(name) => Profile::Named {
                name: name.into(),
                providers: serde_json::from_value(case["room"]["providers"].clone()).unwrap(),
            },
            None => Profile::Single,
        };
        let opened = key.open(&profile, text(&case["sealed"]));
        assert_eq!(opened.is_ok(), case["accepted"], "{}", case["name"]);
        let Ok(opened) = opened else { continue };
        let again = key
            .open(
                &profile,
                &key.public().seal(&profile, &opened.keys, &opened.bundle_binding).unwrap(),
            )
            .unwrap();
        for opened in [opened, again] {
            let keys: Value = opened
                .keys
                .iter()
                .map(|(provider, key)| (provider.clone(), key.expose_secret()))
                .collect();
            assert_eq!(
                (&keys, &json!(opened.bundle_binding)),
                (&case["keys"], &case["bundle_binding"])
            );
        }
    }
}

#[test]
fn bindings_match_the_vectors() {
    let vectors: Value = include_str!("vectors/report_data.json").parse().unwrap();
    assert_eq!(vectors["cases"].as_array().unwrap().len(), 4);
    for case in vectors["cases"].as_array().unwrap() {
        let nonce = hex::decode(text(&case["nonce"])).unwrap();
        let binding = Binding::of(
            &nonce,
            text(&case["project_key"]),
            text(&case["bundle_sha256"]),
            &case["report"],
            &case["provenance"],
        );
        json!(binding)
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(name, hash)| assert_eq!(*hash, case[name]));
    }
}

#[test]
fn development_evidence_needs_its_own_permission_and_binds_all_64_bytes() {
    let mut quoted =
        Quoted { quote: DevelopmentKey::from_seed(&[1; 32]).quote(&[7; 64]), ..Quoted::default() };
    assert_eq!(Policy::default().admit(&quoted, None, 0).err(), Some(AttestError::Development));
    let staging = Policy { development: true, ..Policy::default() };
    let attested = staging.admit(&quoted, None, 0).unwrap();
    assert!(attested.binds(&[7; 64]).is_ok());
    assert!(attested.binds(&dethrone_attest::report_data([7; 32], [0; 32])).is_err());
    quoted.quote[70] ^= 1;
    assert!(staging.admit(&quoted, None, 0).is_err());
}

const BOOT: [(&str, &[u8]); 4] = [
    ("app-id", &[2; 20]),
    ("compose-hash", &[3; 32]),
    ("key-provider", br#"{"name":"kms","id":"04"}"#),
    ("system-ready", b""),
];

fn booted(events: &[(&str, &[u8])]) -> (Registers, String) {
    let extend = |register: [u8; 48], (name, payload): &(&str, &[u8])| {
        let digest =
            Sha384::digest([b"\x01\x00\x00\x08:", name.as_bytes(), b":", payload].concat());
        Sha384::digest([&register[..], &digest].concat()).into()
    };
    let entry = |(name, payload): &(&str, &[u8])| {
        json!({
            "imr": 3,
            "event_type": 0x0800_0001,
            "event": name,
            "event_payload": hex::encode(payload),
        })
    };
    let os_image = OsImage { mr_td: [5; 48], rt_mr0: [6; 48], rt_mr1: [7; 48], rt_mr2: [8; 48] };
    let registers = Registers {
        os_image,
        mr_config_id: [0; 48],
        rt_mr3: events.iter().fold([0; 48], extend),
        report_data: [0; 64],
    };
    (registers, events.iter().map(entry).collect::<Value>().to_string())
}

fn approving(registers: &Registers, log: &str) -> Policy {
    Policy {
        approved: vec![Approved::of(registers, &Boot::replay(log, registers).unwrap())],
        ..Policy::default()
    }
}

#[test]
fn flaw_1_a_machine_that_only_claims_the_measurement_is_refused() {
    let (mut registers, log) = booted(&BOOT);
    let policy = approving(&registers, &log);
    registers.mr_config_id[..33].copy_from_slice(&[&[1][..], &[3; 32]].concat());
    assert!(policy.check_boot(&registers, &log).is_ok());
    let refusal = |change: fn(&mut Registers)| {
        let mut impostor = registers.clone();
        change(&mut impostor);
        policy.check_boot(&impostor, &log).unwrap_err().to_string()
    };
    assert!(refusal(|registers| registers.os_image.mr_td[0] = 0).starts_with("mr_td"));
    assert!(refusal(|registers| registers.os_image.rt_mr0[0] = 0).starts_with("rt_mr0"));
    assert!(refusal(|registers| registers.os_image.rt_mr1[0] = 0).starts_with("rt_mr1"));
    assert!(refusal(|registers| registers.os_image.rt_mr2[0] = 0).starts_with("rt_mr2"));
    assert!(refusal(|registers| registers.rt_mr3[0] ^= 1).contains("RTMR3"));
    assert!(refusal(|registers| registers.mr_config_id[1] = 0).starts_with("mr_config_id"));
    assert!(refusal(|registers| registers.mr_config_id[0] = 4).contains("version"));
    assert!(Policy::default().check_boot(&registers, &log).is_err());

    let config = sha3::Keccak256::digest([&[3; 32][..], &[2; 20], &[2, 4]].concat());
    registers.mr_config_id[..33].copy_from_slice(&[&[2][..], &config].concat());
    assert!(policy.check_boot(&registers, &log).is_ok());

    registers.mr_config_id[0] = 3;
    assert!(policy.check_boot(&registers, &log).is_ok(), "a room with a pinned KMS");
    registers.mr_config_id[47] = 1;
    assert!(policy.check_boot(&registers, &log).is_err());
}

#[test]
fn flaw_3_an_upgrade_or_another_key_provider_is_not_the_approved_room() {
    let (registers, log) = booted(&BOOT);
    let policy = approving(&registers, &log);
    let [app, compose, provider, ready] = BOOT;
    let other_compose = ("compose-hash", &[9; 32][..]);
    for (events, words) in [
        (vec![app, other_compose, provider, ready], "the compose hash"),
        (vec![("app-id", &[9; 20]), compose, provider, ready], "the app id"),
        (
            vec![app, compose, ("key-provider", br#"{"name":"kms","id":"05"}"#), ready],
            "the key provider",
        ),
        (vec![app, other_compose, provider, ready, compose], "exactly one compose-hash"),
        (vec![app, provider, ready, compose], "exactly one compose-hash"),
        (vec![app, compose, provider], "before system-ready"),
    ] {
        let (registers, log) = booted(&events);
        let error = policy.check_boot(&registers, &log).unwrap_err().to_string();
        assert!(error.contains(words), "{words}: {error}");
    }
}
