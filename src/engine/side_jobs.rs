//! Lint and synthesis, which run beside a campaign and ahead of its queue.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::Event;
use crate::campaign::inspect::{Baselines, Request};
use crate::campaign::{Events, Project, Task};
use crate::fault::Fault;
use crate::mutant::Mutant;
use crate::pool::{Pool, Priority};
use crate::tools::Inspector;

pub struct SideJobs {
    outbox: mpsc::Sender<Event>,
    quit: CancellationToken,
    tasks: TaskTracker,
    /// Only the newest job of each tool is kept.
    newest: HashMap<Inspector, CancellationToken>,
    baselines: Arc<Baselines>,
}

impl SideJobs {
    pub fn new(outbox: mpsc::Sender<Event>, quit: CancellationToken) -> Self {
        Self { outbox, quit, tasks: TaskTracker::new(), newest: HashMap::new(), baselines: Arc::default() }
    }

    pub fn inspect(&mut self, project: Arc<Project>, mutant: Arc<Mutant>, inspector: Inspector, pool: Pool) {
        let cancel = self.quit.child_token();
        self.newest.insert(inspector, cancel.clone()).inspect(|older| older.cancel());
        let (outbox, baselines, id) = (self.outbox.clone(), Arc::clone(&self.baselines), mutant.id);
        self.tasks.spawn(async move {
            let (events, mut receiver) = Events::channel();
            let work = async move {
                let lease = cancel.run_until_cancelled(pool.lease(Priority::Urgent)).await.ok_or(Fault::Interrupted)?;
                let request = Request { project: &project, mutant: &mutant, inspector, baselines: &baselines };
                events.announced(&lease, Task::Inspection(inspector, id), request.run(&events, &cancel)).await
            };
            let forward = async {
                while let Some(event) = receiver.recv().await {
                    let _ = outbox.send(Event::Campaign(event)).await;
                }
            };
            let (result, ()) = tokio::join!(work, forward);
            let _ =
                outbox.send(Event::Inspected { inspector, id, result: result.map(Arc::new).map_err(Arc::new) }).await;
        });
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
