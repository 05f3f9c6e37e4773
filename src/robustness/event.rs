//! The events that a study's jobs send to the front end. `Study` and `FaultStudy` record the lasting ones.

use std::sync::Arc;

use super::compare::{BoogieRun, Difference, Witness};
use crate::boogie::Variant;
use crate::mutant::{Judgement, MutantId};

#[derive(Debug, Clone)]
pub enum Event {
    /// Something needs the user's attention, but the work goes on.
    Warning(String),
    /// A new phase has begun.
    Phase(StudyPhase),
    /// This many mutants are left in the current phase.
    Remaining(usize),
    /// A worker has started Boogie on these programs. An empty list means that the worker is idle.
    Worker { worker: usize, programs: Vec<MutantId> },
    /// A worker's Boogie has printed these whole lines. Such events may be dropped, which does not affect a run's log.
    Output { worker: usize, lines: String },
    /// These are all the runs of a program so far.
    Ran { id: MutantId, runs: Vec<Arc<BoogieRun>> },
    /// Boogie gave no result for a mutant.
    Failed { id: MutantId, cause: String, log: String },
    /// This witness replaces the mutant's earlier one for the same proof, unless that one is shrunk further.
    Witnessed { id: MutantId, witness: Witness },
    /// A mutant needs no more runs, unless it is to be shrunk.
    Settled(MutantId),
    /// A rewrite that makes some proof better has been checked under other seeds of the solver.
    CureChecked(Option<Cure>),
    /// No fault in the body with this slot can be judged.
    LeftOut { slot: usize, reason: LeftOutReason },
    /// A fault has its verdict, which comes from this output of Boogie's.
    Judged { id: MutantId, judgement: Arc<Judgement>, log: String },
}

/// A rewrite that makes some proofs better under every seed that was tried, and no other worse.
#[derive(Debug, Clone)]
pub struct Cure {
    pub variant: Arc<Variant>,
    /// These proofs come to verify.
    pub mends: Vec<Difference>,
    pub saving: Option<Saving>,
    /// The shell command that applies the rewrite to the user's file.
    pub command: String,
}

/// The median cost of a procedure over the seeds, without and with a rewrite.
#[derive(Debug, Clone, serde::Serialize)]
pub struct Saving {
    pub procedure: String,
    /// The costs are resource counts if Boogie gives them, and otherwise seconds.
    pub unit: &'static str,
    pub before: f64,
    pub after: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LeftOutReason {
    Fails,
    OutOfTime,
    Contradictory,
    NotVerified,
}

impl LeftOutReason {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Fails => "it fails as written",
            Self::OutOfTime => "it runs out of time as written",
            Self::Contradictory => "its preconditions contradict each other or the axioms, so any body would verify",
            Self::NotVerified => "Boogie verifies neither it nor a procedure that inlines it",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StudyPhase {
    Original,
    /// The job goes through the mutants whose runs are already stored.
    Stored,
    Mutants,
    Shrinking,
    Cures,
    Faults,
}

impl StudyPhase {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Original => "verifying the original",
            Self::Stored => "going through the stored results",
            Self::Mutants => "verifying the mutants",
            Self::Shrinking => "shrinking the findings",
            Self::Cures => "checking cures under other seeds",
            Self::Faults => "verifying the faults",
        }
    }
}
