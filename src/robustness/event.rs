//! What the work tells its front end as it goes. [`super::Study::hear`] keeps the part that lasts.

use std::sync::Arc;

use super::{BoogieRun, Witness};
use crate::mutant::MutantId;

#[derive(Debug, Clone)]
pub enum Event {
    /// Which Boogie does the work, and with what flags.
    Verifier {
        version: String,
        command: String,
    },
    Warning(String),
    Phase(StudyPhase),
    /// How many mutants this phase has yet to deal with.
    Remaining(usize),
    /// A worker has started Boogie on these programs; with none, it has finished.
    Worker {
        worker: usize,
        programs: Vec<MutantId>,
    },
    /// Whole lines from a worker's Boogie. Some may be lost; a run's own log is whole.
    Output {
        worker: usize,
        lines: String,
    },
    /// Every run of a program so far.
    Ran {
        id: MutantId,
        runs: Vec<Arc<BoogieRun>>,
    },
    /// Boogie gave no result for a mutant.
    Failed {
        id: MutantId,
        cause: String,
        log: String,
    },
    /// Replaces the mutant's earlier witness for the same procedure.
    Witnessed {
        id: MutantId,
        witness: Witness,
    },
    /// A mutant needs no more runs, unless it is to be shrunk.
    Settled(MutantId),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StudyPhase {
    Original,
    /// The mutants that an earlier run has verified.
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
