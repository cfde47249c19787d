//! A JSON server on loopback, such as a pool, which answers as a test says.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, StatusCode, Uri};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

pub struct FakePool {
    pub url: String,
    /// Each with its `authorization` header added. One with no body is its `path`.
    pub requests: Arc<Mutex<Vec<Value>>>,
    _runtime: Runtime,
}

impl FakePool {
    /// With a status of 0, it never answers.
    pub fn new(answer: impl Fn(&Value) -> (u16, Value) + Send + Sync + 'static) -> Self {
        let (runtime, requests) = (Runtime::new().unwrap(), Arc::<Mutex<Vec<Value>>>::default());
        let (answer, seen) = (Arc::new(answer), requests.clone());
        let handle = async move |uri: Uri, headers: HeaderMap, body: String| {
            let mut request: Value = body.parse().unwrap_or_else(|_| json!({"path": uri.path()}));
            request["authorization"] =
                json!(headers.get("authorization").map(|key| key.to_str().unwrap()));
            let (status, reply) = answer(&request);
            seen.lock().unwrap().push(request);
            match StatusCode::from_u16(status) {
                Ok(status) => (status, reply.to_string()),
                Err(_) => std::future::pending().await,
            }
        };
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        runtime.spawn(dethrone_net::serve(listener, Router::new().fallback(handle)));
        Self { url, requests, _runtime: runtime }
    }

    pub fn setting(&self) -> String {
        format!("pool = \"{}\"", self.url)
    }
}

pub fn said(text: &str, usage: Value) -> (u16, Value) {
    (200, json!({"choices": [{"message": {"content": text}}], "usage": usage}))
}
