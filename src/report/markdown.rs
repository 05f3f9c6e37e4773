//! Markdown, short enough for a comment on a pull request.

use std::io::{self, Write};

use super::facts::Fact;
use super::mutant_text::{is_exempt, prose_parts};
use super::rate::{Rate, ranked};
use super::{Report, facts, worth};
use crate::campaign::{MutantStatus, Worth};
use crate::mutant::{Exemption, Verdict};
use crate::tools::text::{counted, plain};

/// The sections are limited because GitHub refuses a comment of more than 65,536 characters.
pub const MAX_SURVIVORS_BYTES: usize = 30_000;
pub const MAX_SECTION_BYTES: usize = 4_000;

pub fn write(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let (status, rate) = (&report.status, report.rate());
    writeln!(out, "## bitmoth: kill rate {}\n\n{}.\n\n{}.\n", rate.tally.percent(), rate.details(), rate.tally)?;
    table(out, "File", ranked(report.by_file()))?;

    let mut survivors = Vec::new();
    for group in status.groups() {
        let (count, finding) = (counted(group.entries.len(), "survivor"), group.finding);
        let mut title = format!("\n#### {}\n\n{count}, `{finding}`: {}.\n\n", prose(group.cause), prose(group.advice));
        survivors.extend(group.entries.iter().map(|entry| std::mem::take(&mut title) + &item(entry)));
    }
    let mut title = if survivors.is_empty() { String::new() } else { "\n#### Not diagnosed\n\n".to_owned() };
    let others = report.entries_where(|entry| entry.is_missed() && entry.diagnosis().is_none());
    survivors.extend(others.iter().map(|entry| std::mem::take(&mut title) + &item(entry)));
    if !survivors.is_empty() {
        writeln!(out, "### Survivors ({})\n", survivors.len())?;
        write_truncated(out, survivors.into_iter(), MAX_SURVIVORS_BYTES)?;
    }

    for (title, entries) in [
        ("Inconclusive", report.entries_where(MutantStatus::is_inconclusive)),
        ("Errors", report.entries_where(|entry| entry.verdict() == Verdict::Error)),
        ("Waived", report.entries_where(is_exempt(Exemption::Waived))),
        ("Equivalent", report.entries_where(is_exempt(Exemption::Equivalent))),
        ("Invalid", report.entries_where(|entry| entry.verdict() == Verdict::Invalid)),
    ] {
        if !entries.is_empty() {
            let (title, items) = (format!("{title} ({})", entries.len()), entries.into_iter().map(item));
            write_collapsed(out, &title, |out| write_truncated(out, items, MAX_SECTION_BYTES))?;
        }
    }
    if !status.entries.is_empty() {
        write_collapsed(out, "By type", |out| table(out, "Type", ranked(report.by_type())))?;
    }
    if let Some(tests) = Some(report.worth()).filter(worth::is_worth_showing) {
        write_collapsed(out, "What each test is worth", |out| write_tests(out, &tests))?;
    }
    write_measured(out, facts::list(report))
}

pub fn write_measured(out: &mut impl Write, facts: Vec<Fact>) -> io::Result<()> {
    let facts = facts.into_iter().map(|fact| {
        format!("- {}: {}\n", fact.label, if fact.is_code { code(&fact.text) } else { escaped(&fact.text) })
    });
    write_collapsed(out, "What was measured", |out| write_truncated(out, facts, 2 * MAX_SECTION_BYTES))
}

fn write_tests(out: &mut impl Write, tests: &Worth) -> io::Result<()> {
    let notes = worth::notes(tests, worth::COMMAND_LINE_REMEDY).into_iter().map(|note| prose(&note) + "\n");
    write_truncated(out, notes, MAX_SECTION_BYTES / 4)?;
    writeln!(out, "| {} |\n|---|--:|--:|--:|---|", worth::HEADINGS.join(" | "))?;
    let rows = worth::rows(tests).map(|cells| format!("| {} |\n", cells.map(|cell| escaped(&cell)).join(" | ")));
    write_truncated(out, rows, MAX_SECTION_BYTES)?;
    let Some((heading, set)) = worth::smoke_heading(tests).zip(tests.smoke_set.as_ref()) else { return Ok(()) };
    writeln!(out, "{heading} {}\n", worth::SMOKE_CAVEAT)?;
    let lines = if set.commands.is_empty() { &set.names } else { &set.commands };
    write_truncated(out, lines.iter().map(|line| format!("- {}\n", code(line))), MAX_SECTION_BYTES / 2)
}

fn write_collapsed<W: Write>(out: &mut W, title: &str, fill: impl FnOnce(&mut W) -> io::Result<()>) -> io::Result<()> {
    writeln!(out, "<details><summary>{title}</summary>\n")?;
    fill(out)?;
    writeln!(out, "</details>\n")
}

/// Writes as many of the `items` as fit in `room` bytes, and then says how many are left.
pub fn write_truncated(
    out: &mut impl Write,
    mut items: impl ExactSizeIterator<Item = String>,
    mut room: usize,
) -> io::Result<()> {
    while let Some(item) = items.next() {
        let Some(left) = room.checked_sub(item.len()) else {
            writeln!(out, "\nAnd {} more, which `--format html` shows.", items.len() + 1)?;
            break;
        };
        out.write_all(item.as_bytes())?;
        room = left;
    }
    writeln!(out)
}

fn table(out: &mut impl Write, heading: &str, rates: Vec<(&str, Rate)>) -> io::Result<()> {
    if rates.is_empty() {
        return Ok(());
    }
    let is_sample = rates.iter().any(|(_, rate)| rate.confidence_interval.is_some());
    let note = if is_sample { " (95% interval)" } else { "" };
    writeln!(out, "| {heading} | Kill rate{note} | Caught | Missed | Left out |\n|---|--:|--:|--:|--:|")?;
    let rows = rates.into_iter().map(|(name, Rate { tally, confidence_interval, .. })| {
        let interval = confidence_interval.map(|interval| format!(" ({interval})")).unwrap_or_default();
        let counts = format!("{} | {} | {}", tally.caught(), tally.missed(), tally.left_out());
        format!("| {} | {}{interval} | {counts} |\n", escaped(name), tally.percent())
    });
    write_truncated(out, rows, MAX_SECTION_BYTES)
}

fn item(entry: &MutantStatus) -> String {
    let mutant = &entry.mutant;
    let detail = match (entry.verdict(), entry.decision(), entry.diagnosis()) {
        (Verdict::Survived, Some(decision), _) => {
            let signature = decision.signature().map(|signature| format!("{signature}: ")).unwrap_or_default();
            Some(escaped(&(signature + &decision.reason)))
        }
        (Verdict::Survived, None, diagnosis) => {
            let outgrown = entry.outgrown_waiver().map(|note| format!("<br>{}", escaped(&note))).unwrap_or_default();
            let doubt =
                entry.judgement().filter(|_| entry.is_inconclusive()).map(|judgement| escaped(&judgement.reason()));
            let parts = doubt.into_iter().chain(diagnosis.map(|diagnosis| prose(&diagnosis.explanation) + &outgrown));
            parts.reduce(|doubt, explanation| format!("{doubt}<br>{explanation}"))
        }
        _ => entry.judgement().map(|judgement| escaped(&judgement.reason())),
    };
    let detail = detail.map(|detail| format!("<br>{detail}")).unwrap_or_default();
    let (location, summary) = (code(&mutant.location()), code(&mutant.summary()));
    format!("- {location} {} `{}`: {summary}{detail}\n", escaped(&mutant.kind), mutant.id)
}

fn one_line(text: &str) -> String {
    plain(text.as_bytes()).replace('\n', " ")
}

/// Escapes `text` for use anywhere but at the start of a line.
pub fn escaped(text: &str) -> String {
    let escape = |letter| r"\`*_[]<>|&~#$".contains(letter).then_some('\\').into_iter().chain([letter]);
    one_line(text).chars().flat_map(escape).collect()
}

/// Formats `text` as inline code. This is unsafe in a table, whose cells end at a `|` even in code.
pub fn code(text: &str) -> String {
    let text = one_line(text);
    let fence = "`".repeat(text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0) + 1);
    let gap = if fence.len() > 1 || text.is_empty() { " " } else { "" };
    format!("{fence}{gap}{text}{gap}{fence}")
}

fn prose(text: &str) -> String {
    prose_parts(text).into_iter().map(|(part, is_code)| if is_code { code(part) } else { escaped(part) }).collect()
}
