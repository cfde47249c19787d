//! Getting a quote, from inside a confidential VM.

use std::path::{Path, PathBuf};
use std::{fs, io};

use dethrone_net::{BaseUrl, Client, Network, Request, Retry, SetupError};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use zeroize::Zeroizing;

use crate::{Quoted, ReportData};

/// The socket on which dstack's guest agent usually listens.
pub const DSTACK_SOCKET: &str = "/var/run/dstack.sock";
/// The folder in which Linux's configfs-tsm makes attestation reports.
pub const TSM_REPORTS: &str = "/sys/kernel/config/tsm/report";

const MAX_REPLY_BYTES: usize = 4 << 20;

/// A client of dstack's guest agent, the service that gives a virtual machine its quotes and keys.
pub struct GuestAgent {
    client: Client,
    base: BaseUrl,
}

/// One report of Linux's configfs-tsm, as in the kernel's `ABI/testing/configfs-tsm-report`.
pub struct TsmReport(PathBuf);

/// Why the virtual machine could not get a quote, a key or its own description.
#[derive(Debug, thiserror::Error)]
pub enum GuestError {
    /// A call to dstack's guest agent failed.
    #[error("the guest agent's {call} failed: {cause}")]
    Agent {
        /// The name of the agent's method, such as `GetQuote`.
        call: &'static str,
        /// What went wrong.
        cause: String,
    },
    /// The kernel's configfs-tsm interface gave no quote.
    #[error("configfs-tsm gave no quote at {path}: {source}. It needs root, in a TDX guest")]
    Tsm {
        /// The report's folder.
        path: PathBuf,
        /// What went wrong there.
        source: io::Error,
    },
}

impl GuestAgent {
    /// Makes a client for the agent at `endpoint`, which is its socket or a simulator's URL.
    /// Nothing is asked of it yet.
    pub fn at(endpoint: &str) -> Result<Self, SetupError> {
        let socket = Path::new(endpoint.strip_prefix("unix://").unwrap_or(endpoint));
        Ok(match endpoint.parse() {
            Ok(base) => Self { client: Client::new(Network::Isolated)?, base },
            Err(_) => Self {
                client: Client::on_socket(socket)?,
                base: "http://localhost".parse().expect("this is a URL"),
            },
        })
    }

    /// Asks for a quote that carries `report_data`, and the event log that goes with it.
    pub async fn quote(&self, report_data: &ReportData) -> Result<Quoted, GuestError> {
        self.call("GetQuote", json!({"report_data": hex::encode(report_data)})).await
    }

    /// Returns the text of the `app-compose.json` that this machine booted.
    pub async fn app_compose(&self) -> Result<String, GuestError> {
        let info: Value = self.call("Info", json!({})).await?;
        let tcb_info = info["tcb_info"].as_str().and_then(|text| text.parse::<Value>().ok());
        let lacking = || GuestError::Agent { call: "Info", cause: "it has no app_compose".into() };
        tcb_info.unwrap_or_default()["app_compose"].as_str().map(str::to_owned).ok_or_else(lacking)
    }

    /// Posts `body` to the agent's method named `call`, and parses the JSON reply.
    ///
    /// The reply's bytes are wiped afterwards, since they may hold a key.
    pub async fn call<T: DeserializeOwned>(
        &self,
        call: &'static str,
        body: Value,
    ) -> Result<T, GuestError> {
        let url = self.base.join(&format!("/{call}"));
        let send = || {
            self.client.send(Request {
                url: url.clone(),
                bearer: None,
                body: Some(body.clone()),
                reply_bytes: MAX_REPLY_BYTES,
            })
        };
        let failed = |cause| GuestError::Agent { call, cause };
        let reply = Retry::BRIEF.run(send).await.map_err(|error| failed(error.to_string()))?;
        let status = reply.status;
        let body = Zeroizing::new(reply.body);
        let parsed = serde_json::from_slice(&body).ok().filter(|_| status == 200);
        parsed.ok_or_else(|| failed(format!("HTTP {status}, without the expected reply")))
    }
}

impl TsmReport {
    /// Makes this process's report folder under `reports`. The kernel fills it with the report's
    /// attributes, and dropping the value removes it.
    pub fn create(reports: &Path) -> Result<Self, GuestError> {
        let path = reports.join(format!("dethrone-{}", std::process::id()));
        match fs::create_dir(&path) {
            Err(source) if source.kind() != io::ErrorKind::AlreadyExists => {
                Err(GuestError::Tsm { path, source })
            }
            _ => Ok(Self(path)),
        }
    }

    /// Returns a TDX quote that carries `report_data`. It fails if something else writes to the
    /// report meanwhile.
    pub fn quote(&self, report_data: &ReportData) -> Result<Vec<u8>, GuestError> {
        let text = |name| fs::read_to_string(self.0.join(name)).map(|text| text.trim().to_owned());
        let generation = || text("generation")?.parse::<u64>().map_err(io::Error::other);
        let quote = || {
            let provider = text("provider")?;
            let before = generation()?;
            if provider != "tdx_guest" {
                return Err(io::Error::other(format!("its provider is {provider}")));
            }
            fs::write(self.0.join("inblob"), report_data)?;
            let quote = fs::read(self.0.join("outblob"))?;
            // Each write counts once, so any other count means that the quote may be of other data.
            match generation()?.checked_sub(before) {
                Some(1) => Ok(quote),
                _ => Err(io::Error::other("something else wrote to the report")),
            }
        };
        quote().map_err(|source| GuestError::Tsm { path: self.0.clone(), source })
    }
}

impl Drop for TsmReport {
    fn drop(&mut self) {
        let _ = fs::remove_dir(&self.0);
    }
}
