//! Clicks select and focus; the wheel scrolls the pane under the pointer.

use std::time::Instant;

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::navigation::{scroll, travel};
use super::overlay;
use crate::tui::keys::Place;
use crate::tui::panes::logs;
use crate::tui::tab::{Hit, Tab};
use crate::tui::ui::layout::{Motion, Pane, Way};
use crate::tui::ui::overlay::Overlay;

pub fn act<T: Tab>(tab: &mut T, MouseEvent { kind, column, row, .. }: MouseEvent, now: Instant) {
    let position = Position::new(column, row);
    let motion = match kind {
        MouseEventKind::ScrollDown => Some(Motion::Down),
        MouseEventKind::ScrollUp => Some(Motion::Up),
        MouseEventKind::ScrollLeft => Some(Motion::Left),
        MouseEventKind::ScrollRight => Some(Motion::Right),
        MouseEventKind::Down(MouseButton::Left) => None,
        _ => return,
    };
    let desk = tab.desk();
    match (&desk.overlay, desk.areas.pane_at(position).filter(|_| tab.place() != Place::Setup), motion) {
        (Some(Overlay::Help(_)), _, None) => tab.desk_mut().overlay = None,
        (Some(_), _, Some(motion)) => overlay::travel(tab, motion),
        (None, Some(pane), Some(motion @ (Motion::Down | Motion::Up))) if pane != Pane::Dashboard => {
            let way = if motion == Motion::Down { Way::Forward } else { Way::Backward };
            scroll(tab, pane, |scroll, rows, height| scroll.roll(way, rows, height));
        }
        (None, Some(pane), Some(motion)) if pane != Pane::Mutants => {
            let focus = std::mem::replace(&mut tab.desk_mut().focus, pane);
            travel(tab, motion);
            tab.desk_mut().focus = focus;
        }
        (None, Some(pane), None) => click(tab, pane, position, now),
        _ => {}
    }
}

fn click<T: Tab>(tab: &mut T, pane: Pane, position: Position, now: Instant) {
    let desk = tab.desk_mut();
    (desk.focus, desk.message) = (pane, None);
    let (outer, inner) = (desk.areas.pane(pane), desk.areas.inner(pane));
    let inner = if pane == Pane::Logs { logs::body(tab) } else { inner };
    if position.y == outer.y {
        tab.clicked(pane, Hit::Title((position.x - outer.x).into()));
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
    tab.clicked(pane, Hit::Row);
    // A second click does what enter does.
    if again && pane != Pane::Mutants {
        super::press(tab, "enter", now);
    }
}
