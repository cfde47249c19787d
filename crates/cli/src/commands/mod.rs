//! One file for each command.

mod attest;
mod check;
mod commit;
mod compare;
mod completions;
mod crown;
mod deal;
mod demo;
mod digest;
mod duel;
mod explain;
mod export;
mod init;
mod invite;
mod mirror;
mod new;
mod operate;
mod preflight;
mod room;
mod run;
mod seal;
mod season;
mod serve;
mod standings;
mod status;
mod submit;
mod verify;
mod weights;
mod worker;

use clap::Subcommand;
use dethrone_command::Error;

use crate::command_line::Context;
use crate::log::Style;

#[derive(Debug, Subcommand)]
pub enum Commands {
    Demo(Box<demo::DemoArgs>),
    New(new::NewArgs),
    Duel(Box<duel::DuelArgs>),
    Compare(Box<compare::CompareArgs>),
    Explain(explain::ExplainArgs),
    Check(Box<check::CheckArgs>),
    Digest(digest::DigestArgs),
    Seal(Box<seal::SealArgs>),
    Commit(commit::CommitArgs),
    Init(init::InitArgs),
    Invite(invite::InviteArgs),
    Preflight(preflight::PreflightArgs),
    Submit(submit::SubmitArgs),
    Run(run::RunArgs),
    Worker(worker::WorkerArgs),
    Status(status::StatusArgs),
    Standings(standings::StandingsArgs),
    #[command(flatten)]
    Operate(operate::OperateCommand),
    Season(season::SeasonArgs),
    Weights(weights::WeightsArgs),
    Mirror(mirror::MirrorArgs),
    Serve(serve::ServeArgs),
    Export(export::ExportArgs),
    Verify(verify::VerifyArgs),
    #[command(subcommand)]
    Room(room::RoomCommand),
    #[command(subcommand)]
    Attest(attest::AttestCommand),
    #[command(hide = true)]
    Deal(deal::DealArgs),
    #[command(subcommand)]
    Crown(crown::CrownCommand),
    Completions(completions::CompletionsArgs),
}

impl Commands {
    /// How the command shows the events of the log.
    pub fn log_style(&self) -> Style {
        match self {
            Self::Run(args) => Style::Service(args.log_format),
            Self::Worker(args) => Style::Worker(args.name()),
            Self::Operate(_) => Style::Sentences,
            Self::Room(_) | Self::Serve(_) => Style::Messages,
            _ => Style::Silent,
        }
    }

    pub fn run(&self, context: Context) -> Result<(), Error> {
        match self {
            Self::Demo(args) => demo::cmd_demo(args, context),
            Self::Duel(args) => duel::cmd_duel(args, context),
            Self::Compare(args) => compare::cmd_compare(args, context),
            Self::New(args) => new::cmd_new(args, context),
            Self::Explain(args) => explain::cmd_explain(args, context),
            Self::Check(args) => check::cmd_check(args, context),
            Self::Digest(args) => digest::cmd_digest(args, context),
            Self::Init(args) => init::cmd_init(args, context),
            Self::Invite(args) => invite::cmd_invite(args),
            Self::Preflight(args) => preflight::cmd_preflight(args, context),
            Self::Submit(args) => submit::cmd_submit(args, context),
            Self::Run(args) => run::cmd_run(args, context),
            Self::Worker(args) => worker::cmd_worker(args, context),
            Self::Status(args) => status::cmd_status(args, context),
            Self::Standings(args) => standings::cmd_standings(args),
            Self::Operate(args) => operate::cmd_operate(args, context),
            Self::Verify(args) => verify::cmd_verify(args, context),
            Self::Deal(args) => deal::cmd_deal(args),
            Self::Crown(args) => crown::cmd_crown(args, context),
            Self::Seal(args) => seal::cmd_seal(args),
            Self::Room(args) => room::cmd_room(args, context),
            Self::Attest(args) => attest::cmd_attest(args),
            Self::Season(args) => season::cmd_season(args, context),
            Self::Completions(args) => completions::cmd_completions(args, context),
            Self::Commit(args) => commit::cmd_commit(args),
            Self::Weights(args) => weights::cmd_weights(args, context),
            Self::Mirror(args) => mirror::cmd_mirror(args, context),
            Self::Serve(args) => serve::cmd_serve(args, context),
            Self::Export(args) => export::cmd_export(args, context),
        }
    }
}
