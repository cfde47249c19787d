//! The lane as the commands see it.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use dethrone_bundle::screen::Finding;
use dethrone_bundle::{Bundle, Folder};
use dethrone_lane::{
    AnyRunner, ArenaSettings, Disclosure, DuelContest, DuelPlugin, Error, Game, Labels, LanePlugin,
    OfferedEntry, Published, Reader, Referee, Rehearsal, Role, RoundShape, Sides, Terms,
};
use dethrone_rules::crown::{Rule, RuleName};
use serde::Deserialize;

use crate::game::{Coins, POLICY};
use crate::runner::{CoinsRunner, ENTRY_FILE, MAX_COINS, read_coins};

const USUAL_RULE: RuleName = RuleName::Higher;

/// The coins lane, to register.
pub struct CoinsLane;

/// The `[coins]` table of `dethrone.toml`, which has no key yet.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {}

struct CoinsContest {
    rule: Rule,
}

impl LanePlugin for CoinsLane {
    fn name(&self) -> &'static str {
        Coins::NAME
    }

    fn about(&self) -> &'static str {
        "Currencies that pay any amount in few coins"
    }

    fn examples(&self) -> Sides<Bundle> {
        Sides { king: "1 2 3 4\n", challenger: "1 3 11 37\n" }
            .map(|coins| Bundle::from_iter([(ENTRY_FILE, coins)]))
    }
}

impl DuelPlugin for CoinsLane {
    fn open_rehearsal(&self, rehearsal: Rehearsal) -> Result<Box<dyn DuelContest>, Error> {
        Ok(Box::new(CoinsContest { rule: rehearsal.crown.rule(USUAL_RULE)? }))
    }

    fn open_arena(&self, arena: &mut ArenaSettings) -> Result<Box<dyn DuelContest>, Error> {
        let Settings {} = arena.table(self.name());
        Ok(Box::new(CoinsContest { rule: arena.rule(USUAL_RULE) }))
    }

    fn open_published(&self, published: Published) -> Result<Box<dyn DuelContest>, Error> {
        Ok(Box::new(CoinsContest { rule: published.rule }))
    }

    fn referee(&self, _materials: &[u8], _ledger: &Path) -> Result<Arc<dyn Referee>, Error> {
        Ok(Arc::new(Coins))
    }

    fn reader(&self) -> Reader {
        Reader::of::<Coins>()
    }
}

#[async_trait(?Send)]
impl DuelContest for CoinsContest {
    fn rule(&self) -> Rule {
        self.rule
    }

    /// The materials are whatever an auditor needs in order to deal and score. This game needs nothing.
    fn terms(&self) -> Result<Terms, Error> {
        Ok(Terms {
            lane: Coins::NAME,
            labels: Labels::new(),
            policy_hash: POLICY.into(),
            materials: b"{}".into(),
        })
    }

    fn shape(&self) -> RoundShape {
        RoundShape::Whole
    }

    /// The game has no secret and no settings, so entrants rehearse on the game itself.
    fn disclosure(&self, _practice: Option<&Path>) -> Result<Disclosure, Error> {
        Ok(Disclosure { practice: Some(().into()), has_public_tasks: true, fits_starter: true })
    }

    fn read_entry(&self, path: &Path) -> Result<OfferedEntry<'_>, Error> {
        let bundle = Folder::to_run(path, ENTRY_FILE)?.bundle;
        let is_sound = read_coins(&bundle).is_some();
        Ok(OfferedEntry::new(bundle.into(), move || {
            let remedy = format!(
                "Write from 1 to {MAX_COINS} whole numbers over 0, with spaces between them."
            );
            if is_sound {
                Vec::new()
            } else {
                vec![Finding::reject("coins", ENTRY_FILE, "it is no list of coins", remedy)]
            }
        }))
    }

    async fn runner(&self, _: Role<'_>) -> Result<Box<dyn AnyRunner>, Error> {
        Ok(Box::new(CoinsRunner))
    }
}
