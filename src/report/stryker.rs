//! The JSON that Stryker's dashboard and viewer read. Their mutation score comes out as the kill rate.

use std::borrow::Cow;
use std::io::{self, Write};

use anyhow::Result;
use indexmap::IndexMap;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::{Report, facts, mutant_text};
use crate::campaign::MutantStatus;
use crate::mutant::Verdict;
use crate::tools::text::into_plain;

#[derive(Serialize)]
struct StrykerReport<'r> {
    #[serde(flatten)]
    head: Value,
    files: IndexMap<&'r str, StrykerFile<'r>>,
}

#[derive(Serialize)]
struct StrykerFile<'r> {
    language: &'static str,
    source: Cow<'r, str>,
    #[serde(serialize_with = "mutants")]
    mutants: &'r [MutantStatus],
}

pub fn write(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let head = json!({
        "schemaVersion": "2",
        // The thresholds only choose the viewer's colours.
        "thresholds": {"high": 80, "low": 60},
        "framework": {"name": "bitmoth", "version": env!("CARGO_PKG_VERSION")},
        "config": {"summary": report.rate(), "measured": facts::json(report)},
    });
    let files = report.files().map(|mutants| {
        let source = &mutants[0].mutant.source;
        (source.path(), StrykerFile { language: "verilog", source: source.decode(source.bytes()), mutants })
    });
    serde_json::to_writer(&mut *out, &StrykerReport { head, files: files.collect() })?;
    writeln!(out)
}

fn mutants<S: Serializer>(entries: &[MutantStatus], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(entries.iter().map(|entry| {
        let (mutant, span) = (&entry.mutant, entry.mutant.span().unwrap_or_default());
        let position = |offset| {
            let (line, column) = mutant_text::position(&mutant.source, offset);
            json!({"line": line, "column": column})
        };
        let status = match entry.verdict() {
            Verdict::Killed => "Killed",
            Verdict::Timeout => "Timeout",
            Verdict::Survived if entry.is_missed() => "Survived",
            Verdict::Survived => "Ignored",
            Verdict::Invalid => "CompileError",
            Verdict::Error => "RuntimeError",
            Verdict::Pending => "Pending",
        };
        json!({
            "id": mutant.id,
            "mutatorName": mutant.kind,
            "description": mutant.description,
            "location": {"start": position(span.start), "end": position(span.end)},
            "replacement": mutant.mutated_code(),
            "status": status,
            "statusReason": into_plain(mutant_text::remarks_text(entry)),
            "duration": entry.judgement().map_or(0, |judgement| judgement.millis),
        })
    }))
}
