//! Runs a campaign: calibrates, hands mutants to the workers, and stores each verdict as it arrives.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use tokio::task::{JoinSet, block_in_place};
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::queue::MutantQueue;
use super::shared_build::{SharedBuilds, StrategyChoice};
use crate::campaign::baseline::Baseline;
use crate::campaign::exec::executor::{Executor, JobContext};
use crate::campaign::results::status::{Status, sources_of};
use crate::campaign::{Activity, Event, Events, Phase, Project};
use crate::error::{KnownError, is_interruption};
use crate::mutant::{Judgement, Mutant, MutantId, Source, Strategy, Verdict};
use crate::pool::{Lease, Pool, Priority};
use crate::store::{Database, InputsId, PastRun, StoredJudgement, logs};
use crate::tools::process::signals;

/// After this many verdicts without a survivor, the baseline runs again to show that the tests can still pass.
const LONG_STREAK: usize = 25;

/// Verdicts that arrive within this time of the last write share the next, since each waits for the disk.
const STORE_PERIOD: Duration = Duration::from_millis(100);

/// A verdict that comes no longer than this before the end of a terminated run may be of a simulator that got the signal first.
const SUSPECT: Duration = Duration::from_secs(3);

/// A scheduler's job may be read while it runs, and get no time to take such a verdict back. So it holds each one this long.
const PROBATION: Duration = Duration::from_secs(2);

/// Whether we are a job of Slurm, LSF, PBS or Grid Engine.
fn is_job() -> bool {
    ["SLURM_JOB_ID", "LSB_JOBID", "PBS_JOBID", "SGE_TASK_ID"].iter().any(|name| std::env::var_os(name).is_some())
}

const LARGEST_BATCH: usize = 256;

/// A calibration, and the stored basis that it belongs to.
pub type CachedBaseline = (InputsId, Arc<Baseline>);

pub struct CampaignRun {
    pub project: Arc<Project>,
    pub status: Arc<Status>,
    /// The mutants that the agenda holds or may come to hold.
    pub scope: Vec<Arc<Mutant>>,
    pub queue: MutantQueue,
    pub strategy_choice: StrategyChoice,
    pub pool: Pool,
    pub events: Events,
    pub cancel: CancellationToken,
}

impl CampaignRun {
    /// Judges the agenda's mutants. `calibrated` is used if it still holds, and else replaced.
    pub async fn conduct(self, cached_baseline: &mut Option<CachedBaseline>) -> Result<()> {
        let sources = sources_of(self.scope.iter().map(Arc::as_ref));
        self.events.send(Event::Remaining(self.queue.len())).await;
        self.events.send(Event::Phase(Phase::Copying)).await;
        let mut notes = Vec::from_iter(self.project.work.create()?);
        let database = self.project.database(&mut notes)?;
        // A failed recheck stops the workers without looking like an interruption.
        let cancel = self.cancel.child_token();
        let context = JobContext {
            project: Arc::clone(&self.project),
            pool: self.pool.clone(),
            events: self.events.clone(),
            cancel,
        };
        let executor = Arc::new(block_in_place(|| Executor::open(context, "run", &sources))?);
        for note in notes.into_iter().chain(executor.snapshot.survey.warning()) {
            self.events.send(Event::Warning(note)).await;
        }

        // This is asked after the snapshot is taken, so that an edit just before it is not missed.
        let current = block_in_place(|| crate::campaign::inputs::Inputs::current(&self.project, &database))?;
        let holds = |(basis, known): &CachedBaseline| {
            current.contains(basis) && sources.iter().all(|source| known.proof.covers(source))
        };
        let (basis, calibration) = match cached_baseline.take().filter(holds) {
            Some(known) => known,
            None => {
                let calibration = self.calibrate(&executor, &sources).await?;
                (database.add_basis(&calibration.basis)?, Arc::new(calibration))
            }
        };
        *cached_baseline = Some((basis, Arc::clone(&calibration)));
        calibration.apply_to(&executor)?;
        calibration.require_proof(&executor, &sources_of(self.queue.waiting().iter().map(Arc::as_ref)))?;

        let mut judging = Judging {
            executor,
            calibration,
            once: None,
            basis,
            database,
            jobs: JoinSet::new(),
            running: HashSet::new(),
            unconfirmed: Vec::new(),
            recent: VecDeque::new(),
            streak: 0,
            unstored: Vec::new(),
            next_store: Instant::now(),
            rechecking: false,
        };
        let result = judging.until_done(&self.queue, self.strategy_choice).await;
        judging.executor.cancel.cancel();
        // Each job ends its own processes, and a verdict that was ready is kept.
        while let Some(done) = judging.jobs.join_next().await {
            if let Ok(Done::Judged(mutant, Ok(judgement))) = done
                && self.cancel.is_cancelled()
                && !signals::was_terminated()
            {
                judging.unstored.push((mutant, judgement));
            }
        }
        judging.store().await?;
        if signals::was_terminated() && !is_job() {
            judging
                .database
                .forget(judging.recent.iter().filter(|(_, when)| when.elapsed() < SUSPECT).map(|(id, _)| *id))?;
        }
        if matches!(result.as_ref().map_err(anyhow::Error::downcast_ref), Err(Some(KnownError::Baseline { .. }))) {
            *cached_baseline = None;
        }
        let index =
            logs::write_index(&self.project.results.path, self.status.entries.iter().map(|entry| &*entry.mutant));
        result.and(index)?;
        block_in_place(|| record_past_run(&self.project, &judging.database)).map(drop)
    }

    async fn calibrate(&self, executor: &Executor, sources: &[Arc<Source>]) -> Result<Baseline> {
        let calibration = Baseline::of(executor, sources).await?;
        let doubts = if calibration.proof.gaps.is_empty() {
            block_in_place(|| calibration.doubts(executor, sources))
        } else {
            Vec::new()
        };
        for doubt in doubts {
            self.events.send(Event::Warning(doubt)).await;
        }
        Ok(calibration)
    }
}

/// Adds a point to the history if the campaign is now complete, and has something new to show. Gives the standing.
pub fn record_past_run(project: &Project, database: &Database) -> Result<Status> {
    let status = Status::read(project)?;
    let tally = status.tally();
    if tally.pending == 0
        && tally.kill_rate().is_some()
        && status.past_runs.last().is_none_or(|last| last.tally != tally)
    {
        let finished = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs());
        database.add_past_run(&PastRun { finished, tally })?;
    }
    Ok(status)
}

enum Done {
    Judged(Arc<Mutant>, Result<Judgement>),
    /// The baseline has run again, having started after this many of the unconfirmed verdicts.
    Rechecked(usize, Result<()>),
}

struct Judging {
    executor: Arc<Executor>,
    calibration: Arc<Baseline>,
    once: Option<Arc<SharedBuilds>>,
    basis: InputsId,
    database: Database,
    jobs: JoinSet<Done>,
    running: HashSet<MutantId>,
    /// Verdicts since the baseline last passed that a broken machine could have caused.
    unconfirmed: Vec<(Arc<Mutant>, Judgement)>,
    /// The last few seconds' verdicts, survivors aside, with their times.
    recent: VecDeque<(MutantId, Instant)>,
    streak: usize,
    unstored: Vec<(Arc<Mutant>, Judgement)>,
    next_store: Instant,
    rechecking: bool,
}

impl Judging {
    /// Prepares the shared build. If that takes a while, what the user is waiting for is built alone meanwhile.
    async fn prepare(&mut self, queue: &MutantQueue, strategy_choice: StrategyChoice) -> Result<Option<SharedBuilds>> {
        let (executor, calibration) = (Arc::clone(&self.executor), Arc::clone(&self.calibration));
        let mut once = std::pin::pin!(SharedBuilds::prepare(&executor, &calibration, queue, strategy_choice));
        if let Poll::Ready(once) = futures_util::poll!(&mut once) {
            return once;
        }
        let first = async {
            if queue.has_urgent() {
                self.start(queue, executor.pool.lease(Priority::Urgent).await)?;
            }
            match self.jobs.join_next().await {
                Some(done) => self.finish(done?).and(self.store().await),
                None => Ok(()),
            }
        };
        let (once, first) = tokio::join!(once, first);
        first.and(once)
    }

    async fn until_done(&mut self, queue: &MutantQueue, strategy_choice: StrategyChoice) -> Result<()> {
        let executor = Arc::clone(&self.executor);
        self.once = self.prepare(queue, strategy_choice).await?.map(Arc::new);
        executor.events.send(Event::Phase(Phase::Judging)).await;
        loop {
            let drained = self.jobs.is_empty() && queue.len() == 0;
            let recheck = !self.rechecking && (self.streak >= LONG_STREAK || drained && !self.unconfirmed.is_empty());
            if drained && !recheck && self.unstored.is_empty() && queue.close_if_empty() {
                return Ok(());
            }
            let is_overdue = self.unstored.len() >= LARGEST_BATCH;
            if drained || is_overdue {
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
                Some(done) = self.jobs.join_next() => self.finish(done?)?,
                // The workers get their next jobs first, and so work while the disk does.
                lease = worker, if !is_overdue => if recheck { self.start_recheck(lease) } else { self.start(queue, lease)? },
                () = sleep_until(self.next_store), if !self.unstored.is_empty() => {
                    self.store().await?;
                    executor.events.send(Event::Remaining(queue.len() + self.running.len())).await;
                }
            }
        }
    }

    fn start(&mut self, queue: &MutantQueue, lease: Lease) -> Result<()> {
        let Some(mutant) = queue.take().filter(|mutant| self.running.insert(mutant.id)) else { return Ok(()) };
        self.calibration.require_proof(&self.executor, &sources_of([&*mutant].into_iter()))?;
        let (executor, calibration, once) =
            (Arc::clone(&self.executor), Arc::clone(&self.calibration), self.once.clone());
        self.jobs.spawn(async move {
            let judgement = executor
                .events
                .announced(
                    &lease,
                    Activity::Mutant(mutant.id),
                    executor.judge(&lease, &calibration, once.as_deref(), &mutant),
                )
                .await;
            drop(lease);
            if is_job() && executor.cancel.run_until_cancelled(sleep(PROBATION)).await.is_none() {
                return Done::Judged(mutant, Err(KnownError::Interrupted.into()));
            }
            Done::Judged(mutant, judgement)
        });
        Ok(())
    }

    fn start_recheck(&mut self, lease: Lease) {
        (self.rechecking, self.streak) = (true, 0);
        let (executor, calibration, covered) =
            (Arc::clone(&self.executor), Arc::clone(&self.calibration), self.unconfirmed.len());
        let (once, has_rebuilt) =
            (self.once.clone(), self.unconfirmed.iter().any(|(_, judgement)| judgement.strategy == Strategy::Rebuild));
        self.jobs.spawn(async move {
            // A clean build would cost as much as many guarded runs, and they use nothing that it would check.
            if let Some(once) = once.filter(|_| !has_rebuilt)
                && once.still_passes(&executor, &lease, &calibration).await.unwrap_or(false)
            {
                return Done::Rechecked(covered, Ok(()));
            }
            let mut expected = calibration.expected.clone();
            // A slow pass is still a pass.
            expected.iter_mut().for_each(|step| step.limits.running *= 10);
            Done::Rechecked(
                covered,
                executor.baseline(&lease, &expected, "the baseline no longer passes").await.map(drop),
            )
        });
    }

    fn finish(&mut self, done: Done) -> Result<()> {
        match done {
            Done::Judged(mutant, judgement) => {
                let judgement = judgement?;
                self.running.remove(&mutant.id);
                if judgement.verdict == Verdict::Survived {
                    // One that needed no run says nothing of the machine.
                    self.streak *= usize::from(judgement.strategy == Strategy::Inferred);
                } else if mutant.problem().is_none() {
                    self.recent.drain(..self.recent.partition_point(|(_, when)| when.elapsed() > SUSPECT));
                    self.recent.push_back((mutant.id, Instant::now()));
                    self.streak += 1;
                    self.unconfirmed.extend(
                        (judgement.verdict != Verdict::Error).then(|| (Arc::clone(&mutant), judgement.clone())),
                    );
                }
                self.unstored.push((mutant, judgement));
                Ok(())
            }
            Done::Rechecked(covered, Ok(())) => {
                self.rechecking = false;
                self.unconfirmed.drain(..covered);
                Ok(())
            }
            Done::Rechecked(_, Err(error)) => {
                if !is_interruption(&error) {
                    let doubted = std::mem::take(&mut self.unconfirmed).into_iter().map(|(mutant, judgement)| {
                        let reason = format!(
                            "the baseline failed afterwards, so `{}` cannot be trusted ({})",
                            judgement.verdict, judgement.reason
                        );
                        (mutant, Judgement { verdict: Verdict::Error, reason, ..judgement })
                    });
                    self.unstored.extend(doubted);
                }
                Err(error)
            }
        }
    }

    async fn store(&mut self) -> Result<()> {
        let records = self.unstored.drain(..).map(|(mutant, judgement)| {
            (mutant.id, StoredJudgement { basis: self.basis, patch: mutant.patch.digest(), judgement })
        });
        let records: Vec<_> = records.collect();
        block_in_place(|| self.database.put(&records))?;
        self.next_store = Instant::now() + STORE_PERIOD;
        for (id, record) in records {
            self.executor.events.send(Event::Judged { id, judgement: record.judgement }).await;
        }
        Ok(())
    }
}
