//! The events through which a campaign reports its progress to a front end.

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
    /// A request to a model has to wait this many more seconds.
    Waiting {
        seconds: u64,
        cause: String,
    },
    /// The wait is over, and the request is being sent.
    AskingModel,
    /// The questions to a model have cost this much so far.
    Tokens(Usage),
    /// This line says how many of the Slurm jobs are running, and how many are waiting.
    Jobs(String),
    /// This many mutants are waiting or running.
    Remaining(usize),
    /// A worker has started an activity, or with `None` has become idle.
    Worker {
        worker: usize,
        activity: Option<Activity>,
    },
    /// A running activity has printed something. Pieces may be lost, but the stored log is whole.
    Output {
        activity: Activity,
        bytes: Vec<u8>,
    },
    Diagnosed {
        id: MutantId,
        diagnosis: Diagnosis,
    },
    /// This many survivors still wait for a simulation or for the prover.
    Undiagnosed(usize),
    /// This line, which is meant for a log, says what a job has cost.
    Spent(String),
    /// An audit has replayed one more verdict.
    Audited,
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
    CheckingSmokeSet,
    Auditing,
    AddingMonitors,
    StartingYosys,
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
            Self::CheckingSmokeSet => "checking that the smoke set catches as much",
            Self::Auditing => "replaying verdicts the plain way",
            Self::AddingMonitors => "putting monitors into the design",
            Self::StartingYosys => "starting Yosys",
            Self::Diagnosing => "explaining the survivors",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Activity {
    Baseline,
    /// The run only checks the set-up.
    Check,
    Mutant(MutantId),
    Diagnosis(MutantId),
    /// The words say which step the prover is at.
    Proof(MutantId, &'static str),
    Inspection(Inspector, MutantId),
}

/// The sending end of the channel of events. Sending to a front end that has gone away is no error.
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

    pub async fn note(&self, note: String) {
        self.send(Event::Note(note)).await;
    }

    pub async fn warn(&self, warning: String) {
        self.send(Event::Warning(warning)).await;
    }

    pub async fn warn_all(&self, warnings: impl IntoIterator<Item = String>) {
        for warning in warnings {
            self.warn(warning).await;
        }
    }

    /// Awaits `work`, and tells the front end meanwhile that the leased worker is busy with `activity`.
    pub async fn announced<T>(&self, lease: &Lease, activity: Activity, work: impl Future<Output = T>) -> T {
        self.send(Event::Worker { worker: lease.worker, activity: Some(activity) }).await;
        let result = work.await;
        self.send(Event::Worker { worker: lease.worker, activity: None }).await;
        result
    }

    /// Reports the countdown to a request to a model. A front end that is behind misses a second of it.
    pub fn count_down(&self, seconds: u64, cause: &str) {
        let event = if seconds == 0 { Event::AskingModel } else { Event::Waiting { seconds, cause: cause.to_owned() } };
        let _ = self.0.try_send(event);
    }

    /// Sends the end of `bytes`, unless the front end is behind, so that a tool never waits for the front end.
    pub fn output(&self, activity: Activity, bytes: &[u8]) {
        const MAX_OUTPUT_BYTES: usize = 1 << 20;
        if !bytes.is_empty() && self.0.capacity() > self.0.max_capacity() - 32 {
            let bytes = bytes[bytes.len().saturating_sub(MAX_OUTPUT_BYTES)..].to_vec();
            let _ = self.0.try_send(Event::Output { activity, bytes });
        }
    }
}
