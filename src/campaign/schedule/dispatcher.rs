//! Hands the queue's mutants to the workers, stores each judgement as it arrives, and rechecks the baseline.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::task::{JoinSet, block_in_place};
use tokio::time::{Instant, sleep, sleep_until};

use super::judge::{Judge, Judged};
use super::queue::MutantQueue;
use super::shared_build::{Demand, SharedBuilds, StrategyChoice};
use crate::campaign::baseline::require_sound;
use crate::campaign::exec::Executor;
use crate::campaign::results::sources_of;
use crate::campaign::{Activity, Event, Phase};
use crate::error::{KnownError, is_interruption};
use crate::mutant::{ErrorCause, FullJudgement, Mutant, MutantId, Outcome, Strategy, Verdict};
use crate::pool::{Lease, Priority};
use crate::store::Database;
use crate::tools::process::signals;

/// After this many verdicts without a survivor, the baseline runs again to show that the tests can still pass.
const LONG_STREAK: usize = 25;
/// Each write waits for the disk, so judgements that arrive within this time of the last write share the next.
const STORE_PERIOD: Duration = Duration::from_millis(100);
const LARGEST_BATCH: usize = 256;
/// SIGTERM can reach a simulator before it reaches us, and its death then looks like a kill.
/// So on shutdown we discard the verdicts of this last period.
const DISCARD_BEFORE_SHUTDOWN: Duration = Duration::from_secs(3);
/// A cluster's job may be read while it runs, and may get no time to discard anything.
/// So it holds each verdict back for this long instead.
const HOLD_BACK_IN_CLUSTER: Duration = Duration::from_secs(2);

/// Whether we are a job of Slurm, LSF, PBS or Grid Engine.
fn is_cluster_job() -> bool {
    ["SLURM_JOB_ID", "LSB_JOBID", "PBS_JOBID", "SGE_TASK_ID"].iter().any(|name| std::env::var_os(name).is_some())
}

enum Finished {
    Mutant(Arc<Mutant>, Result<Box<Judged>>),
    /// The baseline has run again, having started after this many of the unconfirmed judgements.
    Recheck(usize, Result<()>),
}

pub struct Dispatcher {
    pub judge: Judge,
    pub database: Database,
    queue: MutantQueue,
    jobs: JoinSet<Finished>,
    running: HashSet<MutantId>,
    /// These came since the baseline last passed, and a broken machine could have caused them.
    unconfirmed: Vec<(MutantId, Judged)>,
    /// These mutants did not survive, and were judged in the last few seconds.
    recent: VecDeque<(MutantId, Instant)>,
    /// This counts the verdicts since a mutant last ran and survived.
    streak: usize,
    unstored: Vec<(MutantId, FullJudgement)>,
    next_store: Instant,
    is_rechecking: bool,
}

impl Dispatcher {
    pub fn new(judge: Judge, database: Database, queue: MutantQueue) -> Self {
        let (jobs, running, unconfirmed, recent, unstored) = Default::default();
        let (streak, next_store, is_rechecking) = (0, Instant::now(), false);
        Self { judge, database, queue, jobs, running, unconfirmed, recent, streak, unstored, next_store, is_rechecking }
    }

    pub async fn until_done(&mut self, choice: StrategyChoice, demand: &Demand) -> Result<()> {
        let (executor, queue) = (Arc::clone(&self.judge.executor), self.queue.clone());
        self.judge.shared_builds = self.prepare_shared_builds(choice, demand).await?.map(Arc::new);
        executor.events.send(Event::Phase(Phase::Judging)).await;
        loop {
            let is_drained = self.jobs.is_empty() && queue.len() == 0;
            let recheck =
                !self.is_rechecking && (self.streak >= LONG_STREAK || is_drained && !self.unconfirmed.is_empty());
            if is_drained && !recheck && self.unstored.is_empty() && queue.close_if_empty() {
                return Ok(());
            }
            let is_overdue = self.unstored.len() >= LARGEST_BATCH;
            if is_drained || is_overdue {
                self.next_store = Instant::now();
            }
            let worker = async {
                if !recheck {
                    queue.ready().await;
                }
                executor.pool.lease(Priority::Queued).await
            };
            tokio::select! {
                biased;
                () = executor.cancel.cancelled() => return Err(KnownError::Interrupted.into()),
                Some(finished) = self.jobs.join_next() => self.accept(finished?)?,
                // The workers get their next jobs first, and so work while the disk does.
                lease = worker, if !is_overdue => if recheck { self.start_recheck(lease) } else { self.start_mutant(lease)? },
                () = sleep_until(self.next_store), if !self.unstored.is_empty() => {
                    self.store().await?;
                    executor.events.send(Event::Remaining(queue.len() + self.running.len())).await;
                }
            }
        }
    }

    /// Stops the workers, stores what can still be trusted, and hands the database back.
    pub async fn shut_down(mut self, was_cancelled: bool) -> Result<Database> {
        self.judge.executor.cancel.cancel();
        // Each job ends its own processes, and a verdict that was ready is kept.
        while let Some(finished) = self.jobs.join_next().await {
            if let Ok(Finished::Mutant(mutant, Ok(judged))) = finished {
                self.unstored
                    .extend((was_cancelled && !signals::was_terminated()).then_some((mutant.id, judged.judgement)));
            }
        }
        self.store().await?;
        if signals::was_terminated() && !is_cluster_job() {
            let suspects = self.recent.iter().filter(|(_, when)| when.elapsed() < DISCARD_BEFORE_SHUTDOWN);
            self.database.forget_judgements(suspects.map(|(id, _)| *id))?;
        }
        Ok(self.database)
    }

    /// The shared builds may take all workers for a while, so the mutant that the user is waiting for starts first.
    async fn prepare_shared_builds(&mut self, choice: StrategyChoice, demand: &Demand) -> Result<Option<SharedBuilds>> {
        let (Judge { executor, baseline, .. }, queue) = (self.judge.clone(), self.queue.clone());
        if queue.has_urgent() {
            self.start_mutant(executor.pool.lease(Priority::Urgent).await)?;
        }
        let mut shared = std::pin::pin!(SharedBuilds::prepare(&executor, &baseline, (&queue, demand), choice));
        tokio::select! {
            shared = &mut shared => shared,
            Some(finished) = self.jobs.join_next() => {
                let stored = async { self.accept(finished?).and(self.store().await) };
                let (stored, shared) = tokio::join!(biased; stored, shared);
                stored.and(shared)
            }
        }
    }

    fn start_mutant(&mut self, lease: Lease) -> Result<()> {
        let Some(mutant) = self.queue.take().filter(|mutant| self.running.insert(mutant.id)) else { return Ok(()) };
        let judge = self.judge.clone();
        require_sound(&judge.baseline, &judge.executor.project, &sources_of([&*mutant].into_iter()))?;
        let stored = block_in_place(|| self.database.outcomes(mutant.id, &judge.regression.current))?;
        self.jobs.spawn(async move {
            let Executor { events, cancel, .. } = &*judge.executor;
            let judgement =
                events.announced(&lease, Activity::Mutant(mutant.id), judge.judge(&lease, &mutant, stored)).await;
            drop(lease);
            if is_cluster_job() && cancel.run_until_cancelled(sleep(HOLD_BACK_IN_CLUSTER)).await.is_none() {
                return Finished::Mutant(mutant, Err(KnownError::Interrupted.into()));
            }
            Finished::Mutant(mutant, judgement.map(Box::new))
        });
        Ok(())
    }

    fn start_recheck(&mut self, lease: Lease) {
        (self.is_rechecking, self.streak) = (true, 0);
        let (judge, covered) = (self.judge.clone(), self.unconfirmed.len());
        let has_rebuilt =
            self.unconfirmed.iter().any(|(_, judged)| judged.judgement.summary.strategy == Strategy::Rebuild);
        let tests: BTreeSet<_> =
            self.unconfirmed.iter().flat_map(|(_, judged)| &judged.failed_tests).flatten().copied().collect();
        self.jobs.spawn(async move {
            Finished::Recheck(covered, judge.recheck_baseline(&lease, &tests, has_rebuilt).await)
        });
    }

    fn accept(&mut self, finished: Finished) -> Result<()> {
        match finished {
            Finished::Mutant(mutant, judgement) => self.accept_judgement(&mutant, *judgement?),
            Finished::Recheck(covered, Ok(())) => {
                self.is_rechecking = false;
                self.unconfirmed.drain(..covered);
            }
            Finished::Recheck(_, Err(error)) if is_interruption(&error) => return Err(error),
            Finished::Recheck(_, Err(error)) => {
                for (id, Judged { mut judgement, .. }) in self.unconfirmed.drain(..) {
                    let (verdict, reason) = (judgement.summary.verdict(), judgement.summary.reason());
                    judgement.overrule(Outcome::Error(ErrorCause::BaselineFailedLater { verdict, reason }));
                    self.unstored.push((id, judgement));
                }
                return Err(error);
            }
        }
        Ok(())
    }

    fn accept_judgement(&mut self, mutant: &Mutant, judged: Judged) {
        self.running.remove(&mutant.id);
        self.unstored.push((mutant.id, judged.judgement.clone()));
        // A mutant that needed no run says nothing about the machine.
        match judged.failed_tests.as_deref() {
            None => {}
            Some([]) => self.streak = 0,
            Some(_) => {
                self.recent.drain(..self.recent.partition_point(|(_, when)| when.elapsed() > DISCARD_BEFORE_SHUTDOWN));
                self.recent.push_back((mutant.id, Instant::now()));
                self.streak += 1;
                self.unconfirmed
                    .extend((judged.judgement.summary.verdict() != Verdict::Error).then_some((mutant.id, judged)));
            }
        }
    }

    async fn store(&mut self) -> Result<()> {
        let batch = std::mem::take(&mut self.unstored);
        block_in_place(|| self.database.store_judgements(&batch))?;
        self.next_store = Instant::now() + STORE_PERIOD;
        for (id, judgement) in batch {
            self.judge.executor.events.send(Event::Judged { id, judgement: judgement.summary }).await;
        }
        Ok(())
    }
}
