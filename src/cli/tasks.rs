//! `bitmoth tasks`.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Result;
use futures_util::{StreamExt, stream};

use super::exit::Exit;
use super::{FilterArguments, open_project, print, read_status, say, warn};
use crate::campaign::Filter;
use crate::error::{KnownError, bad_input};
use crate::play::generate::{self, Generator};
use crate::play::scores::Scores;
use crate::play::{TaskKind, TaskLibrary, TaskSources, ToolRunner, points, validate};
use crate::pool::Pool;
use crate::tools::Simulator;
use crate::tools::process::signals::StopSignals;
use crate::tools::text::{counted, plain};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

impl Arguments {
    pub fn reads_project(&self) -> bool {
        matches!(self.command, Command::Generate(_))
    }
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// List the tasks, with your best score on each
    List(TaskSources),
    /// Prove with the real tools that each buggy design loses reward, and each reference earns all of it
    Check {
        /// Tasks' names, or folders of tasks [default: every task]
        #[arg(value_name = "TASK")]
        names: Vec<String>,
        #[command(flatten)]
        task_sources: TaskSources,
        #[command(flatten)]
        runner: RunnerArguments,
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
    /// The most tasks of each kind
    #[arg(long, value_name = "N", default_value = "10")]
    count: NonZeroUsize,
    /// Only tasks of this kind
    #[arg(long, value_enum)]
    kind: Option<TaskKind>,
    #[command(flatten)]
    filter: FilterArguments,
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

fn print_line(line: &str) -> Result<()> {
    print(|out| writeln!(out, "{}", plain(line.as_bytes())))
}

pub async fn main(Arguments { command }: Arguments, place: &Path) -> Result<Exit> {
    let mut signals = StopSignals::listen()?;
    let work = async {
        match command {
            Command::List(task_sources) => list(&task_sources),
            Command::Check { names, task_sources, runner } => check_all(names, task_sources, runner).await,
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

async fn check_all(names: Vec<String>, mut task_sources: TaskSources, arguments: RunnerArguments) -> Result<Exit> {
    let (folders, names): (Vec<_>, Vec<_>) = names.into_iter().partition(|name| Path::new(name).is_dir());
    task_sources.no_bundled |= !folders.is_empty() && names.is_empty();
    let given = TaskSources { folders: folders.into_iter().map(PathBuf::from).collect(), no_bundled: true };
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
        .map(|task| async { (task.name(), validate(&runner, task).await) })
        .buffered(arguments.pool().size());
    let mut broken = problems.len();
    while let Some((name, checked)) = checks.next().await {
        print_line(&match checked?.inspect_err(|_| broken += 1) {
            Ok(valid) => {
                let answer = if valid.has_answer { "its reference 1.00" } else { "has no reference" };
                format!("ok      {name}: it starts at {}, and {answer}", points(valid.start_reward))
            }
            Err(cause) => format!("broken  {name}: {cause}"),
        })?;
    }
    say(format_args!("{}, {broken} broken", counted(tasks.len() + problems.len(), "task")));
    Ok(if broken > 0 { Exit::Finding } else { Exit::Done })
}

async fn generate(Generate { ids, output, count, kind, filter, runner }: Generate, place: &Path) -> Result<Exit> {
    let project = open_project(place)?;
    let (status, filter) = (read_status(&project)?, Filter::from(filter));
    let wanted = filter.compile(Some(&project.config))?;
    let mut statuses = ids.iter().map(|id| status.find(id)).collect::<Result<Vec<_>>>()?;
    if ids.is_empty() {
        statuses.extend(status.entries.iter().filter(|entry| wanted(&entry.mutant)));
        // The order of ids is unrelated to the design, so the first few are a fair sample.
        statuses.sort_by_key(|entry| entry.mutant.id);
    }
    let with_kind = statuses.into_iter().filter_map(|entry| Some((entry, generate::kind_of(entry)?)));
    let candidates: Vec<_> = with_kind.filter(|(_, own)| kind.is_none_or(|kind| kind == *own)).collect();
    if candidates.is_empty() {
        return Err(bad_input!(
            "no mutant asked for is killed, or a survivor without a waiver; `bitmoth run` gives them their verdicts"
        ));
    }
    let folder = output.unwrap_or_else(|| project.config.folder.join(generate::DEFAULT_FOLDER));
    let runner = runner.runner();
    let generator = Generator::new(&project, &runner).await?;
    let (mut remaining, mut made) = ([count.get().max(ids.len()); 2], 0);
    for (entry, kind) in candidates {
        if remaining[kind as usize] == 0 {
            continue;
        }
        // An existing task may have been edited, so it is not overwritten.
        if !generate::exists(&folder, &generate::name(entry, kind)) {
            match generator.make(entry, kind).await? {
                Ok(task) => {
                    print_line(&format!("{:14}  {}", kind.describe(), generate::write(&task, &folder)?.display()))?
                }
                Err(cause) => {
                    say(plain(format!("passed over {}: {cause}", entry.mutant.id).as_bytes()));
                    continue;
                }
            }
        }
        remaining[kind as usize] -= 1;
        made += 1;
    }
    say(format_args!("{} in {1}; play them with `bitmoth play --tasks {1}`", counted(made, "task"), folder.display()));
    Ok(if made == 0 { Exit::Failed } else { Exit::Done })
}
