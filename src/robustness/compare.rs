//! Compares the runs of a mutant with those of the original, assertion by assertion.

use std::sync::Arc;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use crate::boogie::{Assertion, Variant};
use crate::mutant::Source;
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

    /// Whether some procedure has failed, and the run does not say at which assertions.
    pub fn is_outdated(&self) -> bool {
        self.proofs.iter().any(|proof| proof.outcome == BoogieOutcome::Failed && proof.errors.is_none())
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

/// A procedure, or one assertion of it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Proof {
    pub procedure: String,
    /// There is none if the prover ran out of time, or if Boogie's errors do not tell which assertion has changed.
    pub assertion: Option<Assertion>,
}

impl Proof {
    /// Whether the two are the same, or one is a part of the other.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.procedure == other.procedure
            && self.assertion.as_ref().zip(other.assertion.as_ref()).is_none_or(|(one, other)| one == other)
    }
}

impl std::fmt::Display for Proof {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.procedure)?;
        self.assertion.iter().try_for_each(|assertion| write!(out, ", {}", assertion.name))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Difference {
    pub proof: Proof,
    pub from: BoogieOutcome,
    pub to: BoogieOutcome,
    pub confirmation: Confirmation,
}

impl Difference {
    pub fn is_confirmed(&self) -> bool {
        self.confirmation == Confirmation::Confirmed
    }
}

impl std::fmt::Display for Difference {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}: {} → {}", self.proof.procedure, self.from, self.to)?;
        self.proof.assertion.iter().try_for_each(|assertion| write!(out, ", for {}", assertion.name))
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

/// The original, and the runs of it that mutants are compared with.
#[derive(Clone, Copy)]
pub struct Baseline<'b> {
    pub source: &'b Source,
    pub original: &'b Variant,
    pub runs: &'b [Arc<BoogieRun>],
}

/// What one run shows of one procedure, in the terms of the original.
struct Answer {
    outcome: BoogieOutcome,
    failed: Vec<Assertion>,
    /// Every assertion that is not among the `failed` ones holds.
    is_complete: bool,
}

impl Baseline<'_> {
    pub fn differences(&self, variant: &Variant, runs: &[Arc<BoogieRun>]) -> Vec<Difference> {
        let proofs = self.runs.first().into_iter().flat_map(|first| first.proofs.iter().enumerate());
        proofs.flat_map(|(position, proof)| self.differences_in(&proof.procedure, position, variant, runs)).collect()
    }

    fn answer(&self, variant: &Variant, proof: &ProcedureResult) -> Answer {
        let (mut failed, mut is_complete) = (Vec::new(), proof.outcome == BoogieOutcome::Verified);
        if let Some(errors) = &proof.errors {
            let traced = errors.unproved.iter().map(|error| variant.assertions_of(error, self.original, self.source));
            let traced: Vec<_> = traced.collect();
            is_complete = errors.is_complete && traced.iter().all(Option::is_some);
            failed = traced.into_iter().flatten().flatten().collect();
        }
        Answer { outcome: proof.outcome, failed, is_complete }
    }

    /// Returns the outcome of `assertion` in a run of `variant`, if it can be compared with that in the `first` run of
    /// the original.
    fn outcome_of(
        &self,
        assertion: &Assertion,
        variant: &Variant,
        answer: &Answer,
        first: &Answer,
    ) -> Option<BoogieOutcome> {
        let mut others = answer.failed.iter().chain(&first.failed).filter(|other| *other != assertion);
        match answer.outcome {
            BoogieOutcome::Verified => Some(BoogieOutcome::Verified),
            _ if !first.is_complete || others.any(|other| variant.reorders(self.original, assertion, other)) => None,
            _ if answer.failed.contains(assertion) => {
                (answer.is_complete || first.outcome == BoogieOutcome::Verified).then_some(BoogieOutcome::Failed)
            }
            _ => answer.is_complete.then_some(BoogieOutcome::Verified),
        }
    }

    fn differences_in(
        &self,
        procedure: &str,
        position: usize,
        variant: &Variant,
        runs: &[Arc<BoogieRun>],
    ) -> Vec<Difference> {
        let answers = |variant, runs: &[Arc<BoogieRun>]| {
            Vec::from_iter(
                runs.iter().map(|run| run.proof(procedure, position).map(|proof| self.answer(variant, proof))),
            )
        };
        let (own, theirs) = (answers(self.original, self.runs), answers(variant, runs));
        let Some(Some(first)) = own.first() else { return Vec::new() };
        let difference = |assertion: Option<&Assertion>| {
            let outcome = |variant, answer: &Answer| match assertion {
                Some(assertion) => self.outcome_of(assertion, variant, answer, first),
                None => Some(answer.outcome),
            };
            let from = match assertion {
                Some(assertion) if first.failed.contains(assertion) => BoogieOutcome::Failed,
                _ => outcome(self.original, first)?,
            };
            let seen = theirs.iter().map(|answer| outcome(variant, answer.as_ref()?).filter(|&to| to != from));
            let seen: Vec<_> = runs.iter().map(|run| run.alone).zip(seen).collect();
            let to = seen.iter().rev().find_map(|(_, to)| *to)?;
            let varies = |answer: &Answer| {
                answer.outcome != first.outcome
                    || assertion.is_some_and(|one| answer.failed.contains(one) != first.failed.contains(one))
            };
            let confirmation = if own.iter().flatten().any(varies) {
                Confirmation::OriginalVaries
            } else if seen.iter().any(|(alone, to)| *alone && to.is_none()) {
                Confirmation::Unconfirmed
            } else if seen.iter().filter(|(_, to)| to.is_some()).count() < 2 || own.len() < ORIGINAL_RUNS {
                Confirmation::Suspected
            } else {
                Confirmation::Confirmed
            };
            let proof = Proof { procedure: procedure.to_owned(), assertion: assertion.cloned() };
            Some(Difference { proof, from, to, confirmation })
        };
        let failed = theirs.iter().flatten().chain([first]).flat_map(|answer| &answer.failed);
        let mut found: Vec<_> =
            IndexSet::<_>::from_iter(failed).into_iter().filter_map(|one| difference(Some(one))).collect();
        found.sort_by_key(|found| found.proof.assertion.as_ref().map(|assertion| assertion.span));
        // The procedure as a whole is named only if no assertion tells as much.
        let whole = difference(None).filter(|whole| found.iter().all(|part| part.confirmation != whole.confirmation));
        found.extend(whole);
        found
    }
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
                errors: None,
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
            let source = Source::new("p.bpl", b"procedure P() { }".to_vec());
            let variant = Variant::original(&source).unwrap();
            let baseline = Baseline { source: &source, original: &variant, runs: &runs(original) };
            let found = baseline.differences(&variant, &runs(mutant));
            assert_eq!(found.first().map(|difference| difference.confirmation), confirmation, "{original} {mutant}");
        }
    }
}
