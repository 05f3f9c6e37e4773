//! Play: a person or an agent repairs a buggy design, or writes the test that catches one, for a reward.

mod action;
pub mod check;
mod episode;
pub mod generate;
mod grade;
mod lab;
mod library;
mod netlist;
mod observation;
mod reward;
mod rules;
pub mod scores;
mod task;

pub use action::{Action, ActionType, Target};
pub use episode::{Episode, MAX_STEPS};
pub use grade::{Status, Tool, is_error};
pub use lab::Lab;
pub use library::{Library, Shelves};
pub use observation::{Observation, Step};
pub use reward::{Merit, Reward, points};
pub use task::{Kind, Task};
