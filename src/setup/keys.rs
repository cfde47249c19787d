//! Keys, which come only from the environment and are never shown.

use std::collections::BTreeMap;

use dethrone_duel::{Side, Sides};
use dethrone_net::{BaseUrl, SecretString};
use dethrone_search::providers::live::Provider;

use crate::error::Error;

const JUDGE_KEY: &str = "JUDGE_API_KEY";

/// Each side's keys. `KING_APIFY_API_KEY`, for example, takes the place of `APIFY_API_KEY` for the King.
pub fn for_sides(providers: &[Provider]) -> Result<Sides<BTreeMap<Provider, SecretString>>, Error> {
    let of_side = |side: Side| {
        let (mut keys, mut missing) = (BTreeMap::new(), Vec::new());
        for &provider in providers {
            let own = read(&format!("{}_{}", side.name().to_uppercase(), variable(provider)))?;
            match own.map_or_else(|| read(&variable(provider)), |key| Ok(Some(key)))? {
                Some(key) => drop(keys.insert(provider, key)),
                None => missing.push(variable(provider)),
            }
        }
        let unset = || Error::Input(format!("--live needs keys. Set {}", missing.join(", ")));
        missing.is_empty().then_some(keys).ok_or_else(unset)
    };
    Sides::from_fn(of_side).transpose()
}

/// The key that both sides share, if it is set.
pub fn for_provider(provider: Provider) -> Result<Option<SecretString>, Error> {
    read(&variable(provider))
}

/// The name of the variable that holds a provider's key.
pub fn variable(provider: Provider) -> String {
    format!("{}_API_KEY", provider.name().to_uppercase())
}

pub fn for_judge(url: &BaseUrl) -> Result<Option<SecretString>, Error> {
    match read(JUDGE_KEY)? {
        Some(_) if !url.keeps_secrets() => Err(Error::Input(format!(
            "{JUDGE_KEY} would travel to {url} unencrypted. Use https, or unset it"
        ))),
        key => Ok(key),
    }
}

pub fn for_hotkey() -> Option<SecretString> {
    std::env::var("HOTKEY_PASSWORD").ok().map(Into::into)
}

pub fn for_pool() -> Result<Option<SecretString>, Error> {
    read("POOL_API_KEY")
}

fn read(variable: &str) -> Result<Option<SecretString>, Error> {
    let value = std::env::var_os(variable).unwrap_or_default();
    match value.to_str().map(str::trim) {
        Some("") => Ok(None),
        Some(key) if key.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(Some(key.into())),
        _ => Err(Error::Input(format!(
            "{variable} holds a space or a character that no key has. Set it again"
        ))),
    }
}
