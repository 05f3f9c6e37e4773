//! Clicks select and focus; the wheel scrolls the pane under the pointer.

use std::time::Instant;

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::navigation::{move_cursor, scroll};
use super::overlay;
use crate::tui::keys::KeyScope;
use crate::tui::panes::logs;
use crate::tui::tab::{ClickTarget, Tab};
use crate::tui::ui::layout::{Direction, Motion, Pane};
use crate::tui::ui::overlay::Overlay;

pub fn handle<T: Tab>(tab: &mut T, MouseEvent { kind, column, row, .. }: MouseEvent, now: Instant) {
    let position = Position::new(column, row);
    let motion = match kind {
        MouseEventKind::ScrollDown => Some(Motion::Down),
        MouseEventKind::ScrollUp => Some(Motion::Up),
        MouseEventKind::ScrollLeft => Some(Motion::Left),
        MouseEventKind::ScrollRight => Some(Motion::Right),
        MouseEventKind::Down(MouseButton::Left) => None,
        _ => return,
    };
    let ui = tab.ui();
    match (&ui.overlay, ui.areas.pane_at(position).filter(|_| tab.scope() != KeyScope::Setup), motion) {
        (Some(Overlay::Help(_)), _, None) => tab.ui_mut().overlay = None,
        (Some(_), _, Some(motion)) => overlay::move_cursor(tab, motion),
        (None, Some(pane), Some(motion @ (Motion::Down | Motion::Up))) if pane != Pane::Dashboard => {
            let direction = if motion == Motion::Down { Direction::Forward } else { Direction::Backward };
            scroll(tab, pane, |scroll, rows, height| scroll.scroll_wheel(direction, rows, height));
        }
        (None, Some(pane), Some(motion)) if pane != Pane::Mutants => {
            let focus = std::mem::replace(&mut tab.ui_mut().focus, pane);
            move_cursor(tab, motion);
            tab.ui_mut().focus = focus;
        }
        (None, Some(pane), None) => click(tab, pane, position, now),
        _ => {}
    }
}

fn click<T: Tab>(tab: &mut T, pane: Pane, position: Position, now: Instant) {
    let ui = tab.ui_mut();
    (ui.focus, ui.message) = (pane, None);
    let (outer, inner) = (ui.areas.pane(pane), ui.areas.inner(pane));
    let inner = if pane == Pane::Logs { logs::body(tab) } else { inner };
    if position.y == outer.y {
        tab.on_click(pane, ClickTarget::Title((position.x - outer.x).into()));
    }
    if !inner.contains(position) {
        return;
    }
    let mut again = false;
    scroll(tab, pane, |scroll, rows, _| {
        let row = scroll.top + usize::from(position.y - inner.y);
        again = row == scroll.cursor;
        scroll.cursor = row.min(rows.saturating_sub(1));
    });
    tab.on_click(pane, ClickTarget::Row);
    // A second click does what enter does.
    if again && pane != Pane::Mutants {
        super::press(tab, "enter", now);
    }
}
