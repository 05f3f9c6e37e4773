//! Finds the fewest of a mutant's rewrites that still change a proof's outcome.

use std::sync::Arc;

use anyhow::Result;

use super::StudyJob;
use crate::boogie::{Rewrite, Variant};
use crate::robustness::compare::{Difference, Minimality, Witness};
use crate::robustness::event::Event;

/// The search for the fewest rewrites tries about this many subsets, which covers any chain of up to six.
const MAX_SUBSETS: usize = 64;

/// A program that shows the wanted change, if one was found.
type Reproduction = Option<(Arc<Variant>, Difference)>;

/// Returns every subset of `size` rewrites, each in the chain's order, or `None` if there are more than `limit`.
fn subsets(rewrites: &[Rewrite], size: usize, limit: usize) -> Option<Vec<Vec<Rewrite>>> {
    let count =
        (0..size).try_fold(1usize, |count, taken| Some(count.checked_mul(rewrites.len() - taken)? / (taken + 1)))?;
    fn all(rewrites: &[Rewrite], size: usize) -> Vec<Vec<Rewrite>> {
        let ending_at = |last: usize| {
            all(&rewrites[..last], size - 1).into_iter().map(move |rest| [&rest[..], &[rewrites[last]]].concat())
        };
        if size == 0 { vec![Vec::new()] } else { (size - 1..rewrites.len()).flat_map(ending_at).collect() }
    }
    (count <= limit).then(|| all(rewrites, size))
}

impl StudyJob {
    /// Shrinks the `known` witness, sends the result to the front end, and returns the shrunk program.
    pub async fn shrink(&self, mutant: &Variant, known: &Witness) -> Result<Option<Arc<Variant>>> {
        let witness = match self.minimize(mutant, known).await {
            Ok(witness) => witness,
            Err(error) => return self.fail(mutant, error.downcast()?).await.map(|()| None),
        };
        let shrunk = Arc::clone(&witness.variant);
        self.runner.emit(Event::Witnessed { id: mutant.id, witness }).await;
        Ok(Some(shrunk))
    }

    pub async fn settle_and_shrink(&self, mutant: &Arc<Variant>) -> Result<()> {
        for witness in self.settle(mutant, false).await? {
            self.shrink(mutant, &witness).await?;
        }
        Ok(())
    }

    async fn minimize(&self, mutant: &Variant, known: &Witness) -> Result<Witness> {
        let (mut best, mut minimality) = ((Arc::clone(&known.variant), known.difference.clone()), Minimality::Fewest);
        // A change that shows with every trigger in place is not blamed on the loss of one.
        let mut rewrites = mutant.chain.clone();
        rewrites.retain(|rewrite| known.variant.drops_trigger() || !rewrite.operator.drops_trigger);
        let (mut budget, mut size) = (MAX_SUBSETS.max(rewrites.len()), 1);
        while size < best.0.chain.len() {
            let Some(candidates) = subsets(&rewrites, size, budget) else {
                minimality = Minimality::Irreducible;
                // There are too many subsets to try, so leave out one rewrite and search again among the rest.
                let chain = &best.0.chain;
                let without =
                    (0..chain.len()).rev().map(|left_out| [&chain[..left_out], &chain[left_out + 1..]].concat());
                let Some(shorter) = self.first_to_show(without.collect(), &known.difference).await? else { break };
                (rewrites, best) = (shorter.0.chain.clone(), shorter);
                continue;
            };
            (budget, size) = (budget - candidates.len(), size + 1);
            if let Some(shorter) = self.first_to_show(candidates, &known.difference).await? {
                best = shorter;
            }
        }
        let (variant, difference) = best;
        Ok(Witness { command: self.runner.save_program(&variant)?, variant, difference, minimality })
    }

    /// Returns the mutant without its G2 rewrites, if it has some and shows the change without them too.
    pub(super) async fn with_triggers_kept(&self, mutant: &Variant, change: &Difference) -> Result<Reproduction> {
        if !mutant.drops_trigger() {
            return Ok(None);
        }
        let keeps_triggers = |rewrite: &Rewrite| !rewrite.operator.drops_trigger;
        // The chain up to its first G2 is another mutant, whose runs are made anyway.
        let ancestor = mutant.chain.iter().copied().take_while(keeps_triggers).collect();
        let rest = mutant.chain.iter().copied().filter(keeps_triggers).collect();
        match self.first_to_show(vec![ancestor], change).await? {
            None => self.first_to_show(vec![rest], change).await,
            shown => Ok(shown),
        }
    }

    /// Returns the first of the `chains` that still applies and makes a confirmed change to the same proof.
    async fn first_to_show(&self, chains: Vec<Vec<Rewrite>>, change: &Difference) -> Result<Reproduction> {
        let mut variants = Vec::new();
        for chain in chains {
            let variant = self.runner.original.after(&chain)?;
            variants.extend(variant.filter(|variant| variant.id != self.runner.original.id).map(Arc::new));
        }
        let size = self.batch_size(&self.original_runs().await?[0]);
        let matters = |found: &Difference| found.proof.overlaps(&change.proof);
        for group in variants.chunks(size) {
            for (position, variant) in group.iter().enumerate() {
                if self.runner.lock_runs(&**variant).await?.is_empty() {
                    self.run_batch(&group[position..]).await?;
                }
                let (_, differences) = self.run_until_decided(variant, false, matters).await??;
                if let Some(found) = differences.into_iter().filter(matters).find(Difference::is_confirmed) {
                    return Ok(Some((Arc::clone(variant), found)));
                }
            }
        }
        Ok(None)
    }
}
