//! Estimates how much of the regression the waiting mutants need. After an edit to one test, that is little.

use std::collections::BTreeSet;

use super::judge::killer_of;
use super::shared_build::Demand;
use crate::campaign::baseline::Baseline;
use crate::campaign::results::{MutantStatus, Regression};
use crate::mutant::{Cell, InputsId};

const SAMPLE_SIZE: usize = 200;

pub fn demand(waiting: &[&MutantStatus], baseline: &Baseline, regression: &Regression, wants_matrix: bool) -> Demand {
    let needed = |entry: &&MutantStatus| {
        let last = entry.last.as_deref().filter(|last| last.patch == entry.mutant.patch.digest());
        let last = last.filter(|_| entry.stale || wants_matrix);
        let is_met =
            |id: &InputsId| last.is_some_and(|last| last.row.has_met(*id) && !last.row.has(Cell::Partial, id.0));
        // The test that caught a mutant before an edit will most likely catch it again.
        match last.filter(|_| !wants_matrix).and_then(|last| killer_of(last, baseline)) {
            Some((killer, _)) => baseline.steps_for([killer].into_iter()),
            None => baseline
                .steps_for((0..baseline.tests.len()).filter(|&number| !regression.versions[number].iter().any(is_met))),
        }
    };
    let sample = Vec::from_iter(waiting.iter().step_by(waiting.len() / SAMPLE_SIZE + 1).map(needed));
    let time = sample.iter().map(|steps| baseline.time_of_tests(steps)).sum::<std::time::Duration>();
    let steps = Vec::from_iter(BTreeSet::from_iter(sample.iter().flatten().copied()));
    Demand { test_time: time / sample.len().max(1) as u32, steps }
}
