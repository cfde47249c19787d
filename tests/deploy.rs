//! The files in `deploy/`, against the checks that they will meet.

use std::fs;
use std::path::Path;
use std::process::Command;

use dethrone_attest::check_compose;
use serde_json::json;

#[test]
fn a_compose_file_must_leave_its_host_no_say() {
    let ours = include_str!("../deploy/docker-compose.yml");
    let check = |yaml: &str, allowed: &str| {
        check_compose(&json!({"runner": "docker-compose", "docker_compose_file": yaml, "allowed_envs": [allowed]}).to_string())
    };
    let secret = "KATA_ROOM_AUTH_SECRET";
    assert_eq!(check(ours, secret), Ok(()));
    assert!(!ours.contains("docker.sock"));
    assert!(check(ours, "DSTACK_SIMULATOR_ENDPOINT").is_err());
    for (from, to) in [
        ("@sha256:", ":latest #"),
        ("registry.example", "${REGISTRY}"),
        ("\"500\"", "\"$KATA_ROOM_AUTH_SECRET\""),
        ("      KATA_ROOM_AUTH_SECRET:", "      PATH:"),
        ("init: true", "build: ."),
        ("init: true", "env_file: host.env"),
        ("services:", "include: [other.yml]\nservices:"),
    ] {
        assert!(check(&ours.replace(from, to), secret).is_err(), "{to}");
    }
}

#[test]
#[ignore = "needs systemd-analyze"]
fn the_units_verify_and_are_hardened() {
    let folder = tempfile::tempdir().unwrap();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("deploy/systemd");
    for file in walkdir::WalkDir::new(&source)
        .into_iter()
        .flatten()
        .filter(|file| file.file_type().is_file())
    {
        let text = fs::read_to_string(file.path())
            .unwrap()
            .replace("/usr/local/bin/dethrone", env!("CARGO_BIN_EXE_dethrone"));
        let copy = folder.path().join(file.path().strip_prefix(&source).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::write(copy, text).unwrap();
    }
    for name in ["run", "serve", "worker", "preflight"] {
        let unit = folder.path().join(format!("dethrone-{name}.service"));
        let analyze = |arguments: &[&str]| {
            Command::new("systemd-analyze").args(arguments).arg(&unit).output().unwrap()
        };
        let verified = analyze(&["verify", "--recursive-errors=no"]);
        assert!(verified.status.success(), "{}", String::from_utf8_lossy(&verified.stderr));
        // An exposure of 2.5, out of 10. A unit with no hardening has over 9.
        let rated = analyze(&["security", "--offline=true", "--threshold=25"]);
        assert!(rated.status.success(), "{}", String::from_utf8_lossy(&rated.stdout));
    }
}
