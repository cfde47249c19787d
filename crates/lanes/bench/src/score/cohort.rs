//! The checks that compare miners, and who is then seated.

use std::collections::{BTreeMap, BTreeSet};

use dethrone_rules::seats::{Attendance, Candidate};

use super::copies::Originals;
use super::{
    Accumulated, Examined, Examiner, Mark, Memory, Need, OK, Passed, Past, Reason, Rejection,
    Report, Retest, Row, Standing, Tally, Verdict,
};
use crate::{Probed, Trials};

/// How far under the King a challenger that fails the guard is held.
const JUST_UNDER: f64 = 1e-9;

/// One miner, as the cohort's checks find it.
#[derive(Clone)]
struct Member<'a> {
    examined: &'a Examined,
    rejection: Option<Rejection>,
    standing: Option<Standing>,
    /// Right answers and tasks, in this epoch alone.
    claimed: [f64; 2],
    guard: Option<String>,
    probe: Option<&'a Probed>,
}

/// Compares the examined miners and settles the seats, to give the epoch's verdict.
///
/// If `trials` lacks a test or probe that the verdict depends on, the error says what to run.
pub fn conclude<'a>(
    examiner: &Examiner,
    examined: &'a [Examined],
    trials: &'a Trials,
    past: &Past,
) -> Result<Verdict, Need<'a>> {
    let mut memory = recall(examiner, examined, past);
    let marks = examined
        .iter()
        .filter_map(|each| each.result.as_ref().ok())
        .flat_map(|passed| &passed.marks);
    let untested: Vec<_> = marks
        .filter_map(|mark| match mark {
            Mark::Untested(patch) if !trials.patches.contains_key(&patch.key()) => Some(patch),
            _ => None,
        })
        .collect();
    if !untested.is_empty() {
        return Err(Need::Tests(untested));
    }
    let mut graded: Vec<_> =
        examined.iter().map(|each| Member::grade(examiner, each, trials, &mut memory)).collect();
    graded.sort_by_key(|member| (member.examined.entrant.commit.block, member.hotkey()));

    // A miner that fails its probe gives way to one that may have had none, so this goes round again.
    loop {
        let mut members = graded.clone();
        reject_collapsed(&mut members);
        reject_copies(&mut members);
        let attendance = rank(examiner, &mut members, &memory, past);
        let mut seats = past.seats.clone();
        let settled = seats.settle(&past.seating, &attendance);
        let incumbent = past.seats.king().map(|king| &*king.hotkey);
        let mut due = Vec::new();
        for (member, found) in
            graded.iter_mut().zip(&members).filter(|_| examiner.contest.probe.is_some())
        {
            let matters =
                settled.weights.contains_key(member.hotkey()) || incumbent == Some(member.hotkey());
            if matters && found.rejection.is_none() && member.probe.is_none() {
                member.probe = trials.probes.get(member.hotkey());
                due.push((member.examined, member.probe.is_some()));
            }
        }
        if due.is_empty() {
            let report = report(examiner, members, memory, settled.king.as_deref());
            return Ok(Verdict { report, attendance, settled });
        }
        due.retain(|(_, is_done)| !is_done);
        if !due.is_empty() {
            return Err(Need::Probes(due.into_iter().map(|(examined, _)| examined).collect()));
        }
    }
}

/// The last epoch's memory, aged, and without the counts of anyone who has left.
fn recall(examiner: &Examiner, examined: &[Examined], past: &Past) -> Memory {
    let Some(Report { epoch, memory, .. }) = &past.report else { return Memory::default() };
    let mut memory = memory.clone();
    let scoring = &examiner.contest.scoring;
    let present: BTreeSet<_> = examined.iter().map(|each| &each.entrant.hotkey).collect();
    let lasts = scoring.accumulate && memory.measurement == examiner.measurement;
    memory.accumulated.retain(|hotkey, _| lasts && present.contains(hotkey));
    let age = examiner.epoch.number.saturating_sub(*epoch) as f64;
    let kept = libm::pow(0.5, age / scoring.half_life_epochs);
    memory.accumulated.values_mut().for_each(|sums| sums.decay(kept));
    memory
}

impl<'a> Member<'a> {
    fn grade(
        examiner: &Examiner,
        examined: &'a Examined,
        trials: &Trials,
        memory: &mut Memory,
    ) -> Self {
        let scoring = &examiner.contest.scoring;
        let result = examined.result.as_ref();
        let mut member = Self {
            examined,
            rejection: result.err().cloned(),
            standing: None,
            claimed: [0.0; 2],
            guard: None,
            probe: None,
        };
        let is_counted = result
            .map_or_else(|found| scoring.accumulate && found.reason.is_withholding(), |_| true);
        let Some(artifact) = examined.artifact.as_ref().filter(|_| is_counted) else {
            return member;
        };
        let counts = count(examiner, result.ok(), trials);
        member.claimed = [0, 1].map(|part| counts.iter().map(|count| count[part]).sum());

        let fresh = Accumulated { artifact: artifact.clone(), ..Accumulated::default() };
        let earlier = memory.accumulated.remove(member.hotkey());
        let mut sums = earlier.filter(|sums| sums.artifact == *artifact).unwrap_or(fresh);
        sums.add(&counts, result.map_or(0.0, |passed| passed.cost_usd));
        let tallies = examiner.slice.0.iter().zip(&sums.counts);
        let standing = Standing {
            total_cost_usd: sums.cost_usd,
            benchmarks: tallies
                .map(|((pool, _), [right, tasks])| {
                    Tally::new(&pool.name, *right, *tasks, scoring.bound)
                })
                .collect(),
        };
        let mut budget = scoring.budget;
        if scoring.accumulate {
            budget = scoring.budget_per_task
                * standing.benchmarks.iter().map(|tally| tally.n).sum::<f64>();
            memory.accumulated.insert(member.hotkey().into(), sums);
        }
        let eligible = standing.check_eligible(budget, scoring.floor).and_then(|()| {
            Reason::Memorization.unless(
                !memory.banned.contains(artifact),
                "this artifact collapsed under an earlier probe",
            )
        });
        Self { rejection: member.rejection.or(eligible.err()), standing: Some(standing), ..member }
    }

    fn hotkey(&self) -> &'a str {
        &self.examined.entrant.hotkey
    }

    fn reason(&self) -> Option<&Reason> {
        self.rejection.as_ref().map(|rejection| &rejection.reason)
    }

    fn retest(&self) -> Option<Retest> {
        let &Probed::Answered { right, tasks } = self.probe? else { return None };
        let ([claimed, n_claimed], n_fresh) = (self.claimed, f64::from(tasks));
        Some(Retest {
            claimed: claimed / n_claimed,
            fresh: f64::from(right) / n_fresh.max(1.0),
            n_claimed,
            n_fresh,
        })
    }
}

/// Right answers and tasks, for each benchmark. With no proof, none is right.
fn count(examiner: &Examiner, passed: Option<&Passed>, trials: &Trials) -> Vec<[f64; 2]> {
    let mut marks = passed.into_iter().flat_map(|passed| &passed.marks);
    let is_right = |mark: &&Mark| match mark {
        Mark::Graded(is_right) => *is_right,
        Mark::Untested(patch) => trials.patches.get(&patch.key()) == Some(&true),
    };
    let counts = examiner.slice.0.iter().map(|(_, tasks)| {
        [marks.by_ref().take(tasks.len()).filter(is_right).count() as f64, tasks.len() as f64]
    });
    counts.collect()
}

fn reject_collapsed(members: &mut [Member]) {
    let allowance = Retest::allowance(&Vec::from_iter(members.iter().filter_map(Member::retest)));
    for member in members {
        if let Some(Probed::Failed(kind)) = member.probe {
            member.rejection =
                Some(Reason::AuditError(kind.clone()).because("it could not be run again"));
        } else if let Some(Retest { claimed, fresh, .. }) =
            member.retest().filter(|retest| retest.has_collapsed(allowance))
        {
            let detail =
                format!("it scored {claimed:.2} on the slice, and {fresh:.2} on secret tasks");
            member.rejection = Some(Reason::Memorization.because(detail));
        }
    }
}

/// `members` are in order of commit.
fn reject_copies(members: &mut [Member]) {
    let mut originals = Originals::default();
    for member in members.iter_mut().filter(|member| member.rejection.is_none()) {
        let Ok(passed) = &member.examined.result else { continue };
        member.rejection =
            originals.admit(member.hotkey(), &passed.prints).err().map(|(original, what)| {
                Reason::CopyOf(original.into())
                    .because(format!("its {what} are those of {original}, who committed first"))
            });
    }
}

/// Applies the guard, and gives the final scores.
fn rank(examiner: &Examiner, members: &mut [Member], memory: &Memory, past: &Past) -> Attendance {
    let contest = examiner.contest;
    let mut attendance = Attendance::default();
    // A proof that was made before the owner changed the suite is no fault of its miner's.
    let has_changed = memory.measurement != examiner.measurement;
    let mut places = Vec::new();
    for (at, member) in members.iter().enumerate() {
        match member.reason() {
            Some(Reason::DownloadOutage) => attendance.excused.push(member.hotkey().into()),
            Some(Reason::UnapprovedRuntime) if has_changed => {
                attendance.excused.push(member.hotkey().into())
            }
            Some(Reason::Memorization) => attendance.expelled.push(member.hotkey().into()),
            _ => {}
        }
        if let Some(standing) =
            member.standing.as_ref().filter(|_| member.reason().is_none_or(Reason::is_withholding))
        {
            places.push(at);
            attendance.candidates.push(Candidate {
                hotkey: member.hotkey().into(),
                commit_block: member.examined.entrant.commit.block,
                score: standing.score(&contest.weights),
                absent: member.rejection.is_some(),
            });
        }
    }
    if let Some(king) = past.seats.defender(&attendance).filter(|_| !contest.scoring.accumulate)
        && let Some(kings) = standing_of(members, &king.hotkey).or(memory.king.as_ref()).cloned()
    {
        for (candidate, at) in attendance
            .candidates
            .iter_mut()
            .zip(places)
            .filter(|(each, _)| each.hotkey != king.hotkey)
        {
            let member = &mut members[at];
            member.guard = member
                .standing
                .as_ref()
                .and_then(|own| own.pass_guard(&kings, &contest.scoring).err());
            if member.guard.is_some() {
                candidate.score = candidate.score.min(king.score) - JUST_UNDER;
            }
        }
    }
    attendance.narrow_to(&past.seats);
    attendance
}

/// Only of a miner that is eligible.
fn standing_of<'a>(members: &'a [Member], hotkey: &str) -> Option<&'a Standing> {
    let member =
        members.iter().find(|member| member.hotkey() == hotkey && member.rejection.is_none());
    member?.standing.as_ref()
}

fn report(
    examiner: &Examiner,
    members: Vec<Member>,
    mut memory: Memory,
    king: Option<&str>,
) -> Report {
    memory.measurement.clone_from(&examiner.measurement);
    memory.king = king.and_then(|king| standing_of(&members, king).cloned().or(memory.king.take()));
    let collapsed = members.iter().filter(|member| member.reason() == Some(&Reason::Memorization));
    memory.banned.extend(collapsed.filter_map(|member| member.examined.artifact.clone()));
    let rows = members.into_iter().map(|member| {
        let hotkey = member.hotkey();
        let entrant = &member.examined.entrant;
        let eligible = member.standing.as_ref().filter(|_| member.rejection.is_none());
        let row = Row {
            hotkey: hotkey.into(),
            commit: entrant.commit.text.clone(),
            commit_block: entrant.commit.block,
            reason: member.reason().map_or(OK.into(), Reason::to_string),
            score: eligible.map(|standing| standing.score(&examiner.contest.weights)),
            detail: member.rejection.map(|rejection| rejection.detail).unwrap_or_default(),
            standing: member.standing,
            guard: member.guard,
            probe: member.probe.cloned(),
        };
        (hotkey, row)
    });
    let miners = BTreeMap::from_iter(rows).into_values().collect();
    Report { epoch: examiner.epoch.number, nonce: examiner.nonce.clone(), miners, memory }
}
