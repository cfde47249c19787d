//! What has shipped, and the season's standings, in a lane whose winners go into a product.

use dethrone_ledger::{Party, Shelf};
use dethrone_rules::compare::Difference;
use dethrone_rules::season::{Place, Season};
use serde::{Deserialize, Serialize};

use crate::event::Enacted;
use crate::state::{State, Submission, check_entrant};
use crate::{Act, Arena, ArenaError};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Promoted {
    pub shipped: Option<Shipped>,
    season: Season<Party>,
    seasons_closed: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Shipped {
    pub entrant: String,
    pub digest: String,
    /// Where the ledger has its files.
    pub archive: String,
    /// Nothing for data that shipped with its verdict.
    pub reviewer: Option<String>,
    /// The record that shipped it.
    pub seq: u64,
}

#[derive(Debug, Serialize)]
pub struct Standings {
    pub number: u32,
    /// Nothing until someone has won.
    pub bench_version: Option<u64>,
    pub places: Vec<Paid>,
}

#[derive(Debug, Serialize)]
pub struct Paid {
    pub entrant: String,
    pub digest: String,
    pub score: f64,
    pub share: f64,
}

impl State {
    /// Nothing in a lane without seasons.
    pub fn standings(&self) -> Option<Standings> {
        let (contract, season) = (
            self.contract.as_ref().filter(|contract| contract.promotion.is_some())?,
            &self.promoted.season,
        );
        let paid = |(place, share): (&Place<Party>, f64)| Paid {
            entrant: place.winner.entrant.clone(),
            digest: place.winner.digest.clone(),
            score: place.score,
            share,
        };
        let places = Vec::from_iter(season.shares(&contract.split).map(paid));
        Some(Standings {
            number: self.promoted.seasons_closed + 1,
            bench_version: places.first().map(|_| season.version()),
            places,
        })
    }

    /// For a verdict that moves the crown. One record both crowns and ships, so neither can be left out.
    pub(crate) fn promote(&mut self, verdict: &mut Enacted) {
        let Some((closed, score)) = verdict.closed.as_ref().zip(verdict.record.challenger_score)
        else {
            return;
        };
        let (Some(promotion), winner) = (closed.duel.promotion, &closed.challenger) else { return };
        let place = Place {
            contributor: winner.party.entrant.clone(),
            score,
            winner: winner.party.clone(),
        };
        self.promoted.season.add(promotion.bench_version, &closed.duel.terms, place);
        let ships = promotion.data_ships_itself && winner.is_data;
        if ships {
            self.promoted.shipped = Some(shipped(winner, None, self.seq));
        }
        verdict.event["shipped"] = ships.into();
    }

    pub(crate) fn ship(
        &mut self,
        digest: &str,
        reviewer: &str,
        draft: Enacted,
    ) -> Result<Enacted, Box<Difference>> {
        let winner = self
            .shippable(digest)
            .map_err(|why| Difference::new("act.digest", why, "that of a champion who can ship"))?;
        check_entrant(reviewer).map_err(|rule| Difference::new("act.reviewer", reviewer, rule))?;
        let (enacted, shipped) =
            (draft.about_party(winner), shipped(winner, Some(reviewer), self.seq));
        self.promoted.shipped = Some(shipped);
        Ok(enacted)
    }

    pub(crate) fn close_season(&mut self, draft: Enacted) -> Result<Enacted, Box<Difference>> {
        let standings = self.standings().ok_or_else(|| {
            Difference::new("kind", "season", "another, in a lane without seasons")
        })?;
        (self.promoted.season, self.promoted.seasons_closed) =
            (Season::default(), standings.number);
        Ok(draft.season(&standings))
    }

    /// A champion that is vacated or retired is disqualified.
    pub(crate) fn demote(&mut self, party: &Party) {
        self.promoted.season.remove(|winner| winner == party);
        self.promoted.shipped.take_if(|shipped| shipped.digest == party.digest);
    }

    fn shippable(&self, digest: &str) -> Result<&Submission, &'static str> {
        if self.standings().is_none() {
            return Err("nothing ships in this lane");
        } else if self.promoted.shipped.as_ref().is_some_and(|shipped| shipped.digest == digest) {
            return Err("that entry is shipped already");
        }
        let mut champions = self.reign.line().iter().map(|champion| &champion.submission);
        champions.find(|champion| champion.party.digest == digest).ok_or(
            "no champion has that digest. Give all 64 digits, of an entry that took the crown",
        )
    }
}

impl Arena {
    pub fn ship(&self, digest: &str, reviewer: &str) -> Result<(), ArenaError> {
        self.write(|session| {
            session.state.shippable(digest).map_err(|why| ArenaError::Refused(why.into()))?;
            session.record(&Act::Ship { digest: digest.into(), reviewer: reviewer.into() })
        })
    }

    /// Returns the standings that it fixed. `reveal` is private materials to publish.
    pub fn close_season(&self, reveal: Option<&[u8]>) -> Result<Standings, ArenaError> {
        // A duel on judgments that are out could be won from memory.
        let _no_run = reveal.map(|_| self.claim_the_run()).transpose()?;
        self.write(|session| {
            let standings = session
                .state
                .standings()
                .ok_or_else(|| ArenaError::Refused("this lane has no seasons".into()))?;
            let revealed = reveal
                .map(|materials| session.files().put(Shelf::Materials, materials))
                .transpose()?;
            session.record(&Act::Season { revealed }).map(|()| standings)
        })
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
