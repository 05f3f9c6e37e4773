//! A tool's output, held for the screen: bounded, and cheap to add to.

use std::sync::LazyLock;
use std::time::Duration;

use ansi_to_tui::IntoText;
use ratatui::style::{Color, Style};
use ratatui::text::Line;
use regex::{Captures, Regex};

use super::layout::Scroll;
use crate::mutant::Digest;
use crate::tools::text;
use crate::tui::text::find_around;

/// A longer line is cut off at this length.
const MAX_LINE_BYTES: usize = 4096;

#[derive(Debug, Clone, Default)]
pub struct Log {
    bytes: Vec<u8>,
    /// Where each line but the first starts.
    breaks: Vec<u32>,
    /// The number of lines that have been dropped from the start.
    pub dropped: usize,
    /// Where the pane opens. With `None` it opens at the end.
    pub opens_at: Option<Scroll>,
}

impl Log {
    pub fn of(bytes: &[u8]) -> Self {
        let mut log = Self::default();
        log.append(bytes, 16 << 20);
        log
    }

    /// Adds `bytes`. When the log exceeds `capacity`, its older half is dropped.
    pub fn append(&mut self, bytes: &[u8], capacity: usize) {
        let from = self.bytes.len();
        self.bytes.extend_from_slice(bytes);
        self.breaks.extend(memchr::memchr_iter(b'\n', bytes).map(|at| (from + at + 1) as u32));
        if self.bytes.len() > capacity {
            let excess = self.bytes.len() - capacity / 2;
            let lines = self.breaks.partition_point(|&start| (start as usize) <= excess);
            self.bytes.drain(..excess);
            self.breaks.drain(..lines);
            self.breaks.iter_mut().for_each(|start| *start -= excess as u32);
            self.dropped += lines;
        }
    }

    pub fn len(&self) -> usize {
        self.breaks.len() + usize::from(self.breaks.last().map_or(0, |&start| start as usize) < self.bytes.len())
    }

    fn start(&self, index: usize) -> usize {
        let Some(previous) = index.checked_sub(1) else { return 0 };
        self.breaks.get(previous).map_or(self.bytes.len(), |&start| start as usize)
    }

    /// Returns a line as a terminal would show it, where a carriage return starts the line again.
    fn raw(&self, index: usize) -> &[u8] {
        let line = self.bytes[self.start(index)..self.start(index + 1)].trim_ascii_end();
        let line = &line[memchr::memrchr(b'\r', line).map_or(0, |at| at + 1)..];
        &line[..line.len().min(MAX_LINE_BYTES)]
    }

    pub fn plain(&self, index: usize) -> String {
        text::plain(self.raw(index))
    }

    /// Returns a line with the tool's own colours, including a colour that an earlier line left on.
    pub fn coloured(&self, index: usize) -> Line<'static> {
        static ESCAPE: LazyLock<Regex> = crate::pattern!(
            r"(\x1b\[[\d;]{0,40}m)|\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)?|[\x00-\x08\x0b-\x1f\x7f\u{80}-\u{9f}]"
        );
        let start = self.start(index);
        let before = &self.bytes[start.saturating_sub(1024)..start];
        let last_escape = memchr::memrchr(0x1b, before).map(|at| String::from_utf8_lossy(&before[at..]));
        let carried =
            last_escape.as_deref().and_then(|text| Some(ESCAPE.captures(text)?.get(1)?.as_str())).unwrap_or_default();
        let line = format!("{carried}{}", String::from_utf8_lossy(self.raw(index)));
        let only_colours = ESCAPE
            .replace_all(&line, |found: &Captures<'_>| found.get(1).map_or("", |colour| colour.as_str()).to_owned());
        let mut line =
            only_colours.as_bytes().into_text().ok().and_then(|text| text.lines.into_iter().next()).unwrap_or_default();
        // To a tool, "reset" means the terminal's colours; here it has to mean the theme's.
        for span in &mut line.spans {
            let own = |colour: Option<Color>| colour.filter(|&colour| colour != Color::Reset);
            let modifiers = Style::new().add_modifier(span.style.add_modifier);
            span.style = Style { fg: own(span.style.fg), bg: own(span.style.bg), ..modifiers };
        }
        line
    }

    /// Returns the nearest line after or before `from` that matches `needle`, wrapping round at the ends.
    pub fn find(&self, needle: &regex::bytes::Regex, from: usize, forward: bool) -> Option<usize> {
        let offset = find_around(needle, &self.bytes, self.start(from)..self.start(from + 1), forward)?;
        Some(self.breaks.partition_point(|&start| start as usize <= offset))
    }
}

/// Returns the differences between two logs as a unified diff.
pub fn diff(baseline: &[u8], mutant: &[u8]) -> Log {
    let (baseline, mutant) = (text::plain(baseline), text::plain(mutant));
    let diff = similar::TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(&baseline, &mutant);
    Log::of(diff.unified_diff().missing_newline_hint(false).to_string().as_bytes())
}

#[derive(Debug, Default)]
pub struct LogView {
    pub scroll: Scroll,
    /// Whether the cursor stays on its line. Otherwise it follows the end of the log.
    pub pinned: bool,
    pub search: Option<regex::bytes::Regex>,
    /// A digest that identifies the log shown last, and the number of lines which that log had dropped.
    pub showing: Option<(Digest, usize)>,
}
