//! Shows a patch as whole changed lines, and as a unified diff.

use std::ops::Range;

use super::{Edit, Patch, splice};
use crate::mutant::source::Source;

const CONTEXT: u32 = 3;

/// A hunk replaces whole lines of the original.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hunk {
    /// Lines are numbered from 1.
    pub removed: Range<u32>,
    /// Each line has its line end.
    pub added: Vec<Vec<u8>>,
}

pub fn hunks(source: &Source, patch: &Patch) -> Vec<Hunk> {
    // The line of `end` itself counts, since an edit that takes a line end joins two lines.
    let last_line = |edit: &Edit| source.line_of(edit.span.end);
    patch
        .edits()
        .chunk_by(|earlier, later| source.line_of(later.span.start) <= last_line(earlier))
        .filter_map(|edits| {
            let mut removed = source.line_of(edits.first()?.span.start)..last_line(edits.last()?) + 1;
            let within = source.line_span(removed.start).to(source.line_span(removed.end - 1));
            let mutated = splice(source.bytes(), within, edits);
            let mut added: &[&[u8]] = &mutated.split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>();
            let original = |line| &source.bytes()[source.line_span(line).range()];
            while !removed.is_empty() && added.first() == Some(&original(removed.start)) {
                removed.start += 1;
                added = &added[1..];
            }
            while !removed.is_empty() && added.last() == Some(&original(removed.end - 1)) {
                removed.end -= 1;
                added = &added[..added.len() - 1];
            }
            Some(Hunk { removed, added: added.iter().map(|line| line.to_vec()).collect() })
        })
        .collect()
}

/// Returns a diff for `patch -p1`, run in the design root.
pub fn unified_diff(source: &Source, patch: &Patch) -> Vec<u8> {
    // `patch` takes a name with spaces only when a tab ends it.
    let tab = if source.path().contains(' ') { "\t" } else { "" };
    let mut diff = format!("--- a/{0}{tab}\n+++ b/{0}{tab}\n", source.path()).into_bytes();
    let mut shift = 0i64;
    for group in
        hunks(source, patch).chunk_by(|earlier, later| later.removed.start <= earlier.removed.end + 2 * CONTEXT)
    {
        let first = group[0].removed.start.saturating_sub(CONTEXT).max(1);
        let end = (group[group.len() - 1].removed.end + CONTEXT).min(source.line_count() + 1);
        let growth: i64 = group.iter().map(|hunk| hunk.added.len() as i64 - hunk.removed.len() as i64).sum();
        let (count, moved) = (i64::from(end - first), i64::from(first) + shift);
        diff.extend(format!("@@ -{first},{count} +{moved},{} @@\n", count + growth).bytes());
        shift += growth;

        let copy = |diff: &mut Vec<u8>, sign, lines: Range<u32>| {
            lines.for_each(|line| push_line(diff, sign, &source.bytes()[source.line_span(line).range()]));
        };
        let mut next = first;
        for hunk in group {
            copy(&mut diff, b' ', next..hunk.removed.start);
            copy(&mut diff, b'-', hunk.removed.clone());
            hunk.added.iter().for_each(|line| push_line(&mut diff, b'+', line));
            next = hunk.removed.end;
        }
        copy(&mut diff, b' ', next..end);
    }
    diff
}

fn push_line(diff: &mut Vec<u8>, sign: u8, line: &[u8]) {
    diff.push(sign);
    diff.extend_from_slice(line);
    if !line.ends_with(b"\n") {
        diff.extend_from_slice(b"\n\\ No newline at end of file\n");
    }
}
