//! The log pane: a tool's output, below a heading that the tab supplies.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use crate::campaign::reports_failure;
use crate::mutant::Digest;
use crate::tools::profiles::Message;
use crate::tui::tab::Tab;
use crate::tui::text::{self, Lines, Pen};
use crate::tui::ui::Ui;
use crate::tui::ui::layout::Pane;
use crate::tui::ui::log::Log;

/// Keeps the cursor within the tab's log. `subject` identifies the log. A new log opens at its [`Log::opens_at`] if it
/// has one, at the top if `at_top` is set, and otherwise at its end.
pub fn refresh<T: Tab>(tab: &mut T, subject: impl std::fmt::Debug, at_top: bool) {
    let opens_at = tab.log().and_then(|log| log.opens_at);
    let (subject, height) = (Digest::of(format!("{subject:?} {opens_at:?}")), body(tab).height.into());
    let (rows, dropped) = tab.log().map_or((0, 0), |log| (log.len(), log.dropped));
    let view = &mut tab.ui_mut().log;
    match view.showing.replace((subject, dropped)) {
        // The cursor stays on its line while older ones are dropped.
        Some((last, before)) if last == subject => view.scroll.shift_up(dropped.saturating_sub(before)),
        _ => {
            view.scroll = opens_at.unwrap_or_default();
            view.pinned = at_top || opens_at.is_some();
        }
    }
    if !view.pinned {
        view.scroll.cursor = rows;
    }
    view.scroll.fit(rows, height);
}

pub fn is_error(line: &str) -> bool {
    !line.starts_with("$ ") && reports_failure(line)
}

pub fn is_warning(line: &str) -> bool {
    Message::Warning.is_in(line)
}

/// Returns the tab's heading, cut to half the pane if there is a log to show.
fn heading<T: Tab>(tab: &T) -> Lines {
    let area = tab.ui().areas.inner(Pane::Logs);
    let (mut lines, has_log) = (tab.log_heading(area.width.into()), tab.log().is_some_and(|log| log.len() > 0));
    lines.truncate(usize::from(area.height).div_ceil(if has_log { 2 } else { 1 }));
    lines
}

/// Returns the area below the heading.
pub fn body<T: Tab>(tab: &T) -> Rect {
    let (area, above) = (tab.ui().areas.inner(Pane::Logs), heading(tab).len() as u16);
    Rect { y: area.y + above, height: area.height - above, ..area }
}

/// Returns the position of the name that lies `column` columns into the pane's title.
pub fn name_at(names: &[&str], column: usize) -> Option<usize> {
    let mut end = 0;
    names.iter().position(|name| {
        end += name.len() + 3;
        column < end
    })
}

/// Draws the pane. Its title lists the `names` of the tab's logs, with the `current` one marked.
pub fn draw<T: Tab>(tab: &T, names: &[&str], current: &str, is_diff: bool, buffer: &mut Buffer) {
    let (ui, theme, log) = (tab.ui(), &tab.ui().theme, tab.log());
    let names = names.iter().flat_map(|&name| {
        let style = if name == current { theme.accent.underlined() } else { theme.faint };
        [Span::styled(" │ ", theme.border), Span::styled(name, style)]
    });
    let place = log
        .filter(|log| log.len() > 0)
        .map(|log| format!("{}/{}", log.dropped + ui.log.scroll.cursor + 1, log.dropped + log.len()));
    let area = super::frame(ui, Pane::Logs, &names.skip(1).collect(), &place.unwrap_or_default(), buffer);
    text::put_lines(buffer, area, &heading(tab));
    log.into_iter().for_each(|log| draw_log(ui, log, is_diff, body(tab), buffer));
}

pub fn draw_log(ui: &Ui, log: &Log, is_diff: bool, area: Rect, buffer: &mut Buffer) {
    let (theme, view) = (&ui.theme, &ui.log);
    for (index, row) in (view.scroll.top..log.len()).take(area.height.into()).enumerate() {
        let line = log.coloured(row);
        let plain = line.to_string();
        let base = match plain.chars().next() {
            Some('+') if is_diff => theme.added,
            Some('-') if is_diff => theme.removed,
            Some('@') if is_diff => theme.faint,
            _ if plain.starts_with("$ ") => theme.faint,
            _ if is_error(&plain) => theme.missed,
            _ if is_warning(&plain) => theme.warning,
            _ => Style::new(),
        };
        let has_cursor = row == view.scroll.cursor && ui.focus == Pane::Logs;
        let mut pen = Pen::new(buffer, area, index);
        pen.tint(if has_cursor { theme.cursor.patch(base) } else { base })
            .write(if has_cursor { "▌" } else { " " }, theme.accent);
        let (mut pen, found, mut start) = (pen.rest(view.scroll.left), text::matches(view.search.as_ref(), &plain), 0);
        for span in &line.spans {
            pen.write_styled(&span.content, |offset| {
                if text::covers(&found, start + offset) { theme.found } else { span.style }
            });
            start += span.content.len();
        }
    }
}
