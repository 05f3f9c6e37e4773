//! What the Play tab makes of its engine's events.

use std::sync::Arc;
use std::time::Instant;

use super::State;
use super::logs::{ANSWER, LogPages, WAVES};
use crate::engine::play::{Command, Event};
use crate::error::is_interruption;
use crate::play::{ActionType, CheckStatus, Episode, GradingTool, Target, TaskKind};
use crate::tui::tab::Tab;
use crate::tui::ui::MessageKind;
use crate::tui::ui::layout::Pane;
use crate::tui::ui::log::Log;

impl State {
    pub(super) fn handle_event(&mut self, event: Event, _now: Instant) {
        match event {
            Event::Opened(Err(failure)) => self.failure = Some(format!("{failure:#}")),
            Event::Opened(Ok(library)) => {
                let find = |name: &String| library.find(name).ok();
                let last = self.scores.current.as_ref().and_then(find).filter(|task| self.scores.is_unfinished(task));
                let task = self.wanted.take().as_ref().and_then(find).or(last);
                task.into_iter().for_each(|task| self.send(Command::Resume(task)));
                if let Some(problem) = library.problems.first() {
                    self.ui.warn(format!("{problem}; `bitmoth tasks check` lists every fault"));
                }
                self.library = library;
            }
            Event::Scores(scores) => self.scores = scores,
            Event::Warning(warning) => self.ui.warn(warning),
            Event::Started(episode, draft) => {
                self.scroll.cursor =
                    self.library.tasks.iter().position(|task| Arc::ptr_eq(task, &episode.task)).unwrap_or(0);
                (self.is_picking, self.shows_hint, self.brief_top, self.editor) = (false, false, 0, None);
                (self.logs, self.ui.focus, self.unconfirmed) = (LogPages::default(), Pane::Source, Default::default());
                let is_at_work = episode.task.spec.kind == TaskKind::WriteTest && episode.progress.has_seen_testbench;
                let usual_target = if is_at_work { Target::Testbench } else { Target::Design };
                self.target = draft.as_ref().map_or(usual_target, |(target, _)| *target);
                if draft.is_some() {
                    self.ui.info("this edit goes on where it was left");
                } else if episode.progress.steps > 0 {
                    self.ui.info("this episode goes on where it was left; R starts afresh");
                }
                if episode.task.spec.kind == TaskKind::WriteTest && !is_at_work {
                    self.ui.info("b opens the testbench, which is the file to change");
                }
                self.accept(*episode);
                if let Some((target, text)) = draft {
                    let pairs = text.lines().zip(self.text(target).lines());
                    let same = pairs.take_while(|(typed, stored)| typed == stored).count();
                    self.go_to((target, same as u32 + 1));
                    self.open_editor(&text);
                }
            }
            Event::Output(tool, text) => self.logs.append(tool, &text),
            Event::Stepped(result) => {
                let action = self.steps.pop_front();
                match result {
                    Ok((episode, said)) => {
                        let kind =
                            if episode.progress.reward.is_some() { MessageKind::Success } else { MessageKind::Info };
                        // Only edits and the final reward get a message: a tool's result shows above its log, and a
                        // view needs none.
                        let has_no_waves = action == Some(ActionType::ViewWaveform) && episode.progress.waves.is_none();
                        let is_news = kind == MessageKind::Success
                            || has_no_waves
                            || action.is_some_and(|action| action.is_edit());
                        if is_news && !matches!(self.ui.message, Some((MessageKind::Warning, _))) {
                            self.ui.message = Some((kind, said));
                        }
                        self.accept(*episode);
                    }
                    Err(failure) => {
                        if action.is_some_and(|action| action.is_edit()) {
                            self.reopen_edit();
                        }
                        if is_interruption(&failure) {
                            self.ui.info("cancelled; that was no step")
                        } else {
                            self.ui.error(format!("{failure:#}"))
                        }
                    }
                }
                if !self.steps.iter().any(|step| step.is_edit()) {
                    self.unconfirmed = Default::default();
                }
                self.clear_for_step();
            }
        }
    }

    /// An edit that was refused or cancelled goes back into the editor, so that nothing typed is lost.
    fn reopen_edit(&mut self) {
        let mut targets =
            [self.target, Target::Design, Target::Testbench].into_iter().filter(|_| self.editor.is_none());
        if let Some((target, text)) =
            targets.find_map(|target| Some((target, self.unconfirmed[target as usize].take()?)))
        {
            (self.target, self.is_picking) = (target, false);
            self.open_editor(&text);
        }
    }

    fn accept(&mut self, episode: Episode) {
        self.logs.marks = Default::default();
        let checks = GradingTool::ALL.into_iter().zip(&episode.progress.checks);
        for (tool, check) in checks.filter(|(_, check)| check.status != CheckStatus::NotRun) {
            self.logs.pages[tool as usize] = Log::default();
            self.logs.append(tool, &check.log);
        }
        if episode.progress.reward.is_some() {
            let (title, answer) = episode.task.answer();
            (self.logs.answer_title, self.logs.pages[ANSWER], self.editor) = (title, Log::of(answer.as_bytes()), None);
            (self.logs.current, self.logs.view.shift) =
                (if episode.progress.waves.is_some() { WAVES } else { ANSWER }, 0);
        }
        self.episode = Some(episode);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::KnownError;
    use crate::play::{TaskLibrary, TaskSources};
    use crate::tools::ICARUS;
    use crate::tui::test_screen::Screen;

    #[test]
    fn a_cancelled_edit_goes_back_into_the_editor() {
        let mut screen = Screen::of((120, 36), |ui| State::new(ui, ICARUS, None));
        let task = TaskLibrary::load(&TaskSources::default()).unwrap().find("task_easy_syntax").unwrap();
        screen.on_event(Event::Started(Box::new(Episode::start(task)), None));
        screen.refresh();
        screen.press("etyped\x1bbc");
        screen.on_event(Event::Stepped(Err(Arc::new(KnownError::Interrupted.into()))));
        assert!(screen.pane(Pane::Source).contains("typed") && screen.state.editor.is_some());
    }
}
