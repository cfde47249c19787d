use std::path::PathBuf;

use clap::Args;
use dethrone_command::{Error, runtime, terminal};
use dethrone_net::{Client, Network};
use dethrone_sandbox::{Confinement, Sandbox};

use crate::plugin::ModelArgs;
use crate::policy::{OFFICIAL_TASKS_AT_ONCE, Policy, Scorer};
use crate::providers::Operation;
use crate::upstream::{Checkout, Upstream};

/// Print the hashes of the official policy: live providers, scored by upstream
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone search policy --summary-model gpt-5.6-luna")]
pub struct PolicyArgs {
    #[command(flatten)]
    models: ModelArgs,
    /// Also check that this checkout of Desearch-ai/subnet-22 is the policy's, and runs here
    #[arg(long, value_name = "DIR")]
    upstream: Option<PathBuf>,
    /// Print the hashed documents too, as JSON
    #[arg(long)]
    json: bool,
}

pub fn cmd_policy(args: &PolicyArgs) -> Result<(), Error> {
    let policy = official(&args.models)?;
    if let Some(checkout) = args.upstream.as_deref().map(Checkout::verify).transpose()? {
        runtime::until_interrupted(async {
            Ok(Upstream::start(&Sandbox::open(Confinement::Confined)?, &checkout).await?)
        })?;
    }
    if args.json {
        return terminal::print_json(&policy);
    }
    terminal::print(&format!(
        "scorer  {}\nroutes  {}\n",
        policy.scorer_policy_hash, policy.route_policy_hash
    ))
}

pub(super) fn official(models: &ModelArgs) -> Result<Policy, Error> {
    let keyless =
        models.settings().services(&Client::new(Network::Isolated)?, |_| Default::default());
    Ok(Policy::of(&keyless, Scorer::Upstream, OFFICIAL_TASKS_AT_ONCE, Operation::retry))
}
