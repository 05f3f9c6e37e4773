//! Typing in the source pane. The text area keeps the text and the cursor, and the pane draws them.

use std::sync::Arc;

use crossterm::event::{Event, MouseButton, MouseEventKind};
use ratatui::layout::Position;
use ratatui_textarea::{CursorMove, TextArea};

use super::State;
use crate::engine::play::Command;
use crate::mutant::Source;
use crate::play::Action;
use crate::tools::text::plain;
use crate::tui::keys::name_of;
use crate::tui::tab::Tab;
use crate::tui::ui::layout::Pane;

fn text_of(editor: &TextArea<'_>) -> String {
    editor.lines().iter().flat_map(|line| [line, "\n"]).collect()
}

fn jump(editor: &mut TextArea<'_>, row: usize, column: usize) {
    let narrow = |number: usize| u16::try_from(number).unwrap_or(u16::MAX);
    editor.move_cursor(CursorMove::Jump(narrow(row), narrow(column)));
}

impl State {
    /// Starts to edit `text`, at the start of the code on the cursor's line.
    pub(super) fn open_editor(&mut self, text: &str) {
        let (mut editor, row) = (TextArea::from(text.lines()), self.ui.source.line() as usize - 1);
        editor.set_max_histories(10_000);
        jump(&mut editor, row, text.lines().nth(row).map_or(0, |line| line.len() - line.trim_start().len()));
        (self.editor, self.ui.focus) = (Some(editor), Pane::Source);
    }

    /// Returns the file as it is being typed, with the offsets of the caret and of the selection's other end.
    pub(super) fn typed(&self) -> Option<(Arc<Source>, (u32, u32))> {
        let editor = self.editor.as_ref()?;
        let source = Source::new(self.target.file_name(), text_of(editor).into_bytes());
        let offset = |(row, column): (usize, usize)| {
            source.line_span(row as u32 + 1).start
                + editor.lines()[row].chars().take(column).map(char::len_utf8).sum::<usize>() as u32
        };
        let caret = offset((editor.cursor().0, editor.cursor().1));
        let ends = editor.selection_range().into_iter().flat_map(|(from, to)| [offset(from), offset(to)]);
        let anchor = ends.into_iter().find(|&end| end != caret).unwrap_or(caret);
        Some((Arc::new(source), (caret, anchor)))
    }

    /// Gives `event` to the editor, if one is open. Returns whether the editor consumed it.
    pub(super) fn type_in(&mut self, event: &Event) -> bool {
        let (page, area, view) = (self.ui.height(Pane::Source), self.ui.areas.inner(Pane::Source), &self.ui.source);
        let Some(editor) = &mut self.editor else { return false };
        let (row, column, before) = (editor.cursor().0, editor.cursor().1, text_of(editor));
        match event {
            Event::Paste(text) => {
                _ = editor.insert_str(plain(text.replace("\r\n", "\n").replace('\r', "\n").as_bytes()))
            }
            Event::Mouse(mouse) if area.contains(Position::new(mouse.column, mouse.row)) => match mouse.kind {
                MouseEventKind::ScrollUp => jump(editor, row.saturating_sub(3), column),
                MouseEventKind::ScrollDown => jump(editor, row + 3, column),
                MouseEventKind::Down(MouseButton::Left) => {
                    let column =
                        (usize::from(mouse.column - area.x) + view.scroll.left).saturating_sub(view.gutter_width());
                    editor.cancel_selection();
                    jump(editor, view.scroll.top + usize::from(mouse.row - area.y), column);
                }
                _ => {}
            },
            // The log and the task can be scrolled meanwhile.
            Event::Mouse(mouse) => return !matches!(mouse.kind, MouseEventKind::ScrollUp | MouseEventKind::ScrollDown),
            Event::Key(key) => match name_of(*key).as_str() {
                "esc" | "^s" => self.finish_edit(before.clone()),
                "^g" => {
                    self.editor = None;
                    self.send(Command::Draft(None));
                }
                "^z" => _ = editor.undo(),
                "^v" => _ = editor.paste(),
                "^c" if !editor.is_selecting() => {
                    self.ui.info("esc finishes the edit and ^g discards it; then q quits")
                }
                "pgup" => jump(editor, row.saturating_sub(page), column),
                "pgdn" => jump(editor, row + page, column),
                "enter" => {
                    let indent: String =
                        editor.lines()[row].chars().take(column).take_while(|letter| letter.is_whitespace()).collect();
                    editor.insert_str(format!("\n{indent}"));
                }
                // Ctrl-U deletes as in a shell.
                "^u" => _ = editor.delete_line_by_head(),
                _ => _ = editor.input(*key),
            },
            _ => {}
        }
        if let Some(text) = self.editor.as_ref().map(text_of).filter(|text| *text != before) {
            self.send(Command::Draft(Some((self.target, text))));
        }
        true
    }

    fn finish_edit(&mut self, text: String) {
        self.editor = None;
        match Action::between(self.target, self.text(self.target), &text) {
            Some(action) => {
                self.unconfirmed[self.target as usize] = Some(text);
                self.take(action);
            }
            None => {
                self.send(Command::Draft(None));
                self.ui.info("nothing has changed, so that was no step");
            }
        }
    }
}
