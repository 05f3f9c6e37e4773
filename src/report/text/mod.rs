//! The plain text report, for a terminal.

mod hints;

use std::io::{self, Write};

use super::mutant_text::{self, is_exempt};
use super::{Report, facts, worth};
use crate::campaign::{MutantStatus, SurvivorGroup};
use crate::mutant::{Exemption, Verdict};
use crate::tools::text::{counted, plain};

const THINGS_TO_DO: usize = 5;

/// Writes what is most worth doing, every mutant that is not caught, what each test is worth, each file's kill rate,
/// what was measured, and the total.
pub fn write(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    write_things_to_do(report, out)?;
    let waived = report.entries_where(is_exempt(Exemption::Waived));
    write_list(out, "Pending", &report.entries_where(|entry| entry.verdict() == Verdict::Pending), |_| None)?;
    write_list(out, "Invalid", &report.entries_where(|entry| entry.verdict() == Verdict::Invalid), reason)?;
    write_list(out, "Waived", &waived, mutant_text::waiver)?;
    write_equivalent(report, out)?;
    write_findings(report, out)?;
    if let Some(tests) = Some(report.worth()).filter(worth::is_worth_showing) {
        worth::write_text(&tests, out)?;
        writeln!(out)?;
    }
    let files = report.by_file();
    let width = files.iter().map(|(file, _)| file.chars().count()).max().unwrap_or(0);
    for (position, (file, rate)) in files.iter().enumerate() {
        let (heading, tally) = (if position == 0 { "By file:\n" } else { "" }, rate.tally);
        let counts = format!("{} caught, {} missed, {} left out", tally.caught(), tally.missed(), tally.left_out());
        let interval = rate.interval_text().map(|interval| format!("; {interval}")).unwrap_or_default();
        let line = format!("{heading}  {file:width$}  {:>6}  {counts}{interval}", tally.percent());
        writeln!(out, "{}", plain(line.as_bytes()))?;
    }
    writeln!(out, "{}What was measured:", if files.is_empty() { "" } else { "\n" })?;
    for fact in facts::list(report) {
        let line = format!("  {:11} {}", fact.label, fact.text.replace('\n', &format!("\n{:14}", "")));
        writeln!(out, "{}", plain(line.as_bytes()))?;
    }
    writeln!(out)?;
    write_total(report, out)
}

pub fn write_equivalent(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    write_list(out, "Equivalent", &report.entries_where(is_exempt(Exemption::Equivalent)), explanation)
}

/// Writes the summary that ends a run: the survivors and the kill rate.
pub fn write_summary(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    write_survivors(report, out)?;
    write_rate(report, out)
}

pub fn write_survivors(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    write_findings(report, out)?;
    write_things_to_do(report, out)
}

/// Writes the kill rate, after all that limits what it means.
pub fn write_rate(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    if let Some(part) = report.measurement.sample {
        writeln!(out, "Of the operators' mutants, these are {part}.")?;
    }
    if let Some(warning) = facts::unchecked_proofs(report) {
        writeln!(out, "The kill rate counts {warning}.")?;
    }
    if let Some(gaps) = report.project().and_then(|project| report.measurement.not_covered(&project.config.left_out)) {
        writeln!(out, "The kill rate leaves out {gaps}; `bitmoth report` lists them.")?;
    }
    if report.filter.change.is_some() && report.measurement.missing > 0 {
        let absent = counted(report.measurement.missing, "mutant");
        writeln!(out, "mutations.json lacks {absent} on the changed lines; `bitmoth mutate --all` makes them.")?;
    }
    write_total(report, out)
}

fn write_things_to_do(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let groups = report.status.groups();
    for SurvivorGroup { rank, cause, advice, entries, .. } in groups.iter().take(THINGS_TO_DO) {
        let (heading, first) = (if *rank == 1 { "Most worth doing:\n" } else { "" }, &entries[0].mutant);
        let (count, place) = (counted(entries.len(), "survivor"), first.location());
        let lines = format!("{heading}  {rank}. {cause}\n     {advice}; {count}, such as {} at {place}", first.id);
        writeln!(out, "{}", plain(lines.as_bytes()))?;
    }
    if groups.is_empty() { Ok(()) } else { writeln!(out) }
}

fn reason(entry: &MutantStatus) -> Option<String> {
    Some(entry.judgement()?.reason())
}

fn explanation(entry: &MutantStatus) -> Option<String> {
    Some(entry.diagnosis()?.explanation.clone())
}

/// Writes what needs the user's attention: the missed survivors by cause, the errors, and the orphaned waivers.
fn write_findings(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let (groups, orphans) = (report.status.groups(), &report.status.orphans);
    for SurvivorGroup { finding, cause, advice, entries, .. } in &groups {
        let title = format!("{cause}: {} ({finding}; {advice})", counted(entries.len(), "survivor"));
        write_rows(out, &title, entries, explanation)?;
    }
    let title = if groups.is_empty() { "Survivors" } else { "Survivors that `bitmoth diagnose` has yet to explain" };
    write_list(
        out,
        title,
        &report.entries_where(|entry| entry.is_missed() && entry.diagnosis().is_none() && !entry.is_inconclusive()),
        |_| None,
    )?;
    let title = "Inconclusive, which counts as missed";
    write_list(out, title, &report.entries_where(MutantStatus::is_inconclusive), reason)?;
    let outgrown = report.entries_where(|entry| entry.is_missed() && entry.is_waiver_outgrown());
    let title = "Outgrown waivers, which count as missed until `bitmoth waive` renews them";
    write_list(out, title, &outgrown, MutantStatus::outgrown_waiver)?;
    hints::write(report, out)?;
    let errors = report.entries_where(|entry| entry.verdict() == Verdict::Error);
    write_list(out, "Errors, which the next run tries again", &errors, reason)?;
    if !orphans.is_empty() {
        writeln!(out, "Waivers whose mutant is gone ({}), which `bitmoth waive ID --undo` removes:", orphans.len())?;
        for waiver in orphans {
            let line = format!("  {}  {}  {}\n      {}", waiver.file, waiver.id, waiver.change, waiver.decision);
            writeln!(out, "{}", plain(line.as_bytes()))?;
        }
        writeln!(out)?;
    }
    Ok(())
}

fn write_total(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let rate = report.rate();
    writeln!(out, "{}\n{rate}", rate.tally)
}

/// Picks the text, if any, that goes under a mutant's row.
type Detail = fn(&MutantStatus) -> Option<String>;

/// As [`write_rows`], with the number of mutants in the title.
fn write_list(out: &mut impl Write, title: &str, entries: &[&MutantStatus], detail: Detail) -> io::Result<()> {
    write_rows(out, &format!("{title} ({}):", entries.len()), entries, detail)
}

/// Writes the title and a row for each mutant, or nothing if there are no mutants.
fn write_rows(out: &mut impl Write, title: &str, entries: &[&MutantStatus], detail: Detail) -> io::Result<()> {
    let Some(places) = entries.iter().map(|entry| entry.mutant.location().chars().count()).max() else { return Ok(()) };
    let kinds = entries.iter().map(|entry| entry.mutant.kind.chars().count()).max().unwrap_or(0);
    writeln!(out, "{}", plain(title.as_bytes()))?;
    for entry in entries {
        let mutant = &entry.mutant;
        let detail = detail(entry).map(|detail| format!("\n      {detail}")).unwrap_or_default();
        let (location, summary) = (mutant.location(), mutant.summary());
        let line = format!("  {location:places$}  {}  {:kinds$}  {summary}{detail}", mutant.id, mutant.kind);
        writeln!(out, "{}", plain(line.as_bytes()))?;
    }
    writeln!(out)
}
