use clap::Args;
use dethrone_arena::audit::{self, Known};
use dethrone_arena::{Arena, LEDGER, Mode};
use dethrone_duel::Lane;
use dethrone_rules::crown::Rule;
use dethrone_search::SearchLane;
use dethrone_search::providers::Operation;
use dethrone_search::providers::live::Provider;
use serde::Serialize;
use serde_json::json;

use crate::config::{ArenaArgs, Config, Parsed, Prepared, Setup};
use crate::error::Error;
use crate::lanes::WithLane;
use crate::setup::bench::OpenBench;
use crate::setup::{self, keys};
use crate::{examples, lanes, runtime, terminal, workers};
use dethrone_bench::benchmark::Kind;
use dethrone_bench::play::PoolFault;
use dethrone_chain::{BLOCK_SECONDS, Source, drand, now};

/// Find every fault that would stop or spoil a competition. Exits with 1 if there is one
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone preflight --arena my-arena")]
pub struct PreflightArgs {
    #[command(flatten)]
    arena: ArenaArgs,
    /// Print the findings as one JSON document
    #[arg(long)]
    json: bool,
}

#[derive(Default)]
struct Findings(Vec<Finding>);

#[derive(Serialize)]
struct Finding {
    level: &'static str,
    message: String,
}

pub fn cmd_preflight(args: &PreflightArgs) -> Result<(), Error> {
    let (arena, mut findings) = (args.arena.open()?, Findings::default());
    let Parsed(config, faults) = args.arena.config_and_faults()?;
    let is_whole = faults.is_empty();
    faults.into_iter().chain(arena.inspect()).for_each(|fault| findings.add("error", fault));
    if config.search.latency.is_some_and(|seconds| seconds < 1.0) {
        findings.add(
            "warning",
            "with a latency under 1 s, an agent that makes one call answers too fast to score",
        );
    }
    if is_whole && matches!(config.rule, Some(Rule::Higher { .. })) {
        let warning =
            "under the rule `higher`, a rival that is only as good as the King wins half its tries";
        findings.add("warning", format!("{warning}. See `dethrone crown calibrate`"));
    }
    if matches!(&config.setup, Setup::Units(suite) if suite.contest.evaluator_files.is_empty() && suite.contest.evaluator_version.is_empty())
    {
        findings.add("warning", "nothing identifies the evaluator, so a change to it would go unnoticed. Set evaluator.pin or evaluator.version");
    }
    let (ledger, disputed) = (args.arena.root.join(LEDGER), Default::default());
    let audit = audit::verify(&ledger, &Known::default(), &|lane, materials| {
        lanes::referee(lane, materials, &ledger, &disputed)
    })?;
    if let Some(first) = audit.findings.first() {
        findings.add(
            "error",
            format!("the ledger does not verify, from {} on. Run `dethrone verify`", first.file),
        );
    }

    if let Some(prepared) = findings.passed(config.prepare())? {
        if is_whole {
            compare_contracts(&arena, &prepared, &mut findings);
        }
        let rooms = findings.passed(config.connect(&prepared.contract))?.flatten();
        runtime::until_interrupted(async {
            let mut faults = Vec::new();
            let tried = [
                try_entropy(&config).await,
                try_hub(&arena, &config).await,
                try_subnet(&arena, &config).await,
                try_entering(&config).await,
            ];
            for warning in tried {
                findings
                    .passed(warning)?
                    .into_iter()
                    .flatten()
                    .for_each(|warning| findings.add("warning", warning));
            }
            if let Setup::Bench(bench) = &config.setup {
                findings.passed(try_bench(&arena, bench).await)?;
                let tried = try_pool(bench, &mut findings).await;
                findings.passed(tried)?;
            } else if config.workers.url.is_some() {
                let present = config.with_lane(&prepared, false, CallTheRoll(&config)).await;
                if let Some(present) = findings.passed(present)? {
                    check_workers(&present, &mut findings);
                }
            } else if let Setup::Rank(rank) = &config.setup {
                let tried = async {
                    Ok(config.rank_lane(rank, true)?.trial((&examples::rank().king).into()).await?)
                };
                let failed = findings.passed(tried.await)?.into_iter().flatten();
                faults.extend(failed.map(|finding| {
                    format!("the starter entry cannot play here: {}", finding.reason)
                }));
            } else if let Setup::Units(suite) = &config.setup {
                let tried = async { Ok(config.units_lane(suite, true)?.trial(None).await?) };
                findings.passed(tried.await)?;
                if !suite.contest.prepare {
                    findings.add("warning", "the evaluator has no prepare step, so it was not run. `dethrone check` plays an entry with it");
                }
            } else if let Some(lane) = findings.passed(config.search_lane(&prepared).await)?
                && config.mode == Mode::Offline
            {
                faults.extend(findings.passed(try_out(&lane).await)?.into_iter().flatten());
            }
            let tried = try_models(&config, &prepared, &mut findings).await;
            findings.passed(tried)?;
            for (rooms, url) in
                rooms.iter().flat_map(|rooms| rooms.urls.iter().map(move |url| (rooms, url)))
            {
                let checks = [rooms.check(url).await.map(drop), rooms.check_secret(url).await];
                faults.extend(
                    checks
                        .into_iter()
                        .filter_map(|check| Some(format!("the room at {url}: {}", check.err()?))),
                );
            }
            faults.dedup();
            faults.into_iter().for_each(|fault| findings.add("error", fault));
            Ok(())
        })?;
    }

    let errors = findings.0.iter().filter(|finding| finding.level == "error").count();
    if args.json {
        terminal::print_json(&json!({"ok": errors == 0, "findings": findings.0}))?;
    } else {
        let lines: String = findings
            .0
            .iter()
            .map(|Finding { level, message }| format!("{level}: {message}\n"))
            .collect();
        let verdict =
            if errors == 0 { "READY.".into() } else { format!("NOT READY: {errors} error(s).") };
        terminal::print(&format!("{lines}{verdict}\n"))?;
    }
    if errors == 0 { Ok(()) } else { Err(Error::SaidNo) }
}

fn compare_contracts(arena: &Arena, prepared: &Prepared, findings: &mut Findings) {
    let Ok(status) = arena.status() else { return };
    let Some(current) = status.contract.filter(|current| *current != prepared.contract) else {
        return;
    };
    if current.lane != prepared.contract.lane {
        return findings.add(
            "error",
            format!("this arena's lane is {:?}, and cannot change. Restore `lane`", current.lane),
        );
    }
    findings.add(
        "warning",
        format!(
            "the settings have changed, so `run` will record contract {}",
            status.contract_version + 1
        ),
    );
    let dealt = status.queue.iter().filter(|waiting| waiting.attempt.is_some()).count();
    if dealt > 0 && current.terms() != prepared.contract.terms() {
        findings.add(
            "warning",
            format!(
                "the mode, questions or policy have changed, which voids {dealt} dealt duel(s)"
            ),
        );
    }
}

struct CallTheRoll<'a>(&'a Config);

impl WithLane for CallTheRoll<'_> {
    type Output = Vec<(String, bool)>;

    async fn call(self, lane: impl Lane) -> Result<Self::Output, Error> {
        workers::roll(self.0, &lane).await
    }
}

fn check_workers(present: &[(String, bool)], findings: &mut Findings) {
    for (name, _) in present.iter().filter(|(_, is_ours)| !is_ours) {
        findings.add(
            "warning",
            format!("worker {name} has other settings, and takes none of this arena's jobs"),
        );
    }
    if !present.iter().any(|(_, is_ours)| *is_ours) {
        findings
            .add("error", "no worker with these settings is connected. Start `dethrone worker`");
    }
}

/// Like the next three, it sends nothing, and may return a warning.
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
            dethrone_arena::Mirror::new(&*hub, name)
                .inspect(arena)
                .await
                .map_err(|error| Error::Input(error.to_string()))?;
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
    let weighed = subnet.weigh(&arena.reward_by_hotkey(&chain.hotkeys)?).await?;
    let miners = subnet.miners(subnet.height().await?).await?.unwrap_or_default();
    match subnet.hotkey().filter(|own| miners.iter().all(|miner| miner.hotkey != *own)) {
        Some(own) => Err(Error::Input(format!(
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
    let block_seconds = conditions.block_time.as_secs_f64();
    Ok(if conditions.charges_for_commitments {
        Some("the subnet has commit burn on, so it refuses the free commitments that dethrone sends. \
              Turn that off, or entrants must pay to commit with btcli".into())
    } else if matches!(config.setup, Setup::Bench(_)) && block_seconds < BLOCK_SECONDS as f64 {
        Some(format!(
            "this chain's blocks take {block_seconds} s, but a miner's time was checked for blocks of {BLOCK_SECONDS} s. \
             Raise epoch_blocks and grace_blocks to match"
        ))
    } else {
        None
    })
}

/// Reaches the board and the host, and whatever else an epoch may need.
async fn try_bench(arena: &Arena, bench: &OpenBench) -> Result<(), Error> {
    bench.begin(&arena.before()?)?;
    let (equipped, suite) = (bench.equip(None).await?, &bench.contest.suite);
    equipped.venue.board.height().await?;
    equipped.venue.host.control().await?;
    let patched = suite
        .benchmarks
        .iter()
        .find(|pool| pool.kind == Kind::Patch)
        .and_then(|pool| pool.tasks.first());
    match bench.grader.as_ref().zip(patched) {
        Some((grader, task)) => Ok(grader.control(&task.id).await?),
        None => Ok(()),
    }
}

/// Sends one small request to each model of the pool, and sees that its cost is known.
async fn try_pool(bench: &OpenBench, findings: &mut Findings) -> Result<(), Error> {
    let (pool, suite) = (bench.pool().await?, &bench.contest.suite);
    // Only probes need the operator to have a key.
    let needs_key = bench.contest.probe.is_some();
    for model in &suite.models {
        match pool.outlet.control(suite, model).await {
            Ok(()) => {}
            Err(
                fault @ (PoolFault::Unpriced(_) | PoolFault::Unmetered(_) | PoolFault::Setting(_)),
            ) => {
                findings.add("error", fault.to_string());
            }
            Err(fault) if needs_key => {
                return Err(Error::Input(format!(
                    "probes cannot run: {fault}. Check POOL_API_KEY"
                )));
            }
            Err(fault) => {
                let untried = "the pool's models and prices were not tried";
                findings.add("warning", format!("{untried}: {fault}. Check POOL_API_KEY"));
                break;
            }
        }
    }
    Ok(())
}

/// Runs the starter entry.
async fn try_out(lane: &SearchLane) -> Result<Vec<String>, Error> {
    let failed = lane.trial(&examples::search().king).await?.into_iter();
    Ok(failed
        .map(|found| format!("the starter entry cannot play here: {}", found.reason))
        .collect())
}

/// Sends one small request to each model of a search arena. The entrants' keys are sealed, so a live
/// model is tried with the operator's own.
async fn try_models(
    config: &Config,
    prepared: &Prepared,
    findings: &mut Findings,
) -> Result<(), Error> {
    let Some((services, _)) = &prepared.search else { return Ok(()) };
    for (operation, role) in Operation::MODELS {
        let provider = Provider::of(operation);
        let services = if !config.sources.live {
            services.king.clone()
        } else if let Some(key) = keys::for_provider(provider)? {
            let settings = config.sources.live_settings();
            settings.services(&setup::client(&[&settings.base(provider)])?, |_| key.clone())
        } else {
            let variable = keys::variable(provider);
            let untried =
                format!("the {role} model was not tried. Set {variable} to a key of your own");
            findings.add("warning", untried);
            continue;
        };
        if let Err(trouble) = services.try_model(operation, Operation::retry).await {
            let remedy = format!("Check its address and key, {role}_model and {role}_request");
            findings.add("error", format!("the {role} model does not answer: {trouble}. {remedy}"));
        }
    }
    Ok(())
}

impl Findings {
    fn add(&mut self, level: &'static str, message: impl Into<String>) {
        self.0.push(Finding { level, message: message.into() });
    }

    fn passed<T>(&mut self, result: Result<T, Error>) -> Result<Option<T>, Error> {
        match result {
            Err(Error::Input(message) | Error::Deferred(message)) => {
                self.add("error", message.trim_start_matches("error: "));
                Ok(None)
            }
            other => other.map(Some),
        }
    }
}
