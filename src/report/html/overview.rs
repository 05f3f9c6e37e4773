//! The parts of the page that need no script: the rates, the ranked causes, the tests, and what was measured.

use std::io::{self, Write};

use crate::campaign::SurvivorGroup;
use crate::mutant::Tally;
use crate::report::markup::Escaped;
use crate::report::mutant_text::prose_parts;
use crate::report::rate::{Rate, ranked};
use crate::report::{Report, facts, worth};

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
    table(out, "module", ranked(report.by_module()))?;
    table(out, "type", ranked(report.by_type()))?;
    writeln!(out, "</div>")?;
    if groups.is_empty() {
        return Ok(());
    }
    let checks = report.checks();
    writeln!(
        out,
        r#"<section class="card" id="causes"><h2>Why the {checks} miss them</h2><div class="scroll"><table>"#
    )?;
    writeln!(out, "<thead><tr><th>Cause<th>Diagnosis<th>What to do<th>Survivors<tbody>")?;
    for (position, SurvivorGroup { finding, cause, advice, entries, .. }) in groups.iter().enumerate() {
        let button = format!(r#"<button name="group" value="{position}">{}</button>"#, prose(cause));
        writeln!(out, "<tr><td>{button}<td>{finding}<td>{}<td>{}", prose(advice), entries.len())?;
    }
    writeln!(out, "</table></div></section>")
}

fn prose(text: &str) -> String {
    let part =
        |(text, is_code)| if is_code { format!("<code>{}</code>", Escaped(text)) } else { Escaped(text).to_string() };
    prose_parts(text).into_iter().map(part).collect()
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

pub fn tests(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let Some(tests) = Some(report.worth()).filter(worth::is_worth_showing) else { return Ok(()) };
    writeln!(out, r#"<section class="card" id="tests"><h2>What each test is worth</h2>"#)?;
    worth::notes(&tests, worth::COMMAND_LINE_REMEDY)
        .iter()
        .try_for_each(|note| writeln!(out, "<p>{}</p>", prose(note)))?;
    writeln!(out, r#"<div class="scroll"><table><thead><tr><th>{}<tbody>"#, worth::HEADINGS.join("<th>"))?;
    for cells in worth::rows(&tests) {
        writeln!(out, "<tr><td>{}", cells.map(|cell| Escaped(cell).to_string()).join("<td>"))?;
    }
    writeln!(out, "</table></div>")?;
    if let Some((heading, set)) = worth::smoke_heading(&tests).zip(tests.smoke_set.as_ref()) {
        writeln!(out, "<p>{heading} {}</p>", worth::SMOKE_CAVEAT)?;
        writeln!(out, r#"<dl><dt>Tests<dd>{}"#, Escaped(set.names.join(", ")))?;
        writeln!(out, r#"<dt>To run it<dd class="command">{}</dl>"#, Escaped(set.commands.join("\n")))?;
    }
    writeln!(out, "</section>")
}

pub fn measured(facts: Vec<facts::Fact>, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, r#"<section class="card" id="measured"><h2>What was measured</h2><dl>"#)?;
    for fact in facts {
        let class = if fact.is_code { r#" class="command""# } else { "" };
        // The other facts may hold the user's own text.
        let is_ours = matches!(fact.label, "Audited" | "Old proofs");
        let text = if is_ours { prose(&fact.text) } else { Escaped(fact.text).to_string() };
        writeln!(out, "<dt>{}<dd{class}>{text}", fact.label)?;
    }
    writeln!(out, "</dl></section>")
}
