//! What the Boogie tab's keys, and the answers to its questions, do.

use std::path::PathBuf;
use std::sync::Arc;

use super::State;
use super::keys::Action;
use crate::boogie::{self, DrawRecipe, OPERATORS, Offer, Variant};
use crate::engine::robustness::{Command, UrgentAction};
use crate::robustness::{self, VariantTrial};
use crate::store::numbered::file_names;
use crate::tools::text;
use crate::tui::desk::Effect;
use crate::tui::keys::Way;
use crate::tui::layout::Pane;
use crate::tui::overlay::{Asker, Reply};
use crate::tui::tab::Tab;

/// The screen lists every mutant, and holds its log.
const MOST_MUTANTS: usize = 10_000;

#[derive(Debug, Clone)]
pub enum Question {
    /// One of these, or the example, or another.
    Program(Vec<PathBuf>),
    Path,
    /// What to do to this program at the cursor.
    Operator(Arc<Variant>, Vec<Offer>),
    Partner(Arc<Variant>, Offer),
    Weights,
    Count,
    /// With the filter to go back to.
    Filter(String),
}

/// As [`robustness::read_weights`] reads them.
pub fn weights_text(recipe: &DrawRecipe) -> String {
    let named = OPERATORS.iter().zip(recipe.weights).map(|(operator, weight)| format!("{}={weight}", operator.name));
    named.collect::<Vec<_>>().join(" ")
}

impl State {
    pub(super) fn perform(&mut self, action: Action) {
        let Some(trial) = self.selected().cloned() else {
            return if action == Action::Open {
                self.send(Command::Look)
            } else {
                self.desk.say("open a program first: o")
            };
        };
        match action {
            Action::Finding(way) => self.next_among(way, "there is no finding", |trial| !trial.witnesses.is_empty()),
            Action::Shrink if trial.witnesses.is_empty() => {
                self.desk.say("only a finding can be shrunk; n goes to the next")
            }
            Action::Shrink => self.hurry(trial.variant, UrgentAction::Shrink(trial.witnesses)),
            Action::Apply => self
                .study
                .as_ref()
                .map(|study| Arc::clone(&study.original().variant))
                .into_iter()
                .for_each(|original| self.offer(original)),
            Action::Extend => self.offer(trial.variant),
            Action::Edit => {
                let line = Some(self.desk.source.line());
                self.desk.effects.extend(self.file.clone().map(|file| Effect::Edit { file, line }));
            }
            Action::CopyDiff => match self.mutant.as_ref().filter(|mutant| !mutant.patch.edits().is_empty()) {
                Some(mutant) => self.desk.copy(mutant.source.decode(&mutant.unified_diff()).into_owned(), "the diff"),
                None => self.desk.say("select a mutant first"),
            },
            Action::CopyCommand => match trial.witnesses.first() {
                Some(witness) => self.desk.copy(witness.command.clone(), "the command that reproduces it"),
                None => self.desk.say("only a finding has a command; n goes to the next"),
            },
            Action::Open => self.send(Command::Look),
            // After a save that did not parse, the file is read again.
            Action::Start if self.failure.is_some() && self.run.is_none() => {
                self.send(Command::Open { file: self.file.clone(), recipe: self.recipe, verify: true })
            }
            Action::Start => self.send(Command::Verify),
            Action::Cancel if self.run.is_none() && self.urgent.is_empty() => self.desk.say("nothing is running"),
            Action::Cancel => {
                self.send(Command::Cancel);
                self.desk.say("cancelled; the results so far are kept, and s resumes");
            }
            Action::Rerun => self.hurry(trial.variant, UrgentAction::Rerun),
            Action::Weights => self.ask(
                Question::Weights,
                "weights",
                "an operator that is left out gets 0",
                &weights_text(&self.recipe),
            ),
            Action::Count => self.ask(Question::Count, "how many mutants?", "", &self.recipe.count.to_string()),
            Action::Reseed => {
                self.open(self.file.clone(), DrawRecipe { seed: self.recipe.seed.wrapping_add(1), ..self.recipe })
            }
            Action::Filter => {
                let before = self.list.filter.clone();
                self.ask(Question::Filter(before.clone()), "filter", "any of S1, changed, a procedure's name", &before);
            }
            Action::Original => self.logs.of_original = !self.logs.of_original,
            Action::Enter => self.enter(),
        }
    }

    fn ask(&mut self, question: Question, label: &str, hint: &'static str, start: &str) {
        self.desk.ask(Asker::Tab, label, hint, start);
        self.question = Some(question);
    }

    pub(super) fn take_reply(&mut self, reply: Reply<'_>) {
        let question = if matches!(reply, Reply::Typing(_)) { self.question.clone() } else { self.question.take() };
        let Some(question) = question else { return };
        match (question, reply) {
            (Question::Program(files), Reply::Chosen(position)) if position > files.len() => {
                self.ask(Question::Path, "open", "a .bpl file", "")
            }
            (Question::Program(files), Reply::Chosen(position)) => self.open(files.get(position).cloned(), self.recipe),
            (Question::Path, Reply::Text(path)) if !path.is_empty() => self.open(Some(path.into()), self.recipe),
            (Question::Operator(variant, mut offers), Reply::Chosen(position)) => match offers.swap_remove(position) {
                Offer { rewrites } if rewrites.len() == 1 => self.hurry(variant, UrgentAction::Apply(rewrites[0].0)),
                offer => {
                    self.desk.offer("With which?", offer.rewrites.iter().map(|(_, text)| text.clone()).collect());
                    self.question = Some(Question::Partner(variant, offer));
                }
            },
            (Question::Partner(variant, offer), Reply::Chosen(position)) => {
                self.hurry(variant, UrgentAction::Apply(offer.rewrites[position].0))
            }
            (Question::Weights, Reply::Text(text)) => match robustness::read_weights(text) {
                Ok(weights) => self.open(self.file.clone(), DrawRecipe { weights, ..self.recipe }),
                Err(cause) => self.desk.complain(cause),
            },
            (Question::Count, Reply::Text(text)) => match text.parse() {
                Ok(count @ ..=MOST_MUTANTS) => self.open(self.file.clone(), DrawRecipe { count, ..self.recipe }),
                _ => self.desk.complain(format!("give a number up to {MOST_MUTANTS}")),
            },
            (Question::Filter(_), Reply::Typing(text) | Reply::Text(text)) => self.filter(text),
            (Question::Filter(before), Reply::Dismissed) => self.filter(&before),
            _ => {}
        }
    }

    /// `None` is the example.
    pub(super) fn open(&mut self, file: Option<PathBuf>, recipe: DrawRecipe) {
        self.send(Command::Open { file, recipe, verify: self.is_eager });
    }

    fn hurry(&mut self, variant: Arc<Variant>, task: UrgentAction) {
        let Some(source) = self.study.as_ref().map(|study| study.source.digest()) else { return };
        self.desk.untouched = false;
        // A new mutant has no id yet.
        if matches!(task, UrgentAction::Apply(_)) || self.urgent.insert(variant.id) {
            self.send(Command::Urgent { source, variant, action: task });
        }
    }

    fn offer(&mut self, variant: Arc<Variant>) {
        let (Some(study), line) = (&self.study, self.desk.source.line()) else { return };
        self.desk.untouched = false;
        let offers = boogie::offers(&variant, &study.source, line);
        if offers.is_empty() {
            return self
                .desk
                .say(format!("no operator applies at line {line}; move the source's cursor into a declaration"));
        }
        let items = offers.iter().map(|offer| {
            let (step, more) = (offer.rewrites[0].0, if offer.rewrites.len() > 1 { "…" } else { "" });
            format!("{:22} {}{more}", step.operator.both_names(), step.summary())
        });
        self.desk.offer(format!("Apply at line {line}"), items.collect());
        self.question = Some(Question::Operator(variant, offers));
    }

    pub(super) fn filter(&mut self, text: &str) {
        text.clone_into(&mut self.list.filter);
        let Some(study) = &self.study else { return };
        if self.selected().is_some_and(|trial| !self.list.matches(trial)) {
            self.list.selected = study.trials.iter().position(|trial| self.list.matches(trial)).unwrap_or(0);
        }
        self.list.rebuild(study);
    }

    pub(super) fn select(&mut self, position: usize) {
        let Some(study) = &self.study else { return };
        let top = self.list.scroll.top;
        (self.list.selected, self.desk.untouched) = (position, false);
        self.list.rebuild(study);
        self.list.scroll.top = top;
        self.list.scroll.jump(self.list.scroll.cursor, self.desk.height(Pane::Mutants));
    }

    /// Selects the next in the list that passes `test`, round the ends.
    fn next_among(&mut self, way: Way, otherwise: &str, test: impl Fn(&VariantTrial) -> bool) {
        let (Some(study), rows, cursor) = (&self.study, &self.list.rows, self.list.scroll.cursor) else { return };
        let order =
            (1..=rows.len()).map(|step| if way == Way::Forward { cursor + step } else { cursor + rows.len() - step });
        match order.map(|row| rows[row % rows.len()]).find(|&position| test(&study.trials[position])) {
            Some(position) => self.select(position),
            None => self.desk.say(otherwise),
        }
    }

    fn enter(&mut self) {
        match self.desk.focus {
            Pane::Mutants => self.desk.focus = Pane::Source,
            Pane::Source => {
                let (Some(source), line) = (self.desk.source.source.clone(), self.desk.source.line()) else { return };
                let is_here =
                    |trial: &VariantTrial| trial.variant.chain.iter().any(|step| step.lines(&source).contains(&line));
                self.next_among(Way::Forward, "no mutant rewrites this line; a makes one", is_here);
                self.follow_choice();
                self.desk.go_to(line);
            }
            Pane::Logs => self.go_to_place_in_log(),
            Pane::Dashboard => {}
        }
    }

    fn go_to_place_in_log(&mut self) {
        let place = self.log().and_then(|log| text::location(&log.plain(self.desk.log.scroll.cursor)));
        let (Some((name, line)), Some(trial), Some(study)) = (place, self.followed(), &self.study) else {
            return self.desk.say("this line names no file(line)");
        };
        if trial.variant.chain.is_empty() {
            return self.desk.go_to(line);
        }
        let files = trial.variant.files();
        // The pane shows a second file after the first, and a line that divides them.
        let first_lines = memchr::memchr_iter(b'\n', &files[0]).count() as u32 + 1;
        let line = match files.len() {
            2 if name == file_names(&robustness::stem(&study.source), 2)[1] => line + first_lines + 1,
            2 if line > first_lines => line + 1,
            _ => line,
        };
        self.desk.focus = Pane::Source;
        self.desk.source.go_to_mutated(line, self.desk.height(Pane::Source));
    }
}
