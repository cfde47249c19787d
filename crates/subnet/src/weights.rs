//! The champions' shares as a subnet's weights.

use std::collections::BTreeMap;
use std::fs::{self, File};

use dethrone_arena::{Arena, ArenaError};
use dethrone_chain::Outage;
use dethrone_chain::subnet::{Paying, Reward, Subnet, Weighed};
use dethrone_ledger::durable;

/// Each entrant's share. It is read from the signed index, and not from the files that restate it.
pub fn reward(arena: &Arena) -> Result<Reward, ArenaError> {
    let state = arena.state()?;
    let (seats, burn) = state.seats();
    let baseline = state.king().filter(|king| king.is_baseline).map(|king| &king.party);
    let contract = state.contract.as_ref();
    let lane_share = contract.map_or(0.0, |contract| contract.lane_share);
    Ok(Reward {
        shares: seats
            .into_iter()
            .filter(|seat| Some(&seat.party) != baseline)
            .map(|seat| (seat.party.entrant, seat.share * lane_share))
            .collect(),
        burn: dethrone_rules::reign::burned(burn, lane_share),
        resplits: contract.is_some_and(|contract| contract.seating().is_some()),
    })
}

/// Each hotkey's share. An entrant that `hotkeys` does not name is taken to be a hotkey itself.
pub fn reward_by_hotkey(
    arena: &Arena,
    hotkeys: &BTreeMap<String, String>,
) -> Result<Reward, ArenaError> {
    let mut reward = reward(arena)?;
    for (entrant, _) in &mut reward.shares {
        if let Some((_, hotkey)) =
            hotkeys.iter().find(|(name, _)| name.eq_ignore_ascii_case(entrant))
        {
            entrant.clone_from(hotkey);
        }
    }
    Ok(reward)
}

/// Sends weights if any are due. Only one command does so at a time.
pub async fn pay(
    arena: &Arena,
    subnet: &dyn Subnet,
    hotkeys: &BTreeMap<String, String>,
    resend_blocks: u64,
) -> Result<(Weighed, Paying), Outage> {
    let contract = arena.state().map_err(Outage::of)?.contract;
    let unnamed =
        || Outage("the ledger's contract names no subnet yet. `dethrone run` records one".into());
    let (network, netuid) = contract.and_then(|contract| contract.chain()).ok_or_else(unnamed)?;
    let folder = arena.private("weights");
    let path = folder.join(format!("{network:?}-{netuid}"));
    let failed = |error| Outage(format!("cannot write {}: {error}", path.display()));
    arena.ensure_private().map_err(Outage::of)?;
    let turn = durable::create_folder(&folder, 0o700)
        .and_then(|()| File::open(&folder))
        .map_err(failed)?;
    turn.try_lock()
        .map_err(|_| Outage("another command is setting this arena's weights".into()))?;
    let earlier =
        fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).flatten();
    let mut sent = Option::clone(&earlier);
    let reward = reward_by_hotkey(arena, hotkeys).map_err(Outage::of)?;
    let paid = subnet.pay(&reward, resend_blocks, &mut sent).await;
    if sent != earlier {
        durable::write_private(&path, &serde_json::to_vec(&sent).unwrap_or_default())
            .map_err(failed)?;
    }
    paid
}
