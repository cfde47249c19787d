//! One request and its bounded reply.

use std::net::IpAddr;
use std::path::Path;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use reqwest::header::{CONTENT_TYPE, HeaderMap, RETRY_AFTER};
use reqwest::{ClientBuilder, NoProxy, Proxy, RequestBuilder, Url, redirect};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

/// Whom a client trusts to carry and vouch for its connections.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Network {
    /// The system's certificates, and `HTTPS_PROXY` if it is set. Plain HTTP never uses a proxy.
    Inherited,
    /// Built-in root certificates and no proxy, whatever the environment says.
    Isolated,
}

/// An HTTP client that never follows a redirect. Its clones share one pool of connections.
#[derive(Debug, Clone)]
pub struct Client(pub(crate) reqwest::Client);

/// An http or https URL with no credentials, query or fragment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BaseUrl(Url);

/// One HTTP request: a GET, or a POST if it has a body.
pub struct Request<'a> {
    /// Where the request is sent.
    pub url: Url,
    /// The key to send as a bearer token in the `Authorization` header, if any.
    pub bearer: Option<&'a SecretString>,
    /// The JSON to post, if any.
    pub body: Option<Value>,
    /// The most bytes of the reply's body to keep. The rest of a longer reply is not read.
    pub reply_bytes: usize,
}

/// A server's answer to one request, whatever its status.
pub struct Reply {
    /// The HTTP status code.
    pub status: u16,
    /// How long the `Retry-After` header asks the client to wait, if there is a valid one.
    pub retry_after: Option<Duration>,
    /// All of the reply's headers.
    pub headers: HeaderMap,
    /// The reply's body, up to the request's limit.
    pub body: Vec<u8>,
    /// Whether the body went on past the request's limit.
    pub cut: bool,
}

/// Why a request got no complete reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum TransportError {
    /// No connection to the server could be made.
    #[error("no connection could be made")]
    Unreachable,
    /// The exchange failed, other than in connecting, before the reply was complete.
    #[error("the reply broke off")]
    Broken,
    /// The time allowed for the reply ran out.
    #[error("no reply came in time")]
    TimedOut,
}

/// The failure to make a [`Client`], because the proxy setting or the TLS setup is unusable.
#[derive(Debug, thiserror::Error)]
#[error("cannot set up HTTPS. Check HTTPS_PROXY, and that the system has root certificates")]
pub struct SetupError;

impl Client {
    /// Makes a client with the certificates and proxy that `network` chooses.
    pub fn new(network: Network) -> Result<Self, SetupError> {
        Self::builder(network)?.build().map(Self).map_err(|_| SetupError)
    }

    /// Makes a client that sends every request to this Unix socket, whatever its URL's host.
    pub fn on_socket(path: &Path) -> Result<Self, SetupError> {
        Self::builder(Network::Isolated)?
            .unix_socket(path)
            .build()
            .map(Self)
            .map_err(|_| SetupError)
    }

    fn builder(network: Network) -> Result<ClientBuilder, SetupError> {
        let provider = install_tls();
        // A redirect would carry the key to wherever the server pointed.
        let mut builder = reqwest::Client::builder()
            .redirect(redirect::Policy::none())
            .no_proxy()
            .user_agent(concat!("dethrone/", env!("CARGO_PKG_VERSION")));
        let proxy =
            ["HTTPS_PROXY", "https_proxy"].into_iter().find_map(|name| std::env::var(name).ok());
        if network == Network::Isolated {
            let roots = rustls::RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.into() };
            let tls = rustls::ClientConfig::builder_with_provider(provider.into())
                .with_safe_default_protocol_versions()
                .map_err(|_| SetupError)?
                .with_root_certificates(roots)
                .with_no_client_auth();
            builder = builder.tls_backend_preconfigured(tls);
        } else if let Some(proxy) = proxy.filter(|proxy| !proxy.is_empty()) {
            builder = builder
                .proxy(Proxy::https(proxy).map_err(|_| SetupError)?.no_proxy(NoProxy::from_env()));
        }
        Ok(builder)
    }

    /// Sends one request and reads its reply. A failing HTTP status is a reply, not an error.
    ///
    /// It waits without limit: a [`Retry`](crate::Retry) keeps the time.
    pub async fn send(&self, request: Request<'_>) -> Result<Reply, TransportError> {
        let mut builder = self.begin(request.url, request.body.map(|body| body.to_string()));
        if let Some(key) = request.bearer {
            builder = builder.bearer_auth(key.expose_secret());
        }
        Self::finish(builder, request.reply_bytes).await
    }

    /// Sends a request as [`send`](Self::send) does, with exactly this JSON text and one more
    /// header.
    pub async fn send_exactly(
        &self,
        url: Url,
        (name, value): (&str, &str),
        body: Option<String>,
        reply_bytes: usize,
    ) -> Result<Reply, TransportError> {
        Self::finish(self.begin(url, body).header(name, value), reply_bytes).await
    }

    fn begin(&self, url: Url, body: Option<String>) -> RequestBuilder {
        match body {
            Some(body) => self.0.post(url).header(CONTENT_TYPE, "application/json").body(body),
            None => self.0.get(url),
        }
    }

    pub(crate) async fn finish(
        builder: RequestBuilder,
        reply_bytes: usize,
    ) -> Result<Reply, TransportError> {
        let mut response = builder.send().await.map_err(TransportError::of)?;
        let mut body = Vec::new();
        while body.len() <= reply_bytes
            && let Some(chunk) = response.chunk().await.map_err(|_| TransportError::Broken)?
        {
            body.extend_from_slice(&chunk);
        }
        let cut = body.len() > reply_bytes;
        body.truncate(reply_bytes);
        Ok(Reply {
            status: response.status().as_u16(),
            retry_after: retry_after(response.headers()),
            headers: std::mem::take(response.headers_mut()),
            body,
            cut,
        })
    }
}

impl TransportError {
    pub(crate) fn of(error: reqwest::Error) -> Self {
        if error.is_connect() { Self::Unreachable } else { Self::Broken }
    }
}

impl Reply {
    /// Whether the status is from 200 to 299.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Whether the body holds any of `phrases`, which are in lower case.
    pub fn mentions(&self, phrases: &[&str]) -> bool {
        let text = String::from_utf8_lossy(&self.body).to_lowercase();
        phrases.iter().any(|phrase| text.contains(phrase))
    }
}

impl BaseUrl {
    /// Returns this URL with `path` after its own.
    pub fn join(&self, path: &str) -> Url {
        let mut url = self.0.clone();
        url.set_path(&format!("{}{path}", self.path()));
        url
    }

    /// Returns the URL's path, without a final slash.
    pub fn path(&self) -> &str {
        self.0.path().trim_end_matches('/')
    }

    /// Whether requests to this URL use TLS.
    pub fn is_https(&self) -> bool {
        self.0.scheme() == "https"
    }

    /// Whether a key sent here is encrypted, or stays on this machine.
    pub fn keeps_secrets(&self) -> bool {
        let host = self.0.host_str().unwrap_or_default().trim_matches(['[', ']']);
        self.is_https()
            || host == "localhost"
            || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
    }
}

/// Why a text is not a [`BaseUrl`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum UrlError {
    /// It is no HTTP address.
    #[error("give a URL that starts with http:// or https://")]
    NotHttp,
    /// It holds something that could be a key.
    #[error("give a URL with no user, password, query or fragment")]
    Extras,
}

impl FromStr for BaseUrl {
    type Err = UrlError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or(UrlError::NotHttp)?;
        let extras = [
            Some(url.username()).filter(|name| !name.is_empty()),
            url.password(),
            url.query(),
            url.fragment(),
        ];
        if extras.iter().any(Option::is_some) {
            return Err(UrlError::Extras);
        }
        Ok(Self(url))
    }
}

impl std::fmt::Display for BaseUrl {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(self.0.as_str().trim_end_matches('/'))
    }
}

/// Chooses the cryptography of every TLS client in the process, since a build may hold two kinds.
pub fn install_tls() -> rustls::crypto::CryptoProvider {
    // rustls now prefers a provider with post-quantum key exchange, which needs CMake to build.
    #[allow(deprecated)]
    let provider = rustls::crypto::ring::default_provider();
    // An error only means that a provider is installed already.
    let _ = provider.clone().install_default();
    provider
}

/// How long a reply's `Retry-After` header asks a client to wait.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    wait_of(headers.get(RETRY_AFTER)?.to_str().ok()?)
}

/// `Retry-After` is a number of seconds or a date (RFC 9110, section 10.2.3).
fn wait_of(header: &str) -> Option<Duration> {
    let until = || {
        Some(
            httpdate::parse_http_date(header)
                .ok()?
                .duration_since(SystemTime::now())
                .unwrap_or_default(),
        )
    };
    header.trim().parse().ok().map(Duration::from_secs).or_else(until)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        assert_eq!(wait_of("7"), Some(Duration::from_secs(7)));
        assert_eq!(wait_of("Sun, 06 Nov 1994 08:49:37 GMT"), Some(Duration::ZERO));
        assert!(wait_of("Fri, 31 Dec 9999 23:59:59 GMT") > Some(Duration::from_secs(1 << 30)));
        assert_eq!(wait_of("soon"), None);
    }

    #[test]
    fn only_https_and_loopback_keep_secrets() {
        let keeps = |text: &str| text.parse::<BaseUrl>().map(|url| url.keeps_secrets()).ok();
        for safe in
            ["https://a.example", "http://localhost:1/v1", "http://127.0.0.1", "http://[::1]"]
        {
            assert_eq!(keeps(safe), Some(true), "{safe}");
        }
        assert_eq!(keeps("http://localhost.example"), Some(false));
        assert_eq!(
            [keeps("https://me:key@a.example"), keeps("https://a.example?k=1"), keeps("a:1")],
            [None; 3]
        );
    }
}
