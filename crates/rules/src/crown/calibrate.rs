//! What a rule would do to copies and to real gains, found by playing it against simulated scores.

use std::f64::consts::TAU;

use fastrand::Rng;
use serde::Serialize;

use super::{CrownError, Pair, Rule, Ruling, require};

/// How many copies try in each simulated reign.
pub const TRIES: u32 = 20;

/// How the lead on one unit varies between equally good sides.
#[derive(Debug, Clone, PartialEq)]
pub enum Noise {
    /// Normal, with this standard deviation.
    Graded(f64),
    /// Each side scores 0 or 1, and they disagree on this share of units.
    PassFail(f64),
    /// A hundredth nearly always, and now and then a whole score's loss that cancels it.
    Skewed,
    /// These leads, less their mean, each as likely to favour either side.
    Recorded(Vec<f64>),
}

/// How often a rule crowned simulated challengers, and how many units it took.
#[derive(Debug, Clone, Serialize)]
pub struct Calibration {
    /// How many independent trials each figure rests on.
    pub reigns: u32,
    /// How a copy of the King, which is no better, does on its first try.
    pub copy: Trial,
    /// The share of reigns that were lost to one of [`TRIES`] copies.
    pub copy_in_twenty: f64,
    /// How a better challenger does, for each gain that was asked for.
    pub gains: Vec<Trial>,
}

/// First tries by a challenger that is better by `gain` on average.
#[derive(Debug, Clone, Serialize)]
pub struct Trial {
    /// The challenger's true mean lead.
    pub gain: f64,
    /// The share of them that took the crown.
    pub crowned: f64,
    /// How many units a duel took on average.
    pub mean_units: f64,
    /// How many rounds those were in.
    pub mean_rounds: f64,
}

impl Noise {
    /// Takes the noise from real scores. It needs at least two pairs, all in range.
    pub fn recorded(pairs: &[Pair]) -> Result<Self, CrownError> {
        if let Some(at) = pairs.iter().position(|pair| !pair.is_in_range()) {
            return Err(CrownError::Score(at + 1));
        }
        require(pairs.len() > 1, "recorded scores need at least 2 units")?;
        let mean = Pair::mean(pairs).map_or(0.0, Pair::lead);
        // Taking out the mean also takes out one unit's worth of the spread.
        let restore = (pairs.len() as f64 / (pairs.len() - 1) as f64).sqrt();
        Ok(Self::Recorded(pairs.iter().map(|pair| (pair.lead() - mean) * restore).collect()))
    }

    fn draw(&self, gain: f64, random: &mut Rng) -> Pair {
        let lead = match self {
            Self::Graded(deviation) => {
                let normal = (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (TAU * random.f64()).cos();
                gain + deviation * normal
            }
            Self::PassFail(disagreement) => match random.f64() {
                draw if draw >= disagreement.max(gain) => 0.0,
                draw if draw < (disagreement.max(gain) + gain) / 2.0 => 1.0,
                _ => -1.0,
            },
            Self::Skewed => gain + if random.u8(0..=100) == 0 { -1.0 } else { 0.01 },
            Self::Recorded(leads) => {
                let lead = random.choice(leads).copied().unwrap_or(0.0);
                gain + if random.bool() { lead } else { -lead }
            }
        };
        Pair::with_lead(lead)
    }
}

/// Plays `rule` against simulated copies of the King, and challengers with each of `gains`.
///
/// A round has `units_in_a_round` leads of `noise`. Each figure rests on `reigns` independent trials. All copies come from one entrant.
pub fn calibrate(
    rule: &Rule,
    noise: &Noise,
    units_in_a_round: usize,
    gains: &[f64],
    reigns: u32,
    seed: u64,
) -> Result<Calibration, CrownError> {
    let mut random = Rng::with_seed(seed);
    let mut duel = |gain, attempt| {
        let units = std::iter::repeat_with(|| noise.draw(gain, &mut random));
        rule.decide_in_rounds_of(units_in_a_round.max(1), attempt, units)
    };
    let share = |count: u64| count as f64 / f64::from(reigns);
    let mut first_tries = |gain| {
        let (mut crowned, mut rounds) = (0, 0);
        for _ in 0..reigns {
            let decision = duel(gain, 1)?;
            crowned += u64::from(decision.verdict == Ruling::Crown);
            rounds += u64::from(decision.rounds.unwrap_or(decision.units));
        }
        let mean_units = share(rounds * units_in_a_round as u64);
        Ok(Trial { gain, crowned: share(crowned), mean_units, mean_rounds: share(rounds) })
    };
    let copy = first_tries(0.0)?;
    let gains = gains.iter().map(|&gain| first_tries(gain)).collect::<Result<_, _>>()?;
    let mut lost = 0;
    for _ in 0..reigns {
        for attempt in 1..=TRIES {
            if duel(0.0, attempt)?.verdict == Ruling::Crown {
                lost += 1;
                break;
            }
        }
    }
    Ok(Calibration { reigns, copy, copy_in_twenty: share(lost), gains })
}
