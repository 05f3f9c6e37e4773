//! Runs a campaign from start to end: measures the baseline, judges the queue, and records the result.

use std::sync::Arc;

use anyhow::Result;
use tokio::task::block_in_place;

use super::dispatcher::Dispatcher;
use super::judge::Judge;
use super::queue::MutantQueue;
use super::shared_build::StrategyChoice;
use crate::campaign::baseline::{self, Baseline};
use crate::campaign::exec::{Executor, JobContext, steps};
use crate::campaign::results::{Status, history, sources_of, stale};
use crate::campaign::{Event, Phase, Project};
use crate::error::KnownError;
use crate::mutant::{InputsId, Mutant, Source};
use crate::store::{Database, logs};

/// A baseline that a later run may use again, and the id under which its inputs are stored.
pub type CachedBaseline = (InputsId, Arc<Baseline>);

pub struct CampaignRun {
    pub context: JobContext,
    pub status: Arc<Status>,
    /// The queue holds, or may come to hold, these mutants.
    pub scope: Vec<Arc<Mutant>>,
    pub queue: MutantQueue,
    pub strategy_choice: StrategyChoice,
    /// The run is one shard of several, which all have to keep the mutants that they were given.
    pub is_shard: bool,
    /// The run follows one that ended with [`RunEnd::StartOver`], and takes its baseline as it is.
    pub is_restart: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RunEnd {
    Done,
    /// Nothing was judged, since the baseline has changed which mutants there are, or which of them are pending.
    StartOver,
}

impl CampaignRun {
    /// Judges the queue's mutants. The `cached` baseline is used if it still holds, and is otherwise replaced.
    pub async fn run(self, cached: &mut Option<CachedBaseline>) -> Result<RunEnd> {
        let Self { context, status, scope, queue, strategy_choice, is_shard, is_restart } = self;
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
        let current = block_in_place(|| stale::current_inputs(&project, &database))?;
        let has_doubts = !is_restart && !block_in_place(|| stale::doubted_inputs(&project, &database))?.is_empty();
        let still_holds = |(inputs, baseline): &CachedBaseline| {
            current.contains(inputs)
                && !has_doubts
                && sources.iter().all(|source| baseline.sandbox_check.covers(source))
        };
        let mut starts_over = false;
        let (inputs, baseline) = match cached.take().filter(still_holds) {
            Some(known) => known,
            None => {
                let baseline = Baseline::measure(&executor, &sources).await?;
                database.forget_unused_inputs()?;
                starts_over = block_in_place(|| stale::settle_doubts(&project, &database, &baseline.inputs))?;
                let is_renewed = !is_shard && block_in_place(|| learn(&executor, &baseline, &database, &status))?;
                if baseline.sandbox_check.gaps.is_empty() {
                    let mut warnings = block_in_place(|| baseline::warnings(&baseline, &project.config, &sources));
                    if !is_renewed {
                        warnings
                            .extend(block_in_place(|| warnings_of_defines(&project, &baseline, &sources, is_shard)));
                    }
                    executor.events.warn_all(warnings).await;
                }
                starts_over |= is_renewed;
                (database.add_inputs(&baseline.inputs)?, Arc::new(baseline))
            }
        };
        *cached = Some((inputs, Arc::clone(&baseline)));
        if starts_over && !is_restart {
            return Ok(RunEnd::StartOver);
        }
        baseline.apply_to(&executor)?;
        baseline::require_sound(&baseline, &project, &sources_of(queue.waiting().iter().map(Arc::as_ref)))?;

        // Our own reference to the executor holds the run's lock until the results are written.
        let judge = Judge { executor: Arc::clone(&executor), baseline, inputs, shared_builds: None };
        let mut dispatcher = Dispatcher::new(judge, database, queue);
        let result = dispatcher.until_done(strategy_choice).await;
        let database = dispatcher.shut_down(cancel.is_cancelled()).await?;
        if matches!(result.as_ref().map_err(anyhow::Error::downcast_ref), Err(Some(KnownError::Baseline { .. }))) {
            *cached = None;
        }
        result.and(logs::write_index(&project.results.path, status.mutants()))?;
        block_in_place(|| history::record(&project, &database)).map(|_| RunEnd::Done)
    }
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
