//! The parts of the page that need no script: the rates, the ranked causes, and what was measured.

use std::io::{self, Write};

use crate::campaign::SurvivorGroup;
use crate::mutant::Tally;
use crate::report::markup::Escaped;
use crate::report::rate::{Rate, ranked};
use crate::report::{Report, facts};

pub fn figures(report: &Report<'_>, groups: &[SurvivorGroup<'_>], out: &mut impl Write) -> io::Result<()> {
    let rate = report.rate();
    writeln!(out, r#"<header class="card"><p id="rate"><b>{}</b> kill rate</p><div>"#, rate.tally.percent())?;
    writeln!(out, "<p>{}</p>{}", Escaped(rate.details()), bar(&rate.tally))?;
    let part = report.measurement.sample.map(|part| format!(" Of the operators' mutants, these are {part}."));
    let outside = report.campaign_size - rate.tally.total;
    let outside = (outside > 0).then(|| format!(" The filter leaves out {outside} more."));
    let notes: String = part.into_iter().chain(outside).collect();
    writeln!(out, r#"<p class="faint">{}.{notes}</p></div></header>"#, rate.tally)?;

    writeln!(out, r#"<div class="pair">"#)?;
    table(out, "file", ranked(report.by_file()))?;
    table(out, "type", ranked(report.by_type()))?;
    writeln!(out, "</div>")?;
    if groups.is_empty() {
        return Ok(());
    }
    writeln!(out, r#"<section class="card" id="causes"><h2>Why the tests miss them</h2><div class="scroll"><table>"#)?;
    writeln!(out, "<thead><tr><th>Cause<th>Diagnosis<th>What to do<th>Survivors<tbody>")?;
    for (position, SurvivorGroup { finding, cause, advice, entries }) in groups.iter().enumerate() {
        let button = format!(r#"<button name="group" value="{position}">{}</button>"#, Escaped(cause));
        writeln!(out, "<tr><td>{button}<td>{finding}<td>{}<td>{}", Escaped(advice), entries.len())?;
    }
    writeln!(out, "</table></div></section>")
}

fn bar(tally: &Tally) -> String {
    let parts = [("killed", tally.caught()), ("survived", tally.missed()), ("pending", tally.left_out())];
    let parts = parts.map(|(class, count)| format!(r#"<i class="{class}" style="flex:{count}"></i>"#));
    format!(r#"<div class="bar">{}</div>"#, parts.concat())
}

/// Writes a table of kill rates by `field`, which also names the filter that a click on a row sets.
fn table(out: &mut impl Write, field: &str, rates: Vec<(&str, Rate)>) -> io::Result<()> {
    writeln!(out, r#"<section class="card rates"><h2>By {field}</h2><div class="scroll"><table>"#)?;
    let is_sample = rates.iter().any(|(_, rate)| rate.confidence_interval.is_some());
    let interval = if is_sample { "95% interval" } else { "" };
    writeln!(out, "<thead><tr><th>Name<th><th>Kill rate<th>{interval}<th>Caught<th>Missed<th>Left out<tbody>")?;
    for (name, Rate { tally, confidence_interval, .. }) in rates {
        let (name, bar, percent) = (Escaped(name), bar(&tally), tally.percent());
        let interval = confidence_interval.map(|interval| interval.to_string()).unwrap_or_default();
        write!(out, r#"<tr><td><button name="{field}" value="{name}">{name}</button>"#)?;
        write!(out, r#"<td>{bar}<td><b>{percent}</b><td class="faint">{interval}"#)?;
        writeln!(out, "<td>{}<td>{}<td>{}", tally.caught(), tally.missed(), tally.left_out())?;
    }
    writeln!(out, "</table></div></section>")
}

pub fn appendix(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let status = &report.status;
    let held = status.entries.iter().filter_map(|entry| {
        Some((entry.waiver.as_deref()?, entry.mutant.location(), entry.mutant.summary(), entry.verdict().to_string()))
    });
    let gone =
        status.orphans.iter().map(|waiver| (waiver, waiver.file.clone(), waiver.change.clone(), "gone".to_owned()));
    let waivers: Vec<_> = held.chain(gone).collect();
    if !waivers.is_empty() {
        writeln!(out, r#"<section class="card" id="waivers"><h2>Waivers</h2><div class="scroll"><table>"#)?;
        writeln!(out, "<thead><tr><th>Mutant<th>Place<th>Change<th>Verdict<th>Reason<tbody>")?;
        for (waiver, place, change, verdict) in waivers {
            let (id, place, change, reason) = (waiver.id, Escaped(place), Escaped(change), Escaped(&waiver.reason));
            let link = format!(r##"<a href="#{id}">{id}</a>"##);
            writeln!(out, "<tr><td>{link}<td>{place}<td><code>{change}</code><td>{verdict}<td>{reason}")?;
        }
        writeln!(out, "</table></div></section>")?;
    }
    writeln!(out, r#"<section class="card" id="measured"><h2>What was measured</h2><dl>"#)?;
    for fact in facts::list(report) {
        let class = if fact.is_code { r#" class="command""# } else { "" };
        writeln!(out, "<dt>{}<dd{class}>{}", fact.label, Escaped(fact.text))?;
    }
    writeln!(out, "</dl></section>")
}
