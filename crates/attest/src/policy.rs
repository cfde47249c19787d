//! Which rooms are trusted.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::collateral::Collateral;
use crate::{
    AttestError, Boot, Genuine, KeyProvider, OsImage, Registers, ReportData, check_compose,
    development, expect,
};

/// The rooms that a verifier trusts. The default trusts none.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// The rooms that are trusted once a quote proves that they were booted.
    pub approved: Vec<Approved>,
    /// Values of `mr_config_id` that are taken at their word. Any TDX machine can claim one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub trust_room_host: Vec<String>,
    /// Whether the development platform is accepted.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub development: bool,
}

/// One room, from its firmware to its application.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Approved {
    /// The SHA-256 of the room's `app-compose.json`.
    #[serde(with = "hex")]
    pub compose_hash: [u8; 32],
    /// The id by which dstack knows the room's application.
    #[serde(with = "hex")]
    pub app_id: [u8; 20],
    /// The service that the room must get its sealing key from.
    pub key_provider: KeyProvider,
    /// The measurements of the system that the room must boot.
    pub os_image: OsImage,
}

/// The part of a room's reply that says what the room is.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Quoted {
    /// The signed quote, from TDX hardware or from a development key.
    #[serde(with = "hex")]
    pub quote: Vec<u8>,
    /// dstack's log of what it booted, as JSON text.
    #[serde(default)]
    pub event_log: String,
    /// The text of dstack's `app-compose.json`, byte for byte, if the room showed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub app_compose: Option<String>,
}

/// Report data that a trusted room vouches for.
#[derive(Debug, Clone)]
pub struct Attested {
    platform: Platform,
    report_data: ReportData,
}

/// The grounds on which a room's quote was accepted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Platform {
    /// TDX hardware that booted an approved room.
    Approved,
    /// TDX hardware, whose host says what it booted.
    TrustedHost,
    /// A software key, which proves nothing about what ran.
    Development,
}

impl Policy {
    /// Checks that a quote comes from a room that this policy trusts, as of `at` in Unix seconds.
    ///
    /// A hardware quote needs `collateral`. Use [`Attested::binds`] to check what the quote
    /// carries.
    pub fn admit(
        &self,
        quoted: &Quoted,
        collateral: Option<&Collateral>,
        at: u64,
    ) -> Result<Attested, AttestError> {
        if quoted.is_development() {
            if !self.development {
                return Err(AttestError::Development);
            }
            return Ok(Attested {
                platform: Platform::Development,
                report_data: development::open(&quoted.quote)?,
            });
        }
        let genuine =
            Genuine::verify(&quoted.quote, collateral.ok_or(AttestError::NoCollateral)?, at)?;
        let registers = genuine.accepted()?;
        let approved = self.check_boot(registers, &quoted.event_log).and_then(|boot| {
            boot.check_compose(
                quoted
                    .app_compose
                    .as_deref()
                    .ok_or_else(|| AttestError::Compose("was not shown".into()))?,
            )
        });
        let platform = match approved {
            Ok(()) => Platform::Approved,
            Err(_) if self.trusts_host(registers) => Platform::TrustedHost,
            Err(error) if self.approved.is_empty() && !self.trust_room_host.is_empty() => {
                return expect(
                    "the measurement",
                    &registers.measurement(),
                    &self.trust_room_host.join(" or "),
                )
                .and(Err(error));
            }
            Err(error) => return Err(error),
        };
        Ok(Attested { platform, report_data: registers.report_data })
    }

    /// Checks that these registers and this log are those of one approved room, and returns what it
    /// booted.
    pub fn check_boot(&self, registers: &Registers, event_log: &str) -> Result<Boot, AttestError> {
        let boot = Boot::replay(event_log, registers)?;
        boot.check_config_id(&registers.mr_config_id)?;
        let found = Approved::of(registers, &boot).parts();
        let differences = |room: &Approved| {
            Vec::from_iter(
                room.parts().into_iter().zip(&found).filter(|(one, other)| one != *other),
            )
        };
        let nearest = self.approved.iter().map(differences).min_by_key(Vec::len);
        match nearest.as_deref() {
            Some([]) => Ok(boot),
            Some([((what, expected), (_, found)), ..]) => {
                expect(what, found, expected).map(|()| boot)
            }
            None => expect("the number of approved rooms", "0", "at least 1").map(|()| boot),
        }
    }

    fn trusts_host(&self, registers: &Registers) -> bool {
        // Every machine whose host set nothing has a measurement of zeros.
        registers.mr_config_id[0] != 0
            && self
                .trust_room_host
                .iter()
                .any(|trusted| trusted.eq_ignore_ascii_case(&registers.measurement()))
    }
}

impl Approved {
    /// Returns the entry that a policy needs to approve the room with these measurements.
    pub fn of(registers: &Registers, boot: &Boot) -> Self {
        let Boot { compose_hash, app_id, key_provider } = boot.clone();
        Self { compose_hash, app_id, key_provider, os_image: registers.os_image.clone() }
    }

    fn parts(&self) -> [(&'static str, String); 7] {
        let image = &self.os_image;
        let provider = &self.key_provider;
        [
            ("mr_td", hex::encode(image.mr_td)),
            ("rt_mr0", hex::encode(image.rt_mr0)),
            ("rt_mr1", hex::encode(image.rt_mr1)),
            ("rt_mr2", hex::encode(image.rt_mr2)),
            ("the compose hash", hex::encode(self.compose_hash)),
            ("the app id", hex::encode(self.app_id)),
            ("the key provider", format!("{} {}", provider.name, hex::encode(&provider.id))),
        ]
    }
}

impl Boot {
    /// Checks that `text` is the compose file that was booted, and leaves the host no say in what
    /// runs.
    pub fn check_compose(&self, text: &str) -> Result<(), AttestError> {
        expect(
            "the compose file's hash",
            &hex::encode(Sha256::digest(text)),
            &hex::encode(self.compose_hash),
        )?;
        check_compose(text)
    }
}

impl Quoted {
    /// Whether the quote is marked as a development key's. Its signature is not checked here.
    pub fn is_development(&self) -> bool {
        development::is_development(&self.quote)
    }
}

impl Attested {
    /// Returns the grounds on which the quote was accepted.
    pub fn platform(&self) -> Platform {
        self.platform
    }

    /// Checks that the quote carries `expected`, in all 64 bytes.
    pub fn binds(&self, expected: &ReportData) -> Result<(), AttestError> {
        expect("the quote's report data", &hex::encode(self.report_data), &hex::encode(expected))
    }
}

impl Platform {
    /// Describes the platform in a phrase for people to read.
    pub fn label(self) -> &'static str {
        match self {
            Self::Approved => "an approved TDX room",
            Self::TrustedHost => "a TDX room whose host is trusted to say what it runs",
            Self::Development => "a development room, which proves nothing",
        }
    }
}
