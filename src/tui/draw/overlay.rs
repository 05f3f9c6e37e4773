//! Draws the help, a prompt or a menu over the panes.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Widget};

use crate::tui::keys::{self, KeyScope};
use crate::tui::tab::Tab;
use crate::tui::text::{self, Lines, Pen};
use crate::tui::ui::Ui;
use crate::tui::ui::overlay::{MENU_WIDTH, Menu, Overlay};

const HELP_COLUMN: u16 = 48;

/// Returns the help's area, and its lines in columns.
pub fn help<T: Tab>(tab: &T) -> (Rect, Vec<Lines>) {
    let (theme, body) = (&tab.ui().theme, tab.ui().areas.body);
    let is_offered =
        |scope: KeyScope| scope == KeyScope::Anywhere || (scope == KeyScope::Setup) == (tab.scope() == KeyScope::Setup);
    let keys = keys::groups(T::KEYS).map(|(title, bindings)| {
        let offered = bindings.into_iter().filter(|binding| is_offered(binding.scope));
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

fn window(ui: &Ui, title: &str, area: Rect, buffer: &mut Buffer) -> Rect {
    Clear.render(area, buffer);
    Block::bordered()
        .border_type(BorderType::Thick)
        .style(ui.theme.text)
        .border_style(ui.theme.focus)
        .title(format!(" {title} "))
        .render(area, buffer);
    area.inner(Margin::new(2, 1))
}

pub fn draw<T: Tab>(tab: &T, overlay: &Overlay, buffer: &mut Buffer) {
    let (ui, theme) = (tab.ui(), &tab.ui().theme);
    match overlay {
        Overlay::Help(top) => {
            let (area, columns) = help(tab);
            let is_cut = columns.iter().any(|column| column.len() + 2 > top + usize::from(area.height));
            let area = window(ui, if is_cut { "Keys · ↓ for more" } else { "Keys" }, area, buffer);
            for (number, column) in columns.iter().enumerate() {
                let column_area = Rect { x: area.x + number as u16 * HELP_COLUMN, width: HELP_COLUMN, ..area };
                text::put_lines(buffer, column_area.intersection(area), column.iter().skip(*top));
            }
        }
        Overlay::Prompt(prompt) => {
            let (label, row) = (format!(" {} › ", prompt.label), ui.areas.status);
            Pen::new(buffer, row, 0).write(&label, theme.accent);
            let used = (label.chars().count() as u16).min(row.width);
            let area = Rect { x: row.x + used, width: row.width - used, ..row };
            if !area.is_empty() {
                prompt.field.render(area, buffer);
            }
        }
        Overlay::Menu(Menu { title, text, items, scroll }) => {
            let height = Constraint::Length((text.len() + items.len()).min(999) as u16 + 2);
            let area = window(ui, title, ui.areas.body.centered(Constraint::Length(MENU_WIDTH), height), buffer);
            text::put_lines(buffer, area, text);
            for (index, item) in items.iter().skip(scroll.top).take(area.height.into()).enumerate() {
                let style = if scroll.top + index == scroll.cursor { theme.selection } else { Style::new() };
                Pen::new(buffer, area, text.len() + index).write(item, Style::new()).tint(style);
            }
        }
    }
}
