//! Keeping a benchmark's questions out of all that is published, where its authors ask for that.
//!
//! The contest is published with their hashes in their place. A trace quotes them, so it is encrypted
//! under a key that follows from them. Whoever has the authors' file can undo both.

use std::collections::HashMap;

use ecies::symmetric::{sym_decrypt, sym_encrypt};
use sha2::{Digest, Sha256};

use crate::Contest;
use crate::benchmark::{Pool, Task};
use crate::commit::hash;

const HASHED: &str = "sha256:";
const ENCRYPTED: &[u8] = b"dethrone-withheld/1\n";

/// What encrypts a contest's evidence. In a contest that withholds nothing, it changes nothing.
pub struct EvidenceKey(Option<[u8; 32]>);

impl Contest {
    /// The benchmark whose questions it has only as hashes, if there is one.
    pub fn lacking(&self) -> Option<&Pool> {
        let is_hashed =
            |pool: &&Pool| pool.tasks.iter().any(|task| task.prompt.starts_with(HASHED));
        self.withheld().find(is_hashed)
    }

    /// Puts back the questions that it has only as hashes, from all those of their authors' file.
    pub fn restore(&mut self, authors: &Pool) -> Result<(), String> {
        let by_hash: HashMap<_, _> =
            authors.tasks.iter().map(|task| (hashed(task), task)).collect();
        let withheld = self.suite.benchmarks.iter_mut().filter(|pool| pool.withheld);
        for task in
            withheld.flat_map(|pool| &mut pool.tasks).filter(|task| task.prompt.starts_with(HASHED))
        {
            let lacks = || {
                format!("it lacks the question {}. Give the file that the operator uses", task.id)
            };
            let own = by_hash.get(&task.prompt).ok_or_else(lacks)?;
            task.prompt.clone_from(&own.prompt);
            task.gold.clone_from(&own.gold);
        }
        Ok(())
    }

    /// The contest as it may be published.
    pub(crate) fn hashing_withheld(&self) -> Self {
        let mut public = self.clone();
        let withheld = public.suite.benchmarks.iter_mut().filter(|pool| pool.withheld);
        for task in withheld
            .flat_map(|pool| &mut pool.tasks)
            .filter(|task| !task.prompt.starts_with(HASHED))
        {
            task.prompt = hashed(task);
            task.gold.clear();
        }
        public
    }

    /// The key to its evidence. It must not be [lacking](Self::lacking) anything.
    pub fn evidence_key(&self) -> EvidenceKey {
        let pools = Vec::from_iter(self.withheld());
        let key =
            || Sha256::new_with_prefix(ENCRYPTED).chain_update(hash(&pools)).finalize().into();
        EvidenceKey((!pools.is_empty()).then(key))
    }

    fn withheld(&self) -> impl Iterator<Item = &Pool> {
        self.suite.benchmarks.iter().filter(|pool| pool.withheld)
    }
}

impl EvidenceKey {
    /// A file, as it may be published.
    pub fn encrypt(&self, file: &[u8]) -> Vec<u8> {
        let encrypt =
            |key: [u8; 32]| sym_encrypt(&key, file).expect("the key has the cipher's length");
        self.0.map_or_else(|| file.into(), |key| [ENCRYPTED, &encrypt(key)].concat())
    }

    /// What a published file holds. One that is not encrypted under this key is left as it is.
    pub fn decrypt(&self, file: &[u8]) -> Vec<u8> {
        let encrypted = self.0.zip(file.strip_prefix(ENCRYPTED));
        encrypted
            .and_then(|(key, encrypted)| sym_decrypt(&key, encrypted))
            .unwrap_or_else(|| file.into())
    }
}

fn hashed(task: &Task) -> String {
    format!("{HASHED}{}", hash(&[&task.prompt, &task.gold]))
}
