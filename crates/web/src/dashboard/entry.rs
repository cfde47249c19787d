//! A decided entry's source, and how it differs from the King that it faced.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use askama::Template;
use dethrone_bundle::{ATTACHED, ArchiveLimits, Attachment, Bundle};
use dethrone_lane::Side;
use dethrone_ledger::Shelf;
use serde_json::json;
use similar::{ChangeTag, TextDiff};

use super::event::StoredEvent;
use super::history::{Kind, Row, Who};
use super::{Frame, Site, damaged, problem, to_html, to_json};

/// Past this, a diff is still right but no longer the shortest.
const DIFF_TIME: Duration = Duration::from_millis(100);
const CONTEXT_LINES: usize = 3;

type Files = BTreeMap<String, String>;

/// Each line with its mark: `+`, `-`, a space, or `@` for where a hunk begins.
type Changes = Vec<(String, Vec<(char, String)>)>;

#[derive(Template)]
#[template(path = "dashboard/entry.html")]
struct Entry {
    frame: Frame,
    row: Arc<Row>,
    who: Who,
    /// Whether its entrant signed it, if the ledger says who sent it.
    is_signed: Option<bool>,
    archive: Option<String>,
    files: Files,
    /// Each large file, and where the ledger has it.
    attached: Vec<(Attachment, String)>,
    /// With the King's name.
    diff: Option<(String, Changes)>,
}

pub fn page(site: &Site, frame: Frame, seq: u64) -> Option<String> {
    to_html(&Entry::read(site, frame, seq)?)
}

pub fn json(site: &Site, seq: u64) -> Option<String> {
    let Entry { frame, who, archive, files, attached, is_signed, .. } =
        Entry::read(site, Frame::new("", "", false), seq)?;
    let in_ledger = |name| format!("ledger/{name}");
    let attached: BTreeMap<_, _> =
        attached.into_iter().map(|(file, name)| (file.name, in_ledger(name))).collect();
    to_json(
        &json!({"entry": who, "signed": is_signed, "archive": archive.map(in_ledger), "files": files, "attached": attached, "notices": frame.notices}),
    )
}

impl Entry {
    fn read(site: &Site, mut frame: Frame, seq: u64) -> Option<Self> {
        let row = site.history().row(seq)?;
        let who = row.entered().filter(|who| !who.digest.is_empty())?.clone();
        let stored = StoredEvent::read(site, &row, &mut frame.notices);
        let mut source = |side: Side| {
            let hash = stored.event.side(side)?.bundle_sha256.as_ref()?;
            let terms =
                site.history().private_sources.get(&stored.event.side(side)?.party.digest).copied();
            let is_absent = site.store.open(&Shelf::Bundles.name(hash)).is_err();
            let why = |notice| {
                terms.filter(|_| is_absent).map_or(notice, |terms| terms.description().into())
            };
            source(site, hash).map_err(|notice| frame.notices.push(why(notice))).ok()
        };
        let (archive, files) =
            source(if row.kind == Kind::Duel { Side::Challenger } else { Side::King }).unzip();
        let king = row.who(Side::King).filter(|_| row.kind == Kind::Duel);
        let diff = king.zip(files.as_ref()).and_then(|(king, files)| {
            Some((king.name.clone(), changes(&source(Side::King)?.1, files)))
        });
        let mut files = files.unwrap_or_default();
        let attached = Bundle::from_iter(files.remove_entry(ATTACHED)).attachments();
        let locate = |file: Attachment| {
            let name = dethrone_lane::Files::shelf(&file).name(&file.sha256);
            (file, name)
        };
        let is_signed = site.history().senders.get(&who.digest).copied();
        Some(Self {
            frame,
            is_signed,
            who,
            archive,
            files,
            attached: attached.into_iter().map(locate).collect(),
            diff,
            row,
        })
    }
}

/// The archive's name, and its files as text.
fn source(site: &Site, hash: &str) -> Result<(String, Files), String> {
    let name = Shelf::Bundles.name(hash);
    let archive = site.store.get(Shelf::Bundles, hash).map_err(|error| problem(&name, &error))?;
    let bundle = Bundle::unpack(&archive, ArchiveLimits::ANY_ENTRY).map_err(|_| damaged(&name))?;
    let text = |content: &[u8]| match str::from_utf8(content) {
        Ok(text) => text.replace("\r\n", "\n").replace('\t', "    "),
        Err(_) => format!(
            "{} bytes that are not text, with SHA-256 {}",
            content.len(),
            dethrone_ledger::sha256(content)
        ),
    };
    Ok((name, bundle.files().map(|(path, content)| (path.into(), text(content))).collect()))
}

fn changes(old: &Files, new: &Files) -> Changes {
    let changed = BTreeSet::from_iter(old.keys().chain(new.keys()))
        .into_iter()
        .filter(|path| old.get(*path) != new.get(*path));
    let file = |path: &String| {
        let [old, new] = [old, new].map(|files| files.get(path).map_or("", String::as_str));
        let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(old, new);
        let mut lines = Vec::new();
        for hunk in diff.unified_diff().context_radius(CONTEXT_LINES).iter_hunks() {
            lines.push(('@', hunk.header().to_string()));
            lines.extend(hunk.iter_changes().map(|change| {
                let mark = match change.tag() {
                    ChangeTag::Insert => '+',
                    ChangeTag::Delete => '-',
                    ChangeTag::Equal => ' ',
                };
                (mark, change.value().trim_end_matches('\n').to_owned())
            }));
        }
        (path.clone(), lines)
    };
    changed.map(file).collect()
}
