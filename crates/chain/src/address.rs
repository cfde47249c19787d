//! SS58 addresses, which name hotkeys.

use blake2::{Blake2b512, Digest};

/// The first byte of a Bittensor address.
const NETWORK_PREFIX: u8 = 42;

/// A text that is not a valid Bittensor address, with the reason.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{address:?} is not a Bittensor address: {problem}. Copy it again")]
pub struct BadAddress {
    address: String,
    problem: &'static str,
}

/// Checks an address's form, network and checksum.
pub fn check(address: &str) -> Result<(), BadAddress> {
    let bad = |problem| BadAddress { address: address.into(), problem };
    let mut bytes = [0; 35];
    match bs58::decode(address).onto(&mut bytes) {
        Ok(length) if length == bytes.len() => {}
        Ok(_) | Err(bs58::decode::Error::BufferTooSmall) => {
            return Err(bad("it does not have 48 characters"));
        }
        Err(_) => return Err(bad("it holds a character that no address has")),
    }
    let (body, checksum) = bytes.split_at(33);
    if !Blake2b512::new_with_prefix(b"SS58PRE").chain_update(body).finalize().starts_with(checksum)
    {
        return Err(bad("its checksum is wrong, so it is mistyped"));
    }
    if body[0] != NETWORK_PREFIX {
        return Err(bad("it belongs to another network"));
    }
    Ok(())
}

/// Checks a name as [`check`] does if it looks like an address, and accepts any other name.
pub fn check_if_meant(name: &str) -> Result<(), BadAddress> {
    let looks_like_one = name.starts_with('5')
        && (46..=50).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric());
    if looks_like_one { check(name) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Substrate's well-known development account.
    const ADDRESS: &str = "5GrwvaEF5zXb26Fz9rcQpDWS57CtERHpNehXCPcNoHGKutQY";

    #[test]
    fn any_one_slip_in_an_address_is_refused() {
        assert_eq!(check_if_meant(ADDRESS), Ok(()));
        for at in 1..ADDRESS.len() {
            let before = &ADDRESS[..at];
            let after = &ADDRESS[at + 1..];
            for slip in ["", "m", "0", "mm"] {
                assert!(check_if_meant(&format!("{before}{slip}{after}")).is_err(), "{at} {slip}");
            }
        }
    }

    #[test]
    fn a_name_is_not_an_address_and_nor_is_another_networks() {
        assert_eq!(check_if_meant("5th-column"), Ok(()));
        assert!(check("5th-column").is_err());
        let on_polkadot = check("15oF4uVJwmo4TdGW7VfQxNLavjCXviqxT9S1MgbjMNHr6Sp5");
        assert!(on_polkadot.is_err_and(|error| error.to_string().contains("another network")));
    }
}
