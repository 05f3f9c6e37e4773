//! Brings the list, the source and the logs up to date for a frame.

use std::sync::Arc;

use super::list::ListItem;
use super::logs::{Mode, Page, StoredLog};
use super::table::Mark;
use super::{State, setup};
use crate::engine::Command;
use crate::store::logs::LogOwner;
use crate::tui::panes::logs;
use crate::tui::tab::Tab;
use crate::tui::ui::layout::{Pane, Scroll};
use crate::tui::ui::log;

impl State {
    pub(super) fn refresh_panes(&mut self) {
        if let Some(setup) = &self.setup {
            let (rows, height) = (setup.log.len(), setup::layout(self, setup).2.height);
            self.ui.log.scroll = Scroll { cursor: rows, ..Scroll::default() };
            return self.ui.log.scroll.fit(rows, height.into());
        }
        if self.table.recount() {
            self.list.rebuild(&self.table, true);
            if self.ui.auto_select
                && self.selected().is_none_or(|entry| Mark::of(entry) != Mark::Survived)
                && let Some(first) = self.table.facts.iter().position(|facts| facts.mark == Mark::Survived)
            {
                self.select(first);
                self.ui.auto_select = true;
            }
        }
        let height = self.ui.height(Pane::Mutants);
        self.list.scroll.fit(self.list.rows.len(), height);
        self.follow_selection();
        self.refresh_why();
        self.refresh_logs();
    }

    pub(super) fn select(&mut self, position: usize) {
        let height = self.ui.height(Pane::Mutants);
        self.list.select(position, &self.table, height);
        (self.ui.auto_select, self.ui.followed) = (false, None);
    }

    /// Moves the source pane to what the list has selected, if that has changed.
    fn follow_selection(&mut self) {
        let Some((item, file)) = self.list.item.clone().zip(self.list.file(&self.table)) else { return };
        let source = Arc::clone(&self.table.files[file].source);
        if self.ui.followed.replace(source.digest().and(format!("{item:?}"))) == self.ui.followed {
            return;
        }
        let (width, height) = (self.ui.width(Pane::Source), self.ui.height(Pane::Source));
        match (item, self.selected().map(|entry| Arc::clone(&entry.mutant))) {
            (ListItem::Mutant(id), Some(mutant)) => {
                self.ui.source.show(&mutant, width, height);
                self.send(Command::Focus(id));
            }
            _ => self.ui.source.open(&source),
        }
    }

    fn refresh_logs(&mut self) {
        let selected = self.list.selected();
        let wanted = [Some(LogOwner::Baseline), selected.map(LogOwner::Mutant)];
        self.logs.stored.retain(|subject, _| wanted.contains(&Some(*subject)));
        for subject in wanted.into_iter().flatten() {
            if self.loaded.is_some() && !self.logs.stored.contains_key(&subject) {
                self.logs.stored.insert(subject, StoredLog::default());
                self.send(Command::ReadLogs(subject));
            }
        }
        let stored = wanted.map(|subject| self.logs.stored.get(&subject?)?.logs.clone());
        if let (Mode::Compared, Some(id), [Some(baseline), Some(mutant)]) = (self.logs.mode, selected, stored)
            && self.logs.comparison.as_ref().is_none_or(|(compared, _)| *compared != id)
        {
            self.logs.comparison = Some((id, None));
            self.compute(
                move || log::diff(&baseline.joined(), &mutant.joined()),
                move |state, log| {
                    if let Some((_, slot)) = state.logs.comparison.as_mut().filter(|(wanted, _)| *wanted == id) {
                        *slot = Some(log);
                    }
                },
            );
        }
        let is_of_all_mutants = self.logs.page == Page::Regression;
        if is_of_all_mutants {
            self.refresh_regression();
        }
        let at_top =
            self.logs.mode == Mode::Compared || matches!(self.logs.page, Page::Test | Page::Why | Page::Regression);
        logs::refresh(self, (self.logs.page, self.logs.mode, selected.filter(|_| !is_of_all_mutants)), at_top);
    }
}
