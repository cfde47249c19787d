//! The contract, in words and in full, and how to enter.

use askama::Template;
use dethrone_rules::crown::Rule;
use dethrone_rules::seats::{MISSES, Seating};
use serde::Deserialize;
use serde_json::Value;

use super::present::list;
use super::{Frame, Site, to_html, words};

const OUTAGES: &str = "An outage defers a duel, and never decides it.";
const ENTRIES: &str =
    "One open entry for each entrant, and no duplicates. Source is published with its verdict.";

const BENCH_STEPS: [(&str, &str); 2] = [
    (
        "Start an agent, and download this ledger, which holds the suite.",
        "dethrone new my-agent --lane bench\ntar -xf ledger.tar",
    ),
    (
        "In each epoch, run it in the approved VM, which publishes its proof.",
        "dethrone bench prove my-agent --hotkey YOUR-HOTKEY",
    ),
];

#[derive(Template)]
#[template(path = "dashboard/rules.html")]
struct Rules {
    frame: Frame,
    rules: Vec<(&'static str, String)>,
    /// Each with its commands.
    steps: Vec<(&'static str, String)>,
    fields: Vec<(String, String)>,
    file: &'static str,
}

pub fn page(site: &Site, mut frame: Frame) -> Option<String> {
    let ((file, document), champions) =
        (site.contract(&mut frame.notices), site.derived("champions.json", &mut frame.notices));
    let contract = document.get("contract").unwrap_or(&document);
    let mut fields = Vec::new();
    flatten(String::new(), &document, &mut fields);
    if let Ok(seating) = Seating::deserialize(&contract["seats"]) {
        let steps = Vec::from(BENCH_STEPS.map(|(text, command)| (text, command.into())));
        return to_html(&Rules { frame, rules: bench_rules(seating), steps, fields, file });
    }
    let rule =
        Rule::deserialize(&contract["crown"])
            .ok()
            .map(|rule| {
                if contract["max_void"].is_null() { rule.to_string() } else { format!("{rule:#}") }
            })
            .or_else(|| published_rule(contract));
    let mode = contract["mode"].as_str().map(|mode| match mode {
        "official" => "Entries play in attested rooms, and pay for their calls with their own sealed keys.",
        "staging" => "Entries play in rooms, which need not be attested. Scores are a rehearsal.",
        _ if !contract["max_void"].is_null() => "The operator's own evaluator plays both sides on the same units.",
        _ if !contract["promotion"].is_null() => "Entries play in a sandbox on the operator's machine.",
        _ => "Entries play in a sandbox on the operator's machine, and pay nothing. Scores are a rehearsal.",
    });
    let grace = contract["rooms"]["grace_seconds"].as_f64().map(|seconds| seconds / 3600.0);
    let rules = [
        (
            "The crown",
            rule.map(|rule| {
                format!("Entries duel the King oldest first, under {}.", words::rule(&rule))
            }),
        ),
        (
            "A canary",
            (contract["canary"] == true)
                .then(|| "Verdicts are published, but the crown does not move.".into()),
        ),
        (
            "Void units",
            contract["max_void"].as_f64().map(|share| {
                format!("A unit with no solvable scene is void. Over {}% of them void the duel, and spend no entry.", share * 100.0)
            }),
        ),
        (
            "Shipping",
            contract["promotion"]["data_ships_itself"].as_bool().map(|by_itself| {
                let kits = if by_itself { "A winning kit ships at once." } else { "So does a winning kit." };
                format!("A winning strategy takes the crown, and ships only after a person's review. {kits}")
            }),
        ),
        ("The reward", if champions["season"].is_null() { shares(&champions) } else { Some(season_shares(&champions)) }),
        ("Where entries play", mode.map(str::to_owned)),
        (
            "If the rooms' key changes",
            grace.map(|hours| {
                format!("You have {hours} hours to reseal. After that, a stale entry scores zero.")
            }),
        ),
        (
            "Outages",
            contract["tries"].as_u64().map(|tries| {
                format!("{OUTAGES} After {tries} in a row, the entry waits for the operator.")
            }),
        ),
        ("Entries", contract["lane"].as_str().map(|_| ENTRIES.into())),
    ];
    let rules = rules.into_iter().filter_map(|(title, text)| Some((title, text?))).collect();
    to_html(&Rules { frame, rules, steps: steps(site, contract), fields, file })
}

fn bench_rules(seating: Seating) -> Vec<(&'static str, String)> {
    vec![
        (
            "Each epoch",
            "Every miner runs the same dealt tasks itself, and publishes an attested proof.".into(),
        ),
        (
            "The crown",
            format!("There are {seating}. A challenger must also be worse on no benchmark."),
        ),
        (
            "The reward",
            format!(
                "The seats with a valid proof share it equally. {MISSES} misses in a row lose a seat."
            ),
        ),
        ("Outages", "A failed download defers the epoch, and never counts against a miner.".into()),
    ]
}

pub fn published_rule(spec: &Value) -> Option<String> {
    let test = spec["crown"]["alpha"]
        .as_f64()
        .map_or(String::new(), |alpha| format!(", if it passes a sign test at {alpha}"));
    Some(format!(
        "margin, in which a lead of {} points wins{test}",
        spec["crown"]["margin"].as_f64()?
    ))
}

fn percentages(champions: &Value) -> Vec<String> {
    let split = Vec::from_iter(list(&champions["split"]).filter_map(Value::as_f64));
    split
        .iter()
        .map(|weight| format!("{:.0}%", weight / split.iter().sum::<f64>() * 100.0))
        .collect()
}

fn shares(champions: &Value) -> Option<String> {
    let shares = percentages(champions);
    let (count, whole) =
        (words::count(shares.len(), "champion"), champions["lane_share"].as_f64()? * 100.0);
    Some(format!(
        "The latest {count} share {whole:.0}% of the reward, newest first: {}. Empty seats are shared among the rest.",
        shares.join(", ")
    ))
}

fn season_shares(champions: &Value) -> String {
    format!(
        "A season pays those who won in it: the last of them, and then the others by score, get {}.",
        percentages(champions).join(", ")
    )
}

fn steps(site: &Site, contract: &Value) -> Vec<(&'static str, String)> {
    let Some(lane) = contract["lane"].as_str().filter(|lane| words::is_shell_safe(lane)) else {
        return vec![("This ledger does not say. Ask its operator.", String::new())];
    };
    let seal = format!(
        "dethrone seal --room URL --policy contract.json --bundle my-entry --owner-key owner.key \\\n  {}",
        (site.lanes.seal_options)(lane)
    );
    let steps = [
        Some(("Start an entry.", format!("dethrone new my-entry --lane {lane}"))),
        Some((
            "Download the King's source from its page, and rehearse until you win and pass screening.",
            format!(
                "mkdir king && tar -xzf SOURCE.tar.gz -C king\n\
                 dethrone duel king my-entry --lane {lane} --out duel-1\n\
                 dethrone explain duel-1\n\
                 dethrone check my-entry --lane {lane} --king king"
            ),
        )),
        contract.get("rooms").map(|_| {
            (
                "Ask the operator for a room's address, download contract.json \
                 below, and seal your keys to the finished entry.",
                seal,
            )
        }),
        Some((
            "Send the folder to the operator, who queues it.",
            "dethrone submit my-entry --entrant YOUR-NAME".into(),
        )),
    ];
    steps.into_iter().flatten().collect()
}

/// Whatever a lane puts in its contract is shown, under its dotted name.
fn flatten(name: String, value: &Value, fields: &mut Vec<(String, String)>) {
    let inner = |key: &dyn std::fmt::Display| {
        if ["", "contract"].contains(&&*name) { key.to_string() } else { format!("{name}.{key}") }
    };
    match value {
        Value::Null => {}
        Value::Object(members) => {
            members.iter().for_each(|(key, member)| flatten(inner(key), member, fields))
        }
        Value::Array(items) if items.iter().any(Value::is_object) => {
            items.iter().zip(1..).for_each(|(item, number)| flatten(inner(&number), item, fields))
        }
        Value::Array(items) => {
            fields.push((name, Vec::from_iter(items.iter().map(words::plain)).join(", ")))
        }
        other => fields.push((name, words::plain(other))),
    }
}
