//! The programs that bitmoth starts, and where to get them. Simulators are listed in their profiles.

use std::path::PathBuf;

#[derive(Debug)]
pub struct Tool {
    pub program: &'static str,
    pub purpose: &'static str,
    pub version_flag: &'static str,
}

pub const BASH: Tool = Tool { program: "bash", purpose: "runs every test command", version_flag: "--version" };
pub const YOSYS: Tool = Tool { program: "yosys", purpose: "synthesises", version_flag: "-V" };
pub const BOOGIE: Tool = Tool { program: "boogie", purpose: "verifies Boogie programs", version_flag: "/version" };
pub const Z3: Tool = Tool { program: "z3", purpose: "is Boogie's prover", version_flag: "--version" };

/// `bitmoth doctor` lists these after bash and the simulators.
pub const OTHERS: &[Tool] = &[
    Tool { program: "g++", purpose: "compiles Verilator's output", version_flag: "--version" },
    Tool { program: "make", purpose: "drives Verilator's builds and cocotb", version_flag: "--version" },
    Tool { program: "ccache", purpose: "makes Verilator's rebuilds faster", version_flag: "--version" },
    YOSYS,
    BOOGIE,
    Z3,
];

impl Tool {
    pub fn path(&self) -> Option<PathBuf> {
        which::which(self.program).ok()
    }

    /// Each tool's package is named after its program.
    pub fn how_to_install(&self) -> String {
        format!("on Debian or Ubuntu, `sudo apt-get install {}`", self.program)
    }

    /// Fails, and says how to get the tool, unless it is installed.
    pub fn require(&self) -> anyhow::Result<()> {
        anyhow::ensure!(self.path().is_some(), "`{}` is not on the PATH; {}", self.program, self.how_to_install());
        Ok(())
    }
}
