//! The dashboard over HTTP. It answers only GET and HEAD, and only with pages and the ledger's own files.

use std::io::{self, BufWriter, Write};
use std::os::fd::AsRawFd;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderName, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use dethrone_ledger::Store;
use futures_util::stream;
use serde_json::json;
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, mpsc};
use tokio::task::spawn_blocking;
use tower_http::services::ServeFile;

use super::lists::Found;
use super::route::Route;
use super::{Frame, Problem, Site, Viewing, export, lists, metrics, to_html};
use crate::style::POLICY;

const HTML: &str = "text/html; charset=utf-8";
const JSON: &str = "application/json";
const TEXT: &str = "text/plain; charset=utf-8";

const CHUNK_BYTES: usize = 64 << 10;

/// Each holds a thread for as long as its reader takes.
const ARCHIVES_AT_ONCE: usize = 2;
const STALL_TIME: Duration = Duration::from_secs(30);

struct Server {
    site: Site,
    archives: Arc<Semaphore>,
}

/// The routes of the pages of `site`. They answer whatever address no other route does.
pub fn routes(site: Site) -> Router {
    let server = Arc::new(Server { site, archives: Arc::new(Semaphore::new(ARCHIVES_AT_ONCE)) });
    Router::new().fallback(get(answer)).with_state(server)
}

async fn answer(State(server): State<Arc<Server>>, request: Request) -> impl IntoResponse {
    let uri = request.uri().clone();
    let address = address(request.headers());
    let response = match uri.path() {
        path @ ("/health" | "/health/run") => {
            let run = server.site.run();
            let is_ok = path == "/health" || run.running == Some(true);
            let mut health = run.running.map_or(json!({}), |_| json!(run));
            health["ok"] = is_ok.into();
            (
                if is_ok { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE },
                typed(JSON, health.to_string()),
            )
                .into_response()
        }
        "/ledger.tar" => archive(server),
        path if let Some(name) = path.strip_prefix("/ledger/") => {
            ledger_file(&server.site.store, name, request)
                .await
                .unwrap_or_else(|| not_found(&path[1..]))
        }
        _ => spawn_blocking(move || server.respond(&uri, address))
            .await
            .unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response()),
    };
    let guards: [(HeaderName, String); 4] = [
        (header::CONTENT_SECURITY_POLICY, format!("{}; frame-ancestors 'none'", *POLICY)),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff".into()),
        (header::REFERRER_POLICY, "no-referrer".into()),
        (header::CACHE_CONTROL, "no-cache".into()),
    ];
    (guards, response)
}

impl Server {
    fn respond(&self, uri: &Uri, address: Option<String>) -> Response {
        // It is never decoded: no address of ours has an escape in it.
        let path = uri.path().strip_prefix('/').unwrap_or("?");
        let query = |name| {
            form_urlencoded::parse(uri.query()?.as_bytes())
                .find(|(key, _)| key == name)
                .map(|(_, value)| value)
        };
        let found = match path {
            "metrics" => Some(typed("text/plain; version=0.0.4", metrics::render(&self.site))),
            "history" => self.filter(query("entrant").unwrap_or_default().trim()),

            _ => Route::parse(path).and_then(|route| {
                let content = self.site.render(
                    &route,
                    if query("still").is_some() { Viewing::Still } else { Viewing::Live },
                    address,
                )?;
                let kind = match route {
                    Route::Api(_) => JSON,
                    Route::Csv(_) => "text/csv; charset=utf-8",
                    Route::Feed => "application/atom+xml; charset=utf-8",
                    _ => HTML,
                };
                Some(typed(kind, content))
            }),
        };
        found.unwrap_or_else(|| not_found(path))
    }

    fn filter(&self, entrant: &str) -> Option<Response> {
        let frame = self.site.frame(&Route::Home, Viewing::Live, None);
        Some(match lists::search(&self.site, Frame { section: "Entrants", ..frame }, entrant)? {
            Found::Route(route) => {
                (StatusCode::SEE_OTHER, [(header::LOCATION, route.path())]).into_response()
            }
            Found::Page(page) => typed(HTML, page),
        })
    }
}

/// The address at which a visitor has reached the site, as far as the request's headers say.
fn address(headers: &HeaderMap) -> Option<String> {
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let scheme = if text("x-forwarded-proto") == Some("https") { "https" } else { "http" };
    Some(format!("{scheme}://{}", text("host")?))
}

fn not_found(path: &str) -> Response {
    let page = Problem {
        frame: Frame::new(path, "", true),
        title: "Not found",
        text: "The ledger has nothing at this address.",
    };
    let body = if path.starts_with("api/") {
        typed(JSON, r#"{"error":"not found"}"#)
    } else {
        typed(HTML, to_html(&page).unwrap_or_default())
    };
    (StatusCode::NOT_FOUND, body).into_response()
}

/// One of the ledger's own files. Ranges, which some browsers need to play a clip, are `tower-http`'s work.
async fn ledger_file(store: &Store, name: &str, request: Request) -> Option<Response> {
    // The store opens it, following no link, and `tower-http` is given only that open file.
    let (file, _) = Store::is_public(name).then(|| store.open(name).ok())??;
    let kind = match name.rsplit('.').next() {
        Some("json") => JSON,
        Some("mp4") => "video/mp4",
        Some("gz") => "application/gzip",
        _ => TEXT,
    };
    let mut request = request;
    // A file's time is in whole seconds, and a ledger changes more often than that.
    request.headers_mut().remove(header::IF_MODIFIED_SINCE);
    let mut service = ServeFile::new(format!("/proc/self/fd/{}", file.as_raw_fd()));
    let response = service.try_call(request).await.ok()?;
    Some(([(header::CONTENT_TYPE, kind)], response.map(Body::new)).into_response())
}

fn archive(server: Arc<Server>) -> Response {
    let Ok(turn) = server.archives.clone().try_acquire_owned() else {
        return (
            StatusCode::SERVICE_UNAVAILABLE,
            typed(TEXT, "Others are downloading the ledger. Try again shortly.\n"),
        )
            .into_response();
    };
    let (chunks, mut received) = mpsc::channel(4);
    let mut pipe = Pipe { chunks, runtime: Handle::current() };
    // Not one of the runtime's threads, which the pages need.
    let _ = std::thread::Builder::new().spawn(move || {
        if let Err(error) =
            export::archive(&server.site.store, BufWriter::with_capacity(CHUNK_BYTES, &mut pipe))
        {
            // The download must break off, and not end as though it were whole.
            let _ = pipe.send(Err(error));
        }
        drop(turn);
    });
    typed(
        "application/x-tar",
        Body::from_stream(stream::poll_fn(move |context| received.poll_recv(context))),
    )
}

struct Pipe {
    chunks: mpsc::Sender<io::Result<Vec<u8>>>,
    runtime: Handle,
}

impl Pipe {
    fn send(&self, chunk: io::Result<Vec<u8>>) -> io::Result<()> {
        self.runtime
            .block_on(async { self.chunks.send_timeout(chunk, STALL_TIME).await })
            .map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.send(Ok(bytes.into())).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn typed(kind: &'static str, body: impl Into<Body>) -> Response {
    ([(header::CONTENT_TYPE, kind)], body.into()).into_response()
}
