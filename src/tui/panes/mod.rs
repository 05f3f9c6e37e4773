//! The four panes. Every tab uses these, and gives them their content.

pub mod dashboard;
pub mod list;
pub mod logs;
pub mod mark;
pub mod source;

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Widget};

use super::text::Pen;
use super::ui::Ui;
use super::ui::layout::Pane;

/// Draws a pane's border with `title` on the left and `note` on the right, and returns the area inside. The pane with
/// the focus has a heavier border, which shows without colour too.
pub fn frame(ui: &Ui, pane: Pane, title: &Line<'_>, note: &str, buffer: &mut Buffer) -> Rect {
    let (theme, area) = (&ui.theme, ui.areas.pane(pane));
    let (kind, style) =
        if ui.focus == pane { (BorderType::Thick, theme.focus) } else { (BorderType::Rounded, theme.border) };
    Block::bordered().border_type(kind).border_style(style).render(area, buffer);
    let (top, plain) = (area.inner(Margin::new(1, 0)), theme.text.not_dim().not_bold());
    let mut title = title.clone();
    title.style = plain.patch(title.style);
    Pen::new(buffer, top, 0).write(" ", plain).line(&title).write(" ", plain);
    let width = unicode_width::UnicodeWidthStr::width(note) + 2;
    if !note.is_empty() && title.width() + 3 + width <= top.width.into() {
        let right = Rect { x: top.right() - width as u16, width: width as u16, ..top };
        Pen::new(buffer, right, 0).write(&format!(" {note} "), theme.faint.not_bold());
    }
    ui.areas.inner(pane)
}
