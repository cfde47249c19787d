//! The lanes that this binary has.

use std::path::Path;
use std::sync::Arc;

use clap::ValueEnum;
use dethrone_arena::audit::Appointed;
use dethrone_duel::{Lane, Played, Referee, Story};
use dethrone_ledger::{Shelf, Store};
use dethrone_rank::ir::Judgments;
use dethrone_rank::{RankLane, RankReferee};
use dethrone_rules::crown::RuleName;
use dethrone_search::providers::live::Provider;
use dethrone_search::{Disputed, Report, SearchLane, SearchReferee};
use dethrone_units::{Contest, UnitsLane};
use dethrone_web::dashboard::Lanes;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::epochs::BenchReferee;
use crate::error::Error;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LaneName {
    /// Search agents for SN22 (Desearch)
    #[default]
    Search,
    /// Ranking code, or a kit of coefficients
    Rank,
    /// Anything that your own evaluator can run
    Units,
    /// Model-routing agents, which their miners run under attestation
    Bench,
}

impl LaneName {
    pub fn usual_rule(self) -> RuleName {
        match self {
            Self::Search | Self::Bench => RuleName::Higher,
            Self::Rank => RuleName::Band,
            Self::Units => RuleName::Sequential,
        }
    }
}

/// For a command that is about one entry of a duel.
pub fn not_for_bench() -> Error {
    Error::Input(
        "the bench lane has no duels, queue or workers. `dethrone bench prove` enters an agent, and `dethrone bench verify` \
         says where it stands"
            .into(),
    )
}

/// Something that can be done with any lane of duels.
pub trait WithLane {
    type Output;

    async fn call(self, lane: impl Lane) -> Result<Self::Output, Error>;
}

pub fn referee(
    lane: &str,
    materials: &[u8],
    ledger: &Path,
    disputed: &Disputed,
) -> Result<Appointed, String> {
    if lane == dethrone_bench::NAME {
        let contest = dethrone_bench::Contest::from_materials(materials)?;
        return Ok(Appointed::Epochs(Arc::new(BenchReferee(contest))));
    }
    duel_referee(lane, materials, ledger, disputed).map(Appointed::Duels)
}

fn duel_referee(
    lane: &str,
    materials: &[u8],
    ledger: &Path,
    disputed: &Disputed,
) -> Result<Arc<dyn Referee>, String> {
    match lane {
        SearchLane::NAME => {
            let questions = serde_json::from_slice(materials).map_err(|error| error.to_string())?;
            Ok(Arc::new(SearchReferee { questions, disputed: disputed.clone() }))
        }
        RankLane::NAME => {
            let contest = dethrone_rank::Contest::from_materials(materials)?;
            // If a season has revealed them, the audit of its record finds any that are missing or changed.
            let revealed = contest
                .judgments_sha256()
                .and_then(|hash| Store::at(ledger).get(Shelf::Materials, hash).ok());
            Ok(Arc::new(RankReferee {
                judgments: revealed.as_deref().map(Judgments::parse).transpose()?,
                contest,
            }))
        }
        UnitsLane::NAME => Ok(Arc::new(Contest::from_materials(materials)?)),
        other => Err(format!("{other}, which this version lacks")),
    }
}

pub const SEARCH_PROFILE: &str = "sn22-miner-funded-v1";

pub const FOR_PAGES: Lanes = Lanes {
    stories: |lane, evidence| match lane {
        SearchLane::NAME => {
            let evidence: Report = serde_json::from_str(evidence.get()).ok()?;
            evidence.transcript.validate().ok()?;
            Some(SearchLane::stories(&Played::new(evidence, Default::default())))
        }
        RankLane::NAME => stories::<RankLane>(evidence),
        UnitsLane::NAME => stories::<UnitsLane>(evidence),
        _ => None,
    },
    seal_options: |lane| match lane {
        SearchLane::NAME => format!(
            "--providers {} --credential-profile {SEARCH_PROFILE}",
            Provider::ALL.map(Provider::name).join(",")
        ),
        _ => String::new(),
    },
};

fn stories<L: Lane>(evidence: &RawValue) -> Option<Vec<Story>> {
    Some(L::stories(&Played::new(serde_json::from_str(evidence.get()).ok()?, Default::default())))
}
