//! Telling a copy from its original. Answers are no evidence: honest miners who are right agree, and
//! a copier can change a few.

use std::collections::HashMap;

use dethrone_bundle::screen::Module;
use sha2::{Digest, Sha256};

use super::grounding::Worked;

/// Less wording than this, two miners might both have thought of.
const LEAST_OWN_BYTES: usize = 200;

/// Two miners that share either are the same agent.
#[derive(Debug, Clone)]
pub struct Prints {
    /// Its weights, and its source apart from comments, spacing and names.
    artifact: [u8; 32],
    /// The models that it called on each task, and the words that it first put to them.
    behaviour: Option<[u8; 32]>,
}

/// The miners that have been kept so far.
#[derive(Default)]
pub struct Originals<'a>(HashMap<[u8; 32], &'a str>);

impl Prints {
    pub fn of(source: &Module, weights_hash: &str, worked: &[Worked]) -> Self {
        let mut calls = Sha256::new();
        let mut longest = 0;
        for each in worked {
            let words = each.calls.first().into_iter().flat_map(|call| each.own_words(call));
            let words: String = words.flat_map(str::split_whitespace).collect();
            longest = longest.max(words.len());
            for field in each.calls.iter().map(|call| &call.model).chain([&words]) {
                calls.update((field.len() as u64).to_be_bytes());
                calls.update(field);
            }
        }
        Self {
            artifact: Sha256::new_with_prefix(source.likeness())
                .chain_update(weights_hash)
                .finalize()
                .into(),
            behaviour: (longest >= LEAST_OWN_BYTES).then(|| calls.finalize().into()),
        }
    }
}

impl<'a> Originals<'a> {
    /// Keeps the miner, or says whose copy it is, and in what.
    pub fn admit(
        &mut self,
        hotkey: &'a str,
        prints: &Prints,
    ) -> Result<(), (&'a str, &'static str)> {
        let prints = [
            (Some(prints.artifact), "source and weights"),
            (prints.behaviour, "prompts and routing"),
        ];
        for (print, what) in prints {
            print
                .and_then(|print| self.0.get(&print))
                .map_or(Ok(()), |original| Err((*original, what)))?;
        }
        self.0.extend(prints.into_iter().filter_map(|(print, _)| Some((print?, hotkey))));
        Ok(())
    }
}
