//! Entries that hotkeys commit on a chain and publish on the Hub, and champions that leave the Hub.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use dethrone_chain::hub::{self, FURNITURE, Hub, Listed, Repo};
use dethrone_chain::{Board, Got, Outage, now};
use dethrone_ledger::durable;
use dethrone_rules::ids::{self, Ref};

use crate::enact::MAX_REASON_CHARACTERS;
use crate::state::MAX_OPEN_ENTRIES;
use crate::{Act, Arena, ArenaError, Origin};

const PREFIX: &str = "dethrone1";

/// Files and folders, which is above what any lane takes.
const MAX_LISTED: usize = 2000;

/// How many times the Hub must say that something is absent.
const CONFIRMATIONS: u32 = 3;

/// A commitment to enter a duel: `dethrone1|OWNER/NAME@REVISION|SALT`.
#[derive(Debug, Clone)]
pub struct Pledge {
    pub entrant: String,
    pub origin: Origin,
    salt: String,
}

pub struct Gate<'a> {
    pub arena: &'a Arena,
    pub hub: &'a dyn Hub,
    /// How long the confirmations of an absence must span.
    pub absence_seconds: u64,
}

pub enum Fetched {
    Whole,
    /// It is not public, but may soon be.
    NotYet,
    Refused(String),
}

impl Pledge {
    pub fn text(hotkey: &str, place: &Ref, files: &[Listed]) -> String {
        format!("{PREFIX}|{}@{}|{}", place.repo, place.revision, salt(hotkey, files))
    }

    fn subject(&self, state: &str) -> String {
        ids::hash(&[state, &self.entrant, &self.origin.block.unwrap_or(0).to_string()])
    }

    fn parse(hotkey: &str, text: &str, block: u64) -> Option<Self> {
        let (place, salt) = text.strip_prefix(PREFIX)?.strip_prefix('|')?.split_once('|')?;
        let (repo, revision) = place.split_once('@')?;
        let origin = Origin { repo: repo.into(), revision: revision.into(), block: Some(block) };
        Some(Self { entrant: hotkey.into(), origin, salt: salt.into() })
    }
}

/// While a repository is private, only its owner can make this, so a commitment cannot be copied.
fn salt(hotkey: &str, files: &[Listed]) -> String {
    let files = BTreeMap::from_iter(files.iter().map(|file| (&*file.path, &*file.oid)));
    let fields = [hotkey].into_iter().chain(files.into_iter().flat_map(<[_; 2]>::from));
    ids::hash(&Vec::from_iter(fields))
}

/// An entry's files at a pinned revision. The inner error is why they cannot be one.
pub async fn list_entry(
    hub: &dyn Hub,
    place: &Ref,
    most_mib: u64,
) -> Result<Option<Result<Vec<Listed>, String>>, Outage> {
    let repo = Repo::Model(&place.repo);
    if hub.pin(repo, &place.revision).await?.is_none() {
        return Ok(None);
    }
    let mut files = match hub.list(repo, &place.revision, MAX_LISTED).await? {
        Got::Found(files) => files,
        Got::Absent => return Ok(None),
        Got::TooLarge => {
            return Ok(Some(Err(format!("it has over {MAX_LISTED} files and folders"))));
        }
    };
    files.retain(|file| !FURNITURE.contains(&&*file.path));
    let bytes = files.iter().fold(0_u64, |sum, file| sum.saturating_add(file.bytes));
    Ok(Some(match files.iter().all(Listed::is_plain) {
        false => Err("one of its files has an impossible name".into()),
        true if files.is_empty() => Err("it holds no files".into()),
        true if bytes > most_mib << 20 => Err(format!("it is over the limit of {most_mib} MiB")),
        true => Ok(files),
    }))
}

impl Gate<'_> {
    /// Each hotkey's newest pledge, oldest first, unless it has been answered. That of a hotkey with an
    /// open entry waits for its verdict.
    pub async fn waiting(&self, board: &dyn Board) -> Result<Vec<Pledge>, Outage> {
        let pruned = || Outage("the node lacks the state of its own finalized block".into());
        let miners = board.miners(board.height().await?).await?.ok_or_else(pruned)?;
        let state = self.arena.state().map_err(Outage::of)?;
        let newest = miners
            .iter()
            .filter(|miner| state.entry_of(&miner.hotkey).is_none())
            .filter_map(|miner| {
                let answered = state.outside.answered.get(&miner.hotkey);
                let said = miner
                    .reveals
                    .iter()
                    .chain(&miner.plain)
                    .filter(|said| answered.is_none_or(|last| said.block > *last));
                said.filter_map(|said| Pledge::parse(&miner.hotkey, &said.text, said.block))
                    .max_by_key(|pledge| pledge.origin.block)
            });
        let mut pledges = Vec::from_iter(newest);
        pledges.sort_by_key(|pledge| pledge.origin.block);
        pledges.truncate(MAX_OPEN_ENTRIES.saturating_sub(state.queue.len()));
        Ok(pledges)
    }

    /// Downloads the entry into `folder`.
    pub async fn fetch(
        &self,
        pledge: &Pledge,
        most_mib: u64,
        folder: &Path,
    ) -> Result<Fetched, Outage> {
        let place = match Ref::new(&pledge.origin.repo, &pledge.origin.revision) {
            Ok(place) => place,
            Err(error) => return Ok(Fetched::Refused(error.to_string())),
        };
        let listed = list_entry(self.hub, &place, most_mib).await?;
        let is_gone = self.has_lasted(&pledge.subject("absent"), listed.is_none())?;
        Ok(match listed {
            None if is_gone => Fetched::Refused("it is not public on the Hub".into()),
            None => Fetched::NotYet,
            Some(Err(reason)) => Fetched::Refused(reason),
            Some(Ok(files)) if salt(&pledge.entrant, &files) != pledge.salt => {
                Fetched::Refused("its commitment is not of these files and this hotkey".into())
            }
            Some(Ok(files)) => {
                hub::fetch(self.hub, Repo::Model(&place.repo), &place.revision, &files, folder)
                    .await
                    .map(|()| Fetched::Whole)?
            }
        })
    }

    /// For a pledge that has just failed. Later ones wait, so that no copy gets in before it, unless it
    /// has long failed while the Hub works.
    pub async fn may_pass_over(&self, pledge: &Pledge) -> Result<bool, Outage> {
        self.hub.control().await.and_then(|()| self.has_lasted(&pledge.subject("failing"), true))
    }

    pub fn refuse(&self, pledge: &Pledge, reason: &str) -> Result<(), ArenaError> {
        let (entrant, origin) = (pledge.entrant.clone(), pledge.origin.clone());
        let reason = reason.chars().take(MAX_REASON_CHARACTERS).collect();
        self.arena.write(|session| session.record(&Act::Refusal { entrant, origin, reason }))
    }

    /// Unseats each champion whose revision has left the Hub.
    pub async fn patrol(&self) -> Result<(), Outage> {
        let (state, mut outcome) = (self.arena.state().map_err(Outage::of)?, Ok(()));
        let seats = state.seats().0;
        let champions = state.reign.line().iter().map(|champion| &champion.submission);
        // Oldest first, so that a throne is not left to a champion who is gone too.
        for champion in champions
            .filter(|each| each.is_hosted && seats.iter().any(|seat| seat.party == each.party))
            .rev()
        {
            let (party, Ref { key, repo, revision }) = (&champion.party, &champion.party.id);
            let pinned = self.hub.pin(Repo::Model(repo), revision).await;
            match pinned.and_then(|pinned| self.has_lasted(key, pinned.is_none())) {
                Ok(true) => {}
                kept => {
                    outcome = outcome.and(kept.map(drop));
                    continue;
                }
            }
            let reason = format!("{repo}@{revision} is no longer public on the Hub");
            let unseated = self.arena.write(|session| {
                match session
                    .state
                    .reign
                    .line()
                    .iter()
                    .position(|each| each.submission.party == *party)
                {
                    Some(0) => session.record(&Act::Vacate { reason }),
                    Some(_) => session.record(&Act::Retire { key: key.clone(), reason }),
                    None => Ok(()),
                }
            });
            unseated.map_err(Outage::of)?;
        }
        outcome
    }

    /// Whether `subject` has been so at every look, for long enough. One look that finds it otherwise
    /// starts the count again.
    fn has_lasted(&self, subject: &str, is_so: bool) -> Result<bool, Outage> {
        let path = self.arena.private("absences").join(subject);
        let noted = fs::read(&path)
            .ok()
            .and_then(|bytes| serde_json::from_slice::<(u64, u32)>(&bytes).ok());
        let (since, count) =
            noted.map_or((now(), 1), |(since, count)| (since, count.saturating_add(1)));
        let has_lasted =
            is_so && count >= CONFIRMATIONS && now().saturating_sub(since) >= self.absence_seconds;
        let kept = if is_so {
            durable::write_private(&path, format!("[{since},{count}]").as_bytes())
        } else {
            durable::remove(&path)
        };
        kept.map(|()| has_lasted)
            .map_err(|error| Outage(format!("cannot write {}: {error}", path.display())))
    }
}
