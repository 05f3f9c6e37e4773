//! Turns input into state. Whatever needs I/O or time is left as an [`Effect`] for the main loop.

mod actions;
mod engine;
mod mouse;
mod moving;
mod prompts;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use crossterm::event::{Event, KeyEventKind};
use ratatui::layout::Size;

use super::highlight::{self, Colours};
use super::keys;
use super::layout::{Areas, Pane, Scroll};
use super::log::{self, Log};
use super::panes::logs::{self, Mode, Stored};
use super::panes::mutants::Choice;
use super::state::State;
use super::{board::Mark, overlay::Overlay, setup};
use crate::engine::Command;
use crate::mutant::{Digest, MutantId, Source};
use crate::store::logs::{Logs, Subject};

pub enum Input {
    Terminal(Event),
    Engine(crate::engine::Event),
    Coloured { source: Digest, block: usize, colours: Vec<Colours> },
    Compared(MutantId, Log),
}

#[derive(Debug)]
pub enum Effect {
    Engine(Command),
    Compute(Job),
    Edit { file: PathBuf, line: Option<u32> },
    Copy(String),
    RememberTheme(String),
    Repaint,
    Suspend,
    Quit,
}

/// Work without I/O that is too slow for the screen's thread.
#[derive(Debug)]
pub enum Job {
    Colour(Arc<Source>, usize),
    Compare { id: MutantId, baseline: Arc<Logs>, mutant: Arc<Logs> },
}

impl Job {
    pub fn run(self) -> Input {
        match self {
            Self::Colour(source, block) => {
                Input::Coloured { source: source.digest(), block, colours: highlight::block(&source, block) }
            }
            Self::Compare { id, baseline, mutant } => {
                Input::Compared(id, log::compare(&baseline.joined(), &mutant.joined()))
            }
        }
    }
}

impl State {
    pub fn update(&mut self, input: Input, now: Instant) {
        match input {
            Input::Terminal(Event::Key(key)) if key.kind != KeyEventKind::Release => {
                // A key acts on what the user sees, or is about to.
                self.settle();
                if self.overlay.is_some() {
                    self.overlay_key(key, now);
                } else if let Some(action) = keys::action(&keys::name_of(key), self.place()) {
                    self.message = None;
                    self.act(action, now);
                }
            }
            Input::Terminal(Event::Mouse(mouse)) => {
                self.settle();
                self.mouse(mouse);
            }
            Input::Terminal(Event::Paste(text)) => {
                if let Some(Overlay::Prompt(_, field)) = &mut self.overlay {
                    field.insert_str(crate::tools::text::plain(text.replace(['\r', '\n', '\t'], " ").as_bytes()));
                    self.preview_answer();
                }
            }
            Input::Terminal(Event::Resize(width, height)) => self.size = Size { width, height },
            Input::Terminal(_) => {}
            Input::Engine(event) => self.hear(event, now),
            Input::Coloured { source, block, colours } => {
                if self.source.source.as_ref().is_some_and(|shown| shown.digest() == source) {
                    self.source.colours.insert(block, colours);
                }
            }
            Input::Compared(id, log) => self
                .logs
                .comparison
                .iter_mut()
                .filter(|(wanted, _)| *wanted == id)
                .for_each(|(_, slot)| *slot = Some(log.clone())),
        }
    }

    /// Brings up to date all that follows from the changes since the last frame, however many there were.
    pub fn settle(&mut self) {
        self.areas = Areas::of(self.size, self.focus, self.zoomed);
        if let Some(setup) = &self.setup {
            let (rows, height) = (setup.log.len(), setup::parts(self, setup).2.height);
            self.logs.scroll = Scroll { cursor: rows, ..Scroll::default() };
            return self.logs.scroll.fit(rows, height.into());
        }
        if self.board.recount() {
            self.list.rebuild(&self.board, true);
            if let Some(first) =
                self.untouched.then(|| self.board.facts.iter().position(|facts| facts.mark == Mark::Survived)).flatten()
            {
                self.select(first);
            }
        }
        let height = self.height(Pane::Mutants);
        self.list.scroll.fit(self.list.rows.len(), height);
        self.follow_choice();
        let height = self.height(Pane::Source);
        self.source.scroll.fit(self.source.rows(), height);
        if let Some(source) = self.source.source.clone() {
            let jobs =
                self.source.missing_blocks(height).into_iter().map(|block| Job::Colour(Arc::clone(&source), block));
            self.effects.extend(jobs.map(Effect::Compute));
        }
        self.settle_logs();
    }

    pub(super) fn select(&mut self, position: usize) {
        let height = self.height(Pane::Mutants);
        self.list.select(position, &self.board, height);
        (self.untouched, self.shown) = (false, None);
    }

    /// Moves the source pane to what the list has selected, if that has changed.
    fn follow_choice(&mut self) {
        let Some((choice, file)) = self.list.choice.clone().zip(self.list.file(&self.board)) else { return };
        let source = Arc::clone(&self.board.files[file].source);
        if self.shown.replace((choice.clone(), source.digest())) == self.shown {
            return;
        }
        let (width, height) = (self.areas.inner(Pane::Source).width, self.height(Pane::Source));
        match (choice, self.selected().map(|entry| Arc::clone(&entry.mutant))) {
            (Choice::Mutant(id), Some(mutant)) => {
                self.source.show(&mutant, if width > 0 { width } else { self.size.width }.into(), height);
                self.send(Command::Focus(id));
            }
            _ => self.source.open(&source),
        }
    }

    fn settle_logs(&mut self) {
        let selected = self.list.selected();
        let wanted = [Some(Subject::Baseline), selected.map(Subject::Mutant)];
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
            self.effects.push(Effect::Compute(Job::Compare { id, baseline, mutant }));
        }

        let (rows, dropped) = self.logs.log(selected).map_or((0, 0), |log| (log.len(), log.dropped));
        let height = logs::body(self).height.into();
        let view = &mut self.logs;
        match view.showing.replace((view.tab, view.mode, selected, dropped)) {
            // The cursor stays on its line while older ones are dropped.
            Some((tab, mode, id, before)) if (tab, mode, id) == (view.tab, view.mode, selected) => {
                let gone = dropped.saturating_sub(before);
                (view.scroll.cursor, view.scroll.top) =
                    (view.scroll.cursor.saturating_sub(gone), view.scroll.top.saturating_sub(gone));
            }
            _ => (view.scroll, view.pinned) = (Scroll::default(), view.mode == Mode::Compared),
        }
        if !view.pinned {
            view.scroll.cursor = rows;
        }
        view.scroll.fit(rows, height);
    }
}
