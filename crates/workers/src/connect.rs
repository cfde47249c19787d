//! Reaching a NATS server, with whatever proves who we are.

use std::path::PathBuf;

use async_nats::{Client, ConnectErrorKind, ConnectOptions, ServerAddr};
use secrecy::{ExposeSecret, SecretString};

/// A NATS server's address, and how to connect to it securely.
pub struct Server {
    /// The address, such as `tls://nats.example:4222`. It must hold no user or password.
    pub url: String,
    /// Whether a server on another machine may be used without TLS. A loopback address always may.
    pub allow_plaintext: bool,
    /// A file of root certificates to trust instead of the system's.
    pub ca: Option<PathBuf>,
    /// The files of a client certificate and of its key, in that order.
    pub identity: Option<(PathBuf, PathBuf)>,
    /// How to log in to the server.
    pub login: Login,
}

/// A way to log in to a NATS server.
pub enum Login {
    /// No login, for a server that needs none or goes by the client certificate.
    Anonymous,
    /// The path of a NATS `.creds` file.
    Credentials(PathBuf),
    /// A secret token that the server knows.
    Token(SecretString),
    /// A user name and its password.
    Password {
        /// The name to log in as.
        user: String,
        /// That user's password.
        password: SecretString,
    },
}

/// Why a [`Queue`](crate::Queue) could not be opened.
#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    /// The connection's settings are malformed or unsafe, so no connection was tried.
    #[error("[workers]: {0}")]
    Settings(String),
    /// The server could not be reached, refused the login, or could not set up the streams.
    #[error("cannot use NATS at {url}: {cause}")]
    Unavailable {
        /// The server's address.
        url: String,
        /// What went wrong.
        cause: String,
    },
}

impl Server {
    /// Connects and logs in. After that, the client reconnects by itself for ever.
    pub(crate) async fn connect(&self) -> Result<Client, ConnectError> {
        let refuse = |problem: &str| ConnectError::Settings(problem.into());
        if self.url.contains('@') {
            return Err(refuse(
                "url must hold no password. Set NATS_USER and NATS_PASSWORD, or NATS_TOKEN",
            ));
        }
        let address: ServerAddr =
            self.url.parse().map_err(|_| refuse("url must be like tls://nats.example:4222"))?;
        let host = address.host().trim_matches(['[', ']']);
        let is_local =
            host == "localhost" || host.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback());
        let has_tls = address.tls_required() || self.ca.is_some() || self.identity.is_some();
        if !(has_tls || is_local || self.allow_plaintext) {
            return Err(refuse(
                "entries and secret seeds would travel unencrypted. Use tls://, or set allow_plaintext",
            ));
        }
        let mut options = ConnectOptions::new().name("dethrone").require_tls(has_tls);
        if let Some(ca) = &self.ca {
            options = options.add_root_certificates(ca.clone());
        }
        if let Some((certificate, key)) = self.identity.clone() {
            options = options.add_client_certificate(certificate, key);
        }
        options = match &self.login {
            Login::Anonymous => options,
            Login::Credentials(path) => options.credentials_file(path).await.map_err(|error| {
                refuse(&format!(
                    "{} is not a readable .creds file: {}",
                    path.display(),
                    error.kind()
                ))
            })?,
            Login::Token(token) => options.token(token.expose_secret().into()),
            Login::Password { user, password } => {
                options.user_and_password(user.clone(), password.expose_secret().into())
            }
        };
        options.connect(address).await.map_err(|error| match (error.kind(), &self.login) {
            (ConnectErrorKind::AuthorizationViolation, Login::Anonymous) => {
                self.unavailable("it needs a login. Give credentials under [workers], or set NATS_TOKEN, or NATS_USER and NATS_PASSWORD")
            }
            (ConnectErrorKind::AuthorizationViolation, _) => self.unavailable("it refused the login"),
            _ => self.unavailable(error),
        })
    }

    pub(crate) fn unavailable(&self, cause: impl ToString) -> ConnectError {
        ConnectError::Unavailable { url: self.url.clone(), cause: cause.to_string() }
    }
}
