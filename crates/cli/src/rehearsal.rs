//! What `demo` and `duel` share: their options, and playing a duel in the foreground.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use dethrone_command::{ConfinementArgs, Error, random_hex, runtime, terminal};
use dethrone_engine::{Engine, Executor, Local, Output, Saved, Series};
use dethrone_lane::{
    Contestant, Dealing, DuelContest, DuelResult, Ending, EpochDemo, EpochPlugin, Options,
    Progress, Rehearsal, Role, RoundShape, Sides, round_scores,
};
use dethrone_net::BaseUrl;
use dethrone_rules::crown::{MAX_UNITS, Pair, Rule, Ruling, Standing};
use dethrone_web::report::{self, Judged};
use serde::Serialize;

use crate::command_line::LaneArg;
use crate::progress::TaskBar;
use crate::rule_args::RuleArgs;
use crate::trust::TrustArgs;
use crate::{bill, scoreboard, scorecard};

/// Too many for an agent to find a seed by trying each against the tasks that it sees.
const SEED_BYTES: usize = 10;

#[derive(Debug, Args)]
pub struct RehearsalArgs {
    #[command(flatten)]
    pub lane: LaneArg,
    /// Any text; it decides the tasks and what is checked [default: random]
    #[arg(long, allow_hyphen_values = true)]
    pub seed: Option<String>,
    /// Keep the transcripts, result and HTML report in this folder. The same duel resumes from it, and another replaces it
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Print the result as one JSON document
    #[arg(long)]
    pub json: bool,
    /// Play this many epochs, or under a sequential rule at most this many, and give the lead with its confidence interval
    #[arg(long, visible_alias = "rounds", value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_UNITS)))]
    epochs: Option<u32>,
    #[command(flatten)]
    rule: RuleArgs,
    /// Play as this try of a reign, whose bar is higher under a rule that shares its risk
    #[arg(long = "try", value_name = "N", default_value_t = 1, help_heading = "The crown rule")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    attempt: u32,
    /// Also write the result to this file as Markdown, in a lane whose rounds are made of units
    #[arg(long, value_name = "FILE")]
    scorecard: Option<PathBuf>,
    #[command(flatten)]
    pub confinement: ConfinementArgs,
}

/// The terms that an arena sets for a duel, in place of those that the options give.
pub struct Conditions {
    pub rule: Rule,
    /// Which try of a reign it is.
    pub attempt: u32,
    /// The questions that it must not deal.
    pub exposed: Arc<HashSet<String>>,
}

/// A rehearsal that is ready to be played.
struct Plan<'a> {
    engine: Engine<'a>,
    contest: &'a dyn DuelContest,
    entries: Sides<Contestant<'a>>,
    /// What the entries are called.
    names: Sides<&'a str>,
    is_paid: bool,
    rule: Rule,
    /// Which try of a reign it stands for.
    attempt: u32,
    /// The questions that it must not deal.
    exposed: Arc<HashSet<String>>,
    /// The folder that its files go in, if it has one.
    root: Option<PathBuf>,
}

impl RehearsalArgs {
    /// The contest that these options describe, for its lane to open.
    pub fn describe<'a>(
        &self,
        options: Options<'a>,
        corpus: Option<&'a Path>,
        is_in_room: bool,
    ) -> Rehearsal<'a> {
        let crown = self.rule.settings(self.epochs);
        Rehearsal {
            options,
            corpus,
            crown,
            confinement: self.confinement,
            is_in_room,
            materials: None,
        }
    }

    /// Plays the demo of a lane of epochs.
    pub fn demo_epochs(
        &self,
        lane: &dyn EpochPlugin,
        arenas: &dyn dethrone_lane::Arenas,
    ) -> Result<(), Error> {
        if self.epochs.is_some()
            || self.rule != RuleArgs::default()
            || self.scorecard.is_some()
            || self.confinement.unconfined
        {
            return Err(Error::input(format!(
                "the {} demo takes only --seed, --out and --json",
                lane.name()
            )));
        }
        self.out.as_deref().map(dethrone_arena::Arena::require_new).transpose()?;
        let seed = self.seed.clone().map_or_else(|| random_hex(SEED_BYTES), Ok)?;
        lane.demo(
            EpochDemo {
                seed: &seed,
                out: self.out.as_deref(),
                confinement: self.confinement,
                json: self.json,
            },
            arenas,
        )
    }

    /// Plays `entries` against each other, here or in a room, and prints the result.
    pub fn rehearse(
        &self,
        contest: &dyn DuelContest,
        entries: Sides<Contestant>,
        names: Sides<&str>,
        room: Option<(&BaseUrl, &TrustArgs)>,
        conditions: Option<Conditions>,
    ) -> Result<(), Error> {
        if self.scorecard.is_some() && contest.shape() == RoundShape::Whole {
            return Err(Error::input(format!(
                "--scorecard is not for the {} lane",
                contest.terms()?.lane
            )));
        }
        runtime::until_interrupted(async {
            let runner = &*contest
                .runner(Role::Rehearse(&[entries.king.bundle, entries.challenger.bundle]))
                .await?;
            let executor: Box<dyn Executor> = match room {
                Some((url, trust)) => Box::new(trust.executor(url, contest, runner).await?),
                None => Box::new(Local(runner)),
            };
            let is_paid = contest.is_paid() || room.is_some();
            let root =
                folder_to_keep(self.out.as_deref(), is_paid)?.or_else(|| contest.scratch_folder());
            let own = || Conditions {
                rule: contest.rule(),
                attempt: self.attempt,
                exposed: Arc::default(),
            };
            let Conditions { rule, attempt, exposed } = conditions.unwrap_or_else(own);
            let plan = Plan {
                engine: Engine { runner, executor: &*executor },
                contest,
                entries,
                names,
                is_paid,
                rule,
                attempt,
                exposed,
                root,
            };
            match (contest.shape(), plan.rule) {
                (RoundShape::Whole, Rule::Higher { units: 1 }) => self.play_one_round(&plan).await,
                _ => self.play_series(&plan).await,
            }
        })
    }

    async fn play_one_round(&self, plan: &Plan<'_>) -> Result<(), Error> {
        let &Plan { engine, contest, entries, ref exposed, ref root, .. } = plan;
        let (output, seed) = self.open(root.as_deref())?;
        let dealing = Dealing { exposed: exposed.clone(), ..Dealing::alone(&seed) };
        let finished = engine.play_round(entries, &dealing, &output, &TaskBar::new()).await?;
        let result = self.decided(contest, finished.ending)?;
        self.show(contest, &result, |result| scoreboard::render(result, contest.luck()))?;
        root.as_ref().map_or(Ok(()), |root| self.offer_report(plan, root, &output, None))
    }

    async fn play_series(&self, plan: &Plan<'_>) -> Result<(), Error> {
        let &Plan {
            engine, contest, entries, is_paid, rule, attempt, ref exposed, ref root, ..
        } = plan;
        let (output, seed) = self.open(root.as_deref())?;
        let most = rule.most_rounds(attempt);
        let dealing = Dealing {
            judges_all: rule.judges_all(),
            exposed: exposed.clone(),
            ..Dealing::alone(&seed)
        };
        let referee = engine.runner.referee();
        output.begin_series(&seed, is_paid)?;
        if is_paid {
            terminal::note(&format!("Each of up to {most} epochs can spend up to what follows."));
        }
        let bar = TaskBar::new();
        let play = async |number| {
            let folder = root.as_ref().map(|root| root.join(Series::folder_of(number)));
            let output = folder.as_deref().map_or(Ok(Output::nowhere()), Output::open)?;
            let ending =
                engine.play_round(entries, &dealing.of_round(number), &output, &bar).await?.ending;
            // A round of units is too small to be worth a line of its own.
            if let Ending::Decided(result) = &ending
                && result.shape() == RoundShape::Whole
            {
                let Pair { king, challenger } = result.scores();
                bar.note(&format!("epoch {number} of at most {most}: the challenger scores {challenger:.3}, and the king {king:.3}"));
            }
            Ok::<_, Error>(ending)
        };
        let mut results = Vec::new();
        let mut standing = Standing::default();
        let rounds = 1..1 + standing.rounds_left(&rule, attempt);
        let record = async |ending: Result<Ending, Error>| {
            let result = self.decided(contest, ending?)?;
            standing.add(round_scores(&rule, &result.cards));
            results.push(result);
            let goes_on =
                standing.decide(&rule, attempt, contest.max_void())?.verdict == Ruling::Continue;
            Ok::<_, Error>(if goes_on { standing.rounds_left(&rule, attempt) } else { 0 })
        };
        engine.play_rounds(&dealing, rounds, &play, record).await?;
        drop(bar);

        let decision = standing.decide(&rule, attempt, contest.max_void())?;
        let series = Series::of(&results, standing, rule, decision, &referee.blank())
            .ok_or_else(|| Error::bug("no epoch was played"))?;
        let whole = series.whole(&results);
        output.end_series(&series, whole.as_ref())?;
        match &whole {
            None => self.show(contest, &series, scoreboard::render_series)?,
            Some(whole) => {
                if let Some(path) = &self.scorecard {
                    let text = scorecard::render(
                        &series,
                        whole,
                        entries.map(|entry| entry.bundle.digest()),
                    );
                    std::fs::write(path, text).map_err(|error| Error::in_file(path, error))?;
                }
                self.show(contest, &series, |series| scoreboard::render_units(series, whole))?;
            }
        }
        let judged =
            Judged { series: &series, rounds: &results, attempt, max_void: contest.max_void() };
        // A lane of units plays in a scratch folder when it is given none.
        let kept = if whole.is_some() { &self.out } else { root };
        kept.as_ref().map_or(Ok(()), |root| self.offer_report(plan, root, &output, Some(judged)))
    }

    /// The output folder, and the seed to play.
    fn open(&self, root: Option<&Path>) -> Result<(Output, String), Error> {
        let output = root.map_or(Ok(Output::nowhere()), Output::open)?;
        let seed = self
            .seed
            .clone()
            .or_else(|| output.seed_to_resume())
            .map_or_else(|| random_hex(SEED_BYTES), Ok)?;
        Ok((output, seed))
    }

    /// Writes the report of the duel that is kept in `root`, and says where it is.
    fn offer_report(
        &self,
        plan: &Plan,
        root: &Path,
        output: &Output,
        series: Option<Judged>,
    ) -> Result<(), Error> {
        let saved = Saved::open(root)?;
        let explained =
            Sides::from_fn(|side| saved.explain(plan.engine.runner.referee().reader(), side))
                .transpose()?;
        let whole = saved.result.as_ref().map_err(|reason| Error::bug(reason.clone()))?;
        report::of_duel(report::Duel { names: plan.names, whole, series, explained }, output)?;
        if !self.json {
            point_to_report(root);
        }
        Ok(())
    }

    fn decided(&self, contest: &dyn DuelContest, ending: Ending) -> Result<DuelResult, Error> {
        let deferral = match ending {
            Ending::Decided(result) => return Ok(*result),
            Ending::Deferred(deferral) => deferral,
        };
        self.show(contest, &deferral, |_| String::new())?;
        Err(Error::deferred(format!(
            "{}.\nNobody is zeroed or crowned. Run it again with the same --out to play only what is missing",
            deferral.delay.reason,
        )))
    }

    fn show<T: Serialize>(
        &self,
        contest: &dyn DuelContest,
        value: &T,
        render: impl Fn(&T) -> String,
    ) -> Result<(), Error> {
        if self.json {
            return bill::print_json(value, contest.spent());
        }
        terminal::print(&(bill::render(contest.spent()) + &render(value)))
    }
}

/// The folder to keep a duel or comparison in. What is paid for is always kept.
pub fn folder_to_keep(out: Option<&Path>, is_paid: bool) -> Result<Option<PathBuf>, Error> {
    if out.is_some() || !is_paid {
        return Ok(out.map(Into::into));
    }
    let folder = format!("duel-{}", random_hex(4)?);
    terminal::note(&format!("Keeping this duel in {folder}. To resume it, add --out {folder}"));
    Ok(Some(folder.into()))
}

/// Refuses an entry's own folder as `--out`. The transcripts would become part of the entry, and tell it
/// which tasks are deep.
pub fn check_out<'a>(
    out: Option<&Path>,
    entries: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<(), Error> {
    let out = out.and_then(|out| out.canonicalize().ok());
    if out.is_some() && entries.into_iter().any(|entry| entry.canonicalize().ok() == out) {
        return Err(Error::input("--out is an entry's own folder. Give it a folder of its own"));
    }
    Ok(())
}

/// Says where to see why, for the folder at `root`.
pub fn point_to_report(root: &Path) {
    let page = root.join(Output::report_name(1, 1));
    terminal::note(&format!(
        "\nTo see why: dethrone explain {}, or open {}",
        terminal::shell_word(root),
        page.display()
    ));
}
