//! A source file's bytes, with its lines and its encoding.

use std::borrow::Cow;

use super::id::Digest;
use super::span::Span;

/// A file as it was read. Text that is not UTF-8 is taken as Latin-1, which loses no byte.
#[derive(Debug)]
pub struct Source {
    path: String,
    bytes: Vec<u8>,
    line_starts: Vec<u32>,
    utf8: bool,
    digest: Digest,
}

impl Source {
    /// `path` is relative to the design root.
    pub fn new(path: impl Into<String>, bytes: Vec<u8>) -> Self {
        let after_newlines = memchr::memchr_iter(b'\n', &bytes).map(|at| at + 1).filter(|&start| start < bytes.len());
        let line_starts = std::iter::once(0).chain(after_newlines).map(|start| start as u32).collect();
        let utf8 = std::str::from_utf8(&bytes).is_ok();
        Self { path: path.into(), line_starts, utf8, digest: Digest::of(&bytes), bytes }
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn file_name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or(&self.path)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn digest(&self) -> Digest {
        self.digest
    }

    pub fn line_count(&self) -> u32 {
        self.line_starts.len() as u32
    }

    /// Returns the line that holds `offset`, counted from 1.
    pub fn line_of(&self, offset: u32) -> u32 {
        self.line_starts.partition_point(|&start| start <= offset) as u32
    }

    /// Returns the span of a line with its line end. Past the end of the file, the span is empty.
    pub fn line_span(&self, line: u32) -> Span {
        let start_of = |index: u32| self.line_starts.get(index as usize).copied().unwrap_or(self.bytes.len() as u32);
        Span { start: start_of(line.saturating_sub(1)), end: start_of(line) }
    }

    /// Returns the span of the line that holds `offset`.
    pub fn line_around(&self, offset: u32) -> Span {
        self.line_span(self.line_of(offset))
    }

    pub fn text(&self, span: Span) -> Cow<'_, str> {
        self.decode(self.bytes.get(span.range()).unwrap_or_default())
    }

    /// Reads `bytes` in this file's encoding.
    pub fn decode<'a>(&self, bytes: &'a [u8]) -> Cow<'a, str> {
        if self.utf8 { String::from_utf8_lossy(bytes) } else { encoding_rs::mem::decode_latin1(bytes) }
    }

    /// Writes `text` in this file's encoding.
    pub fn encode(&self, text: &str) -> Vec<u8> {
        if self.utf8 {
            text.as_bytes().to_vec()
        } else {
            text.chars().map(|letter| u8::try_from(letter).unwrap_or(b'?')).collect()
        }
    }
}
