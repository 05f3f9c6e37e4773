//! The Play tab.

mod actions;
mod dashboard;
mod editor;
mod events;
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

use super::keys::{KeyGroups, KeyScope};
use super::panes;
use super::tab::{ClickTarget, Outbox, Tab};
use super::text::Lines;
use super::ui::Ui;
use super::ui::layout::{Pane, Scroll};
use super::ui::log::Log;
use super::ui::overlay::Response;
use crate::engine::play::{Command, Event};
use crate::mutant::Source;
use crate::play::scores::Scores;
use crate::play::{ActionType, Episode, GradingTool, MAX_STEPS, Target, Task, TaskKind, TaskLibrary};
use crate::tools::Simulator;

#[derive(Default)]
pub struct State {
    ui: Ui,
    outbox: Outbox<Self>,
    dialog: Option<actions::Dialog>,
    /// The name of the simulator that runs a task which names none.
    simulator: &'static str,
    /// The task that was named on the command line.
    wanted: Option<String>,

    library: Arc<TaskLibrary>,
    scores: Arc<Scores>,
    /// Why there are no tasks.
    failure: Option<String>,
    scroll: Scroll,
    /// Whether the list of tasks shows, which it can even during an episode.
    is_picking: bool,

    episode: Option<Episode>,
    /// The steps that the engine has yet to finish.
    steps: VecDeque<ActionType>,
    /// Each file's text as it will be once the engine has finished `steps`.
    unconfirmed: [Option<String>; 2],
    /// The file in the source pane.
    target: Target,
    /// The scroll position at which each file was left.
    places: [Scroll; 2],
    editor: Option<TextArea<'static>>,
    shows_hint: bool,
    brief_top: usize,
    logs: logs::LogPages,
}

impl State {
    pub fn new(ui: Ui, simulator: Simulator, wanted: Option<String>) -> Self {
        Self { ui, simulator: simulator.name, wanted, is_picking: true, ..Self::default() }
    }

    fn selected(&self) -> Option<&Arc<Task>> {
        self.library.tasks.get(self.scroll.cursor)
    }

    /// Returns the episode, unless the list of tasks hides it.
    fn playing(&self) -> Option<&Episode> {
        self.episode.as_ref().filter(|_| !self.is_picking)
    }

    /// Returns whether another step can follow the steps that are under way.
    fn is_live(&self) -> bool {
        let has_room = |episode: &Episode| {
            episode.progress.reward.is_none() && episode.progress.steps as usize + self.steps.len() < MAX_STEPS as usize
        };
        self.playing().is_some_and(has_room) && !self.steps.contains(&ActionType::Submit)
    }

    fn is_running(&self, tool: GradingTool) -> bool {
        let (Some(&step), Some(episode)) = (self.steps.front(), &self.episode) else { return false };
        let grades = step == ActionType::Submit || episode.progress.steps + 1 == MAX_STEPS;
        grades && (tool == GradingTool::Simulation || episode.task.spec.kind == TaskKind::Repair)
            || step.runs() == Some(tool)
    }

    fn text(&self, target: Target) -> &str {
        let stored = self.episode.as_ref().map(|episode| episode.progress.text(target));
        self.unconfirmed[target as usize].as_deref().or(stored).unwrap_or_default()
    }

    fn refresh_source(&mut self) {
        let (width, height) = (self.ui.width(Pane::Source), self.ui.height(Pane::Source));
        let (target, text) = match (self.playing(), self.selected()) {
            (Some(_), _) => (self.target, self.text(self.target).to_owned()),
            (None, task) => (Target::Design, task.map(|task| task.design()).unwrap_or_default()),
        };
        let (source, caret) = match self.typed() {
            Some((source, caret)) => (source, Some(caret)),
            None => (Arc::new(Source::new(target.file_name(), text.into())), None),
        };
        let view = &mut self.ui.source;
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
    const KEYS: KeyGroups<Action> = keys::KEYS;
    type Action = Action;
    type Command = Command;
    type Event = Event;

    super::tab::common_methods!();

    fn start(&mut self) {
        self.send(Command::Open);
    }

    fn refresh(&mut self) {
        self.scroll.fit(self.library.tasks.len(), self.ui.height(Pane::Mutants));
        self.refresh_source();
        self.refresh_waves();
        panes::logs::refresh(self, (self.logs.current, self.logs.runs), self.logs.current >= logs::WAVES);
    }

    fn draw(&self, buffer: &mut Buffer) {
        let theme = &self.ui.theme;
        let note = if self.editor.is_some() { "editing" } else { "" };
        let gutter = |line| {
            let mark = self.playing().and(self.logs.marks[self.target as usize].get(&line))?;
            Some(if mark.is_error { ("✗".to_owned(), theme.missed) } else { ("!".to_owned(), theme.warning) })
        };
        let (page, is_diff) = (logs::NAMES[self.logs.current], self.logs.current >= logs::WAVES);
        for pane in self.ui.areas.visible() {
            match pane {
                Pane::Mutants => list::draw(self, buffer),
                Pane::Source => panes::source::draw(&self.ui, note, buffer, gutter),
                Pane::Logs if self.playing().is_none() => panes::logs::draw(self, &["Task"], "Task", false, buffer),
                Pane::Logs => panes::logs::draw(self, self.page_names(), page, is_diff, buffer),
                Pane::Dashboard => panes::dashboard::draw(self, buffer),
            }
        }
    }

    fn header_info(&self) -> Line<'static> {
        let Some(task) = self.playing().map(|episode| &episode.task).or(self.selected()) else {
            return Line::default();
        };
        let simulator = task.spec.simulator.map_or(self.simulator, |simulator| simulator.name);
        let text = format!("{} · {} · {simulator} ", task.spec.kind.describe(), task.spec.difficulty);
        Line::styled(text, self.ui.theme.faint)
    }

    fn status(&self) -> Option<String> {
        match self.playing() {
            Some(_) => Some(self.logs.marks[self.target as usize].get(&self.ui.source.line())?.message.clone()),
            None => Some(self.selected()?.name().to_owned()),
        }
    }

    fn legend(&self) -> Vec<(&'static str, Vec<(Span<'static>, String)>)> {
        let theme = &self.ui.theme;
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
        // The task's description has no cursor, so every move scrolls it.
        let rows = list::brief(self, &episode.task, self.ui.width(Pane::Mutants).saturating_sub(2)).len();
        let mut scroll = Scroll { cursor: self.brief_top, top: self.brief_top, left: 0 };
        change(&mut scroll, rows);
        let top = if scroll.cursor == self.brief_top { scroll.top } else { scroll.cursor };
        self.brief_top = top.min(rows.saturating_sub(self.ui.height(Pane::Mutants)));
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

    fn back(&mut self) {
        self.is_picking = self.episode.is_none();
    }

    fn scope(&self) -> KeyScope {
        if self.editor.is_some() { KeyScope::Editing } else { KeyScope::In(self.ui.focus) }
    }

    fn label(&self, action: Action, usual: &'static str) -> Option<&'static str> {
        let is_playing = self.playing().is_some();
        match action {
            Action::Enter => (is_playing == (self.ui.focus == Pane::Logs)).then_some(usual),
            Action::Tasks if !is_playing => self.episode.as_ref().map(|_| "back"),
            _ if !is_playing => None,
            Action::Run(GradingTool::Lint | GradingTool::Synthesis)
                if self.playing()?.task.spec.kind == TaskKind::WriteTest =>
            {
                None
            }
            Action::Cancel => (!self.steps.is_empty()).then_some(usual),
            Action::Mark(_) => self.logs.marks.iter().any(|marks| !marks.is_empty()).then_some(usual),
            Action::OtherFile if self.target == Target::Testbench => Some("design"),
            Action::Edit | Action::Run(_) | Action::Waves | Action::Submit | Action::Menu | Action::Hint => {
                self.is_live().then_some(usual)
            }
            _ => Some(usual),
        }
    }

    fn intercept(&mut self, event: &crossterm::event::Event) -> bool {
        self.type_in(event)
    }

    fn on_click(&mut self, pane: Pane, hit: ClickTarget) {
        if let (Pane::Logs, ClickTarget::Title(column)) = (pane, hit) {
            self.logs.current = panes::logs::name_at(self.page_names(), column).unwrap_or(self.logs.current);
        }
    }
}
