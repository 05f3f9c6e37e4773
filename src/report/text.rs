//! The plain text report, for a terminal.

use std::io::{self, Write};

use super::{Report, facts};
use crate::campaign::{MutantStatus, Status};
use crate::mutant::{Exemption, Verdict};
use crate::tools::text::{counted, plain};

/// Writes every mutant that is not caught, each file's kill rate, what was measured, and the total.
pub fn write(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let status = &report.status;
    write_list(out, "Pending", status, |entry| entry.verdict() == Verdict::Pending, |_| None)?;
    write_list(out, "Invalid", status, |entry| entry.verdict() == Verdict::Invalid, reason)?;
    write_list(out, "Waived", status, has_exemption(Exemption::Waived), |entry| Some(&entry.waiver.as_ref()?.reason))?;
    write_equivalent(report, out)?;
    write_findings(status, out)?;
    let files = report.by_file();
    let width = files.iter().map(|(file, _)| file.chars().count()).max().unwrap_or(0);
    for (position, (file, rate)) in files.iter().enumerate() {
        let (heading, tally) = (if position == 0 { "By file:\n" } else { "" }, rate.tally);
        let line = format!(
            "{heading}  {file:width$}  {:>6}  {} caught, {} missed, {} left out{}",
            tally.percent(),
            tally.caught(),
            tally.missed(),
            tally.left_out(),
            rate.interval_text().map(|interval| format!("; {interval}")).unwrap_or_default()
        );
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

fn has_exemption(exemption: Exemption) -> impl Fn(&MutantStatus) -> bool {
    move |entry| entry.verdict() == Verdict::Survived && entry.exemption() == Some(exemption)
}

pub fn write_equivalent(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    write_list(out, "Equivalent", &report.status, has_exemption(Exemption::Equivalent), explanation)
}

/// Writes the summary that ends a run: the survivors and the kill rate.
pub fn write_summary(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    write_findings(&report.status, out)?;
    if let Some(part) = report.measurement.part {
        writeln!(out, "Of the operators' mutants, these are {part}.")?;
    }
    if report.filter.change.is_some() && report.measurement.absent > 0 {
        let absent = counted(report.measurement.absent, "mutant");
        writeln!(out, "mutations.json lacks {absent} on the changed lines; `bitmoth mutate --all` makes them.")?;
    }
    write_total(report, out)
}

fn reason(entry: &MutantStatus) -> Option<&str> {
    Some(&entry.judgement()?.reason)
}

fn explanation(entry: &MutantStatus) -> Option<&str> {
    Some(&entry.diagnosis()?.explanation)
}

fn write_findings(status: &Status, out: &mut impl Write) -> io::Result<()> {
    let groups = status.groups();
    for group in &groups {
        let title = format!(
            "{}: {} ({}; {})",
            group.cause,
            counted(group.entries.len(), "survivor"),
            group.finding,
            group.advice
        );
        write_rows(out, &title, &group.entries, explanation)?;
    }
    let title = if groups.is_empty() { "Survivors" } else { "Survivors that `bitmoth diagnose` has yet to explain" };
    write_list(out, title, status, |entry| entry.is_missed() && entry.diagnosis().is_none(), |_| None)?;
    let news: Vec<_> = status
        .entries
        .iter()
        .filter(|entry| entry.is_missed())
        .filter_map(|entry| Some((entry.mutant.id, entry.judgement()?.new_output.as_ref()?)))
        .collect();
    if let Some((id, line)) = news.first() {
        writeln!(
            out,
            "{} printed a line that the baseline does not; {id} printed `{}`.",
            counted(news.len(), "survivor"),
            plain(line.as_bytes())
        )?;
        writeln!(out, "If such a line reports a failure, match it with `fail_pattern`.\n")?;
    }
    write_list(
        out,
        "Errors, which the next run tries again",
        status,
        |entry| entry.verdict() == Verdict::Error,
        reason,
    )?;
    if !status.orphans.is_empty() {
        writeln!(
            out,
            "Waivers whose mutant is gone ({}), which `bitmoth waive ID --undo` removes:",
            status.orphans.len()
        )?;
        for waiver in &status.orphans {
            writeln!(
                out,
                "{}",
                plain(
                    format!("  {}  {}  {}\n      {}", waiver.file, waiver.id, waiver.change, waiver.reason).as_bytes()
                )
            )?;
        }
        writeln!(out)?;
    }
    Ok(())
}

fn write_total(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let rate = report.rate();
    writeln!(out, "{}\n{rate}", rate.tally)
}

fn write_list(
    out: &mut impl Write,
    title: &str,
    status: &Status,
    wanted: impl Fn(&MutantStatus) -> bool,
    detail: fn(&MutantStatus) -> Option<&str>,
) -> io::Result<()> {
    let entries: Vec<_> = status.entries.iter().filter(|entry| wanted(entry)).collect();
    write_rows(out, &format!("{title} ({}):", entries.len()), &entries, detail)
}

fn write_rows(
    out: &mut impl Write,
    title: &str,
    entries: &[&MutantStatus],
    detail: fn(&MutantStatus) -> Option<&str>,
) -> io::Result<()> {
    let Some(places) = entries.iter().map(|entry| entry.mutant.location().chars().count()).max() else { return Ok(()) };
    let kinds = entries.iter().map(|entry| entry.mutant.kind.chars().count()).max().unwrap_or(0);
    writeln!(out, "{}", plain(title.as_bytes()))?;
    for entry in entries {
        let mutant = &entry.mutant;
        let detail = detail(entry).map(|detail| format!("\n      {detail}")).unwrap_or_default();
        let line = format!(
            "  {:places$}  {}  {:kinds$}  {}{detail}",
            mutant.location(),
            mutant.id,
            mutant.kind,
            mutant.summary()
        );
        writeln!(out, "{}", plain(line.as_bytes()))?;
    }
    writeln!(out)
}
