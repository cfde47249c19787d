//! Restating a state: its shares, its season, and the five derived files.

use std::collections::HashMap;
use std::num::NonZeroU32;

use dethrone_rules::ids::{self, Party};
use dethrone_rules::reign::Payout;
use dethrone_rules::season::Place;

use crate::files::{
    ChampionsFile, ContractFile, DerivedFiles, DuelProgress, HeadFile, PromotionStatus, QueueFile,
    QueuedEntry, RunningFile, SeasonPlace, SeatedChampion, StaleSeals, Standings,
};
use crate::leaderboard::LeaderboardRow;
use crate::state::{ActiveDuel, Champion, Entry, Hold, Seated, State};
use crate::time::Time;

impl State {
    /// The files that restate it.
    pub fn derived(&self) -> DerivedFiles {
        DerivedFiles {
            contract: self.contract_file(),
            queue: QueueFile { entries: self.serving_order().map(Entry::queued).collect() },
            running: self.running_file(),
            champions: self.champions_file(),
            head: HeadFile { seq: self.seq, block: self.seq, king: self.ruler().cloned() },
        }
    }

    /// The open entries in serving order: duels under way, then those who wait their turn, then those who wait for the operator.
    pub fn serving_order(&self) -> impl Iterator<Item = &Entry> {
        let mut entries = Vec::from_iter(&self.queue);
        entries.sort_by_key(|entry| {
            (entry.hold.is_some(), entry.hold.is_some() || entry.duel.is_none())
        });
        entries.into_iter()
    }

    /// Each seated champion with its share, and what is burned.
    pub fn seats(&self) -> (Vec<Seated>, f64) {
        let Some(contract) = self.contract.as_ref().filter(|contract| contract.duels().is_some())
        else {
            return self.seats_of_epochs();
        };
        let seat = |(champion, share): (&Champion, f64)| Seated {
            party: champion.submission.party.clone(),
            event_id: champion.event_id.clone(),
            crowned_at: champion.crowned_at,
            share,
        };
        let line = self.reign.line().iter();
        let Some(season) = self.standings() else {
            let paid = self.paid_line(contract.duels().and_then(|terms| terms.seats_per_entrant));
            let payout = Payout::of(&contract.split, paid.iter().map(|_| true));
            let unpaid_king = self.reign.king().filter(|king| king.submission.is_baseline);
            let seats = unpaid_king
                .map(|king| (king, 0.0))
                .into_iter()
                .chain(paid.into_iter().zip(payout.shares));
            return (seats.map(seat).collect(), payout.burn + 0.0);
        };
        // Only the season's winners are paid, and its empty places are not shared out.
        let whole = contract.split.iter().sum::<f64>().max(1.0);
        let placed = line.enumerate().filter_map(|(behind, champion)| {
            let place =
                season.places.iter().find(|place| place.digest == champion.submission.party.digest);
            place
                .map(|place| place.share / whole)
                .or((behind == 0).then_some(0.0))
                .map(|share| (champion, share))
        });
        let seats: Vec<_> = placed.map(seat).collect();
        let paid: f64 = seats.iter().map(|seat| seat.share).sum();
        (seats, (1.0 - paid).max(0.0))
    }

    /// Who the season would pay, in a lane whose winners go into a product.
    pub fn standings(&self) -> Option<Standings> {
        let contract = self.contract.as_ref().filter(|_| self.has_seasons())?;
        let season = &self.promotions.season;
        let paid = |(place, share): (&Place<Party>, f64)| SeasonPlace {
            entrant: place.winner.entrant.clone(),
            digest: place.winner.digest.clone(),
            score: Some(place.score),
            share,
        };
        let places: Vec<_> = season.shares(&contract.split).map(paid).collect();
        Some(Standings {
            number: self.promotions.seasons_closed + 1,
            bench_version: places.first().map(|_| season.version()),
            places,
        })
    }

    /// Who the open season would pay, in any lane of duels. Where champions are paid, those are its places.
    pub fn season_payout(&self) -> Option<Standings> {
        self.contract.as_ref()?.duels()?;
        let place = |seat: Seated| SeasonPlace {
            entrant: seat.party.entrant,
            digest: seat.party.digest,
            score: None,
            share: seat.share,
        };
        let places =
            || self.seats().0.into_iter().filter(|seat| seat.share > 0.0).map(place).collect();
        Some(self.standings().unwrap_or_else(|| Standings {
            number: self.promotions.seasons_closed + 1,
            bench_version: None,
            places: places(),
        }))
    }

    /// Every entrant's row in the open season at `time`, best first.
    pub fn leaderboard_at(&self, time: Time) -> Vec<LeaderboardRow> {
        let lane_share = self.lane_share();
        let (seats, _) = self.seats();
        self.leaderboard
            .table(seats.iter().map(|seat| (&*seat.party.entrant, seat.share * lane_share)), time)
    }

    /// The part of the whole reward that this arena's champions share.
    pub fn lane_share(&self) -> f64 {
        self.contract.as_ref().map_or(1.0, |contract| contract.lane_share)
    }

    /// How many seasons have closed.
    pub fn seasons_closed(&self) -> u32 {
        self.promotions.seasons_closed
    }

    /// The season and what has shipped, or nothing in a lane without seasons.
    pub fn promotion(&self) -> Option<PromotionStatus> {
        Some(PromotionStatus {
            season: self.standings()?,
            shipped: self.promotions.shipped.clone(),
        })
    }

    /// The champions who may be paid, newest first: no baseline, and up to `most` of each entrant.
    fn paid_line(&self, most: Option<NonZeroU32>) -> Vec<&Champion> {
        let mut held = HashMap::<_, u32>::new();
        let has_room = |champion: &&Champion| {
            let seats =
                held.entry(champion.submission.party.entrant.to_ascii_lowercase()).or_default();
            *seats += 1;
            most.is_none_or(|most| *seats <= most.get())
        };
        let line = self.reign.line().iter();
        line.filter(|champion| !champion.submission.is_baseline).filter(has_room).collect()
    }

    fn seats_of_epochs(&self) -> (Vec<Seated>, f64) {
        let (shares, burn) = self.epochs.seats.shares();
        let seated = shares.into_iter().filter_map(|(seat, share)| {
            Some(Seated { share, ..self.epochs.holders.get(&seat.hotkey)?.clone() })
        });
        (seated.collect(), burn)
    }

    fn contract_file(&self) -> ContractFile {
        let everyone =
            self.king().into_iter().chain(self.queue.iter().map(|entry| &entry.submission));
        let stale = everyone.filter(|entry| self.is_stale(entry));
        let entrants: Vec<_> = stale.map(|entry| entry.party.entrant.clone()).collect();
        ContractFile {
            version: self.version,
            sha256: self.contract.as_ref().map(|contract| contract.sha256()),
            contract: self.contract.clone(),
            stale: (!entrants.is_empty())
                .then_some(StaleSeals { entrants, grace_ends: self.grace_ends }),
        }
    }

    fn champions_file(&self) -> ChampionsFile {
        let (seats, burn) = self.seats();
        let champions = seats.into_iter().zip(1..).map(
            |(Seated { party, event_id, crowned_at, share }, place)| SeatedChampion {
                hotkey: Some(party.entrant.clone()),
                party,
                place,
                share,
                event_id,
                crowned_at,
            },
        );
        ChampionsFile {
            schema: 1,
            lane_share: self.contract.as_ref().map(|contract| contract.lane_share),
            split: self.contract.as_ref().map(|contract| contract.split.clone()),
            burn,
            champions: champions.collect(),
            promotion: self.promotion(),
        }
    }

    fn running_file(&self) -> RunningFile {
        let Some((entry, duel)) = self.next().and_then(|entry| Some((entry, entry.duel.as_ref()?)))
        else {
            return self.last_duel.clone();
        };
        RunningFile {
            event_id: Some(ids::event_id("deal", duel.seq, &duel.id)),
            phase: RunningFile::EVALUATING.into(),
            message: entry.deferral.as_ref().map(|deferral| deferral.delay.reason.clone()),
            ..duel.running_file(&entry.submission.party, duel.dealt.is_some())
        }
    }
}

impl ActiveDuel {
    /// What `running.json` says of it both while it goes on and after it has ended.
    pub(crate) fn running_file(&self, challenger: &Party, has_open_deal: bool) -> RunningFile {
        let played = self.rounds.len() as u64;
        RunningFile {
            kind: Some("duel".into()),
            king: Some(self.king.party.clone()),
            challenger: Some(challenger.clone()),
            started_at: Some(self.started_at),
            progress: Some(DuelProgress {
                units: self.rule.most_rounds(self.attempt).into(),
                demonstrations: played + u64::from(has_open_deal),
                king: Some(played),
                challenger: Some(played),
            }),
            ..RunningFile::default()
        }
    }
}

impl Entry {
    /// What `queue.json` says of it.
    pub fn queued(&self) -> QueuedEntry {
        let party = &self.submission.party;
        QueuedEntry {
            party: party.clone(),
            hotkey: Some(party.entrant.clone()),
            block: Some(self.seq),
            state: Some(self.state()),
            review: if let Some(Hold::Review(rules)) = &self.hold {
                Some(rules.clone())
            } else {
                None
            },
            deferral: self.deferral.clone(),
            entropy_due: self.entropy_due,
        }
    }
}
