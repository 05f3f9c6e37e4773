//! What a player can do in one step.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::check::GradingTool;
use super::task::{MAX_FILE_BYTES, normalise_lines};
use crate::encoding::display_as_serialized;
use crate::error::bad_input;
use crate::tools::text::counted;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ActionType {
    ViewDesign,
    ViewRtl,
    ViewTestbench,
    ViewSimulationLog,
    ViewSynthesisLog,
    ViewLintLog,
    ViewWaveform,
    RunSimulation,
    RunSynthesis,
    RunLint,
    EditLine,
    AppendLine,
    InsertLines,
    ReplaceLines,
    WriteFile,
    Submit,
}

impl ActionType {
    /// Every action but the second name of `view_design`, with what it does.
    pub const EXPLAINED: [(Self, &str); 15] = [
        (Self::ViewDesign, "Show the design, with a number before each line."),
        (Self::ViewTestbench, "Show the testbench."),
        (Self::RunSimulation, "Simulate the design with the testbench."),
        (Self::RunLint, "Lint the design with Verilator."),
        (Self::RunSynthesis, "Synthesise the design with Yosys."),
        (Self::ViewSimulationLog, "Show the log of the last simulation."),
        (Self::ViewLintLog, "Show the log of the last lint."),
        (Self::ViewSynthesisLog, "Show the log of the last synthesis."),
        (Self::ViewWaveform, "Simulate, and show the ports over time, with the expected values where they differ."),
        (Self::EditLine, "Replace the line `line_number` by `new_content`."),
        (Self::InsertLines, "Put `new_content` before the line `line_number`."),
        (Self::ReplaceLines, "Replace the lines from `line_number` to `end_line_number` by `new_content`."),
        (Self::AppendLine, "Add `new_content` at the end of the file."),
        (Self::WriteFile, "Replace the whole file by `new_content`."),
        (Self::Submit, "End the episode, and be paid."),
    ];

    pub fn is_edit(self) -> bool {
        matches!(self, Self::EditLine | Self::AppendLine | Self::InsertLines | Self::ReplaceLines | Self::WriteFile)
    }

    /// Returns the tool that this action runs, if any.
    pub fn runs(self) -> Option<GradingTool> {
        match self {
            Self::RunSimulation => Some(GradingTool::Simulation),
            Self::RunLint => Some(GradingTool::Lint),
            Self::RunSynthesis => Some(GradingTool::Synthesis),
            _ => None,
        }
    }

    /// Returns the tool whose log this action shows, if any.
    pub fn views(self) -> Option<GradingTool> {
        match self {
            Self::ViewSimulationLog => Some(GradingTool::Simulation),
            Self::ViewLintLog => Some(GradingTool::Lint),
            Self::ViewSynthesisLog => Some(GradingTool::Synthesis),
            _ => None,
        }
    }
}

display_as_serialized!(ActionType);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    #[default]
    Design,
    Testbench,
}

impl Target {
    /// Returns the name under which the tools see this file.
    pub fn file_name(self) -> &'static str {
        match self {
            Self::Design => "design.v",
            Self::Testbench => "testbench.v",
        }
    }
}

/// One step of an episode.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Action {
    pub action_type: ActionType,
    /// The file that an edit changes; by default the design.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<Target>,
    /// From 1. For `edit_line`, `insert_lines` and `replace_lines`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line_number: Option<i64>,
    /// The last line that `replace_lines` replaces.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub end_line_number: Option<i64>,
    /// The new text of an edit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new_content: Option<String>,
}

impl From<ActionType> for Action {
    fn from(action_type: ActionType) -> Self {
        Self { action_type, target: None, line_number: None, end_line_number: None, new_content: None }
    }
}

impl Action {
    /// Returns the smallest edit that turns `from` into `to`, or `None` if they are the same.
    pub fn between(target: Target, from: &str, to: &str) -> Option<Self> {
        let (old, new): (Vec<_>, Vec<_>) = (from.lines().collect(), to.lines().collect());
        let head = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
        let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(old, new)| old == new).count();
        let (removed, added) = (old.len() - head - tail, &new[head..new.len() - tail]);
        let (first, last) = (Some(head as i64 + 1), Some((head + removed) as i64));
        let (action_type, line_number, end_line_number) = match (removed, added.len()) {
            (0, 0) => return None,
            (0, 1) if tail == 0 => (ActionType::AppendLine, None, None),
            (0, _) => (ActionType::InsertLines, first, None),
            (1, 1) => (ActionType::EditLine, first, None),
            _ if head + tail == 0 => (ActionType::WriteFile, None, None),
            _ => (ActionType::ReplaceLines, first, last),
        };
        let new_content = Some(added.iter().flat_map(|line| [*line, "\n"]).collect());
        Some(Self { action_type, target: Some(target), line_number, end_line_number, new_content })
    }

    /// Applies this edit to `text`. Returns the new text and a message that describes the change.
    pub(super) fn apply(&self, text: &str) -> Result<(String, String)> {
        let (kind, file) = (self.action_type, self.target.unwrap_or_default().file_name());
        let content = self.new_content.as_deref().ok_or_else(|| bad_input!("`{kind}` needs `new_content`"))?;
        let mut lines: Vec<_> = text.lines().collect();
        let count = lines.len();
        let line = |field: &str, number: Option<i64>, lowest: usize, highest: usize| {
            let number = number.ok_or_else(|| bad_input!("`{kind}` needs `{field}`"))?;
            usize::try_from(number).ok().filter(|number| (lowest..=highest).contains(number)).ok_or_else(|| {
                bad_input!("`{field}` is {number}, and {file} has {count} lines; give one from {lowest} to {highest}")
            })
        };
        let first = |highest| line("line_number", self.line_number, 1, highest);
        let replaced = match kind {
            ActionType::EditLine => first(count).map(|first| first - 1..first)?,
            ActionType::InsertLines => first(count + 1).map(|first| first - 1..first - 1)?,
            ActionType::ReplaceLines => {
                first(count)? - 1..line("end_line_number", self.end_line_number, first(count)?, count)?
            }
            ActionType::AppendLine => count..count,
            _ => 0..count,
        };
        // Empty content is a blank line in an edit of one line, and no line at all in any other edit.
        let is_one_line = matches!(kind, ActionType::EditLine | ActionType::AppendLine);
        let content = if content.is_empty() && is_one_line { "\n".to_owned() } else { normalise_lines(content) };
        let (line, added) = (replaced.start + 1, content.lines().count());
        let message = match (replaced.len(), added) {
            (1, 1) => format!("Changed line {line} of {file}."),
            (0, _) => format!("Added {} at line {line} of {file}.", counted(added, "line")),
            (removed, _) => format!("Replaced {} from line {line} of {file} by {added}.", counted(removed, "line")),
        };
        lines.splice(replaced, content.lines());
        let edited: String = lines.into_iter().flat_map(|line| [line, "\n"]).collect();
        if edited.len() > MAX_FILE_BYTES {
            return Err(bad_input!("{file} would be larger than {} MB; make a smaller edit", MAX_FILE_BYTES >> 20));
        }
        Ok((edited, message))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() })]

        #[test]
        fn the_edit_between_two_texts_makes_one_of_the_other(from in "([ab]?\n){0,5}", to in "([ab]?\n){0,5}") {
            let edited = Action::between(Target::Design, &from, &to).map(|action| action.apply(&from).unwrap().0);
            prop_assert_eq!(edited.unwrap_or(from), to);
        }
    }
}
