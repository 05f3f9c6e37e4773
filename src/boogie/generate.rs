//! Draws mutants as μgie does: each draw applies an operator, chosen by weight, to a random earlier variant.

use std::collections::HashSet;

use anyhow::Result;
use fastrand::Rng;

use super::operators::{OPERATORS, Operator, Site};
use super::variant::Variant;
use crate::mutant::MutantId;

/// After this many duplicates in a row, the remaining mutants are found by trying every rewrite in order.
const MAX_DUPLICATES_IN_A_ROW: usize = 200;
/// Drawing more operators than this beforehand would only reproduce the weights, so that draw is skipped.
const MAX_LEVELS: usize = 1_000_000;

/// The weight of each of the [`OPERATORS`], in their order.
pub type Weights = [u32; OPERATORS.len()];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DrawRecipe {
    pub weights: Weights,
    pub count: usize,
    pub seed: u64,
    /// The draw gives up after this many duplicates.
    pub attempts: Option<usize>,
    /// This many operators are drawn beforehand, and the mutants use only those operators.
    pub levels: Option<usize>,
    /// The original is also verified under this many other seeds of the solver.
    pub solver_seeds: u32,
}

impl Default for DrawRecipe {
    fn default() -> Self {
        Self {
            weights: OPERATORS.map(|operator| operator.default_weight),
            count: 100,
            seed: 1,
            attempts: None,
            levels: None,
            solver_seeds: 0,
        }
    }
}

pub struct DrawnVariants {
    /// The original comes first, then its rewrites, and then the original under each other seed of the solver.
    pub variants: Vec<Variant>,
    /// These warnings say which operators apply nowhere, and why there are fewer mutants than were asked for.
    pub notes: Vec<String>,
}

struct Population {
    variants: Vec<Variant>,
    seen: HashSet<MutantId>,
    /// For each operator, the indices of the variants that it may still apply to.
    open: [Vec<usize>; OPERATORS.len()],
    weights: Weights,
    random: Rng,
}

pub fn generate(original: Variant, recipe: &DrawRecipe) -> Result<DrawnVariants> {
    let mut random = Rng::with_seed(recipe.seed);
    let mut weights = recipe.weights;
    if let Some(levels) = recipe.levels.filter(|&levels| levels <= MAX_LEVELS) {
        weights = Weights::default();
        (0..levels).filter_map(|_| weighted_index(&recipe.weights, &mut random)).for_each(|drawn| weights[drawn] += 1);
    }
    let mut pool = Population { variants: Vec::new(), seen: HashSet::new(), open: Default::default(), weights, random };
    pool.add(original);

    let (mut duplicates, mut in_a_row) = (0, 0);
    let goes_on = |duplicates, in_a_row| {
        in_a_row < MAX_DUPLICATES_IN_A_ROW && recipe.attempts.is_none_or(|most| duplicates < most)
    };
    while pool.variants.len() <= recipe.count && goes_on(duplicates, in_a_row) {
        let Some(drawn) = pool.draw()? else { break };
        (duplicates, in_a_row) = if pool.add(drawn) { (duplicates, 0) } else { (duplicates + 1, in_a_row + 1) };
    }
    let made = pool.variants.len();
    let has_given_up = made <= recipe.count && recipe.attempts.is_some_and(|most| duplicates >= most);
    // Even with no attempts left, one more mutant tells whether more attempts would help.
    pool.sweep(if has_given_up { made } else { recipe.count })?;
    let more_exist = has_given_up && pool.variants.len() > made;
    if more_exist {
        pool.variants.truncate(made);
    }

    let mut notes = Vec::new();
    let wanted = OPERATORS.into_iter().zip(recipe.weights).filter(|&(_, weight)| weight > 0);
    let unused: Vec<_> = wanted.filter(|(one, _)| !pool.has_use_for(one)).map(|(one, _)| one.name).collect();
    if !unused.is_empty() && recipe.count > 0 {
        let verb = if unused.len() == 1 { "applies" } else { "apply" };
        notes.push(format!("{} {verb} nowhere in this program", unused.join(", ")));
    }
    let (made, asked) = (pool.variants.len() - 1, recipe.count);
    if more_exist {
        notes
            .push(format!("made only {made} of {asked} mutants before the attempts ran out; raise `mutationAttempts`"));
    } else if made < asked {
        let exist = if made == 1 { "distinct mutant exists" } else { "distinct mutants exist" };
        notes.push(format!("only {made} {exist} with these operators, and {asked} were asked for"));
    }
    let reseeded: Vec<_> = (1..=recipe.solver_seeds).map(|seed| pool.variants[0].with_solver_seed(seed)).collect();
    pool.variants.extend(reseeded);
    Ok(DrawnVariants { variants: pool.variants, notes })
}

/// Numbers are drawn as `u64`, so that a seed means the same on every machine.
fn random_below(count: usize, random: &mut Rng) -> usize {
    random.u64(..count as u64) as usize
}

fn weighted_index(weights: &Weights, random: &mut Rng) -> Option<usize> {
    let total: u64 = weights.iter().copied().map(u64::from).sum();
    let mut rest = (total > 0).then(|| random.u64(..total))?;
    weights.iter().position(|&weight| rest.checked_sub(weight.into()).map(|less| rest = less).is_none())
}

fn take_random<T>(items: &mut Vec<T>, random: &mut Rng) -> Option<T> {
    (!items.is_empty()).then(|| items.swap_remove(random_below(items.len(), random)))
}

/// Picks a random site and partner for `operator`. The declaration is drawn first and the form next, so that neither a
/// long body nor a form with many sites crowds out the others.
fn random_place(variant: &Variant, operator: &Operator, random: &mut Rng) -> Option<(Site, Option<Site>)> {
    let mut slots: Vec<_> = (0..variant.program.len()).collect();
    while let Some(slot) = take_random(&mut slots, random) {
        let mut sites = operator.sites(&variant.program, slot);
        sites.sort_by_key(|site| site.form);
        let mut forms: Vec<_> = sites.chunk_by(|left, right| left.form == right.form).collect();
        while let Some(mut sites) = take_random(&mut forms, random).map(<[_]>::to_vec) {
            while let Some(site) = take_random(&mut sites, random) {
                if let Some(partner) = take_random(&mut operator.partners(&variant.program, site), random) {
                    return Some((site, partner));
                }
            }
        }
    }
    None
}

impl Population {
    /// Returns whether the variant is new.
    fn add(&mut self, variant: Variant) -> bool {
        let is_new = self.seen.insert(variant.id);
        if is_new {
            self.open.iter_mut().for_each(|members| members.push(self.variants.len()));
            self.variants.push(variant);
        }
        is_new
    }

    /// Applies a random operator to a random variant. Returns `None` if no operator applies to any variant.
    fn draw(&mut self) -> Result<Option<Variant>> {
        loop {
            let weights = std::array::from_fn(|number| self.weights[number] * u32::from(!self.open[number].is_empty()));
            let Some(number) = weighted_index(&weights, &mut self.random) else { return Ok(None) };
            let position = random_below(self.open[number].len(), &mut self.random);
            let (operator, parent) = (OPERATORS[number], &self.variants[self.open[number][position]]);
            match random_place(parent, operator, &mut self.random) {
                Some((site, partner)) => {
                    return parent.rewritten(parent.rewrite_at(operator, site, partner), site, partner).map(Some);
                }
                None => _ = self.open[number].swap_remove(position),
            }
        }
    }

    /// Tries every rewrite of every variant, until there are `count` mutants.
    fn sweep(&mut self, count: usize) -> Result<()> {
        let operators: Vec<_> = OPERATORS.into_iter().zip(self.weights).filter(|(_, weight)| *weight > 0).collect();
        for member in 0.. {
            let Some(parent) = self.variants.get(member).cloned() else { break };
            for &(operator, _) in &operators {
                for (site, partner) in operator.places(&parent.program) {
                    if self.variants.len() > count {
                        return Ok(());
                    }
                    self.add(parent.rewritten(parent.rewrite_at(operator, site, partner), site, partner)?);
                }
            }
        }
        Ok(())
    }

    fn has_use_for(&self, operator: &Operator) -> bool {
        operator.places(&self.variants[0].program).next().is_some()
            || self
                .variants
                .iter()
                .any(|variant| variant.chain.last().is_some_and(|rewrite| rewrite.operator == operator))
    }
}
