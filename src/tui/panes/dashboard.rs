//! The dashboard pane, which lays titled sections out in as many columns as fit.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::tui::tab::Tab;
use crate::tui::text::{self, Lines};
use crate::tui::ui::Ui;
use crate::tui::ui::layout::Pane;

const COLUMN_WIDTH: u16 = 36;

/// A title, its lines, and the column that it goes in if there are two.
pub type Section = (&'static str, Lines, usize);

/// Returns a gauge with `share` of its `width` filled.
pub fn bar(ui: &Ui, share: Option<f64>, width: usize, style: Style) -> [Span<'static>; 2] {
    let filled = ((share.unwrap_or(0.0) * width as f64) as usize).min(width);
    [Span::styled("█".repeat(filled), style), Span::styled("░".repeat(width - filled), ui.theme.faint)]
}

/// Returns the cell `level` rows up in an upright bar that fills `share` of `height` rows. No bar is empty.
pub fn bar_cell(share: f64, height: usize, level: usize) -> &'static str {
    let eighths = (share * 8.0 * height as f64).round().max(1.0) as usize;
    [" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"][eighths.saturating_sub(8 * level).min(8)]
}

/// Lays out each sign with its text, as many to a line as fit.
pub fn counts(parts: impl IntoIterator<Item = (Span<'static>, String)>, width: usize) -> Lines {
    let (mut lines, mut line) = (Lines::new(), Line::default());
    for (sign, text) in parts {
        let text = Span::raw(format!(" {text}"));
        if line.width() + text.width() + 1 > width {
            lines.push(std::mem::take(&mut line));
        }
        line.extend([sign, text]);
        line.extend((line.width() + 2 < width).then(|| Span::raw("  ")));
    }
    lines.push(line);
    lines
}

/// Returns a numbered line for each worker's activity.
pub fn workers(ui: &Ui, activities: impl Iterator<Item = Option<String>>) -> Lines {
    let line = |(activity, number): (Option<String>, usize)| {
        let number = Span::styled(format!("{number:>2} "), ui.theme.faint);
        Line::from(vec![number, Span::raw(activity.unwrap_or("idle".to_owned()))])
    };
    activities.zip(1..).map(line).collect()
}

fn column_count(ui: &Ui) -> u16 {
    (ui.areas.inner(Pane::Dashboard).width / (COLUMN_WIDTH + 2)).clamp(1, 2)
}

pub fn column_width(ui: &Ui) -> usize {
    usize::from((ui.areas.inner(Pane::Dashboard).width / column_count(ui)).saturating_sub(2))
}

/// Arranges the `summary` and then the non-empty sections in columns.
pub fn columns(ui: &Ui, summary: Lines, sections: impl IntoIterator<Item = Section>) -> Vec<Lines> {
    let (count, is_tall) = (usize::from(column_count(ui)), ui.areas.inner(Pane::Dashboard).height > 12);
    let mut columns = vec![Lines::new(); count];
    columns[0] = summary;
    for (title, lines, column) in sections.into_iter().filter(|(_, lines, _)| !lines.is_empty()) {
        let column = &mut columns[column % count];
        column.extend((!column.is_empty() && is_tall).then(Line::default));
        column.push(Line::styled(title, ui.theme.title));
        column.extend(lines);
    }
    columns
}

pub fn draw<T: Tab>(tab: &T, buffer: &mut Buffer) {
    let (ui, columns) = (tab.ui(), tab.dashboard());
    let (rows, height) =
        (columns.iter().map(Vec::len).max().unwrap_or(0), ui.areas.inner(Pane::Dashboard).height.into());
    let top = ui.dashboard_tops[usize::from(ui.zoomed)].min(rows.saturating_sub(height));
    let end = top + height;
    let note = if columns.iter().any(|column| column.len() > end) { "more ↓" } else { "" };
    let area = super::frame(ui, Pane::Dashboard, &Line::styled("Dashboard", ui.theme.title), note, buffer);
    let width = area.width / columns.len().max(1) as u16;
    for (number, column) in columns.iter().enumerate() {
        let area = Rect { x: area.x + number as u16 * width + 1, width: width.saturating_sub(2), ..area };
        text::put_lines(buffer, area, column.iter().skip(top));
    }
}
