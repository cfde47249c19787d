//! Reading every hotkey's commitments, and setting our own.

use subxt::dynamic::Value;
use subxt::ext::codec::{Decode, Encode};
use subxt::ext::scale_decode::DecodeAsType;
use subxt::ext::scale_value::ValueDef;

use super::runtime::{COMMITMENTS, Call, Part};
use super::view::{View, address};
use super::{Node, timelock};
use crate::{Commitment, Miner, Outage, drand};

/// What `BigRaw` holds. A timelock has room for a little more.
const MAX_BYTES: usize = 512;

/// The channel that holds paid commitments, unless their sender names another.
const CHANNEL: u16 = 0;

/// The storage items that hold a hotkey's slot and its reveals, and the end of their keys: first for
/// free commitments, and then for paid ones, which older runtimes lack.
const STORES: [(&str, &str, &[Part]); 2] = [
    ("CommitmentOf", "RevealedCommitments", &[]),
    ("ChannelCommitmentOf", "ChannelRevealedCommitments", &[Part::Number(CHANNEL)]),
];

#[derive(DecodeAsType)]
#[decode_as_type(crate_path = "subxt::ext::scale_decode")]
struct BurnConfig {
    enabled: bool,
}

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
        let parts: Vec<_> = accounts.iter().copied().map(Part::Account).collect();
        let mut miners: Vec<_> = accounts
            .into_iter()
            .map(|account| Miner { hotkey: address(account), ..Miner::default() })
            .collect();
        for (slots, reveals, suffix) in
            STORES.into_iter().filter(|(slots, ..)| self.runtime.has(COMMITMENTS, slots))
        {
            let slots = self.each::<Slot>(COMMITMENTS, slots, &parts, suffix).await?;
            let reveals =
                self.each::<Vec<(Vec<u8>, u64)>>(COMMITMENTS, reveals, &parts, suffix).await?;
            for ((miner, slot), reveals) in miners.iter_mut().zip(slots).zip(reveals) {
                let plain = slot
                    .and_then(|slot| Some(Commitment { block: slot.block, text: slot.text()? }));
                miner.plain =
                    miner.plain.take().into_iter().chain(plain).max_by_key(|said| said.block);
                let reveals = reveals.into_iter().flatten();
                miner.reveals.extend(reveals.filter_map(|(bytes, block)| {
                    Some(Commitment { block, text: revealed(bytes)? })
                }));
                miner.reveals.sort_by_key(|said| said.block);
                miner.reveals.dedup();
            }
        }
        miners.sort_by(|a, b| a.hotkey.cmp(&b.hotkey));
        Ok(miners)
    }

    /// Whether the subnet has commit burn on, and so refuses free commitments.
    pub async fn charges_for_commitments(&self) -> Result<bool, Outage> {
        if !self.runtime.has(COMMITMENTS, "CommitBurnConfig") {
            return Ok(false);
        }
        let key = [Part::Pair(self.node.netuid, CHANNEL)];
        let config = self.get_if_set::<BurnConfig>(COMMITMENTS, "CommitBurnConfig", &key).await?;
        Ok(config.is_some_and(|config| config.enabled))
    }

    async fn slot_of(&self, account: [u8; 32]) -> Result<Option<Slot>, Outage> {
        Ok(self
            .each(COMMITMENTS, "CommitmentOf", &[Part::Account(account)], &[])
            .await?
            .pop()
            .flatten())
    }
}

impl Node {
    /// The `btcli` command that sends this commitment with its burn. Paying needs the coldkey, which
    /// dethrone never holds.
    async fn how_to_pay(
        &self,
        latest: &View<'_>,
        text: &str,
        delay: Option<u64>,
    ) -> Result<String, Outage> {
        let timelock = match delay {
            Some(blocks) => format!(
                " --reveal-round {}",
                drand::round_to_reveal(latest.time_after(blocks).await?)
            ),
            None => String::new(),
        };
        let netuid = self.netuid;
        let text = text.replace('\'', r"'\''");
        Ok(format!(
            "subnet {netuid} charges a burn for each commitment, and dethrone sends only free ones. Send it with \
             `btcli commitments commit --netuid {netuid} --data '{text}'{timelock} --max-burn AMOUNT`"
        ))
    }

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
        let account = self.signer()?.account();
        let latest = self.view(self.best().await?).await?;
        if latest.charges_for_commitments().await? {
            return Err(Outage(self.how_to_pay(&latest, text, delay).await?));
        }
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
                let round = drand::round_to_reveal(latest.time_after(blocks).await?);
                Call::timelock(self.netuid, &timelock::lock(&text.encode(), round)?, round)
            }
            None => Call::commit_plain(self.netuid, text.as_bytes()),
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
