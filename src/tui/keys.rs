//! The keys that all tabs share. Dispatch, the key bar and the help all use this table and the tab's own.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::ui::layout::{Direction, Motion, Pane};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SharedAction {
    Move(Motion),
    Focus(Direction),
    Zoom,
    Back,
    Search,
    Match(Direction),
    GoToLine,
    /// Switches to the tab whose number was pressed.
    Switch,
    Theme,
    Help,
    Repaint,
    Suspend,
    Quit,
}

/// What a key does in a tab whose own actions are `A`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KeyAction<A> {
    Shared(SharedAction),
    Own(A),
}

/// Where a key works. A binding for the focused pane outranks a wider binding of the same key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KeyScope {
    Anywhere,
    /// The key works wherever the panes show.
    Panes,
    In(Pane),
    /// The key works on the set-up screen, which replaces the panes.
    Setup,
    /// The key works in an editor, which takes every key.
    Editing,
}

#[derive(Debug, Clone, Copy)]
pub struct Binding<A> {
    /// The keys' names as [`name_of`] spells them, separated by spaces.
    pub keys: &'static str,
    pub action: A,
    pub scope: KeyScope,
    pub help: &'static str,
    /// The key's rank and label in the key bar. Lower ranks come first.
    pub bar: Option<(u8, &'static str)>,
}

/// Groups of bindings, each with its title in the help.
pub type KeyGroups<A> = &'static [(&'static str, &'static [Binding<A>])];

pub const fn key<A>(keys: &'static str, action: A, scope: KeyScope, help: &'static str) -> Binding<A> {
    Binding { keys, action, scope, help, bar: None }
}

impl<A: Copy> Binding<A> {
    pub const fn bar(mut self, rank: u8, label: &'static str) -> Self {
        self.bar = Some((rank, label));
        self
    }

    fn map<B>(&self, wrap: fn(A) -> B) -> Binding<B> {
        Binding { keys: self.keys, action: wrap(self.action), scope: self.scope, help: self.help, bar: self.bar }
    }
}

use Direction::{Backward, Forward};
use KeyScope::{Anywhere, In, Panes, Setup};
use SharedAction as A;

pub const SHARED_KEYS: KeyGroups<SharedAction> = &[
    (
        "Finding",
        &[
            key("/", A::Search, In(Pane::Source), "search the source").bar(6, "search"),
            key("/", A::Search, In(Pane::Logs), "search the log").bar(2, "search"),
            key("f", A::Match(Forward), Panes, "next match"),
            key("F", A::Match(Backward), Panes, "previous match"),
            key(":", A::GoToLine, Panes, "go to a line"),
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
            key("tab", A::Focus(Forward), Panes, "next pane").bar(6, "pane"),
            key("⇧tab", A::Focus(Backward), Panes, "previous pane"),
            key("z", A::Zoom, Panes, "zoom the pane").bar(14, "zoom"),
            key("esc", A::Back, Anywhere, "close, unzoom or clear"),
        ],
    ),
    (
        "General",
        &[
            key("1 2 3", A::Switch, Anywhere, "the tab with that number"),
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

impl KeyScope {
    /// Returns whether a key of this scope works `here`, which is a pane, the set-up screen or an editor.
    pub fn covers(self, here: Self) -> bool {
        self == here || here != Self::Editing && (self == Anywhere || self == Panes && here != Setup)
    }
}

/// Returns the tab's `own` groups of keys, and then the shared ones.
pub fn groups<A: Copy>(own: KeyGroups<A>) -> impl Iterator<Item = (&'static str, Vec<Binding<KeyAction<A>>>)> {
    let own = own.iter().map(|(title, keys)| (*title, keys.iter().map(|key| key.map(KeyAction::Own)).collect()));
    let shared =
        SHARED_KEYS.iter().map(|(title, keys)| (*title, keys.iter().map(|key| key.map(KeyAction::Shared)).collect()));
    own.chain(shared)
}

pub fn action_for<A: Copy>(own: KeyGroups<A>, name: &str, here: KeyScope) -> Option<KeyAction<A>> {
    let bindings = groups(own).flat_map(|(_, bindings)| bindings);
    let matching =
        bindings.filter(|binding| binding.scope.covers(here) && binding.keys.split(' ').any(|key| key == name));
    matching.min_by_key(|binding| binding.scope != here).map(|binding| binding.action)
}
