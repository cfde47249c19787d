//! A competition as web pages and JSON, from its ledger's files alone.
//!
//! [`serve`] and [`export`] answer the same [`Route`]s. The ledger is shown, not audited, and may
//! be anyone's: whatever is missing or malformed becomes a notice on the page.

mod duel;
mod entry;
mod epoch;
mod export;
mod history;
mod home;
mod lists;
mod metrics;
mod present;
mod round;
mod route;
mod rules;
mod serve;
mod words;

use std::path::Path;
use std::sync::{Mutex, PoisonError, RwLock, RwLockReadGuard};

use askama::Template;
use dethrone_duel::{Story, inert};
use dethrone_ledger::{CHECKPOINT, LedgerError, MANIFEST, Manifest, Store};
use dethrone_rules::canonical;
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

pub use export::{ExportError, export};
use history::History;
use route::Route;
pub use serve::serve;

/// What the pages need to know of lanes, by the name that a contract gives.
#[derive(Clone, Copy)]
pub struct Lanes {
    /// The tasks in one job's evidence. Nothing for a lane or evidence that cannot be read.
    pub stories: fn(lane: &str, evidence: &RawValue) -> Option<Vec<Story>>,
    /// The options that `dethrone seal` needs.
    pub seal_options: fn(lane: &str) -> String,
}

pub struct Site {
    store: Store,
    /// Ours, and not a published-format store.
    is_signed: bool,
    lanes: Lanes,
    history: RwLock<History>,
    jobs: Mutex<round::Cache>,
}

/// What surrounds every page.
struct Frame {
    /// The way from this page up to the top, so that a site works under any address.
    root: String,
    section: &'static str,
    /// Whether a server is behind it.
    is_live: bool,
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
    pub fn open(ledger: &Path, lanes: Lanes) -> Self {
        let store = Store::without_links(ledger);
        let site = Self {
            is_signed: store
                .json(MANIFEST)
                .map_or(store.open(CHECKPOINT).is_ok(), |manifest: Manifest| {
                    manifest.signed.is_some()
                }),
            store,
            lanes,
            history: RwLock::default(),
            jobs: Mutex::default(),
        };
        drop(site.history());
        site
    }

    /// Up to date.
    fn history(&self) -> RwLockReadGuard<'_, History> {
        let read = || self.history.read().unwrap_or_else(PoisonError::into_inner);
        if !read().is_current(&self.store) {
            self.history.write().unwrap_or_else(PoisonError::into_inner).catch_up(&self.store);
        }
        read()
    }

    /// Nothing if there is no such page.
    fn render(&self, route: &Route, viewing: Viewing) -> Option<String> {
        let frame = Frame::new(&route.path(), route.section(), viewing != Viewing::Exported);
        match route {
            Route::Home => home::page(self, frame, viewing),
            Route::History(_) | Route::Entrant(..) | Route::Entrants(_) => {
                lists::page(self, frame, route)
            }
            Route::Duel(seq, round) => duel::page(self, frame, *seq, *round),
            Route::Epoch(seq) => epoch::page(self, frame, *seq),
            Route::Entry(seq) => entry::page(self, frame, *seq),
            Route::Rules => rules::page(self, frame),
            Route::Api(route) => match &**route {
                Route::Home => to_json(&present::Present::of(self)),
                Route::Duel(seq, round) => duel::json(self, *seq, *round),
                Route::Rules => to_json(&self.contract(&mut Vec::new()).1),
                Route::Epoch(seq) => epoch::json(self, *seq),
                Route::Entry(seq) => entry::json(self, *seq),
                list => lists::json(self, list),
            },
        }
    }

    /// Null if the file cannot be read, with a notice unless it may be absent.
    fn derived(&self, name: &str, notices: &mut Vec<String>) -> Value {
        let read = if self.is_signed && name != "running.json" {
            self.store.read(name).map(Some)
        } else {
            self.store.read_if_present(name)
        };
        let parsed = read.map_err(|error| problem(name, &error)).and_then(|bytes| {
            bytes.map_or(Ok(Value::Null), |bytes| {
                serde_json::from_slice(&bytes)
                    .ok()
                    .filter(Value::is_object)
                    .ok_or_else(|| damaged(name))
            })
        });
        parsed.map_err(|notice| notices.push(notice)).unwrap_or_default()
    }

    /// What an auditor types to check this ledger.
    fn verify_command(&self, notices: &mut Vec<String>) -> String {
        let manifest = self.derived(MANIFEST, notices);
        let key = manifest["signed"]["key"].as_str().filter(|key| words::is_shell_safe(key));
        key.map_or("dethrone verify ledger".into(), |key| {
            format!("dethrone verify ledger --key {key}")
        })
    }

    /// Ours, or else a published store's, with its file's name.
    fn contract(&self, notices: &mut Vec<String>) -> (&'static str, Value) {
        let name = if self.is_signed { "contract.json" } else { "spec.json" };
        let content = self.derived(name, notices);
        (if content.is_null() { "" } else { name }, content)
    }

    /// With a notice if any of it is lost.
    fn whole_history(&self, notices: &mut Vec<String>) -> RwLockReadGuard<'_, History> {
        // Read first, since a writer updates it last.
        let head = self.derived("head.json", notices)["seq"].as_u64().unwrap_or(0);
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
    page.render().ok().map(|html| inert(&html))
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
