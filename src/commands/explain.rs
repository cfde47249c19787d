use std::path::PathBuf;

use clap::{Args, ValueEnum};
use dethrone_duel::{Card, Saved, Side, Story, Tone};
use serde_json::{Map, json};

use crate::error::Error;
use crate::report;
use crate::terminal::{self, one_line};

/// Say what cost each side its score, or what happened in one task
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone explain duel-7 fast-03")]
pub struct ExplainArgs {
    /// A duel's --out folder
    dir: PathBuf,
    task_id: Option<String>,
    /// Show only this side [default: both]
    #[arg(long, value_enum)]
    side: Option<SideName>,
    /// Print the explanation as one JSON document
    #[arg(long)]
    json: bool,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum SideName {
    King,
    Challenger,
}

pub fn cmd_explain(args: &ExplainArgs) -> Result<(), Error> {
    let saved = Saved::open(&args.dir)?;
    let sides = match args.side {
        Some(SideName::King) => vec![Side::King],
        Some(SideName::Challenger) => vec![Side::Challenger],
        None => vec![Side::Challenger, Side::King],
    };
    match &args.task_id {
        Some(task_id) => explain_task(args, &saved, &sides, task_id),
        None => explain_duel(args, &saved, &sides),
    }
}

fn explain_duel(args: &ExplainArgs, saved: &Saved, sides: &[Side]) -> Result<(), Error> {
    let deferred = |reason: &String| {
        Error::Deferred(format!(
            "This duel is deferred: {reason}. Its finished tasks can be explained by id."
        ))
    };
    let result = saved.result.as_ref().map_err(deferred)?;
    if args.json {
        return terminal::print_json(&Map::from_iter(
            sides.iter().map(|&side| (side.name().into(), json!(result.cards[side].losses))),
        ));
    }
    let accounts: String = sides.iter().map(|&side| losses(side, &result.cards[side])).collect();
    let example = sides.iter().find_map(|&side| result.cards[side].losses.first()?.tasks.first());
    let next = example.map_or(String::new(), |task| {
        format!("\nFor one task: dethrone explain {} {task}\n", terminal::shell_word(&args.dir))
    });
    terminal::print(&format!(
        "{}\nA cost is the quality lost, weighted by each pool's or task's share.\n{accounts}{next}",
        result.verdict()
    ))
}

fn losses(side: Side, card: &Card) -> String {
    let quality: f64 = card.parts.iter().map(|part| part.share * part.quality).sum();
    let mut text = format!("\nThe {side}: score {:.3}, quality {quality:.3}\n", card.score);
    text.extend(
        card.credential_failure.iter().map(|failure| format!("  It scores zero: {failure}.\n")),
    );
    text.extend(card.notes.iter().map(|note| format!("  {}\n", one_line(note, 600))));
    let under: Vec<_> =
        card.parts.iter().filter(|part| part.below_bar).map(|part| part.name.as_str()).collect();
    if !under.is_empty() {
        text += &format!(
            "  Under the quality bar, so earning little or nothing, in: {}\n",
            under.join(", ")
        );
    }
    for loss in &card.losses {
        let tasks = one_line(&loss.tasks.join(" "), 70);
        text += &format!(
            "\n  {:.3}  {}\n         in:  {tasks}\n",
            loss.cost,
            one_line(&loss.cause, 200)
        );
        text += &format!(
            "         why: {}\n         fix: {}\n",
            one_line(&loss.example, 300),
            loss.remedy
        );
    }
    text
}

fn explain_task(
    args: &ExplainArgs,
    saved: &Saved,
    sides: &[Side],
    task_id: &str,
) -> Result<(), Error> {
    let (mut found, mut known) = (Vec::new(), None);
    for &side in sides {
        let stories = report::stories(saved, side)?;
        known = known.or_else(|| stories.first().map(|story| story.task_id.clone()));
        found.extend(
            stories
                .into_iter()
                .find(|story| story.task_id.eq_ignore_ascii_case(task_id))
                .map(|story| (side, story)),
        );
    }
    let Some((_, first)) = found.first() else {
        let hint =
            known.map_or("No job has finished".into(), |id| format!("Task ids look like {id}"));
        return Err(Error::in_file(&args.dir, format!("it has no task {task_id:?}. {hint}")));
    };
    if args.json {
        return terminal::print_json(&Map::from_iter(
            found.iter().map(|(side, story)| (side.name().into(), json!(story))),
        ));
    }
    let told: String = found.iter().map(|(side, story)| tell(*side, story)).collect();
    terminal::print(&format!(
        "{} ({})\n{}\n{told}",
        first.task_id,
        first.kind,
        one_line(&first.question, 1000)
    ))
}

fn tell(side: Side, story: &Story) -> String {
    let mut text = format!("\n== The {side} ==\n");
    for section in &story.sections {
        text += &format!("\n{}\n", section.title);
        for line in &section.lines {
            text += &format!("  {}\n", one_line(&line.label, 300));
            // Every line of someone else's text is indented, so none can pass for one of ours.
            let body = if line.tone == Tone::Code {
                line.text.replace('\t', "    ")
            } else {
                one_line(&line.text, 600)
            };
            text.extend(body.lines().map(|row| format!("      {row}\n")));
            text.extend(line.remedy.iter().map(|remedy| format!("      fix: {remedy}\n")));
        }
    }
    text
}
