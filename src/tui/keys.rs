//! The one table of keys. Dispatch, the key bar and the help are all drawn from it.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::layout::Pane;
use crate::tools::Inspector;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Motion {
    Up,
    Down,
    PageUp,
    PageDown,
    Top,
    Bottom,
    Left,
    Right,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Way {
    Forward,
    Backward,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Move(Motion),
    Focus(Way),
    Zoom,
    Back,
    Open,
    Survivor(Way),
    Filter,
    FilterByVerdict,
    Search,
    Match(Way),
    GoToLine,
    Tab(Way),
    Inspect(Inspector),
    FirstError,
    Compare,
    Baseline,
    Start,
    Pause,
    Cancel,
    Mutate,
    Rerun,
    RerunSurvivors,
    Waive,
    Unwaive,
    EditSource,
    EditTestbench,
    OwnMutant,
    CopyDiff,
    CopyReplay,
    Theme,
    Help,
    Repaint,
    Suspend,
    Quit,
    Accept,
    AskCommand,
    AskTargets,
    AskCount,
    Demo,
}

/// Where a key works. A key of a pane outranks the same key elsewhere.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Anywhere,
    Campaign,
    In(Pane),
    Setup,
}

pub struct Binding {
    /// As [`name_of`] spells them, with spaces between.
    pub keys: &'static str,
    pub action: Action,
    pub place: Place,
    pub help: &'static str,
    /// The label in the key bar, and how early the key comes there.
    pub bar: Option<(u8, &'static str)>,
}

const fn key(keys: &'static str, action: Action, place: Place, help: &'static str) -> Binding {
    Binding { keys, action, place, help, bar: None }
}

impl Binding {
    const fn bar(mut self, rank: u8, label: &'static str) -> Self {
        self.bar = Some((rank, label));
        self
    }
}

use Action as A;
use Place::{Anywhere, Campaign, In, Setup};
use Way::{Backward, Forward};

pub const GROUPS: &[(&str, &[Binding])] = &[
    (
        "Review",
        &[
            key("n", A::Survivor(Forward), Campaign, "next survivor").bar(1, "next survivor"),
            key("N", A::Survivor(Backward), Campaign, "previous survivor"),
            key("e", A::EditSource, Campaign, "open the source in $EDITOR").bar(7, "source"),
            key("E", A::EditTestbench, Campaign, "open the testbench in $EDITOR").bar(3, "testbench"),
            key("w", A::Waive, Campaign, "waive, with a reason").bar(4, "waive"),
            key("u", A::Unwaive, Campaign, "undo the waiver"),
            key("i", A::OwnMutant, Campaign, "edit the line into your own mutant").bar(9, "own mutant"),
            key("y", A::CopyDiff, Campaign, "copy the diff"),
            key("Y", A::CopyReplay, Campaign, "copy the commands that reproduce it"),
        ],
    ),
    (
        "Campaign",
        &[
            key("s", A::Start, Campaign, "start: judge what is pending").bar(0, "start"),
            key("p", A::Pause, Campaign, "pause or resume").bar(0, "pause"),
            key("c", A::Cancel, Campaign, "cancel").bar(8, "cancel"),
            key("r", A::Rerun, Campaign, "rerun this mutant").bar(5, "rerun"),
            key("R", A::RerunSurvivors, Campaign, "rerun all survivors"),
            key("m", A::Mutate, Campaign, "make the mutants anew"),
        ],
    ),
    (
        "Mutants",
        &[
            key("/", A::Filter, Campaign, "filter: text, type:, file:, verdict:").bar(2, "filter"),
            key("v", A::FilterByVerdict, Campaign, "show one verdict, then the next"),
            key("enter", A::Open, In(Pane::Mutants), "fold a file, or go to the source"),
        ],
    ),
    (
        "Source",
        &[
            key("/", A::Search, In(Pane::Source), "search").bar(2, "search"),
            key("f", A::Match(Forward), Campaign, "next match"),
            key("F", A::Match(Backward), Campaign, "previous match"),
            key(":", A::GoToLine, Campaign, "go to a line"),
            key("enter", A::Open, In(Pane::Source), "go through this line's mutants").bar(0, "line's mutants"),
        ],
    ),
    (
        "Logs",
        &[
            key("]", A::Tab(Forward), Campaign, "next tab"),
            key("[", A::Tab(Backward), Campaign, "previous tab"),
            key("L", A::Inspect(Inspector::Lint), Campaign, "lint this mutant").bar(10, "lint"),
            key("S", A::Inspect(Inspector::Synthesis), Campaign, "synthesise this mutant").bar(11, "synthesise"),
            key("x", A::FirstError, Campaign, "first error, then the next").bar(12, "error"),
            key("d", A::Compare, Campaign, "diff against the baseline's log").bar(13, "diff"),
            key("b", A::Baseline, Campaign, "the baseline's log"),
            key("/", A::Search, In(Pane::Logs), "search").bar(2, "search"),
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
    (
        "Moving",
        &[
            key("↓ j", A::Move(Motion::Down), Anywhere, "down"),
            key("↑ k", A::Move(Motion::Up), Anywhere, "up"),
            key("← h", A::Move(Motion::Left), Anywhere, "left, or fold"),
            key("→ l", A::Move(Motion::Right), Anywhere, "right, or unfold"),
            key("pgdn ^d", A::Move(Motion::PageDown), Anywhere, "a page down"),
            key("pgup ^u", A::Move(Motion::PageUp), Anywhere, "a page up"),
            key("home g", A::Move(Motion::Top), Anywhere, "to the top"),
            key("end G", A::Move(Motion::Bottom), Anywhere, "to the bottom"),
            key("tab", A::Focus(Forward), Campaign, "next pane").bar(6, "pane"),
            key("⇧tab", A::Focus(Backward), Campaign, "previous pane"),
            key("z", A::Zoom, Campaign, "zoom the pane").bar(14, "zoom"),
            key("esc", A::Back, Anywhere, "close, unzoom or clear"),
        ],
    ),
    (
        "General",
        &[
            key("t", A::Theme, Anywhere, "next theme"),
            key("^l", A::Repaint, Anywhere, "repaint"),
            key("^z", A::Suspend, Anywhere, "suspend"),
            key("?", A::Help, Anywhere, "this help").bar(u8::MAX - 1, "help"),
            key("q ^c", A::Quit, Anywhere, "quit").bar(u8::MAX, "quit"),
        ],
    ),
];

pub fn name_of(event: KeyEvent) -> String {
    let name = match event.code {
        KeyCode::Char(letter) if event.modifiers.contains(KeyModifiers::CONTROL) => return format!("^{letter}"),
        KeyCode::Char(letter) => return letter.to_string(),
        KeyCode::Up => "↑",
        KeyCode::Down => "↓",
        KeyCode::Left => "←",
        KeyCode::Right => "→",
        KeyCode::PageUp => "pgup",
        KeyCode::PageDown => "pgdn",
        KeyCode::Home => "home",
        KeyCode::End => "end",
        KeyCode::Tab => "tab",
        KeyCode::BackTab => "⇧tab",
        KeyCode::Enter => "enter",
        KeyCode::Esc => "esc",
        _ => "",
    };
    name.to_owned()
}

impl Place {
    /// Whether a key of this place works `here`, which is a pane or the set-up screen.
    pub fn covers(self, here: Self) -> bool {
        self == here || self == Anywhere || self == Campaign && here != Setup
    }
}

pub fn bindings() -> impl Iterator<Item = &'static Binding> {
    GROUPS.iter().flat_map(|(_, bindings)| *bindings)
}

pub fn action(name: &str, here: Place) -> Option<Action> {
    let matching =
        bindings().filter(|binding| binding.place.covers(here) && binding.keys.split(' ').any(|key| key == name));
    matching.max_by_key(|binding| binding.place == here).map(|binding| binding.action)
}
