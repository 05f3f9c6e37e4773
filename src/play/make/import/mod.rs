//! Takes tasks from other people's sets.

mod pairs;
mod verilog_eval;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Made, calibrate, validated};
use crate::error::bad_input;
use crate::play::ToolRunner;
use crate::play::task::{MAX_FILE_BYTES, TaskCode, TaskSpec, normalise_lines};
use crate::store::{json, source};
use crate::tools::{ICARUS, VERILATOR};

/// A reference that simulates for longer than this many seconds makes no task.
const LONGEST_REFERENCE: f64 = 15.0;

/// One problem of a set.
pub struct Problem {
    /// The file by which the problem was found.
    pub path: PathBuf,
    pub spec: TaskSpec,
    /// Each of these could be the task's code, and the first that works is taken. The error says why there is none.
    attempts: Result<Vec<TaskCode>, String>,
}

fn read(path: &Path) -> Result<String, String> {
    if !path.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_FILE_BYTES as u64) {
        return Err(format!("{} is missing, or larger than {} MB", path.display(), MAX_FILE_BYTES >> 20));
    }
    json::read_text(path).map(|text| normalise_lines(&text)).map_err(|error| error.to_string())
}

/// Returns the problems in all folders under `root`.
pub fn problems(root: &Path) -> Result<Vec<Problem>> {
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    for entry in source::walk(root, usize::MAX) {
        let entry = entry?;
        if let Some(folder) =
            entry.path().parent().filter(|_| entry.depth() > 0 && crate::verilog::is_source(entry.path()))
        {
            folders.entry(folder.to_owned()).or_default().push(entry.file_name().to_string_lossy().into_owned());
        }
    }
    let mut found = Vec::new();
    for (folder, names) in &folders {
        let mut own = verilog_eval::problems(folder, names);
        if own.is_empty() {
            own = pairs::problems(folder, names);
        }
        for problem in &mut own {
            let name = folder.strip_prefix(root).unwrap_or(folder).join(&problem.spec.name);
            problem.spec.name = name.to_string_lossy().replace(|letter: char| !letter.is_alphanumeric(), "_");
        }
        found.extend(own);
    }
    if found.is_empty() {
        return Err(bad_input!(
            "found no problem under {}; it needs VerilogEval's NAME_ref.sv files, or designs with `bug` in their names beside the correct ones",
            root.display()
        ));
    }
    Ok(found)
}

impl Problem {
    /// Returns the first attempt that makes a valid task, or else why the likeliest one does not.
    pub async fn import(&self, runner: &ToolRunner) -> Result<Made> {
        let mut first_cause = self.attempts.as_ref().err().cloned();
        for code in self.attempts.iter().flatten() {
            // Icarus comes first, since testbenches of this kind look for `x`.
            let mut made = Err(ICARUS.tool.how_to_install());
            for simulator in [ICARUS, VERILATOR].into_iter().filter(|simulator| simulator.tool.path().is_some()) {
                let attempt = calibrate(
                    runner,
                    TaskSpec { simulator: Some(simulator), timeout: Some(LONGEST_REFERENCE), ..self.spec.clone() },
                    code.clone(),
                )
                .await?;
                if attempt.is_ok() || simulator.is_four_state {
                    made = attempt;
                }
                if made.is_ok() {
                    break;
                }
            }
            match validated(runner, made).await? {
                Ok(task) => return Ok(Ok(task)),
                Err(cause) => _ = first_cause.get_or_insert(cause),
            }
        }
        Ok(Err(first_cause.unwrap_or("no testbench in its folder instantiates it".to_owned())))
    }
}
