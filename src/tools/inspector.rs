//! The tools that examine a design without simulating it.

use super::profiles::{verilator, yosys};
use super::{Compilation, Tool, programs};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Inspector {
    Lint,
    Synthesis,
}

impl Inspector {
    pub fn command(self, compilation: &Compilation) -> String {
        match self {
            Self::Lint => verilator::lint_command(compilation),
            Self::Synthesis => yosys::synthesis_command(compilation),
        }
    }

    /// Returns the lines of the tool's `output` that say something about the design.
    pub fn findings(self, output: &str) -> Vec<String> {
        match self {
            Self::Lint => verilator::findings(output),
            Self::Synthesis => yosys::findings(output),
        }
    }

    pub fn tool(self) -> &'static Tool {
        match self {
            Self::Lint => &verilator::VERILATOR.tool,
            Self::Synthesis => &programs::YOSYS,
        }
    }
}
