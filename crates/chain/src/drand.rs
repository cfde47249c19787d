//! drand's quicknet: a signed random value every three seconds, which any relay may serve.

use async_trait::async_trait;
use dethrone_net::{BaseUrl, Client, Request, Retry};
use drand_verify::{G2PubkeyRfc, Pubkey, derive_randomness};
use serde::Deserialize;

use crate::{Drawn, Entropy, Outage, now};

/// The URLs of public relays that serve quicknet.
pub const RELAYS: [&str; 3] =
    ["https://api.drand.sh", "https://api2.drand.sh", "https://drand.cloudflare.com"];

/// Quicknet's BLS public key, in hex. Every round is checked against it.
pub const PUBLIC_KEY: &str = "\
    83cf0f2896adee7eb8b5f01fcad3912212c437e0073e911fb90022d3e760183c8c4b450b6a0a6c3ac6a5776a2d106451\
    0d1fec758c921cc22b0e17e63aaf4bcb5ed66304de9cf809bd274ca73bab4af5a6e9c76a4bc09e76eae8991ef5ece45a";
const CHAIN_HASH: &str = "52db9ba70e0cc0f6eaf7803dd07447a1f5477735fd3f661792ba94600c84e971";
const GENESIS: u64 = 1_692_803_367;
const PERIOD: u64 = 3;

/// How long after a record its round appears, in seconds.
const LEAD: u64 = 60;

/// A source of entropy that fetches rounds from relays and checks their signatures.
pub struct Drand {
    /// The HTTP client that asks the relays.
    pub client: Client,
    /// The relays to ask, which are tried in turn.
    pub relays: Vec<BaseUrl>,
}

#[derive(Deserialize)]
struct Beacon {
    #[serde(with = "hex")]
    signature: Vec<u8>,
}

/// When `round` appears, in Unix seconds.
pub fn time_of(round: u64) -> u64 {
    GENESIS.saturating_add(round.saturating_sub(1).saturating_mul(PERIOD))
}

/// The round that decides what was recorded at `time`: the first that appears a minute or more later.
pub fn round_after(time: u64) -> u64 {
    time.saturating_add(LEAD).saturating_sub(GENESIS).div_ceil(PERIOD) + 1
}

/// The round that Bittensor's tools lock to, for a reveal at `time`.
pub fn round_to_reveal(time: u64) -> u64 {
    (time.saturating_sub(GENESIS) / PERIOD).max(1)
}

/// Returns a round's random value, or `None` unless quicknet made `signature` for that round.
pub fn verified(round: u64, signature: &[u8]) -> Option<Drawn> {
    let key = G2PubkeyRfc::from_variable(&hex::decode(PUBLIC_KEY).ok()?).ok()?;
    key.verify(round, b"", signature).ok()?.then(|| Drawn {
        block: round,
        hash: format!("0x{}", hex::encode(derive_randomness(signature))),
        signature: Some(hex::encode(signature)),
    })
}

impl Drand {
    async fn ask(&self, relay: &BaseUrl, round: u64) -> Result<Drawn, String> {
        let url = relay.join(&format!("/{CHAIN_HASH}/public/{round}"));
        let send = || {
            self.client.send(Request {
                url: url.clone(),
                bearer: None,
                body: None,
                reply_bytes: 4096,
            })
        };
        let reply = Retry::BRIEF.run(send).await.map_err(|error| error.to_string())?;
        let beacon =
            serde_json::from_slice::<Beacon>(&reply.body).ok().filter(|_| reply.is_success());
        let beacon = beacon.ok_or_else(|| format!("HTTP {}, with no beacon", reply.status))?;
        verified(round, &beacon.signature).ok_or_else(|| "its signature is false".into())
    }
}

#[async_trait(?Send)]
impl Entropy for Drand {
    async fn draw(&self, due: u64) -> Result<Option<Drawn>, Outage> {
        // A relay needs a moment to have it.
        if now() < time_of(due.saturating_add(1)) {
            return Ok(None);
        }
        let mut faults = Vec::new();
        for relay in &self.relays {
            // The rest of its URL may hold a key.
            match self.ask(relay, due).await {
                Ok(drawn) => return Ok(Some(drawn)),
                Err(fault) => faults
                    .push(format!("{}: {fault}", relay.join("/").host_str().unwrap_or_default())),
            }
        }
        Err(Outage(format!("no relay gives drand's round {due}. {}", faults.join("; "))))
    }
}
