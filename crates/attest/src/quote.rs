//! Whether Intel vouches for a quote, and what it measures.

use dcap_qvl::quote::{Quote, TDReport10};
use serde::{Deserialize, Serialize};

use crate::collateral::Collateral;
use crate::{AttestError, ReportData};

/// The patch statuses that a room's platform may have.
///
/// They need a check of their own, since `dcap-qvl` returns every status but `Revoked` as a
/// success.
pub const ACCEPTED_STATUSES: [&str; 2] = ["UpToDate", "SWHardeningNeeded"];

/// A quote whose signatures, revocation lists, dates and attributes all passed. Debugging is off.
#[derive(Debug, Clone)]
pub struct Genuine {
    status: String,
    advisory_ids: Vec<String>,
    /// Nothing for SGX.
    registers: Option<Registers>,
}

/// What a TDX quote says about its virtual machine, and the data that the guest put in it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Registers {
    /// The measurements of everything below the application.
    #[serde(flatten)]
    pub os_image: OsImage,
    /// The configuration id. It is whatever the host chose, so alone it proves nothing.
    #[serde(with = "hex")]
    pub mr_config_id: [u8; 48],
    /// The running hash of dstack's boot events, and of any that the application adds.
    #[serde(with = "hex")]
    pub rt_mr3: [u8; 48],
    /// The 64 bytes that the guest asked the quote to carry.
    #[serde(with = "hex")]
    pub report_data: ReportData,
}

/// The measurements of a room's firmware, virtual hardware, kernel and kernel command line.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OsImage {
    /// The measurement of the firmware.
    #[serde(with = "hex")]
    pub mr_td: [u8; 48],
    /// The measurement of the virtual hardware's configuration.
    #[serde(with = "hex")]
    pub rt_mr0: [u8; 48],
    /// The measurement of the kernel.
    #[serde(with = "hex")]
    pub rt_mr1: [u8; 48],
    /// The measurement of the initial RAM disk and the command line, which fixes the root file
    /// system.
    #[serde(with = "hex")]
    pub rt_mr2: [u8; 48],
}

impl Genuine {
    /// Checks `quote` against Intel's `collateral` as of the time `at`, in Unix seconds.
    pub fn verify(quote: &[u8], collateral: &Collateral, at: u64) -> Result<Self, AttestError> {
        let verified = dcap_qvl::verify::verify(quote, collateral, at)
            .map_err(|error| AttestError::NotGenuine(format!("{error:#}")))?;
        Ok(Self {
            registers: verified.report.as_td10().map(Registers::of),
            status: verified.status,
            advisory_ids: verified.advisory_ids,
        })
    }

    /// Returns Intel's patch status for the platform, such as `UpToDate`.
    pub fn status(&self) -> &str {
        &self.status
    }

    /// Returns the ids of Intel's security advisories that apply to the platform.
    pub fn advisory_ids(&self) -> &[String] {
        &self.advisory_ids
    }

    /// Returns the quote's registers, whatever the platform's status. An SGX quote has none.
    pub fn registers(&self) -> Option<&Registers> {
        self.registers.as_ref()
    }

    /// Returns the quote's registers, but only for a TDX platform with an accepted patch status.
    pub fn accepted(&self) -> Result<&Registers, AttestError> {
        let registers = self.registers.as_ref().ok_or(AttestError::NotTdx)?;
        if ACCEPTED_STATUSES.contains(&&*self.status) {
            Ok(registers)
        } else {
            Err(AttestError::Status(self.status.clone()))
        }
    }
}

impl Registers {
    /// Reads the registers of a TDX quote without checking that it is genuine.
    pub fn claimed(quote: &[u8]) -> Option<Self> {
        Quote::parse(quote).ok()?.report.as_td10().map(Self::of)
    }

    /// Returns the hash inside `mr_config_id`, in hex. Kata's tools call it the measurement.
    pub fn measurement(&self) -> String {
        hex::encode(&self.mr_config_id[1..33])
    }

    fn of(report: &TDReport10) -> Self {
        let TDReport10 { mr_td, rt_mr0, rt_mr1, rt_mr2, rt_mr3, mr_config_id, report_data, .. } =
            *report;
        Self {
            os_image: OsImage { mr_td, rt_mr0, rt_mr1, rt_mr2 },
            mr_config_id,
            rt_mr3,
            report_data,
        }
    }
}
