//! The three tools that grade a player's code, and the result of each.

use serde::{Deserialize, Serialize};

use crate::tools::text::excerpt;

/// A longer log loses its middle.
const MAX_LOG_BYTES: usize = 32 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GradingTool {
    Simulation,
    Lint,
    Synthesis,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    #[default]
    NotRun,
    Pass,
    /// The tool read the code and found a problem.
    Fail,
    /// The tool could not read the code, or the code was rejected before the tool ran.
    Error,
}

impl GradingTool {
    pub const ALL: [Self; 3] = [Self::Simulation, Self::Lint, Self::Synthesis];

    pub fn name(self) -> &'static str {
        match self {
            Self::Simulation => "Simulation",
            Self::Lint => "Lint",
            Self::Synthesis => "Synthesis",
        }
    }

    /// Returns the word that observations and screens use for `status`.
    pub fn word_for(self, status: CheckStatus) -> &'static str {
        match (status, self) {
            (CheckStatus::NotRun, _) => "not_run",
            (CheckStatus::Pass, Self::Lint) => "clean",
            (CheckStatus::Pass, _) => "pass",
            (CheckStatus::Fail, Self::Simulation) => "fail",
            (CheckStatus::Fail, _) => "warning",
            (CheckStatus::Error, _) => "error",
        }
    }
}

/// The result of running one tool on the player's code.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    pub status: CheckStatus,
    /// One line that says what is wrong. It is empty for a pass.
    pub summary: String,
    pub log: String,
    /// Synthesis has left nothing of a design that should hold logic.
    #[serde(default)]
    pub is_empty: bool,
    /// The player's testbench has passed the correct designs, and has failed this share of the buggy ones.
    #[serde(default)]
    pub percent_caught: Option<u32>,
}

impl Check {
    /// Appends `summary` to the log, unless the log contains it already.
    pub(super) fn new(status: CheckStatus, summary: &str, log: &str) -> Self {
        let mut kept = if log.len() > MAX_LOG_BYTES {
            let (head, tail) =
                (log.floor_char_boundary(MAX_LOG_BYTES / 2), log.ceil_char_boundary(log.len() - MAX_LOG_BYTES / 2));
            format!("{}\n[{} bytes left out]\n{}", &log[..head], tail - head, &log[tail..])
        } else {
            log.to_owned()
        };
        if !kept.contains(summary) {
            kept = format!("{kept}{summary}\n");
        }
        Self { status, summary: excerpt(summary), log: kept, ..Self::default() }
    }
}
