//! `dethrone room`: being a room, and looking at one.

mod inspect;
mod serve;

use clap::Subcommand;
use dethrone_command::Error;

use crate::command_line::Context;

/// Run or inspect a sealed room
#[derive(Debug, Subcommand)]
#[command(after_help = "Example: dethrone room inspect https://room.example")]
pub enum RoomCommand {
    Serve(Box<serve::ServeArgs>),
    Inspect(Box<inspect::InspectArgs>),
}

pub fn cmd_room(command: &RoomCommand, context: Context) -> Result<(), Error> {
    match command {
        RoomCommand::Serve(args) => serve::cmd_serve(args, context),
        RoomCommand::Inspect(args) => inspect::cmd_inspect(args),
    }
}
