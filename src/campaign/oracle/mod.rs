//! Decides the outcome of a step from its evidence and the baseline's. Nothing here runs a command or reads a file.
//!
//! A tool's own messages are recognised by its profile in `tools/profiles/`, and a testbench's by `words`.

mod counts;
mod evidence;
mod hang;
mod junit;
mod reading;
mod rules;
#[cfg(test)]
mod tests;
mod transcript;
mod words;

pub use evidence::Evidence;
pub use junit::JunitCases;
pub use reading::Reading;
pub use rules::{judge, judge_baseline};
pub use transcript::Transcript;
pub use words::reports_failure;
