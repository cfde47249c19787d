//! Reading `dethrone.toml`, so that every fault in it is found at once.

use std::collections::BTreeMap;
use std::path::Path;

use dethrone_arena::{QueueSettings, ReignSettings};
use dethrone_command::outside::{ChainSettings, HubSettings};
use dethrone_command::settings::{LenientToml, Mistake};
use dethrone_command::{Error, input};
use dethrone_lane::{AnyContest, ArenaFolder, ArenaSettings, Lane, Mode, Options, Registry};
use dethrone_rules::crown;
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, Deserializer};

use super::Config;
use super::public::{ContestSettings, InboxSettings};
use super::rooms::RoomSettings;
use super::season::SeasonSettings;
use super::workers::WorkerSettings;

const TOP_KEYS: [&str; 3] = ["lane", "mode", "canary"];
const SHARED_TABLES: [&str; 10] =
    ["contest", "inbox", "rooms", "workers", "chain", "hub", "crown", "reign", "season", "queue"];
const OTHER_LANES: &str = "this table is for another lane. Remove it, or change `lane`";

/// The part of the file that all lanes share, as it is written.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Written {
    lane: Option<Spanned<String>>,
    mode: Mode,
    canary: bool,
    contest: ContestSettings,
    inbox: InboxSettings,
    rooms: RoomSettings,
    workers: WorkerSettings,
    chain: ChainSettings,
    hub: HubSettings,
    crown: crown::Settings,
    reign: ReignSettings,
    season: SeasonSettings,
    queue: QueueSettings,
    /// The lanes whose own tables set anything.
    #[serde(skip)]
    lanes_with_settings: Vec<&'static str>,
}

/// What a settings file came to.
pub struct Parsed {
    /// The settings, with defaults in place of whatever is at fault, if their contest could be opened.
    pub config: Option<Config>,
    /// Every fault, with its place.
    pub faults: Vec<String>,
}

impl Parsed {
    /// Reads the settings of the arena at `root`. `worker` is the command line of `worker`.
    pub fn read(lanes: Registry, root: &Path, worker: Option<Options>) -> Result<Self, Error> {
        let folder = ArenaFolder::at(root);
        Ok(Self::of(lanes, &folder, &input::read_text(&folder.settings(), 1)?, worker))
    }

    pub fn of(lanes: Registry, folder: &ArenaFolder, text: &str, worker: Option<Options>) -> Self {
        let mut file = LenientToml::new(text);
        let mut is_lane_known = true;
        let written = file.read(|text| {
            let written = Written::parse(lanes, text)?;
            match &written.lane {
                Some(name) if lanes.find(name.get_ref()).is_none() => {
                    is_lane_known = false;
                    Err(Mistake::unknown("value", name.get_ref(), name.span(), &names(lanes)))
                }
                _ => Ok(written),
            }
        });
        let mut by_table = BTreeMap::new();
        // What else is at fault depends on the lane.
        let config = is_lane_known
            .then(|| written.open(lanes, folder, worker, &mut file, &mut by_table))
            .flatten();
        let in_tables = by_table.iter().flat_map(|(table, faults)| {
            faults.iter().map(move |fault| format!(" [{table}]: {fault}"))
        });
        let faults = file.faults.into_iter().chain(in_tables);
        Self {
            config,
            faults: faults
                .map(|fault| format!("{}:{fault}", folder.settings().display()))
                .collect(),
        }
    }

    /// The settings, if nothing is at fault.
    pub fn whole(self) -> Result<Config, Error> {
        self.config
            .filter(|_| self.faults.is_empty())
            .ok_or_else(|| Error::input(self.faults.join("\n")))
    }
}

fn names(lanes: Registry) -> Vec<&'static str> {
    lanes.0.iter().map(|lane| lane.name()).collect()
}

impl Written {
    fn parse(lanes: Registry, text: &str) -> Result<Self, Mistake> {
        let document = DeTable::parse(text)?;
        let known = [&TOP_KEYS[..], &names(lanes), &SHARED_TABLES].concat();
        if let Some(key) = document.get_ref().keys().find(|key| !known.contains(&&**key.get_ref()))
        {
            return Err(Mistake::unknown("key", key.get_ref(), key.span(), &known));
        }
        let mut lanes_with_settings = names(lanes);
        lanes_with_settings.retain(|name| {
            document.get_ref().get(*name).is_some_and(|table| {
                table.get_ref().as_table().is_none_or(|table| !table.is_empty())
            })
        });
        Ok(Self { lanes_with_settings, ..Self::deserialize(Deserializer::from(document))? })
    }

    /// Each setting that `lane` does not take, with its table.
    fn misplaced(&self, lanes: Registry, lane: Lane) -> Vec<(&'static str, String)> {
        let name = lane.name();
        let others = self.lanes_with_settings.iter().filter(|other| **other != name);
        let mut found: Vec<_> = others.map(|other| (true, *other, OTHER_LANES.into())).collect();
        let has_own_places = lane.duels().is_none_or(|plugin| plugin.season_shares().is_some());
        let fault = "this lane gives each entrant one place. Remove `seats_per_entrant`";
        found.push((
            has_own_places && self.reign.seats_per_entrant.is_some(),
            "reign",
            fault.into(),
        ));
        match lane {
            Lane::Duels(plugin) => {
                let lacks_rooms = self.mode != Mode::Offline && plugin.room_credentials().is_none();
                found.push((
                    lacks_rooms,
                    "rooms",
                    format!("{}. Remove `mode`", crate::trust::who_plays_in_rooms(lanes)),
                ));
            }
            Lane::Epochs(_) => found.extend([
                (self.crown != crown::Settings::default(), "crown", OTHER_LANES.into()),
                (self.workers.url.is_some(), "workers", OTHER_LANES.into()),
                (self.season != SeasonSettings::default(), "season", OTHER_LANES.into()),
                (self.canary, name, "this lane has no canary. Remove `canary`".into()),
                (
                    self.reign.champions.is_some() || self.reign.shares.is_some(),
                    "reign",
                    format!("seats are equal. Set chain_size in [{name}.seats]"),
                ),
            ]),
        }
        found
            .into_iter()
            .filter(|(is_found, ..)| *is_found)
            .map(|(_, table, fault)| (table, fault))
            .collect()
    }

    /// Has the lane open its contest, and adds each fault under its table.
    fn open(
        self,
        lanes: Registry,
        folder: &ArenaFolder,
        worker: Option<Options>,
        file: &mut LenientToml,
        faults: &mut BTreeMap<&'static str, Vec<String>>,
    ) -> Option<Config> {
        let lane =
            self.lane.as_ref().map_or(Some(lanes.usual()), |name| lanes.find(name.get_ref()))?;
        for (table, fault) in self.misplaced(lanes, lane) {
            faults.entry(table).or_default().push(fault);
        }
        let Self {
            contest: public,
            inbox,
            mode,
            canary,
            rooms,
            workers,
            mut chain,
            hub,
            crown,
            mut reign,
            season,
            queue,
            ..
        } = self;
        let has_epochs = lane.duels().is_none();
        let is_rehearsal = mode != Mode::Official && lane.is_rehearsal_unless_official();
        faults.insert("chain", chain.settle(folder.root(), mode, has_epochs, is_rehearsal));
        faults.insert("hub", hub.faults());
        faults.insert("contest", public.faults());

        let mut settings =
            ArenaSettings { folder, mode, crown, chain: &chain, hub: &hub, worker, file, faults };
        let contest = match lane {
            Lane::Duels(plugin) => plugin.open_arena(&mut settings).map(AnyContest::Duels),
            Lane::Epochs(plugin) => plugin.open_arena(&mut settings).map(AnyContest::Epochs),
        };
        let contest = contest
            .map_err(|error| faults.entry(lane.name()).or_default().push(error.to_string()))
            .ok();
        if let Some(AnyContest::Epochs(contest)) = &contest {
            reign.champions = Some(contest.seating().chain_size);
        }

        // Only duels are played in rooms.
        let duel_mode = if has_epochs { Mode::Offline } else { mode };
        faults.entry("workers").or_default().extend(workers.faults(duel_mode));
        let rooms = rooms.setup(folder.root(), duel_mode, faults.entry("rooms").or_default());
        let shares = reign.shares(
            lane.duels()
                .and_then(|plugin| plugin.season_shares())
                .unwrap_or(ReignSettings::USUAL_SPLIT),
        );
        let (split, lane_share) = shares
            .map_err(|error| faults.entry("reign").or_default().push(error.to_string()))
            .unwrap_or_default();
        let season = season
            .terms()
            .map_err(|fault| faults.entry("season").or_default().push(fault.into()))
            .unwrap_or_default();
        Some(Config {
            season,
            folder: folder.clone(),
            lane,
            contest: contest?,
            public,
            inbox,
            mode,
            canary,
            rooms,
            workers,
            chain,
            hub,
            split,
            lane_share,
            seats_per_entrant: reign.seats_per_entrant,
            queue,
        })
    }
}
