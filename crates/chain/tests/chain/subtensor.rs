//! Agreement with the makers' Python packages, byte for byte.

use dethrone_chain::subtensor::hotkey::Hotkey;
use dethrone_chain::subtensor::runtime::{Call, Part, Runtime};
use dethrone_chain::subtensor::schedule::Schedule;
use dethrone_chain::subtensor::timelock;
use serde_json::{Value, json};
use subxt::utils::{AccountId32, MultiSignature};

use crate::{bytes, data, each, recorded};

const ALICE: &str = "5GrwvaEF5zXb26Fz9rcQpDWS57CtERHpNehXCPcNoHGKutQY";

fn hotkey(file: &Value) -> Result<Hotkey, &'static str> {
    Hotkey::parse(file.to_string().as_bytes(), None)
}

fn account(address: &str) -> [u8; 32] {
    address.parse::<AccountId32>().unwrap().0
}

#[test]
#[ignore = "needs ../shared/data"]
fn real_chain_metadata_gives_the_makers_keys_calls_and_transactions() {
    let runtime = Runtime::new(&data("finney-393.v16.scale"), 393, 1, [1; 32].into()).unwrap();
    for case in each(&recorded("keys")) {
        let part = |part: &Value| {
            part.as_str().map_or_else(
                || Part::Number(part.as_u64().unwrap() as u16),
                |address| Part::Account(account(address)),
            )
        };
        let parts = Vec::from_iter(case["parts"].as_array().unwrap().iter().map(part));
        assert_eq!(
            runtime.key(case["pallet"].as_str().unwrap(), case["item"].as_str().unwrap(), &parts),
            Ok(bytes(&case["key"])),
            "{case}"
        );
    }
    let blob = Vec::from_iter((0..200).chain([b'x'; 100]));
    let calls = [
        ("set_weights", Call::set_weights(22, &[3, 300], &[65535, 49151], 7)),
        ("timelocked", Call::timelock(22, &blob, 33_187_201)),
        ("commit_weights", Call::commit_weights(22, &blob, 33_187_201, 4)),
        ("raw", Call::commit_plain(22, b"hello")),
        ("raw_128", Call::commit_plain(22, &[b'x'; 128])),
        ("big_raw", Call::commit_plain(22, &[b'x'; 129])),
    ];
    for (name, call) in &calls {
        assert_eq!(runtime.encode(call), Ok(bytes(&recorded("calls")[name])), "{name}");
    }
    // Ed25519 signs the same way each time. The second call is long enough to be hashed first.
    let (signer, transactions) =
        (hotkey(&recorded("keyfiles")[2]).unwrap(), recorded("transactions"));
    for (name, call) in &calls[..2] {
        assert_eq!(
            runtime.sign(call, &signer, 5, (1000, [2; 32].into())),
            Ok(bytes(&transactions[name]["extrinsic"])),
            "{name}"
        );
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn real_chain_timelocks_open_and_ours_have_their_form() {
    let samples = String::from_utf8(data("timelock.jsonl")).unwrap();
    let samples = Vec::from_iter(samples.lines().map(|line| line.parse::<Value>().unwrap()));
    for (sample, other) in [(&samples[0], &samples[1]), (&samples[1], &samples[0])] {
        let (input, plaintext) = (&sample["input"], bytes(&sample["expected"]["plaintext"]));
        let ours = timelock::lock(&plaintext, input["round"].as_u64().unwrap()).unwrap();
        assert_eq!(ours.len(), plaintext.len() + 244);
        for ciphertext in [bytes(&input["ciphertext"]), ours] {
            assert_eq!(
                timelock::unlock(&ciphertext, &bytes(&input["signature"])),
                Some(plaintext.clone())
            );
            assert_eq!(timelock::unlock(&ciphertext, &bytes(&other["input"]["signature"])), None);
        }
    }
    assert_eq!(
        timelock::weights(account(ALICE), &[3, 9], &[65535; 2], 0),
        bytes(&samples[1]["expected"]["plaintext"])
    );
}

#[test]
fn a_reveal_is_aimed_at_the_makers_block() {
    for case in each(&recorded("reveals")) {
        let [head, tempo, period, last, pending, steps, block] =
            ["head", "tempo", "period", "last", "pending", "steps", "block"]
                .map(|name| case[name].as_u64().unwrap());
        assert_eq!(
            Schedule::Stateful { tempo: tempo as u16, last, pending, steps }
                .reveal_block(head, period),
            block,
            "{case}"
        );
    }
    // Epochs of subnet 22 start at 338, 699 and 1060.
    let fixed = [336, 337, 338]
        .map(|head| Schedule::Fixed { tempo: 360, netuid: 22 }.reveal_block(head, 1));
    assert_eq!(fixed, [341, 702, 702]);
}

#[test]
fn hotkey_files_give_their_own_address_or_are_refused() {
    let files = recorded("keyfiles");
    for file in each(&files) {
        assert_eq!(hotkey(file).unwrap().address(), file["ss58Address"]);
    }
    let (first, other) = (&files[0], &files[1]);
    let by_phrase =
        hotkey(&json!({"secretPhrase": first["secretPhrase"], "secretSeed": null})).unwrap();
    let MultiSignature::Sr25519(signature) = by_phrase.sign(b"message") else {
        panic!("it is not sr25519")
    };
    let public = subxt_signer::sr25519::PublicKey(account(first["ss58Address"].as_str().unwrap()));
    assert!(subxt_signer::sr25519::verify(
        &subxt_signer::sr25519::Signature(signature),
        b"message",
        &public
    ));
    for (file, words) in [
        (
            json!({"secretSeed": first["secretSeed"], "ss58Address": other["ss58Address"]}),
            "is not that of",
        ),
        (json!({"secretSeed": first["secretSeed"], "cryptoType": 2}), "cryptoType"),
        (json!({"ss58Address": first["ss58Address"]}), "not the public one"),
        (first["secretPhrase"].clone(), "not a hotkey file"),
    ] {
        assert!(hotkey(&file).err().unwrap().contains(words), "{words}");
    }
    let sealed = bytes(&recorded("encrypted")["file"]);
    assert_eq!(
        Hotkey::parse(&sealed, Some(&"throwaway".into())).unwrap().address(),
        files[2]["ss58Address"]
    );
    assert_eq!(Hotkey::parse(&sealed, None).err(), Some("it is encrypted. Set HOTKEY_PASSWORD"));
}
