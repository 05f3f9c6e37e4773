//! What a campaign tells its front end as it goes.

use tokio::sync::mpsc;

use crate::llm::Usage;
use crate::mutant::{Diagnosis, Judgement, MutantId};
use crate::pool::Lease;
use crate::tools::Inspector;

#[derive(Debug, Clone)]
pub enum Event {
    Note(String),
    Warning(String),
    Phase(Phase),
    /// A request to a model has to wait so many more seconds.
    Waiting {
        seconds: u64,
        cause: String,
    },
    /// What the questions to a model have cost so far.
    Tokens(Usage),
    /// Where a cluster's jobs stand.
    Jobs(String),
    /// How many mutants are waiting or running.
    Remaining(usize),
    /// A worker has taken up a task, or with `None` has put it down.
    Worker {
        worker: usize,
        activity: Option<Activity>,
    },
    /// Output of a task that is still running. Pieces may be lost; the stored log is whole.
    Output {
        activity: Activity,
        bytes: Vec<u8>,
    },
    Diagnosed {
        id: MutantId,
        diagnosis: Diagnosis,
    },
    /// How many survivors still wait for a simulation or for the prover.
    Undiagnosed(usize),
    /// What a job has cost, for a log.
    Spent(String),
    Judged {
        id: MutantId,
        judgement: Judgement,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Queued,
    Copying,
    Baseline,
    CheckingSandbox,
    BuildingGuards,
    Judging,
    AddingMonitors,
    Diagnosing,
}

impl Phase {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Queued => "waiting for the jobs' first verdicts",
            Self::Copying => "preparing the sandboxes",
            Self::Baseline => "running the baseline",
            Self::CheckingSandbox => "checking that the tests build the sandbox's copy",
            Self::BuildingGuards => "building many mutants into one design",
            Self::Judging => "judging mutants",
            Self::AddingMonitors => "putting monitors into the design",
            Self::Diagnosing => "explaining the survivors",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Activity {
    Baseline,
    /// A run that only checks the set-up.
    Check,
    Mutant(MutantId),
    Diagnosis(MutantId),
    Inspection(Inspector, MutantId),
}

/// Where events go. A front end that has gone away is no error.
#[derive(Clone)]
pub struct Events(mpsc::Sender<Event>);

impl Events {
    pub fn channel() -> (Self, mpsc::Receiver<Event>) {
        let (sender, receiver) = mpsc::channel(256);
        (Self(sender), receiver)
    }

    pub async fn send(&self, event: Event) {
        let _ = self.0.send(event).await;
    }

    pub async fn warn_all(&self, warnings: impl IntoIterator<Item = String>) {
        for warning in warnings {
            self.send(Event::Warning(warning)).await;
        }
    }

    /// Does `work`, and tells the front end what the worker is busy with meanwhile.
    pub async fn announced<T>(&self, lease: &Lease, activity: Activity, work: impl Future<Output = T>) -> T {
        self.send(Event::Worker { worker: lease.worker, activity: Some(activity) }).await;
        let result = work.await;
        self.send(Event::Worker { worker: lease.worker, activity: None }).await;
        result
    }

    /// A front end that is behind misses a second of the countdown.
    pub fn count_down(&self, seconds: u64, cause: &str) {
        let _ = self.0.try_send(Event::Waiting { seconds, cause: cause.to_owned() });
    }

    /// Passes on the end of `bytes` unless the front end is behind, so that a tool never waits for it.
    pub fn output(&self, activity: Activity, bytes: &[u8]) {
        const MAX_OUTPUT_BYTES: usize = 1 << 20;
        if !bytes.is_empty() && self.0.capacity() > self.0.max_capacity() - 32 {
            let _ = self.0.try_send(Event::Output {
                activity,
                bytes: bytes[bytes.len().saturating_sub(MAX_OUTPUT_BYTES)..].to_vec(),
            });
        }
    }
}
