//! Writes a robustness study as JSON.

use std::io::{self, Write};

use serde_json::{Value, json};

use crate::boogie::Variant;
use crate::robustness::{
    BrittleProof, CURE_SEEDS, Cure, Difference, ProcedureFigures, Proof, StudiedProgram, Study, StudyFinding,
    StudyVerdict, Survey, VariantTrial,
};

pub fn write(survey: &Survey, out: &mut impl Write) -> io::Result<()> {
    let report = match (&survey.folder, &survey.programs[..]) {
        (None, [one]) => program(survey, one),
        _ => json!({
            "format": 1,
            "folder": survey.folder,
            "seed": survey.seed,
            "boogie": boogie(survey),
            "summary": summary(survey),
            "programs": survey.programs.iter().map(|one| program(survey, one)).collect::<Value>(),
            "programs_left_out": survey.skipped,
        }),
    };
    serde_json::to_writer_pretty(&mut *out, &report)?;
    writeln!(out)
}

pub fn boogie(survey: &Survey) -> Value {
    json!({"version": survey.boogie_version, "command": survey.boogie_command})
}

pub fn summary(survey: &Survey) -> Value {
    let sum = |count: fn(&StudiedProgram) -> usize| survey.programs.iter().map(count).sum::<usize>();
    json!({
        "programs": survey.programs.len(), "brittle_programs": survey.brittle().count(),
        "brittle_proofs": sum(|one| one.figures.brittle.len()), "mutants": sum(|one| one.study.mutants().len()),
        "changed": sum(|one| one.study.count(StudyVerdict::Changed)), "programs_left_out": survey.skipped.len(),
    })
}

fn program(survey: &Survey, StudiedProgram { study, figures }: &StudiedProgram) -> Value {
    let mut summary = json!({"mutants": study.mutants().len()});
    for verdict in StudyVerdict::ALL {
        summary[verdict.word().replace(' ', "_")] = study.count(verdict).into();
    }
    summary["share_changed"] = figures.overall.fraction().into();
    let operators = figures.operators.iter().map(|(operator, share, findings)| {
        json!({"operator": operator.name, "paper": operator.paper, "mutants": share.mutants, "changed": share.changed,
               "share_changed": share.fraction(), "findings": findings})
    });
    let findings = |all: &[StudyFinding]| all.iter().map(|one| finding(study, one)).collect::<Value>();
    json!({
        "format": 1,
        "source": study.source.path(),
        "seed": survey.seed,
        "boogie": boogie(survey),
        "summary": summary,
        "operators": operators.collect::<Value>(),
        "procedures": figures.procedures.iter().map(procedure).collect::<Value>(),
        "procedures_left_out": study.left_out(),
        "procedures_compared_as_wholes": study.compared_as_wholes(),
        "brittle_proofs": figures.brittle.iter().map(|one| brittle(study, one)).collect::<Value>(),
        "cures": study.cures.iter().map(|one| cure(study, one)).collect::<Value>(),
        "findings": findings(&figures.findings),
        "trigger_findings": findings(&figures.triggers),
        "mutants": study.mutants().iter().zip(2..).map(|(trial, number)| mutant(trial, number)).collect::<Value>(),
    })
}

fn assertion(proof: &Proof) -> Value {
    json!(
        proof
            .assertion
            .as_ref()
            .map(|one| json!({"kind": one.kind, "line": one.line, "name": one.name, "code": one.code}))
    )
}

pub fn brittle(study: &Study, brittle: &BrittleProof) -> Value {
    json!({
        "procedure": brittle.proof.procedure, "assertion": assertion(&brittle.proof), "line": brittle.line(study),
        "original": brittle.original, "changed": brittle.changed, "sensitive_to": brittle.sensitive_to,
        "rewrites": brittle.rewrites, "solver_seeds": brittle.solver_seeds,
    })
}

fn difference(Difference { proof, from, to, confirmation }: &Difference) -> Value {
    json!({"procedure": proof.procedure, "assertion": assertion(proof), "from": from, "to": to, "standing": confirmation})
}

fn rewrites(study: &Study, variant: &Variant) -> Value {
    let rewrites = variant.chain.iter().map(|rewrite| {
        json!({"operator": rewrite.operator.name, "description": rewrite.summary(), "lines": rewrite.lines(&study.source)})
    });
    rewrites.collect()
}

fn diff(study: &Study, variant: &Variant) -> Value {
    study.source.decode(&variant.mutant(&study.source).unified_diff()).into()
}

fn cure(study: &Study, Cure { variant, mends, saving, command }: &Cure) -> Value {
    json!({
        "mends": mends.iter().map(difference).collect::<Value>(), "saving": saving, "solver_seeds": CURE_SEEDS,
        "chain": variant.operators(), "rewrites": rewrites(study, variant), "diff": diff(study, variant), "command": command,
    })
}

fn procedure(figures: &ProcedureFigures) -> Value {
    json!({
        "name": figures.name, "original": figures.original, "original_varies": figures.varies,
        "mutants": figures.share.mutants, "changed": figures.share.changed, "share_changed": figures.share.fraction(),
        "changed_by_trigger": figures.triggers, "seconds": figures.seconds, "resources": figures.resources,
        "share_of_limit": figures.of_limit, "close_to_limit": figures.is_close_to_its_limit(),
    })
}

fn finding(study: &Study, StudyFinding { witness, mutants }: &StudyFinding) -> Value {
    let (change, variant) = (&witness.difference, &witness.variant);
    json!({
        "id": variant.id, "procedure": change.proof.procedure, "assertion": assertion(&change.proof), "from": change.from,
        "to": change.to, "mutants": mutants, "chain": variant.operators(), "rewrites": rewrites(study, variant),
        "solver_seed": variant.solver_seed(), "shrunk": witness.minimality, "diff": diff(study, variant), "command": witness.command,
    })
}

fn mutant(trial: &VariantTrial, number: usize) -> Value {
    let proofs = trial.runs.last().into_iter().flat_map(|run| &run.proofs).map(|proof| {
        json!({"name": proof.procedure, "outcome": proof.outcome, "seconds": proof.seconds, "resources": proof.resources})
    });
    json!({
        "number": number, "id": trial.variant.id, "chain": trial.variant.operators(), "verdict": trial.verdict(),
        "error": trial.failure.as_ref().map(|(cause, _)| cause), "runs": trial.runs.len(),
        "solver_seed": trial.variant.solver_seed(), "differences": trial.differences.iter().map(difference).collect::<Value>(),
        "procedures": proofs.collect::<Value>(),
    })
}
