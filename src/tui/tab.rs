//! What a tab is: its own state, keys and engine, on top of the [`Ui`] that every tab has.

use std::time::Instant;

use crossterm::event::Event;
use ratatui::buffer::Buffer;
use ratatui::text::{Line, Span};

use super::keys::{KeyGroups, KeyScope};
use super::text::Lines;
use super::ui::Ui;
use super::ui::layout::{Motion, Pane, Scroll};
use super::ui::log::Log;
use super::ui::overlay::Response;

/// A tab does no I/O in any of these methods.
pub trait Tab: Sized + 'static {
    const NAME: &'static str;
    /// The tab's own keys. They outrank [`super::keys::SHARED_KEYS`], except a shared key of the focused pane.
    const KEYS: KeyGroups<Self::Action>;
    type Action: Copy + PartialEq + 'static;
    /// The tab sends commands to its engine, and gets events back.
    type Command;
    type Event;

    fn ui(&self) -> &Ui;
    fn ui_mut(&mut self) -> &mut Ui;
    fn outbox(&mut self) -> &mut Outbox<Self>;

    /// Runs when the tab is shown for the first time.
    fn start(&mut self);
    fn on_event(&mut self, event: Self::Event, now: Instant);
    fn on_action(&mut self, action: Self::Action, now: Instant);
    /// Handles the user's response to a prompt or a menu that the tab opened.
    fn on_response(&mut self, response: Response<'_>);
    /// Updates all derived state once before a frame, however many changes there were since the last.
    fn refresh(&mut self);
    /// Draws the panes, or whatever takes their place.
    fn draw(&self, buffer: &mut Buffer);

    /// Returns the text for the right end of the header.
    fn header_info(&self) -> Line<'static>;
    /// Returns the text that the status line shows when there is no message.
    fn status(&self) -> Option<String>;
    /// Returns what the help explains besides the keys: titles, each with its signs and their meanings.
    fn legend(&self) -> Vec<(&'static str, Vec<(Span<'static>, String)>)>;

    /// Lets `change` move the cursor of the list, given its number of rows.
    fn scroll_list(&mut self, change: impl FnOnce(&mut Scroll, usize));
    /// Returns the log that the log pane shows below [`Self::log_heading`].
    fn log(&self) -> Option<&Log>;
    fn log_heading(&self, width: usize) -> Lines;
    /// Returns the dashboard's lines, column by column.
    fn dashboard(&self) -> Vec<Lines>;
    /// Handles `esc` when there is no search, zoom or focus to undo.
    fn back(&mut self);

    /// Whether the screen has to be drawn again each second, though nothing happens.
    fn shows_a_clock(&self) -> bool {
        false
    }

    /// Returns the scope whose keys work now.
    fn scope(&self) -> KeyScope {
        KeyScope::In(self.ui().focus)
    }

    /// Returns the key bar's label for `action`, or `None` to leave the action out for now.
    fn label(&self, action: Self::Action, usual: &'static str) -> Option<&'static str>;

    /// Sees each key, paste and click while no overlay is open. Returns true to consume the event, as an editor does.
    fn intercept(&mut self, _event: &Event) -> bool {
        false
    }

    /// Handles a move to the left or right in the list.
    fn move_sideways(&mut self, _motion: Motion) {}

    /// Handles a click, after the click has moved the focus and the cursor.
    fn on_click(&mut self, pane: Pane, hit: ClickTarget);

    fn send(&mut self, command: Self::Command) {
        self.outbox().commands.push(command);
    }

    /// Runs `work`, which is too slow for the screen's thread, on another thread. `keep` then stores its result.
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
    /// The click is on the top border, this many columns from its left end.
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

/// Implements the methods of [`Tab`] that are the same in every tab. They lead to the tab's fields `ui` and `outbox`,
/// to its three handlers, and to its module `dashboard`.
macro_rules! common_methods {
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

        fn on_event(&mut self, event: Self::Event, now: Instant) {
            self.handle_event(event, now);
        }

        fn on_action(&mut self, action: Self::Action, now: Instant) {
            self.perform(action, now);
        }

        fn on_response(&mut self, response: Response<'_>) {
            self.handle_response(response);
        }

        fn dashboard(&self) -> Vec<Lines> {
            dashboard::columns(self)
        }
    };
}
pub(super) use common_methods;
