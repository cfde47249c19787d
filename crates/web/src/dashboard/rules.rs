//! The contract, in words and in full, and how to enter.

use askama::Template;
use dethrone_protocol::files::{CHAMPIONS, ChampionsFile};
use dethrone_protocol::published::Spec;
use dethrone_protocol::{Contract, DuelTerms, Format, InboxTerms, Mode, SeasonTerms};
use dethrone_rules::seats::{MISSES, Seating};
use serde_json::Value;

use super::route::Route;
use super::{Frame, Site, entering, to_html, words};

const OUTAGES: &str = "An outage defers a duel, and never decides it.";
const ENTRIES: &str =
    "One open entry for each entrant, and no duplicates. Each must pass a trial run.";

#[derive(Template)]
#[template(path = "dashboard/rules.html")]
struct Rules {
    frame: Frame,
    /// The contest's description, as HTML.
    description: Option<String>,
    contact: Option<String>,
    /// The King's name, and the address of its files.
    king: Option<(String, String)>,
    rules: Vec<(&'static str, String)>,
    /// Each with its commands.
    steps: Vec<(String, String)>,
    fields: Vec<(String, String)>,
    file: &'static str,
}

/// A rule's title and its words.
type Paragraphs = Vec<(&'static str, String)>;

pub fn page(site: &Site, mut frame: Frame) -> Option<String> {
    let (file, mut document) = site.contract_document(&mut frame.notices);
    let champions: ChampionsFile = site.derived(CHAMPIONS, &mut frame.notices).unwrap_or_default();
    let contract = site.contract(&mut Vec::new()).contract;
    if let Some((terms, crown)) =
        contract.as_ref().and_then(Contract::duels).zip(document.pointer_mut("/contract/crown"))
    {
        *crown = terms.crown.in_fractions();
    }
    let king = site
        .history()
        .reigns
        .last()
        .filter(|reign| reign.until.is_none())
        .map(|reign| reign.who.clone());
    let king = king.and_then(|who| Some((who.name, *site.history().sources.get(&who.digest)?)));
    let king =
        king.filter(|_| site.is_signed).map(|(name, seq)| (name, frame.to(Route::Entry(seq))));
    let mut fields = Vec::new();
    flatten(String::new(), &document, &mut fields);
    let rules = match contract.as_ref().map(|contract| (contract, &contract.format)) {
        Some((contract, Format::Duels(terms))) => duel_rules(site, contract, terms, &champions),
        Some((_, Format::Epochs(seating))) => epoch_rules(*seating),
        None => {
            let crown = site.spec().map(|spec| ("The crown", crown_rule(&published_rule(&spec))));
            crown.into_iter().chain(shares(&champions).map(|text| ("The reward", text))).collect()
        }
    };
    let steps = entering::steps(site, contract.as_ref(), frame.address.as_deref());
    let about = contract.map(|contract| contract.about).unwrap_or_default();
    let description = about.description.as_deref().map(crate::markdown::render);
    to_html(&Rules { frame, description, contact: about.contact, king, rules, steps, fields, file })
}

fn crown_rule(rule: &str) -> String {
    format!("Entries duel the King oldest first, under {}.", words::rule(rule))
}

fn duel_rules(
    site: &Site,
    contract: &Contract,
    terms: &DuelTerms,
    champions: &ChampionsFile,
) -> Paragraphs {
    let place = match contract.mode {
        Mode::Official => {
            "Entries play in attested rooms, and pay for their calls with their own sealed keys."
        }
        Mode::Staging => {
            "Entries play in rooms, which need not be attested. Scores are a rehearsal."
        }
        _ if site.is_rehearsal(contract) => {
            "Entries play in a sandbox on the operator's machine, and pay nothing. Scores are a rehearsal."
        }
        _ if terms.max_void.is_some() => {
            "The operator's own evaluator plays both sides on the same units."
        }
        _ => "Entries play in a sandbox on the operator's machine.",
    };
    let canary =
        contract.canary.then(|| "Verdicts are published, but the crown does not move.".into());
    let void = terms.max_void.map(|share| {
        format!("A unit with no solvable scene is void. Over {}% of them void the duel, and spend no entry.", share * 100.0)
    });
    let shipping = terms.promotion.map(|promotion| {
        let kits = if promotion.data_ships_itself {
            "A winning kit ships at once."
        } else {
            "So does a winning kit."
        };
        format!(
            "A winning strategy takes the crown, and ships only after a person's review. {kits}"
        )
    });
    let seats = terms.seats_per_entrant.map(|most| {
        format!("One entrant holds at most {}.", words::count(most.get() as usize, "paid seat"))
    });
    let grace = terms.rooms.as_ref().map(|rooms| {
        let hours = f64::from(rooms.grace_seconds) / 3600.0;
        format!("You have {hours} hours to reseal. After that, a stale entry scores zero.")
    });
    let rules = [
        ("The crown", Some(crown_rule(&terms.crown.to_string()))),
        ("A canary", canary),
        ("Void units", void),
        ("Shipping", shipping),
        (
            "The reward",
            if champions.promotion.is_none() {
                shares(champions)
            } else {
                Some(season_shares(champions))
            },
        ),
        ("Seats", seats),
        ("Where entries play", Some(place.into())),
        ("If the rooms' key changes", grace),
        (
            "Outages",
            Some(format!(
                "{OUTAGES} After {} in a row, the entry waits for the operator.",
                contract.tries
            )),
        ),
        ("Entries", Some(format!("{ENTRIES} {}", contract.season.sources.description()))),
        ("The deadline", deadline(contract.season)),
        ("Uploads", contract.inbox.map(upload_limits)),
    ];
    rules.into_iter().filter_map(|(title, text)| Some((title, text?))).collect()
}

fn deadline(terms: SeasonTerms) -> Option<String> {
    let ends = words::moment(&terms.ends?.to_string());
    let after = terms.days.map_or("The contest then ends.".into(), |days| {
        format!("Each later season lasts {}.", words::count(days.get() as usize, "day"))
    });
    Some(format!(
        "Entries that arrive before {ends} UTC are played, and then the payout goes on record. {after}"
    ))
}

fn upload_limits(terms: InboxTerms) -> String {
    format!(
        "An entrant may send {} a day, of up to {} MiB each. After a loss there is a pause of {}, which doubles with each loss in a row.",
        words::count(terms.entries_a_day as usize, "upload"),
        terms.max_entry_mib,
        words::count(terms.pause_seconds as usize, "second")
    )
}

fn epoch_rules(seating: Seating) -> Paragraphs {
    vec![
        (
            "Each epoch",
            "Every miner runs the same dealt tasks itself, and publishes an attested proof. The latest proof is scored when the epoch ends.".into(),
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

pub fn published_rule(spec: &Spec) -> String {
    let test = spec
        .crown
        .alpha
        .map_or(String::new(), |alpha| format!(", if it passes a sign test at {alpha}"));
    format!("margin, in which a lead of {} points wins{test}", spec.crown.margin)
}

fn percentages(champions: &ChampionsFile) -> Vec<String> {
    let split = champions.split.as_deref().unwrap_or_default();
    split
        .iter()
        .map(|weight| format!("{:.0}%", weight / split.iter().sum::<f64>() * 100.0))
        .collect()
}

fn shares(champions: &ChampionsFile) -> Option<String> {
    let shares = percentages(champions);
    let count = words::count(shares.len(), "champion");
    let whole = champions.lane_share? * 100.0;
    Some(format!(
        "The latest {count} share {whole:.0}% of the reward, newest first: {}. Empty seats are shared among the rest.",
        shares.join(", ")
    ))
}

fn season_shares(champions: &ChampionsFile) -> String {
    format!(
        "A season pays those who won in it: the last of them, and then the others by score, get {}.",
        percentages(champions).join(", ")
    )
}

/// Whatever a lane puts in its contract is shown, under its dotted name.
fn flatten(name: String, value: &Value, fields: &mut Vec<(String, String)>) {
    let inner = |key: &dyn std::fmt::Display| {
        if ["", "contract"].contains(&&*name) { key.to_string() } else { format!("{name}.{key}") }
    };
    match value {
        // The page shows that in its own way.
        _ if name == "about" => {}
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
