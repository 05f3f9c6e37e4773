//! The pages of the log pane, each with a heading such as the verdict or the tool's new findings.

mod regression;
pub mod why;

use std::collections::HashMap;
use std::sync::Arc;

use ratatui::style::Style;
use ratatui::text::Line;
use regression::RegressionPage;
use why::WhyPage;

use super::State;
use crate::campaign::review::inspect::Inspection;
use crate::campaign::review::suggestion::Suggestion;
use crate::campaign::{Activity, MutantStatus};
use crate::mutant::{AuditResult, MutantId, Origin};
use crate::report::mutant_text;
use crate::store::logs::{LogOwner, Logs};
use crate::tools::Inspector;
use crate::tools::profiles::Message;
use crate::tui::panes::logs::is_error;
use crate::tui::text::{self, Lines};
use crate::tui::theme::Theme;
use crate::tui::ui::layout::Scroll;
use crate::tui::ui::log::Log;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Page {
    Why,
    #[default]
    Simulation,
    Inspection(Inspector),
    /// A test that catches the mutant.
    Test,
    /// What each test is worth.
    Regression,
}

impl Page {
    pub const ALL: [Self; 6] = [
        Self::Why,
        Self::Simulation,
        Self::Inspection(Inspector::Lint),
        Self::Inspection(Inspector::Synthesis),
        Self::Test,
        Self::Regression,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Why => "Why",
            Self::Simulation => "Simulation",
            Self::Test => "Test",
            Self::Regression => "Kills",
            Self::Inspection(Inspector::Lint) => "Lint",
            Self::Inspection(Inspector::Synthesis) => "Synthesis",
        }
    }
}

/// What the simulation page shows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Mutant,
    Baseline,
    Compared,
}

#[derive(Debug, Clone)]
pub enum InspectionState {
    Waiting,
    Done(Arc<Inspection>, Log),
    Failed(String),
}

/// A stored log, once it has been asked for.
#[derive(Debug, Clone, Default)]
pub struct StoredLog {
    pub logs: Option<Arc<Logs>>,
    pub log: Log,
}

/// Joins a run's `logs`. Results in XML are for programs, so they come last. A runner that writes them goes on
/// after a failure, so the pane opens at the first one, or else above the results.
pub fn log_of(logs: &Logs) -> Log {
    let (results, files): (Vec<_>, _) =
        logs.files.iter().cloned().partition(|(name, _)| name.extension().is_some_and(|end| end == "xml"));
    let mut log = Log::of(&Logs { console: logs.console.clone(), files }.joined());
    if !results.is_empty() {
        let failure =
            (0..log.len()).find(|&row| Message::FailedCase.is_in(&log.plain(row)) || is_error(&log.plain(row)));
        let top = failure.map_or(0, |row| row.saturating_sub(1));
        log.opens_at = Some(Scroll { cursor: failure.unwrap_or(log.len().saturating_sub(1)), top, left: 0 });
        log.append(&Logs { console: Vec::new(), files: results }.joined(), 32 << 20);
    }
    log
}

#[derive(Debug, Default)]
pub struct LogPages {
    pub page: Page,
    pub mode: Mode,
    /// The output so far of each running activity.
    pub live: HashMap<Activity, Log>,
    /// The stored logs of the baseline and of the selected mutant.
    pub stored: HashMap<LogOwner, StoredLog>,
    /// The diff of a mutant's log against the baseline's. The inner `None` means that it is being computed.
    pub comparison: Option<(MutantId, Option<Log>)>,
    pub inspections: indexmap::IndexMap<(Inspector, MutantId), InspectionState>,
    pub tests: HashMap<MutantId, SuggestedTest>,
    pub why: WhyPage,
    pub regression: RegressionPage,
}

impl LogPages {
    /// Returns the activity whose output the pane shows.
    pub fn followed(&self, selected: Option<MutantId>) -> Activity {
        match (self.page, self.mode, selected) {
            (Page::Inspection(inspector), _, Some(id)) => Activity::Inspection(inspector, id),
            (_, Mode::Baseline, _) | (.., None) => Activity::Baseline,
            (.., Some(id)) => Activity::Mutant(id),
        }
    }

    /// Returns the log that the pane shows.
    pub fn log(&self, selected: Option<MutantId>) -> Option<&Log> {
        if self.page == Page::Why {
            return self.why.log();
        } else if self.page == Page::Regression {
            return self.regression.log();
        } else if self.page == Page::Test {
            return if let SuggestedTest::Offered(_, diff) = self.tests.get(&selected?)? { Some(diff) } else { None };
        }
        let activity = self.followed(selected);
        let stored =
            |subject| self.stored.get(&subject).filter(|stored| stored.logs.is_some()).map(|stored| &stored.log);
        self.live.get(&activity).or_else(|| match activity {
            Activity::Inspection(inspector, id) => match self.inspections.get(&(inspector, id))? {
                InspectionState::Done(_, log) => Some(log),
                InspectionState::Waiting | InspectionState::Failed(_) => None,
            },
            Activity::Mutant(id) if self.mode == Mode::Compared => {
                self.comparison.as_ref().filter(|(compared, _)| *compared == id)?.1.as_ref()
            }
            // Until the mutant has run, the baseline's output is all there is to watch.
            Activity::Mutant(id) => stored(LogOwner::Mutant(id)).or(self.live.get(&Activity::Baseline)),
            Activity::Baseline | Activity::Check | Activity::Diagnosis(_) | Activity::Proof(..) => {
                stored(LogOwner::Baseline)
            }
        })
    }
}

pub fn verdict_lines(state: &State, entry: &MutantStatus, width: usize) -> Lines {
    let (theme, view) = (&state.ui.theme, &state.logs);
    let mark = state.table.position(entry.mutant.id).map(|position| state.table.facts[position].mark);
    let (text, style) = match (&entry.last, mark) {
        _ if state.is_running(entry.mutant.id) => ("» running".to_owned(), theme.accent),
        (Some(last), _) if entry.stale => {
            let reason = state.table.status.why_open(entry).map(|reason| format!(" ({reason})")).unwrap_or_default();
            (format!("? pending; before the last change: {}{reason}", last.verdict()), theme.faint)
        }
        (Some(last), Some(mark)) => {
            let reason =
                mutant_text::waiver(entry).filter(|_| !last.verdict().is_caught()).unwrap_or_else(|| last.reason());
            (format!("{} {}: {reason}", mark.sign(), mark.word()), mark.style(theme))
        }
        _ if view.live.contains_key(&Activity::Baseline) => {
            ("· pending; this is the baseline's output".to_owned(), theme.faint)
        }
        _ => ("· pending; r runs it now".to_owned(), theme.faint),
    };
    let mut lines = text::wrap(&text, width, style);
    if entry.mutant.origin == Origin::Model {
        lines.extend(text::wrap(&entry.mutant.description, width, theme.accent));
    }
    if let Some(line) = entry.judgement().and_then(|judgement| judgement.new_output.as_ref()) {
        lines.extend(text::wrap(&format!("Unlike the baseline, it printed `{line}`"), width, theme.warning));
    }
    if entry.judgement().is_some_and(|judgement| judgement.audit == Some(AuditResult::Disagreed)) {
        lines.extend(text::wrap(
            "An audit replaced the earlier verdict, whose log follows this one.",
            width,
            theme.warning,
        ));
    }
    if view.mode == Mode::Compared && !state.is_running(entry.mutant.id) {
        let note = match view.log(Some(entry.mutant.id)).map(Log::len) {
            Some(0) => "Its log is the same as the baseline's.",
            Some(_) => "- the baseline's log, + this mutant's",
            None => "There are not two logs to compare yet.",
        };
        lines.extend(text::wrap(note, width, theme.accent));
    }
    lines
}

fn inspection_lines(theme: &Theme, inspector: Inspector, inspected: Option<&InspectionState>, width: usize) -> Lines {
    let key = match inspector {
        Inspector::Lint => "L to lint this mutant with Verilator",
        Inspector::Synthesis => "S to synthesise this mutant with Yosys",
    };
    let found = match inspected {
        None => return text::wrap(&format!("Press {key}."), width, theme.faint),
        Some(InspectionState::Waiting) => return vec![Line::styled("» running", theme.accent)],
        Some(InspectionState::Failed(cause)) => return text::wrap(cause, width, theme.warning),
        Some(InspectionState::Done(found, _)) => found,
    };
    let summary = match (found.new.len(), found.gone.len()) {
        (0, 0) => "Nothing new against the baseline".to_owned(),
        (new, gone) => format!("{new} new against the baseline, {gone} gone"),
    };
    let summary =
        format!("{summary}{}", if found.baseline_fails { "; the tool fails on the unchanged design too" } else { "" });
    let new = found.new.iter().map(|line| Line::styled(format!("+ {line}"), theme.warning));
    let gone = found.gone.iter().map(|line| Line::styled(format!("- {line}"), theme.faint));
    text::wrap(&summary, width, theme.title).into_iter().chain(new).chain(gone).collect()
}

pub fn heading(state: &State, width: usize) -> Lines {
    let (theme, view) = (&state.ui.theme, &state.logs);
    match (view.followed(state.list.selected()), state.selected(), &state.failure) {
        _ if view.page == Page::Why => why::heading(state, width),
        _ if view.page == Page::Regression => regression::heading(state, width),
        _ if view.page == Page::Test => test_heading(state, width),
        (Activity::Inspection(inspector, id), ..) => {
            inspection_lines(theme, inspector, view.inspections.get(&(inspector, id)), width)
        }
        (Activity::Mutant(_), Some(entry), _) => verdict_lines(state, entry, width),
        (.., Some(failure)) => text::wrap(failure, width, theme.missed),
        _ => vec![Line::styled("The baseline: the tests on the unchanged design", theme.faint)],
    }
}

#[derive(Debug, Clone)]
pub enum SuggestedTest {
    /// A checked test, with its diff.
    Offered(Arc<Suggestion>, Log),
    Failed(String),
}

fn test_heading(state: &State, width: usize) -> Lines {
    let (theme, selected) = (&state.ui.theme, state.list.selected());
    let (text, style) = match selected.and_then(|id| state.logs.tests.get(&id)) {
        _ if state.model.is_busy && state.model.testing.is_some() && state.model.testing == selected => {
            ("» asking the model, and trying its test in a sandbox; c cancels".to_owned(), theme.accent)
        }
        Some(SuggestedTest::Offered(test, _)) => {
            let (evidence, path) = (&test.evidence, test.source.path());
            let offer = format!("✓ It passes the design, and with the mutant {evidence}. A accepts it for {path}.");
            (format!("{offer}\n{}", test.explanation), Style::new())
        }
        Some(SuggestedTest::Failed(cause)) => (cause.clone(), theme.warning),
        None => ("Press T to ask a model for a test that catches this survivor.".to_owned(), theme.faint),
    };
    text::wrap(&text, width, style)
}
