//! The list of commands that `dethrone --help` gives, grouped by who uses them.

use clap::Command;
use dethrone_lane::Registry;

/// Each reader's commands, in the order in which they are first needed.
const GROUPS: [(&str, &[&str]); 7] = [
    (
        "To enter a contest",
        &["demo", "new", "compare", "explain", "duel", "check", "submit", "withdraw"],
    ),
    (
        "To run a contest",
        &["init", "preflight", "run", "serve", "invite", "status", "standings", "season"],
    ),
    ("To audit a contest", &["verify"]),
    (
        "To look after a running contest",
        &[
            "approve",
            "resume",
            "ship",
            "vacate",
            "retire",
            "ban",
            "rebind",
            "rotate-key",
            "export",
            "worker",
            "crown",
        ],
    ),
    ("For contests in sealed rooms", &["seal", "reseal", "digest", "room", "attest"]),
    ("For contests on a Bittensor subnet", &["commit", "weights", "mirror"]),
    ("For your shell", &["completions"]),
];

/// The commands of `root` that its help lists, under each heading. Each lane's own come after the audit's.
pub fn groups(root: &Command, lanes: Registry) -> Vec<(String, Vec<&Command>)> {
    let listed = |name: &str| root.find_subcommand(name).filter(|command| !command.is_hide_set());
    let mut groups = Vec::from_iter(GROUPS.map(|(heading, names)| {
        (heading.to_owned(), names.iter().filter_map(|name| listed(name)).collect())
    }));
    let of_lanes = lanes.0.iter().map(|lane| {
        let own = Vec::from_iter(
            lane.subcommands().iter().filter_map(|command| listed(command.get_name())),
        );
        (format!("For the {} lane", lane.name()), own)
    });
    groups.splice(3..3, of_lanes.filter(|(_, own)| !own.is_empty()));
    groups
}

/// Gives `root` a help page with those groups, in which each command has the first sentence of its own help.
pub fn with_overview(root: Command, lanes: Registry) -> Command {
    let style = *root.get_styles().get_header();
    let line = |command: &&Command| {
        let about = command.get_about().map(ToString::to_string).unwrap_or_default();
        format!("  {:13}{}\n", command.get_name(), about.split(". ").next().unwrap_or_default())
    };
    let sections = groups(&root, lanes).into_iter().map(|(heading, commands)| {
        format!("{style}{heading}:{style:#}\n{}\n", String::from_iter(commands.iter().map(line)))
    });
    let list = String::from_iter(sections);
    root.help_template(format!("{{about}}\n\n{{usage-heading}} {{usage}}\n\n{list}{style}Options:{style:#}\n{{options}}{{after-help}}"))
}
