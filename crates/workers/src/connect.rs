//! Reaching a NATS server, with whatever proves who we are.

use std::path::PathBuf;

use async_nats::{Client, ConnectErrorKind, ConnectOptions, ServerAddr};
use secrecy::{ExposeSecret, SecretString};

pub struct Server {
    pub url: String,
    /// Or else anything but a loopback address must use TLS.
    pub allow_plaintext: bool,
    /// Trusted instead of the system's certificates.
    pub ca: Option<PathBuf>,
    /// A client certificate, and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
    pub login: Login,
}

pub enum Login {
    Anonymous,
    /// A `.creds` file.
    Credentials(PathBuf),
    Token(SecretString),
    Password {
        user: String,
        password: SecretString,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error("[workers]: {0}")]
    Settings(String),
    #[error("cannot use NATS at {url}: {cause}")]
    Unavailable { url: String, cause: String },
}

impl Server {
    /// Once it is connected, the client reconnects by itself for ever.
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
