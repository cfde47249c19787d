//! The questions of a recorded round, which its evidence leaves out.

use dethrone_lane::RevealedTask;
use dethrone_ledger::{Shelf, Store};

use crate::ir::Judgments;
use crate::memory::World;
use crate::{Benchmark, Contest};

/// The questions that `seed` deals. A collection's are known only once a season has put them in the `ledger`.
pub(crate) fn tasks(contest: &Contest, ledger: &Store, seed: &str) -> Option<Vec<RevealedTask>> {
    let batch = contest.deal(seed).jobs.pop()?;
    match &contest.benchmark {
        Benchmark::Memory { wording, .. } => {
            let cases = batch.seeds.iter().flat_map(|seed| World::generate(*seed, *wording).cases);
            Some(
                cases.map(|case| RevealedTask { task_id: None, question: case.question }).collect(),
            )
        }
        Benchmark::Collection { judgments_sha256, .. } => {
            let text =
                String::from_utf8(ledger.get(Shelf::Materials, judgments_sha256).ok()?).ok()?;
            Judgments::shuffled_queries(&text, &batch.shuffle)
        }
    }
}
