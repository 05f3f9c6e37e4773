//! Decides which mutant meets which test next, and in which build.

mod demand;
mod dispatcher;
mod judge;
mod queue;
pub mod rejudge;
mod run;
pub mod shared_build;
mod smoke_check;
mod throughput;

pub use queue::MutantQueue;
pub use run::{CachedBaseline, CampaignRun, RunEnd};
pub use throughput::Throughput;
