use std::path::PathBuf;

use clap::Args;
use dethrone_arena::Arena;
use dethrone_audit::Known;
use dethrone_chain::{Source, drand, now};
use dethrone_command::{ArenaArgs, Error, runtime, terminal};
use dethrone_lane::{AnyContest, DuelContest, Level, Mode, Preflight, Role};
use dethrone_rules::crown::Rule;
use dethrone_subnet::{Mirror, reward_by_hotkey};
use serde_json::json;

use crate::command_line::Context;
use crate::config::{Config, Parsed, Prepared};
use crate::workers;

/// Find every fault that would stop or spoil a competition. Exits with 1 if there is one
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone preflight --arena my-arena")]
pub struct PreflightArgs {
    #[command(flatten)]
    arena: ArenaArgs,
    /// A checkpoint that the arena has published, which its ledger must continue
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,

    /// Print the findings as one JSON document
    #[arg(long)]
    json: bool,
}

pub fn cmd_preflight(args: &PreflightArgs, context: Context) -> Result<(), Error> {
    let arena = Arena::open(&args.arena.root)?;
    let Parsed { config, faults } = Parsed::read(context.lanes, &args.arena.root, None)?;
    let is_whole = faults.is_empty();
    let mut findings = Preflight::default();
    for fault in faults.into_iter().chain(arena.inspect()) {
        findings.error(fault);
    }
    if let Some(path) = &args.checkpoint {
        findings.passed(
            arena.check_continues(&super::verify::read_checkpoint(path)?).map_err(Error::from),
        )?;
    }
    if let Some(Config { contest: AnyContest::Duels(contest), .. }) = &config {
        contest.warnings().into_iter().for_each(|warning| findings.warn(warning));
        if is_whole && matches!(contest.rule(), Rule::Higher { .. }) {
            let warning = "under the rule `higher`, a rival that is only as good as the King wins half its tries";
            findings.warn(format!("{warning}. See `dethrone crown calibrate`"));
        }
    }
    let ledger = arena.store().root();
    let audit = dethrone_audit::verify(ledger, &Known::default(), &|lane, materials| {
        context.lanes.referee(lane, materials, ledger, None)
    })?;
    if let Some(first) = audit.findings.first() {
        findings.error(format!(
            "the ledger does not verify, from {} on. Run `dethrone verify`",
            first.file
        ));
    }
    match &config {
        Some(config) => {
            if let Some(prepared) = findings.passed(config.prepare())? {
                if is_whole {
                    compare_contracts(&arena, &prepared, &mut findings);
                }
                runtime::until_interrupted(try_everything(
                    &arena,
                    config,
                    &prepared,
                    &mut findings,
                ))?;
            }
        }
        None => findings.error("nothing can be played until that is mended"),
    }

    let errors = findings.0.iter().filter(|finding| finding.level == Level::Error).count();
    if args.json {
        terminal::print_json(&json!({"ok": errors == 0, "findings": findings.0}))?;
    } else {
        let lines: String = findings.0.iter().map(|finding| format!("{finding}\n")).collect();
        let verdict =
            if errors == 0 { "READY.".into() } else { format!("NOT READY: {errors} error(s).") };
        terminal::print(&format!("{lines}{verdict}\n"))?;
    }
    if errors == 0 { Ok(()) } else { Err(Error::SaidNo) }
}

/// Reaches every service that the arena will need, and has its lane try its own.
async fn try_everything(
    arena: &Arena,
    config: &Config,
    prepared: &Prepared,
    findings: &mut Preflight,
) -> Result<(), Error> {
    let rooms = findings.passed(config.connect(&prepared.contract))?.flatten();
    let outside = [
        try_entropy(config).await,
        try_hub(arena, config).await,
        try_subnet(arena, config).await,
        try_entering(config).await,
    ];
    for tried in outside {
        if let Some(warning) = findings.passed(tried)?.flatten() {
            findings.warn(warning);
        }
    }
    let tried = match &config.contest {
        AnyContest::Duels(contest) => {
            let has_workers = config.workers.url.is_some();
            if has_workers {
                let tried = try_workers(config, &**contest, findings).await;
                findings.passed(tried)?;
            }
            let before = findings.0.len();
            let tried = contest.preflight(has_workers, findings).await;
            let has_failed =
                findings.0[before..].iter().any(|finding| finding.level == Level::Error);
            if tried.is_ok() && !has_failed && !has_workers && config.rooms.is_none() {
                try_real_entry(arena, config, &**contest, prepared, findings).await
            } else {
                tried
            }
        }
        AnyContest::Epochs(contest) => match arena.previous_epoch() {
            Ok(previous) => contest.preflight(&previous, findings).await,
            Err(error) => Err(error.into()),
        },
    };
    findings.passed(tried)?;
    let Some(rooms) = rooms else { return Ok(()) };
    for url in &rooms.urls {
        let checks = [rooms.check(url).await.map(drop), rooms.check_secret(url).await];
        let mut faults: Vec<_> = checks
            .into_iter()
            .filter_map(|check| Some(format!("the room at {url}: {}", check.err()?)))
            .collect();
        faults.dedup();
        faults.into_iter().for_each(|fault| findings.error(fault));
    }
    Ok(())
}

/// Plays a little with the King, or before there is one with the starter.
async fn try_real_entry(
    arena: &Arena,
    config: &Config,
    contest: &dyn DuelContest,
    prepared: &Prepared,
    findings: &mut Preflight,
) -> Result<(), Error> {
    let (whose, entry) = match (arena.king_files()?, config.public.starter(&config.folder)) {
        (Some(king), _) => ("the King", king),
        (None, Some(path)) => ("the starter", contest.read_entry(&path)?.files),
        (None, None) if prepared.contract.about.starter.is_some() => return Ok(()),
        (None, None) => {
            findings.warn("there is no King or starter yet, so no real entry was played. Submit a baseline, or set `starter` under [contest]");
            return Ok(());
        }
    };
    for finding in contest.trial(&entry).await?.iter().filter(|finding| finding.rejects()) {
        findings.error(format!("{whose} cannot play here: {}", finding.reason));
    }
    Ok(())
}

fn compare_contracts(arena: &Arena, prepared: &Prepared, findings: &mut Preflight) {
    let Ok(status) = arena.status() else { return };
    let Some(current) = status.contract.filter(|current| *current != prepared.contract) else {
        return;
    };
    if current.lane != prepared.contract.lane {
        return findings.error(format!(
            "this arena's lane is {:?}, and cannot change. Restore `lane`",
            current.lane
        ));
    }
    findings.warn(format!(
        "the settings have changed, so `run` will record contract {}",
        status.contract_version + 1
    ));
    let dealt = status.queue.iter().filter(|waiting| waiting.attempt.is_some()).count();
    if dealt > 0 && current.terms() != prepared.contract.terms() {
        findings.warn(format!(
            "the mode, questions or policy have changed, which voids {dealt} dealt duel(s)"
        ));
    }
}

async fn try_workers(
    config: &Config,
    contest: &dyn DuelContest,
    findings: &mut Preflight,
) -> Result<(), Error> {
    let present = workers::list(config, &*contest.runner(Role::Score).await?).await?;
    for (name, _) in present.iter().filter(|(_, is_ours)| !is_ours) {
        findings
            .warn(format!("worker {name} has other settings, and takes none of this arena's jobs"));
    }
    if !present.iter().any(|(_, is_ours)| *is_ours) {
        findings.error("no worker with these settings is connected. Start `dethrone worker`");
    }
    Ok(())
}

/// Reaches the source of entropy. Like the next three, it sends nothing, and may return a warning.
async fn try_entropy(config: &Config) -> Result<Option<String>, Error> {
    let source = config.chain.entropy.unwrap_or_default();
    if source == Source::Drand {
        config.chain.entropy()?.draw(drand::round_to_reveal(now() - 60)).await?;
    }
    let warning = "the entropy is local, so auditors must trust that you did not choose the tasks. See [chain]";
    Ok((source == Source::Local && config.mode == Mode::Official).then(|| warning.into()))
}

async fn try_hub(arena: &Arena, config: &Config) -> Result<Option<String>, Error> {
    if config.chain.entries || config.hub.mirror.is_some() {
        let hub = config.hub.open(None)?;
        hub.control().await?;
        if let Some(name) = &config.hub.mirror {
            Mirror::new(&*hub, name).inspect(arena).await?;
        }
    }
    Ok(None)
}

async fn try_subnet(arena: &Arena, config: &Config) -> Result<Option<String>, Error> {
    let chain = &config.chain;
    if chain.terms().is_none() {
        return Ok(None);
    }
    let subnet = chain.subnet(chain.set_weights)?;
    let weighed = subnet.weigh(&reward_by_hotkey(arena, &chain.hotkeys)?).await?;
    let miners = subnet.miners(subnet.height().await?).await?.unwrap_or_default();
    match subnet.hotkey().filter(|own| miners.iter().all(|miner| miner.hotkey != *own)) {
        Some(own) => Err(Error::input(format!(
            "{own} is not registered on the subnet, so it cannot set weights"
        ))),
        None => Ok(weighed.unpaid()),
    }
}

async fn try_entering(config: &Config) -> Result<Option<String>, Error> {
    if !config.chain.entries {
        return Ok(None);
    }
    // A node that is down has been reported already.
    let Ok(conditions) =
        async { Ok::<_, Error>(config.chain.subnet(false)?.conditions().await?) }.await
    else {
        return Ok(None);
    };
    let warning = "the subnet has commit burn on, so it refuses the free commitments that dethrone sends. \
                   Turn that off, or entrants must pay to commit with btcli";
    Ok(conditions.charges_for_commitments.then(|| warning.into()))
}
