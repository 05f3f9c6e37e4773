//! What each key's action does.

use std::sync::Arc;
use std::time::Instant;

use super::Effect;
use crate::campaign::Entry;
use crate::engine::Command;
use crate::mutant::Verdict;
use crate::tools::text::{self, counted};
use crate::tools::{Inspector, quote};
use crate::tui::board::Mark;
use crate::tui::keys::{Action, Way};
use crate::tui::layout::{Pane, Scroll, neighbour};
use crate::tui::log::Log;
use crate::tui::overlay::{Overlay, Question};
use crate::tui::panes::logs::{Inspected, Mode, Tab};
use crate::tui::state::State;

impl State {
    pub(super) fn act(&mut self, action: Action, now: Instant) {
        match action {
            Action::Move(motion) => self.travel(motion),
            Action::Focus(way) => self.focus = neighbour(&Pane::ALL, self.focus, way),
            Action::Zoom => self.zoomed = !self.zoomed,
            Action::Back => self.back(),
            Action::Open => self.open(),
            Action::Survivor(way) => self.next_survivor(way),
            Action::Filter => self.ask(Question::Filter(self.list.query.text.clone()), &self.list.query.text.clone()),
            Action::FilterByVerdict => self.filter(&self.list.query.with_next_verdict(&self.board)),
            Action::Search => self.ask(Question::Search, ""),
            Action::Match(way) => self.next_match(way),
            Action::GoToLine => self.ask(Question::Line, ""),
            Action::Tab(way) => self.logs.tab = neighbour(&Tab::ALL, self.logs.tab, way),
            Action::Inspect(inspector) => self.with_selected(|state, entry| state.inspect(inspector, entry)),
            Action::FirstError => self.next_error(),
            Action::Compare => self.toggle(Mode::Compared),
            Action::Baseline => self.toggle(Mode::Baseline),

            Action::Start => self.start_run(),
            Action::Pause | Action::Cancel if self.run.is_none() => self.say("nothing is running"),
            Action::Pause => {
                self.paused = !self.paused;
                self.run.iter_mut().for_each(|run| run.pace.start(now));
                self.send(Command::Pause(self.paused));
            }
            Action::Cancel => {
                self.paused = false;
                self.send(Command::Cancel);
                self.say("cancelled; the verdicts so far are kept, and s resumes");
            }
            Action::Mutate => self.send(Command::Mutate),
            Action::Rerun => self.with_selected(|state, entry| state.send(Command::Rerun(vec![entry.mutant.id]))),
            Action::RerunSurvivors => self.rerun_survivors(),

            Action::Waive => self.with_selected(Self::waive),
            Action::Unwaive => self.unwaive(),
            Action::EditSource => self.edit_source(),
            Action::EditTestbench => self.edit_testbench(),
            Action::OwnMutant => self.own_mutant(),
            Action::CopyDiff => self.with_applicable(|state, entry| {
                state.effects.push(Effect::Copy(entry.mutant.source.decode(&entry.mutant.unified_diff()).into_owned()));
                state.say("copied the diff");
            }),
            Action::CopyReplay => self.with_applicable(|state, entry| state.send(Command::Replay(entry.mutant.id))),

            Action::Theme => {
                self.themes.advance();
                self.effects.push(Effect::RememberTheme(self.theme().name.clone()));
                self.say(format!("theme: {}", self.theme().name));
            }
            Action::Help => self.overlay = Some(Overlay::Help(0)),
            Action::Repaint => self.effects.push(Effect::Repaint),
            Action::Suspend => self.effects.push(Effect::Suspend),
            Action::Quit => self.effects.push(Effect::Quit),
            Action::Accept | Action::AskCommand | Action::AskTargets | Action::AskCount | Action::Demo => {
                self.act_in_setup(action)
            }
        }
    }

    fn act_in_setup(&mut self, action: Action) {
        let Some(setup) = self.setup.as_mut().filter(|_| self.run.is_none()) else { return };
        let first = setup.proposal.as_ref().and_then(|proposal| proposal.candidates.first());
        let (question, start) = match (action, &setup.proposal) {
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

    fn ask(&mut self, question: Question, start: &str) {
        self.overlay = Some(Overlay::prompt(question, start));
    }

    fn with_selected(&mut self, act: impl FnOnce(&mut Self, &Entry)) {
        self.untouched = false;
        match self.selected().cloned() {
            Some(entry) => act(self, &entry),
            None => self.say("select a mutant first"),
        }
    }

    fn with_applicable(&mut self, act: impl FnOnce(&mut Self, &Entry)) {
        self.with_selected(|state, entry| match entry.mutant.problem() {
            Some(problem) => state.complain(format!("it has no patch: {problem}")),
            None => act(state, entry),
        });
    }

    /// Undoes the innermost thing that changes the view.
    fn back(&mut self) {
        if self.setup.is_some() {
            self.send(Command::Cancel);
        } else if self.source.search.is_some() || self.logs.search.is_some() {
            (self.source.search, self.logs.search) = (None, None);
        } else if self.zoomed {
            self.zoomed = false;
        } else if self.focus != Pane::Mutants {
            (self.focus, self.shown) = (Pane::Mutants, None);
        } else if !self.list.query.text.is_empty() {
            self.filter("");
        } else {
            (self.logs.tab, self.logs.mode) = Default::default();
        }
    }

    fn toggle(&mut self, mode: Mode) {
        let is_on = (self.logs.tab, self.logs.mode) == (Tab::Simulation, mode);
        (self.logs.tab, self.logs.mode) = (Tab::Simulation, if is_on { Mode::Mutant } else { mode });
    }

    pub(super) fn inspect(&mut self, inspector: Inspector, entry: &Entry) {
        self.logs.tab = Tab::Inspection(inspector);
        if !matches!(
            self.logs.inspections.insert((inspector, entry.mutant.id), Inspected::Waiting),
            Some(Inspected::Waiting)
        ) {
            self.send(Command::Inspect(inspector, entry.mutant.id));
        }
    }

    fn rerun_survivors(&mut self) {
        let marked = self.board.facts.iter().zip(&self.board.standing.entries);
        let ids: Vec<_> =
            marked.filter(|(facts, _)| facts.mark == Mark::Survived).map(|(_, entry)| entry.mutant.id).collect();
        self.say(format!("rerunning {}", counted(ids.len(), "survivor")));
        if !ids.is_empty() {
            self.send(Command::Rerun(ids));
        }
    }

    fn waive(&mut self, entry: &Entry) {
        match entry.last_verdict() {
            Verdict::Survived => {
                self.ask(Question::Reason(entry.mutant.id), entry.waiver.as_ref().map_or("", |waiver| &waiver.reason))
            }
            verdict => self.complain(format!("its verdict is `{verdict}`, and only a survivor can be waived")),
        }
    }

    /// The selected mutant's waiver, or else the last one made here.
    fn unwaive(&mut self) {
        let selected = self.selected().filter(|entry| entry.waiver.is_some()).map(|entry| entry.mutant.id);
        let Some(id) = selected.or(self.waived.last().copied()) else { return self.say("there is no waiver to undo") };
        self.waived.retain(|&other| other != id);
        self.board.position(id).into_iter().for_each(|position| self.select(position));
        self.send(Command::Unwaive(id));
        self.say("the waiver is undone");
    }

    fn edit_source(&mut self) {
        if let Some((loaded, source)) = self.loaded.as_ref().zip(self.source.source.as_ref()) {
            self.effects.push(Effect::Edit {
                file: loaded.project.config.root.join(source.path()),
                line: Some(self.source.line()),
            });
        }
    }

    fn edit_testbench(&mut self) {
        match self.loaded.as_ref().map(|loaded| loaded.testbenches.clone()).unwrap_or_default().as_slice() {
            [] => self.complain("no testbench is known; list it under `testbench_files` in the config"),
            [only] => self.open_testbench(only.clone()),
            several => self.overlay = Some(Overlay::Testbenches(several.to_vec(), Scroll::default())),
        }
    }

    /// Opens it where the source pane shows it, or else at the last place that the log names in it.
    pub(super) fn open_testbench(&mut self, file: std::path::PathBuf) {
        let shown =
            self.source.source.as_ref().filter(|source| file.ends_with(source.path())).map(|_| self.source.line());
        let named = || {
            let log = self.logs.log(self.list.selected())?;
            let places = (0..log.len()).rev().take(200).filter_map(|row| text::location(&log.plain(row)));
            places
                .filter(|(name, _)| std::path::Path::new(name).file_name() == file.file_name())
                .map(|(_, line)| line)
                .next()
        };
        let line = shown.or_else(named);
        self.effects.push(Effect::Edit { file, line });
    }

    fn own_mutant(&mut self) {
        let is_design = |path: &str| {
            self.loaded.as_ref().is_some_and(|loaded| loaded.project.config.targets.iter().any(|target| target == path))
                || self.board.files.iter().any(|file| file.source.path() == path)
        };
        let Some(source) = self.source.source.clone().filter(|source| is_design(source.path())) else {
            return self.complain("go to a line of the design first");
        };
        let line = self.source.line();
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
            None => self.say(if self.list.query.text.is_empty() {
                "there is no survivor"
            } else {
                "no survivor matches the filter"
            }),
        }
    }
}
