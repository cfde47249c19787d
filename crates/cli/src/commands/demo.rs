use clap::Args;
use dethrone_command::Error;
use dethrone_lane::{Lane, SharedCommand};

use crate::arenas::LocalArenas;
use crate::command_line::Context;
use crate::rehearsal::RehearsalArgs;

/// Play the two built-in examples against each other. Needs no file, key or network
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone demo --seed 7")]
pub struct DemoArgs {
    #[command(flatten)]
    rehearsal: RehearsalArgs,
}

pub fn cmd_demo(args: &DemoArgs, context: Context) -> Result<(), Error> {
    let rehearsal = &args.rehearsal;
    match context.lane(&rehearsal.lane, SharedCommand::Demo)? {
        Lane::Duels(lane) => {
            let contest = lane.open_rehearsal(rehearsal.describe(
                context.options(SharedCommand::Demo),
                None,
                false,
            ))?;
            rehearsal.rehearse(
                &*contest,
                lane.examples().as_ref().map(Into::into),
                dethrone_lane::Sides {
                    king: "the example king",
                    challenger: "the example challenger",
                },
                None,
                None,
            )
        }
        Lane::Epochs(lane) => rehearsal.demo_epochs(lane, &LocalArenas(context.lanes)),
    }
}
