//! What each key's action does.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use super::State;
use super::dialogs::Dialog;
use super::keys::Action;
use super::logs::{InspectionState, Mode, Page};
use super::setup::OnProposal;
use super::table::Mark;
use crate::campaign::MutantStatus;
use crate::engine::Command;
use crate::mutant::Source;
use crate::tools::text::{self, counted};
use crate::tools::{Inspector, quote};
use crate::tui::tab::Tab;
use crate::tui::ui::Effect;
use crate::tui::ui::layout::{Direction, Pane, neighbour};
use crate::tui::ui::log::Log;
use crate::tui::ui::overlay::file_item;

impl State {
    pub(super) fn perform(&mut self, action: Action, now: Instant) {
        self.ui.auto_select &=
            self.setup.is_some() || matches!(action, Action::Start | Action::Mutate | Action::Pause | Action::Cancel);
        match action {
            Action::Open => self.open(),
            Action::Survivor(direction) => self.next_survivor(direction),
            Action::Filter => self.ask(Dialog::Filter(self.list.query.text.clone()), &self.list.query.text.clone()),
            Action::FilterByVerdict => self.filter(&self.list.query.with_next_verdict(&self.table)),
            // The page takes the focus, so that it can be scrolled and zoomed at once.
            Action::Why if (self.logs.page, self.ui.focus) == (Page::Why, Pane::Logs) => {
                (self.logs.page, self.ui.focus, self.ui.zoomed) = (Page::Simulation, Pane::Mutants, false)
            }
            Action::Why => (self.logs.page, self.ui.focus) = (Page::Why, Pane::Logs),
            Action::Kills if (self.logs.page, self.ui.focus) == (Page::Regression, Pane::Logs) => {
                (self.logs.page, self.ui.focus, self.ui.zoomed) = (Page::Simulation, Pane::Mutants, false)
            }
            Action::Kills => (self.logs.page, self.ui.focus, self.ui.zoomed) = (Page::Regression, Pane::Logs, true),
            Action::Groups => self.offer_groups(),
            Action::Audit => self.send(Command::Audit),
            Action::Diagnose => {
                self.logs.page = Page::Why;
                self.send(Command::Diagnose);
            }
            Action::ScrollWaves(direction) => self.scroll_waves(direction),
            Action::ZoomWaves(direction) => self.zoom_waves(direction),
            Action::ViewWaves if !self.logs.why.has_waves() => self.ui.info("this mutant has no waveforms"),
            Action::ViewWaves => self.with_selected(|state, entry| state.send(Command::ViewWaves(entry.mutant.id))),
            Action::Page(direction) => self.logs.page = neighbour(&Page::ALL, self.logs.page, direction),
            Action::Inspect(inspector) => self.with_selected(|state, entry| state.inspect(inspector, entry)),
            Action::FirstError => self.next_error(),
            Action::Compare => self.toggle(Mode::Compared),
            Action::Baseline => self.toggle(Mode::Baseline),

            Action::Start => self.start_run(Command::Run),
            Action::Matrix => self.start_run(Command::Matrix),
            Action::Cancel if self.model.is_busy => self.send(Command::CancelModelJob),
            Action::Cancel if self.explaining.is_some() => {
                self.paused = false;
                self.send(Command::Cancel);
                self.ui.info("cancelled; the explanations so far are kept, and D resumes");
            }
            Action::Pause | Action::Cancel if self.run.is_none() => self.ui.info("nothing is running"),
            Action::Pause => {
                self.paused = !self.paused;
                self.run.iter_mut().for_each(|run| run.throughput.start(now));
                self.send(Command::Pause(self.paused));
            }
            Action::Cancel => {
                self.paused = false;
                self.send(Command::Cancel);
                self.ui.info("cancelled; the verdicts so far are kept, and s resumes");
            }
            Action::Mutate => self.send(Command::Mutate),
            Action::Rerun => self.with_selected(|state, entry| state.send(Command::Rerun(vec![entry.mutant.id]))),
            Action::RerunSurvivors => self.rerun_survivors(),

            Action::Waive => self.with_selected(Self::waive),
            Action::WaiveMany => self.with_selected(Self::waive_many),
            Action::Unwaive => self.unwaive(),
            Action::EditSource => self.edit_source(),
            Action::EditTestbench => self.edit_testbench(),
            Action::OwnMutant => self.own_mutant(),
            Action::AskModel => self.ask_model(),
            Action::Suggest => self.with_selected(Self::suggest),
            Action::AcceptTest => self.accept_test(),
            Action::CopyDiff => self.with_applicable(|state, entry| {
                state.ui.copy(entry.mutant.source.decode(&entry.mutant.unified_diff()).into_owned(), "the diff");
            }),
            Action::CopyReplay => self.with_applicable(|state, entry| state.send(Command::Replay(entry.mutant.id))),

            Action::Accept | Action::AskCommand | Action::AskTargets | Action::AskCount | Action::Demo => {
                self.act_in_setup(action)
            }
        }
    }

    pub(super) fn act_in_setup(&mut self, action: Action) {
        let Some(setup) = self.setup.as_mut().filter(|_| self.run.is_none()) else { return };
        let first = setup.proposal.as_ref().and_then(|proposal| proposal.likeliest());
        let (dialog, start) = match (action, &setup.proposal) {
            (Action::Accept, _) if setup.awaited.is_some() => return setup.awaited = Some(OnProposal::Accept),
            (Action::Accept, Some(proposal)) if first.is_some() => {
                setup.log = Log::default();
                let command = Command::Prep(Box::new(proposal.clone()));
                return self.send(command);
            }
            (Action::Demo, _) => {
                self.run_on_load = true;
                return self.send(Command::Demo);
            }
            (Action::AskTargets, _) | (Action::Accept, None) => {
                let names = setup.proposal.iter().flat_map(|proposal| &proposal.design).map(|name| quote(name));
                (Dialog::Targets, names.collect::<Vec<_>>().join(" "))
            }
            (Action::AskCount, _) => {
                (Dialog::Count, setup.answers.count.map(|count| count.to_string()).unwrap_or_default())
            }
            _ => (Dialog::TestCommand, first.and_then(|settings| settings.sim_command.clone()).unwrap_or_default()),
        };
        self.ask(dialog, &start);
    }

    fn with_selected(&mut self, act: impl FnOnce(&mut Self, &MutantStatus)) {
        self.ui.auto_select = false;
        match self.selected().cloned() {
            Some(entry) => act(self, &entry),
            None => self.ui.info("select a mutant first"),
        }
    }

    fn with_applicable(&mut self, act: impl FnOnce(&mut Self, &MutantStatus)) {
        self.with_selected(|state, entry| match entry.mutant.problem() {
            Some(problem) => state.ui.error(format!("it has no patch: {problem}")),
            None => act(state, entry),
        });
    }

    fn toggle(&mut self, mode: Mode) {
        let is_on = (self.logs.page, self.logs.mode) == (Page::Simulation, mode);
        (self.logs.page, self.logs.mode) = (Page::Simulation, if is_on { Mode::Mutant } else { mode });
    }

    pub(super) fn inspect(&mut self, inspector: Inspector, entry: &MutantStatus) {
        self.logs.page = Page::Inspection(inspector);
        let before = self.logs.inspections.insert((inspector, entry.mutant.id), InspectionState::Waiting);
        if !matches!(before, Some(InspectionState::Waiting)) {
            self.send(Command::Inspect(inspector, entry.mutant.id));
        }
    }

    fn rerun_survivors(&mut self) {
        let marked = self.table.facts.iter().zip(&self.table.status.entries);
        let ids: Vec<_> =
            marked.filter(|(facts, _)| facts.mark == Mark::Survived).map(|(_, entry)| entry.mutant.id).collect();
        self.ui.info(format!("rerunning {}", counted(ids.len(), "survivor")));
        if !ids.is_empty() {
            self.send(Command::Rerun(ids));
        }
    }

    fn edit_source(&mut self) {
        if let Some((loaded, source)) = self.loaded.as_ref().zip(self.ui.source.source.as_ref()) {
            let file = loaded.project.config.root.join(source.path());
            self.ui.effects.push(Effect::Edit { file, line: Some(self.ui.source.line()) });
        }
    }

    fn edit_testbench(&mut self) {
        match self.loaded.as_ref().map(|loaded| loaded.testbenches.clone()).unwrap_or_default().as_slice() {
            [] => self.ui.error("no testbench is known; list it under `testbench_files` in the config"),
            [only] => self.open_testbench(only.clone()),
            several => {
                let root = self.loaded.as_ref().map(|loaded| loaded.project.config.root.as_path());
                let name =
                    |file: &PathBuf| file_item(root.and_then(|root| file.strip_prefix(root).ok()).unwrap_or(file));
                self.ui.menu("Which testbench?", several.iter().map(name).collect());
                self.dialog = Some(Dialog::Testbench(several.to_vec()));
            }
        }
    }

    /// Opens `file` in the editor at the source pane's line if the pane shows it, or else at the last line that the log
    /// names.
    pub(super) fn open_testbench(&mut self, file: PathBuf) {
        let view = &self.ui.source;
        let shown = view.source.as_ref().filter(|source| file.ends_with(source.path())).map(|_| view.line());
        let named = || {
            let log = self.logs.log(self.list.selected())?;
            let mut places = (0..log.len()).rev().take(200).filter_map(|row| text::location(&log.plain(row)));
            places.find(|(name, _)| Path::new(name).file_name() == file.file_name()).map(|(_, line)| line)
        };
        let line = shown.or_else(named);
        self.ui.effects.push(Effect::Edit { file, line });
    }

    /// Returns the source pane's file and line, or shows an error if the file is not part of the design.
    pub(super) fn design_line(&mut self) -> Option<(Arc<Source>, u32)> {
        let is_design = |path: &str| {
            self.loaded.as_ref().is_some_and(|loaded| loaded.project.config.targets.iter().any(|target| target == path))
                || self.table.files.iter().any(|file| file.source.path() == path)
        };
        let Some(source) = self.ui.source.source.clone().filter(|source| is_design(source.path())) else {
            self.ui.error("go to a line of the design first");
            return None;
        };
        Some((source, self.ui.source.line()))
    }

    fn own_mutant(&mut self) {
        let Some((source, line)) = self.design_line() else { return };
        self.ask(Dialog::OwnMutant(Arc::clone(&source), line), source.text(source.line_span(line)).trim());
    }

    /// Selects the next survivor in source order, so that a survivor which has just died still has a next one.
    fn next_survivor(&mut self, direction: Direction) {
        let count = self.table.facts.len();
        let from = self.list.selected().and_then(|id| self.table.position(id));
        let file_start = self.list.file(&self.table).map_or(0, |file| self.table.files[file].range.start);
        let mut order = (1..=count).map(|step| match direction {
            Direction::Forward => (from.unwrap_or(file_start + count - 1) + step) % count,
            Direction::Backward => (from.unwrap_or(file_start) + count - step) % count,
        });
        let is_survivor = |position: usize| self.table.facts[position].mark == Mark::Survived;
        match order.find(|&position| is_survivor(position) && self.list.query.matches_text(position)) {
            Some(position) => self.select(position),
            None if self.list.query.text.is_empty() => self.ui.info("there is no survivor"),
            None => self.ui.info("no survivor matches the filter"),
        }
    }
}
