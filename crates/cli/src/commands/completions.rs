use clap::Args;
use clap_complete::Shell;
use dethrone_command::{Error, terminal};

use crate::command_line::Context;

/// Print a script that completes commands and options in a shell
#[derive(Debug, Args)]
#[command(after_help = "Example: source <(dethrone completions bash)")]
pub struct CompletionsArgs {
    shell: Shell,
}

pub fn cmd_completions(args: &CompletionsArgs, context: Context) -> Result<(), Error> {
    let mut script = Vec::new();
    clap_complete::generate(
        args.shell,
        &mut crate::command(context.lanes),
        "dethrone",
        &mut script,
    );
    terminal::print(&String::from_utf8_lossy(&script))
}
