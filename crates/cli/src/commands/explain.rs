use std::path::PathBuf;

use clap::{Args, ValueEnum};
use dethrone_command::terminal::{self, one_line};
use dethrone_command::{AnyArenaArgs, ArenaPlace, Error};
use dethrone_engine::{Saved, SavedComparison};
use dethrone_lane::{Reader, RoundShape, Side, SideScore, Sides, TaskExplanation, UnitScore};
use serde_json::{Map, Value, json};

use crate::command_line::Context;
use crate::comparison;
use crate::difference::{Difference, LEAST_SHOWN};
use crate::scoreboard::failures;

const COSTS: &str = "A cost is the quality lost, weighted by each pool's or task's share.";
const TASKS_SHOWN: usize = 5;

/// Say what differs between the sides and what cost each its score, or what happened in one task
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone explain result 3/fast-04")]
pub struct ExplainArgs {
    /// The --out folder of `compare` or `duel`
    #[arg(default_value = ".", hide_default_value = true, required_unless_present = "arena")]
    dir: PathBuf,
    /// A task's id, after its epoch's number if there were several
    task_id: Option<String>,
    /// Show only this side [default: both]
    #[arg(long, value_enum)]
    side: Option<SideName>,
    /// Say instead what became of your entries in the arena at this address, and where they failed
    #[arg(long, value_name = "URL", conflicts_with_all = ["dir", "side"])]
    arena: Option<ArenaPlace>,

    /// With --arena, whose they are [default: the name that you last used there]
    #[arg(long, value_name = "NAME", requires = "arena")]
    entrant: Option<String>,

    /// Allow plain HTTP to another machine, which shows the network whatever you read
    #[arg(long, requires = "arena")]
    allow_http: bool,

    /// Print the explanation as one JSON document
    #[arg(long)]
    json: bool,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum SideName {
    King,
    Challenger,
}

/// One contestant's tasks.
struct Account {
    /// What it is called in JSON.
    key: String,
    /// What it is called in a heading.
    title: String,
    tasks: Vec<TaskExplanation>,
}

pub fn cmd_explain(args: &ExplainArgs, context: Context) -> Result<(), Error> {
    if let Some(place) = args.arena.clone() {
        let arena = AnyArenaArgs { place, allow_http: args.allow_http };
        return crate::remote::explain(&arena, args.entrant.as_deref(), context.lanes, args.json);
    }
    let reader = |lane: &str| Ok::<_, Error>(context.lanes.named(lane)?.require_duels()?.reader());
    if let Some(saved) = SavedComparison::open(&args.dir)? {
        return match &args.task_id {
            Some(task_id) => args.explain_task(
                &args.accounts(&saved, reader(&saved.comparison.lane)?, task_id)?,
                task_id,
            ),
            None => args.explain_comparison(&saved),
        };
    }
    let saved = Saved::open(&args.dir)?;
    let reader = reader(&saved.lane)?;
    let Some(task_id) = &args.task_id else { return args.explain_duel(&saved, reader) };
    let account = |side: Side| {
        Ok::<_, Error>(Account {
            key: side.name().into(),
            title: format!("The {side}"),
            tasks: saved.explain(reader, side)?.tasks,
        })
    };
    args.explain_task(
        &args.sides().into_iter().map(account).collect::<Result<Vec<_>, _>>()?,
        task_id,
    )
}

impl ExplainArgs {
    fn sides(&self) -> Vec<Side> {
        match self.side {
            Some(SideName::King) => vec![Side::King],
            Some(SideName::Challenger) => vec![Side::Challenger],
            None => vec![Side::Challenger, Side::King],
        }
    }

    fn explain_duel(&self, saved: &Saved, reader: Reader) -> Result<(), Error> {
        let deferred = |reason: &String| {
            Error::host(format!(
                "This duel is deferred: {reason}. Its finished tasks can be explained by id."
            ))
        };
        let result = saved.result.as_ref().map_err(deferred)?;
        let mut cards = result.cards.clone();
        if result.shape() == RoundShape::Whole && cards.king.credential_failure.is_none() {
            let unit = |task: TaskExplanation| UnitScore {
                id: task.task_id,
                task: task.part,
                score: Some(task.value),
            };
            for side in Side::BOTH {
                cards[side].units =
                    saved.explain(reader, side)?.tasks.into_iter().map(unit).collect();
            }
        }
        if self.json {
            return terminal::print_json(&self.document(&cards));
        }
        let names = Sides { king: "The king", challenger: "The challenger" };
        let account = self.account(names, &cards, &self.sides());
        terminal::print(&format!("{}\n{account}{}", result.verdict(), self.next_step(&cards)))
    }

    fn explain_comparison(
        &self,
        SavedComparison { comparison, cards, .. }: &SavedComparison,
    ) -> Result<(), Error> {
        let entries = || comparison.entries.iter().zip(cards);
        if self.json {
            let named = entries().map(|(entry, cards)| {
                let mut document = self.document(cards);
                document.insert("name".into(), entry.name.as_str().into());
                document
            });
            return terminal::print_json(&json!({"entries": Vec::from_iter(named)}));
        }
        // The King's own losses are of use only to its author, who can ask for them.
        let detailed = &self.sides()[..1];
        let told = entries().map(|(entry, cards)| {
            let names = Sides {
                king: &*one_line(&comparison.king, 60),
                challenger: &*one_line(&entry.name, 60),
            };
            format!(
                "{}\n{}",
                comparison::verdict(&comparison.king, entry),
                self.account(names, cards, detailed)
            )
        });
        let next = cards.first().map(|cards| self.next_step(cards)).unwrap_or_default();
        terminal::print(&(Vec::from_iter(told).join("\n\n") + &next))
    }

    /// Each chosen side's losses, under its name, and the `difference` if both are chosen.
    fn document(&self, cards: &Sides<SideScore>) -> Map<String, Value> {
        let losses =
            self.sides().into_iter().map(|side| (side.name().into(), json!(cards[side].losses)));
        let difference = self.side.is_none().then(|| {
            let mut difference = json!(Difference::of(cards));
            difference["failed_tasks"] = json!(cards.as_ref().map(|card| &card.failed_tasks));
            ("difference".into(), difference)
        });
        losses.chain(difference).collect()
    }

    /// What differs, unless one side is chosen, and then the losses of each `detailed` side.
    fn account(&self, names: Sides<&str>, cards: &Sides<SideScore>, detailed: &[Side]) -> String {
        let first = match self.side {
            None => format!("\n{}", Difference::of(cards).render(names, cards)),
            Some(_) => detailed
                .iter()
                .flat_map(|&side| failures(names[side], &cards[side].failed_tasks))
                .map(|line| line + "\n")
                .collect(),
        };
        let losses: String =
            detailed.iter().map(|&side| losses(names[side], &cards[side])).collect();
        format!("{first}\n{COSTS}\n{losses}")
    }

    fn next_step(&self, cards: &Sides<SideScore>) -> String {
        let example =
            self.sides().into_iter().find_map(|side| cards[side].losses.first()?.tasks.first());
        example.map_or(String::new(), |task| {
            format!("\nFor one task: dethrone explain {} {task}\n", terminal::shell_word(&self.dir))
        })
    }

    /// Every chosen contestant's tasks, in the epoch that `task_id` names.
    fn accounts(
        &self,
        saved: &SavedComparison,
        reader: Reader,
        task_id: &str,
    ) -> Result<Vec<Account>, Error> {
        let comparison = &saved.comparison;
        let numbered = task_id.split_once('/').and_then(|(epoch, _)| epoch.parse().ok());
        let epoch = numbered.filter(|epoch| (1..=comparison.epochs).contains(epoch)).unwrap_or(1);
        let entries = comparison
            .entries
            .iter()
            .zip(1..)
            .map(|(entry, at)| (Side::Challenger, &entry.name, at));
        let chosen = entries
            .chain([(Side::King, &comparison.king, 0)])
            .filter(|(side, ..)| self.sides().contains(side));
        let account = |(side, name, at): (Side, &String, usize)| {
            let key = if at > 1 { format!("{side}-{at}") } else { side.name().into() };
            Ok(Account {
                key,
                title: format!("The {side}, {}", one_line(name, 60)),
                tasks: saved.explain(reader, epoch, at)?,
            })
        };
        chosen.map(account).collect()
    }

    fn explain_task(&self, accounts: &[Account], task_id: &str) -> Result<(), Error> {
        // With no number, or with that of a lone epoch, it is a task of the first.
        let names =
            [task_id, &format!("1/{task_id}"), task_id.strip_prefix("1/").unwrap_or(task_id)]
                .map(str::to_lowercase);
        let found = accounts.iter().filter_map(|account| {
            let named = |name: &String| {
                account.tasks.iter().find(|task| task.task_id.to_lowercase() == *name)
            };
            Some((account, names.iter().find_map(named)?))
        });
        let found = Vec::from_iter(found);
        let Some((_, first)) = found.first() else {
            let known = accounts.iter().find_map(|account| account.tasks.first());
            let hint = known.map_or("No job has finished".into(), |task| {
                format!("Task ids look like {}", task.task_id)
            });
            return Err(Error::in_file(&self.dir, format!("it has no task {task_id:?}. {hint}")));
        };
        if self.json {
            return terminal::print_json(&Map::from_iter(
                found.iter().map(|(account, task)| (account.key.clone(), json!(task))),
            ));
        }
        let told = found.iter().map(|(account, task)| {
            let sections = task.sections.iter().map(ToString::to_string);
            format!("\n== {} ==\n{}", account.title, String::from_iter(sections))
        });
        terminal::print(&(first.heading() + &String::from_iter(told)))
    }
}

fn losses(name: &str, card: &SideScore) -> String {
    let mut text = format!("\n{name}: score {:.3}, quality {:.3}\n", card.score, card.quality());
    text.extend(
        card.credential_failure.iter().map(|failure| format!("  It scores zero: {failure}.\n")),
    );
    text.extend(card.notes.iter().map(|note| format!("  {}\n", one_line(note, 600))));
    let under: Vec<_> =
        card.parts.iter().filter(|part| part.below_bar).map(|part| part.name.as_str()).collect();
    if !under.is_empty() {
        text += &format!(
            "  Under the threshold, which shrinks or ends its claim, in: {}\n",
            under.join(", ")
        );
    }
    for loss in card.losses.iter().filter(|loss| loss.cost >= LEAST_SHOWN) {
        let tasks = one_line(&loss.tasks[..loss.tasks.len().min(TASKS_SHOWN)].join(" "), 200);
        let more = loss.tasks.len().checked_sub(TASKS_SHOWN).filter(|&more| more > 0);
        let more = more.map_or(String::new(), |more| format!(", and {more} more"));
        text += &format!(
            "\n  {:.3}  {}\n         in:  {tasks}{more}\n",
            loss.cost,
            one_line(&loss.cause, 200)
        );
        text += &format!("         why: {}\n", one_line(&loss.example, 300));
        if loss.remedies.is_empty() {
            text += &format!("         fix: {}\n", loss.remedy);
        }
        let remedies = loss.remedies.iter().filter(|(_, cost)| *cost >= LEAST_SHOWN);
        text.extend(remedies.map(|(remedy, cost)| format!("         fix: {remedy} ({cost:.3})\n")));
    }
    text
}
