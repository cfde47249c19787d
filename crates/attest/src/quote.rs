//! Whether Intel vouches for a quote, and what it measures.

use dcap_qvl::quote::{Quote, TDReport10};
use serde::{Deserialize, Serialize};

use crate::collateral::Collateral;
use crate::{AttestError, ReportData};

/// `dcap-qvl` returns every other status but `Revoked` as a success too.
pub const ACCEPTED_STATUSES: [&str; 2] = ["UpToDate", "SWHardeningNeeded"];

/// A quote whose signatures, revocation lists, dates and attributes all passed. Debugging is off.
#[derive(Debug, Clone)]
pub struct Genuine {
    status: String,
    advisory_ids: Vec<String>,
    /// Nothing for SGX.
    registers: Option<Registers>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Registers {
    #[serde(flatten)]
    pub os_image: OsImage,
    /// Whatever the host chose.
    #[serde(with = "hex")]
    pub mr_config_id: [u8; 48],
    #[serde(with = "hex")]
    pub rt_mr3: [u8; 48],
    #[serde(with = "hex")]
    pub report_data: ReportData,
}

/// Firmware, virtual hardware, kernel, and the command line that fixes the root file system.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OsImage {
    #[serde(with = "hex")]
    pub mr_td: [u8; 48],
    #[serde(with = "hex")]
    pub rt_mr0: [u8; 48],
    #[serde(with = "hex")]
    pub rt_mr1: [u8; 48],
    #[serde(with = "hex")]
    pub rt_mr2: [u8; 48],
}

impl Genuine {
    /// `at` is in Unix seconds.
    pub fn verify(quote: &[u8], collateral: &Collateral, at: u64) -> Result<Self, AttestError> {
        let verified = dcap_qvl::verify::verify(quote, collateral, at)
            .map_err(|error| AttestError::NotGenuine(format!("{error:#}")))?;
        Ok(Self {
            registers: verified.report.as_td10().map(Registers::of),
            status: verified.status,
            advisory_ids: verified.advisory_ids,
        })
    }

    pub fn status(&self) -> &str {
        &self.status
    }

    pub fn advisory_ids(&self) -> &[String] {
        &self.advisory_ids
    }

    /// Whatever the platform's status. Nothing for SGX.
    pub fn registers(&self) -> Option<&Registers> {
        self.registers.as_ref()
    }

    /// Only of a TDX platform that is patched.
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
    /// What a TDX quote says, whether or not it is genuine.
    pub fn claimed(quote: &[u8]) -> Option<Self> {
        Quote::parse(quote).ok()?.report.as_td10().map(Self::of)
    }

    /// What Kata's tools call the measurement, in hex.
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
