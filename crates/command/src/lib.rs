//! What every command shares, a lane's own included.
//!
//! A command returns an [`Error`], which says whose fault it is and so gives the exit code. It prints
//! through [`terminal`], reads users' files through [`input`] and [`settings`], and runs asynchronous
//! work through [`runtime`], which a signal stops.

mod args;
mod error;
mod hosted;
pub mod input;
pub mod outside;
pub mod runtime;
pub mod settings;
pub mod terminal;
pub mod user_folders;

pub use args::{AnyArenaArgs, ArenaArgs, ArenaPlace, CollateralArgs, ConfinementArgs};
use dethrone_net::{BaseUrl, Client, Network};
pub use error::{Cause, Error};
pub use hosted::Hosted;

/// An HTTP client for these addresses.
///
/// The system's certificates and proxy are used only for HTTPS, since a bare machine may have none.
pub fn client(urls: &[&BaseUrl]) -> Result<Client, Error> {
    let network =
        if urls.iter().any(|url| url.is_https()) { Network::Inherited } else { Network::Isolated };
    Ok(Client::new(network)?)
}

/// This many random bytes, in hex.
pub fn random_hex(bytes: usize) -> Result<String, Error> {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random)
        .map_err(|error| Error::host(format!("the system gave no random bytes: {error}")))?;
    Ok(hex::encode(random))
}
