//! Settling the jobs whose attested numbers the native scorer does not reach.

use std::any::Any;
use std::path::PathBuf;
use std::sync::{Arc, PoisonError};

use clap::Args;
use dethrone_command::runtime;
use dethrone_lane::{AuditSupplement, Error, Referee};
use dethrone_rules::compare::differences;
use dethrone_sandbox::{Confinement, Sandbox};
use serde_json::json;

use crate::upstream::{Checkout, Upstream};
use crate::{Report, SearchGame};

#[derive(Args)]
pub struct UpstreamArgs {
    /// A checkout of Desearch-ai/subnet-22, to settle any job on which the two scorers differ
    #[arg(long, value_name = "DIR")]
    upstream: Option<PathBuf>,
}

/// Only upstream can say which of the two numbers is right.
pub fn settle_disputes(
    referees: &[Arc<dyn Referee>],
    args: &UpstreamArgs,
) -> Result<AuditSupplement, Error> {
    let checkout = args.upstream.as_deref().map(Checkout::verify).transpose()?;
    let mut disputed = Vec::new();
    for game in
        referees.iter().filter_map(|referee| (&**referee as &dyn Any).downcast_ref::<SearchGame>())
    {
        disputed.append(&mut game.disputed.lock().unwrap_or_else(PoisonError::into_inner));
    }
    let mut supplement = AuditSupplement::default();
    let count = disputed.len();
    match checkout {
        _ if count == 0 => {}
        None => supplement.claims.operators_word.push(format!(
            "The attested numbers of {count} job(s), which the native scorer does not reach. Give --upstream to settle them."
        )),
        Some(checkout) => runtime::until_interrupted(async {
            let upstream = Upstream::start(&Sandbox::open(Confinement::Confined)?, &checkout).await?;
            for Report { transcript, upstream: attested, .. } in &disputed {
                let job = format!("the {} job with sampling seed {}", transcript.pool, transcript.seed);
                let first = differences("", &json!(attested), &json!(upstream.score(transcript).await?)).into_iter().next();
                supplement.differences.extend(first.map(|difference| (job, difference)));
            }
            let claim = format!("Upstream reaches the attested numbers of the {count} job(s) on which the native scorer differs.");
            supplement.claims.proven.push(claim);
            Ok(())
        })?,
    }
    Ok(supplement)
}
