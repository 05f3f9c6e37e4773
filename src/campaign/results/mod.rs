//! What the stored outcomes add up to: the verdict of each mutant, which verdicts are stale, and the kill rate.

mod gate;
pub mod history;
mod measurement;
pub mod stale;
mod status;

pub use gate::KillRateGate;
pub use measurement::Measurement;
pub use status::{Coverage, MutantStatus, Status, SurvivorGroup, sources_of};
