//! Turns input into a tab's state: the keys that all tabs share are dealt with here, and the rest go to the tab.

mod mouse;
mod navigation;
mod overlay;

use std::sync::Arc;
use std::time::Instant;

use crossterm::event::{Event, KeyEventKind};
pub use navigation::scroll;

use super::keys::{self, Deed, Shared};
use super::tab::Tab;
use super::ui::Effect;
use super::ui::layout::{Areas, Pane, neighbour};
use super::ui::overlay::{Asker, Overlay};
use crate::report::highlight;

pub fn input<T: Tab>(tab: &mut T, event: Event, now: Instant) {
    if event.as_key_event().is_some_and(|key| key.kind == KeyEventKind::Release) {
        return;
    }
    // Input acts on what the user sees, or is about to.
    settle(tab);
    let has_overlay = tab.desk().overlay.is_some();
    match event {
        _ if !has_overlay && tab.intercept(&event) => {}
        Event::Key(key) if has_overlay => overlay::key(tab, key, now),
        Event::Key(key) => press(tab, &keys::name_of(key), now),
        Event::Mouse(event) => mouse::act(tab, event, now),
        Event::Paste(text) => overlay::paste(tab, &text),
        _ => {}
    }
}

/// Does what the key called `name` does here.
fn press<T: Tab>(tab: &mut T, name: &str, now: Instant) {
    let Some(deed) = keys::deed(T::KEYS, name, tab.place()) else { return };
    let desk = tab.desk_mut();
    desk.message = None;
    let shared = match deed {
        Deed::Own(action) => return tab.act(action, now),
        Deed::Shared(shared) => shared,
    };
    match shared {
        Shared::Move(motion) => navigation::travel(tab, motion),
        Shared::Focus(way) => desk.focus = neighbour(&Pane::ALL, desk.focus, way),
        Shared::Zoom => desk.zoomed = !desk.zoomed,
        Shared::Back => back(tab),
        Shared::Search => desk.ask(Asker::Search, "search", "", ""),
        Shared::Match(way) => navigation::next_match(tab, way),
        Shared::GoToLine => desk.ask(Asker::Line, "go to line", "", ""),
        Shared::Switch => desk.effects.extend(name.parse().ok().map(|number: usize| Effect::Switch(number - 1))),
        Shared::Theme => desk.effects.push(Effect::NextTheme),
        Shared::Help => desk.overlay = Some(Overlay::Help(0)),
        Shared::Repaint => desk.effects.push(Effect::Repaint),
        Shared::Suspend => desk.effects.push(Effect::Suspend),
        Shared::Quit => desk.effects.push(Effect::Quit),
    }
}

/// Undoes the innermost thing that changes the view.
fn back<T: Tab>(tab: &mut T) {
    let desk = tab.desk_mut();
    if desk.source.search.is_some() || desk.log.search.is_some() {
        (desk.source.search, desk.log.search) = (None, None);
    } else if desk.zoomed {
        desk.zoomed = false;
    } else if desk.focus != Pane::Mutants {
        (desk.focus, desk.shown) = (Pane::Mutants, None);
    } else {
        tab.back();
    }
}

/// Lays the panes out, lets the tab catch up, and asks for the colours of the source in sight.
pub fn settle<T: Tab>(tab: &mut T) {
    let desk = tab.desk_mut();
    desk.areas = Areas::of(desk.size, desk.focus, desk.zoomed);
    tab.settle();
    let height = tab.desk().height(Pane::Source);
    let view = &mut tab.desk_mut().source;
    view.scroll.fit(view.rows(), height);
    let Some(source) = view.source.clone() else { return };
    for block in view.missing_blocks(height) {
        let (source, digest) = (Arc::clone(&source), source.digest());
        tab.compute(
            move || highlight::block(&source, block),
            move |tab, colours| {
                let view = &mut tab.desk_mut().source;
                if view.source.as_ref().is_some_and(|shown| shown.digest() == digest) {
                    view.colours.insert(block, colours);
                }
            },
        );
    }
}
