//! Upstream itself, executed in the sandbox. The other end is `python/upstream_bridge`.
//!
//! The bridge holds no key and has no network. It asks for pages, tweets and rulings, and is always
//! answered from the transcript, so what it scored is exactly what is recorded.

mod checkout;

use std::collections::BTreeMap;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
pub(crate) use checkout::FILES;
pub use checkout::{Checkout, CheckoutError};
use dethrone_lane::{Fault, Sides};
use dethrone_net::chat::Message;
use dethrone_sandbox::{
    Entry, EntryFailure, Limits, NoCalls, Packages, Program, Sandbox, SandboxError, Server,
    Session, Share, Stop, Time, with_replays,
};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::epoch::UPSTREAM_COMMIT;
use crate::play::Evaluator;
use crate::score::{self, PoolScore, Standings};
use crate::transcript::Subject;
use crate::{Transcript, embedded, tweet};

const PACKAGES: [&str; 4] = ["numpy", "pydantic", "pytz", "tiktoken"];

/// Older versions round or validate differently.
const LEAST_VERSIONS: [(&str, [u32; 2]); 3] =
    [("python", [3, 11]), ("numpy", [2, 0]), ("pydantic", [2, 0])];

/// Where tiktoken looks before it downloads: the SHA-1 of the table's URL. It checks the content.
const TOKEN_TABLE: &str = "tiktoken-cache/fb374d419588a4632f3f557e76b4b70aebbca790";

const LIMITS: Limits = Limits {
    memory_mib: 2048,
    cpu_seconds: 1200,
    threads: 64,
    message_bytes: 16 << 20,
    print_bytes: 64 << 10,
};

/// How long upstream may compute between two messages. Answers are bounded to need far less.
const THINKING_TIME: Duration = Duration::from_secs(300);

const BRIDGE: [(&str, &[u8]); 4] =
    embedded!("upstream_bridge": "__init__.py", "scoring.py", "stand_ins.py", "transports.py");

/// One small pool of each kind, with model-labelled verdicts.
const KNOWN_TRANSCRIPTS: &str = include_str!("known.jsonl");

/// Upstream's own scorer, running in the sandbox. It has passed its self-check.
#[derive(Debug)]
pub struct Upstream {
    server: Server,
    versions: BTreeMap<String, String>,
}

/// Why upstream's scorer could not be started.
#[derive(Debug, thiserror::Error)]
pub enum UpstreamError {
    /// Python, its packages or the sandbox could not be set up.
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    /// Python or one of its packages is too old.
    #[error("upstream needs {name} {least} or later, but python3 has {found}. Upgrade it")]
    TooOld {
        /// The package's name, or `python`.
        name: &'static str,
        /// The oldest version that works.
        least: String,
        /// The version that is installed.
        found: String,
    },
    /// Upstream failed on a known transcript, or scored it differently from the native scorer.
    #[error(
        "upstream failed its self-check: {0}. Check the versions of numpy, pydantic, pytz and tiktoken"
    )]
    SelfCheck(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum BridgeMessage {
    Pages(Vec<String>),
    Tweets(Vec<String>),
    Judge { task_id: String, subject: Subject, prompt: Vec<Message> },
    Result(Value),
}

impl Upstream {
    /// Imports upstream with the packages of the `python3` on `PATH`, and has it score known pools.
    pub async fn start(sandbox: &Sandbox, checkout: &Checkout) -> Result<Self, UpstreamError> {
        let packages = Packages::probe(&PACKAGES)?;
        for (name, least) in LEAST_VERSIONS {
            let found = packages.versions.get(name).cloned().unwrap_or_default();
            if found.split('.').map(|part| part.parse().unwrap_or(0)).lt(least) {
                return Err(UpstreamError::TooOld {
                    name,
                    least: format!("{}.{}", least[0], least[1]),
                    found,
                });
            }
        }
        let versions = packages.versions.clone();
        let table = token_table();
        let files = checkout.0.iter().map(|(name, content)| (*name, content.as_slice()));
        let program = Program {
            library: BRIDGE.into(),
            host: "upstream_bridge",
            entry: Entry::Files(files.chain([(TOKEN_TABLE, table.as_bytes())]).collect()),
            packages,
            limits: LIMITS,
            share: Share::WHOLE,
            time: Time::Real,
            console: None,
        };
        let upstream = Self { server: sandbox.start(&program).await?, versions };
        for known in known_transcripts() {
            let theirs = upstream
                .score(&known)
                .await
                .map_err(|fault| UpstreamError::SelfCheck(fault.to_string()))?;
            if let Some(difference) = score::score(&known).difference(&theirs) {
                return Err(UpstreamError::SelfCheck(difference));
            }
        }
        Ok(upstream)
    }

    /// Returns the words that describe this scorer in a result: its commit and Python version.
    pub fn label(&self) -> String {
        let version = |name| self.versions.get(name).map_or("", String::as_str);
        format!("upstream {}, on Python {}", &UPSTREAM_COMMIT[..7], version("python"))
    }

    /// Scores a recorded transcript.
    pub async fn score(&self, transcript: &Transcript) -> Result<PoolScore, Fault> {
        self.evaluate(&mut transcript.clone(), None).await
    }

    /// Returns each side's total score, computed by upstream's own `combine_pool_scores`.
    pub async fn combine(&self, standings: &Standings) -> Result<Sides<f64>, Fault> {
        self.converse(async |session| {
            match Stop::separate(
                session.ask(json!({ "standings": standings }), THINKING_TIME).await,
            )?? {
                BridgeMessage::Result(scores) => read(scores),
                _ => Err(Stop::Service(broken(&"it asked for evidence to combine scores"))),
            }
        })
        .await
    }

    /// Scores `transcript`, first adding to it whatever upstream asks `evaluator` for.
    pub(crate) async fn evaluate(
        &self,
        transcript: &mut Transcript,
        mut evaluator: Option<&mut Evaluator<'_>>,
    ) -> Result<PoolScore, Fault> {
        // What was fetched before a replay is in the transcript, and is not paid for again.
        self.converse(async |session| score_in(session, transcript, evaluator.as_deref_mut()).await)
            .await
    }

    /// Has `talk` converse with a fresh process of the scorer, and again if the host spoils that.
    async fn converse<T>(
        &self,
        mut talk: impl AsyncFnMut(&mut Session<'_, NoCalls>) -> Result<T, Stop<Fault>>,
    ) -> Result<T, Fault> {
        let room = self.server.reserve(1).await;
        let replayed = with_replays(async || {
            let mut session = self.server.session(&room, NoCalls, None).await?;
            Ok(match talk(&mut session).await {
                Ok(result) => Ok(result),
                Err(Stop::Host(fault)) => return Err(fault),
                Err(Stop::Service(fault)) => Err(fault),
                Err(Stop::Entry(EntryFailure::Raised(raised))) => Err(broken(&raised.reason)),
                Err(Stop::Entry(_)) => {
                    let exit = session.finish().await?;
                    Err(broken(
                        &exit
                            .prints
                            .trim()
                            .lines()
                            .last()
                            .map_or(exit.status.to_string(), str::to_owned),
                    ))
                }
            })
        });
        replayed.await.map_err(|error| broken(&error))?
    }
}

async fn score_in(
    session: &mut Session<'_, NoCalls>,
    transcript: &mut Transcript,
    mut evaluator: Option<&mut Evaluator<'_>>,
) -> Result<PoolScore, Stop<Fault>> {
    // Each of its requests is an answer, and our reply is its next task.
    let mut task = json!({"seed": transcript.seed, "cases": score::normalised_cases(transcript)});
    loop {
        task = match Stop::separate(session.ask(&task, THINKING_TIME).await)?? {
            BridgeMessage::Result(mut score) => {
                score["pool"] = json!(transcript.pool);
                return read(score);
            }
            BridgeMessage::Pages(urls) => {
                if let Some(evaluator) = &mut evaluator {
                    evaluator.fetch(transcript, &urls).await.map_err(Stop::Service)?;
                }
                json!(BTreeMap::from_iter(
                    urls.iter().filter_map(|url| transcript.pages.get_key_value(url))
                ))
            }
            BridgeMessage::Tweets(ids) => {
                if let Some(evaluator) = &mut evaluator {
                    evaluator.rescrape(transcript, &ids).await.map_err(Stop::Service)?;
                }
                json!(Vec::from_iter(ids.iter().filter_map(|id| tweet::rescraped(transcript, id))))
            }
            BridgeMessage::Judge { task_id, subject, prompt } => {
                if let Some(evaluator) = &evaluator {
                    evaluator
                        .hear(transcript, &task_id, &subject, &prompt)
                        .await
                        .map_err(Stop::Service)?;
                }
                json!(transcript.reply(&task_id, &subject))
            }
        };
    }
}

fn read<T: DeserializeOwned>(result: Value) -> Result<T, Stop<Fault>> {
    serde_json::from_value(result).map_err(|error| Stop::Service(broken(&error)))
}

fn broken(cause: &dyn std::fmt::Display) -> Fault {
    Fault::Infrastructure(format!("upstream's scorer failed: {cause}"))
}

fn known_transcripts() -> impl Iterator<Item = Transcript> {
    KNOWN_TRANSCRIPTS
        .lines()
        .map(|line| Transcript::parse(line).expect("known.jsonl holds transcripts"))
}

/// The file that tiktoken would download, written from the native scorer's own table.
fn token_table() -> String {
    let line = |(rank, token)| format!("{} {rank}\n", STANDARD.encode(token));
    crate::score::vocabulary().enumerate().map(line).collect()
}

#[cfg(test)]
mod tests {
    use sha2::{Digest, Sha256};

    use super::*;

    #[test]
    fn the_token_table_is_the_one_that_tiktoken_expects() {
        let expected = "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d";
        assert_eq!(hex::encode(Sha256::digest(token_table())), expected);
    }

    #[test]
    fn the_known_pools_earn_something_so_a_broken_upstream_cannot_agree_by_scoring_zero() {
        let scores: Vec<_> =
            known_transcripts().map(|known| score::score(&known).q_weight).collect();
        assert!(
            scores.len() == 3 && scores.iter().all(|score| (0.01..1.0).contains(score)),
            "{scores:?}"
        );
    }
}
