//! The sentences about brittle proofs that the reports and the workbench share.

use crate::boogie::ChangeKind;
use crate::mutant::{Digest, MutantId};
use crate::report::facts::{self, Fact, fact};
use crate::robustness::{
    BrittleProof, CURE_SEEDS, Cure, Figures, SkipCause, StudiedProgram, Study, StudyVerdict, Survey,
};
use crate::tools::text::counted;

/// Returns labelled remarks on a brittle proof.
pub fn remarks(study: &Study, brittle: &BrittleProof) -> Vec<(&'static str, String)> {
    let mut remarks =
        Vec::from_iter(brittle.proof.assertion.iter().filter_map(|one| Some(("Code", one.code.clone()?))));
    remarks.push(("As written", brittle.original.to_string()));
    remarks.push(("Sensitive to", sensitivity(brittle.sensitive_to.iter().copied())));
    remarks.extend(brittle.rewrites.map(|rate| ("Fails in", rate.describe("wordings"))));
    remarks.extend(brittle.solver_seeds.map(|rate| ("Fails under", rate.describe("seeds"))));
    let steps: Vec<_> = brittle.witness.variant.chain.iter().map(|rewrite| rewrite.describe(&study.source)).collect();
    remarks.push(("Shown by", format!("{}: {}", steps.join("; "), brittle.witness.difference.to)));
    remarks.push(("Reproduce", brittle.witness.command.clone()));
    let cure = study.cures.iter().find(|cure| cure.mends.iter().any(|mend| mend.proof.overlaps(&brittle.proof)));
    remarks.extend(cure.map(|cure| ("Cure", cure.command.clone())));
    remarks
}

pub fn remarks_text(study: &Study, brittle: &BrittleProof) -> String {
    Vec::from_iter(remarks(study, brittle).into_iter().map(|(label, text)| format!("{label}: {text}"))).join("\n")
}

pub fn sensitivity(kinds: impl Iterator<Item = ChangeKind>) -> String {
    Vec::from_iter(std::collections::BTreeSet::from_iter(kinds).into_iter().map(ChangeKind::describe)).join(", ")
}

/// Returns `file:line`.
pub fn location(study: &Study, brittle: &BrittleProof) -> String {
    format!("{}{}", study.source.path(), brittle.line(study).map(|line| format!(":{line}")).unwrap_or_default())
}

/// Returns an id for each brittle proof of a program, which stays the same when lines move.
pub fn ids(StudiedProgram { study, figures }: &StudiedProgram) -> Vec<MutantId> {
    let mut ids = Vec::new();
    for BrittleProof { proof, .. } in &figures.brittle {
        let assertion = proof.assertion.as_ref().map(|one| format!("{:?} {:?}", one.kind, one.code));
        let first = Digest::of(study.source.path()).and(&proof.procedure).and(assertion.unwrap_or_default()).into();
        ids.extend(
            std::iter::successors(Some(first), |id: &MutantId| Some(id.successor())).find(|id| !ids.contains(id)),
        );
    }
    ids
}

/// Says what a cure does, and how that was checked.
pub fn gain(cure: &Cure) -> String {
    let mends = cure.mends.iter().map(|mend| format!("makes {} verify", mend.proof));
    let saving = cure.saving.iter().map(|saving| {
        let (digits, unit) = (if saving.unit == "seconds" { 2 } else { 0 }, saving.unit);
        format!(
            "cuts the median cost of {} from {:.digits$} to {:.digits$} {unit}",
            saving.procedure, saving.before, saving.after
        )
    });
    let gains = Vec::from_iter(mends.chain(saving)).join(", and ");
    format!("It {gains}, also under {CURE_SEEDS} other seeds of the solver, and breaks no other proof.")
}

/// Returns what has not been tested in a program, and why.
pub fn gaps(study: &Study) -> Vec<String> {
    let left_out = Some(study.left_out()).filter(|names| !names.is_empty());
    let left_out = left_out.map(|names| {
        format!("not tested, since the prover was stopped before them in the original: {}", names.join(", "))
    });
    let errors = study.trials.iter().zip(1..).filter_map(|(trial, number)| {
        Some(format!(
            "mutant {number} [{}], which the next run tries again: {}",
            trial.variant.operators().join(","),
            trial.failure.as_ref()?.0
        ))
    });
    left_out.into_iter().chain(errors).collect()
}

/// Returns a sentence about the procedures in which a brittle assertion could hide behind others that fail.
pub fn blind_spot(study: &Study) -> Option<String> {
    let names = Some(study.compared_as_wholes()).filter(|names| !names.is_empty())?.join(", ");
    Some(format!("compared only as wholes, since a limit on errors or resources may hide some failures: {names}"))
}

pub fn measured(survey: &Survey) -> Vec<Fact> {
    let mut facts = facts::of_boogie(&survey.boogie_version, &survey.boogie_command);
    let mutants = counted(survey.programs.iter().map(|program| program.study.mutants().len()).sum(), "mutant");
    facts.push(fact(
        "Mutants",
        format!("{mutants} of {}, drawn with --seed {}", counted(survey.programs.len(), "program"), survey.seed),
    ));
    facts.extend(survey.skipped.iter().map(|program| fact("Left out", program.to_string())));
    for StudiedProgram { study, .. } in &survey.programs {
        let texts = gaps(study).into_iter().chain(blind_spot(study));
        facts.extend(texts.map(|text| fact("Left out", format!("in {}, {text}", study.source.path()))));
    }
    facts
}

/// Returns the last line of a report.
pub fn conclusion(survey: &Survey) -> String {
    if let ([program], None) = (&survey.programs[..], &survey.folder) {
        return summary(&program.study, &program.figures);
    }
    let proofs = counted(survey.programs.iter().map(|program| program.figures.brittle.len()).sum(), "proof");
    let (brittle, programs) = (survey.brittle().count(), counted(survey.programs.len(), "program"));
    let others = [
        (survey.programs.iter().filter(|program| program.study.is_incomplete()).count(), "tested only in part"),
        (
            survey.skipped.iter().filter(|program| program.cause != SkipCause::NothingToVerify).count(),
            "could not be verified",
        ),
    ];
    let others: String =
        others.iter().filter(|(count, _)| *count > 0).map(|(count, words)| format!("; {count} {words}")).collect();
    let variants = counted(survey.programs.iter().map(|program| program.figures.overall.mutants).sum(), "mutant");
    match brittle {
        0 if others.is_empty() => format!("No brittleness found: {programs} stable in {variants}"),
        0 => format!("Incomplete: {programs} stable in {variants}{others}"),
        _ => format!("Brittle: {proofs} in {brittle} of {programs}, from {variants}{others}"),
    }
}

pub const PROGRAM_HEADINGS: [&str; 5] = ["Program", "Mutants", "Changed", "Brittle proofs", "Result"];

/// Returns a program's row in a table that has the [`PROGRAM_HEADINGS`].
pub fn program_row(StudiedProgram { study, figures }: &StudiedProgram) -> [String; 5] {
    let unproved = figures
        .procedures
        .iter()
        .filter(|procedure| procedure.original != crate::tools::boogie::BoogieOutcome::Verified)
        .count();
    let result = match figures.overall.mutants {
        _ if !figures.brittle.is_empty() => {
            format!(
                "sensitive to {}",
                sensitivity(figures.brittle.iter().flat_map(|proof| proof.sensitive_to.iter().copied()))
            )
        }
        0 => "no mutant was tested".to_owned(),
        count => format!("stable in {}", counted(count, "variant")),
    };
    let notes = [
        (!study.cures.is_empty()).then(|| "has a cure".to_owned()),
        (unproved > 0).then(|| format!("{} not verified as written", counted(unproved, "procedure"))),
        study.is_incomplete().then(|| "tested only in part".to_owned()),
    ];
    let result = Vec::from_iter([result].into_iter().chain(notes.into_iter().flatten())).join("; ");
    let (share, brittle) = (figures.overall, figures.brittle.len().to_string());
    [study.source.path().to_owned(), share.mutants.to_string(), share.percent(), brittle, result]
}

pub fn summary(study: &Study, figures: &Figures) -> String {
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
