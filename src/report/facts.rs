//! The section "What was measured" of a report, as labelled lines for people and as JSON for programs.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{Report, Subject};
use crate::campaign::Filter;
use crate::config::{Config, Oracle};
use crate::mutant::{AuditResult, DiagnosisKind, MutantId, Origin};
use crate::robustness::faults::FaultResults;
use crate::tools::text::{counted, first_few};

pub struct Fact {
    pub label: &'static str,
    pub text: String,
    /// Whether the text is a command or an expression.
    pub is_code: bool,
}

pub fn fact(label: &'static str, text: impl Into<String>) -> Fact {
    Fact { label, text: text.into(), is_code: false }
}

pub fn list(report: &Report<'_>) -> Vec<Fact> {
    let mut facts = Vec::<Fact>::new();
    let all = match report.subject {
        Subject::Campaign(project) => {
            let config = &project.config;
            vec![conditions(report, config), mutants(report, config), left_out(report), vec![audited(report)]]
        }
        Subject::Faults(results) => vec![of_faults(report, results), left_out(report)],
    };
    for new in all.into_iter().flatten() {
        if !facts.iter().any(|known| (known.label, &known.text) == (new.label, &new.text)) {
            facts.push(new);
        }
    }
    facts
}

/// Returns the facts with which every report on Boogie programs starts.
pub fn of_boogie(version: &str, command: &str) -> Vec<Fact> {
    let command = Fact { label: "Command", text: command.to_owned(), is_code: true };
    vec![
        fact("Judged by", concat!("bitmoth ", env!("CARGO_PKG_VERSION"))),
        fact("Verifier", format!("Boogie {version}")),
        command,
    ]
}

fn of_faults(report: &Report<'_>, results: &FaultResults) -> Vec<Fact> {
    let mut facts = of_boogie(&results.boogie_version, &results.boogie_command);
    let (faults, programs) = (counted(report.status.entries.len(), "fault"), counted(results.studies.len(), "program"));
    facts.push(fact("Mutants", format!("{faults} in the bodies of {programs}")));
    facts.extend(results.sample.map(|part| fact("Sample", part.to_string())));
    facts.extend((!report.filter.is_empty()).then(|| fact("Filter", report.filter.flags().join(" "))));
    facts.extend(results.left_out().map(|procedure| fact("Left out", procedure.to_string())));
    facts.extend(results.skipped.iter().map(|program| fact("Left out", program.to_string())));
    facts
}

fn conditions(report: &Report<'_>, config: &Config) -> Vec<Fact> {
    let mut facts = Vec::new();
    for made in &report.measurement.conditions {
        facts.extend(made.bitmoth.iter().map(|version| fact("Judged by", format!("bitmoth {version}"))));
        facts.extend(made.simulators.iter().map(|version| fact("Simulator", version)));
        if made.simulators.is_empty() {
            let installed: String = made.installed.iter().map(|version| format!("; {version} was installed")).collect();
            facts.push(fact("Simulator", format!("not seen in the baseline{installed}")));
        }
        facts.extend(made.commands.iter().map(|step| {
            let name = step.name.as_ref().map(|name| format!("  # {name}")).unwrap_or_default();
            let label = if step.is_build() { "Build" } else { "Test" };
            Fact { label, text: format!("{}{name}", step.command), is_code: true }
        }));
        let each = made.seeds.iter().map(|(name, seed)| format!("{name}={seed}"));
        let shared = made.seeds.values().next().filter(|first| made.seeds.values().all(|seed| seed == *first));
        facts.push(fact("Test seed", shared.cloned().unwrap_or_else(|| each.collect::<Vec<_>>().join(" "))));
    }
    facts.extend(provers(report).into_iter().map(|version| fact("Proved by", version)));
    facts.extend(unchecked_proofs(report).map(|warning| fact("Old proofs", warning)));
    let terms = &config.terms;
    facts.extend(
        terms.compare_when.iter().map(|(output, when)| fact("Compared", format!("{output} only while {}", when.text))),
    );
    facts.extend(terms.assume.iter().map(|rule| Fact { label: "Assumed", text: rule.text.clone(), is_code: true }));
    let oracle = match config.oracle {
        Oracle::Checks => "the tests' own checks",
        Oracle::Output => "the tests' own checks, or any difference from the baseline's output",
    };
    facts.push(fact("Caught by", oracle));
    facts
}

fn unchecked_count(report: &Report<'_>) -> usize {
    let diagnoses = report.status.entries.iter().filter_map(|entry| entry.diagnosis());
    diagnoses.filter(|diagnosis| diagnosis.finding == DiagnosisKind::Equivalent && diagnosis.is_outdated()).count()
}

/// Returns a sentence about the proofs that count, though an earlier release made them under weaker rules.
pub fn unchecked_proofs(report: &Report<'_>) -> Option<String> {
    let count = Some(unchecked_count(report)).filter(|count| *count > 0)?;
    Some(format!(
        "{} from an earlier release, not checked again; `bitmoth diagnose` does that",
        counted(count, "proof")
    ))
}

fn provers<'r>(report: &'r Report<'_>) -> BTreeSet<&'r str> {
    report.status.entries.iter().filter_map(|entry| entry.diagnosis()?.prover.as_deref()).collect()
}

fn mutants(report: &Report<'_>, config: &Config) -> Vec<Fact> {
    let origins = [
        (Origin::Operator, "from the operators"),
        (Origin::Model, "from a model"),
        (Origin::User, "typed in the workbench"),
        (Origin::Import, "imported"),
    ];
    let counts = origins.into_iter().filter_map(|(origin, words)| {
        let count = report.status.entries.iter().filter(|entry| entry.mutant.origin == origin).count();
        (count > 0).then(|| format!("{count} {words}"))
    });
    let files = format!("in {} of {}", report.files().count(), counted(config.targets.len(), "target file"));
    let counts: Vec<_> = counts.collect();
    let summary = if counts.is_empty() { "none".to_owned() } else { format!("{}, {files}", counts.join(", ")) };
    let mut facts = vec![fact("Mutants", summary)];
    facts.extend(report.status.operator_set.map(|set| fact("Operators", format!("set {set}"))));
    facts.extend(report.measurement.sample.map(|part| fact("Sample", part.to_string())));
    let flags =
        |label, filter: &Filter| Some(fact(label, filter.flags().join(" "))).filter(|fact| !fact.text.is_empty());
    facts.extend(flags("Made with", &report.measurement.made_with).into_iter().chain(flags("Filter", &report.filter)));
    facts.extend(report.filter.change.iter().map(|change| {
        let lines = counted(change.line_count(&config.targets), "changed line");
        fact("Change", format!("{lines} in the target files, from a diff of {}", counted(change.file_count, "file")))
    }));
    facts
}

fn left_out(report: &Report<'_>) -> Vec<Fact> {
    let (measurement, mut texts) = (&report.measurement, Vec::new());
    texts.extend(report.rules.iter().map(|(rule, covers)| {
        format!("{covers}, by the rule {}: {}", Filter::of_rule(rule).flags().join(" "), rule.decision)
    }));
    let outside = report.campaign_size - report.status.entries.len();
    texts.extend((outside > 0).then(|| format!("{} outside this report", counted(outside, "mutant"))));
    texts.extend((measurement.missing > 0).then(|| {
        format!("{} that the operators can make and mutations.json lacks", counted(measurement.missing, "mutant"))
    }));
    let others = report.filter.change.iter().flat_map(|change| &change.non_targets);
    texts.extend(others.map(|name| format!("{name}, which has changed but is no target file")));
    texts.extend(measurement.parse_problems.iter().map(ToString::to_string));
    texts.extend(report.project().into_iter().flat_map(|project| project.config.left_out.sentences()));
    texts.extend(measurement.unmutated.iter().map(ToString::to_string));
    texts.into_iter().map(|text| fact("Left out", text)).collect()
}

/// Returns how many of the verdicts an audit has replayed, and those with which it disagreed.
fn audit(report: &Report<'_>) -> Option<(usize, Vec<MutantId>)> {
    let audited =
        || report.status.entries.iter().filter_map(|entry| Some((entry.mutant.id, entry.judgement()?.audit?)));
    let disagreed = audited().filter(|(_, result)| *result == AuditResult::Disagreed).map(|(id, _)| id);
    Some((audited().count(), disagreed.collect())).filter(|(replayed, _)| *replayed > 0)
}

fn audited(report: &Report<'_>) -> Fact {
    let Some((replayed, disagreed)) = audit(report) else {
        return fact("Audited", "0 verdicts; `bitmoth audit` replays a sample the plain way");
    };
    let result = match disagreed.len() {
        0 => "all agreed".to_owned(),
        count => format!(
            "{count} disagreed and got the replays' verdict: {}",
            first_few(disagreed.iter().map(ToString::to_string), 10, ", ")
        ),
    };
    fact("Audited", format!("{} replayed the plain way; {result}", counted(replayed, "verdict")))
}

pub fn json(report: &Report<'_>) -> Value {
    let (config, measurement) = match report.subject {
        Subject::Campaign(project) => (&project.config, &report.measurement),
        Subject::Faults(results) => {
            return json!({
                "boogie": {"version": results.boogie_version, "command": results.boogie_command},
                "programs": Vec::from_iter(results.studies.iter().map(|study| study.source.path())),
                "sample": results.sample,
                "filter": report.filter,
                "procedures_left_out": Vec::from_iter(results.left_out()),
                "programs_left_out": results.skipped,
            });
        }
    };
    let change = report.filter.change.as_ref().map(|change| {
        json!({"files": change.file_count, "lines": change.line_count(&config.targets), "not_targets": change.non_targets})
    });
    json!({
        "conditions": measurement.conditions,
        "provers": provers(report),
        "unchecked_proofs": unchecked_count(report),
        "compare_when": BTreeMap::from_iter(config.terms.compare_when.iter().map(|(output, when)| (output, &when.text))),
        "assume": Vec::from_iter(config.terms.assume.iter().map(|rule| &rule.text)),
        "audit": audit(report).map(|(replayed, disagreed)| json!({"replayed": replayed, "disagreed": disagreed})),
        "oracle": config.oracle,
        "target_files": config.targets,
        "operator_set": report.status.operator_set,
        "made_with": measurement.made_with,
        "sample": measurement.sample,
        "filter": report.filter,
        "change": change,
        "outside_filter": report.campaign_size - report.status.entries.len(),
        "not_made": measurement.missing,
        "left_out": config.left_out,
        "not_mutated": measurement.unmutated,
        "not_read": measurement.parse_problems.iter().map(ToString::to_string).collect::<Vec<_>>(),
    })
}
