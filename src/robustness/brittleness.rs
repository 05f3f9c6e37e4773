//! How brittle each proof is: how often it fails, how far that rate can be believed, and what it is sensitive to.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;
use serde::Serialize;

use super::compare::{Proof, Witness};
use super::study::{Study, StudyVerdict, VariantTrial};
use crate::boogie::ChangeKind;
use crate::mutant::{Interval, Span};
use crate::tools::boogie::BoogieOutcome;

/// How often a proof does not verify among some variants, which include the original.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct FailureRate {
    pub variants: usize,
    pub failed: usize,
    pub rate: f64,
    /// The variants tell as much as this many unrelated ones would.
    pub independent_variants: f64,
    pub confidence_interval: Interval,
}

impl FailureRate {
    fn new(failed: usize, variants: usize, independent_variants: f64) -> Self {
        let rate = failed as f64 / variants as f64;
        Self {
            variants,
            failed,
            rate,
            independent_variants,
            confidence_interval: Interval::wilson(rate, independent_variants),
        }
    }

    /// `things` is what the variants differ in, in the plural.
    pub fn describe(&self, things: &str) -> String {
        let Self { failed, variants, rate, confidence_interval, .. } = self;
        format!("{failed} of {variants} {things}: {:.1}%, with a 95% interval of {confidence_interval}", 100.0 * rate)
    }

    fn of_unrelated(fails: &[bool]) -> Self {
        Self::new(fails.iter().filter(|&&fails| fails).count(), fails.len(), fails.len() as f64)
    }

    /// Takes for each chain of rewrites whether it fails. A mutant is one rewrite away from an earlier one, and mostly
    /// shares its outcome. If outcomes one step apart correlate by `r`, those `d` steps apart do by `r^d`, and the sum
    /// of that over all pairs says how much wider the interval has to be.
    fn of_related<S: Eq + std::hash::Hash>(chains: &IndexMap<&[S], bool>) -> Self {
        let Self { variants, failed, rate, .. } = Self::of_unrelated(&Vec::from_iter(chains.values().copied()));
        let flips = chains.iter().filter_map(|(chain, fails)| Some(chains.get(chain.split_last()?.1)? != fails));
        let flips: Vec<_> = flips.collect();
        let flip_rate = flips.iter().filter(|&&flips| flips).count() as f64 / flips.len().max(1) as f64;
        let correlation = if flip_rate == 0.0 { 1.0 } else { (1.0 - flip_rate / (2.0 * rate * (1.0 - rate))).max(0.0) };
        // Each variant weighs on each of its ancestors by its correlation with it.
        let mut weights = HashMap::<_, f64>::new();
        for chain in chains.keys() {
            for length in 0..=chain.len() {
                *weights.entry(&chain[..length]).or_default() += correlation.powi((chain.len() - length) as i32);
            }
        }
        let own_part = |chain: &[S]| if chain.is_empty() { 1.0 } else { 1.0 - correlation * correlation };
        let mut parts: Vec<_> = weights.iter().map(|(chain, weight)| own_part(chain) * weight * weight).collect();
        // The same variants must give the same digits, whatever the order of the map.
        parts.sort_by(f64::total_cmp);
        Self::new(failed, variants, (variants * variants) as f64 / parts.iter().sum::<f64>())
    }
}

#[derive(Debug, Clone)]
pub struct BrittleProof {
    pub proof: Proof,
    /// This is the assertion in the original, or else the name of the procedure.
    pub span: Option<Span>,
    pub original: BoogieOutcome,
    /// This many of the drawn mutants change its outcome.
    pub changed: usize,
    /// The rate is over the rewrites that keep their triggers.
    pub rewrites: Option<FailureRate>,
    pub solver_seeds: Option<FailureRate>,
    pub sensitive_to: BTreeSet<ChangeKind>,
    /// This is the witness with the shortest chain.
    pub witness: Witness,
}

impl BrittleProof {
    pub fn line(&self, study: &Study) -> Option<u32> {
        self.span.map(|span| study.source.line_of(span.start))
    }

    /// The `witnesses` with the shortest chains come first.
    pub fn all<'w>(study: &Study, witnesses: impl Iterator<Item = &'w Witness>) -> Vec<Self> {
        let mut proofs = IndexMap::<_, Self>::new();
        for witness in witnesses {
            let (is_first, chain) = (!proofs.contains_key(&witness.difference.proof), &witness.variant.chain);
            let known = proofs.entry(&witness.difference.proof).or_insert_with(|| Self::of(study, witness));
            // Of the shortest chain that is not shrunk, the last rewrite is known to matter.
            let needed = chain.iter().rev().take(if witness.is_shrunk() { chain.len() } else { is_first.into() });
            known.sensitive_to.extend(needed.map(|rewrite| rewrite.operator.kind));
        }
        proofs.sort_by_key(|_, proof| std::cmp::Reverse(proof.changed));
        proofs.into_values().collect()
    }

    fn of(study: &Study, witness: &Witness) -> Self {
        let (proof, original) = (&witness.difference.proof, witness.difference.from);
        let has_result =
            |trial: &&VariantTrial| !matches!(trial.verdict(), StudyVerdict::Pending | StudyVerdict::Error);
        let trials = study.drawn().iter().filter(has_result).filter(|trial| !trial.variant.drops_trigger());
        let fails = trials
            .filter_map(|trial| Some((&trial.variant, outcome(trial, proof, original)? != BoogieOutcome::Verified)));
        let (reseeded, rewritten): (Vec<_>, Vec<_>) = fails.partition(|(variant, _)| variant.solver_seed().is_some());
        let own = [(&study.original().variant, original != BoogieOutcome::Verified)];
        let chains =
            IndexMap::from_iter(own.iter().chain(&rewritten).map(|(variant, fails)| (&variant.chain[..], *fails)));
        let seeds = Vec::from_iter(own.iter().chain(&reseeded).map(|(_, fails)| *fails));
        let shows = |trial: &&VariantTrial| {
            trial.witnesses.iter().any(|one| one.difference.proof == *proof && !one.variant.drops_trigger())
        };
        Self {
            proof: proof.clone(),
            span: proof
                .assertion
                .as_ref()
                .and_then(|assertion| assertion.span)
                .or_else(|| study.original().variant.program.span_of_result(&proof.procedure)),
            original,
            changed: study.drawn().iter().filter(shows).count(),
            rewrites: (chains.len() > 1).then(|| FailureRate::of_related(&chains)),
            solver_seeds: (seeds.len() > 1).then(|| FailureRate::of_unrelated(&seeds)),
            sensitive_to: BTreeSet::new(),
            witness: witness.clone(),
        }
    }
}

/// Returns the outcome of `proof` in a mutant. There is none for an assertion of a procedure that changed as a whole.
fn outcome(trial: &VariantTrial, proof: &Proof, original: BoogieOutcome) -> Option<BoogieOutcome> {
    if proof.assertion.is_none() {
        return trial.runs.last()?.proof(&proof.procedure, 0).map(|result| result.outcome);
    }
    match trial.differences.iter().find(|found| found.is_confirmed() && found.proof.overlaps(proof)) {
        Some(found) => (found.proof == *proof).then_some(found.to),
        None => Some(original),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Draws 100 chains 400 times, as mutants are drawn from an original that verifies. Each rewrite tosses a coin for
    /// the outcome with this `chance`. Returns the share of the intervals that hold the mean rate, and their mean width.
    fn coverage(chance: f64, rate_of: fn(&IndexMap<&[usize], bool>) -> FailureRate) -> (f64, f64) {
        let mut random = fastrand::Rng::with_seed(1);
        let rates = Vec::from_iter((0..400).map(|_| {
            let mut drawn = vec![(Vec::new(), false)];
            for number in 1..100 {
                let (chain, fails) = drawn[random.usize(..number)].clone();
                drawn.push(([chain, vec![number]].concat(), if random.f64() < chance { random.bool() } else { fails }));
            }
            rate_of(&drawn.iter().map(|(chain, fails)| (&chain[..], *fails)).collect())
        }));
        let mean = rates.iter().map(|found| found.rate).sum::<f64>() / 400.0;
        let intervals = || rates.iter().map(|found| found.confidence_interval);
        let held = intervals().filter(|interval| (interval.low..=interval.high).contains(&mean)).count();
        (held as f64 / 400.0, intervals().map(|interval| interval.high - interval.low).sum::<f64>() / 400.0)
    }

    #[test]
    fn the_interval_allows_for_mutants_that_share_their_ancestors() {
        let naive =
            |chains: &IndexMap<&[usize], bool>| FailureRate::of_unrelated(&Vec::from_iter(chains.values().copied()));
        for chance in [0.1, 0.3, 1.0] {
            let (held, _) = coverage(chance, FailureRate::of_related);
            assert!(held > 0.93, "{chance}: {held}");
        }
        assert!(coverage(0.1, naive).0 < 0.6);
        assert!(coverage(1.0, FailureRate::of_related).1 < 1.2 * coverage(1.0, naive).1);
    }
}
