use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::error::Error;
use crate::{Cli, terminal};

/// Print a script that completes commands and options in a shell
#[derive(Debug, Args)]
#[command(after_help = "Example: source <(dethrone completions bash)")]
pub struct CompletionsArgs {
    shell: Shell,
}

pub fn cmd_completions(args: &CompletionsArgs) -> Result<(), Error> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "dethrone", &mut script);
    terminal::print(&String::from_utf8_lossy(&script))
}
