//! Runs a campaign from start to end: measures the baseline, judges the queue, and records the result.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use indexmap::IndexMap;
use tokio::task::block_in_place;

use super::demand::demand;
use super::dispatcher::Dispatcher;
use super::judge::{Confirmations, FlakyFound, Judge, Likelihood, Selections, killer_of};
use super::queue::MutantQueue;
use super::shared_build::StrategyChoice;
use super::smoke_check;
use crate::campaign::baseline::{self, Baseline};
use crate::campaign::exec::{Executor, JobContext, steps};
use crate::campaign::results::flaky::FlakyTest;
use crate::campaign::results::{MutantStatus, Regression, Status, history, sources_of, stale};
use crate::campaign::{Event, Phase, Project};
use crate::error::KnownError;
use crate::mutant::{InputsId, Mutant, Source};
use crate::pool::Priority;
use crate::store::{Database, logs};
use crate::tools::text::counted;

/// A test that has been seen to be flaky has to pass the unchanged design this often before it meets any mutant.
const RUNS_OF_SUSPECTED_TEST: usize = 12;

/// A baseline that a later run may use again.
#[derive(Clone)]
pub struct CachedBaseline {
    pub baseline: Arc<Baseline>,
    /// The inputs of each of its tests are stored under its id here.
    test_ids: Arc<[InputsId]>,
}

impl CachedBaseline {
    /// Whether the tests are the same, in the same order, and still read the same.
    pub fn holds(&self, regression: &Regression) -> bool {
        self.test_ids.len() == regression.versions.len()
            && self.test_ids.iter().zip(&regression.versions).all(|(id, current)| current.contains(id))
    }
}

pub struct CampaignRun {
    pub context: JobContext,
    pub status: Arc<Status>,
    /// The queue holds, or may come to hold, these mutants.
    pub scope: Vec<Arc<Mutant>>,
    pub queue: MutantQueue,
    pub strategy_choice: StrategyChoice,
    /// Each mutant meets every test that reaches it, even after one has caught it.
    pub wants_matrix: bool,
    /// The run is one shard of several, which all have to keep the mutants that they were given.
    pub is_shard: bool,
    /// The run follows one that ended with [`RunEnd::StartOver`], and takes its baseline as it is.
    pub is_restart: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RunEnd {
    Done,
    /// The baseline or a flaky test has changed which mutants there are, or which of them are pending.
    StartOver,
}

impl CampaignRun {
    /// Judges the queue's mutants. The `cached` baseline is used if it still holds, and is otherwise replaced.
    pub async fn run(self, cached: &mut Option<CachedBaseline>) -> Result<RunEnd> {
        let Self { context, status, scope, queue, strategy_choice, wants_matrix, is_shard, is_restart } = self;
        let JobContext { project, pool, events, cancel } = context;
        let sources = sources_of(scope.iter().map(Arc::as_ref));
        events.send(Event::Remaining(queue.len())).await;
        events.send(Event::Phase(Phase::Copying)).await;
        let mut notes = Vec::from_iter(project.work.create()?);
        let database = project.database(&mut notes)?;
        // With a token of its own, a failed recheck can stop the workers without looking like an interruption.
        let context = JobContext { project: Arc::clone(&project), pool, events, cancel: cancel.child_token() };
        let executor = Arc::new(block_in_place(|| Executor::open(context, "run", &sources))?);
        executor.events.warn_all(notes).await;

        // This is asked after the snapshot is taken, so that an edit just before it is not missed.
        let mut regression = block_in_place(|| Regression::of(&project, Some(&database)))?;
        let has_doubts = !is_restart && block_in_place(|| stale::first_doubt(&project))?.is_some();
        let still_holds = |known: &CachedBaseline| {
            known.holds(&regression)
                && !has_doubts
                && sources.iter().all(|source| known.baseline.sandbox_check.covers(source))
        };
        let mut starts_over = false;
        let known = match cached.take().filter(still_holds) {
            Some(known) => known,
            None => {
                let baseline = Baseline::measure(&executor, &sources).await?;
                let fresh = Vec::from_iter(baseline.tests.iter().map(|test| &test.inputs));
                database.forget_inputs(status.unused_inputs.iter().copied())?;
                let settled = block_in_place(|| stale::settle(&project, &database, &fresh))?;
                let is_renewed = !is_shard && block_in_place(|| learn(&executor, &baseline, &database, &status))?;
                if baseline.sandbox_check.gaps.is_empty() {
                    let mut warnings = block_in_place(|| baseline::warnings(&baseline, &project.config, &sources));
                    if !is_renewed {
                        warnings
                            .extend(block_in_place(|| warnings_of_defines(&project, &baseline, &sources, is_shard)));
                    }
                    executor.events.warn_all(warnings).await;
                }
                starts_over = settled.has_changed_verdicts || is_renewed;
                regression = block_in_place(|| Regression::of(&project, Some(&database)))?;
                CachedBaseline { baseline: Arc::new(baseline), test_ids: settled.ids.into() }
            }
        };
        let CachedBaseline { baseline, test_ids } = cached.insert(known).clone();
        if starts_over && !is_restart {
            return Ok(RunEnd::StartOver);
        }
        baseline.apply_to(&executor)?;
        baseline::require_sound(&baseline, &project, &sources_of(queue.waiting().iter().map(Arc::as_ref)))?;
        let suspected = block_in_place(|| suspected_tests(&baseline, &database, is_restart))?;
        for (number, flaky) in &suspected {
            try_suspected_test(&executor, &baseline, *number, flaky).await?;
        }
        let waiting: HashSet<_> = queue.waiting().iter().map(|mutant| mutant.id).collect();
        let waiting = Vec::from_iter(status.entries.iter().filter(|entry| waiting.contains(&entry.mutant.id)));
        for (reason, count) in reasons(&status, &waiting, wants_matrix) {
            executor.events.note(format!("{reason}: {}", counted(count, "mutant"))).await;
        }

        let likelihood = Likelihood::default();
        for MutantStatus { mutant, last, .. } in &status.entries {
            last.iter().for_each(|last| likelihood.record(mutant, killer_of(last, &baseline)));
        }
        let wanted = demand(&waiting, &baseline, &regression, wants_matrix);
        let judge = Judge {
            // Our own reference to the executor holds the run's lock until the results are written.
            executor: Arc::clone(&executor),
            selections: Arc::new(Selections::new(&executor, &baseline)),
            baseline,
            test_ids,
            regression: Arc::new(regression),
            shared_builds: None,
            likelihood: Arc::new(likelihood),
            confirmations: Arc::new(Confirmations::new(suspected.iter().map(|(number, _)| *number))),
            wants_matrix,
            always_selects: strategy_choice == StrategyChoice::Once,
            may_infer: strategy_choice != StrategyChoice::Rebuild,
        };
        let mut dispatcher = Dispatcher::new(judge, database, queue);
        let mut result = dispatcher.until_done(strategy_choice, &wanted).await;
        if result.is_ok() && wants_matrix && !is_shard {
            let checked = smoke_check::check(&dispatcher.judge).await;
            result = checked.and_then(|set| set.map_or(Ok(()), |set| set.store(&dispatcher.database)));
        }
        let database = dispatcher.shut_down(cancel.is_cancelled()).await?;
        if let Some(FlakyFound(test)) = result.as_ref().err().and_then(anyhow::Error::downcast_ref) {
            return test.clone().store(&database).map(|()| RunEnd::StartOver);
        }
        if matches!(result.as_ref().map_err(anyhow::Error::downcast_ref), Err(Some(KnownError::Baseline { .. }))) {
            *cached = None;
        }
        result.and(logs::write_index(&project.results.path, status.mutants()))?;
        block_in_place(|| history::record(&project, &database)).map(|_| RunEnd::Done)
    }
}

/// Returns each test that has been seen to be flaky and has not changed since, with its number.
fn suspected_tests(baseline: &Baseline, database: &Database, is_restart: bool) -> Result<Vec<(usize, FlakyTest)>> {
    let tests: HashMap<_, _> = baseline.tests.iter().map(|test| (test.facts.key, test)).collect();
    let is_unchanged = |flaky: &FlakyTest| {
        flaky.work.zip(tests.get(&flaky.key)).is_some_and(|(work, test)| is_restart || work == test.inputs.work())
    };
    let suspected = FlakyTest::keep_only(database, is_unchanged)?.into_iter();
    Ok(suspected.map(|flaky| (tests[&flaky.key].facts.number, flaky)).collect())
}

/// Fails unless the test with this `number` passes the original many times in a row.
async fn try_suspected_test(executor: &Executor, baseline: &Baseline, number: usize, flaky: &FlakyTest) -> Result<()> {
    let lease = executor.pool.lease(Priority::Queued).await;
    for _ in 0..RUNS_OF_SUSPECTED_TEST {
        baseline.recheck(executor, &lease, [number].into_iter()).await?;
    }
    let effect = "a failure of it counts only if it comes three times in a row";
    executor
        .events
        .warn(format!("{flaky}. It has just passed the original {RUNS_OF_SUSPECTED_TEST} times, and {effect}"))
        .await;
    Ok(())
}

/// Returns why the `waiting` mutants have to run, each reason with their number. A first run needs no reason.
fn reasons(status: &Status, waiting: &[&MutantStatus], wants_matrix: bool) -> IndexMap<String, usize> {
    let (mut reasons, is_first_run) = (IndexMap::new(), status.entries.iter().all(|entry| entry.last.is_none()));
    for entry in waiting.iter().filter(|_| !is_first_run) {
        let reason = match status.why_open(entry) {
            None if entry.last.is_none() => Some("not judged before".to_owned()),
            None if wants_matrix => Some("caught, and not yet met by every test".to_owned()),
            reason => reason,
        };
        reason.into_iter().for_each(|reason| *reasons.entry(reason).or_default() += 1);
    }
    reasons.sort_by_key(|_, count| std::cmp::Reverse(*count));
    reasons
}

/// Stores what the `baseline` has observed. Returns whether that makes other mutants than `status` has, or other steps.
fn learn(executor: &Executor, baseline: &Baseline, database: &Database, status: &Status) -> Result<bool> {
    let (before, project) = (&executor.project, executor.project.having_seen(&baseline.observed));
    if before.observed != baseline.observed {
        baseline.observed.store(database)?;
    }
    if before.config.builds == project.config.builds {
        return Ok(false);
    }
    let key = |mutant: &Mutant| (mutant.id, mutant.patch.digest());
    let has_same_mutants = Status::refresh(&project)?.mutants().map(key).eq(status.mutants().map(key));
    Ok(!has_same_mutants || steps::of(&project)? != executor.steps)
}

fn warnings_of_defines(project: &Project, baseline: &Baseline, sources: &[Arc<Source>], is_shard: bool) -> Vec<String> {
    let remedy = if is_shard { "add it to `defines`" } else { "`bitmoth mutate` makes them anew" };
    let problem = "and the mutants were made without it, so they may lie in the wrong `ifdef branch";
    let names = baseline::unknown_defines(baseline, &project.config, sources);
    names.into_iter().map(|name| format!("the build defines {name} {problem}; {remedy}")).collect()
}
