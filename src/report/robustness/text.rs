//! Writes a robustness study as plain text.

use std::io::{self, Write};

use crate::robustness::{Figures, Minimality, ProcedureFigures, Study, StudyFinding, StudyVerdict};
use crate::tools::text::{counted, plain};

/// The findings of a procedure beyond this number are listed without their diffs.
const MAX_DIFFS_PER_PROCEDURE: usize = 3;

pub fn write(study: &Study, figures: &Figures, out: &mut impl Write) -> io::Result<()> {
    if let Some((version, command)) = &study.verifier {
        writeln!(out, "{}, with Boogie {version}: {command}", study.source.path())?;
    }
    findings(study, "Findings", &figures.findings, out)?;
    findings(study, "Changes that need G2, which are no brittleness", &figures.triggers, out)?;
    operators(figures, out)?;
    procedures(figures, out)?;
    let left_out = study.left_out();
    if !left_out.is_empty() {
        let names = left_out.join(", ");
        writeln!(out, "\nNot tested, since the prover was stopped before them in the original: {names}")?;
    }
    let failures =
        study.trials.iter().zip(1..).filter_map(|(trial, number)| Some((number, trial, trial.failure.as_ref()?)));
    for (shown, (number, trial, (cause, _))) in failures.enumerate() {
        let title = if shown == 0 { "\nErrors, which the next run tries again:\n" } else { "" };
        writeln!(out, "{title}  mutant {number} [{}]: {cause}", trial.variant.operators().join(","))?;
    }
    writeln!(out, "\n{}", summary(study, figures))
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
        let earlier =
            all[..position].iter().filter(|other| other.witness.difference.procedure == witness.difference.procedure);
        if earlier.count() < MAX_DIFFS_PER_PROCEDURE {
            let diff = witness.variant.mutant(&study.source).unified_diff();
            write!(out, "{}", plain(study.source.decode(&diff).as_bytes()))?;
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
        let (changed, percent, cost) = (share.changed, share.percent(), procedure.cost());
        writeln!(out, "  {name:width$}  {original:11} {changed:8} {percent:>7} {used:>9}  {cost}{close}{varies}")?;
    }
    Ok(())
}

fn summary(study: &Study, figures: &Figures) -> String {
    let others = [
        (StudyVerdict::Trigger, "changed by losing a trigger"),
        (StudyVerdict::OriginalVaries, "differed where the original varies by itself"),
        (StudyVerdict::Unconfirmed, "differed, but not when run again"),
        (StudyVerdict::Error, "left out for an error"),
        (StudyVerdict::Pending, "pending"),
    ];
    let others =
        others.into_iter().map(|(verdict, words)| (study.count(verdict), words)).filter(|(count, _)| *count > 0);
    let mut others: String = others.map(|(count, words)| format!("; {count} {words}")).collect();
    let left_out = study.left_out().len();
    if left_out > 0 {
        others += &format!("; {} not tested", counted(left_out, "procedure"));
    }
    let (share, mutants) = (figures.overall, counted(figures.overall.mutants, "mutant"));
    match (share.changed, share.mutants) {
        (_, 0) => format!("No mutant was tested{others}"),
        (0, _) if left_out > 0 => format!("Incomplete: 0 of {mutants} changed an outcome{others}"),
        (0, _) => format!("No brittleness found: 0 of {mutants} changed an outcome{others}"),
        (changed, _) => format!("Brittle: {changed} of {mutants} ({}) changed an outcome{others}", share.percent()),
    }
}
