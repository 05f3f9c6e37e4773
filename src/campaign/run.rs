//! Runs a campaign: calibrates, hands mutants to the workers, and stores each verdict as it arrives.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use tokio::task::{JoinSet, block_in_place};
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::lab::{Lab, Premises};
use super::once::{Once, Preference};
use super::standing::sources_of;
use super::{Agenda, Calibration, Event, Events, Phase, Project, Standing, Task};
use crate::fault::{Fault, is_interruption};
use crate::mutant::{Mutant, MutantId, Outcome, Source, Strategy, Verdict};
use crate::pool::{Lease, Pool, Priority};
use crate::store::{BasisId, Database, PastRun, Record, logs};
use crate::tools::signals;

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
pub type Calibrated = (BasisId, Arc<Calibration>);

pub struct Run {
    pub project: Arc<Project>,
    pub standing: Arc<Standing>,
    /// The mutants that the agenda holds or may come to hold.
    pub scope: Vec<Arc<Mutant>>,
    pub agenda: Agenda,
    pub preference: Preference,
    pub pool: Pool,
    pub events: Events,
    pub cancel: CancellationToken,
}

impl Run {
    /// Judges the agenda's mutants. `calibrated` is used if it still holds, and else replaced.
    pub async fn conduct(self, calibrated: &mut Option<Calibrated>) -> Result<()> {
        let sources = sources_of(self.scope.iter().map(Arc::as_ref));
        self.events.send(Event::Remaining(self.agenda.len())).await;
        self.events.send(Event::Phase(Phase::Copying)).await;
        let mut notes = Vec::from_iter(self.project.work.create()?);
        let database = self.project.database(&mut notes)?;
        // A failed recheck stops the workers without looking like an interruption.
        let cancel = self.cancel.child_token();
        let premises = Premises {
            project: Arc::clone(&self.project),
            pool: self.pool.clone(),
            events: self.events.clone(),
            cancel,
        };
        let lab = Arc::new(block_in_place(|| Lab::open(premises, "run", &sources))?);
        for note in notes.into_iter().chain(lab.snapshot.survey.warning()) {
            self.events.send(Event::Warning(note)).await;
        }

        // This is asked after the snapshot is taken, so that an edit just before it is not missed.
        let current = block_in_place(|| super::basis::Basis::current(&self.project, &database))?;
        let holds = |(basis, known): &Calibrated| {
            current.contains(basis) && sources.iter().all(|source| known.proof.covers(source))
        };
        let (basis, calibration) = match calibrated.take().filter(holds) {
            Some(known) => known,
            None => {
                let calibration = self.calibrate(&lab, &sources).await?;
                (database.add_basis(&calibration.basis)?, Arc::new(calibration))
            }
        };
        *calibrated = Some((basis, Arc::clone(&calibration)));
        calibration.apply_to(&lab)?;
        calibration.require_proof(&lab, &sources_of(self.agenda.waiting().iter().map(Arc::as_ref)))?;

        let mut judging = Judging {
            lab,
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
        let result = judging.until_done(&self.agenda, self.preference).await;
        judging.lab.cancel.cancel();
        // Each job ends its own processes, and a verdict that was ready is kept.
        while let Some(done) = judging.jobs.join_next().await {
            if let Ok(Done::Judged(mutant, Ok(outcome))) = done
                && self.cancel.is_cancelled()
                && !signals::was_terminated()
            {
                judging.unstored.push((mutant, outcome));
            }
        }
        judging.store().await?;
        if signals::was_terminated() && !is_job() {
            judging
                .database
                .forget(judging.recent.iter().filter(|(_, when)| when.elapsed() < SUSPECT).map(|(id, _)| *id))?;
        }
        if matches!(result.as_ref().map_err(anyhow::Error::downcast_ref), Err(Some(Fault::Baseline { .. }))) {
            *calibrated = None;
        }
        let index =
            logs::write_index(&self.project.results.path, self.standing.entries.iter().map(|entry| &*entry.mutant));
        result.and(index)?;
        block_in_place(|| record_past_run(&self.project, &judging.database)).map(drop)
    }

    async fn calibrate(&self, lab: &Lab, sources: &[Arc<Source>]) -> Result<Calibration> {
        let calibration = Calibration::of(lab, sources).await?;
        let doubts = if calibration.proof.gaps.is_empty() {
            block_in_place(|| calibration.doubts(lab, sources))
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
pub(super) fn record_past_run(project: &Project, database: &Database) -> Result<Standing> {
    let standing = Standing::read(project)?;
    let tally = standing.tally();
    if tally.pending == 0
        && tally.kill_rate().is_some()
        && standing.past_runs.last().is_none_or(|last| last.tally != tally)
    {
        let finished = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs());
        database.add_past_run(&PastRun { finished, tally })?;
    }
    Ok(standing)
}

enum Done {
    Judged(Arc<Mutant>, Result<Outcome>),
    /// The baseline has run again, having started after this many of the unconfirmed verdicts.
    Rechecked(usize, Result<()>),
}

struct Judging {
    lab: Arc<Lab>,
    calibration: Arc<Calibration>,
    once: Option<Arc<Once>>,
    basis: BasisId,
    database: Database,
    jobs: JoinSet<Done>,
    running: HashSet<MutantId>,
    /// Verdicts since the baseline last passed that a broken machine could have caused.
    unconfirmed: Vec<(Arc<Mutant>, Outcome)>,
    /// The last few seconds' verdicts, survivors aside, with their times.
    recent: VecDeque<(MutantId, Instant)>,
    streak: usize,
    unstored: Vec<(Arc<Mutant>, Outcome)>,
    next_store: Instant,
    rechecking: bool,
}

impl Judging {
    /// Prepares the shared build. If that takes a while, what the user is waiting for is built alone meanwhile.
    async fn prepare(&mut self, agenda: &Agenda, preference: Preference) -> Result<Option<Once>> {
        let (lab, calibration) = (Arc::clone(&self.lab), Arc::clone(&self.calibration));
        let mut once = std::pin::pin!(Once::prepare(&lab, &calibration, agenda, preference));
        if let Poll::Ready(once) = futures_util::poll!(&mut once) {
            return once;
        }
        let first = async {
            if agenda.has_urgent() {
                self.start(agenda, lab.pool.lease(Priority::Urgent).await)?;
            }
            match self.jobs.join_next().await {
                Some(done) => self.finish(done?).and(self.store().await),
                None => Ok(()),
            }
        };
        let (once, first) = tokio::join!(once, first);
        first.and(once)
    }

    async fn until_done(&mut self, agenda: &Agenda, preference: Preference) -> Result<()> {
        let lab = Arc::clone(&self.lab);
        self.once = self.prepare(agenda, preference).await?.map(Arc::new);
        lab.events.send(Event::Phase(Phase::Judging)).await;
        loop {
            let drained = self.jobs.is_empty() && agenda.len() == 0;
            let recheck = !self.rechecking && (self.streak >= LONG_STREAK || drained && !self.unconfirmed.is_empty());
            if drained && !recheck && self.unstored.is_empty() && agenda.close_if_empty() {
                return Ok(());
            }
            let is_overdue = self.unstored.len() >= LARGEST_BATCH;
            if drained || is_overdue {
                self.next_store = Instant::now();
            }
            let worker = async {
                if !recheck {
                    agenda.ready().await;
                }
                lab.pool.lease(Priority::Queued).await
            };
            tokio::select! {
                biased;
                () = lab.cancel.cancelled() => return Err(Fault::Interrupted.into()),
                Some(done) = self.jobs.join_next() => self.finish(done?)?,
                // The workers get their next jobs first, and so work while the disk does.
                lease = worker, if !is_overdue => if recheck { self.start_recheck(lease) } else { self.start(agenda, lease)? },
                () = sleep_until(self.next_store), if !self.unstored.is_empty() => {
                    self.store().await?;
                    lab.events.send(Event::Remaining(agenda.len() + self.running.len())).await;
                }
            }
        }
    }

    fn start(&mut self, agenda: &Agenda, lease: Lease) -> Result<()> {
        let Some(mutant) = agenda.take().filter(|mutant| self.running.insert(mutant.id)) else { return Ok(()) };
        self.calibration.require_proof(&self.lab, &sources_of([&*mutant].into_iter()))?;
        let (lab, calibration, once) = (Arc::clone(&self.lab), Arc::clone(&self.calibration), self.once.clone());
        self.jobs.spawn(async move {
            let outcome = lab
                .events
                .announced(&lease, Task::Mutant(mutant.id), lab.judge(&lease, &calibration, once.as_deref(), &mutant))
                .await;
            drop(lease);
            if is_job() && lab.cancel.run_until_cancelled(sleep(PROBATION)).await.is_none() {
                return Done::Judged(mutant, Err(Fault::Interrupted.into()));
            }
            Done::Judged(mutant, outcome)
        });
        Ok(())
    }

    fn start_recheck(&mut self, lease: Lease) {
        (self.rechecking, self.streak) = (true, 0);
        let (lab, calibration, covered) =
            (Arc::clone(&self.lab), Arc::clone(&self.calibration), self.unconfirmed.len());
        let (once, has_rebuilt) =
            (self.once.clone(), self.unconfirmed.iter().any(|(_, outcome)| outcome.strategy == Strategy::Rebuild));
        self.jobs.spawn(async move {
            // A clean build would cost as much as many guarded runs, and they use nothing that it would check.
            if let Some(once) = once.filter(|_| !has_rebuilt)
                && once.still_passes(&lab, &lease, &calibration).await.unwrap_or(false)
            {
                return Done::Rechecked(covered, Ok(()));
            }
            let mut expected = calibration.expected.clone();
            // A slow pass is still a pass.
            expected.iter_mut().for_each(|step| step.limits.running *= 10);
            Done::Rechecked(covered, lab.baseline(&lease, &expected, "the baseline no longer passes").await.map(drop))
        });
    }

    fn finish(&mut self, done: Done) -> Result<()> {
        match done {
            Done::Judged(mutant, outcome) => {
                let outcome = outcome?;
                self.running.remove(&mutant.id);
                if outcome.verdict == Verdict::Survived {
                    // One that needed no run says nothing of the machine.
                    self.streak *= usize::from(outcome.strategy == Strategy::Inferred);
                } else if mutant.problem().is_none() {
                    self.recent.drain(..self.recent.partition_point(|(_, when)| when.elapsed() > SUSPECT));
                    self.recent.push_back((mutant.id, Instant::now()));
                    self.streak += 1;
                    self.unconfirmed
                        .extend((outcome.verdict != Verdict::Error).then(|| (Arc::clone(&mutant), outcome.clone())));
                }
                self.unstored.push((mutant, outcome));
                Ok(())
            }
            Done::Rechecked(covered, Ok(())) => {
                self.rechecking = false;
                self.unconfirmed.drain(..covered);
                Ok(())
            }
            Done::Rechecked(_, Err(error)) => {
                if !is_interruption(&error) {
                    let doubted = std::mem::take(&mut self.unconfirmed).into_iter().map(|(mutant, outcome)| {
                        let reason = format!(
                            "the baseline failed afterwards, so `{}` cannot be trusted ({})",
                            outcome.verdict, outcome.reason
                        );
                        (mutant, Outcome { verdict: Verdict::Error, reason, ..outcome })
                    });
                    self.unstored.extend(doubted);
                }
                Err(error)
            }
        }
    }

    async fn store(&mut self) -> Result<()> {
        let records = self
            .unstored
            .drain(..)
            .map(|(mutant, outcome)| (mutant.id, Record { basis: self.basis, patch: mutant.patch.digest(), outcome }));
        let records: Vec<_> = records.collect();
        block_in_place(|| self.database.put(&records))?;
        self.next_store = Instant::now() + STORE_PERIOD;
        for (id, record) in records {
            self.lab.events.send(Event::Judged { id, outcome: record.outcome }).await;
        }
        Ok(())
    }
}
