//! Moves from one pane to a place in another.

use super::State;
use super::logs::{InspectionState, Page};
use super::query::Query;
use crate::engine::Command;
use crate::tools::text;
use crate::tui::panes::logs;
use crate::tui::tab::Tab;
use crate::tui::ui::layout::Pane;
use crate::tui::update;

impl State {
    pub(super) fn filter(&mut self, text: &str) {
        self.list.query = Query::new(text, &self.table);
        self.list.rebuild(&self.table, false);
        self.ui.auto_select = false;
    }

    pub(super) fn open(&mut self) {
        match self.ui.focus {
            Pane::Mutants if self.list.selected().is_none() => self.list.fold(&self.table, None),
            Pane::Mutants => self.ui.focus = Pane::Source,
            Pane::Source => self.next_on_line(),
            Pane::Logs => match (self.logs.log(self.list.selected()), self.logs.page, self.selected().cloned()) {
                (Some(log), ..) => match text::location(&log.plain(self.ui.log.scroll.cursor)) {
                    Some((name, line)) => self.send(Command::ReadSource { name, line }),
                    None => self.ui.info("this line names no file:line"),
                },
                (None, Page::Inspection(inspector), Some(entry)) => self.inspect(inspector, &entry),
                _ => {}
            },
            Pane::Dashboard => {}
        }
    }

    /// Selects the next mutant of the cursor's line, survivors first.
    fn next_on_line(&mut self) {
        let Some(source) = &self.ui.source.source else { return };
        let mut positions: Vec<_> = self.table.on_line(source.path(), Some(self.ui.source.line())).collect();
        positions.sort_by_key(|&position| self.table.facts[position].mark);
        let selected = self.list.selected().and_then(|id| self.table.position(id));
        let current = positions.iter().position(|&position| Some(position) == selected);
        let next = current.map_or(0, |current| (current + 1) % positions.len());
        match positions.get(next) {
            Some(&position) => {
                self.select(position);
                self.ui.info(format!("mutant {} of {} on this line", next + 1, positions.len()));
            }
            None => self.ui.info("this line has no mutant; i makes one"),
        }
    }

    /// Goes to the log's first error, or from an error to the next. Without errors, it goes to new findings or
    /// warnings.
    pub(super) fn next_error(&mut self) {
        let Some(log) = self.logs.log(self.list.selected()) else { return self.ui.info("there is no log") };
        let new = match (self.logs.page, self.list.selected()) {
            (Page::Inspection(inspector), Some(id)) => self.logs.inspections.get(&(inspector, id)),
            _ => None,
        };
        let is_new = |line: &str| matches!(new, Some(InspectionState::Done(found, _)) if found.new.iter().any(|finding| finding == line));
        let tests: [&dyn Fn(&str) -> bool; 3] = [&logs::is_error, &is_new, &logs::is_warning];
        let found = tests.into_iter().find_map(|test| {
            let cursor = self.ui.log.scroll.cursor;
            let from = if self.ui.focus == Pane::Logs && test(&log.plain(cursor)) { cursor + 1 } else { 0 };
            (from..log.len()).chain(0..from.min(log.len())).find(|&row| test(&log.plain(row)))
        });
        let Some(row) = found else { return self.ui.info("this log has no error") };
        self.ui.focus = Pane::Logs;
        update::refresh(self);
        update::scroll(self, Pane::Logs, |scroll, _, height| scroll.jump(row, height));
        self.ui.log.pinned = true;
    }
}
