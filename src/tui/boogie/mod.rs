//! The Boogie tab.

mod actions;
mod dashboard;
mod events;
mod keys;
mod list;
mod logs;

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Instant;

use keys::Action;
use ratatui::buffer::Buffer;
use ratatui::text::{Line, Span};

use super::keys::KeyGroups;
use super::panes;
use super::tab::{ClickTarget, Outbox, Tab};
use super::text::Lines;
use super::ui::Ui;
use super::ui::layout::{Pane, Scroll};
use super::ui::log::Log;
use super::ui::overlay::Response;
use crate::boogie::{DrawRecipe, OPERATORS};
use crate::campaign::Throughput;
use crate::engine::robustness::{Command, Event};
use crate::mutant::{Digest, Mutant, MutantId};
use crate::robustness::{Figures, Study, StudyPhase, StudyVerdict, VariantTrial};
use crate::tools::text::counted;

/// What one worker's Boogie is verifying, and has printed so far.
#[derive(Debug, Clone, Default)]
struct Worker {
    programs: Vec<MutantId>,
    log: Log,
}

#[derive(Default)]
pub struct State {
    ui: Ui,
    outbox: Outbox<Self>,
    /// What the open prompt or menu asks.
    dialog: Option<actions::Dialog>,
    file: Option<PathBuf>,
    recipe: DrawRecipe,
    verify_on_open: bool,

    study: Option<Study>,
    figures: Figures,
    /// Whether the study has changed since the list and the figures were built.
    has_changed: bool,
    notes: Vec<String>,
    /// Why the file cannot be read, or why the work has stopped.
    failure: Option<String>,
    run: Option<(StudyPhase, Throughput)>,
    workers: Vec<Worker>,
    /// The programs that the user has asked to verify or shrink ahead of the rest.
    urgent: HashSet<MutantId>,

    list: list::ProgramList,
    /// The selected program as a patch.
    mutant: Option<Mutant>,
    logs: logs::LogPages,
}

impl State {
    pub fn new(ui: Ui, file: Option<PathBuf>, verify_on_open: bool, workers: usize) -> Self {
        Self { ui, file, verify_on_open, workers: vec![Worker::default(); workers], ..Self::default() }
    }

    fn selected(&self) -> Option<&VariantTrial> {
        self.study.as_ref()?.trials.get(self.list.selected)
    }

    fn worker_on(&self, id: MutantId) -> Option<&Worker> {
        self.workers.iter().find(|worker| worker.programs.contains(&id))
    }

    /// Moves the source pane to what the list has selected, if that has changed.
    fn follow_selection(&mut self) {
        let (Some(study), Some(trial)) = (&self.study, self.selected()) else { return };
        let shown = Some(study.source.digest().and_digest(Digest::of(trial.variant.id.to_string())));
        if self.ui.followed != shown {
            let mutant = trial.variant.mutant(&study.source);
            let (width, height) = (self.ui.width(Pane::Source), self.ui.height(Pane::Source));
            self.ui.source.show(&mutant, width, height);
            (self.ui.followed, self.mutant) = (shown, Some(mutant));
        }
    }

    /// The gutter marks the lines that the findings' rewrites concern.
    fn draw_source(&self, buffer: &mut Buffer) {
        let marked = [(StudyVerdict::Changed, &self.figures.findings), (StudyVerdict::Trigger, &self.figures.triggers)];
        let marked = marked.map(|(verdict, findings)| {
            let shrunk = findings.iter().filter(|finding| finding.witness.is_shrunk());
            let steps = shrunk.flat_map(|finding| &finding.witness.variant.chain);
            let lines = steps.flat_map(|step| self.study.iter().flat_map(|study| step.lines(&study.source)));
            (verdict, lines.collect::<HashSet<_>>())
        });
        let note = self.mutant.as_ref().map_or("", |mutant| &mutant.description);
        panes::source::draw(&self.ui, note, buffer, |line| {
            let sign = list::sign(marked.iter().find(|(_, lines)| lines.contains(&line))?.0, &self.ui.theme);
            Some((sign.content.into_owned(), sign.style))
        });
    }
}

impl Tab for State {
    const NAME: &'static str = "Boogie";
    const KEYS: KeyGroups<Action> = keys::KEYS;
    type Action = Action;
    type Command = Command;
    type Event = Event;

    super::tab::common_methods!();

    fn start(&mut self) {
        match self.file.clone() {
            Some(file) => self.open(Some(file), self.recipe),
            None => self.send(Command::Look),
        }
    }

    fn refresh(&mut self) {
        if let Some(study) = self.study.as_ref().filter(|_| std::mem::take(&mut self.has_changed)) {
            self.figures = Figures::of(study);
            let is_finding = |trial: &VariantTrial| trial.verdict() == StudyVerdict::Changed;
            if let Some(first) = study.trials.iter().position(is_finding).filter(|_| self.ui.auto_select) {
                (self.list.selected, self.ui.auto_select) = (first, false);
            }
            self.list.rebuild(study);
        }
        self.list.scroll.fit(self.list.rows.len(), self.ui.height(Pane::Mutants));
        self.follow_selection();
        self.refresh_log();
    }

    fn draw(&self, buffer: &mut Buffer) {
        let page = logs::NAMES[usize::from(self.logs.of_original)];
        for pane in self.ui.areas.visible() {
            match pane {
                Pane::Mutants => list::draw(self, buffer),
                Pane::Source => self.draw_source(buffer),
                Pane::Logs => panes::logs::draw(self, &logs::NAMES, page, false, buffer),
                Pane::Dashboard => panes::dashboard::draw(self, buffer),
            }
        }
    }

    fn header_info(&self) -> Line<'static> {
        let Some(study) = &self.study else { return Line::default() };
        let version =
            study.verifier.as_ref().map(|(version, _)| version.split('.').take(3).collect::<Vec<_>>().join("."));
        let version = version.map_or(String::new(), |version| format!("Boogie {version} · "));
        let about = format!("{} · {version}{} ", study.source.file_name(), counted(self.workers.len(), "worker"));
        Line::styled(about, self.ui.theme.faint)
    }

    fn status(&self) -> Option<String> {
        let (study, trial) = (self.study.as_ref()?, self.selected()?);
        let steps: Vec<_> = trial.variant.chain.iter().map(|step| step.describe(&study.source)).collect();
        Some(steps.join("; "))
    }

    fn legend(&self) -> Vec<(&'static str, Vec<(Span<'static>, String)>)> {
        let theme = &self.ui.theme;
        let signs = StudyVerdict::ALL.map(|verdict| (list::sign(verdict, theme), verdict.word().to_owned()));
        let operators = OPERATORS.map(|operator| {
            let names = format!("{} ({})", operator.name, operator.paper.unwrap_or("--"));
            (Span::styled(names, theme.data_type), operator.summary.to_owned())
        });
        vec![
            ("Operators: μgie's name (the paper's)", operators.into()),
            ("Signs", signs.into_iter().chain([(Span::styled("»", theme.accent), "running".to_owned())]).collect()),
        ]
    }

    fn scroll_list(&mut self, change: impl FnOnce(&mut Scroll, usize)) {
        change(&mut self.list.scroll, self.list.rows.len());
        self.list.selected = self.list.rows.get(self.list.scroll.cursor).copied().unwrap_or(0);
    }

    fn log(&self) -> Option<&Log> {
        self.live_log().or(self.logs.stored.as_ref().map(|(_, log)| log))
    }

    fn log_heading(&self, width: usize) -> Lines {
        logs::heading(self, width)
    }

    fn back(&mut self) {
        self.filter("");
        self.logs.of_original = false;
    }

    fn label(&self, action: Action, usual: &'static str) -> Option<&'static str> {
        let Some(study) = &self.study else { return (action == Action::Open).then_some(usual) };
        let applies = match action {
            Action::Start => {
                self.run.is_none() && study.count(StudyVerdict::Pending) + study.count(StudyVerdict::Error) > 0
            }
            Action::Cancel => self.run.is_some() || !self.urgent.is_empty(),
            Action::Finding(_) => study.trials.iter().any(|trial| !trial.witnesses.is_empty()),
            Action::Shrink => self.selected().is_some_and(|trial| !trial.witnesses.is_empty()),
            _ => true,
        };
        applies.then_some(usual)
    }

    fn on_click(&mut self, pane: Pane, hit: ClickTarget) {
        if let (Pane::Logs, ClickTarget::Title(column)) = (pane, hit) {
            self.logs.of_original =
                panes::logs::name_at(&logs::NAMES, column).map_or(self.logs.of_original, |name| name == 1);
        }
    }
}

#[cfg(test)]
mod tests;
