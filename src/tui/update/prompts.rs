//! Keys while an overlay is open, and what the answers to questions do.

use std::time::Instant;

use crossterm::event::KeyEvent;

use super::moving::scrolled;
use crate::engine::Command;
use crate::tui::keys::{self, Action, Motion, Way};
use crate::tui::layout::Pane;
use crate::tui::overlay::{self, Overlay, Question};
use crate::tui::state::State;
use crate::tui::text::needle;

impl State {
    pub(super) fn overlay_key(&mut self, key: KeyEvent, now: Instant) {
        let name = keys::name_of(key);
        let action = keys::action(&name, self.place());
        match (self.overlay.take(), name.as_str()) {
            (Some(Overlay::Prompt(Question::Filter(before), _)), "esc" | "^c") => self.filter(&before),
            (_, "esc" | "^c") => {}
            (Some(Overlay::Prompt(question, field)), "enter" | "^j" | "^m") => {
                self.answer(question, field.lines().concat().trim())
            }
            (Some(Overlay::Testbenches(files, scroll)), "enter") => self.open_testbench(files[scroll.cursor].clone()),
            (overlay, "^z" | "^l") => {
                self.overlay = overlay;
                action.into_iter().for_each(|action| self.act(action, now));
            }
            (Some(Overlay::Prompt(question, mut field)), _) => {
                // As in a shell; the field's own meaning for it is to undo.
                let changed = if name == "^u" { field.delete_line_by_head() } else { field.input(key) };
                self.overlay = Some(Overlay::Prompt(question, field));
                if changed {
                    self.preview_answer();
                }
            }
            // Any other key closes a window.
            (overlay, _) => {
                if let Some(Action::Move(motion)) = action {
                    self.overlay = overlay;
                    self.move_in_overlay(motion);
                }
            }
        }
    }

    pub(super) fn move_in_overlay(&mut self, motion: Motion) {
        let (area, columns) = overlay::help(self);
        let height = self.areas.body.height.saturating_sub(2).into();
        match &mut self.overlay {
            Some(Overlay::Help(top)) => {
                *top = scrolled(
                    *top,
                    motion,
                    columns.iter().map(Vec::len).max().unwrap_or(0),
                    area.height.saturating_sub(2).into(),
                )
            }
            Some(Overlay::Testbenches(files, scroll)) => scroll.apply(motion, files.len(), height),
            _ => {}
        }
    }

    /// The list follows the filter as it is typed.
    pub(super) fn preview_answer(&mut self) {
        if let Some(Overlay::Prompt(Question::Filter(_), field)) = &self.overlay {
            self.filter(&field.lines().concat());
        }
    }

    fn answer(&mut self, question: Question, text: &str) {
        match question {
            Question::Filter(_) => self.filter(text),
            Question::Search => {
                let search = if self.focus == Pane::Logs { &mut self.logs.search } else { &mut self.source.search };
                *search = needle(text).or(search.take());
                self.say("f goes to the next match, and F to the one before");
                self.next_match(Way::Forward);
            }
            Question::Line => match text.parse() {
                Ok(line) => {
                    (self.focus, self.untouched) = (Pane::Source, false);
                    self.source.go_to(line, self.height(Pane::Source));
                }
                Err(_) => self.complain(format!("`{text}` is not a line number")),
            },
            Question::Reason(_) if text.is_empty() => self.complain("a waiver needs a reason"),
            Question::Reason(id) => {
                self.waived.push(id);
                self.send(Command::Waive { id, reason: text.to_owned() });
                self.say("waived; u undoes it");
            }
            Question::OwnMutant(source, line) => self.send(Command::AddMutant { source, line, text: text.to_owned() }),
            Question::TestCommand | Question::Targets | Question::Count => self.answer_in_setup(&question, text),
        }
    }

    fn answer_in_setup(&mut self, question: &Question, text: &str) {
        let Some(setup) = &mut self.setup else { return };
        let answers = &mut setup.answers;
        match (question, shlex::split(text), text.parse()) {
            (Question::TestCommand, ..) => {
                answers.sim_command = Some(text.to_owned()).filter(|command| !command.is_empty())
            }
            (Question::Targets, Some(names), _) => answers.targets = names,
            (Question::Targets, None, _) => return self.complain("a quote is not closed"),
            (.., Ok(count @ 1..)) => answers.count = Some(count),
            _ if text.is_empty() || text == "all" => answers.count = None,
            _ => return self.complain("give a number above 0, or nothing for all"),
        }
        let command = Command::Propose(answers.clone());
        self.send(command);
    }
}
