//! Writes a robustness study as plain text.

use std::io::{self, Write};

use super::wording;
use crate::boogie::Variant;
use crate::robustness::{Figures, Minimality, ProcedureFigures, StudiedProgram, Study, StudyFinding, Survey};
use crate::tools::text::{counted, plain};

/// The findings of a procedure beyond this number are listed without their diffs.
const MAX_DIFFS_PER_PROCEDURE: usize = 3;
/// Renaming every identifier changes most lines of a program.
const MAX_DIFF_LINES: usize = 120;

pub fn write(survey: &Survey, out: &mut impl Write) -> io::Result<()> {
    let mut text = Vec::new();
    writeln!(text, "{}, with Boogie {}: {}", survey.name(), survey.boogie_version, survey.boogie_command)?;
    match (&survey.folder, &survey.programs[..]) {
        (None, [program]) => one_program(program, &mut text)?,
        _ => folder(survey, &mut text)?,
    }
    writeln!(text, "\n{}", wording::conclusion(survey))?;
    out.write_all(plain(&text).as_bytes())
}

fn one_program(program: &StudiedProgram, out: &mut impl Write) -> io::Result<()> {
    let StudiedProgram { study, figures } = program;
    findings(study, "Findings", &figures.findings, out)?;
    findings(study, "Changes that need G2, which are no brittleness", &figures.triggers, out)?;
    operators(figures, out)?;
    procedures(figures, out)?;
    if !figures.brittle.is_empty() {
        writeln!(out, "\nBrittle proofs ({}):", figures.brittle.len())?;
    }
    brittle_proofs(program, out)?;
    cures(study, true, out)?;
    list("Left out", wording::gaps(study).into_iter().chain(wording::blind_spot(study)), out)
}

fn folder(survey: &Survey, out: &mut impl Write) -> io::Result<()> {
    let rows = [wording::PROGRAM_HEADINGS.map(str::to_owned)]
        .into_iter()
        .chain(survey.programs.iter().map(wording::program_row));
    let rows: Vec<_> = rows.collect();
    let width = rows.iter().map(|row| row[0].chars().count()).max().unwrap_or(0);
    writeln!(out)?;
    for [name, mutants, changed, brittle, result] in rows {
        writeln!(out, "{name:width$}  {mutants:>7}  {changed:>7}  {brittle:>14}  {result}")?;
    }
    for program in &survey.programs {
        brittle_proofs(program, out)?;
        cures(&program.study, false, out)?;
    }
    list(
        "Left out",
        wording::measured(survey).into_iter().filter(|fact| fact.label == "Left out").map(|fact| fact.text),
        out,
    )
}

fn list(title: &str, items: impl Iterator<Item = String>, out: &mut impl Write) -> io::Result<()> {
    for (position, item) in items.enumerate() {
        let title = if position == 0 { format!("\n{title}:\n") } else { String::new() };
        writeln!(out, "{title}  {}", item.replace('\n', "\n    "))?;
    }
    Ok(())
}

fn brittle_proofs(StudiedProgram { study, figures }: &StudiedProgram, out: &mut impl Write) -> io::Result<()> {
    for brittle in &figures.brittle {
        writeln!(out, "\n  {}  {}", wording::location(study, brittle), brittle.proof)?;
        wording::remarks(study, brittle).iter().try_for_each(|(label, text)| writeln!(out, "    {label:13} {text}"))?;
    }
    Ok(())
}

fn cures(study: &Study, with_diffs: bool, out: &mut impl Write) -> io::Result<()> {
    for cure in &study.cures {
        writeln!(out, "\nA cure for {}. {}", study.source.path(), wording::gain(cure))?;
        cure.variant.chain.iter().try_for_each(|rewrite| writeln!(out, "    {}", rewrite.describe(&study.source)))?;
        if with_diffs {
            diff(study, &cure.variant, out)?;
        }
        writeln!(out, "  apply: {}", cure.command)?;
    }
    if study.cures.is_empty() && study.refused_cures > 0 {
        let rewrites = counted(study.refused_cures, "rewrite");
        writeln!(
            out,
            "\nNo cure for {}: {rewrites} seemed to help, but not under other seeds of the solver.",
            study.source.path()
        )?;
    }
    Ok(())
}

fn diff(study: &Study, variant: &Variant, out: &mut impl Write) -> io::Result<()> {
    let mutant = variant.mutant(&study.source);
    let diff = if mutant.patch.edits().is_empty() { Vec::new() } else { mutant.unified_diff() };
    let text = study.source.decode(&diff);
    let mut lines = text.lines();
    lines.by_ref().take(MAX_DIFF_LINES).try_for_each(|line| writeln!(out, "{line}"))?;
    match lines.count() {
        0 => Ok(()),
        rest => writeln!(out, "… and {}", counted(rest, "more line")),
    }
}

fn findings(study: &Study, title: &str, all: &[StudyFinding], out: &mut impl Write) -> io::Result<()> {
    if !all.is_empty() {
        writeln!(out, "\n{title} ({}):", all.len())?;
    }
    for (position, StudyFinding { witness, mutants }) in all.iter().enumerate() {
        let numbers: Vec<_> = mutants.iter().take(8).map(usize::to_string).collect();
        let more = if mutants.len() > numbers.len() { ", …" } else { "" };
        let (count, numbers) = (counted(mutants.len(), "mutant"), numbers.join(", "));
        writeln!(out, "\n  {}, in {count} ({numbers}{more})", witness.difference)?;
        let rewrites = counted(witness.variant.chain.len(), "rewrite");
        match witness.minimality {
            Minimality::Fewest => writeln!(out, "  shrunk to {rewrites}:")?,
            Minimality::Irreducible => writeln!(out, "  shrunk to {rewrites}, of which none can be left out:")?,
            Minimality::NotShrunk => writeln!(out, "  {rewrites}, not shrunk:")?,
        }
        for rewrite in &witness.variant.chain {
            writeln!(out, "    {}", rewrite.describe(&study.source))?;
        }
        let procedure = &witness.difference.proof.procedure;
        let earlier = || {
            all[..position]
                .iter()
                .map(|other| &other.witness)
                .filter(|other| other.difference.proof.procedure == *procedure)
        };
        if earlier().count() < MAX_DIFFS_PER_PROCEDURE && earlier().all(|other| other.variant.id != witness.variant.id)
        {
            diff(study, &witness.variant, out)?;
        }
        writeln!(out, "  reproduce: {}", witness.command)?;
    }
    Ok(())
}

fn operators(figures: &Figures, out: &mut impl Write) -> io::Result<()> {
    if !figures.operators.is_empty() {
        writeln!(out, "\n{:23} mutants  changed   share  findings", "By operator")?;
    }
    for (operator, share, findings) in &figures.operators {
        let apart = if operator.drops_trigger { "  counted apart" } else { "" };
        let (names, percent) = (operator.both_names(), share.percent());
        writeln!(out, "  {names:21} {:7} {:8} {percent:>7} {findings:9}{apart}", share.mutants, share.changed)?;
    }
    Ok(())
}

fn procedures(figures: &Figures, out: &mut impl Write) -> io::Result<()> {
    let width = figures.procedures.iter().map(|procedure| procedure.name.chars().count()).fold(10, usize::max);
    let has_counts = figures.procedures.iter().any(|procedure| procedure.resources.is_some());
    let cost = if has_counts { "resources" } else { "time" };
    let title = format!("{:1$}", "By procedure", width + 2);
    writeln!(out, "\n{title}  original     changed   share  of limit  {cost}: least / median / most")?;
    for procedure in &figures.procedures {
        let used = procedure.of_limit.map_or("-".to_owned(), |used| format!("{:.0}%", 100.0 * used));
        let close = if procedure.is_close_to_its_limit() { "  close to its limit" } else { "" };
        let varies = if procedure.varies { "  the original varies by itself" } else { "" };
        let ProcedureFigures { name, original, share, .. } = procedure;
        let is_stable = share.changed == 0 && share.mutants > 0 && !procedure.varies;
        let stable =
            if is_stable { format!("  stable in {}", counted(share.mutants, "variant")) } else { String::new() };
        let (changed, percent, cost) = (share.changed, share.percent(), procedure.cost());
        writeln!(
            out,
            "  {name:width$}  {original:11} {changed:8} {percent:>7} {used:>9}  {cost}{stable}{close}{varies}"
        )?;
    }
    Ok(())
}
