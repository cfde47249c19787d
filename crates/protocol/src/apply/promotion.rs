//! Closing a season, and shipping a champion in a lane whose winners go into a product.

use dethrone_ledger::Shelf;
use dethrone_rules::compare::Difference;
use dethrone_rules::ids::Party;
use dethrone_rules::season::{Place, Season};

use super::check::{Checked, require};
use super::publish::Applied;
use crate::admission::check_entrant;
use crate::files::Shipped;
use crate::state::{State, Submission};
use crate::time::Time;

impl State {
    /// Follows a verdict that moves the crown. One record both crowns and ships, so neither can be left out.
    pub(super) fn promote(&mut self, verdict: &mut Applied) {
        let Some((closed, score)) = verdict.closed.as_ref().zip(verdict.record.challenger_score)
        else {
            return;
        };
        let Some(promotion) = closed.duel.promotion else { return };
        let winner = &closed.challenger;
        let place = Place {
            contributor: winner.party.entrant.clone(),
            score,
            winner: winner.party.clone(),
        };
        if !winner.is_baseline {
            self.promotions.season.add(promotion.bench_version, &closed.duel.terms, place);
        }
        let ships = promotion.data_ships_itself && winner.is_data;
        if ships {
            self.promotions.shipped = Some(shipped(winner, None, self.seq));
        }
        verdict.event.shipped = Some(ships);
    }

    pub(super) fn ship(
        &mut self,
        digest: &str,
        reviewer: &str,
        draft: Applied,
    ) -> Checked<Applied> {
        let winner = self.shippable(digest).map_err(|why| {
            Difference::new("act.digest", why.to_string(), "that of a champion who can ship")
        })?;
        check_entrant(reviewer)
            .map_err(|rule| Difference::new("act.reviewer", reviewer, rule.to_string()))?;
        let applied = draft.about_party(winner);
        self.promotions.shipped = Some(shipped(winner, Some(reviewer), self.seq));
        Ok(applied)
    }

    /// A season with a deadline closes no sooner than that, and only once the entries that met it are decided.
    pub(super) fn close_season(
        &mut self,
        with_leaderboard: bool,
        mut draft: Applied,
    ) -> Checked<Applied> {
        let time = draft.time();
        let payout = self
            .season_payout()
            .ok_or_else(|| Difference::new("kind", "season", "another, in a lane without duels"))?;
        let ends = self.season_ends();
        require(
            ends.is_none() || self.is_season_over(time),
            "the season's deadline",
            ends,
            "past, with its entries decided",
        )?;
        draft.event.leaderboard = with_leaderboard.then(|| self.leaderboard_at(time));
        self.promotions.season = Season::default();
        self.promotions.seasons_closed = payout.number;
        self.promotions.season_began =
            self.next().filter(|_| ends.is_some()).map_or(time, |entry| entry.arrived);
        Ok(draft.season(payout))
    }

    /// No entry that missed a season's deadline is seated or dealt in that season.
    pub(super) fn check_season(&self, time: Time) -> Checked<()> {
        require(!self.is_season_over(time), "kind", "that of a late entry", "season")
    }

    /// Takes a champion out of the line. That also disqualifies it, and takes back its shipping.
    pub(super) fn remove_champion(&mut self, party: &Party) {
        self.reign.remove(|champion| champion.submission.party == *party);
        self.promotions.season.remove(|winner| winner == party);
        self.promotions.shipped.take_if(|shipped| shipped.digest == party.digest);
    }
}

fn shipped(winner: &Submission, reviewer: Option<&str>, seq: u64) -> Shipped {
    let Party { entrant, digest, .. } = winner.party.clone();
    Shipped {
        entrant,
        digest,
        archive: Shelf::Bundles.name(&winner.bundle_sha256),
        reviewer: reviewer.map(str::to_owned),
        seq,
    }
}
