//! Turns a campaign's mutants into tasks, and keeps those that pass validation.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::{
    HIDDEN_BUGS, Made, ONE_BUG, calibrate, can_be_caught, describe_unknown_bug, difficulty_of, hidden_test_task,
    new_task, validated, without_translate_comments,
};
use crate::campaign::{MutantStatus, Project};
use crate::config::TestFlow;
use crate::error::bad_input;
use crate::mutant::{Mutant, Verdict};
use crate::play::task::{self, TaskCode, TaskSpec};
use crate::play::{Task, TaskKind, ToolRunner};
use crate::tools::process::{End, Invocation, Limits};
use crate::tools::{Compilation, Simulator, text};
use crate::verilog;

/// At most this many other survivors are tried as further bugs of a `write_test` task.
const MOST_COMPANIONS: usize = 3 * HIDDEN_BUGS;
/// This word separates the design from the testbench while they are preprocessed together.
const DIVIDER: &str = "bitmoth_testbench_follows";

/// Returns the kind of task that a mutant can become, if any.
pub fn kind_of(status: &MutantStatus) -> Option<TaskKind> {
    match status.verdict() {
        Verdict::Killed => Some(TaskKind::Repair),
        _ => status.is_missed().then_some(TaskKind::WriteTest),
    }
}

/// The source files from which tasks are made. Each list is in compile order.
struct ProjectSources<'g> {
    project: &'g Project,
    simulator: Simulator,
    design_files: Vec<String>,
    testbench_files: Vec<String>,
}

impl ProjectSources<'_> {
    /// Preprocesses the design, with `mutant` applied, and the testbench into one self-contained file each.
    async fn flatten(&self, mutant: Option<&Mutant>) -> Result<Result<(String, String), String>> {
        let (config, folder) = (&self.project.config, crate::tools::scratch()?);
        let path = |name: &String| config.root.join(name);
        let (divider, mutated) = (folder.path().join("divider.v"), folder.path().join("mutated.sv"));
        fs::write(&divider, format!("\n{DIVIDER}\n"))?;
        fs::write(&mutated, mutant.map(Mutant::apply).unwrap_or_default())?;
        let is_mutated = |name: &String| mutant.is_some_and(|mutant| mutant.source.path() == name);
        let design = self.design_files.iter().map(|name| if is_mutated(name) { mutated.clone() } else { path(name) });
        let paths = design.chain([divider]).chain(self.testbench_files.iter().map(path));
        let files = paths.map(|path| path.to_string_lossy().into_owned()).collect();
        let compilation = Compilation { files, ..self.project.compilation(&config.compile_order(), Path::new("")) };
        let output = folder.path().join("flat.v");
        let command = self.simulator.preprocessing(&compilation, &output);
        let limits = Limits::flat(Duration::from_secs(120));
        let job = Invocation { command: &command, folder: &config.root, environment: &[], limits };
        let ran = job.run(&CancellationToken::new(), |_| {}).await?;
        let flat =
            without_translate_comments(text::owned(fs::read(output).unwrap_or_default()).replace('\u{feff}', ""));
        let squeeze_blank_lines = |part: &str| {
            let mut lines: Vec<_> = part.trim().lines().map(str::trim_end).collect();
            lines.dedup_by(|later, earlier| later.is_empty() && earlier.is_empty());
            task::normalise_lines(&lines.join("\n"))
        };
        let parts = flat.split_once(DIVIDER).filter(|_| ran.end == End::Exited(0));
        Ok(parts
            .map(|(design, testbench)| (squeeze_blank_lines(design), squeeze_blank_lines(testbench)))
            .ok_or_else(|| format!("it cannot be preprocessed: {}", text::excerpt(&text::plain(&ran.output)))))
    }
}

pub struct Generator<'g> {
    sources: ProjectSources<'g>,
    runner: &'g ToolRunner,
    /// A task that holds the unchanged design and its testbench. Every generated task starts as a copy of it.
    template: Arc<Task>,
}

impl<'g> Generator<'g> {
    /// Fails if no mutant of `project` could make a task.
    pub async fn new(project: &'g Project, runner: &'g ToolRunner) -> Result<Self> {
        let config = &project.config;
        if config.testbenches.is_empty() {
            return Err(bad_input!("a task needs a testbench in Verilog; name its files in `testbench_files`"));
        }
        let simulator =
            if let TestFlow::Simulator { simulator, .. } = config.flow { simulator } else { runner.simulator };
        simulator.tool.require()?;
        let files = config.compile_order().into_iter().filter(|name| !verilog::is_header(name));
        let (testbench_files, design_files) = files.partition(|name| config.testbenches.contains(name));
        let sources = ProjectSources { project, simulator, design_files, testbench_files };
        let unsuitable = |cause: String| bad_input!("this design makes no task: {cause}");
        let (golden, testbench) = sources.flatten(None).await?.map_err(unsuitable)?;
        let code = TaskCode { buggy: golden.clone(), golden, testbench, ..TaskCode::default() };
        let spec = TaskSpec { simulator: Some(simulator), timeout: Some(600.0), ..TaskSpec::default() };
        let plain = calibrate(runner, spec, code).await?.map_err(unsuitable)?;
        let spec = TaskSpec { description: describe_unknown_bug(&plain.top), ..plain.spec.clone() };
        let with_terms = TaskSpec {
            compare_when: config
                .terms
                .compare_when
                .iter()
                .map(|(output, when)| (output.clone(), when.text.clone()))
                .collect(),
            assume: config.terms.assume.iter().map(|rule| rule.text.clone()).collect(),
            ..spec.clone()
        };
        // The config's terms may speak of more than the ports, which a task's cannot.
        let template = new_task(with_terms, plain.code.clone()).or_else(|_| new_task(spec, plain.code.clone()));
        Ok(Self { sources, runner, template: template.map_err(unsuitable)? })
    }

    async fn design_with(&self, mutant: &Mutant) -> Result<Result<String, String>> {
        let buggy = self.sources.flatten(Some(mutant)).await?.map(|(buggy, _)| buggy);
        let unchanged = || "it lies in a header, or in code that is switched off".to_owned();
        Ok(buggy.and_then(|buggy| (buggy != self.template.code.golden).then_some(buggy).ok_or_else(unchanged)))
    }

    /// Makes a task of a mutant. A `write_test` task also hides some of the other `survivors`.
    pub async fn make(&self, status: &MutantStatus, kind: TaskKind, survivors: &[&MutantStatus]) -> Result<Made> {
        let (mutant, template, runner) = (&status.mutant, &self.template, self.runner);
        let buggy = match self.design_with(mutant).await? {
            Ok(buggy) => buggy,
            Err(cause) => return Ok(Err(cause)),
        };
        if kind == TaskKind::WriteTest {
            if !can_be_caught(runner, template, &buggy).await? {
                return Ok(Err("no difference was found at the ports".to_owned()));
            }
            let mut others =
                Vec::from_iter(survivors.iter().map(|other| &other.mutant).filter(|other| other.id != mutant.id));
            others.sort_by_cached_key(|other| crate::mutant::Digest::of(format!("{} {}", mutant.id, other.id)));
            let mut bugs = vec![buggy];
            for other in others.into_iter().take(MOST_COMPANIONS) {
                if bugs.len() < HIDDEN_BUGS
                    && let Ok(design) = self.design_with(other).await?
                    && can_be_caught(runner, template, &design).await?
                {
                    bugs.push(design);
                }
            }
            return hidden_test_task(runner, template, name(status, kind), bugs, template.code.testbench.clone()).await;
        }
        let module = mutant.module.as_deref().unwrap_or(mutant.source.file_name());
        let spec = TaskSpec {
            name: name(status, kind),
            symptom: ONE_BUG.to_owned(),
            difficulty: difficulty_of(&buggy),
            bug_type: mutant.kind.to_string(),
            hint: format!("Look in {module}, where {}.", mutant.description),
            ..template.spec.clone()
        };
        validated(runner, new_task(spec, TaskCode { buggy, ..template.code.clone() })).await
    }
}

pub fn name(status: &MutantStatus, kind: TaskKind) -> String {
    let module = status.mutant.module.as_deref().unwrap_or("design");
    let module = module.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    match kind {
        // The task's name must not give away where the bug is.
        TaskKind::Repair => format!("find_{}", status.mutant.id),
        TaskKind::WriteTest => format!("test_{module}_{}", status.mutant.id),
    }
}
