//! The Landlock ruleset: read the interpreter and the staged program, write nothing.

use std::os::fd::OwnedFd;
use std::path::PathBuf;

use landlock::{
    ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, Ruleset, RulesetAttr,
    RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};

use crate::SandboxError;
use crate::probe::{Packages, Python};
use crate::stage::Stage;

/// Its rights are added where the kernel has them. seccomp covers the same ground on older ones.
const NEWEST: ABI = ABI::V6;

pub(super) fn ruleset(
    python: &Python,
    packages: &Packages,
    stage: &Stage,
) -> Result<OwnedFd, SandboxError> {
    let mut granted = vec![stage.library(), stage.entry(), stage.packages()];
    granted.extend(packages.files.values().chain(&packages.libraries).cloned());
    let ruleset = build(python, &granted).ok().flatten();
    ruleset.ok_or_else(|| SandboxError::Unavailable("this kernel offers no Landlock".into()))
}

fn build(python: &Python, granted: &[PathBuf]) -> Result<Option<OwnedFd>, RulesetError> {
    let executables = python.loaders.iter().chain([&python.executable]);
    let readable = python.readable.iter().chain(granted);
    let ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(ABI::V1))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_all(NEWEST))?
        .handle_access(AccessNet::from_all(NEWEST))?
        .scope(Scope::from_all(NEWEST))?
        .create()?
        .add_rules(path_beneath_rules(executables, AccessFs::Execute | AccessFs::ReadFile))?
        .add_rules(path_beneath_rules(readable, AccessFs::ReadFile | AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(&python.listable, AccessFs::ReadDir))?;
    Ok(ruleset.into())
}
