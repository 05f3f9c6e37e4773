//! Handles keys while an overlay is open.

use std::time::Instant;

use crossterm::event::KeyEvent;

use super::navigation::{next_match, scrolled};
use crate::tools::text::plain;
use crate::tui::draw::overlay::help;
use crate::tui::keys::{self, KeyAction, SharedAction};
use crate::tui::tab::Tab;
use crate::tui::text::search_regex;
use crate::tui::ui::layout::{Direction, Motion, Pane};
use crate::tui::ui::overlay::{Overlay, PromptKind, Response};

pub fn key<T: Tab>(tab: &mut T, key: KeyEvent, now: Instant) {
    let name = keys::name_of(key);
    let action = keys::action_for(T::KEYS, &name, tab.scope());
    let Some(mut overlay) = tab.ui_mut().overlay.take() else { return };
    match (&mut overlay, name.as_str(), action) {
        (Overlay::Prompt(prompt), "esc" | "^c", _) if prompt.kind != PromptKind::Tab => {}
        (Overlay::Prompt(_), "esc" | "^c", _) => tab.on_response(Response::Dismissed),
        (Overlay::Prompt(prompt), "enter" | "^j" | "^m", _) => {
            answer(tab, prompt.kind, prompt.field.lines().concat().trim())
        }
        (Overlay::Menu(menu), "enter", _) => tab.on_response(Response::Chosen(menu.scroll.cursor)),
        (Overlay::Menu(menu), "y" | "Y", _) if menu.yes().is_some() => {
            tab.on_response(menu.yes().map_or(Response::Dismissed, Response::Chosen))
        }
        (_, "^z" | "^l", _) => {
            tab.ui_mut().overlay = Some(overlay);
            super::press(tab, &name, now);
        }
        (Overlay::Prompt(prompt), ..) => {
            // Ctrl-U deletes as in a shell. The text area would take it for undo.
            let changed = if name == "^u" { prompt.field.delete_line_by_head() } else { prompt.field.input(key) };
            tab.ui_mut().overlay = Some(overlay);
            if changed {
                preview(tab);
            }
        }
        (.., Some(KeyAction::Shared(SharedAction::Move(motion)))) => {
            tab.ui_mut().overlay = Some(overlay);
            move_cursor(tab, motion);
        }
        // Any other key closes a window.
        _ => {
            tab.on_response(Response::Dismissed);
            if action == Some(KeyAction::Shared(SharedAction::Switch)) {
                super::press(tab, &name, now);
            }
        }
    }
}

pub fn paste<T: Tab>(tab: &mut T, text: &str) {
    if let Some(Overlay::Prompt(prompt)) = &mut tab.ui_mut().overlay {
        prompt.field.insert_str(plain(text.replace(['\r', '\n', '\t'], " ").as_bytes()));
        preview(tab);
    }
}

pub fn move_cursor<T: Tab>(tab: &mut T, motion: Motion) {
    let ((area, columns), ui) = (help(tab), tab.ui_mut());
    match &mut ui.overlay {
        Some(Overlay::Help(top)) => {
            let rows = columns.iter().map(Vec::len).max().unwrap_or(0);
            *top = scrolled(*top, motion, rows, area.height.saturating_sub(2).into());
        }
        Some(Overlay::Menu(menu)) => {
            menu.scroll.apply(motion, menu.items.len(), ui.areas.body.height.saturating_sub(2).into())
        }
        _ => {}
    }
}

fn preview<T: Tab>(tab: &mut T) {
    if let Some(Overlay::Prompt(prompt)) = &tab.ui().overlay
        && prompt.kind == PromptKind::Tab
    {
        tab.on_response(Response::Typing(&prompt.field.lines().concat()));
    }
}

fn answer<T: Tab>(tab: &mut T, kind: PromptKind, text: &str) {
    let ui = tab.ui_mut();
    match (kind, text.parse()) {
        (PromptKind::Tab, _) => tab.on_response(Response::Text(text)),
        (PromptKind::Search, _) => {
            let search = if ui.focus == Pane::Logs { &mut ui.log.search } else { &mut ui.source.search };
            *search = search_regex(text).or(search.take());
            ui.info("f goes to the next match, and F to the one before");
            next_match(tab, Direction::Forward);
        }
        (PromptKind::Line, Ok(line)) => {
            ui.auto_select = false;
            ui.go_to(line);
        }
        (PromptKind::Line, Err(_)) => ui.error(format!("`{text}` is not a line number")),
    }
}
