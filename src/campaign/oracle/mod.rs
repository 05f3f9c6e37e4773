//! Decides the outcome of a step from its evidence and the baseline's. Nothing here runs a command or reads a file.
//!
//! A tool's own messages are recognised by its profile in `tools/profiles/`, and a testbench's by `line_patterns`.

mod counts;
mod evidence;
mod formal;
mod junit;
mod line_patterns;
mod parsed_output;
mod programs;
mod rules;
#[cfg(test)]
mod tests;
mod transcript;

pub use evidence::Evidence;
pub use junit::JunitCases;
pub use line_patterns::{pattern_for, reports_failure};
pub use parsed_output::ParsedOutput;
pub use rules::{judge, judge_baseline};
pub use transcript::Transcript;
