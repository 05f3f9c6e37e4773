//! The Boogie tab. It shows a program's rewrites, a program's faults, or the programs of a folder.

mod actions;
mod dashboard;
mod events;
mod faults;
mod folder;
mod keys;
mod list;
mod logs;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use faults::FaultView;
use folder::FolderView;
use keys::Action;
use ratatui::buffer::Buffer;
use ratatui::text::{Line, Span};

use super::keys::KeyGroups;
use super::panes::{self, mark::Mark};
use super::tab::{ClickTarget, Outbox, Tab};
use super::text::Lines;
use super::ui::Ui;
use super::ui::layout::{Direction, Pane, Scroll};
use super::ui::log::Log;
use super::ui::overlay::Response;
use crate::boogie::{DrawRecipe, OPERATORS, Offer, Variant};
use crate::campaign::{MutantStatus, Throughput};
use crate::engine::robustness::{Command, Event};
use crate::mutant::{Digest, Mutant, MutantId};
use crate::robustness::{Cure, Figures, Study, StudyPhase, StudyVerdict, VariantTrial};
use crate::tools::text::counted;

/// This sign stands in the gutter beside a brittle proof.
const BRITTLE: &str = "◆";

/// What one worker's Boogie is verifying, and has printed so far.
#[derive(Debug, Clone, Default)]
struct Worker {
    programs: Vec<MutantId>,
    log: Log,
}

#[derive(Debug, Clone)]
enum Dialog {
    /// Asks which program to open: one of these files, the example, the current folder, or another.
    Program(Vec<PathBuf>),
    Path,
    /// Asks which operator to apply to this program at the cursor.
    Operator(Arc<Variant>, Vec<Offer>),
    Partner(Arc<Variant>, Offer),
    Weights,
    Count,
    SolverSeeds,
    /// Asks why this fault needs no stronger contract.
    Waiver(Box<MutantStatus>),
    /// Asks for a filter, and holds the old one in case the user cancels.
    Filter(String),
}

/// What the panes show.
enum View<'s> {
    Nothing,
    Rewrites(&'s Study),
    Faults(&'s FaultView),
    Folder(&'s FolderView),
}

/// Returns the `count` rows of a list in the order in which a search from the `cursor` meets them.
fn rows_from(cursor: usize, count: usize, direction: Direction) -> impl Iterator<Item = usize> {
    (1..=count)
        .map(move |step| if direction == Direction::Forward { cursor + step } else { cursor + count - step } % count)
}

#[derive(Default)]
pub struct State {
    ui: Ui,
    outbox: Outbox<Self>,
    /// What the open prompt or menu asks.
    dialog: Option<Dialog>,
    file: Option<PathBuf>,
    recipe: DrawRecipe,
    /// Programs are opened with faults, and not with rewrites.
    has_faults: bool,
    verify_on_open: bool,
    /// Boogie's version, once Boogie has been found.
    version: Option<String>,

    /// The folder is kept while one of its programs is open.
    folder: Option<FolderView>,
    faults: Option<FaultView>,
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
    pub fn new(ui: Ui, file: Option<PathBuf>, has_faults: bool, verify_on_open: bool, workers: usize) -> Self {
        Self { ui, file, has_faults, verify_on_open, workers: vec![Worker::default(); workers], ..Self::default() }
    }

    fn view(&self) -> View<'_> {
        let (rewrites, faults) = (self.study.as_ref().map(View::Rewrites), self.faults.as_ref().map(View::Faults));
        rewrites.or(faults).or(self.folder.as_ref().map(View::Folder)).unwrap_or(View::Nothing)
    }

    /// Returns how many mutants or programs have yet to be verified.
    fn open_count(&self) -> usize {
        match self.view() {
            View::Nothing => 0,
            View::Rewrites(study) => study.count(StudyVerdict::Pending) + study.count(StudyVerdict::Error),
            View::Faults(view) => view.open_count(),
            View::Folder(view) => view.open_count(),
        }
    }

    /// Returns the cure that is made of some or all of a mutant's rewrites.
    fn cure_in(&self, trial: &VariantTrial) -> Option<&Cure> {
        let variants = || trial.witnesses.iter().map(|witness| &witness.variant).chain([&trial.variant]);
        self.study.as_ref()?.cures.iter().find(|cure| variants().any(|variant| variant.id == cure.variant.id))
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

    /// The gutter marks the brittle proofs, and the lines that the findings' rewrites concern.
    fn draw_source(&self, buffer: &mut Buffer) {
        let marked = [(StudyVerdict::Changed, &self.figures.findings), (StudyVerdict::Trigger, &self.figures.triggers)];
        let marked = marked.map(|(verdict, findings)| {
            let shrunk = findings.iter().filter(|finding| finding.witness.is_shrunk());
            let steps = shrunk.flat_map(|finding| &finding.witness.variant.chain);
            let lines = steps.flat_map(|step| self.study.iter().flat_map(|study| step.lines(&study.source)));
            (verdict, lines.collect::<HashSet<_>>())
        });
        let note = self.mutant.as_ref().map_or("", |mutant| &mutant.description);
        let brittle = Vec::from_iter(self.figures.brittle.iter().filter_map(|proof| proof.line(self.study.as_ref()?)));
        panes::source::draw(&self.ui, note, buffer, |line| {
            if brittle.contains(&line) {
                return Some((BRITTLE.to_owned(), self.ui.theme.missed));
            }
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
        if let Some(view) = &mut self.faults {
            if std::mem::take(&mut self.has_changed) {
                view.rebuild(&self.list.filter, &mut self.ui);
            }
            view.follow(&mut self.ui);
            let selected = view.selected();
            return panes::logs::refresh(self, selected, false);
        }
        if let Some(view) = self.folder.as_mut().filter(|_| self.study.is_none()) {
            return view.follow(&mut self.ui);
        }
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
            match (pane, self.view()) {
                (Pane::Mutants, View::Faults(view)) => view.draw_list(&self.list.filter, &self.ui, buffer),
                (Pane::Mutants, View::Folder(view)) => view.draw_list(&self.ui, buffer),
                (Pane::Mutants, _) => list::draw(self, buffer),
                (Pane::Source, View::Faults(view)) => view.draw_source(&self.ui, buffer),
                (Pane::Source, View::Folder(view)) => view.draw_source(&self.ui, buffer),
                (Pane::Source, _) => self.draw_source(buffer),
                (Pane::Logs, View::Faults(_)) => panes::logs::draw(self, &["Boogie"], "Boogie", false, buffer),
                (Pane::Logs, View::Folder(_)) => panes::logs::draw(self, &["Summary"], "Summary", false, buffer),
                (Pane::Logs, _) => panes::logs::draw(self, &logs::NAMES, page, false, buffer),
                (Pane::Dashboard, _) => panes::dashboard::draw(self, buffer),
            }
        }
    }

    fn header_info(&self) -> Line<'static> {
        let name = match self.view() {
            View::Nothing => return Line::default(),
            View::Rewrites(study) => study.source.file_name().to_owned(),
            View::Faults(view) => view.study.source.file_name().to_owned(),
            View::Folder(view) => format!("{}{}", view.path.display(), if self.has_faults { " · faults" } else { "" }),
        };
        let version = self.version.as_ref().map(|version| version.split('.').take(3).collect::<Vec<_>>().join("."));
        let version = version.map_or(String::new(), |version| format!("Boogie {version} · "));
        let about = format!("{name} · {version}{} ", counted(self.workers.len(), "worker"));
        Line::styled(about, self.ui.theme.faint)
    }

    fn status(&self) -> Option<String> {
        if let Some(view) = &self.faults {
            return view.status();
        }
        let (study, trial) = (self.study.as_ref()?, self.selected()?);
        let steps: Vec<_> = trial.variant.chain.iter().map(|step| step.describe(&study.source)).collect();
        Some(steps.join("; "))
    }

    fn legend(&self) -> Vec<(&'static str, Vec<(Span<'static>, String)>)> {
        let theme = &self.ui.theme;
        if self.faults.is_some() {
            let marks = Mark::ALL.into_iter().filter(|mark| *mark != Mark::Timeout);
            let signs = marks.map(|mark| (Span::styled(mark.sign(), mark.style(theme)), mark.word().to_owned()));
            return vec![(
                "Signs",
                signs.chain([(Span::styled("?", theme.missed), "inconclusive".to_owned())]).collect(),
            )];
        }
        let others =
            [(Span::styled("»", theme.accent), "running"), (Span::styled(BRITTLE, theme.missed), "a brittle proof")];
        let signs = StudyVerdict::ALL.map(|verdict| (list::sign(verdict, theme), verdict.word().to_owned()));
        let operators = OPERATORS.map(|operator| {
            let names = format!("{} ({})", operator.name, operator.paper.unwrap_or("--"));
            (Span::styled(names, theme.data_type), operator.summary.to_owned())
        });
        vec![
            ("Operators: μgie's name (the paper's)", operators.into()),
            ("Signs", signs.into_iter().chain(others.map(|(sign, words)| (sign, words.to_owned()))).collect()),
        ]
    }

    fn scroll_list(&mut self, change: impl FnOnce(&mut Scroll, usize)) {
        if let Some(view) = &mut self.faults {
            return view.scroll_list(change);
        }
        if let Some(view) = self.folder.as_mut().filter(|_| self.study.is_none()) {
            return view.scroll_list(change);
        }
        change(&mut self.list.scroll, self.list.rows.len());
        self.list.selected = self.list.rows.get(self.list.scroll.cursor).copied().unwrap_or(0);
    }

    fn log(&self) -> Option<&Log> {
        if let Some(view) = &self.faults {
            return view.log();
        }
        self.live_log().or(self.logs.stored.as_ref().map(|(_, log)| log))
    }

    fn log_heading(&self, width: usize) -> Lines {
        let failure = self.failure.iter().flat_map(|failure| super::text::wrap(failure, width, self.ui.theme.missed));
        let heading = match self.view() {
            View::Faults(view) => view.heading(&self.ui, width),
            View::Folder(view) => view.heading(width),
            View::Rewrites(_) | View::Nothing => logs::heading(self, width),
        };
        failure.chain(heading).collect()
    }

    fn back(&mut self) {
        let has_nothing_to_undo = self.list.filter.is_empty() && !self.logs.of_original;
        if let Some(folder) =
            self.folder.as_ref().filter(|folder| has_nothing_to_undo && self.file.as_ref() != Some(&folder.path))
        {
            self.open(Some(folder.path.clone()), self.recipe);
        }
        self.filter("");
        self.logs.of_original = false;
    }

    fn label(&self, action: Action, usual: &'static str) -> Option<&'static str> {
        let applies = match (action, self.view()) {
            (Action::Open, _) => true,
            (_, View::Nothing) => false,
            (Action::Start, _) => self.run.is_none() && self.open_count() > 0,
            (Action::Cancel, _) => self.run.is_some() || !self.urgent.is_empty(),
            (Action::SwitchView, _) => return Some(if self.has_faults { "rewrites" } else { usual }),
            (Action::Enter, View::Folder(_)) => return Some("review"),
            (Action::Enter, _) => self.ui.focus == Pane::Logs,
            (_, View::Faults(view)) => return view.label(action, usual),
            (_, View::Folder(_)) => matches!(action, Action::Finding(_) | Action::Edit),
            (Action::Finding(_), View::Rewrites(study)) => study.trials.iter().any(|trial| !trial.witnesses.is_empty()),
            (Action::Shrink, _) => self.selected().is_some_and(|trial| !trial.witnesses.is_empty()),
            _ => action != Action::Unwaive,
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
