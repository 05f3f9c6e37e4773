//! Diagnoses the survivors in the background, whenever no run needs the workers.

use std::sync::Arc;

use anyhow::Result;
use tokio::sync::mpsc;
use tokio::task::{JoinHandle, block_in_place};
use tokio_util::sync::CancellationToken;

use super::Engine;
use super::message::Event;
use super::run::Unjudged;
use crate::campaign::diagnose::DiagnosisJob;
use crate::campaign::review::suggestion::Suggestion;
use crate::campaign::{self, Events, JobContext, diagnose};
use crate::error::{KnownError, bad_input};
use crate::mutant::MutantId;
use crate::report::wave;
use crate::store::{atomic, attachments, counterexample, logs};
use crate::tools::desktop;

pub struct ActiveDiagnosis {
    /// The channel closes when the job ends.
    pub events: mpsc::Receiver<campaign::Event>,
    cancel: CancellationToken,
    task: JoinHandle<Result<()>>,
    /// The rest of the run that this diagnosis interrupted. That run resumes afterwards.
    unjudged: Unjudged,
}

impl Engine {
    /// Interrupts any run to diagnose at once. The two never overlap, since the tests may not allow parallel runs.
    pub(super) async fn diagnose_now(&mut self) -> Result<()> {
        if self.active_diagnosis.is_none() {
            let unjudged = self.stop_run().await;
            let loaded = self.load().await?;
            self.start_diagnosis().await;
            match &mut self.active_diagnosis {
                Some(job) => job.unjudged = unjudged,
                None if unjudged.is_empty() => {}
                None => self.run_only(&loaded, unjudged).await,
            }
        }
        Ok(())
    }

    /// Starts a diagnosis if the project is being watched and some survivor is not fully diagnosed.
    pub(super) async fn start_diagnosis(&mut self) {
        let is_free = self.watcher.is_some() && self.active_diagnosis.is_none();
        let Some(loaded) = self.loaded.as_ref().filter(|_| is_free) else { return };
        self.side_jobs.measure(loaded.clone());
        let (proof_time, model_time) = (loaded.project.config.proof_time, loaded.project.config.model_time);
        let proves = diagnose::can_prove(proof_time);
        let due = loaded.status.entries.iter().filter(|entry| diagnose::is_due(entry, proves));
        let mutants: Vec<_> = due.map(|entry| (Arc::clone(&entry.mutant), diagnose::unfinished(entry))).collect();
        if mutants.is_empty() {
            return;
        }
        let ((events, receiver), cancel) = (Events::channel(), self.quit.child_token());
        let (project, pool) = (Arc::clone(&loaded.project), self.pool.clone());
        let context = JobContext { project, pool, events, cancel: cancel.clone() };
        let (focus, cached_baseline) = (self.focus.subscribe(), self.cached_baseline.clone());
        let task =
            tokio::spawn(DiagnosisJob { context, mutants, proof_time, model_time, focus, cached_baseline }.run());
        self.active_diagnosis = Some(ActiveDiagnosis { events: receiver, cancel, task, unjudged: Unjudged::new() });
    }

    /// Passes on one of the job's events. `None` means that the job has ended.
    pub(super) async fn on_diagnosis_event(&mut self, event: Option<campaign::Event>) -> Result<()> {
        if let Some(event) = event {
            self.emit(Event::Campaign(event)).await;
        } else if let Some(ActiveDiagnosis { task, unjudged, .. }) = self.active_diagnosis.take() {
            let result = task.await?;
            self.emit(Event::DiagnosisFinished(result.map_err(Arc::new))).await;
            let loaded = self.load().await?;
            if !unjudged.is_empty() {
                self.run_only(&loaded, unjudged).await;
            }
        }
        Ok(())
    }

    pub(super) async fn stop_diagnosis(&mut self) {
        let Some(mut job) = self.active_diagnosis.take() else { return };
        job.cancel.cancel();
        while let Some(event) = job.events.recv().await {
            self.emit(Event::Campaign(event)).await;
        }
        let _ = job.task.await;
        self.emit(Event::DiagnosisFinished(Err(Arc::new(KnownError::Interrupted.into())))).await;
    }

    pub(super) async fn read_evidence(&self, id: MutantId) -> Result<()> {
        let project = self.loaded()?.project;
        let evidence = block_in_place(|| attachments::read(&project.results.path, id))?;
        let waves = evidence.waves.or_else(|| block_in_place(|| counterexample::waves(&project.results.path, id)));
        let test = evidence.test.map(|test| Arc::new(Suggestion::standalone(&project, id, test)));
        self.emit(Event::Evidence { id, waves: waves.map(Arc::new), test }).await;
        Ok(())
    }

    pub(super) async fn view_waves(&self, id: MutantId) -> Result<()> {
        let project = self.loaded()?.project;
        let results = &project.results.path;
        let path = match attachments::read(results, id)?.waves {
            Some(waves) => {
                let path = logs::folder(results, logs::LogOwner::Mutant(id)).join(attachments::VCD);
                atomic::write_text(&path, &wave::vcd(&waves)).map(|()| path)?
            }
            None => counterexample::path(results, id).ok_or_else(|| bad_input!("this mutant has no waveforms"))?,
        };
        let name = path.strip_prefix(&project.config.folder).unwrap_or(&path).display();
        let note = match desktop::view_waves(&path) {
            Some(viewer) => format!("opened {name} in {viewer}"),
            None => format!("wrote {name}; $BITMOTH_VIEWER names a viewer"),
        };
        self.emit(Event::Note(note)).await;
        Ok(())
    }
}
