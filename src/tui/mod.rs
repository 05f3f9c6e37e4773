//! The workbench, bitmoth's full-screen interface. `update` turns input into state and effects, and `draw` turns state
//! into a screen. Only this file, `host`, `terminal` and `theme` do any I/O. Each tab is a folder and an entry of
//! [`tabs`].

mod boogie;
mod campaign;
mod colour_depth;
mod draw;
mod host;
mod keys;
mod panes;
mod play;
mod tab;
mod terminal;
#[cfg(test)]
mod test_screen;
mod text;
mod theme;
mod ui;
mod update;

use std::path::PathBuf;
use std::task::Poll;
use std::time::Duration;

use anyhow::{Context, Result};
use crossterm::event::{Event, EventStream};
use futures_util::StreamExt;
use host::{AnyTab, attach};
use ratatui::layout::Size;
use terminal::Terminal;
use theme::Themes;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::{Instant, sleep_until};
use ui::{Effect, MessageKind, Ui};

use crate::campaign::reports_failure;
use crate::engine::{self, Handle};
use crate::error::KnownError;
use crate::play::{TaskSources, ToolRunner};
use crate::pool::Pool;
use crate::robustness;
use crate::tools::process::signals::StopSignals;
use crate::tools::{Simulator, VERILATOR, desktop};

/// Events from the engines are drawn at most this often. A key is drawn at once.
const FRAME_INTERVAL: Duration = Duration::from_millis(33);

/// The tab that shows first. The variants are in the order of [`tabs`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum StartTab {
    #[default]
    Campaign,
    Boogie,
    Play,
}

pub struct PlayOptions {
    pub task: Option<String>,
    pub task_sources: TaskSources,
    pub simulator: Simulator,
}

impl Default for PlayOptions {
    fn default() -> Self {
        Self { task: None, task_sources: TaskSources::default(), simulator: VERILATOR }
    }
}

#[derive(Default)]
pub struct Options {
    pub start: StartTab,
    /// The campaign's folder or config file.
    pub place: PathBuf,
    /// The Boogie program, or a folder of them.
    pub program: Option<PathBuf>,
    /// The Boogie tab starts with the faults.
    pub faults: bool,
    pub verifier: robustness::RunnerOptions,
    pub play: PlayOptions,
    /// Whether to start judging or verifying at once.
    pub run: bool,
    pub jobs: Option<usize>,
    /// The cluster that runs the campaign, if this machine does not.
    pub slurm: Option<crate::campaign::cluster::Slurm>,
    pub theme: Option<String>,
}

/// Creates the tabs and their engines. An engine is idle until its tab is first shown.
fn tabs(options: Options, ui: impl Fn() -> Ui) -> Vec<Box<dyn AnyTab>> {
    let Options { start, place, program, faults, verifier, play, run, jobs, slurm, .. } = options;
    let (pool, PlayOptions { task, task_sources, simulator }) = (Pool::new(jobs), play);
    let engine_options = engine::EngineOptions { jobs, slurm, ..engine::EngineOptions::default() };
    let campaign_engine = Handle::start_in(pool.clone(), place, engine_options);
    let boogie_engine = engine::robustness::start(pool.clone(), verifier);
    let play_engine = engine::play::start(ToolRunner::new(simulator, pool.clone()), task_sources);
    vec![
        attach(campaign::State::new(ui(), run && start == StartTab::Campaign), campaign_engine),
        attach(boogie::State::new(ui(), program, faults, run, pool.size()), boogie_engine),
        attach(play::State::new(ui(), simulator, task), play_engine),
    ]
}

pub async fn run(options: Options) -> Result<()> {
    let depth = colour_depth::ColourDepth::of_terminal();
    let themes = Themes::load(options.theme.as_deref(), depth)?;
    let (stop_signals, suspends) =
        (StopSignals::listen_at_terminal()?, signal(SignalKind::from_raw(nix::libc::SIGTSTP))?);
    let terminal = Terminal::enter(depth)?;
    let (size, current) = (terminal.size()?, options.start as usize);
    let mut tabs = tabs(options, || Ui::new(themes.current().clone(), size));
    tabs[current].ui().message =
        (!themes.warnings.is_empty()).then(|| (MessageKind::Warning, themes.warnings.join("; ")));
    tabs[current].show();
    // The patterns that mark errors in a log are slow to compile, and would delay the response to a key.
    tokio::task::spawn_blocking(|| reports_failure("FAIL: warming up"));

    let mut workbench = Workbench { tabs, current, themes, terminal, stop_signals, suspends };
    let result = workbench.serve().await;
    let Workbench { terminal, tabs, .. } = workbench;
    drop(terminal);
    futures_util::future::join_all(tabs.into_iter().map(AnyTab::stop)).await;
    result
}

struct Workbench {
    tabs: Vec<Box<dyn AnyTab>>,
    current: usize,
    themes: Themes,
    terminal: Terminal,
    stop_signals: StopSignals,
    suspends: Signal,
}

/// Waits until any tab, visible or not, has handled an event or the result of a job.
async fn next_tab_event(tabs: &mut [Box<dyn AnyTab>]) -> Result<()> {
    std::future::poll_fn(|context| {
        let mut polled = Poll::Pending;
        for tab in tabs.iter_mut() {
            if tab.poll(context)?.is_ready() {
                polled = Poll::Ready(Ok(()));
            }
        }
        polled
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
                () = self.stop_signals.next() => return Err(KnownError::Interrupted.into()),
                _ = self.suspends.recv() => (Some(self.terminal.suspend()?), true),
                event = keys.next() => (Some(event.context("the terminal has closed")??), true),
                () = sleep_until(due.unwrap_or(drawn)), if due.is_some() => (None, true),
                polled = next_tab_event(&mut self.tabs) => polled.map(|()| (None, false))?,
            };
            event.into_iter().for_each(|event| self.input(event, &names));
            if at_once {
                self.terminal.draw(|buffer| self.tabs[self.current].draw(&names, buffer))?;
                drawn = Instant::now();
                due = self.tabs[self.current].shows_a_clock().then(|| drawn + Duration::from_secs(1));
            } else {
                due = Some(drawn + FRAME_INTERVAL);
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
                        self.terminal.request_suspend()?;
                        // Nothing may be drawn until the terminal is ours again, whatever other keys have come.
                        self.suspends.recv().await;
                        let resized = self.terminal.suspend()?;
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
                self.tabs.iter_mut().for_each(|tab| tab.ui().size = Size { width, height })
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
        self.tabs.iter_mut().for_each(|tab| tab.ui().theme = theme.clone());
        self.tabs[self.current].ui().info(format!("theme: {}", theme.name));
        // If the theme cannot be saved, the user presses a key again next time. That is not worth an error.
        let _ = theme::remember(&theme.name);
    }

    /// Lends the terminal to the editor, and returns the terminal's size afterwards. The engines keep running
    /// meanwhile, so a save is judged before the editor closes.
    async fn edit(&mut self, file: PathBuf, line: Option<u32>) -> Result<Event> {
        terminal::restore();
        let mut editor = std::pin::pin!(desktop::edit(&file, line));
        let result = loop {
            tokio::select! {
                biased;
                () = self.stop_signals.next_from_outside() => return Err(KnownError::Interrupted.into()),
                _ = self.suspends.recv() => terminal::suspend_self()?,
                result = &mut editor => break result,
                polled = next_tab_event(&mut self.tabs) => polled?,
            }
        };
        result.unwrap_or_else(|error| self.tabs[self.current].ui().error(format!("{error:#}")));
        self.terminal.resume()
    }
}
