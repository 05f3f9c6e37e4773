//! The list on the left, whose rows each tab writes itself.

use ratatui::buffer::Buffer;
use ratatui::text::Line;

use crate::tui::text::{self, Pen};
use crate::tui::ui::Ui;
use crate::tui::ui::layout::{Pane, Scroll};

pub struct ListPane<'l, R> {
    pub title: Line<'l>,
    pub rows: &'l [R],
    pub scroll: Scroll,
    /// The text to show when there are no rows.
    pub hint: &'l str,
}

impl<R> ListPane<'_, R> {
    /// Draws the list. `write` gets each visible row, and whether that row is selected.
    pub fn draw(&self, ui: &Ui, buffer: &mut Buffer, write: impl Fn(&mut Pen<'_>, &R, bool)) {
        let area = super::frame(ui, Pane::Mutants, &self.title, "", buffer);
        if self.rows.is_empty() {
            text::put_lines(buffer, area, &text::wrap(self.hint, area.width.into(), ui.theme.faint));
        }
        for (index, row) in self.rows.iter().skip(self.scroll.top).take(area.height.into()).enumerate() {
            let (mut pen, is_selected) = (Pen::new(buffer, area, index), self.scroll.top + index == self.scroll.cursor);
            write(&mut pen, row, is_selected);
            if is_selected {
                pen.tint(ui.theme.selection);
            }
        }
    }
}
