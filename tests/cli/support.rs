//! Running the binary in a scratch folder.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

pub const POOLS: [&str; 4] = ["ai_search:fast", "ai_search:balanced", "ai_search:deep", "x_search"];
pub const KING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/search/king");
pub const CHALLENGER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/search/challenger");

/// The suite of a units arena in which an entry's `skill`, from 0 to 100, is its score.
pub const SKILL_SUITE: [(&str, &str); 2] = [
    (
        "suite.toml",
        "tasks = ['a', 'b', 'c', 'd']\n[evaluator]\ncommand = ['sh', 'evaluator.sh']\n[entry]\nrequired = ['skill']\nmax_mib = 8\n",
    ),
    (
        "evaluator.sh",
        "echo \"{\\\"score\\\": $(cat \"$DETHRONE_ENTRY/skill\")e-2}\" >\"$DETHRONE_OUT/result.json\"\n",
    ),
];

pub struct Scratch(TempDir);

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// `PATH`, with the real `python3` first. A version manager's shim can take longer to start than Python does.
pub static PATH: LazyLock<OsString> = LazyLock::new(|| {
    let python = Command::new("python3")
        .args(["-c", "import sys; print(sys.executable, end='')"])
        .output()
        .unwrap();
    let folder = Path::new(str::from_utf8(&python.stdout).unwrap()).parent().unwrap().to_owned();
    env::join_paths([folder].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap())))
        .unwrap()
});

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A folder with the arena `a`, on [`SKILL_SUITE`] in `suite`. Its settings end in `more`.
    pub fn of_skill(more: &str) -> Self {
        let operator = Self::new();
        for (name, text) in SKILL_SUITE {
            operator.write(&format!("suite/{name}"), text);
        }
        ok(operator.run(&["init", "a", "--lane", "units", "--suite", "suite"]));
        let settings =
            "lane = 'units'\n[units]\nsuite = '../suite'\n[crown]\nrule = 'higher'\nrounds = 2\n";
        operator.write("a/dethrone.toml", format!("{settings}{more}"));
        operator
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    /// Writes the starter as the entry `name`, with each text replaced by the one after it.
    pub fn starter(&self, name: &str, changes: &[(&str, &str)]) -> &Self {
        for file in ["agent_manifest.json", "submission.json"] {
            self.write(&format!("{name}/{file}"), fs::read(Path::new(KING).join(file)).unwrap());
        }
        let mut source = fs::read_to_string(Path::new(KING).join("agent.py")).unwrap();
        for (old, new) in changes {
            assert!(source.contains(old), "the starter has no {old:?}");
            source = source.replace(old, new);
        }
        self.write(&format!("{name}/agent.py"), source)
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.path(name)).unwrap()).unwrap()
    }

    /// Every file under `folder`, one after another.
    pub fn text_under(&self, folder: &str) -> String {
        let files = walkdir::WalkDir::new(self.path(folder)).into_iter().flatten();
        files.filter_map(|file| fs::read_to_string(file.path()).ok()).collect()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dethrone"));
        command.args(arguments).current_dir(self.0.path()).env("PATH", &*PATH);
        command
            .env("XDG_CONFIG_HOME", self.path(".config"))
            .env("XDG_STATE_HOME", self.path(".state"))
            .env("XDG_CACHE_HOME", self.path(".cache"));
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// Runs a script, which must succeed, with `dethrone` and any folder `more` first on its `PATH`. Returns what it printed.
    #[track_caller]
    pub fn shell(&self, script: &str, more: Option<&Path>) -> String {
        let usual = self.command(&[]);
        let first = [Path::new(usual.get_program()).parent(), more]
            .into_iter()
            .flatten()
            .map(Path::to_owned);
        let mut shell = Command::new("bash");
        shell
            .args(["-euc", &format!("trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n{script}")])
            .current_dir(self.path(""));
        shell.envs(usual.get_envs().map(|(name, value)| (name, value.unwrap())));
        shell.env("PATH", env::join_paths(first.chain(env::split_paths(&*PATH))).unwrap());
        ok(shell.output().unwrap().into())
    }

    /// Runs a command on the arena `a`. `line` is its words, in which KING and CHALLENGER stand for the examples.
    pub fn in_arena(&self, line: &str) -> Ran {
        let words = line.split(' ').map(|word| match word {
            "KING" => KING,
            "CHALLENGER" => CHALLENGER,
            other => other,
        });
        self.run(&Vec::from_iter(words.chain(["--arena", "a"])))
    }

    /// Submits an entry to the arena `a`, and gives its status and the rules of its findings.
    pub fn submit(&self, entry: &str, entrant: &str) -> String {
        let ran = self.in_arena(&format!("submit {entry} --entrant {entrant} --json"));
        let result: Value = ran.stdout.parse().expect(&ran.stderr);
        let rules = result["findings"].as_array().unwrap().iter().map(|finding| &finding["rule"]);
        let words = [&result["status"]].into_iter().chain(rules).map(|word| word.as_str().unwrap());
        Vec::from_iter(words).join(" ")
    }

    /// Plays the queue of the arena `a`, checks that its ledger verifies, and gives its status.
    #[track_caller]
    pub fn drain(&self) -> Value {
        let status = self.in_arena("run --drain --json").json();
        let audit = self.run(&["verify", "a"]);
        assert_eq!(audit.code, Some(0), "{}", audit.stdout);
        status
    }

    /// Replaces a text in the settings of the arena `a`.
    pub fn set(&self, old: &str, new: &str) -> &Self {
        let settings = fs::read_to_string(self.path("a/dethrone.toml")).unwrap();
        assert!(settings.contains(old), "the settings have no {old:?}");
        self.write("a/dethrone.toml", settings.replace(old, new))
    }

    /// The result of a duel with seed 7, whose output folder is `out`.
    pub fn duel(&self, king: &str, challenger: &str, more: &[&str]) -> Value {
        self.run(
            &[&["duel", king, challenger, "--seed", "7", "--out", "out", "--json"], more].concat(),
        )
        .json()
    }

    /// One side's log of the pool that `task` is in.
    pub fn log(&self, side: &str, task: &str) -> Value {
        self.json(&format!("out/jobs/{side}/{}.json", job_of(task)))["played"]["log"].take()
    }

    pub fn transcript(&self, side: &str, task: &str) -> Value {
        self.json(&format!("out/{side}/{}.json", job_of(task)))
    }
}

impl Ran {
    pub fn json(&self) -> Value {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// Exit code 2, and one message that holds all of `words`.
    #[track_caller]
    pub fn assert_refused(&self, words: &[&str]) {
        assert_eq!((self.code, &*self.stdout), (Some(2), ""), "{}", self.stderr);
        assert_eq!(self.stderr.lines().count(), 1, "{}", self.stderr);
        assert!(words.iter().all(|word| self.stderr.contains(word)), "{words:?}: {}", self.stderr);
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code(), stdout, stderr }
    }
}

#[track_caller]
pub fn ok(ran: Ran) -> String {
    assert_eq!(ran.code, Some(0), "{}{}", ran.stdout, ran.stderr);
    ran.stdout
}

#[track_caller]
pub fn assert_says(text: &str, words: &[&str]) {
    assert!(words.iter().all(|word| text.contains(word)), "{words:?} in: {text}");
}

/// The words of a page, without its head or its markup.
pub fn readable(page: &str) -> String {
    let pieces = page.split("<body>").last().unwrap().split('<');
    let text =
        Vec::from_iter(pieces.map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text)))
            .join(" ");
    Vec::from_iter(text.split_whitespace()).join(" ").replace("&#39;", "'")
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn job_of(task: &str) -> String {
    match task.split('-').next().unwrap() {
        "x_search" => "x_search".into(),
        mode => format!("ai_search-{mode}"),
    }
}

pub fn wait_until(what: &str, done: impl Fn() -> bool) {
    let start = Instant::now();
    while !done() {
        assert!(start.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// By their working folder.
pub fn processes_under(folder: &Path) -> usize {
    let working_folder = |process: fs::DirEntry| fs::read_link(process.path().join("cwd")).ok();
    fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(working_folder)
        .filter(|cwd| cwd.starts_with(folder))
        .count()
}
