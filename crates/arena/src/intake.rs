//! Taking an entry: screening it, freezing its bytes and queueing it.

use dethrone_attest::seal::RoomKey;
use dethrone_bundle::screen::{Finding, NEAR_COPY, Severity};
use dethrone_bundle::{AttachedFile, Bundle, SEAL};
use dethrone_ledger::PublicKey;
use dethrone_rules::ids::Ref;

use crate::{Act, Arena, ArenaError, Origin};

pub struct Offer<'a> {
    pub entrant: &'a str,
    /// With its seal, if it has one.
    pub bundle: Bundle,
    /// The large files that the bundle lists.
    pub attached: &'a [AttachedFile],
    /// The lane's hash of whatever makes it this entry and no other.
    pub fingerprint: String,
    /// Whether it holds no code.
    pub is_data: bool,
    /// The key that entrants are now told to seal to.
    pub room_key: Option<RoomKey>,
    pub owner: Option<PublicKey>,
    pub origin: Option<Origin>,
    /// A block that is still to come, for a contract whose entropy is a block's.
    pub next_block: Option<u64>,
}

#[derive(Debug)]
pub enum Admission {
    /// With findings, it waits for approval.
    Queued {
        digest: String,
        place: usize,
        findings: Vec<Finding>,
    },
    Rejected(Vec<Finding>),
    Refused(String),
}

impl Offer<'_> {
    /// Of code with no attachment, seal or owner.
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
        self.write(|session| {
            if room_key != session.state.room_key() && self.is_running() {
                return Err(ArenaError::Refused(
                    "`dethrone run` has another sealing key than the settings. Restart it first"
                        .into(),
                ));
            }
            self.recall(&mut session.state, &fingerprint)?;
            if let Err(reason) = session.state.admits(entrant, &fingerprint) {
                return Ok(Admission::Refused(reason));
            }
            let key = origin
                .as_ref()
                .and_then(|origin| Ref::new(&origin.repo, &origin.revision).ok())
                .map(|id| id.key);
            if key.is_some_and(|key| session.state.entry(&key).is_some()) {
                return Ok(Admission::Refused("that revision is in the queue already".into()));
            }
            let king = session.state.king();
            // An empty throne is about to go to the first entry, whose source is not public yet.
            let heir = king.or(session.state.next().map(|entry| &entry.submission));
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
            session.freeze_attachments(&staged)?;
            let seal_sha256 = bundle.remove(SEAL).map(|seal| self.freeze(&seal)).transpose()?;
            let bundle_sha256 =
                self.freeze(&bundle.pack().map_err(ArenaError::file("pack", "the entry"))?)?;
            let (digest, commitment) = (bundle.digest(), session.commitment());
            let entrant = entrant.into();
            session.record(&Act::Entry {
                entrant,
                digest: digest.clone(),
                bundle_sha256,
                seal_sha256,
                room_key,
                owner: owner.map(|owner| owner.to_string()),
                fingerprint,
                data: is_data,
                review,
                commitment,
                origin,
            })?;
            if let Some((block, entry)) = next_block.zip(session.state.queue.last()) {
                session.schedule(entry.key().into(), block)?;
            }
            let ahead = session
                .state
                .serving_order()
                .take_while(|entry| entry.submission.party.digest != digest)
                .count();
            Ok(Admission::Queued { digest, place: ahead + 1, findings })
        })
    }
}
