//! One unit, told from its evidence and its log.

use dethrone_bundle::Attachment;
use dethrone_lane::{Clip, Line, Section, TaskExplanation, Tone};

use crate::score;
use crate::unit::{Attempt, Log, Play, Scene};

pub(crate) fn explanation(attempt: &Attempt, log: &Log) -> TaskExplanation {
    let Attempt { unit_id, task, scene, play, .. } = attempt;
    let media = play.as_ref().map_or(&[][..], |play| &play.media);
    let files = [("Its attempt", media), ("The demonstration", &scene.files)];
    let files =
        || files.into_iter().flat_map(|(label, files)| files.iter().map(move |file| (label, file)));
    let printed = [
        ("the error", &log.error),
        ("the entry", &log.entry_prints),
        ("the evaluator", &log.evaluator_prints),
    ];
    let printed = printed.into_iter().filter(|(_, text)| !text.is_empty());
    let sections = [
        ("Result", result(play.as_ref())),
        ("Scene", seeds(scene)),
        ("Files", files().map(|(_, file)| describe(file)).collect()),
        ("Prints", printed.map(|(label, text)| Line::code(label, text.trim_end())).collect()),
    ];
    let clip = |(label, file): (&str, &Attachment)| Clip {
        label: label.into(),
        sha256: file.sha256.clone(),
        path: None,
    };
    TaskExplanation {
        task_id: unit_id.clone(),
        part: task.clone(),
        question: task.clone(),
        kind: "one unit".into(),
        checked_in_full: false,
        value: play.as_ref().map_or(f64::NAN, |play| play.score),
        failure: play
            .as_ref()
            .and_then(|play| play.failure)
            .map(|failure| failure.title_and_remedy().0.into()),
        sections: Section::all(sections),
        clips: files().filter(|(_, file)| file.is_clip()).map(clip).collect(),
    }
}

fn result(play: Option<&Play>) -> Vec<Line> {
    let Some(play) = play else {
        return vec![Line::plain(
            "void",
            "The expert solved no candidate, so it counts for neither side.",
        )];
    };
    let ((cause, remedy), label) = (score::cause(play), format!("score {}", play.score));
    let line = match play.score {
        1.0 => Line { tone: Tone::Good, ..Line::plain(label, "It succeeded.") },
        score => Line {
            tone: if score > 0.0 { Tone::Partial } else { Tone::Bad },
            remedy: play.failure.map(|_| remedy.into()),
            ..Line::plain(label, cause)
        },
    };
    [line]
        .into_iter()
        .chain(play.steps.map(|steps| Line::plain("steps", steps.to_string())))
        .collect()
}

fn seeds(scene: &Scene) -> Vec<Line> {
    let chosen = [("scene seed", scene.scene_seed), ("demonstration seed", scene.demo_seed)];
    let chosen =
        chosen.into_iter().filter_map(|(label, seed)| Some(Line::plain(label, seed?.to_string())));
    chosen
        .chain(
            scene
                .skipped
                .iter()
                .map(|skip| Line::plain(format!("skipped {}", skip.seed), &skip.reason)),
        )
        .collect()
}

fn describe(Attachment { name, sha256, bytes }: &Attachment) -> Line {
    Line::plain(name, format!("{bytes} bytes, with SHA-256 {sha256}"))
}
