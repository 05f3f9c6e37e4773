//! `bitmoth open`, and `bitmoth` alone.

use std::io::IsTerminal;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;

use super::Exit;
use crate::campaign::Project;
use crate::config;
use crate::fault::bad_input;
use crate::tui;

#[derive(Debug, Default, clap::Args)]
pub struct Arguments {
    /// A folder or a config file [default: the current folder]
    path: Option<PathBuf>,
    /// Only look: start no campaign until asked, or until a file is saved
    #[arg(long)]
    no_run: bool,
    /// How many mutants run at once [default: the config's num_jobs, or every core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// The colour theme: dark, light, colour-blind, or one of your own
    #[arg(long, value_name = "NAME")]
    theme: Option<String>,
}

pub fn has_terminal() -> bool {
    std::io::stdin().is_terminal() && std::io::stdout().is_terminal()
}

pub async fn main(Arguments { path, no_run, jobs, theme }: Arguments, place: PathBuf) -> Result<Exit> {
    let place = path.unwrap_or(place);
    if !has_terminal() {
        return Err(bad_input!("the workbench needs a terminal; in a script, use `bitmoth run` and `bitmoth report`"));
    }
    // A broken config is easier to correct from the shell.
    if !place.is_dir() || config::find(&place).is_some() {
        Project::open(&place)?;
    }
    tui::run(tui::Options { place, run: !no_run, jobs: jobs.map(usize::from), theme }).await?;
    Ok(Exit::Done)
}
