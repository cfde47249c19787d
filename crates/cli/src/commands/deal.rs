use clap::Args;
use dethrone_command::{Error, terminal};
use dethrone_rules::units;

/// Deal a published-format duel's units, with each one's candidate seeds
#[derive(Debug, Args)]
#[command(
    after_help = "Example: dethrone deal --duel-id $ID --entropy 17:0x$HASH --task place_fan --runs 10"
)]
pub struct DealArgs {
    /// 64 lowercase hex digits
    #[arg(long, value_name = "ID")]
    duel_id: String,
    /// The seed block, as HEIGHT:0xHASH
    #[arg(long, allow_hyphen_values = true)]
    entropy: Option<String>,
    /// Repeat it for each task, in the contract's order
    #[arg(long = "task", value_name = "TASK", required = true)]
    tasks: Vec<String>,
    /// Runs of each task
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    runs: i64,
    /// Print the deal as one JSON document
    #[arg(long)]
    json: bool,
}

pub fn cmd_deal(args: &DealArgs) -> Result<(), Error> {
    let deal = units::deal(
        &args.duel_id,
        args.entropy.as_deref(),
        &args.tasks,
        args.runs.try_into().unwrap_or(0),
    )?;
    if args.json {
        return terminal::print_json(&deal);
    }
    let lines = deal.units.iter().map(|unit| {
        format!(
            "{}\n  scenes {:?}\n  demos  {:?}\n",
            unit.unit_id, unit.scene_seeds, unit.demo_seeds
        )
    });
    terminal::print(&lines.collect::<String>())
}
