//! A task, and the folder that holds one.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::Result;
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::error::bad_input;
use crate::mutant::Digest;
use crate::store::json;
use crate::tools::Simulator;
use crate::tools::profiles::Message;
use crate::verilog::sanitise::Sanitised;

pub const SPEC_FILE: &str = "task.json";
pub const BUGGY_FILE: &str = "design_buggy.v";
pub const GOLDEN_FILE: &str = "design_golden.v";
pub const TESTBENCH_FILE: &str = "testbench.v";
/// This optional file holds a testbench that solves a task of the kind `write_test`.
pub const SOLUTION_FILE: &str = "testbench_golden.v";
pub const FORMAT: u32 = 1;
/// This limit applies to a task's files, and to the player's edited copies.
pub const MAX_FILE_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Kind")]
pub enum TaskKind {
    /// Find the bug in the design
    #[default]
    Repair,
    /// Write a testbench that passes the design and fails its buggy twin
    WriteTest,
}

impl TaskKind {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Repair => "find the bug",
            Self::WriteTest => "write the test",
        }
    }
}

/// What `task.json` holds.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskSpec {
    pub format: u32,
    pub name: String,
    pub kind: TaskKind,
    pub difficulty: String,
    pub description: String,
    /// A label for people who organise tasks. Players never see it.
    pub bug_type: String,
    pub hint: String,
    /// The simulator that the task requires, if it works in only one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub simulator: Option<Simulator>,
    /// How many seconds a simulation may take.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<f64>,
    /// Lint and synthesis findings that the reference design has too do not count against a player.
    pub allow_reference_warnings: bool,
    #[serde(deserialize_with = "text_or_lines")]
    pub expected_sim_output: Vec<String>,
}

fn text_or_lines<'d, D: serde::Deserializer<'d>>(from: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "`expected_sim_output` has to be a text or a list of lines")]
    enum Either {
        Text(String),
        Lines(Vec<String>),
    }
    Ok(match Either::deserialize(from)? {
        Either::Text(text) => rows(&text),
        Either::Lines(lines) => rows(&lines.join("\n")),
    })
}

/// Returns the lines of `output` that are compared: all but the simulator's own, blank ones and rules of dashes.
pub fn rows(output: &str) -> Vec<String> {
    static BLANK_OR_RULE: LazyLock<Regex> = crate::pattern!(r"^$|^-[-+=| ]*$");
    let is_row = |line: &&str| !BLANK_OR_RULE.is_match(line) && !Message::SimulatorRemark.is_in(line);
    output.lines().map(str::trim).filter(is_row).map(str::to_owned).collect()
}

/// Returns `text` without a byte-order mark, and with `\n` at the end of every line.
pub fn normalise_lines(text: &str) -> String {
    encoding_rs::UTF_8.decode_with_bom_removal(text.as_bytes()).0.lines().flat_map(|line| [line, "\n"]).collect()
}

#[derive(Debug)]
pub struct Task {
    pub spec: TaskSpec,
    pub buggy: String,
    pub golden: String,
    pub testbench: String,
    pub solution: Option<String>,
    /// The sanitised form of `golden`.
    pub(super) reference: Arc<Sanitised>,
    /// The sanitised form of `testbench`, which grades a repair.
    pub(super) grader: Arc<Sanitised>,
    /// The design's module that the testbench instantiates.
    pub(super) top: String,
}

impl Task {
    /// Reads the task in `folder`. `read` returns the text of one of its files, or `None` if the file is missing.
    pub fn read(folder: &std::path::Path, read: impl Fn(&str) -> Option<Result<String>>) -> Result<Self> {
        let text = |name: &str| {
            let required = format!("{SPEC_FILE}, {BUGGY_FILE}, {GOLDEN_FILE} and {TESTBENCH_FILE}");
            let missing = || Err(bad_input!("{} has no {name}; a task needs {required}", folder.display()));
            read(name).unwrap_or_else(missing).map(|text| normalise_lines(&text))
        };
        let path = folder.join(SPEC_FILE);
        let mut spec: TaskSpec = json::parse_versioned(&path, &text(SPEC_FILE)?, FORMAT)?;
        if spec.name.is_empty() {
            spec.name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        }
        let solution = read(SOLUTION_FILE).transpose()?.as_deref().map(normalise_lines);
        let task = Self::new(spec, text(BUGGY_FILE)?, text(GOLDEN_FILE)?, text(TESTBENCH_FILE)?);
        let task = task.map_err(|error| bad_input!("{}: {error}", folder.display()))?;
        if task.spec.kind == TaskKind::Repair && task.spec.expected_sim_output.is_empty() {
            return Err(bad_input!(
                "{} has no `expected_sim_output`; give the lines that {GOLDEN_FILE} makes the testbench print",
                path.display()
            ));
        }
        Ok(Self { solution, ..task })
    }

    pub(super) fn new(spec: TaskSpec, buggy: String, golden: String, testbench: String) -> Result<Self> {
        if [&buggy, &golden, &testbench].iter().any(|text| text.len() > MAX_FILE_BYTES) {
            let limit = MAX_FILE_BYTES >> 20;
            return Err(bad_input!("a file is larger than {limit} MB; make the task from a part of the design"));
        }
        if spec.timeout.is_some_and(|seconds| !(0.01..=3600.0).contains(&seconds)) {
            return Err(bad_input!("`timeout` has to be between 0.01 and 3600 seconds"));
        }
        let sanitise = |name: &str, text: &str| {
            Sanitised::of(text).map(Arc::new).map_err(|breach| bad_input!("{name}:{}: {}", breach.line, breach.message))
        };
        let (reference, grader) = (sanitise(GOLDEN_FILE, &golden)?, sanitise(TESTBENCH_FILE, &testbench)?);
        let tested = || reference.modules().map(|(_, name)| name).filter(|name| grader.uses(name));
        let top = tested().find(|name| !reference.uses(name)).or_else(|| tested().next()).map(str::to_owned);
        let top = top.ok_or_else(|| bad_input!("{TESTBENCH_FILE} instantiates no module of {GOLDEN_FILE}"))?;
        Ok(Self { spec, buggy, golden, testbench, solution: None, reference, grader, top })
    }

    pub fn name(&self) -> &str {
        &self.spec.name
    }

    /// Returns the design that a player starts with.
    pub fn design(&self) -> &str {
        match self.spec.kind {
            TaskKind::Repair => &self.buggy,
            TaskKind::WriteTest => &self.golden,
        }
    }

    pub(super) fn timeout(&self) -> Duration {
        Duration::from_secs_f64(self.spec.timeout.unwrap_or(5.0))
    }

    /// The digest changes when either design or the testbench does.
    pub fn digest(&self) -> Digest {
        Digest::of(&self.buggy).and(&self.golden).and(&self.testbench)
    }

    /// Returns a caption for [`Self::answer`].
    pub fn answer_title(&self) -> &'static str {
        match (self.spec.kind, &self.solution) {
            (TaskKind::Repair, _) => "The reference repair.",
            (TaskKind::WriteTest, Some(_)) => "The reference test.",
            (TaskKind::WriteTest, None) => "The bug that the test was to catch.",
        }
    }

    /// Returns the reference answer as a diff. A `write_test` task that has none shows the bug instead.
    pub fn answer(&self) -> String {
        let (from, to) = match (self.spec.kind, &self.solution) {
            (TaskKind::Repair, _) => (&self.buggy, &self.golden),
            (TaskKind::WriteTest, Some(solution)) => (&self.testbench, solution),
            (TaskKind::WriteTest, None) => (&self.golden, &self.buggy),
        };
        similar::TextDiff::from_lines(from, to).unified_diff().context_radius(1).to_string()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_row_may_start_with_a_minus() {
        let output = "-3\n----+--\n\n- 4\n-- sum=1\n- testbench.v:9: Verilog $finish\n- Verilator: cpu 0.1 s\n";
        assert_eq!(super::rows(output), ["-3", "- 4", "-- sum=1"]);
    }
}
