use clap::Args;
use dethrone_arena::{Arena, HealthIssue, Status};
use dethrone_command::terminal::{self, hash_if_verbose, one_line, provenance, shell_word};
use dethrone_command::{ArenaPlace, Error};
use dethrone_inbox::Inbox;
use dethrone_lane::{AnyReferee, Registry, Supply};
use dethrone_ledger::Shelf;
use dethrone_protocol::files::{EntryState, Shipped};

use crate::command_line::Context;
use crate::remote::LedgerCopy;

/// Show who reigns, who is waiting, why, and whose fault that is
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone status --arena my-arena")]
pub struct StatusArgs {
    /// The arena's address, or the folder that `dethrone init` made
    #[arg(long, value_name = "URL|DIR", default_value = ".")]
    arena: ArenaPlace,
    /// Print it as one JSON document
    #[arg(long)]
    json: bool,
}

pub fn cmd_status(args: &StatusArgs, context: Context) -> Result<(), Error> {
    if let ArenaPlace::Folder(root) = &args.arena {
        return show(&Arena::open(root)?, context.lanes, args.json);
    }
    let copy = LedgerCopy::open(&args.arena)?;
    let greeting = copy.origin.as_ref().map(|(site, _)| site.greeting()).transpose()?.flatten();
    let mut status = copy.arena.status_while(greeting.as_ref().map(|greeting| greeting.running))?;
    status.uploads = greeting.map_or(0, |greeting| greeting.uploads);
    status.queue.iter_mut().for_each(|waiting| waiting.archive = None);
    print(&status, args.json)
}

/// Prints the status of an arena on this machine.
pub(super) fn show(arena: &Arena, lanes: Registry, json: bool) -> Result<(), Error> {
    let uploads = Inbox::of(arena.folder()).count();
    print(
        &Status {
            questions: supply(arena, lanes)?,
            uploads,
            disk: Some(arena.disk_use()),
            ..arena.status()?
        },
        json,
    )
}

fn print(status: &Status, json: bool) -> Result<(), Error> {
    if json {
        terminal::print_json(status)
    } else {
        terminal::print(&(render(status).join("\n") + "\n"))
    }
}

/// How many questions are left, once a contest that deals each only once has published any.
fn supply(arena: &Arena, lanes: Registry) -> Result<Option<Supply>, Error> {
    let state = arena.state()?;
    let Some(contract) = state.contract.filter(|_| !state.exposed.is_empty()) else {
        return Ok(None);
    };
    let materials = arena.store().get(Shelf::Materials, &contract.materials_sha256)?;
    Ok(match lanes.referee(&contract.lane, &materials, arena.store().root(), None)? {
        AnyReferee::Duels(referee) => referee.supply_beside(&state.exposed.into_iter().collect()),
        AnyReferee::Epochs(_) => None,
    })
}

/// The questions that are left, with a warning if they may not last the next duel, or most are gone.
fn describe_supply(status: &Status, supply: Supply) -> String {
    let Supply { left, total, in_a_round } = supply;
    let rule = status.contract.as_ref().and_then(|contract| Some(contract.duels()?.crown));
    let longest = rule.map_or(1, |rule| rule.most_rounds(status.tries + 1));
    let counted =
        format!("{left} of {total} questions have not been dealt, and a round takes {in_a_round}.");
    match supply.covers(longest as usize) && 4 * left >= total {
        true => format!("\n{counted}"),
        false => format!(
            "\nwarning: questions are running low. {counted} The queue waits once they run out, so add some to the corpus."
        ),
    }
}

fn render(status: &Status) -> Vec<String> {
    let names = status
        .champions
        .iter()
        .map(|seat| &seat.entry)
        .chain(status.queue.iter().map(|waiting| &waiting.entry));
    let width = names.map(|entry| entry.entrant.len()).max().unwrap_or(0);
    let has_epochs = status.contract.as_ref().is_some_and(|contract| contract.seating().is_some());
    let mut lines = vec![match &status.king {
        Some(king) if has_epochs => format!("King: {}", king.entrant),
        None if has_epochs && status.burn == 0.0 => "The throne is empty.".into(),
        Some(king) => format!(
            "King: {}, with {} challenge(s) dealt in this reign",
            king.entrant, status.tries
        ),
        None => "The throne is empty, so every share is burned.".into(),
    }];
    lines.extend(status.champions.iter().map(|seat| {
        format!(
            "  {:>5.1}%  {:width$}  crowned {}{}",
            seat.paid * 100.0,
            seat.entry.entrant,
            seat.crowned_at,
            hash_if_verbose(&seat.entry.digest)
        )
    }));
    lines.extend(status.king_must_reseal_by.iter().map(|time| {
        format!("  The King's seal is stale. From {time} it scores zero, until it is resealed.")
    }));
    if status.season.is_some() {
        lines.push(match &status.shipped {
            Some(Shipped { entrant, digest, reviewer, .. }) => {
                let how = reviewer
                    .as_ref()
                    .map_or("a kit that shipped with its verdict".into(), |name| {
                        format!("reviewed by {name}")
                    });
                format!(
                    "Shipped: {entrant}{}, {how}. `dethrone standings` shows who is paid.",
                    hash_if_verbose(digest)
                )
            }
            None => "Shipped: nothing. `dethrone standings` shows who is paid.".into(),
        });
    }
    if status.burned > 1e-9 && status.king.is_some() {
        lines.push(format!("  {:>5.1}%  is burned", status.burned * 100.0));
    }
    lines.extend(status.health_issues.iter().map(|HealthIssue { topic, since, message }| {
        format!("\nTrouble with the {topic}, since {since}: {}", one_line(message, 1000))
    }));
    lines.extend(status.questions.map(|supply| describe_supply(status, supply)));
    lines.push(match (has_epochs, status.epoch, status.queue.len()) {
        (true, Some(epoch), _) => format!("\nThe last epoch to be settled is {epoch}."),
        (true, None, _) => "\nNo epoch is settled yet.".into(),
        (false, _, 0) => "\nQueue: empty".into(),
        (false, _, length) => format!("\nQueue: {length}"),
    });
    for waiting in &status.queue {
        let fault = if waiting.fault == "nobody" {
            String::new()
        } else {
            format!(" (fault: {})", waiting.fault)
        };
        lines.push(format!(
            "  {:width$}  {:8}  {}{fault}",
            waiting.entry.entrant,
            waiting.state,
            one_line(&waiting.reason, 2500)
        ));
        if let Some(archive) =
            waiting.archive.as_ref().filter(|_| waiting.state == EntryState::Review)
        {
            lines.push(format!(
                "  {:width$}  {:8}  to read it: tar -xzOf {}",
                "",
                "",
                shell_word(archive)
            ));
        }
    }
    if status.uploads > 0 {
        lines.push(format!("\nInbox: {} upload(s) wait for `dethrone run`.", status.uploads));
    }
    if let Some(contract) = &status.contract {
        lines.push(format!(
            "\nContract {}{}",
            status.contract_version,
            if contract.canary { ", a canary: the crown does not move" } else { "" }
        ));
        let about = [("title", &contract.about.title), ("contact", &contract.about.contact)];
        lines.extend(about.into_iter().filter_map(|(name, text)| {
            Some(format!("  {name}: {}", one_line(text.as_ref()?, 200)))
        }));
        lines.extend([
            format!("  rule: {}", contract.rule_in_words()),
            format!("  entropy: {}", contract.entropy.label()),
        ]);
        lines.push(provenance(None, &contract.labels));
    }
    lines
        .extend(status.season_ends.map(|ends| format!("\nThe season takes entries until {ends}.")));
    lines.extend(status.disk.as_ref().map(|disk| {
let [ledger, duels, other] = [disk.ledger, disk.duels, disk.other].map(indicatif::HumanBytes);
format!("\nDisk: {ledger} of ledger, {duels} of duels' private files, and {other} of other private files.")
}));
    let running: String = match status.running {
        Some(true) => "`dethrone run` is going.".into(),
        Some(false) => {
            let last = status
                .heartbeat
                .map_or(String::new(), |time| format!(" Its last heartbeat was at {time}."));
            format!("`dethrone run` is not going.{last}")
        }
        None => "This is a copy of the arena, which does not say whether `dethrone run` is going."
            .into(),
    };
    lines.push(format!("\n{} records. {running}", status.records));
    lines
}
