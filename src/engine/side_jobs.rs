//! Lint, synthesis and questions to a model, which run beside a campaign and ahead of its queue.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::mpsc;
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::message::{Event, Loaded};
use crate::campaign::review::inspect::{InspectionJob, OriginalFindings};
use crate::campaign::{Activity, Events, Filter, Measurement, Project};
use crate::error::KnownError;
use crate::mutant::{Digest, Mutant};
use crate::pool::{Pool, Priority};
use crate::tools::Inspector;

pub struct SideJobs {
    outbox: mpsc::Sender<Event>,
    quit: CancellationToken,
    tasks: TaskTracker,
    /// The newest inspection by each tool. A newer one cancels it.
    newest: HashMap<Inspector, CancellationToken>,
    originals: Arc<OriginalFindings>,
    /// This token is cancelled once the job that asks a model is over.
    model_job: Option<CancellationToken>,
    /// A digest of the sources of the mutants that were last measured.
    measured: Option<Digest>,
}

impl SideJobs {
    pub fn new(outbox: mpsc::Sender<Event>, quit: CancellationToken) -> Self {
        Self {
            outbox,
            quit,
            tasks: TaskTracker::new(),
            newest: HashMap::new(),
            originals: Arc::default(),
            model_job: None,
            measured: None,
        }
    }

    pub fn inspect(&mut self, project: Arc<Project>, mutant: Arc<Mutant>, inspector: Inspector, pool: Pool) {
        let cancel = self.quit.child_token();
        self.newest.insert(inspector, cancel.clone()).inspect(|older| older.cancel());
        let (originals, id) = (Arc::clone(&self.originals), mutant.id);
        self.spawn(async move |events| {
            let work = async {
                let lease =
                    cancel.run_until_cancelled(pool.lease(Priority::Urgent)).await.ok_or(KnownError::Interrupted)?;
                let request = InspectionJob { project: &project, mutant: &mutant, inspector, originals: &originals };
                events.announced(&lease, Activity::Inspection(inspector, id), request.run(&events, &cancel)).await
            };
            vec![Event::Inspected { inspector, id, result: work.await.map(Arc::new).map_err(Arc::new) }]
        });
    }

    /// Finds out whether the mutants are a sample, unless that is known. This takes as long as generating them.
    pub fn measure(&mut self, Loaded { project, status, .. }: Loaded) {
        let mutants = status.entries.iter().map(|entry| entry.mutant.source.digest());
        let digest = mutants.fold(Digest::default(), Digest::and_digest);
        if self.measured.replace(digest) != Some(digest) {
            self.spawn(async move |_| {
                let measurement = block_in_place(|| Measurement::of(&project, &status, &Filter::default()));
                let mut measurement = measurement.unwrap_or_default();
                measurement.sample.take_if(|part| part.size != status.entries.len());
                vec![Event::Measured(Box::new(measurement))]
            });
        }
    }

    /// Runs `job`, forwards its progress events, and then sends the events that it returns.
    fn spawn<F: Future<Output = Vec<Event>> + Send + 'static>(&self, job: impl FnOnce(Events) -> F) {
        let (outbox, (events, mut receiver)) = (self.outbox.clone(), Events::channel());
        let work = job(events);
        self.tasks.spawn(async move {
            let forward = async {
                while let Some(event) = receiver.recv().await {
                    let _ = outbox.send(Event::Campaign(event)).await;
                }
            };
            for event in tokio::join!(work, forward).0 {
                let _ = outbox.send(event).await;
            }
        });
    }

    pub fn start_model_job<F: Future<Output = Vec<Event>> + Send + 'static>(
        &mut self,
        job: impl FnOnce(Events, CancellationToken) -> F,
    ) {
        let cancel = self.model_job.insert(self.quit.child_token()).clone();
        self.spawn(|events| {
            let work = job(events, cancel.clone());
            async move {
                let _cancel_when_done = cancel.drop_guard();
                work.await
            }
        });
    }

    pub fn has_model_job(&self) -> bool {
        self.model_job.as_ref().is_some_and(|job| !job.is_cancelled())
    }

    pub fn cancel_model_job(&self) {
        self.model_job.iter().for_each(CancellationToken::cancel);
    }

    /// Cancels the inspections and drops the findings on the original design, which an edit has made stale.
    pub fn forget_inspections(&mut self) {
        self.newest.drain().for_each(|(_, job)| job.cancel());
        self.originals = Arc::default();
    }

    pub async fn finish(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }
}
