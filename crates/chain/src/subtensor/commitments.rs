//! Reading every hotkey's commitments, and setting our own.

use subxt::dynamic::Value;
use subxt::ext::codec::{Decode, Encode};
use subxt::ext::scale_decode::DecodeAsType;
use subxt::ext::scale_value::ValueDef;

use super::runtime::{COMMITMENTS, Call, Part};
use super::view::{View, address};
use super::{Node, timelock};
use crate::{BLOCK_SECONDS, Miner, Outage, Said, drand};

/// What `BigRaw` holds. A timelock has room for a little more.
const MAX_BYTES: usize = 512;

#[derive(DecodeAsType)]
#[decode_as_type(crate_path = "subxt::ext::scale_decode")]
struct Slot {
    block: u64,
    info: Info,
}

#[derive(DecodeAsType)]
#[decode_as_type(crate_path = "subxt::ext::scale_decode")]
struct Info {
    fields: Vec<Value>,
}

#[derive(DecodeAsType)]
#[decode_as_type(crate_path = "subxt::ext::scale_decode")]
struct Account {
    nonce: u64,
}

impl View<'_> {
    pub async fn miners(&self) -> Result<Vec<Miner>, Outage> {
        let accounts = self.accounts().await?;
        let parts = Vec::from_iter(accounts.iter().copied().map(Part::Account));
        let slots = self.each::<Slot>(COMMITMENTS, "CommitmentOf", &parts).await?;
        let reveals =
            self.each::<Vec<(Vec<u8>, u64)>>(COMMITMENTS, "RevealedCommitments", &parts).await?;
        let miners =
            accounts.into_iter().zip(slots).zip(reveals).map(|((account, slot), reveals)| Miner {
                hotkey: address(account),
                reveals: reveals
                    .into_iter()
                    .flatten()
                    .filter_map(|(bytes, block)| Some(Said { block, text: revealed(bytes)? }))
                    .collect(),
                plain: slot.and_then(|slot| Some(Said { block: slot.block, text: slot.text()? })),
            });
        let mut miners = Vec::from_iter(miners);
        miners.sort_by(|a, b| a.hotkey.cmp(&b.hotkey));
        Ok(miners)
    }

    async fn slot_of(&self, account: [u8; 32]) -> Result<Option<Slot>, Outage> {
        Ok(self.each(COMMITMENTS, "CommitmentOf", &[Part::Account(account)]).await?.pop().flatten())
    }
}

impl Node {
    pub(super) async fn set_commitment(
        &self,
        text: &str,
        delay: Option<u64>,
        replaces: bool,
    ) -> Result<(), Outage> {
        if text.is_empty() || text.len() > MAX_BYTES {
            return Err(Outage(format!("a commitment has from 1 to {MAX_BYTES} bytes")));
        }
        // Not the finalized state, which lacks a timelock that was sent a moment ago.
        let (account, latest) = (self.signer()?.account(), self.view(self.best().await?).await?);
        let slot = latest.slot_of(account).await?;
        let Account { nonce } = latest.get("System", "Account", &[Part::Account(account)]).await?;
        match slot {
            _ if !latest.accounts().await?.contains(&account) => {
                return Err(Outage(format!(
                    "{} is not registered on subnet {}",
                    address(account),
                    self.netuid
                )));
            }
            _ if replaces => {}
            Some(slot) if slot.is_timelocked() => {
                let block = slot.block;
                return Err(Outage(format!(
                    "the timelocked commitment of block {block} is not revealed yet, and another would destroy it"
                )));
            }
            // Saying it again would only make it later.
            Some(slot) if delay.is_none() && slot.text().as_deref() == Some(text) => return Ok(()),
            _ if self.next_nonce().await? > nonce => {
                return Err(Outage(
                    "the hotkey has a transaction that is in no block yet, and may be a timelock"
                        .into(),
                ));
            }
            _ => {}
        }
        let call = match delay {
            Some(blocks) => {
                let round = drand::round_to_reveal(latest.time().await? + blocks * BLOCK_SECONDS);
                Call::timelock(self.netuid, &timelock::lock(&text.encode(), round)?, round)
            }
            None => Call::say(self.netuid, text.as_bytes()),
        };
        let after = self.send(&call).await?;
        let is_ours = |slot: Slot| {
            slot.block == after.block.number
                && (delay.is_some() || slot.text().as_deref() == Some(text))
        };
        let is_set = after.slot_of(account).await?.is_some_and(is_ours);
        if is_set {
            Ok(())
        } else {
            Err(Outage(
                "the transaction succeeded, but the chain does not hold the commitment".into(),
            ))
        }
    }
}

impl Slot {
    fn kinds(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.info.fields.iter().filter_map(|field| match &field.value {
            ValueDef::Variant(variant) => Some((&*variant.name, field)),
            _ => None,
        })
    }

    fn is_timelocked(&self) -> bool {
        self.kinds().any(|(kind, _)| kind == "TimelockEncrypted")
    }

    fn text(&self) -> Option<String> {
        let (_, raw) = self.kinds().find(|(kind, _)| kind.contains("Raw"))?;
        String::from_utf8(bytes_of(raw)).ok()
    }
}

/// However the runtime wraps them.
fn bytes_of(value: &Value) -> Vec<u8> {
    match &value.value {
        ValueDef::Variant(variant) => variant.values.values().flat_map(bytes_of).collect(),
        ValueDef::Composite(parts) => parts.values().flat_map(bytes_of).collect(),
        _ => Vec::from_iter(value.as_u128().map(|byte| byte as u8)),
    }
}

/// By convention it is a SCALE string, but the chain reveals whatever was locked.
fn revealed(bytes: Vec<u8>) -> Option<String> {
    let mut rest = &bytes[..];
    String::decode(&mut rest)
        .ok()
        .filter(|_| rest.is_empty())
        .or_else(|| String::from_utf8(bytes).ok())
}
