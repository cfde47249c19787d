mod combine;
mod datasets;
mod policy;
mod questions;
mod score;

use clap::Subcommand;

use crate::error::Error;

/// The search lane's own tools
#[derive(Debug, Subcommand)]
#[command(after_help = "Example: dethrone search score duel-1/king/x_search.json --json")]
pub enum SearchCommand {
    Score(score::ScoreArgs),
    Combine(combine::CombineArgs),
    Policy(policy::PolicyArgs),
    #[command(subcommand)]
    Questions(questions::QuestionsCommand),
}

pub fn cmd_search(command: &SearchCommand) -> Result<(), Error> {
    match command {
        SearchCommand::Score(args) => score::cmd_score(args),
        SearchCommand::Combine(args) => combine::cmd_combine(args),
        SearchCommand::Policy(args) => policy::cmd_policy(args),
        SearchCommand::Questions(command) => questions::cmd_questions(command),
    }
}
