//! The tools' logs, and the source lines that their messages point at.

use std::collections::BTreeMap;

use ratatui::style::Style;

use super::State;
use crate::play::{CheckStatus, GradingTool, Target, is_error};
use crate::tools::text::location;
use crate::tui::panes::logs::is_warning;
use crate::tui::text::{self, Lines};
use crate::tui::ui::log::Log;

/// The pages' names: the tools in the order of [`GradingTool::ALL`], and then the answer that shows after submitting.
pub const NAMES: [&str; 4] = ["Simulation", "Lint", "Synthesis", "Answer"];
pub const ANSWER: usize = 3;

#[derive(Debug, Clone)]
pub struct LineMark {
    pub is_error: bool,
    pub message: String,
}

#[derive(Debug, Default)]
pub struct LogPages {
    pub pages: [Log; 4],
    /// A position in [`NAMES`].
    pub current: usize,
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

pub fn heading(state: &State, width: usize) -> Lines {
    let theme = &state.ui.theme;
    let Some(episode) = state.playing() else { return Vec::new() };
    let check = GradingTool::ALL.get(state.logs.current).map(|&tool| (tool, &episode.progress.checks[tool as usize]));
    let (text, style) = match check {
        None => (episode.task.answer_title().to_owned(), Style::new()),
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
