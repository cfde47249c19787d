//! An epoch, and the tasks that it deals.

use dethrone_rules::deal::Dealer;
use serde::{Deserialize, Serialize};

use crate::benchmark::{Pool, Task};
use crate::commit::hash_text;

const BEACON_CHARACTERS: usize = 16;

/// One round of the contest, with the block hash that decides its tasks.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Epoch {
    /// Its place in the sequence of epochs, counted from the chain's first block.
    pub number: u64,
    /// The hash of its first block.
    pub block_hash: String,
}

/// The tasks that an epoch deals from each benchmark, in suite order.
pub struct Slice<'a>(pub Vec<(&'a Pool, Vec<&'a Task>)>);

impl Epoch {
    /// The value that seeds the deal and ties a proof to this epoch.
    ///
    /// It is shared by all miners, and known to none before the epoch opens.
    pub fn nonce(&self) -> String {
        let beacon = self.block_hash.get(..BEACON_CHARACTERS).unwrap_or(&self.block_hash);
        hash_text(&format!("koth-epoch|{}|{beacon}", self.number))[..16].into()
    }

    /// Deals the tasks that every miner must answer: `count` from each of `pools`.
    pub fn slice<'a>(&self, pools: &'a [Pool], count: usize) -> Slice<'a> {
        self.deal("dethrone/bench/slice/1", pools, count)
    }

    /// Deals the tasks of a probe: `count` from each benchmark in the secret `bank`.
    pub fn probe<'a>(&self, bank: &'a [Pool], count: usize) -> Slice<'a> {
        self.deal("dethrone/bench/probe/1", bank, count)
    }

    fn deal<'a>(&self, purpose: &str, pools: &'a [Pool], count: usize) -> Slice<'a> {
        let nonce = self.nonce();
        let number = self.number.to_string();
        let deal = |pool: &'a Pool| {
            let dealt = Dealer::new(&[purpose, &nonce, &number, &pool.name])
                .sample(pool.tasks.len(), count);
            (pool, dealt.into_iter().map(|at| &pool.tasks[at]).collect())
        };
        Slice(pools.iter().map(deal).collect())
    }
}

impl<'a> Slice<'a> {
    /// Every dealt task in order, each with the benchmark that it is from.
    pub fn tasks(&self) -> impl Iterator<Item = (&'a Pool, &'a Task)> {
        self.0.iter().flat_map(|(pool, tasks)| tasks.iter().map(|task| (*pool, *task)))
    }
}
