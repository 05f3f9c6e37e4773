//! The logs of simulation, lint and synthesis, with the verdict or the news above them.

use std::collections::HashMap;
use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use regex::bytes::Regex;

use crate::campaign::inspect::Inspection;
use crate::campaign::{Entry, Task, reports_failure};
use crate::mutant::MutantId;
use crate::store::logs::{Logs, Subject};
use crate::tools::Inspector;
use crate::tui::layout::{Pane, Scroll};
use crate::tui::log::Log;
use crate::tui::state::State;
use crate::tui::text::{self, Pen};
use crate::tui::theme::Theme;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Tab {
    #[default]
    Simulation,
    Inspection(Inspector),
}

impl Tab {
    pub const ALL: [Self; 3] =
        [Self::Simulation, Self::Inspection(Inspector::Lint), Self::Inspection(Inspector::Synthesis)];

    fn name(self) -> &'static str {
        match self {
            Self::Simulation => "Simulation",
            Self::Inspection(Inspector::Lint) => "Lint",
            Self::Inspection(Inspector::Synthesis) => "Synthesis",
        }
    }

    /// The tab whose name is `column` columns into the title.
    pub fn at(column: usize) -> Option<Self> {
        let mut end = 0;
        Self::ALL.into_iter().find(|tab| {
            end += tab.name().len() + 3;
            column < end
        })
    }
}

/// What the simulation tab shows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Mutant,
    Baseline,
    Compared,
}

#[derive(Debug, Clone)]
pub enum Inspected {
    Waiting,
    Done(Arc<Inspection>, Log),
    Failed(String),
}

/// A stored log, once it has been asked for.
#[derive(Debug, Clone, Default)]
pub struct Stored {
    pub logs: Option<Arc<Logs>>,
    pub log: Log,
}

#[derive(Debug, Default)]
pub struct View {
    pub tab: Tab,
    pub mode: Mode,
    pub scroll: Scroll,
    /// The user has moved the cursor, which otherwise follows the end.
    pub pinned: bool,
    pub search: Option<Regex>,
    /// The output of what is running.
    pub live: HashMap<Task, Log>,
    /// The baseline's and the selected mutant's.
    pub stored: HashMap<Subject, Stored>,
    /// `None` inside while it is being worked out.
    pub comparison: Option<(MutantId, Option<Log>)>,
    pub inspections: indexmap::IndexMap<(Inspector, MutantId), Inspected>,
    /// What was shown last, and how many lines that had dropped.
    pub showing: Option<(Tab, Mode, Option<MutantId>, usize)>,
}

impl View {
    /// The task whose output the pane shows while it runs.
    pub fn followed(&self, selected: Option<MutantId>) -> Task {
        match (self.tab, self.mode, selected) {
            (Tab::Inspection(inspector), _, Some(id)) => Task::Inspection(inspector, id),
            (_, Mode::Baseline, _) | (.., None) => Task::Baseline,
            (.., Some(id)) => Task::Mutant(id),
        }
    }

    /// The log that the pane shows.
    pub fn log(&self, selected: Option<MutantId>) -> Option<&Log> {
        let task = self.followed(selected);
        let stored =
            |subject| self.stored.get(&subject).filter(|stored| stored.logs.is_some()).map(|stored| &stored.log);
        self.live.get(&task).or_else(|| match task {
            Task::Inspection(inspector, id) => match self.inspections.get(&(inspector, id))? {
                Inspected::Done(_, log) => Some(log),
                Inspected::Waiting | Inspected::Failed(_) => None,
            },
            Task::Mutant(id) if self.mode == Mode::Compared => {
                self.comparison.as_ref().filter(|(compared, _)| *compared == id)?.1.as_ref()
            }
            // Until its turn, the baseline is all there is to watch.
            Task::Mutant(id) => stored(Subject::Mutant(id)).or(self.live.get(&Task::Baseline)),
            Task::Baseline | Task::Check => stored(Subject::Baseline),
        })
    }
}

pub fn is_error(line: &str) -> bool {
    !line.starts_with("$ ") && reports_failure(line)
}

pub fn is_warning(line: &str) -> bool {
    line.starts_with("%Warning")
        || line.contains("Warning: ")
        || line.contains(" warning: ")
        || line.starts_with("Latch inferred")
}

fn verdict_lines(state: &State, entry: &Entry, width: usize) -> Vec<Line<'static>> {
    let (theme, view) = (state.theme(), &state.logs);
    let mark = state.board.position(entry.mutant.id).map(|position| state.board.facts[position].mark);
    let (text, style) = match (&entry.last, mark) {
        _ if state.is_running(entry.mutant.id) => ("» running".to_owned(), theme.accent),
        (Some(last), _) if entry.stale => {
            (format!("? pending; it was {} before the last change", last.verdict), theme.faint)
        }
        (Some(last), Some(mark)) => {
            let reason = entry
                .waiver
                .as_ref()
                .filter(|_| !last.verdict.is_caught())
                .map_or(&last.reason, |waiver| &waiver.reason);
            (format!("{} {}: {reason}", mark.sign(), mark.word()), mark.style(theme))
        }
        _ if view.live.contains_key(&Task::Baseline) => {
            ("· pending; this is the baseline's output".to_owned(), theme.faint)
        }
        _ => ("· pending; r runs it now".to_owned(), theme.faint),
    };
    let mut lines = text::wrap(&text, width, style);
    if let Some(line) = entry.outcome().and_then(|outcome| outcome.new_output.as_ref()) {
        lines.extend(text::wrap(&format!("Unlike the baseline, it printed `{line}`"), width, theme.warning));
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

fn inspection_lines(
    theme: &Theme,
    inspector: Inspector,
    inspected: Option<&Inspected>,
    width: usize,
) -> Vec<Line<'static>> {
    let key = if inspector == Inspector::Lint {
        "L to lint this mutant with Verilator"
    } else {
        "S to synthesise this mutant with Yosys"
    };
    let found = match inspected {
        None => return text::wrap(&format!("Press {key}."), width, theme.faint),
        Some(Inspected::Waiting) => return vec![Line::styled("» running", theme.accent)],
        Some(Inspected::Failed(cause)) => return text::wrap(cause, width, theme.warning),
        Some(Inspected::Done(found, _)) => found,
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

/// The lines above the log, which leave it some of the pane.
pub fn heading(state: &State) -> Vec<Line<'static>> {
    let (theme, view, area) = (state.theme(), &state.logs, state.areas.inner(Pane::Logs));
    let width = usize::from(area.width);
    let mut lines = match (view.followed(state.list.selected()), state.selected(), &state.failure) {
        (Task::Inspection(inspector, id), ..) => {
            inspection_lines(theme, inspector, view.inspections.get(&(inspector, id)), width)
        }
        (Task::Mutant(_), Some(entry), _) => verdict_lines(state, entry, width),
        (.., Some(failure)) => text::wrap(failure, width, theme.missed),
        _ => vec![Line::styled("The baseline: the tests on the unchanged design", theme.faint)],
    };
    let has_log = view.log(state.list.selected()).is_some_and(|log| log.len() > 0);
    lines.truncate(usize::from(area.height).div_ceil(if has_log { 2 } else { 1 }));
    lines
}

/// Where the log itself goes.
pub fn body(state: &State) -> Rect {
    let (area, above) = (state.areas.inner(Pane::Logs), heading(state).len() as u16);
    Rect { y: area.y + above, height: area.height - above, ..area }
}

pub fn draw(state: &State, buffer: &mut Buffer) {
    let (theme, view) = (state.theme(), &state.logs);
    let names = Tab::ALL.into_iter().flat_map(|tab| {
        [
            Span::styled(" │ ", theme.border),
            Span::styled(tab.name(), if tab == view.tab { theme.accent.underlined() } else { theme.faint }),
        ]
    });
    let log = view.log(state.list.selected());
    let place = log
        .filter(|log| log.len() > 0)
        .map(|log| format!("{}/{}", log.dropped + view.scroll.cursor + 1, log.dropped + log.len()));
    let area = super::frame(state, Pane::Logs, &names.skip(1).collect(), &place.unwrap_or_default(), buffer);
    text::put_lines(buffer, area, &heading(state));
    let is_diff = view.tab == Tab::Simulation && view.mode == Mode::Compared;
    log.into_iter().for_each(|log| draw_log(state, log, is_diff, body(state), buffer));
}

pub fn draw_log(state: &State, log: &Log, is_diff: bool, area: Rect, buffer: &mut Buffer) {
    let (theme, view) = (state.theme(), &state.logs);
    for (index, row) in (view.scroll.top..log.len()).take(area.height.into()).enumerate() {
        let line = log.coloured(row);
        let plain = line.to_string();
        let base = match plain.chars().next() {
            Some('+') if is_diff => theme.added,
            Some('-') if is_diff => theme.removed,
            Some('@') if is_diff => theme.faint,
            _ if plain.starts_with("$ ") => theme.faint,
            _ if is_error(&plain) => theme.missed,
            _ if is_warning(&plain) => theme.warning,
            _ => Style::new(),
        };
        let has_cursor = row == view.scroll.cursor && state.focus == Pane::Logs;
        let mut pen = Pen::new(buffer, area, index);
        pen.tint(if has_cursor { theme.cursor.patch(base) } else { base })
            .write(if has_cursor { "▌" } else { " " }, theme.accent);
        let (mut pen, found, mut start) = (pen.rest(view.scroll.left), text::matches(view.search.as_ref(), &plain), 0);
        for span in &line.spans {
            pen.write_styled(&span.content, |offset| {
                if text::covers(&found, start + offset) { theme.found } else { span.style }
            });
            start += span.content.len();
        }
    }
}
