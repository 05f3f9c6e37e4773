//! Picks a small, fast set of tests that catches all that the whole regression does.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use roaring::MultiOps;

use super::kills::Kills;
use super::smoke_commands::Script;
use super::status::Status;
use super::test_names::TestNames;
use crate::campaign::Project;
use crate::mutant::Digest;

/// Each test counts as this much longer, so that of two sets of very short tests the smaller is chosen.
const OVERHEAD_MILLIS: u64 = 50;

#[derive(Debug, Clone)]
pub struct SmokeSet {
    pub names: Vec<String>,
    pub seconds: Option<f64>,
    /// These shell commands run the set, in the config's folder. Stored results may not say what they are.
    pub commands: Vec<String>,
    /// The set has cases only because a later one shares their simulation, and may depend on them.
    pub has_unchecked_cases: bool,
}

/// Returns a digest of the tests as they are now, and of the mutants that they catch.
pub fn digest_of_matrix(status: &Status, kills: &Kills) -> Digest {
    let tests = status.regression.current.of_tests.iter().map(u64::from).fold(Digest::default(), Digest::and_number);
    kills.caught.iter().map(|place| status.entries[place as usize].mutant.id.rank(0)).fold(tests, Digest::and_digest)
}

/// Returns columns that together catch every caught mutant, of which none could be left out.
pub fn cover(names: &TestNames<'_>, kills: &Kills) -> Option<BTreeSet<usize>> {
    let sets = &kills.by_column;
    let cost = |column: usize| names.columns[column].millis.unwrap_or(0) + OVERHEAD_MILLIS;
    let mut chosen = Vec::from_iter((0..sets.len()).filter(|&column| kills.unique[column] > 0));
    let mut left = &kills.caught - chosen.iter().map(|&column| &sets[column]).union();
    // A column's gain only falls, so one that is still the best after a recount is the best of all.
    let mut queue = BinaryHeap::from_iter((0..sets.len()).map(|column| (u64::MAX, Reverse(column))));
    while !left.is_empty() {
        let (then, Reverse(column)) = queue.pop()?;
        match (sets[column].intersection_len(&left) << 30) / cost(column) {
            0 => {}
            gain if gain < then => queue.push((gain, Reverse(column))),
            _ => {
                left -= &sets[column];
                chosen.push(column);
            }
        }
    }
    let mut catchers = vec![0u32; kills.caught.max()? as usize + 1];
    chosen.iter().flat_map(|&column| &sets[column]).for_each(|place| catchers[place as usize] += 1);
    chosen.sort_by_key(|&column| Reverse(cost(column)));
    chosen.retain(|&column| {
        let is_needed = sets[column].iter().any(|place| catchers[place as usize] == 1);
        sets[column].iter().filter(|_| !is_needed).for_each(|place| catchers[place as usize] -= 1);
        is_needed
    });
    Some(chosen.into_iter().collect())
}

/// Returns `column`, and the earlier cases of its simulation. Together they do just what they do in the whole run.
pub fn with_earlier_cases(
    status: &Status,
    names: &TestNames<'_>,
    column: usize,
) -> impl Iterator<Item = usize> + use<> {
    let (facts, case) = (status.regression.facts_of(names.columns[column].test), names.columns[column].case);
    let earlier = facts
        .zip(case)
        .map_or(0, |(facts, case)| (0..=case).rev().take_while(|&case| facts.continues_simulation(case)).count());
    column - earlier..=column
}

impl SmokeSet {
    pub fn of(project: &Project, status: &Status, names: &TestNames<'_>, kills: &Kills) -> Option<Self> {
        let (regression, needed) = (&status.regression, cover(names, kills)?);
        let checked = regression.checked_set(digest_of_matrix(status, kills));
        let careful: BTreeSet<_> =
            needed.iter().flat_map(|&column| with_earlier_cases(status, names, column)).collect();
        let has_unchecked_cases = checked.is_none() && careful != needed;
        let mut columns = checked.map_or(careful, |checked| checked.columns.clone());
        // A test whose files another needs has to run whole.
        let facts = columns.iter().filter_map(|&column| regression.facts_of(names.columns.get(column)?.test));
        let needs: BTreeSet<_> =
            facts.flat_map(|facts| &facts.needs).filter_map(|key| regression.number_of(*key)).collect();
        columns.extend(needs.into_iter().map(|test| names.ranges[test].end - 1));

        let (mut chosen_names, mut millis, mut script) = (Vec::new(), Some(0), Script::default());
        for (test, range) in names.ranges.iter().enumerate() {
            let own = range.end - 1;
            let is_chosen = |column: &usize| columns.contains(column) || columns.contains(&own);
            let (chosen, left_out): (Vec<_>, Vec<_>) = kills.listed(names, test).partition(is_chosen);
            if chosen.is_empty() {
                continue;
            }
            chosen_names.extend(names.names(&chosen).into_iter().map(str::to_owned));
            let left_out = Vec::from_iter(left_out.into_iter().filter(|&column| column != own));
            let saved: u64 = left_out.iter().filter_map(|&column| names.columns[column].millis).sum();
            millis = millis.zip(names.columns[own].millis).map(|(before, whole)| before + whole.saturating_sub(saved));
            let cases = Vec::from_iter(chosen.iter().filter_map(|&column| names.columns[column].case));
            script.add(regression.inputs_of(test), Some(&cases[..]).filter(|_| !left_out.is_empty()));
        }
        let seconds = millis.map(|millis| millis as f64 / 1000.0);
        Some(Self { names: chosen_names, seconds, commands: script.lines(&project.config), has_unchecked_cases })
    }
}
