//! A rehearsal's report, which links to nothing outside its own folder.
//!
//! It is one file, unless it has more tasks than fit on a page, or compares several entries.

use askama::Template;
use dethrone_command::Error;
use dethrone_engine::{Output, SavedComparison, Series};
use dethrone_lane::{
    Clip, DuelResult, Explained, Labels, Loss, Reader, RoundShape, Side, SideScore, Sides,
    escape_control, round_scores,
};
use dethrone_rules::crown::{Figures, Rule, Ruling};
use dethrone_rules::units::Count;

use crate::view::{
    self, Gauge, Measured, PairedTask, Parts, RoundLine, Row, Table, TablePage, Verdict,
};
use crate::words;

const TASKS_NAMED: usize = 6;

/// A duel that has ended.
pub struct Duel<'a> {
    /// What the entries are called.
    pub names: Sides<&'a str>,
    /// All of its rounds as one result.
    pub whole: &'a DuelResult,
    /// How its rule judged those rounds, unless it was one round that the higher score wins.
    pub series: Option<Judged<'a>>,
    /// What happened in each side's jobs.
    pub explained: Sides<Explained>,
}

/// A series of rounds, with the terms that it was judged on.
pub struct Judged<'a> {
    /// Its verdict and figures.
    pub series: &'a Series,
    /// Each round's result.
    pub rounds: &'a [DuelResult],
    /// Its try number.
    pub attempt: u32,
    /// The share of void units past which it is void.
    pub max_void: Option<f64>,
}

/// What a report says of one entry beside the King.
struct Subject<'a> {
    /// The entry's number, from 1.
    number: usize,
    /// Every entry's headline, if there are several.
    entries: &'a [String],
    /// What was played, in a few words.
    title: String,
    headline: String,
    sentences: Vec<String>,
    names: Sides<&'a str>,
    cards: &'a Sides<SideScore>,
    verdict: Verdict,
    has_earnings: bool,
    rounds: usize,
    seed: &'a str,
    labels: &'a Labels,
}

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    subject: &'a Subject<'a>,
    failures: &'a Sides<Vec<String>>,
    tasks: TablePage<'a>,
    /// Whether later pages are left out, since they would hold only ties.
    omits_ties: bool,
    parts: &'a Parts,
    costs: &'a Sides<Vec<Cost<'a>>>,
}

/// One cause of lost score, with the name and address of each task that is shown for it.
struct Cost<'a> {
    loss: &'a Loss,
    tasks: Vec<(&'a str, Option<String>)>,
}

/// Writes the report of a duel into its folder.
pub fn of_duel(
    Duel { names, whole, series, explained }: Duel,
    output: &Output,
) -> Result<(), Error> {
    let (headline, sentences, verdict) = match &series {
        Some(judged) => (
            judged.series.verdict(),
            vec![judged.series.figures.clone(), describe(&judged.series.crown)],
            judged.verdict(),
        ),
        None => {
            let gauge = Gauge {
                title: "score",
                mean: whole.scores().lead(),
                interval: None,
                needed: Some(0.0),
            };
            (
                whole.verdict(),
                vec![describe(&Rule::Higher { units: 1 })],
                Verdict::of_leads(vec![gauge]),
            )
        }
    };
    let subject = Subject {
        number: 1,
        entries: &[],
        title: format!("{} duel", whole.lane),
        headline,
        sentences,
        names,
        cards: &whole.cards,
        verdict,
        has_earnings: whole.shape() == RoundShape::Whole,
        rounds: series.map_or(1, |judged| {
            judged.lines().iter().filter(|round| round.scores.is_some()).count()
        }),
        seed: &whole.seed,
        labels: &whole.labels,
    };
    subject.write(explained, output)
}

/// Writes the report of a comparison into its folder. `headlines` say how each entry fared.
pub fn of_comparison(
    saved: &SavedComparison,
    headlines: &[String],
    reader: Reader,
    shape: RoundShape,
    output: &Output,
) -> Result<(), Error> {
    let comparison = &saved.comparison;
    let explain = |contestant| {
        let epochs = (1..=comparison.epochs).map(|epoch| saved.explain(reader, epoch, contestant));
        Ok::<_, Error>(epochs.collect::<Result<Vec<_>, _>>()?.concat())
    };
    let kings = explain(0)?;
    for (((entry, cards), headline), number) in
        comparison.entries.iter().zip(&saved.cards).zip(headlines).zip(1..)
    {
        let leads = [("score", entry.lead)]
            .into_iter()
            .chain((shape == RoundShape::Whole).then_some(("quality", entry.quality_lead)));
        let gauges = leads.map(|(title, lead)| Gauge {
            title,
            mean: lead.mean,
            interval: Some(lead),
            needed: None,
        });
        let played = format!(
            "This comparison played {}, and crowns nobody.",
            words::count(comparison.epochs, "round")
        );
        let subject = Subject {
            number,
            entries: if headlines.len() > 1 { headlines } else { &[] },
            title: format!("{} comparison", comparison.lane),
            headline: headline.clone(),
            sentences: [played]
                .into_iter()
                .chain(entry.unmeasured.iter().map(|what| format!("Not measured: {what}.")))
                .collect(),
            names: Sides { king: &comparison.king, challenger: &entry.name },
            cards,
            verdict: Verdict::of_leads(gauges.collect()),
            has_earnings: shape == RoundShape::Whole,
            rounds: comparison.epochs,
            seed: &comparison.seed,
            labels: &comparison.labels,
        };
        let tasks = Sides { king: kings.clone(), challenger: explain(number)? };
        subject.write(tasks.map(|tasks| Explained { tasks, ..Explained::default() }), output)?;
    }
    Ok(())
}

fn describe(rule: &Rule) -> String {
    format!("It was played under {}.", words::rule(&rule.to_string()))
}

impl Judged<'_> {
    fn lines(&self) -> Vec<RoundLine> {
        let line = |round: &DuelResult| {
            let read = round_scores(&self.series.crown, &round.cards);
            RoundLine {
                scores: Some(read.scores)
                    .filter(|_| !read.count.as_ref().is_some_and(Count::is_all_void)),
                leads: read.leads,
            }
        };
        self.rounds.iter().map(line).collect()
    }

    fn verdict(&self) -> Verdict {
        let Series { crown, decision, count, .. } = self.series;
        let rounds = self.lines();
        let means = dethrone_rules::crown::Pair::mean(&Vec::from_iter(
            rounds.iter().filter_map(|round| round.scores),
        ));
        Verdict::of(&Measured {
            rule: Some((*crown, self.attempt)),
            lead: means.filter(|_| decision.verdict != Ruling::Void).map(|means| means.lead()),
            needed: Some(Figures::from(*decision).needed(crown)),
            rounds: &rounds,
            units: count.as_ref().map(Into::into),
            max_void: self.max_void,
        })
    }
}

impl Subject<'_> {
    fn write(&self, mut explained: Sides<Explained>, output: &Output) -> Result<(), Error> {
        let tasks =
            PairedTask::pair(Sides::from_fn(|side| std::mem::take(&mut explained[side].tasks)));
        let table = Table::new(tasks.iter().map(|task| Row { task, round: None }));
        let gates = explained.as_ref().map(|side| Vec::from_iter(&side.gates));
        let parts = Parts::new(
            self.cards.as_ref().map(|card| &*card.parts),
            gates,
            self.has_earnings,
            self.rounds,
        );
        let failures =
            Sides::from_fn(|side| view::failures(&table, side, explained[side].failed_calls));
        let costs = Sides::from_fn(|side| self.costs(side, &table));
        let locate = |clip: &Clip| clip.path.clone().filter(|path| output.holds(path));
        let pages = table.telling_pages();
        for page in 1..=pages {
            let tasks =
                table.page(page, pages, |page| Output::report_name(self.number, page), &locate);
            let omits_ties = page == pages && pages < table.pages();
            let html = Page {
                subject: self,
                failures: &failures,
                tasks,
                omits_ties,
                parts: &parts,
                costs: &costs,
            }
            .render()
            .map_err(Error::bug)?;
            // The template escapes markup. Control characters are spelled out over the whole page.
            output.save_report(self.number, page, &escape_control(&html))?;
        }
        Ok(())
    }

    /// What cost `side` the most. Each cause is led by the tasks that it lost by the widest gap.
    fn costs(&self, side: Side, table: &Table) -> Vec<Cost<'_>> {
        let places = table.places();
        let pages = table.telling_pages();
        let sign = if side == Side::Challenger { 1.0 } else { -1.0 };
        let lead =
            |id: &str| places.get(id).map_or(0.0, |place| sign * table.lead_at(*place) + 0.0);
        let address = |id: &str| {
            let place = *places.get(id)?;
            let page = Some(table.page_of(place)).filter(|page| *page <= pages)?;
            let file =
                if pages > 1 { Output::report_name(self.number, page) } else { String::new() };
            Some(format!("{file}#task-{place}"))
        };
        let losses = self.cards[side].losses.iter().map(|loss| {
            let mut ids = Vec::from_iter(loss.tasks.iter().map(|id| (lead(id), id.as_str())));
            ids.sort_by(|a, b| a.0.total_cmp(&b.0));
            Cost {
                loss,
                tasks: ids.into_iter().take(TASKS_NAMED).map(|(_, id)| (id, address(id))).collect(),
            }
        });
        losses.collect()
    }
}
