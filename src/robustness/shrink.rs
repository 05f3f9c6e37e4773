//! Finds the fewest of a mutant's rewrites that still change a procedure's outcome.

use std::sync::Arc;

use anyhow::Result;

use super::{Difference, Effort, Event, Job, Standing, Witness};
use crate::boogie::{Step, Variant};

/// How many choices of rewrites are tried in the search for the fewest: all, for a chain of up to six.
const BUDGET: usize = 64;

type Shown = Option<(Arc<Variant>, Difference)>;

/// Every choice of `size` of the `steps`, in their order; or `None` if there are more than `most`.
fn choices(steps: &[Step], size: usize, most: usize) -> Option<Vec<Vec<Step>>> {
    let count =
        (0..size).try_fold(1usize, |count, taken| Some(count.checked_mul(steps.len() - taken)? / (taken + 1)))?;
    fn all(steps: &[Step], size: usize) -> Vec<Vec<Step>> {
        let ending_at = |last: usize| {
            all(&steps[..last], size - 1).into_iter().map(move |rest| [&rest[..], &[steps[last]]].concat())
        };
        if size == 0 { vec![Vec::new()] } else { (size - 1..steps.len()).flat_map(ending_at).collect() }
    }
    (count <= most).then(|| all(steps, size))
}

impl Job {
    /// Tells the front end of a better witness than `known` for the mutant, and gives its program.
    pub async fn shrink(&self, mutant: &Variant, known: &Witness) -> Result<Option<Arc<Variant>>> {
        let witness = match self.fewest(mutant, known).await {
            Ok(witness) => witness,
            Err(error) => return self.fail(mutant, error.downcast()?).await.map(|()| None),
        };
        let shrunk = Arc::clone(&witness.variant);
        self.lab.tell(Event::Witnessed { id: mutant.id, witness }).await;
        Ok(Some(shrunk))
    }

    pub async fn settle_and_shrink(&self, mutant: &Arc<Variant>) -> Result<()> {
        for witness in self.settle(mutant, false).await? {
            self.shrink(mutant, &witness).await?;
        }
        Ok(())
    }

    async fn fewest(&self, mutant: &Variant, known: &Witness) -> Result<Witness> {
        let (mut best, mut effort) = ((Arc::clone(&known.variant), known.difference.clone()), Effort::Fewest);
        // A change that shows with every trigger in place is not put down to the loss of one.
        let mut steps = mutant.chain.clone();
        steps.retain(|step| known.variant.drops_a_hint() || !step.operator.drops_a_hint);
        let (mut budget, mut size) = (BUDGET.max(steps.len()), 1);
        while size < best.0.chain.len() {
            let Some(choices) = choices(&steps, size, budget) else {
                effort = Effort::Irreducible;
                // Too many to try: leave out one rewrite, and search again among the rest.
                let chain = &best.0.chain;
                let without =
                    (0..chain.len()).rev().map(|left_out| [&chain[..left_out], &chain[left_out + 1..]].concat());
                let Some(shorter) = self.first_to_show(without.collect(), &known.difference).await? else { break };
                (steps, best) = (shorter.0.chain.clone(), shorter);
                continue;
            };
            (budget, size) = (budget - choices.len(), size + 1);
            if let Some(shorter) = self.first_to_show(choices, &known.difference).await? {
                best = shorter;
            }
        }
        let (variant, difference) = best;
        Ok(Witness { command: self.lab.keep(&variant)?, variant, difference, effort })
    }

    /// The mutant without its G2 steps, if it has some and shows the change without them too.
    pub(super) async fn without_lost_hints(&self, mutant: &Variant, change: &Difference) -> Result<Shown> {
        if !mutant.drops_a_hint() {
            return Ok(None);
        }
        let keeps_hints = |step: &Step| !step.operator.drops_a_hint;
        // The chain up to its first G2 is another mutant, whose runs are made anyway.
        let ancestor = mutant.chain.iter().copied().take_while(keeps_hints).collect();
        let rest = mutant.chain.iter().copied().filter(keeps_hints).collect();
        match self.first_to_show(vec![ancestor], change).await? {
            None => self.first_to_show(vec![rest], change).await,
            shown => Ok(shown),
        }
    }

    /// The first of `chains` that still applies, and that changes the procedure in a confirmed way.
    async fn first_to_show(&self, chains: Vec<Vec<Step>>, change: &Difference) -> Result<Shown> {
        let mut variants = Vec::new();
        for chain in chains {
            let variant = self.lab.original.after(&chain)?;
            variants.extend(variant.filter(|variant| variant.id != self.lab.original.id).map(Arc::new));
        }
        let size = self.batch(&self.baseline().await?[0]);
        let matters = |found: &Difference| found.procedure == change.procedure;
        let is_confirmed = |found: &Difference| matters(found) && found.standing == Standing::Confirmed;
        for group in variants.chunks(size) {
            for (position, variant) in group.iter().enumerate() {
                if self.lab.record(variant).await?.is_empty() {
                    self.screen(&group[position..]).await?;
                }
                let (_, differences) = self.examine(variant, false, matters).await??;
                if let Some(found) = differences.into_iter().find(is_confirmed) {
                    return Ok(Some((Arc::clone(variant), found)));
                }
            }
        }
        Ok(None)
    }
}
