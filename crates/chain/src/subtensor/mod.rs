//! A subtensor node, over JSON-RPC. Calls and storage are resolved by name, from its own metadata.

mod commitments;
pub mod hotkey;
mod rpc;
pub mod runtime;
pub mod schedule;
pub mod timelock;
mod view;
mod weights;

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use hotkey::Hotkey;
use rpc::Rpc;
use runtime::Runtime;
use serde_json::{Value, json};
use subxt::utils::H256;

use crate::subnet::{
    Access, Conditions, Network, Paying, REVEAL_BLOCKS, Reward, Sent, Subnet, Weighed,
};
use crate::{Board, Miner, Outage, SetupError};

const FINNEY_GENESIS: &str = "0x2f0555cc76fc2840a25a6ea3b9637146806f1f44b090c175ffde2a7e5ab36c03";

/// With no new finalized block for this long, the node is cut off.
const LONGEST_STALL: Duration = Duration::from_secs(300);

/// A client of one subnet on a subtensor node. It is the real [`Board`] and [`Subnet`].
pub struct Node {
    rpc: Rpc,
    network: Network,
    netuid: u16,
    hotkey: Option<Hotkey>,
    /// The last that was needed.
    runtime: RefCell<Option<Runtime>>,
    /// The highest finalized block so far, and when it was first seen.
    progress: Cell<Option<(u64, Instant)>>,
}

#[derive(Debug, Clone, Copy)]
struct Block {
    number: u64,
    hash: H256,
}

impl Node {
    /// Checks the node's URL and reads the hotkey file, without connecting yet.
    pub fn new(access: Access) -> Result<Self, SetupError> {
        let hotkey = access.hotkey.map(|(path, password)| {
            Hotkey::read(path, password.as_ref())
                .map_err(|fault| format!("{}: {fault}", path.display()))
        });
        Ok(Self {
            rpc: Rpc::new(access.node.unwrap_or(access.network.endpoint()))
                .map_err(SetupError::Refused)?,
            network: access.network,
            netuid: access.netuid,
            hotkey: hotkey.transpose().map_err(SetupError::Refused)?,
            runtime: RefCell::default(),
            progress: Cell::default(),
        })
    }

    /// Only of a node that is on the right chain, and keeping up with it.
    async fn finalized(&self) -> Result<Block, Outage> {
        if (json!(self.genesis().await?) == FINNEY_GENESIS) != (self.network == Network::Finney) {
            return Err(Outage("the node is on another chain than `network` says".into()));
        } else if self.rpc.call::<Value>("system_health", json!([])).await?["isSyncing"] == true {
            return Err(Outage("the node is still syncing".into()));
        }
        let block = self.block(self.rpc.call("chain_getFinalizedHead", json!([])).await?).await?;
        match self.progress.get().filter(|(highest, _)| *highest >= block.number) {
            Some((highest, since)) if since.elapsed() > LONGEST_STALL => {
                return Err(Outage(format!(
                    "the node has finalized nothing since block {highest}"
                )));
            }
            Some(_) => {}
            None => self.progress.set(Some((block.number, Instant::now()))),
        }
        Ok(block)
    }

    /// It may yet be undone.
    async fn best(&self) -> Result<Block, Outage> {
        self.block(self.rpc.call("chain_getBlockHash", json!([])).await?).await
    }

    async fn genesis(&self) -> Result<H256, Outage> {
        self.numbered(0).await.map(|block| block.hash)
    }

    async fn numbered(&self, number: u64) -> Result<Block, Outage> {
        let hash: Option<H256> = self.rpc.call("chain_getBlockHash", json!([number])).await?;
        hash.map(|hash| Block { number, hash })
            .ok_or_else(|| Outage(format!("the node has no block {number}")))
    }

    async fn block(&self, hash: H256) -> Result<Block, Outage> {
        let header: Value = self.rpc.call("chain_getHeader", json!([hash])).await?;
        let number = header["number"]
            .as_str()
            .and_then(|number| u64::from_str_radix(number.strip_prefix("0x")?, 16).ok());
        number
            .map(|number| Block { number, hash })
            .ok_or_else(|| Outage("the node gave a header with no number".into()))
    }

    fn signer(&self) -> Result<&Hotkey, Outage> {
        self.hotkey
            .as_ref()
            .ok_or_else(|| Outage("no hotkey file is given, so nothing can be sent".into()))
    }

    async fn commit_as(&self, hotkey: &str, text: &str, delay: Option<u64>) -> Result<(), Outage> {
        if self.signer()?.address() != hotkey {
            return Err(Outage(format!("the hotkey file is not that of {hotkey}")));
        }
        self.commit(text, delay, false).await
    }
}

#[async_trait(?Send)]
impl Board for Node {
    async fn height(&self) -> Result<u64, Outage> {
        self.finalized().await.map(|block| block.number)
    }

    async fn hash(&self, block: u64) -> Result<String, Outage> {
        self.numbered(block).await.map(|block| format!("{:#x}", block.hash))
    }

    async fn miners(&self, block: u64) -> Result<Option<Vec<Miner>>, Outage> {
        let block = self.numbered(block).await?;
        match async { self.view(block).await?.miners().await }.await {
            Err(outage) if rpc::is_pruned(&outage) => Ok(None),
            other => other.map(Some),
        }
    }

    async fn reveal(&self, hotkey: &str, text: &str) -> Result<(), Outage> {
        self.commit_as(hotkey, text, Some(REVEAL_BLOCKS)).await
    }

    async fn commit_plain(&self, hotkey: &str, text: &str) -> Result<(), Outage> {
        self.commit_as(hotkey, text, None).await
    }
}

#[async_trait(?Send)]
impl Subnet for Node {
    fn hotkey(&self) -> Option<String> {
        self.hotkey.as_ref().map(Hotkey::address)
    }

    async fn commit(&self, text: &str, delay: Option<u64>, replaces: bool) -> Result<(), Outage> {
        self.set_commitment(text, delay, replaces).await
    }

    async fn conditions(&self) -> Result<Conditions, Outage> {
        let view = self.view(self.finalized().await?).await?;
        Ok(Conditions {
            block_time: view.runtime.block_time()?,
            charges_for_commitments: view.charges_for_commitments().await?,
        })
    }

    async fn weigh(&self, reward: &Reward) -> Result<Weighed, Outage> {
        let view = self.view(self.finalized().await?).await?;
        view.weigh(reward, &view.uids().await?).await
    }

    async fn pay(
        &self,
        reward: &Reward,
        resend: u64,
        sent: &mut Option<Sent>,
    ) -> Result<(Weighed, Paying), Outage> {
        self.set_weights(reward, resend, sent).await
    }
}
