//! What the Boogie tab's keys, and the answers to its questions, do.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use super::keys::Action;
use super::{Dialog, State, View};
use crate::boogie::{self, DrawRecipe, OPERATORS, Offer, Variant};
use crate::engine::robustness::{Command, UrgentAction};
use crate::robustness::{self, VariantTrial};
use crate::store::mugie_folders::file_names;
use crate::tools::text;
use crate::tui::tab::Tab;
use crate::tui::ui::Effect;
use crate::tui::ui::layout::{Direction, Pane};
use crate::tui::ui::overlay::{PromptKind, Response};

/// The number of mutants is limited because the tab lists every mutant and holds its log.
const MAX_MUTANTS: usize = 10_000;

/// Formats the weights as [`robustness::read_weights`] reads them.
pub fn weights_text(recipe: &DrawRecipe) -> String {
    let named = OPERATORS.iter().zip(recipe.weights).map(|(operator, weight)| format!("{}={weight}", operator.name));
    named.collect::<Vec<_>>().join(" ")
}

impl State {
    pub(super) fn perform(&mut self, action: Action, _now: Instant) {
        match (action, self.view()) {
            (Action::Open, _) => self.send(Command::Look),
            (_, View::Nothing) => self.ui.info("open a program first: o"),
            (Action::SwitchView, _) => self.send(Command::Open {
                file: self.file.clone(),
                recipe: self.recipe,
                faults: !self.has_faults,
                verify: self.verify_on_open,
            }),
            // A folder is searched again, and so is a file read again after a save that did not parse.
            (Action::Start, view)
                if self.run.is_none() && (self.failure.is_some() || matches!(view, View::Folder(_))) =>
            {
                self.send(Command::Open {
                    file: self.file.clone(),
                    recipe: self.recipe,
                    faults: self.has_faults,
                    verify: true,
                })
            }
            (Action::Start, _) => self.send(Command::Verify),
            (Action::Cancel, _) if self.run.is_none() && self.urgent.is_empty() => self.ui.info("nothing is running"),
            (Action::Cancel, _) => {
                self.send(Command::Cancel);
                self.ui.info("cancelled; the results so far are kept, and s resumes");
            }
            (Action::WeighOrWaive, _) if !self.has_faults => {
                self.ask(Dialog::Weights, "weights", "an operator that is left out gets 0", &weights_text(&self.recipe))
            }
            (Action::Count, _) if !self.has_faults => {
                self.ask(Dialog::Count, "how many mutants?", "", &self.recipe.count.to_string())
            }
            (Action::SolverSeeds, _) if !self.has_faults => self.ask(
                Dialog::SolverSeeds,
                "how many other seeds of the solver?",
                "",
                &self.recipe.solver_seeds.to_string(),
            ),
            (Action::Reseed, _) if !self.has_faults => {
                self.open(self.file.clone(), DrawRecipe { seed: self.recipe.seed.wrapping_add(1), ..self.recipe })
            }
            (_, View::Faults(_)) => self.perform_on_fault(action),
            (_, View::Folder(_)) => self.perform_in_folder(action),
            (_, View::Rewrites(_)) => self.perform_on_rewrite(action),
        }
    }

    fn perform_on_rewrite(&mut self, action: Action) {
        let Some(trial) = self.selected().cloned() else { return };
        match action {
            Action::Finding(direction) => {
                self.next_among(direction, "there is no finding", |trial| !trial.witnesses.is_empty())
            }
            Action::Shrink if trial.witnesses.is_empty() => {
                self.ui.info("only a finding can be shrunk; n goes to the next")
            }
            Action::Shrink => self.run_urgently(trial.variant, UrgentAction::Shrink(trial.witnesses)),
            Action::Apply => {
                if let Some(study) = &self.study {
                    self.offer(Arc::clone(&study.original().variant));
                }
            }
            Action::Extend => self.offer(trial.variant),
            Action::Edit => {
                let line = Some(self.ui.source.line());
                self.ui.effects.extend(self.file.clone().map(|file| Effect::Edit { file, line }));
            }
            Action::CopyDiff => match self.mutant.as_ref().filter(|mutant| !mutant.patch.edits().is_empty()) {
                Some(mutant) => self.ui.copy(mutant.source.decode(&mutant.unified_diff()).into_owned(), "the diff"),
                None => self.ui.info("select a mutant first"),
            },
            Action::CopyCommand => {
                match (self.cure_in(&trial).map(|cure| cure.command.clone()), trial.witnesses.first()) {
                    (Some(command), _) => self.ui.copy(command, "the command that applies the cure"),
                    (None, Some(witness)) => self.ui.copy(witness.command.clone(), "the command that reproduces it"),
                    (None, None) => self.ui.info("only a finding has a command; n goes to the next"),
                }
            }
            Action::Rerun => self.run_urgently(trial.variant, UrgentAction::Rerun),
            Action::Filter => self.ask_for_filter("any of S1, changed, a procedure's name"),
            Action::Original => self.logs.of_original = !self.logs.of_original,
            Action::Enter => self.enter(),
            _ => self.ui.info("that key is for the faults, which v shows"),
        }
    }

    pub(super) fn ask_for_filter(&mut self, hint: &'static str) {
        let before = self.list.filter.clone();
        self.ask(Dialog::Filter(before.clone()), "filter", hint, &before);
    }

    pub(super) fn ask(&mut self, dialog: Dialog, label: &str, hint: &'static str, start: &str) {
        self.ui.prompt(PromptKind::Tab, label, hint, start);
        self.dialog = Some(dialog);
    }

    pub(super) fn handle_response(&mut self, response: Response<'_>) {
        let dialog = if matches!(response, Response::Typing(_)) { self.dialog.clone() } else { self.dialog.take() };
        let Some(dialog) = dialog else { return };
        match (dialog, response) {
            (Dialog::Program(files), Response::Chosen(position)) if position > files.len() + 1 => {
                self.ask(Dialog::Path, "open", "a .bpl file, or a folder", "")
            }
            (Dialog::Program(files), Response::Chosen(position)) if position > files.len() => {
                self.open(Some(".".into()), self.recipe)
            }
            (Dialog::Program(files), Response::Chosen(position)) => {
                self.open(files.get(position).cloned(), self.recipe)
            }
            (Dialog::Path, Response::Text(path)) if !path.is_empty() => self.open(Some(path.into()), self.recipe),
            (Dialog::Operator(variant, mut offers), Response::Chosen(position)) => match offers.swap_remove(position) {
                Offer { rewrites } if rewrites.len() == 1 => {
                    self.run_urgently(variant, UrgentAction::Apply(rewrites[0].0))
                }
                offer => {
                    self.ui.menu("With which?", offer.rewrites.iter().map(|(_, text)| text.clone()).collect());
                    self.dialog = Some(Dialog::Partner(variant, offer));
                }
            },
            (Dialog::Partner(variant, offer), Response::Chosen(position)) => {
                self.run_urgently(variant, UrgentAction::Apply(offer.rewrites[position].0))
            }
            (Dialog::Weights, Response::Text(text)) => match robustness::read_weights(text) {
                Ok(weights) => self.open(self.file.clone(), DrawRecipe { weights, ..self.recipe }),
                Err(cause) => self.ui.error(cause),
            },
            (Dialog::Count, Response::Text(text)) => match text.parse() {
                Ok(count @ ..=MAX_MUTANTS) => self.open(self.file.clone(), DrawRecipe { count, ..self.recipe }),
                _ => self.ui.error(format!("give a number up to {MAX_MUTANTS}")),
            },
            (Dialog::SolverSeeds, Response::Text(text)) => match text.parse::<usize>() {
                Ok(count @ ..=MAX_MUTANTS) => {
                    self.open(self.file.clone(), DrawRecipe { solver_seeds: count as u32, ..self.recipe })
                }
                _ => self.ui.error(format!("give a number up to {MAX_MUTANTS}")),
            },
            (Dialog::Waiver(entry), Response::Text(reason)) => {
                self.send(Command::Waive(entry, Some(reason.to_owned())))
            }
            (Dialog::Filter(_), Response::Typing(text) | Response::Text(text)) => self.filter(text),
            (Dialog::Filter(before), Response::Dismissed) => self.filter(&before),
            _ => {}
        }
    }

    /// Opens `file`, or with `None` the example.
    pub(super) fn open(&mut self, file: Option<PathBuf>, recipe: DrawRecipe) {
        self.send(Command::Open { file, recipe, faults: self.has_faults, verify: self.verify_on_open });
    }

    fn run_urgently(&mut self, variant: Arc<Variant>, task: UrgentAction) {
        let Some(source) = self.study.as_ref().map(|study| study.source.digest()) else { return };
        self.ui.auto_select = false;
        // A new mutant has no id yet.
        if matches!(task, UrgentAction::Apply(_)) || self.urgent.insert(variant.id) {
            self.send(Command::Urgent { source, variant, action: task });
        }
    }

    fn offer(&mut self, variant: Arc<Variant>) {
        let (Some(study), line) = (&self.study, self.ui.source.line()) else { return };
        self.ui.auto_select = false;
        let offers = boogie::offers(&variant, &study.source, line);
        if offers.is_empty() {
            let advice = "move the source's cursor into a declaration";
            return self.ui.info(format!("no operator applies at line {line}; {advice}"));
        }
        let items = offers.iter().map(|offer| {
            let (step, more) = (offer.rewrites[0].0, if offer.rewrites.len() > 1 { "…" } else { "" });
            format!("{:22} {}{more}", step.operator.both_names(), step.summary())
        });
        self.ui.menu(format!("Apply at line {line}"), items.collect());
        self.dialog = Some(Dialog::Operator(variant, offers));
    }

    pub(super) fn filter(&mut self, text: &str) {
        text.clone_into(&mut self.list.filter);
        self.has_changed = true;
        let Some(study) = &self.study else { return };
        if self.selected().is_some_and(|trial| !self.list.matches(trial)) {
            self.list.selected = study.trials.iter().position(|trial| self.list.matches(trial)).unwrap_or(0);
        }
        self.list.rebuild(study);
    }

    pub(super) fn select(&mut self, position: usize) {
        let Some(study) = &self.study else { return };
        let top = self.list.scroll.top;
        (self.list.selected, self.ui.auto_select) = (position, false);
        self.list.rebuild(study);
        self.list.scroll.top = top;
        self.list.scroll.jump(self.list.scroll.cursor, self.ui.height(Pane::Mutants));
    }

    /// Selects the next program in the list that passes `test`, wrapping round at the ends.
    fn next_among(&mut self, direction: Direction, otherwise: &str, test: impl Fn(&VariantTrial) -> bool) {
        let (Some(study), rows, cursor) = (&self.study, &self.list.rows, self.list.scroll.cursor) else { return };
        match super::rows_from(cursor, rows.len(), direction)
            .map(|row| rows[row])
            .find(|&position| test(&study.trials[position]))
        {
            Some(position) => self.select(position),
            None => self.ui.info(otherwise),
        }
    }

    fn enter(&mut self) {
        match self.ui.focus {
            Pane::Mutants => self.ui.focus = Pane::Source,
            Pane::Source => {
                let (Some(source), line) = (self.ui.source.source.clone(), self.ui.source.line()) else { return };
                let is_here =
                    |trial: &VariantTrial| trial.variant.chain.iter().any(|step| step.lines(&source).contains(&line));
                self.next_among(Direction::Forward, "no mutant rewrites this line; a makes one", is_here);
                self.follow_selection();
                self.ui.go_to(line);
            }
            Pane::Logs => self.go_to_place_in_log(),
            Pane::Dashboard => {}
        }
    }

    fn go_to_place_in_log(&mut self) {
        let place = self.log().and_then(|log| text::location(&log.plain(self.ui.log.scroll.cursor)));
        let (Some((name, line)), Some(trial), Some(study)) = (place, self.followed(), &self.study) else {
            return self.ui.info("this line names no file(line)");
        };
        if trial.variant.chain.is_empty() {
            return self.ui.go_to(line);
        }
        let files = trial.variant.program.files();
        // The pane shows a second file after the first, and a line that divides them.
        let first_lines = memchr::memchr_iter(b'\n', &files[0]).count() as u32 + 1;
        let line = match files.len() {
            2 if name == file_names(&robustness::stem(&study.source), 2)[1] => line + first_lines + 1,
            2 if line > first_lines => line + 1,
            _ => line,
        };
        self.ui.focus = Pane::Source;
        self.ui.source.go_to_mutated(line, self.ui.height(Pane::Source));
    }
}
