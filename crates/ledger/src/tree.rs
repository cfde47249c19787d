//! The RFC 6962 Merkle tree over the index's lines.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tlog_tiles::{Hash, node_hash, record_hash};

/// A Merkle tree over the index's lines.
///
/// It keeps just enough to be extended: the root of each complete subtree, largest first.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tree {
    size: u64,
    peaks: Vec<[u8; 32]>,
    /// The key that those lines have handed the ledger to, if they have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) signer: Option<String>,
}

impl Tree {
    /// Returns how many lines it covers.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Adds the index's next line, which is given without its line feed.
    pub fn push(&mut self, line: &[u8]) {
        let complete = self.peaks.len().saturating_sub(self.size.trailing_ones() as usize);
        let peak = self
            .peaks
            .drain(complete..)
            .rfold(record_hash(line), |right, left| node_hash(Hash(left), right));
        self.peaks.push(peak.0);
        self.size += 1;
    }

    /// Returns the hash that commits to every line so far, in hex.
    pub fn root(&self) -> String {
        hex::encode(self.hash().0)
    }

    pub(crate) fn hash(&self) -> Hash {
        let root =
            self.peaks.iter().rev().copied().map(Hash).reduce(|right, left| node_hash(left, right));
        root.unwrap_or_else(|| Hash(Sha256::digest([]).into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// RFC 6962, section 2.1.
    fn by_definition(lines: &[String]) -> Vec<u8> {
        let split = lines.len().next_power_of_two() / 2;
        let parts = match lines {
            [] => vec![],
            [line] => vec![vec![0], line.clone().into()],
            _ => vec![vec![1], by_definition(&lines[..split]), by_definition(&lines[split..])],
        };
        Sha256::digest(parts.concat()).to_vec()
    }

    #[test]
    fn every_size_has_the_root_that_the_rfc_defines() {
        let lines: Vec<_> = (0..70).map(|number| format!("line {number}")).collect();
        let mut tree = Tree::default();
        for (size, line) in lines.iter().enumerate() {
            assert_eq!(tree.root(), hex::encode(by_definition(&lines[..size])), "{size}");
            tree.push(line.as_bytes());
        }
    }
}
