//! Runs a campaign from start to end: measures the baseline, judges the queue, and records the result.

use std::sync::Arc;

use anyhow::Result;
use tokio::task::block_in_place;

use super::dispatcher::Dispatcher;
use super::judge::Judge;
use super::queue::MutantQueue;
use super::shared_build::StrategyChoice;
use crate::campaign::baseline::{self, Baseline};
use crate::campaign::exec::{Executor, JobContext};
use crate::campaign::results::{Status, history, sources_of, stale};
use crate::campaign::{Event, Phase};
use crate::error::KnownError;
use crate::mutant::{InputsId, Mutant};
use crate::store::logs;

/// A baseline that a later run may use again, and the id under which its inputs are stored.
pub type CachedBaseline = (InputsId, Arc<Baseline>);

pub struct CampaignRun {
    pub context: JobContext,
    pub status: Arc<Status>,
    /// The queue holds, or may come to hold, these mutants.
    pub scope: Vec<Arc<Mutant>>,
    pub queue: MutantQueue,
    pub strategy_choice: StrategyChoice,
}

impl CampaignRun {
    /// Judges the queue's mutants. The `cached` baseline is used if it still holds, and is otherwise replaced.
    pub async fn run(self, cached: &mut Option<CachedBaseline>) -> Result<()> {
        let Self { context, status, scope, queue, strategy_choice } = self;
        let JobContext { project, pool, events, cancel } = context;
        let sources = sources_of(scope.iter().map(Arc::as_ref));
        events.send(Event::Remaining(queue.len())).await;
        events.send(Event::Phase(Phase::Copying)).await;
        let mut notes = Vec::from_iter(project.work.create()?);
        let database = project.database(&mut notes)?;
        // With a token of its own, a failed recheck can stop the workers without looking like an interruption.
        let context = JobContext { project: Arc::clone(&project), pool, events, cancel: cancel.child_token() };
        let executor = Arc::new(block_in_place(|| Executor::open(context, "run", &sources))?);
        executor.events.warn_all(notes.into_iter().chain(executor.workspaces.snapshot.plan.warning())).await;

        // This is asked after the snapshot is taken, so that an edit just before it is not missed.
        let current = block_in_place(|| stale::current_inputs(&project, &database))?;
        let still_holds = |(inputs, baseline): &CachedBaseline| {
            current.contains(inputs) && sources.iter().all(|source| baseline.sandbox_check.covers(source))
        };
        let (inputs, baseline) = match cached.take().filter(still_holds) {
            Some(known) => known,
            None => {
                let baseline = Baseline::measure(&executor, &sources).await?;
                if baseline.sandbox_check.gaps.is_empty() {
                    let warnings = block_in_place(|| baseline::warnings(&baseline, &project.config, &sources));
                    executor.events.warn_all(warnings).await;
                }
                database.forget_unused_inputs()?;
                (database.add_inputs(&baseline.inputs)?, Arc::new(baseline))
            }
        };
        *cached = Some((inputs, Arc::clone(&baseline)));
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
        block_in_place(|| history::record(&project, &database)).map(drop)
    }
}
