//! The paired table of tasks, widest gap first, and the sheet that shows both sides of each.

use std::collections::{BTreeMap, HashMap};

use askama::Template;
use dethrone_lane::{Clip, Side, Sides, TaskExplanation, Tone};

use crate::pager::Pager;
use crate::style::percent;
use crate::words;

/// About how large a page's tasks may be together.
const PAGE_BYTES: usize = 600_000;
const TASKS_ON_A_PAGE: std::ops::RangeInclusive<usize> = 10..=200;

/// What a task's and a line's markup and fields take, besides their text.
const TASK_BYTES: usize = 600;
const LINE_BYTES: usize = 100;

/// One task as each side played it. A side that forfeited has nothing.
pub struct PairedTask(pub Sides<Option<TaskExplanation>>);

/// Tasks in the order in which they are shown.
pub struct Table<'a> {
    rows: Vec<Row<'a>>,
    per_page: usize,
}

/// One task in a [`Table`].
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub task: &'a PairedTask,
    /// Its round, if the table has several.
    pub round: Option<usize>,
}

/// How a task ended for the challenger. Of tasks with equal gaps, earlier kinds are shown first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Won,
    Lost,
    Unpaired,
    Void,
    Tied,
}

#[derive(Template)]
#[template(path = "view/table.html")]
pub struct TablePage<'a> {
    table: &'a Table<'a>,
    /// How many rows come before this page's.
    skipped: usize,
    pager: Pager,
    /// The address of a clip, if its file is there.
    locate: &'a dyn Fn(&Clip) -> Option<String>,
}

impl PairedTask {
    /// Pairs both sides' tasks by their ids.
    pub fn pair(tasks: Sides<Vec<TaskExplanation>>) -> Vec<Self> {
        let place_of: HashMap<_, _> =
            tasks.king.iter().enumerate().map(|(at, task)| (&task.task_id, at)).collect();
        let places = Vec::from_iter(
            tasks.challenger.iter().map(|task| place_of.get(&task.task_id).copied()),
        );
        let mut paired = Vec::from_iter(
            tasks.king.into_iter().map(|task| Self(Sides { king: Some(task), challenger: None })),
        );
        for (task, place) in tasks.challenger.into_iter().zip(places) {
            match place {
                Some(at) => paired[at].0.challenger = Some(task),
                None => paired.push(Self(Sides { king: None, challenger: Some(task) })),
            }
        }
        paired
    }

    /// About how many bytes it takes, in memory or on a page.
    pub fn weight(&self) -> usize {
        let of_side = |task: &TaskExplanation| {
            let lines = task.sections.iter().flat_map(|section| &section.lines);
            let text = lines.map(|line| {
                LINE_BYTES
                    + line.label.len()
                    + line.text.len()
                    + line.remedy.as_ref().map_or(0, String::len)
            });
            TASK_BYTES + task.question.len() + text.sum::<usize>()
        };
        self.sides().map(of_side).sum()
    }

    fn sides(&self) -> impl Iterator<Item = &TaskExplanation> {
        self.0.king.iter().chain(&self.0.challenger)
    }

    /// Either side's explanation, for what both have in common.
    fn about(&self) -> &TaskExplanation {
        self.sides().next().expect("a task was played by some side")
    }

    fn side(&self, side: &Side) -> Option<&TaskExplanation> {
        self.0[*side].as_ref()
    }

    /// The challenger's lead, which is zero unless both sides have a score.
    fn lead(&self) -> f64 {
        let both = self.0.challenger.as_ref().zip(self.0.king.as_ref());
        both.map(|(challenger, king)| challenger.value - king.value)
            .filter(|lead| !lead.is_nan())
            .unwrap_or(0.0)
    }

    fn outcome(&self) -> Outcome {
        match self.lead() {
            lead if lead > 0.0 => Outcome::Won,
            lead if lead < 0.0 => Outcome::Lost,
            _ if self.sides().any(|task| task.value.is_nan()) => Outcome::Void,
            _ if self.sides().count() < 2 => Outcome::Unpaired,
            _ => Outcome::Tied,
        }
    }

    fn has_failure(&self) -> bool {
        self.sides().any(|task| task.failure.is_some())
    }

    /// Whether it is a tie in which nothing went wrong.
    fn is_plain_tie(&self) -> bool {
        self.outcome() == Outcome::Tied && !self.has_failure()
    }
}

impl<'a> Table<'a> {
    pub fn new(rows: impl IntoIterator<Item = Row<'a>>) -> Self {
        let mut rows = Vec::from_iter(rows);
        // The bits of a float that is not negative sort as it does.
        rows.sort_by_cached_key(|Row { task, .. }| {
            (!task.lead().abs().to_bits(), !task.has_failure(), task.outcome())
        });
        let heaviest = rows.iter().map(|row| row.task.weight()).max().unwrap_or(1);
        Self {
            per_page: (PAGE_BYTES / heaviest)
                .clamp(*TASKS_ON_A_PAGE.start(), *TASKS_ON_A_PAGE.end()),
            rows,
        }
    }

    /// How many pages it has. An empty table has one.
    pub fn pages(&self) -> usize {
        self.rows.len().div_ceil(self.per_page).max(1)
    }

    /// How many pages hold a task that is not a plain tie, or else one.
    pub fn telling_pages(&self) -> usize {
        self.rows
            .iter()
            .filter(|row| !row.task.is_plain_tie())
            .count()
            .div_ceil(self.per_page)
            .max(1)
    }

    /// Each task's place in the table, counted from 1, by its id.
    pub fn places(&self) -> HashMap<&'a str, usize> {
        self.rows.iter().map(|row| &*row.task.about().task_id).zip(1..).collect()
    }

    /// The page that the task in this place is on.
    pub fn page_of(&self, place: usize) -> usize {
        place.div_ceil(self.per_page)
    }

    /// The challenger's lead on the task in this place.
    pub fn lead_at(&self, place: usize) -> f64 {
        self.rows[place - 1].task.lead()
    }

    /// Page `number` of the first `count`.
    pub fn page(
        &'a self,
        number: usize,
        count: usize,
        address: impl Fn(usize) -> String,
        locate: &'a dyn Fn(&Clip) -> Option<String>,
    ) -> TablePage<'a> {
        let pager = Pager::new(number, count, |page| address(page) + "#tasks");
        TablePage { table: self, skipped: (number - 1) * self.per_page, pager, locate }
    }

    fn count(&self, outcome: Outcome) -> usize {
        self.rows.iter().filter(|row| row.task.outcome() == outcome).count()
    }

    /// How the tasks ended, in a sentence.
    fn tally(&self) -> String {
        let [won, lost, tied, void, unpaired] =
            [Outcome::Won, Outcome::Lost, Outcome::Tied, Outcome::Void, Outcome::Unpaired]
                .map(|outcome| self.count(outcome));
        let others = [(void, "void"), (unpaired, "played by only one side")]
            .into_iter()
            .filter(|(count, _)| *count > 0);
        let others = others.map(|(count, how)| {
            format!(" {count} {} {how}.", if count == 1 { "was" } else { "were" })
        });
        format!(
            "Of {}, the challenger won {won}, lost {lost} and tied {tied}.{}",
            words::count(self.rows.len(), "task"),
            String::from_iter(others)
        )
    }
}

/// A sentence for each way in which `side` failed in `table`. `failed_calls` are those that no task may be marked with.
pub fn failures(table: &Table, side: Side, failed_calls: usize) -> Vec<String> {
    let mut counts = BTreeMap::<&str, usize>::new();
    for how in table.rows.iter().filter_map(|row| row.task.side(&side)?.failure.as_deref()) {
        *counts.entry(how).or_default() += 1;
    }
    if failed_calls > 0 {
        return vec![format!(
            "{} to it failed, and changed nothing.",
            words::count(failed_calls, "call")
        )];
    }
    counts
        .into_iter()
        .map(|(how, count)| format!("In {}, {how}.", words::count(count, "task")))
        .collect()
}

impl Row<'_> {
    fn name(&self) -> String {
        let id = &self.task.about().task_id;
        self.round.map_or_else(|| id.clone(), |round| format!("{round}/{id}"))
    }

    /// The class that colours it: the side that won, or else why none did.
    fn class(&self) -> &'static str {
        match self.task.outcome() {
            Outcome::Won => "won challenger",
            Outcome::Lost => "lost king",
            Outcome::Void => "void",
            Outcome::Tied | Outcome::Unpaired => "tied",
        }
    }

    fn score(&self, side: &Side) -> String {
        match self.task.side(side) {
            None => "–".into(),
            Some(task) if task.value.is_nan() => "void".into(),
            Some(task) => format!("{:.2}", task.value),
        }
    }

    fn gap(&self) -> String {
        match (self.task.outcome(), self.task.lead()) {
            (Outcome::Void | Outcome::Unpaired, _) => String::new(),
            (Outcome::Tied, _) => "tie".into(),
            (_, lead) => format!("{lead:+.3}"),
        }
    }

    /// Where the bar of its gap starts, and how wide it is.
    fn bar(&self) -> (String, String) {
        let half = self.task.lead() / 2.0;
        (percent(0.5 + half.min(0.0)), percent(half.abs()))
    }
}

impl TablePage<'_> {
    /// Its rows, each with its place in the whole table.
    fn rows(&self) -> impl Iterator<Item = (&Row<'_>, usize)> {
        self.table.rows.iter().zip(1..).skip(self.skipped).take(self.table.per_page)
    }

    /// Whether some tasks were examined more closely than others.
    fn is_sampled(&self) -> bool {
        let in_full = self.table.rows.iter().filter(|row| row.task.about().checked_in_full).count();
        (1..self.table.rows.len()).contains(&in_full)
    }

    fn address_of(&self, clip: &Clip) -> Option<String> {
        (self.locate)(clip)
    }

    fn tone(&self, tone: &Tone) -> &'static str {
        match tone {
            Tone::Plain => "plain",
            Tone::Code => "code",
            Tone::Good => "good",
            Tone::Partial => "partial",
            Tone::Bad => "bad",
        }
    }
}
