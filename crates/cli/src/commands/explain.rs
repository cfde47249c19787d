use std::path::PathBuf;

use clap::{Args, ValueEnum};
use dethrone_command::Error;
use dethrone_command::terminal::{self, one_line};
use dethrone_engine::Saved;
use dethrone_lane::{Reader, Side, SideScore, TaskExplanation, Tone};
use serde_json::{Map, json};

use crate::command_line::Context;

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

pub fn cmd_explain(args: &ExplainArgs, context: Context) -> Result<(), Error> {
    let saved = Saved::open(&args.dir)?;
    let sides = match args.side {
        Some(SideName::King) => vec![Side::King],
        Some(SideName::Challenger) => vec![Side::Challenger],
        None => vec![Side::Challenger, Side::King],
    };
    match &args.task_id {
        Some(task_id) => {
            let reader = context.lanes.named(&saved.lane)?.require_duels()?.reader();
            explain_task(args, &saved, reader, &sides, task_id)
        }
        None => explain_duel(args, &saved, &sides),
    }
}

fn explain_duel(args: &ExplainArgs, saved: &Saved, sides: &[Side]) -> Result<(), Error> {
    let deferred = |reason: &String| {
        Error::host(format!(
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

fn losses(side: Side, card: &SideScore) -> String {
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
    reader: Reader,
    sides: &[Side],
    task_id: &str,
) -> Result<(), Error> {
    let (mut found, mut known) = (Vec::new(), None);
    for &side in sides {
        let tasks = saved.explain(reader, side)?;
        known = known.or_else(|| tasks.first().map(|task| task.task_id.clone()));
        found.extend(
            tasks
                .into_iter()
                .find(|task| task.task_id.eq_ignore_ascii_case(task_id))
                .map(|task| (side, task)),
        );
    }
    let Some((_, first)) = found.first() else {
        let hint =
            known.map_or("No job has finished".into(), |id| format!("Task ids look like {id}"));
        return Err(Error::in_file(&args.dir, format!("it has no task {task_id:?}. {hint}")));
    };
    if args.json {
        return terminal::print_json(&Map::from_iter(
            found.iter().map(|(side, task)| (side.name().into(), json!(task))),
        ));
    }
    let told: String = found.iter().map(|(side, task)| render_task(*side, task)).collect();
    terminal::print(&format!(
        "{} ({})\n{}\n{told}",
        first.task_id,
        first.kind,
        one_line(&first.question, 1000)
    ))
}

fn render_task(side: Side, task: &TaskExplanation) -> String {
    let mut text = format!("\n== The {side} ==\n");
    for section in &task.sections {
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
