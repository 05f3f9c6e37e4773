//! A program, its mutants, and all that is known of them so far.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Serialize;

use super::compare::{self, BoogieRun, Confirmation, Difference, Witness};
use super::event::Event;
use crate::boogie::Variant;
use crate::mutant::{MutantId, Source};

/// How a mutant compares with the original. The most interesting verdict sorts first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StudyVerdict {
    /// Some procedure has another outcome than in the original.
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
    /// Boogie's version and command, once Boogie has been found.
    pub verifier: Option<(String, String)>,
    positions: HashMap<MutantId, usize>,
    /// How many trials the study started with.
    initial_count: usize,
}

impl Study {
    /// `variants` starts with the original.
    pub fn new(source: Arc<Source>, variants: Vec<Variant>) -> Self {
        let initial_count = variants.len();
        let mut study = Self { source, trials: Vec::new(), verifier: None, positions: HashMap::new(), initial_count };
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
            // A second body of `P` is called `P (2)`.
            let is_own = |proof: &&str| {
                let mut suffixes = body.names.iter().filter_map(|name| proof.strip_prefix(name.as_str()));
                suffixes.any(|suffix| suffix.is_empty() || suffix.starts_with(" ("))
            };
            body.is_checked && reached.iter().position(is_own).map(|at| reached.remove(at)).is_none()
        });
        bodies.into_iter().filter_map(|body| body.names.into_iter().next()).collect()
    }

    fn change(&mut self, id: MutantId, change: impl FnOnce(&mut VariantTrial)) {
        self.position(id).map(|position| &mut self.trials[position]).map(change);
    }

    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::Verifier { version, command } => self.verifier = Some((version.clone(), command.clone())),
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
                let is_same = |other: &&mut Witness| other.difference.procedure == witness.difference.procedure;
                match trial.witnesses.iter_mut().find(is_same) {
                    Some(known) if known.minimality < witness.minimality => {}
                    Some(known) => *known = witness.clone(),
                    None => trial.witnesses.push(witness.clone()),
                }
            }),
            Event::Settled(id) => self.change(*id, |trial| trial.is_settled = true),
            Event::Warning(_) | Event::Phase(_) | Event::Remaining(_) | Event::Worker { .. } | Event::Output { .. } => {
            }
        }
    }

    /// Recomputes a mutant's differences. A later run can undo a confirmation, which removes its witness.
    fn compare(&mut self, position: usize) {
        let differences = compare::differences(&self.original().runs, &self.trials[position].runs);
        let trial = &mut self.trials[position];
        let stands = |name: &str| differences.iter().any(|found| found.procedure == name && found.is_confirmed());
        trial.witnesses.retain(|witness| stands(&witness.difference.procedure));
        trial.is_settled &= differences.iter().all(|difference| difference.confirmation != Confirmation::Suspected);
        trial.differences = differences;
    }
}
