//! The state that every tab has: the panes' layout and views, an overlay, and a message.

pub mod layout;
pub mod log;
pub mod overlay;
pub mod source;

use std::path::PathBuf;

use layout::{Areas, Pane};
use overlay::Overlay;
use ratatui::layout::Size;

use super::theme::Theme;
use crate::mutant::Digest;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MessageKind {
    Info,
    Success,
    Warning,
    Error,
    /// How many survivors a save has killed. The next run clears this message.
    Retest {
        any_died: bool,
    },
}

/// An action that needs the terminal or concerns all tabs, and so is left for the main loop.
#[derive(Debug)]
pub enum Effect {
    Edit {
        file: PathBuf,
        line: Option<u32>,
    },
    Copy(String),
    /// Switches to the tab at this position.
    Switch(usize),
    NextTheme,
    Repaint,
    Suspend,
    Quit,
}

#[derive(Default)]
pub struct Ui {
    pub theme: Theme,
    pub size: Size,
    pub areas: Areas,
    pub focus: Pane,
    pub zoomed: bool,
    pub overlay: Option<Overlay>,
    /// The message in the status line, above the key bar.
    pub message: Option<(MessageKind, String)>,

    pub source: source::SourceView,
    pub log: log::LogView,
    /// The dashboard has other rows when it is zoomed, and so has a first visible one for each way.
    pub dashboard_tops: [usize; 2],
    /// A digest of the selection that the source pane last moved to.
    pub followed: Option<Digest>,
    /// Until the user moves or acts, the tab selects the first finding for them.
    pub auto_select: bool,
    pub effects: Vec<Effect>,
}

impl Ui {
    pub fn new(theme: Theme, size: Size) -> Self {
        Self { theme, size, areas: Areas::of(size, Pane::Mutants, false), auto_select: true, ..Self::default() }
    }

    /// Returns the number of rows inside a pane. A hidden pane counts as if it were zoomed.
    pub fn height(&self, pane: Pane) -> usize {
        let height = self.areas.inner(pane).height;
        usize::from(if height > 0 { height } else { self.areas.body.height.saturating_sub(2) })
    }

    /// Returns the number of columns inside a pane. A hidden pane counts as wide as the screen.
    pub fn width(&self, pane: Pane) -> usize {
        let width = self.areas.inner(pane).width;
        usize::from(if width > 0 { width } else { self.size.width })
    }

    pub fn dashboard_top(&mut self) -> &mut usize {
        &mut self.dashboard_tops[usize::from(self.zoomed)]
    }

    pub fn info(&mut self, text: impl Into<String>) {
        self.message = Some((MessageKind::Info, text.into()));
    }

    pub fn warn(&mut self, text: impl Into<String>) {
        self.message = Some((MessageKind::Warning, text.into()));
    }

    pub fn error(&mut self, text: impl Into<String>) {
        self.message = Some((MessageKind::Error, text.into()));
    }

    /// Focuses the source pane on `line`.
    pub fn go_to(&mut self, line: u32) {
        self.focus = Pane::Source;
        self.source.go_to(line, self.height(Pane::Source));
    }

    pub fn copy(&mut self, text: String, what: &str) {
        self.effects.push(Effect::Copy(text));
        self.info(format!("copied {what}"));
    }
}
