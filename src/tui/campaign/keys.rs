//! The Campaign tab's keys.

use crate::tools::Inspector;
use crate::tui::keys::KeyScope::{In, Panes, Setup};
use crate::tui::keys::{KeyGroups, key};
use crate::tui::ui::layout::Direction::{Backward, Forward};
use crate::tui::ui::layout::{Direction, Pane};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Open,
    Survivor(Direction),
    Filter,
    FilterByVerdict,
    Why,
    Groups,
    Diagnose,
    ScrollWaves(Direction),
    ZoomWaves(Direction),
    ViewWaves,
    Page(Direction),
    Inspect(Inspector),
    FirstError,
    Compare,
    Baseline,
    Kills,
    Start,
    Matrix,
    Pause,
    Cancel,
    Mutate,
    Rerun,
    RerunSurvivors,
    Audit,
    Waive,
    WaiveMany,
    Unwaive,
    EditSource,
    EditTestbench,
    OwnMutant,
    AskModel,
    Suggest,
    AcceptTest,
    CopyDiff,
    CopyReplay,
    Accept,
    AskCommand,
    AskTargets,
    AskCount,
    Demo,
}

use Action as A;

pub const KEYS: KeyGroups<Action> = &[
    (
        "Review",
        &[
            key("n", A::Survivor(Forward), Panes, "next survivor").bar(1, "next survivor"),
            key("N", A::Survivor(Backward), Panes, "previous survivor"),
            key("e", A::EditSource, Panes, "open the source in $EDITOR").bar(7, "source"),
            key("E", A::EditTestbench, Panes, "open the testbench in $EDITOR").bar(3, "testbench"),
            key("w", A::Waive, Panes, "waive, with a reason").bar(4, "waive"),
            key("O", A::WaiveMany, Panes, "waive its group, or write a rule").bar(6, "waive many"),
            key("u", A::Unwaive, Panes, "undo the waiver"),
            key("i", A::OwnMutant, Panes, "edit the line into your own mutant").bar(9, "own mutant"),
            key("y", A::CopyDiff, Panes, "copy the diff"),
            key("Y", A::CopyReplay, Panes, "copy the commands that reproduce it"),
        ],
    ),
    (
        "Why it survived",
        &[
            key("W", A::Why, Panes, "the explanation and the waveforms").bar(2, "why"),
            key("o", A::Groups, Panes, "groups that share a cause").bar(2, "groups"),
            key("D", A::Diagnose, Panes, "explain the survivors now").bar(2, "explain now"),
            key("<", A::ScrollWaves(Backward), Panes, "earlier in the waveforms"),
            key(">", A::ScrollWaves(Forward), Panes, "later in the waveforms"),
            key("+", A::ZoomWaves(Forward), Panes, "zoom in on the waveforms"),
            key("-", A::ZoomWaves(Backward), Panes, "zoom out"),
            key("V", A::ViewWaves, Panes, "write a VCD and open your viewer").bar(5, "viewer"),
            key("A", A::AcceptTest, Panes, "accept the test that shows").bar(0, "accept the test"),
        ],
    ),
    (
        "A model",
        &[
            key("a", A::AskModel, Panes, "ask for mutants of this block"),
            key("T", A::Suggest, Panes, "ask for a test that catches it").bar(5, "test"),
        ],
    ),
    (
        "Campaign",
        &[
            key("s", A::Start, Panes, "start: judge what is pending").bar(0, "start"),
            key("p", A::Pause, Panes, "pause or resume").bar(0, "pause"),
            key("c", A::Cancel, Panes, "cancel").bar(8, "cancel"),
            key("r", A::Rerun, Panes, "rerun this mutant").bar(5, "rerun"),
            key("R", A::RerunSurvivors, Panes, "rerun all survivors"),
            key("U", A::Audit, Panes, "audit: replay 50 verdicts plainly"),
            key("K", A::Kills, Panes, "what each test kills; a smoke set").bar(6, "kills"),
            key("M", A::Matrix, Panes, "run every test on every mutant").bar(0, "whole matrix"),
            key("m", A::Mutate, Panes, "make the mutants anew"),
        ],
    ),
    (
        "Mutants",
        &[
            key("/", A::Filter, Panes, "filter: text, type:, verdict:, why:").bar(2, "filter"),
            key("v", A::FilterByVerdict, Panes, "show one verdict, then the next"),
            key("enter", A::Open, In(Pane::Mutants), "fold a file, or go to the source"),
        ],
    ),
    ("Source", &[key("enter", A::Open, In(Pane::Source), "go through this line's mutants").bar(0, "line's mutants")]),
    (
        "Logs",
        &[
            key("]", A::Page(Forward), Panes, "next log"),
            key("[", A::Page(Backward), Panes, "previous log"),
            key("L", A::Inspect(Inspector::Lint), Panes, "lint this mutant").bar(10, "lint"),
            key("S", A::Inspect(Inspector::Synthesis), Panes, "synthesise this mutant").bar(11, "synthesise"),
            key("x", A::FirstError, Panes, "first error, then the next").bar(12, "error"),
            key("d", A::Compare, Panes, "diff against the baseline's log").bar(13, "diff"),
            key("b", A::Baseline, Panes, "the baseline's log"),
            key("enter", A::Open, In(Pane::Logs), "go to the file:line").bar(0, "go to file:line"),
        ],
    ),
    (
        "Setting up",
        &[
            key("enter", A::Accept, Setup, "try the tests and write the config").bar(0, "try it"),
            key("c", A::AskCommand, Setup, "change the test command").bar(1, "command"),
            key("f", A::AskTargets, Setup, "change the files to mutate").bar(2, "files"),
            key("n", A::AskCount, Setup, "change the number of mutants").bar(4, "number"),
            key("d", A::Demo, Setup, "unpack and run the demo").bar(3, "demo"),
        ],
    ),
];
