//! The checks that need only one miner's files, in order. The first failure is its reason.

use std::collections::HashMap;

use dethrone_chain::Lookup;
use dethrone_ledger::sha256;
use dethrone_rules::ids;
use serde::de::DeserializeOwned;

use super::copies::Prints;
use super::grounding::{self, Worked};
use super::scan::Scanner;
use super::{Mark, Reason, Rejection};
use crate::commit::{self, Commit};
use crate::proof::{self, Call, Proof, dollars, total};
use crate::read::Question;
use crate::{Contest, Download, Entrant, Epoch, Slice};

/// In dollars. Sums of the same costs in another order differ by less.
const COST_TOLERANCE: f64 = 1e-9;

/// What every miner of one epoch is checked against.
pub struct Examiner<'a> {
    /// The rules of the arena.
    pub contest: &'a Contest,
    /// The epoch that is being judged.
    pub epoch: &'a Epoch,
    /// The measurement of the contest's suite, which each proof must carry.
    pub measurement: String,
    /// The epoch's nonce, which each proof must carry.
    pub nonce: String,
    /// The tasks that the epoch dealt.
    pub slice: Slice<'a>,
    at: u64,
    questions: Vec<(&'a str, Question<'a>)>,
    /// Each question's place, by its id.
    places: HashMap<&'a str, usize>,
    scanner: Scanner,
}

/// What the checks of one miner's files found.
///
/// It is small, so that a miner's files can be dropped before the next one's are read.
#[derive(Debug, Clone)]
pub struct Examined {
    /// The miner and its commitments.
    pub entrant: Entrant,
    /// Its commit to an artifact, parsed. The fields are empty if the text is not a commit.
    pub commit: Commit,
    /// The hash of its source and weights together, once they are seen to be those committed.
    pub artifact: Option<String>,
    /// Its marks if it passed every check, or else the first failure.
    pub result: Result<Passed, Rejection>,
}

/// The results of a miner whose files passed every check.
#[derive(Debug, Clone)]
pub struct Passed {
    /// The mark for each task, in slice order.
    pub marks: Vec<Mark>,
    /// What its run cost, in dollars.
    pub cost_usd: f64,
    pub(super) prints: Prints,
}

impl<'a> Examiner<'a> {
    /// Prepares the checks for one epoch. Quotes are checked as of `at`, in Unix seconds.
    pub fn new(contest: &'a Contest, epoch: &'a Epoch, at: u64) -> Self {
        let suite = &contest.suite;
        let slice = epoch.slice(&suite.benchmarks, suite.tasks);
        Self {
            questions: slice
                .tasks()
                .map(|(pool, task)| (&*pool.name, Question::new(task, pool.kind, contest.grader())))
                .collect(),
            places: slice.tasks().map(|(_, task)| &*task.id).zip(0..).collect(),
            scanner: Scanner::new(&suite.benchmarks),
            measurement: suite.measurement(),
            nonce: epoch.nonce(),
            contest,
            epoch,
            slice,
            at,
        }
    }

    /// Checks one miner's files, and stops at the first failure. No download means an outage.
    pub fn examine(&self, entrant: &Entrant, download: Option<&Download<Vec<u8>>>) -> Examined {
        let commit = Commit::parse(&entrant.commit.text).unwrap_or_default();
        let mut artifact = None;
        let mut check = || {
            let outage =
                || Reason::DownloadOutage.because("its files could not be fetched in time");
            let download = download.ok_or_else(outage)?;
            let (files, hashes) = bound_artifact(entrant, &commit, download)?;
            artifact = Some(ids::hash(&[&hashes[0], &hashes[1]]));
            let proof = parse::<Proof>(&download.proof)?;
            let trace = parse::<Vec<Call>>(&download.trace)?;
            let lacking =
                || Reason::NoProof.because("its proof or trace of this epoch is not published");
            let (mut proof, trace) = proof.zip(trace).ok_or_else(lacking)?;
            let report_data = self.attested(&mut proof, download.collateral.found())?;
            self.check_bindings(&proof, &entrant.hotkey, &hashes)?;
            let mut worked = self.place_answers(&proof)?;
            self.check_window(entrant, &report_data)?;
            self.reconcile(&proof, &trace, &mut worked)?;
            let source = self.scanner.scan(files[0], files[1])?;
            let readings = grounding::check(&worked, self.contest.scoring.max_ungrounded)?;
            let marks =
                worked.iter().zip(readings).map(|(each, reading)| Mark::of(each.question, reading));
            Ok(Passed {
                marks: marks.collect(),
                cost_usd: dollars(&proof.total_cost_usd),
                prints: Prints::of(&source, &hashes[1], &worked),
            })
        };
        let result = check();
        Examined { entrant: entrant.clone(), commit, artifact, result }
    }

    /// What a miner can know of its own run: whether it is grounded, and within one epoch's budget.
    pub fn foresee(&self, proof: &Proof, trace: &[Call]) -> Result<(), Rejection> {
        let mut worked = self.place_answers(proof)?;
        let scoring = &self.contest.scoring;
        self.reconcile(proof, trace, &mut worked)?;
        grounding::check(&worked, scoring.max_ungrounded)?;
        let cost = dollars(&proof.total_cost_usd);
        let budget = scoring.budget;
        Reason::OverBudget.unless(
            scoring.accumulate || cost <= budget,
            format_args!("it spent ${cost:.4}, of ${budget:.4}"),
        )
    }

    /// Returns the proof's hash.
    fn attested(
        &self,
        proof: &mut Proof,
        collateral: Option<&Vec<u8>>,
    ) -> Result<String, Rejection> {
        Reason::ProduceError("version").unless(
            proof.version.is_none_or(|version| version == proof::VERSION),
            "its proof is of a version that these rules do not know",
        )?;
        let (quote, report_data) = proof.unquote();
        let quote = quote.ok_or_else(|| Reason::BadPlatformQuote.because("it has no quote"))?;
        let collateral = collateral.and_then(|bytes| serde_json::from_slice(bytes).ok());
        quote.check(&self.contest.trust, self.contest.enforce, collateral.as_ref(), self.at)?;
        Reason::MeasurementMismatch.unless(
            quote.measurement == proof.measurement,
            "its quote names another measurement",
        )?;
        Reason::ReportDataMismatch
            .unless(quote.report_data == report_data, "the proof changed after it was attested")?;
        Reason::UnapprovedRuntime.unless(
            proof.measurement == self.measurement,
            "it ran another suite or runtime than the contract's",
        )?;
        Reason::UnconfinedAgent
            .unless(proof.confined == Some(true), "its agent ran with no sandbox")?;
        Ok(report_data)
    }

    fn check_bindings(
        &self,
        proof: &Proof,
        hotkey: &str,
        hashes: &[String; 2],
    ) -> Result<(), Rejection> {
        Reason::EpochNonceMismatch.unless(
            proof.epoch == self.epoch.number && proof.nonce == self.nonce,
            "the proof is of another epoch",
        )?;
        Reason::HotkeyMismatch.unless(proof.hotkey == hotkey, "the proof is another miner's")?;
        Reason::ArtifactBindingMismatch.unless(
            [&proof.source_hash, &proof.weights_hash] == hashes.each_ref(),
            "the proof is of other source or weights than those committed",
        )?;
        Reason::BadCost.unless(dollars(&proof.total_cost_usd) >= 0.0, "its total cost is negative")
    }

    /// A task with no result has the empty answer.
    fn place_answers<'b>(&'b self, proof: &'b Proof) -> Result<Vec<Worked<'b>>, Rejection> {
        let mut answers = vec![None; self.questions.len()];
        for result in &proof.results {
            let id = &result.task_id;
            let place = self.places.get(&*result.task_id);
            let place = place.filter(|&&at| self.questions[at].0 == result.benchmark);
            let place = place
                .ok_or_else(|| Reason::UnexpectedTask.because(format!("{id} was not dealt")))?;
            let is_first = answers[*place].replace(result).is_none();
            Reason::DuplicateResult.unless(is_first, format_args!("{id} is answered twice"))?;
        }
        let worked = self.questions.iter().zip(answers).map(|((_, question), result)| Worked {
            question,
            answer: result.map_or("", |result| &result.answer),
            cost_usd: result.map_or(0.0, |result| dollars(&result.cost_usd)),
            calls: Vec::new(),
        });
        Ok(worked.collect())
    }

    fn check_window(&self, entrant: &Entrant, report_data: &str) -> Result<(), Rejection> {
        let timing = &self.contest.timing;
        let epoch = self.epoch.number;
        let Some(window) = timing.commit_window else { return Ok(()) };
        let said = entrant.proof_commit.as_ref();
        let said = said.filter(|said| said.text.starts_with(&commit::of_proof(epoch, "")));
        let said =
            said.ok_or_else(|| Reason::NoProofCommit.because("it did not commit to its proof"))?;
        let first = timing.blocks(epoch).start;
        let block = said.block;
        let last = first.saturating_add(window);
        Reason::CommitOutOfWindow.unless(
            (first..=last).contains(&block),
            format_args!("it committed in block {block}, outside {first} to {last}"),
        )?;
        Reason::CommitMismatch.unless(
            said.text == commit::of_proof(epoch, report_data),
            "it committed to another proof",
        )
    }

    /// Gives each task its calls.
    fn reconcile<'b>(
        &self,
        proof: &Proof,
        trace: &'b [Call],
        worked: &mut [Worked<'b>],
    ) -> Result<(), Rejection> {
        Reason::TraceMismatch.unless(
            proof::trace_hash(trace) == proof.call_log_hash,
            "its trace is not the attested one",
        )?;
        let claimed = proof.n_calls;
        let logged = trace.len();
        Reason::CallsMismatch.unless(
            claimed == logged as u64,
            format_args!("it claims {claimed} calls, and logs {logged}"),
        )?;
        for call in trace {
            let stray = || Reason::CallsMismatch.because("a call is for a task that was not dealt");
            worked[*self.places.get(&*call.task_id).ok_or_else(stray)?].calls.push(call);
        }
        let agree = |claimed: f64, logged: f64| (claimed - logged).abs() <= COST_TOLERANCE;
        let adds_up = trace.iter().all(|call| dollars(&call.cost_usd) >= 0.0)
            && agree(dollars(&proof.total_cost_usd), total(trace))
            && worked.iter().all(|each| agree(each.cost_usd, total(each.calls.iter().copied())));
        Reason::CostMismatch.unless(adds_up, "its costs are not the sums of those in its trace")?;
        if let Some(call) =
            trace.iter().find(|call| !self.contest.suite.models.contains(&call.model))
        {
            return Err(Reason::UnlistedModel.because(format!("it called {}", call.model)));
        }
        match worked.iter().find(|each| each.is_answered() && each.calls.is_empty()) {
            Some(each) => Err(Reason::NoPoolCall
                .because(format!("{} is answered with no call", each.question.task.id))),
            None => Ok(()),
        }
    }
}

/// The source and the weights, with their hashes.
fn bound_artifact<'a>(
    entrant: &Entrant,
    commit: &Commit,
    download: &'a Download<Vec<u8>>,
) -> Result<([&'a [u8]; 2], [String; 2]), Rejection> {
    Reason::UnpinnedRevision.unless(commit.is_pinned(), "its revision is not 40 hex digits")?;
    let file = |file: &'a Lookup<Vec<u8>>, name| match file {
        Lookup::Found(content) if commit.place().is_some() => Ok(&content[..]),
        Lookup::TooLarge => {
            Err(Reason::ArtifactUnavailable.because(format!("its {name} file is too large")))
        }
        _ => Err(Reason::ArtifactUnavailable
            .because(format!("its {name} file is not public at that revision"))),
    };
    let files = [file(&download.source, "source")?, file(&download.weights, "weights")?];
    let hashes = files.map(sha256);
    Reason::BadCommit.unless(
        commit.digest == Commit::digest_of(&hashes[0], &hashes[1], &entrant.hotkey),
        "its commit is not of these files and this hotkey",
    )?;
    Ok((files, hashes))
}

/// No type here nests deeply, so neither can a file that parses.
fn parse<T: DeserializeOwned>(file: &Lookup<Vec<u8>>) -> Result<Option<T>, Rejection> {
    match file {
        Lookup::Found(bytes) => serde_json::from_slice(bytes)
            .map(Some)
            .map_err(|error| Reason::ProduceError("malformed").because(error)),
        Lookup::TooLarge => {
            Err(Reason::ProduceError("too_large").because("its proof or trace is too large"))
        }
        Lookup::Absent => Ok(None),
    }
}
