//! Robustness: rewrites a Boogie program without changing its meaning, and learns which proofs depend on the wording.

mod compare;
mod config;
mod event;
pub mod example;
mod figures;
mod job;
mod runner;
mod shrink;
mod study;

pub use compare::{BoogieRun, Confirmation, Difference, Minimality, Witness};
pub use config::{MugieConfig, read_program, read_weights};
pub use event::{Event, StudyPhase};
pub use figures::{ChangeRate, Figures, ProcedureFigures, StudyFinding};
pub use job::StudyJob;
pub use runner::{BoogieRunner, RunnerOptions, stem};
pub use study::{Study, StudyVerdict, VariantTrial};
