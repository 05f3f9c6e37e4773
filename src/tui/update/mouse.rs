//! Clicks select and focus; the wheel scrolls the pane under the pointer.

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use crate::tui::keys::{Motion, Way};
use crate::tui::layout::Pane;
use crate::tui::overlay::Overlay;
use crate::tui::panes::logs::{self, Tab};
use crate::tui::state::State;

impl State {
    pub(super) fn mouse(&mut self, MouseEvent { kind, column, row, .. }: MouseEvent) {
        let position = Position::new(column, row);
        let motion = match kind {
            MouseEventKind::ScrollDown => Some(Motion::Down),
            MouseEventKind::ScrollUp => Some(Motion::Up),
            MouseEventKind::ScrollLeft => Some(Motion::Left),
            MouseEventKind::ScrollRight => Some(Motion::Right),
            MouseEventKind::Down(MouseButton::Left) => None,
            _ => return,
        };
        match (&self.overlay, self.areas.pane_at(position).filter(|_| self.setup.is_none()), motion) {
            (Some(Overlay::Help(_)), _, None) => self.overlay = None,
            (Some(_), _, Some(motion)) => self.move_in_overlay(motion),
            (None, Some(pane), Some(motion @ (Motion::Down | Motion::Up))) if pane != Pane::Dashboard => {
                self.scroll(pane, |scroll, rows, height| {
                    scroll.roll(if motion == Motion::Down { Way::Forward } else { Way::Backward }, rows, height)
                });
            }
            (None, Some(pane), Some(motion)) if pane != Pane::Mutants => {
                let focus = std::mem::replace(&mut self.focus, pane);
                self.travel(motion);
                self.focus = focus;
            }
            (None, Some(pane), None) => self.click(pane, position),
            _ => {}
        }
    }

    fn click(&mut self, pane: Pane, position: Position) {
        (self.focus, self.message) = (pane, None);
        let (outer, inner) =
            (self.areas.pane(pane), if pane == Pane::Logs { logs::body(self) } else { self.areas.inner(pane) });
        if pane == Pane::Logs && position.y == outer.y {
            self.logs.tab = Tab::at((position.x - outer.x).into()).unwrap_or(self.logs.tab);
        }
        if !inner.contains(position) {
            return;
        }
        let mut again = false;
        self.scroll(pane, |scroll, rows, _| {
            let row = scroll.top + usize::from(position.y - inner.y);
            again = row == scroll.cursor;
            scroll.cursor = row.min(rows.saturating_sub(1));
        });
        // A second click does what enter does, and a file folds at the first.
        let on_file = pane == Pane::Mutants && self.list.selected().is_none();
        if on_file || again && pane != Pane::Mutants {
            self.open();
        }
    }
}
