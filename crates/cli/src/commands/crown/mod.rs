//! `dethrone crown`: the crown rules by themselves.

mod calibrate;
mod decide;
mod recorded;

use clap::Subcommand;
use dethrone_command::Error;

use crate::command_line::Context;

/// See what a crown rule would do to copies and real gains
#[derive(Debug, Subcommand)]
#[command(after_help = "Example: dethrone crown calibrate --rule confirmed")]
pub enum CrownCommand {
    #[command(hide = true)]
    Decide(decide::DecideArgs),
    Calibrate(Box<calibrate::CalibrateArgs>),
}

pub fn cmd_crown(command: &CrownCommand, context: Context) -> Result<(), Error> {
    match command {
        CrownCommand::Decide(args) => decide::cmd_decide(args),
        CrownCommand::Calibrate(args) => calibrate::cmd_calibrate(args, context),
    }
}
