//! Compares the runs of a mutant with those of the original, procedure by procedure.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::boogie::Variant;
use crate::tools::boogie::{Outcome, Proof};

/// How often the original runs before a difference is put down to a rewrite. A proof that goes either way by chance
/// agrees with itself so often once in 128 times.
pub const ORIGINAL_RUNS: usize = 8;

/// One time that Boogie verified one program.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Run {
    pub proofs: Vec<Proof>,
    /// It had a process of its own.
    pub alone: bool,
    /// Of the whole process.
    pub seconds: f64,
    #[serde(default)]
    pub was_stopped: bool,
    pub log: String,
}

impl Run {
    /// The proof during which the prover overran its limit and was stopped, so that Boogie never came to the rest.
    pub fn cut_short_at(&self) -> Option<&Proof> {
        self.proofs.last().filter(|_| self.was_stopped)
    }

    /// `hint` is where it probably is, which saves a search in a program with many procedures.
    pub fn proof(&self, procedure: &str, hint: usize) -> Option<&Proof> {
        self.proofs.get(hint).into_iter().chain(&self.proofs).find(|proof| proof.procedure == procedure)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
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
    pub from: Outcome,
    pub to: Outcome,
    pub standing: Standing,
}

impl std::fmt::Display for Difference {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}: {} → {}", self.procedure, self.from, self.to)
    }
}

/// How far a chain has been shrunk.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Effort {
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
    pub effort: Effort,
    /// The shell command that verifies it.
    pub command: String,
}

impl Witness {
    pub fn is_shrunk(&self) -> bool {
        self.effort != Effort::NotShrunk
    }
}

pub fn differences(original: &[Arc<Run>], mutant: &[Arc<Run>]) -> Vec<Difference> {
    let difference = |(position, first): (usize, &Proof)| {
        let outcome = |run: &Arc<Run>| run.proof(&first.procedure, position).map(|proof| proof.outcome);
        let differs = |run: &&Arc<Run>| outcome(run).is_some_and(|outcome| outcome != first.outcome);
        let to = mutant.iter().rfind(differs).and_then(outcome)?;
        let standing = if original.iter().any(|run| differs(&run)) {
            Standing::OriginalVaries
        } else if mutant.iter().any(|run| run.alone && !differs(&run)) {
            Standing::Unconfirmed
        } else if mutant.iter().filter(differs).count() < 2 || original.len() < ORIGINAL_RUNS {
            Standing::Suspected
        } else {
            Standing::Confirmed
        };
        Some(Difference { procedure: first.procedure.clone(), from: first.outcome, to, standing })
    };
    original.first().iter().flat_map(|first| first.proofs.iter().enumerate()).filter_map(difference).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `v` is verified and `f` failed. A capital ran alone.
    fn runs(letters: &str) -> Vec<Arc<Run>> {
        let run = |letter: char| {
            let outcome = if letter.eq_ignore_ascii_case(&'v') { Outcome::Verified } else { Outcome::Failed };
            let procedure = "P".to_owned();
            let proof =
                Proof { procedure, outcome, seconds: 0.0, resources: None, time_limit: None, resource_limit: None };
            let (proofs, alone) = (vec![proof], letter.is_uppercase());
            Arc::new(Run { proofs, alone, seconds: 0.0, was_stopped: false, log: String::new() })
        };
        letters.chars().map(run).collect()
    }

    #[test]
    fn a_difference_is_confirmed_only_by_a_second_run_and_a_steady_original() {
        for (original, mutant, standing) in [
            ("VVVVVVVV", "v", None),
            ("VVVVVVVV", "f", Some(Standing::Suspected)),
            ("VVVVVVVV", "vF", Some(Standing::Suspected)),
            ("V", "fF", Some(Standing::Suspected)),
            ("VVVVVVVV", "fF", Some(Standing::Confirmed)),
            ("FFFFFFFF", "VV", Some(Standing::Confirmed)),
            ("VVVVVVVV", "fV", Some(Standing::Unconfirmed)),
            ("VVVVVVVV", "FFV", Some(Standing::Unconfirmed)),
            ("VVVVVVFV", "FF", Some(Standing::OriginalVaries)),
        ] {
            let found = differences(&runs(original), &runs(mutant));
            assert_eq!(found.first().map(|difference| difference.standing), standing, "{original} {mutant}");
        }
    }
}
