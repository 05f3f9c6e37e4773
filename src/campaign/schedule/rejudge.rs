//! Judges stored logs again when only the config's patterns for the output have changed. Nothing is simulated.

use std::collections::HashMap;

use anyhow::Result;
use indexmap::IndexMap;

use crate::campaign::baseline::{Reading, StoredBaseline};
use crate::campaign::exec::StepTexts;
use crate::campaign::inputs::Inputs;
use crate::campaign::results::stale::{self, ProjectFiles};
use crate::campaign::{Project, oracle};
use crate::mutant::{
    CurrentInputs, Failure, FullJudgement, InputsId, Judgement, MutantId, Outcome, StepEnd, StepOutcome, Strategy,
    Verdict,
};
use crate::store::Database;
use crate::store::logs::{self, LogOwner, Logs};
use crate::tools::text::counted;

/// Takes outcomes from the patterns that they were had with to the config's.
struct Rejudge<'p> {
    project: &'p Project,
    before: Reading,
    after: Reading,
    /// The inputs with each of these ids are stored with the config's patterns under the other.
    moves: HashMap<InputsId, InputsId>,
}

/// Returns a note if any verdict was judged again. Those whose logs do not settle them stay pending.
pub fn under_new_patterns(project: &Project) -> Result<Option<String>> {
    let Some(reader) = Database::existing(&project.results.path)? else { return Ok(None) };
    let (config, mut files, mut all) = (&project.config, ProjectFiles::of(project), stale::unexpired_inputs(&reader)?);
    let has_other_patterns = |inputs: &Inputs| {
        inputs.config != config.digest
            && inputs.patterns.as_ref().is_some_and(|(rest, _)| *rest == config.running_digest)
    };
    let (mut others, current): (Vec<_>, Vec<_>) = all.drain(..).partition(|(_, inputs)| has_other_patterns(inputs));
    others.retain(|(_, inputs)| inputs.test.is_some() && files.certain_change(inputs).is_none());
    let Some(stored) = (if others.is_empty() { None } else { StoredBaseline::last(&reader)? }) else { return Ok(None) };
    others.retain(|(_, inputs)| stored.belongs_to(inputs));

    let (mut count, mut by_patterns) = (0, IndexMap::<_, Vec<_>>::new());
    others.into_iter().for_each(|(id, inputs)| by_patterns.entry(inputs.config).or_default().push((id, inputs)));
    for mut tests in by_patterns.into_values() {
        let Some((_, patterns)) = &tests[0].1.patterns else { continue };
        let readings =
            stored.read(project, config.patterns.with(patterns)?).zip(stored.read(project, config.patterns.clone()));
        let Some((before, after)) = readings else { continue };
        for (_, inputs) in &mut tests {
            (inputs.config, inputs.patterns) =
                (config.digest, Some((config.running_digest, config.patterns.for_output())));
        }
        let known =
            |inputs: &Inputs| current.iter().find(|(_, known)| known.is_same_version_as(inputs)).map(|(id, _)| *id);
        let database = Database::open(&project.results.path)?;
        let ids =
            database.store_inputs(tests.iter().map(|(_, inputs)| (known(inputs), inputs.cases().len(), inputs)))?;
        let moves = tests.iter().map(|(id, _)| *id).zip(ids).collect();
        count += Rejudge { project, before, after, moves }.store_all(&database)?;
    }
    let mutants = counted(count, "mutant");
    Ok((count > 0).then(|| format!("a pattern has changed, so {mutants} got a verdict from the stored logs")))
}

impl Rejudge<'_> {
    /// Returns how many mutants have a verdict again.
    fn store_all(&self, database: &Database) -> Result<usize> {
        let test_count = self.project.tests().len();
        let with = |ids: Vec<&InputsId>| CurrentInputs {
            of_tests: ids.iter().map(|id| id.0).collect(),
            test_count,
            ..CurrentInputs::default()
        };
        let (old, new) = (with(self.moves.keys().collect()), with(self.moves.values().collect()));
        let mut count = 0;
        for ids in database.judged_mutants()?.chunks(256) {
            let mut renewed = Vec::new();
            for &id in ids {
                let stored = database.outcomes(id, &old)?;
                renewed.extend(stored.and_then(|(last, outcomes)| Some((id, self.judgement(id, last, &outcomes)?))));
            }
            count += renewed.iter().filter(|(_, judgement)| judgement.summary.holds(&new)).count();
            database.store_judgements(&renewed)?;
        }
        Ok(count)
    }

    /// Returns the judgement with those of the `outcomes` that the logs settle, if they settle any.
    fn judgement(&self, id: MutantId, old: Judgement, outcomes: &[StepOutcome]) -> Option<FullJudgement> {
        let logs = logs::read(&self.project.results.path, LogOwner::Mutant(id))?;
        // An `error` is tried again in any case.
        let settled = outcomes.iter().filter(|step| !step.outcome.verdict().is_open());
        let settled: Vec<_> = settled.filter_map(|step| self.renewed(step, &logs, old.strategy)).collect();
        let is_whole = Some(settled.len() == outcomes.len()).filter(|_| !settled.is_empty())?;
        let mut new = FullJudgement::new(settled, old.patch, old.strategy, old.seed, old.millis);
        let (summary, is_same) = (&mut new.summary, |new: &Judgement| is_whole && new.verdict() == old.verdict());
        if summary.verdict() == Verdict::Survived && summary.strategy != Strategy::Inferred {
            self.after.printed.remark_on(summary, &logs, &self.after.patterns);
        }
        if is_same(summary) {
            (summary.audit, summary.diagnosis) = (old.audit, old.diagnosis.clone());
        }
        summary.programs.clone_from(&old.programs);
        Some(new)
    }

    fn renewed(&self, step: &StepOutcome, logs: &Logs, strategy: Strategy) -> Option<StepOutcome> {
        let outcome = match &step.record {
            Some(record) => self.outcome(step, &StepTexts::stored(record, logs)?, strategy)?,
            None => step.outcome.clone(),
        };
        // A runner that was stopped at a failure has not shown that its later cases pass.
        let has_cases =
            step.record.as_ref().is_some_and(|record| record.cases.is_partial || !record.cases.failed.is_empty());
        (!has_cases || !outcome.is_pass()).then(|| StepOutcome {
            outcome,
            inputs: self.moves[&step.inputs],
            ..step.clone()
        })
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
        // The stored failure has the property's line in the original, and the logs have that in the mutant.
        let is_property = |outcome: &Outcome| matches!(outcome, Outcome::Failed(Failure::Property(..)));
        let outcome = if is_property(&outcome) && is_property(&step.outcome) { step.outcome.clone() } else { outcome };
        let is_cut_short = step.record.as_ref()?.ending.step == StepEnd::StoppedEarly;
        let lacks_something =
            matches!(outcome, Outcome::Failed(Failure::LineMissing(_) | Failure::OutputDiffers { .. }));
        // A run in a shared build does not print what the baseline's build does, so what it lacks may mean nothing.
        let is_doubtful = strategy == Strategy::Once && lacks_something && outcome != step.outcome;
        (!is_doubtful && (!is_cut_short || outcome.verdict() == Verdict::Killed)).then_some(outcome)
    }
}
