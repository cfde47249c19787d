//! How a command fails: whose fault that is, why, and the exit code that says so.
//!
//! There is no conversion from errors in general. Each type says once who owns it, here for the
//! crates below this one, and beside its own definition for those above.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{error, fmt, io, iter};

use dethrone_attest::collateral::FetchError;
use dethrone_attest::guest::GuestError;
use dethrone_attest::seal::SealError;
use dethrone_bundle::BundleError;
use dethrone_chain::{Outage, SetupError};
use dethrone_input::FileError;
use dethrone_ledger::{KeyError, LedgerError};
use dethrone_rules::crown::CrownError;
use dethrone_rules::ids::IdError;
use dethrone_sandbox::SandboxError;
use rustix::io::Errno;

use crate::terminal;

/// What went wrong: any error, or a message.
pub type Cause = Box<dyn error::Error + Send + Sync>;

/// Why a command failed, by whose fault that is.
#[derive(Debug)]
pub enum Error {
    /// A check has said no, and has printed why. The exit code is 1.
    SaidNo,
    /// A room or a mirror has failed its checks. The exit code is 1.
    Untrusted(Cause),
    /// The usage or the input is bad. The exit code is 2.
    Input(Cause),
    /// The work is put off, and nobody is refused or crowned. The exit code is 3.
    Deferred(Cause),
    /// This machine, or a service that it needs, has failed. The exit code is 3.
    Host(Cause),
    /// dethrone itself is at fault. The exit code is 4.
    Bug(Cause),
    /// A signal has stopped the command. The exit code is 130.
    Interrupted,
}

/// A cause, with the file that it is about.
#[derive(Debug, thiserror::Error)]
#[error("{path}: {source}")]
struct InFile {
    path: PathBuf,
    source: Cause,
}

/// A system call's failure, in words of our own.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
struct Explained {
    message: String,
    source: io::Error,
}

impl Error {
    /// Bad usage or input. If the machine ran out of something on the way, it is the host's fault instead.
    pub fn input(cause: impl Into<Cause>) -> Self {
        let cause = cause.into();
        let mut chain =
            iter::successors(Some(&*cause as &dyn error::Error), |cause| cause.source());
        if chain.any(|cause| cause.downcast_ref().is_some_and(is_host_fault)) {
            Self::Host(cause)
        } else {
            Self::Input(cause)
        }
    }

    /// As [`input`](Self::input), about the file at `path`.
    pub fn in_file(path: &Path, cause: impl Into<Cause>) -> Self {
        Self::input(InFile { path: path.into(), source: cause.into() })
    }

    /// A failure to write a path that the user gave, with what to do about it.
    pub fn unwritable(path: &Path, source: io::Error, remedy: &str) -> Self {
        Self::input(Explained {
            message: format!("cannot write {}: {source}. {remedy}", path.display()),
            source,
        })
    }

    /// An [`Untrusted`](Self::Untrusted) error.
    pub fn untrusted(cause: impl Into<Cause>) -> Self {
        Self::Untrusted(cause.into())
    }

    /// A [`Deferred`](Self::Deferred) error.
    pub fn deferred(cause: impl Into<Cause>) -> Self {
        Self::Deferred(cause.into())
    }

    /// A [`Host`](Self::Host) error.
    pub fn host(cause: impl Into<Cause>) -> Self {
        Self::Host(cause.into())
    }

    /// A [`Bug`](Self::Bug) error.
    pub fn bug(cause: impl Into<Cause>) -> Self {
        Self::Bug(cause.into())
    }

    /// What went wrong, if there is more to say than the variant does.
    pub fn cause(&self) -> Option<&Cause> {
        match self {
            Self::Untrusted(cause)
            | Self::Input(cause)
            | Self::Deferred(cause)
            | Self::Host(cause)
            | Self::Bug(cause) => Some(cause),
            Self::SaidNo | Self::Interrupted => None,
        }
    }

    /// Prints the error to standard error, and returns its exit code.
    pub fn report(&self) -> ExitCode {
        let (code, line) = match self {
            Self::SaidNo => return ExitCode::from(1),
            Self::Untrusted(cause) => (1, format!("error: {cause}")),
            Self::Input(cause) => (2, format!("error: {cause}")),
            Self::Deferred(cause) => (3, format!("DEFERRED: {cause}.")),
            Self::Host(cause) => (3, format!("error: {cause}")),
            Self::Bug(cause) => (4, format!("error: {cause}. This is a bug in dethrone")),
            Self::Interrupted => (130, self.to_string()),
        };
        terminal::note(&line);
        ExitCode::from(code)
    }
}

/// Whether the machine is short of space, memory, threads or descriptors, or its disk has failed.
fn is_host_fault(error: &io::Error) -> bool {
    use io::ErrorKind::{FileTooLarge, OutOfMemory, QuotaExceeded, StorageFull, WouldBlock};
    matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge | OutOfMemory | WouldBlock)
        || matches!(Errno::from_io_error(error), Some(Errno::MFILE | Errno::NFILE | Errno::IO))
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match (self, self.cause()) {
            (_, Some(cause)) => cause.fmt(formatter),
            (Self::Interrupted, None) => formatter.write_str("interrupted"),
            (_, None) => formatter.write_str("a check has said no"),
        }
    }
}

impl error::Error for Error {
    fn source(&self) -> Option<&(dyn error::Error + 'static)> {
        self.cause().map(|cause| &**cause as _)
    }
}

impl From<Outage> for Error {
    fn from(outage: Outage) -> Self {
        Self::deferred(outage)
    }
}

impl From<LedgerError> for Error {
    fn from(error: LedgerError) -> Self {
        if matches!(error, LedgerError::Write { .. }) {
            Self::host(error)
        } else {
            Self::input(error)
        }
    }
}

impl From<SandboxError> for Error {
    fn from(error: SandboxError) -> Self {
        if error.needs_setting_up() { Self::input(error) } else { Self::host(error) }
    }
}

macro_rules! owned_by {
    ($owner:ident: $($error:ty),+) => {$(
        impl From<$error> for Error {
            fn from(error: $error) -> Self {
                Self::$owner(error)
            }
        }
    )+};
}
owned_by!(input: io::Error, BundleError, CrownError, FileError, IdError, KeyError, SealError, SetupError);
owned_by!(host: FetchError, GuestError, dethrone_net::SetupError);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn running_out_is_the_hosts_fault_however_deep_the_cause() {
        let nested = |errno: Errno| {
            let read = LedgerError::Read { path: "index".into(), source: errno.into() };
            Error::in_file(Path::new("arena"), read)
        };
        for errno in
            [Errno::NOSPC, Errno::DQUOT, Errno::NOMEM, Errno::AGAIN, Errno::MFILE, Errno::IO]
        {
            assert!(matches!(nested(errno), Error::Host(_)), "{errno}");
        }
        for errno in [Errno::NOENT, Errno::ACCESS, Errno::ISDIR] {
            assert!(matches!(nested(errno), Error::Input(_)), "{errno}");
        }
    }
}
