//! What takes the keys for a while: a question, a menu, or the help.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Widget};
use ratatui_textarea::{CursorMove, TextArea};

use super::desk::Desk;
use super::keys::{self, Place};
use super::layout::Scroll;
use super::tab::Tab;
use super::text::{self, Lines, Pen};

pub enum Overlay {
    /// With the first row that shows.
    Help(usize),
    Prompt(Box<Prompt>),
    Menu(Menu),
}

pub struct Prompt {
    pub asker: Asker,
    label: String,
    pub hint: &'static str,
    pub field: TextArea<'static>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Asker {
    Search,
    Line,
    Tab,
}

pub struct Menu {
    title: String,
    /// Stands above the items.
    text: Lines,
    pub items: Vec<String>,
    pub scroll: Scroll,
}

/// What a tab learns of its prompt or its menu.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reply<'t> {
    /// The text so far.
    Typing(&'t str),
    Text(&'t str),
    /// A position in the menu.
    Chosen(usize),
    Dismissed,
}

impl Desk {
    /// Opens a prompt that starts with the text `start`.
    pub fn ask(&mut self, asker: Asker, label: impl Into<String>, hint: &'static str, start: &str) {
        let mut field = TextArea::from([crate::tools::text::plain(start.as_bytes()).replace(['\t', '\n'], " ")]);
        field.set_cursor_line_style(Style::new());
        field.move_cursor(CursorMove::End);
        self.overlay = Some(Overlay::Prompt(Box::new(Prompt { asker, label: label.into(), hint, field })));
    }

    /// Opens a menu, which needs at least one item.
    pub fn offer(&mut self, title: impl Into<String>, items: Vec<String>) {
        self.offer_with(title, "", items);
    }

    /// As [`Self::offer`], below a `text` that the choice depends on.
    pub fn offer_with(&mut self, title: impl Into<String>, text: &str, items: Vec<String>) {
        let mut text = text::wrap(text, usize::from(MENU_WIDTH.min(self.size.width).saturating_sub(4)), Style::new());
        text.truncate(usize::from(self.areas.body.height).saturating_sub(items.len() + 3));
        text.extend((!text.is_empty()).then(Line::default));
        self.overlay = Some(Overlay::Menu(Menu { title: title.into(), text, items, scroll: Scroll::default() }));
    }
}

const HELP_COLUMN: u16 = 48;
const MENU_WIDTH: u16 = 76;

/// The help's area, and its lines in columns.
pub fn help<T: Tab>(tab: &T) -> (Rect, Vec<Lines>) {
    let (theme, body) = (&tab.desk().theme, tab.desk().areas.body);
    let is_offered =
        |place: Place| place == Place::Anywhere || (place == Place::Setup) == (tab.place() == Place::Setup);
    let keys = keys::groups::<T>().map(|(title, bindings)| {
        let offered = bindings.into_iter().filter(|binding| is_offered(binding.place));
        (title, offered.map(|binding| (Span::styled(binding.keys, theme.accent), binding.help.to_owned())).collect())
    });
    let count = usize::from((body.width.saturating_sub(4) / HELP_COLUMN).clamp(1, 3));
    let mut columns = vec![Lines::new(); count];
    for (title, rows) in keys.chain(tab.legend()).filter(|(_, rows): &(_, Vec<_>)| !rows.is_empty()) {
        let Some(shortest) = columns.iter_mut().min_by_key(|column| column.len()) else { break };
        shortest.extend((!shortest.is_empty()).then(Line::default));
        shortest.push(Line::styled(title, theme.title));
        shortest.extend(rows.into_iter().map(|(sign, help)| {
            Line::from(vec![Span::styled(format!("{:>8}  ", sign.content), sign.style), Span::raw(help)])
        }));
    }
    let height = columns.iter().map(Vec::len).max().unwrap_or(0) as u16;
    (body.centered(Constraint::Length(count as u16 * HELP_COLUMN + 4), Constraint::Length(height + 2)), columns)
}

fn window(desk: &Desk, title: &str, area: Rect, buffer: &mut Buffer) -> Rect {
    Clear.render(area, buffer);
    Block::bordered()
        .border_type(BorderType::Thick)
        .style(desk.theme.text)
        .border_style(desk.theme.focus)
        .title(format!(" {title} "))
        .render(area, buffer);
    area.inner(Margin::new(2, 1))
}

pub fn draw<T: Tab>(tab: &T, overlay: &Overlay, buffer: &mut Buffer) {
    let (desk, theme) = (tab.desk(), &tab.desk().theme);
    match overlay {
        Overlay::Help(top) => {
            let (area, columns) = help(tab);
            let is_cut = columns.iter().any(|column| column.len() + 2 > top + usize::from(area.height));
            let area = window(desk, if is_cut { "Keys · ↓ for more" } else { "Keys" }, area, buffer);
            for (number, column) in columns.iter().enumerate() {
                let column_area = Rect { x: area.x + number as u16 * HELP_COLUMN, width: HELP_COLUMN, ..area };
                text::put_lines(buffer, column_area.intersection(area), column.iter().skip(*top));
            }
        }
        Overlay::Prompt(prompt) => {
            let (label, row) = (format!(" {} › ", prompt.label), desk.areas.status);
            Pen::new(buffer, row, 0).write(&label, theme.accent);
            let used = (label.chars().count() as u16).min(row.width);
            Some(Rect { x: row.x + used, width: row.width - used, ..row })
                .filter(|area| !area.is_empty())
                .into_iter()
                .for_each(|area| prompt.field.render(area, buffer));
        }
        Overlay::Menu(Menu { title, text, items, scroll }) => {
            let height = Constraint::Length((text.len() + items.len()).min(999) as u16 + 2);
            let area = window(desk, title, desk.areas.body.centered(Constraint::Length(MENU_WIDTH), height), buffer);
            text::put_lines(buffer, area, text);
            for (index, item) in items.iter().skip(scroll.top).take(area.height.into()).enumerate() {
                let style = if scroll.top + index == scroll.cursor { theme.selection } else { Style::new() };
                Pen::new(buffer, area, text.len() + index).write(item, Style::new()).tint(style);
            }
        }
    }
}

/// A file's name as an item of a menu.
pub fn file_item(path: &std::path::Path) -> String {
    text::ending(&path.to_string_lossy(), usize::from(MENU_WIDTH) - 4)
}
