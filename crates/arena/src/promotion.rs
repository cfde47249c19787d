//! Closing a season, and shipping a champion in a lane whose winners go into a product.

use dethrone_ledger::Shelf;
use dethrone_protocol::Action;
use dethrone_protocol::files::Standings;
use dethrone_rules::ids::Sha256;

use crate::transaction::now;
use crate::{Arena, ArenaError, Transaction};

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
if let Some(ends) = transaction.state.season_ends().filter(|_| !transaction.state.is_season_over(now())) {
return Err(ArenaError::Refused(format!("this season closes at {ends}, once its entries are decided. To close it sooner, change `ends` under [season]")));
}
transaction.close_season(reveal)
})
    }
}

impl Transaction<'_> {
    /// Records the season's payout, with whatever is published when it closes, and returns that payout.
    pub(crate) fn close_season(&mut self, reveal: Option<&[u8]>) -> Result<Standings, ArenaError> {
        let payout = self
            .state
            .season_payout()
            .ok_or_else(|| ArenaError::Refused("this lane has no seasons".into()))?;
        let revealed =
            reveal.map(|materials| self.files().put(Shelf::Materials, materials)).transpose()?;
        self.publish_withheld()?;
        self.record(&Action::Season { revealed: revealed.map(Sha256::new), leaderboard: true })?;
        Ok(payout)
    }
}
