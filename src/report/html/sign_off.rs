//! The parts of the page that a reviewer signs: which commit it is of, what has changed, and who has waived what.

use std::io::{self, Write};

use crate::campaign::{Filter, MutantStatus};
use crate::mutant::{Decision, Verdict};
use crate::report::Report;
use crate::report::markup::Escaped;
use crate::tools::git;
use crate::tools::text::{counted, date, seconds_now};

/// At most this many mutants of each kind of change are listed.
const MOST_CHANGES: usize = 200;

pub fn provenance(root: &std::path::Path, out: &mut impl Write) -> io::Result<()> {
    let commit = git::commit_of(root).map(|commit| {
        let changes = if commit.has_changes { ", with changes that are not committed" } else { "" };
        format!(" at commit <code>{}</code>{changes}", Escaped(commit.id))
    });
    writeln!(
        out,
        r#"<p id="provenance" class="faint">Written on {}{}.</p>"#,
        date(seconds_now()),
        commit.unwrap_or_default()
    )
}

/// Returns the cells that name a mutant.
fn cells(entry: &MutantStatus) -> String {
    let (id, place, change) = (entry.mutant.id, Escaped(entry.mutant.location()), Escaped(entry.mutant.summary()));
    format!(r##"<td><a href="#{id}">{id}</a><td>{place}<td><code>{change}</code>"##)
}

pub fn changes(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let Some(earlier) = &report.earlier_run else { return Ok(()) };
    let had_survived = |entry: &MutantStatus| earlier.survivors.contains(&entry.mutant.id);
    let new = report.entries_where(|entry| entry.verdict() == Verdict::Survived && !had_survived(entry));
    let caught = report.entries_where(|entry| entry.verdict().is_caught() && had_survived(entry));
    let kept = report.entries_where(had_survived).len();
    let gone = earlier.survivors.len() - kept;
    let gone =
        if gone > 0 && report.filter.is_empty() { format!(", and {gone} gone with their code") } else { String::new() };
    writeln!(out, r#"<section class="card" id="changes"><h2>Since the run of {}</h2>"#, date(earlier.finished))?;
    writeln!(
        out,
        "<p>{}; of the earlier ones, {} now caught{gone}.</p>",
        counted(new.len(), "new survivor"),
        caught.len()
    )?;
    writeln!(out, r#"<div class="scroll"><table><tbody>"#)?;
    for (entries, badge) in [(new, r#"survived">new survivor"#), (caught, r#"killed">now caught"#)] {
        for entry in entries.into_iter().take(MOST_CHANGES) {
            writeln!(out, r#"<tr><td><span class="badge {badge}</span>{}"#, cells(entry))?;
        }
    }
    writeln!(out, "</table></div></section>")
}

pub fn waivers(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let signed = |decision: &Decision| {
        let (author, date) = (decision.author().unwrap_or_default(), decision.date().unwrap_or_default());
        format!("<td>{}<td>{}<td>{}", Escaped(&decision.reason), Escaped(author), Escaped(date))
    };
    let mut held = report.entries_where(|entry| entry.waiver.is_some());
    held.sort_by_key(|entry| !entry.is_waiver_outgrown());
    let held = held.into_iter().filter_map(|entry| {
        let decision = &entry.waiver.as_ref()?.decision;
        let state = match (decision.given_for(), entry.diagnosis().filter(|_| entry.is_waiver_outgrown())) {
            (Some(before), Some(now)) => {
                format!(r#"<span class="badge survived">outgrown</span> {before}, now {}"#, now.finding)
            }
            (Some(finding), None) => format!("{}, waived as {finding}", entry.verdict()),
            (None, _) => entry.verdict().to_string(),
        };
        Some(format!("{}<td>{state}{}", cells(entry), signed(decision)))
    });
    let rules = report.rules.iter().map(|(rule, covers)| {
        let flags = Escaped(Filter::of_rule(rule).flags().join(" "));
        format!(r#"<td>a rule<td colspan="2"><code>{flags}</code><td>{covers}{}"#, signed(&rule.decision))
    });
    let gone = report.status.orphans.iter().map(|waiver| {
        let (file, change) = (Escaped(&waiver.file), Escaped(&waiver.change));
        format!("<td>{}<td>{file}<td><code>{change}</code><td>gone{}", waiver.id, signed(&waiver.decision))
    });
    let rows: Vec<_> = rules.chain(held).chain(gone).collect();
    if rows.is_empty() {
        return Ok(());
    }
    writeln!(out, r#"<section class="card" id="waivers"><h2>Waivers</h2><div class="scroll"><table>"#)?;
    writeln!(out, "<thead><tr><th>Mutant<th>Place<th>Change<th>Verdict<th>Reason<th>Author<th>Date<tbody>")?;
    rows.iter().try_for_each(|row| writeln!(out, "<tr>{row}"))?;
    writeln!(out, "</table></div></section>")
}
