//! The source, with the tab's marks in the gutter and the selected mutant as an inline diff.

use std::collections::HashMap;
use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use regex::bytes::Regex;

use crate::mutant::{Hunk, Mutant, Source};
use crate::report::highlight::{BLOCK_LINES, Colours, SyntaxClass};
use crate::report::inline_diff::MarkedLine;
use crate::report::{highlight, inline_diff};
use crate::tui::desk::Desk;
use crate::tui::layout::{Pane, Scroll};
use crate::tui::text::{self, Pen};
use crate::tui::theme::Theme;

/// What one row of the pane shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Row {
    Line(u32),
    /// A hunk's position, and which of its added lines.
    Added(usize, usize),
}

/// Rows are the file's lines, with each hunk's added lines after its removed ones.
#[derive(Debug, Default)]
pub struct View {
    pub source: Option<Arc<Source>>,
    hunks: Vec<Hunk>,
    pub scroll: Scroll,
    pub search: Option<Regex>,
    /// By block. One that has been asked for and has not come yet is empty.
    pub colours: HashMap<usize, Vec<Colours>>,
    /// Those of the text before an edit, which serve until the new ones come.
    outdated: HashMap<usize, Vec<Colours>>,
    /// While the text is edited: the caret's offset, and that of the selection's other end.
    caret: Option<(u32, u32)>,
}

/// At least as many as `text` takes on the screen.
fn columns(text: &str) -> usize {
    unicode_width::UnicodeWidthStr::width(text) + 3 * text.matches('\t').count()
}

impl View {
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

    /// As [`Self::open`], for a text that may be a slight change of the one that shows.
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
        let column = columns(&source.text(crate::mutant::Span { end: offset, ..source.line_span(line) }));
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
            let before = mutant
                .source
                .text(crate::mutant::Span { end: edit.span.start + same as u32, ..mutant.source.line_span(line) });
            let start = columns(&before);
            let room = width.saturating_sub(self.gutter_width());
            let end = start + (original.len().max(edit.text.len()) - same).min(room * 2 / 3) + 2;
            self.scroll.left = end.saturating_sub(room).min(start);
        }
    }

    fn digits(&self) -> usize {
        self.source.as_ref().map_or(1, |source| source.line_count().max(1).ilog10() as usize + 1)
    }

    pub fn gutter_width(&self) -> usize {
        self.digits() + 7
    }

    pub fn rows(&self) -> usize {
        self.source.as_ref().map_or(0, |source| source.line_count() as usize)
            + self.hunks.iter().map(|hunk| hunk.added.len()).sum::<usize>()
    }

    fn row(&self, index: usize) -> Row {
        let mut added = 0;
        for (position, hunk) in self.hunks.iter().enumerate() {
            match index.checked_sub(hunk.removed.end as usize - 1 + added) {
                None => break,
                Some(within) if within < hunk.added.len() => return Row::Added(position, within),
                Some(_) => added += hunk.added.len(),
            }
        }
        Row::Line((index - added) as u32 + 1)
    }

    fn line_at(&self, index: usize) -> u32 {
        match self.row(index) {
            Row::Line(line) => line,
            Row::Added(hunk, _) => self.hunks[hunk].removed.start,
        }
    }

    /// The line that the cursor is on.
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
            |row| matches!(row, Row::Line(line) if self.hunks.iter().any(|hunk| hunk.removed.contains(&line)));
        let row = (0..self.rows()).filter(|&index| !is_removed(self.row(index))).nth(line.saturating_sub(1) as usize);
        self.scroll.jump(row.unwrap_or(self.rows().saturating_sub(1)), height);
    }

    /// Moves to the next or the previous match, and says whether there is one.
    pub fn find(&mut self, forward: bool, height: usize) -> bool {
        let found = self.source.as_ref().zip(self.search.as_ref()).and_then(|(source, needle)| {
            super::find_around(needle, source.bytes(), source.line_span(self.line()).range(), forward)
                .map(|offset| source.line_of(offset as u32))
        });
        found.inspect(|&line| self.go_to(line, height)).is_some()
    }

    /// The blocks in sight that have no colours yet. They count as asked for from now on.
    pub fn missing_blocks(&mut self, height: usize) -> Vec<usize> {
        let block_at = |row| (self.line_at(row) as usize - 1) / BLOCK_LINES;
        let mut missing: Vec<_> = (block_at(self.scroll.top)..=block_at(self.scroll.top + height)).collect();
        missing.retain(|block| !self.colours.contains_key(block));
        self.colours.extend(missing.iter().map(|&block| (block, Vec::new())));
        missing
    }
}

/// `gutter` gives a line's mark, in up to three columns.
pub fn draw(desk: &Desk, note: &str, buffer: &mut Buffer, gutter: impl Fn(u32) -> Option<(String, Style)>) {
    let (theme, view) = (&desk.theme, &desk.source);
    let Some(source) = &view.source else {
        super::frame(desk, Pane::Source, &Line::styled("Source", theme.title), "", buffer);
        return;
    };
    let room = usize::from(desk.areas.inner(Pane::Source).width).saturating_sub(10);
    let title = Line::from(vec![
        Span::styled(text::ending(source.path(), room), theme.title),
        Span::styled(format!(":{}", view.line()), theme.faint),
    ]);
    let area = super::frame(desk, Pane::Source, &title, note, buffer);

    let mut diffs: HashMap<usize, (Vec<MarkedLine>, Vec<MarkedLine>)> = HashMap::new();
    // A caret can stand on trailing space, or on the line's end, which is drawn as one.
    let shown: fn(&str) -> &str = if view.caret.is_some() { |text| text } else { str::trim_end };
    let (digits, uncoloured) = (view.digits(), Colours::new());
    for (index, row) in (view.scroll.top..view.rows()).take(area.height.into()).enumerate() {
        let mut diff =
            |hunk: usize| diffs.entry(hunk).or_insert_with(|| inline_diff::marked(source, &view.hunks[hunk])).clone();
        let (line, marked, (sign, tint, word)) = match view.row(row) {
            Row::Added(hunk, within) => (
                None,
                diff(hunk).1.swap_remove(within),
                (Span::styled("+", theme.caught), theme.added, theme.added_word),
            ),
            Row::Line(line) => match view.hunks.iter().position(|hunk| hunk.removed.contains(&line)) {
                Some(hunk) => {
                    let marked = diff(hunk).0.swap_remove((line - view.hunks[hunk].removed.start) as usize);
                    (Some(line), marked, (Span::styled("-", theme.missed), theme.removed, theme.removed_word))
                }
                None => {
                    let whole = source.line_span(line);
                    let seen = crate::mutant::Span {
                        end: whole.end.min(whole.start + 4 * (view.scroll.left as u32 + u32::from(area.width))),
                        ..whole
                    };
                    (
                        Some(line),
                        MarkedLine { text: shown(&source.text(seen)).to_owned(), changed: Vec::new() },
                        (Span::raw(" "), Style::new(), Style::new()),
                    )
                }
            },
        };
        let has_cursor = row == view.scroll.cursor;
        let mut pen = Pen::new(buffer, area, index);
        pen.tint(if has_cursor && desk.focus == Pane::Source { theme.cursor.patch(tint) } else { tint });
        let (verdicts, style) = line.and_then(&gutter).unwrap_or_default();
        pen.write(if has_cursor && desk.focus == Pane::Source { "▌" } else { " " }, theme.accent);
        pen.write(
            &format!("{:>digits$} ", line.map(|line| line.to_string()).unwrap_or_default()),
            if has_cursor { theme.accent } else { theme.faint },
        );
        pen.write(&format!("{verdicts:3}"), style)
            .write(&sign.content, sign.style)
            .write(if view.scroll.left > 0 { "‹" } else { " " }, theme.faint);

        let colours = line.map(|line| line as usize - 1).and_then(|at| {
            [&view.colours, &view.outdated]
                .into_iter()
                .find_map(|blocks| blocks.get(&(at / BLOCK_LINES))?.get(at % BLOCK_LINES))
        });
        let (colours, start) = (colours.unwrap_or(&uncoloured), line.map_or(0, |line| source.line_span(line).start));
        let under_caret = |offset: usize| match (view.caret?, start + offset as u32) {
            ((caret, _), offset) if offset == caret => Some(Style::new().reversed()),
            ((caret, anchor), offset) => {
                (caret.min(anchor)..caret.max(anchor)).contains(&offset).then_some(theme.found)
            }
        };
        let found = text::matches(view.search.as_ref(), &marked.text);
        pen.rest(view.scroll.left).write_styled(&marked.text, |offset| {
            match (text::covers(&found, offset), text::covers(&marked.changed, offset)) {
                (true, _) if view.caret.is_none() => theme.found,
                (_, true) => word,
                (_, false) => under_caret(offset).unwrap_or_else(|| style_at(colours, offset, theme)),
            }
        });
    }
}

fn style_at(colours: &Colours, offset: usize, theme: &Theme) -> Style {
    match highlight::class_at(colours, offset) {
        Some(SyntaxClass::Keyword) => theme.keyword,
        Some(SyntaxClass::Type) => theme.data_type,
        Some(SyntaxClass::Number) => theme.number,
        Some(SyntaxClass::String) => theme.string,
        Some(SyntaxClass::Comment) => theme.comment,
        Some(SyntaxClass::Function) => theme.function,
        None => Style::new(),
    }
}
