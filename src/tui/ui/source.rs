//! What the source pane shows: a file, the selected mutant's hunks, the cursor and the syntax colours.

use std::collections::HashMap;
use std::sync::Arc;

use regex::bytes::Regex;

use super::layout::Scroll;
use crate::mutant::{Hunk, Mutant, Source, Span};
use crate::report::highlight::{BLOCK_LINES, Colours};
use crate::tui::text;

/// What one row of the pane shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SourceRow {
    Line(u32),
    /// The position of a hunk, and the position of a line among the hunk's added lines.
    Added(usize, usize),
}

/// Rows are the file's lines, with each hunk's added lines after its removed ones.
#[derive(Debug, Default)]
pub struct SourceView {
    pub source: Option<Arc<Source>>,
    pub hunks: Vec<Hunk>,
    pub scroll: Scroll,
    pub search: Option<Regex>,
    /// The syntax colours of each block of lines. A block is empty while its colours are being computed.
    pub colours: HashMap<usize, Vec<Colours>>,
    /// The colours from before an edit, which are used until the new ones come.
    pub outdated: HashMap<usize, Vec<Colours>>,
    /// While the text is edited, the offsets of the caret and of the selection's other end.
    pub caret: Option<(u32, u32)>,
}

/// Returns an upper bound on the number of columns that `text` takes on the screen.
fn columns(text: &str) -> usize {
    unicode_width::UnicodeWidthStr::width(text) + 3 * text.matches('\t').count()
}

impl SourceView {
    /// Shows `source` without a diff.
    pub fn open(&mut self, source: &Arc<Source>) {
        let shown = self.source.replace(Arc::clone(source));
        if shown.as_ref().is_none_or(|shown| shown.digest() != source.digest()) {
            (self.colours, self.outdated) = Default::default();
        }
        if shown.is_none_or(|shown| shown.path() != source.path()) {
            self.scroll = Scroll::default();
        }
        self.hunks.clear();
    }

    /// Opens a text that may be an edit of the one that shows. The old colours stay until the new ones come.
    pub fn revise(&mut self, source: &Arc<Source>) {
        if self.source.as_ref().is_some_and(|shown| shown.path() == source.path() && shown.digest() != source.digest())
        {
            self.outdated.extend(self.colours.drain().filter(|(_, colours)| !colours.is_empty()));
            self.source = Some(Arc::clone(source));
        }
        self.open(source);
    }

    /// Shows a caret and a selection, or with `None` neither, and keeps the caret in sight.
    pub fn place_caret(&mut self, caret: Option<(u32, u32)>, width: usize, height: usize) {
        self.caret = caret;
        let (Some((offset, _)), Some(source)) = (caret, &self.source) else { return };
        let (line, room) = (source.line_of(offset), width.saturating_sub(self.gutter_width() + 2));
        let column = columns(&source.text(Span { end: offset, ..source.line_span(line) }));
        self.scroll.left = if column < room { 0 } else { self.scroll.left.clamp(column - room, column) };
        self.scroll.cursor = line as usize - 1;
        self.scroll.fit(self.rows(), height);
    }

    pub fn show(&mut self, mutant: &Mutant, width: usize, height: usize) {
        self.open(&mutant.source);
        self.hunks = mutant.hunks();
        if let Some(edit) = mutant.patch.edits().first() {
            let original = &mutant.source.bytes()[edit.span.range()];
            let same = original.iter().zip(&edit.text).take_while(|(old, new)| old == new).count();
            let line = mutant.source.line_of(edit.span.start + same as u32);
            self.go_to(line, height);
            if edit.text[same..].contains(&b'\n') {
                return self.scroll.left = 0;
            }
            // The change itself has to be in sight, however far right it is.
            let before = Span { end: edit.span.start + same as u32, ..mutant.source.line_span(line) };
            let start = columns(&mutant.source.text(before));
            let room = width.saturating_sub(self.gutter_width());
            let end = start + (original.len().max(edit.text.len()) - same).min(room * 2 / 3) + 2;
            self.scroll.left = end.saturating_sub(room).min(start);
        }
    }

    pub fn digits(&self) -> usize {
        self.source.as_ref().map_or(1, |source| source.line_count().max(1).ilog10() as usize + 1)
    }

    pub fn gutter_width(&self) -> usize {
        self.digits() + 7
    }

    pub fn rows(&self) -> usize {
        self.source.as_ref().map_or(0, |source| source.line_count() as usize)
            + self.hunks.iter().map(|hunk| hunk.added.len()).sum::<usize>()
    }

    pub fn row(&self, index: usize) -> SourceRow {
        let mut added = 0;
        for (position, hunk) in self.hunks.iter().enumerate() {
            match index.checked_sub(hunk.removed.end as usize - 1 + added) {
                None => break,
                Some(within) if within < hunk.added.len() => return SourceRow::Added(position, within),
                Some(_) => added += hunk.added.len(),
            }
        }
        SourceRow::Line((index - added) as u32 + 1)
    }

    fn line_at(&self, index: usize) -> u32 {
        match self.row(index) {
            SourceRow::Line(line) => line,
            SourceRow::Added(hunk, _) => self.hunks[hunk].removed.start,
        }
    }

    /// Returns the line that the cursor is on.
    pub fn line(&self) -> u32 {
        self.line_at(self.scroll.cursor)
    }

    pub fn go_to(&mut self, line: u32, height: usize) {
        let added: usize = self.hunks.iter().filter(|hunk| hunk.removed.end <= line).map(|hunk| hunk.added.len()).sum();
        self.scroll.jump((line.saturating_sub(1) as usize + added).min(self.rows().saturating_sub(1)), height);
    }

    /// Moves to `line` of the mutated file.
    pub fn go_to_mutated(&mut self, line: u32, height: usize) {
        let is_removed =
            |row| matches!(row, SourceRow::Line(line) if self.hunks.iter().any(|hunk| hunk.removed.contains(&line)));
        let row = (0..self.rows()).filter(|&index| !is_removed(self.row(index))).nth(line.saturating_sub(1) as usize);
        self.scroll.jump(row.unwrap_or(self.rows().saturating_sub(1)), height);
    }

    /// Moves to the next or the previous match, and returns whether there is one.
    pub fn find(&mut self, forward: bool, height: usize) -> bool {
        let (Some(source), Some(needle)) = (&self.source, &self.search) else { return false };
        let found = text::find_around(needle, source.bytes(), source.line_span(self.line()).range(), forward);
        found.map(|offset| source.line_of(offset as u32)).inspect(|&line| self.go_to(line, height)).is_some()
    }

    /// Returns the visible blocks that have no colours yet, and marks them as being computed.
    pub fn missing_blocks(&mut self, height: usize) -> Vec<usize> {
        let block_at = |row| (self.line_at(row) as usize - 1) / BLOCK_LINES;
        let mut missing: Vec<_> = (block_at(self.scroll.top)..=block_at(self.scroll.top + height)).collect();
        missing.retain(|block| !self.colours.contains_key(block));
        self.colours.extend(missing.iter().map(|&block| (block, Vec::new())));
        missing
    }
}
