//! Finds the tokens that differ between a hunk's old and new lines.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use similar::{Algorithm, DiffTag};

use crate::mutant::{Hunk, Source};

/// Larger hunks are shown without marks; comparing them would take longer than a frame.
const MAX_TOKENS: usize = 600;

/// A line, with the byte ranges in it that have changed.
#[derive(Debug, Clone, Default)]
pub struct MarkedLine {
    pub text: String,
    pub changed: Vec<Range<usize>>,
}

/// Returns the hunk's removed lines and its added lines, with the tokens that differ marked.
pub fn marked(source: &Source, hunk: &Hunk) -> (Vec<MarkedLine>, Vec<MarkedLine>) {
    let line = |text: &str| MarkedLine { text: text.trim_end().to_owned(), changed: Vec::new() };
    let mut removed: Vec<_> = hunk.removed.clone().map(|number| line(&source.text(source.line_span(number)))).collect();
    let mut added: Vec<_> = hunk.added.iter().map(|bytes| line(&source.decode(bytes))).collect();
    let (old, new) = (tokens(&removed), tokens(&added));
    if old.len().max(new.len()) <= MAX_TOKENS {
        let words = |lines: &[MarkedLine], tokens: &[(usize, Range<usize>)]| {
            tokens.iter().map(|(line, range)| lines[*line].text[range.clone()].to_owned()).collect::<Vec<_>>()
        };
        for change in similar::capture_diff_slices(Algorithm::Myers, &words(&removed, &old), &words(&added, &new)) {
            if change.tag() != DiffTag::Equal {
                mark(&mut removed, &old[change.old_range()]);
                mark(&mut added, &new[change.new_range()]);
            }
        }
    }
    (removed, added)
}

/// Returns the line index and the byte range of each token. It stops once there are more than [`MAX_TOKENS`].
fn tokens(lines: &[MarkedLine]) -> Vec<(usize, Range<usize>)> {
    static TOKEN: LazyLock<Regex> = crate::pattern!(r"[0-9A-Za-z_$']+|<<<?|>>>?|[<>=!]==?|&&|\|\||\S");
    let lines = lines.iter().enumerate();
    let all = lines.flat_map(|(number, line)| TOKEN.find_iter(&line.text).map(move |token| (number, token.range())));
    all.take(MAX_TOKENS + 1).collect()
}

/// Marks a run of tokens, with the spaces between them.
fn mark(lines: &mut [MarkedLine], tokens: &[(usize, Range<usize>)]) {
    for on_line in tokens.chunk_by(|left, right| left.0 == right.0) {
        lines[on_line[0].0].changed.push(on_line[0].1.start..on_line[on_line.len() - 1].1.end);
    }
}
