//! Entries that hotkeys commit on a chain and publish on the Hub, and champions that leave the Hub.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use dethrone_arena::{Arena, ArenaError};
use dethrone_chain::hub::{self, HUB_DEFAULT_FILES, Hub, Listed, Repo};
use dethrone_chain::{Board, Lookup, Outage, now};
use dethrone_ledger::durable;
use dethrone_protocol::{Action, MAX_OPEN_ENTRIES, MAX_REASON_CHARACTERS, Origin};
use dethrone_rules::ids::{self, Ref};

const PREFIX: &str = "dethrone1";

/// Files and folders, which is above what any lane takes.
const MAX_LISTED: usize = 2000;

/// How many times the Hub must say that something is absent.
const CONFIRMATIONS: u32 = 3;

/// A commitment to enter a duel: `dethrone1|OWNER/NAME@REVISION|SALT`.
#[derive(Debug, Clone)]
pub struct EntryCommitment {
    /// The hotkey that made it.
    pub entrant: String,
    /// Where the entry is, and the block of the commitment.
    pub origin: Origin,
    salt: String,
}

/// Takes an arena's entries from a chain and the Hub.
pub struct ChainIntake<'a> {
    /// The arena that is entered.
    pub arena: &'a Arena,
    /// Where entries' files are.
    pub hub: &'a dyn Hub,
    /// How long the confirmations of an absence must span.
    pub absence_seconds: u64,
}

/// How the download of a committed entry ended.
pub enum Fetched {
    /// All of its files are here.
    Whole,
    /// It is not public, but may soon be.
    NotYet,
    /// It can never be an entry, for this reason.
    Refused(String),
}

impl EntryCommitment {
    /// The text that `hotkey` commits, to enter these files.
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
    let files: BTreeMap<_, _> = files.iter().map(|file| (&*file.path, &*file.oid)).collect();
    let fields = [hotkey].into_iter().chain(files.into_iter().flat_map(<[_; 2]>::from));
    ids::hash(&Vec::from_iter(fields))
}

/// What the Hub has at an entry's address.
pub enum Listing {
    /// These files.
    Files(Vec<Listed>),
    /// Nothing that is public.
    Absent,
    /// Files that cannot be an entry, for this reason.
    Refused(String),
}

/// Lists an entry's files at a pinned revision.
pub async fn list_entry(hub: &dyn Hub, place: &Ref, most_mib: u64) -> Result<Listing, Outage> {
    let repo = Repo::Model(&place.repo);
    if hub.pin(repo, &place.revision).await?.is_none() {
        return Ok(Listing::Absent);
    }
    let mut files = match hub.list(repo, &place.revision, MAX_LISTED).await? {
        Lookup::Found(files) => files,
        Lookup::Absent => return Ok(Listing::Absent),
        Lookup::TooLarge => {
            return Ok(Listing::Refused(format!("it has over {MAX_LISTED} files and folders")));
        }
    };
    files.retain(|file| !HUB_DEFAULT_FILES.contains(&&*file.path));
    let bytes = files.iter().fold(0_u64, |sum, file| sum.saturating_add(file.bytes));
    Ok(match files.iter().all(Listed::is_plain) {
        false => Listing::Refused("one of its files has an impossible name".into()),
        true if files.is_empty() => Listing::Refused("it holds no files".into()),
        true if bytes > most_mib << 20 => {
            Listing::Refused(format!("it is over the limit of {most_mib} MiB"))
        }
        true => Listing::Files(files),
    })
}

impl ChainIntake<'_> {
    /// Each hotkey's newest commitment, oldest first, unless it has been answered. That of a hotkey with an
    /// open entry waits for its verdict.
    pub async fn waiting(&self, board: &dyn Board) -> Result<Vec<EntryCommitment>, Outage> {
        let pruned = || Outage("the node lacks the state of its own finalized block".into());
        let miners = board.miners(board.height().await?).await?.ok_or_else(pruned)?;
        let state = self.arena.state().map_err(Outage::of)?;
        let newest = miners
            .iter()
            .filter(|miner| state.entry_of(&miner.hotkey).is_none())
            .filter_map(|miner| {
                let answered = state.last_answered(&miner.hotkey);
                let committed = miner
                    .reveals
                    .iter()
                    .chain(&miner.plain)
                    .filter(|committed| answered.is_none_or(|last| committed.block > last));
                committed
                    .filter_map(|committed| {
                        EntryCommitment::parse(&miner.hotkey, &committed.text, committed.block)
                    })
                    .max_by_key(|commitment| commitment.origin.block)
            });
        let mut commitments = Vec::from_iter(newest);
        commitments.sort_by_key(|commitment| commitment.origin.block);
        commitments.truncate(MAX_OPEN_ENTRIES.saturating_sub(state.queue.len()));
        Ok(commitments)
    }

    /// Downloads the entry into `folder`.
    pub async fn fetch(
        &self,
        commitment: &EntryCommitment,
        most_mib: u64,
        folder: &Path,
    ) -> Result<Fetched, Outage> {
        let place = match Ref::new(&commitment.origin.repo, &commitment.origin.revision) {
            Ok(place) => place,
            Err(error) => return Ok(Fetched::Refused(error.to_string())),
        };
        let listed = list_entry(self.hub, &place, most_mib).await?;
        let is_gone =
            self.has_lasted(&commitment.subject("absent"), matches!(listed, Listing::Absent))?;
        Ok(match listed {
            Listing::Absent if is_gone => Fetched::Refused("it is not public on the Hub".into()),
            Listing::Absent => Fetched::NotYet,
            Listing::Refused(reason) => Fetched::Refused(reason),
            Listing::Files(files) if salt(&commitment.entrant, &files) != commitment.salt => {
                Fetched::Refused("its commitment is not of these files and this hotkey".into())
            }
            Listing::Files(files) => {
                hub::fetch(self.hub, Repo::Model(&place.repo), &place.revision, &files, folder)
                    .await
                    .map(|()| Fetched::Whole)?
            }
        })
    }

    /// Whether later commitments may go before this one, which has just failed. They wait, so that no
    /// copy gets in first, unless it has long failed while the Hub works.
    pub async fn may_pass_over(&self, commitment: &EntryCommitment) -> Result<bool, Outage> {
        self.hub
            .control()
            .await
            .and_then(|()| self.has_lasted(&commitment.subject("failing"), true))
    }

    /// Records that a commitment is refused, for good.
    pub fn refuse(&self, commitment: &EntryCommitment, reason: &str) -> Result<(), ArenaError> {
        let entrant = commitment.entrant.clone();
        let origin = commitment.origin.clone();
        let reason = reason.chars().take(MAX_REASON_CHARACTERS).collect();
        self.arena
            .write(|transaction| transaction.record(&Action::Refusal { entrant, origin, reason }))
    }

    /// Unseats each champion whose revision has left the Hub.
    pub async fn remove_unpublished_champions(&self) -> Result<(), Outage> {
        let state = self.arena.state().map_err(Outage::of)?;
        let mut outcome = Ok(());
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
            let unseated = self.arena.write(|transaction| {
                match transaction
                    .state
                    .reign
                    .line()
                    .iter()
                    .position(|each| each.submission.party == *party)
                {
                    Some(0) => transaction.record(&Action::Vacate { reason }),
                    Some(_) => transaction.record(&Action::Retire { key: key.clone(), reason }),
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
