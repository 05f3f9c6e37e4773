//! What the stored outcomes add up to: the verdict of each mutant, which verdicts are stale, and the kill rate.

pub mod gate;
pub mod measurement;
pub mod status;
