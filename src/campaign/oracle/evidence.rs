//! All that the oracle may know about one run of one step.

use super::parsed_output::ParsedOutput;
use super::transcript::Transcript;
use crate::mutant::StepKind;
use crate::tools::process::{End, Limits};

#[derive(Debug, Clone)]
pub struct Evidence {
    pub kind: StepKind,
    pub end: End,
    /// The step ran under these limits.
    pub limits: Limits,
    /// This is the size of the largest file that the step wrote.
    pub largest_file: u64,
    pub parsed: ParsedOutput,
    /// The whole output is kept only for the `output` oracle.
    pub transcript: Option<Transcript>,
}
