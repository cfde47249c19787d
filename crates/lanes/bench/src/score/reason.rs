//! Why a miner is left out of an epoch.

use std::fmt;

const MAX_DETAIL_CHARACTERS: usize = 300;

/// In the order in which they are checked.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reason {
    /// The one that is not the miner's fault.
    DownloadOutage,
    UnpinnedRevision,
    ArtifactUnavailable,
    BadCommit,
    ProduceError(&'static str),
    NoProof,
    BadPlatformQuote,
    MockQuoteRejected,
    Tcb(String),
    MeasurementMismatch,
    ReportDataMismatch,
    UnapprovedRuntime,
    UnconfinedAgent,
    EpochNonceMismatch,
    HotkeyMismatch,
    ArtifactBindingMismatch,
    BadCost,
    UnexpectedTask,
    DuplicateResult,
    NoProofCommit,
    CommitOutOfWindow,
    CommitMismatch,
    TraceMismatch,
    CallsMismatch,
    CostMismatch,
    UnlistedModel,
    NoPoolCall,
    UnreadableSource,
    HardcodedAnswers,
    Ungrounded,
    Laundered,
    OverBudget,
    BelowFloor(String),
    AuditError(String),
    Memorization,
    CopyOf(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rejection {
    pub reason: Reason,
    /// For the miner. An audit does not compare it.
    pub detail: String,
}

impl Reason {
    pub fn because(self, detail: impl fmt::Display) -> Rejection {
        Rejection {
            reason: self,
            detail: detail.to_string().chars().take(MAX_DETAIL_CHARACTERS).collect(),
        }
    }

    pub(super) fn unless(self, holds: bool, detail: impl fmt::Display) -> Result<(), Rejection> {
        if holds { Ok(()) } else { Err(self.because(detail)) }
    }

    /// Whether the miner may have kept a bad result back, which accumulation counts as all wrong.
    pub(super) fn is_withholding(&self) -> bool {
        matches!(
            self,
            Self::NoProof | Self::NoProofCommit | Self::CommitOutOfWindow | Self::CommitMismatch
        )
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::ProduceError(kind) => return write!(formatter, "produce_error:{kind}"),
            Self::Tcb(status) => return write!(formatter, "tcb_{status}"),
            Self::BelowFloor(benchmark) => return write!(formatter, "below_floor:{benchmark}"),
            Self::AuditError(kind) => return write!(formatter, "audit_error:{kind}"),
            Self::CopyOf(hotkey) => return write!(formatter, "copy_of:{hotkey:.8}"),
            Self::DownloadOutage => "download_outage",
            Self::UnpinnedRevision => "unpinned_revision",
            Self::ArtifactUnavailable => "artifact_unavailable",
            Self::BadCommit => "bad_commit",
            Self::NoProof => "no_proof",
            Self::BadPlatformQuote => "bad_platform_quote",
            Self::MockQuoteRejected => "mock_quote_rejected",
            Self::MeasurementMismatch => "measurement_mismatch",
            Self::ReportDataMismatch => "report_data_mismatch",
            Self::UnapprovedRuntime => "unapproved_runtime",
            Self::UnconfinedAgent => "unconfined_agent",
            Self::EpochNonceMismatch => "epoch_nonce_mismatch",
            Self::HotkeyMismatch => "hotkey_mismatch",
            Self::ArtifactBindingMismatch => "artifact_binding_mismatch",
            Self::BadCost => "bad_cost",
            Self::UnexpectedTask => "unexpected_task",
            Self::DuplicateResult => "duplicate_result",
            Self::NoProofCommit => "no_proof_commit",
            Self::CommitOutOfWindow => "commit_out_of_window",
            Self::CommitMismatch => "commit_mismatch",
            Self::TraceMismatch => "trace_mismatch",
            Self::CallsMismatch => "calls_mismatch",
            Self::CostMismatch => "cost_mismatch",
            Self::UnlistedModel => "unlisted_model",
            Self::NoPoolCall => "no_pool_call",
            Self::UnreadableSource => "unreadable_source",
            Self::HardcodedAnswers => "hardcoded_answers",
            Self::Ungrounded => "ungrounded",
            Self::Laundered => "laundered",
            Self::OverBudget => "over_budget",
            Self::Memorization => "memorization",
        })
    }
}
