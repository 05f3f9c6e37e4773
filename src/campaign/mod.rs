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
pub use exec::JobContext;
pub use inputs::{digest_of, source_named_in_log, watched_files};
pub use mutants::add::add_mutant;
pub use mutants::changed_lines::ChangedLines;
pub use mutants::filter::Filter;
pub use mutants::generate::{MutateSummary, Selection, mutate};
pub use oracle::{pattern_for, reports_failure};
pub use project::Project;
pub use results::history::{EarlierRun, earlier_run};
pub use results::stale::{expire_on_new_conditions, first_doubt};
pub use results::{
    AssertionWorth, Column, Coverage, KillRateGate, Measurement, MutantStatus, Sample, Status, SurvivorGroup,
    TestNames, TestWorth, Worth,
};
pub use schedule::shared_build::StrategyChoice;
pub use schedule::{CachedBaseline, CampaignRun, MutantQueue, RunEnd, Throughput, rejudge};
