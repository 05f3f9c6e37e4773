//! Tests Boogie proofs. Rewrites that keep a program's meaning show which proofs depend on the wording, and faults in
//! its bodies show which specifications are too weak.

mod brittleness;
mod compare;
mod config;
mod event;
pub mod example;
pub mod faults;
mod figures;
mod job;
mod programs;
mod runner;
mod session;
mod study;
mod survey;

pub use brittleness::BrittleProof;
#[cfg(test)]
pub use compare::BoogieRun;
pub use compare::{Confirmation, Difference, Minimality, Proof, Witness};
pub use config::{MugieConfig, read_weights};
pub use event::{Cure, Event, StudyPhase};
pub use figures::{ChangeRate, Figures, ProcedureFigures, StudyFinding};
pub use job::{CURE_SEEDS, FollowUp, StudyJob};
pub use programs::{SkipCause, SkippedProgram, programs_under, read_program, walk};
pub use runner::{BoogieRunner, stem};
pub use session::{BoogieSession, RunnerOptions};
pub use study::{Study, StudyVerdict, VariantTrial};
pub use survey::{ProgramResult, StudiedProgram, Survey, study_all};
