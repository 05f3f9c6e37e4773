//! The tab's view of a folder: its programs, the most brittle or the least well specified first.

use std::path::PathBuf;

use ratatui::buffer::Buffer;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::State;
use super::keys::Action;
use super::list::sign;
use crate::engine::robustness::ProgramSummary;
use crate::mutant::Digest;
use crate::robustness::StudyVerdict;
use crate::tools::text::counted;
use crate::tui::panes::{self, dashboard, list};
use crate::tui::text::{self, Lines};
use crate::tui::ui::layout::{Pane, Scroll};
use crate::tui::ui::{Effect, Ui};

pub struct FolderView {
    pub path: PathBuf,
    programs: Vec<ProgramSummary>,
    scroll: Scroll,
    /// The user has chosen this program. Until then, the first of the list is selected.
    chosen: Option<PathBuf>,
}

impl FolderView {
    /// Takes the selection from an `earlier` view.
    pub fn new(path: PathBuf, files: Vec<PathBuf>, earlier: Option<Self>) -> Self {
        let programs = files.into_iter().map(ProgramSummary::pending).collect();
        let mut view = Self { path, programs, scroll: Scroll::default(), chosen: earlier.and_then(|view| view.chosen) };
        view.sort();
        view
    }

    pub fn has(&self, file: &PathBuf) -> bool {
        self.programs.iter().any(|program| program.file == *file)
    }

    fn selected(&self) -> Option<&ProgramSummary> {
        self.programs.get(self.scroll.cursor)
    }

    fn count(&self, verdict: StudyVerdict) -> usize {
        self.programs.iter().filter(|program| program.verdict == verdict).count()
    }

    pub fn open_count(&self) -> usize {
        self.count(StudyVerdict::Pending)
    }

    pub fn result(&self) -> String {
        format!(
            "done: findings in {} of {}",
            self.count(StudyVerdict::Changed),
            counted(self.programs.len(), "program")
        )
    }

    pub fn record(&mut self, summary: ProgramSummary) {
        self.programs.retain(|program| program.file != summary.file);
        self.programs.push(summary);
        self.sort();
    }

    fn sort(&mut self) {
        self.programs.sort_by(|left, right| {
            left.verdict.cmp(&right.verdict).then(right.share.total_cmp(&left.share)).then(left.file.cmp(&right.file))
        });
        self.scroll.cursor =
            self.programs.iter().position(|program| self.chosen.as_ref() == Some(&program.file)).unwrap_or(0);
    }

    pub fn scroll_list(&mut self, change: impl FnOnce(&mut Scroll, usize)) {
        change(&mut self.scroll, self.programs.len());
        self.chosen = self.selected().map(|program| program.file.clone());
    }

    /// Makes the source follow the selection.
    pub fn follow(&mut self, ui: &mut Ui) {
        self.scroll.fit(self.programs.len(), ui.height(Pane::Mutants));
        let Some(program) = self.selected() else { return };
        let shown = Some(Digest::of(format!("{:?} {:?}", program.file, program.verdict)));
        if std::mem::replace(&mut ui.followed, shown) != shown {
            ui.source = Default::default();
            if let Some(source) = &program.source {
                ui.source.open(source);
                ui.source.go_to(program.lines.first().copied().unwrap_or(1), ui.height(Pane::Source));
            }
        }
    }

    pub fn draw_list(&self, ui: &Ui, buffer: &mut Buffer) {
        let (theme, width) = (&ui.theme, ui.width(Pane::Mutants));
        let count = Span::styled(
            format!("  findings in {}/{}", self.count(StudyVerdict::Changed), self.programs.len()),
            theme.faint,
        );
        let title = Line::from(vec![Span::styled("Programs", theme.title), count]);
        list::ListPane { title, rows: &self.programs, scroll: self.scroll, hint: "" }.draw(
            ui,
            buffer,
            |pen, program, is_selected| {
                let (sign, name) =
                    (sign(program.verdict, theme), program.file.strip_prefix(&self.path).unwrap_or(&program.file));
                pen.write(if is_selected { "▌" } else { " " }, theme.accent).write(&sign.content, sign.style);
                pen.write(&format!(" {} ", text::elide_start(&name.to_string_lossy(), width * 2 / 3)), Style::new());
                pen.write(&program.headline, theme.faint);
            },
        );
    }

    pub fn draw_source(&self, ui: &Ui, buffer: &mut Buffer) {
        let mark = sign(StudyVerdict::Changed, &ui.theme);
        panes::source::draw(ui, "", buffer, |line| {
            self.selected()?.lines.contains(&line).then(|| (mark.content.to_string(), mark.style))
        });
    }

    pub fn heading(&self, width: usize) -> Lines {
        self.selected()
            .iter()
            .flat_map(|program| &program.details)
            .flat_map(|detail| text::wrap(detail, width, Style::new()))
            .collect()
    }

    /// Returns the dashboard, whose summary ends with the `activity`.
    pub fn columns(&self, ui: &Ui, activity: Lines) -> Vec<Lines> {
        let words = [
            (StudyVerdict::Changed, "with findings"),
            (StudyVerdict::Error, "not wholly tested"),
            (StudyVerdict::Same, "without findings"),
            (StudyVerdict::Pending, "pending"),
        ];
        let counts = words.into_iter().filter(|(verdict, _)| self.count(*verdict) > 0);
        let counts =
            counts.map(|(verdict, words)| (sign(verdict, &ui.theme), format!("{} {words}", self.count(verdict))));
        dashboard::columns(ui, [dashboard::counts(counts, dashboard::column_width(ui)), activity].concat(), [])
    }
}

impl State {
    pub(super) fn perform_in_folder(&mut self, action: Action) {
        let Some(view) = &mut self.folder else { return };
        let Some(file) = view.selected().map(|program| program.file.clone()) else { return };
        match action {
            Action::Enter => {
                view.chosen = Some(file.clone());
                self.open(Some(file), self.recipe);
            }
            Action::Edit => self.ui.effects.push(Effect::Edit { file, line: Some(self.ui.source.line()) }),
            Action::Finding(direction) => {
                let mut rows = super::rows_from(view.scroll.cursor, view.programs.len(), direction);
                match rows.find(|&row| view.programs[row].verdict == StudyVerdict::Changed) {
                    Some(row) => view.scroll_list(|scroll, _| scroll.jump(row, self.ui.height(Pane::Mutants))),
                    None => self.ui.info("no program has a finding"),
                }
            }
            _ => self.ui.info("that key is for one program, which enter opens"),
        }
    }
}
