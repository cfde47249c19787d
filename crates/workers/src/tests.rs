//! What can be checked of workers with no server. `tests/cli` and the example lane run real ones.

use crate::protocol::Order;
use crate::{ConnectError, Login, Server};

fn server(url: &str) -> Server {
    Server {
        url: url.into(),
        allow_plaintext: false,
        ca: None,
        identity: None,
        login: Login::Anonymous,
    }
}

async fn refusal(server: Server) -> String {
    match server.connect().await {
        Err(ConnectError::Settings(problem)) => problem,
        other => panic!("it was not refused: {:?}", other.err()),
    }
}

#[tokio::test]
async fn a_password_in_the_address_is_refused_without_being_repeated() {
    let problem = refusal(server("nats://me:hunter2@127.0.0.1:1")).await;
    assert!(problem.contains("no password") && !problem.contains("hunter2"), "{problem}");
}

#[tokio::test]
async fn entries_never_leave_the_machine_unencrypted() {
    assert!(refusal(server("nats://queue.invalid:4222")).await.contains("unencrypted"));
}

#[test]
fn each_try_of_a_job_is_queued_apart_but_has_the_same_result() {
    let order = |avoid| Order {
        arena: "arena".into(),
        id: "job".into(),
        job: ().into(),
        seat: None,
        avoid,
    };
    let first = order(Vec::new());
    let second = order(vec!["the worker that failed".into()]);
    assert_ne!(first.subject("terms"), second.subject("terms"));
    assert_ne!(first.subject("terms"), first.subject("other-terms"));
    assert_eq!(first.result_subject(), second.result_subject());
}
