//! Reading the index, a part at a time.

use crate::{CHECKPOINT, Checkpoint, LedgerError, PublicKey, Record, Store, Tree};

/// How many records one file of the index holds before the next file starts.
pub const RECORDS_PER_PART: u64 = 1000;

/// One line of the index, not yet parsed or checked.
#[derive(Debug, Clone, Copy)]
pub struct Line<'a> {
    /// The `seq` that a record in this place must have.
    pub seq: u64,
    /// The part that it was found in.
    pub part: u64,
    /// Its content, without the line feed.
    pub bytes: &'a [u8],
    /// Whether it has no line feed: a write is under way, or was cut short.
    pub torn: bool,
}

/// Returns the file name of a part of the index. Parts are counted from 0.
pub fn part_name(part: u64) -> String {
    format!("index-{part:04}.jsonl")
}

impl Store {
    /// Passes on each line after the first `skipped`, and returns the number of the last part that
    /// it looked for. A part that is not full is the end.
    pub fn lines<E: From<LedgerError>>(
        &self,
        skipped: u64,
        mut each: impl FnMut(Line) -> Result<(), E>,
    ) -> Result<u64, E> {
        let mut part = skipped / RECORDS_PER_PART;
        let mut seq = part * RECORDS_PER_PART;
        while let Some(content) = self.read_if_present(&part_name(part))? {
            let (start, mut torn) = (seq, false);
            for line in content.split_inclusive(|&byte| byte == b'\n') {
                (seq, torn) = (seq + 1, !line.ends_with(b"\n"));
                if seq > skipped {
                    each(Line {
                        seq,
                        part,
                        bytes: line.strip_suffix(b"\n").unwrap_or(line),
                        torn,
                    })?;
                }
            }
            if torn || seq - start < RECORDS_PER_PART {
                break;
            }
            part += 1;
        }
        Ok(part)
    }

    /// The first record after the first `skipped` that `is_wanted`. It checks no signature.
    pub fn find(
        &self,
        skipped: u64,
        is_wanted: impl Fn(&Record) -> bool,
    ) -> Result<Option<Record>, LedgerError> {
        let mut found = None;
        self.lines(skipped, |line| {
            if found.is_none() {
                found = serde_json::from_slice(line.bytes).ok().filter(&is_wanted);
            }
            Ok::<_, LedgerError>(())
        })?;
        Ok(found)
    }

    /// Reads the records after those in `tree`, which grows to include them.
    ///
    /// They are returned only if `key`, which is the ledger's first, or its successors signed them all, in this order. It is safe while a writer is
    /// at work.
    pub fn follow(&self, key: &PublicKey, tree: &mut Tree) -> Result<Vec<Record>, LedgerError> {
        self.follow_to_end(key, tree).map(|followed| followed.records)
    }

    pub(crate) fn follow_to_end(
        &self,
        key: &PublicKey,
        tree: &mut Tree,
    ) -> Result<Followed, LedgerError> {
        let note = self.read(CHECKPOINT)?;
        let unsigned = |error| self.damaged(CHECKPOINT, error);
        let signed_size = Checkpoint::claimed_size(&note).map_err(unsigned)?;
        let mut signer =
            tree.signer.as_ref().and_then(|key| key.parse().ok()).unwrap_or_else(|| key.clone());
        let is_at_checkpoint = |tree: &Tree, signer: &PublicKey| {
            Ok::<_, LedgerError>(
                tree.size() == signed_size
                    && Checkpoint::verify(&note, signer).map_err(unsigned)?.root() == tree.root(),
            )
        };
        let mut records = Vec::new();
        let mut torn = None;
        let mut met = is_at_checkpoint(tree, &signer)?;
        self.lines(tree.size(), |line| {
            let record = serde_json::from_slice::<Record>(line.bytes).ok().filter(|record| {
                let is_vouched_for = (line.seq <= signed_size && !record.is_rotation())
                    || (record.is_signed_by(&signer) && record.line().as_bytes() == line.bytes);
                record.seq == line.seq && record.history == Some(tree.root()) && is_vouched_for
            });
            if line.torn {
                torn = Some(Torn {
                    part: line.part,
                    bytes: line.bytes.len(),
                    is_whole: record.is_some(),
                });
                return Ok(());
            }
            let problem = || format!("record {} is not the one that was signed", line.seq);
            let record = record.ok_or_else(|| self.damaged(&part_name(line.part), problem()))?;
            if let Some(next) = record.next_signer(&signer) {
                tree.signer = Some(next.to_string());
                signer = next;
            }
            records.push(record);
            tree.push(line.bytes);
            met |= is_at_checkpoint(tree, &signer)?;
            Ok::<_, LedgerError>(())
        })?;
        if !met {
            let problem = format!(
                "the {} records that it signs are not the {} that are known",
                signed_size,
                tree.size()
            );
            return Err(self.damaged(CHECKPOINT, problem));
        }
        Ok(Followed { records, torn, signer, checkpointed: signed_size })
    }
}

pub(crate) struct Followed {
    pub records: Vec<Record>,
    pub torn: Option<Torn>,
    /// The key that signs whatever comes next.
    pub signer: PublicKey,
    pub checkpointed: u64,
}

pub(crate) struct Torn {
    pub part: u64,
    pub bytes: usize,
    /// Whether it lacks only its line feed.
    pub is_whole: bool,
}
