//! Where a room gets its sealing key and its quotes.

use dethrone_attest::guest::{GuestAgent, GuestError};
use dethrone_attest::seal::SealingKey;
use dethrone_attest::{DevelopmentKey, Quoted, ReportData};
use dethrone_net::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;
use zeroize::Zeroizing;

/// The source of a room's sealing key and quotes: dstack, or a software stand-in.
pub struct Platform {
    kind: Kind,
    key: OnceCell<SealingKey>,
}

enum Kind {
    Dstack { agent: GuestAgent, app_compose: OnceCell<String> },
    Development { seed: Zeroizing<[u8; 32]>, signer: Box<DevelopmentKey> },
}

impl Platform {
    /// Makes a platform that uses dstack's guest agent. `endpoint` is its socket, or a simulator's
    /// URL. Nothing is asked of it yet.
    pub fn dstack(endpoint: &str) -> Result<Self, dethrone_net::SetupError> {
        let agent = GuestAgent::at(endpoint)?;
        Ok(Self {
            kind: Kind::Dstack { agent, app_compose: OnceCell::new() },
            key: OnceCell::new(),
        })
    }

    /// Makes a software platform, whose quotes prove nothing. Whoever has `seed` can open every
    /// seal.
    pub fn development(seed: Zeroizing<[u8; 32]>) -> Self {
        let signer = Box::new(DevelopmentKey::from_seed(
            &Sha256::new_with_prefix("quotes").chain_update(*seed).finalize().into(),
        ));
        Self { kind: Kind::Development { seed, signer }, key: OnceCell::new() }
    }

    /// Returns the room's sealing key, which is fetched on first use and then kept.
    pub async fn key(&self) -> Result<&SealingKey, GuestError> {
        #[derive(Deserialize)]
        struct Reply {
            key: SecretString,
        }
        let unusable =
            || GuestError::Agent { call: "GetKey", cause: "it gave no secp256k1 key".into() };
        let fetch = async || {
            let mut secret = Zeroizing::new([0; 32]);
            match &self.kind {
                Kind::Development { seed, .. } => secret.clone_from(seed),
                Kind::Dstack { agent, .. } => {
                    let Reply { key } = agent
                        .call("GetKey", json!({"path": "kata/sealing", "purpose": ""}))
                        .await?;
                    hex::decode_to_slice(key.expose_secret(), &mut *secret)
                        .map_err(|_| unusable())?;
                }
            }
            SealingKey::new(secret).map_err(|_| unusable())
        };
        self.key.get_or_try_init(fetch).await
    }

    /// Returns a quote that carries `report_data`, with the event log and, if dstack gives it, the
    /// compose file.
    pub async fn quote(&self, report_data: &ReportData) -> Result<Quoted, GuestError> {
        match &self.kind {
            Kind::Development { signer, .. } => Ok(Quoted {
                quote: signer.quote(report_data),
                event_log: "[]".into(),
                app_compose: None,
            }),
            Kind::Dstack { agent, app_compose } => {
                let quoted = agent.quote(report_data).await?;
                // A verifier that needs it will say that it is missing.
                let app_compose =
                    app_compose.get_or_try_init(|| agent.app_compose()).await.ok().cloned();
                Ok(Quoted { app_compose, ..quoted })
            }
        }
    }
}
