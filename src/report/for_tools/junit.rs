//! JUnit's XML. A campaign has a suite for each file and a case for each mutant, which fails if the mutant was missed.

use std::io::{self, Write};

use crate::campaign::MutantStatus;
use crate::mutant::Verdict;
use crate::report::facts::Fact;
use crate::report::markup::Escaped;
use crate::report::rate::Rate;
use crate::report::{Report, facts, mutant_text};

/// The cases of one file.
pub struct Suite {
    pub name: String,
    pub properties: Vec<Fact>,
    pub cases: Vec<Case>,
}

pub struct Case {
    /// A CI server tracks a case from build to build by its name, so the name has no line number.
    pub name: String,
    pub line: Option<u32>,
    pub seconds: f64,
    /// A case that does not pass has a message and a longer text.
    pub problem: Option<(Problem, String, String)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Problem {
    Failure,
    Error,
    Skipped,
}

pub fn write(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let kill_rate = |rate: Rate| facts::fact("Kill rate", format!("{}: {}", rate.tally.percent(), rate.details()));
    let suites = report.files().map(|entries| Suite {
        name: entries[0].mutant.source.path().to_owned(),
        properties: vec![kill_rate(report.rate_of(entries))],
        cases: entries.iter().map(case).collect(),
    });
    write_suites([kill_rate(report.rate())].into_iter().chain(facts::list(report)).collect(), suites, out)
}

/// Writes a suite without cases that has the `measured` facts, and then the `suites`.
pub fn write_suites(measured: Vec<Fact>, suites: impl Iterator<Item = Suite>, out: &mut impl Write) -> io::Result<()> {
    let first = Suite { name: "What was measured".to_owned(), properties: measured, cases: Vec::new() };
    let suites: Vec<_> = [first].into_iter().chain(suites).collect();
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(out, r#"<testsuites name="bitmoth" {}>"#, counts(suites.iter().flat_map(|suite| &suite.cases)))?;
    for Suite { name, properties, cases } in &suites {
        writeln!(out, "  <testsuite name=\"{}\" {}>\n    <properties>", Escaped(name), counts(cases.iter()))?;
        for Fact { label, text, .. } in properties {
            writeln!(out, r#"      <property name="{label}" value="{}"/>"#, Escaped(text))?;
        }
        writeln!(out, "    </properties>")?;
        cases.iter().try_for_each(|case| write_case(name, case, out))?;
        writeln!(out, "  </testsuite>")?;
    }
    writeln!(out, "</testsuites>")
}

fn counts<'c>(cases: impl Iterator<Item = &'c Case>) -> String {
    let problems: Vec<_> = cases.map(|case| case.problem.as_ref().map(|(problem, ..)| *problem)).collect();
    let [failures, errors, skipped] = [Problem::Failure, Problem::Error, Problem::Skipped]
        .map(|kind| problems.iter().filter(|problem| **problem == Some(kind)).count());
    format!(r#"tests="{}" failures="{failures}" errors="{errors}" skipped="{skipped}""#, problems.len())
}

fn write_case(file: &str, Case { name, line, seconds, problem }: &Case, out: &mut impl Write) -> io::Result<()> {
    let (file, name) = (Escaped(file), Escaped(name));
    let line = line.map(|line| format!(r#" line="{line}""#)).unwrap_or_default();
    write!(out, r#"    <testcase classname="{file}" name="{name}" file="{file}"{line} time="{seconds:.3}""#)?;
    let Some((problem, message, text)) = problem else { return writeln!(out, "/>") };
    let element = ["failure", "error", "skipped"][*problem as usize];
    writeln!(out, ">\n      <{element} message=\"{}\">{}</{element}>\n    </testcase>", Escaped(message), Escaped(text))
}

fn case(entry: &MutantStatus) -> Case {
    let mutant = &entry.mutant;
    let problem = match entry.verdict() {
        verdict if verdict.is_caught() => None,
        Verdict::Error => Some(Problem::Error),
        _ if entry.is_missed() => Some(Problem::Failure),
        _ => Some(Problem::Skipped),
    };
    let problem = problem.map(|problem| {
        let finding =
            entry.diagnosis().filter(|_| entry.is_missed()).map(|diagnosis| format!(" ({})", diagnosis.finding));
        let message =
            format!("{}{} at {}", mutant_text::verdict_label(entry), finding.unwrap_or_default(), mutant.location());
        let mut text = mutant_text::remarks_text(entry);
        if problem != Problem::Skipped && mutant.problem().is_none() {
            text = format!("{text}\n\n{}", mutant.source.decode(&mutant.unified_diff()));
        }
        (problem, message, text)
    });
    Case {
        name: format!("{} {}: {}", mutant.id, mutant.kind, mutant.summary()),
        line: mutant.line(),
        seconds: entry.judgement().map_or(0.0, |judgement| judgement.millis as f64 / 1000.0),
        problem,
    }
}
