//! The tab's view of a program's faults: the survivors first, each with the contract that lets it through.

use std::collections::HashSet;

use ratatui::buffer::Buffer;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::keys::Action;
use super::{Dialog, State};
use crate::campaign::{MutantStatus, Status};
use crate::engine::robustness::Command;
use crate::mutant::{Digest, MutantId, Verdict, Waivers};
use crate::report::mutant_text;
use crate::robustness::faults::{Fault, FaultStudy};
use crate::tools::text::{counted, location};
use crate::tui::panes::mark::Mark;
use crate::tui::panes::{self, dashboard, list};
use crate::tui::tab::Tab;
use crate::tui::text::{self, Lines};
use crate::tui::ui::layout::{Direction, Pane, Scroll};
use crate::tui::ui::log::Log;
use crate::tui::ui::{Effect, MessageKind, Ui};

pub struct FaultView {
    pub study: FaultStudy,
    pub waivers: Waivers,
    /// The entries are in the order of the study's faults.
    status: Status,
    /// Each row is a position among the entries.
    rows: Vec<usize>,
    scroll: Scroll,
    selected: Option<MutantId>,
    /// The log of the selected fault, with its id and its length.
    log: Option<((MutantId, usize), Log)>,
    /// These faults were missed before the last save.
    missed_before: HashSet<MutantId>,
}

impl FaultView {
    /// Takes the selection from the view of an `earlier` version of the same file.
    pub fn new(study: FaultStudy, earlier: Option<Self>) -> Self {
        let (waivers, status, rows, scroll, selected, log, missed_before) = Default::default();
        let mut view = Self { study, waivers, status, rows, scroll, selected, log, missed_before };
        if let Some(earlier) = earlier {
            // A second save may come before the first has been judged.
            let is_open =
                |entry: &MutantStatus| entry.last.is_none() && earlier.missed_before.contains(&entry.mutant.id);
            let missed = earlier.status.entries.iter().filter(|entry| entry.is_missed() || is_open(entry));
            view.missed_before = missed.map(|entry| entry.mutant.id).collect();
            (view.selected, view.waivers) = (earlier.selected, earlier.waivers);
        }
        view
    }

    fn entry(&self) -> Option<&MutantStatus> {
        self.status.entries.get(*self.rows.get(self.scroll.cursor)?)
    }

    pub fn log(&self) -> Option<&Log> {
        self.log.as_ref().map(|(_, log)| log)
    }

    pub fn open_count(&self) -> usize {
        self.study.faults.iter().filter(|fault| fault.status().verdict().is_open()).count()
    }

    pub fn scroll_list(&mut self, change: impl FnOnce(&mut Scroll, usize)) {
        change(&mut self.scroll, self.rows.len());
        self.selected = self.entry().map(|entry| entry.mutant.id);
    }

    /// Rebuilds the rows from the study, the waivers and the words of the `filter`.
    pub fn rebuild(&mut self, filter: &str, ui: &mut Ui) {
        self.status = Status { entries: self.study.faults.iter().map(Fault::status).collect(), ..Status::default() };
        self.status.set_waivers(None, self.waivers.clone()).unwrap_or_else(|error| ui.error(format!("{error:#}")));
        let (entries, filter) = (&self.status.entries, filter.to_lowercase());
        let matches = |entry: &MutantStatus| {
            let (label, mutant) = (mutant_text::verdict_label(entry), &entry.mutant);
            let words =
                format!("{label} {} {}", mutant.kind, mutant.module.as_deref().unwrap_or_default()).to_lowercase();
            filter.split_whitespace().all(|word| words.contains(word))
        };
        self.rows = (0..entries.len()).filter(|&position| matches(&entries[position])).collect();
        self.rows.sort_by_key(|&position| Mark::of(&entries[position]));
        let kept = self.rows.iter().position(|&position| Some(entries[position].mutant.id) == self.selected);
        self.scroll.cursor = kept.filter(|_| !ui.auto_select).unwrap_or(0);
        self.selected = self.entry().map(|entry| entry.mutant.id);
    }

    /// Makes the source and the log follow the selection.
    pub fn follow(&mut self, ui: &mut Ui) {
        self.scroll.fit(self.rows.len(), ui.height(Pane::Mutants));
        let fault = self.rows.get(self.scroll.cursor).and_then(|&position| self.study.faults.get(position));
        let shown = Some(self.study.source.digest().and_digest(Digest::of(format!("{:?}", self.selected))));
        if std::mem::replace(&mut ui.followed, shown) != shown {
            match fault {
                Some(fault) => ui.source.show(&fault.mutant, ui.width(Pane::Source), ui.height(Pane::Source)),
                None => ui.source.open(&self.study.source),
            }
        }
        let key = fault.map(|fault| (fault.mutant.id, fault.log.len()));
        if key != self.log.as_ref().map(|(key, _)| *key) {
            self.log = key.zip(fault.map(|fault| Log::of(fault.log.as_bytes())));
        }
    }

    pub fn selected(&self) -> Option<MutantId> {
        self.selected
    }

    /// Returns the message for the end of a run.
    pub fn result(&self) -> (MessageKind, String) {
        let died = self.study.faults.iter().filter(|fault| self.missed_before.contains(&fault.mutant.id));
        let died = died.filter(|fault| fault.status().verdict() == Verdict::Killed).count();
        let tally = self.status.tally();
        let rate = format!("kill rate {}, {}", tally.percent(), tally.missed_text());
        match self.missed_before.len() {
            0 => (MessageKind::Info, format!("done: {rate}")),
            before => (
                MessageKind::Retest { any_died: died > 0 },
                format!("{died} of {} died; {rate}", counted(before, "survivor")),
            ),
        }
    }

    /// Selects the next fault in the list that passes `test`, wrapping round at the ends.
    fn select_next(&mut self, direction: Direction, ui: &mut Ui, test: impl Fn(&MutantStatus) -> bool) -> bool {
        let found = super::rows_from(self.scroll.cursor, self.rows.len(), direction)
            .find(|&row| test(&self.status.entries[self.rows[row]]));
        if let Some(row) = found {
            ui.auto_select = false;
            self.scroll_list(|scroll, _| scroll.jump(row, ui.height(Pane::Mutants)));
        }
        found.is_some()
    }

    pub fn draw_list(&self, filter: &str, ui: &Ui, buffer: &mut Buffer) {
        let (theme, entries) = (&ui.theme, &self.status.entries);
        let count = match filter.trim() {
            "" => Span::styled(format!("  missed {}/{}", self.status.tally().missed(), entries.len()), theme.faint),
            words => Span::styled(format!("  {}/{} {words}", self.rows.len(), entries.len()), theme.warning),
        };
        let hint = if entries.is_empty() {
            "There is no fault to judge. The dashboard names what is left out."
        } else {
            "No fault matches."
        };
        let title = Line::from(vec![Span::styled("Faults", theme.title), count]);
        let digits = self.study.source.line_count().ilog10() as usize + 1;
        list::ListPane { title, rows: &self.rows, scroll: self.scroll, hint }.draw(
            ui,
            buffer,
            |pen, &position, is_selected| {
                let (mutant, mark) = (&entries[position].mutant, Mark::of(&entries[position]));
                let sign = if entries[position].is_inconclusive() { "?" } else { mark.sign() };
                pen.write(if is_selected { "▌" } else { " " }, theme.accent).write(sign, mark.style(theme));
                pen.write(&format!(" {:>digits$} ", mutant.line().unwrap_or(0)), theme.faint)
                    .write(&mutant.summary(), Style::new());
            },
        );
    }

    /// The gutter counts the missed faults of each line.
    pub fn draw_source(&self, ui: &Ui, buffer: &mut Buffer) {
        let missed = self.status.entries.iter().filter(|entry| entry.is_missed());
        let lines: Vec<_> = missed.filter_map(|entry| entry.mutant.line()).collect();
        panes::source::draw(ui, self.entry().map_or("", |entry| &entry.mutant.description), buffer, |line| {
            let count = lines.iter().filter(|&&other| other == line).count();
            (count > 0).then(|| (format!("{}{}", Mark::Survived.sign(), count.min(99)), ui.theme.missed))
        });
    }

    pub fn heading(&self, ui: &Ui, width: usize) -> Lines {
        let Some(entry) = self.entry() else { return Lines::new() };
        let (mark, label) = (Mark::of(entry), mutant_text::verdict_label(entry));
        let reason = entry
            .judgement()
            .filter(|_| !entry.is_inconclusive())
            .map(|judgement| format!("{label}: {}", judgement.reason()));
        let reason = reason.or(entry.judgement().map(|judgement| judgement.reason())).unwrap_or(label);
        let mut lines = text::wrap(&format!("{} {reason}", mark.sign()), width, mark.style(&ui.theme));
        let advice =
            entry.diagnosis().filter(|_| entry.is_missed()).map(|diagnosis| format!("To do: {}.", diagnosis.advice()));
        let remarks = entry.diagnosis().map(|diagnosis| diagnosis.explanation.clone()).into_iter().chain(advice);
        let remarks = remarks.chain(mutant_text::waiver(entry).map(|waiver| format!("Waiver: {waiver}")));
        lines.extend(remarks.flat_map(|remark| text::wrap(&remark, width, Style::new())));
        lines
    }

    pub fn status(&self) -> Option<String> {
        self.entry().map(|MutantStatus { mutant, .. }| {
            format!("{} {} in {}", mutant.id, mutant.kind, mutant.module.as_deref().unwrap_or_default())
        })
    }

    /// Returns the dashboard, whose summary ends with the `activity`.
    pub fn columns(&self, ui: &Ui, activity: Lines) -> Vec<Lines> {
        let (theme, width, tally) = (&ui.theme, dashboard::column_width(ui), self.status.tally());
        let mut rate = vec![Span::raw("kill rate "), Span::styled(format!("{} ", tally.percent()), theme.title)];
        let used = rate.iter().map(Span::width).sum();
        rate.extend(dashboard::bar(ui, tally.kill_rate(), width.saturating_sub(used), theme.caught));
        let counts =
            Mark::ALL.map(|mark| (mark, self.status.entries.iter().filter(|entry| Mark::of(entry) == mark).count()));
        let counts = counts.into_iter().filter(|(_, count)| *count > 0);
        let counts = counts
            .map(|(mark, count)| (Span::styled(mark.sign(), mark.style(theme)), format!("{count} {}", mark.word())));
        let groups = self.status.groups();
        let causes = groups
            .iter()
            .flat_map(|group| text::wrap(&format!("{} × {}", group.entries.len(), group.cause), width, Style::new()));
        let left_out =
            self.study.left_out.iter().flat_map(|one| {
                text::wrap(&format!("{}: {}", one.procedure, one.reason.describe()), width, theme.warning)
            });
        let summary = [vec![Line::from(rate)], dashboard::counts(counts, width), activity].concat();
        dashboard::columns(
            ui,
            summary,
            [("Weak specifications", causes.collect(), 1), ("Left out", left_out.collect(), 0)],
        )
    }

    /// Returns the key bar's label for `action`, if that applies to the selected fault.
    pub fn label(&self, action: Action, usual: &'static str) -> Option<&'static str> {
        match action {
            Action::Finding(_) => self.status.entries.iter().any(MutantStatus::is_missed).then_some("next survivor"),
            Action::WeighOrWaive => self.entry().filter(|entry| entry.is_missed()).map(|_| "waive"),
            Action::Unwaive => self.entry().filter(|entry| entry.waiver.is_some()).map(|_| usual),
            Action::Edit | Action::Filter | Action::Enter => Some(usual),
            _ => None,
        }
    }
}

impl State {
    pub(super) fn perform_on_fault(&mut self, action: Action) {
        let (Some(view), ui) = (&mut self.faults, &mut self.ui) else { return };
        match (action, view.entry().cloned()) {
            (Action::Finding(direction), _) => {
                if !view.select_next(direction, ui, MutantStatus::is_missed) {
                    ui.info("no fault is missed");
                }
            }
            (Action::Edit, _) => {
                ui.auto_select = false;
                ui.effects.extend(self.file.clone().map(|file| Effect::Edit { file, line: Some(ui.source.line()) }));
            }
            (Action::Filter, _) => self.ask_for_filter("any of survived, constant, a procedure's name"),
            (Action::CopyDiff, Some(entry)) => {
                ui.copy(entry.mutant.source.decode(&entry.mutant.unified_diff()).into_owned(), "the diff")
            }
            (Action::WeighOrWaive, Some(entry)) if entry.verdict() == Verdict::Survived => {
                ui.auto_select = false;
                let reason = entry.decision().map(|decision| decision.reason.clone()).unwrap_or_default();
                self.ask(Dialog::Waiver(Box::new(entry)), "why may the contract allow this?", "", &reason);
            }
            (Action::WeighOrWaive, _) => ui.info("only a survivor can be waived; n goes to the next"),
            (Action::Unwaive, Some(entry)) if entry.waiver.is_some() => {
                self.send(Command::Waive(Box::new(entry), None))
            }
            (Action::Unwaive, _) => ui.info("this fault has no waiver of its own"),
            (Action::Enter, _) if ui.focus == Pane::Source => {
                let line = ui.source.line();
                if !view.select_next(Direction::Forward, ui, |entry| entry.mutant.line() == Some(line)) {
                    ui.info("this line has no fault");
                }
            }
            (Action::Enter, Some(entry)) if ui.focus == Pane::Logs => {
                match view.log().and_then(|log| location(&log.plain(ui.log.scroll.cursor))) {
                    Some((_, line)) => ui.go_to(entry.mutant.original_line(entry.mutant.source.file_name(), line)),
                    None => ui.info("this line names no file(line)"),
                }
            }
            (Action::Enter, _) => ui.focus = Pane::Source,
            _ => ui.info("that key is for the rewrites, which v shows"),
        }
    }
}
