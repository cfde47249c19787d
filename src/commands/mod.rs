//! One file for each command.

mod attest;
mod bench;
mod check;
mod commit;
mod completions;
mod crown;
mod deal;
mod demo;
mod digest;
mod duel;
mod explain;
mod export;
mod init;
mod mirror;
mod new;
mod operate;
mod preflight;
mod rank;
mod reign;
mod room;
mod run;
mod sdk;
mod seal;
mod search;
mod season;
mod serve;
mod status;
mod submit;
mod verify;
mod weights;
mod worker;

use clap::Subcommand;

use crate::error::Error;

#[derive(Debug, Subcommand)]
pub enum Command {
    Demo(Box<demo::DemoArgs>),
    New(new::NewArgs),
    Duel(Box<duel::DuelArgs>),
    Explain(explain::ExplainArgs),
    Check(Box<check::CheckArgs>),
    Digest(digest::DigestArgs),
    Sdk(sdk::SdkArgs),
    Seal(Box<seal::SealArgs>),
    Commit(commit::CommitArgs),
    Init(init::InitArgs),
    Preflight(preflight::PreflightArgs),
    Submit(submit::SubmitArgs),
    Run(run::RunArgs),
    Worker(worker::WorkerArgs),
    Status(status::StatusArgs),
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
    Deal(deal::DealArgs),
    #[command(subcommand)]
    Crown(crown::CrownCommand),
    #[command(subcommand)]
    Search(search::SearchCommand),
    #[command(subcommand)]
    Rank(rank::RankCommand),
    #[command(subcommand)]
    Bench(bench::BenchCommand),
    #[command(subcommand)]
    Reign(reign::ReignCommand),
    Completions(completions::CompletionsArgs),
}

impl Command {
    pub fn run(&self) -> Result<(), Error> {
        match self {
            Self::Demo(args) => demo::cmd_demo(args),
            Self::Duel(args) => duel::cmd_duel(args),
            Self::New(args) => new::cmd_new(args),
            Self::Explain(args) => explain::cmd_explain(args),
            Self::Check(args) => check::cmd_check(args),
            Self::Digest(args) => digest::cmd_digest(args),
            Self::Sdk(args) => sdk::cmd_sdk(args),
            Self::Init(args) => init::cmd_init(args),
            Self::Preflight(args) => preflight::cmd_preflight(args),
            Self::Submit(args) => submit::cmd_submit(args),
            Self::Run(args) => run::cmd_run(args),
            Self::Worker(args) => worker::cmd_worker(args),
            Self::Status(args) => status::cmd_status(args),
            Self::Operate(args) => operate::cmd_operate(args),
            Self::Verify(args) => verify::cmd_verify(args),
            Self::Deal(args) => deal::cmd_deal(args),
            Self::Crown(args) => crown::cmd_crown(args),
            Self::Seal(args) => seal::cmd_seal(args),
            Self::Room(args) => room::cmd_room(args),
            Self::Attest(args) => attest::cmd_attest(args),
            Self::Season(args) => season::cmd_season(args),
            Self::Rank(command) => rank::cmd_rank(command),
            Self::Bench(command) => bench::cmd_bench(command),
            Self::Reign(command) => reign::cmd_reign(command),
            Self::Completions(args) => completions::cmd_completions(args),
            Self::Commit(args) => commit::cmd_commit(args),
            Self::Weights(args) => weights::cmd_weights(args),
            Self::Mirror(args) => mirror::cmd_mirror(args),
            Self::Serve(args) => serve::cmd_serve(args),
            Self::Export(args) => export::cmd_export(args),
            Self::Search(command) => search::cmd_search(command),
        }
    }
}
