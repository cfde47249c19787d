//! The connection and the queue. `tests/cli` and the example lane run whole workers.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use tokio::time::{sleep, timeout};

use crate::protocol::Order;
use crate::queue::JOBS;
use crate::{ConnectError, Login, Queue, Server};

const PATIENCE: Duration = Duration::from_secs(60);

/// A process that is killed when it is dropped.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        self.0.wait().unwrap();
    }
}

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

/// Opens a queue on a server that may still be starting.
async fn open(server: &Server) -> Queue {
    let opened = async {
        loop {
            match Queue::open_under(server, "terms", Duration::from_secs(30)).await {
                Ok(queue) => return queue,
                Err(_) => sleep(Duration::from_millis(20)).await,
            }
        }
    };
    timeout(PATIENCE, opened).await.expect("the server does not start")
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

#[tokio::test]
#[ignore = "needs nats-server"]
async fn reading_a_stream_while_another_machine_makes_it_leaves_the_server_running() {
    let store = tempfile::tempdir().unwrap();
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    let mut command = Command::new("nats-server");
    command.args(["-js", "-a", "127.0.0.1", "-p", &port, "-sd"]).arg(store.path());
    let _running = Running(command.stderr(Stdio::null()).spawn().unwrap());
    let server = server(&format!("nats://127.0.0.1:{port}"));
    let maker = open(&server).await;
    let reader = open(&server).await;
    let subject = "dethrone.jobs.terms.job";

    for _ in 0..100 {
        maker.context.delete_stream(JOBS).await.unwrap();
        assert!(reader.stored(JOBS, subject).await.is_err(), "a lost stream is not an empty one");
        let read_until_made = async { while reader.stored(JOBS, subject).await.is_err() {} };
        let (read, made) = tokio::join!(timeout(PATIENCE, read_until_made), maker.make());
        assert!(read.is_ok() && made.is_ok(), "the server is gone");
    }

    assert_eq!(reader.stored(JOBS, subject).await.unwrap(), None);
    maker.store_once(subject.into(), &1).await.unwrap();
    assert_eq!(reader.stored(JOBS, subject).await.unwrap().unwrap(), b"1");
    assert_eq!(reader.stored(JOBS, "dethrone.jobs.terms.other").await.unwrap(), None);
}
