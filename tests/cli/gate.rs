//! The pull-request gate's scripts, on real repositories and a loopback fake of GitHub's API.

use std::collections::HashMap;
use std::env;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, Method, Uri};
use serde_json::{Value, json};

use crate::support::{PATH, Ran, SKILL_SUITE, Scratch, assert_says, in_repository, ok};

const TOKEN: &str = "ghs_hush";
const KIT: &str = "kits/kit.yaml";

/// The repository `origin`, in which the branch `entry` is a fork's pull request.
struct Gate {
    scratch: Scratch,
    url: String,
    api: Arc<Mutex<Api>>,
    _runtime: tokio::runtime::Runtime,
}

#[derive(Default)]
struct Api {
    /// The head of the open pull request.
    head: String,
    /// Each request that changes something, as its path and its body.
    writes: Vec<(String, Value)>,
}

/// What the pull request was told.
#[derive(Debug)]
struct Told {
    state: String,
    comment: String,
    is_merged: bool,
}

impl Gate {
    /// `setup` is a script that makes the first commit's files.
    fn new(settings: Value, setup: &str) -> Self {
        let api = Arc::new(Mutex::new(Api::default()));
        let shared = api.clone();
        let answer = async move |method: Method, uri: Uri, headers: HeaderMap, body: String| {
            assert_eq!(headers["authorization"], format!("Bearer {TOKEN}"));
            let url = dethrone_net::Url::parse(&format!("http://fake{uri}")).unwrap();
            let query: HashMap<_, _> = url.query_pairs().collect();
            let api = &mut *shared.lock().unwrap();
            let reply = match (method, uri.path().strip_prefix("/repos/host/contest/").unwrap()) {
                (Method::GET, "pulls")
                    if query["head"] == "fork:entry" && query["base"] == "main" =>
                {
                    json!([{"number": 7, "head": {"sha": api.head}}])
                }
                (Method::GET, "actions/workflows/5/runs")
                    if query["created"].starts_with(">=2") =>
                {
                    json!({"total_count": 3})
                }
                (Method::POST | Method::PUT, path) => {
                    api.writes.push((path.into(), body.parse().unwrap()));
                    json!({})
                }
                other => panic!("{other:?}"),
            };
            reply.to_string()
        };
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        runtime.spawn(dethrone_net::serve(listener, Router::new().fallback(answer)));

        let gate = Self { scratch: Scratch::new(), url, api, _runtime: runtime };
        gate.scratch
            .write("origin/.github/dethrone/settings.json", format!("\u{feff}{settings}\r\n"));
        for (name, text) in SKILL_SUITE {
            gate.scratch.write(&format!("origin/suite/{name}"), text);
        }
        gate.shell(&format!("git init -qb main; mkdir entries kits; cp \"$ROOT\"/deploy/gate/dethrone/*.py .github/dethrone; {setup}; commit"));
        gate
    }

    fn of_skill() -> Self {
        let settings = json!({"lane": "units", "entries": "entries/", "baseline": "entries/baseline", "corpus": "suite", "options": ["--rule", "higher"]});
        Self::new(settings, "skill baseline 10; echo about >entries/README.md")
    }

    fn of_kits(merge_kits: bool) -> Self {
        let settings = json!({"lane": "rank", "entries": "entries", "baseline": "entries/baseline.py", "kit": KIT, "merge_kits": merge_kits});
        Self::new(
            settings,
            &format!(
                "cp \"$ROOT\"/examples/rank/king/strategy.py entries/baseline.py; kit true 7 >{KIT}"
            ),
        )
    }

    /// Runs a script in `origin`.
    fn shell(&self, script: &str) -> String {
        let helpers =
            "git() { command git -c user.name=test -c user.email=test@example.invalid \"$@\"; }
            commit() { git add -A; git commit -qm change; }
            skill() { mkdir -p entries/$1; echo $2 >entries/$1/skill; }
            kit() { echo \"retrieval: {recency: {enabled: $1, half_life_days: $2}}\"; }";
        let mut command = Command::new("bash");
        command.args(["-ec", &format!("{helpers}\n{script}")]).env("ROOT", in_repository(""));
        ok(command.current_dir(self.scratch.path("origin")).output().unwrap().into())
    }

    /// Opens a pull request that makes this change to `main`.
    fn propose(&self, change: &str) {
        let head = self.shell(&format!(
            "git switch -qC entry main; {change}; commit; git switch -q main; git rev-parse entry"
        ));
        let run = json!({"head_sha": head.trim(), "head_branch": "entry", "head_repository": {"owner": {"login": "fork"}}, "workflow_id": 5});
        self.scratch.write(
            "event.json",
            json!({"workflow_run": run, "repository": {"default_branch": "main"}}).to_string(),
        );
        *self.api.lock().unwrap() = Api { head: head.trim().into(), writes: Vec::new() };
    }

    /// Starts a job in a fresh checkout, and scores the entry if it is of this `kind`. It returns the job's result.
    fn begin_job(&self, kind: &str) -> String {
        self.shell("rm -rf ../job ../temp; git clone -q --single-branch --no-local . ../job");
        if ok(self.step("inspect", &[("GH_TOKEN", TOKEN)])).trim() != format!("kind={kind}") {
            return String::new();
        }
        ok(self.step("score", &[])).trim().strip_prefix("result=").unwrap().into()
    }

    fn step(&self, name: &str, variables: &[(&str, &str)]) -> Ran {
        let own = Path::new(env!("CARGO_BIN_EXE_dethrone")).parent().unwrap().to_owned();
        let mut command = Command::new("python3");
        command
            .args([".github/dethrone/gate.py", name])
            .current_dir(self.scratch.path("job"))
            .env(
                "PATH",
                env::join_paths([own].into_iter().chain(env::split_paths(&*PATH))).unwrap(),
            )
            .env("RUNNER_TEMP", self.scratch.path("temp"))
            .env("GITHUB_EVENT_PATH", self.scratch.path("event.json"))
            .envs([
                ("GITHUB_API_URL", &*self.url),
                ("GITHUB_REPOSITORY", "host/contest"),
                ("no_proxy", "*"),
            ])
            .envs(variables.iter().copied());
        let ran = Ran::from(command.output().unwrap());
        assert!(!format!("{}{}", ran.stdout, ran.stderr).contains(TOKEN));
        ran
    }

    /// The last step of the job that can write, which is given this result by the other.
    fn report(&self, result: &str) -> Told {
        ok(self.step("report", &[("GH_TOKEN", TOKEN), ("CODE_RESULT", result)]));
        let api = &mut *self.api.lock().unwrap();
        let writes: HashMap<_, _> = api.writes.drain(..).collect();
        let field = |path: &str, name: &str| {
            writes.get(path).map_or("", |body| body[name].as_str().unwrap()).to_owned()
        };
        Told {
            state: field(&format!("statuses/{}", api.head), "state"),
            comment: field("issues/7/comments", "body"),
            is_merged: field("pulls/7/merge", "sha") == api.head,
        }
    }

    /// Both jobs, for a pull request that makes this change.
    fn judge(&self, change: &str) -> Told {
        self.propose(change);
        let result = self.begin_job("code");
        self.begin_job("kit");
        self.report(&result)
    }
}

#[test]
#[ignore = "needs git 2.38 and bash"]
fn the_gate_plays_the_entry_that_was_merged_last_and_never_merges_code() {
    let gate = Gate::of_skill();
    let told = gate.judge("skill alder 50");
    assert_eq!((&*told.state, told.is_merged), ("success", false));
    assert_says(
        &told.comment,
        &["beats the champion", "    entries/alder against entries/baseline", "0.5000"],
    );
    gate.shell("git merge -q --no-ff -m merge entry; skill baseline 11; commit; git mv entries/alder entries/first; commit");

    for change in ["skill birch 40", "cp -r entries/first entries/copy"] {
        let told = gate.judge(change);
        assert_eq!(told.state, "failure", "{change}");
        assert_says(&told.comment, &["against entries/first"]);
    }

    gate.propose("skill cedar 60");
    let result = gate.begin_job("code");
    gate.shell("skill dogwood 70; commit");
    gate.begin_job("kit");
    assert_says(&gate.report(&result).comment, &["The champion changed"]);
    assert_eq!(gate.report("").state, "error");

    gate.shell("git rm -rq entries/dogwood; commit");
    assert_eq!(gate.report(&result).state, "success");
    gate.api.lock().unwrap().head = "a later push".into();
    assert_eq!(gate.report(&result).comment, "");
}

#[test]
#[ignore = "needs git 2.38 and bash"]
fn the_gate_scores_only_one_new_entry_of_ordinary_files() {
    let gate = Gate::of_skill();
    for change in [
        "skill alder 50; skill birch 60",
        "skill alder 50; echo 'exit 0' >suite/evaluator.sh",
        "skill baseline 50",
        "git rm -rq entries/baseline",
        "skill '$(id)' 50",
        "skill alder 50; ln -s ../baseline/skill entries/alder/link",
        "mkdir entries/alder; echo 50 >entries/alder/other",
    ] {
        let told = gate.judge(change);
        assert_eq!(told.state, "failure", "{change}");
        assert_says(&told.comment, &["The entry was not scored"]);
        assert!(!gate.scratch.path("job/entries/alder").exists());
    }
    let told = gate.judge("echo news >NEWS");
    assert_eq!((&*told.state, &*told.comment), ("success", ""));
}

#[test]
#[ignore = "needs git 2.38 and bash"]
fn a_scorecard_stays_text_whatever_the_scoring_job_says() {
    let gate = Gate::of_skill();
    gate.propose("skill alder 5");
    let mut result: Value = gate.begin_job("code").parse().unwrap();
    result["lines"] = json!(["\n@everyone <img src=x>\r# won\u{2028}", "```"]);
    let told = gate.report(&result.to_string());
    assert_eq!(told.state, "failure");
    assert!(
        told.comment
            .split(['\n', '\r'])
            .skip(1)
            .all(|line| line.is_empty() || line.starts_with("    ")),
        "{told:?}"
    );
}

#[test]
#[ignore = "needs git 2.38 and bash"]
fn a_kit_is_merged_only_on_the_writing_jobs_own_score() {
    let (better, gate) = (format!("kit false 90 >{KIT}"), Gate::of_kits(true));
    let told = gate.judge(&better);
    assert_eq!((&*told.state, told.is_merged), ("success", true), "{told:?}");
    assert!(!Gate::of_kits(false).judge(&better).is_merged);
    assert!(!gate.judge(&format!("{better}; echo more >setup.py")).is_merged);

    gate.shell(&format!("{better}; commit"));
    gate.propose(&format!("kit true 5 >{KIT}"));
    let forged = gate.begin_job("kit").replace("\"lost\"", "\"won\"");
    let told = gate.report(&forged);
    assert_eq!((&*told.state, told.is_merged), ("failure", false));
}

#[test]
#[ignore = "needs git 2.38 and bash"]
fn the_gate_plays_search_agents_and_rank_strategies() {
    let search = json!({"lane": "search", "entries": "entries", "baseline": "entries/baseline"});
    let gate = Gate::new(search, "cp -rL \"$ROOT\"/examples/search/king entries/baseline");
    let told = gate.judge("cp -rL \"$ROOT\"/examples/search/challenger entries/alder");
    assert_eq!(told.state, "success", "{told:?}");

    let gate = Gate::of_kits(true);
    let told = gate.judge("cp \"$ROOT\"/examples/rank/challenger/strategy.py entries/alder.py");
    assert_eq!((&*told.state, told.is_merged), ("success", false), "{told:?}");
    gate.shell("git merge -q entry");
    assert_eq!(gate.judge("cp entries/alder.py entries/copy.py").state, "failure");
}
