//! The numbers of a study: the share of mutants that change, the spread of each proof's cost, and the findings.

use indexmap::IndexMap;
use serde::Serialize;

use super::{Study, StudyVerdict, VariantTrial, Witness};
use crate::boogie::{OPERATORS, Operator, Rewrite};
use crate::tools::boogie::{BoogieOutcome, ProcedureResult};

/// A proof that takes this much of its limit in some wording is about to break.
const CLOSE_TO_LIMIT: f64 = 0.5;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct ChangeRate {
    /// Mutants with a verdict.
    pub mutants: usize,
    pub changed: usize,
}

impl ChangeRate {
    fn of<'t>(
        trials: impl Iterator<Item = &'t VariantTrial> + Clone,
        has_changed: impl Fn(&VariantTrial) -> bool,
    ) -> Self {
        let judged = trials.filter(|trial| !matches!(trial.verdict(), StudyVerdict::Pending | StudyVerdict::Error));
        Self { mutants: judged.clone().count(), changed: judged.filter(|trial| has_changed(trial)).count() }
    }

    pub fn fraction(self) -> Option<f64> {
        (self.mutants > 0).then(|| self.changed as f64 / self.mutants as f64)
    }

    pub fn percent(self) -> String {
        self.fraction().map_or("-".to_owned(), |fraction| format!("{:.1}%", 100.0 * fraction))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Spread<T> {
    pub min: T,
    pub median: T,
    pub max: T,
}

impl<T: Copy + PartialOrd> Spread<T> {
    fn of(values: impl Iterator<Item = T>) -> Option<Self> {
        let mut values: Vec<_> = values.collect();
        values.sort_by(|left, right| left.partial_cmp(right).unwrap_or(std::cmp::Ordering::Equal));
        Some(Self { min: *values.first()?, median: values[values.len() / 2], max: *values.last()? })
    }
}

/// One procedure over the original and all its mutants. Those that lost a trigger are no part of the spreads.
#[derive(Debug, Clone)]
pub struct ProcedureFigures {
    pub name: String,
    pub original: BoogieOutcome,
    pub varies: bool,
    pub share: ChangeRate,
    /// How many more mutants changed it by losing a trigger.
    pub triggers: usize,
    pub seconds: Option<Spread<f64>>,
    pub resources: Option<Spread<u64>>,
    /// The most that a run which verified took of a limit, from 0 to 1.
    pub of_limit: Option<f64>,
}

impl ProcedureFigures {
    pub fn is_close_to_its_limit(&self) -> bool {
        self.of_limit.is_some_and(|used| used >= CLOSE_TO_LIMIT)
    }

    /// The resource counts where Boogie gives them, since they repeat exactly; otherwise the times.
    pub fn cost(&self) -> String {
        match (self.resources, self.seconds) {
            (Some(Spread { min, median, max }), _) => format!("{min} / {median} / {max}"),
            (_, Some(Spread { min, median, max })) => format!("{min:.2} / {median:.2} / {max:.2} s"),
            (None, None) => String::new(),
        }
    }
}

/// One change, with the mutants whose chains shrink to the same program.
#[derive(Debug, Clone)]
pub struct StudyFinding {
    pub witness: Witness,
    /// μgie's numbers.
    pub mutants: Vec<usize>,
}

#[derive(Debug, Clone, Default)]
pub struct Figures {
    pub overall: ChangeRate,
    /// For each operator in use: the mutants that have it in their chain, and the findings that need it.
    pub operators: Vec<(&'static Operator, ChangeRate, usize)>,
    pub procedures: Vec<ProcedureFigures>,
    /// Shortest chain first.
    pub findings: Vec<StudyFinding>,
    /// The changes that need G2.
    pub triggers: Vec<StudyFinding>,
}

impl Figures {
    pub fn of(study: &Study) -> Self {
        let mut all = IndexMap::new();
        for (position, trial) in study.trials.iter().enumerate() {
            for witness in &trial.witnesses {
                let key = (witness.variant.id, &witness.difference.procedure);
                let finding =
                    all.entry(key).or_insert_with(|| StudyFinding { witness: witness.clone(), mutants: Vec::new() });
                finding.mutants.push(position + 1);
            }
        }
        let mut all: Vec<_> = all.into_values().collect();
        all.sort_by_key(|finding| (finding.witness.variant.chain.len(), std::cmp::Reverse(finding.mutants.len())));
        let of_operator = |operator: &'static Operator| {
            let uses = |chain: &[Rewrite]| chain.iter().any(|rewrite| rewrite.operator == operator);
            let trials = || study.drawn().iter().filter(|trial| uses(&trial.variant.chain));
            // What G2 breaks counts against G2 alone, and what breaks without it does not count against it.
            let blames = |witness: &Witness| witness.variant.drops_trigger() == operator.drops_trigger;
            let needed = all.iter().filter(|finding| blames(&finding.witness) && uses(&finding.witness.variant.chain));
            let share = ChangeRate::of(trials(), |trial| trial.witnesses.iter().any(blames));
            trials().next().map(|_| (operator, share, needed.count()))
        };
        let operators = OPERATORS.into_iter().filter_map(of_operator).collect();
        let (triggers, findings) = all.into_iter().partition(|finding| finding.witness.variant.drops_trigger());
        let proofs = study.original().runs.first().into_iter().flat_map(|run| run.proofs.iter().enumerate());
        Self {
            overall: ChangeRate::of(study.drawn().iter(), |trial| trial.verdict() == StudyVerdict::Changed),
            procedures: proofs.map(|(position, proof)| procedure_figures(study, position, proof)).collect(),
            operators,
            findings,
            triggers,
        }
    }
}

fn procedure_figures(study: &Study, position: usize, first: &ProcedureResult) -> ProcedureFigures {
    let name = &first.procedure;
    let is_shown = |trial: &VariantTrial, by_trigger: bool| {
        let mut witnesses = trial.witnesses.iter();
        witnesses.any(|witness| witness.difference.procedure == *name && witness.variant.drops_trigger() == by_trigger)
    };
    // The last run of a program is one that it had to itself, if there is any such.
    let whole = study.trials.iter().filter(|trial| !trial.variant.drops_trigger());
    let proofs: Vec<_> = whole.filter_map(|trial| trial.runs.last()?.proof(name, position)).collect();
    let used = proofs.iter().filter(|proof| proof.outcome == BoogieOutcome::Verified).flat_map(|proof| {
        let resources = proof.resources.zip(proof.resource_limit).map(|(used, limit)| used as f64 / limit as f64);
        proof.time_limit.map(|limit| proof.seconds / limit as f64).into_iter().chain(resources)
    });
    let mut own = study.original().runs.iter().filter_map(|run| run.proof(name, position));
    ProcedureFigures {
        name: name.clone(),
        original: first.outcome,
        varies: own.any(|proof| proof.outcome != first.outcome),
        share: ChangeRate::of(study.drawn().iter(), |trial| is_shown(trial, false)),
        triggers: study.drawn().iter().filter(|trial| is_shown(trial, true)).count(),
        seconds: Spread::of(proofs.iter().map(|proof| proof.seconds)),
        resources: Spread::of(proofs.iter().filter_map(|proof| proof.resources)),
        of_limit: used.reduce(f64::max).map(|used| used.min(1.0)),
    }
}
