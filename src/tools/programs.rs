//! The programs that bitmoth uses, and where to get them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::process;
use super::process::{Invocation, Limits};

#[derive(Debug)]
pub struct Tool {
    pub program: &'static str,
    pub purpose: &'static str,
    /// The package's name in Debian, Ubuntu, Fedora and conda-forge, give or take a suffix.
    pub package: &'static str,
    version_flag: &'static str,
}

pub const ICARUS: Tool = Tool {
    program: "iverilog",
    purpose: "simulates with Icarus, as the demo does",
    package: "iverilog",
    version_flag: "-V",
};
pub const VERILATOR: Tool = Tool {
    program: "verilator",
    purpose: "simulates with Verilator, and lints",
    package: "verilator",
    version_flag: "--version",
};
pub const YOSYS: Tool = Tool { program: "yosys", purpose: "synthesises", package: "yosys", version_flag: "-V" };
pub const BOOGIE: Tool =
    Tool { program: "boogie", purpose: "verifies Boogie programs", package: "boogie", version_flag: "/version" };
pub const Z3: Tool = Tool { program: "z3", purpose: "is Boogie's prover", package: "z3", version_flag: "--version" };

pub const TOOLS: &[Tool] = &[
    Tool { program: "bash", purpose: "runs every test command", package: "bash", version_flag: "--version" },
    ICARUS,
    VERILATOR,
    Tool { program: "g++", purpose: "compiles Verilator's output", package: "g++", version_flag: "--version" },
    Tool {
        program: "make",
        purpose: "drives Verilator's builds and cocotb",
        package: "make",
        version_flag: "--version",
    },
    Tool {
        program: "ccache",
        purpose: "makes Verilator's rebuilds faster",
        package: "ccache",
        version_flag: "--version",
    },
    YOSYS,
    BOOGIE,
    Z3,
];

impl Tool {
    pub fn path(&self) -> Option<PathBuf> {
        which::which(self.program).ok()
    }

    /// The first line of the tool's own account of its version.
    pub async fn version(&self) -> Option<String> {
        self.path()?;
        // Icarus prints four screens, and complains if they are not all read.
        let command = format!("{} {} 2>/dev/null", self.program, self.version_flag);
        let job = Invocation {
            command: &command,
            folder: Path::new("/"),
            environment: &[],
            limits: Limits::for_dotnet(Duration::from_secs(20)),
        };
        let ran = process::run(job, &CancellationToken::new(), |_| {}).await.ok()?;
        String::from_utf8_lossy(&ran.output).lines().next().map(|line| line.trim_end_matches("()").trim().to_owned())
    }

    pub fn how_to_install(&self) -> String {
        format!("on Debian or Ubuntu, `sudo apt-get install {}`", self.package)
    }

    /// An error that says how to get the tool, unless it is there.
    pub fn require(&self) -> anyhow::Result<()> {
        anyhow::ensure!(self.path().is_some(), "`{}` is not on the PATH; {}", self.program, self.how_to_install());
        Ok(())
    }
}
