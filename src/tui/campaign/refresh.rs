//! Brings the list, the source and the logs up to date for a frame.

use std::sync::Arc;

use super::list::Choice;
use super::logs::{Mode, Page, Stored};
use super::table::Mark;
use super::{State, setup};
use crate::engine::Command;
use crate::mutant::Verdict;
use crate::store::logs::LogOwner;
use crate::tui::panes::logs;
use crate::tui::tab::Tab;
use crate::tui::ui::layout::{Pane, Scroll};
use crate::tui::ui::log;

impl State {
    pub(super) fn catch_up(&mut self) {
        if let Some(setup) = &self.setup {
            let (rows, height) = (setup.log.len(), setup::parts(self, setup).2.height);
            self.desk.log.scroll = Scroll { cursor: rows, ..Scroll::default() };
            return self.desk.log.scroll.fit(rows, height.into());
        }
        if self.board.recount() {
            self.list.rebuild(&self.board, true);
            let waits = self.desk.untouched
                && self
                    .selected()
                    .is_none_or(|entry| entry.last_verdict() != Verdict::Survived || entry.exemption().is_some());
            if let Some(first) =
                waits.then(|| self.board.facts.iter().position(|facts| facts.mark == Mark::Survived)).flatten()
            {
                self.select(first);
                self.desk.untouched = true;
            }
        }
        let height = self.desk.height(Pane::Mutants);
        self.list.scroll.fit(self.list.rows.len(), height);
        self.follow_choice();
        self.settle_why();
        self.settle_logs();
    }

    pub(super) fn select(&mut self, position: usize) {
        let height = self.desk.height(Pane::Mutants);
        self.list.select(position, &self.board, height);
        (self.desk.untouched, self.desk.shown) = (false, None);
    }

    /// Moves the source pane to what the list has selected, if that has changed.
    fn follow_choice(&mut self) {
        let Some((choice, file)) = self.list.choice.clone().zip(self.list.file(&self.board)) else { return };
        let source = Arc::clone(&self.board.files[file].source);
        if self.desk.shown.replace(source.digest().and(format!("{choice:?}"))) == self.desk.shown {
            return;
        }
        let (width, height) = (self.desk.width(Pane::Source), self.desk.height(Pane::Source));
        match (choice, self.selected().map(|entry| Arc::clone(&entry.mutant))) {
            (Choice::Mutant(id), Some(mutant)) => {
                self.desk.source.show(&mutant, width, height);
                self.send(Command::Focus(id));
            }
            _ => self.desk.source.open(&source),
        }
    }

    fn settle_logs(&mut self) {
        let selected = self.list.selected();
        let wanted = [Some(LogOwner::Baseline), selected.map(LogOwner::Mutant)];
        self.logs.stored.retain(|subject, _| wanted.contains(&Some(*subject)));
        for subject in wanted.into_iter().flatten() {
            if self.loaded.is_some() && !self.logs.stored.contains_key(&subject) {
                self.logs.stored.insert(subject, Stored::default());
                self.send(Command::ReadLogs(subject));
            }
        }
        let stored = wanted.map(|subject| self.logs.stored.get(&subject?)?.logs.clone());
        if let (Mode::Compared, Some(id), [Some(baseline), Some(mutant)]) = (self.logs.mode, selected, stored)
            && self.logs.comparison.as_ref().is_none_or(|(compared, _)| *compared != id)
        {
            self.logs.comparison = Some((id, None));
            self.compute(
                move || log::compare(&baseline.joined(), &mutant.joined()),
                move |state, log| {
                    if let Some((_, slot)) = state.logs.comparison.as_mut().filter(|(wanted, _)| *wanted == id) {
                        *slot = Some(log);
                    }
                },
            );
        }
        logs::settle(
            self,
            (self.logs.page, self.logs.mode, selected),
            self.logs.mode == Mode::Compared || matches!(self.logs.page, Page::Test | Page::Why),
        );
    }
}
