//! Puts text from files and tools on the screen: no control code gets through, and nothing spills out of its row.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const TAB_WIDTH: usize = 4;

pub type Lines = Vec<Line<'static>>;

/// Writes one row from left to right.
pub struct Pen<'b> {
    buffer: &'b mut Buffer,
    row: Rect,
    /// The number of columns to skip before the visible row begins.
    hidden: usize,
    /// The number of columns written or skipped so far.
    column: usize,
}

impl<'b> Pen<'b> {
    /// Creates a pen for the `index`th row of `area`. The pen writes nothing outside the area.
    pub fn new(buffer: &'b mut Buffer, area: Rect, index: usize) -> Self {
        let row = area.intersection(buffer.area).rows().nth(index).unwrap_or_default();
        Self { buffer, row, hidden: 0, column: 0 }
    }

    /// Returns a pen for the rest of the row, scrolled sideways by `hidden` columns. Tab stops start here.
    pub fn rest(self, hidden: usize) -> Self {
        let used = (self.column - self.hidden.min(self.column)).min(self.row.width.into()) as u16;
        Self { row: Rect { x: self.row.x + used, width: self.row.width - used, ..self.row }, hidden, column: 0, ..self }
    }

    /// Lays `style` over the whole row.
    pub fn tint(&mut self, style: Style) -> &mut Self {
        self.buffer.set_style(self.row, style);
        self
    }

    pub fn write(&mut self, text: &str, style: Style) -> &mut Self {
        self.write_styled(text, |_| style)
    }

    pub fn line(&mut self, line: &Line<'_>) -> &mut Self {
        line.spans.iter().for_each(|span| _ = self.write(&span.content, line.style.patch(span.style)));
        self
    }

    /// Writes `text`, calling `style` with the byte offset of each visible letter. Text past the edge is not read.
    pub fn write_styled(&mut self, text: &str, style: impl Fn(usize) -> Style) -> &mut Self {
        let end = self.hidden + usize::from(self.row.width);
        for (offset, letter) in text.char_indices() {
            let (shown, width, repeats) = match letter {
                '\t' => (' ', 1, TAB_WIDTH - self.column % TAB_WIDTH),
                '\n' | '\r' => (' ', 1, 1),
                letter => letter.width().map_or(('�', 1, 1), |width| (letter, width, 1)),
            };
            // Terminals disagree about letters without width, and some of those reorder the row.
            for _ in (0..repeats).filter(|_| width > 0) {
                if self.column + width > end {
                    self.mark_cut(end);
                    return self;
                }
                if let Some(x) = self.column.checked_sub(self.hidden) {
                    self.buffer[(self.row.x + x as u16, self.row.y)].set_char(shown).set_style(style(offset));
                }
                self.column += width;
            }
        }
        self
    }

    fn mark_cut(&mut self, end: usize) {
        if self.row.width >= 2 {
            let (last, y) = (self.row.right() - 1, self.row.y);
            if self.buffer[(last - 1, y)].symbol().width() > 1 {
                self.buffer[(last - 1, y)].set_char(' ');
            }
            self.buffer[(last, y)].set_char('…');
        }
        self.column = end;
    }
}

/// Draws `lines` down `area`.
pub fn put_lines<'l>(buffer: &mut Buffer, area: Rect, lines: impl IntoIterator<Item = &'l Line<'l>>) {
    for (index, line) in lines.into_iter().take(area.height.into()).enumerate() {
        Pen::new(buffer, area, index).line(line);
    }
}

/// Wraps `text` into lines of at most `width` columns, between words where possible.
pub fn wrap(text: &str, width: usize, style: Style) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    for paragraph in text.lines() {
        let mut line = String::new();
        for word in paragraph.split_inclusive(' ') {
            if !line.is_empty() && line.width() + word.trim_end().width() > width {
                lines.push(std::mem::take(&mut line));
            }
            for letter in word.chars() {
                if letter != ' ' && line.width() >= width.max(1) {
                    lines.push(std::mem::take(&mut line));
                }
                line.push(letter);
            }
        }
        lines.push(line);
    }
    lines.into_iter().map(|line| Line::styled(line.trim_end().to_owned(), style)).collect()
}

/// Shortens `text` to at most `width` letters by cutting its start, since a path's end says more.
pub fn elide_start(text: &str, width: usize) -> String {
    match text.chars().count().checked_sub(width) {
        Some(excess @ 1..) => format!("…{}", text.chars().skip(excess + 1).collect::<String>()),
        _ => text.to_owned(),
    }
}

pub fn covers(ranges: &[Range<usize>], offset: usize) -> bool {
    ranges.get(ranges.partition_point(|range| range.end <= offset)).is_some_and(|range| range.start <= offset)
}

/// Returns a literal search for `text`, which ignores case unless `text` has a capital.
pub fn search_regex(text: &str) -> Option<regex::bytes::Regex> {
    let pattern = Some(regex::escape(text)).filter(|pattern| !pattern.is_empty())?;
    regex::bytes::RegexBuilder::new(&pattern)
        .unicode(!text.is_ascii())
        .case_insensitive(!text.contains(char::is_uppercase))
        .build()
        .ok()
}

/// Returns the ranges of `text` that match `needle`.
pub fn matches(needle: Option<&regex::bytes::Regex>, text: &str) -> Vec<Range<usize>> {
    needle.iter().flat_map(|needle| needle.find_iter(text.as_bytes())).take(500).map(|found| found.range()).collect()
}

/// Returns the offset of the nearest match after or before `around`, wrapping round at the ends.
pub fn find_around(needle: &regex::bytes::Regex, text: &[u8], around: Range<usize>, forward: bool) -> Option<usize> {
    let found = if forward {
        needle.find_at(text, around.end).or_else(|| needle.find(text))
    } else {
        needle.find_iter(&text[..around.start]).last().or_else(|| needle.find_iter(text).last())
    };
    found.map(|found| found.start())
}
