//! The JSON that Stryker's dashboard and viewer read. Their mutation score comes out as the kill rate.

use std::borrow::Cow;
use std::io::{self, Write};

use anyhow::Result;
use indexmap::IndexMap;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::campaign::{Column, MutantStatus, TestNames};
use crate::mutant::Verdict;
use crate::report::{Report, facts, mutant_text};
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
    mutants: (&'r [MutantStatus], &'r TestNames<'r>),
}

pub fn write(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let names = TestNames::of(&report.status.regression);
    let has_cases = |column: &Column| column.case.is_none() && names.ranges[column.test].len() > 1;
    let tests = names.columns.iter().enumerate().map(|(id, column)| {
        let name = format!("{}{}", column.name, if has_cases(column) { " (outside its cases)" } else { "" });
        json!({"id": id.to_string(), "name": name})
    });
    let config_name =
        report.project().map(|project| project.config.name_or_path(&project.config.path)).unwrap_or_default();
    let head = json!({
        "testFiles": {config_name: {"tests": Vec::from_iter(tests)}},
        "schemaVersion": "2",
        // The thresholds only choose the viewer's colours.
        "thresholds": {"high": 80, "low": 60},
        "framework": {"name": "bitmoth", "version": env!("CARGO_PKG_VERSION")},
        "config": {"summary": report.rate(), "measured": facts::json(report)},
    });
    let files = report.files().map(|mutants| {
        let source = &mutants[0].mutant.source;
        (
            source.path(),
            StrykerFile { language: "verilog", source: source.decode(source.bytes()), mutants: (mutants, &names) },
        )
    });
    serde_json::to_writer(&mut *out, &StrykerReport { head, files: files.collect() })?;
    writeln!(out)
}

fn mutants<S: Serializer>(
    (entries, names): &(&[MutantStatus], &TestNames<'_>),
    serializer: S,
) -> Result<S::Ok, S::Error> {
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
        let ids = |columns: Option<Vec<usize>>| Vec::from_iter(columns.iter().flatten().map(usize::to_string));
        json!({
            "id": mutant.id,
            "mutatorName": mutant.kind,
            "description": mutant.description,
            "location": {"start": position(span.start), "end": position(span.end)},
            "replacement": mutant.mutated_code(),
            "status": status,
            "statusReason": into_plain(mutant_text::remarks_text(entry)),
            "killedBy": ids(entry.judgement().map(|judgement| names.killers(judgement))),
            "coveredBy": ids(entry.judgement().map(|judgement| names.coverers(judgement))),
            "duration": entry.judgement().map_or(0, |judgement| judgement.millis),
        })
    }))
}
