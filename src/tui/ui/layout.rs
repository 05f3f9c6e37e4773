//! Where the panes are, and how a list scrolls within one.

use ratatui::layout::{Constraint, Layout, Margin, Position, Rect, Size};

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
pub enum Direction {
    Forward,
    Backward,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Pane {
    #[default]
    Mutants,
    Source,
    Logs,
    Dashboard,
}

impl Pane {
    pub const ALL: [Self; 4] = [Self::Mutants, Self::Source, Self::Logs, Self::Dashboard];
}

/// Returns the item of `all` after or before `current`, wrapping round at the ends.
pub fn neighbour<T: Copy + PartialEq>(all: &[T], current: T, direction: Direction) -> T {
    let position = all.iter().position(|&other| other == current).unwrap_or(0);
    all[(position + if direction == Direction::Forward { 1 } else { all.len() - 1 }) % all.len()]
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Areas {
    pub header: Rect,
    pub body: Rect,
    pub status: Rect,
    pub keys: Rect,
    /// The area of a hidden pane is empty.
    panes: [Rect; 4],
}

impl Areas {
    pub fn of(size: Size, focus: Pane, zoomed: bool) -> Self {
        let rows = [Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1), Constraint::Length(1)];
        let [header, body, status, keys] = Layout::vertical(rows).areas(Rect::from((Position::ORIGIN, size)));
        let mut panes = [Rect::ZERO; 4];
        if zoomed || size.width < 60 || size.height < 16 {
            panes[focus as usize] = body;
        } else {
            let columns = [Constraint::Length((size.width / 5 * 2).clamp(28, 84)), Constraint::Fill(1)];
            let [left, right] = Layout::horizontal(columns).areas(body);
            let split = Layout::vertical([Constraint::Fill(1), Constraint::Length((body.height / 5 * 2).min(24))]);
            // On a small screen the logs are of use only if they get most of the room.
            let taller = Layout::vertical([Constraint::Fill(1), Constraint::Fill(2)]);
            let right_split = if focus == Pane::Logs && size.height < 32 { &taller } else { &split };
            let ([mutants, dashboard], [source, logs]) = (split.areas(left), right_split.areas(right));
            panes = [mutants, source, logs, dashboard];
        }
        Self { header, body, status, keys, panes }
    }

    pub fn pane(&self, pane: Pane) -> Rect {
        self.panes[pane as usize]
    }

    /// Returns the area inside the pane's border.
    pub fn inner(&self, pane: Pane) -> Rect {
        self.pane(pane).inner(Margin::new(1, 1))
    }

    pub fn visible(&self) -> impl Iterator<Item = Pane> {
        Pane::ALL.into_iter().filter(|&pane| !self.pane(pane).is_empty())
    }

    pub fn pane_at(&self, position: Position) -> Option<Pane> {
        Pane::ALL.into_iter().find(|&pane| self.pane(pane).contains(position))
    }
}

/// A cursor in a list of rows, and the part of the list that shows.
#[derive(Debug, Clone, Copy, Default)]
pub struct Scroll {
    pub cursor: usize,
    pub top: usize,
    /// The number of columns that are scrolled out on the left.
    pub left: usize,
}

impl Scroll {
    const SIDEWAYS_STEP: usize = 8;

    pub fn apply(&mut self, motion: Motion, rows: usize, height: usize) {
        let page = height.saturating_sub(1).max(1);
        match motion {
            Motion::Up => self.cursor = self.cursor.saturating_sub(1),
            Motion::Down => self.cursor += 1,
            Motion::PageUp => self.shift_up(page),
            Motion::PageDown => (self.cursor, self.top) = (self.cursor + page, self.top + page),
            Motion::Top => self.cursor = 0,
            Motion::Bottom => self.cursor = rows,
            Motion::Left => self.left = self.left.saturating_sub(Self::SIDEWAYS_STEP),
            Motion::Right => self.left += Self::SIDEWAYS_STEP,
        }
        self.fit(rows, height);
    }

    pub fn shift_up(&mut self, rows: usize) {
        (self.cursor, self.top) = (self.cursor.saturating_sub(rows), self.top.saturating_sub(rows));
    }

    /// Moves the view itself, as the mouse wheel does. The cursor stays in sight.
    pub fn scroll_wheel(&mut self, direction: Direction, rows: usize, height: usize) {
        self.top = match direction {
            Direction::Forward => (self.top + 3).min(rows.saturating_sub(height)),
            Direction::Backward => self.top.saturating_sub(3),
        };
        self.cursor = self.cursor.clamp(self.top, self.top + height.saturating_sub(1));
    }

    /// Puts the cursor on `row`. Scrolls that row a third of the way down, unless it already shows with room below.
    pub fn jump(&mut self, row: usize, height: usize) {
        if row < self.top + height.min(2) || row + height / 4 >= self.top + height {
            self.top = row.saturating_sub(height / 3);
        }
        self.cursor = row;
    }

    /// Keeps the cursor on a row, and in sight.
    pub fn fit(&mut self, rows: usize, height: usize) {
        self.cursor = self.cursor.min(rows.saturating_sub(1));
        if height > 0 {
            self.top =
                self.top.min(rows.saturating_sub(height)).clamp(self.cursor.saturating_sub(height - 1), self.cursor);
        }
    }
}
