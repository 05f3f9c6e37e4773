//! SARIF 2.1.0. A campaign has a result for each missed mutant, under the rule of its type.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

use crate::config;
use crate::mutant::{MutantId, Source, Span, Verdict};
use crate::report::{Report, facts, mutant_text};
use crate::tools::text::{counted, into_plain};

/// Code scanning shows only this many results of a run, and refuses a file with five times as many.
const MOST_RESULTS: usize = 5000;

pub struct Rule<'r> {
    pub id: &'r str,
    pub summary: String,
    pub description: &'r str,
    pub help: &'r str,
}

/// A file, and the part of it that a result or an error is about.
pub type Location<'s> = (&'s Source, Option<Span>);

/// The one run of a SARIF file, as it is filled.
pub struct Log {
    root: PathBuf,
    /// Code scanning looks for files from the top of the repository.
    top: PathBuf,
    rules: IndexMap<String, Value>,
    results: Vec<Value>,
    /// This many results have come after the limit was reached.
    cut: usize,
    notifications: Vec<Value>,
}

impl Log {
    /// The files are named from `root`.
    pub fn new(root: PathBuf) -> Self {
        let top = config::git_top(&root).unwrap_or(&root).to_owned();
        Self { root, top, rules: IndexMap::new(), results: Vec::new(), cut: 0, notifications: Vec::new() }
    }

    /// Code scanning follows a result from run to run by its `id`. The most important results have to come first.
    pub fn add_result(&mut self, rule: Rule<'_>, id: MutantId, text: String, place: Location<'_>, properties: Value) {
        if self.results.len() >= MOST_RESULTS {
            return self.cut += 1;
        }
        let known = self.rules.entry(rule.id.to_owned());
        let rule_index = known.index();
        known.or_insert_with(|| {
            json!({
                "id": rule.id,
                "shortDescription": message(rule.summary),
                "fullDescription": {"text": rule.description},
                "help": {"text": rule.help},
                "defaultConfiguration": {"level": "warning"},
            })
        });
        self.results.push(json!({
            "ruleId": rule.id,
            "ruleIndex": rule_index,
            "level": "warning",
            "message": message(text),
            "locations": [self.location(place)],
            "partialFingerprints": {"bitmothId/v1": id},
            "properties": properties,
        }));
    }

    /// Records that the run has not done all its work.
    pub fn add_error(&mut self, text: String, place: Option<Location<'_>>) {
        let mut error = json!({"level": "error", "message": message(text)});
        if let Some(place) = place {
            error["locations"] = json!([self.location(place)]);
        }
        self.notifications.push(error);
    }

    pub fn write(mut self, properties: Value, out: &mut impl Write) -> io::Result<()> {
        let is_complete = self.notifications.is_empty();
        if self.cut > 0 {
            let text = format!("Only the first {MOST_RESULTS} results are here, and {} more are left out.", self.cut);
            self.notifications.push(json!({"level": "warning", "message": message(text)}));
        }
        // Code scanning throws away all results of a run that says it was unsuccessful.
        let invocation = json!({
            "executionSuccessful": true,
            "toolExecutionNotifications": self.notifications,
            "properties": {"complete": is_complete, "results_left_out": self.cut},
        });
        let mut run = json!({
            "tool": {"driver": {"name": "bitmoth", "version": env!("CARGO_PKG_VERSION"), "rules": Vec::from_iter(self.rules.values())}},
            "invocations": [invocation],
            "columnKind": "utf16CodeUnits",
            "properties": properties,
        });
        run["results"] = self.results.into();
        let mut log = json!({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0"});
        log["runs"] = vec![run].into();
        serde_json::to_writer(&mut *out, &log)?;
        writeln!(out)
    }

    fn location(&self, (source, span): Location<'_>) -> Value {
        const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
        let path = config::normalise(&self.root.join(source.path()));
        let path = path.strip_prefix(&self.top).unwrap_or(Path::new(source.path()));
        let uri = percent_encode(path.as_os_str().as_encoded_bytes(), RESERVED).to_string();
        let mut place = json!({"artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"}});
        if let Some(span) = span {
            let (start, end) = (mutant_text::position(source, span.start), mutant_text::position(source, span.end));
            place["region"] = json!({
                "startLine": start.0,
                "startColumn": start.1,
                "endLine": end.0,
                "endColumn": end.1,
                "snippet": {"text": source.text(span)},
            });
        }
        json!({"physicalLocation": place})
    }
}

/// Builds a SARIF message, escaped so that `{0}` is not read as a placeholder, nor `[text](1)` as a link.
fn message(text: String) -> Value {
    json!({"text": into_plain(text).replace('{', "{{").replace('}', "}}").replace("](", "] (")})
}

pub fn write(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let (rate, checks, mut log) = (report.rate(), report.checks(), Log::new(report.root()));
    let (description, help) = match report.project() {
        Some(_) => (
            "Every test still passed with this change to the design.",
            "`bitmoth show ID` says why. Add a check or stimulus, or record with `bitmoth waive ID` that none is needed.",
        ),
        None => (
            "Boogie found no error with this change to the procedure's body.",
            "Strengthen the postconditions, or record with `bitmoth waive ID` that this is not needed.",
        ),
    };
    // The groups that are most worth doing come first, each with one survivor before any has a second.
    let groups = report.status.groups();
    let ranked = groups
        .iter()
        .flat_map(|group| group.entries.iter().enumerate().map(|(at, entry)| (entry.mutant.id, (at, group.rank))));
    let (ranks, mut entries) = (HashMap::<_, _>::from_iter(ranked), Vec::from_iter(&report.status.entries));
    entries.sort_by_key(|entry| ranks.get(&entry.mutant.id).copied().unwrap_or((1, usize::MAX)));
    for entry in entries {
        let (mutant, diagnosis) = (&entry.mutant, entry.diagnosis());
        let place = (&*mutant.source, mutant.span());
        if entry.is_missed() {
            let id = Some(&*mutant.kind).filter(|kind| !kind.is_empty()).unwrap_or("mutant");
            let rule = Rule { id, summary: format!("The {checks} miss a bug of the type {id}"), description, help };
            let text = format!(
                "The {checks} miss mutant {}: {}\n{}",
                mutant.id,
                mutant.summary(),
                mutant_text::remarks_text(entry)
            );
            let properties = json!({
                "mutated_code": mutant.mutated_code(),
                "diagnosis": diagnosis.map(|diagnosis| diagnosis.finding),
                "cause": diagnosis.map(|diagnosis| &diagnosis.cause),
            });
            log.add_result(rule, mutant.id, text, place, properties);
        } else if entry.verdict() == Verdict::Error {
            log.add_error(mutant_text::remarks_text(entry), Some(place));
        }
    }
    if rate.tally.pending > 0 {
        log.add_error(format!("No verdict holds for {}.", counted(rate.tally.pending, "mutant")), None);
    }
    log.write(json!({"summary": rate, "measured": facts::json(report)}), out)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_beyond_what_code_scanning_shows_are_counted() {
        let (mut log, source, mut out) = (Log::new(PathBuf::from("/")), Source::new("a.v", Vec::new()), Vec::new());
        for number in 0..5003 {
            let rule = Rule { id: "index", summary: String::new(), description: "", help: "" };
            log.add_result(
                rule,
                source.digest().and_number(number).into(),
                String::new(),
                (&source, None),
                Value::Null,
            );
        }
        log.write(Value::Null, &mut out).unwrap();
        let run = &serde_json::from_slice::<Value>(&out).unwrap()["runs"][0];
        assert_eq!(run["results"].as_array().unwrap().len(), 5000);
        assert_eq!(run["invocations"][0]["properties"], json!({"complete": true, "results_left_out": 3}));
    }
}
