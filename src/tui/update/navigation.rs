//! Moves the cursor within a pane.

use crate::tui::panes::logs;
use crate::tui::tab::Tab;
use crate::tui::ui::layout::{Direction, Motion, Pane, Scroll};
use crate::tui::ui::log::Log;

/// Returns the first visible row after a `motion`, in a text that has no cursor.
pub fn scrolled(top: usize, motion: Motion, rows: usize, height: usize) -> usize {
    let mut scroll = Scroll { cursor: top, ..Scroll::default() };
    scroll.apply(motion, rows.saturating_sub(height) + 1, height);
    scroll.cursor
}

pub fn move_cursor<T: Tab>(tab: &mut T, motion: Motion) {
    match (tab.ui().focus, motion) {
        (Pane::Mutants, Motion::Left | Motion::Right) => tab.move_sideways(motion),
        (Pane::Dashboard, _) => {
            let (rows, ui) = (tab.dashboard().iter().map(Vec::len).max().unwrap_or(0), tab.ui_mut());
            *ui.dashboard_top() = scrolled(*ui.dashboard_top(), motion, rows, ui.height(Pane::Dashboard));
        }
        (pane, _) => scroll(tab, pane, |scroll, rows, height| scroll.apply(motion, rows, height)),
    }
}

/// Lets `change` move the cursor of `pane`, given its number of rows and its height.
pub fn scroll<T: Tab>(tab: &mut T, pane: Pane, change: impl FnOnce(&mut Scroll, usize, usize)) {
    let height = tab.ui().height(pane);
    tab.ui_mut().auto_select = false;
    match pane {
        Pane::Mutants => tab.scroll_list(|scroll, rows| {
            change(scroll, rows, height);
            scroll.fit(rows, height);
        }),
        Pane::Source => {
            let view = &mut tab.ui_mut().source;
            let rows = view.rows();
            change(&mut view.scroll, rows, height);
        }
        Pane::Logs => {
            let (rows, height) = (tab.log().map_or(0, Log::len), logs::body(tab).height);
            let view = &mut tab.ui_mut().log;
            change(&mut view.scroll, rows, height.into());
            view.pinned = view.scroll.cursor + 1 < rows;
        }
        Pane::Dashboard => {}
    }
}

pub fn next_match<T: Tab>(tab: &mut T, direction: Direction) {
    let (forward, ui) = (direction == Direction::Forward, tab.ui());
    let found = match (ui.focus, &ui.log.search, &ui.source.search) {
        (Pane::Logs, Some(needle), _) => {
            let row = tab.log().and_then(|log| log.find(needle, ui.log.scroll.cursor, forward));
            row.inspect(|&row| scroll(tab, Pane::Logs, |scroll, _, height| scroll.jump(row, height))).is_some()
        }
        (_, _, Some(_)) => {
            let height = ui.height(Pane::Source);
            tab.ui_mut().source.find(forward, height)
        }
        _ => return tab.ui_mut().info("search first: / in the source or the log"),
    };
    if !found {
        tab.ui_mut().error("not found");
    }
}
