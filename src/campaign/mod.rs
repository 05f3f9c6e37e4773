//! A campaign: puts bugs into a design, and learns which of them the tests miss.

mod baseline;
pub mod cluster;
pub mod diagnose;
mod event;
mod exec;
mod inputs;
pub mod model;
mod mutants;
mod oracle;
pub mod prep;
mod project;
mod results;
pub mod review;
mod sandbox;
mod schedule;

pub use event::{Activity, Event, Events, Phase};
pub use exec::executor::JobContext;
pub use exec::steps::compilation;
pub use inputs::{Inputs, digest_of, forget_other_conditions};
pub use mutants::add::add_mutant;
pub use mutants::changed_lines::ChangedLines;
pub use mutants::filter::Filter;
pub use mutants::generate::{Mutated, Selection, mutate};
pub use oracle::reports_failure;
pub use project::Project;
pub use results::gate::KillRateGate;
pub use results::measurement::Measurement;
pub use results::status::{MutantStatus, Status, SurvivorGroup};
pub use schedule::queue::MutantQueue;
pub use schedule::run::{CachedBaseline, CampaignRun};
pub use schedule::shared_build::StrategyChoice;
pub use schedule::throughput::Throughput;
