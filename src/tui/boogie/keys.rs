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
    /// Sets the weights among rewrites, and waives among faults.
    WeighOrWaive,
    Unwaive,
    SwitchView,
    SolverSeeds,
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
            key("v", A::SwitchView, Panes, "switch between rewrites and faults").bar(7, "faults"),
            key("u", A::Unwaive, Panes, "undo a fault's waiver").bar(4, "unwaive"),
            key("x", A::Shrink, Panes, "shrink this finding").bar(2, "shrink"),
            key("a", A::Apply, Panes, "apply an operator at the cursor").bar(3, "apply"),
            key("A", A::Extend, Panes, "the same, on top of this mutant"),
            key("e", A::Edit, Panes, "open the program in $EDITOR").bar(5, "edit"),
            key("y", A::CopyDiff, Panes, "copy the diff"),
            key("Y", A::CopyCommand, Panes, "copy the command that reproduces or cures"),
            key("/", A::Filter, Panes, "filter: operator, verdict, procedure").bar(10, "filter"),
            key("b", A::Original, Panes, "the original's log").bar(11, "original"),
            key("enter", A::Enter, In(Pane::Mutants), "go to the source; open a program").bar(0, "open"),
            key("enter", A::Enter, In(Pane::Source), "go through this line's mutants"),
            key("enter", A::Enter, In(Pane::Logs), "go to the file(line)").bar(0, "go to line"),
        ],
    ),
    (
        "Verifying",
        &[
            key("o", A::Open, Panes, "open a program, a folder or the example").bar(9, "open"),
            key("s", A::Start, Panes, "start: verify what is pending").bar(0, "start"),
            key("c", A::Cancel, Panes, "cancel").bar(0, "cancel"),
            key("r", A::Rerun, Panes, "verify this one again").bar(8, "rerun"),
            key("w", A::WeighOrWaive, Panes, "set the weights; on a fault, waive it").bar(4, "weights"),
            key("#", A::Count, Panes, "set the number of mutants"),
            key("S", A::SolverSeeds, Panes, "set the number of solver seeds"),
            key("m", A::Reseed, Panes, "other mutants, from the next seed"),
        ],
    ),
];
