//! One job's tasks, told from the scorer's own checks and the job's log.

use dethrone_lane::{Line, Section, TaskExplanation, Tone};
use serde_json::Value;

use crate::Report;
use crate::advice::Conduct;
use crate::examination::{DRAWS, ExaminedTask};
use crate::play::{Call, Expected, JobLog, Status, TaskLog};
use crate::providers::Operation;
use crate::python::text::head;
use crate::python::value::{list, string};
use crate::score::{self, Check, TaskScore, Why};
use crate::task::{Search, Task};

/// The titles of the sections that `try` shows as they happen.
pub(crate) const CALLS: &str = "Broker calls";
pub(crate) const PRINTS: &str = "Prints";

/// The rest is in the transcript.
const RESULTS_SHOWN: usize = 20;
const CALLS_SHOWN: usize = 40;
const CHARACTERS_SHOWN: usize = 4000;

pub(crate) fn explain_tasks(report: &Report, log: &JobLog) -> Vec<TaskExplanation> {
    let transcript = &report.transcript;
    let native = score::score(transcript);
    let standing = report.upstream.as_ref().unwrap_or(&native);
    let explanation = |(at, task): (usize, &Task)| {
        let id = &task.task_id;
        let score = &native.tasks[at];
        let standing = standing.tasks.get(at).unwrap_or(score);
        let examined = log.examination.as_ref().and_then(|examination| examination.tasks.get(at));
        let no_log = TaskLog::default();
        let own = log.tasks.get(id).unwrap_or(&no_log);
        let seconds = transcript.process_times.get(id).copied().unwrap_or_default();
        let given = transcript.answers.get(id).unwrap_or(&Value::Null);
        let how =
            own.failure.as_ref().map(|failure| failure.kind).or(report.failures.get(id).copied());
        let failed = how
            .map(|kind| kind.description())
            .or((log.tasks.is_empty() && *given == task.empty_answer())
                .then_some("the agent gave no answer"));
        // A task that failed is scored on an empty answer, whose faults are not the agent's to mend.
        let nothing = Why::default();
        let why = if failed.is_some() { &nothing } else { &score.why };
        let conduct = Conduct::of(task, transcript, log);
        let sections = [
            ("Score", numbers(standing, seconds, examined)),
            ("Failure", failure(own, failed)),
            ("Expected answer", own.expected.iter().flat_map(expected).collect()),
            ("Penalties", checks(&why.penalties, &conduct)),
            ("Sources checked", checks(&why.content, &conduct)),
            ("Summary and speed", checks(why.summary.iter().chain(&why.speed), &conduct)),
            (CALLS, calls(log.calls_of(id).collect())),
            ("Answer", answer(task, given)),
            (PRINTS, prints(own)),
        ];
        TaskExplanation {
            task_id: id.clone(),
            part: transcript.pool.name().into(),
            question: task.question().into(),
            kind: kind(task),
            checked_in_full: score.deep,
            clips: Vec::new(),
            failure: failed.map(Into::into),
            value: examined
                .map(ExaminedTask::reward)
                .or(standing.reward)
                .or(standing.multiplier)
                .unwrap_or_default(),
            sections: Section::all(sections),
        }
    };
    transcript.tasks.iter().enumerate().map(explanation).collect()
}

pub(crate) fn kind(task: &Task) -> String {
    let mut parts = match &task.search {
        Search::Ai(search) => vec![
            search.tools.join(" and "),
            if task.only_links() { "links only" } else { "with a summary" }.into(),
        ],
        Search::X(_) => vec!["X search".into()],
    };
    let words = ["from", "until"].into_iter().zip(task.bounds());
    parts.extend(words.filter_map(|(word, date)| Some(format!("{word} {}", date?))));
    parts.join(", ")
}

fn numbers(score: &TaskScore, seconds: f64, examined: Option<&ExaminedTask>) -> Vec<Line> {
    let text = match (score.reward.zip(score.gate), score.components) {
        (Some((reward, gate)), Some(parts)) => {
            let summary =
                parts.summary.map_or(String::new(), |summary| format!(", summary {summary:.2}"));
            format!(
                "reward {reward:.3}, gate {gate:.3}; content {:.2}{summary}; {seconds:.2} s",
                parts.content
            )
        }
        _ => format!(
            "multiplier {:.3}; {seconds:.2} s. Only penalties apply to this task.",
            score.multiplier.unwrap_or_default()
        ),
    };
    let mean = examined.map(|task| {
        Line::plain(
            "on average",
            format!(
                "reward {:.3}, over {DRAWS} draws of the sources to check. All that follows is of the first draw.",
                task.reward()
            ),
        )
    });
    mean.into_iter().chain([Line::plain(if score.deep { "deep" } else { "cheap" }, text)]).collect()
}

fn expected(Expected { answers, sources }: &Expected) -> Vec<Line> {
    let source = |(url, place): &(String, Option<usize>)| match place {
        Some(place) => Line::plain(url, format!("holds it, and ranked {place} in a search")),
        None => Line { tone: Tone::Bad, ..Line::plain(url, "holds it, but no search found it") },
    };
    [Line::plain("answer", answers.join(" | "))]
        .into_iter()
        .chain(sources.iter().take(RESULTS_SHOWN).map(source))
        .collect()
}

/// The log's account of a failure, or without a log only `how` the task failed.
fn failure(log: &TaskLog, how: Option<&str>) -> Vec<Line> {
    let Some(failure) = &log.failure else {
        let public = |how| Line {
            tone: Tone::Bad,
            ..Line::plain(how, "The ledger holds no more than that. Any error message is private.")
        };
        return Vec::from_iter(how.map(public));
    };
    let (title, remedy) = failure.title_and_remedy();
    let reason = Line {
        tone: Tone::Bad,
        remedy: Some(remedy.into()),
        ..Line::plain(title, &failure.reason)
    };
    [reason]
        .into_iter()
        .chain(failure.traceback.iter().map(|traceback| Line::code("traceback", traceback)))
        .collect()
}

fn checks<'a>(checks: impl IntoIterator<Item = &'a Check>, conduct: &Conduct) -> Vec<Line> {
    let mut advised = Vec::new();
    let line = |check: &Check| {
        let new_cause = check.cause.filter(|cause| !advised.contains(cause));
        advised.extend(new_cause);
        Line {
            label: format!("{:.2}  {}", check.credit, head(&check.subject, 200)),
            text: head(&check.detail, 600).into(),
            tone: if check.cause.is_none() {
                Tone::Good
            } else if check.credit > 0.0 {
                Tone::Partial
            } else {
                Tone::Bad
            },
            remedy: new_cause.map(|cause| conduct.remedy(cause).into()),
        }
    };
    checks.into_iter().map(line).collect()
}

fn calls(calls: Vec<&Call>) -> Vec<Line> {
    calls
        .iter()
        .copied()
        .take(CALLS_SHOWN)
        .map(call)
        .chain(more(calls.len(), CALLS_SHOWN))
        .collect()
}

pub(crate) fn call(call: &Call) -> Line {
    let operation = call.operation.map_or("request", |each| each.name());
    let started = call.into_task.unwrap_or(call.started);
    let is_agents = call.operation.is_none_or(|operation| Operation::AGENT.contains(&operation));
    let when = if is_agents { format!("at {started:.2} s") } else { "afterwards".into() };
    let (outcome, tone) = match call.status {
        Status::Ok if call.results > 0 => {
            (format!("took {:.2} s for {} results", call.seconds, call.results), Tone::Plain)
        }
        Status::Ok => (format!("took {:.2} s", call.seconds), Tone::Plain),
        Status::Lacking => ("not among the kept replies".into(), Tone::Partial),
        Status::Refused => ("refused".into(), Tone::Bad),
        Status::Failed => (format!("failed after {:.2} s", call.seconds), Tone::Bad),
        Status::Abandoned => ("unanswered when the task ended".into(), Tone::Partial),
    };
    Line { tone, ..Line::plain(format!("{operation} {when}, {outcome}"), &call.detail) }
}

fn answer(task: &Task, answer: &Value) -> Vec<Line> {
    let prose = answer["text_chunks"].as_object().into_iter().flatten().take(RESULTS_SHOWN).map(
        |(role, chunks)| {
            Line::code(
                head(role, 40),
                head(&list(chunks).iter().map(string).collect::<String>(), CHARACTERS_SHOWN),
            )
        },
    );
    let pages = list(&answer["search_results"]).iter().map(|page| {
        let quotes: Vec<_> = list(&page["highlights"]).iter().map(string).collect();
        (
            string(&page["link"]),
            if quotes.is_empty() { "(no highlights)".into() } else { quotes.join(" | ") },
        )
    });
    let tweets = list(&answer[task.tweets_key()])
        .iter()
        .map(|tweet| (string(&tweet["url"]), string(&tweet["text"]).into()));
    let results: Vec<_> = pages.chain(tweets).collect();
    let shown = results
        .iter()
        .take(RESULTS_SHOWN)
        .map(|(link, text)| Line::plain(head(link, 200), head(text, 240)));
    prose.chain(shown).chain(more(results.len(), RESULTS_SHOWN)).collect()
}

fn prints(log: &TaskLog) -> Vec<Line> {
    let label = match log.dropped_print_bytes {
        0 => "output".into(),
        dropped => format!("output, and {dropped} more bytes that were dropped"),
    };
    Vec::from_iter((!log.prints.is_empty()).then(|| Line::code(label, log.prints.trim_end())))
}

fn more(all: usize, shown: usize) -> Option<Line> {
    (all > shown).then(|| Line::plain(format!("and {} more", all - shown), ""))
}
