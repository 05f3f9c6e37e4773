//! The Play tab.

mod actions;
mod dashboard;
mod editor;
mod engine;
mod keys;
mod list;
mod logs;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use keys::Action;
use ratatui::buffer::Buffer;
use ratatui::text::{Line, Span};
use ratatui_textarea::TextArea;

use super::desk::Desk;
use super::keys::{Groups, Place};
use super::layout::{Pane, Scroll};
use super::log::Log;
use super::overlay::Reply;
use super::panes;
use super::tab::{Hit, Outbox, Tab};
use super::text::Lines;
use crate::engine::play::{Command, Event};
use crate::mutant::Source;
use crate::play::scores::Scores;
use crate::play::{ActionType, Episode, GradingTool, Kind, MAX_STEPS, Target, Task, TaskLibrary};
use crate::tools::Simulator;

pub struct State {
    desk: Desk,
    outbox: Outbox<Self>,
    question: Option<actions::Question>,
    simulator: Simulator,
    /// The task that was named on the command line.
    wanted: Option<String>,

    library: Arc<TaskLibrary>,
    scores: Arc<Scores>,
    /// Why there are no tasks.
    failure: Option<String>,
    scroll: Scroll,
    /// The list of tasks shows, though there may be an episode.
    is_picking: bool,

    episode: Option<Episode>,
    /// The steps that the engine has yet to finish.
    steps: VecDeque<ActionType>,
    /// For each file, its text after those steps.
    unconfirmed: [Option<String>; 2],
    /// The file in the source pane.
    target: Target,
    /// Where each file was left.
    places: [Scroll; 2],
    editor: Option<TextArea<'static>>,
    shows_hint: bool,
    brief_top: usize,
    logs: logs::Logs,
}

impl State {
    pub fn new(desk: Desk, simulator: Simulator, wanted: Option<String>) -> Self {
        Self {
            desk,
            outbox: Outbox::default(),
            question: None,
            simulator,
            wanted,
            library: Arc::default(),
            scores: Arc::default(),
            failure: None,
            scroll: Scroll::default(),
            is_picking: true,
            episode: None,
            steps: VecDeque::new(),
            unconfirmed: Default::default(),
            target: Target::Design,
            places: Default::default(),
            editor: None,
            shows_hint: false,
            brief_top: 0,
            logs: logs::Logs::default(),
        }
    }

    fn selected(&self) -> Option<&Arc<Task>> {
        self.library.tasks.get(self.scroll.cursor)
    }

    /// The episode on the screen.
    fn playing(&self) -> Option<&Episode> {
        self.episode.as_ref().filter(|_| !self.is_picking)
    }

    /// Whether another step can follow those that are under way.
    fn is_live(&self) -> bool {
        let has_room = |episode: &Episode| {
            episode.progress.reward.is_none() && episode.progress.steps as usize + self.steps.len() < MAX_STEPS as usize
        };
        self.playing().is_some_and(has_room) && !self.steps.contains(&ActionType::Submit)
    }

    fn is_running(&self, tool: GradingTool) -> bool {
        let (Some(&step), Some(episode)) = (self.steps.front(), &self.episode) else { return false };
        let grades = step == ActionType::Submit || episode.progress.steps + 1 == MAX_STEPS;
        grades && (tool == GradingTool::Simulation || episode.task.spec.kind == Kind::Repair)
            || step.runs() == Some(tool)
    }

    fn text(&self, target: Target) -> &str {
        let stored = self.episode.as_ref().map(|episode| episode.progress.text(target));
        self.unconfirmed[target as usize].as_deref().or(stored).unwrap_or_default()
    }

    fn settle_source(&mut self) {
        let (width, height) = (self.desk.width(Pane::Source), self.desk.height(Pane::Source));
        let (target, text) = match (self.playing(), self.selected()) {
            (Some(_), _) => (self.target, self.text(self.target)),
            (None, task) => (Target::Design, task.map_or("", |task| task.design())),
        };
        let (source, caret) = match self.typed() {
            Some((source, caret)) => (source, Some(caret)),
            None => (Arc::new(Source::new(target.file_name(), text.into())), None),
        };
        let view = &mut self.desk.source;
        let shown = view.source.as_ref().map(|shown| usize::from(shown.path() == Target::Testbench.file_name()));
        shown.into_iter().for_each(|shown| self.places[shown] = view.scroll);
        if self.is_picking {
            self.places = Default::default();
            view.open(&source);
        } else {
            view.revise(&source);
        }
        view.scroll = self.places[target as usize];
        view.place_caret(caret, width, height);
    }
}

impl Tab for State {
    const NAME: &'static str = "Play";
    const KEYS: Groups<Action> = keys::KEYS;
    type Action = Action;
    type Command = Command;
    type Event = Event;

    super::tab::parts!();

    fn start(&mut self) {
        self.send(Command::Open);
    }

    fn hear(&mut self, event: Event, _now: Instant) {
        self.take_in(event);
    }

    fn act(&mut self, action: Action, _now: Instant) {
        self.perform(action);
    }

    fn reply(&mut self, reply: Reply<'_>) {
        self.take_reply(reply);
    }

    fn settle(&mut self) {
        self.scroll.fit(self.library.tasks.len(), self.desk.height(Pane::Mutants));
        self.settle_source();
        panes::logs::settle(self, (self.logs.current, self.logs.runs), self.logs.current == logs::ANSWER);
    }

    fn draw(&self, buffer: &mut Buffer) {
        let theme = &self.desk.theme;
        for pane in self.desk.areas.in_sight() {
            match pane {
                Pane::Mutants => list::draw(self, buffer),
                Pane::Source => panes::source::draw(
                    &self.desk,
                    if self.editor.is_some() { "editing" } else { "" },
                    buffer,
                    |line| {
                        let mark = self.playing().and(self.logs.marks[self.target as usize].get(&line))?;
                        Some(if mark.is_error {
                            ("✗".to_owned(), theme.missed)
                        } else {
                            ("!".to_owned(), theme.warning)
                        })
                    },
                ),
                Pane::Logs if self.playing().is_none() => panes::logs::draw(self, &["Task"], "Task", false, buffer),
                Pane::Logs => panes::logs::draw(
                    self,
                    self.page_names(),
                    logs::NAMES[self.logs.current],
                    self.logs.current == logs::ANSWER,
                    buffer,
                ),
                Pane::Dashboard => panes::dashboard::draw(self, buffer),
            }
        }
    }

    fn about(&self) -> Line<'static> {
        let Some(task) = self.playing().map(|episode| &episode.task).or(self.selected()) else {
            return Line::default();
        };
        let simulator = task.spec.simulator.unwrap_or(self.simulator).name();
        Line::styled(
            format!("{} · {} · {simulator} ", task.spec.kind.describe(), task.spec.difficulty),
            self.desk.theme.faint,
        )
    }

    fn status(&self) -> Option<String> {
        match self.playing() {
            Some(_) => Some(self.logs.marks[self.target as usize].get(&self.desk.source.line())?.message.clone()),
            None => Some(self.selected()?.name().to_owned()),
        }
    }

    fn legend(&self) -> Vec<(&'static str, Vec<(Span<'static>, String)>)> {
        let theme = &self.desk.theme;
        let signs = [
            ("✓", theme.caught, "a task that you have solved"),
            ("»", theme.accent, "one with an unfinished episode"),
            ("✗", theme.missed, "a line with an error"),
            ("!", theme.warning, "one with a warning"),
        ];
        vec![("Signs", signs.map(|(sign, style, meaning)| (Span::styled(sign, style), meaning.to_owned())).into())]
    }

    fn scroll_list(&mut self, change: impl FnOnce(&mut Scroll, usize)) {
        let Some(episode) = self.playing() else { return change(&mut self.scroll, self.library.tasks.len()) };
        // The text has no cursor, so any move is one of the view.
        let rows = list::brief(self, &episode.task, self.desk.width(Pane::Mutants).saturating_sub(2)).len();
        let mut scroll = Scroll { cursor: self.brief_top, top: self.brief_top, left: 0 };
        change(&mut scroll, rows);
        let top = if scroll.cursor == self.brief_top { scroll.top } else { scroll.cursor };
        self.brief_top = top.min(rows.saturating_sub(self.desk.height(Pane::Mutants)));
    }

    fn log(&self) -> Option<&Log> {
        self.playing().map(|_| &self.logs.pages[self.logs.current])
    }

    fn log_heading(&self, width: usize) -> Lines {
        match (self.playing(), self.selected()) {
            (None, Some(task)) => list::brief(self, task, width),
            _ => logs::heading(self, width),
        }
    }

    fn dashboard(&self) -> Vec<Lines> {
        dashboard::columns(self)
    }

    fn back(&mut self) {
        self.is_picking = self.episode.is_none();
    }

    fn place(&self) -> Place {
        if self.editor.is_some() { Place::Editing } else { Place::In(self.desk.focus) }
    }

    fn label(&self, action: Action, usual: &'static str) -> Option<&'static str> {
        let is_playing = self.playing().is_some();
        match action {
            Action::Enter => (is_playing == (self.desk.focus == Pane::Logs)).then_some(usual),
            Action::Tasks if !is_playing => self.episode.as_ref().map(|_| "back"),
            _ if !is_playing => None,
            Action::Run(GradingTool::Lint | GradingTool::Synthesis)
                if self.playing()?.task.spec.kind == Kind::WriteTest =>
            {
                None
            }
            Action::Cancel => (!self.steps.is_empty()).then_some(usual),
            Action::Mark(_) => self.logs.marks.iter().any(|marks| !marks.is_empty()).then_some(usual),
            Action::OtherFile if self.target == Target::Testbench => Some("design"),
            Action::Edit | Action::Run(_) | Action::Submit | Action::Menu | Action::Hint => {
                self.is_live().then_some(usual)
            }
            _ => Some(usual),
        }
    }

    fn intercept(&mut self, event: &crossterm::event::Event) -> bool {
        self.type_in(event)
    }

    fn clicked(&mut self, pane: Pane, hit: Hit) {
        if let (Pane::Logs, Hit::Title(column)) = (pane, hit) {
            self.logs.current = panes::logs::name_at(self.page_names(), column).unwrap_or(self.logs.current);
        }
    }
}
