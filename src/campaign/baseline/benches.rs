//! Takes from the folder of each formal task all that Yosys needs to build its model again.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::first_run::FirstRun;
use super::run::NO_LEGAL_RUN;
use crate::campaign::exec::{Attempt, Executor, StepRecord, limits};
use crate::campaign::sandbox::{Footprint, Places};
use crate::config::normalise;
use crate::error::KnownError;
use crate::mutant::{Failure, Outcome, Source};
use crate::prover::Prover;
use crate::prover::bench::{Bench, BenchFile};
use crate::store::source;
use crate::tools::process::Trace;
use crate::tools::profiles::sby::{self, Task};
use crate::tools::{quote, text};

pub struct TestBench {
    /// The step at this position runs the task.
    pub position: usize,
    pub bench: Bench,
    /// The engine would notice assumptions that contradict each other.
    pub checks_assumptions: bool,
    /// Watching has shown that the step does nothing with these files but copy them for its tasks.
    pub only_copied: Vec<String>,
}

/// Returns the command that starts the Yosys with which a task in `folder` has read the design.
fn yosys_of(trace: &Trace, folder: &Path) -> Option<String> {
    let mut programs = trace.programs().filter(|program| normalise(&program.folder) == folder.join("src"));
    programs.find_map(|program| {
        let own = program.arguments.iter().position(|word| word == "-ql")?;
        let words = [program.path.to_str()?].into_iter().chain(program.arguments[..own].iter().map(String::as_str));
        Some(Vec::from_iter(words.map(quote)).join(" "))
    })
}

/// Returns the model of a `task`, whose folder has to be as the `run` has left it.
pub fn read(run: &StepRecord, task: &Task, places: &Places<'_>, is_original: impl Fn(&Path) -> bool) -> Option<Bench> {
    let (folder, read) = (task.folder.as_ref()?, |path: &Path| std::fs::read(path).map(text::owned).ok());
    let (log, copied) = (read(&folder.join(sby::LOG_FILE))?, folder.join("src"));
    let original_of = |copy: &Path| {
        let original =
            sby::copies(&log).find_map(|(from, to)| Some(normalise(&from.join(copy.strip_prefix(to).ok()?))))?;
        places.name_of(&original).filter(|name| is_original(name))
    };
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(&copied)
        .sort_by_file_name()
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file())
    {
        let (path, original) = (entry.path().strip_prefix(&copied).ok()?.to_owned(), original_of(entry.path()));
        let source =
            Source::new(original.as_ref().unwrap_or(&path).to_string_lossy(), source::read(entry.path()).ok()?);
        files.push(BenchFile { path, source: Arc::new(source), is_copy: original.is_some() });
    }
    let models = std::fs::read_dir(folder.join("model")).ok()?.flatten().map(|entry| entry.path());
    let scripts =
        models.filter_map(|path| Some((path.file_name()?.to_str()?.strip_suffix(".ys")?.to_owned(), read(&path)?)));
    let yosys =
        run.trace.as_ref().and_then(|trace| yosys_of(trace, folder)).or(sby::yosys_in(&log).map(str::to_owned))?;
    Bench::new(task.name.clone(), task.settings?, yosys, scripts.collect(), files)
}

impl TestBench {
    /// The sandbox has to be as the `attempt` has left it.
    pub(super) fn all(attempt: &Attempt, places: &Places<'_>, footprint: &Footprint) -> Vec<Self> {
        let tasks = attempt.steps.iter().flat_map(|run| run.evidence.parsed.tasks.iter().map(move |task| (run, task)));
        let has_own_folder = |task: &Task| tasks.clone().filter(|(_, other)| other.folder == task.folder).count() == 1;
        let bench = |(run, task): (&StepRecord, &Task)| {
            let bench = read(run, task, places, |name| !footprint.is_product(name))?;
            let is_only_copied = |name: &&str| {
                let path = places.root.join(name);
                let is_sby = |arguments: &[String]| arguments.iter().any(|word| word.ends_with(".sby"));
                run.trace.as_ref().is_some_and(|trace| {
                    let mut readers = trace
                        .processes
                        .iter()
                        .filter(|own| own.opened.iter().any(|(opened, _)| normalise(opened) == path));
                    readers.all(|reader| reader.programs.last().is_some_and(|program| is_sby(&program.arguments)))
                })
            };
            let only_copied = bench.originals().filter(is_only_copied).map(str::to_owned).collect();
            Some(Self { position: run.position, checks_assumptions: task.checks_assumptions, only_copied, bench })
        };
        tasks.clone().filter(|(run, task)| run.evidence.is_formal() && has_own_folder(task)).filter_map(bench).collect()
    }
}

/// Fails if the assumptions of a task contradict each other, where its own engine would not notice that.
pub(super) async fn require_legal_runs(executor: &Executor, first: &FirstRun) -> Result<()> {
    let prover = Prover { limit: limits::FOR_FORMAL_MODEL, cancel: &executor.cancel };
    for TestBench { bench, .. } in first.programs.benches.iter().filter(|own| !own.checks_assumptions) {
        if bench.has_contradiction(None, &prover).await? {
            let reason = Outcome::Failed(Failure::Contradiction(bench.task.clone())).describe("");
            let message = format!("the baseline fails: {reason}\n{NO_LEGAL_RUN}");
            return Err(KnownError::Baseline { message, log: first.attempt.log() }.into());
        }
    }
    Ok(())
}
