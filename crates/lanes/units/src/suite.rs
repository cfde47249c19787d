//! A suite as its operator writes it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use dethrone_bundle::{Attachment, is_plain};
use serde::Deserialize;

use crate::contest::{Contest, EntryRules, Hosting, Shapes, Weights};

const MAX_SECONDS: f64 = 7.0 * 24.0 * 3600.0;
const MAX_ENTRY_MIB: u64 = 1 << 20;
const MAX_RERUNS: u32 = 10;

/// The operator's suite file: the tasks, the evaluator to call, and what an entry must hold.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Suite {
    name: String,
    /// The names of the tasks that both sides play.
    pub tasks: Vec<String>,
    /// How many units of each task a round has. If it is `None`, the lane chooses.
    pub runs: Option<usize>,
    /// The share of void units past which a duel is void.
    pub max_void: f64,
    evaluator: EvaluatorSettings,
    entry: EntrySettings,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct EvaluatorSettings {
    command: Vec<String>,
    version: String,
    pin: Option<Vec<String>>,
    prepare: bool,
    clips: bool,
    pass_env: Vec<String>,
    prepare_seconds: f64,
    play_seconds: f64,
    reruns: u32,
    parallel: NonZeroUsize,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct EntrySettings {
    required: Vec<String>,
    extra_files: Option<bool>,
    max_mib: u64,
    weights: Option<String>,
    tensors: Option<PathBuf>,
    run: Option<String>,
    packages: Vec<String>,
    memory_mib: u32,
    act_seconds: f64,
    seconds: f64,
}

/// How to call the operator's command on this machine. None of it is published.
#[derive(Debug, Clone)]
pub struct Evaluator {
    /// The program to run: a path, or a bare name to look for on `PATH`.
    pub program: PathBuf,
    pub(crate) arguments: Vec<String>,
    /// The suite's, as an absolute path.
    pub(crate) folder: PathBuf,
    pub(crate) pass_env: Vec<String>,
    pub(crate) prepare_limit: Duration,
    /// With all the time that an entry may take, so that a slow entry cannot pass for a hang.
    pub(crate) play_limit: Duration,
    pub(crate) reruns: u32,
    /// How many units run at once, unless the machine's own settings say otherwise.
    pub parallel: NonZeroUsize,
}

impl Default for Suite {
    fn default() -> Self {
        Self {
            name: "unnamed".into(),
            tasks: Vec::new(),
            runs: None,
            max_void: 0.2,
            evaluator: EvaluatorSettings::default(),
            entry: EntrySettings::default(),
        }
    }
}

impl Default for EvaluatorSettings {
    fn default() -> Self {
        Self {
            command: Vec::new(),
            version: String::new(),
            pin: None,
            prepare: false,
            clips: false,
            pass_env: Vec::new(),
            prepare_seconds: 2400.0,
            play_seconds: 1800.0,
            reruns: 2,
            parallel: NonZeroUsize::MIN,
        }
    }
}

impl Default for EntrySettings {
    fn default() -> Self {
        Self {
            required: Vec::new(),
            extra_files: None,
            max_mib: 8192,
            weights: None,
            tensors: None,
            run: None,
            packages: Vec::new(),
            memory_mib: 2048,
            act_seconds: 60.0,
            seconds: 1200.0,
        }
    }
}

impl Suite {
    /// The file that gives the tensors' shapes, relative to the suite.
    pub fn tensors(&self) -> Option<&Path> {
        self.entry.tensors.as_deref()
    }

    /// Checks the suite, and splits it into the public contest and the private evaluator.
    ///
    /// `folder` is the suite's own, and absolute. Each error starts with the key at fault.
    pub fn open(
        self,
        folder: &Path,
        runs: usize,
        tensors: Option<Shapes>,
    ) -> Result<(Contest, Evaluator), String> {
        if !(0.0..1.0).contains(&self.max_void) {
            return Err("max_void: give a share from 0 to under 1; a fifth is 0.2".into());
        }
        let settings = self.evaluator;
        let entry = self.entry.rules(tensors)?;
        let Some((program, arguments)) = settings.command.split_first() else {
            return Err(r#"evaluator.command: give the program and its arguments, like ["python3", "evaluator.py"]"#.into());
        };
        if settings.reruns > MAX_RERUNS {
            return Err(format!("evaluator.reruns: give at most {MAX_RERUNS}"));
        }
        let entrys_time = entry.hosting.as_ref().map_or(0.0, |hosting| hosting.seconds);
        let evaluator = Evaluator {
            program: if program.contains('/') { folder.join(program) } else { program.into() },
            arguments: arguments.into(),
            folder: folder.into(),
            pass_env: settings.pass_env,
            prepare_limit: seconds("evaluator.prepare_seconds", settings.prepare_seconds)?,
            play_limit: seconds("evaluator.play_seconds", settings.play_seconds)?
                + Duration::from_secs_f64(entrys_time),
            reruns: settings.reruns,
            parallel: settings.parallel,
        };
        let own_files = || {
            let words = settings.command.iter().map(|word| word.strip_prefix("./").unwrap_or(word));
            words
                .filter(|word| is_plain(word) && folder.join(word).is_file())
                .map(str::to_owned)
                .collect()
        };
        let pin = |name: String| {
            let hash = evaluator
                .hash_of(&name)
                .map_err(|error| format!("evaluator.pin: cannot read {name}: {error}"))?;
            Ok((name, hash))
        };
        let pinned: Result<BTreeMap<_, _>, String> =
            settings.pin.unwrap_or_else(own_files).into_iter().map(pin).collect();
        let contest = Contest {
            name: self.name,
            tasks: self.tasks,
            runs,
            prepare: settings.prepare,
            clips: settings.clips,
            evaluator_version: settings.version,
            evaluator_files: pinned?,
            entry,
        };
        contest.check().map(|()| (contest, evaluator))
    }
}

impl EntrySettings {
    fn rules(self, tensors: Option<Shapes>) -> Result<EntryRules, String> {
        if self.weights.is_some() && tensors.is_none() {
            return Err(
                "entry.weights: give entry.tensors too, or name the file in entry.required".into(),
            );
        }
        if !(1..=MAX_ENTRY_MIB).contains(&self.max_mib) {
            return Err(format!("entry.max_mib: give from 1 to {MAX_ENTRY_MIB}"));
        }
        seconds("entry.act_seconds", self.act_seconds)?;
        seconds("entry.seconds", self.seconds)?;
        if self.memory_mib < 64 {
            return Err("entry.memory_mib: Python needs at least 64".into());
        }
        let weights = tensors.map(|tensors| Weights {
            file: self.weights.unwrap_or("model.safetensors".into()),
            tensors,
        });
        let Self { packages, memory_mib, act_seconds, seconds, mut required, .. } = self;
        let hosting =
            self.run.map(|file| Hosting { file, packages, memory_mib, act_seconds, seconds });
        required.extend(
            weights
                .iter()
                .map(|weights| weights.file.clone())
                .chain(hosting.iter().map(|hosting| hosting.file.clone())),
        );
        required.sort();
        required.dedup();
        if let Some(name) = required
            .iter()
            .find(|name| !is_plain(name) || name.split('/').any(|part| part.starts_with('.')))
        {
            return Err(format!(
                "entry: {name:?} must be a path inside the entry, with no part that starts with a dot"
            ));
        }
        // Beside weights alone, another file could only be dead weight or a pickle.
        let extra_files = self.extra_files.unwrap_or(weights.is_none() || hosting.is_some());
        Ok(EntryRules { required, extra_files, max_mib: self.max_mib, weights, hosting })
    }
}

impl Evaluator {
    /// The longest that one call may take.
    pub fn longest_call(&self) -> Duration {
        self.prepare_limit.max(self.play_limit)
    }

    pub(crate) fn hash_of(&self, name: &str) -> io::Result<String> {
        Ok(Attachment::read(name, File::open(self.folder.join(name))?, io::sink())?.sha256)
    }
}

fn seconds(key: &str, seconds: f64) -> Result<Duration, String> {
    let limit = (0.001..=MAX_SECONDS).contains(&seconds).then(|| Duration::from_secs_f64(seconds));
    limit.ok_or_else(|| format!("{key}: give a number of seconds from 0.001 to {MAX_SECONDS}"))
}
