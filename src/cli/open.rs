//! `bitmoth open`, and `bitmoth` alone.

use std::io::IsTerminal;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::boogie::VerifierArguments;
use super::cluster::{SlurmArguments, warn_of_stray_jobs};
use super::exit::Exit;
use crate::campaign::Project;
use crate::error::bad_input;
use crate::tui::StartTab;
use crate::{boogie, config, robustness, tui, verilog};

/// No more of a folder than this is looked at to tell which tab it is for.
const MAX_ENTRIES_SEEN: usize = 50_000;

#[derive(Debug, Default, clap::Args)]
pub struct Arguments {
    /// A folder, a config file, a Boogie program or a folder of them [default: the current folder]
    path: Option<PathBuf>,
    /// Only look: start no campaign until asked. In a project that has run before, a save starts one too
    #[arg(long)]
    no_run: bool,
    /// How many mutants run at once [default: the config's num_jobs, or every core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// The colour theme: dark, light, colour-blind, or one of your own
    #[arg(long, value_name = "NAME")]
    theme: Option<String>,
    #[command(flatten)]
    slurm: SlurmArguments,
    /// Review the faults that a Boogie program's contracts allow, in place of its rewrites
    #[arg(long, requires = "path")]
    faults: bool,
    #[command(flatten)]
    verifier: VerifierArguments,
}

impl Arguments {
    pub fn names_project(&self) -> bool {
        self.path.as_deref().is_some_and(|path| !is_program(path))
    }
}

/// Whether `path` is a Boogie program, or a folder that has some, and neither a config nor Verilog.
fn is_program(path: &Path) -> bool {
    if !path.is_dir() {
        return boogie::is_source(path);
    }
    if config::find(path).is_some() {
        return false;
    }
    let files: Vec<_> = robustness::walk(path, usize::MAX).take(MAX_ENTRIES_SEEN).flatten().collect();
    files.iter().any(boogie::is_source) && !files.iter().any(verilog::is_source)
}

pub fn has_terminal() -> bool {
    std::io::stdin().is_terminal() && std::io::stdout().is_terminal()
}

pub async fn main(arguments: Arguments, project_path: PathBuf) -> Result<Exit> {
    let Arguments { mut path, no_run, jobs, theme, slurm, faults, verifier } = arguments;
    let program = path.take_if(|path| faults || is_program(path));
    let project_path = path.unwrap_or(project_path);
    if !has_terminal() {
        let plain = if program.is_some() { "`bitmoth boogie --verify`" } else { "`bitmoth run` and `bitmoth report`" };
        return Err(bad_input!("the workbench needs a terminal; in a script, use {plain}"));
    }
    // A broken config or program is easier to correct from the shell.
    if let Some(program) = &program {
        match program.is_dir() {
            true => drop(robustness::programs_under(program, &[])?),
            false => drop(robustness::read_program(program, &[])?),
        }
    } else if super::has_project(&project_path) {
        Project::open(&project_path)?;
    }
    let jobs = jobs.map(usize::from);
    let slurm = slurm.with_workers(jobs);
    let uses_slurm = slurm.is_some();
    let options = tui::Options {
        start: if program.is_some() { StartTab::Boogie } else { StartTab::Campaign },
        place: project_path.clone(),
        program,
        faults,
        verifier: verifier.into(),
        play: Default::default(),
        run: !no_run,
        jobs,
        slurm,
        theme,
    };
    tui::run(options).await?;
    if uses_slurm {
        warn_of_stray_jobs(&project_path);
    }
    Ok(Exit::Done)
}
