//! Opening a suite, and the machine that plays it.

use std::fs::File;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::Args;
use dethrone_rules::crown::{self, Rule, RuleName};
use dethrone_sandbox::{Sandbox, Scratch, write_files};
use dethrone_units::screen::{self, Entry};
use dethrone_units::{Contest, Evaluator, Machine, Shapes, Suite, UnitsLane};

use crate::config::parse;
use crate::error::Error;
use crate::examples::{self, UNITS_SUITE_FILE};
use crate::input;
use crate::lanes::LaneName;

const MAX_SLOTS: usize = 1024;

/// How often each task is played under a rule that looks only once, unless the suite says.
const FIXED_SAMPLE: u32 = 10;

/// How that sample is played.
#[derive(Clone, Copy)]
enum FixedSample {
    OneRound,
    ManyRounds,
}

#[derive(Debug, Clone, Default, Args)]
pub struct MachineArgs {
    /// How many units run at once; for search, tasks of each pool [default: one for each device, or the suite's; for search 15, or 3 with --live]
    #[arg(long, value_name = "N")]
    pub parallel: Option<NonZeroUsize>,
    /// The GPUs that units take in turn, like 0,1,2,3. Each is given to one call as CUDA_VISIBLE_DEVICES
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub devices: Vec<String>,
}

#[derive(Debug)]
pub struct OpenSuite {
    pub contest: Contest,
    pub evaluator: Evaluator,
    pub rule: Rule,
    pub max_void: f64,
    /// The built-in suite's files.
    staged: Option<Scratch>,
}

impl OpenSuite {
    /// Opens a suite for a rehearsal. `path` is its file or folder, or nothing for the built-in one.
    pub fn at(path: Option<&Path>, crown: &crown::Settings) -> Result<Self, Error> {
        Self::open(path, crown, FixedSample::OneRound)
    }

    /// Opens a suite for an arena. Its rounds do not depend on the crown rule, so a change of rule
    /// leaves a dealt duel standing.
    pub fn for_arena(path: Option<&Path>, crown: &crown::Settings) -> Result<Self, Error> {
        Self::open(path, crown, FixedSample::ManyRounds)
    }

    fn open(
        path: Option<&Path>,
        crown: &crown::Settings,
        sample: FixedSample,
    ) -> Result<Self, Error> {
        let staged = path.is_none().then(|| Scratch::inside(&std::env::temp_dir())).transpose()?;
        let mut path = path.map(Path::to_owned).unwrap_or_default();
        if let Some(staged) = &staged {
            path = staged.path().join("suite");
            write_files(&path, &Vec::from_iter(examples::units_suite().files()))?;
        }
        if path.is_dir() {
            path.push(UNITS_SUITE_FILE);
        }
        let (suite, faults) = parse::leniently::<Suite>(&input::read_text(&path, 1)?);
        if !faults.is_empty() {
            return Err(Error::Input(
                Vec::from_iter(faults.iter().map(|fault| format!("{}:{fault}", path.display())))
                    .join("\n"),
            ));
        }
        let folder = std::path::absolute(&path)?.with_file_name("");
        let tensors = suite.tensors().map(|name| read_shapes(&folder.join(name))).transpose()?;
        let looks_once = matches!(crown.rule, Some(RuleName::Higher | RuleName::Margin))
            && crown.units.unwrap_or(1) == 1;
        let (runs, crown) = match (suite.runs, looks_once, sample) {
            (None, true, FixedSample::OneRound) => (FIXED_SAMPLE as usize, *crown),
            (None, true, FixedSample::ManyRounds) => {
                (1, crown::Settings { units: Some(FIXED_SAMPLE), ..*crown })
            }
            (runs, ..) => (runs.unwrap_or(1), *crown),
        };
        let max_void = suite.max_void;
        let (contest, evaluator) =
            suite.open(&folder, runs, tensors).map_err(|fault| Error::in_file(&path, fault))?;
        let rule = crown.rule_over(LaneName::Units.usual_rule(), runs * contest.tasks.len())?;
        Ok(Self { contest, evaluator, rule, max_void, staged })
    }

    pub fn entry(&self, path: &Path) -> Result<Entry, Error> {
        Ok(Entry::read(path, &self.contest)?)
    }

    /// The sandbox is opened only for a suite that runs entries' code.
    pub fn lane(
        &self,
        machine: &MachineArgs,
        workspace: PathBuf,
        sandbox: impl FnOnce() -> Result<Sandbox, Error>,
    ) -> Result<UnitsLane, Error> {
        let sandbox = self.contest.entry.hosting.is_some().then(sandbox).transpose()?;
        self.lane_in(machine, workspace, sandbox)
    }

    pub fn lane_in(
        &self,
        machine: &MachineArgs,
        workspace: PathBuf,
        sandbox: Option<Sandbox>,
    ) -> Result<UnitsLane, Error> {
        let (mut evaluator, devices) = (
            self.evaluator.clone(),
            Vec::from_iter(machine.devices.iter().map(|device| device.trim().to_owned())),
        );
        let slots =
            machine.parallel.or(NonZeroUsize::new(devices.len())).unwrap_or(evaluator.parallel);
        if slots.get() > MAX_SLOTS {
            return Err(Error::Input(format!("at most {MAX_SLOTS} units can run at once")));
        } else if devices.contains(&String::new()) {
            return Err(Error::Input(
                "a device's name is empty, which would hide every GPU".into(),
            ));
        }
        // A version manager's shim takes longer to start than a built-in unit takes to play.
        if let Some(sandbox) = sandbox.as_ref().filter(|_| self.staged.is_some()) {
            evaluator.program = sandbox.python().into();
        }
        Ok(UnitsLane::new(
            self.contest.clone(),
            evaluator,
            Machine { sandbox, workspace, slots, devices },
        ))
    }
}

/// From a JSON object of shapes, or from a model that has them.
fn read_shapes(path: &Path) -> Result<Shapes, Error> {
    if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("safetensors")) {
        return input::read_json(path, 16);
    }
    let opened = File::open(path).and_then(|file| Ok((file.metadata()?.len(), file)));
    let (size, file) = opened.map_err(|error| Error::in_file(path, error))?;
    screen::read_shapes(file, size).map_err(|problem| Error::in_file(path, problem))
}
