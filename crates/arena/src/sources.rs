//! Publishing decided entries' files, or holding them back until their season closes.
//!
//! What is held back is in `private/withheld`, on the same shelves as in a ledger.

use std::fs;

use dethrone_lane::Files;
use dethrone_ledger::{Shelf, Store, durable};
use dethrone_protocol::{Release, Submission};
use walkdir::WalkDir;

use crate::{Arena, ArenaError, Transaction};

impl Arena {
    /// The places that hold decided entries' files: the ledger, and what is held back from it.
    pub(crate) fn source_stores(&self) -> [Store; 2] {
        [self.store.clone(), self.withheld()]
    }

    fn withheld(&self) -> Store {
        Store::at(self.private("withheld"))
    }
}

impl Transaction<'_> {
    /// Puts the files of an entry that is about to be decided where its terms say.
    pub(crate) fn release_source(
        &self,
        entry: &Submission,
        is_crowned: bool,
    ) -> Result<(), ArenaError> {
        let arena = self.arena;
        let store = match entry.sources.release(is_crowned) {
            Release::Now => arena.store.clone(),
            Release::AtClose => arena.withheld(),
            Release::Never => return Ok(()),
        };
        let unwritten = |path| |source| dethrone_ledger::LedgerError::Write { path, source };
        let frozen = arena.attached();
        for file in arena.bundle(entry)?.attachments() {
            let source = frozen.path(&file);
            let path = store.root().join(Files::shelf(&file).name(&file.sha256));
            if !path.exists() {
                frozen.check(&file).map_err(ArenaError::file("publish", &source))?;
            }
            durable::link(&source, &path).map_err(unwritten(path.clone()))?;
        }
        let path = store.root().join(Shelf::Bundles.name(&entry.bundle_sha256));
        let archive = arena.archive(&entry.party.entrant, &entry.bundle_sha256)?;
        Ok(durable::write(&path, &archive).map_err(unwritten(path.clone()))?)
    }

    /// Moves all that was held back into the ledger.
    pub(crate) fn publish_withheld(&self) -> Result<(), ArenaError> {
        let withheld = self.arena.withheld();
        if !withheld.root().exists() {
            return Ok(());
        }
        let publish = || {
            for file in WalkDir::new(withheld.root()) {
                let file = file?;
                let name =
                    file.path().strip_prefix(withheld.root()).ok().and_then(|name| name.to_str());
                if let Some(name) = name.filter(|name| Store::is_public(name)) {
                    durable::link(file.path(), &self.arena.store.root().join(name))?;
                }
            }
            fs::remove_dir_all(withheld.root())
        };
        publish().map_err(ArenaError::file("publish", withheld.root()))
    }
}
