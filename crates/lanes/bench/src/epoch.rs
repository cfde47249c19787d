//! An epoch, and the tasks that it deals.

use dethrone_rules::deal::Dealer;
use serde::{Deserialize, Serialize};

use crate::benchmark::{Pool, Task};
use crate::commit::hash_text;

const BEACON_CHARACTERS: usize = 16;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Epoch {
    pub number: u64,
    /// Of its first block.
    pub block_hash: String,
}

/// Each benchmark's tasks, in suite order.
pub struct Slice<'a>(pub Vec<(&'a Pool, Vec<&'a Task>)>);

impl Epoch {
    /// Shared by all miners, and known to none before the epoch opens.
    pub fn nonce(&self) -> String {
        let beacon = self.block_hash.get(..BEACON_CHARACTERS).unwrap_or(&self.block_hash);
        hash_text(&format!("koth-epoch|{}|{beacon}", self.number))[..16].into()
    }

    pub fn slice<'a>(&self, pools: &'a [Pool], count: usize) -> Slice<'a> {
        self.deal("dethrone/bench/slice/1", pools, count)
    }

    pub fn probe<'a>(&self, bank: &'a [Pool], count: usize) -> Slice<'a> {
        self.deal("dethrone/bench/probe/1", bank, count)
    }

    fn deal<'a>(&self, purpose: &str, pools: &'a [Pool], count: usize) -> Slice<'a> {
        let (nonce, number) = (self.nonce(), self.number.to_string());
        let deal = |pool: &'a Pool| {
            let dealt = Dealer::new(&[purpose, &nonce, &number, &pool.name])
                .sample(pool.tasks.len(), count);
            (pool, dealt.into_iter().map(|at| &pool.tasks[at]).collect())
        };
        Slice(pools.iter().map(deal).collect())
    }
}

impl<'a> Slice<'a> {
    pub fn tasks(&self) -> impl Iterator<Item = (&'a Pool, &'a Task)> {
        self.0.iter().flat_map(|(pool, tasks)| tasks.iter().map(|task| (*pool, *task)))
    }
}
