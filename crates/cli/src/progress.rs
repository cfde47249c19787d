//! The progress of a rehearsal, on a terminal.

use dethrone_command::terminal::note;
use dethrone_lane::Progress;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A progress bar, drawn only if standard error is a terminal.
pub struct TaskBar(ProgressBar);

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
