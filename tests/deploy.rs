//! The files in `deploy/`, against the checks that they will meet.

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
