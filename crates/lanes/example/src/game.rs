//! The rules: what is dealt, and what it scores. An audit runs this same code.

use dethrone_lane::{
    Deal, Evidence, Game, Job, Line, Part, PlayedBy, PublishedRound, Section, Side, SideScore,
    Sides, TaskExplanation,
};
use dethrone_rules::compare::{Difference, same};
use dethrone_rules::deal::Dealer;
use serde::{Deserialize, Serialize};

/// It changes whenever the rules do.
pub const POLICY: &str = "coins/1";

const AMOUNTS: usize = 40;
const LARGEST_AMOUNT: u64 = 99;
const PART: &str = "amounts";

pub struct Coins;

/// The one job of a round.
#[derive(Clone, Serialize, Deserialize)]
pub struct Amounts(pub Vec<u64>);

/// How one side paid each amount. An amount that it could not pay has no coins.
#[derive(Serialize, Deserialize)]
pub struct Payments(pub Vec<(u64, Vec<u64>)>);

impl Job for Amounts {
    fn name(&self) -> String {
        PART.into()
    }

    fn task_count(&self) -> usize {
        self.0.len()
    }
}

impl Evidence for Payments {
    fn policy_hash(&self) -> &str {
        POLICY
    }
}

impl Game for Coins {
    type Job = Amounts;
    type Evidence = Payments;
    type Log = ();

    const NAME: &'static str = "coins";

    fn deal(&self, seed: &str) -> Deal<Amounts> {
        let mut dealer = Dealer::new(&[seed]);
        let amounts = (0..AMOUNTS).map(|_| 1 + dealer.below(LARGEST_AMOUNT));
        Deal { first: Side::King, jobs: vec![Amounts(amounts.collect())] }
    }

    fn score(&self, played: Sides<&[&PlayedBy<Self>]>) -> Sides<SideScore> {
        played.map(|jobs| {
            let payments = jobs.iter().flat_map(|job| &job.evidence.0);
            let score =
                payments.map(|(amount, coins)| value(*amount, coins)).sum::<f64>() / AMOUNTS as f64;
            let part = Part {
                name: PART.into(),
                share: 1.0,
                quality: score,
                below_bar: false,
                earned: score,
            };
            SideScore { score, parts: vec![part], ..SideScore::default() }
        })
    }

    fn explain(played: &PlayedBy<Self>) -> Vec<TaskExplanation> {
        let explain = |((amount, coins), number): (&(u64, Vec<u64>), usize)| TaskExplanation {
            task_id: format!("amount-{number:02}"),
            part: PART.into(),
            question: format!("Pay {amount}."),
            kind: "one amount".into(),
            checked_in_full: false,
            value: value(*amount, coins),
            failure: None,
            sections: Section::all([("Payment", vec![Line::plain("coins", format!("{coins:?}"))])]),
            clips: Vec::new(),
        };
        played.evidence.0.iter().zip(1..).map(explain).collect()
    }

    fn check(&self, round: PublishedRound<Self>) -> Result<(), Box<Difference>> {
        for side in Side::BOTH {
            for (dealt, payments) in round.jobs.iter().zip(&round.evidence[side]) {
                let paid: Vec<_> = payments.0.iter().map(|(amount, _)| *amount).collect();
                same(&format!("the {side}'s amounts"), &paid, &dealt.0)?;
            }
        }
        Ok(())
    }
}

/// One coin scores 1, two score a half, and so on. A wrong payment scores nothing.
fn value(amount: u64, coins: &[u64]) -> f64 {
    let paid = coins.iter().try_fold(0_u64, |sum, coin| sum.checked_add(*coin));
    if paid == Some(amount) { 1.0 / coins.len().max(1) as f64 } else { 0.0 }
}
