//! Finney's real metadata, and variants of it for chains that are not at hand.

use frame_metadata::v16::{RuntimeMetadataV16, StorageEntryType, StorageHasher};
use frame_metadata::{RuntimeMetadata, RuntimeMetadataPrefixed};
use parity_scale_codec::{Decode, Encode};
use scale_info::form::PortableForm;
use scale_info::{
    Field, PortableType, Type, TypeDef, TypeDefComposite, TypeDefPrimitive, TypeDefTuple,
};

use crate::support::in_repository;

/// With `has_burn`, it has the storage of paid commitments, in the shapes that the `bittensor`
/// package reads.
pub fn encoded(block_milliseconds: u64, has_burn: bool) -> Vec<u8> {
    let real = std::fs::read(in_repository("../shared/data/chain/finney-393.v16.scale")).unwrap();
    let mut prefixed = RuntimeMetadataPrefixed::decode(&mut &*real).unwrap();
    let RuntimeMetadata::V16(metadata) = &mut prefixed.1 else { panic!("it is not version 16") };
    let mut constants = metadata.pallets.iter_mut().flat_map(|pallet| &mut pallet.constants);
    constants.find(|constant| constant.name == "SlotDuration").unwrap().value =
        block_milliseconds.encode();
    if has_burn {
        add_paid_commitments(metadata);
    }
    prefixed.encode()
}

fn add_paid_commitments(metadata: &mut RuntimeMetadataV16) {
    let mut add_type = |definition: TypeDef<PortableForm>| {
        let id = metadata.types.types.len() as u32;
        metadata
            .types
            .types
            .push(PortableType::new(id, Type::new(Default::default(), [], definition, Vec::new())));
        id.into()
    };
    let [flag, byte, netuid] =
        [TypeDefPrimitive::Bool, TypeDefPrimitive::U8, TypeDefPrimitive::U16]
            .map(|kind| add_type(kind.into()));
    let account = add_type(scale_info::TypeDefArray::new(32, byte).into());
    let channel_key = add_type(TypeDefTuple::new_portable([netuid, account, byte]).into());
    let burn_key = add_type(TypeDefTuple::new_portable([netuid, byte]).into());
    let burn = add_type(
        TypeDefComposite::new([Field::new(Some("enabled".into()), flag, None, Vec::new())]).into(),
    );

    let pallet = metadata.pallets.iter_mut().find(|pallet| pallet.name == "Commitments").unwrap();
    let entries = &mut pallet.storage.as_mut().unwrap().entries;
    for (name, like, key, parts, own_value) in [
        ("ChannelCommitmentOf", "CommitmentOf", channel_key, 3, None),
        ("ChannelRevealedCommitments", "RevealedCommitments", channel_key, 3, None),
        ("CommitBurnConfig", "CommitmentOf", burn_key, 1, Some(burn)),
    ] {
        let mut entry = entries.iter().find(|entry| entry.name == like).unwrap().clone();
        let StorageEntryType::Map { value, .. } = entry.ty else { panic!("{like} is no map") };
        let hashers = vec![StorageHasher::Identity; parts];
        entry.ty = StorageEntryType::Map { hashers, key, value: own_value.unwrap_or(value) };
        entry.name = name.into();
        entries.push(entry);
    }
}
