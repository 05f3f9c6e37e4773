//! `bitmoth play`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::exit::Exit;
use super::open::has_terminal;
use super::tasks::RunnerArguments;
use crate::error::bad_input;
use crate::play::{TaskLibrary, TaskSources};
use crate::tui::{self, StartTab};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// A task's name, or its folder [default: the unfinished episode, or else the list]
    task: Option<String>,
    #[command(flatten)]
    task_sources: TaskSources,
    #[command(flatten)]
    runner: RunnerArguments,
    /// The colour theme: dark, light, colour-blind, or one of your own
    #[arg(long, value_name = "NAME")]
    theme: Option<String>,
}

pub async fn main(Arguments { mut task, mut task_sources, runner, theme }: Arguments, place: PathBuf) -> Result<Exit> {
    if let Some(folder) = task.take_if(|name| Path::new(name).is_dir()).map(PathBuf::from) {
        if let [only] = &TaskLibrary::load(&TaskSources::only(vec![folder.clone()]))?.tasks[..] {
            task = Some(only.name().to_owned());
        }
        task_sources.folders.push(folder);
    }
    // A wrong name or folder is easier to correct from the shell.
    let library = TaskLibrary::load(&task_sources)?;
    task.iter().try_for_each(|name| library.find(name).map(drop))?;
    if !has_terminal() {
        return Err(bad_input!("playing by hand needs a terminal; for an agent, use `bitmoth serve`"));
    }
    let play = tui::PlayOptions { task, task_sources, simulator: runner.simulator };
    let jobs = runner.jobs.map(usize::from);
    let options = tui::Options { start: StartTab::Play, place, play, run: true, jobs, theme, ..Default::default() };
    tui::run(options).await?;
    Ok(Exit::Done)
}
