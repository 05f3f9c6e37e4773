//! Play: a person or an agent repairs a buggy design, or writes the test that catches one, for a reward.

mod action;
mod check;
mod episode;
pub mod generate;
mod grade;
mod library;
mod netlist;
mod observation;
mod reward;
mod rules;
mod runner;
pub mod scores;
mod task;
mod validate;

pub use action::{Action, ActionType, Target};
pub use check::{CheckStatus, GradingTool};
pub use episode::{Episode, MAX_STEPS};
pub use grade::is_error;
pub use library::{TaskLibrary, TaskSources};
pub use observation::{Observation, StepResponse};
pub use reward::{Criterion, Reward, points};
pub use runner::ToolRunner;
pub use task::{Task, TaskKind};
pub use validate::validate;
