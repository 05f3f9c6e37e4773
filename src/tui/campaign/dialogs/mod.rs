//! The Campaign tab's prompts and menus, and what the answers do.

mod waivers;

use std::path::PathBuf;
use std::sync::Arc;

pub use waivers::Waived;

use super::State;
use super::setup::OnProposal;
use crate::engine::Command;
use crate::mutant::Source;
use crate::tui::tab::Tab;
use crate::tui::ui::overlay::{PromptKind, Response};

#[derive(Debug, Clone)]
pub enum Dialog {
    /// Asks for a filter, and holds the old one in case the user cancels.
    Filter(String),
    Reason(Waived),
    /// Asks which of these to waive.
    Waive(Vec<Waived>),
    OwnMutant(Arc<Source>, u32),
    /// Asks what bugs the model should write in the block around this line of this file.
    Wish(String, u32),
    /// Asks for consent to send this command.
    Consent(Box<Command>),
    Testbench(Vec<PathBuf>),
    /// Asks which of these causes' groups to open.
    Group(Vec<String>),
    TestCommand,
    Targets,
    Count,
}

impl Dialog {
    /// Returns whether both dialogs ask the same question about the same mutant or line.
    fn repeats(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Reason(one), Self::Reason(other)) => one == other,
            (Self::OwnMutant(source, line), Self::OwnMutant(other, at)) => source.path() == other.path() && line == at,
            (Self::Wish(file, line), Self::Wish(other, at)) => file == other && line == at,
            _ => false,
        }
    }
}

impl State {
    pub(super) fn ask(&mut self, dialog: Dialog, start: &str) {
        let (label, hint) = match &dialog {
            Dialog::Filter(_) => {
                ("filter", "any text, or fifo.sv:41  type:reset  module:uart  verdict:survived  why:not_detected")
            }
            Dialog::Reason(Waived::Survivors(ids)) if ids.len() == 1 => ("why does it need no test?", ""),
            Dialog::Reason(_) => ("why do they need no test?", ""),
            Dialog::OwnMutant(_, line) => {
                (&*format!("mutate line {line}"), "would your tests catch this? Your file is not changed")
            }
            Dialog::Wish(..) => ("what kind of bug?", "in your words, or nothing for any"),
            Dialog::Testbench(_) | Dialog::Group(_) | Dialog::Waive(_) | Dialog::Consent(_) => return,
            Dialog::TestCommand => ("test command", ""),
            Dialog::Targets => ("files to mutate", "names or globs, with spaces between"),
            Dialog::Count => ("how many mutants?", "empty for all"),
        };
        let typed = self.unconfirmed.as_ref().filter(|(asked, _)| asked.repeats(&dialog));
        self.ui.prompt(PromptKind::Tab, label, hint, typed.map_or(start, |(_, text)| text));
        self.dialog = Some(dialog);
    }

    pub(super) fn handle_response(&mut self, response: Response<'_>) {
        let dialog = if matches!(response, Response::Typing(_)) { self.dialog.clone() } else { self.dialog.take() };
        match (dialog, response) {
            // The list follows the filter as it is typed.
            (Some(Dialog::Filter(_)), Response::Typing(text)) => self.filter(text),
            (Some(Dialog::Filter(before)), Response::Dismissed) => self.filter(&before),
            (Some(Dialog::Testbench(files)), Response::Chosen(position)) => {
                self.open_testbench(files[position].clone())
            }
            (Some(Dialog::Consent(command)), Response::Chosen(1)) => self.send(*command),
            (Some(Dialog::Consent(_)), _) => self.ui.info("nothing was sent"),
            (Some(Dialog::Group(causes)), Response::Chosen(position)) => self.open_group(&causes[position]),
            (Some(Dialog::Waive(mut choices)), Response::Chosen(position)) => {
                self.ask(Dialog::Reason(choices.remove(position)), "")
            }
            (Some(dialog), Response::Text(text)) => self.answer(dialog, text),
            _ => {}
        }
    }

    fn answer(&mut self, dialog: Dialog, text: &str) {
        if matches!(dialog, Dialog::Reason(_) | Dialog::OwnMutant(..) | Dialog::Wish(..)) && !text.is_empty() {
            self.unconfirmed = Some((dialog.clone(), text.to_owned()));
        }
        match dialog {
            Dialog::Filter(_) => self.filter(text),
            Dialog::Testbench(_) | Dialog::Group(_) | Dialog::Waive(_) | Dialog::Consent(_) => {}
            Dialog::Wish(file, line) => self.send_wish((file, line), text),
            Dialog::Reason(_) if text.is_empty() => self.ui.error("a waiver needs a reason"),
            Dialog::Reason(waived) => self.send_waiver(waived, text),
            Dialog::OwnMutant(source, line) => self.send(Command::AddMutant { source, line, text: text.to_owned() }),
            Dialog::TestCommand | Dialog::Targets | Dialog::Count => self.answer_in_setup(&dialog, text),
        }
    }

    fn answer_in_setup(&mut self, dialog: &Dialog, text: &str) {
        let Some(setup) = &mut self.setup else { return };
        let answers = &mut setup.answers;
        match (dialog, shlex::split(text), text.parse()) {
            (Dialog::TestCommand, ..) => {
                answers.sim_command = Some(text.to_owned()).filter(|command| !command.is_empty())
            }
            (Dialog::Targets, Some(names), _) => answers.targets = names,
            (Dialog::Targets, None, _) => return self.ui.error("a quote is not closed"),
            (.., Ok(count @ 1..)) => answers.count = Some(count),
            _ if text.is_empty() || text == "all" => answers.count = None,
            _ => return self.ui.error("give a number above 0, or nothing for all"),
        }
        let command = Command::Propose(answers.clone());
        setup.awaited = Some(OnProposal::Show);
        self.send(command);
    }
}
