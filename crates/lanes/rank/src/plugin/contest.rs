//! One rank contest, with its private collection.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use dethrone_bundle::EntryFiles;
use dethrone_bundle::screen::Finding;
use dethrone_command::ConfinementArgs;
use dethrone_lane::{
    AnyRunner, ArenaFolder, Disclosure, DuelContest, Error, LanePlugin, OfferedEntry, Preflight,
    Role, RoundShape, Side, Terms,
};
use dethrone_ledger::Shelf;
use dethrone_rules::crown::Rule;
use dethrone_rules::season::Promotion;

use super::RankLane;
use crate::ir::Collection;
use crate::{Contest, RankRunner, entry, screen};

pub struct RankContest {
    pub contest: Contest,
    collection: Option<Arc<Collection>>,
    pub rule: Rule,
    pub confinement: ConfinementArgs,
    /// Whether a winning kit ships with its verdict.
    pub ships_kits: bool,
    /// Its arena, unless it is a rehearsal's.
    pub arena: Option<ArenaFolder>,
}

impl RankContest {
    pub fn new(contest: Contest, collection: Option<Arc<Collection>>, rule: Rule) -> Self {
        Self {
            contest,
            collection,
            rule,
            confinement: ConfinementArgs::default(),
            ships_kits: true,
            arena: None,
        }
    }

    /// The texts of its collection's queries, of which an entrant may have none. The memory benchmark has no list.
    pub fn queries(&self) -> Option<Vec<&str>> {
        let known = self.collection.iter().flat_map(|collection| &collection.judgments.queries);
        self.contest.judgments_sha256().map(|_| known.map(|query| &*query.text).collect())
    }

    /// A kit needs no sandbox, and so no Python.
    fn rank_runner(&self, runs_code: bool) -> Result<RankRunner, Error> {
        self.check_playable()?;
        let sandbox = runs_code.then(|| self.confinement.open()).transpose()?;
        Ok(RankRunner::new(self.contest.clone(), self.collection.clone(), sandbox)?)
    }
}

#[async_trait(?Send)]
impl DuelContest for RankContest {
    fn rule(&self) -> Rule {
        self.rule
    }

    fn terms(&self) -> Result<Terms, Error> {
        Ok(self.contest.terms())
    }

    fn shape(&self) -> RoundShape {
        RoundShape::Units
    }

    fn units_in_a_round(&self) -> usize {
        self.contest.units()
    }

    fn read_entry(&self, path: &Path) -> Result<OfferedEntry<'_>, Error> {
        let files = entry::read(path, self.contest.max_mib())?;
        let bundle = Rc::new(files.bundle.clone());
        let screened = bundle.clone();
        Ok(OfferedEntry {
            fingerprint: entry::fingerprint(&bundle),
            is_data: entry::is_kit(&bundle),
            screen: Box::new(move || screen::findings(&screened, self.queries().as_deref())),
            compare: Box::new(move |champion, whose| {
                Vec::from_iter(screen::copy_of(&bundle, champion, whose))
            }),
            files,
        })
    }

    async fn runner(&self, role: Role<'_>) -> Result<Box<dyn AnyRunner>, Error> {
        let runs_code = match role {
            Role::Score => false,
            Role::Play => true,
            Role::Rehearse(entries) => !entries.iter().all(|bundle| entry::is_kit(bundle)),
        };
        Ok(Box::new(self.rank_runner(runs_code)?))
    }

    async fn trial(&self, entry: &EntryFiles) -> Result<Vec<Finding>, Error> {
        Ok(self.rank_runner(!entry::is_kit(&entry.bundle))?.trial(entry.into()).await?)
    }

    /// A kit that is at fault cannot be played at all.
    fn read_to_rehearse(&self, _: Side, path: &Path) -> Result<EntryFiles, Error> {
        let entry = entry::read(path, self.contest.max_mib())?;
        let faults = screen::kit_faults(&entry.bundle, self.queries().as_deref());
        let lines: Vec<_> =
            faults.iter().map(|fault| format!("{}: {fault}", path.display())).collect();
        if lines.is_empty() { Ok(entry) } else { Err(Error::input(lines.join("\n"))) }
    }

    fn disclosure(&self, practice: Option<&Path>) -> Result<Disclosure, Error> {
        super::practice::disclose(self, practice)
    }

    fn is_repeatable(&self) -> bool {
        true
    }

    fn useful_rounds(&self, _: &str) -> Option<usize> {
        self.collection.as_ref().map(|_| 1)
    }

    fn max_entry_mib(&self) -> u64 {
        self.contest.max_mib()
    }

    fn packages(&self) -> &[String] {
        &self.contest.packages
    }

    fn promotion(&self) -> Option<Promotion> {
        Some(Promotion {
            data_ships_itself: self.ships_kits,
            bench_version: self.contest.bench_version,
        })
    }

    fn private_materials(&self) -> Option<String> {
        Some(self.collection.as_ref()?.judgments.text())
    }

    fn check_playable(&self) -> Result<(), Error> {
        match self.arena.as_ref().zip(self.contest.judgments_sha256()) {
            Some((arena, hash)) if arena.ledger().join(Shelf::Materials.name(hash)).exists() => {
                Err(Error::in_file(
                    &arena.settings(),
                    "these judgments were revealed with their season, so an entry could learn them. Give new ones",
                ))
            }
            _ => Ok(()),
        }
    }

    fn longest_silence(&self) -> Duration {
        Duration::from_secs_f64(self.contest.budget.call_seconds)
    }

    async fn preflight(&self, has_workers: bool, findings: &mut Preflight) -> Result<(), Error> {
        if !has_workers {
            findings.starter_failed(self.trial(&RankLane.examples().king.into()).await?);
        }
        Ok(())
    }
}
