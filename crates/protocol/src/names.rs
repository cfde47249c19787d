//! Entrants' names, the keys that they belong to, and what those keys sign.

use dethrone_ledger::{PublicKey, SigningKey};
use serde::{Deserialize, Serialize};

use crate::admission::NotAdmitted;
use crate::state::State;
use crate::time::Time;

/// What is on record about one entrant's name.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Name {
    /// The name as it was first written.
    pub spelling: String,
    /// The public key that it belongs to. A name that only the operator or a chain has used has none.
    pub key: Option<String>,
    /// When it was first used.
    pub since: Time,
    /// Whether the operator has banned it.
    pub is_banned: bool,
    /// How many duels it has lost in a row.
    pub losses: u32,
    /// When it lost the last of them.
    pub lost_at: Time,
    /// The last entry or withdrawal that its key signed.
    pub last_signed: Option<SignedRecord>,
}

/// A record that carries an entrant's signature.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SignedRecord {
    /// The record's number.
    pub seq: u64,
    /// The signature, in base64.
    pub signature: String,
}

/// Who sent an entry.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sender {
    /// The operator, on whose word alone it is this entrant's.
    Operator,
    /// The entrant, who signed it.
    Entrant(EntrantSignature),
}

/// An entrant's signature of one [`Statement`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EntrantSignature {
    /// The public key of the ledger that it is meant for.
    pub arena: String,
    /// The entrant's public key.
    pub key: String,
    /// How many records that ledger had. It cannot be used once a later one carries the same name's signature.
    pub as_of: u64,
    /// The signature, in base64.
    pub signature: String,
}

/// What an entrant can sign for the ledger.
#[derive(Debug, Clone, Copy)]
pub enum Statement<'a> {
    /// The name is this key's.
    Register,
    /// The entry with this digest is entered.
    Enter(&'a str),
    /// The open entry with this digest is withdrawn.
    Withdraw(&'a str),
}

impl EntrantSignature {
    /// Signs `statement` as `entrant`, for the ledger of `arena` when it has `as_of` records.
    pub fn new(
        key: &SigningKey,
        arena: &PublicKey,
        entrant: &str,
        statement: Statement,
        as_of: u64,
    ) -> Self {
        let unsigned = Self {
            arena: arena.to_string(),
            key: key.public().to_string(),
            as_of,
            signature: String::new(),
        };
        let (domain, text) = unsigned.message(entrant, statement);
        Self { signature: key.sign(domain, &text), ..unsigned }
    }

    /// Whether its key really signed `statement` as `entrant`.
    pub fn is_of(&self, entrant: &str, statement: Statement) -> bool {
        let (domain, text) = self.message(entrant, statement);
        let is_signer = |key: PublicKey| {
            key.to_string() == self.key && key.has_signed(domain, &text, &self.signature)
        };
        self.key.parse().is_ok_and(is_signer)
    }

    fn message(&self, entrant: &str, statement: Statement) -> (&'static str, String) {
        let (domain, digest) = match statement {
            Statement::Register => ("dethrone-register/1", ""),
            Statement::Enter(digest) => ("dethrone-entry/1", digest),
            Statement::Withdraw(digest) => ("dethrone-withdrawal/1", digest),
        };
        (domain, format!("{}|{entrant}|{digest}|{}", self.arena, self.as_of))
    }
}

impl Sender {
    /// The entrant's signature, if the entrant sent it.
    pub fn signature(&self) -> Option<&EntrantSignature> {
        if let Self::Entrant(signature) = self { Some(signature) } else { None }
    }
}

impl State {
    /// What is on record about this name, in any letter case.
    pub fn name(&self, entrant: &str) -> Option<&Name> {
        self.names.get(&entrant.to_ascii_lowercase())
    }

    /// Checks that the holder of `key` may act as `entrant`, or take that name if it is new.
    ///
    /// With no key, it is the operator or a chain that acts.
    pub fn admits_sender(&self, entrant: &str, key: Option<&str>) -> Result<(), NotAdmitted> {
        let name = self.name(entrant);
        if key.is_some_and(|key| self.banned_keys.contains(key))
            && !name.is_some_and(|name| name.is_banned)
        {
            return Err(NotAdmitted::BannedKey);
        }
        let Some(name) = name else { return Ok(()) };
        let spelling = name.spelling.clone();
        match (name.key.as_deref(), key) {
            (own, _) if own.is_some() && own != key => Err(NotAdmitted::Bound(spelling)),
            _ if name.is_banned => Err(NotAdmitted::Banned(spelling)),
            (None, Some(_)) => Err(NotAdmitted::Unbound(spelling)),
            (Some(_), _) if spelling != entrant => Err(NotAdmitted::Misspelled(spelling)),
            _ => Ok(()),
        }
    }

    /// The record that already carries this signature, if it is the last that its name signed.
    pub fn record_signed(&self, entrant: &str, signed: &EntrantSignature) -> Option<u64> {
        let last = self.name(entrant)?.last_signed.as_ref()?;
        (last.signature == signed.signature).then_some(last.seq)
    }

    /// Whether a signature is recent enough to go in the next record.
    pub fn is_current(&self, entrant: &str, signed: &EntrantSignature) -> bool {
        let last = self.name(entrant).and_then(|name| name.last_signed.as_ref());
        (last.map_or(0, |last| last.seq)..=self.seq).contains(&signed.as_of)
    }
}
