//! One line of registration gives the lane every shared command.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

fn command(folder: &Path, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_dethrone-coins"));
    command.current_dir(folder).args(line.split(' '));
    command
}

/// What the command prints, once it has exited with `code`.
#[track_caller]
fn run(folder: &Path, line: &str, code: i32) -> String {
    let output = command(folder, line).output().unwrap();
    assert_eq!(
        output.status.code(),
        Some(code),
        "{line}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

fn json(folder: &Path, line: &str) -> Value {
    run(folder, line, 0).parse().unwrap()
}

/// A folder with the entries `plain` and `better`, and an arena that both have entered.
fn entered() -> TempDir {
    let scratch = TempDir::new().unwrap();
    let folder = scratch.path();
    for line in ["new plain", "new better", "init arena"] {
        run(folder, line, 0);
    }
    fs::write(folder.join("better/coins.txt"), "1 5 10 25").unwrap();
    run(folder, "submit plain --entrant alder --arena arena", 0);
    run(folder, "submit better --entrant birch --arena arena", 0);
    scratch
}

#[test]
fn it_is_rehearsed_and_screened() {
    let scratch = entered();
    let folder = scratch.path();
    assert_eq!(json(folder, "demo --seed 1 --json")["outcome"], "dethroned");
    assert_eq!(json(folder, "duel better plain --seed 1 --out kept --json")["outcome"], "held");
    assert_eq!(json(folder, "duel plain better --rule confirmed --json")["outcome"], "dethroned");
    assert_eq!(json(folder, "explain kept amount-01 --json")["king"]["kind"], "one amount");
    assert!(folder.join("kept/report.html").is_file());
    run(folder, "check better", 0);
    run(folder, "check better --corpus plain", 2);
    fs::write(folder.join("better/coins.txt"), "1 2 3 4 5").unwrap();
    run(folder, "check better", 1);
}

#[test]
fn its_arena_is_played_verified_and_shown() {
    let scratch = entered();
    let folder = scratch.path();
    run(folder, "preflight --arena arena", 0);
    assert_eq!(json(folder, "run --drain --json --arena arena")["king"]["entrant"], "birch");
    let report = json(folder, "verify arena --json");
    assert_eq!((&report["ok"], &report["duels"]), (&true.into(), &1.into()));
    run(folder, "export site --arena arena", 0);
    let pages = fs::read_dir(folder.join("site/duel")).unwrap();
    assert!(
        pages
            .map(|page| fs::read_to_string(page.unwrap().path()).unwrap())
            .any(|page| page.contains("amount-40"))
    );
}

#[cfg(feature = "nats")]
#[test]
#[ignore = "needs nats-server"]
fn its_jobs_are_played_by_a_worker() {
    use std::net::{TcpListener, TcpStream};
    use std::process::{Child, Stdio};

    struct Killed(Child);
    impl Drop for Killed {
        fn drop(&mut self) {
            let _ = self.0.kill().and_then(|()| self.0.wait());
        }
    }

    let scratch = entered();
    let folder = scratch.path();
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let mut server = Command::new("nats-server");
    server
        .args(["-js", "-a", "127.0.0.1", "-p", &port.to_string(), "-sd"])
        .arg(folder.join("nats"));
    let _server = Killed(server.stderr(Stdio::null()).spawn().unwrap());
    let is_up = (0..200).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(50));
        TcpStream::connect(("127.0.0.1", port)).is_ok()
    });
    assert!(is_up);
    let path = folder.join("arena/dethrone.toml");
    let settings = fs::read_to_string(&path).unwrap();
    fs::write(
        path,
        settings.replace("[workers]", &format!("[workers]\nurl = \"nats://127.0.0.1:{port}\"")),
    )
    .unwrap();
    let _worker = Killed(
        command(folder, "worker --name elm --arena arena").stderr(Stdio::null()).spawn().unwrap(),
    );
    assert_eq!(json(folder, "run --drain --json --arena arena")["king"]["entrant"], "birch");
    assert_eq!(json(folder, "verify arena --json")["ok"], true);
}
