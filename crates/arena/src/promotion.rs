//! Shipping a champion and closing a season, in a lane whose winners go into a product.

use dethrone_ledger::Shelf;
use dethrone_protocol::Action;
use dethrone_protocol::files::Standings;
use dethrone_rules::ids::Sha256;

use crate::{Arena, ArenaError};

impl Arena {
    /// Records that `reviewer` has read the champion with this digest, and that it ships.
    pub fn ship(&self, digest: &str, reviewer: &str) -> Result<(), ArenaError> {
        self.write(|transaction| {
            transaction.state.shippable(digest)?;
            transaction.record(&Action::Ship { digest: digest.into(), reviewer: reviewer.into() })
        })
    }

    /// Puts the season's standings on record, and returns them. `reveal` is private materials to publish.
    pub fn close_season(&self, reveal: Option<&[u8]>) -> Result<Standings, ArenaError> {
        // A duel on judgments that are out could be won from memory.
        let _no_run = reveal.map(|_| self.claim_the_run()).transpose()?;
        self.write(|transaction| {
            let no_seasons = || ArenaError::Refused("this lane has no seasons".into());
            let standings = transaction.state.standings().ok_or_else(no_seasons)?;
            let revealed = reveal
                .map(|materials| transaction.files().put(Shelf::Materials, materials))
                .transpose()?;
            transaction.record(&Action::Season { revealed: revealed.map(Sha256::new) })?;
            Ok(standings)
        })
    }
}
