//! What the tests made of a mutant.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Every test passed.
    Survived,
    /// Our side failed. The next run tries again.
    Error,
    /// Not judged yet, or judged before its inputs changed.
    Pending,
    /// A test hung, and had not failed first.
    Timeout,
    /// A test failed, or ended without the baseline's signs of a pass.
    Killed,
    /// The patch does not apply, or the mutant does not build.
    Invalid,
}

impl Verdict {
    pub fn is_caught(self) -> bool {
        matches!(self, Self::Killed | Self::Timeout)
    }

    /// Whether a run still has to judge the mutant.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Error)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

/// How a verdict was reached.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Strategy {
    /// The mutant had a build of its own.
    Rebuild,
    /// It ran in a build that holds many.
    Once,
    /// It needed no run: probes showed that no test could tell it from the original.
    Inferred,
}

/// A verdict with its evidence.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Judgement {
    pub verdict: Verdict,
    pub reason: String,
    /// The named test that gave the verdict.
    pub test: Option<String>,
    /// For a survivor, a line that is like none of the baseline's: perhaps a failure in words that bitmoth does not know.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new_output: Option<String>,
    pub strategy: Strategy,
    /// The seed that random tests were given.
    pub seed: u64,
    pub millis: u64,
    /// For a survivor, once it has been diagnosed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diagnosis: Option<Box<super::Diagnosis>>,
}
