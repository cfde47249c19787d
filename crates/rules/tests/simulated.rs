//! What the crown rules do to simulated copies and improvements.

#![cfg(test)]

use dethrone_rules::crown::calibrate::{Calibration, Noise, calibrate};
use dethrone_rules::crown::{
    Decision, Pair, Reason, RoundScores, Rule, RuleName, Ruling, Settings, Standing,
};
use fastrand::Rng;
use serde_json::{Value, from_value, json};

/// The rule for rounds of that many `units`.
fn rule(settings: &Value, units: usize) -> Rule {
    let settings: Settings = from_value(settings.clone()).unwrap();
    match settings.rule {
        Some(RuleName::Paired) => settings.rule(RuleName::Paired),
        _ => settings.rule_over(RuleName::Sequential, units),
    }
    .unwrap()
}

fn simulate(
    settings: &Value,
    units: usize,
    noise: &Noise,
    gains: &[f64],
    reigns: u32,
) -> Calibration {
    calibrate(&rule(settings, units), noise, units, gains, reigns, 1).unwrap()
}

fn shared_band() -> Value {
    json!({"rule": "band", "units": 1, "spend": "reign"})
}

/// Plays rounds of that many `units`, whose leads `lead` gives, until the rule stops.
fn duel(settings: &Value, units: usize, attempt: u32, mut lead: impl FnMut() -> f64) -> Decision {
    let rule = rule(settings, units);
    if units == 1 {
        return rule
            .decide(attempt, std::iter::repeat_with(|| Some(Pair::with_lead(lead()))))
            .unwrap();
    }
    let mut standing = Standing::default();
    loop {
        let round = Vec::from_iter((0..units).map(|_| Pair::with_lead(lead())));
        standing.add(RoundScores::of_units(&rule, &round));
        let decision = standing.decide(&rule, attempt, None).unwrap();
        if decision.verdict != Ruling::Continue {
            return decision;
        }
    }
}

/// The share of 400 duels that are won, when these shares of units are won and lost outright.
fn crowned(attempt: u32, wins: f64, losses: f64) -> f64 {
    let mut random = Rng::with_seed(1);
    let mut lead = || match random.f64() {
        draw if draw < wins => 1.0,
        draw => -f64::from(draw < wins + losses),
    };
    let won = (0..400).filter(|_| duel(&json!({}), 1, attempt, &mut lead).verdict == Ruling::Crown);
    won.count() as f64 / 400.0
}

#[track_caller]
fn assert_bounded(settings: &Value, units: usize) {
    for noise in [Noise::Graded(0.2), Noise::PassFail(0.32), Noise::Skewed] {
        let lost = simulate(settings, units, &noise, &[], 2000).copy_in_twenty;
        assert!(lost <= 0.05, "{noise:?}: {lost}");
    }
}

#[test]
fn twenty_copies_take_at_most_one_paired_crown_in_twenty() {
    assert_bounded(&json!({"rule": "paired"}), 15);
}

#[test]
fn twenty_copies_take_at_most_one_sequential_crown_in_twenty() {
    assert_bounded(&json!({}), 8);
}

#[test]
fn twenty_copies_take_at_most_one_crown_in_twenty_from_a_shared_band() {
    assert_bounded(&shared_band(), 24);
}

#[test]
fn rules_with_no_shared_budget_lose_most_crowns_to_twenty_copies() {
    let lost = |settings, noise| simulate(&settings, 24, &noise, &[], 200).copy_in_twenty;
    assert!(lost(json!({"rule": "higher"}), Noise::Graded(0.26)) > 0.99);
    assert!(lost(json!({"rule": "band", "units": 1}), Noise::Skewed) > 0.99);
}

#[test]
fn a_real_gain_usually_wins_and_a_copy_is_soon_given_up() {
    let found = simulate(&json!({}), 1, &Noise::PassFail(0.32), &[0.1, 0.43], 500);
    let [small, large] = &found.gains[..] else { panic!("{found:?}") };
    assert!(found.copy.mean_units < 185.0 && small.crowned > 0.9, "{found:?}");
    assert!(large.crowned == 1.0 && large.mean_units < 32.0, "{found:?}");

    let found = simulate(&json!({"rule": "paired"}), 15, &Noise::Graded(0.17), &[0.06, 0.12], 500);
    assert!(found.copy.mean_rounds < 2.5, "{found:?}");
    assert!(found.gains[0].crowned > 0.65 && found.gains[1].crowned > 0.97, "{found:?}");
}

#[test]
fn a_steady_lead_wins_however_small() {
    for (lead, most_units) in [(0.05, 95), (0.01, 425), (0.001, 4200)] {
        let decision = duel(&json!({}), 1, 1, || lead);
        assert!(decision.verdict == Ruling::Crown && decision.units <= most_units, "{decision:?}");
    }
    assert_eq!(duel(&json!({"gain": 0.1}), 1, 1, || 0.01).reason, Some(Reason::Futility));
    assert!(crowned(1, 0.05, 0.0) >= 0.97);
}

#[test]
fn junk_makes_a_duel_longer_and_hardly_less_likely_to_be_won() {
    let [first, late] = [1, 900].map(|attempt| crowned(attempt, 0.195, 0.125));
    assert!(late > 0.66 && late > first - 0.05, "{first} {late}");
    assert!(crowned(11, 0.05, 0.0) >= 0.97);
}

#[test]
fn a_bet_for_a_fixed_gain_is_fitted_to_rounds() {
    let noise = Noise::PassFail(0.32);
    let [fitted, plain] = [json!({"gain": 0.1}), json!({"gain": 0.1, "span": 1})]
        .map(|settings| simulate(&settings, 16, &noise, &[0.1], 200));
    assert!(fitted.gains[0].crowned > 0.85, "{fitted:?}");
    assert!(2.0 * fitted.gains[0].mean_units < plain.gains[0].mean_units, "{fitted:?} {plain:?}");
}

#[test]
fn a_round_that_is_won_in_one_half_and_lost_in_the_other_is_settled_whole() {
    let in_turn = |won: usize| {
        let mut units = (0..4000).cycle();
        duel(&json!({}), 4000, 1, || if units.next() < Some(won) { 1.0 } else { -1.0 }).verdict
    };
    assert_eq!([in_turn(2000), in_turn(2300)], [Ruling::Hold, Ruling::Crown]);
}

#[test]
fn a_shared_band_plays_on_until_rare_losses_are_ruled_out() {
    // All of 187 units lead by 0.02 in one try of forty, if one in 51 is a total loss.
    let decision = duel(&shared_band(), 24, 1, || 0.02);
    assert_eq!((decision.verdict, decision.units), (Ruling::Crown, 8));
    assert_eq!(duel(&shared_band(), 24, 1, || 0.005).units, 1);
}

#[test]
fn paired_needs_the_lead_on_the_combined_score_too() {
    let rule = rule(&json!({"rule": "paired", "rounds": 3}), 15);
    let mut standing = Standing::default();
    let mut play = |lead| {
        standing.add(RoundScores { leads: vec![400_000; 15], ..Pair::with_lead(lead).into() });
        standing.clone()
    };
    let [one, two, three] = [play(-0.1), play(0.2), play(-0.3)];
    let reason = |standing: &Standing| standing.decide(&rule, 1, None).unwrap().reason;
    assert_eq!([reason(&one), reason(&two)], [None, Some(Reason::Evidence)]);
    assert_eq!(reason(&three), Some(Reason::Evidence), "rounds after a stop are ignored");

    let mut behind = Standing::default();
    (0..3).for_each(|_| {
        behind.add(RoundScores { leads: vec![400_000; 15], ..Pair::with_lead(0.0).into() })
    });
    assert_eq!(reason(&behind), Some(Reason::BehindOnScore));
}
