//! Runs the unchanged design a second time, to show that each test repeats, and that it needs no more than was seen.

use anyhow::Result;

use super::dependencies::Dependencies;
use super::first_run::FirstRun;
use super::printed::Printed;
use super::run::{flaky, run_unchanged};
use crate::campaign::exec::{Attempt, Executor, Expectation, steps};
use crate::pool::Priority;

pub struct SecondRun {
    pub attempt: Attempt,
    pub dependencies: Dependencies,
    pub printed: Printed,
}

impl SecondRun {
    /// The tests run backwards, as far as they seem independent. If that makes a difference, they keep their order.
    pub async fn make(executor: &Executor, first: &FirstRun, expected: &[Expectation]) -> Result<Self> {
        let (steps, lease) = (&executor.steps, executor.pool.lease(Priority::Queued).await);
        let (configured, snapshot) = (steps::configured(&executor.project)?, executor.workspaces.snapshot());
        let seen = match first.footprint.is_observed {
            true => Dependencies::of(steps, &first.footprints, &configured, &snapshot.folder),
            false => Dependencies::chain(steps.len(), vec![true; steps.len()]),
        };
        let run = async |order: &[usize], dependencies: Dependencies| {
            let attempt = run_unchanged(executor, &lease, expected, order).await?;
            let printed = Printed::of(&first.attempt.logs, &attempt.logs, &executor.project.config.patterns);
            anyhow::Ok(Self { attempt, dependencies, printed })
        };
        let (reversed, forwards) = (seen.reversed(steps), Vec::from_iter(0..steps.len()));
        let chain = Dependencies::chain(if reversed == forwards { 0 } else { steps.len() }, seen.is_unseen.clone());
        let backwards = run(&reversed, seen.clone()).await?;
        let is_alike = |run: &Self| run.attempt.has_passed() && run.printed.is_deterministic;
        if reversed == forwards || is_alike(&backwards) {
            return backwards.if_passed(executor, first);
        }
        let in_order = run(&forwards, chain).await?.if_passed(executor, first)?;
        match backwards.attempt.failure().map(|run| run.position) {
            // The output varies in any order.
            None if !is_alike(&in_order) => Ok(Self { dependencies: seen, ..in_order }),
            None => Ok(in_order),
            // It is the order that fails a test only if it does so again.
            Some(failed) => match run(&reversed, seen).await?.attempt.failure() {
                Some(again) if again.position == failed => Ok(in_order),
                _ => Err(flaky(executor, &first.attempt, &backwards.attempt, None)),
            },
        }
    }

    fn if_passed(self, executor: &Executor, first: &FirstRun) -> Result<Self> {
        if self.attempt.has_passed() { Ok(self) } else { Err(flaky(executor, &first.attempt, &self.attempt, None)) }
    }
}
