//! All that the oracle may know about one run of one step.

use super::junit::JunitCases;
use super::parsed_output::ParsedOutput;
use super::transcript::Transcript;
use crate::config::{Oracle, Patterns};
use crate::mutant::{Ending, StepKind};

#[derive(Debug, Clone)]
pub struct Evidence {
    pub kind: StepKind,
    pub ending: Ending,
    pub parsed: ParsedOutput,
    /// The whole output is kept only for the `output` oracle.
    pub transcript: Option<Transcript>,
}

impl Evidence {
    /// Whether the step is a test that has run formal tasks.
    pub fn is_formal(&self) -> bool {
        self.kind != StepKind::Build && !self.parsed.tasks.is_empty()
    }

    /// Reads the console's text and each log's, which are the `texts`.
    pub fn of(
        (kind, ending): (StepKind, Ending),
        (texts, cases): (&[String], Option<JunitCases>),
        patterns: &Patterns,
        oracle: Oracle,
    ) -> Self {
        let compares_output = oracle == Oracle::Output && kind != StepKind::Build;
        let transcript = compares_output.then(|| Transcript::of(texts, patterns));
        Self { kind, ending, parsed: ParsedOutput::of(texts, cases, patterns), transcript }
    }
}
