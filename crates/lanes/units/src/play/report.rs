//! Reading what an evaluator left in its output folder, and keeping the files.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use dethrone_bundle::screen::redact;
use dethrone_bundle::{Attachment, is_plain};
use dethrone_lane::Files;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use walkdir::WalkDir;

use super::CallError;
use crate::unit::{Failure, Play, Scene, Skip};

const RESULT: &str = "result.json";
const MAX_RESULT_BYTES: u64 = 1 << 20;
const MAX_FILES: usize = 100;
const MAX_FILE_BYTES: u64 = 4 << 30;
const MAX_REASON_CHARACTERS: usize = 200;
const MAX_ERROR_CHARACTERS: usize = 4000;

/// Other members are ignored, here and in [`Played`].
#[derive(Deserialize)]
struct Prepared {
    scene_seed: Option<u64>,
    demo_seed: Option<u64>,
    skipped: Option<Vec<Skip>>,
}

#[derive(Deserialize)]
struct Played {
    success: Option<bool>,
    score: Option<f64>,
    steps: Option<u64>,
    reason: Option<String>,
    error: Option<String>,
    void: Option<bool>,
    void_cause: Option<String>,
    media: Option<Vec<String>>,
}

/// Every other file in `out` is part of the demonstration.
pub(super) fn scene(out: &Path, files: &Files) -> Result<Scene, CallError> {
    let Prepared { scene_seed, demo_seed, skipped } = read(out)?;
    let mut names = Vec::new();
    for found in WalkDir::new(out).sort_by_file_name() {
        let found = found.map_err(|error| {
            CallError::Evaluator(format!("its files cannot be listed: {error}"))
        })?;
        let name = found.path().strip_prefix(out).unwrap_or(found.path()).to_string_lossy();
        if !found.file_type().is_dir()
            && name != RESULT
            && scene_seed.is_some()
            && names.len() <= MAX_FILES
        {
            names.push(name.into_owned());
        }
    }
    let skipped =
        skipped.into_iter().flatten().map(|skip| Skip { reason: public(&skip.reason), ..skip });
    Ok(Scene {
        scene_seed,
        demo_seed: scene_seed.and(demo_seed),
        skipped: skipped.collect(),
        files: keep(out, &names, files)?,
    })
}

/// With the evaluator's private account of any error.
pub(super) fn play(out: &Path, files: &Files) -> Result<(Play, String), CallError> {
    let played: Played = read(out)?;
    let error = cut(&played.error.unwrap_or_default(), MAX_ERROR_CHARACTERS);
    let cause =
        played.void_cause.filter(|cause| !cause.is_empty()).map(|cause| cause.to_lowercase());
    let refused = |problem: String| Err(CallError::Evaluator(problem));
    let (score, failure) = match (cause.as_deref(), played.success, played.score) {
        (Some("entry" | "policy"), ..) => (0.0, Some(Failure::Reported)),
        (Some(cause), ..) => {
            return refused(format!(
                "it gave the void cause {:?}, and the error {error:?}",
                public(cause)
            ));
        }
        _ if played.void == Some(true) => {
            return refused(format!("it called the unit void, with the error {error:?}"));
        }
        (None, Some(success), None) => (f64::from(success), None),
        (None, None, Some(score)) => (score + 0.0, None),
        (None, Some(success), Some(score)) if score == f64::from(success) => {
            (f64::from(success), None)
        }
        (None, ..) => {
            return refused(format!("its {RESULT} must have success or score, and not both"));
        }
    };
    let mut names = played.media.unwrap_or_default();
    // An entry that breaks at once may leave no clip, and must not be let off for that.
    names.retain(|name| failure.is_none() || out.join(name).exists());
    let reason = public(&played.reason.unwrap_or_default());
    let media = keep(out, &names, files)?;
    Ok((Play { score, steps: played.steps, reason, failure, media }, error))
}

pub(super) fn cut(text: &str, most: usize) -> String {
    text.trim().chars().take(most).collect()
}

fn public(text: &str) -> String {
    cut(&redact(text), MAX_REASON_CHARACTERS)
}

fn read<T: DeserializeOwned>(out: &Path) -> Result<T, CallError> {
    let mut bytes = Vec::new();
    open(out, RESULT, MAX_RESULT_BYTES)?.read_to_end(&mut bytes)?;
    let malformed =
        |problem: String| CallError::Evaluator(format!("its {RESULT} is malformed: {problem}"));
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let members: serde_json::Map<_, _> =
        serde_json::from_slice(bytes).map_err(|error| malformed(error.to_string()))?;
    T::deserialize(&members).map_err(|error| {
        // Every member is optional, so the one at fault fails by itself.
        let at_fault =
            members.iter().find(|(name, value)| T::deserialize(json!({*name: value})).is_err());
        malformed(cut(
            &format!("{}: {error}", at_fault.map_or("", |(name, _)| name)),
            MAX_REASON_CHARACTERS,
        ))
    })
}

fn keep(out: &Path, names: &[String], files: &Files) -> Result<Vec<Attachment>, CallError> {
    if names.len() > MAX_FILES {
        return Err(CallError::Evaluator(format!("it gave over {MAX_FILES} files")));
    }
    let keep = |name: &String| {
        let name = Path::new(name).strip_prefix(out).ok().and_then(Path::to_str).unwrap_or(name);
        let name = name.strip_prefix("./").unwrap_or(name);
        Ok(files.keep(name, open(out, name, MAX_FILE_BYTES)?)?)
    };
    names.iter().map(keep).collect()
}

/// What is read here may be published, so it must really be inside `out`.
fn open(out: &Path, name: &str, most: u64) -> Result<File, CallError> {
    let refused = |problem: &str| {
        CallError::Evaluator(format!("its {} {problem}", cut(name, MAX_REASON_CHARACTERS)))
    };
    let is_link = |part: &Path| !part.as_os_str().is_empty() && out.join(part).is_symlink();
    if !is_plain(name) || Path::new(name).ancestors().any(is_link) {
        return Err(refused("is a link, or outside DETHRONE_OUT"));
    }
    let path = out.join(name);
    match fs::metadata(&path).map_err(|_| refused("is missing"))? {
        file if !file.is_file() => Err(refused("is not a file")),
        file if file.len() > most => Err(refused(&format!("is over {} MiB", most >> 20))),
        _ => File::open(path).map_err(|error| refused(&format!("cannot be read: {error}"))),
    }
}
