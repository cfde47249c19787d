//! drand, the arithmetic of weights, and the real Hub.

use std::collections::BTreeMap;

use dethrone_chain::hub::{self, Repo, USUAL_CONTROL};
use dethrone_chain::subnet::{Reward, Unpayable};
use dethrone_chain::{Lookup, drand};
use dethrone_rules::weights::scale;
use serde_json::{Value, json};

use crate::{bytes, data, each, recorded};

#[test]
#[ignore = "needs ../shared/data"]
fn real_chain_rounds_verify_and_altered_ones_do_not() {
    let quicknet: Value = serde_json::from_slice(&data("drand-quicknet.json")).unwrap();
    assert_eq!(
        (json!(drand::PUBLIC_KEY), json!(drand::time_of(1))),
        (quicknet["info"]["public_key"].clone(), quicknet["info"]["genesis_time"].clone())
    );
    let rounds = each(&quicknet["rounds"]);
    assert_eq!(rounds.len(), 4);
    for (beacon, other) in rounds.iter().zip(rounds.iter().cycle().skip(1)) {
        let (round, signature) = (beacon["round"].as_u64().unwrap(), bytes(&beacon["signature"]));
        assert_eq!(
            bytes(&json!(drand::verified(round, &signature).unwrap().hash)),
            bytes(&beacon["randomness"])
        );
        assert_eq!(drand::verified(round + 1, &signature), None);
        let flipped = |at: usize, bit: u8| {
            Vec::from_iter(
                signature
                    .iter()
                    .enumerate()
                    .map(|(place, byte)| byte ^ if place == at { bit } else { 0 }),
            )
        };
        let infinity = [&[0xc0][..], &[0; 47]].concat();
        for altered in [
            flipped(47, 1),
            flipped(0, 0x20),
            signature[1..].into(),
            bytes(&other["signature"]),
            infinity,
        ] {
            assert_eq!(drand::verified(round, &altered), None);
        }
    }
}

#[test]
fn a_record_is_due_the_first_round_a_minute_later() {
    for time in 1_800_000_000..1_800_000_006 {
        let round = drand::round_after(time);
        assert!(drand::time_of(round - 1) < time + 60 && time + 60 <= drand::time_of(round));
    }
}

#[test]
fn weights_scale_as_the_makers_scale_them() {
    for case in each(&recorded("scaled")) {
        let scaled =
            scale(each(&case["shares"]).iter().map(|share| share.as_f64().unwrap()).enumerate());
        assert_eq!(json!(Vec::from_iter(scaled.into_values())), case["values"]);
    }
}

#[test]
fn a_share_with_no_uid_is_burned_or_split_and_never_goes_to_a_stranger() {
    let uids = BTreeMap::from(
        [("stranger", 0), ("owner", 4), ("king", 9)].map(|(name, uid)| (name.to_owned(), uid)),
    );
    let shares = Vec::from(
        [("king", 0.2), ("gone", 0.3), ("king", 0.3)].map(|(name, share)| (name.to_owned(), share)),
    );
    let weighed = |resplits, owner: &str| {
        Reward { shares: shares.clone(), burn: 0.2, resplits }
            .weigh(&uids, &Unpayable { owners: vec![owner.into()], validator: None })
            .map(|weighed| weighed.uids)
    };
    assert_eq!(weighed(false, "owner"), Ok([(4, 65535), (9, 65535)].into()));
    assert_eq!(weighed(true, "owner"), Ok([(4, 16384), (9, 65535)].into()));
    assert!(weighed(false, "unregistered").is_err());
}

#[test]
fn a_share_that_the_chain_would_not_pay_is_burned_and_named() {
    let names = ["owner", "owners-other", "validator", "king"].map(String::from);
    let uids = BTreeMap::from_iter(names.clone().into_iter().zip(0..));
    let shares = Vec::from_iter(names[1..].iter().map(|name| (name.clone(), 0.25)));
    let unpayable = Unpayable { owners: names[..2].into(), validator: Some(names[2].clone()) };
    let weighed = Reward { shares, burn: 0.25, resplits: true }.weigh(&uids, &unpayable).unwrap();
    assert_eq!(weighed.uids, [(0, 65535), (3, 21845)].into());
    assert!(weighed.unpaid().unwrap().ends_with("burned: owners-other, validator"));
}

#[tokio::test]
#[ignore = "needs huggingface.co, and --features hub"]
async fn real_hub_serves_a_small_model_by_name() {
    dethrone_net::install_tls();
    let (hub, name, folder) = (
        hub::open(USUAL_CONTROL, None).unwrap(),
        "timm/resnet18.a1_in1k",
        tempfile::tempdir().unwrap(),
    );
    let revision = hub.pin(Repo::Model(name), "main").await.unwrap().unwrap();
    let Lookup::Found(mut files) = hub.list(Repo::Model(name), &revision, 100).await.unwrap()
    else {
        panic!("it was not listed")
    };
    files.retain(|file| ["config.json", "model.safetensors"].contains(&&*file.path));
    assert!(files.iter().any(|file| file.bytes > 40 << 20), "{files:?}");
    hub::fetch(&*hub, Repo::Model(name), &revision, &files, folder.path()).await.unwrap();
    assert!(
        std::fs::read_to_string(folder.path().join("config.json")).unwrap().contains("resnet18")
    );
    files.retain(|file| file.path == "config.json");
    files[0].oid = "0".repeat(40);
    assert!(hub::fetch(&*hub, Repo::Model(name), &revision, &files, folder.path()).await.is_err());
    assert_eq!(
        hub.get(name, Some(&revision), "model.safetensors", 1000).await,
        Ok(Lookup::TooLarge)
    );
    hub.control().await.unwrap();
}
