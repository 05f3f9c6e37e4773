//! Starts a cocotb simulation without the `make` in front of it, which takes about as long as a short simulation.
//!
//! That is done only in a shared build. No file differs there from one mutant to the next, so all that `make` does
//! before the simulation is the same each time. What it does afterwards has to be no more than cocotb's own check.

use std::ffi::OsString;
use std::iter::successors;
use std::path::PathBuf;

use super::attempt::StepRecord;
use super::ending::role_of;
use crate::campaign::sandbox::Places;
use crate::mutant::Role;
use crate::tools::process::{Process, Program};
use crate::tools::profiles::cocotb;
use crate::tools::quote;

/// The line of a recipe that simulates, with the folder and the variables that `make` gave it.
#[derive(Debug, Clone)]
pub struct Shortcut {
    pub command: String,
    pub folder: PathBuf,
    pub environment: Vec<(OsString, Option<OsString>)>,
}

fn is_make(process: &Process) -> bool {
    process.programs.last().is_some_and(|program| matches!(program.name(), "make" | "gmake"))
}

impl Shortcut {
    /// Returns the shortcut for a `run` whose variables were watched, unless something else may check its results.
    pub fn of(run: &StepRecord, places: &Places<'_>) -> Option<Self> {
        let processes = &run.trace.as_ref().filter(|_| run.has_written_only_results)?.processes;
        let simulates = |&at: &usize| processes[at].programs.iter().any(|own| role_of(own, places) == Role::Simulator);
        let [simulation] = Vec::from_iter((0..processes.len()).filter(simulates))[..] else { return None };
        let upwards = |from: usize| successors(Some(from), |&at| processes[at].parent);
        // A shell that is still there above `make` has more to do once that has ended.
        let line = upwards(simulation).filter(|&at| !is_make(&processes[at])).last()?;
        let is_own_check = |at: usize| {
            let first = processes[at].programs.first();
            first.is_some_and(|program| cocotb::is_check_of_results(&program.arguments))
        };
        let mut later = (line..processes.len()).filter(|&at| !upwards(at).any(|above| above == line)).peekable();
        let is_plain = processes[line].parent.is_some()
            && !upwards(simulation).take_while(|&at| at != line).any(|at| is_make(&processes[at]))
            && later.peek().is_some()
            && later.all(|at| upwards(at).any(is_own_check));

        let Program { path, arguments, variables, folder } = processes[line].programs.first().filter(|_| is_plain)?;
        let words = [path.to_str()?].into_iter().chain(arguments.iter().map(String::as_str));
        let command = format!("exec {}", Vec::from_iter(words.map(quote)).join(" "));
        let given = variables.iter().filter_map(|variable| variable.split_once('='));
        let ours = std::env::vars_os().map(|(name, _)| (name, None));
        let environment = ours.chain(given.map(|(name, value)| (name.into(), Some(value.into())))).collect();
        Some(Self { command, folder: folder.clone(), environment })
    }
}
