//! The Play tab's keys.

use crate::play::GradingTool;
use crate::tui::keys::KeyScope::{Editing, In, Panes};
use crate::tui::keys::{KeyGroups, key};
use crate::tui::ui::layout::Direction::{Backward, Forward};
use crate::tui::ui::layout::{Direction, Pane};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Enter,
    Run(GradingTool),
    Waves,
    ScrollWaves(Direction),
    Submit,
    ViewDesign,
    OtherFile,
    Edit,
    Menu,
    Hint,
    Mark(Direction),
    Page(Direction),
    Tasks,
    Restart,
    Cancel,
    /// The editor handles these keys itself. They are bound only for the help and the key bar.
    Editor,
}

use Action as A;

pub const KEYS: KeyGroups<Action> = &[
    (
        "Steps: each costs 0.01",
        &[
            key("e i", A::Edit, Panes, "edit; a finished edit is one step").bar(1, "edit"),
            key("s", A::Run(GradingTool::Simulation), Panes, "simulate").bar(2, "simulate"),
            key("L", A::Run(GradingTool::Lint), Panes, "lint").bar(3, "lint"),
            key("Y", A::Run(GradingTool::Synthesis), Panes, "synthesise").bar(4, "synthesise"),
            key("w", A::Waves, Panes, "waves, beside the expected ones").bar(6, "waves"),
            key("U", A::Submit, Panes, "submit, and end the episode").bar(5, "submit"),
            key("b", A::OtherFile, Panes, "testbench (a step, once) or design").bar(7, "testbench"),
            key("v", A::ViewDesign, Panes, "view the design, as an agent would"),
            key("a", A::Menu, Panes, "every action that an agent has").bar(12, "actions"),
        ],
    ),
    (
        "Free",
        &[
            key("enter", A::Enter, In(Pane::Mutants), "play the selected task").bar(0, "play"),
            key("enter", A::Edit, In(Pane::Source), "edit here"),
            key("enter", A::Enter, In(Pane::Logs), "go to the file:line").bar(0, "go to line"),
            key("H", A::Hint, Panes, "show the hint").bar(8, "hint"),
            key("n", A::Mark(Forward), Panes, "next marked line").bar(0, "next error"),
            key("N", A::Mark(Backward), Panes, "previous marked line"),
            key("]", A::Page(Forward), Panes, "next log"),
            key("[", A::Page(Backward), Panes, "previous log"),
            key(">", A::ScrollWaves(Forward), Panes, "later waves"),
            key("<", A::ScrollWaves(Backward), Panes, "earlier waves"),
            key("c", A::Cancel, Panes, "cancel the running step").bar(0, "cancel"),
            key("o", A::Tasks, Panes, "the list of tasks, and back").bar(9, "tasks"),
            key("R", A::Restart, Panes, "start the task afresh").bar(10, "again"),
        ],
    ),
    (
        "In the editor",
        &[
            key("esc", A::Editor, Editing, "finish the edit").bar(0, "finish the edit"),
            key("^g", A::Editor, Editing, "discard it").bar(1, "discard"),
            key("^z", A::Editor, Editing, "undo").bar(2, "undo"),
            key("^r", A::Editor, Editing, "redo").bar(3, "redo"),
            key("^k", A::Editor, Editing, "cut to the end of the line").bar(4, "cut line"),
            key("^x ^c ^v", A::Editor, Editing, "cut, copy, paste; shift selects"),
        ],
    ),
];
