//! Compares the runs of a mutant with those of the original, procedure by procedure.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::boogie::Variant;
use crate::tools::boogie::{BoogieOutcome, ProcedureResult};

/// How often the original runs before a difference is put down to a rewrite. A proof that goes either way by chance
/// agrees with itself so often once in 128 times.
pub const ORIGINAL_RUNS: usize = 8;

/// One time that Boogie verified one program.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BoogieRun {
    pub proofs: Vec<ProcedureResult>,
    /// It had a process of its own.
    pub alone: bool,
    /// Of the whole process.
    pub seconds: f64,
    #[serde(default)]
    pub was_stopped: bool,
    pub log: String,
}

impl BoogieRun {
    /// The proof during which the prover overran its limit and was stopped, so that Boogie never came to the rest.
    pub fn cut_short_at(&self) -> Option<&ProcedureResult> {
        self.proofs.last().filter(|_| self.was_stopped)
    }

    /// `hint` is where it probably is, which saves a search in a program with many procedures.
    pub fn proof(&self, procedure: &str, hint: usize) -> Option<&ProcedureResult> {
        self.proofs.get(hint).into_iter().chain(&self.proofs).find(|proof| proof.procedure == procedure)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Confirmation {
    /// It needs more runs.
    Suspected,
    /// Seen twice, and in every run that had a process of its own, while the original never varied.
    Confirmed,
    /// A run in a process of its own did not show it.
    Unconfirmed,
    /// The original's own runs disagree about this procedure.
    OriginalVaries,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Difference {
    pub procedure: String,
    pub from: BoogieOutcome,
    pub to: BoogieOutcome,
    #[serde(rename = "standing")]
    pub confirmation: Confirmation,
}

impl std::fmt::Display for Difference {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}: {} → {}", self.procedure, self.from, self.to)
    }
}

/// How far a chain has been shrunk.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Minimality {
    /// No shorter choice of its rewrites shows the change.
    Fewest,
    /// No single rewrite can be left out. There were too many other choices to try them all.
    Irreducible,
    NotShrunk,
}

/// The program, made of some of a mutant's rewrites, that shows one confirmed change.
#[derive(Debug, Clone)]
pub struct Witness {
    pub difference: Difference,
    pub variant: Arc<Variant>,
    pub minimality: Minimality,
    /// The shell command that verifies it.
    pub command: String,
}

impl Witness {
    pub fn is_shrunk(&self) -> bool {
        self.minimality != Minimality::NotShrunk
    }
}

pub fn differences(original: &[Arc<BoogieRun>], mutant: &[Arc<BoogieRun>]) -> Vec<Difference> {
    let difference = |(position, first): (usize, &ProcedureResult)| {
        let outcome = |run: &Arc<BoogieRun>| run.proof(&first.procedure, position).map(|proof| proof.outcome);
        let differs = |run: &&Arc<BoogieRun>| outcome(run).is_some_and(|outcome| outcome != first.outcome);
        let to = mutant.iter().rfind(differs).and_then(outcome)?;
        let confirmation = if original.iter().any(|run| differs(&run)) {
            Confirmation::OriginalVaries
        } else if mutant.iter().any(|run| run.alone && !differs(&run)) {
            Confirmation::Unconfirmed
        } else if mutant.iter().filter(differs).count() < 2 || original.len() < ORIGINAL_RUNS {
            Confirmation::Suspected
        } else {
            Confirmation::Confirmed
        };
        Some(Difference { procedure: first.procedure.clone(), from: first.outcome, to, confirmation })
    };
    original.first().iter().flat_map(|first| first.proofs.iter().enumerate()).filter_map(difference).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `v` is verified and `f` failed. A capital ran alone.
    fn runs(letters: &str) -> Vec<Arc<BoogieRun>> {
        let run = |letter: char| {
            let outcome =
                if letter.eq_ignore_ascii_case(&'v') { BoogieOutcome::Verified } else { BoogieOutcome::Failed };
            let procedure = "P".to_owned();
            let proof = ProcedureResult {
                procedure,
                outcome,
                seconds: 0.0,
                resources: None,
                time_limit: None,
                resource_limit: None,
            };
            let (proofs, alone) = (vec![proof], letter.is_uppercase());
            Arc::new(BoogieRun { proofs, alone, seconds: 0.0, was_stopped: false, log: String::new() })
        };
        letters.chars().map(run).collect()
    }

    #[test]
    fn a_difference_is_confirmed_only_by_a_second_run_and_a_steady_original() {
        for (original, mutant, confirmation) in [
            ("VVVVVVVV", "v", None),
            ("VVVVVVVV", "f", Some(Confirmation::Suspected)),
            ("VVVVVVVV", "vF", Some(Confirmation::Suspected)),
            ("V", "fF", Some(Confirmation::Suspected)),
            ("VVVVVVVV", "fF", Some(Confirmation::Confirmed)),
            ("FFFFFFFF", "VV", Some(Confirmation::Confirmed)),
            ("VVVVVVVV", "fV", Some(Confirmation::Unconfirmed)),
            ("VVVVVVVV", "FFV", Some(Confirmation::Unconfirmed)),
            ("VVVVVVFV", "FF", Some(Confirmation::OriginalVaries)),
        ] {
            let found = differences(&runs(original), &runs(mutant));
            assert_eq!(found.first().map(|difference| difference.confirmation), confirmation, "{original} {mutant}");
        }
    }
}
