//! A verdict is what all the outcomes of a mutant add up to. `judgement.rs` derives it from them.

use serde::{Deserialize, Serialize};

use crate::encoding::display_as_serialized;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Every test passed.
    Survived,
    /// The machine or bitmoth failed. The next run tries again.
    Error,
    /// The mutant has not been judged, or its inputs have changed since.
    Pending,
    /// A test hung, and had not failed first.
    Timeout,
    /// A test failed, or ended without the baseline's pass lines.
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

display_as_serialized!(Verdict);
