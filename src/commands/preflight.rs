use clap::Args;
use dethrone_arena::audit::{self, Known};
use dethrone_arena::{Arena, LEDGER, Mode};
use dethrone_duel::{Lane, Seat, Side};
use dethrone_rules::crown::Rule;
use dethrone_search::SearchLane;
use dethrone_search::providers::Operation;
use serde::Serialize;
use serde_json::json;

use crate::config::{ArenaArgs, Config, Parsed, Prepared, Setup};
use crate::error::Error;
use crate::lanes::WithLane;
use crate::setup::bench::OpenBench;
use crate::{chores, examples, lanes, runtime, terminal, workers};
use dethrone_bench::benchmark::Kind;
use dethrone_chain::{Source, drand, now};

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
            } else if config.workers.url.is_some() {
                let present = config.with_lane(&prepared, false, CallTheRoll(&config)).await;
                if let Some(present) = findings.passed(present)? {
                    check_workers(&present, &mut findings);
                }
            } else if let Setup::Rank(rank) = &config.setup {
                let tried = async {
                    Ok(config.rank_lane(rank, true)?.trial(&examples::rank().king).await?)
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

/// Like the next two, it sends nothing, and may return a warning.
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
        None => Ok(chores::unregistered(&weighed)),
    }
}

/// Reaches the board and the host, and whatever else an epoch may need.
async fn try_bench(arena: &Arena, bench: &OpenBench) -> Result<(), Error> {
    bench.begin(&arena.before()?)?;
    let (equipped, suite) = (bench.equip(None).await?, &bench.contest.suite);
    equipped.venue.board.height().await?;
    equipped.venue.host.control().await?;
    if let Some(prober) = equipped.validator(None).prober {
        let unanswered =
            |fault| Error::Input(format!("probes cannot run: {fault}. Check POOL_API_KEY"));
        prober.outlet.control(&suite.models).await.map_err(unanswered)?;
    }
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

/// Runs the starter entry, and asks the judge a question.
async fn try_out(lane: &SearchLane) -> Result<Vec<String>, Error> {
    let starter = examples::search().king;
    let player = lane.seat(Seat::alone(Side::King, &starter)).await?;
    let mut faults = Vec::new();
    if !lane.control(&player, Operation::ChutesScore.name()).await {
        faults.push(format!(
            "the judge, {}, does not answer. Check its address, model and key",
            lane.labels().remove("judge").unwrap_or_default()
        ));
    }
    let failed = lane.trial(&starter).await?.into_iter();
    faults.extend(
        failed.map(|finding| format!("the starter entry cannot play here: {}", finding.reason)),
    );
    Ok(faults)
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
