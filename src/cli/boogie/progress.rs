//! Shows how the work on Boogie programs goes.

use std::time::Instant;

use crate::campaign::Throughput;
use crate::cli::bar::Bar;
use crate::robustness::{Event, Study, StudyPhase, StudyVerdict};
use crate::tools::text::counted;

/// Counts programs or faults, of which several are in work at once.
pub struct CountingProgress {
    pub bar: Bar,
    throughput: Throughput,
    noun: &'static str,
}

impl CountingProgress {
    pub fn new(count: usize, noun: &'static str) -> Self {
        let mut progress = Self { bar: Bar::default(), throughput: Throughput::default(), noun };
        progress.bar.line(&format!("verifying {}", counted(count, noun)));
        progress.throughput.remaining = count;
        progress.throughput.start(Instant::now());
        progress
    }

    /// Counts one as done, and prints its `line`.
    pub fn count(&mut self, line: Option<String>) {
        line.into_iter().for_each(|line| self.bar.line(&line));
        self.throughput.reach(self.throughput.remaining.saturating_sub(1), Instant::now());
        self.advance("");
    }

    pub fn leave_out(&mut self, count: usize) {
        self.throughput.remaining = self.throughput.remaining.saturating_sub(count);
    }

    /// Shows an `event` of the work on `file`.
    pub fn show(&mut self, file: &str, event: &Event) {
        match event {
            Event::Warning(warning) => self.bar.line(&format!("warning: {file}: {warning}")),
            Event::Phase(phase) => self.advance(&format!(" · {file}: {}", phase.describe())),
            _ => {}
        }
    }

    fn advance(&mut self, activity: &str) {
        let Throughput { done, remaining, .. } = self.throughput;
        let status = format!("{done} of {}{activity}", counted(done + remaining, self.noun));
        self.bar.set_message(status.clone());
        self.bar.advance(&self.throughput, status);
    }
}

/// Follows the phases of one program's study.
#[derive(Default)]
pub struct StudyProgress {
    pub bar: Bar,
    throughput: Throughput,
    phase: Option<StudyPhase>,
}

impl StudyProgress {
    pub fn show(&mut self, study: &Study, event: &Event) {
        match *event {
            Event::Warning(ref warning) => self.bar.line(&format!("warning: {warning}")),
            Event::Phase(phase) => {
                (self.phase, self.throughput) = (Some(phase), Throughput::default());
                self.throughput.start(Instant::now());
                self.bar.announce(phase.describe());
            }
            Event::Remaining(remaining) => {
                self.throughput.reach(remaining, Instant::now());
                let (phase, done) = (self.phase.map_or("", StudyPhase::describe), self.throughput.done);
                let text = format!("{phase}: {done}/{} · {}", done + remaining, self.throughput.describe());
                self.bar.advance(&self.throughput, text);
            }
            Event::Settled(id) => {
                let Some(position) = study.position(id) else { return };
                let trial = &study.trials[position];
                for witness in &trial.witnesses {
                    let lost_trigger = witness.variant.drops_trigger();
                    let word = if lost_trigger { StudyVerdict::Trigger } else { StudyVerdict::Changed }.word();
                    let chain = trial.variant.operators().join(",");
                    self.bar.line(&format!("{word}  mutant {} [{chain}]  {}", position + 1, witness.difference));
                }
            }
            _ => {}
        }
    }
}
