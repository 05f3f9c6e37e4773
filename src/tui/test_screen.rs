//! A tab without a terminal or an engine, for tests.

use std::time::Instant;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseEvent, MouseEventKind};
use ratatui::buffer::Buffer;
use ratatui::layout::{Rect, Size};

use super::colour_depth::ColourDepth;
use super::tab::{Outbox, Tab};
use super::theme::Themes;
use super::ui::Ui;
use super::ui::layout::Pane;
use super::{draw, update};

pub struct Screen<T: Tab> {
    pub state: T,
    pub now: Instant,
    /// What the tab has asked of its engine.
    pub commands: Vec<T::Command>,
}

impl<T: Tab> Screen<T> {
    pub fn of((width, height): (u16, u16), tab: impl FnOnce(Ui) -> T) -> Self {
        let ui = Ui::new(Themes::bundled(ColourDepth::Full).unwrap().current().clone(), Size { width, height });
        Self { state: tab(ui), now: Instant::now(), commands: Vec::new() }
    }

    pub fn on_event(&mut self, event: T::Event) {
        self.state.on_event(event, self.now);
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        for key in keys.chars() {
            let code = match key {
                '\n' => KeyCode::Enter,
                '\t' => KeyCode::Tab,
                '\x1b' => KeyCode::Esc,
                letter => KeyCode::Char(letter),
            };
            update::input(&mut self.state, Event::Key(KeyEvent::from(code)), self.now);
        }
        self.refresh();
        self
    }

    pub fn mouse(&mut self, kind: MouseEventKind, column: u16, row: u16) {
        let event = MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE };
        update::input(&mut self.state, Event::Mouse(event), self.now);
        self.refresh();
    }

    /// Does what the main loop would between two frames.
    pub fn refresh(&mut self) {
        update::refresh(&mut self.state);
        let Outbox { commands, jobs } = std::mem::take(self.state.outbox());
        self.commands.extend(commands);
        jobs.into_iter().for_each(|job| job()(&mut self.state));
        update::refresh(&mut self.state);
    }

    pub fn buffer(&mut self) -> Buffer {
        self.refresh();
        let mut buffer = Buffer::empty(Rect::new(0, 0, self.state.ui().size.width, self.state.ui().size.height));
        draw::screen(&self.state, &["Campaign", "Boogie", "Play"], &mut buffer);
        buffer
    }

    pub fn text_in(&mut self, area: Rect) -> String {
        let buffer = self.buffer();
        let text_of = |row: Rect| row.columns().map(|cell| buffer[(cell.x, cell.y)].symbol()).collect::<String>();
        area.rows().map(|row| format!("{}\n", text_of(row).trim_end())).collect()
    }

    pub fn pane(&mut self, pane: Pane) -> String {
        self.refresh();
        self.text_in(self.state.ui().areas.pane(pane))
    }

    pub fn text(&mut self) -> String {
        self.text_in(Rect::new(0, 0, self.state.ui().size.width, self.state.ui().size.height))
    }

    /// Returns the text of the cells that pass `test`.
    pub fn styled(&mut self, test: impl Fn(&ratatui::buffer::Cell) -> bool) -> String {
        self.buffer().content.iter().filter(|cell| test(cell)).map(|cell| cell.symbol()).collect()
    }
}
