//! What several formats tell of one mutant.

use crate::campaign::Entry;
use crate::mutant::{Excuse, Source, Span, Verdict};

/// Why a survivor does not count.
pub fn excuse(entry: &Entry) -> Option<Excuse> {
    entry.excuse().filter(|_| entry.verdict() == Verdict::Survived)
}

/// The verdict, or for a survivor that does not count, `waived` or `equivalent`.
pub fn status(entry: &Entry) -> String {
    match excuse(entry) {
        Some(Excuse::Waived) => "waived".to_owned(),
        Some(Excuse::Equivalent) => "equivalent".to_owned(),
        None => entry.verdict().to_string(),
    }
}

/// The reason for the verdict, the diagnosis and the waiver, as far as there are any, each with a label.
pub fn remarks(entry: &Entry) -> Vec<(&'static str, String)> {
    let mut remarks = vec![match (entry.outcome(), &entry.last) {
        (Some(outcome), _) => ("Verdict", format!("{}: {} (seed {})", outcome.verdict, outcome.reason, outcome.seed)),
        (None, Some(last)) => ("Verdict", format!("pending; it was {} before its inputs changed", last.verdict)),
        (None, None) => ("Verdict", "pending".to_owned()),
    }];
    let printed = entry.outcome().and_then(|outcome| outcome.new_output.as_ref());
    remarks.extend(printed.map(|line| ("Printed", format!("`{line}`, which the baseline does not"))));
    let fix = entry.mutant.written.as_ref().and_then(|written| written.fix_comment.clone());
    remarks.extend(fix.filter(|fix| !fix.is_empty()).map(|fix| ("Fix", fix)));
    if let Some(diagnosis) = entry.diagnosis() {
        let finding = diagnosis.finding;
        remarks.push(("Why", format!("{finding} ({}): {}", diagnosis.advice(), diagnosis.explanation)));
        remarks.extend(diagnosis.proof.iter().filter(|proof| !proof.is_empty()).map(|proof| ("Prover", proof.clone())));
        let id = entry.mutant.id;
        remarks.extend(diagnosis.has_test.then(|| ("Test", format!("`bitmoth suggest {id} --from prover` prints it"))));
    }
    remarks.extend(entry.waiver.iter().map(|waiver| ("Waiver", waiver.reason.clone())));
    remarks
}

/// The [`remarks`], one to a line.
pub fn account(entry: &Entry) -> String {
    remarks(entry).iter().map(|(label, text)| format!("{label}: {text}")).collect::<Vec<_>>().join("\n")
}

/// The line and the column of `offset`, both from 1. Columns count UTF-16 units, as editors and browsers do.
pub fn position(source: &Source, offset: u32) -> (u32, usize) {
    let line = source.line_of(offset);
    let before = source.text(Span { start: source.line_span(line).start, end: offset });
    if before.ends_with('\n') { (line + 1, 1) } else { (line, before.encode_utf16().count() + 1) }
}
