//! The commands of the search lane.

mod combine;
mod datasets;
mod policy;
mod questions;
mod score;
mod sdk;
mod try_task;

use clap::Subcommand;
use dethrone_command::Error;

#[derive(Debug, Subcommand)]
pub enum Commands {
    Try(Box<try_task::TryArgs>),
    Sdk(sdk::SdkArgs),
    #[command(subcommand)]
    Search(SearchCommand),
}

/// Score a transcript, make a question pool, or print the official policy's hashes
#[derive(Debug, Subcommand)]
#[command(after_help = "Example: dethrone search score duel-1/king/x_search.json --json")]
pub enum SearchCommand {
    Score(score::ScoreArgs),
    #[command(hide = true)]
    Combine(combine::CombineArgs),
    Policy(policy::PolicyArgs),
    #[command(subcommand)]
    Questions(questions::QuestionsCommand),
}

impl Commands {
    pub fn run(self) -> Result<(), Error> {
        match self {
            Self::Try(args) => try_task::cmd_try(*args),
            Self::Sdk(args) => sdk::cmd_sdk(&args),
            Self::Search(command) => cmd_search(&command),
        }
    }
}

fn cmd_search(command: &SearchCommand) -> Result<(), Error> {
    match command {
        SearchCommand::Score(args) => score::cmd_score(args),
        SearchCommand::Combine(args) => combine::cmd_combine(args),
        SearchCommand::Policy(args) => policy::cmd_policy(args),
        SearchCommand::Questions(command) => questions::cmd_questions(command),
    }
}
