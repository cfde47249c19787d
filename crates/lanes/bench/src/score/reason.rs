//! Why a miner is left out of an epoch.

use std::fmt;

const MAX_DETAIL_CHARACTERS: usize = 300;

/// Why a miner is left out of an epoch. The variants are roughly in the order of their checks.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reason {
    /// Its files could not be fetched in time, which is not the miner's fault.
    DownloadOutage,
    /// The revision in its commit is not 40 hex digits.
    UnpinnedRevision,
    /// Its source or weights are too large, or are not public at the committed revision.
    ArtifactUnavailable,
    /// The digest in its commit is not that of its files and its hotkey.
    BadCommit,
    /// Its proof or trace cannot be used. The text is `malformed`, `too_large` or `version`.
    ProduceError(&'static str),
    /// Its proof or trace of this epoch is not published.
    NoProof,
    /// Its quote is missing, or cannot be verified.
    BadPlatformQuote,
    /// It has a development quote, and the arena takes only hardware quotes.
    MockQuoteRejected,
    /// Its platform has this TCB status, in snake case, which the arena does not accept.
    Tcb(String),
    /// Its quote and its proof name different measurements.
    MeasurementMismatch,
    /// Its quote attests something other than this proof.
    ReportDataMismatch,
    /// It ran in a VM image that is not approved, or ran another suite or runtime.
    UnapprovedRuntime,
    /// Its proof does not say that the agent ran in the sandbox.
    UnconfinedAgent,
    /// Its proof is of another epoch.
    EpochNonceMismatch,
    /// Its proof is another miner's.
    HotkeyMismatch,
    /// Its proof is of other source or weights than those it committed.
    ArtifactBindingMismatch,
    /// The total cost in its proof is negative.
    BadCost,
    /// It answered a task that was not dealt.
    UnexpectedTask,
    /// It answered a task twice.
    DuplicateResult,
    /// The contest has a commit window, and it made no commitment to a proof of this epoch.
    NoProofCommit,
    /// It committed to its proof outside the commit window.
    CommitOutOfWindow,
    /// It committed to a different proof from the one that it published.
    CommitMismatch,
    /// Its trace is not the one whose hash is in the proof.
    TraceMismatch,
    /// Its proof miscounts the calls in its trace, or a call is for a task that was not dealt.
    CallsMismatch,
    /// Its costs are not the sums of those in its trace, or a call's cost is negative.
    CostMismatch,
    /// It called a model that is not in the suite.
    UnlistedModel,
    /// It answered a task without calling any model.
    NoPoolCall,
    /// Its source is not UTF-8, or cannot be parsed as Python.
    UnreadableSource,
    /// Its artifact holds a table of answers, or too many of the scored questions.
    HardcodedAnswers,
    /// Too many of its answers are in no response from the pool.
    Ungrounded,
    /// Too many of its answers were in its own prompts before any model gave them.
    Laundered,
    /// It spent more than the budget.
    OverBudget,
    /// Its accuracy on this benchmark is under the floor.
    BelowFloor(String),
    /// Its artifact could not be run for a probe. The text is the kind of failure.
    AuditError(String),
    /// Its artifact did much worse on secret tasks, in this epoch's probe or an earlier one.
    Memorization,
    /// It is a copy of the agent of this hotkey, which committed first.
    CopyOf(String),
}

/// The reason that a miner is left out of an epoch, with an explanation.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rejection {
    /// The check that failed.
    pub reason: Reason,
    /// An explanation for the miner. An audit does not compare it.
    pub detail: String,
}

impl Reason {
    /// Makes a rejection for this reason. `detail` is cut to 300 characters.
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
