//! Text that records where each byte came from, so that a rewrite finds its site again when others are left out.

use crate::mutant::{Source, Span};

/// Identifies a byte wherever rewrites move it, by its offset in the original or in the text that one rewrite wrote.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Anchor {
    /// The serial number of the rewrite that wrote the byte, or `None` for a byte of the original.
    pub writer: Option<u32>,
    pub offset: u32,
}

impl Anchor {
    pub fn original(offset: u32) -> Self {
        Self { writer: None, offset }
    }

    /// Returns the byte's line in the original, unless a rewrite wrote the byte.
    pub fn line(self, source: &Source) -> Option<u32> {
        self.writer.is_none().then(|| source.line_of(self.offset))
    }

    fn plus(self, bytes: u32) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }
}

#[derive(Debug, Default)]
pub struct Text {
    pub bytes: Vec<u8>,
    /// Each piece came from one place, and has the anchor of its first byte. Together the pieces cover the text.
    pieces: Vec<(Span, Anchor)>,
}

impl Text {
    pub fn original(file: &[u8], span: Span) -> Self {
        let mut text = Self::default();
        text.push(&file[span.range()], Anchor::original(span.start));
        text
    }

    fn push(&mut self, bytes: &[u8], anchor: Anchor) {
        self.pieces.push((Span::new(self.bytes.len(), self.bytes.len() + bytes.len()), anchor));
        self.bytes.extend_from_slice(bytes);
    }

    pub fn anchor(&self, offset: u32) -> Anchor {
        let (span, anchor) = self.pieces[self.pieces.partition_point(|(span, _)| span.end <= offset)];
        anchor.plus(offset - span.start)
    }

    pub fn find(&self, wanted: Anchor) -> Option<u32> {
        self.pieces.iter().filter(|(_, anchor)| anchor.writer == wanted.writer).find_map(|(span, anchor)| {
            Some(span.start + wanted.offset.checked_sub(anchor.offset)?).filter(|&offset| offset < span.end)
        })
    }

    pub fn at(&self, span: Span) -> &[u8] {
        &self.bytes[span.range()]
    }

    /// Returns the offset at which the blanks in front of `offset` start.
    pub fn blanks_before(&self, offset: u32) -> u32 {
        let blanks = self.bytes[..offset as usize].iter().rev().take_while(|byte| matches!(byte, b' ' | b'\t'));
        offset - blanks.count() as u32
    }

    /// Returns the line break and the indentation in front of `offset`, if only blanks precede `offset` on its line.
    pub fn line_break_before(&self, offset: u32) -> Option<Span> {
        let blanks = self.blanks_before(offset);
        let length = match self.bytes[..blanks as usize] {
            [.., b'\r', b'\n'] => 2,
            [.., b'\n'] => 1,
            _ => return None,
        };
        Some(Span { start: blanks - length, end: offset })
    }

    /// Returns the whitespace to put between the item at `offset` and a new neighbour, so that both are laid out alike.
    pub fn spacing(&self, offset: u32) -> &[u8] {
        self.line_break_before(offset).map_or(b" ", |span| self.at(span))
    }
}

/// Makes a new text from an old one, from front to back.
pub struct TextDraft<'t> {
    old: &'t Text,
    /// How many bytes of the old text have been kept or cut.
    consumed: u32,
    new: Text,
    /// The anchor of the next byte that is written.
    fresh: Anchor,
}

impl<'t> TextDraft<'t> {
    pub fn new(old: &'t Text, serial: u32) -> Self {
        Self { old, consumed: 0, new: Text::default(), fresh: Anchor { writer: Some(serial), offset: 0 } }
    }

    /// Keeps the old text up to `span`, and leaves `span` out.
    pub fn cut(&mut self, span: Span) -> &mut Self {
        self.insert_old(Span { start: self.consumed, end: span.start });
        self.consumed = span.end;
        self
    }

    /// Keeps the old text up to `offset`.
    pub fn keep(&mut self, offset: u32) -> &mut Self {
        self.cut(Span { start: offset, end: offset })
    }

    /// Adds a part of the old text that is cut elsewhere. Its bytes keep their anchors.
    pub fn insert_old(&mut self, wanted: Span) -> &mut Self {
        for (span, anchor) in &self.old.pieces {
            let shared = Span { start: span.start.max(wanted.start), end: span.end.min(wanted.end) };
            if shared.start < shared.end {
                self.new.push(self.old.at(shared), anchor.plus(shared.start - span.start));
            }
        }
        self
    }

    pub fn write(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.new.push(bytes.as_ref(), self.fresh);
        self.fresh = self.fresh.plus(bytes.as_ref().len() as u32);
        self
    }

    /// Puts `prefix` in front of the word at `word`. The word's start keeps its anchor, since a site may start there.
    pub fn prefix(&mut self, word: Span, prefix: &[u8]) -> &mut Self {
        let (first, old) = (Span { end: word.start + 1, ..word }, self.old);
        self.cut(first).new.push(&prefix[..1], old.anchor(word.start));
        self.write(&prefix[1..]).write(old.at(first))
    }

    /// Exchanges two parts that do not overlap.
    pub fn swap(&mut self, one: Span, other: Span) -> &mut Self {
        let (first, second) = (one.min(other), one.max(other));
        self.cut(first).insert_old(second).cut(second).insert_old(first)
    }

    /// Returns the text that has been built so far, and starts another.
    pub fn take(&mut self) -> Text {
        let mut text = std::mem::take(&mut self.new);
        text.bytes.shrink_to_fit();
        text
    }

    /// Keeps the rest of the old text, and returns the new text.
    pub fn finish(&mut self) -> Text {
        self.keep(self.old.bytes.len() as u32).take()
    }
}
