//! Looks among the rewrites for one that makes a failing proof verify, or an expensive one much cheaper. Such a rewrite
//! may only be lucky, so it is offered once it has held under several seeds of the solver.

use std::sync::Arc;

use anyhow::Result;
use futures_util::future::try_join_all;
use indexmap::IndexMap;

use super::StudyJob;
use crate::boogie::Variant;
use crate::robustness::compare::{BoogieRun, Difference};
use crate::robustness::event::{Cure, Event, Saving, StudyPhase};
use crate::robustness::figures::Spread;
use crate::tools::boogie::{BoogieOutcome, ProcedureResult};
use crate::tools::quote;

/// A cure is checked under this many seeds besides the usual one.
pub const CURE_SEEDS: u32 = 5;
/// At most this many rewrites of a program are checked for each of the two kinds of gain.
const MAX_CANDIDATES: usize = 3;
/// A proof that costs less than this is not worth a patch. Both are about a second's work.
const EXPENSIVE_SECONDS: f64 = 1.0;
const EXPENSIVE_RESOURCES: u64 = 1_000_000;
/// A rewrite is much cheaper if it leaves no more than this share of the cost.
const MUCH_CHEAPER: f64 = 0.4;

/// A run of a variant, and how it differs from the original.
type Compared = (Arc<BoogieRun>, Vec<Difference>);

fn cost(proof: &ProcedureResult) -> f64 {
    proof.resources.map_or(proof.seconds, |count| count as f64)
}

fn is_loss(difference: &Difference) -> bool {
    difference.from == BoogieOutcome::Verified
}

impl StudyJob {
    pub(super) async fn find_cures(&self, mut variants: Vec<Arc<Variant>>) -> Result<()> {
        let original = self.original_runs().await?;
        variants.sort_by_key(|variant| (variant.chain.len(), variant.program.files().len()));
        let mut harmless = IndexMap::new();
        for variant in variants.into_iter().filter(|variant| variant.solver_seed().is_none()) {
            let runs = self.runner.lock_runs(&*variant).await?.clone();
            let differences = self.baseline(&original).differences(&variant, &runs);
            if let Some(last) = runs.last().filter(|_| !differences.iter().any(is_loss)) {
                harmless.entry(variant.id).or_insert((variant, Arc::clone(last), differences));
            }
        }

        let (mut mended, mut tries) = (Vec::<Difference>::new(), 0);
        for (variant, _, differences) in harmless.values() {
            let gains = differences.iter().filter(|found| found.to == BoogieOutcome::Verified && found.is_confirmed());
            let gains: Vec<_> = gains.cloned().collect();
            if tries < MAX_CANDIDATES && gains.iter().any(|gain| !mended.contains(gain)) {
                tries += 1;
                let cure = self.check_mends(variant, gains).await?;
                mended.extend(cure.iter().flat_map(|cure| cure.mends.clone()));
                self.runner.emit(Event::CureChecked(cure)).await;
            }
        }

        let is_expensive = |proof: &&ProcedureResult| {
            proof.outcome == BoogieOutcome::Verified
                && proof.resources.map_or(proof.seconds >= EXPENSIVE_SECONDS, |count| count >= EXPENSIVE_RESOURCES)
        };
        let mut expensive: Vec<_> = original[0].proofs.iter().filter(is_expensive).collect();
        expensive.sort_by(|left, right| cost(right).total_cmp(&cost(left)));
        let cheaper = |proof: &'_ ProcedureResult| {
            let is_cheap = |run: &BoogieRun| {
                run.proof(&proof.procedure, 0).is_some_and(|new| cost(new) <= MUCH_CHEAPER * cost(proof))
            };
            harmless.values().find(|(_, run, _)| is_cheap(run)).map(|(variant, ..)| (proof.procedure.clone(), variant))
        };
        let candidates: Vec<_> = expensive.into_iter().filter_map(cheaper).take(MAX_CANDIDATES).collect();
        for (procedure, variant) in candidates {
            let cure = self.check_saving(variant, &procedure).await?;
            self.runner.emit(Event::CureChecked(cure)).await;
        }
        Ok(())
    }

    /// Verifies `variant` once under `seed`. Returns `None` if Boogie gives no result.
    async fn under_seed(&self, variant: &Variant, seed: u32) -> Result<Option<Compared>> {
        let decided = self.run_until_decided(&variant.with_solver_seed(seed), false, |_| false).await?;
        Ok(decided.ok().and_then(|(mut runs, differences)| Some((runs.pop()?, differences))))
    }

    /// As [`Self::under_seed`], but also returns `None` if a proof breaks that holds in the original under that seed.
    async fn harmless_under_seed(&self, variant: &Variant, seed: u32) -> Result<Option<Compared>> {
        let Some((run, differences)) = self.under_seed(variant, seed).await? else { return Ok(None) };
        if differences.iter().any(is_loss) {
            let (_, own) = self.under_seed(&self.runner.original, seed).await?.unzip();
            let is_new = |loss: &Difference| !own.iter().flatten().any(|other| other.proof.overlaps(&loss.proof));
            if differences.iter().filter(|found| is_loss(found)).any(is_new) {
                return Ok(None);
            }
        }
        Ok(Some((run, differences)))
    }

    async fn check_mends(&self, variant: &Arc<Variant>, mut mends: Vec<Difference>) -> Result<Option<Cure>> {
        self.runner.emit(Event::Phase(StudyPhase::Cures)).await;
        for seed in 1..=CURE_SEEDS {
            let Some((_, differences)) = self.harmless_under_seed(variant, seed).await? else { return Ok(None) };
            let holds = |found: &Difference| found.to == BoogieOutcome::Verified;
            mends.retain(|mend| differences.iter().any(|found| holds(found) && found.proof.overlaps(&mend.proof)));
            if mends.is_empty() {
                return Ok(None);
            }
        }
        self.cure(variant, mends, None).map(Some)
    }

    async fn check_saving(&self, variant: &Arc<Variant>, procedure: &str) -> Result<Option<Cure>> {
        self.runner.emit(Event::Phase(StudyPhase::Cures)).await;
        let mut after = Vec::new();
        for seed in 1..=CURE_SEEDS {
            let run = self.harmless_under_seed(variant, seed).await?;
            match run.as_ref().and_then(|(run, _)| run.proof(procedure, 0)) {
                Some(proof) if proof.outcome == BoogieOutcome::Verified => after.push(proof.clone()),
                _ => return Ok(None),
            }
        }
        let own = try_join_all((1..=CURE_SEEDS).map(|seed| self.under_seed(&self.runner.original, seed))).await?;
        let before = Spread::of(own.iter().flatten().filter_map(|(run, _)| run.proof(procedure, 0)).map(cost));
        let unit = if after[0].resources.is_some() { "resources" } else { "seconds" };
        let medians =
            before.zip(Spread::of(after.iter().map(cost))).map(|(before, after)| (before.median, after.median));
        let saving = medians.filter(|(before, after)| *after <= MUCH_CHEAPER * before);
        let saving = saving.map(|(before, after)| Saving { procedure: procedure.to_owned(), unit, before, after });
        saving.map(|saving| self.cure(variant, Vec::new(), Some(saving))).transpose()
    }

    fn cure(&self, variant: &Arc<Variant>, mends: Vec<Difference>, saving: Option<Saving>) -> Result<Cure> {
        let source = &self.runner.source;
        let patch = self.runner.save_file(variant, "cure.patch", &variant.mutant(source).unified_diff())?;
        let command = format!("patch --binary -i {} -- {}", quote(&patch.to_string_lossy()), quote(source.path()));
        Ok(Cure { variant: Arc::clone(variant), mends, saving, command })
    }
}
