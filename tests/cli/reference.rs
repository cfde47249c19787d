//! Generates `docs/settings.md` from the settings that `init` writes, and checks that those have every key.

use std::fs;

use expect_test::expect_file;

use crate::support::{Scratch, ok};

const LANES: [&str; 4] = ["search", "rank", "units", "bench"];

const INTRODUCTION: &str = "# Settings

<!-- Generated from the files that `init` writes. After a change there, run: UPDATE_EXPECT=1 cargo test reference -->

An arena's settings are in its `dethrone.toml`. Every key is optional, and an unknown one is an error. Paths start at the arena's folder. Each value below
is the one that a new arena has, unless its meaning gives another default or calls it an example.

`dethrone preflight` checks the settings. `dethrone run` reads them when it starts, and records a new contract if
the rules have changed. Old verdicts stand, and a duel that is already dealt ends under its own rule. A units
contest also has [a suite's settings](units.md#a-suite).
";

/// A note in the settings, with the keys that follow it.
#[derive(Debug, PartialEq)]
struct Setting {
    table: String,
    note: String,
    /// Each as `key = value`.
    lines: Vec<String>,
}

fn written_settings(scratch: &Scratch, lane: &str) -> Vec<Setting> {
    ok(scratch.run(&["init", lane, "--lane", lane]));
    let text = fs::read_to_string(scratch.path(&format!("{lane}/dethrone.toml"))).unwrap();
    let is_key = |line: &&str| line.split_once(" = ").is_some_and(|(key, _)| !key.contains(' '));
    let mut table = "";
    let mut settings = Vec::new();
    for paragraph in text.split("\n\n") {
        let (heads, lines): (Vec<_>, Vec<_>) =
            paragraph.lines().partition(|line| line.starts_with('['));
        table = heads.first().unwrap_or(&table);
        let (keys, note): (Vec<_>, Vec<_>) =
            lines.iter().map(|line| line.trim_start_matches("# ")).partition(is_key);
        if !note.is_empty() && (!keys.is_empty() || !table.is_empty()) {
            settings.push(Setting {
                table: table.into(),
                note: note.join(" "),
                lines: keys.into_iter().map(Into::into).collect(),
            });
        }
    }
    settings
}

#[test]
fn the_reference_of_settings_is_current() {
    let scratch = Scratch::new();
    let mut all = Vec::<(Setting, Vec<&str>)>::new();
    for lane in LANES {
        for setting in written_settings(&scratch, lane) {
            let first_key = |setting: &Setting| {
                (
                    setting.table.clone(),
                    setting.lines.first().map(|line| line.split(' ').next().unwrap().to_owned()),
                )
            };
            let after_its_like = all
                .iter()
                .rposition(|(known, _)| first_key(known) == first_key(&setting))
                .map_or(all.len(), |at| at + 1);
            match all.iter_mut().find(|(known, _)| *known == setting) {
                Some((_, lanes)) => lanes.push(lane),
                None => all.insert(after_its_like, (setting, vec![lane])),
            }
        }
    }
    let mut tables = Vec::<&str>::new();
    all.iter().for_each(|(setting, _)| {
        tables.extend((!tables.contains(&&*setting.table)).then_some(&*setting.table))
    });
    let mut page = INTRODUCTION.to_owned();
    for table in tables {
        let title =
            if table.is_empty() { "At the top of the file".into() } else { format!("`{table}`") };
        page += &format!("\n## {title}\n\n| Setting | Lanes | Meaning |\n|---|---|---|\n");
        for (Setting { note, lines, .. }, lanes) in
            all.iter().filter(|(setting, _)| setting.table == table)
        {
            let lanes = if lanes.len() == LANES.len() { "all".into() } else { lanes.join(", ") };
            page += &format!(
                "| {} | {lanes} | {note} |\n",
                Vec::from_iter(lines.iter().map(|line| format!("`{line}`"))).join("<br>")
            );
        }
    }
    expect_file!["../../docs/settings.md"].assert_eq(&page);
}

#[test]
fn a_new_arenas_settings_explain_every_key_of_their_tables_and_no_other() {
    let scratch = Scratch::new();
    let settings = Vec::from_iter(LANES.into_iter().flat_map(|lane| {
        written_settings(&scratch, lane).into_iter().map(move |setting| (lane, setting))
    }));
    let mut done = vec![""];
    for (lane, Setting { table, .. }) in &settings {
        if done.contains(&&**table) {
            continue;
        }
        done.push(table);
        let in_table = || {
            settings.iter().map(|(_, setting)| setting).filter(|setting| setting.table == *table)
        };
        let explained = Vec::from_iter(
            in_table()
                .flat_map(|setting| &setting.lines)
                .map(|line| line.split(' ').next().unwrap()),
        );
        scratch.write(
            &format!("{lane}/dethrone.toml"),
            format!("lane = '{lane}'\n{table}\nunheard_of = 1"),
        );
        let error = scratch.run(&["run", "--drain", "--arena", lane]).stderr;
        let accepted = Vec::from_iter(error.lines().next().unwrap().split('`').skip(3).step_by(2));
        assert!(explained.iter().all(|key| accepted.contains(key)), "{explained:?}: {error}");
        for key in accepted.into_iter().filter(|key| !explained.contains(key)) {
            let is_table =
                settings.iter().any(|(_, inner)| inner.table.contains(&format!(".{key}]")));
            let is_alias = in_table().any(|setting| {
                setting
                    .note
                    .split_once("also be written")
                    .is_some_and(|(_, names)| names.contains(key))
            });
            assert!(is_table || is_alias, "{table} does not explain {key}");
        }
    }
}
