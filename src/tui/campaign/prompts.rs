//! The Campaign tab's questions, and what the answers do.

use std::path::PathBuf;
use std::sync::Arc;

use super::State;
use crate::engine::Command;
use crate::mutant::{MutantId, Source};
use crate::tui::tab::Tab;
use crate::tui::ui::overlay::{Asker, Reply};

#[derive(Debug, Clone)]
pub enum Question {
    /// With the filter to go back to.
    Filter(String),
    Reason(MutantId),
    OwnMutant(Arc<Source>, u32),
    /// For mutants of the block around this line of this file.
    Wish(String, u32),
    /// With what to send if the user agrees.
    Consent(Box<Command>),
    Testbench(Vec<PathBuf>),
    /// With the causes.
    Group(Vec<String>),
    TestCommand,
    Targets,
    Count,
}

impl Question {
    /// Whether both ask the same of the same thing.
    fn repeats(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Reason(id), Self::Reason(other)) => id == other,
            (Self::OwnMutant(source, line), Self::OwnMutant(other, at)) => source.path() == other.path() && line == at,
            (Self::Wish(file, line), Self::Wish(other, at)) => file == other && line == at,
            _ => false,
        }
    }
}

impl State {
    pub(super) fn ask(&mut self, question: Question, start: &str) {
        let (label, hint) = match &question {
            Question::Filter(_) => {
                ("filter", "any text, or type:reset  file:fifo  module:uart  verdict:survived  why:not_detected")
            }
            Question::Reason(_) => ("why does it need no test?", ""),
            Question::OwnMutant(_, line) => {
                (&*format!("mutate line {line}"), "would your tests catch this? Your file is not changed")
            }
            Question::Wish(..) => ("what kind of bug?", "in your words, or nothing for any"),
            Question::Testbench(_) | Question::Group(_) | Question::Consent(_) => return,
            Question::TestCommand => ("test command", ""),
            Question::Targets => ("files to mutate", "names or globs, with spaces between"),
            Question::Count => ("how many mutants?", "empty for all"),
        };
        let typed = self.unconfirmed.as_ref().filter(|(asked, _)| asked.repeats(&question));
        self.desk.ask(Asker::Tab, label, hint, typed.map_or(start, |(_, text)| text));
        self.question = Some(question);
    }

    pub(super) fn take_reply(&mut self, reply: Reply<'_>) {
        let question = if matches!(reply, Reply::Typing(_)) { self.question.clone() } else { self.question.take() };
        match (question, reply) {
            // The list follows the filter as it is typed.
            (Some(Question::Filter(_)), Reply::Typing(text)) => self.filter(text),
            (Some(Question::Filter(before)), Reply::Dismissed) => self.filter(&before),
            (Some(Question::Testbench(files)), Reply::Chosen(position)) => self.open_testbench(files[position].clone()),
            (Some(Question::Consent(command)), Reply::Chosen(1)) => self.send(*command),
            (Some(Question::Consent(_)), _) => self.desk.say("nothing was sent"),
            (Some(Question::Group(causes)), Reply::Chosen(position)) => self.open_group(&causes[position]),
            (Some(question), Reply::Text(text)) => self.answer(question, text),
            _ => {}
        }
    }

    fn answer(&mut self, question: Question, text: &str) {
        if matches!(question, Question::Reason(_) | Question::OwnMutant(..) | Question::Wish(..)) && !text.is_empty() {
            self.unconfirmed = Some((question.clone(), text.to_owned()));
        }
        match question {
            Question::Filter(_) => self.filter(text),
            Question::Testbench(_) | Question::Group(_) | Question::Consent(_) => {}
            Question::Wish(file, line) => self.send_wish((file, line), text),
            Question::Reason(_) if text.is_empty() => self.desk.complain("a waiver needs a reason"),
            Question::Reason(id) => {
                self.waived.push(id);
                self.send(Command::Waive { id, reason: text.to_owned() });
                self.desk.say("waived; u undoes it");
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
            (Question::Targets, None, _) => return self.desk.complain("a quote is not closed"),
            (.., Ok(count @ 1..)) => answers.count = Some(count),
            _ if text.is_empty() || text == "all" => answers.count = None,
            _ => return self.desk.complain("give a number above 0, or nothing for all"),
        }
        let command = Command::Propose(answers.clone());
        setup.awaited = Some(false);
        self.send(command);
    }
}
