//! What the Play tab makes of its engine's events.

use std::sync::Arc;

use super::State;
use super::logs::{ANSWER, Logs};
use crate::engine::play::{Command, Event};
use crate::error::is_interruption;
use crate::play::{CheckStatus, Episode, GradingTool, Kind, Target};
use crate::tui::desk::Tone;
use crate::tui::layout::Pane;
use crate::tui::log::Log;
use crate::tui::tab::Tab;

impl State {
    pub(super) fn take_in(&mut self, event: Event) {
        match event {
            Event::Opened(Err(failure)) => self.failure = Some(format!("{failure:#}")),
            Event::Opened(Ok(library)) => {
                let find = |name: &String| library.find(name).ok();
                let last = self.scores.current.as_ref().and_then(find).filter(|task| self.scores.is_unfinished(task));
                let task = self.wanted.take().as_ref().and_then(find).or(last);
                task.into_iter().for_each(|task| self.send(Command::Resume(task)));
                if let Some(problem) = library.problems.first() {
                    self.desk.message =
                        Some((Tone::Warning, format!("{problem}; `bitmoth tasks check` lists every fault")));
                }
                self.library = library;
            }
            Event::Scores(scores) => self.scores = scores,
            Event::Warning(warning) => self.desk.message = Some((Tone::Warning, warning)),
            Event::Started(episode, draft) => {
                self.scroll.cursor =
                    self.library.tasks.iter().position(|task| Arc::ptr_eq(task, &episode.task)).unwrap_or(0);
                (self.is_picking, self.shows_hint, self.brief_top, self.editor) = (false, false, 0, None);
                (self.logs, self.desk.focus, self.unconfirmed) = (Logs::default(), Pane::Source, Default::default());
                let is_at_work = episode.task.spec.kind == Kind::WriteTest && episode.progress.has_seen_testbench;
                self.target = draft
                    .as_ref()
                    .map_or(if is_at_work { Target::Testbench } else { Target::Design }, |(target, _)| *target);
                if episode.progress.steps > 0 || draft.is_some() {
                    self.desk.say(if draft.is_some() {
                        "this edit goes on where it was left"
                    } else {
                        "this episode goes on where it was left; R starts afresh"
                    });
                }
                if episode.task.spec.kind == Kind::WriteTest && !is_at_work {
                    self.desk.say("b opens the testbench, which is the file to change");
                }
                self.accept(*episode);
                if let Some((target, text)) = draft {
                    let same = text
                        .lines()
                        .zip(self.text(target).lines())
                        .take_while(|(typed, stored)| typed == stored)
                        .count();
                    self.go_to((target, same as u32 + 1));
                    self.open_editor(&text);
                }
            }
            Event::Output(tool, text) => self.logs.append(tool, &text),
            Event::Stepped(result) => {
                let action = self.steps.pop_front();
                match result {
                    Ok((episode, said)) => {
                        let tone = if episode.progress.reward.is_some() { Tone::Good } else { Tone::Plain };
                        // What a tool has found stands above its log, and a view needs no words.
                        let is_news = tone == Tone::Good || action.is_some_and(|action| action.is_edit());
                        if is_news && !matches!(self.desk.message, Some((Tone::Warning, _))) {
                            self.desk.message = Some((tone, said));
                        }
                        self.accept(*episode);
                    }
                    Err(failure) => {
                        if action.is_some_and(|action| action.is_edit()) {
                            self.reopen_edit();
                        }
                        if is_interruption(&failure) {
                            self.desk.say("cancelled; that was no step")
                        } else {
                            self.desk.complain(format!("{failure:#}"))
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
        for (tool, check) in GradingTool::ALL
            .into_iter()
            .zip(&episode.progress.checks)
            .filter(|(_, check)| check.status != CheckStatus::NotRun)
        {
            self.logs.pages[tool as usize] = Log::default();
            self.logs.append(tool, &check.log);
        }
        if episode.progress.reward.is_some() {
            (self.logs.pages[ANSWER], self.logs.current, self.editor) =
                (Log::of(episode.task.answer().as_bytes()), ANSWER, None);
        }
        self.episode = Some(episode);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::KnownError;
    use crate::play::{Shelves, TaskLibrary};
    use crate::tools::Simulator;
    use crate::tui::screen::Screen;

    #[test]
    fn a_cancelled_edit_goes_back_into_the_editor() {
        let mut screen = Screen::of((120, 36), |desk| State::new(desk, Simulator::Icarus, None));
        let task = TaskLibrary::load(&Shelves::default()).unwrap().find("task_easy_syntax").unwrap();
        screen.hear(Event::Started(Box::new(Episode::start(task)), None));
        screen.settle();
        screen.press("etyped\x1bbc");
        screen.hear(Event::Stepped(Err(Arc::new(KnownError::Interrupted.into()))));
        assert!(screen.pane(Pane::Source).contains("typed") && screen.state.editor.is_some());
    }
}
