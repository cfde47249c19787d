//! The feed and the webhook.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::StatusCode;
use serde_json::{Value, json};

use super::{Contest, assert_says};

#[test]
fn verdicts_crowns_and_what_needs_the_operator_are_announced_once_even_after_an_outage() {
    let posts = Arc::new(Mutex::new((StatusCode::BAD_GATEWAY, Vec::<Value>::new())));
    let seen = posts.clone();
    let hook = Router::new().fallback(async move |body: String| {
        let (status, posts) = &mut *seen.lock().unwrap();
        posts.extend(status.is_success().then(|| body.parse().unwrap()));
        *status
    });
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let webhook = format!("http://{}/hook?token=hush", listener.local_addr().unwrap());
    runtime.spawn(dethrone_net::serve(listener, hook));

    let contest = Contest::of_skill(&format!(
        "[contest]\ntitle = 'A & B'\nwebhook = '{webhook}'\n[queue]\ntries = 1\n"
    ));
    let operator = &contest.operator;
    for (name, skill) in [("alder", "10"), ("birch", "20"), ("cedar", "15")] {
        operator.write(&format!("{name}/skill"), skill).submit(name, name);
    }
    let failed = operator.in_arena("run --drain");
    assert_eq!(failed.code, Some(3));
    assert_says(&failed.stdout, &["Trouble with the webhook", "HTTP 502"]);
    assert!(!(failed.stdout + &failed.stderr + &operator.text_under("a/ledger")).contains("hush"));

    posts.lock().unwrap().0 = StatusCode::OK;
    operator.write("dogwood/skill", "30").submit("dogwood", "dogwood");
    operator.write("suite/evaluator.sh", "exit 1");
    for _ in 0..2 {
        operator.in_arena("run --drain");
    }
    let told = Vec::from_iter(
        posts
            .lock()
            .unwrap()
            .1
            .iter()
            .map(|post| json!([post["text"], post["crowned"], post["needs_operator"]])),
    );
    let expected = [
        json!(["alder takes the empty throne", true, false]),
        json!(["birch dethrones alder", true, false]),
        json!(["birch holds against cedar", false, false]),
        json!(["The entry by dogwood is parked until the operator resumes it", false, true]),
    ];
    assert_eq!(told, expected);

    let read = "import sys, xml.etree.ElementTree as xml\n\
        for title in xml.fromstring(sys.argv[1]).iter('{http://www.w3.org/2005/Atom}title'): print(title.text)";
    let titles = std::process::Command::new("python3")
        .args(["-c", read, &contest.server.text("/feed.atom")])
        .output()
        .unwrap();
    let expected =
        ["A & B"].into_iter().chain(expected.iter().rev().map(|post| post[0].as_str().unwrap()));
    assert_eq!(
        Vec::from_iter(str::from_utf8(&titles.stdout).unwrap().lines()),
        Vec::from_iter(expected)
    );
}
