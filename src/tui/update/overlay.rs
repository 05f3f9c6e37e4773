//! Keys while an overlay is open.

use std::time::Instant;

use crossterm::event::KeyEvent;

use super::navigation::{next_match, scrolled};
use crate::tools::text::plain;
use crate::tui::draw::overlay::help;
use crate::tui::keys::{self, Deed, Shared};
use crate::tui::tab::Tab;
use crate::tui::text::needle;
use crate::tui::ui::layout::{Motion, Pane, Way};
use crate::tui::ui::overlay::{Asker, Overlay, Reply};

pub fn key<T: Tab>(tab: &mut T, key: KeyEvent, now: Instant) {
    let name = keys::name_of(key);
    let deed = keys::deed(T::KEYS, &name, tab.place());
    let Some(mut overlay) = tab.desk_mut().overlay.take() else { return };
    match (&mut overlay, name.as_str(), deed) {
        (Overlay::Prompt(prompt), "esc" | "^c", _) if prompt.asker != Asker::Tab => {}
        (Overlay::Prompt(_), "esc" | "^c", _) => tab.reply(Reply::Dismissed),
        (Overlay::Prompt(prompt), "enter" | "^j" | "^m", _) => {
            answer(tab, prompt.asker, prompt.field.lines().concat().trim())
        }
        (Overlay::Menu(menu), "enter", _) => tab.reply(Reply::Chosen(menu.scroll.cursor)),
        (_, "^z" | "^l", _) => {
            tab.desk_mut().overlay = Some(overlay);
            super::press(tab, &name, now);
        }
        (Overlay::Prompt(prompt), ..) => {
            // As in a shell; the field's own meaning for it is to undo.
            let changed = if name == "^u" { prompt.field.delete_line_by_head() } else { prompt.field.input(key) };
            tab.desk_mut().overlay = Some(overlay);
            if changed {
                preview(tab);
            }
        }
        (.., Some(Deed::Shared(Shared::Move(motion)))) => {
            tab.desk_mut().overlay = Some(overlay);
            travel(tab, motion);
        }
        // Any other key closes a window.
        _ => {
            tab.reply(Reply::Dismissed);
            if deed == Some(Deed::Shared(Shared::Switch)) {
                super::press(tab, &name, now);
            }
        }
    }
}

pub fn paste<T: Tab>(tab: &mut T, text: &str) {
    if let Some(Overlay::Prompt(prompt)) = &mut tab.desk_mut().overlay {
        prompt.field.insert_str(plain(text.replace(['\r', '\n', '\t'], " ").as_bytes()));
        preview(tab);
    }
}

pub fn travel<T: Tab>(tab: &mut T, motion: Motion) {
    let ((area, columns), desk) = (help(tab), tab.desk_mut());
    match &mut desk.overlay {
        Some(Overlay::Help(top)) => {
            let rows = columns.iter().map(Vec::len).max().unwrap_or(0);
            *top = scrolled(*top, motion, rows, area.height.saturating_sub(2).into());
        }
        Some(Overlay::Menu(menu)) => {
            menu.scroll.apply(motion, menu.items.len(), desk.areas.body.height.saturating_sub(2).into())
        }
        _ => {}
    }
}

fn preview<T: Tab>(tab: &mut T) {
    if let Some(Overlay::Prompt(prompt)) = &tab.desk().overlay
        && prompt.asker == Asker::Tab
    {
        tab.reply(Reply::Typing(&prompt.field.lines().concat()));
    }
}

fn answer<T: Tab>(tab: &mut T, asker: Asker, text: &str) {
    let desk = tab.desk_mut();
    match (asker, text.parse()) {
        (Asker::Tab, _) => tab.reply(Reply::Text(text)),
        (Asker::Search, _) => {
            let search = if desk.focus == Pane::Logs { &mut desk.log.search } else { &mut desk.source.search };
            *search = needle(text).or(search.take());
            desk.say("f goes to the next match, and F to the one before");
            next_match(tab, Way::Forward);
        }
        (Asker::Line, Ok(line)) => {
            desk.untouched = false;
            desk.go_to(line);
        }
        (Asker::Line, Err(_)) => desk.complain(format!("`{text}` is not a line number")),
    }
}
