use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use dethrone_attest::receipt::{CONFINED, Order};
use dethrone_attest::seal::{Keys, Profile};
use dethrone_bundle::ArchiveLimits;
use dethrone_duel::{Credential, CredentialFailure, Fault, Lane, Seat, Side, Sides};
use dethrone_ledger::durable;
use dethrone_net::{BaseUrl, Client, ExposeSecret, Network};
use dethrone_room::server::{self, LaneHost, Platform, Settings, Terms};
use dethrone_room::{SECRET_VARIABLE, Secret};
use dethrone_sandbox::{Confinement, Sandbox};
use dethrone_search::SearchLane;
use dethrone_search::providers::Services;
use dethrone_search::providers::live::{self, Provider};
use serde_json::json;
use zeroize::Zeroizing;

use crate::error::Error;
use crate::lanes::{LaneName, SEARCH_PROFILE};
use crate::setup::{self, ModelArgs, SourceArgs};
use crate::{examples, runtime, terminal};

/// Play jobs with their contestants' sealed keys, and attest each result. Its secret is KATA_ROOM_AUTH_SECRET
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone room serve --development room.key --offline")]
pub struct ServeArgs {
    /// The kind of contest
    #[arg(long, value_enum, default_value = "search")]
    lane: LaneName,
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080")]
    listen: SocketAddr,
    /// The dstack guest agent's socket, or a simulator's URL
    #[arg(long, value_name = "PATH", env = "DSTACK_SIMULATOR_ENDPOINT", default_value = dethrone_attest::guest::DSTACK_SOCKET)]
    guest_agent: String,
    /// Use no hardware, but the software key in this file, which is made if it is missing
    #[arg(long, value_name = "FILE")]
    development: Option<PathBuf>,
    /// Score with upstream itself, from this checkout of Desearch-ai/subnet-22
    #[arg(long, value_name = "DIR")]
    upstream: Option<PathBuf>,
    #[command(flatten)]
    models: ModelArgs,
    /// Send one provider's requests elsewhere, like openai=http://127.0.0.1:8080
    #[arg(long, value_name = "PROVIDER=URL", value_parser = setup::parse_base_url, conflicts_with = "offline")]
    base_url: Vec<(Provider, BaseUrl)>,
    /// Search a corpus, and spend none of the keys
    #[arg(long)]
    offline: bool,
    /// [default: built in]
    #[arg(long, value_name = "PATH", requires = "offline")]
    corpus: Option<PathBuf>,
    /// Seconds that each offline search or summary takes [default: 1.1]
    #[arg(long, value_name = "SECONDS", value_parser = setup::parse_latency, requires = "offline")]
    latency: Option<Duration>,
    #[command(flatten)]
    limits: Limits,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Limits")]
struct Limits {
    /// The most jobs that one entry's keys can be made to pay for in a day
    #[arg(long, value_name = "N", default_value_t = Settings::default().jobs_per_day)]
    jobs_per_day: u32,
    #[arg(long, value_name = "N", env = "KATA_ROOM_MAX_REQUEST_BYTES", default_value_t = Settings::default().request_bytes)]
    request_bytes: usize,
    #[arg(long, value_name = "N", env = "KATA_ROOM_MAX_REQUEST_LIFETIME_SECONDS", default_value_t = Settings::default().request_lifetime_seconds)]
    request_lifetime_seconds: u64,
    #[arg(long, value_name = "N", env = "KATA_ROOM_MAX_CLOCK_SKEW_SECONDS", default_value_t = Settings::default().clock_skew_seconds)]
    clock_skew_seconds: u64,
    #[arg(long, value_name = "N", env = "KATA_ROOM_MAX_COMPRESSED_BUNDLE_BYTES", default_value_t = Settings::default().archive_bytes)]
    archive_bytes: usize,
    #[arg(long, value_name = "N", env = "KATA_ROOM_MAX_EXTRACTED_BUNDLE_BYTES", default_value_t = ArchiveLimits::SCREENED.bytes as u32)]
    bundle_bytes: u32,
    #[arg(long, value_name = "N", env = "KATA_ROOM_MAX_BUNDLE_FILES", default_value_t = ArchiveLimits::SCREENED.files as u16)]
    bundle_files: u16,
}

pub fn cmd_serve(args: &ServeArgs) -> Result<(), Error> {
    if args.lane != LaneName::Search {
        return Err(Error::Input("only the search lane plays in rooms".into()));
    }
    let sources = SourceArgs {
        live: !args.offline,
        corpus: args.corpus.clone(),
        latency: args.latency,
        base_url: args.base_url.clone(),
        models: args.models.clone(),
        upstream: args.upstream.clone(),
        ..SourceArgs::default()
    };
    let ((keyless, questions), sandbox) =
        (sources.open_keyless()?, Sandbox::open(Confinement::Confined)?);
    let platform = match &args.development {
        Some(path) => Platform::development(development_seed(path)?),
        None => Platform::dstack(&args.guest_agent)?,
    };
    let settings = args.limits.settings();
    if settings.secret.is_none() {
        terminal::note(&format!("warning: {SECRET_VARIABLE} is not set, so every job is refused"));
    }
    let served = runtime::until_interrupted(async {
        let upstream = sources.start_upstream(&sandbox).await?;
        let lane_of = |services| {
            let mut lane = SearchLane::new(sandbox.clone(), questions.clone(), services);
            lane.upstream = upstream.clone();
            lane
        };
        let lane = lane_of(keyless.clone());
        // Seating proves that the sandbox confines. A room that cannot confine never starts.
        lane.seat(Seat::alone(Side::King, &examples::search().king)).await?;
        let terms = Terms {
            lane: SearchLane::NAME,
            credentials: Profile::Named {
                name: SEARCH_PROFILE.into(),
                providers: Provider::ALL.map(|provider| provider.name().into()).into(),
            },
            policy_hash: lane.policy(Side::King).scorer_policy_hash,
            confinement: if sandbox.confinement() == Confinement::Confined {
                CONFINED
            } else {
                "none"
            },
            fixture: Order::to_play(&json!(lane.deal("fixture").jobs.last())),
        };
        let host = LaneHost::new(terms, |keys| {
            Ok(lane_of(if sources.live {
                live_services(&sources.live_settings(), &keys)?
            } else {
                keyless.clone()
            }))
        });
        let listener = runtime::listen(args.listen).await?;
        server::serve(listener, host, platform, settings, terminal::note)
            .await
            .map_err(|error| Error::Input(error.to_string()))
    });
    runtime::stopped(served)
}

/// With a client of their own, so that no connection that carried a key outlives the job.
fn live_services(settings: &live::Settings, keys: &Keys) -> Result<Sides<Services>, Fault> {
    if let Some((provider, _)) = keys
        .iter()
        .find(|(_, key)| !key.expose_secret().bytes().all(|byte| byte.is_ascii_graphic()))
    {
        return Err(Fault::Credential(CredentialFailure {
            provider: provider.clone(),
            cause: Credential::Invalid,
        }));
    }
    let client =
        Client::new(Network::Isolated).map_err(|error| Fault::Infrastructure(error.to_string()))?;
    let services = settings
        .services(&client, |provider| keys.get(provider.name()).cloned().unwrap_or_default());
    Ok(Sides::from_fn(|_| services.clone()))
}

fn development_seed(path: &Path) -> Result<Zeroizing<[u8; 32]>, Error> {
    let mut seed = Zeroizing::new([0; 32]);
    if path.exists() {
        let digits = Zeroizing::new(fs::read(path).map_err(|error| Error::in_file(path, error))?);
        hex::decode_to_slice(digits.trim_ascii(), &mut *seed)
            .map_err(|_| Error::in_file(path, "a development key is 64 hex digits"))?;
    } else {
        getrandom::fill(&mut *seed).map_err(|error| Error::Input(error.to_string()))?;
        durable::write_private(path, hex::encode(*seed).as_bytes())
            .map_err(|error| Error::in_file(path, error))?;
    }
    Ok(seed)
}

impl Limits {
    fn settings(&self) -> Settings {
        Settings {
            secret: Secret::from_environment(),
            request_bytes: self.request_bytes,
            request_lifetime_seconds: self.request_lifetime_seconds,
            clock_skew_seconds: self.clock_skew_seconds,
            archive_bytes: self.archive_bytes,
            archive: ArchiveLimits {
                files: self.bundle_files.into(),
                bytes: self.bundle_bytes.into(),
            },
            jobs_per_day: self.jobs_per_day,
            ..Settings::default()
        }
    }
}
