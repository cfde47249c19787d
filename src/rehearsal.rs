//! What `demo` and `duel` share: their options, and playing a duel in the foreground.

use std::path::{Path, PathBuf};

use clap::Args;
use dethrone_attest::Platform;
use dethrone_bundle::EntryFiles;
use dethrone_duel::{
    Ahead, Contestant, DuelResult, Ending, Lane, Output, Progress, Series, Side, Sides,
};
use dethrone_net::BaseUrl;
use dethrone_room::{Identity, InRooms, Rooms};
use dethrone_rules::crown::{Rule, RuleName, Ruling, Settings, Standing};
use dethrone_sandbox::{Confinement, Sandbox, Scratch};
use dethrone_search::SearchLane;
use dethrone_search::epoch::{TASK_COUNT, check_task_count};
use serde::Serialize;

use crate::error::Error;
use crate::lanes::LaneName;
use crate::setup::rank::{OpenRank, RankArgs};
use crate::setup::rooms::TrustArgs;
use crate::setup::units::{MachineArgs, OpenSuite};
use crate::setup::{self, SourceArgs};
use crate::terminal::{self, TaskBar};
use crate::{input, report, runtime, scoreboard, scorecard};

#[derive(Debug, Args)]
pub struct RehearsalArgs {
    /// The kind of contest
    #[arg(long, value_enum, default_value = "search")]
    pub lane: LaneName,
    /// Any text; it decides the tasks and what is checked [default: random]
    #[arg(long, allow_hyphen_values = true)]
    seed: Option<String>,
    /// Keep the transcripts, result and HTML report in this folder. The same duel resumes from it, and another replaces it
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Print the result as one JSON document
    #[arg(long)]
    pub json: bool,
    /// Play this many epochs, or under a sequential rule at most this many, and give the lead with its confidence interval
    #[arg(long, visible_alias = "rounds", value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1000))]
    epochs: Option<u32>,
    /// Play until this crown rule decides: higher, confirmed, strict, margin, band or sequential
    #[arg(long, value_parser = input::word::<RuleName>)]
    rule: Option<RuleName>,
    /// For rank and units, also write the result to this file as Markdown
    #[arg(long, value_name = "FILE")]
    scorecard: Option<PathBuf>,
    #[command(flatten)]
    machine: MachineArgs,
    /// Tasks in the epoch; the search lane accepts only 60
    #[arg(long, value_name = "N", default_value_t = TASK_COUNT)]
    tasks: usize,
    #[command(flatten)]
    confinement: ConfinementArgs,
    #[command(flatten)]
    pub rank: RankArgs,
}

#[derive(Debug, Args)]
pub struct ConfinementArgs {
    /// Run with no sandbox. Only for code that you trust
    #[arg(long)]
    unconfined: bool,
}

/// How a rehearsal is decided and kept.
struct Terms {
    rule: Rule,
    /// For a lane whose rounds are made of units.
    max_void: Option<f64>,
    paid: bool,
    root: Option<PathBuf>,
}

impl ConfinementArgs {
    pub fn open(&self) -> Result<Sandbox, Error> {
        Ok(Sandbox::open(if self.unconfined {
            Confinement::Unconfined
        } else {
            Confinement::Confined
        })?)
    }
}

impl RehearsalArgs {
    /// The seed and the sandbox, which are all that the bench lane's demo takes from here.
    pub fn for_bench(&self) -> Result<(String, Sandbox), Error> {
        let machine = self.machine.parallel.is_some() || !self.machine.devices.is_empty();
        let rule = self.epochs.is_some() || self.rule.is_some() || self.tasks != TASK_COUNT;
        if machine || rule || self.scorecard.is_some() || self.confinement.unconfined {
            return Err(Error::Input("the bench demo takes only --seed, --out and --json".into()));
        }
        Ok((self.seed.clone().map_or_else(|| random_hex(10), Ok)?, self.confinement.open()?))
    }

    pub fn open_rank(&self, corpus: Option<&Path>) -> Result<OpenRank, Error> {
        self.rank.open(corpus, &self.crown())
    }

    pub fn rehearse_rank(&self, entries: &Sides<EntryFiles>, rank: &OpenRank) -> Result<(), Error> {
        if self.tasks != TASK_COUNT
            || self.machine.parallel.is_some()
            || !self.machine.devices.is_empty()
        {
            return Err(Error::Input(
                "--tasks, --parallel and --devices are not for the rank lane".into(),
            ));
        }
        let has_code = [&entries.king, &entries.challenger]
            .into_iter()
            .any(|entry| !dethrone_rank::entry::is_kit(&entry.bundle));
        let lane = rank.lane(has_code.then(|| self.confinement.open()).transpose()?)?;
        let terms = Terms { rule: rank.rule, max_void: None, paid: false, root: self.out.clone() };
        runtime::until_interrupted(self.play_series(&lane, entries.as_ref().map(Into::into), terms))
    }

    pub fn open_suite(&self, path: Option<&Path>) -> Result<OpenSuite, Error> {
        OpenSuite::at(path, &self.crown())
    }

    pub fn rehearse_units(
        &self,
        entries: Sides<Contestant>,
        suite: &OpenSuite,
    ) -> Result<(), Error> {
        if self.tasks != TASK_COUNT {
            return Err(Error::Input(
                "--tasks is for the search lane. A suite names its own".into(),
            ));
        }
        // Clips and demonstrations need a folder even in a duel that is not kept.
        let scratch = Scratch::inside(&std::env::temp_dir())?;
        let lane = suite.lane(&self.machine, scratch.path().into(), || self.confinement.open())?;
        let root = self.out.clone().unwrap_or_else(|| scratch.path().join("duel"));
        let terms = Terms {
            rule: suite.rule,
            max_void: Some(suite.max_void),
            paid: false,
            root: Some(root),
        };
        runtime::until_interrupted(self.play_series(&lane, entries, terms))
    }

    /// Plays `entries` against each other, here or in a room, and prints the result.
    pub fn rehearse_search(
        &self,
        entries: Sides<Contestant>,
        sources: &SourceArgs,
        room: Option<(&BaseUrl, &TrustArgs)>,
    ) -> Result<(), Error> {
        check_task_count(self.tasks)?;
        if !self.machine.devices.is_empty() || self.scorecard.is_some() {
            return Err(Error::Input(
                "--devices and --scorecard are not for the search lane".into(),
            ));
        }
        let (sandbox, opened) = std::thread::scope(|scope| {
            let probe = scope.spawn(|| self.confinement.open());
            let opened = if room.is_some() { sources.open_keyless() } else { sources.open() };
            (probe.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), opened)
        });
        let ((services, questions), sandbox) = (opened?, sandbox?);

        runtime::until_interrupted(async {
            let upstream = sources.start_upstream(&sandbox).await?;
            let is_official =
                questions.official && upstream.is_some() && sources.base_url.is_empty();
            let mut lane = SearchLane::new(sandbox, questions, services);
            lane.upstream = upstream;
            lane.tasks_at_once = self.machine.parallel.unwrap_or(lane.tasks_at_once);
            let Some((url, trust)) = room else {
                return self.play(&lane, entries, sources.live).await;
            };
            let (client, secret) = (setup::client(&[url])?, setup::rooms::secret()?);
            let Identity { sealing_key, platform, .. } = trust.identify(&client, url).await?;
            let (mut labels, policy_hash) =
                (lane.labels(), lane.policy(Side::King).scorer_policy_hash);
            labels.insert("platform".into(), platform.label().into());
            if is_official && platform != Platform::Development {
                labels.insert("mode".into(), "official".into());
            }
            let rooms = Rooms {
                urls: vec![url.clone()],
                client,
                secret,
                verifier: trust.verifier(None)?,
                sealing_key,
                policy_hash,
            };
            self.play(&InRooms { lane, rooms, labels }, entries, true).await
        })
    }

    async fn play(
        &self,
        lane: &impl Lane,
        entries: Sides<Contestant<'_>>,
        paid: bool,
    ) -> Result<(), Error> {
        let terms = Terms {
            rule: self.crown().rule(self.lane.usual_rule())?,
            max_void: None,
            paid,
            root: self.folder(paid)?,
        };
        if terms.rule != (Rule::Higher { units: 1 }) {
            return self.play_series(lane, entries, terms).await;
        }
        let (output, seed) = self.open(terms.root.as_deref())?;
        let finished = dethrone_duel::run(lane, entries, &seed, &output, &TaskBar::new()).await?;
        let result = self.decided(finished.ending)?;
        self.show(&result, scoreboard::render)?;
        terms.root.map_or(Ok(()), |root| self.write_report(&root, &output, &result))
    }

    async fn play_series(
        &self,
        lane: &impl Lane,
        entries: Sides<Contestant<'_>>,
        terms: Terms,
    ) -> Result<(), Error> {
        let Terms { rule, max_void, paid, root } = terms;
        let ((output, seed), most, bar) =
            (self.open(root.as_deref())?, rule.most_units(), TaskBar::new());
        output.begin_series(&seed, paid)?;
        if paid {
            terminal::note(&format!("Each of up to {most} epochs can spend up to what follows."));
        }
        let round = async |number| {
            let folder = root.as_ref().map(|root| root.join(Series::folder_of(number)));
            let output = folder.as_deref().map_or(Ok(Output::nowhere()), Output::open)?;
            let ending =
                dethrone_duel::run(lane, entries, &Series::seed_of(&seed, number), &output, &bar)
                    .await?
                    .ending;
            // A round of units is too small to be worth a report or a line of its own.
            if let Ending::Decided(result) = &ending
                && result.cards.king.units.is_empty()
            {
                folder.map(|folder| report::write(&folder, &output, result)).transpose()?;
                bar.note(&format!("epoch {number} of at most {most}: {}", result.verdict()));
            }
            Ok::<_, Error>(ending)
        };
        let (mut rounds, mut results, mut standing) =
            (Ahead::new(lane, 1, &round), Vec::new(), Standing::default());
        let decision = loop {
            let decision = standing.decide(&rule, 1, max_void)?;
            if decision.verdict != Ruling::Continue {
                break decision;
            }
            let result = self.decided(rounds.next(lane, standing.rounds_left(&rule)).await?)?;
            standing.add(result.scores(), result.cards.count().as_ref());
            results.push(result);
        };
        drop(rounds);
        drop(bar);
        let series = Series::of(&results, standing, rule, decision, &lane.blank_details())
            .ok_or_else(|| Error::Input("no epoch was played".into()))?;
        let whole = series.whole(&results);
        output.end_series(&series, whole.as_ref())?;
        let Some(whole) = whole else { return self.show(&series, scoreboard::render_series) };
        if let Some(path) = &self.scorecard {
            let text =
                scorecard::render(&series, &whole, entries.map(|entry| entry.bundle.digest()));
            std::fs::write(path, text).map_err(|error| Error::in_file(path, error))?;
        }
        self.show(&series, |series| scoreboard::render_units(series, &whole))?;
        self.out.as_ref().map_or(Ok(()), |root| self.write_report(root, &output, &whole))
    }

    fn crown(&self) -> Settings {
        Settings { rule: self.rule, units: self.epochs, ..Settings::default() }
    }

    /// With the seed to play.
    fn open(&self, root: Option<&Path>) -> Result<(Output, String), Error> {
        let output = root.map_or(Ok(Output::nowhere()), Output::open)?;
        let seed = self
            .seed
            .clone()
            .or_else(|| output.seed_to_resume())
            .map_or_else(|| random_hex(10), Ok)?;
        Ok((output, seed))
    }

    fn write_report(&self, root: &Path, output: &Output, result: &DuelResult) -> Result<(), Error> {
        report::write(root, output, result)?;
        if !self.json {
            let (page, folder) = (root.join("report.html"), terminal::shell_word(root));
            terminal::note(&format!(
                "\nTo see why: dethrone explain {folder}, or open {}",
                page.display()
            ));
        }
        Ok(())
    }

    fn decided(&self, ending: Ending) -> Result<DuelResult, Error> {
        let deferral = match ending {
            Ending::Decided(result) => return Ok(*result),
            Ending::Deferred(deferral) => deferral,
        };
        self.show(&deferral, |_| String::new())?;
        Err(Error::Deferred(format!(
            "DEFERRED: {}.\nNobody is zeroed or crowned. Run it again with the same --out to play only what is missing.",
            deferral.delay.reason,
        )))
    }

    fn show<T: Serialize>(&self, value: &T, render: impl Fn(&T) -> String) -> Result<(), Error> {
        if self.json { terminal::print_json(value) } else { terminal::print(&render(value)) }
    }

    /// What is paid for is always kept.
    fn folder(&self, paid: bool) -> Result<Option<PathBuf>, Error> {
        if self.out.is_some() || !paid {
            return Ok(self.out.clone());
        }
        let folder = format!("duel-{}", random_hex(4)?);
        terminal::note(&format!("Keeping this duel in {folder}. To resume it, add --out {folder}"));
        Ok(Some(folder.into()))
    }
}

/// Ten bytes are too many for an agent to find a seed by trying each against the tasks it sees.
fn random_hex(bytes: usize) -> Result<String, Error> {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random)
        .map_err(|error| Error::Input(format!("{error}. Give --seed and --out")))?;
    Ok(hex::encode(random))
}
