//! Takes from the folder of each formal task all that Yosys needs to build its model again.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use crate::campaign::exec::{Attempt, Executor, StepRecord, limits};
use crate::campaign::sandbox::{Footprint, Places};
use crate::config::normalise;
use crate::mutant::{Failure, Mutant, Outcome, Source};
use crate::prover::Prover;
use crate::prover::bench::{Bench, BenchFile};
use crate::store::source;
use crate::tools::process::{Process, Trace};
use crate::tools::profiles::sby::{self, Mode, Task, TaskStatus};
use crate::tools::{quote, text};

pub struct TestBench {
    /// The step at this position runs the task.
    pub position: usize,
    pub bench: Bench,
    /// The task passes on the original, which one that expects to fail does not.
    pub passes: bool,
    /// Nothing in the task would notice assumptions that contradict each other.
    may_be_vacuous: bool,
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
        // A later task may have used the folder again, even one whose log has gone nowhere.
        let is_whole = |run: &StepRecord| {
            let reads_design = |own: &&Process| {
                own.programs.iter().any(|program| program.arguments.iter().any(|word| word == sby::FIRST_SCRIPT))
            };
            let processes = run.trace.iter().flat_map(|trace| &trace.processes).filter(reads_design);
            // A wrapper and the Yosys that it starts count as one.
            let is_outermost = |own: &&Process| {
                own.parent
                    .zip(run.trace.as_ref())
                    .is_none_or(|(parent, trace)| !reads_design(&&trace.processes[parent]))
            };
            processes.filter(is_outermost).count() <= run.evidence.parsed.tasks.len()
        };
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
            // A cover that is reached, or an assertion that fails, has shown a legal run.
            let passes = task.status == TaskStatus::Pass;
            let may_be_vacuous = passes && !task.checks_assumptions && bench.settings.mode != Mode::Cover;
            Some(Self { position: run.position, passes, may_be_vacuous, only_copied, bench })
        };
        tasks
            .clone()
            .filter(|(run, task)| run.evidence.is_formal() && has_own_folder(task) && is_whole(run))
            .filter_map(bench)
            .collect()
    }
}

/// Turns a `run` that has passed into a failure if the assumptions of one of its tasks, among these `benches`,
/// contradict each other unnoticed. The design in it has this `mutant`.
pub async fn check_assumptions(
    executor: &Executor,
    benches: &[TestBench],
    mutant: Option<&Mutant>,
    run: &mut StepRecord,
) -> Result<()> {
    let (prover, position) = (Prover { limit: limits::FOR_FORMAL_MODEL, cancel: &executor.cancel }, run.position);
    for TestBench { bench, .. } in benches.iter().filter(|own| own.position == position && own.may_be_vacuous) {
        if matches!(run.outcome, Outcome::Held(_)) && bench.has_contradiction(mutant, &prover).await? {
            run.outcome = Outcome::Failed(Failure::Contradiction(bench.task.clone()));
        }
    }
    Ok(())
}
