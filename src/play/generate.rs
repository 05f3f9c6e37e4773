//! Turns a campaign's mutants into tasks, and keeps those that pass validation.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio_util::sync::CancellationToken;

use super::runner::ToolRunner;
use super::task::{self, Task, TaskKind, TaskSpec};
use super::validate::validate;
use crate::campaign::{MutantStatus, Project};
use crate::config::TestFlow;
use crate::error::bad_input;
use crate::mutant::{Mutant, Verdict};
use crate::store::{MARK, atomic};
use crate::tools::process::{End, Invocation, Limits};
use crate::tools::{Compilation, Simulator, text};
use crate::verilog::{self, sanitise};

/// Tasks are written to this folder and read from it, unless the user names another.
pub const DEFAULT_FOLDER: &str = "bitmoth-tasks";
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
        let mut flat = String::from_utf8_lossy(&fs::read(output).unwrap_or_default()).replace('\u{feff}', "");
        sanitise::translate_comments(&flat).into_iter().rev().for_each(|(comment, _)| flat.replace_range(comment, ""));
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
    template: Task,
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
        let spec = TaskSpec {
            format: task::FORMAT,
            simulator: Some(simulator),
            timeout: Some(600.0),
            allow_reference_warnings: true,
            ..TaskSpec::default()
        };
        let mut task =
            Task::new(spec, golden.clone(), golden, testbench).map_err(|error| unsuitable(error.to_string()))?;
        if let Some(breach) = super::rules::in_design(&task.reference, &task) {
            let line = task.golden.lines().nth(breach.line as usize - 1).unwrap_or_default();
            return Err(unsuitable(format!("{} (`{}`)", breach.message, text::excerpt(line))));
        }
        let started = std::time::Instant::now();
        let run = runner.simulate_reference(&task).await?;
        let last = run.simulation.as_ref().unwrap_or(&run.build);
        if last.end != End::Exited(0) {
            return Err(unsuitable(format!("as two files it does not pass:\n{}", text::tail(&last.output, 5))));
        }
        task.spec.expected_sim_output = task::rows(run.simulation_output());
        if task.spec.expected_sim_output.is_empty() {
            return Err(unsuitable("its testbench prints nothing when it passes".to_owned()));
        }
        task.spec.timeout = Some((4.0 * started.elapsed().as_secs_f64()).ceil().clamp(5.0, 3600.0));
        Ok(Self { sources, runner, template: task })
    }

    /// Makes a task of a mutant. The inner error says why the mutant is unsuitable.
    pub async fn make(&self, status: &MutantStatus, kind: TaskKind) -> Result<Result<Arc<Task>, String>> {
        let (mutant, template) = (&status.mutant, &self.template);
        let buggy = match self.sources.flatten(Some(mutant)).await? {
            Ok((buggy, _)) if buggy == template.golden => {
                return Ok(Err("it lies in a header, or in code that is switched off".to_owned()));
            }
            Ok((buggy, _)) => buggy,
            Err(cause) => return Ok(Err(cause)),
        };
        let (summary, description) = (mutant.summary(), &mutant.description);
        let (top, module) = (&template.top, mutant.module.as_deref().unwrap_or(mutant.source.file_name()));
        let mut spec =
            TaskSpec { name: name(status, kind), kind, bug_type: mutant.kind.to_string(), ..template.spec.clone() };
        let line = template.golden.lines().zip(buggy.lines()).take_while(|(golden, buggy)| golden == buggy).count() + 1;
        (spec.difficulty, spec.description, spec.hint) = match kind {
            TaskKind::Repair => (
                if template.golden.lines().count() > 400 { "hard" } else { "medium" }.to_owned(),
                format!(
                    "{top} passed its testbench until one bug was put into it. The testbench and the comments say what it should do. Find the bug, and repair it."
                ),
                format!("Look in {module}, where {description}."),
            ),
            TaskKind::WriteTest => (
                "hard".to_owned(),
                format!(
                    "{top} is correct as it stands, but its testbench misses a bug at line {line}, in {module}: {summary}\n\n\
                     Change the testbench so that it still passes this design, and prints FAIL or calls $fatal when the bug is there. It may look only at ports."
                ),
                format!(
                    "With the bug, {description}. Which inputs make line {line} matter, and which output shows it?"
                ),
            ),
        };
        let task = Arc::new(Task::new(spec, buggy, template.golden.clone(), template.testbench.clone())?);
        Ok(validate(self.runner, &task).await?.map(|_| task))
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

/// Writes `task` into a new folder in `tasks_folder`, whole or not at all.
pub fn write(task: &Task, tasks_folder: &Path) -> Result<PathBuf> {
    let folder = tasks_folder.join(task.name());
    let attempt = || {
        if !tasks_folder.exists() {
            fs::create_dir_all(tasks_folder)?;
            // The mark keeps these copies of the design out of campaigns.
            fs::write(tasks_folder.join(MARK), "tasks\n")?;
            fs::write(tasks_folder.join("FUSESOC_IGNORE"), "")?;
        }
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(task::BUGGY_FILE), &task.buggy)?;
        fs::write(folder.join(task::GOLDEN_FILE), &task.golden)?;
        fs::write(folder.join(task::TESTBENCH_FILE), &task.testbench)?;
        // This file comes last, because a folder counts as a task as soon as the file exists.
        atomic::write_text(&folder.join(task::SPEC_FILE), &(serde_json::to_string_pretty(&task.spec)? + "\n"))
    };
    attempt().with_context(|| format!("cannot write the task {}", folder.display()))?;
    Ok(folder)
}

pub fn exists(tasks_folder: &Path, name: &str) -> bool {
    tasks_folder.join(name).join(task::SPEC_FILE).exists()
}
