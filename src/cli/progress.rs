//! Prints the engine's events while a command runs, and stops it on a signal.

use std::collections::HashMap;
use std::io::IsTerminal;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};

use super::say;
use crate::campaign::{self, Pace, Phase, Standing};
use crate::engine::{Command, Event, Failure, Handle};
use crate::fault::Fault;
use crate::mutant::{Mutant, MutantId, Outcome, Verdict};
use crate::tools::signals::Endings;
use crate::tools::text::{counted, plain};

/// How often a log that is no terminal gets a line of progress.
const LOG_PERIOD: Duration = Duration::from_secs(10);

/// How a command ended.
#[derive(Default)]
pub struct Ending {
    pub failure: Option<Failure>,
    pub standing: Option<Arc<Standing>>,
}

/// Has the `engine` carry out `command`, and then stops it.
pub async fn follow(mut engine: Handle, command: Command) -> Result<Ending> {
    let mut signals = Endings::listen()?;
    engine.send(command);
    let mut progress = Progress::new();
    let failure = loop {
        let event = tokio::select! {
            () = signals.next() => break Some(Arc::new(Fault::Interrupted.into())),
            event = engine.events.recv() => event.context("the engine has stopped")?,
        };
        match event {
            Event::Finished(result) => break result.err(),
            Event::Failed(failure) => break Some(failure),
            event => progress.show(event),
        }
    };
    progress.bar.finish_and_clear();
    engine.stop().await;
    Ok(Ending { failure, standing: progress.standing })
}

struct Progress {
    bar: ProgressBar,
    standing: Option<Arc<Standing>>,
    mutants: HashMap<MutantId, Arc<Mutant>>,
    workers: usize,
    pace: Pace,
    survived: usize,
    logged: Option<Instant>,
}

impl Progress {
    fn new() -> Self {
        let bar = if std::io::stderr().is_terminal() { ProgressBar::new(0) } else { ProgressBar::hidden() };
        bar.set_style(
            ProgressStyle::with_template("{spinner} {elapsed} {bar:24} {wide_msg}")
                .unwrap_or_else(|_| ProgressStyle::default_bar()),
        );
        bar.enable_steady_tick(Duration::from_millis(120));
        Self {
            bar,
            standing: None,
            mutants: HashMap::new(),
            workers: 1,
            pace: Pace::default(),
            survived: 0,
            logged: None,
        }
    }

    fn line(&self, text: &str) {
        self.bar.suspend(|| say(plain(text.as_bytes())));
    }

    fn show(&mut self, event: Event) {
        match event {
            Event::Loaded(loaded) => {
                if self.standing.is_none() {
                    loaded.standing.warnings.iter().for_each(|warning| self.line(&format!("warning: {warning}")));
                    self.mutants = loaded
                        .standing
                        .entries
                        .iter()
                        .map(|entry| (entry.mutant.id, Arc::clone(&entry.mutant)))
                        .collect();
                }
                (self.standing, self.workers) = (Some(loaded.standing), loaded.workers);
            }
            Event::Note(note) | Event::Campaign(campaign::Event::Note(note)) => self.line(&note),
            Event::Campaign(campaign::Event::Warning(warning)) => self.line(&format!("warning: {warning}")),
            Event::Campaign(campaign::Event::Phase(Phase::Judging)) => {
                self.pace.start(Instant::now());
                self.line(&format!(
                    "judging {} with {}",
                    counted(self.pace.remaining, "mutant"),
                    counted(self.workers, "worker")
                ));
                self.bar.set_message(self.status());
            }
            Event::Campaign(campaign::Event::Phase(phase)) if self.bar.is_hidden() => self.line(phase.describe()),
            Event::Campaign(campaign::Event::Phase(phase)) => self.bar.set_message(phase.describe()),
            Event::Campaign(campaign::Event::Remaining(remaining)) => {
                self.pace.remaining = remaining;
                self.advance();
            }
            Event::Campaign(campaign::Event::Judged { id, outcome }) => self.judged(id, &outcome),
            _ => {}
        }
    }

    fn judged(&mut self, id: MutantId, outcome: &Outcome) {
        self.pace.count(Instant::now());
        self.survived += usize::from(outcome.verdict == Verdict::Survived);
        match (outcome.verdict, self.mutants.get(&id)) {
            (Verdict::Survived, Some(mutant)) => {
                self.line(&format!("survived  {}  {id}  {}", mutant.location(), mutant.summary()))
            }
            (Verdict::Error, Some(mutant)) => {
                self.line(&format!("error     {}  {id}  {}", mutant.location(), outcome.reason))
            }
            _ => {}
        }
    }

    fn status(&self) -> String {
        format!(
            "{}/{} · {} survived · {}",
            self.pace.done,
            self.pace.done + self.pace.remaining,
            self.survived,
            self.pace.describe()
        )
    }

    fn advance(&mut self) {
        self.bar.set_length((self.pace.done + self.pace.remaining) as u64);
        self.bar.set_position(self.pace.done as u64);
        if self.pace.done == 0 {
            return;
        }
        self.bar.set_message(self.status());
        let is_due = self.logged.is_none_or(|logged| logged.elapsed() >= LOG_PERIOD);
        if self.bar.is_hidden() && is_due {
            self.logged = Some(Instant::now());
            self.line(&self.status());
        }
    }
}
