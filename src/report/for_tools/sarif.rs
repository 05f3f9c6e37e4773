//! SARIF 2.1.0: a result for each missed mutant, under the rule of its type.

use std::io::{self, Write};
use std::path::Path;

use indexmap::IndexSet;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

use crate::campaign::MutantStatus;
use crate::config;
use crate::mutant::{Mutant, Verdict};
use crate::report::{Report, facts, mutant_text};
use crate::tools::text::{counted, into_plain};

pub fn write(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let (entries, rate, root) = (&report.status.entries, report.rate(), &report.project.config.root);
    // Code scanning looks for files from the top of the repository.
    let folder = config::git_top(root).and_then(|top| root.strip_prefix(top).ok()).unwrap_or(Path::new(""));
    let mut rules = IndexSet::new();
    let results = entries.iter().filter(|entry| entry.is_missed()).map(|entry| {
        let id = Some(&*entry.mutant.kind).filter(|kind| !kind.is_empty()).unwrap_or("mutant");
        result(entry, id, rules.insert_full(id).0, folder)
    });
    let results: Vec<_> = results.collect();

    let errors = entries.iter().filter(|entry| entry.verdict() == Verdict::Error).map(|entry| {
        json!({"level": "error", "message": message(mutant_text::remarks_text(entry)), "locations": [location(&entry.mutant, folder)]})
    });
    let pending = (rate.tally.pending > 0).then(|| {
        json!({"level": "error", "message": message(format!("No verdict holds for {}.", counted(rate.tally.pending, "mutant")))})
    });
    let notifications: Vec<_> = errors.chain(pending).collect();
    let mut run = json!({
        "tool": {"driver": {
            "name": "bitmoth",
            "version": env!("CARGO_PKG_VERSION"),
            "rules": rules.into_iter().map(rule).collect::<Vec<_>>(),
        }},
        "invocations": [{"executionSuccessful": notifications.is_empty(), "toolExecutionNotifications": notifications}],
        "columnKind": "utf16CodeUnits",
        "properties": {"summary": rate, "measured": facts::json(report)},
    });
    run["results"] = results.into();
    let mut log = json!({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0"});
    log["runs"] = vec![run].into();
    serde_json::to_writer(&mut *out, &log)?;
    writeln!(out)
}

fn rule(kind: &str) -> Value {
    json!({
        "id": kind,
        "shortDescription": message(format!("The tests miss a bug of the type {kind}")),
        "fullDescription": {"text": "Every test still passed with this change to the design."},
        "help": {"text": "`bitmoth show ID` says why. Add a check or stimulus, or record with `bitmoth waive ID` that none is needed."},
        "defaultConfiguration": {"level": "warning"},
    })
}

fn result(entry: &MutantStatus, rule: &str, rule_index: usize, folder: &Path) -> Value {
    let mutant = &entry.mutant;
    json!({
        "ruleId": rule,
        "ruleIndex": rule_index,
        "level": "warning",
        "message": message(format!("The tests miss mutant {}: {}\n{}", mutant.id, mutant.summary(), mutant_text::remarks_text(entry))),
        "locations": [location(mutant, folder)],
        "partialFingerprints": {"bitmothId/v1": mutant.id},
        "properties": {
            "mutated_code": mutant.mutated_code(),
            "diagnosis": entry.diagnosis().map(|diagnosis| diagnosis.finding),
            "cause": entry.diagnosis().map(|diagnosis| &diagnosis.cause),
        },
    })
}

/// Builds a SARIF message, escaped so that `{0}` is not read as a placeholder, nor `[text](1)` as a link.
fn message(text: String) -> Value {
    json!({"text": into_plain(text).replace('{', "{{").replace('}', "}}").replace("](", "] (")})
}

fn location(mutant: &Mutant, folder: &Path) -> Value {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    let path = folder.join(mutant.source.path());
    let uri = percent_encode(path.as_os_str().as_encoded_bytes(), RESERVED).to_string();
    let mut place = json!({"artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"}});
    if let Some(span) = mutant.span() {
        let (start, end) =
            (mutant_text::position(&mutant.source, span.start), mutant_text::position(&mutant.source, span.end));
        place["region"] = json!({
            "startLine": start.0,
            "startColumn": start.1,
            "endLine": end.0,
            "endColumn": end.1,
            "snippet": {"text": mutant.source.text(span)},
        });
    }
    json!({"physicalLocation": place})
}
