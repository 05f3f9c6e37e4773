//! `bitmoth tasks`.

use std::collections::HashSet;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::exit::Exit;
use super::{FilterArguments, open_project, print, read_status, say, warn};
use crate::campaign::Filter;
use crate::error::{KnownError, bad_input};
use crate::play::make::campaign::{self, Generator};
use crate::play::make::{Made, derived, import, try_mutants, validate};
use crate::play::scores::Scores;
use crate::play::{DEFAULT_FOLDER, Task, TaskKind, TaskLibrary, TaskSources, ToolRunner, Toolset, points};
use crate::pool::Pool;
use crate::tools::process::signals::StopSignals;
use crate::tools::text::{counted, plain};
use crate::tools::{ICARUS, Simulator};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

impl Arguments {
    pub fn reads_project(&self) -> bool {
        matches!(self.command, Command::Generate(Generate { from_tasks: false, .. }))
    }
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// List the tasks, with your best score on each
    List(TaskSources),
    /// Prove with the real tools that each buggy design and mutant loses reward, and each reference earns all of it
    Check {
        /// Tasks' names, or folders of tasks [default: every task]
        #[arg(value_name = "TASK")]
        names: Vec<String>,
        /// How many mutants of each reference are handed in as repairs
        #[arg(long, value_name = "N", default_value_t = 3)]
        mutants: usize,
        #[command(flatten)]
        task_sources: TaskSources,
        #[command(flatten)]
        runner: RunnerArguments,
    },
    /// Make tasks of VerilogEval's problems, or of buggy designs that lie beside their correct twins
    Import {
        /// The folder that has them, at any depth
        folder: PathBuf,
        /// The folder to put the tasks in
        #[arg(long, short, value_name = "DIR", default_value = DEFAULT_FOLDER)]
        output: PathBuf,
        /// How many tools run at once [default: every core]
        #[arg(long, short, value_name = "N")]
        jobs: Option<NonZeroUsize>,
    },
    /// Make tasks of this project's mutants: "find the bug" of a killed one, "write the test" of a survivor
    Generate(Generate),
}

#[derive(Debug, clap::Args)]
struct Generate {
    /// Only these mutants
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// The folder to put them in [default: bitmoth-tasks, beside the config]
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Put new bugs into the references of the tasks at hand, in place of using this project's campaign
    #[arg(long, conflicts_with_all = ["ids", "files", "modules", "types"])]
    from_tasks: bool,
    /// The most tasks of each kind, for each design
    #[arg(long, value_name = "N", default_value = "10")]
    count: NonZeroUsize,
    /// Only tasks of this kind
    #[arg(long, value_enum)]
    kind: Option<TaskKind>,
    #[command(flatten)]
    filter: FilterArguments,
    #[command(flatten)]
    task_sources: TaskSources,
    #[command(flatten)]
    runner: RunnerArguments,
}

#[derive(Debug, Clone, Copy, clap::Args)]
pub struct RunnerArguments {
    /// The simulator, for tasks that name none. Icarus answers sooner
    #[arg(long, value_enum, default_value = "verilator")]
    pub simulator: Simulator,
    /// How many tools run at once [default: every core]
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
}

impl RunnerArguments {
    fn pool(self) -> Pool {
        Pool::new(self.jobs.map(usize::from))
    }

    pub fn runner(self) -> ToolRunner {
        ToolRunner::new(self.simulator, self.pool())
    }
}

pub fn open_library(task_sources: &TaskSources) -> Result<TaskLibrary> {
    TaskLibrary::load(task_sources)
        .inspect(|library| library.problems.iter().for_each(|problem| warn(plain(problem.as_bytes()))))
}

/// Finds the tools that the rewards will rest on, and warns if they will be lower than elsewhere.
pub async fn find_tools(runner: &ToolRunner, library: &TaskLibrary) -> Result<Toolset> {
    let (tools, warning) = Toolset::find(runner, library).await?;
    warning.into_iter().for_each(warn);
    Ok(tools)
}

fn print_line(line: &str) -> Result<()> {
    print(|out| writeln!(out, "{}", plain(line.as_bytes())))
}

pub async fn main(Arguments { command }: Arguments, place: &Path) -> Result<Exit> {
    let mut signals = StopSignals::listen()?;
    let work = async {
        match command {
            Command::List(task_sources) => list(&task_sources),
            Command::Check { names, mutants, task_sources, runner } => {
                check_all(names, mutants, task_sources, runner).await
            }
            Command::Import { folder, output, jobs } => import_all(&folder, &output, jobs).await,
            Command::Generate(arguments) if arguments.from_tasks => generate_from_tasks(arguments).await,
            Command::Generate(arguments) => generate(arguments, place).await,
        }
    };
    tokio::select! {
        result = work => result,
        () = signals.next() => Err(KnownError::Interrupted.into()),
    }
}

fn list(task_sources: &TaskSources) -> Result<Exit> {
    let library = open_library(task_sources)?;
    let scores = Scores::read().inspect_err(|error| warn(error)).unwrap_or_default();
    let width = library.tasks.iter().map(|task| task.name().len()).max().unwrap_or(0);
    for task in &library.tasks {
        let best = scores.best(task.name()).map(|best| format!("best {}", points(best))).unwrap_or_default();
        let (name, spec) = (task.name(), &task.spec);
        print_line(format!("{name:width$}  {:6}  {:14}  {best}", spec.difficulty, spec.kind.describe()).trim_end())?;
    }
    Ok(Exit::Done)
}

async fn check_all(
    names: Vec<String>,
    mutants: usize,
    mut task_sources: TaskSources,
    arguments: RunnerArguments,
) -> Result<Exit> {
    let (folders, names): (Vec<_>, Vec<_>) = names.into_iter().partition(|name| Path::new(name).is_dir());
    task_sources.no_bundled |= !folders.is_empty() && names.is_empty();
    let given = TaskSources::only(folders.into_iter().map(PathBuf::from).collect());
    task_sources.folders.extend(given.folders.iter().cloned());
    let (library, runner) = (TaskLibrary::load(&task_sources)?, arguments.runner());
    let named = names.iter().map(|name| library.find(name)).collect::<Result<Vec<_>>>()?;
    let TaskLibrary { mut tasks, problems } = match (named.is_empty(), given.folders.is_empty()) {
        (true, _) => library,
        (false, true) => TaskLibrary::default(),
        (false, false) => TaskLibrary::load(&given)?,
    };
    for task in named {
        if tasks.iter().all(|other| other.name() != task.name()) {
            tasks.push(task);
        }
    }
    problems.iter().try_for_each(|problem| print_line(&format!("broken  {problem}")))?;
    let mut checks = stream::iter(&tasks)
        .map(|task| async { (task.name(), check(&runner, task, mutants).await) })
        .buffered(arguments.pool().size());
    let mut broken = problems.len();
    while let Some((name, checked)) = checks.next().await {
        print_line(&match checked?.inspect_err(|_| broken += 1) {
            Ok(findings) => format!("ok      {name}: {findings}"),
            Err(cause) => format!("broken  {name}: {cause}"),
        })?;
    }
    say(format_args!("{}, {broken} broken", counted(tasks.len() + problems.len(), "task")));
    Ok(if broken > 0 { Exit::Finding } else { Exit::Done })
}

async fn check(runner: &ToolRunner, task: &Arc<Task>, mutants: usize) -> Result<Result<String, String>> {
    let valid = match validate(runner, task).await? {
        Ok(valid) => valid,
        Err(cause) => return Ok(Err(cause)),
    };
    let answer = if valid.has_answer { "its reference 1.00" } else { "has no reference" };
    let findings = format!("it starts at {}, and {answer}", points(valid.start_reward));
    if mutants == 0 || task.spec.kind != TaskKind::Repair {
        return Ok(Ok(findings));
    }
    Ok(try_mutants(runner, task, mutants).await?.map(|tally| format!("{findings}; {tally}")))
}

/// Writes a task that was `made` into `folder`, or says why there is none of `origin`. Returns whether there is one.
/// Nothing is made for a task that exists, since it may have been edited.
fn keep(made: Option<Made>, origin: impl std::fmt::Display, folder: &Path) -> Result<bool> {
    match &made {
        Some(Ok(task)) => print_line(&format!("{:14}  {}", task.spec.kind.describe(), task.write(folder)?.display()))?,
        Some(Err(cause)) => say(plain(format!("passed over {origin}: {cause}").as_bytes())),
        None => {}
    }
    Ok(made.is_none_or(|made| made.is_ok()))
}

fn conclude(made: usize, folder: &Path) -> Exit {
    say(format_args!("{} in {1}; play them with `bitmoth play --tasks {1}`", counted(made, "task"), folder.display()));
    if made == 0 { Exit::Failed } else { Exit::Done }
}

async fn import_all(folder: &Path, output: &Path, jobs: Option<NonZeroUsize>) -> Result<Exit> {
    let (problems, runner) = (import::problems(folder)?, RunnerArguments { simulator: ICARUS, jobs }.runner());
    let import = async |problem: &import::Problem| match Task::is_in(output, &problem.spec.name) {
        true => Ok(None),
        false => problem.import(&runner).await.map(Some),
    };
    let mut results = stream::iter(&problems)
        .map(|problem| async move { (problem, import(problem).await) })
        .buffered(2 * runner.pool.size());
    let mut made = 0;
    while let Some((problem, result)) = results.next().await {
        made += usize::from(keep(result?, problem.path.display(), output)?);
    }
    say(format_args!("took {made} of {}", counted(problems.len(), "problem")));
    Ok(conclude(made, output))
}

async fn generate_from_tasks(Generate { output, count, kind, task_sources, runner, .. }: Generate) -> Result<Exit> {
    let (mut sources, runner) = (open_library(&task_sources)?.tasks, runner.runner());
    let (folder, mut designs, mut made) = (output.unwrap_or(DEFAULT_FOLDER.into()), HashSet::new(), 0);
    sources.retain(|task| {
        task.spec.kind == TaskKind::Repair && designs.insert((task.design_name().to_owned(), task.code.golden.clone()))
    });
    for source in &sources {
        if let Err(cause) = validate(&runner, source).await? {
            keep(Some(Err(cause)), source.name(), &folder)?;
            continue;
        }
        for own in
            [TaskKind::Repair, TaskKind::WriteTest].into_iter().filter(|own| kind.is_none_or(|kind| kind == *own))
        {
            let (mut tasks, enough) =
                (std::pin::pin!(derived::tasks(&runner, source, own, &folder)), made + count.get());
            while made < enough
                && let Some((id, task)) = tasks.try_next().await?
            {
                made += usize::from(keep(task, format_args!("{id} of {}", source.name()), &folder)?);
            }
        }
    }
    Ok(conclude(made, &folder))
}

async fn generate(
    Generate { ids, output, count, kind, filter, runner, task_sources, .. }: Generate,
    place: &Path,
) -> Result<Exit> {
    if !task_sources.folders.is_empty() || task_sources.no_bundled || task_sources.split.is_some() {
        return Err(bad_input!("--tasks, --no-bundled and --split choose the tasks for --from-tasks; add that flag"));
    }
    let project = open_project(place)?;
    let (status, filter) = (read_status(&project)?, Filter::from(filter));
    let wanted = filter.compile(Some(&project.config))?;
    let mut statuses = ids.iter().map(|id| status.find(id)).collect::<Result<Vec<_>>>()?;
    if ids.is_empty() {
        statuses.extend(status.entries.iter().filter(|entry| wanted(&entry.mutant)));
        // The order of ids is unrelated to the design, so the first few are a fair sample.
        statuses.sort_by_key(|entry| entry.mutant.id);
    }
    let with_kind = statuses.into_iter().filter_map(|entry| Some((entry, campaign::kind_of(entry)?)));
    let candidates: Vec<_> = with_kind.filter(|(_, own)| kind.is_none_or(|kind| kind == *own)).collect();
    if candidates.is_empty() {
        return Err(bad_input!(
            "no mutant asked for is killed, or a survivor without a waiver; `bitmoth run` gives them their verdicts"
        ));
    }
    let folder = output.unwrap_or_else(|| project.config.folder.join(DEFAULT_FOLDER));
    let runner = runner.runner();
    let generator = Generator::new(&project, &runner).await?;
    let survivors = Vec::from_iter(status.entries.iter().filter(|entry| entry.is_missed() && wanted(&entry.mutant)));
    let (mut remaining, mut made) = ([count.get().max(ids.len()); 2], 0);
    for (entry, kind) in candidates {
        if remaining[kind as usize] == 0 {
            continue;
        }
        let task = match Task::is_in(&folder, &campaign::name(entry, kind)) {
            true => None,
            false => Some(generator.make(entry, kind, &survivors).await?),
        };
        if keep(task, entry.mutant.id, &folder)? {
            remaining[kind as usize] -= 1;
            made += 1;
        }
    }
    Ok(conclude(made, &folder))
}
