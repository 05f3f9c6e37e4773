//! Moves the cursor within a pane, and from one pane to a place in another.

use crate::engine::Command;
use crate::tools::text;
use crate::tui::keys::{Motion, Way};
use crate::tui::layout::{Pane, Scroll};
use crate::tui::log::Log;
use crate::tui::panes::dashboard;
use crate::tui::panes::logs::{self, Inspected, Tab};
use crate::tui::panes::mutants::Query;
use crate::tui::state::State;

/// The first row to show of `rows` that have no cursor, after a `motion`.
pub fn scrolled(top: usize, motion: Motion, rows: usize, height: usize) -> usize {
    let mut scroll = Scroll { cursor: top, ..Scroll::default() };
    scroll.apply(motion, rows.saturating_sub(height) + 1, height);
    scroll.cursor
}

impl State {
    pub(super) fn travel(&mut self, motion: Motion) {
        match (self.focus, motion) {
            (Pane::Mutants, Motion::Left | Motion::Right) => self.list.fold(&self.board, Some(motion == Motion::Left)),
            (Pane::Dashboard, _) => {
                let rows = dashboard::columns(self).iter().map(Vec::len).max().unwrap_or(0);
                self.dashboard_top = scrolled(self.dashboard_top, motion, rows, self.height(Pane::Dashboard));
            }
            (pane, _) => self.scroll(pane, |scroll, rows, height| scroll.apply(motion, rows, height)),
        }
    }

    /// Lets `change` move the cursor of `pane`, given its number of rows and its height.
    pub(super) fn scroll(&mut self, pane: Pane, change: impl FnOnce(&mut Scroll, usize, usize)) {
        let height = self.height(pane);
        self.untouched = false;
        match pane {
            Pane::Mutants => {
                change(&mut self.list.scroll, self.list.rows.len(), height);
                self.list.scroll.fit(self.list.rows.len(), height);
                self.list.choose_at_cursor(&self.board);
            }
            Pane::Source => {
                let rows = self.source.rows();
                change(&mut self.source.scroll, rows, height);
            }
            Pane::Logs => {
                let (rows, height) = (self.logs.log(self.list.selected()).map_or(0, Log::len), logs::body(self).height);
                change(&mut self.logs.scroll, rows, height.into());
                self.logs.pinned = self.logs.scroll.cursor + 1 < rows;
            }
            Pane::Dashboard => {}
        }
    }

    pub(super) fn filter(&mut self, text: &str) {
        self.list.query = Query::new(text, &self.board);
        self.list.rebuild(&self.board, false);
        self.untouched = false;
    }

    pub(super) fn open(&mut self) {
        match self.focus {
            Pane::Mutants if self.list.selected().is_none() => self.list.fold(&self.board, None),
            Pane::Mutants => self.focus = Pane::Source,
            Pane::Source => self.next_on_line(),
            Pane::Logs => match (self.logs.log(self.list.selected()), self.logs.tab, self.selected().cloned()) {
                (Some(log), ..) => match text::location(&log.plain(self.logs.scroll.cursor)) {
                    Some((name, line)) => self.send(Command::ReadSource { name, line }),
                    None => self.say("this line names no file:line"),
                },
                (None, Tab::Inspection(inspector), Some(entry)) => self.inspect(inspector, &entry),
                _ => {}
            },
            Pane::Dashboard => {}
        }
    }

    /// Selects the next mutant of the cursor's line, survivors first.
    fn next_on_line(&mut self) {
        let Some(source) = &self.source.source else { return };
        let mut positions: Vec<_> = self.board.on_line(source.path(), self.source.line()).collect();
        positions.sort_by_key(|&position| self.board.facts[position].mark);
        let selected = self.list.selected().and_then(|id| self.board.position(id));
        let next = positions
            .iter()
            .position(|&position| Some(position) == selected)
            .map_or(0, |current| (current + 1) % positions.len());
        match positions.get(next) {
            Some(&position) => {
                self.select(position);
                self.say(format!("mutant {} of {} on this line", next + 1, positions.len()));
            }
            None => self.say("this line has no mutant; i makes one"),
        }
    }

    pub(super) fn next_match(&mut self, way: Way) {
        let forward = way == Way::Forward;
        let found = match (self.focus, &self.logs.search, &self.source.search) {
            (Pane::Logs, Some(needle), _) => {
                let row = self
                    .logs
                    .log(self.list.selected())
                    .and_then(|log| log.find(needle, self.logs.scroll.cursor, forward));
                row.inspect(|&row| self.scroll(Pane::Logs, |scroll, _, height| scroll.jump(row, height))).is_some()
            }
            (_, _, Some(_)) => self.source.find(forward, self.height(Pane::Source)),
            _ => return self.say("search first: / in the source or the log"),
        };
        if !found {
            self.complain("not found");
        }
    }

    /// Goes to the first error; from an error, to the next. With no errors, what is new or a warning will do.
    pub(super) fn next_error(&mut self) {
        let Some(log) = self.logs.log(self.list.selected()) else { return self.say("there is no log") };
        let new = match (self.logs.tab, self.list.selected()) {
            (Tab::Inspection(inspector), Some(id)) => self.logs.inspections.get(&(inspector, id)),
            _ => None,
        };
        let is_new = |line: &str| matches!(new, Some(Inspected::Done(found, _)) if found.new.iter().any(|finding| finding == line));
        let tests: [&dyn Fn(&str) -> bool; 3] = [&logs::is_error, &is_new, &logs::is_warning];
        let found = tests.into_iter().find_map(|test| {
            let cursor = self.logs.scroll.cursor;
            let from = if self.focus == Pane::Logs && test(&log.plain(cursor)) { cursor + 1 } else { 0 };
            (from..log.len()).chain(0..from.min(log.len())).find(|&row| test(&log.plain(row)))
        });
        let Some(row) = found else { return self.say("this log has no error") };
        self.focus = Pane::Logs;
        self.settle();
        self.scroll(Pane::Logs, |scroll, _, height| scroll.jump(row, height));
        self.logs.pinned = true;
    }
}
