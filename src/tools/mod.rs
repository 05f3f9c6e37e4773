//! Other programs: how to start them, what to tell them, and how to read what they print.

pub mod boogie;
pub mod case_hook;
mod compilation;
pub mod compile_cache;
pub mod desktop;
pub mod git;
pub mod home;
mod inspector;
pub mod process;
pub mod profiles;
mod programs;
mod shell;
pub mod slurm;
pub mod text;

use std::path::Path;
use std::time::Duration;

pub use compilation::Compilation;
pub use inspector::Inspector;
pub use process::leftovers::scratch;
use process::{Invocation, Limits};
pub use profiles::icarus::ICARUS;
pub use profiles::verilator::{Harness, VERILATOR};
pub use profiles::{Simulator, simulators};
pub use programs::{Tool, YICES};
pub use shell::quote;
use tokio_util::sync::CancellationToken;

/// Returns every program that bitmoth may start.
pub fn all() -> Vec<&'static Tool> {
    let simulators = simulators().iter().map(|simulator| &simulator.tool);
    [&programs::BASH].into_iter().chain(simulators).chain(programs::OTHERS).collect()
}

/// Returns the first line that `tool` prints about its version, or `None` if it is not installed.
pub async fn version_of(tool: &Tool) -> Option<String> {
    tool.path()?;
    // Icarus prints four screens, and complains if they are not all read.
    let command = &format!("{} {} 2>/dev/null", tool.program, tool.version_flag);
    let limits = Limits::for_dotnet(Duration::from_secs(20));
    let invocation = Invocation { command, folder: Path::new("/"), environment: &[], limits };
    let ran = process::run(invocation, &CancellationToken::new(), |_| {}).await.ok()?;
    String::from_utf8_lossy(&ran.output).lines().next().map(|line| line.trim_end_matches("()").trim().to_owned())
}
