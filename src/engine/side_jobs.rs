//! Lint, synthesis and questions to a model, which run beside a campaign and ahead of its queue.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::mpsc;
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
    /// Only the newest job of each tool is kept.
    newest: HashMap<Inspector, CancellationToken>,
    baselines: Arc<OriginalFindings>,
    /// Cancelled once the job that asks a model is over.
    consulting: Option<CancellationToken>,
    /// Stands for the mutants that were last measured.
    measured: Option<Digest>,
}

impl SideJobs {
    pub fn new(outbox: mpsc::Sender<Event>, quit: CancellationToken) -> Self {
        Self {
            outbox,
            quit,
            tasks: TaskTracker::new(),
            newest: HashMap::new(),
            baselines: Arc::default(),
            consulting: None,
            measured: None,
        }
    }

    pub fn inspect(&mut self, project: Arc<Project>, mutant: Arc<Mutant>, inspector: Inspector, pool: Pool) {
        let cancel = self.quit.child_token();
        self.newest.insert(inspector, cancel.clone()).inspect(|older| older.cancel());
        let (baselines, id) = (Arc::clone(&self.baselines), mutant.id);
        self.spawn(async move |events| {
            let work = async {
                let lease =
                    cancel.run_until_cancelled(pool.lease(Priority::Urgent)).await.ok_or(KnownError::Interrupted)?;
                let request = InspectionJob { project: &project, mutant: &mutant, inspector, baselines: &baselines };
                events.announced(&lease, Activity::Inspection(inspector, id), request.run(&events, &cancel)).await
            };
            vec![Event::Inspected { inspector, id, result: work.await.map(Arc::new).map_err(Arc::new) }]
        });
    }

    /// Finds out whether the mutants are a sample, unless that is known. It takes as long as making them.
    pub fn measurement(&mut self, Loaded { project, status, .. }: Loaded) {
        let mutants = status
            .entries
            .iter()
            .fold(Digest::default(), |digest, entry| digest.and_digest(entry.mutant.source.digest()));
        if self.measured.replace(mutants) != Some(mutants) {
            self.spawn(async move |_| {
                let measurement =
                    tokio::task::block_in_place(|| Measurement::of(&project, &status, &Filter::default()));
                let mut measurement = measurement.unwrap_or_default();
                measurement.part.take_if(|part| part.size != status.entries.len());
                vec![Event::Sampled(Box::new(measurement))]
            });
        }
    }

    /// Passes on what `job` says as it goes, and then the events that it ends with.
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

    pub fn consult<F: Future<Output = Vec<Event>> + Send + 'static>(
        &mut self,
        job: impl FnOnce(Events, CancellationToken) -> F,
    ) {
        let cancel = self.consulting.insert(self.quit.child_token()).clone();
        self.spawn(|events| {
            let work = job(events, cancel.clone());
            async move {
                let _over = cancel.drop_guard();
                work.await
            }
        });
    }

    pub fn is_consulting(&self) -> bool {
        self.consulting.as_ref().is_some_and(|job| !job.is_cancelled())
    }

    pub fn stop_consulting(&self) {
        self.consulting.iter().for_each(CancellationToken::cancel);
    }

    /// The files have changed, so nothing known about them holds.
    pub fn forget(&mut self) {
        self.newest.drain().for_each(|(_, job)| job.cancel());
        self.baselines = Arc::default();
    }

    pub async fn finish(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }
}
