//! How a request to the Hub fails. No fault quotes a URL or a server, since either may hold a token.

use std::time::Duration;

use dethrone_net::Retryable;
use hf_hub::HFError;

use super::Repo;
use crate::Outage;

pub(super) enum Fault {
    /// The Hub says that there is no such thing, for us. It holds the HTTP status.
    Absent(u16),
    /// Another try may work, after at least this wait.
    Passing(String, Duration),
    Lasting(String),
}

impl Fault {
    /// The fault that a failing reply stands for. `code` and `message` are the Hub's own.
    pub fn of_status(
        status: u16,
        code: Option<&str>,
        message: Option<&str>,
        wait: Duration,
    ) -> Self {
        // A proxy's 403 or 404 has none of the Hub's own codes.
        let is_from_hub = message.is_some_and(|message| message.contains("is disabled"))
            || code.is_some_and(|code| code.ends_with("NotFound") || code == "GatedRepo");
        match status {
            401 => Self::Absent(status),
            403 | 404 if is_from_hub => Self::Absent(status),
            403 => Self::Lasting("HTTP 403. Check HF_TOKEN".into()),
            408 | 429 | 500.. => Self::Passing(format!("HTTP {status}"), wait),
            _ => Self::Lasting(format!("HTTP {status}")),
        }
    }

    pub fn disconnected() -> Self {
        Self::Passing("the connection failed".into(), Duration::ZERO)
    }

    pub fn unusable() -> Self {
        Self::Lasting("its reply is not usable".into())
    }

    pub fn about(self, repo: Repo) -> Outage {
        Outage(match self {
            Self::Absent(status) => {
                format!("the Hub refuses {repo}, with HTTP {status}. Check the name, and HF_TOKEN")
            }
            Self::Passing(cause, _) | Self::Lasting(cause) => {
                format!("the Hub failed at {repo}: {cause}")
            }
        })
    }
}

impl Retryable for Fault {
    fn timed_out() -> Self {
        Self::Passing("no reply came in time".into(), Duration::ZERO)
    }

    fn least_wait(&self) -> Option<Duration> {
        if let Self::Passing(_, wait) = self { Some(*wait) } else { None }
    }
}

impl From<HFError> for Fault {
    fn from(error: HFError) -> Self {
        let context = match error {
            HFError::Http { context }
            | HFError::AuthRequired { context }
            | HFError::Forbidden { context }
            | HFError::Conflict { context }
            | HFError::RateLimited { context, .. }
            | HFError::RepoNotFound { context: Some(context), .. }
            | HFError::RevisionNotFound { context: Some(context), .. }
            | HFError::EntryNotFound { context: Some(context), .. } => context,
            HFError::Request { .. } => return Self::disconnected(),
            HFError::Io(error) => return Self::Lasting(error.to_string()),
            _ => return Self::unusable(),
        };
        let code = context.error_code.as_deref();
        let message = context.server_message.as_deref();
        Self::of_status(context.status.as_u16(), code, message, Duration::ZERO)
    }
}
