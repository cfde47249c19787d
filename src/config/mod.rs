//! `dethrone.toml`: an arena's settings.

mod bench;
pub mod outside;
pub mod parse;
mod prepare;
mod rank;
mod rooms;
mod search;
mod template;
mod units;
mod workers;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::Args;
use dethrone_arena::{Arena, CONFIG, LEDGER, Mode, QueueSettings, ReignSettings};
use dethrone_ledger::{MANIFEST, Store};
use dethrone_rank::SEASON_SHARES;
use dethrone_rules::crown::{self, Rule};
use dethrone_web::dashboard::Site;
use serde::Deserialize;

use crate::error::Error;
use crate::lanes::{self, LaneName};
use crate::setup::SourceArgs;
use crate::setup::bench::OpenBench;
use crate::setup::rank::OpenRank;
use crate::setup::units::{MachineArgs, OpenSuite};
use crate::{input, terminal};
use bench::BenchSettings;
use outside::{ChainSettings, HubSettings};
pub use prepare::Prepared;
use rank::RankSettings;
use rooms::{RoomSettings, RoomSetup};
use search::SearchSettings;
pub use template::template;
use units::UnitsSettings;
use workers::WorkerSettings;

#[derive(Debug, Args)]
pub struct ArenaArgs {
    /// The folder that `dethrone init` made
    #[arg(long = "arena", value_name = "DIR", default_value = ".")]
    pub root: PathBuf,
}

/// The file, as it is written.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    lane: LaneName,
    mode: Mode,
    canary: bool,
    search: SearchSettings,
    rank: RankSettings,
    units: UnitsSettings,
    bench: BenchSettings,
    rooms: RoomSettings,
    workers: WorkerSettings,
    chain: ChainSettings,
    hub: HubSettings,
    crown: crown::Settings,
    reign: ReignSettings,
    queue: QueueSettings,
}

/// What a lane plays, apart from a search lane's sources.
pub enum Setup {
    Search,
    Rank(OpenRank),
    Units(Box<OpenSuite>),
    Bench(Box<OpenBench>),
    /// It could not be opened.
    AtFault,
}

pub struct Config {
    pub root: PathBuf,
    pub setup: Setup,
    ship_kits: bool,
    pub mode: Mode,
    canary: bool,
    pub search: SearchSettings,
    pub sources: SourceArgs,
    pub machine: MachineArgs,
    pub rooms: Option<RoomSetup>,
    pub workers: WorkerSettings,
    pub chain: ChainSettings,
    pub hub: HubSettings,
    /// In a lane of duels.
    pub rule: Option<Rule>,
    /// The split, and the lane's share.
    shares: (Vec<f64>, f64),
    pub queue: QueueSettings,
}

/// Settings that have defaults in the stead of whatever is at fault, and every fault with its place.
pub struct Parsed(pub Config, pub Vec<String>);

impl ArenaArgs {
    pub fn open(&self) -> Result<Arena, Error> {
        Ok(Arena::open(&self.root)?)
    }

    /// Of the arena's ledger, or of the folder itself if that is one.
    pub fn site(&self) -> Result<Site, Error> {
        let ledger = [self.root.clone(), self.root.join(LEDGER)]
            .into_iter()
            .find(|folder| folder.join(MANIFEST).is_file());
        let ledger = ledger.ok_or_else(|| {
            Error::in_file(
                &self.root,
                "there is no ledger here. Give --arena an arena's folder, or a ledger's",
            )
        })?;
        Store::without_links(&ledger)
            .open(MANIFEST)
            .map_err(|error| Error::in_file(&ledger, error))?;
        Ok(Site::open(&ledger, lanes::FOR_PAGES))
    }

    /// For a command whose result is the records that it writes.
    pub fn open_aloud(&self) -> Result<Arena, Error> {
        let mut arena = self.open()?;
        arena.log = Box::new(|note| drop(terminal::print(&format!("{}.\n", note.message))));
        Ok(arena)
    }

    pub fn config(&self) -> Result<Config, Error> {
        self.config_and_faults()?.whole()
    }

    pub fn config_and_faults(&self) -> Result<Parsed, Error> {
        Ok(Config::parse(&self.root, &input::read_text(&self.root.join(CONFIG), 1)?))
    }
}

impl Written {
    /// Each setting that this lane does not take, with its table.
    fn misplaced(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        const OTHERS: &str = "this table is for another lane. Remove it, or change `lane`";
        let (is, reign) = (|lane| self.lane == lane, &self.reign);
        let has_rooms = !is(LaneName::Search) && !is(LaneName::Bench) && self.mode != Mode::Offline;
        let has_shares = reign.champions.is_some() || reign.shares.is_some();
        let found = [
            (!is(LaneName::Search) && self.search != SearchSettings::default(), "search", OTHERS),
            (!is(LaneName::Rank) && self.rank != RankSettings::default(), "rank", OTHERS),
            (!is(LaneName::Units) && self.units != UnitsSettings::default(), "units", OTHERS),
            (!is(LaneName::Bench) && self.bench != BenchSettings::default(), "bench", OTHERS),
            (has_rooms, "rooms", "only the search lane plays in rooms. Remove `mode`"),
            (is(LaneName::Bench) && self.crown != crown::Settings::default(), "crown", OTHERS),
            (is(LaneName::Bench) && self.workers.url.is_some(), "workers", OTHERS),
            (
                is(LaneName::Bench) && self.canary,
                "bench",
                "this lane has no canary. Remove `canary`",
            ),
            (
                is(LaneName::Bench) && has_shares,
                "reign",
                "seats are equal. Set chain_size in [bench.seats]",
            ),
        ];
        found.into_iter().filter(|(is_found, ..)| *is_found).map(|(_, table, fault)| (table, fault))
    }

    /// The lane's crown rule, and what it plays. An error comes with its table.
    fn open(&self, root: &Path) -> Result<(Option<Rule>, Setup), (&'static str, Error)> {
        let (crown, suite) = (&self.crown, self.units.suite.as_ref().map(|path| root.join(path)));
        let (table, opened) = match self.lane {
            LaneName::Search => (
                "crown",
                crown
                    .rule(self.lane.usual_rule())
                    .map(|rule| (Some(rule), Setup::Search))
                    .map_err(Error::from),
            ),
            LaneName::Rank => (
                "rank",
                self.rank.open(root, crown).map(|open| (Some(open.rule), Setup::Rank(open))),
            ),
            LaneName::Units => (
                "units",
                OpenSuite::for_arena(suite.as_deref(), crown)
                    .map(|open| (Some(open.rule), Setup::Units(open.into()))),
            ),
            LaneName::Bench => (
                "bench",
                self.bench
                    .open(root, self.mode, self.chain.entries)
                    .map(|open| (None, Setup::Bench(open.into()))),
            ),
        };
        opened.map_err(|error| (table, error))
    }
}

impl Parsed {
    pub fn whole(self) -> Result<Config, Error> {
        if self.1.is_empty() { Ok(self.0) } else { Err(Error::Input(self.1.join("\n"))) }
    }
}

impl Config {
    pub fn parse(root: &Path, text: &str) -> Parsed {
        let (written, mut faults) = parse::leniently::<Written>(text);
        let mut tables = BTreeMap::<_, Vec<_>>::new();
        // What is misplaced depends on `lane`, which may be one of the faults.
        for (table, fault) in written.misplaced().filter(|_| {
            !faults
                .iter()
                .any(|fault| fault.contains("`search`, `rank`") && fault.contains("unknown value"))
        }) {
            tables.entry(table).or_default().push(fault.into());
        }
        let (rule, mut setup) = written.open(root).unwrap_or_else(|(table, error)| {
            tables.entry(table).or_default().push(error.words());
            (None, if written.lane == LaneName::Search { Setup::Search } else { Setup::AtFault })
        });
        let Written {
            lane,
            mode,
            canary,
            search,
            rank,
            units,
            rooms,
            workers,
            mut chain,
            hub,
            mut reign,
            queue,
            ..
        } = written;
        tables.extend([("chain", chain.settle(root, lane, mode)), ("hub", hub.faults())]);
        if let Setup::Bench(bench) = &mut setup {
            reign.champions = Some(bench.seating.chain_size);
            (bench.chain, bench.hub) = (chain.clone(), hub.clone());
        }
        // Only duels of the search lane are played in rooms.
        let duel_mode = if lane == LaneName::Bench { Mode::Offline } else { mode };
        let shares = reign.shares((lane == LaneName::Rank).then_some(&SEASON_SHARES));
        tables.entry("workers").or_default().extend(workers.faults(duel_mode));
        let config = Self {
            root: root.into(),
            setup,
            ship_kits: rank.ship_kits.unwrap_or(true),
            mode,
            canary,
            sources: search.sources(root, duel_mode, tables.entry("search").or_default()),
            machine: units.machine(),
            rooms: rooms.setup(root, duel_mode, tables.entry("rooms").or_default()),
            rule,
            shares: shares
                .map_err(|fault| tables.entry("reign").or_default().push(fault))
                .unwrap_or_default(),
            search,
            workers,
            chain,
            hub,
            queue,
        };
        for (name, found) in tables {
            faults.extend(found.iter().map(|fault| format!(" [{name}]: {fault}")));
        }
        Parsed(
            config,
            faults.iter().map(|fault| format!("{}:{fault}", root.join(CONFIG).display())).collect(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_every_example_switched_on(lane: LaneName) -> Written {
        let is_setting =
            |line: &&str| line.split_once(" = ").is_some_and(|(name, _)| !name.contains(' '));
        let text = template(lane);
        let lines =
            text.lines().map(|line| line.strip_prefix("# ").filter(is_setting).unwrap_or(line));
        let (written, faults) = parse::leniently::<Written>(&Vec::from_iter(lines).join("\n"));
        assert_eq!(faults, [""; 0]);
        assert_eq!(format!("{:?}", written.queue), format!("{:?}", QueueSettings::default()));
        written
    }

    #[test]
    fn the_templates_are_valid() {
        assert_eq!(
            with_every_example_switched_on(LaneName::Search).search.corpus,
            Some("corpus.jsonl".into())
        );
        assert_eq!(
            with_every_example_switched_on(LaneName::Units).units.machine().devices,
            ["0", "1", "2", "3"]
        );
        assert_eq!(
            with_every_example_switched_on(LaneName::Rank).reign.shares,
            Some(SEASON_SHARES.into())
        );
        assert!(with_every_example_switched_on(LaneName::Bench).bench != BenchSettings::default());
        for lane in [LaneName::Search, LaneName::Rank, LaneName::Bench] {
            assert_eq!(Config::parse(Path::new("."), &template(lane)).1, [""; 0]);
        }
    }
}
