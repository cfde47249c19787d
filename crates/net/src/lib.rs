//! The HTTP code that the other crates share, for both making requests and serving them.
//!
//! [`Client`] sends one request and reads a bounded reply, and [`Retry`] adds time limits and
//! further attempts. [`chat`] asks any OpenAI-compatible server for a completion. [`serve`] runs a
//! router with limits on what each connection can hold.
//!
//! No error message from here holds a URL or anything that a server said, since either may hold a
//! key.

pub mod chat;
mod client;
mod retry;
mod server;
mod transfer;

pub use client::{
    BaseUrl, Client, Network, Reply, Request, SetupError, TransportError, UrlError, install_tls,
    retry_after,
};
pub use reqwest::Url;
pub use retry::{Retry, Retryable};
pub use secrecy::{ExposeSecret, SecretString};
pub use server::{serve, serve_at_most};
pub use transfer::Download;
