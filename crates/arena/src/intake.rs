//! Taking an entry: screening it, freezing its bytes and queueing it.

use dethrone_attest::seal::RoomKey;
use dethrone_bundle::screen::{Finding, NEAR_COPY};
use dethrone_bundle::{AttachedFile, Bundle, SEAL};
use dethrone_ledger::PublicKey;
use dethrone_protocol::{
    Action, Contract, Crowned, NewEntry, NotAdmitted, Origin, Sender, State, Time,
};
use dethrone_rules::ids::{Ref, Sha256};

use crate::transaction::now;
use crate::{Arena, ArenaError};

/// An entry that asks for a place in the queue.
pub struct Offer<'a> {
    /// Whose it is.
    pub entrant: &'a str,
    /// Its files, with its seal if it has one.
    pub bundle: Bundle,
    /// The large files that the bundle lists.
    pub attached: &'a [AttachedFile],
    /// The lane's hash of whatever makes it this entry and no other.
    pub fingerprint: String,
    /// Whether it holds no code.
    pub is_data: bool,
    /// Whether it is the operator's baseline, which is never paid.
    pub is_baseline: bool,
    /// Whether the rule that it will meet bounds luck, so that a near copy need wait for nobody.
    pub plays_near_copies: bool,
    /// The key that entrants are now told to seal to.
    pub room_key: Option<RoomKey>,
    /// The key that may reseal it.
    pub owner: Option<PublicKey>,
    /// Where it is on the Hub, if it came from there.
    pub origin: Option<Origin>,
    /// Who sends it, unless it was committed on a chain.
    pub sent_by: Option<Sender>,
    /// When its upload was acknowledged, if it was uploaded.
    pub received: Option<Time>,
    /// A block that is still to come, for a contract whose entropy is a block's.
    pub next_block: Option<u64>,
}

/// A champion's files, which an entry must not copy.
pub struct Original {
    /// Whose they are, as in "the King's".
    pub whose: String,
    /// The files, without any attachment.
    pub bundle: Bundle,
}

/// What became of an [`Offer`].
#[derive(Debug)]
pub enum Admission {
    /// It is in the queue.
    Queued {
        /// The hash of its files.
        digest: String,
        /// The record that queued it.
        seq: u64,
        /// Its place, from 1.
        place: usize,
        /// What screening found. With any, it waits for approval.
        findings: Vec<Finding>,
    },
    /// Screening rejected it.
    Rejected(Vec<Finding>),
    /// The queue's own rules refuse it, for this reason.
    Refused(String),
}

impl Offer<'_> {
    /// An offer of code with no attachment, seal or owner.
    pub fn plain(entrant: &str, bundle: Bundle, fingerprint: String) -> Offer<'_> {
        Offer {
            entrant,
            bundle,
            attached: &[],
            fingerprint,
            is_data: false,
            is_baseline: false,
            plays_near_copies: false,
            room_key: None,
            owner: None,
            origin: None,
            sent_by: Some(Sender::Operator),
            received: None,
            next_block: None,
        }
    }
}

impl Arena {
    /// Screens an entry, freezes its bytes and queues it.
    ///
    /// `screen` is given every champion so far. The bytes that are queued are the offer's, whatever becomes of
    /// the folder that they were read from.
    pub fn submit(
        &self,
        offer: Offer,
        screen: impl FnOnce(&[Original]) -> Vec<Finding>,
    ) -> Result<Admission, ArenaError> {
        let staged = self.stage(offer.attached)?;
        let Offer {
            entrant,
            mut bundle,
            fingerprint,
            is_data,
            is_baseline,
            plays_near_copies,
            room_key,
            owner,
            origin,
            sent_by,
            received,
            next_block,
            ..
        } = offer;
        self.write(|transaction| {
            if room_key != transaction.state.room_key() && self.is_running() {
                return Err(ArenaError::Refused(
                    "`dethrone run` has another sealing key than the settings. Restart it first"
                        .into(),
                ));
            }
            self.recall(&mut transaction.state, &fingerprint)?;
            // The clock may have been set back since.
            let received = received.map(|time| time.min(now()));
            let is_in_time = transaction.state.admits_at(received.unwrap_or_else(now));
            if let Err(reason) = is_in_time
                .and_then(|()| admits(&transaction.state, entrant, sent_by.as_ref(), &fingerprint))
            {
                return Ok(Admission::Refused(reason.to_string()));
            }
            let key = origin
                .as_ref()
                .and_then(|origin| Ref::new(&origin.repo, &origin.revision).ok())
                .map(|id| id.key);
            if key.is_some_and(|key| transaction.state.entry(&key).is_some()) {
                return Ok(Admission::Refused("that revision is in the queue already".into()));
            }
            let mut findings = screen(&self.originals(&transaction.state)?);
            // The source of an entry that is about to take an empty throne is not public yet.
            let holds_near_copies = !plays_near_copies && transaction.state.king().is_some();
            findings.retain(|finding| holds_near_copies || finding.rule != NEAR_COPY);
            if findings.iter().any(Finding::rejects) {
                return Ok(Admission::Rejected(findings));
            }
            // Only the rules' names are public, since a finding can quote the source.
            let mut review: Vec<_> =
                findings.iter().map(|finding| finding.rule.to_owned()).collect();
            review.sort();
            review.dedup();
            transaction.freeze_attachments(&staged)?;
            let seal_sha256 = bundle.remove(SEAL).map(|seal| self.freeze(&seal)).transpose()?;
            let bundle_sha256 =
                self.freeze(&bundle.pack().map_err(ArenaError::file("pack", "the entry"))?)?;
            let digest = bundle.digest();
            let commitment = transaction.commitment();
            let entrant = entrant.into();
            transaction.record(&Action::Entry(NewEntry {
                entrant,
                digest: Sha256::new(digest.clone()),
                bundle_sha256,
                seal_sha256,
                room_key,
                owner: owner.map(|owner| owner.to_string()),
                fingerprint: Sha256::new(fingerprint),
                data: is_data,
                baseline: is_baseline,
                review,
                commitment,
                origin,
                sent_by,
                received,
            }))?;
            let seq = transaction.state.queue.last().map_or(0, |entry| entry.seq);
            if let Some((block, entry)) = next_block.zip(transaction.state.queue.last()) {
                transaction.schedule(entry.key().clone(), block)?;
            }
            let ahead = transaction
                .state
                .serving_order()
                .take_while(|entry| entry.submission.party.digest != digest)
                .count();
            Ok(Admission::Queued { digest, seq, place: ahead + 1, findings })
        })
    }

    /// Why the queue would refuse this entry, whatever screening finds. It takes no lock.
    ///
    /// With a `contract`, that is taken to be in force.
    pub fn refusal(
        &self,
        entrant: &str,
        sent_by: Option<&Sender>,
        fingerprint: &str,
        contract: Option<&Contract>,
    ) -> Result<Option<NotAdmitted>, ArenaError> {
        let mut state = self.state()?;
        state.contract = contract.cloned().or(state.contract);
        self.recall(&mut state, fingerprint)?;
        Ok(admits(&state, entrant, sent_by, fingerprint).err())
    }

    /// The King, or the entry that is about to take an empty throne, and then every other champion, newest first.
    fn originals(&self, state: &State) -> Result<Vec<Original>, ArenaError> {
        let king = state.king().or(state.next().map(|entry| &entry.submission));
        let is_king = |hash: &Sha256| king.is_some_and(|king| king.bundle_sha256 == *hash);
        let earlier = state.crowned.iter().rev().filter(|earlier| !is_king(&earlier.bundle_sha256));
        let earlier = earlier.map(|Crowned { entrant, bundle_sha256 }| {
            (format!("that of {entrant}, an earlier champion"), entrant, bundle_sha256)
        });
        let king =
            king.map(|king| ("the King's".to_owned(), &king.party.entrant, &king.bundle_sha256));
        let read = |(whose, entrant, hash): (String, &String, &Sha256)| {
            Ok(Original { whose, bundle: self.unpack(entrant, hash)? })
        };
        king.into_iter().chain(earlier).map(read).collect()
    }
}

fn admits(
    state: &State,
    entrant: &str,
    sent_by: Option<&Sender>,
    fingerprint: &str,
) -> Result<(), NotAdmitted> {
    state.admits_sender(entrant, sent_by.and_then(Sender::signature).map(|signed| &*signed.key))?;
    state.admits(entrant, fingerprint)
}
