//! Fills a board with honest miners, or times the check of a real quote.
//!
//! cargo bench -p dethrone-bench --bench fill -- /ABSOLUTE/MATERIALS.json /ABSOLUTE/BOARD MINERS
//! cargo bench -p dethrone-bench --bench fill -- quote /ABSOLUTE/QUOTE /ABSOLUTE/COLLATERAL UNIX

use std::error::Error;
use std::fs;
use std::time::Instant;

use dethrone_attest::Genuine;
use dethrone_bench::benchmark::Kind;
use dethrone_bench::proof::trace_hash;
use dethrone_bench::prove::Proven;
use dethrone_bench::quote::Platform;
use dethrone_bench::{Artifact, Contest, Miner};
use dethrone_chain::{Board, FolderBoard, FolderHost};
use serde_json::{from_value, json};

const ROUTER: &str = include_str!("../examples/challenger/source.py");
const STEP: &str = "Next, we multiply the 12 boxes by the 7 items in each, and so 12 * 7 = 84 items are there in all.\n";

type Done = Result<(), Box<dyn Error>>;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Done {
    match &Vec::from_iter(std::env::args())[1..] {
        [word, quote, collateral, at, ..] if word == "quote" => {
            time_quote(quote, collateral, at.parse()?)
        }
        [materials, board, count, ..] => {
            fill(&Contest::from_materials(&fs::read(materials)?)?, board, count.parse()?).await
        }
        _ => Err("give MATERIALS, BOARD and MINERS".into()),
    }
}

fn time_quote(quote: &str, collateral: &str, at: u64) -> Done {
    let (quote, collateral, start) = (fs::read(quote)?, fs::read(collateral)?, Instant::now());
    for _ in 0..200 {
        Genuine::verify(&quote, &serde_json::from_slice(&collateral)?, at)?;
    }
    println!("a real quote: {:.2?}", start.elapsed() / 200);
    Ok(())
}

/// Each number comes with four lines of working, and the agent answers with the whole response.
async fn fill(contest: &Contest, folder: &str, count: usize) -> Done {
    let (board, host, suite) =
        (&FolderBoard(folder.into()), &FolderHost(folder.into()), &contest.suite);
    for number in 0..count {
        let (hotkey, repo) = (format!("miner-{number}"), format!("miner-{number}/agent"));
        let miner = Miner { contest, board, host, hotkey: &hotkey, repo: &repo };
        let artifact = Artifact { source: ROUTER.into(), weights: format!("{number:1024}").into() };
        board.reveal(&hotkey, &miner.enter(&artifact, "bench").await?.0.to_string()).await?;
        let ((epoch, _), mut results, mut trace) = (miner.epoch().await?, Vec::new(), Vec::new());
        for (at, (pool, task)) in epoch.slice(&suite.benchmarks, suite.tasks).tasks().enumerate() {
            let response = match (pool.kind, (at + number) % 5) {
                (Kind::Number, 0) => STEP.repeat(4),
                (Kind::Number, _) => {
                    format!("{}So there are {} of them.", STEP.repeat(4), task.gold)
                }
                _ => task.gold.clone(),
            };
            results.push(json!({"benchmark": pool.name, "task_id": task.id, "answer": response, "cost_usd": 0.001}));
            trace.push(from_value(json!({"task_id": task.id, "model": "small", "prompt": task.prompt, "response": response, "cost_usd": 0.001}))?);
        }
        let [source_hash, weights_hash] = artifact.hashes();
        let proof = json!({
            "version": 2, "epoch": epoch.number, "nonce": epoch.nonce(), "hotkey": hotkey, "source_hash": source_hash,
            "weights_hash": weights_hash, "model_id": "bench", "results": results, "n_calls": trace.len(), "confined": true,
            "total_cost_usd": 0.001 * trace.len() as f64, "call_log_hash": trace_hash(&trace), "measurement": suite.measurement(),
        });
        let mut proven = Proven { proof: from_value(proof)?, trace };
        proven.attest(&Platform::Development).await?;
        miner.publish(host, &proven, epoch.number).await?;
    }
    Ok(())
}
