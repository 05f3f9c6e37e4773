//! What a tab is: its own state, keys and engine, on top of the [`Ui`] that all tabs have.

use std::time::Instant;

use crossterm::event::Event;
use ratatui::buffer::Buffer;
use ratatui::text::{Line, Span};

use super::keys::{KeyGroups, Scope};
use super::text::Lines;
use super::ui::Ui;
use super::ui::layout::{Motion, Pane, Scroll};
use super::ui::log::Log;
use super::ui::overlay::Response;

/// None of its methods does any I/O.
pub trait Tab: Sized + 'static {
    const NAME: &'static str;
    /// Its own keys. They outrank those of [`super::keys::SHARED_KEYS`], except one that belongs to the focused pane.
    const KEYS: KeyGroups<Self::Action>;
    type Action: Copy + PartialEq + 'static;
    /// What it asks of its engine, and what it hears back.
    type Command;
    type Event;

    fn ui(&self) -> &Ui;
    fn ui_mut(&mut self) -> &mut Ui;
    fn outbox(&mut self) -> &mut Outbox<Self>;

    /// It is shown for the first time.
    fn start(&mut self);
    fn on_event(&mut self, event: Self::Event, now: Instant);
    fn on_action(&mut self, action: Self::Action, now: Instant);
    /// What has become of the prompt or the menu that it opened.
    fn on_response(&mut self, response: Response<'_>);
    /// Brings up to date all that follows from the changes since the last frame, however many there were.
    fn refresh(&mut self);
    /// Draws the panes, or whatever takes their place.
    fn draw(&self, buffer: &mut Buffer);

    /// The right end of the header.
    fn header_info(&self) -> Line<'static>;
    /// The status line, when there is no message.
    fn status(&self) -> Option<String>;
    /// What the help explains besides the keys: titles, each with its signs and their meanings.
    fn legend(&self) -> Vec<(&'static str, Vec<(Span<'static>, String)>)>;

    /// Lets `change` move the cursor of the list, given its number of rows.
    fn scroll_list(&mut self, change: impl FnOnce(&mut Scroll, usize));
    /// What the log pane shows, and the lines above that.
    fn log(&self) -> Option<&Log>;
    fn log_heading(&self, width: usize) -> Lines;
    /// In columns.
    fn dashboard(&self) -> Vec<Lines>;
    /// `esc`, when there is no search, zoom or focus to undo.
    fn back(&mut self);

    /// Which keys work now.
    fn scope(&self) -> Scope {
        Scope::In(self.ui().focus)
    }

    /// What the key bar calls `action` now, if it is to offer it.
    fn label(&self, _action: Self::Action, usual: &'static str) -> Option<&'static str> {
        Some(usual)
    }

    /// Sees each key, paste and click while no overlay is open, and says whether it has taken it, as an editor does.
    fn intercept(&mut self, _event: &Event) -> bool {
        false
    }

    /// Left or right in the list.
    fn move_sideways(&mut self, _motion: Motion) {}

    /// A click, after it has moved the focus and the cursor.
    fn on_click(&mut self, _pane: Pane, _hit: ClickTarget) {}

    fn send(&mut self, command: Self::Command) {
        self.outbox().commands.push(command);
    }

    /// Does `work`, which is too slow for the screen's thread, on another; and then gives its result to `keep`.
    fn compute<R: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> R + Send + 'static,
        keep: impl FnOnce(&mut Self, R) + Send + 'static,
    ) {
        self.outbox().jobs.push(Box::new(move || {
            let result = work();
            Box::new(move |tab| keep(tab, result))
        }));
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ClickTarget {
    /// The top border, so many columns in.
    Title(usize),
    Row,
}

/// The result of a job, ready to be stored in its tab.
pub type JobResult<T> = Box<dyn FnOnce(&mut T) + Send>;

/// What a tab has asked for and the main loop has yet to do.
pub struct Outbox<T: Tab> {
    pub commands: Vec<T::Command>,
    pub jobs: Vec<Box<dyn FnOnce() -> JobResult<T> + Send>>,
}

impl<T: Tab> Default for Outbox<T> {
    fn default() -> Self {
        Self { commands: Vec::new(), jobs: Vec::new() }
    }
}

/// Writes the three methods that give a tab's fields `desk` and `outbox`.
macro_rules! accessors {
    () => {
        fn ui(&self) -> &Ui {
            &self.ui
        }

        fn ui_mut(&mut self) -> &mut Ui {
            &mut self.ui
        }

        fn outbox(&mut self) -> &mut Outbox<Self> {
            &mut self.outbox
        }
    };
}
pub(super) use accessors;
