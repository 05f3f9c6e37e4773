//! Compares the runs of a mutant with those of the original, procedure by procedure.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::boogie::Variant;
use crate::tools::boogie::{BoogieOutcome, ProcedureResult};

/// The original runs this many times before a difference is blamed on a rewrite. A proof whose outcome is a coin toss
/// gives the same outcome in that many runs once in 128 times.
pub const ORIGINAL_RUNS: usize = 8;

/// The result of verifying one program once. Runs are stored in the database.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BoogieRun {
    pub proofs: Vec<ProcedureResult>,
    /// The program had a Boogie process to itself.
    pub alone: bool,
    /// The duration of the whole process, which for a batch includes the other programs.
    pub seconds: f64,
    #[serde(default)]
    pub was_stopped: bool,
    pub log: String,
}

impl BoogieRun {
    /// Returns the proof during which the prover overran its limit and was stopped, so that Boogie skipped the rest.
    pub fn cut_short_at(&self) -> Option<&ProcedureResult> {
        self.proofs.last().filter(|_| self.was_stopped)
    }

    /// Finds a procedure's result. `hint` is its likely index, which saves a search in a program with many procedures.
    pub fn proof(&self, procedure: &str, hint: usize) -> Option<&ProcedureResult> {
        self.proofs.get(hint).into_iter().chain(&self.proofs).find(|proof| proof.procedure == procedure)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Confirmation {
    /// The difference needs more runs.
    Suspected,
    /// The difference showed twice, and in every run that had its own process, while the original never varied.
    Confirmed,
    /// A run that had its own process did not show the difference.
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

impl Difference {
    pub fn is_confirmed(&self) -> bool {
        self.confirmation == Confirmation::Confirmed
    }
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
    /// No shorter subset of the mutant's rewrites shows the change.
    Fewest,
    /// No single rewrite can be left out, but there were too many subsets to try them all.
    Irreducible,
    NotShrunk,
}

/// A program that shows one confirmed change. It is made of some or all of a mutant's rewrites.
#[derive(Debug, Clone)]
pub struct Witness {
    pub difference: Difference,
    pub variant: Arc<Variant>,
    pub minimality: Minimality,
    /// The shell command that verifies the program.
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

    /// Makes a run for each letter: `v` is verified and `f` failed. A capital letter is a run that had its own process.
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
