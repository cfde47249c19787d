//! The chain's state at one block, and sending a transaction.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde_json::{Value, json};
use subxt::ext::scale_decode::DecodeAsType;
use subxt::rpcs::methods::legacy::Bytes;
use subxt::utils::AccountId32;

use super::runtime::{Call, Part, Runtime, SUBTENSOR};
use super::{Block, Node};
use crate::Outage;

const KEYS_AT_ONCE: usize = 256;

pub(super) struct View<'a> {
    pub node: &'a Node,
    pub block: Block,
    pub runtime: Runtime,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Version {
    spec_version: u32,
    transaction_version: u32,
}

#[derive(Deserialize)]
struct Changes {
    changes: Vec<(Bytes, Option<Bytes>)>,
}

impl Node {
    pub(super) async fn view(&self, block: Block) -> Result<View<'_>, Outage> {
        let Version { spec_version, transaction_version } =
            self.rpc.call("state_getRuntimeVersion", json!([block.hash])).await?;
        let known =
            self.runtime.borrow().clone().filter(|known| known.spec_version() == spec_version);
        let runtime = match known {
            Some(runtime) => runtime,
            None => {
                let metadata: Bytes =
                    self.rpc.call("state_getMetadata", json!([block.hash])).await?;
                Runtime::new(&metadata.0, spec_version, transaction_version, self.genesis().await?)?
            }
        };
        self.runtime.replace(Some(runtime.clone()));
        Ok(View { node: self, block, runtime })
    }

    pub(super) async fn next_nonce(&self) -> Result<u64, Outage> {
        self.rpc.call("system_accountNextIndex", json!([self.signer()?.address()])).await
    }

    /// The state after it, once it is final and its events say that it succeeded.
    pub(super) async fn send(&self, call: &Call) -> Result<View<'_>, Outage> {
        let anchor = self.finalized().await?;
        let latest = self.view(self.best().await?).await?;
        let signed = latest.runtime.sign(
            call,
            self.signer()?,
            self.next_nonce().await?,
            (anchor.number, anchor.hash),
        )?;
        let extrinsic = format!("0x{}", hex::encode(signed));
        let after = self.view(self.block(self.rpc.submit(&extrinsic).await?).await?).await?;
        let body: Value = self.rpc.call("chain_getBlock", json!([after.block.hash])).await?;
        let index = body["block"]["extrinsics"]
            .as_array()
            .and_then(|all| all.iter().position(|each| *each == extrinsic));
        let index = index.ok_or_else(|| {
            Outage("the transaction is not in the block that the node named".into())
        })?;
        let events = after.raw(after.runtime.key("System", "Events", &[])?).await?;
        after.runtime.outcome(events.unwrap_or_default(), index as u32).map(|()| after)
    }
}

impl View<'_> {
    pub async fn get<T: DecodeAsType>(
        &self,
        pallet: &str,
        item: &str,
        parts: &[Part],
    ) -> Result<T, Outage> {
        self.get_if_set(pallet, item, parts)
            .await?
            .ok_or_else(|| Outage(format!("the node has no {pallet}.{item}")))
    }

    /// One of the subnet's own values.
    pub async fn setting<T: DecodeAsType>(&self, item: &str) -> Result<T, Outage> {
        self.get(SUBTENSOR, item, &[Part::Number(self.node.netuid)]).await
    }

    /// When the block that is `blocks` after this one is due, in Unix seconds.
    pub async fn time_after(&self, blocks: u64) -> Result<u64, Outage> {
        let now: u64 = self.get("Timestamp", "Now", &[]).await?;
        let wait = blocks.saturating_mul(self.runtime.block_time()?.as_millis() as u64);
        Ok(now.saturating_add(wait) / 1000)
    }

    /// The subnet's value for each of `parts`. Every key ends with `suffix`.
    pub async fn each<T: DecodeAsType>(
        &self,
        pallet: &str,
        item: &str,
        parts: &[Part],
        suffix: &[Part],
    ) -> Result<Vec<Option<T>>, Outage> {
        let mut values = Vec::new();
        for batch in parts.chunks(KEYS_AT_ONCE) {
            let key = |part: &Part| {
                let parts = [&[Part::Number(self.node.netuid), *part], suffix].concat();
                self.runtime.key(pallet, item, &parts).map(Bytes)
            };
            let keys = batch.iter().map(key).collect::<Result<Vec<_>, _>>()?;
            let reply: Vec<Changes> =
                self.node.rpc.call("state_queryStorageAt", json!([keys, self.block.hash])).await?;
            let found = HashMap::<_, _>::from_iter(
                reply.into_iter().flat_map(|set| set.changes).map(|(key, value)| (key.0, value)),
            );
            for key in keys {
                let value = found
                    .get(&key.0)
                    .ok_or_else(|| Outage(format!("the node left out part of {pallet}.{item}")))?;
                values.push(
                    value
                        .as_ref()
                        .map(|bytes| self.runtime.decode(pallet, item, Some(&bytes.0)))
                        .transpose()?
                        .flatten(),
                );
            }
        }
        Ok(values)
    }

    /// Each uid's hotkey. A gap would pass for a deregistration, so it is an outage.
    pub async fn accounts(&self) -> Result<Vec<[u8; 32]>, Outage> {
        let uids: Vec<_> = (0..self.setting("SubnetworkN").await?).map(Part::Number).collect();
        let accounts =
            self.each(SUBTENSOR, "Keys", &uids, &[]).await?.into_iter().collect::<Option<Vec<_>>>();
        let netuid = self.node.netuid;
        accounts.filter(|all| !all.is_empty()).ok_or_else(|| {
            Outage(format!("the node lacks hotkeys of subnet {netuid}. Check netuid"))
        })
    }

    /// By address.
    pub async fn uids(&self) -> Result<BTreeMap<String, u16>, Outage> {
        Ok(self.accounts().await?.into_iter().map(address).zip(0..=u16::MAX).collect())
    }

    /// A value that may be unset.
    pub async fn get_if_set<T: DecodeAsType>(
        &self,
        pallet: &str,
        item: &str,
        parts: &[Part],
    ) -> Result<Option<T>, Outage> {
        let bytes = self.raw(self.runtime.key(pallet, item, parts)?).await?;
        self.runtime.decode(pallet, item, bytes.as_deref())
    }

    async fn raw(&self, key: Vec<u8>) -> Result<Option<Vec<u8>>, Outage> {
        let value: Option<Bytes> =
            self.node.rpc.call("state_getStorage", json!([Bytes(key), self.block.hash])).await?;
        Ok(value.map(|bytes| bytes.0))
    }
}

/// SS58, with the prefix 42.
pub(super) fn address(account: [u8; 32]) -> String {
    AccountId32(account).to_string()
}
