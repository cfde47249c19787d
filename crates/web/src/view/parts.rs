//! Each side's quality in each part of the score, with any gate and what it earned.

use std::collections::HashMap;

use askama::Template;
use dethrone_lane::{Gate, Part, Side, Sides};

#[derive(Template)]
#[template(path = "view/parts.html")]
pub struct Parts {
    groups: Vec<Group>,
    /// Whether the sides divide each part's share between them, as they do a pool's.
    has_earnings: bool,
    /// What a gate is, if any part has one.
    gate_meaning: Option<&'static str>,
    /// How many rounds the figures are means of.
    rounds: usize,
}

struct Group {
    name: String,
    share: f64,
    sides: Sides<Option<(Part, String)>>,
}

impl Parts {
    /// `parts` are means over that many `rounds`, and `gates` are those of every round.
    pub fn new(
        parts: Sides<&[Part]>,
        gates: Sides<Vec<&Gate>>,
        has_earnings: bool,
        rounds: usize,
    ) -> Self {
        let mut groups = Vec::<Group>::new();
        let mut place_of = HashMap::new();
        for side in Side::BOTH {
            for part in parts[side] {
                let place = *place_of.entry(&part.name).or_insert_with(|| {
                    groups.push(Group {
                        name: part.name.clone(),
                        share: part.share,
                        sides: Sides::default(),
                    });
                    groups.len() - 1
                });
                let gates = Vec::from_iter(
                    gates[side].iter().copied().filter(|gate| gate.part == part.name),
                );
                groups[place].sides[side] = Some((part.clone(), describe_gates(&gates)));
            }
        }
        let gate_meaning =
            gates.king.iter().chain(&gates.challenger).map(|gate| gate.meaning).next();
        Self { groups, has_earnings, gate_meaning, rounds }
    }
}

/// One part's gate beside its threshold, or nothing if it has none.
fn describe_gates(gates: &[&Gate]) -> String {
    let Some(Gate { threshold, .. }) = gates.first() else { return String::new() };
    let mean = gates.iter().map(|gate| gate.value).sum::<f64>() / gates.len() as f64;
    let under = gates.iter().filter(|gate| gate.value < gate.threshold).count();
    match (under, gates.len()) {
        (0, _) => format!("gate {mean:.3}, which meets the threshold of {threshold:.2}"),
        (_, 1) => format!("gate {mean:.3}, under the threshold of {threshold:.2}"),
        (_, rounds) => format!(
            "gate {mean:.3}, under the threshold of {threshold:.2} in {under} of {rounds} rounds"
        ),
    }
}
