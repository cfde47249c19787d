//! The index as a log: every line whole, in place and, where it is claimed, signed.

use std::collections::BTreeMap;
use std::fs;

use dethrone_ledger::{
    CHECKPOINT, Checkpoint, CheckpointError, FORMAT, LedgerError, Line, MANIFEST, Manifest, Moment,
    RECORDS_PER_PART, Record, SCHEMA, Signers, Store, Tree, part_name,
};
use dethrone_rules::canonical;
use serde_json::Value;

use super::findings::{Findings, Place};
use super::{Known, Summary};

pub(super) struct Log<'a> {
    pub store: &'a Store,
    pub findings: &'a Findings,
    /// The files that restate the index, as they were at one moment before it was read.
    pub derived: BTreeMap<&'static str, Result<Vec<u8>, LedgerError>>,
    /// The keys that everything must be signed by, if anything claims that it is.
    signers: Option<Signers>,
    key_is_known: bool,
    must_be_signed: bool,
    latest: Option<Checkpoint>,
    earlier: Option<Checkpoint>,
    tree: Tree,
    torn: bool,
}

impl<'a> Log<'a> {
    pub fn open(store: &'a Store, known: &Known, findings: &'a Findings) -> Self {
        let place = findings.at(None, MANIFEST);
        let manifest =
            place.read(store.read(MANIFEST)).and_then(|bytes| place.parsed::<Manifest>(&bytes));
        manifest.iter().for_each(|manifest| place.same("schema", &manifest.schema, &SCHEMA));
        let signing = manifest.and_then(|manifest| manifest.signed);
        let Moment { checkpoint: note, derived } = store.moment();
        let signed_size =
            note.as_ref().ok().and_then(|note| Checkpoint::claimed_size(note).ok()).unwrap_or(0);
        let own = signing
            .as_ref()
            .and_then(|signing| signing.key.parse().ok())
            .map(|first| store.signers(first));
        // A later key will do as well as the first, since its checkpoint vouches for all that came before it.
        let signers = match &known.key {
            Some(key) if own.as_ref().is_none_or(|own| !own.includes(key, signed_size)) => {
                signing
                    .iter()
                    .for_each(|signing| place.same("signed.key", &signing.key, &key.to_string()));
                Some(store.signers(key.clone()))
            }
            _ => own,
        };
        signing.iter().for_each(|signing| place.same("signed.format", &signing.format, &FORMAT));
        let must_be_signed = signing.is_some() || known.key.is_some() || known.checkpoint.is_some();
        if must_be_signed && signers.is_none() {
            place.report(
                "signed.key",
                signing.map(|signing| signing.key),
                "the public key that signs the ledger",
            );
        }
        let open = |name: &str, note: &[u8]| {
            let report = |error: CheckpointError| {
                findings.at(None, name).report("the checkpoint", error.to_string(), "signed")
            };
            verify_checkpoint(note, signers.as_ref()?).map_err(report).ok()
        };
        let note = must_be_signed.then(|| findings.at(None, CHECKPOINT).read(note)).flatten();
        let latest = note.and_then(|note| open(CHECKPOINT, &note));
        let earlier = known.checkpoint.as_ref().and_then(|note| open("--checkpoint", note));
        let key_is_known = known.key.is_some();
        Self {
            store,
            findings,
            derived,
            signers,
            key_is_known,
            must_be_signed,
            latest,
            earlier,
            tree: Tree::default(),
            torn: false,
        }
    }

    /// The ledger's first key, as text.
    pub fn key(&self) -> Option<String> {
        self.signers.as_ref().map(|signers| signers.first().to_string())
    }

    /// Whether it has our additions, signed or not.
    pub fn is_ours(&self) -> bool {
        let first = self.store.read(&part_name(0)).ok().and_then(|part| {
            serde_json::from_slice::<Record>(part.split(|&byte| byte == b'\n').next()?).ok()
        });
        first.map_or(self.signers.is_some(), |record| record.act.is_some())
    }

    /// How many records there were when the derived files were read, if that is known.
    pub fn checkpointed(&self) -> Option<u64> {
        self.latest.as_ref().map(Checkpoint::size)
    }

    /// Passes on each line that is a record, as a value too, and nothing for one that is not.
    pub fn walk(&mut self, mut each: impl FnMut(&Place<'a>, Option<(Record, Value)>)) {
        // Listed first, since a writer may add a part at any time.
        let names = fs::read_dir(self.store.root())
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|file| file.file_name().into_string().ok());
        let parts: Vec<_> =
            names.filter(|name| name.starts_with("index-") && name.ends_with(".jsonl")).collect();
        let store = self.store;
        let findings = self.findings;
        self.check_root();
        let last = store.lines(0, |line| {
            let place = findings.at(Some(line.seq), part_name(line.part));
            self.torn = line.torn && serde_json::from_slice::<Record>(line.bytes).is_err();
            if !self.torn {
                let record = self.check(&place, line);
                self.tree.push(line.bytes);
                self.check_root();
                each(&place, record);
            }
            Ok::<_, LedgerError>(())
        });
        let Some(last) =
            findings.at(None, part_name(self.tree.size() / RECORDS_PER_PART)).read(last)
        else {
            return;
        };
        let read: Vec<_> = (0..=last).map(part_name).collect();
        for stray in parts.iter().filter(|name| !read.contains(name)) {
            findings.at(None, stray).report("the part before it", "short or missing", "full");
        }
    }

    /// Whether it is signed, and how many records it has.
    pub fn finish(self, summary: &mut Summary) -> (bool, u64) {
        let size = self.tree.size();
        for (name, checkpoint) in
            self.checkpoints().filter(|(_, checkpoint)| checkpoint.size() > size)
        {
            self.findings.at(Some(size + 1), name).report(
                "the number of records",
                size,
                checkpoint.size(),
            );
        }
        if self.torn {
            summary
                .notes
                .push("The index ends in an unfinished line, which is not a record.".into());
        }
        let Some((latest, signers)) = self.latest.as_ref().zip(self.signers.as_ref()) else {
            if !self.must_be_signed {
                summary.operators_word.insert(
                    0,
                    "The store is unsigned: any of it could have been rewritten or left out."
                        .into(),
                );
            }
            return (false, size);
        };
        // A writer checkpoints each record before it appends the next.
        let now = self.store.read(CHECKPOINT).ok().and_then(|note| {
            verify_checkpoint(&note, &self.store.signers(signers.first().clone())).ok()
        });
        let least = self.earlier.as_ref().map_or(0, Checkpoint::size).max(size.saturating_sub(1));
        if now.is_none_or(|now| now.size() < least) {
            self.findings.at(None, CHECKPOINT).report(
                "the number of records that it covers",
                latest.size(),
                size,
            );
        }
        let [key, last] = [signers.first(), signers.at(size)].map(ToString::to_string);
        let handed_on = if key == last {
            String::new()
        } else {
            format!(", which handed the ledger on to {last}")
        };
        summary.proven.insert(0, format!("All {size} records, and every file that they name, are as signed by {key}{handed_on}."));
        if size > latest.size() {
            summary.notes.push(format!(
                "The checkpoint covers {} records. The rest carry only their own \
                 signatures so far.",
                latest.size()
            ));
        }
        match &self.earlier {
            Some(earlier) => summary.proven.insert(
                1,
                format!(
                    "The first {} records are those of the earlier checkpoint.",
                    earlier.size()
                ),
            ),
            None => summary.operators_word.insert(
                0,
                "That this is the only history. Keep `checkpoint`, and \
                 give it as --checkpoint next time."
                    .into(),
            ),
        }
        if !self.key_is_known && self.earlier.is_none() {
            summary
                .operators_word
                .insert(0, "That the key is the operator's. Give --key to pin it.".into());
        }
        (true, size)
    }

    fn check(&self, place: &Place, line: Line) -> Option<(Record, Value)> {
        let (value, record) = place
            .parsed::<Value>(line.bytes)
            .and_then(|value| Some((value, place.parsed::<Record>(line.bytes)?)))?;
        place.same(
            "the line",
            &*String::from_utf8_lossy(line.bytes),
            &canonical::compact(&value).unwrap_or_default(),
        );
        place.same("seq", &record.seq, &line.seq);
        place.same("its part", &line.part, &((line.seq - 1) / RECORDS_PER_PART));
        if record.act.is_some() {
            place.same("history", &record.history, &Some(self.tree.root()));
        }
        if let Some((signers, latest)) = self.signers.as_ref().zip(self.latest.as_ref()) {
            let key = signers.at(line.seq - 1);
            if record.is_rotation() && !record.is_signed_by(key) {
                place.report("signature", &record.signature, "valid, by the key that it replaces");
            }
            if line.seq > latest.size() && !record.is_signed_by(key) {
                place.report(
                    "signature",
                    &record.signature,
                    "valid, since no checkpoint covers the record",
                );
            }
            if line.torn && line.seq <= latest.size() {
                place.report("the end of the line", (), "\n");
            }
        }
        Some((record, value))
    }

    fn check_root(&self) {
        for (name, checkpoint) in
            self.checkpoints().filter(|(_, checkpoint)| checkpoint.size() == self.tree.size())
        {
            let what = format!("the root of the first {} records", checkpoint.size());
            self.findings.at(Some(checkpoint.size()), name).same(
                &what,
                &*self.tree.root(),
                checkpoint.root(),
            );
        }
    }

    fn checkpoints(&self) -> impl Iterator<Item = (&'static str, &Checkpoint)> {
        [(CHECKPOINT, &self.latest), ("--checkpoint", &self.earlier)]
            .into_iter()
            .filter_map(|(name, checkpoint)| Some((name, checkpoint.as_ref()?)))
    }
}

/// Checks a checkpoint against the key that was in force at its size.
fn verify_checkpoint(note: &[u8], signers: &Signers) -> Result<Checkpoint, CheckpointError> {
    Checkpoint::verify(note, signers.at(Checkpoint::claimed_size(note)?))
}
