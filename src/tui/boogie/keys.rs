//! The Boogie tab's keys.

use crate::tui::keys::KeyScope::{In, Panes};
use crate::tui::keys::{KeyGroups, key};
use crate::tui::ui::layout::Direction::{Backward, Forward};
use crate::tui::ui::layout::{Direction, Pane};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Finding(Direction),
    Shrink,
    Apply,
    Extend,
    Edit,
    CopyDiff,
    CopyCommand,
    Open,
    Start,
    Cancel,
    Rerun,
    Weights,
    Count,
    Reseed,
    Filter,
    Original,
    Enter,
}

use Action as A;

pub const KEYS: KeyGroups<Action> = &[
    (
        "Review",
        &[
            key("n", A::Finding(Forward), Panes, "next finding").bar(1, "next finding"),
            key("N", A::Finding(Backward), Panes, "previous finding"),
            key("x", A::Shrink, Panes, "shrink this finding").bar(2, "shrink"),
            key("a", A::Apply, Panes, "apply an operator at the cursor").bar(3, "apply"),
            key("A", A::Extend, Panes, "the same, on top of this mutant"),
            key("e", A::Edit, Panes, "open the program in $EDITOR").bar(5, "edit"),
            key("y", A::CopyDiff, Panes, "copy the diff"),
            key("Y", A::CopyCommand, Panes, "copy the command that reproduces it"),
            key("/", A::Filter, Panes, "filter: operator, verdict, procedure").bar(10, "filter"),
            key("b", A::Original, Panes, "the original's log").bar(11, "original"),
            key("enter", A::Enter, In(Pane::Mutants), "go to the source"),
            key("enter", A::Enter, In(Pane::Source), "go through this line's mutants"),
            key("enter", A::Enter, In(Pane::Logs), "go to the file(line)").bar(0, "go to line"),
        ],
    ),
    (
        "Verifying",
        &[
            key("o", A::Open, Panes, "open a program, or the example").bar(9, "open"),
            key("s", A::Start, Panes, "start: verify what is pending").bar(0, "start"),
            key("c", A::Cancel, Panes, "cancel").bar(0, "cancel"),
            key("r", A::Rerun, Panes, "verify this one again").bar(8, "rerun"),
            key("w", A::Weights, Panes, "set the operators' weights").bar(4, "weights"),
            key("#", A::Count, Panes, "set the number of mutants"),
            key("m", A::Reseed, Panes, "other mutants, from the next seed"),
        ],
    ),
];
