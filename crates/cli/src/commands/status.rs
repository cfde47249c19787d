use clap::Args;
use dethrone_arena::{Arena, HealthIssue, Status};
use dethrone_command::terminal::{self, one_line, shell_word};
use dethrone_command::{ArenaArgs, Error};
use dethrone_protocol::files::{EntryState, Shipped};

/// Show who reigns, who is waiting, why, and whose fault that is
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone status --arena my-arena")]
pub struct StatusArgs {
    #[command(flatten)]
    arena: ArenaArgs,
    /// Print it as one JSON document
    #[arg(long)]
    json: bool,
}

pub fn cmd_status(args: &StatusArgs) -> Result<(), Error> {
    show(&Arena::open(&args.arena.root)?, args.json)
}

pub(super) fn show(arena: &Arena, json: bool) -> Result<(), Error> {
    let status = arena.status()?;
    if json {
        terminal::print_json(&status)
    } else {
        terminal::print(&(render(&status).join("\n") + "\n"))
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
            "  {:>5.1}%  {:width$}  {}  crowned {}",
            seat.share * 100.0,
            seat.entry.entrant,
            &seat.entry.digest[..12],
            seat.crowned_at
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
                    "Shipped: {entrant}, {}, {how}. `dethrone season` shows who is paid.",
                    &digest[..12]
                )
            }
            None => "Shipped: nothing. `dethrone season` shows who is paid.".into(),
        });
    }
    if status.burn > 1e-9 && status.king.is_some() {
        lines.push(format!("  {:>5.1}%  is burned", status.burn * 100.0));
    }
    lines.extend(status.health_issues.iter().map(|HealthIssue { topic, since, message }| {
        format!("\nTrouble with the {topic}, since {since}: {}", one_line(message, 1000))
    }));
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
        if waiting.state == EntryState::Review {
            lines.push(format!(
                "  {:width$}  {:8}  to read it: tar -xzOf {}",
                "",
                "",
                shell_word(&waiting.archive)
            ));
        }
    }
    if let Some(contract) = &status.contract {
        lines.push(format!(
            "\nContract {}{}",
            status.contract_version,
            if contract.canary { ", a canary: the crown does not move" } else { "" }
        ));
        lines.extend([
            format!("  rule: {}", contract.rule_in_words()),
            format!("  entropy: {}", contract.entropy.label()),
        ]);
        lines.extend(
            contract
                .labels
                .iter()
                .map(|(name, value)| format!("  {name}: {}", one_line(value, 100))),
        );
    }
    lines.push(format!(
        "\n{} records. `dethrone run` is {}going.",
        status.records,
        if status.running { "" } else { "not " }
    ));
    lines
}
