//! Talking to a room, and believing only what it proves.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use dethrone_attest::collateral::{self, Collateral, FetchError};
use dethrone_attest::receipt::{Nonce, Order};
use dethrone_attest::seal::{Profile, RoomKey};
use dethrone_attest::{AttestError, Platform, Policy, Quoted, Receipt};
use dethrone_bundle::Bundle;
use dethrone_lane::{CredentialFailure, Fault};
use dethrone_net::{BaseUrl, Client, Reply, Retry, TransportError};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout};

use crate::now;
use crate::protocol::{
    CHALLENGE, Introduction, Report, ResultRequest, RunRequest, SIGNATURE, Secret, Task,
};

const INTRODUCTION_BYTES: usize = 64 << 10;
const RESULT_BYTES: usize = 48 << 20;
const REQUEST_LIFETIME_SECONDS: u64 = 180;

/// After this long with no reply to a job, its result is asked for instead.
const SILENCE: Duration = Duration::from_secs(25);

/// Every job ends long before this, by its lane's own deadlines.
const LONGEST_JOB: Duration = Duration::from_secs(2 * 3600);

/// What a client needs to check a room's quotes.
pub struct Verifier {
    /// The rooms that are trusted.
    pub policy: Policy,
    /// Where Intel's statements about a room's hardware come from.
    pub collateral: collateral::Source,
}

/// A room that has just proven itself.
#[derive(Debug, Clone, Serialize)]
pub struct Identity {
    /// The key to seal to, which the room's quote vouches for.
    pub sealing_key: RoomKey,
    /// The grounds on which the room's quote was accepted.
    pub platform: Platform,
    /// The hash of the lane's rules that the room says it plays under. The quote does not cover
    /// it.
    pub policy_hash: Option<String>,
    /// What the room says it takes in a seal. The quote does not cover this either.
    pub credentials: Option<Profile>,
}

/// The rooms that jobs may be sent to, and what each must prove first.
pub struct Rooms {
    /// The address of each room.
    pub urls: Vec<BaseUrl>,
    /// The client that makes the requests.
    pub client: Client,
    /// The secret that signs requests for jobs and results.
    pub secret: Secret,
    /// What checks each room's quotes.
    pub verifier: Verifier,
    /// The key that entrants were told to seal to.
    pub sealing_key: RoomKey,
    /// The hash of the lane's rules that every room must play under.
    pub policy_hash: String,
}

/// Why a request to a room gave no answer that can be trusted.
#[derive(Debug, thiserror::Error)]
pub enum RoomError {
    /// The room could not be reached, or its reply did not arrive.
    #[error(transparent)]
    Transport(#[from] TransportError),
    /// The room answered with an error status.
    #[error("it answered HTTP {status}: {words}")]
    Refused {
        /// The reply's HTTP status.
        status: u16,
        /// The room's own reason, cut to 200 characters.
        words: String,
    },
    /// The reply could not be parsed, or was over the size limit.
    #[error("its reply is malformed or too long")]
    Malformed,
    /// The room's proof was not accepted.
    #[error(transparent)]
    Attest(#[from] AttestError),
    /// The collateral for checking the room's quote could not be fetched.
    #[error(transparent)]
    Collateral(#[from] FetchError),
    /// This machine gave no random bytes for a challenge.
    #[error("the system gave no random bytes: {0}")]
    Random(getrandom::Error),
}

/// A room's reply to a job, not yet verified.
pub(crate) struct Answer {
    pub receipt: Receipt,
    pub log: Value,
}

/// Sends a room a random challenge, and returns what the room says of itself with that challenge.
///
/// Nothing is verified until the pair is given to [`Verifier::identify`].
pub async fn introduce(
    client: &Client,
    url: &BaseUrl,
) -> Result<(Introduction, [u8; 32]), RoomError> {
    let challenge = crate::random().map_err(RoomError::Random)?;
    let header = hex::encode(challenge);
    let reply = Retry::BRIEF
        .run(|| {
            client.send_exactly(url.join("/pubkey"), (CHALLENGE, &header), None, INTRODUCTION_BYTES)
        })
        .await?;
    if reply.status != 200 {
        return Err(refusal(&reply));
    }
    Ok((serde_json::from_slice(&reply.body).map_err(|_| RoomError::Malformed)?, challenge))
}

impl Verifier {
    /// Checks that a reply from [`introduce`] comes from a trusted room, and that its quote covers
    /// the room's key and the challenge.
    ///
    /// A room whose host is trusted may leave the challenge out.
    pub async fn identify(
        &self,
        (room, challenge): &(Introduction, [u8; 32]),
    ) -> Result<Identity, RoomError> {
        let attested = self.policy.admit(
            &room.quoted,
            self.collateral_for(&room.quoted).await?.as_ref(),
            now(),
        )?;
        attested.binds(&room.pubkey.report_data(*challenge)).or_else(|stale| {
            match attested.platform() {
                // Kata's rooms take no challenge, and a trusted host has no need of one.
                Platform::TrustedHost => attested.binds(&room.pubkey.report_data([0; 32])),
                _ => Err(stale),
            }
        })?;
        Ok(Identity {
            sealing_key: room.pubkey,
            platform: attested.platform(),
            policy_hash: room.policy_hash.clone(),
            credentials: room.credentials.clone(),
        })
    }

    async fn collateral_for(&self, quoted: &Quoted) -> Result<Option<Collateral>, FetchError> {
        if quoted.is_development() {
            Ok(None)
        } else {
            self.collateral.get(&quoted.quote).await.map(Some)
        }
    }
}

impl Rooms {
    /// Checks that the room at `url` is trusted, and has the expected sealing key and policy hash.
    ///
    /// This comes before a job is sent, since a job holds the secret tasks.
    pub async fn check(&self, url: &BaseUrl) -> Result<Identity, RoomError> {
        let identity = self.verifier.identify(&introduce(&self.client, url).await?).await?;
        let claims = [
            ("its sealing key", identity.sealing_key.to_string(), self.sealing_key.to_string()),
            (
                "its policy hash",
                identity.policy_hash.clone().unwrap_or_default(),
                self.policy_hash.clone(),
            ),
        ];
        match claims.into_iter().find(|(_, found, expected)| found != expected) {
            Some((what, found, expected)) => {
                Err(AttestError::Mismatch { what, found, expected }.into())
            }
            None => Ok(identity),
        }
    }

    /// Checks that the room at `url` accepts our secret and our clock. Nothing is played.
    pub async fn check_secret(&self, url: &BaseUrl) -> Result<(), RoomError> {
        self.fetch(url, &Nonce::default()).await.map(drop)
    }

    /// Asks a room why it cannot use this seal with this bundle, and returns `None` if it can.
    /// Nothing is spent.
    pub async fn try_seal(
        &self,
        bundle: &Bundle,
        seal: &str,
    ) -> Result<Option<CredentialFailure>, Fault> {
        let digest = bundle.digest();
        let archive = bundle.pack().map_err(|error| Fault::Infrastructure(error.to_string()))?;
        let order = Order {
            deal_sha256: "",
            side: "",
            bundle_sha256: &digest,
            policy_hash: &self.policy_hash,
            project_key: String::new(),
        };
        match self.control(&order, &archive, seal, "").await? {
            Report::Control { .. } => Ok(None),
            other => match other.into_evidence() {
                Err(Fault::Credential(failure)) => Ok(Some(failure)),
                failed => failed.map(|_| None),
            },
        }
    }

    /// Asks whether `service` works with the keys in `seal`. `like` gives the bundle and the policy.
    pub(crate) async fn control(
        &self,
        like: &Order<'_>,
        archive: &[u8],
        seal: &str,
        service: &str,
    ) -> Result<Report<Value>, Fault> {
        // Each is a new question, so each has a nonce of its own.
        let salt =
            hex::encode(crate::random().map_err(|error| Fault::Infrastructure(error.to_string()))?);
        let order = Order {
            deal_sha256: &salt,
            project_key: json!(Task::<()>::Control(service.into())).to_string(),
            ..like.clone()
        };
        let url = self.choose(&order).await?;
        let ask = async {
            let receipt = self.run(url, &order, &order.nonce(0), archive, seal).await?.receipt;
            Report::deserialize(receipt.verify(&self.verifier.policy, &order, 0)?.report())
                .map_err(|_| RoomError::Malformed)
        };
        ask.await.map_err(|error| fault(url, &error))
    }

    /// The first room that proves itself. Both sides of a deal start from the same one, so that
    /// neither gets the faster machine.
    pub(crate) async fn choose(&self, order: &Order<'_>) -> Result<&BaseUrl, Fault> {
        let (urls, mut faults) = (&self.urls, Vec::new());
        let first = order
            .deal_sha256
            .get(..4)
            .and_then(|digits| usize::from_str_radix(digits, 16).ok())
            .unwrap_or(0);
        for url in urls.iter().cycle().skip(first % urls.len().max(1)).take(urls.len()) {
            match self.check(url).await {
                Ok(_) => return Ok(url),
                Err(error) => faults.push(fault(url, &error).to_string()),
            }
        }
        Err(Fault::Infrastructure(faults.join("; ")))
    }

    /// The result under `nonce`, once there is one. Nothing if the room has no such job.
    pub(crate) async fn fetch(
        &self,
        url: &BaseUrl,
        nonce: &Nonce,
    ) -> Result<Option<Answer>, RoomError> {
        let give_up = Instant::now() + LONGEST_JOB;
        while Instant::now() < give_up {
            let ask = || {
                let (issued_at, expires_at) = window();
                self.post(
                    url,
                    "/result",
                    json!(ResultRequest { result_of: nonce.into(), issued_at, expires_at }),
                )
            };
            match Retry::BRIEF.run(ask).await? {
                Reply { status: 202, .. } => {}
                Reply { status: 404, .. } => return Ok(None),
                reply => return self.answer(&reply).await.map(Some),
            }
        }
        Err(TransportError::TimedOut.into())
    }

    /// Sends the job once. If the reply is lost, it is that job's result that is asked for.
    pub(crate) async fn run(
        &self,
        url: &BaseUrl,
        order: &Order<'_>,
        nonce: &Nonce,
        archive: &[u8],
        seal: &str,
    ) -> Result<Answer, RoomError> {
        let (issued_at, expires_at) = window();
        let request = RunRequest {
            nonce: nonce.into(),
            issued_at,
            expires_at,
            project_key: Some(order.project_key.clone()),
            sealed_key: Some(seal.into()),
            bundle: Some(BASE64_STANDARD.encode(archive)),
            bundle_sha256: order.bundle_sha256.into(),
        };
        let lost = match timeout(SILENCE, self.post(url, "/run", json!(request))).await {
            Ok(Ok(reply)) if [409, 502, 503, 504].contains(&reply.status) => refusal(&reply),
            Ok(Ok(reply)) => return self.answer(&reply).await,
            Ok(Err(error)) => error.into(),
            Err(_) => TransportError::TimedOut.into(),
        };
        self.fetch(url, nonce).await?.ok_or(lost)
    }

    async fn post(&self, url: &BaseUrl, path: &str, body: Value) -> Result<Reply, TransportError> {
        let body = body.to_string();
        let signature = self.secret.sign(body.as_bytes());
        self.client
            .send_exactly(url.join(path), (SIGNATURE, &signature), Some(body), RESULT_BYTES)
            .await
    }

    async fn answer(&self, reply: &Reply) -> Result<Answer, RoomError> {
        #[derive(Deserialize)]
        struct Body {
            report: Value,
            provenance: Value,
            #[serde(default)]
            log: Value,
            #[serde(with = "hex")]
            quote: Vec<u8>,
            event_log: String,
            app_compose: Option<String>,
        }
        let body =
            serde_json::from_slice(&reply.body).ok().filter(|_| [200, 500].contains(&reply.status));
        let Body { report, provenance, log, quote, event_log, app_compose } =
            body.ok_or_else(|| {
                if reply.status == 200 { RoomError::Malformed } else { refusal(reply) }
            })?;
        let quoted = Quoted { quote, event_log, app_compose };
        let collateral = self.verifier.collateral_for(&quoted).await?;
        Ok(Answer {
            receipt: Receipt { report, provenance, quoted, collateral, verified_at: now() },
            log,
        })
    }
}

fn window() -> (u64, u64) {
    let issued_at = now();
    (issued_at, issued_at + REQUEST_LIFETIME_SECONDS)
}

/// A room holds no key of ours, so its own words can be shown.
fn refusal(reply: &Reply) -> RoomError {
    let body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
    RoomError::Refused {
        status: reply.status,
        words: body["error"].as_str().unwrap_or("no reason").chars().take(200).collect(),
    }
}

pub(crate) fn fault(url: &BaseUrl, error: &RoomError) -> Fault {
    Fault::Infrastructure(format!("the room at {url}: {error}"))
}
