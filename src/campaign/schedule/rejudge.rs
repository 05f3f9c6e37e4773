//! Judges stored logs again when only the config's patterns for the output have changed. Nothing is simulated.

use std::collections::HashMap;

use anyhow::Result;

use crate::campaign::baseline::{Reading, StoredBaseline};
use crate::campaign::exec::StepTexts;
use crate::campaign::results::stale::{self, ProjectFiles};
use crate::campaign::{Project, oracle};
use crate::mutant::{
    Failure, InputsId, Judgement, MutantId, Outcome, StepEnd, StepKind, StepOutcome, Strategy, Verdict,
};
use crate::store::Database;
use crate::store::logs::{self, LogOwner};
use crate::tools::text::counted;

/// Takes the judgements that have one set of inputs from its patterns to the config's.
struct Rejudge<'p> {
    project: &'p Project,
    before: Reading,
    after: Reading,
    /// The same inputs with the config's patterns are stored under this id.
    inputs: InputsId,
}

/// Returns a note if any verdict was judged again. Those whose logs do not settle them stay pending.
pub fn under_new_patterns(project: &Project) -> Result<Option<String>> {
    let Some(reader) = Database::existing(&project.results.path)? else { return Ok(None) };
    let (config, mut files, mut moves) = (&project.config, ProjectFiles::of(project), HashMap::new());
    for (id, inputs) in stale::unexpired_inputs(&reader)? {
        let Some((running_digest, patterns)) = &inputs.patterns else { continue };
        if inputs.config == config.digest
            || *running_digest != config.running_digest
            || files.changed_file(&inputs).is_some()
        {
            continue;
        }
        let Some(stored) = StoredBaseline::last(&reader)?.filter(|stored| stored.belongs_to(&inputs)) else { continue };
        let readings =
            stored.read(project, config.patterns.with(patterns)?).zip(stored.read(project, config.patterns.clone()));
        if let Some((before, after)) = readings {
            let mut renewed = inputs.clone();
            (renewed.config, renewed.patterns) = (config.digest, Some((*running_digest, config.patterns.for_output())));
            let inputs = Database::open(&project.results.path)?.find_or_add_inputs(&renewed)?;
            moves.insert(id, Rejudge { project, before, after, inputs });
        }
    }
    if moves.is_empty() {
        return Ok(None);
    }
    let database = Database::open(&project.results.path)?;
    let renewed = database.judgements()?.into_iter().filter_map(|(id, judgement)| {
        Some((id, moves.get(&judgement.outcomes.first()?.inputs)?.judgement(id, judgement)?))
    });
    let renewed: Vec<_> = renewed.collect();
    database.store_judgements(&renewed)?;
    let count = counted(renewed.len(), "mutant");
    Ok((!renewed.is_empty()).then(|| format!("a pattern has changed, so {count} got a verdict from the stored logs")))
}

impl Rejudge<'_> {
    fn judgement(&self, id: MutantId, old: Judgement) -> Option<Judgement> {
        // An `error` is tried again in any case.
        let logs = logs::read(&self.project.results.path, LogOwner::Mutant(id)).filter(|_| !old.verdict().is_open())?;
        let mut outcomes = Vec::new();
        for step in &old.outcomes {
            let outcome = match &step.record {
                Some(record) => self.outcome(step, &StepTexts::stored(record, &logs)?, old.strategy)?,
                None => step.outcome.clone(),
            };
            outcomes.push(StepOutcome { outcome, inputs: self.inputs, ..step.clone() });
        }
        let mut new = Judgement::new(outcomes, old.patch, old.strategy, old.seed, old.millis);
        if new.verdict() == Verdict::Survived {
            // The tests after one that failed have not run.
            let has_run = |name: &Option<String>| {
                new.outcomes.iter().any(|step| step.test == *name && step.kind == Some(StepKind::Simulate))
            };
            self.after.steps.iter().all(|(step, ..)| step.is_build() || has_run(&step.name)).then_some(())?;
            if new.strategy != Strategy::Inferred {
                self.after.printed.remark_on(&mut new, &logs, &self.after.patterns);
            }
        }
        let is_same = new.verdict() == old.verdict();
        Some(Judgement { audit: old.audit.filter(|_| is_same), diagnosis: old.diagnosis.filter(|_| is_same), ..new })
    }

    fn outcome(&self, step: &StepOutcome, texts: &StepTexts, strategy: Strategy) -> Option<Outcome> {
        let under = |reading: &Reading| {
            let (same, baseline, with_unlisted_logs) =
                reading.steps.iter().find(|(same, ..)| Some(same.kind) == step.kind && same.name == step.test)?;
            let evidence =
                texts.evidence(same.kind, *with_unlisted_logs, &reading.patterns, self.project.config.oracle);
            Some(oracle::judge(&evidence, baseline, &reading.patterns))
        };
        // The logs count as whole only if they give the stored verdict under the patterns that it was had with.
        let outcome = under(&self.after)
            .filter(|_| under(&self.before).is_some_and(|old| old.verdict() == step.outcome.verdict()))?;
        let is_cut_short = step.record.as_ref()?.ending.step == StepEnd::StoppedEarly;
        let lacks_something =
            matches!(outcome, Outcome::Failed(Failure::LineMissing(_) | Failure::OutputDiffers { .. }));
        // A run in a shared build does not print what the baseline's build does, so what it lacks may mean nothing.
        let is_doubtful = strategy == Strategy::Once && lacks_something && outcome != step.outcome;
        (!is_doubtful && (!is_cut_short || outcome.verdict() == Verdict::Killed)).then_some(outcome)
    }
}
