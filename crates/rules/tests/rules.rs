//! The recorded vectors, and what the crown rules promise.

use std::fmt::Display;

use dethrone_rules::compare::differences;
use dethrone_rules::crown::{
    Decision, Document, Pair, Reason, RoundScores, Rule, RuleName, Ruling, Settings, Standing,
};
use dethrone_rules::ids::{self, Ref};
use dethrone_rules::{canonical, units};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

#[cfg(test)]
fn check(vectors: &str, count: usize, answer: impl Fn(&Value) -> Value) {
    assert_eq!(vectors.lines().count(), count);
    for line in vectors.lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        assert_eq!(
            differences("", &answer(&case["input"]), &case["expected"]),
            [],
            "{}",
            case["name"]
        );
    }
}

#[cfg(test)]
fn read<T: DeserializeOwned>(value: &Value) -> T {
    T::deserialize(value).unwrap()
}

fn or_code(result: Result<impl Serialize, impl Display>) -> Value {
    result.map_or_else(
        |error| json!({"error": error.to_string().split(':').next()}),
        |value| json!(value),
    )
}

#[cfg(test)]
fn rule(settings: Value) -> Rule {
    read::<Settings>(&settings).rule(RuleName::Higher).unwrap()
}

#[cfg(test)]
fn decide(settings: Value, leads: &[f64]) -> Decision {
    let pairs = leads.iter().map(|lead| Some(Pair { king: 0.5, challenger: 0.5 + lead }));
    rule(settings).decide(1, pairs).unwrap()
}

#[test]
fn identifiers_match_the_vectors() {
    check(include_str!("vectors/ids.jsonl"), 50, |input| {
        let text = |key: &str| input[key].as_str().unwrap();
        let number = |key: &str| input[key].as_u64().unwrap();
        let named = |value: &Value| {
            Ref::new(value["repo"].as_str().unwrap(), value["revision"].as_str().unwrap())
        };
        let value = match text("op") {
            "key" => named(input).map(|named| json!(named.key)),
            "duel_id" => {
                let king = input["king"].is_object().then(|| named(&input["king"]).unwrap());
                named(&input["challenger"]).map(|challenger| {
                    json!(ids::duel_id(number("spec_version"), &challenger, king.as_ref()))
                })
            }
            "event_id" => Ok(json!(ids::event_id(text("kind"), number("block"), text("subject")))),
            "entropy" => ids::entropy(number("block"), text("hash")).map(Value::from),
            "unit_id" => Ok(json!(ids::unit_id(text("task"), number("run") as usize))),
            "draw" => Ok(json!(units::seed_of(u64::from_str_radix(text("word"), 16).unwrap()))),
            _ => Ok(json!(canonical::compact(&text("json").parse::<Value>().unwrap()).unwrap())),
        };
        or_code(value.map(|value| json!({"value": value})))
    });
}

#[test]
fn deals_match_the_vectors() {
    check(include_str!("vectors/deal.jsonl"), 22, |input| {
        let tasks: Vec<String> = read(&input["tasks"]);
        or_code(units::deal(
            input["duel_id"].as_str().unwrap(),
            input["entropy"].as_str(),
            &tasks,
            read(&input["runs"]),
        ))
    });
}

#[test]
fn published_verdicts_match_the_vectors() {
    check(include_str!("vectors/verdict.jsonl"), 25, |input| {
        let results: Vec<units::UnitResult> = read(&input["units"]);
        json!(units::rule(&read::<Vec<_>>(&input["tasks"]), read(&input["crown"]), &results))
    });
}

#[test]
fn sequential_decisions_match_the_vectors() {
    let vectors = include_str!("vectors/sequential.jsonl");
    check(vectors, 45, |input| or_code(read::<Document>(input).decide()));
}

#[test]
fn a_tie_keeps_the_king_under_every_rule() {
    for name in ["higher", "margin", "band", "sequential", "confirmed", "strict", "paired"] {
        assert_eq!(decide(json!({"rule": name}), &[0.0; 100]).verdict, Ruling::Hold, "{name}");
    }
    let mirrored = [(0.3, 0.1), (0.2, 0.2), (0.1, 0.3)]
        .map(|(king, challenger)| Some(Pair { king, challenger }));
    assert_eq!(rule(json!({"units": 3})).decide(1, mirrored).unwrap().verdict, Ruling::Hold);
    assert_eq!(decide(json!({}), &[1e-16 * 2.0]).verdict, Ruling::Crown);
}

#[test]
fn a_margin_is_met_exactly_and_its_sign_test_counts_units() {
    let reason = |settings, leads: &[f64]| decide(settings, leads).reason;
    assert_eq!(reason(json!({"rule": "margin"}), &[0.03]), Some(Reason::MarginMet));
    assert_eq!(reason(json!({"rule": "margin"}), &[0.0299]), Some(Reason::ShortOfMargin));
    let tested = json!({"rule": "margin", "alpha": 0.05, "units": 5});
    assert_eq!(reason(tested.clone(), &[0.1; 4]), None);
    assert_eq!(reason(tested.clone(), &[0.1; 5]), Some(Reason::MarginMet));
    assert_eq!(reason(tested, &[0.4, 0.4, 0.4, 0.4, 0.0]), Some(Reason::NotSignificant));
}

#[test]
fn a_band_is_students_t_with_a_floor() {
    let band = json!({"rule": "band", "units": 3});
    // The normal quantile would crown this: 0.2 is 3.5 standard errors, and t asks for 4.3027.
    let noisy = decide(band.clone(), &[0.1, 0.2, 0.3]);
    assert_eq!(noisy.reason, Some(Reason::WithinBand));
    assert!((noisy.band.unwrap() - 0.248_414).abs() < 1e-5);
    assert_eq!(decide(band.clone(), &[0.19, 0.2, 0.21]).reason, Some(Reason::BandCleared));
    assert_eq!(decide(band, &[0.006; 3]).reason, Some(Reason::WithinBand));
}

#[test]
fn bands_match_the_vectors_over_rounds_and_over_one_rounds_units() {
    for line in include_str!("vectors/band.jsonl").lines() {
        let case: Value = line.parse().unwrap();
        let [king, challenger]: [Vec<f64>; 2] =
            ["champion", "challenger"].map(|side| read(&case[side]));
        let pairs = Vec::from_iter(
            king.iter().zip(challenger).map(|(&king, challenger)| Pair { king, challenger }),
        );
        let over_rounds =
            json!({"rule": "band", "units": king.len(), "margin": case["floor"], "z": case["z"]});
        if case["verdict"] == "error" {
            let decided = read::<Settings>(&over_rounds)
                .rule(RuleName::Band)
                .map(|rule| rule.decide(1, pairs.into_iter().map(Some)).unwrap());
            assert!(!decided.is_ok_and(|decision| decision.verdict != Ruling::Continue), "{line}");
            continue;
        }
        let (mut count, mut standing) = (units::Count::default(), Standing::default());
        pairs.iter().for_each(|pair| count.push("seeds", Some(*pair)));
        standing
            .add(RoundScores { count: Some(count.clone()), ..Pair::mean(&pairs).unwrap().into() });
        let over_units = |z: &Value| {
            let settings = read::<Settings>(&json!({"units": 1, "margin": case["floor"], "z": z}));
            standing
                .decide(&settings.rule_over(RuleName::Band, pairs.len()).unwrap(), 1, None)
                .unwrap()
        };
        let word =
            |decision: Decision| if decision.verdict == Ruling::Crown { "win" } else { "lose" };
        for decision in [
            over_units(&case["z"]),
            rule(over_rounds).decide(1, pairs.iter().copied().map(Some)).unwrap(),
        ] {
            let found =
                json!([word(decision), decision.lead, count.standard_error(), decision.band]);
            assert_eq!(
                differences(
                    "",
                    &found,
                    &json!([case["verdict"], case["mean_diff"], case["se"], case["band"]])
                ),
                [],
                "{line}"
            );
        }
        assert!(
            case.get("verdict_t").is_none_or(|verdict| verdict == word(over_units(&Value::Null))),
            "{line}"
        );
    }
}

#[test]
fn settings_that_cannot_work_are_refused() {
    for (settings, words) in [
        (json!({"rule": "higher", "margin": 0.1}), "margin does nothing"),
        (json!({"rule": "band", "span": 0.1}), "span does nothing"),
        (json!({"rule": "band", "units": 1}), "at least 2"),
        (json!({"rule": "margin", "margin": 3.0}), "three points is 0.03"),
        (json!({"rule": "margin", "margin": 0.0}), "margin must"),
        (json!({"rule": "margin", "alpha": 0.05, "units": 4}), "more units"),
        (json!({"rule": "confirmed", "max_units": 4}), "more units"),
        (json!({"units": 0}), "units must"),
        (json!({"rule": "margin", "spend": "reign"}), "spend does nothing"),
        (json!({"rule": "band", "spend": "reign", "z": 2}), "spend needs alpha"),
    ] {
        let error = read::<Settings>(&settings).rule(RuleName::Higher).unwrap_err().to_string();
        assert!(error.contains(words), "{settings}: {error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn the_order_in_which_units_finish_changes_no_verdict(
        name in prop::sample::select(vec!["higher", "margin", "band", "confirmed", "strict"]),
        scores in prop::collection::vec((0.0..0.8, 0.1..1.0), 40),
        order in Just(Vec::from_iter(0..40_usize)).prop_shuffle(),
    ) {
        let rule = rule(json!({"rule": name}));
        let all: Vec<_> = scores.iter().map(|&(king, challenger)| Some(Pair { king, challenger })).collect();
        let mut finished = vec![None; all.len()];
        let first_stop = order.into_iter().find_map(|unit| {
            finished[unit] = all[unit];
            rule.decide(1, finished.clone()).ok().filter(|decision| decision.verdict != Ruling::Continue)
        });
        prop_assert_eq!(first_stop, Some(rule.decide(1, all).unwrap()));
    }
}
