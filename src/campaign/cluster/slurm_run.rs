//! Runs a campaign as Slurm jobs: submits the jobs, imports their verdicts as they come, and replaces lost jobs.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Error, Result, anyhow};
use clap::ValueEnum;
use tokio::task::block_in_place;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::import::Importer;
use super::job_files::{JobExit, JobFiles};
use super::{job_files, shard};
use crate::campaign::exec::lock;
use crate::campaign::results::history;
use crate::campaign::sandbox::remove_tree;
use crate::campaign::schedule::CampaignRun;
use crate::campaign::{Event, Phase};
use crate::error::{KnownError, bad_input, is_interruption};
use crate::mutant::{MutantId, Verdict};
use crate::store::logs::LogOwner;
use crate::store::{Database, atomic, logs};
use crate::tools::slurm::{self, Queue, QueuedJob};
use crate::tools::text::{self, counted};

/// The shortest time between two checks of the jobs' files.
const MIN_POLL_PERIOD: Duration = Duration::from_millis(500);
/// An assignment is given up after this many jobs in a row that judge nothing.
const MAX_TRIES: usize = 3;
/// The longest time between two queries to Slurm, which is long because all of a cluster's users share Slurm.
const MAX_POLL_PERIOD: Duration = Duration::from_secs(30);
/// How long Slurm may stay unreachable.
const MAX_OUTAGE: Duration = Duration::from_secs(30 * 60);
/// NFS may hide a new file for this long, with its default settings.
const FILES_GRACE_PERIOD: Duration = Duration::from_secs(60);
/// How long cancelled jobs get to store their last verdicts.
const CANCEL_GRACE_PERIOD: Duration = Duration::from_secs(10);

#[derive(Debug, Clone)]
pub struct Slurm {
    /// At most this many jobs are submitted at a time.
    pub jobs: usize,
    /// The number of workers in each job. By default, a job has as many as it has processors.
    pub workers: Option<usize>,
    pub options: slurm::SbatchOptions,
}

/// The mutants that one job is to judge.
#[derive(Default)]
struct JobShare {
    ids: Vec<MutantId>,
    /// How many jobs in a row have judged none of these mutants.
    failures: usize,
    /// The last job blamed the project. These mutants wait until another job's verdict shows that the project is sound.
    is_held: bool,
}

struct SubmittedJob {
    /// Slurm's name for the job, such as `1234_7`. It is `None` for a job that an earlier run submitted.
    name: Option<String>,
    files: JobFiles,
    assignment: JobShare,
    received: HashMap<MutantId, Verdict>,
    /// When the job's database was last written, as of the last import.
    modified: Option<SystemTime>,
    state: JobState,
}

/// What Slurm last said of a job.
enum JobState {
    /// The job has not started. Its reason is known once Slurm has been asked.
    Waiting(Option<String>),
    Running,
    /// Slurm has not listed the job since this time.
    Gone(Instant),
}

/// Submits the jobs of one run, and follows them until every mutant is judged or given up.
struct Supervisor<'r> {
    run: &'r CampaignRun,
    slurm: &'r Slurm,
    database: Database,
    importer: Importer<'r>,
    queue: Queue,
    jobs: Vec<SubmittedJob>,
    /// The assignments that wait for a job.
    backlog: Vec<JobShare>,
    /// Some job has given a verdict, so the baseline can pass.
    has_verdict: bool,
    /// Why an assignment was given up, or else why the first one was held.
    failure: Option<Error>,
    /// How many mutants have been given up.
    given_up: usize,
    last_submission: Option<Instant>,
    next_submission: Instant,
    last_poll: Instant,
    unreachable_since: Option<Instant>,
    /// The last summary of the jobs that was sent to the front end.
    summary: String,
    /// Every job prints the same warnings, and each is passed on only once.
    seen_warnings: HashSet<String>,
}

impl Slurm {
    /// Judges the queue of `run`. However the run ends, its jobs end too.
    pub async fn run(&self, run: CampaignRun) -> Result<()> {
        Queue::require()?;
        let project = &*run.context.project;
        let mut notes = Vec::from_iter(project.work.create()?);
        let (database, _lock) = (project.database(&mut notes)?, lock::lock_job(project, "run")?);
        run.context.events.warn_all(notes).await;
        run.context.events.send(Event::Remaining(run.queue.len())).await;
        run.context.events.send(Event::Phase(Phase::Queued)).await;
        let mut supervisor = Supervisor {
            importer: Importer::new(project, &run.status),
            run: &run,
            slurm: self,
            database,
            queue: Queue::default(),
            jobs: Vec::new(),
            backlog: Vec::new(),
            has_verdict: false,
            failure: None,
            given_up: 0,
            last_submission: None,
            next_submission: Instant::now(),
            last_poll: Instant::now(),
            unreachable_since: None,
            summary: String::new(),
            seen_warnings: project.config.warnings.iter().chain(&run.status.warnings).cloned().collect(),
        };
        let recovered = supervisor.recover_earlier_jobs().await?;
        let result = supervisor.run_to_end(recovered).await;
        let must_cancel = result.is_err() && job_files::has_stray_jobs(project);
        let cancelled = if must_cancel { supervisor.cancel_jobs().await.map(drop) } else { Ok(()) };
        if cancelled.is_ok() {
            let _ = block_in_place(|| remove_tree(&job_files::submissions_folder(project)));
        }
        let index = logs::write_index(&project.results.path, run.status.mutants());
        result.and(index)?;
        block_in_place(|| history::record(project, &supervisor.database)).map(drop)
    }
}

impl SubmittedJob {
    fn new(name: Option<String>, files: JobFiles, assignment: JobShare) -> Self {
        Self { name, files, assignment, received: HashMap::new(), modified: None, state: JobState::Waiting(None) }
    }

    fn pending_ids(&self) -> impl Iterator<Item = MutantId> {
        self.assignment.ids.iter().copied().filter(|id| !self.received.contains_key(id))
    }
}

impl Supervisor<'_> {
    /// Cancels the jobs of an earlier run that was killed, and returns the mutants that those jobs have judged.
    async fn recover_earlier_jobs(&mut self) -> Result<HashSet<MutantId>> {
        let project = &self.run.context.project;
        let open = self.run.status.entries.iter().filter(|entry| entry.verdict().is_open());
        let open: HashSet<_> = open.map(|entry| entry.mutant.id).collect();
        for files in JobFiles::find_all(project) {
            let ids = files.ids().unwrap_or_default().into_iter().filter(|id| open.contains(id)).collect();
            self.jobs.push(SubmittedJob::new(None, files, JobShare { ids, ..JobShare::default() }));
        }
        let mut judged = HashSet::new();
        if !self.jobs.is_empty() {
            judged = self.cancel_jobs().await?;
            self.backlog.clear();
            let note = format!("ended the jobs of an earlier run, and kept {}", counted(judged.len(), "verdict"));
            self.run.context.events.note(note).await;
        }
        let _ = block_in_place(|| remove_tree(&job_files::slurm_folder(project)));
        Ok(judged)
    }

    async fn run_to_end(&mut self, mut judged: HashSet<MutantId>) -> Result<()> {
        let (queue, cancel) = (&self.run.queue, &self.run.context.cancel);
        loop {
            let started = Instant::now();
            let mut fresh: Vec<_> = std::iter::from_fn(|| queue.take()).map(|mutant| mutant.id).collect();
            if !fresh.is_empty() {
                let covered: HashSet<_> = self.pending_ids().chain(judged.drain()).collect();
                fresh.retain(|id| !covered.contains(id));
                let assignments = shard::split_evenly(fresh, self.slurm.jobs).into_iter();
                self.backlog.splice(..0, assignments.map(|ids| JobShare { ids, ..JobShare::default() }));
            }
            // Slurm lets no user suspend a job, so a pause gives up the jobs and keeps their work.
            if !queue.is_paused() {
                self.submit().await?;
            } else if !self.jobs.is_empty() {
                self.cancel_jobs().await?;
            }
            let had_verdict = self.has_verdict;
            self.check_jobs().await?;
            // The throughput is measured from here, which leaves out the time in Slurm's queue.
            if self.has_verdict && !had_verdict {
                self.run.context.events.send(Event::Phase(Phase::Judging)).await;
            }
            self.report_progress().await;
            let is_idle = self.jobs.is_empty() && !self.backlog.iter().any(|assignment| self.is_ready(assignment));
            if is_idle && queue.close_if_empty() {
                return match (self.failure.take(), self.given_up) {
                    (Some(failure), _) if !self.has_verdict => Err(failure),
                    (Some(failure), left @ 1..) => {
                        Err(anyhow!("{failure:#}\nThat leaves {} for the next run.", counted(left, "mutant")))
                    }
                    _ => Ok(()),
                };
            }
            // Checking many jobs takes long, and must not keep the file server busy.
            let pause = (4 * started.elapsed()).clamp(MIN_POLL_PERIOD, MAX_POLL_PERIOD);
            cancel.run_until_cancelled(sleep(pause)).await.ok_or(KnownError::Interrupted)?;
        }
    }

    fn pending_ids(&self) -> impl Iterator<Item = MutantId> {
        let unsubmitted = self.backlog.iter().flat_map(|assignment| &assignment.ids).copied();
        self.jobs.iter().flat_map(SubmittedJob::pending_ids).chain(unsubmitted)
    }

    fn is_ready(&self, assignment: &JobShare) -> bool {
        !assignment.is_held || self.has_verdict
    }

    /// Submits as much of the backlog as there is room for, as one array.
    async fn submit(&mut self) -> Result<()> {
        if Instant::now() < self.next_submission {
            return Ok(());
        }
        let mut assignments = Vec::new();
        for assignment in std::mem::take(&mut self.backlog) {
            let can_submit = self.is_ready(&assignment) && self.jobs.len() + assignments.len() < self.slurm.jobs;
            if can_submit { &mut assignments } else { &mut self.backlog }.push(assignment);
        }
        if assignments.is_empty() {
            return Ok(());
        }
        let (project, workers) = (&self.run.context.project, self.slurm.workers);
        let flags = format!(
            "{}--strategy {} --jobs {}",
            if self.run.wants_matrix { "--matrix " } else { "" },
            self.run.strategy_choice.to_possible_value().unwrap_or_default().get_name(),
            workers.map_or(r#""${SLURM_CPUS_ON_NODE:-1}""#.to_owned(), |count| count.to_string())
        );
        let ids = assignments.iter().map(|assignment| &assignment.ids);
        let script = block_in_place(|| job_files::write_submission(project, ids, &flags))?;
        let mut defaults =
            vec!["--job-name=bitmoth".to_owned(), format!("--output={}", job_files::output_pattern(&script))];
        defaults.extend(workers.map(|count| format!("--cpus-per-task={count}")));
        let options = (defaults, &self.slurm.options);
        match self.queue.submit(&script, assignments.len(), options, &project.config.folder).await {
            Ok(array) => {
                let mutants = counted(assignments.iter().map(|assignment| assignment.ids.len()).sum(), "mutant");
                let jobs = counted(assignments.len(), "job");
                for (number, assignment) in (1..).zip(assignments) {
                    let (name, files) = (format!("{array}_{number}"), JobFiles::new(&script, number));
                    self.jobs.push(SubmittedJob::new(Some(name), files, assignment));
                }
                (self.last_submission, self.last_poll) = (Some(Instant::now()), Instant::now());
                self.run.context.events.note(format!("submitted {mutants} as {jobs} of Slurm's array {array}")).await;
            }
            Err(error) if self.last_submission.is_none() => return Err(error),
            // These options have worked before, so the jobs that were submitted go on.
            Err(error) => {
                self.run.context.events.warn(format!("{error:#}")).await;
                self.next_submission = Instant::now() + MAX_POLL_PERIOD;
                for assignment in assignments {
                    self.retry(JobShare { failures: assignment.failures + 1, ..assignment }, anyhow!("{error:#}"));
                }
            }
        }
        Ok(())
    }

    /// Puts `assignment` back in the backlog, unless it has failed too often. Returns whether it was put back.
    fn retry(&mut self, assignment: JobShare, cause: Error) -> bool {
        if assignment.failures >= MAX_TRIES {
            self.given_up += assignment.ids.len();
            self.failure = Some(cause.context(format!("{MAX_TRIES} jobs in a row have judged nothing")));
            return false;
        }
        if assignment.is_held {
            self.failure.get_or_insert(cause);
        }
        self.backlog.push(assignment);
        true
    }

    /// Imports every job's new results, and finishes the jobs that have ended.
    async fn check_jobs(&mut self) -> Result<()> {
        // Slurm is asked first: a job that it no longer lists has written all that it will.
        self.poll_slurm().await?;
        let mut position = 0;
        while let Some(job) = self.jobs.get(position) {
            let gone_for = if let JobState::Gone(since) = job.state { Some(since.elapsed()) } else { None };
            let end = job.files.end(gone_for, FILES_GRACE_PERIOD);
            self.import_results(position, end.is_some()).await?;
            if let Some(exit) = end {
                let job = self.jobs.remove(position);
                self.finish_job(job, exit).await?;
            } else {
                position += 1;
            }
        }
        Ok(())
    }

    async fn poll_slurm(&mut self) -> Result<()> {
        // Most changes come soon after a submission.
        let age = self.last_submission.map_or(Duration::ZERO, |since| since.elapsed());
        let period = (age / 10).clamp(2 * MIN_POLL_PERIOD, MAX_POLL_PERIOD);
        if self.jobs.is_empty() || self.last_poll.elapsed() < period {
            return Ok(());
        }
        let listed = self.queue.list(&self.run.context.cancel).await;
        self.last_poll = Instant::now();
        match listed {
            Ok(listed) => {
                self.unreachable_since = None;
                let mut listed: HashMap<_, _> = listed.into_iter().map(|job| (job.name.clone(), job)).collect();
                for job in &mut self.jobs {
                    job.state = match job.name.as_ref().and_then(|name| listed.remove(name)) {
                        Some(QueuedJob { waits_for: None, .. }) => JobState::Running,
                        Some(QueuedJob { waits_for, .. }) => JobState::Waiting(waits_for),
                        None if matches!(job.state, JobState::Gone(_)) => continue,
                        None => JobState::Gone(Instant::now()),
                    };
                }
            }
            Err(error) if is_interruption(&error) => return Err(error),
            Err(error) => match self.unreachable_since {
                Some(since) if since.elapsed() > MAX_OUTAGE => return Err(error),
                Some(_) => {}
                None => {
                    self.unreachable_since = Some(Instant::now());
                    self.run.context.events.warn(format!("{error:#}; the jobs may still be running")).await;
                }
            },
        }
        Ok(())
    }

    /// Stores the verdicts that a job has added or changed.
    async fn import_results(&mut self, position: usize, has_ended: bool) -> Result<()> {
        let job = &mut self.jobs[position];
        let folder = &job.files.results;
        let modified = Database::modified(folder);
        if !has_ended && modified == job.modified {
            return Ok(());
        }
        // Only a writer can undo the last, unfinished write of a job that was killed.
        let open = || if has_ended { Database::existing(folder) } else { Database::untrusted(folder).map(Some) };
        let read = || open()?.map(|database| self.importer.read(folder, &database)).transpose();
        let contents = match block_in_place(read) {
            Ok(contents) => contents.unwrap_or_default(),
            Err(error) if error.is::<KnownError>() && job.name.is_some() => return Err(error),
            // The database is read again at the next check, or else the job's mutants are judged again.
            Err(_) => return Ok(()),
        };
        if let Some((name, difference)) = job.name.as_ref().zip(contents.difference) {
            return Err(bad_input!(
                "the job {name} has not tested what is here: {difference}\nLeave the design alone while jobs start, and run again."
            ));
        }
        let assigned: HashSet<_> = job.assignment.ids.iter().collect();
        let mut changed = contents.judgements;
        changed.retain(|new| {
            assigned.contains(&new.id) && job.received.get(&new.id) != Some(&new.judgement.summary.verdict())
        });
        block_in_place(|| self.importer.store(&self.database, &changed))?;
        job.received.extend(changed.iter().map(|new| (new.id, new.judgement.summary.verdict())));
        job.modified = modified;
        self.has_verdict |= job.name.is_some() && changed.iter().any(|new| !new.judgement.summary.verdict().is_open());
        for new in changed {
            self.run.context.events.send(Event::Judged { id: new.id, judgement: new.judgement.summary }).await;
        }
        Ok(())
    }

    /// Passes on an ended job's warnings, puts its unjudged mutants back in the backlog, and removes its files.
    async fn finish_job(&mut self, job: SubmittedJob, exit: Option<JobExit>) -> Result<()> {
        let (project, events) = (&self.run.context.project, &self.run.context.events);
        let (log, name) = (job.files.log(), job.name.as_deref().unwrap_or_default());
        for warning in log.lines().filter_map(|line| line.strip_prefix("warning: ")) {
            if self.seen_warnings.insert(warning.to_owned()) {
                events.warn(warning.to_owned()).await;
            }
        }
        // A mutant with an `error` waits for the next run as usual, unless the job's end may have caused the error.
        let is_final = exit.is_some_and(JobExit::is_final);
        let is_done = |id: &MutantId| job.received.get(id).is_some_and(|verdict| !verdict.is_open() || is_final);
        let ids: Vec<_> = job.assignment.ids.iter().copied().filter(|id| !is_done(id)).collect();
        if !ids.is_empty() {
            let log_path = job_files::slurm_folder(project).join(format!("{name}.log"));
            atomic::write_text(&log_path, &log)?;
            if exit == Some(JobExit::BaselineFailed) {
                logs::copy(&job.files.results, &project.results.path, LogOwner::Baseline)?;
            }
            let cause = job.files.failure(exit, &log);
            let reason = text::excerpt(cause.to_string().lines().next().unwrap_or_default());
            let (undone, has_judged) = (counted(ids.len(), "mutant"), ids.len() < job.assignment.ids.len());
            let failures = if has_judged { 0 } else { job.assignment.failures + 1 };
            let assignment = JobShare { ids, failures, is_held: exit.is_some_and(JobExit::blames_project) };
            let is_resubmitted = self.is_ready(&assignment) & self.retry(assignment, cause);
            let next = if is_resubmitted { "submitting them again" } else { "they stay pending for now" };
            let log_path = log_path.display();
            let warning = format!("the job {name} has left {undone} undone ({reason}); {next}. Its log is {log_path}");
            events.warn(warning).await;
        }
        block_in_place(|| job.files.remove(project));
        Ok(())
    }

    /// Cancels every job of this project, and returns the mutants that they have judged. The rest go to the backlog.
    async fn cancel_jobs(&mut self) -> Result<HashSet<MutantId>> {
        let (project, submissions_folder) =
            (&self.run.context.project, job_files::submissions_folder(&self.run.context.project));
        // The script's path tells our jobs from others, even if we never learned a job's id.
        let our_jobs = async |queue: &Queue| -> Result<Vec<String>> {
            let listed = queue.list(&CancellationToken::new()).await?.into_iter();
            Ok(listed.filter(|job| job.script.starts_with(&submissions_folder)).map(|job| job.name).collect())
        };
        let mut names: Vec<_> = self.jobs.iter().filter_map(|job| job.name.clone()).collect();
        match our_jobs(&self.queue).await {
            Ok(listed) => names.extend(listed),
            Err(error) if names.is_empty() => return Err(error.context("cannot look for jobs to cancel")),
            Err(_) => {}
        }
        if !names.is_empty() {
            let arrays: BTreeSet<_> = names.iter().map(|name| slurm::array_of(name)).collect();
            self.queue.cancel(arrays).await.context("cannot cancel the jobs")?;
            let limit = Instant::now() + CANCEL_GRACE_PERIOD;
            while Instant::now() < limit && our_jobs(&self.queue).await.is_ok_and(|left| !left.is_empty()) {
                sleep(MIN_POLL_PERIOD).await;
            }
        }
        let mut judged = HashSet::new();
        while let Some(last) = self.jobs.len().checked_sub(1) {
            // The jobs are gone in any case, and a mutant whose results cannot be imported is judged again.
            let _ = self.import_results(last, true).await;
            let SubmittedJob { mut assignment, received, files, .. } = self.jobs.remove(last);
            judged.extend(received.into_iter().filter(|(_, verdict)| !verdict.is_open()).map(|(id, _)| id));
            assignment.ids.retain(|id| !judged.contains(id));
            self.backlog.extend((!assignment.ids.is_empty()).then_some(assignment));
            block_in_place(|| files.remove(project));
        }
        Ok(judged)
    }

    /// Tells the front end how many mutants remain, and where the jobs stand if that has changed.
    async fn report_progress(&mut self) {
        let reasons = self.jobs.iter().filter_map(|job| match &job.state {
            JobState::Waiting(reason) => Some(reason.as_deref()),
            JobState::Running | JobState::Gone(_) => None,
        });
        let waiting: Vec<_> = reasons.collect();
        let mut summary = format!("Slurm: {} running", counted(self.jobs.len() - waiting.len(), "job"));
        if !waiting.is_empty() {
            // `squeue` prints "None" for a job that has no reason to wait.
            let reason = waiting.iter().flatten().find(|reason| !["", "None"].contains(reason));
            let reason = reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
            summary += &format!(", {} waiting{reason}", waiting.len());
        }
        if summary != self.summary && (!self.jobs.is_empty() || self.run.queue.is_paused()) {
            self.summary.clone_from(&summary);
            self.run.context.events.send(Event::Jobs(summary)).await;
        }
        let remaining = self.pending_ids().count() + self.run.queue.len();
        self.run.context.events.send(Event::Remaining(remaining)).await;
    }
}
