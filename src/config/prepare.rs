//! From an arena's settings to its contract, its lane and its rooms.

use dethrone_arena::{Arena, CONFIG, Contract, LEDGER, Mode, Promotion};
use dethrone_bundle::Bundle;
use dethrone_duel::{Sides, Terms};
use dethrone_ledger::Shelf;
use dethrone_rank::RankLane;
use dethrone_room::Rooms;
use dethrone_sandbox::{Confinement, Sandbox};
use dethrone_search::SearchLane;
use dethrone_search::epoch::Questions;
use dethrone_search::providers::Services;
use dethrone_units::UnitsLane;

use super::rooms::RoomSetup;
use super::{Config, Setup};
use crate::error::Error;
use crate::lanes::{self, WithLane};
use crate::setup::rank::OpenRank;
use crate::setup::units::OpenSuite;
use crate::{runtime, setup};

/// What an arena's duels are played with.
pub struct Prepared {
    pub contract: Contract,
    pub materials: Vec<u8>,
    /// For the search lane.
    pub search: Option<(Sides<Services>, Questions)>,
}

impl Config {
    pub fn prepare(&self) -> Result<Prepared, Error> {
        let (mut search, mut max_void, mut promotion, mut seats) = (None, None, None, None);
        let terms = match &self.setup {
            Setup::Search => {
                let (terms, sources) = self.search_terms()?;
                search = Some(sources);
                terms
            }
            Setup::Rank(OpenRank { contest, .. }) => {
                promotion = Some(Promotion {
                    data_ships_itself: self.ship_kits,
                    bench_version: contest.bench_version,
                });
                contest.terms()
            }
            Setup::Units(suite) => {
                max_void = Some(suite.max_void);
                suite.contest.terms()
            }
            Setup::Bench(bench) => {
                let contest = &bench.contest;
                seats = Some(bench.seating);
                Terms {
                    lane: dethrone_bench::NAME,
                    labels: contest.labels(),
                    policy_hash: contest.suite.measurement(),
                    materials: contest.materials(),
                }
            }
            Setup::AtFault => {
                return Err(Error::Input("nothing can be played until that is mended".into()));
            }
        };
        let Terms { lane, labels, policy_hash, materials } = terms;
        let contract = Contract {
            lane: lane.into(),
            mode: self.mode,
            rooms: self.rooms.as_ref().map(RoomSetup::terms).transpose()?,
            entropy: self.chain.entropy.unwrap_or_default(),
            subnet: self.chain.terms(),
            canary: self.canary,
            crown: self.rule,
            seats,
            max_void,
            promotion,
            split: self.shares.0.clone(),
            lane_share: self.shares.1,
            tries: self.queue.tries,
            labels,
            policy_hash,
            materials_sha256: dethrone_ledger::sha256(&materials),
        };
        Ok(Prepared { contract, materials, search })
    }

    fn search_terms(&self) -> Result<(Terms, (Sides<Services>, Questions)), Error> {
        let (services, questions) = if self.mode == Mode::Offline {
            self.sources.open()?
        } else {
            self.sources.open_keyless()?
        };
        let (mut terms, policy) = SearchLane::terms(
            &questions,
            &services.king,
            self.sources.scorer(),
            self.search.parallel,
        );
        self.search
            .check_declared(&policy)
            .map_err(|fault| Error::in_file(&self.root.join(CONFIG), fault))?;
        if self.mode != Mode::Offline {
            let mode =
                if self.mode == Mode::Official { "official" } else { "staging, a rehearsal" };
            terms
                .labels
                .extend([("mode".into(), mode.into()), ("platform".into(), "rooms".into())]);
        }
        Ok((terms, (services, questions)))
    }

    /// Unless jobs are to be played `here`, the lane may only be able to deal and score.
    pub async fn with_lane<W: WithLane>(
        &self,
        prepared: &Prepared,
        here: bool,
        work: W,
    ) -> Result<W::Output, Error> {
        match &self.setup {
            Setup::Units(suite) => work.call(self.units_lane(suite, here)?).await,
            Setup::Rank(rank) => work.call(self.rank_lane(rank, here)?).await,
            Setup::Bench(_) => Err(lanes::not_for_bench()),
            Setup::Search | Setup::AtFault => work.call(self.search_lane(prepared).await?).await,
        }
    }

    /// Refuses what could never be played, before a contract is recorded for it.
    pub fn check_playable(&self) -> Result<(), Error> {
        match &self.setup {
            _ if self.workers.url.is_some() && !cfg!(feature = "nats") => {
                Err(Error::lacks_feature("workers", "nats"))
            }
            Setup::Rank(rank) => self.check_unrevealed(rank),
            _ => Ok(()),
        }
    }

    pub fn rank_lane(&self, rank: &OpenRank, here: bool) -> Result<RankLane, Error> {
        self.check_unrevealed(rank)?;
        rank.lane(here.then(|| Sandbox::open(Confinement::Confined)).transpose()?)
    }

    fn check_unrevealed(&self, rank: &OpenRank) -> Result<(), Error> {
        let published = rank
            .contest
            .judgments_sha256()
            .map(|hash| self.root.join(LEDGER).join(Shelf::Materials.name(hash)));
        if published.is_some_and(|path| path.exists()) {
            return Err(Error::in_file(
                &self.root.join(CONFIG),
                "these judgments were revealed with their season, so an entry could learn them. Give new ones",
            ));
        }
        Ok(())
    }

    pub fn units_lane(&self, suite: &OpenSuite, here: bool) -> Result<UnitsLane, Error> {
        let workspace = Arena::workspace(&self.root)?;
        match here {
            true => {
                suite.lane(&self.machine, workspace, || Ok(Sandbox::open(Confinement::Confined)?))
            }
            false => suite.lane_in(&self.machine, workspace, None),
        }
    }

    pub async fn search_lane(&self, prepared: &Prepared) -> Result<SearchLane, Error> {
        let (services, questions) = prepared
            .search
            .clone()
            .ok_or_else(|| Error::Input("this is not a search arena".into()))?;
        let sandbox = Sandbox::open(Confinement::Confined)?;
        let upstream = self.sources.start_upstream(&sandbox).await?;
        let mut lane = SearchLane::new(sandbox, questions, services);
        (lane.upstream, lane.tasks_at_once) =
            (upstream, self.search.parallel.unwrap_or(lane.tasks_at_once));
        Ok(lane)
    }

    /// Why the rooms would score this entry zero, if they would.
    pub fn try_seal(&self, bundle: &Bundle, seal: &[u8]) -> Result<Option<String>, Error> {
        let Some(rooms) = self.connect(&self.prepare()?.contract)? else { return Ok(None) };
        let failure = runtime::until_interrupted(async {
            let unasked = |fault| {
                Error::Deferred(format!(
                    "cannot try the seal: {fault}. Try again, or add --skip-seal-check"
                ))
            };
            rooms.try_seal(bundle, &String::from_utf8_lossy(seal)).await.map_err(unasked)
        })?;
        Ok(failure.map(|failure| format!("{failure}. Seal the finished entry again")))
    }

    /// Nothing for an offline arena.
    pub fn connect(&self, contract: &Contract) -> Result<Option<Rooms>, Error> {
        let Some(RoomSetup { urls, sealing_key, trust, .. }) = &self.rooms else { return Ok(None) };
        Ok(Some(Rooms {
            urls: urls.clone(),
            client: setup::client(&Vec::from_iter(urls))?,
            secret: setup::rooms::secret()?,
            verifier: trust.verifier(Some(self.root.join("private/cache/collateral")))?,
            sealing_key: *sealing_key,
            policy_hash: contract.policy_hash.clone(),
        }))
    }
}
