//! Prints the engine's events while a command runs, and stops the command on a signal.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::bar::Bar;
use crate::campaign::{self, Events, Phase, Status, Throughput};
use crate::engine::{Command, Event, Handle, SharedError};
use crate::error::KnownError;
use crate::mutant::{Judgement, Mutant, MutantId, Verdict};
use crate::tools::process::signals::StopSignals;
use crate::tools::text::counted;

#[derive(Default)]
pub struct EngineResult {
    pub failure: Option<SharedError>,
    pub status: Option<Arc<Status>>,
}

/// Runs `command` on `engine` and prints its progress, then stops the engine.
pub async fn run_command(mut engine: Handle, command: Command) -> Result<EngineResult> {
    let mut signals = StopSignals::listen()?;
    engine.send(command);
    let mut progress = ProgressPrinter::default();
    let failure = loop {
        let event = tokio::select! {
            () = signals.next() => break Some(Arc::new(KnownError::Interrupted.into())),
            event = engine.events.recv() => event.context("the engine has stopped")?,
        };
        match event {
            Event::Finished(result) => break result.err(),
            Event::Failed(failure) => break Some(failure),
            event => progress.show(event),
        }
    };
    progress.bar.clear();
    engine.stop().await;
    Ok(EngineResult { failure, status: progress.status })
}

/// Runs a job that needs no engine, and prints its events. A stop signal drops the job.
pub async fn run_job<T, F: Future<Output = Result<T>>>(job: impl FnOnce(Events, CancellationToken) -> F) -> Result<T> {
    let (mut progress, (events, receiver)) = (ProgressPrinter::default(), Events::channel());
    let job = job(events, CancellationToken::new());
    let result = run_with_events(job, receiver, |event| progress.show_campaign(event)).await;
    progress.bar.clear();
    result
}

/// Runs `job`, and passes each event from `receiver` to `show`. A stop signal drops the job.
pub async fn run_with_events<T, E>(
    job: impl Future<Output = Result<T>>,
    mut receiver: mpsc::Receiver<E>,
    mut show: impl FnMut(E),
) -> Result<T> {
    let (mut signals, mut job) = (StopSignals::listen()?, std::pin::pin!(job));
    let result = loop {
        tokio::select! {
            biased;
            () = signals.next() => break Err(KnownError::Interrupted.into()),
            Some(event) = receiver.recv() => show(event),
            result = &mut job => break result,
        }
    };
    std::iter::from_fn(|| receiver.try_recv().ok()).for_each(show);
    result
}

#[derive(Default)]
struct ProgressPrinter {
    bar: Bar,
    status: Option<Arc<Status>>,
    mutants: HashMap<MutantId, Arc<Mutant>>,
    workers: usize,
    throughput: Throughput,
    survived: usize,
    /// The state of the cluster's jobs, if the run is on a cluster.
    jobs: Option<String>,
}

impl ProgressPrinter {
    fn show(&mut self, event: Event) {
        match event {
            Event::Loaded(loaded) => {
                if self.status.is_none() {
                    loaded.status.warnings.iter().for_each(|warning| self.bar.line(&format!("warning: {warning}")));
                }
                (self.status, self.workers) = (Some(loaded.status), loaded.workers);
            }
            Event::Started => {
                let mutants = self.status.iter().flat_map(|status| &status.entries).map(|entry| &entry.mutant);
                self.mutants = mutants.map(|mutant| (mutant.id, Arc::clone(mutant))).collect();
            }
            Event::Note(note) => self.bar.line(&note),
            Event::Asked(Ok(asked)) => self.bar.line(&asked.to_string()),
            Event::Campaign(event) => self.show_campaign(event),
            _ => {}
        }
    }

    fn show_campaign(&mut self, event: campaign::Event) {
        match event {
            campaign::Event::Note(text) | campaign::Event::Spent(text) => self.bar.line(&text),
            campaign::Event::Warning(warning) => self.bar.line(&format!("warning: {warning}")),
            campaign::Event::Jobs(jobs) => {
                self.bar.announce(&jobs);
                self.jobs = Some(jobs);
            }
            campaign::Event::Phase(Phase::Judging) if self.jobs.is_some() => self.throughput.start(Instant::now()),
            campaign::Event::Phase(Phase::Judging) => {
                self.throughput.start(Instant::now());
                let mutants = counted(self.throughput.remaining, "mutant");
                self.bar.line(&format!("judging {mutants} with {}", counted(self.workers, "worker")));
                self.bar.advance(&self.throughput, self.status());
            }
            campaign::Event::Phase(phase) => self.bar.announce(phase.describe()),
            campaign::Event::Remaining(remaining) => {
                self.throughput.remaining = remaining;
                self.bar.advance(&self.throughput, self.status());
            }
            campaign::Event::AskingModel => self.bar.set_message("asking the model".to_owned()),
            campaign::Event::Waiting { seconds, cause } => self.bar.count_down(seconds, &cause),
            campaign::Event::Tokens(usage) => self.bar.set_message(usage.to_string()),
            campaign::Event::Diagnosed { .. } => self.throughput.count(Instant::now()),
            campaign::Event::Undiagnosed(left) => {
                self.throughput.remaining = left;
                self.bar.advance(&self.throughput, format!("{} to explain or prove", counted(left, "mutant")));
            }
            campaign::Event::Worker { activity: Some(campaign::Activity::Proof(id, step)), .. } => {
                let left = counted(self.throughput.remaining + 1, "mutant");
                self.bar.advance(&self.throughput, format!("{left} to prove · {id}: {step}"));
            }
            campaign::Event::Audited => {
                self.throughput.count(Instant::now());
                self.throughput.remaining = self.throughput.remaining.saturating_sub(1);
                self.bar
                    .advance(&self.throughput, format!("{} to replay", counted(self.throughput.remaining, "verdict")));
            }
            campaign::Event::Judged { id, judgement } => self.judged(id, &judgement),
            _ => {}
        }
    }

    fn judged(&mut self, id: MutantId, judgement: &Judgement) {
        self.throughput.count(Instant::now());
        self.survived += usize::from(judgement.verdict() == Verdict::Survived);
        match (judgement.verdict(), self.mutants.get(&id)) {
            (Verdict::Survived, Some(mutant)) => {
                self.bar.line(&format!("survived  {}  {id}  {}", mutant.location(), mutant.summary()))
            }
            (Verdict::Error, Some(mutant)) => {
                self.bar.line(&format!("error     {}  {id}  {}", mutant.location(), judgement.reason()))
            }
            _ => {}
        }
    }

    fn status(&self) -> String {
        let Throughput { done, remaining, .. } = self.throughput;
        let jobs = self.jobs.as_ref().map(|jobs| format!(" · {jobs}")).unwrap_or_default();
        format!("{done}/{} · {} survived · {}{jobs}", done + remaining, self.survived, self.throughput.describe())
    }
}
