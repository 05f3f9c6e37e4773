//! A program, its mutants, and all that is known of them so far.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Serialize;

use super::compare::{Baseline, BoogieRun, Confirmation, Difference, Witness};
use super::event::{Cure, Event, StudyPhase};
use crate::boogie::Variant;
use crate::mutant::{MutantId, Source};

/// How a mutant compares with the original. The most interesting verdict sorts first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StudyVerdict {
    /// Some procedure or assertion has another outcome than in the original.
    Changed,
    /// Boogie or its prover failed.
    Error,
    /// An outcome changed, but only because the mutant lost a trigger.
    Trigger,
    /// The mutant differs only where the original varies by itself.
    OriginalVaries,
    /// The mutant differed, but not when it ran again.
    Unconfirmed,
    Pending,
    Same,
}

impl StudyVerdict {
    pub const ALL: [Self; 7] =
        [Self::Changed, Self::Error, Self::Trigger, Self::OriginalVaries, Self::Unconfirmed, Self::Pending, Self::Same];

    pub fn word(self) -> &'static str {
        ["changed", "error", "trigger", "original varies", "unconfirmed", "pending", "same"][self as usize]
    }
}

/// The original or one mutant, with its runs and their comparison with the original's.
#[derive(Debug, Clone)]
pub struct VariantTrial {
    pub variant: Arc<Variant>,
    pub runs: Vec<Arc<BoogieRun>>,
    /// Why Boogie gave no result, and what it printed.
    pub failure: Option<(String, String)>,
    pub differences: Vec<Difference>,
    pub witnesses: Vec<Witness>,
    is_settled: bool,
}

impl VariantTrial {
    fn new(variant: Arc<Variant>) -> Self {
        Self { variant, runs: vec![], failure: None, differences: vec![], witnesses: vec![], is_settled: false }
    }

    pub fn verdict(&self) -> StudyVerdict {
        let has = |confirmation| self.differences.iter().any(|difference| difference.confirmation == confirmation);
        match () {
            () if self.witnesses.iter().any(|witness| !witness.variant.drops_trigger()) => StudyVerdict::Changed,
            () if self.failure.is_some() => StudyVerdict::Error,
            () if !self.is_settled => StudyVerdict::Pending,
            () if !self.witnesses.is_empty() => StudyVerdict::Trigger,
            () if has(Confirmation::OriginalVaries) => StudyVerdict::OriginalVaries,
            () if !self.differences.is_empty() => StudyVerdict::Unconfirmed,
            () => StudyVerdict::Same,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Study {
    pub source: Arc<Source>,
    /// The original comes first. A trial's index plus 1 is its number in μgie.
    pub trials: Vec<VariantTrial>,
    pub cures: Vec<Cure>,
    /// This many rewrites seemed to be cures, and were none under other seeds.
    pub refused_cures: usize,
    positions: HashMap<MutantId, usize>,
    /// How many trials the study started with.
    initial_count: usize,
}

impl Study {
    /// `variants` starts with the original.
    pub fn new(source: Arc<Source>, variants: Vec<Variant>) -> Self {
        let initial_count = variants.len();
        let (trials, cures, positions) = Default::default();
        let mut study = Self { source, trials, cures, refused_cures: 0, positions, initial_count };
        variants.into_iter().for_each(|variant| _ = study.add(Arc::new(variant)));
        study
    }

    /// Adds a variant unless the study has the same program already, and returns its index.
    pub fn add(&mut self, variant: Arc<Variant>) -> usize {
        *self.positions.entry(variant.id).or_insert_with(|| {
            self.trials.push(VariantTrial::new(variant));
            self.trials.len() - 1
        })
    }

    pub fn position(&self, id: MutantId) -> Option<usize> {
        self.positions.get(&id).copied()
    }

    pub fn original(&self) -> &VariantTrial {
        &self.trials[0]
    }

    pub fn mutants(&self) -> &[VariantTrial] {
        &self.trials[1..]
    }

    /// Returns the mutants that were drawn at random. Mutants added by hand or by shrinking would skew a rate.
    pub fn drawn(&self) -> &[VariantTrial] {
        &self.trials[1..self.initial_count]
    }

    pub fn count(&self, verdict: StudyVerdict) -> usize {
        self.mutants().iter().filter(|trial| trial.verdict() == verdict).count()
    }

    /// Returns the original's procedures that Boogie skipped after its prover was stopped. They are never compared.
    pub fn left_out(&self) -> Vec<String> {
        let Some(run) = self.original().runs.first().filter(|run| run.was_stopped) else { return Vec::new() };
        let mut reached: Vec<_> = run.proofs.iter().map(|proof| proof.procedure.as_str()).collect();
        let mut bodies = self.original().variant.program.bodies();
        bodies.retain(|body| {
            body.is_checked
                && reached.iter().position(|name| body.is_named(name)).map(|at| reached.remove(at)).is_none()
        });
        bodies.into_iter().filter_map(|body| body.names.into_iter().next()).collect()
    }

    /// Returns the procedures whose assertions cannot all be compared, since the original's errors are not all known.
    pub fn compared_as_wholes(&self) -> Vec<&str> {
        let proofs = self.original().runs.first().into_iter().flat_map(|run| &run.proofs);
        let cut_short = proofs.filter(|proof| proof.errors.as_ref().is_some_and(|errors| !errors.is_complete));
        cut_short.map(|proof| proof.procedure.as_str()).collect()
    }

    /// Whether some mutant or procedure has no result.
    pub fn is_incomplete(&self) -> bool {
        self.mutants().iter().any(|trial| trial.failure.is_some()) || !self.left_out().is_empty()
    }

    fn change(&mut self, id: MutantId, change: impl FnOnce(&mut VariantTrial)) {
        self.position(id).map(|position| &mut self.trials[position]).map(change);
    }

    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::Phase(StudyPhase::Original) => (self.cures, self.refused_cures) = Default::default(),
            Event::CureChecked(Some(cure)) => self.cures.push(cure.clone()),
            Event::CureChecked(None) => self.refused_cures += 1,
            Event::Ran { id, runs } => {
                self.change(*id, |trial| (trial.runs, trial.failure) = (runs.clone(), None));
                if *id == self.original().variant.id {
                    (1..self.trials.len()).for_each(|position| self.compare(position));
                } else if let Some(position) = self.position(*id) {
                    self.compare(position);
                }
            }
            Event::Failed { id, cause, log } => {
                self.change(*id, |trial| trial.failure = Some((cause.clone(), log.clone())))
            }
            Event::Witnessed { id, witness } => self.change(*id, |trial| {
                let is_same = |other: &&mut Witness| other.difference.proof.overlaps(&witness.difference.proof);
                match trial.witnesses.iter_mut().find(is_same) {
                    Some(known) if known.minimality < witness.minimality => {}
                    Some(known) => *known = witness.clone(),
                    None => trial.witnesses.push(witness.clone()),
                }
            }),
            Event::Settled(id) => self.change(*id, |trial| trial.is_settled = true),
            _ => {}
        }
    }

    /// Recomputes a mutant's differences. A later run can undo a confirmation, which removes its witness.
    fn compare(&mut self, position: usize) {
        let (original, trial) = (self.original(), &self.trials[position]);
        let baseline = Baseline { source: &self.source, original: &original.variant, runs: &original.runs };
        let differences = baseline.differences(&trial.variant, &trial.runs);
        let trial = &mut self.trials[position];
        let confirmed = || differences.iter().filter(|found| found.is_confirmed());
        trial.witnesses.retain(|witness| confirmed().any(|found| found.proof.overlaps(&witness.difference.proof)));
        trial.is_settled &= differences.iter().all(|difference| difference.confirmation != Confirmation::Suspected);
        trial.differences = differences;
    }
}
