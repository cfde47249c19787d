//! Whether a compose file's hash really fixes what runs.

use serde::Deserialize;
use serde_json::Value;

use crate::AttestError;

/// The only thing that a host may supply. It decides who may ask for a job, and nothing else.
const SECRET: &str = "KATA_ROOM_AUTH_SECRET";

const MAX_BYTES: usize = 256 << 10;

#[derive(Deserialize)]
struct AppCompose {
    runner: String,
    docker_compose_file: String,
    #[serde(default)]
    allowed_envs: Vec<String>,
}

/// Checks that a compose file pins every image, and lets the host set only the room's secret.
///
/// `text` is dstack's `app-compose.json`. Its scripts are under the hash, but only a person can
/// judge them.
pub fn check_compose(text: &str) -> Result<(), AttestError> {
    check(text).map_err(AttestError::Compose)
}

fn check(text: &str) -> Result<(), String> {
    if text.len() > MAX_BYTES {
        return Err(format!("is over {} KiB", MAX_BYTES >> 10));
    }
    let app: AppCompose =
        serde_json::from_str(text).map_err(|error| format!("is malformed: {error}"))?;
    if app.runner != "docker-compose" {
        return Err("is not run by docker-compose".into());
    }
    if let Some(name) = app.allowed_envs.iter().find(|name| *name != SECRET) {
        return Err(format!("lets the host set {name:?}, and may let it set only {SECRET}"));
    }
    let mut compose: Value = serde_yaml_ng::from_str(&app.docker_compose_file)
        .map_err(|error| format!("holds malformed YAML: {error}"))?;
    if compose.get("include").is_some() {
        return Err("includes another file".into());
    }
    let services = compose
        .get_mut("services")
        .and_then(Value::as_object_mut)
        .filter(|services| !services.is_empty());
    for (name, service) in services.ok_or("has no services")? {
        let digest = service["image"].as_str().and_then(|image| image.split_once("@sha256:"));
        if !digest.is_some_and(|(_, digest)| dethrone_rules::ids::is_hex(digest, 64)) {
            return Err(format!("does not pin the image of {name:?} by a literal digest"));
        }
        if let Some(key) = ["build", "extends", "env_file", "<<"]
            .into_iter()
            .find(|key| service.get(key).is_some())
        {
            return Err(format!("uses {key} in {name:?}"));
        }
        let value = format!("${{{SECRET}}}");
        match service.get_mut("environment") {
            Some(Value::Array(lines)) => lines.retain(|line| *line != format!("{SECRET}={value}")),
            Some(Value::Object(map)) => map.retain(|key, given| key != SECRET || *given != value),
            _ => {}
        }
    }
    if compose.to_string().replace("$$", "").contains('$') {
        return Err(format!("takes a value from a variable, other than to pass on {SECRET}"));
    }
    Ok(())
}
