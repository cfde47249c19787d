use clap::Args;

use crate::error::Error;
use crate::examples;
use crate::lanes::LaneName;
use crate::rehearsal::RehearsalArgs;

/// Play the two built-in examples against each other. Needs no file, key or network
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone demo --seed 7")]
pub struct DemoArgs {
    #[command(flatten)]
    rehearsal: RehearsalArgs,
}

pub fn cmd_demo(args: &DemoArgs) -> Result<(), Error> {
    let rehearsal = &args.rehearsal;
    rehearsal.rank.refuse_outside(rehearsal.lane)?;
    match rehearsal.lane {
        LaneName::Bench => {
            let (seed, sandbox) = rehearsal.for_bench()?;
            super::bench::demo::cmd_demo(&seed, rehearsal.out.as_deref(), &sandbox, rehearsal.json)
        }
        LaneName::Rank => {
            rehearsal.rehearse_rank(&examples::rank().map(Into::into), &rehearsal.open_rank(None)?)
        }
        LaneName::Search => rehearsal.rehearse_search(
            examples::search().as_ref().map(Into::into),
            &Default::default(),
            None,
        ),
        LaneName::Units => rehearsal.rehearse_units(
            examples::units().as_ref().map(Into::into),
            &rehearsal.open_suite(None)?,
        ),
    }
}
