//! A store as it was at one moment, while a writer may be at work.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read};

use dethrone_rules::ids::is_name;

use crate::store::linked;
use crate::{CHECKPOINT, Checkpoint, LedgerError, MANIFEST, Shelf, Store, part_name};

/// The files that restate the index, in the order of writing. The head is last, so it vouches that
/// the others are up to date.
pub const DERIVED: [&str; 5] =
    ["contract.json", "queue.json", "running.json", "champions.json", "head.json"];

/// An auditor's inputs, which a published-format store may come with.
const INPUTS: [&str; 2] = ["spec.json", "chain.json"];

const TRIES: usize = 1000;

type Content = Result<Vec<u8>, LedgerError>;

/// The checkpoint and the derived files, read while no new record was checkpointed.
pub struct Moment {
    /// The checkpoint's bytes, or why they could not be read.
    pub checkpoint: Content,
    /// The bytes of each of [`DERIVED`] by name, or why they could not be read.
    pub derived: BTreeMap<&'static str, Content>,
}

impl Store {
    /// Reads the checkpoint and the derived files, and tries again if the checkpoint has changed.
    ///
    /// After 1,000 tries, it returns the last reading as it is.
    pub fn moment(&self) -> Moment {
        let mut tries = 0;
        loop {
            let checkpoint = self.read(CHECKPOINT);
            let derived = DERIVED.into_iter().rev().map(|name| (name, self.read(name))).collect();
            tries += 1;
            if checkpoint.as_ref().ok() == self.read(CHECKPOINT).ok().as_ref() || tries == TRIES {
                return Moment { checkpoint, derived };
            }
        }
    }

    /// Whether the layout has such a file. Nothing else in the folder is public.
    pub fn is_public(name: &str) -> bool {
        let (folder, file) = name.rsplit_once('/').unwrap_or(("", name));
        let stem = file.split('.').next().unwrap_or_default();
        match folder {
            "" => {
                let part = stem.strip_prefix("index-").and_then(|digits| digits.parse().ok());
                [MANIFEST, CHECKPOINT]
                    .iter()
                    .chain(&DERIVED)
                    .chain(&INPUTS)
                    .any(|known| *known == name)
                    || part.is_some_and(|part| part_name(part) == name)
            }
            "events" => Self::event_name(stem) == name,
            "validator" => is_name(file) && file.ends_with(".json"),
            _ => {
                Shelf::ALL.iter().any(|shelf| shelf.name(stem) == name)
                    || Self::sharded_name(&Self::event_name(stem)).as_deref() == Some(name)
            }
        }
    }

    /// Passes on the name, size and content of each file of a copy that verifies if the store does.
    /// What a record names comes before the index, and the checkpoint after it.
    pub fn copy(
        &self,
        mut each: impl FnMut(&str, u64, &mut dyn Read) -> io::Result<()>,
    ) -> io::Result<()> {
        let Moment { checkpoint, mut derived } = self.moment();
        let size = checkpoint.as_ref().ok().and_then(|note| Checkpoint::claimed_size(note).ok());
        let mut folders = vec![String::new()];
        while let Some(folder) = folders.pop() {
            for file in fs::read_dir(self.root().join(&folder))?.flatten() {
                let name = format!("{folder}{}", file.file_name().to_string_lossy());
                let comes_later =
                    name == CHECKPOINT || name.starts_with("index-") || DERIVED.contains(&&*name);
                let kind = file.file_type()?;
                if kind.is_symlink() && (Self::is_public(&name) || file.path().is_dir()) {
                    return Err(linked(&name));
                } else if kind.is_dir() && name.matches('/').count() < 2 {
                    folders.push(name + "/");
                } else if kind.is_file() && Self::is_public(&name) && !comes_later {
                    let name = published_name(name);
                    let (content, size) = self.open(&name)?;
                    each(&name, size, &mut content.take(size))?;
                }
            }
        }
        let mut whole =
            |name: &str, content: &[u8]| each(name, content.len() as u64, &mut &*content);
        let mut left = size.unwrap_or(u64::MAX) as usize;
        for name in (0..).map(part_name) {
            let Some(part) =
                self.read_if_present(&name).map_err(io::Error::other)?.filter(|_| left > 0)
            else {
                break;
            };
            let lines: Vec<_> = part.split_inclusive(|&byte| byte == b'\n').take(left).collect();
            left -= lines.len();
            whole(&name, &lines.concat())?;
        }
        let last = [(CHECKPOINT, Some(checkpoint))]
            .into_iter()
            .chain(DERIVED.map(|name| (name, derived.remove(name))));
        last.filter_map(|(name, content)| Some((name, content?.ok()?)))
            .try_for_each(|(name, content)| whole(name, &content))
    }
}

/// The path that a public file has in the published layout, where events are not sharded.
fn published_name(name: String) -> String {
    match name.strip_prefix("events/").and_then(|rest| rest.split_once('/')) {
        Some((_shard, file)) => format!("events/{file}"),
        None => name,
    }
}
