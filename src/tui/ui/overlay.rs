//! Overlays, which take the keys while they are open: a prompt, a menu, or the help.

use ratatui::style::Style;
use ratatui::text::Line;
use ratatui_textarea::{CursorMove, TextArea};

use super::Ui;
use super::layout::Scroll;
use crate::tui::text::{self, Lines};

pub enum Overlay {
    /// The help, scrolled down by this many rows.
    Help(usize),
    Prompt(Box<TextPrompt>),
    Menu(Menu),
}

pub struct TextPrompt {
    pub kind: PromptKind,
    pub label: String,
    pub hint: &'static str,
    pub field: TextArea<'static>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PromptKind {
    Search,
    Line,
    Tab,
}

pub struct Menu {
    pub title: String,
    /// The text above the items.
    pub text: Lines,
    pub items: Vec<String>,
    pub scroll: Scroll,
}

impl Menu {
    /// Returns the position of the item that agrees, if the menu asks for a yes or a no.
    pub fn yes(&self) -> Option<usize> {
        self.items.iter().position(|item| item.starts_with("Yes,"))
    }
}

/// The user's response to a tab's prompt or menu.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Response<'t> {
    /// The text has changed, and the prompt is still open.
    Typing(&'t str),
    Text(&'t str),
    /// The user chose the menu's item at this position.
    Chosen(usize),
    Dismissed,
}

impl Ui {
    /// Opens a prompt that starts with the text `start`.
    pub fn prompt(&mut self, kind: PromptKind, label: impl Into<String>, hint: &'static str, start: &str) {
        let mut field = TextArea::from([crate::tools::text::plain(start.as_bytes()).replace(['\t', '\n'], " ")]);
        field.set_cursor_line_style(Style::new());
        field.move_cursor(CursorMove::End);
        self.overlay = Some(Overlay::Prompt(Box::new(TextPrompt { kind, label: label.into(), hint, field })));
    }

    /// Opens a menu, which needs at least one item.
    pub fn menu(&mut self, title: impl Into<String>, items: Vec<String>) {
        self.menu_with_text(title, "", items);
    }

    /// Opens a menu below a `text` that the choice depends on.
    pub fn menu_with_text(&mut self, title: impl Into<String>, text: &str, items: Vec<String>) {
        let mut text = text::wrap(text, usize::from(MENU_WIDTH.min(self.size.width).saturating_sub(4)), Style::new());
        text.truncate(usize::from(self.areas.body.height).saturating_sub(items.len() + 3));
        text.extend((!text.is_empty()).then(Line::default));
        self.overlay = Some(Overlay::Menu(Menu { title: title.into(), text, items, scroll: Scroll::default() }));
    }
}

pub const MENU_WIDTH: u16 = 76;

/// Shortens a path to fit in a menu.
pub fn file_item(path: &std::path::Path) -> String {
    text::elide_start(&path.to_string_lossy(), usize::from(MENU_WIDTH) - 4)
}
