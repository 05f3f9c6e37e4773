//! Runs the smoke set on the mutants that rely on cases which share a simulation.
//!
//! The matrix shows which cases fail when all run in the user's order. A case may catch a mutant only because of what an
//! earlier one has left behind, and then the set needs that one too.

use std::collections::BTreeSet;

use anyhow::Result;
use futures_util::future::try_join_all;
use tokio::task::block_in_place;

use super::judge::Judge;
use crate::campaign::results::{CheckedSet, Kills, Status, TestNames, smoke};
use crate::campaign::{Activity, Event, Phase};
use crate::pool::Priority;

/// Returns the set once it has been seen to catch every caught mutant, unless it needs no check.
pub async fn check(judge: &Judge) -> Result<Option<CheckedSet>> {
    let (executor, project) = (&judge.executor, &judge.executor.project);
    let status = &block_in_place(|| Status::read(project))?;
    let names = &TestNames::of(&status.regression);
    let kills = block_in_place(|| Kills::of(status, names));
    let matrix = smoke::digest_of_matrix(status, &kills);
    let is_open = |entry| status.lacks_outcomes(entry) || entry.verdict().is_open();
    let is_due = !status.entries.iter().any(is_open) && status.regression.checked_set(matrix).is_none();
    let Some(mut columns) = smoke::cover(names, &kills).filter(|_| is_due) else { return Ok(None) };
    let mut has_run = false;
    loop {
        // These mutants are caught only by cases that lack some earlier case of their simulation.
        let is_exact = |column: &usize| {
            smoke::with_earlier_cases(status, names, *column).all(|earlier| columns.contains(&earlier))
        };
        let (exact, others): (Vec<_>, Vec<_>) = columns.iter().copied().partition(is_exact);
        let killer =
            |among: &[usize], place| among.iter().copied().find(|&column| kills.by_column[column].contains(place));
        let doubted = kills.caught.iter().filter(|&place| killer(&exact, place).is_none());
        let doubted = Vec::from_iter(doubted.filter_map(|place| Some((place as usize, killer(&others, place)?))));
        if !doubted.is_empty() && !std::mem::replace(&mut has_run, true) {
            executor.events.send(Event::Phase(Phase::CheckingSmokeSet)).await;
        }
        let chosen = &columns;
        let replays = doubted.into_iter().map(|(place, column)| async move {
            let (mutant, test) = (&status.entries[place].mutant, names.columns[column].test);
            let cases = chosen.range(names.ranges[test].clone()).filter_map(|&column| names.columns[column].case);
            let (cases, lease) = (BTreeSet::from_iter(cases), executor.pool.lease(Priority::Queued).await);
            let work = judge.is_caught_by(&lease, mutant, test, &cases);
            anyhow::Ok((!executor.events.announced(&lease, Activity::Check, work).await?).then_some(column))
        });
        let missed = try_join_all(Vec::from_iter(replays)).await?;
        if missed.iter().all(Option::is_none) {
            return Ok(has_run.then_some(CheckedSet { matrix, columns }));
        }
        columns
            .extend(missed.into_iter().flatten().flat_map(|column| smoke::with_earlier_cases(status, names, column)));
    }
}
