//! The events that a study's jobs send to the front end. [`super::Study::apply`] records the lasting ones.

use std::sync::Arc;

use super::{BoogieRun, Witness};
use crate::mutant::MutantId;

#[derive(Debug, Clone)]
pub enum Event {
    /// Boogie has been found, and runs with this command.
    Verifier { version: String, command: String },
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
    /// This witness replaces the mutant's earlier one for the same procedure, unless that one is shrunk further.
    Witnessed { id: MutantId, witness: Witness },
    /// A mutant needs no more runs, unless it is to be shrunk.
    Settled(MutantId),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StudyPhase {
    Original,
    /// The job goes through the mutants whose runs are already stored.
    Stored,
    Mutants,
    Shrinking,
}

impl StudyPhase {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Original => "verifying the original",
            Self::Stored => "going through the stored results",
            Self::Mutants => "verifying the mutants",
            Self::Shrinking => "shrinking the findings",
        }
    }
}
