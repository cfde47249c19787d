//! Playing any number of entries beside one King, on the same tasks, until their leads are known.

mod estimate;
mod saved;
mod store;

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::pin::pin;

use dethrone_lane::{
    AnyJob, AnyPlayed, AnyPlayer, AnyRunner, Contestant, Dealing, Error, Expectation, Fault,
    Labels, Progress, RoundShape, Seat, Side, Sides,
};
use dethrone_rules::canonical;
pub use estimate::{Comparison, Estimate, Stopping};
use futures_util::stream::{self, StreamExt, TryStreamExt};
pub use saved::SavedComparison;
use serde_json::json;
pub use store::PlayCache;
use store::{PlayStore, pack};
use tokio::sync::OnceCell;

use crate::output::PLAYS;
use crate::summary::summarise;
use crate::{Output, OutputError};

/// A comparison that is ready to be played.
pub struct Comparer<'a> {
    /// What plays and scores it.
    pub runner: &'a dyn AnyRunner,
    /// What the lane's rounds are made of.
    pub shape: RoundShape,
    /// The King and then each entry, with what they are called.
    pub contestants: &'a [(String, Contestant<'a>)],
    /// The seed of the first epoch.
    pub seed: &'a str,
    /// Whether playing costs money. Jobs then run one at a time, and none is thrown away.
    pub is_paid: bool,
    /// Where plays are kept between runs, if they can be.
    pub cache: Option<PlayCache>,
    /// The folder that it is kept in.
    pub output: &'a Output,
    /// Who is told how far it has come.
    pub progress: &'a dyn Progress,
}

/// One of the different entries among the contestants. Copies of each other play only once.
struct Distinct<'a> {
    side: Side,
    entry: Contestant<'a>,
    /// Its player, in a lane that reuses one. An entry whose plays are all kept is never seated.
    player: OnceCell<AnyPlayer>,
}

/// What one epoch came to.
struct Epoch {
    /// The key of each contestant's play.
    keys: Vec<String>,
    /// For each entry.
    expectations: Vec<Expectation>,
}

impl Comparer<'_> {
    /// Plays until `stopping` is met, and gives `watch` the figures after each epoch.
    pub async fn run(
        &self,
        stopping: Stopping,
        watch: impl Fn(&Comparison),
    ) -> Result<SavedComparison, Error> {
        self.output.begin_series(self.seed, self.is_paid)?;
        let digests =
            Vec::from_iter(self.contestants.iter().map(|(_, entry)| entry.bundle.digest()));
        let mut distinct = BTreeMap::new();
        for (at, (digest, &(_, entry))) in digests.iter().zip(self.contestants).enumerate() {
            let side = if at == 0 { Side::King } else { Side::Challenger };
            distinct.entry(digest.as_str()).or_insert(Distinct {
                side,
                entry,
                player: OnceCell::new(),
            });
        }
        let labels = self.runner.labels_any();
        if self.is_paid
            && let Some(most) = self.runner.most_spent_any(&Vec::from_iter(
                &self.runner.referee().deal_any(&Dealing::alone(self.seed)).jobs,
            ))
        {
            let (entries, epochs) = (distinct.len(), stopping.most_epochs);
            self.progress.note(&format!("Each of {entries} entries plays up to {epochs} epoch(s). What follows is for one of those plays.\n{most}"));
        }
        // A second epoch keeps the processors busy while the first one ends.
        let epochs = stream::iter(1..=stopping.most_epochs)
            .map(|number| self.play_epoch(number, &labels, &digests, &distinct));
        let mut epochs = pin!(epochs.buffered(if self.is_paid { 1 } else { 2 }));

        let mut plays = Vec::new();
        let mut rounds = vec![Vec::new(); self.contestants.len().saturating_sub(1)];
        let mut comparison = self.estimate(&labels, &rounds);
        while let Some(Epoch { keys, expectations }) = epochs.try_next().await? {
            plays.push(keys);
            rounds.iter_mut().zip(expectations).for_each(|(earlier, latest)| earlier.push(latest));
            comparison = self.estimate(&labels, &rounds);
            watch(&comparison);
            if stopping.is_met(self.shape, &comparison) {
                break;
            }
        }
        let cards = |rounds: &Vec<Expectation>| {
            Sides::from_fn(|side| {
                summarise(&Vec::from_iter(rounds.iter().map(|round| &round.cards[side])))
            })
        };
        let root = self.output.root().map(Into::into).unwrap_or_default();
        let saved =
            SavedComparison { comparison, cards: rounds.iter().map(cards).collect(), plays, root };
        self.finish(&saved)?;
        Ok(saved)
    }

    fn estimate(&self, labels: &Labels, rounds: &[Vec<Expectation>]) -> Comparison {
        let mut names = self.contestants.iter().map(|(name, _)| name);
        let first = rounds.first().map_or(&[][..], Vec::as_slice);
        let mut labels = labels.clone();
        labels.extend(
            self.runner
                .sandbox_any()
                .map(|sandbox| ("confinement".into(), sandbox.mechanism_name().into())),
        );
        Comparison {
            lane: self.runner.referee().name().into(),
            seed: self.seed.into(),
            labels,
            epochs: first.len(),
            king: names.next().cloned().unwrap_or_default(),
            king_failed_tasks: estimate::failed_tasks(first).king,
            entries: names
                .zip(rounds)
                .map(|(name, rounds)| Estimate::of(name, self.shape, rounds))
                .collect(),
        }
    }

    async fn play_epoch(
        &self,
        number: usize,
        labels: &Labels,
        digests: &[String],
        distinct: &BTreeMap<&str, Distinct<'_>>,
    ) -> Result<Epoch, Error> {
        let referee = self.runner.referee();
        let deal = referee.deal_any(&Dealing::alone(self.seed).of_round(number));
        let deal_sha256 = deal.sha256();
        let installation = self.cache.as_ref().map(|cache| &cache.installation);
        let key_of = |digest: &str| {
            canonical::digest(&json!([referee.name(), labels, installation, digest, deal_sha256]))
                .unwrap_or_default()
        };
        let prepared = OnceCell::new();
        let play = async |(&digest, contestant): (&&str, &Distinct<'_>)| {
            let key = key_of(digest);
            if let Some(jobs) = self.load(&key).await? {
                return Ok((digest.to_owned(), jobs));
            }
            let jobs = prepared.get_or_try_init(|| self.prepare(&deal.jobs)).await?;
            let played = self.play(contestant, jobs, &deal_sha256).await.map_err(Error::from)?;
            self.save(key, &played).await?;
            Ok::<_, Error>((digest.to_owned(), played))
        };
        let played: BTreeMap<_, _> = stream::iter(distinct)
            .map(play)
            .buffer_unordered(self.at_once(distinct.len()))
            .try_collect()
            .await?;
        let expect = |digest: &String| {
            referee.expect_any(Sides { king: &played[&digests[0]], challenger: &played[digest] })
        };
        Ok(Epoch {
            keys: digests.iter().map(|digest| key_of(digest)).collect(),
            expectations: digests[1..].iter().map(expect).collect(),
        })
    }

    async fn prepare(&self, dealt: &[AnyJob]) -> Result<Vec<AnyJob>, Fault> {
        let prepare = async |job: &AnyJob| match job.needs_preparing() {
            true => self.runner.prepare_any(job, self.output.root(), self.progress).await,
            false => Ok(job.clone()),
        };
        stream::iter(dealt).map(prepare).buffered(self.at_once(dealt.len())).try_collect().await
    }

    async fn play(
        &self,
        contestant: &Distinct<'_>,
        jobs: &[AnyJob],
        deal_sha256: &str,
    ) -> Result<Vec<AnyPlayed>, Fault> {
        let Distinct { side, entry, .. } = *contestant;
        let own = OnceCell::new();
        let player = if self.runner.reuses_players_any() { &contestant.player } else { &own };
        let seat =
            || self.runner.seat_any(Seat { side, entry, deal_sha256, folder: self.output.root() });
        let player = player.get_or_try_init(seat).await?;

        self.progress.add_tasks(jobs.iter().map(|job| job.tasks()).sum());
        let played =
            stream::iter(jobs).map(|job| self.runner.examine_any(player, job, self.progress));
        played.buffered(self.at_once(jobs.len())).try_collect().await
    }

    fn at_once(&self, wanted: usize) -> usize {
        if self.is_paid { 1 } else { wanted.max(1) }
    }

    fn kept(&self) -> Option<PlayStore> {
        self.output.root().map(|root| PlayStore(root.join(PLAYS)))
    }

    /// A play from an earlier run: the cache's, or one that was paid for in this folder.
    async fn load(&self, key: &str) -> Result<Option<Vec<AnyPlayed>>, OutputError> {
        let reader = self.runner.referee().reader();
        if let Some(kept) = self.kept().filter(|_| self.is_paid) {
            return match kept.load(reader, key) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
                loaded => loaded
                    .map(|(_, jobs)| Some(jobs))
                    .map_err(|source| OutputError::Read { path: kept.path(key), source }),
            };
        }
        // What the cache has lost or spoiled is simply played again.
        let Some((packed, jobs)) =
            self.cache.as_ref().and_then(|cache| cache.store.load(reader, key).ok())
        else {
            return Ok(None);
        };
        self.write(key.into(), move || Ok(packed), None).await.map(|()| Some(jobs))
    }

    async fn save(&self, key: String, played: &[AnyPlayed]) -> Result<(), OutputError> {
        let jobs: serde_json::Result<Vec<_>> = played.iter().map(|job| job.to_json()).collect();
        self.write(key, move || pack(&jobs?), self.cache.as_ref().map(|cache| cache.store.clone()))
            .await
    }

    /// Packs and writes a play off this thread, which serves the tasks that are running.
    async fn write(
        &self,
        key: String,
        packed: impl FnOnce() -> io::Result<Vec<u8>> + Send + 'static,
        cache: Option<PlayStore>,
    ) -> Result<(), OutputError> {
        let kept = self.kept();
        let path = kept.as_ref().map(|kept| kept.path(&key)).unwrap_or_default();
        let written = tokio::task::spawn_blocking(move || {
            let packed = packed()?;
            if let Some(Err(error)) = cache.map(|cache| cache.save(&key, &packed)) {
                tracing::debug!(event = "cache", "a play could not be kept: {error}");
            }
            kept.map_or(Ok(()), |kept| kept.save(&key, &packed))
        });
        written
            .await
            .map_err(io::Error::from)
            .flatten()
            .map_err(|source| OutputError::Write { path, source })
    }

    fn finish(&self, saved: &SavedComparison) -> Result<(), OutputError> {
        self.cache.iter().for_each(PlayCache::trim);
        self.output.end_comparison(saved)?;
        let Some(kept) = self.kept().filter(|_| !self.is_paid) else { return Ok(()) };
        let wanted: HashSet<_> = saved.plays.iter().flatten().map(|key| kept.path(key)).collect();
        kept.retain(|path| wanted.contains(path))
            .map_err(|source| OutputError::Write { path: kept.0, source })
    }
}
