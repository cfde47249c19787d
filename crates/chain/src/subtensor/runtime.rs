//! Encoding and decoding against one runtime's metadata. Nothing here needs a node.

use std::time::Duration;

use subxt::client::{OfflineClient, OfflineClientAtBlock};
use subxt::config::DefaultExtrinsicParamsBuilder;
use subxt::config::substrate::{SpecVersionForRange, SubstrateConfig};
use subxt::dynamic::{self, Value};
use subxt::error::DispatchError;
use subxt::events::Phase;
use subxt::ext::scale_decode::DecodeAsType;
use subxt::ext::scale_value::Composite;
use subxt::metadata::{Metadata, StorageEntryMetadata};
use subxt::utils::H256;

use super::hotkey::Hotkey;
use crate::Outage;

/// The name of the pallet that holds subnets, registrations and weights.
pub const SUBTENSOR: &str = "SubtensorModule";
/// The name of the pallet that holds miners' commitments.
pub const COMMITMENTS: &str = "Commitments";

const LIFE_BLOCKS: u64 = 64;
const MAX_RAW_BYTES: usize = 128;

/// One version of the chain's runtime, whose metadata says how calls and storage are encoded.
#[derive(Clone)]
pub struct Runtime(OfflineClientAtBlock<SubstrateConfig>);

/// One part of a storage key.
#[derive(Debug, Clone, Copy)]
pub enum Part {
    /// A number, such as a netuid or a uid.
    Number(u16),
    /// Two numbers that are hashed as one key.
    Pair(u16, u16),
    /// An account's public key.
    Account([u8; 32]),
}

/// A call to one of the chain's pallets, not yet encoded or signed.
pub struct Call {
    pallet: &'static str,
    name: &'static str,
    fields: Composite<()>,
}

impl Runtime {
    /// Loads a runtime from its SCALE-encoded `metadata`, for the chain with this `genesis` hash.
    pub fn new(
        metadata: &[u8],
        spec_version: u32,
        transaction_version: u32,
        genesis: H256,
    ) -> Result<Self, Outage> {
        let metadata = Metadata::decode_from(metadata)
            .map_err(|_| Outage("the node's metadata cannot be read".into()))?;
        let config = SubstrateConfig::builder()
            .set_genesis_hash(genesis)
            .set_metadata_for_spec_versions([(spec_version, metadata.arc())])
            .set_spec_version_for_block_ranges([SpecVersionForRange {
                block_range: 0..1,
                spec_version,
                transaction_version,
            }]);
        OfflineClient::new_with_config(config.build()).at_block(0_u64).map(Self).map_err(Outage::of)
    }

    /// Returns the runtime's version number, which changes when the chain is upgraded.
    pub fn spec_version(&self) -> u32 {
        self.0.spec_version()
    }

    /// How long a block takes: 12 s on finney, and a quarter of a second on a fast local chain.
    pub fn block_time(&self) -> Result<Duration, Outage> {
        let slot = self.0.constants().entry(dynamic::constant::<u64>("Aura", "SlotDuration"));
        let milliseconds = slot.ok().filter(|milliseconds| (1..=3_600_000).contains(milliseconds));
        milliseconds
            .map(Duration::from_millis)
            .ok_or_else(|| Outage("the node's runtime has no usable Aura.SlotDuration".into()))
    }

    /// Whether `pallet` has a storage item with this name.
    pub fn has(&self, pallet: &str, item: &str) -> bool {
        self.item(pallet, item).is_ok()
    }

    /// Encodes the storage key under which `item` holds its value for `parts`.
    pub fn key(&self, pallet: &str, item: &str, parts: &[Part]) -> Result<Vec<u8>, Outage> {
        let parts: Vec<_> = parts
            .iter()
            .map(|part| match part {
                Part::Number(number) => Value::from(*number),
                Part::Pair(first, second) => {
                    Value::unnamed_composite([*first, *second].map(Value::from))
                }
                Part::Account(account) => Value::from_bytes(account),
            })
            .collect();
        let unfit = |error| Outage(format!("{pallet}.{item} has changed in this runtime: {error}"));
        let entry = self
            .0
            .storage()
            .entry(dynamic::storage::<Vec<Value>, Value>(pallet, item))
            .map_err(unfit)?;
        entry.fetch_key(parts).map_err(unfit)
    }

    /// Decodes a storage item's value. With no `bytes`, it gives the item's default, if any.
    pub fn decode<T: DecodeAsType>(
        &self,
        pallet: &str,
        item: &str,
        bytes: Option<&[u8]>,
    ) -> Result<Option<T>, Outage> {
        let entry = self.item(pallet, item)?;
        let types = self.0.metadata_ref().types();
        let decode = |mut bytes| T::decode_as_type(&mut bytes, entry.value_ty(), types);
        let decoded = bytes.or(entry.default_value()).map(decode).transpose();
        decoded.map_err(|error| Outage(format!("{pallet}.{item} cannot be read: {error}")))
    }

    /// Encodes `call` alone, with no signature.
    pub fn encode(&self, call: &Call) -> Result<Vec<u8>, Outage> {
        self.0
            .tx()
            .call_data(&dynamic::tx(call.pallet, call.name, call.fields.clone()))
            .map_err(|error| call.unfit(error))
    }

    /// Signs `call`, and returns the encoded extrinsic.
    ///
    /// It is valid for 64 blocks from the block with this number and hash.
    pub fn sign(
        &self,
        call: &Call,
        hotkey: &Hotkey,
        nonce: u64,
        (number, hash): (u64, H256),
    ) -> Result<Vec<u8>, Outage> {
        let params = DefaultExtrinsicParamsBuilder::new().nonce(nonce).mortal_from_unchecked(
            LIFE_BLOCKS,
            number,
            hash,
        );
        let payload = dynamic::tx(call.pallet, call.name, call.fields.clone());
        let signed = self.0.tx().create_v4_signable_offline(&payload, params.build()).and_then(
            |mut signable| {
                signable.sign_with_account_and_signature(
                    &hotkey.account().into(),
                    &hotkey.sign(&signable.signer_payload()?),
                )
            },
        );
        signed.map(|signed| signed.into_encoded()).map_err(|error| call.unfit(error))
    }

    /// Succeeds only if a block's `events` say that its extrinsic at `index` succeeded.
    pub fn outcome(&self, events: Vec<u8>, index: u32) -> Result<(), Outage> {
        for event in self.0.events().from_bytes(events).iter() {
            let event = event
                .map_err(|error| Outage(format!("the block's events cannot be read: {error}")))?;
            match (
                event.phase() == Phase::ApplyExtrinsic(index),
                event.pallet_name(),
                event.event_name(),
            ) {
                (true, "System", "ExtrinsicSuccess") => return Ok(()),
                (true, "System", "ExtrinsicFailed") => {
                    let cause = DispatchError::decode_from(event.field_bytes(), self.0.metadata());
                    let cause =
                        cause.map_or_else(|error| error.to_string(), |cause| cause.to_string());
                    return Err(Outage(format!("the chain rejected the transaction: {cause}")));
                }
                _ => {}
            }
        }
        Err(Outage("the transaction's block does not say how it ended".into()))
    }

    fn item(&self, pallet: &str, item: &str) -> Result<&StorageEntryMetadata, Outage> {
        let found = self
            .0
            .metadata_ref()
            .pallet_by_name(pallet)
            .and_then(|pallet| pallet.storage()?.entry_by_name(item));
        found.ok_or_else(|| Outage(format!("the node's runtime has no {pallet}.{item}")))
    }
}

impl Call {
    /// Makes the call that sets weights in the clear. `values` holds the weight of each of `uids`.
    pub fn set_weights(netuid: u16, uids: &[u16], values: &[u16], version_key: u64) -> Self {
        let list =
            |numbers: &[u16]| Value::unnamed_composite(numbers.iter().copied().map(Value::from));
        let fields = [
            ("netuid", netuid.into()),
            ("dests", list(uids)),
            ("weights", list(values)),
            ("version_key", version_key.into()),
        ];
        Self { pallet: SUBTENSOR, name: "set_weights", fields: Composite::named(fields) }
    }

    /// Makes the call that commits encrypted weights, to be revealed at drand's `reveal_round`.
    pub fn commit_weights(netuid: u16, commit: &[u8], reveal_round: u64, version: u16) -> Self {
        let fields = [
            ("netuid", netuid.into()),
            ("mecid", 0_u8.into()),
            ("commit", Value::from_bytes(commit)),
            ("reveal_round", reveal_round.into()),
            ("commit_reveal_version", version.into()),
        ];
        Self {
            pallet: SUBTENSOR,
            name: "commit_timelocked_mechanism_weights",
            fields: Composite::named(fields),
        }
    }

    /// Makes the call that commits `bytes` in the clear.
    pub fn commit_plain(netuid: u16, bytes: &[u8]) -> Self {
        let name = if bytes.len() <= MAX_RAW_BYTES {
            format!("Raw{}", bytes.len())
        } else {
            "BigRaw".into()
        };
        Self::set_commitment(netuid, Value::unnamed_variant(name, [Value::from_bytes(bytes)]))
    }

    /// Makes the call that commits an encrypted text, to be revealed at drand's `reveal_round`.
    pub fn timelock(netuid: u16, encrypted: &[u8], reveal_round: u64) -> Self {
        let fields =
            [("encrypted", Value::from_bytes(encrypted)), ("reveal_round", reveal_round.into())];
        Self::set_commitment(netuid, Value::named_variant("TimelockEncrypted", fields))
    }

    fn set_commitment(netuid: u16, field: Value) -> Self {
        let info = Value::named_composite([("fields", Value::unnamed_composite([field]))]);
        Self {
            pallet: COMMITMENTS,
            name: "set_commitment",
            fields: Composite::named([("netuid", netuid.into()), ("info", info)]),
        }
    }

    fn unfit(&self, error: impl std::fmt::Display) -> Outage {
        Outage(format!("{}.{} does not fit the node's runtime: {error}", self.pallet, self.name))
    }
}
