//! What the stored outcomes add up to: the verdict of each mutant, which verdicts are stale, and the kill rate.

pub mod flaky;
mod gate;
pub mod history;
mod kills;
mod measurement;
mod regression;
pub mod smoke;
mod smoke_commands;
pub mod stale;
mod status;
mod test_names;
mod worth;

pub use gate::KillRateGate;
pub use kills::Kills;
pub use measurement::{Measurement, Sample};
pub use regression::{CheckedSet, Regression};
pub use status::{Coverage, MutantStatus, Status, SurvivorGroup, sources_of};
pub use test_names::{Column, TestNames};
pub use worth::{AssertionWorth, TestWorth, Worth};
