//! Places mutants by their text: imported snippets, a model's mutants, and the user's own in a file that has changed.

use std::sync::LazyLock;

use anyhow::Result;
use regex::bytes::Regex;

use crate::mutant::{Edit, Patch, Source, Span};

/// Replaces every occurrence of `original`, as Firefly does. Line ends match whichever kind the file has.
pub fn replace_all(source: &Source, original: &str, mutated: &str) -> Result<Patch, String> {
    patch(source, occurrences(source, original, mutated)?, mutated)
}

/// Replaces the one occurrence of `original`, or the one that still stands `between` these two lines.
pub fn replace_unique(
    source: &Source,
    original: &str,
    mutated: &str,
    between: Option<&(String, String)>,
) -> Result<Patch, String> {
    let mut found = occurrences(source, original, mutated)?;
    if found.len() > 1 {
        found.retain(|&span| Some(&neighbours(source, span)) == between);
    }
    if found.len() != 1 {
        return Err(format!("{} has changed, and has the original code in several places now", source.path()));
    }
    patch(source, found, mutated)
}

/// Returns the places `within` the source that differ from `text` only in white space.
pub fn find_ignoring_space(source: &Source, within: Span, text: &str) -> Vec<Span> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| crate::pattern::compile_bytes(r"(?-u)\w+|\S"));
    let (code, text) = (&source.bytes()[within.range()], source.encode(text));
    let (words, wanted): (Vec<_>, Vec<_>) =
        (WORD.find_iter(code).collect(), WORD.find_iter(&text).map(|word| word.as_bytes()).collect());
    let places = words
        .windows(wanted.len().max(1))
        .filter(|run| run.iter().map(|word| word.as_bytes()).eq(wanted.iter().copied()));
    // `= b` is not a part of `a <= b`.
    let splits_operator = |at: usize| {
        at > 0 && code.get(at - 1..=at).is_some_and(|pair| pair.iter().all(|sign| b"<>=!&|".contains(sign)))
    };
    let whole = places
        .map(|run| (run[0].start(), run[run.len() - 1].end()))
        .filter(|&(start, end)| !splits_operator(start) && !splits_operator(end));
    whole.map(|(start, end)| Span::new(within.start as usize + start, within.start as usize + end)).collect()
}

/// Indents a model's `text` for `span` as the source is. A line that differs only in spacing is left as in the source.
pub fn reindent(source: &Source, span: Span, text: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let (head, original) = (source.text(source.line_around(span.start)), source.text(span));
    let margin = &head[..indent(&head).min(head.trim_end().len())];
    let original = format!("{margin}{original}");
    let (old, new): (Vec<_>, Vec<_>) = (original.lines().collect(), text.trim().lines().collect());
    let [old_words, new_words] = [&old, &new]
        .map(|lines| lines.iter().map(|line| line.split_whitespace().collect::<Vec<_>>()).collect::<Vec<_>>());
    // The anchor holds the source's and the model's indentation of the last line that both have.
    let min_indent = new.iter().skip(1).filter(|line| !line.trim().is_empty()).map(|line| indent(line)).min();
    let (mut lines, mut anchor) = (Vec::new(), (margin, min_indent.unwrap_or(0)));
    for step in similar::capture_diff_slices(similar::Algorithm::Myers, &old_words, &new_words) {
        let (tag, ours, theirs) = step.as_tag_tuple();
        for (offset, at) in theirs.clone().enumerate() {
            let (new_line, depth) = (new[at], indent(new[at]));
            let old_line = (ours.len() == theirs.len()).then(|| old[ours.start + offset]);
            let old_line = old_line.filter(|line| !line.trim().is_empty());
            if let Some(old_line) = old_line.filter(|_| at > 0) {
                anchor = (&old_line[..indent(old_line)], depth);
            }
            lines.push(match old_line {
                Some(old_line) if tag == similar::DiffTag::Equal => old_line.to_owned(),
                _ if new_line.trim().is_empty() => String::new(),
                _ => {
                    let (deeper, shallower) = (depth.saturating_sub(anchor.1), anchor.1.saturating_sub(depth));
                    let margin = anchor.0.get(shallower..).unwrap_or_default();
                    format!("{margin}{}{}", " ".repeat(deeper), new_line.trim())
                }
            });
        }
    }
    lines.join("\n").trim().to_owned()
}

/// Drops the lines that `span` and its replacement `text` share at either end, if the rest is unique in the file.
pub fn trim_common_lines(source: &Source, span: Span, text: String) -> (Span, String) {
    let original = source.text(span);
    let (old, new): (Vec<_>, Vec<_>) = (original.lines().collect(), text.lines().collect());
    let max_shared = old.len().min(new.len()).saturating_sub(1);
    let head = old.iter().zip(&new).take(max_shared).take_while(|(old, new)| old == new).count();
    let tail =
        old.iter().rev().zip(new.iter().rev()).take(max_shared - head).take_while(|(old, new)| old == new).count();
    let [old, new] = [old, new].map(|lines| lines[head..lines.len() - tail].join("\n").trim().to_owned());
    match occurrences(source, &old, &new).as_deref() {
        Ok(&[only]) => (only, new),
        _ => (span, text),
    }
}

/// Returns the lines before and after `span`, trimmed.
pub fn neighbours(source: &Source, span: Span) -> (String, String) {
    let text = |line| if line == 0 { String::new() } else { source.text(source.line_span(line)).trim().to_owned() };
    (text(source.line_of(span.start) - 1), text(source.line_of(span.end) + 1))
}

fn occurrences(source: &Source, original: &str, mutated: &str) -> Result<Vec<Span>, String> {
    let original = original.replace("\r\n", "\n");
    if original.trim().is_empty() {
        return Err("the original code is empty".to_owned());
    }
    if original == mutated.replace("\r\n", "\n") {
        return Err("the mutated code is the same as the original".to_owned());
    }
    let escaped = |byte: &u8| if *byte == b'\n' { r"\r?\n".to_owned() } else { format!(r"\x{byte:02x}") };
    let pattern: String = source.encode(&original).iter().map(escaped).collect();
    let pattern = Regex::new(&format!("(?-u){pattern}")).map_err(|_| "the original code is too long".to_owned())?;
    let found: Vec<_> = pattern.find_iter(source.bytes()).map(|found| Span::new(found.start(), found.end())).collect();
    if found.is_empty() { Err(format!("the original code is not in {}", source.path())) } else { Ok(found) }
}

/// Puts `mutated` at each of the `spans`, with the line ends that the file has there.
pub fn patch(source: &Source, spans: Vec<Span>, mutated: &str) -> Result<Patch, String> {
    let unix = mutated.replace("\r\n", "\n");
    let edits = spans.into_iter().map(|span| {
        let is_dos = source.bytes()[source.line_around(span.start).range()].ends_with(b"\r\n");
        Edit::new(span, source.encode(&if is_dos { unix.replace('\n', "\r\n") } else { unix.clone() }))
    });
    Patch::new(edits.collect(), source.bytes().len()).ok_or_else(|| "the occurrences overlap".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzzed_snippets_are_placed() {
        let code = "  if (é) begin\r\n\t\u{a0}n <= n + 1; // ü\n\n  end\n";
        crate::fuzz::run(&[code], |bytes| {
            let (other, text) = (Source::new("a.v", bytes.to_vec()), String::from_utf8_lossy(bytes));
            for (source, text) in [(&Source::new("a.v", code.into()), &*text), (&other, code)] {
                let _ = replace_all(source, "n + 1", text);
                for span in
                    find_ignoring_space(source, Span::new(0, source.bytes().len()), "begin \u{a0}n <= n + 1; // ü end")
                {
                    trim_common_lines(source, span, reindent(source, span, text));
                }
            }
        });
    }

    #[test]
    fn a_models_text_takes_the_files_indentation_and_only_the_lines_that_change() {
        let source = Source::new("a.v", b"    // Count.\n    if (go) begin\n      n  <= n + 1;\n    end\n".to_vec());
        let span = Span::new(4, source.bytes().len() - 1);
        let text = reindent(&source, span, "// Count.\nif (go) begin\n  n <= n + 1;\n  m <= n;\nend");
        assert_eq!(text, "// Count.\n    if (go) begin\n      n  <= n + 1;\n      m <= n;\n    end");

        let text = reindent(&source, span, "// Count.\nif (go) begin\nn <= n - 1;\nend");
        let (span, text) = trim_common_lines(&source, span, text);
        assert_eq!((&*source.text(span), &*text), ("n  <= n + 1;", "n <= n - 1;"));
    }
}
