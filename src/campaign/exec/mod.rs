//! Runs steps in a sandbox, within limits, and records what happened.
//!
//! Campaigns, diagnoses and the checks of a proof or a suggested test all run through the one [`Executor`].

mod attempt;
mod cases;
mod collect;
pub mod ending;
mod executor;
pub mod limits;
pub mod lock;
pub mod saved_tests;
mod shortcut;
pub mod steps;
mod task_files;
mod workspace;

pub use attempt::{Attempt, Expectation, Replacement, RunRequest, SandboxState, StepRecord};
pub use cases::SeenCases;
pub use collect::StepTexts;
pub use executor::{Executor, JobContext};
pub use limits::Slowdown;
pub use shortcut::Shortcut;
pub use workspace::{KeptBuild, Slot, Workspace};
