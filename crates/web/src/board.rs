//! What the chart, the grid and each task's sheet are drawn from, for any lane.

use std::collections::HashMap;

use dethrone_lane::{Clip, Part, Side, Sides, TaskExplanation, Tone};
use dethrone_ledger::Shelf;

const WINS_SHOWN: usize = 8;

pub struct Board<'a> {
    pub groups: Vec<Group<'a>>,
    /// Whether parts earn shares of the score, as pools do.
    pub has_earnings: bool,
}

/// A part, with its tasks.
pub struct Group<'a> {
    pub name: &'a str,
    pub share: f64,
    parts: Sides<Option<&'a Part>>,
    pub tasks: Vec<Task<'a>>,
}

pub struct Task<'a> {
    /// The number in its anchor. Its id is not used there, since that may be anyone's text.
    pub number: usize,
    /// Either side's explanation, for what both have in common.
    pub about: &'a TaskExplanation,
    explanations: Sides<Option<&'a TaskExplanation>>,
}

impl<'a> Board<'a> {
    pub fn new(parts: Sides<&'a [Part]>, explanations: Sides<Vec<&'a TaskExplanation>>) -> Self {
        let mut groups = Vec::<Group>::new();
        let mut group_of = HashMap::new();
        let mut task_of = HashMap::new();
        for (side, part) in
            Side::BOTH.into_iter().flat_map(|side| parts[side].iter().map(move |part| (side, part)))
        {
            let at = *group_of.entry(&part.name).or_insert_with(|| {
                groups.push(Group {
                    name: &part.name,
                    share: part.share,
                    parts: Sides::default(),
                    tasks: Vec::new(),
                });
                groups.len() - 1
            });
            groups[at].parts[side] = Some(part);
        }
        for (side, explanation) in Side::BOTH
            .into_iter()
            .flat_map(|side| explanations[side].iter().map(move |explanation| (side, *explanation)))
        {
            let Some(tasks) = group_of.get(&explanation.part).map(|&at| &mut groups[at].tasks)
            else {
                continue;
            };
            let number = task_of.len() + 1;
            let at =
                *task_of.entry((&explanation.part, &explanation.task_id)).or_insert_with(|| {
                    tasks.push(Task { number, about: explanation, explanations: Sides::default() });
                    tasks.len() - 1
                });
            tasks[at].explanations[side] = Some(explanation);
        }
        Self { groups, has_earnings: true }
    }

    pub fn tasks(&self) -> impl Iterator<Item = &Task<'a>> {
        self.groups.iter().flat_map(|group| &group.tasks)
    }

    pub fn has_winners(&self) -> bool {
        Side::BOTH.into_iter().any(|side| self.won_by(side).0 > 0)
    }

    /// On how many tasks `side` is ahead, and those with the widest leads.
    pub fn won_by(&self, side: Side) -> (usize, Vec<(f64, &Task<'a>)>) {
        let lead = |task: &Task| {
            Some(task.explanations[side]?.value - task.explanations[side.other()]?.value)
        };
        let mut won: Vec<_> = self
            .tasks()
            .filter_map(|task| Some((lead(task).filter(|lead| *lead > 0.0)?, task)))
            .collect();
        won.sort_by(|a, b| b.0.total_cmp(&a.0));
        (won.len(), won.into_iter().take(WINS_SHOWN).collect())
    }

    pub fn anchor(&self, task_id: &str) -> usize {
        self.tasks().find(|task| task.about.task_id == task_id).map_or(0, |task| task.number)
    }

    /// Whether some tasks were examined more closely than others.
    pub fn is_sampled(&self) -> bool {
        self.tasks().any(|task| task.about.checked_in_full)
    }

    pub fn has_bar(&self) -> bool {
        self.groups
            .iter()
            .flat_map(|group| [group.parts.king, group.parts.challenger])
            .flatten()
            .any(|part| part.below_bar)
    }

    pub fn shade(&self, explanation: &TaskExplanation) -> &'static str {
        match explanation.value {
            0.75.. => "good",
            0.3.. => "partial",
            value if value.is_nan() => "void",
            _ => "bad",
        }
    }

    pub fn mark(&self, explanation: &TaskExplanation) -> String {
        if explanation.value.is_nan() {
            "void".into()
        } else {
            format!("{:.0}", explanation.value * 100.0)
        }
    }

    pub fn tone(&self, tone: &Tone) -> &'static str {
        match tone {
            Tone::Plain => "plain",
            Tone::Code => "code",
            Tone::Good => "good",
            Tone::Partial => "partial",
            Tone::Bad => "bad",
        }
    }

    /// The address of a clip, relative to a duel's report or page.
    pub fn source(&self, clip: &Clip) -> String {
        clip.path
            .clone()
            .unwrap_or_else(|| format!("../ledger/{}", Shelf::Media.name(&clip.sha256)))
    }
}

impl Group<'_> {
    pub fn part(&self, side: &Side) -> Option<&Part> {
        self.parts[*side]
    }

    pub fn has_tasks_of(&self, side: &Side) -> bool {
        self.tasks.iter().any(|task| task.explanations[*side].is_some())
    }
}

impl Task<'_> {
    pub fn explanation(&self, side: &Side) -> Option<&TaskExplanation> {
        self.explanations[*side]
    }
}
