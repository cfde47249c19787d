//! One units contest: a suite, and the machine that plays it.

use std::fs::File;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use dethrone_bundle::screen::Finding;
use dethrone_bundle::{Bundle, EntryFiles};
use dethrone_command::settings::LenientToml;
use dethrone_command::{ConfinementArgs, input, terminal};
use dethrone_lane::{
    AnyRunner, ArenaFolder, Disclosure, DuelContest, Error, OfferedEntry, Preflight, Role,
    RoundShape, Side, Terms,
};
use dethrone_rules::crown::{self, Rule, RuleName};
use dethrone_sandbox::Scratch;

use super::{MachineArgs, write_built_in_suite};
use crate::screen::{self, Entry};
use crate::{Contest, Evaluator, Machine, Shapes, Suite, UnitsRunner};

const MAX_SLOTS: usize = 1024;

/// How often each task is played under a rule that looks only once, unless the suite says.
const FIXED_SAMPLE: u32 = 10;

/// Where a contest keeps the files that its units make.
pub enum Workspace {
    Arena(ArenaFolder),
    /// A rehearsal's. Clips and demonstrations need a folder even in a duel that is not kept.
    Scratch(Scratch),
}

pub struct UnitsContest {
    pub contest: Contest,
    /// An entrant who has no practice suite has none.
    pub evaluator: Option<Evaluator>,
    pub rule: Rule,
    units_in_a_round: usize,
    max_void: f64,
    workspace: Workspace,
    /// The built-in suite's files, if it is that one.
    staged: Option<Scratch>,
    pub machine: MachineArgs,
    pub confinement: ConfinementArgs,
}

impl UnitsContest {
    /// Opens a suite. `path` is its file or folder, or nothing for the built-in one.
    pub fn open(
        path: Option<&Path>,
        crown: &crown::Settings,
        workspace: Workspace,
    ) -> Result<Self, Error> {
        let staged = path.is_none().then(|| Scratch::inside(&std::env::temp_dir())).transpose()?;
        let mut path = path.map(Path::to_owned).unwrap_or_default();
        if let Some(staged) = &staged {
            path = staged.path().join("suite");
            write_built_in_suite(&path)?;
        }
        if path.is_dir() {
            path.push("suite.toml");
        }
        let mut file = LenientToml::new(&input::read_text(&path, 1)?);
        let suite: Suite = file.whole();
        if !file.faults.is_empty() {
            let lines: Vec<_> =
                file.faults.iter().map(|fault| format!("{}:{fault}", path.display())).collect();
            return Err(Error::input(lines.join("\n")));
        }
        let folder = std::path::absolute(&path)?.with_file_name("");
        let tensors = suite.tensors().map(|name| read_shapes(&folder.join(name))).transpose()?;
        let looks_once = matches!(crown.rule, Some(RuleName::Higher | RuleName::Margin))
            && crown.units.unwrap_or(1) == 1;
        let (runs, crown) = match (suite.runs, looks_once, &workspace) {
            (None, true, Workspace::Scratch(_)) => (FIXED_SAMPLE as usize, *crown),
            // An arena's rounds do not depend on the crown rule, so a change of rule leaves a dealt duel standing.
            (None, true, Workspace::Arena(_)) => {
                (1, crown::Settings { units: Some(FIXED_SAMPLE), ..*crown })
            }
            (runs, ..) => (runs.unwrap_or(1), *crown),
        };
        let max_void = suite.max_void;
        let (contest, evaluator) =
            suite.open(&folder, runs, tensors).map_err(|fault| Error::in_file(&path, fault))?;
        let units_in_a_round = runs * contest.tasks.len();
        let rule = crown.rule_over(RuleName::Sequential, units_in_a_round)?;
        Ok(Self {
            contest,
            evaluator: Some(evaluator),
            rule,
            units_in_a_round,
            max_void,
            workspace,
            staged,
            machine: MachineArgs::default(),
            confinement: ConfinementArgs::default(),
        })
    }

    fn evaluator(&self) -> Result<&Evaluator, Error> {
        self.evaluator.as_ref().ok_or_else(|| Error::input("the arena publishes no practice suite"))
    }

    /// The sandbox is opened only where entries' code is run.
    fn units_runner(&self, plays: bool) -> Result<UnitsRunner, Error> {
        let runs_code = plays && self.contest.entry.hosting.is_some();
        let sandbox = runs_code.then(|| self.confinement.open()).transpose()?;
        let workspace = match &self.workspace {
            Workspace::Arena(folder) => folder.workspace()?,
            Workspace::Scratch(scratch) => scratch.path().into(),
        };
        let mut evaluator = self.evaluator()?.clone();
        let devices: Vec<_> =
            self.machine.devices.iter().map(|device| device.trim().to_owned()).collect();
        let slots = self
            .machine
            .parallel
            .or(NonZeroUsize::new(devices.len()))
            .unwrap_or(evaluator.parallel);
        if slots.get() > MAX_SLOTS {
            return Err(Error::input(format!("at most {MAX_SLOTS} units can run at once")));
        } else if devices.contains(&String::new()) {
            return Err(Error::input("a device's name is empty, which would hide every GPU"));
        }
        // A version manager's shim takes longer to start than a built-in unit takes to play.
        if let Some(sandbox) = sandbox.as_ref().filter(|_| self.staged.is_some()) {
            evaluator.program = sandbox.python().into();
        }
        Ok(UnitsRunner::new(
            self.contest.clone(),
            evaluator,
            Machine { sandbox, workspace, slots, devices },
        ))
    }
}

#[async_trait(?Send)]
impl DuelContest for UnitsContest {
    fn rule(&self) -> Rule {
        self.rule
    }

    fn terms(&self) -> Result<Terms, Error> {
        Ok(self.contest.terms())
    }

    fn shape(&self) -> RoundShape {
        RoundShape::Units
    }

    fn units_in_a_round(&self) -> usize {
        self.units_in_a_round
    }

    fn read_entry(&self, path: &Path) -> Result<OfferedEntry<'_>, Error> {
        let entry = Entry::read(path, &self.contest)?;
        let own = screen::fingerprint(&entry.files.bundle);
        Ok(OfferedEntry {
            files: entry.files.clone(),
            fingerprint: own.clone(),
            is_data: false,
            screen: Box::new(move || entry.findings(&self.contest)),
            compare: Box::new(move |champion, whose| {
                Vec::from_iter(screen::copy_of(&own, champion, whose))
            }),
        })
    }

    async fn runner(&self, role: Role<'_>) -> Result<Box<dyn AnyRunner>, Error> {
        Ok(Box::new(self.units_runner(!matches!(role, Role::Score))?))
    }

    async fn trial(&self, entry: &EntryFiles) -> Result<Vec<Finding>, Error> {
        Ok(self.units_runner(true)?.trial(Some(entry.into())).await?)
    }

    fn read_to_rehearse(&self, side: Side, path: &Path) -> Result<EntryFiles, Error> {
        let entry = Entry::read(path, &self.contest)?;
        for finding in entry.findings(&self.contest) {
            terminal::note(&format!(
                "note: screening the {side} would {}",
                terminal::describe_finding(&finding).trim_end()
            ));
        }
        Ok(entry.files)
    }

    fn disclosure(&self, practice: Option<&Path>) -> Result<Disclosure, Error> {
        super::practice::disclose(&self.contest, &self.evaluator()?.folder, practice)
    }

    fn max_entry_mib(&self) -> u64 {
        self.contest.entry.max_mib
    }

    fn max_void(&self) -> Option<f64> {
        Some(self.max_void)
    }

    fn packages(&self) -> &[String] {
        self.contest.entry.hosting.as_ref().map_or(&[], |hosting| &hosting.packages)
    }

    fn longest_silence(&self) -> Duration {
        self.evaluator.as_ref().map_or(Duration::ZERO, Evaluator::longest_call)
    }

    fn scratch_folder(&self) -> Option<PathBuf> {
        if let Workspace::Scratch(scratch) = &self.workspace {
            Some(scratch.path().join("duel"))
        } else {
            None
        }
    }

    fn warnings(&self) -> Vec<String> {
        let is_unidentified =
            self.contest.evaluator_files.is_empty() && self.contest.evaluator_version.is_empty();
        let warning = "nothing identifies the evaluator, so a change to it would go unnoticed. Set evaluator.pin or evaluator.version";
        is_unidentified.then(|| warning.into()).into_iter().collect()
    }

    async fn preflight(&self, has_workers: bool, findings: &mut Preflight) -> Result<(), Error> {
        if has_workers {
            return Ok(());
        }
        // An empty file is enough to start the sandbox with its packages, and to have the evaluator blame an entry.
        let rules = &self.contest.entry;
        let blank = Bundle::from_iter(rules.required.iter().map(|name| (name, "")));
        let entry =
            rules.hosting.as_ref().filter(|_| rules.weights.is_none()).map(|_| (&blank).into());
        let tried = async { Ok(self.units_runner(true)?.trial(entry).await?) };
        findings.passed(tried.await)?;
        Ok(())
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
