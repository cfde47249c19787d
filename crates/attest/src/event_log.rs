//! dstack's log of what it booted, which is believed only as far as it replays to the quote.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha384};
use sha3::Keccak256;

use crate::{AttestError, Registers, expect};

const APPLICATION_REGISTER: u32 = 3;
const RUNTIME_EVENT: u32 = 0x0800_0001;

/// In the order of their numbers in a version 2 `mr_config_id`.
const KEY_PROVIDERS: [&str; 4] = ["none", "local-sgx", "kms", "tpm"];

/// What dstack measured before any application code ran.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Boot {
    /// The SHA-256 of the `app-compose.json` that was booted.
    #[serde(with = "hex")]
    pub compose_hash: [u8; 32],
    /// The id by which dstack knows the application.
    #[serde(with = "hex")]
    pub app_id: [u8; 20],
    /// The service that gives the room its keys.
    pub key_provider: KeyProvider,
}

/// Where the room's sealing key comes from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KeyProvider {
    /// The kind of provider, such as `kms` or `local-sgx`.
    pub name: String,
    /// The bytes that identify this provider among those of its kind.
    #[serde(with = "hex")]
    pub id: Vec<u8>,
}

#[derive(Deserialize)]
struct Event {
    imr: u32,
    event_type: u32,
    event: String,
    event_payload: String,
    version: Option<u32>,
}

impl Boot {
    /// Reads the boot events from dstack's JSON log, after checking that it hashes to RTMR3.
    ///
    /// Each of them must appear exactly once, before `system-ready`.
    pub fn replay(log: &str, registers: &Registers) -> Result<Self, AttestError> {
        let malformed = |problem: String| AttestError::EventLog(problem);
        let events: Vec<Event> = serde_json::from_str(log)
            .map_err(|error| malformed(format!("is malformed: {error}")))?;
        let (mut register, mut replayed) = ([0; 48], Vec::new());
        for (at, event) in
            events.iter().enumerate().filter(|(_, event)| event.imr == APPLICATION_REGISTER)
        {
            let (digest, payload) = event
                .digest()
                .ok_or_else(|| malformed(format!("has an unknown kind of entry at {at}")))?;
            register = Sha384::new_with_prefix(register).chain_update(digest).finalize().into();
            replayed.push((&*event.event, payload));
        }
        expect("the event log's RTMR3", &hex::encode(register), &hex::encode(registers.rt_mr3))?;

        // An application can append anything once the system is ready.
        let ready = replayed.iter().position(|(name, _)| *name == "system-ready").unwrap_or(0);
        let only = |wanted: &str| {
            let mut found = replayed.iter().enumerate().filter(|(_, (name, _))| *name == wanted);
            match (found.next(), found.next()) {
                (Some((at, (_, payload))), None) if at < ready => Ok(&payload[..]),
                _ => Err(malformed(format!("must have exactly one {wanted}, before system-ready"))),
            }
        };
        let misshapen = |name: &str| malformed(format!("has a malformed {name}"));
        Ok(Self {
            compose_hash: only("compose-hash")?
                .try_into()
                .map_err(|_| misshapen("compose-hash"))?,
            app_id: only("app-id")?.try_into().map_err(|_| misshapen("app-id"))?,
            key_provider: serde_json::from_slice(only("key-provider")?)
                .map_err(|_| misshapen("key-provider"))?,
        })
    }

    /// Checks that the host's `mr_config_id` is unset, or agrees with these events.
    ///
    /// Version 3 hashes a document that does not come with a quote, so only its form is checked.
    /// Nothing rests on it: the events themselves are bound to the quote by RTMR3.
    pub fn check_config_id(&self, config_id: &[u8; 48]) -> Result<(), AttestError> {
        let kind = KEY_PROVIDERS.iter().position(|name| *name == self.key_provider.name);
        let hash = match (config_id[0], kind) {
            (0, _) => [0; 32],
            (1, _) => self.compose_hash,
            (2, Some(kind)) => Keccak256::digest(
                [&self.compose_hash[..], &self.app_id, &[kind as u8], &self.key_provider.id]
                    .concat(),
            )
            .into(),
            (3, _) => std::array::from_fn(|at| config_id[1 + at]),
            (version, _) => {
                return expect(
                    "the version of mr_config_id",
                    &version.to_string(),
                    "0, 1, 3, or 2 with a known key provider",
                );
            }
        };
        expect(
            "mr_config_id",
            &hex::encode(config_id),
            &hex::encode([&config_id[..1], &hash, &[0; 15]].concat()),
        )
    }
}

impl Event {
    /// Always recomputed: the entry's own `digest` may be empty, or describe something else.
    fn digest(&self) -> Option<([u8; 48], Vec<u8>)> {
        let payload =
            hex::decode(&self.event_payload).ok().filter(|_| self.event_type == RUNTIME_EVENT)?;
        let hashed = match self.version.unwrap_or(1) {
            // With a colon, part of a payload could pass for part of a name.
            1 if !self.event.contains(':') => {
                [&RUNTIME_EVENT.to_le_bytes()[..], b":", self.event.as_bytes(), b":", &payload]
                    .concat()
            }
            2 => {
                let name = serde_json::to_string(&self.event).ok()?;
                format!(
                    r#"{{"name":{name},"payload":"{}","type":{RUNTIME_EVENT}}}"#,
                    hex::encode(&payload)
                )
                .into()
            }
            _ => return None,
        };
        Some((Sha384::digest(hashed).into(), payload))
    }
}
