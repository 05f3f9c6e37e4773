//! What each key's action does.

use std::sync::Arc;
use std::time::Instant;

use super::State;
use super::board::Mark;
use super::keys::Action;
use super::logs::{Inspected, Mode, Page};
use super::prompts::Question;
use crate::campaign::MutantStatus;
use crate::engine::Command;
use crate::mutant::{Source, Verdict};
use crate::tools::text::{self, counted};
use crate::tools::{Inspector, quote};
use crate::tui::desk::Effect;
use crate::tui::keys::Way;
use crate::tui::layout::neighbour;
use crate::tui::log::Log;
use crate::tui::overlay::file_item;
use crate::tui::tab::Tab;

impl State {
    pub(super) fn perform(&mut self, action: Action, now: Instant) {
        self.desk.untouched &=
            self.setup.is_some() || matches!(action, Action::Start | Action::Mutate | Action::Pause | Action::Cancel);
        match action {
            Action::Open => self.open(),
            Action::Survivor(way) => self.next_survivor(way),
            Action::Filter => self.ask(Question::Filter(self.list.query.text.clone()), &self.list.query.text.clone()),
            Action::FilterByVerdict => self.filter(&self.list.query.with_next_verdict(&self.board)),
            Action::Why => self.logs.page = if self.logs.page == Page::Why { Page::Simulation } else { Page::Why },
            Action::Groups => self.offer_groups(),
            Action::Diagnose => {
                self.logs.page = Page::Why;
                self.send(Command::Diagnose);
            }
            Action::ScrollWaves(way) => self.scroll_waves(way),
            Action::ZoomWaves(way) => self.zoom_waves(way),
            Action::ViewWaves if !self.logs.why.has_waves() => self.desk.say("this mutant has no waveforms"),
            Action::ViewWaves => self.with_selected(|state, entry| state.send(Command::ViewWaves(entry.mutant.id))),
            Action::Page(way) => self.logs.page = neighbour(&Page::ALL, self.logs.page, way),
            Action::Inspect(inspector) => self.with_selected(|state, entry| state.inspect(inspector, entry)),
            Action::FirstError => self.next_error(),
            Action::Compare => self.toggle(Mode::Compared),
            Action::Baseline => self.toggle(Mode::Baseline),

            Action::Start => self.start_run(),
            Action::Cancel if self.model.is_busy => self.send(Command::CancelModelJob),
            Action::Cancel if self.explaining.is_some() => {
                self.paused = false;
                self.send(Command::Cancel);
                self.desk.say("cancelled; the explanations so far are kept, and D resumes");
            }
            Action::Pause | Action::Cancel if self.run.is_none() => self.desk.say("nothing is running"),
            Action::Pause => {
                self.paused = !self.paused;
                self.run.iter_mut().for_each(|run| run.throughput.start(now));
                self.send(Command::Pause(self.paused));
            }
            Action::Cancel => {
                self.paused = false;
                self.send(Command::Cancel);
                self.desk.say("cancelled; the verdicts so far are kept, and s resumes");
            }
            Action::Mutate => self.send(Command::Mutate),
            Action::Rerun => self.with_selected(|state, entry| state.send(Command::Rerun(vec![entry.mutant.id]))),
            Action::RerunSurvivors => self.rerun_survivors(),

            Action::Waive => self.with_selected(Self::waive),
            Action::Unwaive => self.unwaive(),
            Action::EditSource => self.edit_source(),
            Action::EditTestbench => self.edit_testbench(),
            Action::OwnMutant => self.own_mutant(),
            Action::AskModel => self.ask_model(),
            Action::Suggest => self.with_selected(Self::suggest),
            Action::AcceptTest => self.accept_test(),
            Action::CopyDiff => self.with_applicable(|state, entry| {
                state.desk.copy(entry.mutant.source.decode(&entry.mutant.unified_diff()).into_owned(), "the diff");
            }),
            Action::CopyReplay => self.with_applicable(|state, entry| state.send(Command::Replay(entry.mutant.id))),

            Action::Accept | Action::AskCommand | Action::AskTargets | Action::AskCount | Action::Demo => {
                self.act_in_setup(action)
            }
        }
    }

    pub(super) fn act_in_setup(&mut self, action: Action) {
        let Some(setup) = self.setup.as_mut().filter(|_| self.run.is_none()) else { return };
        let first = setup.proposal.as_ref().and_then(|proposal| proposal.candidates.first());
        let (question, start) = match (action, &setup.proposal) {
            (Action::Accept, _) if setup.awaited.is_some() => return setup.awaited = Some(true),
            (Action::Accept, Some(proposal)) if first.is_some() => {
                setup.log = Log::default();
                let command = Command::Prep(Box::new(proposal.clone()));
                return self.send(command);
            }
            (Action::Demo, _) => {
                self.run_on_load = true;
                return self.send(Command::Demo);
            }
            (Action::AskTargets, _) | (Action::Accept, None) => (
                Question::Targets,
                first
                    .iter()
                    .flat_map(|settings| &settings.target_files)
                    .map(|name| quote(name))
                    .collect::<Vec<_>>()
                    .join(" "),
            ),
            (Action::AskCount, _) => {
                (Question::Count, setup.answers.count.map(|count| count.to_string()).unwrap_or_default())
            }
            _ => (Question::TestCommand, first.and_then(|settings| settings.sim_command.clone()).unwrap_or_default()),
        };
        self.ask(question, &start);
    }

    fn with_selected(&mut self, act: impl FnOnce(&mut Self, &MutantStatus)) {
        self.desk.untouched = false;
        match self.selected().cloned() {
            Some(entry) => act(self, &entry),
            None => self.desk.say("select a mutant first"),
        }
    }

    fn with_applicable(&mut self, act: impl FnOnce(&mut Self, &MutantStatus)) {
        self.with_selected(|state, entry| match entry.mutant.problem() {
            Some(problem) => state.desk.complain(format!("it has no patch: {problem}")),
            None => act(state, entry),
        });
    }

    fn toggle(&mut self, mode: Mode) {
        let is_on = (self.logs.page, self.logs.mode) == (Page::Simulation, mode);
        (self.logs.page, self.logs.mode) = (Page::Simulation, if is_on { Mode::Mutant } else { mode });
    }

    pub(super) fn inspect(&mut self, inspector: Inspector, entry: &MutantStatus) {
        self.logs.page = Page::Inspection(inspector);
        if !matches!(
            self.logs.inspections.insert((inspector, entry.mutant.id), Inspected::Waiting),
            Some(Inspected::Waiting)
        ) {
            self.send(Command::Inspect(inspector, entry.mutant.id));
        }
    }

    fn rerun_survivors(&mut self) {
        let marked = self.board.facts.iter().zip(&self.board.status.entries);
        let ids: Vec<_> =
            marked.filter(|(facts, _)| facts.mark == Mark::Survived).map(|(_, entry)| entry.mutant.id).collect();
        self.desk.say(format!("rerunning {}", counted(ids.len(), "survivor")));
        if !ids.is_empty() {
            self.send(Command::Rerun(ids));
        }
    }

    fn waive(&mut self, entry: &MutantStatus) {
        match entry.last_verdict() {
            Verdict::Survived => {
                self.ask(Question::Reason(entry.mutant.id), entry.waiver.as_ref().map_or("", |waiver| &waiver.reason))
            }
            verdict => self.desk.complain(format!("its verdict is `{verdict}`, and only a survivor can be waived")),
        }
    }

    /// The selected mutant's waiver, or else the last one made here.
    fn unwaive(&mut self) {
        let selected = self.selected().filter(|entry| entry.waiver.is_some()).map(|entry| entry.mutant.id);
        let Some(id) = selected.or(self.waived.last().copied()) else {
            return self.desk.say("there is no waiver to undo");
        };
        self.waived.retain(|&other| other != id);
        self.board.position(id).into_iter().for_each(|position| self.select(position));
        self.send(Command::Unwaive(id));
        self.desk.say("the waiver is undone");
    }

    fn edit_source(&mut self) {
        if let Some((loaded, source)) = self.loaded.as_ref().zip(self.desk.source.source.as_ref()) {
            self.desk.effects.push(Effect::Edit {
                file: loaded.project.config.root.join(source.path()),
                line: Some(self.desk.source.line()),
            });
        }
    }

    fn edit_testbench(&mut self) {
        match self.loaded.as_ref().map(|loaded| loaded.testbenches.clone()).unwrap_or_default().as_slice() {
            [] => self.desk.complain("no testbench is known; list it under `testbench_files` in the config"),
            [only] => self.open_testbench(only.clone()),
            several => {
                let root = self.loaded.as_ref().map(|loaded| loaded.project.config.root.as_path());
                let names = several
                    .iter()
                    .map(|file| file_item(root.and_then(|root| file.strip_prefix(root).ok()).unwrap_or(file)));
                self.desk.offer("Which testbench?", names.collect());
                self.question = Some(Question::Testbench(several.to_vec()));
            }
        }
    }

    /// Opens it where the source pane shows it, or else at the last place that the log names in it.
    pub(super) fn open_testbench(&mut self, file: std::path::PathBuf) {
        let shown = self
            .desk
            .source
            .source
            .as_ref()
            .filter(|source| file.ends_with(source.path()))
            .map(|_| self.desk.source.line());
        let named = || {
            let log = self.logs.log(self.list.selected())?;
            let places = (0..log.len()).rev().take(200).filter_map(|row| text::location(&log.plain(row)));
            places
                .filter(|(name, _)| std::path::Path::new(name).file_name() == file.file_name())
                .map(|(_, line)| line)
                .next()
        };
        let line = shown.or_else(named);
        self.desk.effects.push(Effect::Edit { file, line });
    }

    /// The design's file and line that the source pane is on.
    pub(super) fn design_line(&mut self) -> Option<(Arc<Source>, u32)> {
        let is_design = |path: &str| {
            self.loaded.as_ref().is_some_and(|loaded| loaded.project.config.targets.iter().any(|target| target == path))
                || self.board.files.iter().any(|file| file.source.path() == path)
        };
        let Some(source) = self.desk.source.source.clone().filter(|source| is_design(source.path())) else {
            self.desk.complain("go to a line of the design first");
            return None;
        };
        Some((source, self.desk.source.line()))
    }

    fn own_mutant(&mut self) {
        let Some((source, line)) = self.design_line() else { return };
        self.ask(Question::OwnMutant(Arc::clone(&source), line), source.text(source.line_span(line)).trim());
    }

    /// In the order of the source, so that a survivor which has just died still has a next one.
    fn next_survivor(&mut self, way: Way) {
        let count = self.board.facts.len();
        let from = self.list.selected().and_then(|id| self.board.position(id));
        let file_start = self.list.file(&self.board).map_or(0, |file| self.board.files[file].range.start);
        let mut order = (1..=count).map(|step| match way {
            Way::Forward => (from.unwrap_or(file_start + count - 1) + step) % count,
            Way::Backward => (from.unwrap_or(file_start) + count - step) % count,
        });
        match order.find(|&position| {
            self.board.facts[position].mark == Mark::Survived && self.list.query.matches_text(position)
        }) {
            Some(position) => self.select(position),
            None => self.desk.say(if self.list.query.text.is_empty() {
                "there is no survivor"
            } else {
                "no survivor matches the filter"
            }),
        }
    }
}
