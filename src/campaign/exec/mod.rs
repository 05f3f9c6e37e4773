//! Runs steps in a sandbox, within limits, and records what happened.

pub mod attempt;
pub mod collect;
pub mod executor;
pub mod saved_tests;
pub mod steps;
