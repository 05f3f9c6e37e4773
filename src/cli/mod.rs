//! The command line: one file for each command.

mod audit;
mod bar;
mod boogie;
mod cluster;
mod demo;
mod diagnose;
mod doctor;
mod eval;
mod examples;
mod exit;
mod gate;
mod manual;
mod merge;
mod mutate;
mod open;
mod output;
mod play;
mod prep;
mod progress;
mod report;
mod run;
mod serve;
mod show;
mod suggest;
mod tasks;
mod waive;
mod worth;

use std::io::{self, BufWriter, StdoutLock, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, FromArgMatches, Parser, Subcommand};
use exit::Exit;

use crate::campaign::{Filter, Project, Status};
use crate::config::{self, ModelSettings};
use crate::error::bad_input;

/// Puts bugs into Verilog or SystemVerilog, and shows which of them your tests miss.
///
/// With no command, opens the workbench on the current folder.
#[derive(Debug, Parser)]
#[command(name = "bitmoth", version)]
struct Cli {
    /// The config to use in place of the current folder's. Results go beside it
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Open the workbench on a folder, a config file or a Boogie program
    Open(open::Arguments),
    /// Unpack the demo design and run a campaign on it
    Demo(demo::Arguments),
    /// Find the design and its tests, try them, and write the config
    Prep(prep::Arguments),
    /// Write mutations.json
    Mutate(mutate::Arguments),
    /// Judge the mutants that have no current verdict
    Run(run::Arguments),
    /// Add the results of shards to this project's
    Merge(merge::Arguments),
    /// Replay stored verdicts the plain way, to check them
    Audit(audit::Arguments),
    /// Work out why each survivor survived
    Diagnose(diagnose::Arguments),
    /// Print the results so far
    Report(report::Arguments),
    /// Print what each test catches and costs, and a small set that catches as much
    Tests(worth::Arguments),
    /// Print a mutant's diff and verdict, and how to reproduce it by hand
    Show(show::Arguments),
    /// Print a checked test that catches a survivor
    Suggest(suggest::Arguments),
    /// Record that a survivor needs no test, or a group, or by a rule all of a file, module or type
    Waive(waive::Arguments),
    /// Find the brittle proofs and the weak specifications of Boogie programs
    Boogie(boogie::Arguments),
    /// Repair a buggy design by hand, for a reward
    Play(play::Arguments),
    /// List, check, import or generate the tasks of Play
    Tasks(tasks::Arguments),
    /// Serve Play over OpenEnv and MCP, and as a web page
    Serve(serve::Arguments),
    /// Have a model play tasks, and report how it does
    Eval(eval::Arguments),
    /// List the tools that were found, and how to get the missing ones
    Doctor(doctor::Arguments),
    /// Print the script that completes bitmoth's arguments in a shell
    Completions(manual::Completions),
    /// Print the man page, or write one for each command
    Man(manual::Man),
    /// Print the JSON schema of the config, for editors
    Schema,
}

impl Command {
    /// Whether the command uses `--config`.
    fn takes_config(&self) -> bool {
        match self {
            Self::Open(arguments) => !arguments.names_project(),
            Self::Tasks(arguments) => arguments.reads_project(),
            Self::Demo(_) | Self::Boogie(_) | Self::Serve(_) => false,
            Self::Completions(_) | Self::Man(_) | Self::Schema => false,
            _ => true,
        }
    }
}

/// Each flag may be given several times.
#[derive(Debug, Default, Args)]
struct FilterArguments {
    /// Only mutants in files that match
    #[arg(long = "file", value_name = "GLOB")]
    files: Vec<String>,
    /// Only mutants in this module
    #[arg(long = "module", value_name = "NAME", value_delimiter = ',')]
    modules: Vec<String>,
    /// Only mutants of this type, such as `condition` or `reset`
    #[arg(long = "type", value_name = "NAME", value_delimiter = ',')]
    types: Vec<String>,
}

impl From<FilterArguments> for Filter {
    fn from(FilterArguments { files, modules, types }: FilterArguments) -> Self {
        Self { files, modules, types, ..Self::default() }
    }
}

pub fn main() -> ExitCode {
    let Cli { config, command } =
        Cli::from_arg_matches(&examples::command().get_matches()).unwrap_or_else(|error| error.exit());
    let project_path = config.clone().unwrap_or_else(|| PathBuf::from("."));
    let work = async {
        let command = command.unwrap_or(Command::Open(open::Arguments::default()));
        if config.is_some() && !command.takes_config() {
            return Err(bad_input!("--config has no effect on this command; leave it out"));
        }
        match command {
            Command::Open(arguments) => open::main(arguments, project_path).await,
            Command::Demo(arguments) => demo::main(arguments).await,
            Command::Prep(arguments) => prep::main(arguments, config).await,
            Command::Mutate(arguments) => mutate::main(arguments, &project_path).await,
            Command::Run(arguments) => run::main(arguments, project_path).await,
            Command::Merge(arguments) => merge::main(&arguments, &project_path),
            Command::Audit(arguments) => audit::main(arguments, &project_path).await,
            Command::Diagnose(arguments) => diagnose::main(arguments, &project_path).await,
            Command::Report(arguments) => report::main(arguments, &project_path),
            Command::Tests(arguments) => worth::main(arguments, &project_path),
            Command::Show(arguments) => show::main(&arguments, &project_path),
            Command::Suggest(arguments) => suggest::main(arguments, &project_path).await,
            Command::Waive(arguments) => waive::main(arguments, &project_path),
            Command::Boogie(arguments) => boogie::main(arguments).await,
            Command::Play(arguments) => play::main(arguments, project_path).await,
            Command::Tasks(arguments) => tasks::main(arguments, &project_path).await,
            Command::Serve(arguments) => serve::main(arguments).await,
            Command::Eval(arguments) => eval::main(arguments, &project_path).await,
            Command::Doctor(arguments) => doctor::main(arguments, &project_path).await,
            Command::Completions(arguments) => manual::completions(&arguments),
            Command::Man(arguments) => manual::man(&arguments),
            Command::Schema => manual::schema(),
        }
    };
    let result = tokio::runtime::Runtime::new().map_err(anyhow::Error::from).and_then(|runtime| runtime.block_on(work));
    ExitCode::from(result.unwrap_or_else(|error| Exit::from_error(&error)) as u8)
}

/// Prints progress or a warning to standard error. If that stream is closed, the work still goes on.
fn say(text: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

fn warn(text: impl std::fmt::Display) {
    say(format_args!("warning: {text}"));
}

/// Prints results to standard output. A reader that stops early, such as `head`, causes no error.
fn print(write: impl FnOnce(&mut BufWriter<StdoutLock<'_>>) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(anyhow::Error::new(error).context("cannot write the output"))
        }
        _ => Ok(()),
    }
}

fn open_project(project_path: &Path) -> Result<Project> {
    Project::open(project_path).inspect(|project| project.config.warnings.iter().for_each(warn))
}

/// Whether `project_path` names a config, or a folder that has one.
fn has_project(project_path: &Path) -> bool {
    !project_path.is_dir() || config::find(project_path).is_some()
}

/// Returns the project's settings for the model, or the default ones outside a project.
fn configured_model(project_path: &Path) -> Result<ModelSettings> {
    Ok(if has_project(project_path) { open_project(project_path)?.config.llm } else { None }.unwrap_or_default())
}

fn read_status(project: &Project) -> Result<Status> {
    Status::read(project).inspect(|status| status.warnings.iter().for_each(warn))
}
