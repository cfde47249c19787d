use clap::Args;
use dethrone_arena::Arena;
use dethrone_chain::subnet::{Paying, Reward};
use dethrone_command::{ArenaArgs, Error, runtime, terminal};
use dethrone_rules::weights::scale;
use dethrone_subnet::{pay, reward, reward_by_hotkey};
use serde_json::json;

use crate::background;
use crate::command_line::Context;
use crate::config::Config;

/// Set the champions' weights on the subnet, or show what they would be. Exits with 3 if they must wait
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone weights --dry-run --arena my-arena")]
pub struct WeightsArgs {
    #[command(flatten)]
    arena: ArenaArgs,
    /// Send nothing. It needs no node or hotkey
    #[arg(long)]
    dry_run: bool,
    /// With --dry-run, also ask the node for each hotkey's uid
    #[arg(long, requires = "dry_run")]
    uids: bool,
    /// Print the weights as one JSON document
    #[arg(long)]
    json: bool,
}

pub fn cmd_weights(args: &WeightsArgs, context: Context) -> Result<(), Error> {
    let arena = Arena::open(&args.arena.root)?;
    let Reward { shares, burn, .. } = reward(&arena)?;
    let mut scaled = scale(
        shares.into_iter().map(|(entrant, share)| (Some(entrant), share)).chain([(None, burn)]),
    );
    let burn = scaled.remove(&None).unwrap_or(0);
    let mut weights: Vec<_> =
        scaled.into_iter().filter_map(|(entrant, weight)| Some((entrant?, weight))).collect();
    weights.sort_by_key(|(_, weight)| std::cmp::Reverse(*weight));
    let mut document = json!({"weights": serde_json::Map::from_iter(weights.iter().map(|(entrant, weight)| (entrant.clone(), json!(weight)))), "burn": burn});
    let mut lines: Vec<_> =
        weights.iter().map(|(entrant, weight)| format!("{weight:>6}  {entrant}")).collect();
    lines.extend((burn > 0).then(|| format!("{burn:>6}  is burned")));

    let mut paying = None;
    if args.uids || !args.dry_run {
        let chain = Config::read(context.lanes, &args.arena.root)?.chain;
        if !args.dry_run && !chain.set_weights {
            return Err(Error::input(
                "nothing is sent without set_weights = true in [chain]. --dry-run shows what would be",
            ));
        }
        let subnet = chain.subnet(!args.dry_run)?;
        let reward = reward_by_hotkey(&arena, &chain.hotkeys)?;
        let weighed = runtime::until_interrupted(async {
            if args.dry_run {
                return subnet.weigh(&reward).await.map_err(Error::from);
            }
            let (weighed, state) =
                pay(&arena, &*subnet, &chain.hotkeys, chain.resend_blocks()).await?;
            paying = Some(state);
            Ok(weighed)
        })?;
        lines.extend(
            [String::new()]
                .into_iter()
                .chain(weighed.uids.iter().map(|(uid, weight)| format!("{weight:>6}  uid {uid}"))),
        );
        lines.extend(weighed.unpaid().map(|words| format!("note: {words}")));
        document["uids"] = json!(weighed.uids);
        document["unregistered"] = json!(weighed.unregistered);
        document["unpayable"] = json!(weighed.unpayable);
        document["chain"] = json!(paying);
    }
    lines.push(paying.map_or("\nNothing was sent.".into(), |paying| {
        format!("\nNow {}.", background::paying(paying))
    }));
    if args.json {
        terminal::print_json(&document)?
    } else {
        terminal::print(&(lines.join("\n") + "\n"))?
    }
    match paying {
        Some(waiting @ Paying::Waiting { .. }) => Err(Error::deferred(background::paying(waiting))),
        _ => Ok(()),
    }
}
