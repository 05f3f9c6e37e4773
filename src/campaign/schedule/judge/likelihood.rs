//! Guesses which test, and which of its cases, will catch a mutant, from those that have caught its neighbours.

use std::collections::HashMap;
use std::sync::Mutex;

use crate::campaign::baseline::Baseline;
use crate::mutant::{Digest, Judgement, Mutant};
use crate::pool::lock;

/// Tests that are shorter than this count as equally short, and so keep the user's order until one has a kill.
const SHORT_MILLIS: u64 = 1000;

/// Even a test that has caught nothing has this chance, so the cheapest of such tests goes first.
const LEAST_CHANCE: f64 = 0.01;

/// The number of a test, and perhaps that of one of its cases.
type Killer = (usize, Option<usize>);

/// What has become of the mutants of one line or of one module.
#[derive(Default)]
struct Neighbours {
    judged: usize,
    kills: HashMap<Killer, usize>,
}

#[derive(Default)]
pub struct Likelihood(Mutex<HashMap<Digest, Neighbours>>);

/// Returns a key for the mutant's module, and one for its line.
fn places(mutant: &Mutant) -> [Digest; 2] {
    let file = Digest::of(mutant.source.path());
    [file.and(mutant.module.as_deref().unwrap_or_default()), file.and_number(mutant.line().unwrap_or(0).into())]
}

/// Returns the test that has caught a mutant, if it is still there. The case may be another one by now.
pub fn killer_of(judgement: &Judgement, baseline: &Baseline) -> Option<Killer> {
    let deciding = judgement.deciding.as_ref().filter(|_| judgement.verdict().is_caught())?;
    let number =
        baseline.tests.iter().position(|test| baseline.expected[test.position].baseline.step.name == deciding.test)?;
    Some((number, deciding.record.as_ref().and_then(|record| record.cases.failed.first().copied())))
}

impl Likelihood {
    pub fn record(&self, mutant: &Mutant, killer: Option<Killer>) {
        let mut known = lock(&self.0);
        for place in places(mutant) {
            let neighbours = known.entry(place).or_default();
            neighbours.judged += 1;
            if let Some((test, case)) = killer {
                let keys = [Some((test, None)), case.map(|case| (test, Some(case)))];
                keys.into_iter().flatten().for_each(|key| *neighbours.kills.entry(key).or_default() += 1);
            }
        }
    }

    /// Returns the chance that `killer` is the first to catch `mutant`. The module's rate counts as one mutant of the line.
    pub fn chance(&self, mutant: &Mutant, killer: Killer) -> f64 {
        let known = lock(&self.0);
        places(mutant).iter().filter_map(|place| known.get(place)).fold(0.0, |wider, Neighbours { judged, kills }| {
            (wider + kills.get(&killer).copied().unwrap_or(0) as f64) / (1 + judged) as f64
        })
    }

    /// Sorts the tests with these `numbers` by their chance for each second, after the one that `last` caught `mutant`.
    /// The tests of one group stay together, and in the user's order.
    pub fn sort(&self, numbers: &mut [usize], mutant: &Mutant, last: Option<usize>, baseline: &Baseline) {
        let mut best = HashMap::<_, f64>::new();
        for &number in numbers.iter() {
            let test = &baseline.tests[number];
            let rate =
                (LEAST_CHANCE + self.chance(mutant, (number, None))) / test.facts.millis.max(SHORT_MILLIS) as f64;
            let group = best.entry(test.group).or_default();
            *group = group.max(if last == Some(number) { 1.0 } else { rate });
        }
        let group = |number: &usize| baseline.tests[*number].group;
        numbers.sort_by(|one, other| {
            best[&group(other)].total_cmp(&best[&group(one)]).then((group(one), one).cmp(&(group(other), other)))
        });
    }
}
