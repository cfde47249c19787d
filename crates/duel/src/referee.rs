//! The half of a lane that an auditor runs: dealing and scoring, with no sandbox or provider.

use dethrone_bundle::{Attachment, Bundle};
use dethrone_rules::compare::Difference;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::{Card, Deal, Labels, Sides};

/// What a contract fixes about its lane.
#[derive(Debug, Clone)]
pub struct Terms {
    pub lane: &'static str,
    pub labels: Labels,
    /// Every job's evidence must carry it.
    pub policy_hash: String,
    /// What the lane deals from. It is published, and a [`Referee`] is made from it.
    pub materials: Vec<u8>,
}

impl Terms {
    /// For a lane's results: the contract's, with the policy and any lack of a sandbox.
    pub fn labels_in(mut self, is_unconfined: bool) -> Labels {
        self.labels.extend(is_unconfined.then(|| ("platform".into(), "local, unconfined".into())));
        self.labels.insert("policy".into(), self.policy_hash);
        self.labels
    }
}

pub trait Referee: Send + Sync {
    fn deal(&self, seed: &str) -> Deal<Value>;

    /// The same for two entries that are duplicates.
    fn fingerprint(&self, entry: &Bundle) -> String;

    /// Refuses evidence that is not of exactly the jobs dealt from `seed`, under that policy.
    fn score(
        &self,
        seed: &str,
        policy_hash: &str,
        evidence: Sides<Submitted>,
    ) -> Result<Sides<Card>, Box<Difference>>;

    /// Whether any of one job's results was played under worse conditions than a rival's, which is
    /// the only excuse for playing a finished job again.
    fn was_unfair(&self, _results: Sides<Vec<&RawValue>>) -> bool {
        false
    }

    /// Whether an entry holds no code, and so may ship unread.
    fn is_data(&self, _entry: &Bundle) -> bool {
        false
    }

    /// The files that must be published with one job's evidence.
    fn files(&self, _evidence: &RawValue) -> Vec<Attachment> {
        Vec::new()
    }

    /// What else a clean audit proves in this lane, and what it leaves to the operator's word.
    fn claims(&self) -> (Vec<String>, Vec<String>) {
        Default::default()
    }
}

/// What one side's score rests on.
#[derive(Debug, Clone)]
pub enum Submitted<'a> {
    /// Each job's evidence, on the operator's word.
    Unattested(Vec<&'a RawValue>),
    /// From verified reports, so that numbers which cannot be recomputed may stand.
    Attested(Vec<&'a RawValue>),
    /// Its keys failed, and it scores zero.
    Forfeited,
}
