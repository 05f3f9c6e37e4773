//! Turns input into a tab's state: the keys that all tabs share are dealt with here, and the rest go to the tab.

mod mouse;
mod navigation;
mod overlay;

use std::sync::Arc;
use std::time::Instant;

use crossterm::event::{Event, KeyEventKind};
pub use navigation::scroll;

use super::keys::{self, KeyAction, SharedAction};
use super::tab::Tab;
use super::ui::Effect;
use super::ui::layout::{Areas, Pane, neighbour};
use super::ui::overlay::{Overlay, PromptKind};
use crate::report::highlight;

pub fn input<T: Tab>(tab: &mut T, event: Event, now: Instant) {
    if event.as_key_event().is_some_and(|key| key.kind == KeyEventKind::Release) {
        return;
    }
    // Input acts on what the user sees, or is about to.
    refresh(tab);
    let has_overlay = tab.ui().overlay.is_some();
    match event {
        _ if !has_overlay && tab.intercept(&event) => {}
        Event::Key(key) if has_overlay => overlay::key(tab, key, now),
        Event::Key(key) => press(tab, &keys::name_of(key), now),
        Event::Mouse(event) => mouse::handle(tab, event, now),
        Event::Paste(text) => overlay::paste(tab, &text),
        _ => {}
    }
}

/// Does what the key called `name` does here.
fn press<T: Tab>(tab: &mut T, name: &str, now: Instant) {
    let Some(action) = keys::action_for(T::KEYS, name, tab.scope()) else { return };
    let ui = tab.ui_mut();
    ui.message = None;
    let shared = match action {
        KeyAction::Own(action) => return tab.on_action(action, now),
        KeyAction::Shared(shared) => shared,
    };
    match shared {
        SharedAction::Move(motion) => navigation::move_cursor(tab, motion),
        SharedAction::Focus(direction) => ui.focus = neighbour(&Pane::ALL, ui.focus, direction),
        SharedAction::Zoom => ui.zoomed = !ui.zoomed,
        SharedAction::Back => back(tab),
        SharedAction::Search => ui.prompt(PromptKind::Search, "search", "", ""),
        SharedAction::Match(direction) => navigation::next_match(tab, direction),
        SharedAction::GoToLine => ui.prompt(PromptKind::Line, "go to line", "", ""),
        SharedAction::Switch => ui.effects.extend(name.parse().ok().map(|number: usize| Effect::Switch(number - 1))),
        SharedAction::Theme => ui.effects.push(Effect::NextTheme),
        SharedAction::Help => ui.overlay = Some(Overlay::Help(0)),
        SharedAction::Repaint => ui.effects.push(Effect::Repaint),
        SharedAction::Suspend => ui.effects.push(Effect::Suspend),
        SharedAction::Quit => ui.effects.push(Effect::Quit),
    }
}

/// Undoes the innermost thing that changes the view.
fn back<T: Tab>(tab: &mut T) {
    let ui = tab.ui_mut();
    if ui.source.search.is_some() || ui.log.search.is_some() {
        (ui.source.search, ui.log.search) = (None, None);
    } else if ui.zoomed {
        ui.zoomed = false;
    } else if ui.focus != Pane::Mutants {
        (ui.focus, ui.followed) = (Pane::Mutants, None);
    } else {
        tab.back();
    }
}

/// Lays the panes out, refreshes the tab, and starts highlighting the visible part of the source.
pub fn refresh<T: Tab>(tab: &mut T) {
    let ui = tab.ui_mut();
    ui.areas = Areas::of(ui.size, ui.focus, ui.zoomed);
    tab.refresh();
    let height = tab.ui().height(Pane::Source);
    let view = &mut tab.ui_mut().source;
    view.scroll.fit(view.rows(), height);
    let Some(source) = view.source.clone() else { return };
    for block in view.missing_blocks(height) {
        let (source, digest) = (Arc::clone(&source), source.digest());
        tab.compute(
            move || highlight::block(&source, block),
            move |tab, colours| {
                let view = &mut tab.ui_mut().source;
                if view.source.as_ref().is_some_and(|shown| shown.digest() == digest) {
                    view.colours.insert(block, colours);
                }
            },
        );
    }
}
