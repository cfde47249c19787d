//! Taking an entry: screening it, freezing its bytes and queueing it.

use dethrone_attest::seal::RoomKey;
use dethrone_bundle::screen::{Finding, NEAR_COPY, Severity};
use dethrone_bundle::{AttachedFile, Bundle, SEAL};
use dethrone_ledger::PublicKey;
use dethrone_protocol::{Action, NewEntry, Origin};
use dethrone_rules::ids::{Ref, Sha256};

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
    /// The key that entrants are now told to seal to.
    pub room_key: Option<RoomKey>,
    /// The key that may reseal it.
    pub owner: Option<PublicKey>,
    /// Where it is on the Hub, if it came from there.
    pub origin: Option<Origin>,
    /// A block that is still to come, for a contract whose entropy is a block's.
    pub next_block: Option<u64>,
}

/// What became of an [`Offer`].
#[derive(Debug)]
pub enum Admission {
    /// It is in the queue.
    Queued {
        /// The hash of its files.
        digest: String,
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
            room_key: None,
            owner: None,
            origin: None,
            next_block: None,
        }
    }
}

impl Arena {
    /// Screens an entry, freezes its bytes and queues it.
    ///
    /// `screen` is given the King. The bytes that are queued are the offer's, whatever becomes of
    /// the folder that they were read from.
    pub fn submit(
        &self,
        offer: Offer,
        screen: impl FnOnce(Option<Bundle>) -> Vec<Finding>,
    ) -> Result<Admission, ArenaError> {
        let staged = self.stage(offer.attached)?;
        let Offer {
            entrant,
            mut bundle,
            fingerprint,
            is_data,
            room_key,
            owner,
            origin,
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
            if let Err(reason) = transaction.state.admits(entrant, &fingerprint) {
                return Ok(Admission::Refused(reason.to_string()));
            }
            let key = origin
                .as_ref()
                .and_then(|origin| Ref::new(&origin.repo, &origin.revision).ok())
                .map(|id| id.key);
            if key.is_some_and(|key| transaction.state.entry(&key).is_some()) {
                return Ok(Admission::Refused("that revision is in the queue already".into()));
            }
            let king = transaction.state.king();
            // An empty throne is about to go to the first entry, whose source is not public yet.
            let heir = king.or(transaction.state.next().map(|entry| &entry.submission));
            let mut findings = screen(heir.map(|king| self.bundle(king)).transpose()?);
            findings.retain(|finding| king.is_some() || finding.rule != NEAR_COPY);
            if findings.iter().any(|finding| finding.severity == Severity::Reject) {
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
                review,
                commitment,
                origin,
            }))?;
            if let Some((block, entry)) = next_block.zip(transaction.state.queue.last()) {
                transaction.schedule(entry.key().clone(), block)?;
            }
            let ahead = transaction
                .state
                .serving_order()
                .take_while(|entry| entry.submission.party.digest != digest)
                .count();
            Ok(Admission::Queued { digest, place: ahead + 1, findings })
        })
    }
}
