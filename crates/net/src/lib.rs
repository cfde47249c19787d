//! The one HTTP client, retry policy, OpenAI-compatible client and accept loop.
//!
//! No error from here holds a URL or anything that a server said, since either may hold a key.

pub mod chat;
mod client;
mod retry;
mod server;

pub use client::{
    BaseUrl, Client, Network, Reply, Request, SetupError, TransportError, install_tls, retry_after,
};
pub use reqwest::Url;
pub use retry::{Retry, Retryable};
pub use secrecy::{ExposeSecret, SecretString};
pub use server::{serve, serve_at_most};
