//! The Campaign tab.

mod actions;
mod dashboard;
mod dialogs;
mod events;
mod keys;
mod list;
mod logs;
mod model;
mod navigation;
mod query;
mod refresh;
mod setup;
mod table;

use std::time::Instant;

use indexmap::IndexSet;
use keys::Action;
use logs::{Mode, Page};
use ratatui::buffer::Buffer;
use ratatui::text::{Line, Span};
use table::{Mark, MutantTable};

use super::keys::{KeyGroups, KeyScope};
use super::panes;
use super::tab::{ClickTarget, Outbox, Tab};
use super::text::Lines;
use super::ui::Ui;
use super::ui::layout::{Motion, Pane, Scroll};
use super::ui::log::Log;
use super::ui::overlay::Response;
use crate::campaign::{Activity, Measurement, MutantStatus, Phase, Throughput};
use crate::config::TestFlow;
use crate::engine::{Command, Event, Loaded};
use crate::mutant::{MutantId, Verdict};
use crate::tools::text::counted;

#[derive(Debug)]
struct RunProgress {
    phase: Phase,
    throughput: Throughput,
    started: Instant,
}

impl RunProgress {
    fn new() -> Self {
        Self { phase: Phase::Copying, throughput: Throughput::default(), started: Instant::now() }
    }
}

/// Describes a `phase` that has no mutants to count, by its place in the set-up and by the time since that `started`.
fn describe_phase(phase: Phase, started: Instant) -> String {
    let steps = [Phase::Copying, Phase::Baseline, Phase::CheckingSandbox, Phase::BuildingGuards];
    let step = steps.iter().position(|step| *step == phase).map(|at| format!(" · step {} of {}", at + 1, steps.len()));
    let seconds =
        Some(started.elapsed().as_secs()).filter(|seconds| *seconds > 1).map(|seconds| format!(" · {seconds} s"));
    format!("{}{}{}", phase.describe(), step.unwrap_or_default(), seconds.unwrap_or_default())
}

#[derive(Default)]
pub struct State {
    ui: Ui,
    outbox: Outbox<Self>,
    /// What the open prompt or menu asks.
    dialog: Option<dialogs::Dialog>,
    /// The last answer that the engine has not yet confirmed. The same prompt starts from it, so a refusal loses
    /// nothing.
    unconfirmed: Option<(dialogs::Dialog, String)>,
    /// The set-up screen, which replaces the panes in a folder that has no config.
    setup: Option<setup::Setup>,

    loaded: Option<Loaded>,
    table: MutantTable,
    /// How these mutants were sampled from all possible ones.
    measurement: Measurement,
    run: Option<RunProgress>,
    explaining: Option<logs::why::DiagnosisProgress>,
    paused: bool,
    workers: Vec<Option<Activity>>,
    /// The last reported state of the cluster's jobs, if the campaign runs on a cluster.
    jobs: Option<String>,
    /// Why the last run stopped.
    failure: Option<String>,
    warnings: IndexSet<String>,

    list: list::MutantList,
    logs: logs::LogPages,
    model: model::ModelState,
    /// What was waived in this tab, newest last, so that it can be undone.
    waived: Vec<dialogs::Waived>,
    /// A run is to start as soon as the project has been read.
    run_on_load: bool,
}

impl State {
    pub fn new(ui: Ui, run_on_load: bool) -> Self {
        Self { ui, run_on_load, ..Self::default() }
    }

    fn selected(&self) -> Option<&MutantStatus> {
        self.table.entry(self.list.selected()?)
    }

    fn is_running(&self, id: MutantId) -> bool {
        self.workers.contains(&Some(Activity::Mutant(id)))
    }

    fn draw_source(&self, buffer: &mut Buffer) {
        let path = self.ui.source.source.as_ref().map_or("", |source| source.path());
        let mutant = self.selected().map(|entry| &entry.mutant).filter(|mutant| mutant.source.path() == path);
        let note = mutant.map_or("", |mutant| &mutant.description);
        panes::source::draw(&self.ui, note, buffer, |line| self.table.gutter(path, line, &self.ui.theme));
    }
}

impl Tab for State {
    const NAME: &'static str = "Campaign";
    const KEYS: KeyGroups<Action> = keys::KEYS;
    type Action = Action;
    type Command = Command;
    type Event = Event;

    super::tab::common_methods!();

    fn start(&mut self) {
        self.send(Command::Watch);
    }

    fn refresh(&mut self) {
        self.refresh_panes();
    }

    fn draw(&self, buffer: &mut Buffer) {
        if let Some(setup) = &self.setup {
            return setup::draw(self, setup, buffer);
        }
        let is_diff = (self.logs.page, self.logs.mode) == (Page::Simulation, Mode::Compared)
            || matches!(self.logs.page, Page::Test | Page::Why);
        for pane in self.ui.areas.visible() {
            match pane {
                Pane::Mutants => list::draw(self, buffer),
                Pane::Source => self.draw_source(buffer),
                Pane::Logs => {
                    panes::logs::draw(self, &Page::ALL.map(Page::name), self.logs.page.name(), is_diff, buffer)
                }
                Pane::Dashboard => panes::dashboard::draw(self, buffer),
            }
        }
    }

    fn shows_a_clock(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.phase != Phase::Judging)
            || self.explaining.as_ref().is_some_and(|progress| progress.phase != Phase::Diagnosing)
    }

    fn header_info(&self) -> Line<'static> {
        let Some(loaded) = &self.loaded else { return Line::default() };
        let config = &loaded.project.config;
        let folder = || config.folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let name = config.design_top.clone().unwrap_or_else(folder);
        let tests = match &config.flow {
            TestFlow::Simulator { simulator, .. } => simulator.name.to_owned(),
            TestFlow::Commands { tests, .. } => counted(tests.len(), "test"),
        };
        let warnings = self.warnings.len() + self.table.status.orphans.len();
        let warnings = if warnings > 0 { format!("{} · ", counted(warnings, "warning")) } else { String::new() };
        let workers = if self.jobs.is_some() { "Slurm".to_owned() } else { counted(loaded.workers, "worker") };
        let about = format!("{name} · {tests} · {workers} ");
        Line::from(vec![Span::styled(warnings, self.ui.theme.warning), Span::styled(about, self.ui.theme.faint)])
    }

    fn status(&self) -> Option<String> {
        self.selected()
            .map(|MutantStatus { mutant, .. }| format!("{}  {}  {}", mutant.id, mutant.kind, mutant.description))
    }

    fn legend(&self) -> Vec<(&'static str, Vec<(Span<'static>, String)>)> {
        let theme = &self.ui.theme;
        let marks = Mark::ALL.into_iter().map(|mark| (mark.sign(), mark.style(theme), mark.word()));
        let signs = marks.chain([("»", theme.accent, "running"), ("?", theme.faint, "judged before the last change")]);
        let signs = signs.filter(|_| self.setup.is_none());
        vec![("Signs", signs.map(|(sign, style, word)| (Span::styled(sign, style), word.to_owned())).collect())]
    }

    fn scroll_list(&mut self, change: impl FnOnce(&mut Scroll, usize)) {
        change(&mut self.list.scroll, self.list.rows.len());
        self.list.select_at_cursor(&self.table);
    }

    fn log(&self) -> Option<&Log> {
        self.logs.log(self.list.selected())
    }

    fn log_heading(&self, width: usize) -> Lines {
        logs::heading(self, width)
    }

    fn back(&mut self) {
        if self.setup.is_some() {
            self.send(Command::Cancel);
        } else if !self.list.query.text.is_empty() {
            self.filter("");
        } else {
            (self.logs.page, self.logs.mode) = Default::default();
        }
    }

    fn scope(&self) -> KeyScope {
        if self.setup.is_some() { KeyScope::Setup } else { KeyScope::In(self.ui.focus) }
    }

    fn label(&self, action: Action, usual: &'static str) -> Option<&'static str> {
        let has_work = self.table.facts.is_empty() || self.table.tally.pending + self.table.tally.error > 0;
        let applies = match action {
            Action::Start => self.run.is_none() && has_work,
            Action::Matrix => self.run.is_none() && self.logs.page == Page::Regression,
            Action::Kills if (self.logs.page, self.ui.focus) == (Page::Regression, Pane::Logs) => return Some("back"),
            Action::Kills => self.table.status.regression.has_several_tests(),
            Action::Pause => self.run.is_some(),
            Action::Cancel => self.run.is_some() || self.model.is_busy || self.explaining.is_some(),
            Action::Why if (self.logs.page, self.ui.focus) == (Page::Why, Pane::Logs) => return Some("log"),
            Action::Why => self.selected().is_some_and(|entry| entry.last_verdict() == Verdict::Survived),
            Action::Diagnose => self.explaining.is_none() && self.table.has_unexplained(),
            Action::WaiveMany => self.selected().is_some_and(MutantStatus::is_missed),
            Action::Groups => !self.table.causes.is_empty(),
            Action::ViewWaves => self.logs.page == Page::Why && self.logs.why.has_waves(),
            Action::Suggest => self.selected().is_some_and(MutantStatus::is_missed) && self.offered().is_none(),
            Action::AcceptTest => self.offered().is_some(),
            Action::Accept => self.setup.as_ref().is_some_and(|setup| setup.proposal.is_some()),
            _ => true,
        };
        applies.then_some(if action == Action::Pause && self.paused { "resume" } else { usual })
    }

    fn move_sideways(&mut self, motion: Motion) {
        self.list.fold(&self.table, Some(motion == Motion::Left));
    }

    fn on_click(&mut self, pane: Pane, hit: ClickTarget) {
        match (pane, hit) {
            (Pane::Logs, ClickTarget::Title(column)) => {
                let position = panes::logs::name_at(&Page::ALL.map(Page::name), column);
                self.logs.page = position.map_or(self.logs.page, |position| Page::ALL[position]);
            }
            // A file folds at the first click.
            (Pane::Mutants, ClickTarget::Row) if self.list.selected().is_none() => self.open(),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests;
