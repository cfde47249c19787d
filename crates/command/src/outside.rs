//! The `[chain]` and `[hub]` tables.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use dethrone_chain::drand::{Drand, RELAYS};
use dethrone_chain::hub::{self, Hub, USUAL_CONTROL};
use dethrone_chain::subnet::{Access, Network, Subnet, SubnetTerms};
use dethrone_chain::{Blocks, Entropy, Local, Source, address};
use dethrone_net::{BaseUrl, SecretString, UrlError};
use dethrone_rules::ids;
use dethrone_rules::outcome::Mode;
use serde::Deserialize;

use crate::Error;

/// An arena's source of entropy, and its subnet.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ChainSettings {
    /// Where the randomness that deals a duel comes from.
    pub entropy: Option<Source>,
    drand: Vec<String>,
    /// The subnet's network.
    pub network: Option<Network>,
    /// The subnet's number.
    pub netuid: Option<u16>,
    /// A node of the operator's own.
    pub node: Option<String>,
    /// Whether entries come from hotkeys' commitments.
    pub entries: bool,
    /// Whether the champions are paid.
    pub set_weights: bool,
    /// The wallet file that signs.
    pub hotkey_file: Option<PathBuf>,
    resend_blocks: Option<u64>,
    poll_seconds: Option<u32>,
    /// The hotkey of each entrant who was submitted by name.
    pub hotkeys: BTreeMap<String, String>,
}

/// An arena's use of the Hugging Face Hub.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HubSettings {
    /// The dataset that the ledger is copied to.
    pub mirror: Option<String>,
    absence_seconds: Option<u64>,
    control: Option<String>,
}

/// The password of a hotkey's file, if one is set.
pub fn hotkey_password() -> Option<SecretString> {
    std::env::var("HOTKEY_PASSWORD").ok().map(Into::into)
}

impl ChainSettings {
    /// The settings of someone who has only the contract.
    pub fn of(terms: Option<SubnetTerms>) -> Self {
        let (network, netuid) = terms.map(|terms| (terms.network, terms.netuid)).unzip();
        Self {
            network,
            netuid,
            entries: terms.is_some_and(|terms| terms.entries),
            ..Self::default()
        }
    }

    /// Makes its path absolute and its entropy the lane's, and returns its faults.
    ///
    /// `is_rehearsal` says that the arena's scores are not to be paid on.
    pub fn settle(
        &mut self,
        root: &Path,
        mode: Mode,
        has_epochs: bool,
        is_rehearsal: bool,
    ) -> Vec<String> {
        self.hotkey_file = self.hotkey_file.take().map(|path| {
            match (path.strip_prefix("~"), std::env::home_dir()) {
                (Ok(rest), Some(home)) => home.join(rest),
                _ => root.join(path),
            }
        });
        let own =
            has_epochs.then_some(if self.entries { Source::Bittensor } else { Source::Local });
        let is_other = own.is_some() && self.entropy.is_some() && self.entropy != own;
        self.entropy = own.or(self.entropy);
        let needs_subnet =
            self.entries || self.set_weights || self.entropy == Some(Source::Bittensor);

        let faults = [
            (is_other, "an epoch is dealt from a block of its own board. Remove `entropy`"),
            (
                (needs_subnet || self.network.is_some() || self.netuid.is_some())
                    && self.terms().is_none(),
                "entries, set_weights and bittensor entropy need both network and netuid",
            ),
            (self.set_weights && self.hotkey_file.is_none(), "set_weights needs a hotkey_file"),
            (self.set_weights && mode == Mode::Staging, "a staging arena never sets weights"),
            (
                self.set_weights && is_rehearsal && self.network == Some(Network::Finney),
                "this lane's offline scores are a rehearsal, so only an official arena sets weights on finney",
            ),
            (self.relays().is_err(), "each of drand's relays is an http:// or https:// URL"),
            (self.poll_seconds == Some(0), "poll_seconds must be over 0"),
        ];
        let mistyped = self.hotkeys.iter().filter_map(|(entrant, hotkey)| {
            address::check(hotkey).err().map(|error| format!("hotkeys.{entrant}: {error}"))
        });
        faults
            .into_iter()
            .filter(|(is_found, _)| *is_found)
            .map(|(_, fault)| fault.into())
            .chain(mistyped)
            .collect()
    }

    /// The subnet, if both its network and its number are given.
    pub fn terms(&self) -> Option<SubnetTerms> {
        Some(SubnetTerms { network: self.network?, netuid: self.netuid?, entries: self.entries })
    }

    /// After how many blocks unchanged weights are sent again.
    pub fn resend_blocks(&self) -> u64 {
        self.resend_blocks.unwrap_or(180)
    }

    /// How long to wait between looks at the chain or the Hub.
    pub fn poll(&self) -> Duration {
        Duration::from_secs(self.poll_seconds.unwrap_or(60).into())
    }

    /// Opens the subnet. It can send only if it `signs`, and has a hotkey file.
    pub fn subnet(&self, signs: bool) -> Result<Box<dyn Subnet>, Error> {
        let SubnetTerms { network, netuid, .. } =
            self.terms().ok_or_else(|| Error::input("set network and netuid in [chain]"))?;
        let hotkey =
            self.hotkey_file.as_deref().filter(|_| signs).map(|path| (path, hotkey_password()));
        Ok(Access { network, netuid, node: self.node.as_deref(), hotkey }.open()?)
    }

    /// Opens the source of entropy.
    pub fn entropy(&self) -> Result<Box<dyn Entropy>, Error> {
        Ok(match self.entropy.unwrap_or_default() {
            Source::Local => Box::new(Local),
            Source::Bittensor => Box::new(Blocks(self.subnet(false)?)),
            Source::Drand => {
                let relays = self.relays().map_err(Error::input)?;
                Box::new(Drand { client: crate::client(&Vec::from_iter(&relays))?, relays })
            }
        })
    }

    fn relays(&self) -> Result<Vec<BaseUrl>, UrlError> {
        let usual = RELAYS.into_iter().filter(|_| self.drand.is_empty());
        self.drand.iter().map(String::as_str).chain(usual).map(str::parse).collect()
    }
}

impl HubSettings {
    /// What is wrong with these settings.
    pub fn faults(&self) -> Vec<String> {
        let named = self.mirror.iter().chain(&self.control);
        named
            .filter(|name| !ids::is_repo(name))
            .map(|name| format!("{name:?} is not owner/name"))
            .collect()
    }

    /// How long a repository must be missing to count as gone.
    pub fn absence_seconds(&self) -> u64 {
        self.absence_seconds.unwrap_or(3600)
    }

    /// Opens the Hub. `cache` is a folder for downloads.
    pub fn open(&self, cache: Option<PathBuf>) -> Result<Box<dyn Hub>, Error> {
        Ok(hub::open(self.control.as_deref().unwrap_or(USUAL_CONTROL), cache)?)
    }
}
