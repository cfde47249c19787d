//! Intel's signed statements about a platform. Any mirror may serve them, since they are checked.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

pub use dcap_qvl::QuoteCollateralV3 as Collateral;
use dcap_qvl::intel;
use dcap_qvl::quote::Quote;
use dethrone_net::{BaseUrl, Client, Reply, Request, Retry, Url};
use serde_json::value::RawValue;

/// The server that collateral is fetched from unless another is chosen.
pub const DEFAULT_MIRROR: &str = "https://pccs.phala.network";

/// The address in Intel's root certificate. Intel's own service has no route for this list.
const ROOT_CRL: &str = "https://certificates.trustedservices.intel.com/IntelSGXRootCA.der";
const INTEL_HOST: &str = "api.trustedservices.intel.com";

/// Collateral lasts 30 days, but a revocation should be noticed sooner.
const FRESH_FOR: Duration = Duration::from_secs(24 * 3600);
const MAX_REPLY_BYTES: usize = 1 << 20;

/// Where the collateral for checking a quote comes from.
pub enum Source {
    /// Collateral that the caller already has. It is used for every quote.
    Given(Box<Collateral>),
    /// A server with the routes of Intel's certification service.
    Mirror {
        /// The client that makes the requests.
        client: Client,
        /// The server's address.
        url: BaseUrl,
        /// The folder in which fetched collateral is kept, if any.
        cache: Option<PathBuf>,
    },
}

/// Why a quote's collateral could not be fetched.
#[derive(Debug, thiserror::Error)]
#[error("cannot get the quote's collateral: {0}")]
pub struct FetchError(String);

impl Source {
    /// Returns the collateral for the platform that made `quote`.
    ///
    /// A cached copy is reused for a day. An older one stands in while the mirror is down, but
    /// still expires by its own dates.
    pub async fn get(&self, quote: &[u8]) -> Result<Collateral, FetchError> {
        let (client, url, cache) = match self {
            Self::Given(collateral) => return Ok(*collateral.clone()),
            Self::Mirror { client, url, cache } => (client, url, cache),
        };
        let platform = Quote::parse(quote)
            .and_then(|quote| Ok((intel::quote_fmspc(&quote)?, intel::quote_ca(&quote)?)));
        let (fmspc, authority) =
            platform.map_err(|error| FetchError(format!("the quote is malformed: {error}")))?;
        let fmspc = hex::encode_upper(fmspc);
        let authority = authority.as_id_str();
        let path = cache.as_ref().map(|folder| folder.join(format!("{fmspc}-{authority}.json")));
        let kept = path.as_ref().and_then(|path| {
            let is_fresh = fs::metadata(path)
                .ok()?
                .modified()
                .ok()?
                .elapsed()
                .is_ok_and(|age| age < FRESH_FOR);
            Some((serde_json::from_slice::<Collateral>(&fs::read(path).ok()?).ok()?, is_fresh))
        });
        if let Some((collateral, true)) = kept {
            return Ok(collateral);
        }
        let fetched = fetch(client, url, &fmspc, authority).await;
        if let Some((path, collateral)) = path.zip(fetched.as_ref().ok()) {
            // A copy that cannot be kept, or is cut short, is fetched again.
            let _ = path.parent().map(fs::create_dir_all);
            let _ = serde_json::to_vec(collateral).map(|bytes| fs::write(path, bytes));
        }
        fetched.or_else(|error| kept.map(|(collateral, _)| collateral).ok_or(error))
    }
}

async fn fetch(
    client: &Client,
    mirror: &BaseUrl,
    fmspc: &str,
    authority: &str,
) -> Result<Collateral, FetchError> {
    let get = async |url: Url| {
        let request = || {
            client.send(Request {
                url: url.clone(),
                bearer: None,
                body: None,
                reply_bytes: MAX_REPLY_BYTES,
            })
        };
        match Retry::BRIEF.run(request).await {
            Ok(reply) if reply.status == 200 && !reply.cut => Ok(reply),
            Ok(reply) => Err(FetchError(format!("{url} answered HTTP {}", reply.status))),
            Err(error) => Err(FetchError(format!("{url}: {error}"))),
        }
    };
    let route = |path: &str, query: Option<String>| {
        let mut url = mirror.join(path);
        url.set_query(query.as_deref());
        url
    };
    let tcb = get(route("/tdx/certification/v4/tcb", Some(format!("fmspc={fmspc}")))).await?;
    let identity = get(route("/tdx/certification/v4/qe/identity", None)).await?;
    let crl =
        get(route("/sgx/certification/v4/pckcrl", Some(format!("ca={authority}&encoding=der"))))
            .await?;
    let root_ca_crl = match Url::parse(ROOT_CRL)
        .ok()
        .filter(|_| mirror.join("").host_str() == Some(INTEL_HOST))
    {
        Some(url) => Some(get(url).await?.body),
        None => hex::decode(
            get(route("/sgx/certification/v4/rootcacrl", None)).await?.body.trim_ascii(),
        )
        .ok(),
    };
    let assemble = || {
        let (tcb_info, tcb_info_signature) = signed_part(&tcb, "tcbInfo")?;
        let (qe_identity, qe_identity_signature) = signed_part(&identity, "enclaveIdentity")?;
        Some(Collateral {
            pck_crl_issuer_chain: chain(&crl, "SGX-PCK-CRL-Issuer-Chain")?,
            tcb_info_issuer_chain: chain(&tcb, "TCB-Info-Issuer-Chain")
                .or_else(|| chain(&tcb, "SGX-TCB-Info-Issuer-Chain"))?,
            qe_identity_issuer_chain: chain(&identity, "SGX-Enclave-Identity-Issuer-Chain")?,
            root_ca_crl: root_ca_crl?,
            pck_crl: crl.body,
            tcb_info,
            tcb_info_signature,
            qe_identity,
            qe_identity_signature,
            // That one belongs to a single machine, and each quote carries its own.
            pck_certificate_chain: None,
        })
    };
    assemble().ok_or_else(|| FetchError(format!("{mirror} sent a malformed reply")))
}

/// The text is kept byte for byte, since that is what was signed.
fn signed_part(reply: &Reply, name: &str) -> Option<(String, Vec<u8>)> {
    let members: std::collections::HashMap<&str, &RawValue> =
        serde_json::from_slice(&reply.body).ok()?;
    Some((
        members.get(name)?.get().into(),
        hex::decode(members.get("signature")?.get().trim_matches('"')).ok()?,
    ))
}

fn chain(reply: &Reply, header: &str) -> Option<String> {
    Some(
        percent_encoding::percent_decode(reply.headers.get(header)?.as_bytes())
            .decode_utf8()
            .ok()?
            .into(),
    )
}
