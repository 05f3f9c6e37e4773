//! The tools' logs, and the source lines that their messages point at.

use std::collections::BTreeMap;

use ratatui::style::Style;

use super::State;
use crate::play::{ActionType, CheckStatus, GradingTool, Target, is_error};
use crate::report::wave::{self, WaveView};
use crate::tools::text::location;
use crate::tui::panes::logs::is_warning;
use crate::tui::text::{self, Lines};
use crate::tui::ui::layout::Pane;
use crate::tui::ui::log::Log;

/// The pages' names: the tools in the order of [`GradingTool::ALL`], the waves, and the answer that shows after submitting.
pub const NAMES: [&str; 5] = ["Simulation", "Lint", "Synthesis", "Waves", "Answer"];
pub const WAVES: usize = 3;
pub const ANSWER: usize = 4;

#[derive(Debug, Clone)]
pub struct LineMark {
    pub is_error: bool,
    pub message: String,
}

#[derive(Debug, Default)]
pub struct LogPages {
    pub pages: [Log; 5],
    /// A position in [`NAMES`].
    pub current: usize,
    /// The caption of the answer.
    pub answer_title: &'static str,
    /// The waves are drawn in this view.
    pub view: WaveView,
    /// Counts the runs, so that each one's log opens at its end.
    pub runs: usize,
    /// The marks of the design and of the testbench, by line.
    pub marks: [BTreeMap<u32, LineMark>; 2],
}

/// Returns the player's file, and the line in it, that a line of a log names.
pub fn place_in(line: &str) -> Option<(Target, u32)> {
    let (file, number) = location(line)?;
    Some(([Target::Design, Target::Testbench].into_iter().find(|target| file.ends_with(target.file_name()))?, number))
}

impl LogPages {
    pub fn append(&mut self, tool: GradingTool, text: &str) {
        self.pages[tool as usize].append(text.as_bytes(), 4 << 20);
        for line in text.lines() {
            let Some((target, number)) = place_in(line) else { continue };
            let is_error = !is_warning(line) && is_error(line);
            let marks = &mut self.marks[target as usize];
            if (is_error || is_warning(line)) && marks.get(&number).is_none_or(|known| is_error && !known.is_error) {
                marks.insert(number, LineMark { is_error, message: line.to_owned() });
            }
        }
    }
}

impl State {
    /// Draws the waves for the pane's present width.
    pub(super) fn refresh_waves(&mut self) {
        let (waves, width) = (
            self.episode.as_ref().and_then(|episode| episode.progress.waves.as_ref()),
            self.ui.width(Pane::Logs).saturating_sub(1),
        );
        let logs = &mut self.logs;
        logs.view = waves.map_or(logs.view, |waves| {
            WaveView { shift: logs.view.shift, ..WaveView::fitting(waves) }.kept_within(waves, width)
        });
        logs.pages[WAVES] =
            Log::of(waves.map(|waves| wave::text(waves, logs.view, width)).unwrap_or_default().as_bytes());
    }
}

pub fn heading(state: &State, width: usize) -> Lines {
    let theme = &state.ui.theme;
    let Some(episode) = state.playing() else { return Vec::new() };
    let check = GradingTool::ALL.get(state.logs.current).map(|&tool| (tool, &episode.progress.checks[tool as usize]));
    let (text, style) = match check {
        None if state.logs.current == ANSWER => (state.logs.answer_title.to_owned(), Style::new()),
        None if state.steps.contains(&ActionType::ViewWaveform) => ("» running; c cancels".to_owned(), theme.accent),
        None => match (&episode.progress.waves, &episode.progress.reward) {
            (Some(_), None) => {
                ("- is expected, + is your design, and x is free. < and > scroll.".to_owned(), theme.faint)
            }
            (Some(_), Some(_)) => {
                ("Your design fails on these inputs. - is expected, and + is yours.".to_owned(), theme.missed)
            }
            (None, None) => ("w simulates, and shows the ports.".to_owned(), theme.faint),
            (None, Some(_)) => ("No inputs beyond the testbench's were found to fail.".to_owned(), theme.faint),
        },
        Some((tool, _)) if state.is_running(tool) => ("» running; c cancels".to_owned(), theme.accent),
        Some((tool, check)) => match check.status {
            CheckStatus::NotRun if state.logs.pages[tool as usize].len() > 0 => {
                ("This log is of an earlier text, or of a run that was cancelled.".to_owned(), theme.faint)
            }
            CheckStatus::NotRun => (format!("Not run yet; {} runs it.", ["s", "L", "Y"][tool as usize]), theme.faint),
            CheckStatus::Pass => (format!("✓ {}", tool.word_for(CheckStatus::Pass)), theme.caught),
            status => (format!("✗ {}: {}", tool.word_for(status), check.summary), theme.missed),
        },
    };
    text::wrap(&text, width, style)
}
