//! Each query or case, told from the evidence and whatever log there is.

use dethrone_lane::{Line, Section, TaskExplanation, Tone};

use crate::evidence::{Log, Ranked, Row, Told};
use crate::memory::Category;
use crate::score::{self, QUERIES, Task};

pub(crate) fn explain_tasks(ranked: &Ranked, log: &Log) -> Vec<TaskExplanation> {
    score::tasks(ranked, log).into_iter().map(explanation).collect()
}

fn explanation(Task { id, category, score, told }: Task) -> TaskExplanation {
    let unknown = Told {
        question: if category.is_some() { "A generated question" } else { "A private query" }
            .into(),
        ..Told::default()
    };
    let told = told.unwrap_or(&unknown);
    let remedy =
        category.filter(|_| score < 1.0).map(|category| category.title_and_remedy().1.into());
    let result = Line {
        remedy,
        ..Line::plain(
            format!("{} {score:.3}", if category.is_some() { "score" } else { "nDCG@10" }),
            &told.wanted,
        )
    };
    let failure = told
        .error
        .iter()
        .map(|error| Line { tone: Tone::Bad, ..Line::plain("the order is unchanged", error) });
    let row = |(row, place): (&Row, usize)| Line {
        tone: row.helps.map_or(Tone::Plain, |helps| if helps { Tone::Good } else { Tone::Bad }),
        ..Line::plain(format!("{place}. {}", row.label), &row.text)
    };
    let sections = [
        ("Score", vec![result]),
        ("Failure", failure.collect()),
        ("Ranking", told.rows.iter().zip(1..).map(row).collect()),
        (
            "Prints",
            Vec::from_iter(
                (!told.prints.is_empty()).then(|| Line::code("output", told.prints.trim_end())),
            ),
        ),
    ];
    TaskExplanation {
        task_id: id,
        part: category.map_or(QUERIES.into(), Category::name),
        question: told.question.clone(),
        kind: if category.is_some() { "one case" } else { "one query" }.into(),
        checked_in_full: false,
        value: score,
        failure: told.error.as_ref().map(|_| "its call failed".into()),
        sections: Section::all(sections),
        clips: Vec::new(),
    }
}
