//! How a step and its programs ended, before any judging. The names here are part of the database's format.

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::id::Digest;
use super::outcome::Hang;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ending {
    pub step: StepEnd,
    /// This has the compilers, the simulators, and any other program that failed. It is empty if nothing was watched.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub programs: Vec<ProgramEnd>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepEnd {
    /// The command ended with this status. For a signal that is 128 plus its number, as in the shell.
    Exited(i32),
    Hung(Hang),
    /// bitmoth stopped the command before its limits, since its output had shown a failure.
    StoppedEarly,
    BuiltTooLong(Duration),
    /// The machine gave the command too little processor time for a verdict.
    Starved,
}

/// Stands for `count` runs of one program that ended alike.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProgramEnd {
    pub name: String,
    pub role: Role,
    pub exit: Exit,
    pub count: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// The program compiles the design for a simulator.
    Compiler,
    /// The program has another part in a build, as a linter or a C++ compiler has.
    BuildTool,
    /// The program is such a tool, but the command went on to simulate after it had failed.
    Linter,
    Simulator,
    Other,
}

/// How one process ended. A signal is given by its name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    Status(i32),
    /// The signal came from the process's own work, as in a crash.
    Signal(String),
    /// Another process of the same command told it to stop, as `timeout` does.
    Stopped(String),
    /// It was told to stop by none of the command's other processes, and not by bitmoth.
    Outside(String),
    /// It was still running when bitmoth ended the command.
    Unfinished,
}

impl Exit {
    /// Whether the process failed by itself. One whose reader has gone, as before `| head`, has not.
    pub fn is_failure(&self) -> bool {
        matches!(self, Self::Status(1..)) || matches!(self, Self::Signal(signal) if signal != "SIGPIPE")
    }
}

impl fmt::Display for ProgramEnd {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.name;
        match &self.exit {
            Exit::Status(status) => write!(out, "`{name}` exited with status {status}"),
            Exit::Signal(signal) => write!(out, "`{name}` died of {signal}"),
            Exit::Stopped(signal) => write!(out, "`{name}` got {signal} from the command itself"),
            Exit::Outside(signal) => write!(out, "`{name}` got {signal} from outside"),
            Exit::Unfinished => write!(out, "`{name}` was stopped by bitmoth"),
        }?;
        if self.count > 1 { write!(out, " ({} times)", self.count) } else { Ok(()) }
    }
}

/// Says where the stored logs have all that was judged of one step.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogParts {
    /// These bytes of the console's log are the step's, from the line that has its command.
    #[serde(default)]
    pub block: Range<usize>,
    /// The step printed these bytes of the console's log.
    pub console: Range<usize>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<(PathBuf, LogKind)>,
    /// This covers the parts as they were judged, and so shows whether the stored logs are whole.
    pub digest: Digest,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogKind {
    /// The config names the file.
    Listed,
    /// The file was read only because the baseline's output says nothing of a pass.
    Unlisted,
    Junit,
    /// This is the JUnit file of a formal task. The next two kinds belong to the last such file before them.
    Task,
    TaskSettings,
    Counterexample,
}

/// All that is needed to judge a step again without running it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredStep {
    pub ending: Ending,
    pub logs: LogParts,
    #[serde(default, skip_serializing_if = "CaseResults::is_empty")]
    pub cases: CaseResults,
}

/// What the cases of one test have shown. A case is given by its place among those of the baseline.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CaseResults {
    /// These cases failed, or were running when the test hung or died.
    pub failed: Vec<usize>,
    /// This is the name of the first of them.
    pub first_failed: Option<String>,
    /// Probes have shown that the mutant cannot change what these cases see.
    pub not_reached: Vec<usize>,
    /// Other cases might have caught the mutant too, and were not run.
    pub is_partial: bool,
    /// The assertions with these names have fired in a simulation.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assertions: Vec<String>,
}

impl CaseResults {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
