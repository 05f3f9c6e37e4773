//! What the Play tab's keys do.

use std::sync::Arc;
use std::time::Instant;

use ratatui_textarea::CursorMove;

use super::State;
use super::keys::Action;
use super::logs::{ANSWER, NAMES, WAVES, place_in};
use crate::engine::play::Command;
use crate::play::{self, ActionType, GradingTool, Target, TaskKind};
use crate::tui::tab::Tab;
use crate::tui::ui::layout::{Direction, Pane, neighbour};
use crate::tui::ui::log::Log;
use crate::tui::ui::overlay::Response;

/// What the open menu asks.
#[derive(Debug, Clone, Copy)]
pub enum Dialog {
    Action,
    Restart,
}

const MENU: [(ActionType, &str); 15] = [
    (ActionType::RunSimulation, "simulate"),
    (ActionType::RunLint, "lint"),
    (ActionType::RunSynthesis, "synthesise"),
    (ActionType::ViewDesign, "show the design"),
    (ActionType::ViewTestbench, "show the testbench"),
    (ActionType::ViewSimulationLog, "show the simulation's log"),
    (ActionType::ViewLintLog, "show the lint log"),
    (ActionType::ViewSynthesisLog, "show the synthesis log"),
    (ActionType::ViewWaveform, "show the waves"),
    (ActionType::EditLine, "edit the cursor's line"),
    (ActionType::InsertLines, "type new lines above it"),
    (ActionType::ReplaceLines, "type over it; shift and an arrow select more"),
    (ActionType::AppendLine, "type a line at the end"),
    (ActionType::WriteFile, "type or paste over the whole file"),
    (ActionType::Submit, "submit, and end the episode"),
];

impl State {
    pub(super) fn perform(&mut self, action: Action, _now: Instant) {
        let is_live = self.is_live();
        match action {
            Action::Tasks if self.episode.is_some() => {
                (self.is_picking, self.ui.focus) = (!self.is_picking, Pane::Mutants)
            }
            Action::Cancel => self.send(Command::Cancel),
            Action::Enter | Action::Edit if self.playing().is_none() => {
                self.selected().cloned().into_iter().for_each(|task| self.send(Command::Resume(task)));
            }
            _ if self.playing().is_none() => self.ui.info("choose a task first, with enter"),
            Action::Enter if self.ui.focus == Pane::Logs => self.follow_log(),
            Action::Enter => self.ui.focus = Pane::Source,
            Action::Hint => (self.shows_hint, self.brief_top) = (!self.shows_hint, 0),
            Action::Mark(direction) => self.next_mark(direction),
            Action::Page(direction) => {
                self.logs.current =
                    neighbour(&[0, 1, 2, WAVES, ANSWER][..self.page_names().len()], self.logs.current, direction)
            }
            Action::ScrollWaves(direction) => {
                self.logs.view.shift += if direction == Direction::Forward { 4 } else { -4 }
            }
            Action::Restart if is_live => {
                let items = vec!["No, go on with it".to_owned(), "Yes, start afresh".to_owned()];
                self.offer(Dialog::Restart, "Give up this episode?", items);
            }
            Action::Restart => self.restart(),
            Action::OtherFile if self.target == Target::Testbench => self.target = Target::Design,
            Action::OtherFile => self.show_testbench(),
            _ if !is_live => self.ui.info("this episode is over; R plays the task again, and o lists the others"),
            Action::Run(tool) => {
                self.choose([ActionType::RunSimulation, ActionType::RunLint, ActionType::RunSynthesis][tool as usize])
            }
            Action::Waves => self.choose(ActionType::ViewWaveform),
            Action::Submit => self.choose(ActionType::Submit),
            Action::ViewDesign => self.choose(ActionType::ViewDesign),
            Action::Edit => self.choose(ActionType::EditLine),
            Action::Menu => {
                let items = MENU.iter().map(|(action, help)| format!("{:21}{help}", action.to_string())).collect();
                self.offer(Dialog::Action, "Each costs a step", items);
            }
            Action::Tasks | Action::Editor => {}
        }
    }

    pub(super) fn page_names(&self) -> &'static [&'static str] {
        let is_over = self.playing().is_some_and(|episode| episode.progress.reward.is_some());
        &NAMES[..ANSWER + usize::from(is_over)]
    }

    fn offer(&mut self, dialog: Dialog, title: &str, items: Vec<String>) {
        self.dialog = Some(dialog);
        self.ui.menu(title, items);
    }

    pub(super) fn handle_response(&mut self, response: Response<'_>) {
        match (self.dialog.take(), response) {
            (Some(Dialog::Action), Response::Chosen(position)) => self.choose(MENU[position].0),
            (Some(Dialog::Restart), Response::Chosen(1)) => self.restart(),
            _ => {}
        }
    }

    fn restart(&mut self) {
        let task = self.episode.as_ref().map(|episode| Arc::clone(&episode.task));
        task.into_iter().for_each(|task| self.send(Command::Restart(task)));
    }

    /// Shows the testbench. The first look costs a step, as it does for an agent.
    fn show_testbench(&mut self) {
        let has_seen = self.episode.as_ref().is_some_and(|episode| episode.progress.has_seen_testbench);
        if self.is_live() && !has_seen && !self.steps.contains(&ActionType::ViewTestbench) {
            self.take(ActionType::ViewTestbench.into());
        }
        self.target = Target::Testbench;
    }

    fn choose(&mut self, action: ActionType) {
        match action {
            _ if action.is_edit() => return self.start_edit(action),
            ActionType::ViewDesign => self.target = Target::Design,
            ActionType::ViewTestbench => self.target = Target::Testbench,
            ActionType::ViewWaveform => (self.logs.current, self.logs.view.shift) = (WAVES, 0),
            _ => {}
        }
        self.logs.current = action.runs().or(action.views()).map_or(self.logs.current, |tool| tool as usize);
        self.take(action.into());
    }

    pub(super) fn take(&mut self, action: play::Action) {
        self.steps.push_back(action.action_type);
        if self.steps.len() == 1 {
            self.clear_for_step();
        }
        self.send(Command::Step(action));
    }

    /// Empties the logs that the step which now begins will fill.
    pub(super) fn clear_for_step(&mut self) {
        for tool in GradingTool::ALL {
            if self.is_running(tool) {
                (self.logs.pages[tool as usize], self.logs.runs) = (Log::default(), self.logs.runs + 1);
            }
        }
    }

    fn start_edit(&mut self, action: ActionType) {
        let writes_test = self.episode.as_ref().is_some_and(|episode| episode.task.spec.kind == TaskKind::WriteTest);
        if self.target == Target::Design && writes_test {
            return self.ui.info("in this task the design stays as it is; b opens the testbench");
        }
        let text = self.text(self.target).to_owned();
        self.open_editor(&text);
        let Some(editor) = &mut self.editor else { return };
        match action {
            ActionType::InsertLines => {
                editor.move_cursor(CursorMove::Head);
                editor.insert_newline();
                editor.move_cursor(CursorMove::Up);
            }
            ActionType::ReplaceLines => {
                editor.start_selection();
                editor.move_cursor(CursorMove::End);
            }
            ActionType::AppendLine => {
                [CursorMove::Bottom, CursorMove::End].into_iter().for_each(|motion| editor.move_cursor(motion));
                editor.insert_newline();
            }
            ActionType::WriteFile => editor.select_all(),
            _ => {}
        }
    }

    pub(super) fn go_to(&mut self, (target, line): (Target, u32)) {
        match target {
            Target::Testbench => self.show_testbench(),
            Target::Design => self.target = target,
        }
        self.refresh();
        self.ui.go_to(line);
    }

    fn follow_log(&mut self) {
        match self.log().and_then(|log| place_in(&log.plain(self.ui.log.scroll.cursor))) {
            Some(place) => self.go_to(place),
            None => self.ui.info("this line names no place in the design or the testbench"),
        }
    }

    fn next_mark(&mut self, direction: Direction) {
        let of = |target: Target| self.logs.marks[target as usize].keys().map(move |&line| (target, line));
        let all: Vec<_> = of(Target::Design).chain(of(Target::Testbench)).collect();
        let (here, key) =
            ((self.target as usize, self.ui.source.line()), |place: &(Target, u32)| (place.0 as usize, place.1));
        let found = match direction {
            Direction::Forward => all.iter().find(|place| key(place) > here).or(all.first()),
            Direction::Backward => all.iter().rfind(|place| key(place) < here).or(all.last()),
        };
        match found {
            Some(&place) => self.go_to(place),
            None => self.ui.info("no tool has marked a line"),
        }
    }
}
