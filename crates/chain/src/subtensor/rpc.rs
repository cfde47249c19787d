//! One connection, which is made again whenever it fails.

use std::cell::RefCell;
use std::time::Duration;

use dethrone_net::{BaseUrl, Retry, Retryable};
use serde::de::DeserializeOwned;
use serde_json::Value;
use subxt::rpcs::client::RpcParams;
use subxt::rpcs::{Error, RpcClient};
use subxt::utils::H256;
use tokio::time::timeout;

use crate::Outage;

/// A transaction lives for 64 blocks, but one that is not final in 25 has met trouble.
const LONGEST_FINALITY: Duration = Duration::from_secs(300);

pub struct Rpc {
    url: String,
    link: RefCell<Option<RpcClient>>,
}

enum Fault {
    /// Its cause is left out, since that may quote the URL.
    Link(&'static str),
    /// The node's own words.
    Refused(String),
}

impl Rpc {
    pub fn new(url: &str) -> Result<Self, String> {
        let place = url
            .strip_prefix("ws")
            .and_then(|rest| format!("http{}", rest.split('?').next()?).parse::<BaseUrl>().ok());
        match place.filter(BaseUrl::keeps_secrets) {
            Some(_) => Ok(Self { url: url.into(), link: RefCell::default() }),
            None => {
                Err("a node needs a wss:// address, or ws:// on loopback, with no password".into())
            }
        }
    }

    /// `params` is a list.
    pub async fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        params: Value,
    ) -> Result<T, Outage> {
        let attempt = async || {
            // Taken, so that a link which fails or hangs is not used again.
            let link = self.take_link().await?;
            let reply = link.request(method, listed(&params)).await.map_err(Fault::from);
            self.link.replace(Some(link).filter(|_| !matches!(reply, Err(Fault::Link(_)))));
            reply
        };
        Retry::BRIEF.run(attempt).await.map_err(|fault| fault.about(method))
    }

    /// The block that finalizes `extrinsic`. It is sent only once.
    pub async fn submit(&self, extrinsic: &str) -> Result<H256, Outage> {
        let watch = async {
            let link = self.take_link().await?;
            let params = listed(&Value::from([extrinsic]));
            let mut statuses = link
                .subscribe::<Value>(
                    "author_submitAndWatchExtrinsic",
                    params,
                    "author_unwatchExtrinsic",
                )
                .await?;
            while let Some(status) = statuses.next().await.transpose()? {
                let name = status
                    .as_str()
                    .or_else(|| status.as_object()?.keys().next().map(String::as_str));
                match name.unwrap_or_default() {
                    "finalized" => {
                        return serde_json::from_value(status["finalized"].clone())
                            .map_err(|_| Fault::Link("its reply is malformed"));
                    }
                    ending @ ("usurped" | "dropped" | "invalid" | "finalityTimeout") => {
                        return Err(Fault::Refused(ending.into()));
                    }
                    _ => {}
                }
            }
            Err(Fault::Link("the connection was lost, so the outcome is not known"))
        };
        let watched =
            timeout(LONGEST_FINALITY, watch).await.unwrap_or_else(|_| Err(Fault::timed_out()));
        watched.map_err(|fault| fault.about("the transaction"))
    }

    async fn take_link(&self) -> Result<RpcClient, Fault> {
        match self.link.take() {
            Some(link) => Ok(link),
            None => RpcClient::from_insecure_url(&self.url)
                .await
                .map_err(|_| Fault::Link("no connection could be made")),
        }
    }
}

/// Whether a node that keeps only recent state has said so.
pub fn is_pruned(outage: &Outage) -> bool {
    outage.0.contains("State already discarded")
}

fn listed(params: &Value) -> RpcParams {
    let mut listed = RpcParams::new();
    params.as_array().into_iter().flatten().for_each(|param| _ = listed.push(param));
    listed
}

impl Fault {
    fn about(self, subject: &str) -> Outage {
        Outage(match self {
            Self::Link(cause) => format!("the node failed at {subject}: {cause}"),
            Self::Refused(words) => format!("the node refused {subject}: {words}"),
        })
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        match error {
            Error::User(said) => {
                let data = said.data.map_or(String::new(), |data| format!(" ({data})"));
                Self::Refused(format!("{}{data}", said.message).chars().take(300).collect())
            }
            Error::Deserialization(_) => Self::Link("its reply is malformed"),
            _ => Self::Link("the connection was lost"),
        }
    }
}

impl Retryable for Fault {
    fn timed_out() -> Self {
        Self::Link("no reply came in time")
    }

    fn least_wait(&self) -> Option<Duration> {
        matches!(self, Self::Link(_)).then_some(Duration::ZERO)
    }
}
