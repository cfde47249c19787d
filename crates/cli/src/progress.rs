//! The progress of a rehearsal or a transfer, on a terminal.

use std::cell::OnceCell;

use dethrone_command::terminal::note;
use dethrone_lane::Progress;
use indicatif::{HumanBytes, ProgressBar, ProgressFinish, ProgressStyle};

/// A progress bar, drawn only if standard error is a terminal.
pub struct TaskBar(ProgressBar);

/// The bytes of a transfer. It shows only once there are many, and off a terminal only as a line for each tenth.
pub struct ByteBar {
    verb: &'static str,
    total: Option<u64>,
    bar: OnceCell<ProgressBar>,
}

impl ByteBar {
    const SHOWN_FROM: u64 = 16 << 20;

    pub fn new(verb: &'static str, total: Option<u64>) -> Self {
        Self { verb, total, bar: OnceCell::new() }
    }

    pub fn set(&self, bytes: u64) {
        if bytes < Self::SHOWN_FROM {
            return;
        }
        let bar = self.bar.get_or_init(|| {
            let template = if self.total.is_some() {
                "{msg} {bar:30} {bytes}/{total_bytes}, {eta} left"
            } else {
                "{msg} {bytes}"
            };
            let style = ProgressStyle::with_template(template)
                .unwrap_or_else(|_| ProgressStyle::default_bar());
            ProgressBar::new(self.total.unwrap_or(0))
                .with_style(style)
                .with_message(self.verb)
                .with_finish(ProgressFinish::AndClear)
        });
        if let Some(total) = self
            .total
            .filter(|total| bar.is_hidden() && 10 * bytes / total > 10 * bar.position() / total)
        {
            note(&format!("{}: {} of {}", self.verb, HumanBytes(bytes), HumanBytes(total)));
        }
        bar.set_position(bytes);
    }
}

impl TaskBar {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("playing {bar:30} {pos}/{len} tasks, {elapsed}");
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(0).with_style(style).with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(std::time::Duration::from_millis(250));
        }
        Self(bar)
    }
}

impl Progress for TaskBar {
    fn note(&self, text: &str) {
        self.0.suspend(|| note(text));
    }

    fn add_tasks(&self, count: usize) {
        self.0.inc_length(count as u64);
    }

    fn finish_task(&self) {
        self.0.inc(1);
    }
}
