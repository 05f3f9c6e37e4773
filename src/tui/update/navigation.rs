//! Moves the cursor within a pane.

use crate::tui::panes::logs;
use crate::tui::tab::Tab;
use crate::tui::ui::layout::{Motion, Pane, Scroll, Way};
use crate::tui::ui::log::Log;

/// The first row to show of `rows` that have no cursor, after a `motion`.
pub fn scrolled(top: usize, motion: Motion, rows: usize, height: usize) -> usize {
    let mut scroll = Scroll { cursor: top, ..Scroll::default() };
    scroll.apply(motion, rows.saturating_sub(height) + 1, height);
    scroll.cursor
}

pub fn travel<T: Tab>(tab: &mut T, motion: Motion) {
    match (tab.desk().focus, motion) {
        (Pane::Mutants, Motion::Left | Motion::Right) => tab.sidestep(motion),
        (Pane::Dashboard, _) => {
            let (rows, desk) = (tab.dashboard().iter().map(Vec::len).max().unwrap_or(0), tab.desk_mut());
            desk.dashboard_top = scrolled(desk.dashboard_top, motion, rows, desk.height(Pane::Dashboard));
        }
        (pane, _) => scroll(tab, pane, |scroll, rows, height| scroll.apply(motion, rows, height)),
    }
}

/// Lets `change` move the cursor of `pane`, given its number of rows and its height.
pub fn scroll<T: Tab>(tab: &mut T, pane: Pane, change: impl FnOnce(&mut Scroll, usize, usize)) {
    let height = tab.desk().height(pane);
    tab.desk_mut().untouched = false;
    match pane {
        Pane::Mutants => tab.scroll_list(|scroll, rows| {
            change(scroll, rows, height);
            scroll.fit(rows, height);
        }),
        Pane::Source => {
            let view = &mut tab.desk_mut().source;
            let rows = view.rows();
            change(&mut view.scroll, rows, height);
        }
        Pane::Logs => {
            let (rows, height) = (tab.log().map_or(0, Log::len), logs::body(tab).height);
            let view = &mut tab.desk_mut().log;
            change(&mut view.scroll, rows, height.into());
            view.pinned = view.scroll.cursor + 1 < rows;
        }
        Pane::Dashboard => {}
    }
}

pub fn next_match<T: Tab>(tab: &mut T, way: Way) {
    let (forward, desk) = (way == Way::Forward, tab.desk());
    let found = match (desk.focus, &desk.log.search, &desk.source.search) {
        (Pane::Logs, Some(needle), _) => {
            let row = tab.log().and_then(|log| log.find(needle, desk.log.scroll.cursor, forward));
            row.inspect(|&row| scroll(tab, Pane::Logs, |scroll, _, height| scroll.jump(row, height))).is_some()
        }
        (_, _, Some(_)) => {
            let height = desk.height(Pane::Source);
            tab.desk_mut().source.find(forward, height)
        }
        _ => return tab.desk_mut().say("search first: / in the source or the log"),
    };
    if !found {
        tab.desk_mut().complain("not found");
    }
}
