//! The command that starts a fork server, with its environment built from nothing.

use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::probe::Python;
use crate::stage::Stage;
use crate::{Confinement, Program, SandboxError};

const FORK_SERVER: &str = include_str!("../python/fork_server.py");

/// The server reads its requests from `control`, and leads a process group of its own.
pub(crate) fn command(
    python: &Python,
    confinement: Confinement,
    program: &Program,
    stage: &Stage,
    control: OwnedFd,
) -> Result<Command, SandboxError> {
    let mut command = Command::new(&python.executable);
    command
        .env_clear()
        // The order of a set must not differ between two sides, or between two runs.
        .env("PYTHONHASHSEED", "0")
        // Otherwise each thread reserves 64 MiB of address space for an arena.
        .env("MALLOC_ARENA_MAX", "1")
        .envs(python.library_path.iter().map(|path| ("LD_LIBRARY_PATH", path)))
        .current_dir(stage.library())
        .stdin(control)
        .stdout(Stdio::null())
        .stderr(Stdio::piped());
    let task_filter = match confinement {
        Confinement::Confined => Some(confine(&mut command, python, program, stage)?),
        Confinement::Unconfined => {
            command.process_group(0);
            None
        }
    };
    let settings = json!({
        "host": program.host,
        "entry": stage.entry().to_string_lossy(),
        "packages": stage.packages().to_string_lossy(),
        "cpu_seconds": program.limits.cpu_seconds,
        "task_filter": task_filter,
    });
    command.args(["-S", "-s", "-B", "-u", "-X", "utf8", "-c", FORK_SERVER, &settings.to_string()]);
    Ok(command)
}

#[cfg(target_os = "linux")]
use crate::linux::confine;

#[cfg(not(target_os = "linux"))]
fn confine(_: &mut Command, _: &Python, _: &Program, _: &Stage) -> Result<(), SandboxError> {
    Err(SandboxError::Unavailable("this system is not Linux".into()))
}
