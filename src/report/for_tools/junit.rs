//! JUnit's XML: a suite for each file and a case for each mutant, which fails if the mutant was missed.

use std::io::{self, Write};

use crate::campaign::MutantStatus;
use crate::mutant::{Tally, Verdict};
use crate::report::markup::Escaped;
use crate::report::rate::Rate;
use crate::report::{Report, facts, mutant_text};

pub fn write(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let rate = report.rate();
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(out, r#"<testsuites name="bitmoth" {}>"#, counts(&rate.tally))?;
    let facts = facts::list(report);
    let facts: Vec<_> = facts.iter().map(|fact| (fact.label, fact.text.as_str())).collect();
    open_suite(out, "What was measured", &Tally::default(), &rate, &facts)?;
    writeln!(out, "  </testsuite>")?;
    for entries in report.files() {
        let rate = report.rate_of(entries);
        open_suite(out, entries[0].mutant.source.path(), &rate.tally, &rate, &[])?;
        entries.iter().try_for_each(|entry| case(out, entry))?;
        writeln!(out, "  </testsuite>")?;
    }
    writeln!(out, "</testsuites>")
}

fn counts(tally: &Tally) -> String {
    let (tests, failures, errors) = (tally.total, tally.missed(), tally.error);
    format!(r#"tests="{tests}" failures="{failures}" errors="{errors}" skipped="{}""#, tally.left_out() - errors)
}

fn open_suite(out: &mut impl Write, name: &str, cases: &Tally, rate: &Rate, facts: &[(&str, &str)]) -> io::Result<()> {
    writeln!(out, "  <testsuite name=\"{}\" {}>\n    <properties>", Escaped(name), counts(cases))?;
    let rate = format!("{}: {}", rate.tally.percent(), rate.details());
    for (name, value) in [("Kill rate", rate.as_str())].iter().chain(facts) {
        writeln!(out, r#"      <property name="{name}" value="{}"/>"#, Escaped(value))?;
    }
    writeln!(out, "    </properties>")
}

fn case(out: &mut impl Write, entry: &MutantStatus) -> io::Result<()> {
    let (mutant, file) = (&entry.mutant, Escaped(entry.mutant.source.path()));
    // A CI server tracks a case from build to build by its name, so the name has no line number.
    let name = Escaped(format!("{} {}: {}", mutant.id, mutant.kind, mutant.summary()));
    let line = mutant.line().map(|line| format!(r#" line="{line}""#)).unwrap_or_default();
    let seconds = entry.judgement().map_or(0.0, |judgement| judgement.millis as f64 / 1000.0);
    write!(out, r#"    <testcase classname="{file}" name="{name}" file="{file}"{line} time="{seconds:.3}""#)?;
    if entry.verdict().is_caught() {
        return writeln!(out, "/>");
    }
    let (element, shows_diff) = match entry.verdict() {
        Verdict::Error => ("error", true),
        _ if entry.is_missed() => ("failure", true),
        _ => ("skipped", false),
    };
    let finding = entry.diagnosis().filter(|_| entry.is_missed()).map(|diagnosis| format!(" ({})", diagnosis.finding));
    let message =
        format!("{}{} at {}", mutant_text::verdict_label(entry), finding.unwrap_or_default(), mutant.location());
    let mut text = mutant_text::remarks_text(entry);
    if shows_diff && mutant.problem().is_none() {
        text = format!("{text}\n\n{}", mutant.source.decode(&mutant.unified_diff()));
    }
    writeln!(out, ">\n      <{element} message=\"{}\">{}</{element}>\n    </testcase>", Escaped(message), Escaped(text))
}
