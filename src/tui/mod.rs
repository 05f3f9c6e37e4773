//! The workbench. `update` turns input into state and effects, `draw` turns state into a screen,
//! and only this file, `seat`, `terminal` and `theme` do any I/O. Each tab is a folder, and an entry of [`tabs`].

mod boogie;
mod campaign;
mod desk;
mod draw;
mod keys;
mod layout;
mod log;
mod overlay;
mod palette;
mod panes;
mod play;
#[cfg(test)]
mod screen;
mod seat;
mod tab;
mod terminal;
mod text;
mod theme;
mod update;

use std::path::PathBuf;
use std::task::Poll;
use std::time::Duration;

use anyhow::{Context, Result};
use crossterm::event::{Event, EventStream};
use desk::{Desk, Effect, Tone};
use futures_util::StreamExt;
use ratatui::layout::Size;
use seat::{Seat, seat};
use terminal::Terminal;
use theme::Themes;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::{Instant, sleep_until};

use crate::campaign::reports_failure;
use crate::engine::{self, Handle};
use crate::error::KnownError;
use crate::play::{Lab, Shelves};
use crate::pool::Pool;
use crate::robustness;
use crate::tools::process::signals::StopSignals;
use crate::tools::{Simulator, desktop};

/// Events from the engines are drawn this often; a key is drawn at once.
const FRAME: Duration = Duration::from_millis(33);

/// The tab to begin on, in the order of [`tabs`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Start {
    Campaign,
    Boogie,
    Play,
}

/// For the Play tab.
pub struct Play {
    pub task: Option<String>,
    pub shelves: Shelves,
    pub simulator: Simulator,
}

impl Default for Play {
    fn default() -> Self {
        Self { task: None, shelves: Shelves::default(), simulator: Simulator::Verilator }
    }
}

pub struct Options {
    pub start: Start,
    /// The campaign's folder or config file.
    pub place: PathBuf,
    /// The Boogie program.
    pub program: Option<PathBuf>,
    pub verifier: robustness::Options,
    pub play: Play,
    /// Start on whatever is pending.
    pub run: bool,
    pub jobs: Option<usize>,
    /// Where a campaign's runs go, if not to this machine.
    pub slurm: Option<crate::campaign::cluster::Slurm>,
    pub theme: Option<String>,
}

/// An engine is idle until its tab is first shown.
fn tabs(options: Options, desk: impl Fn() -> Desk) -> Vec<Box<dyn Seat>> {
    let Options { start, place, program, verifier, play: Play { task, shelves, simulator }, run, jobs, slurm, .. } =
        options;
    let pool = Pool::new(jobs);
    vec![
        seat(
            campaign::State::new(desk(), run && start == Start::Campaign),
            Handle::start_in(
                pool.clone(),
                place,
                engine::EngineOptions { jobs, slurm, ..engine::EngineOptions::default() },
            ),
        ),
        seat(boogie::State::new(desk(), program, run, pool.size()), engine::robustness::start(pool.clone(), verifier)),
        seat(play::State::new(desk(), simulator, task), engine::play::start(Lab::new(simulator, pool), shelves)),
    ]
}

pub async fn run(options: Options) -> Result<()> {
    let depth = palette::Depth::of_terminal();
    let themes = Themes::load(options.theme.as_deref(), depth)?;
    let (endings, stops) = (StopSignals::listen_at_terminal()?, signal(SignalKind::from_raw(nix::libc::SIGTSTP))?);
    let terminal = Terminal::enter(depth)?;
    let (size, current) = (terminal.size()?, options.start as usize);
    let mut tabs = tabs(options, || Desk::new(themes.current().clone(), size));
    tabs[current].desk().message = (!themes.warnings.is_empty()).then(|| (Tone::Warning, themes.warnings.join("; ")));
    tabs[current].show();
    // The patterns that mark errors in a log take longer to compile than a key may.
    tokio::task::spawn_blocking(|| reports_failure("FAIL: warming up"));

    let mut workbench = Workbench { tabs, current, themes, terminal, endings, stops };
    let result = workbench.serve().await;
    let Workbench { terminal, tabs, .. } = workbench;
    drop(terminal);
    futures_util::future::join_all(tabs.into_iter().map(Seat::stop)).await;
    result
}

struct Workbench {
    tabs: Vec<Box<dyn Seat>>,
    current: usize,
    themes: Themes,
    terminal: Terminal,
    endings: StopSignals,
    stops: Signal,
}

/// Waits until some tab has heard something. Those out of sight keep up too.
async fn news(tabs: &mut [Box<dyn Seat>]) -> Result<()> {
    std::future::poll_fn(|context| {
        let mut heard = Poll::Pending;
        for tab in tabs.iter_mut() {
            if tab.poll(context)?.is_ready() {
                heard = Poll::Ready(Ok(()));
            }
        }
        heard
    })
    .await
}

impl Workbench {
    async fn serve(&mut self) -> Result<()> {
        let mut keys = EventStream::new();
        let (mut due, mut drawn) = (Some(Instant::now()), Instant::now());
        let names: Vec<_> = self.tabs.iter().map(|tab| tab.name()).collect();
        loop {
            let (event, at_once) = tokio::select! {
                biased;
                () = self.endings.next() => return Err(KnownError::Interrupted.into()),
                _ = self.stops.recv() => (Some(self.terminal.stop()?), true),
                event = keys.next() => (Some(event.context("the terminal has closed")??), true),
                () = sleep_until(due.unwrap_or(drawn)), if due.is_some() => (None, true),
                heard = news(&mut self.tabs) => heard.map(|()| (None, false))?,
            };
            event.into_iter().for_each(|event| self.input(event, &names));
            if at_once {
                self.terminal.draw(|buffer| self.tabs[self.current].draw(&names, buffer))?;
                (due, drawn) = (None, Instant::now());
            } else {
                due.get_or_insert(drawn + FRAME);
            }
            for effect in self.tabs.iter_mut().flat_map(|tab| tab.flush()).collect::<Vec<_>>() {
                match effect {
                    Effect::Quit => return Ok(()),
                    Effect::Edit { file, line } => {
                        // The stream reads the terminal in the background, and would take the editor's keys.
                        drop(keys);
                        let resized = self.edit(file, line).await?;
                        self.input(resized, &names);
                        keys = EventStream::new();
                    }
                    Effect::Copy(text) => {
                        self.terminal.copy(&text)?;
                        tokio::spawn(desktop::copy(text));
                    }
                    Effect::Switch(position) => self.switch(position),
                    Effect::NextTheme => self.next_theme(),
                    Effect::Suspend => {
                        self.terminal.ask_to_stop()?;
                        // Nothing may be drawn until the terminal is ours again, whatever other keys have come.
                        self.stops.recv().await;
                        let resized = self.terminal.stop()?;
                        self.input(resized, &names);
                    }
                    Effect::Repaint => self.terminal.repaint()?,
                }
                due = Some(Instant::now());
            }
        }
    }

    fn input(&mut self, event: Event, names: &[&str]) {
        match (draw::tab_clicked(names, &event), event) {
            (Some(position), _) => self.switch(position),
            (_, Event::Resize(width, height)) => {
                self.tabs.iter_mut().for_each(|tab| tab.desk().size = Size { width, height })
            }
            (_, event) => self.tabs[self.current].input(event),
        }
    }

    fn switch(&mut self, position: usize) {
        if let Some(tab) = self.tabs.get_mut(position) {
            tab.show();
            self.current = position;
        }
    }

    fn next_theme(&mut self) {
        self.themes.advance();
        let theme = self.themes.current();
        self.tabs.iter_mut().for_each(|tab| tab.desk().theme = theme.clone());
        self.tabs[self.current].desk().say(format!("theme: {}", theme.name));
        // Losing the choice costs a key next time, which is not worth an error.
        let _ = theme::remember(&theme.name);
    }

    /// Lends the terminal to the editor, and gives its size afterwards. The work goes on meanwhile, so a save is judged
    /// before the editor closes.
    async fn edit(&mut self, file: PathBuf, line: Option<u32>) -> Result<Event> {
        self.terminal.leave();
        let mut editor = std::pin::pin!(desktop::edit(&file, line));
        let result = loop {
            tokio::select! {
                biased;
                () = self.endings.next_from_outside() => return Err(KnownError::Interrupted.into()),
                _ = self.stops.recv() => terminal::stop_self()?,
                result = &mut editor => break result,
                heard = news(&mut self.tabs) => heard?,
            }
        };
        result.unwrap_or_else(|error| self.tabs[self.current].desk().complain(format!("{error:#}")));
        self.terminal.resume()
    }
}
