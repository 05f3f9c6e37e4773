//! Play: a person or an agent repairs a buggy design, or writes the test that catches one, for a reward.

mod action;
mod check;
mod episode;
pub mod eval;
mod grade;
pub mod make;
mod observation;
mod reward;
mod rows;
pub mod scores;
mod task;

pub use action::{Action, ActionType, Target};
pub use check::{CheckStatus, GradingTool};
pub use episode::{Episode, MAX_STEPS};
pub use grade::{ToolRunner, Toolset, is_error};
pub use observation::{Observation, StepResponse};
pub use reward::{Criterion, Reward, RewardRule, points};
pub use task::{DEFAULT_FOLDER, Task, TaskKind, TaskLibrary, TaskSources};
