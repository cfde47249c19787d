//! One search contest: its questions, its providers and its screening.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use dethrone_bundle::screen::Finding;
use dethrone_bundle::{Bundle, EntryFiles, Folder, SEAL};
use dethrone_command::{ConfinementArgs, client, terminal};
use dethrone_lane::{
    AnyRunner, Disclosure, DuelContest, Error, LanePlugin, Mode, OfferedEntry, Preflight, Role,
    RoundShape, Side, Sides, Spent, Terms,
};
use dethrone_rules::crown::Rule;
use dethrone_rules::ids::round_seed;

use super::settings::SearchSettings;
use super::sources::SourceArgs;
use super::{SearchLane, keys};
use crate::epoch::{self, Questions, Renewal};
use crate::providers::live::Provider;
use crate::providers::{Operation, Services};
use crate::screen::{self, Screen};
use crate::{ENTRYPOINT, SearchRunner};

pub struct SearchContest {
    pub(super) sources: SourceArgs,
    pub(super) rule: Rule,
    /// Whether rooms play its jobs, with keys that we never see.
    is_in_rooms: bool,
    /// Each side's providers and the questions, once they are needed.
    opened: OnceCell<(Sides<Services>, Questions)>,
    pub settings: SearchSettings,
    pub settings_path: PathBuf,
    pub mode: Mode,
    pub confinement: ConfinementArgs,
    pub requires_seal: bool,
    /// What its arena does about questions whose evidence is public.
    pub renewal: Option<Renewal>,
    /// Whether it screens for the entry's own author, who is also told what would fail in Kata's room.
    pub is_advising: bool,
    /// An arena's questions, to deal from in place of the corpus's own.
    pub recorded_questions: Option<Questions>,
    /// Questions that an entry must not hold, besides the contest's own.
    pub other_questions: Option<Questions>,
}

impl SearchContest {
    pub fn new(sources: SourceArgs, rule: Rule, is_in_rooms: bool) -> Self {
        Self {
            sources,
            rule,
            is_in_rooms,
            opened: OnceCell::new(),
            settings: SearchSettings::default(),
            settings_path: PathBuf::new(),
            mode: Mode::Offline,
            confinement: ConfinementArgs::default(),
            requires_seal: false,
            renewal: None,
            is_advising: false,
            recorded_questions: None,
            other_questions: None,
        }
    }

    fn opened(&self) -> Result<&(Sides<Services>, Questions), Error> {
        if let Some(opened) = self.opened.get() {
            return Ok(opened);
        }
        let (services, mut questions) =
            if self.is_in_rooms { self.sources.open_keyless() } else { self.sources.open() }?;
        match self.renewal {
            Some(Renewal::FreshWorld) => {
                questions = Questions::of_fresh_worlds().map_err(Error::bug)?
            }
            renewal => questions.renewal = renewal,
        }
        if let Some(recorded) = &self.recorded_questions {
            questions = recorded.clone();
            questions.label = "those of the ledger's contract".into();
        }
        Ok(self.opened.get_or_init(|| (services, questions)))
    }

    pub async fn search_runner(&self) -> Result<SearchRunner, Error> {
        // Probing Python takes about as long as indexing the built-in corpus.
        let confinement = self.confinement;
        let (sandbox, opened) = std::thread::scope(|scope| {
            let probe = scope.spawn(|| confinement.open());
            let opened = self.opened();
            (probe.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), opened)
        });
        let (services, questions) = opened?.clone();
        let sandbox = sandbox?;
        let upstream = self.sources.start_upstream(&sandbox).await?;
        let mut runner = SearchRunner::new(sandbox, questions, services);
        runner.upstream = upstream;
        runner.parallel = self.settings.parallel;
        Ok(runner)
    }

    /// Sends one small request to each model. The entrants' keys are sealed, so a live model is tried
    /// with the operator's own.
    async fn try_models(&self, findings: &mut Preflight) -> Result<(), Error> {
        for (operation, role) in Operation::MODELS {
            let provider = Provider::of(operation);
            let services = if !self.sources.live {
                self.opened()?.0.king.clone()
            } else if let Some(key) = keys::for_provider(provider)? {
                let settings = self.sources.live_settings();
                settings.services(&client(&[&settings.base(provider)])?, |_| key.clone())
            } else {
                let variable = keys::variable(provider);
                findings.warn(format!(
                    "the {role} model was not tried. Set {variable} to a key of your own"
                ));
                continue;
            };
            if let Err(error) = services.try_model(operation, Operation::retry).await {
                let remedy = format!("Check its address and key, {role}_model and {role}_request");
                findings.error(format!("the {role} model does not answer: {error}. {remedy}"));
            }
        }
        Ok(())
    }
}

#[async_trait(?Send)]
impl DuelContest for SearchContest {
    fn rule(&self) -> Rule {
        self.rule
    }

    fn terms(&self) -> Result<Terms, Error> {
        let (services, questions) = self.opened()?;
        let (mut terms, policy) = SearchRunner::terms(
            questions,
            &services.king,
            self.sources.scorer(),
            self.settings.parallel,
        );
        self.settings
            .check_declared(&policy)
            .map_err(|fault| Error::in_file(&self.settings_path, fault))?;
        let reuse = match self.renewal {
            Some(Renewal::DealtOnce) => {
                Some("no question is dealt again once its evidence is public")
            }
            Some(Renewal::Reused) => {
                Some("questions are dealt again, so the ledger gives answers away")
            }
            Some(Renewal::FreshWorld) | None => None,
        };
        terms.labels.extend(reuse.map(|words| ("reuse".into(), words.into())));
        if self.mode != Mode::Offline {
            let mode =
                if self.mode == Mode::Official { "official" } else { "staging, a rehearsal" };
            terms
                .labels
                .extend([("mode".into(), mode.into()), ("platform".into(), "rooms".into())]);
        }
        Ok(terms)
    }

    fn shape(&self) -> RoundShape {
        RoundShape::Whole
    }

    fn units_in_a_round(&self) -> usize {
        if self.rule.judges_all() { epoch::TASKS_PER_POOL } else { 1 }
    }

    fn read_entry(&self, path: &Path) -> Result<OfferedEntry<'_>, Error> {
        let entry = screen::read(path)?;
        let location = path.canonicalize()?;
        // Screening calls no judge, so it needs no key.
        let own = match self.sources.cached_questions() {
            _ if self.renewal == Some(Renewal::FreshWorld) => {
                Questions::of_fresh_worlds().map_err(Error::bug)?
            }
            Some(questions) => questions,
            None if self.sources.judge.is_some() => self.sources.open_keyless()?.1,
            None => self.opened()?.1.clone(),
        };
        let questions: Vec<_> = [own].into_iter().chain(self.other_questions.clone()).collect();
        let fingerprint = screen::fingerprint(&entry.bundle);
        let files = entry.bundle.clone().into();
        let target = self.is_advising.then(|| self.sources.target.rules().target);
        let bundle = entry.bundle.clone();
        let compare = move |champion: &Bundle, whose: &str| {
            let copy = screen::copy_of(&bundle, champion, whose);
            match target {
                Some(target) => screen::kata::adjust_copy(copy, target, &bundle, champion),
                None => Vec::from_iter(copy),
            }
        };
        let screen = move || {
            let strict = self.settings.strict_screening;
            let screen = Screen { questions: &questions, official: self.requires_seal, strict };
            let findings = screen.findings(&entry, &location);
            match target {
                Some(target) => screen::kata::adjust(findings, target, &entry.bundle, &location),
                None => findings,
            }
        };
        let (screen, compare) = (Box::new(screen), Box::new(compare));
        Ok(OfferedEntry { files, fingerprint, is_data: false, screen, compare })
    }

    async fn runner(&self, role: Role<'_>) -> Result<Box<dyn AnyRunner>, Error> {
        let mut runner = self.search_runner().await?;
        runner.is_rehearsal = matches!(role, Role::Rehearse(_));
        Ok(Box::new(runner))
    }

    async fn trial(&self, entry: &EntryFiles) -> Result<Vec<Finding>, Error> {
        let runnable: Bundle = entry.bundle.files().filter(|(path, _)| *path != SEAL).collect();
        // An arena tries entries in the practice world, which is quick to open, costs nothing and holds no secret.
        let practice = Self::new(SourceArgs::default(), self.rule, false);
        let mut runner = if self.is_advising { self } else { &practice }.search_runner().await?;
        runner.is_rehearsal = self.is_advising;
        Ok(runner.trial(&runnable).await?)
    }

    fn disclosure(&self, practice: Option<&Path>) -> Result<Disclosure, Error> {
        self.disclose(practice, &self.opened()?.1)
    }

    fn tries_anywhere(&self) -> bool {
        true
    }

    /// What only Kata's screening minds does not stop an entry from running here.
    fn runs_despite(&self, finding: &Finding) -> bool {
        finding.rule.starts_with("kata-")
    }

    fn read_to_rehearse(&self, _: Side, path: &Path) -> Result<EntryFiles, Error> {
        let folder = Folder::to_run(path, ENTRYPOINT)?;
        for link in &folder.irregular {
            terminal::note(&format!(
                "note: {} is a link or special file, and is left out",
                path.join(link).display()
            ));
        }
        Ok(folder.bundle.into())
    }

    fn is_paid(&self) -> bool {
        self.sources.live && !self.sources.paying.replay
    }

    /// A replay has only the epochs that were played live.
    fn useful_rounds(&self, seed: &str) -> Option<usize> {
        let (services, questions) = self.opened.get()?;
        let replies = services.king.replies.as_ref().filter(|replies| replies.is_replay)?;
        let was_played = |&number: &usize| {
            epoch::deal(&round_seed(seed, number), questions)
                .jobs
                .iter()
                .all(|job| replies.has_played(job))
        };
        Some((1..).take_while(was_played).count().max(1))
    }

    fn spent(&self) -> Option<Spent> {
        let (services, _) = self.opened.get().filter(|_| self.sources.live && !self.is_in_rooms)?;
        Some(services.king.meter.spent())
    }

    fn is_repeatable(&self) -> bool {
        !self.sources.live && self.sources.judge.is_none() && self.sources.summary.is_none()
    }

    fn luck(&self) -> Option<&'static str> {
        Some(
            "Much of this is luck. An epoch judges 12 of its 60 tasks, so between close entries the lead swings by about 0.3.",
        )
    }

    fn is_official(&self) -> bool {
        let has_official_questions = self.opened().is_ok_and(|(_, questions)| questions.official);
        has_official_questions
            && self.sources.upstream.is_some()
            && self.sources.base_url.is_empty()
    }

    fn requires_seal(&self) -> bool {
        self.requires_seal
    }

    fn warnings(&self) -> Vec<String> {
        let warning =
            "with a latency under 1 s, an agent that makes one call answers too fast to score";
        self.settings
            .latency
            .or(self.settings.median_latency)
            .filter(|seconds| *seconds < 1.0)
            .map(|_| warning.into())
            .into_iter()
            .collect()
    }

    async fn preflight(&self, has_workers: bool, findings: &mut Preflight) -> Result<(), Error> {
        if !has_workers
            && let Some(runner) = findings.passed(self.search_runner().await)?
            && !self.is_in_rooms
            && let Some(failed) = findings
                .passed(runner.trial(&SearchLane.examples().king).await.map_err(Error::from))?
        {
            findings.starter_failed(failed);
        }
        self.try_models(findings).await
    }
}
