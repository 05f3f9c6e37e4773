//! Everything that the screen is drawn from.

use indexmap::IndexSet;
use ratatui::layout::Size;

use super::board::Board;
use super::keys::Place;
use super::layout::{Areas, Pane};
use super::overlay::Overlay;
use super::panes::{logs, mutants, source};
use super::setup::Setup;
use super::theme::{Theme, Themes};
use super::update::Effect;
use crate::campaign::{Entry, Pace, Phase, Task};
use crate::engine::{Command, Loaded};
use crate::mutant::{Digest, MutantId};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Good,
    Warning,
    Bad,
}

#[derive(Debug)]
pub struct Run {
    pub phase: Phase,
    pub pace: Pace,
}

pub struct State {
    pub themes: Themes,
    pub size: Size,
    pub areas: Areas,
    pub focus: Pane,
    pub zoomed: bool,
    pub overlay: Option<Overlay>,
    /// Takes the place of the panes in a folder that has no config.
    pub setup: Option<Setup>,

    pub loaded: Option<Loaded>,
    pub board: Board,
    pub run: Option<Run>,
    pub paused: bool,
    pub workers: Vec<Option<Task>>,
    /// Why the last run stopped.
    pub failure: Option<String>,
    pub warnings: IndexSet<String>,
    /// The line above the key bar.
    pub message: Option<(Tone, String)>,

    pub list: mutants::List,
    pub source: source::View,
    pub logs: logs::View,
    pub dashboard_top: usize,
    /// The choice that the source pane was last moved for, with the digest of its file.
    pub shown: Option<(mutants::Choice, Digest)>,
    /// Until the user moves, the first survivor is selected for them.
    pub untouched: bool,
    /// Waivers made here, newest last, for undoing.
    pub waived: Vec<MutantId>,

    /// A run is to start as soon as the project has been read.
    pub run_on_load: bool,
    /// What `update` has asked for and the main loop has yet to do.
    pub effects: Vec<Effect>,
}

impl State {
    pub fn new(themes: Themes, size: Size, run_on_load: bool) -> Self {
        Self {
            warnings: themes.warnings.iter().cloned().collect(),
            message: themes.warnings.first().map(|warning| (Tone::Warning, warning.clone())),
            themes,
            size,
            areas: Areas::of(size, Pane::Mutants, false),
            focus: Pane::Mutants,
            zoomed: false,
            overlay: None,
            setup: None,
            loaded: None,
            board: Board::default(),
            run: None,
            paused: false,
            workers: Vec::new(),
            failure: None,
            list: mutants::List::default(),
            source: source::View::default(),
            logs: logs::View::default(),
            dashboard_top: 0,
            shown: None,
            untouched: true,
            waived: Vec::new(),
            run_on_load,
            effects: Vec::new(),
        }
    }

    pub fn theme(&self) -> &Theme {
        self.themes.current()
    }

    /// Which keys work now.
    pub fn place(&self) -> Place {
        if self.setup.is_some() { Place::Setup } else { Place::In(self.focus) }
    }

    pub fn selected(&self) -> Option<&Entry> {
        self.board.entry(self.list.selected()?)
    }

    pub fn is_running(&self, id: MutantId) -> bool {
        self.workers.contains(&Some(Task::Mutant(id)))
    }

    /// The rows inside a pane; for a hidden one, those that it would have alone.
    pub fn height(&self, pane: Pane) -> usize {
        Some(self.areas.inner(pane).height)
            .filter(|&height| height > 0)
            .unwrap_or(self.areas.body.height.saturating_sub(2))
            .into()
    }

    pub fn send(&mut self, command: Command) {
        self.effects.push(Effect::Engine(command));
    }

    pub fn say(&mut self, text: impl Into<String>) {
        self.message = Some((Tone::Plain, text.into()));
    }

    pub fn complain(&mut self, text: impl Into<String>) {
        self.message = Some((Tone::Bad, text.into()));
    }
}
