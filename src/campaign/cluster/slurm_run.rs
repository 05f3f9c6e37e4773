//! Runs a campaign as Slurm jobs: submits them, takes in their verdicts as they come, and makes up for those that are lost.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Error, Result, anyhow};
use clap::ValueEnum;
use tokio::task::block_in_place;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::import::Importer;
use super::job_files::JobFiles;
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
use crate::tools::slurm::{self, Listed, Queue};
use crate::tools::text::{self, counted};

/// The shortest time between two looks at the jobs' files.
const MIN_POLL_PERIOD: Duration = Duration::from_millis(500);
/// A portion is given up after this many jobs in a row that judge nothing.
const MAX_TRIES: usize = 3;
/// The longest time between two questions to Slurm, which all of a cluster's users share.
const MAX_POLL_PERIOD: Duration = Duration::from_secs(30);
/// How long Slurm may stay unreachable.
const MAX_OUTAGE: Duration = Duration::from_secs(30 * 60);
/// How long cancelled jobs get to store their last verdicts.
const CANCEL_GRACE_PERIOD: Duration = Duration::from_secs(10);

#[derive(Debug, Clone)]
pub struct Slurm {
    /// The most jobs at any time.
    pub jobs: usize,
    /// In each job. By default, as many as it has processors.
    pub workers: Option<usize>,
    pub options: slurm::Options,
}

/// The mutants of one job.
#[derive(Default)]
struct Assignment {
    ids: Vec<MutantId>,
    /// Jobs in a row that have judged none of them.
    failures: usize,
    /// The last job blamed the project, so there is no next one until another shows that its machine was at fault.
    is_held: bool,
}

struct SubmittedJob {
    /// As `1234_7`. `None` for the job of an earlier bitmoth.
    name: Option<String>,
    files: JobFiles,
    assignment: Assignment,
    received: HashMap<MutantId, Verdict>,
    /// When its database was written, as of the last look.
    modified: Option<SystemTime>,
    /// As of the last answer from Slurm.
    waits_for: Option<String>,
    has_left: bool,
}

struct Supervisor<'r> {
    run: &'r CampaignRun,
    slurm: &'r Slurm,
    database: Database,
    importer: Importer<'r>,
    queue: Queue,
    jobs: Vec<SubmittedJob>,
    backlog: Vec<Assignment>,
    /// Some job has given a verdict, so the baseline can pass.
    has_verdict: bool,
    /// Why the first portion that is held or given up is so.
    failure: Option<Error>,
    given_up: usize,
    /// When an array was last submitted.
    last_submission: Option<Instant>,
    next_submission: Instant,
    last_poll: Instant,
    unreachable_since: Option<Instant>,
    /// What the front end was last told of the jobs.
    summary: String,
    /// Every job has the same warnings, and one of each is passed on.
    seen_warnings: HashSet<String>,
}

impl Slurm {
    /// Judges the agenda of `run`. However this ends, its jobs end too.
    pub async fn run(&self, run: CampaignRun) -> Result<()> {
        Queue::require()?;
        let project = &*run.project;
        let mut notes = Vec::from_iter(project.work.create()?);
        let (database, _lock) = (project.database(&mut notes)?, lock::lock_job(project, "run")?);
        run.events.warn_all(notes).await;
        run.events.send(Event::Remaining(run.queue.len())).await;
        run.events.send(Event::Phase(Phase::Queued)).await;
        let mut supervisor = Supervisor {
            importer: block_in_place(|| Importer::new(project, &run.status, &database))?,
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
        let cancelled = if result.is_err() && job_files::has_stray_jobs(project) {
            supervisor.cancel_jobs().await.map(drop)
        } else {
            Ok(())
        };
        if cancelled.is_ok() {
            let _ = block_in_place(|| remove_tree(&job_files::submissions_folder(project)));
        }
        let index = logs::write_index(&project.results.path, run.status.mutants());
        result.and(index)?;
        block_in_place(|| history::record(project, &supervisor.database)).map(drop)
    }
}

impl SubmittedJob {
    fn new(name: Option<String>, files: JobFiles, assignment: Assignment) -> Self {
        let waits_for = Some(String::new());
        Self { name, files, assignment, received: HashMap::new(), modified: None, waits_for, has_left: false }
    }

    fn pending_ids(&self) -> impl Iterator<Item = MutantId> {
        self.assignment.ids.iter().copied().filter(|id| !self.received.contains_key(id))
    }
}

impl Supervisor<'_> {
    /// Ends the jobs of a bitmoth that was killed, and gives the mutants that they have judged.
    async fn recover_earlier_jobs(&mut self) -> Result<HashSet<MutantId>> {
        let project = &self.run.project;
        let open = self.run.status.entries.iter().filter(|entry| entry.verdict().is_open());
        let open: HashSet<_> = open.map(|entry| entry.mutant.id).collect();
        for files in JobFiles::find_all(project) {
            let ids = files.ids().unwrap_or_default().into_iter().filter(|id| open.contains(id)).collect();
            self.jobs.push(SubmittedJob::new(None, files, Assignment { ids, ..Assignment::default() }));
        }
        let mut judged = HashSet::new();
        if !self.jobs.is_empty() {
            judged = self.cancel_jobs().await?;
            self.backlog.clear();
            let note = format!("ended the jobs of an earlier run, and kept {}", counted(judged.len(), "verdict"));
            self.run.events.send(Event::Note(note)).await;
        }
        let _ = block_in_place(|| remove_tree(&job_files::slurm_folder(project)));
        Ok(judged)
    }

    async fn run_to_end(&mut self, mut judged: HashSet<MutantId>) -> Result<()> {
        let CampaignRun { queue, cancel, .. } = self.run;
        loop {
            let started = Instant::now();
            let mut fresh: Vec<_> = std::iter::from_fn(|| queue.take()).map(|mutant| mutant.id).collect();
            if !fresh.is_empty() {
                let covered: HashSet<_> = self.pending_ids().chain(judged.drain()).collect();
                fresh.retain(|id| !covered.contains(id));
                let assignments = shard::split_evenly(fresh, self.slurm.jobs).into_iter();
                self.backlog.splice(..0, assignments.map(|ids| Assignment { ids, ..Assignment::default() }));
            }
            // Slurm lets no user suspend a job, so a pause gives up the jobs and keeps their work.
            if !queue.is_paused() {
                self.submit().await?;
            } else if !self.jobs.is_empty() {
                self.cancel_jobs().await?;
            }
            let had_verdict = self.has_verdict;
            self.check_jobs().await?;
            // The rate is measured from here, without the time in the queue.
            if self.has_verdict && !had_verdict {
                self.run.events.send(Event::Phase(Phase::Judging)).await;
            }
            self.report_progress().await;
            if self.jobs.is_empty()
                && !self.backlog.iter().any(|assignment| self.is_ready(assignment))
                && queue.close_if_empty()
            {
                return match (self.failure.take(), self.given_up) {
                    (Some(failure), _) if !self.has_verdict => Err(failure),
                    (Some(failure), left @ 1..) => {
                        Err(anyhow!("{failure:#}\nThat leaves {} for the next run.", counted(left, "mutant")))
                    }
                    _ => Ok(()),
                };
            }
            // Many jobs take long to look at, and must not keep the file server busy.
            let pause = (4 * started.elapsed()).clamp(MIN_POLL_PERIOD, MAX_POLL_PERIOD);
            cancel.run_until_cancelled(sleep(pause)).await.ok_or(KnownError::Interrupted)?;
        }
    }

    fn pending_ids(&self) -> impl Iterator<Item = MutantId> {
        self.jobs
            .iter()
            .flat_map(SubmittedJob::pending_ids)
            .chain(self.backlog.iter().flat_map(|assignment| assignment.ids.iter().copied()))
    }

    fn is_ready(&self, assignment: &Assignment) -> bool {
        !assignment.is_held || self.has_verdict
    }

    /// Submits as much of the backlog as there is room for, as one array.
    async fn submit(&mut self) -> Result<()> {
        if Instant::now() < self.next_submission {
            return Ok(());
        }
        let mut assignments = Vec::new();
        for assignment in std::mem::take(&mut self.backlog) {
            let is_submitted = self.is_ready(&assignment) && self.jobs.len() + assignments.len() < self.slurm.jobs;
            if is_submitted { &mut assignments } else { &mut self.backlog }.push(assignment);
        }
        if assignments.is_empty() {
            return Ok(());
        }
        let (project, workers) = (&self.run.project, self.slurm.workers);
        let flags = format!(
            "--strategy {} --jobs {}",
            self.run.strategy_choice.to_possible_value().unwrap_or_default().get_name(),
            workers.map_or(r#""${SLURM_CPUS_ON_NODE:-1}""#.to_owned(), |count| count.to_string())
        );
        let script = block_in_place(|| {
            job_files::write_submission(project, assignments.iter().map(|assignment| &assignment.ids), &flags)
        })?;
        let mut defaults =
            vec!["--job-name=bitmoth".to_owned(), format!("--output={}", job_files::output_pattern(&script))];
        defaults.extend(workers.map(|count| format!("--cpus-per-task={count}")));
        let options = (defaults, &self.slurm.options);
        match self.queue.submit(&script, assignments.len(), options, &project.config.folder).await {
            Ok(array) => {
                let mutants = counted(assignments.iter().map(|assignment| assignment.ids.len()).sum(), "mutant");
                let note =
                    format!("submitted {mutants} as {} of Slurm's array {array}", counted(assignments.len(), "job"));
                self.jobs.extend((1..).zip(assignments).map(|(task, assignment)| {
                    SubmittedJob::new(Some(format!("{array}_{task}")), JobFiles::new(&script, task), assignment)
                }));
                (self.last_submission, self.last_poll) = (Some(Instant::now()), Instant::now());
                self.run.events.send(Event::Note(note)).await;
            }
            Err(error) if self.last_submission.is_none() => return Err(error),
            // These options have worked before, so the jobs that are out go on.
            Err(error) => {
                self.run.events.send(Event::Warning(format!("{error:#}"))).await;
                self.next_submission = Instant::now() + MAX_POLL_PERIOD;
                for assignment in assignments {
                    self.retry(Assignment { failures: assignment.failures + 1, ..assignment }, anyhow!("{error:#}"));
                }
            }
        }
        Ok(())
    }

    /// Puts `portion` back, and says so, unless it has failed too often.
    fn retry(&mut self, assignment: Assignment, cause: Error) -> bool {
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

    /// Takes in the news of every job.
    async fn check_jobs(&mut self) -> Result<()> {
        // Slurm is asked first: a job that it no longer lists has written all that it will.
        self.poll_slurm().await?;
        let mut position = 0;
        while let Some(job) = self.jobs.get(position) {
            let status = job.files.status();
            // After any other end Slurm may start the job again by itself.
            let has_ended = job.has_left || matches!(status, Some(0 | 1));
            self.import_results(position, has_ended).await?;
            if has_ended {
                let job = self.jobs.remove(position);
                self.finish_job(job, status).await?;
            } else {
                position += 1;
            }
        }
        Ok(())
    }

    async fn poll_slurm(&mut self) -> Result<()> {
        // Most changes come soon after a submission.
        let period = (self.last_submission.map_or(Duration::ZERO, |since| since.elapsed()) / 10)
            .clamp(2 * MIN_POLL_PERIOD, MAX_POLL_PERIOD);
        if self.jobs.is_empty() || self.last_poll.elapsed() < period {
            return Ok(());
        }
        let listed = self.queue.list(&self.run.cancel).await;
        self.last_poll = Instant::now();
        match listed {
            Ok(listed) => {
                self.unreachable_since = None;
                let mut listed: HashMap<_, _> = listed.into_iter().map(|job| (job.name, job.waits_for)).collect();
                for job in &mut self.jobs {
                    let found = job.name.as_ref().and_then(|name| listed.remove(name));
                    (job.has_left, job.waits_for) = (found.is_none(), found.flatten());
                }
            }
            Err(error) if is_interruption(&error) => return Err(error),
            Err(error) => match self.unreachable_since {
                Some(since) if since.elapsed() > MAX_OUTAGE => return Err(error),
                Some(_) => {}
                None => {
                    self.unreachable_since = Some(Instant::now());
                    self.run.events.send(Event::Warning(format!("{error:#}; the jobs may still be running"))).await;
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
        let open = || if has_ended { Database::existing(folder) } else { Database::foreign(folder).map(Some) };
        let contents =
            match block_in_place(|| open()?.map(|database| self.importer.read(folder, &database)).transpose()) {
                Ok(contents) => contents.unwrap_or_default(),
                Err(error) if error.is::<KnownError>() && job.name.is_some() => return Err(error),
                // It is read again, or else its mutants are judged again.
                Err(_) => return Ok(()),
            };
        if let Some((name, difference)) = job.name.as_ref().zip(contents.difference) {
            return Err(bad_input!(
                "the job {name} has not tested what is here: {difference}\nLeave the design alone while jobs start, and run again."
            ));
        }
        let assigned: HashSet<_> = job.assignment.ids.iter().collect();
        let mut changed = contents.judgements;
        changed.retain(|new| assigned.contains(&new.id) && job.received.get(&new.id) != Some(&new.judgement.verdict()));
        block_in_place(|| self.importer.store(&self.database, &changed))?;
        job.received.extend(changed.iter().map(|new| (new.id, new.judgement.verdict())));
        job.modified = modified;
        self.has_verdict |= job.name.is_some() && changed.iter().any(|new| !new.judgement.verdict().is_open());
        for new in changed {
            self.run.events.send(Event::Judged { id: new.id, judgement: new.judgement }).await;
        }
        Ok(())
    }

    /// Deals with whatever a job has left undone.
    async fn finish_job(&mut self, job: SubmittedJob, status: Option<u8>) -> Result<()> {
        let (project, events) = (&self.run.project, &self.run.events);
        let (log, name) = (job.files.log(), job.name.as_deref().unwrap_or_default());
        for warning in log.lines().filter_map(|line| line.strip_prefix("warning: ")) {
            if self.seen_warnings.insert(warning.to_owned()) {
                events.send(Event::Warning(warning.to_owned())).await;
            }
        }
        // As in any run, an `error` waits for the next; but not one that the end of the job may have caused.
        let is_done = |id: &MutantId| {
            job.received.get(id).is_some_and(|verdict| !verdict.is_open() || matches!(status, Some(0 | 1)))
        };
        let ids: Vec<_> = job.assignment.ids.iter().copied().filter(|id| !is_done(id)).collect();
        if !ids.is_empty() {
            let log_path = job_files::slurm_folder(project).join(format!("{name}.log"));
            atomic::write_text(&log_path, &log)?;
            if status == Some(4) {
                logs::copy(&job.files.results, &project.results.path, LogOwner::Baseline)?;
            }
            let cause = job.files.failure(status, &log);
            let summary = text::excerpt(cause.to_string().lines().next().unwrap_or_default());
            let (undone, has_judged) = (counted(ids.len(), "mutant"), ids.len() < job.assignment.ids.len());
            let assignment = Assignment {
                ids,
                failures: if has_judged { 0 } else { job.assignment.failures + 1 },
                is_held: matches!(status, Some(2 | 4)),
            };
            let is_resubmitted = self.is_ready(&assignment) & self.retry(assignment, cause);
            let next = if is_resubmitted { "submitting them again" } else { "they stay pending for now" };
            let warning = format!(
                "the job {name} has left {undone} undone ({summary}); {next}. Its log is {}",
                log_path.display()
            );
            events.send(Event::Warning(warning)).await;
        }
        block_in_place(|| job.files.remove(project));
        Ok(())
    }

    /// Cancels every job of this project, and gives the mutants that they have judged. The others go to the backlog.
    async fn cancel_jobs(&mut self) -> Result<HashSet<MutantId>> {
        let (project, submissions_folder) = (&self.run.project, job_files::submissions_folder(&self.run.project));
        // The script tells our jobs from others, also those whose id we never learned.
        let our_jobs = async |queue: &Queue| {
            let listed = queue.list(&CancellationToken::new()).await?.into_iter();
            anyhow::Ok(
                listed
                    .filter(|job: &Listed| job.script.starts_with(&submissions_folder))
                    .map(|job| job.name)
                    .collect::<Vec<_>>(),
            )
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
            // The jobs are gone in any case, and what cannot be taken in is judged again.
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
        let waiting: Vec<_> = self.jobs.iter().filter_map(|job| job.waits_for.as_deref()).collect();
        let mut summary = format!("Slurm: {} running", counted(self.jobs.len() - waiting.len(), "job"));
        if !waiting.is_empty() {
            let reason = waiting.iter().find(|reason| !["", "None"].contains(reason));
            summary +=
                &format!(", {} waiting{}", waiting.len(), reason.map(|why| format!(" ({why})")).unwrap_or_default());
        }
        if summary != self.summary && (!self.jobs.is_empty() || self.run.queue.is_paused()) {
            self.summary.clone_from(&summary);
            self.run.events.send(Event::Jobs(summary)).await;
        }
        let remaining = self.pending_ids().count() + self.run.queue.len();
        self.run.events.send(Event::Remaining(remaining)).await;
    }
}
