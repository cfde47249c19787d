//! A competition as web pages and JSON, from its ledger's files alone.
//!
//! [`routes`] and [`export`] answer the same addresses. The ledger is shown, not audited, and may
//! be anyone's: whatever is missing or malformed becomes a notice on the page.

mod duel;
mod entering;
mod entry;
mod epoch;
mod event;
mod export;
mod feed;
mod history;
mod home;
mod lists;
mod metrics;
mod miner;
mod present;
mod round;
mod rounds;
mod route;
mod rules;
mod serve;
mod standings;

use std::path::Path;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use askama::Template;
use dethrone_lane::{Registry, escape_control};
use dethrone_ledger::{CHECKPOINT, LedgerError, MANIFEST, Manifest, Store};
use dethrone_protocol::files::{self, ContractFile, HeadFile};
use dethrone_protocol::published::{SPEC, Spec};
use dethrone_protocol::{About, Contract, Mode, Time};
use dethrone_rules::canonical;
pub use entering::next_steps;
pub use export::{ExportError, export};
pub use feed::Announcement;
use history::History;
use route::Route;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
pub use serve::routes;
pub use standings::SeasonTable;

use crate::words;

/// The pages of one ledger.
pub struct Site {
    store: Store,
    /// Ours, and not a published-format store.
    is_signed: bool,
    /// Whether it is an arena's own ledger, and so shows whether `run` is going.
    watches_run: bool,
    lanes: Registry,
    history: RwLock<History>,
    rounds: rounds::Cache,
}

/// Whether the process that plays the arena is alive.
#[derive(Debug, Clone, Copy, Default, Serialize)]
struct RunState {
    /// It is not known of a copy of a ledger.
    running: Option<bool>,
    /// When it last showed that it was.
    heartbeat: Option<Time>,
}

impl RunState {
    fn has_stopped(&self) -> bool {
        self.running == Some(false)
    }

    /// What to tell every visitor, if it has stopped.
    fn notice(&self) -> Option<String> {
        let since = self.heartbeat.map_or(String::new(), |time| {
            format!(" since {} UTC", words::moment(&time.to_string()))
        });
        self.has_stopped().then(|| format!("This arena has not been running{since}. Nothing is played until its operator starts it."))
    }
}

/// What surrounds every page.
struct Frame {
    /// The way from this page up to the top, so that a site works under any address.
    root: String,
    section: &'static str,
    /// Whether a server is behind it.
    is_live: bool,
    /// The contest's name.
    title: Option<String>,
    /// The site's own address, if it is known.
    address: Option<String>,
    run: RunState,
    notices: Vec<String>,
}

#[derive(Template)]
#[template(path = "dashboard/problem.html")]
struct Problem<'a> {
    frame: Frame,
    title: &'a str,
    text: &'a str,
}

/// How a page is being asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Viewing {
    Live,
    /// Live, without refreshing itself.
    Still,
    Exported,
}

impl Site {
    /// Reads the ledger in this folder. `lanes` explain its evidence.
    pub fn open(ledger: &Path, lanes: Registry) -> Self {
        let store = Store::without_links(ledger);
        let site = Self {
            is_signed: store
                .json(MANIFEST)
                .map_or(store.open(CHECKPOINT).is_ok(), |manifest: Manifest| {
                    manifest.signed.is_some()
                }),
            store,
            watches_run: false,
            lanes,
            history: RwLock::default(),
            rounds: rounds::Cache::default(),
        };
        drop(site.history());
        site
    }

    /// The same site, which says whether `run` is going if it `watches` that. A copy of a ledger cannot tell.
    pub fn watching_run(self, watches: bool) -> Self {
        Self { watches_run: watches, ..self }
    }

    /// Whether `run` is going, as far as that is known.
    fn run(&self) -> RunState {
        let liveness = self.watches_run.then(|| self.store.liveness());
        RunState {
            running: liveness.map(|liveness| liveness.is_alive()),
            heartbeat: liveness.and_then(|liveness| liveness.last_beat).map(Time::from),
        }
    }

    /// Up to date.
    fn history(&self) -> RwLockReadGuard<'_, History> {
        let read = || self.history.read().unwrap_or_else(PoisonError::into_inner);
        if !read().is_current(&self.store) {
            self.history.write().unwrap_or_else(PoisonError::into_inner).catch_up(&self.store);
        }
        read()
    }

    /// What surrounds the page at `route`. `address` is where the visitor found the site.
    fn frame(&self, route: &Route, viewing: Viewing, address: Option<String>) -> Frame {
        let About { title, url, .. } = self.about();
        Frame {
            title,
            address: url.or(address),
            run: self.run(),
            ..Frame::new(&route.path(), route.section(), viewing != Viewing::Exported)
        }
    }

    /// The page at `route`, or nothing if there is none.
    fn render(&self, route: &Route, viewing: Viewing, address: Option<String>) -> Option<String> {
        let frame = self.frame(route, viewing, address);
        match route {
            Route::Home => home::page(self, frame, viewing),
            Route::History(_) | Route::Entrant(..) | Route::Entrants(_) => {
                lists::page(self, frame, route)
            }
            Route::Duel(place) => duel::page(self, frame, *place),
            Route::Epoch(seq) => epoch::page(self, frame, *seq),
            Route::Entry(seq) => entry::page(self, frame, *seq),
            Route::Rules => rules::page(self, frame),
            Route::Feed => feed::atom(self),
            Route::Standings => standings::page(self, frame, None),
            Route::Season(number) => standings::page(self, frame, Some(*number)),
            Route::Csv(number) => {
                Some(standings::table(self, Some(*number), &mut Vec::new())?.0.to_csv())
            }
            Route::Api(route) => match &**route {
                Route::Home => to_json(&present::Present::of(self)),
                Route::Duel(place) => duel::json(self, *place),
                Route::Rules => to_json(&self.contract_document(&mut Vec::new()).1),
                Route::Standings => to_json(&standings::table(self, None, &mut Vec::new())?.0),
                Route::Season(number) => {
                    to_json(&standings::table(self, Some(*number), &mut Vec::new())?.0)
                }
                Route::Epoch(seq) => epoch::json(self, *seq),
                Route::Entry(seq) => entry::json(self, *seq),
                list => lists::json(self, list),
            },
        }
    }

    /// One of the files that restate the index. If it cannot be read, there is a notice, unless it may be absent.
    fn derived<T: DeserializeOwned>(&self, name: &str, notices: &mut Vec<String>) -> Option<T> {
        let read = if self.is_signed && name != files::RUNNING {
            self.store.read(name).map(Some)
        } else {
            self.store.read_if_present(name)
        };
        let bytes = read.map_err(|error| notices.push(problem(name, &error))).ok()??;
        // serde would also take a list for a struct.
        let parsed = serde_json::from_slice(&bytes)
            .ok()
            .filter(|_| bytes.trim_ascii_start().starts_with(b"{"));
        if parsed.is_none() {
            notices.push(damaged(name));
        }
        parsed
    }

    /// What an auditor types to check this ledger.
    fn verify_command(&self, notices: &mut Vec<String>) -> String {
        let signing =
            self.derived::<Manifest>(MANIFEST, notices).and_then(|manifest| manifest.signed);
        match signing.filter(|signing| words::is_shell_safe(&signing.key)) {
            Some(signing) => format!("dethrone verify ledger --key {}", signing.key),
            None => "dethrone verify ledger".into(),
        }
    }

    /// The rules in force, if this ledger is one of ours.
    fn contract(&self, notices: &mut Vec<String>) -> ContractFile {
        self.is_signed.then(|| self.derived(files::CONTRACT, notices)).flatten().unwrap_or_default()
    }

    /// Whether stand-ins produce the scores under this contract.
    fn is_rehearsal(&self, contract: &Contract) -> bool {
        contract.mode != Mode::Official
            && self
                .lanes
                .find(&contract.lane)
                .is_none_or(|lane| lane.is_rehearsal_unless_official())
    }

    /// What the contest says about itself.
    fn about(&self) -> About {
        self.contract(&mut Vec::new()).contract.map(|contract| contract.about).unwrap_or_default()
    }

    /// The rules of a published-format store.
    fn spec(&self) -> Option<Spec> {
        self.derived(SPEC, &mut Vec::new())
    }

    /// The name and whole content of the file that holds either.
    fn contract_document(&self, notices: &mut Vec<String>) -> (&'static str, Value) {
        let name = if self.is_signed { files::CONTRACT } else { SPEC };
        self.derived(name, notices).map_or(("", Value::Null), |content| (name, content))
    }

    /// With a notice if any of it is lost.
    fn whole_history(&self, notices: &mut Vec<String>) -> RwLockReadGuard<'_, History> {
        // Read first, since a writer updates it last.
        let head = self.derived::<HeadFile>(files::HEAD, notices).unwrap_or_default().seq;
        let history = self.history();
        if history.damaged > 0 || history.records < head {
            notices.push(
                "Part of the index is damaged or missing in this copy of the ledger, so the King and \
                 the history shown may be wrong. `dethrone verify` says how."
                    .into(),
            );
        }
        history
    }
}

impl Frame {
    fn new(path: &str, section: &'static str, is_live: bool) -> Self {
        Self {
            root: "../".repeat(path.matches('/').count()),
            section,
            is_live,
            title: None,
            address: None,
            run: RunState::default(),
            notices: Vec::new(),
        }
    }

    fn is_in(&self, section: &str) -> bool {
        self.section == section
    }

    fn to(&self, route: impl std::borrow::Borrow<Route>) -> String {
        self.root.clone() + &route.borrow().path()
    }
}

/// The template escapes markup. Control characters are spelled out over the whole page.
fn to_html(page: &impl Template) -> Option<String> {
    page.render().ok().map(|html| escape_control(&html))
}

fn to_json(value: &impl Serialize) -> Option<String> {
    canonical::pretty(value).ok()
}

/// Without the path of the folder, which is no visitor's business.
fn problem(name: &str, error: &LedgerError) -> String {
    match error {
        LedgerError::Read { source, .. } if source.kind() == std::io::ErrorKind::NotFound => {
            format!("{name} is missing from this copy of the ledger.")
        }
        LedgerError::Read { source, .. } if source.kind() == std::io::ErrorKind::Unsupported => {
            format!("{source}.")
        }
        _ => damaged(name),
    }
}

fn damaged(name: &str) -> String {
    format!("{name} is damaged in this copy of the ledger. `dethrone verify` says how.")
}
