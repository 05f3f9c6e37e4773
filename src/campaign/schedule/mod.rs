//! Decides which mutant meets which test next, and in which build.

pub mod judge;
pub mod queue;
pub mod run;
pub mod shared_build;
pub mod throughput;
