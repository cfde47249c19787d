use clap::Args;
use dethrone_command::{Error, runtime, terminal};
use dethrone_lane::Arenas;
use dethrone_ledger::Store;
use serde_json::json;

use super::{ContestArgs, table};
use crate::plugin::epochs;

/// Check and grade every proof of an epoch as it now stands, and say who would be paid. It records nothing, though any probes call the pool
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone bench verify --arena my-arena")]
pub struct VerifyArgs {
    #[command(flatten)]
    contest: ContestArgs,
    /// One that the ledger has yet to settle [default: the open one]
    #[arg(long, value_name = "N")]
    epoch: Option<u64>,
    /// Check quotes as of this time [default: now]
    #[arg(long, value_name = "UNIX")]
    at: Option<u64>,
    /// Print the verdict as one JSON document
    #[arg(long)]
    json: bool,
}

pub fn cmd_verify(args: &VerifyArgs, arenas: &dyn Arenas) -> Result<(), Error> {
    let (labels, verdict) = runtime::until_interrupted(async {
        let (bench, previous, _) = args.contest.open(arenas)?;
        let deps = bench.open_deps(None).await?;
        let open = bench.contest.timing.epoch_at(deps.backend.board.height().await?);
        let number = args.epoch.unwrap_or(open);
        if number > open {
            return Err(Error::input(format!(
                "epoch {number} has not begun. The open one is {open}"
            )));
        } else if previous.last.as_ref().is_some_and(|last| last.epoch >= number) {
            return Err(Error::input(format!(
                "epoch {number} is settled. `dethrone verify` checks it, and `dethrone serve` shows it"
            )));
        }
        let ledger = Store::at(bench.folder.ledger());
        let past = epochs::past(&ledger, &previous).map_err(Error::input)?;
        let at = args.at.unwrap_or_else(dethrone_chain::now);
        let judged =
            deps.validator(None).judge(number, at, &past, true, &|_, _| Ok(String::new())).await;
        let pruned = || {
            Error::input(format!(
                "the node no longer has the state of epoch {number}. Use an archive node"
            ))
        };
        let mut labels = bench.contest.labels();
        labels.extend(
            bench
                .contest
                .scoring
                .accumulate
                .then(|| ("figures".into(), "pooled over each artifact's epochs".into())),
        );
        Ok((labels, judged?.ok_or_else(pruned)?.1))
    })?;
    let report = &verdict.report;
    let settled = &verdict.settled;
    if args.json {
        let mut document = json!(settled);
        (document["epoch"], document["nonce"]) = (json!(report.epoch), json!(report.nonce));
        (document["miners"], document["labels"]) = (json!(report.miners), json!(labels));
        return terminal::print_json(&document);
    }
    terminal::print(&format!(
        "{}\n{}\n",
        table::epoch(report, settled),
        terminal::provenance(None, &labels)
    ))
}
