//! The numbers of a study: the share of mutants that change, the spread of each proof's cost, and the findings.

use indexmap::IndexMap;
use serde::Serialize;

use super::brittleness::BrittleProof;
use super::compare::Witness;
use super::study::{Study, StudyVerdict, VariantTrial};
use crate::boogie::{OPERATORS, Operator, Rewrite, SOLVER_SEED};
use crate::tools::boogie::{BoogieOutcome, ProcedureResult};

/// A proof that takes this fraction of its limit in some variant is about to break.
const CLOSE_TO_LIMIT: f64 = 0.5;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct ChangeRate {
    /// The number of mutants that are neither pending nor in error.
    pub mutants: usize,
    pub changed: usize,
}

impl ChangeRate {
    fn of<'t>(trials: impl Iterator<Item = &'t VariantTrial>, has_changed: impl Fn(&VariantTrial) -> bool) -> Self {
        let judged = trials.filter(|trial| !matches!(trial.verdict(), StudyVerdict::Pending | StudyVerdict::Error));
        let changes: Vec<bool> = judged.map(has_changed).collect();
        Self { mutants: changes.len(), changed: changes.iter().filter(|&&changed| changed).count() }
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
    pub(super) fn of(values: impl Iterator<Item = T>) -> Option<Self> {
        let mut values: Vec<_> = values.collect();
        values.sort_by(|left, right| left.partial_cmp(right).unwrap_or(std::cmp::Ordering::Equal));
        Some(Self { min: *values.first()?, median: values[values.len() / 2], max: *values.last()? })
    }
}

/// The figures of one procedure over the original and its mutants. The spreads omit mutants that lost a trigger.
#[derive(Debug, Clone)]
pub struct ProcedureFigures {
    pub name: String,
    pub original: BoogieOutcome,
    pub varies: bool,
    pub share: ChangeRate,
    /// How many further mutants changed the outcome by losing a trigger.
    pub triggers: usize,
    pub seconds: Option<Spread<f64>>,
    pub resources: Option<Spread<u64>>,
    /// The largest fraction of a limit that a successful proof has used, from 0 to 1.
    pub of_limit: Option<f64>,
}

impl ProcedureFigures {
    pub fn is_close_to_its_limit(&self) -> bool {
        self.of_limit.is_some_and(|used| used >= CLOSE_TO_LIMIT)
    }

    /// Formats the spread of the resource counts, which repeat exactly, or of the times if Boogie gives no counts.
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
    /// The mutants are numbered as in μgie, where the original is 1.
    pub mutants: Vec<usize>,
}

#[derive(Debug, Clone, Default)]
pub struct Figures {
    pub overall: ChangeRate,
    /// Each operator in use, with the rate among the mutants that use it and the number of findings that need it.
    pub operators: Vec<(&'static Operator, ChangeRate, usize)>,
    pub procedures: Vec<ProcedureFigures>,
    /// The proof whose outcome changes most often comes first.
    pub brittle: Vec<BrittleProof>,
    /// The findings with the shortest chains come first.
    pub findings: Vec<StudyFinding>,
    /// The changes that show only when G2 has dropped a trigger.
    pub triggers: Vec<StudyFinding>,
}

impl Figures {
    pub fn of(study: &Study) -> Self {
        let mut all = IndexMap::new();
        for (position, trial) in study.trials.iter().enumerate() {
            for witness in &trial.witnesses {
                let key = (witness.variant.id, &witness.difference.proof);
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
            // A change that needs a dropped trigger counts only against G2, and no other change counts against G2.
            let blames = |witness: &Witness| witness.variant.drops_trigger() == operator.drops_trigger;
            let needed = all.iter().filter(|finding| blames(&finding.witness) && uses(&finding.witness.variant.chain));
            let share = ChangeRate::of(trials(), |trial| trial.witnesses.iter().any(blames));
            trials().next().map(|_| (operator, share, needed.count()))
        };
        let operators = OPERATORS.into_iter().chain([&SOLVER_SEED]).filter_map(of_operator).collect();
        let (triggers, findings): (_, Vec<_>) =
            all.into_iter().partition(|finding| finding.witness.variant.drops_trigger());
        let proofs = study.original().runs.first().into_iter().flat_map(|run| run.proofs.iter().enumerate());
        Self {
            overall: ChangeRate::of(study.drawn().iter(), |trial| trial.verdict() == StudyVerdict::Changed),
            procedures: proofs.map(|(position, proof)| procedure_figures(study, position, proof)).collect(),
            brittle: BrittleProof::all(study, findings.iter().map(|finding| &finding.witness)),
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
        witnesses
            .any(|witness| witness.difference.proof.procedure == *name && witness.variant.drops_trigger() == by_trigger)
    };
    // If any run of a program had its own process, the last one did.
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
