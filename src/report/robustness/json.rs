//! Writes a robustness study as JSON.

use std::io::{self, Write};

use serde_json::{Value, json};

use crate::robustness::{Figures, ProcedureFigures, Study, StudyFinding, StudyVerdict, VariantTrial};

pub fn write(study: &Study, figures: &Figures, seed: u64, out: &mut impl Write) -> io::Result<()> {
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
    let report = json!({
        "format": 1,
        "source": study.source.path(),
        "seed": seed,
        "boogie": study.verifier.as_ref().map(|(version, command)| json!({"version": version, "command": command})),
        "summary": summary,
        "operators": operators.collect::<Value>(),
        "procedures": figures.procedures.iter().map(procedure).collect::<Value>(),
        "procedures_left_out": study.left_out(),
        "findings": findings(&figures.findings),
        "trigger_findings": findings(&figures.triggers),
        "mutants": study.mutants().iter().zip(2..).map(|(trial, number)| mutant(trial, number)).collect::<Value>(),
    });
    serde_json::to_writer_pretty(&mut *out, &report)?;
    writeln!(out)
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
    let rewrites = variant.chain.iter().map(|rewrite| {
        let lines = rewrite.lines(&study.source);
        json!({"operator": rewrite.operator.name, "description": rewrite.summary(), "lines": lines})
    });
    json!({
        "id": variant.id, "procedure": change.procedure, "from": change.from, "to": change.to, "mutants": mutants,
        "chain": variant.operators(), "rewrites": rewrites.collect::<Value>(), "shrunk": witness.minimality,
        "diff": study.source.decode(&variant.mutant(&study.source).unified_diff()), "command": witness.command,
    })
}

fn mutant(trial: &VariantTrial, number: usize) -> Value {
    let proofs = trial.runs.last().into_iter().flat_map(|run| &run.proofs).map(|proof| {
        json!({"name": proof.procedure, "outcome": proof.outcome, "seconds": proof.seconds, "resources": proof.resources})
    });
    json!({
        "number": number, "id": trial.variant.id, "chain": trial.variant.operators(), "verdict": trial.verdict(),
        "error": trial.failure.as_ref().map(|(cause, _)| cause), "runs": trial.runs.len(),
        "differences": trial.differences, "procedures": proofs.collect::<Value>(),
    })
}
