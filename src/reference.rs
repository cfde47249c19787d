//! Generates `docs/commands.md` from the command line, and checks that the page is current.

use std::collections::BTreeMap;

use clap::{Arg, Command};
use expect_test::expect_file;

use super::LANES;

const INTRODUCTION: &str = "# Commands

<!-- Generated from the code. After a change there, run: UPDATE_EXPECT=1 cargo test reference -->

Every command takes `--help`, which prints what is on this page. With `-v`, it also shows hashes and every label of a result, and logs each step to
standard error. Results go to standard output, and `--json` makes them one JSON document.

| Exit code | Meaning |
|---|---|
| 0 | The command did its work. A duel ends with 0 whoever wins |
| 1 | A check said no, as when an entry is rejected or an audit has a finding |
| 2 | The usage or the input is bad |
| 3 | A duel was deferred, or this machine or a service failed. Trying again can help |
| 4 | dethrone has a bug |

Four more commands replay test vectors, and the help leaves them out: [`deal`](ledger.md#identifiers-and-seeds), [`crown decide`](crown.md#deciding-by-hand),
[`search combine`](scoring.md#formats) and [`reign replay`](bench-proofs.md#scores-and-the-reign).
";

const TABLE_HEAD: &str = "\n| Argument | Meaning |\n|---|---|\n";

/// The rows under each heading that commands share, by the option's name.
type Shared = BTreeMap<String, BTreeMap<String, String>>;

fn name_of(arg: &Arg) -> String {
    arg.get_long().map_or_else(|| arg.to_string(), |long| format!("--{long}"))
}

fn row(arg: &Arg) -> String {
    let listed = |title: &str, items: Vec<String>| {
        (!items.is_empty()).then(|| format!("{title} `{}`", items.join("`, `")))
    };
    let takes_values = arg.get_action().takes_values();
    let choices = arg
        .get_possible_values()
        .into_iter()
        .filter(|_| takes_values)
        .map(|value| value.get_name().into());
    let defaults = arg
        .get_default_values()
        .iter()
        .filter(|_| takes_values)
        .map(|value| value.display().to_string());
    let aliases =
        arg.get_visible_aliases().unwrap_or_default().into_iter().map(|alias| format!("--{alias}"));
    let sentences = [
        arg.get_help().map(ToString::to_string),
        listed("It is one of", choices.collect()),
        listed("The default is", defaults.collect()),
        listed("It can also be written", aliases.collect()),
        arg.get_env().map(|name| format!("`{}` sets it too", name.display())),
    ];
    let meaning = Vec::from_iter(sentences.into_iter().flatten()).join(". ");
    format!("| `{arg}` | {} |\n", meaning).replace("URL|DIR", "URL or DIR")
}

/// The section of one command, or of each command inside it. Options that have a heading go into `shared`.
fn section(command: &Command, path: &str, shared: &mut Shared) -> String {
    let path = format!("{path} {}", command.get_name());
    if command.has_subcommands() {
        let listed = command
            .get_subcommands()
            .filter(|inner| !inner.is_hide_set() && inner.get_name() != "help");
        return listed.map(|inner| section(inner, &path, shared)).collect();
    }
    let mut rows = String::new();
    let mut by_heading = BTreeMap::<_, Vec<_>>::new();
    for arg in command
        .get_arguments()
        .filter(|arg| !arg.is_hide_set() && !arg.is_global_set() && arg.get_id() != "help")
    {
        let Some(heading) = arg.get_help_heading() else {
            rows += &row(arg);
            continue;
        };
        shared.entry(heading.into()).or_default().entry(name_of(arg)).or_insert_with(|| row(arg));
        by_heading.entry(heading).or_default().push(name_of(arg));
    }
    let link = |(heading, names): (&str, Vec<String>)| {
        let anchor = heading.to_lowercase().replace(':', "").replace(' ', "-");
        format!("- [{heading}](#{anchor}): `{}`\n", names.join("`, `"))
    };
    let links = String::from_iter(by_heading.into_iter().map(link));
    let about = command.get_about().map(ToString::to_string).unwrap_or_default();
    let after = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let (notes, example) = after.split_once("Example: ").unwrap_or_default();
    let mut text = format!(
        "\n### {path}\n\n{}\n\n```text\n{example}\n```\n",
        format!("{about}. {notes}").trim_end()
    );
    text.extend((!rows.is_empty()).then(|| format!("{TABLE_HEAD}{rows}")));
    text.extend((!links.is_empty()).then(|| format!("\nIt also takes these options.\n\n{links}")));
    text
}

#[test]
fn the_reference_of_commands_is_current() {
    let mut root = dethrone_cli::command(LANES);
    root.build();
    let mut shared = Shared::new();
    let mut page = INTRODUCTION.to_owned();
    for (heading, commands) in dethrone_cli::groups(&root, LANES) {
        page += &format!("\n## {heading}\n");
        page.extend(commands.into_iter().map(|command| section(command, "dethrone", &mut shared)));
    }
    page += "\n## Options that several commands share\n\nAn option under a lane's heading is refused in any other lane.\n";
    page.extend(shared.into_iter().map(|(heading, rows)| {
        format!("\n### {heading}\n{TABLE_HEAD}{}", String::from_iter(rows.into_values()))
    }));
    expect_file!["../docs/commands.md"].assert_eq(&page);
}

#[test]
fn every_command_that_is_not_hidden_is_in_one_group() {
    let root = dethrone_cli::command(LANES);
    let grouped = dethrone_cli::groups(&root, LANES).into_iter().flat_map(|(_, commands)| commands);
    let listed = root.get_subcommands().filter(|command| !command.is_hide_set());
    let [mut grouped, mut listed] = [
        Vec::from_iter(grouped.map(Command::get_name)),
        Vec::from_iter(listed.map(Command::get_name)),
    ];
    grouped.sort_unstable();
    listed.sort_unstable();
    assert_eq!(grouped, listed);
}
