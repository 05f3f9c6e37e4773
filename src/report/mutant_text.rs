//! The text about one mutant that several report formats share.

use crate::campaign::{Filter, MutantStatus};
use crate::mutant::{AuditResult, Exemption, Source, Span, Verdict};

/// Returns a predicate for the survivors that `exemption` takes out of the kill rate.
pub fn is_exempt(exemption: Exemption) -> impl Fn(&MutantStatus) -> bool {
    move |entry| entry.verdict() == Verdict::Survived && entry.exemption() == Some(exemption)
}

/// Returns the verdict, or `waived` or `equivalent` for a survivor that does not count, or `inconclusive`.
pub fn verdict_label(entry: &MutantStatus) -> String {
    match entry.exemption().filter(|_| entry.verdict() == Verdict::Survived) {
        Some(Exemption::Waived) => "waived".to_owned(),
        Some(Exemption::Equivalent) => "equivalent".to_owned(),
        None if entry.is_inconclusive() => "inconclusive".to_owned(),
        None => entry.verdict().to_string(),
    }
}

/// Returns labelled remarks on the verdict, and on the diagnosis and the waiver if the mutant has them.
pub fn remarks(entry: &MutantStatus) -> Vec<(&'static str, String)> {
    let verdict = match (entry.judgement(), &entry.last) {
        (Some(judgement), _) if crate::boogie::is_source(entry.mutant.source.path()) => {
            format!("{}: {}", judgement.verdict(), judgement.reason())
        }
        (Some(judgement), _) => format!("{}: {} (seed {})", judgement.verdict(), judgement.reason(), judgement.seed),
        (None, Some(last)) => format!("pending; it was {} before its inputs changed", last.verdict()),
        (None, None) => "pending".to_owned(),
    };
    let mut remarks = vec![("Verdict", verdict)];
    let programs: Vec<_> = entry.judgement().iter().flat_map(|last| &last.programs).map(ToString::to_string).collect();
    remarks.extend((!programs.is_empty()).then(|| ("Ran", programs.join(", "))));
    remarks.extend(entry.judgement().and_then(|judgement| judgement.audit).map(|result| match result {
        AuditResult::Agreed => ("Audit", "a plain replay agrees".to_owned()),
        AuditResult::Disagreed => ("Audit", "plain replays have replaced the earlier verdict".to_owned()),
    }));
    let printed = entry.judgement().into_iter().flat_map(|last| last.new_output.iter().chain(&last.more_new_output));
    remarks.extend(printed.map(|line| ("Printed", format!("`{line}`, which the baseline does not"))));
    let fix = entry.mutant.authored.as_ref().and_then(|authored| authored.fix_comment.clone());
    remarks.extend(fix.filter(|fix| !fix.is_empty()).map(|fix| ("Fix", fix)));
    if let Some(diagnosis) = entry.diagnosis() {
        let finding = diagnosis.finding;
        remarks.push(("Why", format!("{finding} ({}): {}", diagnosis.advice(), diagnosis.explanation)));
        remarks.extend(diagnosis.proof.iter().filter(|proof| !proof.is_empty()).map(|proof| ("Prover", proof.clone())));
        let id = entry.mutant.id;
        remarks.extend(diagnosis.has_test.then(|| ("Test", format!("`bitmoth suggest {id} --from prover` prints it"))));
    }
    remarks.extend(waiver(entry).map(|text| ("Waiver", text)));
    remarks
}

/// Describes the mutant's waiver, or the rule that covers it if it has survived.
pub fn waiver(entry: &MutantStatus) -> Option<String> {
    let rule = entry.rule.as_ref().filter(|_| entry.last_verdict() == Verdict::Survived);
    let by_rule =
        rule.map(|rule| format!("{}, by the rule {}", rule.decision, Filter::of_rule(rule).flags().join(" ")));
    entry.outgrown_waiver().or(entry.waiver.as_ref().map(|waiver| waiver.decision.to_string())).or(by_rule)
}

/// Splits one of our sentences, which quote code between backticks. Each part comes with whether it is code. A macro's
/// name may leave the backticks unpaired, and then all is plain text.
pub fn prose_parts(text: &str) -> Vec<(&str, bool)> {
    if text.contains("``") || !text.matches('`').count().is_multiple_of(2) {
        return vec![(text, false)];
    }
    text.split('`').zip([false, true].into_iter().cycle()).collect()
}

/// Returns the [`remarks`], one to a line.
pub fn remarks_text(entry: &MutantStatus) -> String {
    remarks(entry).iter().map(|(label, text)| format!("{label}: {text}")).collect::<Vec<_>>().join("\n")
}

/// Returns the line and the column of `offset`, both from 1. Columns count UTF-16 units, as in editors and browsers.
pub fn position(source: &Source, offset: u32) -> (u32, usize) {
    let line = source.line_of(offset);
    let before = source.text(Span { start: source.line_span(line).start, end: offset });
    if before.ends_with('\n') { (line + 1, 1) } else { (line, before.encode_utf16().count() + 1) }
}
