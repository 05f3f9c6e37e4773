//! The workbench. `update` turns input into state and effects, `draw` turns state into a screen,
//! and only this file and `terminal` do any I/O.

mod board;
mod draw;
mod highlight;
mod keys;
mod layout;
mod log;
mod overlay;
mod palette;
mod panes;
mod setup;
mod state;
mod terminal;
mod text;
mod theme;
mod update;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::StreamExt;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use crate::campaign::reports_failure;
use crate::engine::{self, Command, Handle};
use crate::fault::Fault;
use crate::tools::desktop;
use crate::tools::signals::Endings;
use state::State;
use terminal::Terminal;
use update::{Effect, Input};

/// Events from the engine are drawn this often; a key is drawn at once.
const FRAME: Duration = Duration::from_millis(33);

pub struct Options {
    /// A folder or a config file.
    pub place: PathBuf,
    /// Start judging whatever is pending.
    pub run: bool,
    pub jobs: Option<usize>,
    pub theme: Option<String>,
}

pub async fn run(Options { place, run, jobs, theme }: Options) -> Result<()> {
    let depth = palette::Depth::of_terminal();
    let themes = theme::Themes::load(theme.as_deref(), depth)?;
    let (endings, stops) = (Endings::listen()?, signal(SignalKind::from_raw(nix::libc::SIGTSTP))?);
    let terminal = Terminal::enter(depth)?;
    let engine = Handle::start(place, engine::Options { jobs, ..engine::Options::default() });
    engine.send(Command::Watch);
    let state = State::new(themes, terminal.size()?, run);
    // The patterns that mark errors in a log take longer to compile than a key may.
    tokio::task::spawn_blocking(|| reports_failure("FAIL: warming up"));

    let mut workbench = Workbench { state, terminal, engine, endings, stops, jobs: JoinSet::new() };
    let result = workbench.serve().await;
    let Workbench { terminal, engine, .. } = workbench;
    drop(terminal);
    engine.stop().await;
    result
}

struct Workbench {
    state: State,
    terminal: Terminal,
    engine: Handle,
    endings: Endings,
    stops: Signal,
    /// Highlighting and comparing, which take longer than a frame.
    jobs: JoinSet<Input>,
}

impl Workbench {
    async fn serve(&mut self) -> Result<()> {
        let mut keys = crossterm::event::EventStream::new();
        let (mut due, mut drawn) = (Some(Instant::now()), Instant::now());
        loop {
            let input = tokio::select! {
                biased;
                () = self.endings.next() => return Err(Fault::Interrupted.into()),
                _ = self.stops.recv() => Some(Input::Terminal(self.terminal.stop()?)),
                event = keys.next() => Some(Input::Terminal(event.context("the terminal has closed")??)),
                () = sleep_until(due.unwrap_or(drawn)), if due.is_some() => None,
                Some(done) = self.jobs.join_next() => Some(done?),
                event = self.engine.events.recv() => Some(Input::Engine(event.context("the engine has stopped")?)),
            };
            let at_once = matches!(input, None | Some(Input::Terminal(_)));
            input.into_iter().for_each(|input| self.state.update(input, std::time::Instant::now()));
            if at_once {
                self.state.settle();
                self.terminal.draw(&self.state)?;
                (due, drawn) = (None, Instant::now());
            } else {
                due.get_or_insert(drawn + FRAME);
            }
            for effect in std::mem::take(&mut self.state.effects) {
                match effect {
                    Effect::Quit => return Ok(()),
                    Effect::Edit { file, line } => {
                        // The stream reads the terminal in the background, and would take the editor's keys.
                        drop(keys);
                        self.edit(file, line).await?;
                        keys = crossterm::event::EventStream::new();
                        due = Some(Instant::now());
                    }
                    Effect::Engine(command) => self.engine.send(command),
                    Effect::Compute(job) => _ = self.jobs.spawn_blocking(move || job.run()),
                    Effect::Copy(text) => {
                        self.terminal.copy(&text)?;
                        tokio::spawn(desktop::copy(text));
                    }
                    // Losing the choice costs a key next time, which is not worth an error.
                    Effect::RememberTheme(name) => _ = theme::remember(&name),
                    Effect::Suspend => self.terminal.ask_to_stop()?,
                    Effect::Repaint => {
                        self.terminal.repaint()?;
                        due = Some(Instant::now());
                    }
                }
            }
        }
    }

    /// Lends the terminal to the editor. The campaign goes on meanwhile, so a save is judged before the editor closes.
    async fn edit(&mut self, file: PathBuf, line: Option<u32>) -> Result<()> {
        self.terminal.leave();
        let mut editor = std::pin::pin!(desktop::edit(&file, line));
        let result = loop {
            tokio::select! {
                biased;
                () = self.endings.next_from_outside() => return Err(Fault::Interrupted.into()),
                _ = self.stops.recv() => terminal::stop_self()?,
                result = &mut editor => break result,
                Some(event) = self.engine.events.recv() => self.state.update(Input::Engine(event), std::time::Instant::now()),
            }
        };
        let resized = self.terminal.resume()?;
        self.state.update(Input::Terminal(resized), std::time::Instant::now());
        result.unwrap_or_else(|error| self.state.complain(format!("{error:#}")));
        Ok(())
    }
}

#[cfg(test)]
mod tests;
