//! `bitmoth prep`.

use std::io::{BufRead, Write};
use std::path::PathBuf;

use anyhow::Result;

use super::exit::Exit;
use super::{open_project, print, progress, say, warn};
use crate::campaign::prep::{self, Answers, Proposal};
use crate::config;
use crate::engine::{Command, EngineOptions, Handle};
use crate::error::bad_input;
use crate::tools::text::first_few;
use crate::tools::{Simulator, quote};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Ask nothing, and take the defaults
    #[arg(long, short)]
    yes: bool,
    /// A design file to mutate; may be given several times
    #[arg(long = "target", value_name = "FILE", num_args = 1..)]
    targets: Vec<String>,
    /// The command that runs the tests
    #[arg(long, value_name = "COMMAND", conflicts_with_all = ["simulator", "testbenches", "top"])]
    sim_command: Option<String>,
    /// A command that compiles, if --sim-command only runs
    #[arg(long, value_name = "COMMAND", requires = "sim_command")]
    build_command: Option<String>,
    /// Have bitmoth write the commands for this simulator
    #[arg(long, value_enum)]
    simulator: Option<Simulator>,
    /// A testbench file for those commands; may be given several times
    #[arg(long = "testbench", value_name = "FILE", num_args = 1..)]
    testbenches: Vec<String>,
    /// The testbench's top module
    #[arg(long, value_name = "NAME")]
    top: Option<String>,
    /// How many mutants to draw [default: all]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,
    /// Write a config even if there is one. A config.json is never replaced: bitmoth.json goes beside it
    #[arg(long)]
    force: bool,
}

pub async fn main(arguments: Arguments, named: Option<PathBuf>) -> Result<Exit> {
    let Arguments { yes, targets, sim_command, build_command, simulator, testbenches, top, count, force } = arguments;
    let mut answers = Answers { targets, testbenches, build_command, sim_command, simulator, top, count };
    let here = std::env::current_dir()?;
    let existing = named.clone().map_or_else(|| config::find(&here), |named| named.exists().then_some(named));
    if let Some(existing) = existing.filter(|existing| !force || named.is_some() && !config::is_ours(existing)) {
        let name = existing.display();
        if answers != Answers::default() || force {
            return Err(bad_input!(
                "{name} exists already; edit it, or add --force to write a new config of bitmoth's own"
            ));
        }
        open_project(&existing)?.work.create()?.iter().for_each(warn);
        print(|out| writeln!(out, "{name} is set up already and stays as it is; --force writes a new config"))?;
        return Ok(Exit::Done);
    }
    let earlier = config::find(&here).filter(|_| named.is_none());
    let path = named.unwrap_or_else(|| config::name_for_new(&here));
    let outranked = earlier.filter(|earlier| *earlier != path);
    let mut proposal = prep::propose(&path, &answers)?;
    proposal.warnings.iter().for_each(warn);
    say(format_args!("design:    {}", format_names(&proposal.design)));
    say(format_args!("testbench: {}", format_names(&proposal.testbenches)));
    if !yes {
        ask_for_missing_answers(&mut answers, &proposal)?;
        proposal = prep::propose(&path, &answers)?;
    }
    let engine = Handle::start(here, EngineOptions::default());
    if let Some(failure) = progress::run_command(engine, Command::Prep(Box::new(proposal))).await?.failure {
        return Ok(Exit::from_error(&failure));
    }
    print(|out| {
        let outranked = outranked.map(|old| format!(", which is read in place of {}", old.display()));
        writeln!(out, "the tests pass; wrote {}{}", path.display(), outranked.unwrap_or_default())?;
        writeln!(out, "next: `bitmoth` for the workbench, or `bitmoth run`")
    })?;
    Ok(Exit::Done)
}

fn format_names(names: &[String]) -> String {
    const MAX_NAMES: usize = 12;
    let quoted = names.iter().map(|name| quote(name));
    if names.is_empty() { "none in Verilog".to_owned() } else { first_few(quoted, MAX_NAMES, " ") }
}

fn ask_for_missing_answers(answers: &mut Answers, proposal: &Proposal) -> Result<()> {
    if answers.targets.is_empty() {
        let typed = ask("Files to mutate", "those of the design that the tests build")?.unwrap_or_default();
        answers.targets = shlex::split(&typed).ok_or_else(|| bad_input!("a quote in `{typed}` is not closed"))?;
    }
    if answers.sim_command.is_none() && answers.simulator.is_none() && answers.testbenches.is_empty() {
        answers.sim_command = ask("Test command", &proposal.describe_tests().unwrap_or("none found".to_owned()))?;
    }
    while answers.count.is_none() {
        let Some(typed) = ask("How many mutants", "all")?.filter(|typed| typed != "all") else { break };
        answers.count = typed.parse().ok().filter(|&count| count > 0);
        if answers.count.is_none() {
            say("give a number above 0, or nothing for all");
        }
    }
    Ok(())
}

/// Returns `None`, which stands for the default, after an empty answer or at the end of the input.
fn ask(question: &str, default: &str) -> Result<Option<String>> {
    let _ = write!(std::io::stderr(), "{question} [{default}]: ");
    let mut answer = String::new();
    if std::io::stdin().lock().read_line(&mut answer)? == 0 {
        say("");
    }
    Ok(Some(answer.trim().to_owned()).filter(|answer| !answer.is_empty()))
}
