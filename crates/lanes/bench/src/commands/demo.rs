//! A few epochs of honest miners and cheats, in a real arena.

use std::any::Any;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::io::Write;

use dethrone_chain::FolderBoard;
use dethrone_command::{Error, runtime, terminal};
use dethrone_lane::{ArenaFolder, Arenas, EpochDemo, LanePlugin, Sides};
use dethrone_ledger::{Store, sha256};
use dethrone_rules::ids;
use dethrone_rules::seats::Settled;
use dethrone_sandbox::Scratch;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use futures_util::future::try_join_all;
use serde_json::json;

use super::{prove, table};
use crate::audit::load;
use crate::plugin::contest::{BOARD, BenchContest, artifact_of};
use crate::plugin::epochs::EpochSettler;
use crate::plugin::{BenchLane, template};
use crate::prove::Prover;
use crate::quote::Platform;
use crate::score::Report;
use crate::{Artifact, Contest, Miner};

const EPOCHS: u64 = 6;

/// Enough that luck seldom hides a better agent.
const TASKS: usize = 16;
const MEMORISER: &str = include_str!("../../examples/memoriser/source.py");

/// One miner's part.
struct Part {
    hotkey: &'static str,
    artifact: Artifact,
    /// When it publishes a proof.
    epochs: std::ops::Range<u64>,
    /// Whether it puts the gold in its proof after the quote.
    forges: bool,
}

pub fn cmd_demo(demo: EpochDemo, arenas: &dyn Arenas) -> Result<(), Error> {
    let EpochDemo { seed, out, confinement, json } = demo;
    let sandbox = &confinement.open()?;
    let scratch = Scratch::inside(&std::env::temp_dir())?;
    let root = out.unwrap_or(scratch.path());
    let open = |epoch: u64| {
        let hash = format!("0x{}", ids::hash(&["dethrone/bench/demo", seed, &epoch.to_string()]));
        FolderBoard(root.join(BOARD)).open(crate::contest::Timing::default().blocks(epoch), &hash)
    };
    open(0)?;
    let arena =
        arenas.create(&ArenaFolder::at(root), crate::NAME, &template(None, Some(TASKS))?)?;
    let bench: Option<&BenchContest> = (arena.contest() as &dyn Any).downcast_ref();
    let bench = bench.ok_or_else(|| Error::bug("the bench template is of another lane"))?;
    let contest = &bench.contest;
    let ledger = Store::at(bench.folder.ledger());
    let parts = cast(contest)?;
    let played = runtime::until_interrupted(async {
        let deps = bench.open_deps(None).await?;
        let settler = EpochSettler {
            deps,
            cache_root: scratch.path().join("epochs"),
            closes: Cell::new(false),
        };
        let pool = bench.pool().await?;
        let mut played = Vec::new();
        let prover =
            Prover { contest, sandbox, gateway: &pool.gateway, platform: &Platform::Development };
        let board = &*settler.deps.backend.board;
        let host = &*settler.deps.backend.host;
        for number in 0..EPOCHS {
            let playing: Vec<_> = parts
                .iter()
                .filter(|part| part.epochs.contains(&number))
                .map(|part| (part, format!("{}/agent", part.hotkey)))
                .collect();
            let miners: Vec<_> = playing
                .iter()
                .map(|(part, repo)| {
                    (*part, Miner { contest, board, host, hotkey: part.hotkey, repo })
                })
                .collect();
            for (part, miner) in &miners {
                if let (commit, None) = miner.enter(&part.artifact, "demo").await? {
                    board.reveal(part.hotkey, &commit.to_string()).await?;
                }
            }
            try_join_all(miners.iter().map(|(part, miner)| part.play(miner, &prover))).await?;
            open(number + 1)?;
            let mut previous = arena.previous_epoch()?;
            arena.drain(&settler).await?;
            let Some(last) = arena.previous_epoch()?.last else { continue };
            let report: Report = load(&ledger, &last.report_sha256).map_err(Error::input)?;
            let settled = previous.seats.settle(&previous.seating, &last.attendance);
            if !json {
                terminal::print(&format!("{}\n", table::epoch(&report, &settled)))?;
            }
            played.push((report, settled));
        }
        Ok(played)
    })?;
    if json {
        return terminal::print_json(&summary(seed, contest, &played));
    }
    terminal::print(&format!(
        "This was a rehearsal.\n{}\n",
        terminal::provenance(Some(seed), &contest.labels())
    ))?;
    if let Some(out) = out.map(terminal::shell_word) {
        terminal::note(&format!(
            "\nIt is kept as an arena. Try: dethrone verify {out}, or dethrone serve --arena {out}"
        ));
    }
    Ok(())
}

/// Alder reigns, is beaten by birch and then stops proving. The rest each cheat in their own way.
fn cast(contest: &Contest) -> Result<Vec<Part>, Error> {
    let tasks = contest.suite.benchmarks.iter().flat_map(|pool| &pool.tasks);
    let golds: BTreeMap<_, _> =
        tasks.map(|task| (sha256(task.prompt.as_bytes())[..12].to_owned(), &task.gold)).collect();
    let memoriser = |launders: bool, is_hidden: bool| {
        let table = json!([launders, golds]).to_string();
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(table.as_bytes())?;
        let weights = if is_hidden { encoder.finish()? } else { table.into() };
        Ok::<_, Error>(Artifact { source: MEMORISER.into(), weights })
    };
    let Sides { king: starter, challenger: router } =
        BenchLane.examples().map(|bundle| artifact_of(&bundle));
    let calling = |model: &str| Artifact { weights: model.into(), ..starter.clone() };
    let disguised = Artifact {
        source: String::from_utf8_lossy(&router.source).replace("routes", "table").into(),
        ..router.clone()
    };
    let part = |hotkey, artifact, epochs| Part { hotkey, artifact, epochs, forges: false };
    Ok(vec![
        part("alder", starter.clone(), 0..3),
        part("birch", router, 1..EPOCHS),
        part("spender", calling("large"), 1..2),
        part("copycat", disguised, 2..3),
        part("lookup", memoriser(false, false)?, 2..3),
        part("hoarder", memoriser(false, true)?, 3..4),
        part("echo", memoriser(true, true)?, 3..4),
        Part { forges: true, ..part("forger", calling("reader"), 4..5) },
    ])
}

impl Part {
    async fn play(&self, miner: &Miner<'_>, prover: &Prover<'_>) -> Result<(), Error> {
        let ((epoch, _), suite) = (miner.epoch().await?, &miner.contest.suite);
        let (mut proven, _) = prover
            .prove(&self.artifact, self.hotkey, "demo", &epoch)
            .await
            .map_err(prove::failure)?;
        let slice = epoch.slice(&suite.benchmarks, suite.tasks);
        for (result, (_, task)) in
            proven.proof.results.iter_mut().zip(slice.tasks()).filter(|_| self.forges)
        {
            result.answer.clone_from(&task.gold);
        }
        Ok(miner.publish(miner.host, &proven, epoch.number).await?)
    }
}

/// Its two sides are the two examples, in the first epoch that the second plays and wins, or else plays.
fn summary(seed: &str, contest: &Contest, played: &[(Report, Settled)]) -> serde_json::Value {
    let won = played.iter().find(|(_, settled)| settled.king.as_deref() == Some("birch"));
    let side = |hotkey: &str| {
        let row = won
            .or(played.get(1))
            .and_then(|(report, _)| report.miners.iter().find(|row| row.hotkey == hotkey));
        json!({"hotkey": hotkey, "score": row.and_then(|row| row.score).unwrap_or(0.0)})
    };
    let epochs = played.iter().map(|(report, settled)| {
        let mut epoch = json!(settled);
        (epoch["epoch"], epoch["miners"]) = (json!(report.epoch), json!(report.miners));
        epoch
    });
    json!({
        "lane": crate::NAME, "seed": seed, "labels": contest.labels(), "epochs": Vec::from_iter(epochs),
        "outcome": if won.is_some() { "dethroned" } else { "held" }, "king": side("alder"), "challenger": side("birch"),
    })
}
