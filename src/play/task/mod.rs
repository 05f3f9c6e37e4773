//! A task: a reference design, what the player starts from, and what judges their answer.

mod folder;
mod library;
mod spec;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
pub use folder::{DEFAULT_FOLDER, join_files};
use folder::{GOLDEN, TESTBENCH};
pub use library::{TaskLibrary, TaskSources};
pub use spec::{Split, TaskKind, TaskSpec};

use crate::error::bad_input;
use crate::mutant::Digest;
use crate::verilog::formal::terms::Terms;
use crate::verilog::sanitise::Sanitised;
use crate::verilog::{Boundary, PortRole};

/// This limit applies to a task's files, and to the player's edited copies.
pub const MAX_FILE_BYTES: usize = 1 << 20;
/// This share of all designs is in the test set.
const TEST_SHARE: f64 = 0.2;

/// Returns `text` without a byte-order mark, and with `\n` at the end of every line.
pub fn normalise_lines(text: &str) -> String {
    encoding_rs::UTF_8.decode_with_bom_removal(text.as_bytes()).0.lines().flat_map(|line| [line, "\n"]).collect()
}

#[derive(Debug, Clone, Default)]
pub struct TaskCode {
    pub buggy: String,
    pub golden: String,
    pub testbench: String,
    /// A testbench that solves a `write_test` task.
    pub solution: Option<String>,
    /// The task's own testbench may instantiate these modules. The player can neither see nor use them.
    pub hidden: Option<String>,
    /// A player's test has to fail these designs, as it has to fail the `buggy` one.
    pub mutants: Vec<String>,
    /// A player's test has to pass these designs, which are correct but built otherwise.
    pub alternatives: Vec<String>,
}

#[derive(Debug)]
pub struct Task {
    pub spec: TaskSpec,
    pub code: TaskCode,
    /// The sanitised form of the golden design.
    pub(super) reference: Arc<Sanitised>,
    /// The sanitised form of the testbench with its hidden part, which grades a repair.
    pub(super) grader: Arc<Sanitised>,
    /// The design's module that the testbench instantiates.
    pub(super) top: String,
    pub(super) terms: Terms,
    boundary: OnceLock<Option<Boundary>>,
}

impl Task {
    pub(super) fn new(spec: TaskSpec, code: TaskCode) -> Result<Self> {
        if [&code.buggy, &code.golden, &code.testbench].iter().any(|text| text.len() > MAX_FILE_BYTES) {
            let limit = MAX_FILE_BYTES >> 20;
            return Err(bad_input!("a file is larger than {limit} MB; make the task from a part of the design"));
        }
        if spec.timeout.is_some_and(|seconds| !(0.01..=3600.0).contains(&seconds)) {
            return Err(bad_input!("`timeout` has to be between 0.01 and 3600 seconds"));
        }
        let sanitise = |name: &str, text: &str| {
            Sanitised::of(text)
                .map(Arc::new)
                .map_err(|breach| bad_input!("{name}.v:{}: {}", breach.line, breach.message))
        };
        let testbench = format!("{}{}", code.testbench, code.hidden.as_deref().unwrap_or_default());
        let (reference, grader) = (sanitise(GOLDEN, &code.golden)?, sanitise(TESTBENCH, &testbench)?);
        let tested = || reference.modules().map(|(_, name)| name).filter(|name| grader.uses(name));
        let top = tested().find(|name| !reference.uses(name)).or_else(|| tested().next()).map(str::to_owned);
        let top = top.ok_or_else(|| bad_input!("{TESTBENCH}.v instantiates no module of {GOLDEN}.v"))?;
        let terms = Terms::parse(&spec.compare_when, &spec.assume).map_err(|problem| bad_input!("{problem}"))?;
        let task = Self { spec, code, reference, grader, top, terms, boundary: OnceLock::new() };
        task.check_terms()?;
        Ok(task)
    }

    /// The terms have to speak of ports, since a player's design has nothing else in common with the reference.
    fn check_terms(&self) -> Result<()> {
        let role = |name: &String| self.boundary()?.ports.iter().find(|(port, _)| port == name).map(|(_, role)| *role);
        let Terms { compare_when, assume } = &self.terms;
        if let Some(name) = compare_when.keys().find(|name| role(name) != Some(PortRole::Output)) {
            return Err(bad_input!("`compare_when` names `{name}`, which is no output of {}", self.top));
        }
        match compare_when.values().chain(assume).flat_map(|rule| &rule.names).find(|name| role(name).is_none()) {
            Some(name) => {
                Err(bad_input!("`compare_when` and `assume` may only read ports, and {} has no `{name}`", self.top))
            }
            None => Ok(()),
        }
    }

    pub fn name(&self) -> &str {
        &self.spec.name
    }

    pub fn description(&self) -> String {
        format!("{}\n\n{}", self.spec.description, self.spec.symptom).trim_end().to_owned()
    }

    pub(super) fn boundary(&self) -> Option<&Boundary> {
        self.boundary.get_or_init(|| self.reference.boundary(&self.top, Some(&self.grader))).as_ref()
    }

    pub fn design_name(&self) -> &str {
        self.spec.design.as_deref().unwrap_or(&self.top)
    }

    /// The side depends on the design's name alone, so it stays the same however a set grows.
    pub fn split(&self) -> Split {
        if Digest::of(self.design_name()).fraction() < TEST_SHARE { Split::Test } else { Split::Train }
    }

    /// Returns the design that a player starts with.
    pub fn design(&self) -> String {
        match self.spec.kind {
            TaskKind::Repair => self.code.buggy.clone(),
            TaskKind::WriteTest if self.spec.hide_reference => {
                let header = self.boundary().map_or(format!("module {};\n", self.top), |found| found.header.clone());
                header + "    // The rest is hidden.\nendmodule\n"
            }
            TaskKind::WriteTest => self.code.golden.clone(),
        }
    }

    /// Whether the tools' messages could quote code that the player may not see.
    pub(super) fn has_secrets(&self) -> bool {
        self.spec.hide_reference || self.code.hidden.is_some()
    }

    /// Returns the designs that a player's test has to fail.
    pub(super) fn bugs(&self) -> impl Iterator<Item = &String> {
        [&self.code.buggy].into_iter().chain(&self.code.mutants)
    }

    pub(super) fn timeout(&self) -> Duration {
        Duration::from_secs_f64(self.spec.timeout.unwrap_or(5.0))
    }

    /// The digest changes when either design or the testbench does.
    pub fn digest(&self) -> Digest {
        Digest::of(&self.code.buggy).and(&self.code.golden).and(&self.code.testbench)
    }

    /// Returns the reference answer as a diff, after its caption. A `write_test` task that has none shows its bugs.
    pub fn answer(&self) -> (&'static str, String) {
        let TaskCode { buggy, golden, testbench, solution, .. } = &self.code;
        let diff = |from: &String, to: &String| {
            similar::TextDiff::from_lines(from, to).unified_diff().context_radius(1).to_string()
        };
        match (self.spec.kind, solution) {
            (TaskKind::WriteTest, Some(solution)) => ("The reference test.", diff(testbench, solution)),
            _ if self.spec.hide_reference => ("This task keeps its reference hidden.", String::new()),
            (TaskKind::Repair, _) => ("The reference repair.", diff(buggy, golden)),
            (TaskKind::WriteTest, None) => {
                ("What the test was to catch.", self.bugs().map(|bug| diff(golden, bug)).collect())
            }
        }
    }
}

#[cfg(test)]
impl Task {
    pub fn of_texts(design: &str, testbench: &str) -> Self {
        let code = TaskCode {
            buggy: design.into(),
            golden: design.into(),
            testbench: testbench.into(),
            ..TaskCode::default()
        };
        Self::new(TaskSpec::default(), code).unwrap()
    }
}
