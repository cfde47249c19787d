//! The sequential rule that follows the noise: its stakes, and the gain that it looks for, come from
//! the leads that it has seen. All of it is in integers.
//!
//! It bets on every unit, but sets its stakes only between rounds. A round's units need not be alike
//! then: at one stake, the purse's expected growth is at most that of their mean lead.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::sequential::{MOST_AT_RISK, S};
use super::{Bet, CrownError, Decision, Pair, Params, Reason, SCALE, require};

/// How many units the assumed deviation counts for.
const PRIOR_UNITS: i128 = 4;
/// A lead of this many standard errors is never given up on.
const PLAIN_LEAD: i128 = 2;
/// The first round's stake is at most this, over the root of its number of units.
const BLIND_STAKE: i128 = 4 * S;
/// A purse stops growing here, which is above any bar.
const FULL_PURSE: i128 = 10 * S * S * S * S;

/// How a sequential rule follows the noise. Numbers are in millionths.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Adaptation {
    /// The deviation of a unit's lead that is assumed before any is seen.
    pub deviation: i64,
    /// The worthwhile gain as a share of the leads' deviation, where that is less than the rule's `gain`.
    pub relative_gain: Option<i64>,
    /// Whether the most rounds grow with the logarithm of the bar.
    pub lengthens: bool,
}

/// What the leads so far come to. Each is counted beyond the rule's margin.
#[derive(Default)]
struct Seen {
    units: i128,
    sum: i128,
    squares: i128,
    has_loss: bool,
}

/// What is staked on each unit of one round.
struct Stakes {
    /// The worthwhile gain, beyond the margin.
    gain: i128,
    on_challenger: i128,
    against_gain: i128,
}

impl Adaptation {
    pub(super) fn check(&self) -> Result<(), CrownError> {
        let is_share = |share| (1000..=SCALE).contains(&share);
        require(
            is_share(self.deviation) && self.relative_gain.is_none_or(is_share),
            "deviation and relative_gain must be from a thousandth to a whole score",
        )
    }

    /// Bets on `rounds`, each with its scores and its units' leads. With `must_lead`, the
    /// challenger must also have the higher sum of those scores.
    pub(super) fn decide(
        &self,
        params: &Params,
        attempt: u32,
        must_lead: bool,
        rounds: impl Iterator<Item = Result<(Pair, impl AsRef<[i32]>), CrownError>>,
    ) -> Result<Decision, CrownError> {
        let mut bet = Bet { wealth: S, doubt: S, bar: params.bar(attempt)? };
        let most_rounds = params.most_rounds(attempt);
        let margin = i128::from(params.margin);
        let mut seen = Seen::default();
        let mut played = 0;
        let mut unit_leads = 0;
        let mut round_leads = 0;
        let mut reason = None;
        for round in rounds {
            let (scores, own) = round?;
            let whole = [scores.lead_in_millionths()];
            let own = Some(own.as_ref()).filter(|own| !own.is_empty()).unwrap_or(&whole);
            let leads = Vec::from_iter(own.iter().map(|&lead| params.scaled(lead.into()) - margin));

            let stakes = self.stakes(params, &seen, leads.len());
            let winnings = leads.iter().map(|lead| stakes.on_challenger * lead);
            bet.wealth = settle(bet.wealth, winnings);
            let shortfalls = leads.iter().map(|lead| stakes.against_gain * (stakes.gain - lead));
            bet.doubt = settle(bet.doubt, shortfalls.map(|won| won.max(-MOST_AT_RISK * S)));
            leads.into_iter().for_each(|lead| seen.add(lead));
            played += 1;
            unit_leads += own.iter().copied().map(i64::from).sum::<i64>();
            round_leads += i64::from(whole[0]);

            let has_evidence = bet.wealth >= bet.bar;
            let is_futile = bet.doubt * i128::from(params.beta) >= S * S && !seen.is_promising();
            let is_last = played == most_rounds;
            reason = [
                (has_evidence && (!must_lead || round_leads > 0), Reason::Evidence),
                (has_evidence && is_last, Reason::BehindOnScore),
                (!has_evidence && (is_futile || bet.wealth == 0), Reason::Futility),
                (is_last, Reason::MaxUnits),
            ]
            .into_iter()
            .find_map(|(stops, reason)| stops.then_some(reason));
            if reason.is_some() {
                break;
            }
        }
        let mean = |sum: i64, count: f64| reason.map(|_| sum as f64 / SCALE as f64 / count);
        let bets = seen.units.try_into().unwrap_or(u32::MAX);
        Ok(Decision {
            rounds: Some(played),
            bets: Some(bets),
            lead: mean(round_leads, played.into()),
            unit_lead: mean(unit_leads, bets.into()).filter(|_| must_lead),
            bet: Some(bet),
            ..Decision::new(reason, if must_lead { bets } else { played })
        })
    }

    /// The stakes for a round of `units`, from the earlier rounds alone.
    fn stakes(&self, params: &Params, seen: &Seen, units: usize) -> Stakes {
        let deviation = i128::from(self.deviation);
        let weight = seen.units + PRIOR_UNITS;
        let variance = ((PRIOR_UNITS * deviation * deviation + seen.squares) / weight).max(1);
        let surely_led = seen.sum / weight - (variance / weight).isqrt();
        let relative = self.relative_gain.map(|share| i128::from(share) * variance.isqrt() / S);
        let gain = relative.unwrap_or(S).min((params.gain - params.margin).into());
        // A stake that proves too high cannot be lowered until its round is over.
        let blind = if seen.units == 0 { BLIND_STAKE / (units as i128).isqrt() } else { i128::MAX };
        let stake = |lead: i128| (lead * S * S / variance).min(blind);
        Stakes {
            gain,
            on_challenger: stake(gain.max(surely_led)).min(params.largest_stake()),
            // Giving up can crown nobody, so this purse need not allow for a whole score's lead.
            against_gain: stake(gain).min(MOST_AT_RISK * S / (2 * deviation).max(S / 4)),
        }
    }
}

impl Seen {
    fn add(&mut self, lead: i128) {
        self.units += 1;
        self.sum += lead;
        self.squares += lead * lead;
        self.has_loss |= lead < 0;
    }

    /// Whether the challenger leads so steadily that more units should prove it, however small its lead.
    fn is_promising(&self) -> bool {
        self.sum > 0 && (!self.has_loss || self.sum >= PLAIN_LEAD * self.squares.isqrt())
    }
}

/// A purse after a round's bets, each of which wins or loses a share of it, in millionths of millionths.
///
/// Wins and losses are taken in turn, so that a long run of either does not fill or empty it on the way.
fn settle(purse: i128, winnings: impl Iterator<Item = i128>) -> i128 {
    let mut left = VecDeque::from_iter(winnings);
    left.make_contiguous().sort_unstable();
    let mut now = purse;
    while let Some(won) = if now > purse { left.pop_front() } else { left.pop_back() } {
        now = (now.saturating_mul(S * S + won) / (S * S)).min(FULL_PURSE);
    }
    now
}
