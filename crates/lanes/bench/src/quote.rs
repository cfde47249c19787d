//! A proof's quote: making one, and deciding whether to believe one.

use std::path::PathBuf;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use dethrone_attest::collateral::Collateral;
use dethrone_attest::guest::{GuestAgent, GuestError, TsmReport};
use dethrone_attest::{ACCEPTED_STATUSES, Boot, Genuine, Registers, ReportData};
use dethrone_rules::{canonical, ids};
use ed25519_dalek::{Signature, Signer, SigningKey};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::score::{Reason, Rejection};

const HARDWARE: &str = "tdx:";

/// Its secret is public, so its quotes only exercise the protocol.
static DEVELOPMENT_KEY: LazyLock<SigningKey> = LazyLock::new(|| {
    SigningKey::from_bytes(&Sha256::digest("koth-stage1-mock-vendor-root").into())
});

/// A platform's signed statement that a proof came from a run on it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Quote {
    /// The measurement of the suite and runtime, which must match the proof's.
    pub measurement: String,
    /// The hash of the proof without its quote, in hex.
    pub report_data: String,
    /// Either `tdx:` and a hardware quote in base64, or a development signature in hex.
    pub platform_sig: String,
    /// The VM's log of boot events. Only dstack gives one, as its RTMR3 differs for each instance.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub event_log: Option<String>,
}

/// Where a miner's quotes come from.
pub enum Platform {
    /// Linux's configfs-tsm, with the folder of its reports.
    Tsm(PathBuf),
    /// The guest agent of a dstack VM.
    Dstack(GuestAgent),
    /// A signing key whose secret is public. Its quotes are for rehearsals, and prove nothing.
    Development,
}

/// The VM images and platform states from which a hardware quote is accepted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Trust {
    /// The approved VM images. With none, every hardware quote is refused.
    pub images: Vec<Image>,
    /// The accepted statuses of the platform's trusted computing base (TCB), such as `UpToDate`.
    pub tcb_accept: Vec<String>,
}

/// The measurements, in hex, of a VM image that holds the runtime.
///
/// Exactly one of `rt_mr3` and `compose_hash` must be set.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Image {
    /// The MRTD register, which measures the VM's initial memory.
    pub mr_td: String,
    /// The RTMR1 register, which measures the kernel.
    pub rt_mr1: String,
    /// The RTMR2 register, which measures the kernel's command line and initial file system.
    pub rt_mr2: String,
    /// The RTMR3 register, for an image on which it is the same in every instance.
    pub rt_mr3: Option<String>,
    /// Under dstack, the hash of the app's compose file, which the event log must show.
    pub compose_hash: Option<String>,
}

impl Platform {
    /// Makes a quote of `report_data`, which is a proof's hash in hex.
    pub async fn quote(&self, measurement: &str, report_data: &str) -> Result<Quote, GuestError> {
        let mut quote = Quote {
            measurement: measurement.into(),
            report_data: report_data.into(),
            platform_sig: String::new(),
            event_log: None,
        };
        let padded = padded(report_data);
        let hardware = |bytes| HARDWARE.to_owned() + &BASE64_STANDARD.encode(bytes);
        quote.platform_sig = match self {
            Self::Tsm(reports) => hardware(TsmReport::create(reports)?.quote(&padded)?),
            Self::Dstack(agent) => {
                let quoted = agent.quote(&padded).await?;
                quote.event_log = Some(quoted.event_log);
                hardware(quoted.quote)
            }
            Self::Development => hex::encode(DEVELOPMENT_KEY.sign(&quote.signed()).to_bytes()),
        };
        Ok(quote)
    }
}

impl Quote {
    /// The bytes of the hardware quote, if this has the form of a TDX quote. They are not verified.
    pub fn hardware(&self) -> Option<Vec<u8>> {
        let bytes = BASE64_STANDARD.decode(self.platform_sig.strip_prefix(HARDWARE)?).ok()?;
        Registers::claimed(&bytes).map(|_| bytes)
    }

    /// Whether a trusted platform vouches for its `report_data`. `at` is in Unix seconds.
    pub fn check(
        &self,
        trust: &Trust,
        enforce: bool,
        collateral: Option<&Collateral>,
        at: u64,
    ) -> Result<(), Rejection> {
        let bad = |why: &str| Reason::BadPlatformQuote.because(why);
        if !self.platform_sig.starts_with(HARDWARE) {
            if enforce {
                return Err(Reason::MockQuoteRejected.because("this arena takes only TDX quotes"));
            }
            let signature = hex::decode(&self.platform_sig).unwrap_or_default();
            let verified = Signature::from_slice(&signature)
                .and_then(|signature| DEVELOPMENT_KEY.verify(&self.signed(), &signature));
            return verified.map_err(|_| bad("its development signature is wrong"));
        }
        let bytes = self.hardware().ok_or_else(|| bad("it is not a TDX quote in base64"))?;
        let unapproved =
            || Reason::UnapprovedRuntime.because("its VM image is not an approved one");
        if trust.images.is_empty() {
            return Err(unapproved());
        }
        let collateral = collateral.ok_or_else(|| bad("it has no collateral"))?;
        let genuine =
            Genuine::verify(&bytes, collateral, at).map_err(|error| bad(&error.to_string()))?;
        let registers = genuine.registers().ok_or_else(|| bad("it is not from TDX"))?;
        if !trust.tcb_accept.iter().any(|status| status == genuine.status()) {
            let reason = Reason::Tcb(snake_case(genuine.status()));
            Err(reason.because("its platform's TCB status is not accepted. Patch the host"))
        } else if !trust.images.iter().any(|image| image.is(registers, self.event_log.as_deref())) {
            Err(unapproved())
        } else if registers.report_data != padded(&self.report_data) {
            Err(Reason::ReportDataMismatch.because("the hardware quoted other data"))
        } else {
            Ok(())
        }
    }

    fn signed(&self) -> Vec<u8> {
        let signed = json!({"measurement": self.measurement, "report_data": self.report_data});
        canonical::of_value(&signed).into_bytes()
    }
}

impl Trust {
    pub(crate) fn check(&self, enforce: bool) -> Result<(), String> {
        let is_hex = |text: &str, digits| ids::is_hex(&text.to_ascii_lowercase(), digits);
        let has_rtmrs = |image: &Image| {
            let last = match (&image.rt_mr3, &image.compose_hash) {
                (Some(register), None) => is_hex(register, 96),
                (None, Some(hash)) => is_hex(hash, 64),
                _ => false,
            };
            last && is_hex(&image.rt_mr1, 96) && is_hex(&image.rt_mr2, 96)
        };
        let lacks_mrtd = self.images.iter().any(|image| !is_hex(&image.mr_td, 96));
        Err(if lacks_mrtd || (enforce && self.images.is_empty()) {
            "no_approved_mrtd: trust.images needs each approved VM image's mr_td, as 96 hex digits"
        } else if !self.images.iter().all(has_rtmrs) {
            "no_approved_rtmr: each image needs rt_mr1, rt_mr2, and either rt_mr3 or compose_hash, in hex"
        } else if self.tcb_accept.is_empty() {
            "no_tcb_policy: trust.tcb_accept needs a status, such as UpToDate"
        } else {
            return Ok(());
        }
        .into())
    }
}

impl Default for Trust {
    fn default() -> Self {
        Self { images: Vec::new(), tcb_accept: ACCEPTED_STATUSES.map(String::from).into() }
    }
}

impl Image {
    fn is(&self, registers: &Registers, event_log: Option<&str>) -> bool {
        let same =
            |approved: &str, found: &[u8]| approved.eq_ignore_ascii_case(&hex::encode(found));
        let booted = |hash: &String| {
            let boot = event_log.and_then(|log| Boot::replay(log, registers).ok());
            boot.is_some_and(|boot| same(hash, &boot.compose_hash))
        };
        let image = &registers.os_image;
        same(&self.mr_td, &image.mr_td)
            && same(&self.rt_mr1, &image.rt_mr1)
            && same(&self.rt_mr2, &image.rt_mr2)
            && self.rt_mr3.as_ref().is_none_or(|approved| same(approved, &registers.rt_mr3))
            && self.compose_hash.as_ref().is_none_or(booted)
    }
}

/// The digest, then zeros. For what is no digest, data that no proof's hash pads to.
fn padded(report_data: &str) -> ReportData {
    let mut data = [0; 64];
    hex::decode_to_slice(report_data, &mut data[..32]).map_or([0xff; 64], |()| data)
}

/// `SWHardeningNeeded` becomes `sw_hardening_needed`.
fn snake_case(status: &str) -> String {
    let words = status.replace("SW", "Sw").replace("TD", "Td");
    let spell = |letter: char| {
        letter.is_ascii_uppercase().then_some('_').into_iter().chain([letter.to_ascii_lowercase()])
    };
    words.chars().flat_map(spell).skip(1).collect()
}
