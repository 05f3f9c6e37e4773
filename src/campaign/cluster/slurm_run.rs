//! Runs a campaign as Slurm jobs: submits them, takes in their verdicts as they come, and makes up for those that are lost.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Error, Result, anyhow};
use clap::ValueEnum;
use tokio::task::block_in_place;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::import::Intake;
use super::job_files::Files;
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

/// The shortest time between two looks at the jobs' files.
const TICK: Duration = Duration::from_millis(500);
/// A portion is given up after this many jobs in a row that judge nothing.
const TRIES: usize = 3;
/// The longest time between two questions to Slurm, which all of a cluster's users share.
const SLOWEST_POLL: Duration = Duration::from_secs(30);
/// How long Slurm may stay unreachable.
const LONGEST_OUTAGE: Duration = Duration::from_secs(30 * 60);
/// How long cancelled jobs get to store their last verdicts.
const FAREWELL: Duration = Duration::from_secs(10);

#[derive(Debug, Clone)]
pub struct Slurm {
    /// The most jobs at any time.
    pub jobs: usize,
    /// In each job. By default, as many as it has processors.
    pub workers: Option<usize>,
    pub options: slurm::SbatchOptions,
}

/// The mutants of one job.
#[derive(Default)]
struct Portion {
    ids: Vec<MutantId>,
    /// Jobs in a row that have judged none of them.
    failures: usize,
    /// The last job blamed the project, so there is no next one until another shows that its machine was at fault.
    is_held: bool,
}

struct SubmittedJob {
    /// As `1234_7`. `None` for the job of an earlier bitmoth.
    name: Option<String>,
    files: Files,
    portion: Portion,
    received: HashMap<MutantId, Verdict>,
    /// When its database was written, as of the last look.
    modified: Option<SystemTime>,
    /// As of the last answer from Slurm.
    waits_for: Option<String>,
    has_left: bool,
}

struct Farm<'r> {
    run: &'r CampaignRun,
    slurm: &'r Slurm,
    database: Database,
    intake: Intake<'r>,
    queue: Queue,
    out: Vec<SubmittedJob>,
    backlog: Vec<Portion>,
    /// Some job has given a verdict, so the baseline can pass.
    has_verdict: bool,
    /// Why the first portion that is held or given up is so.
    failure: Option<Error>,
    given_up: usize,
    /// When an array was last submitted.
    submitted: Option<Instant>,
    next_submission: Instant,
    polled: Instant,
    silent_since: Option<Instant>,
    /// What the front end was last told of the jobs.
    census: String,
    /// Every job has the same warnings, and one of each is passed on.
    warned: HashSet<String>,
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
        let mut farm = Farm {
            intake: block_in_place(|| Intake::new(project, &run.status, &database))?,
            run: &run,
            slurm: self,
            database,
            queue: Queue::default(),
            out: Vec::new(),
            backlog: Vec::new(),
            has_verdict: false,
            failure: None,
            given_up: 0,
            submitted: None,
            next_submission: Instant::now(),
            polled: Instant::now(),
            silent_since: None,
            census: String::new(),
            warned: project.config.warnings.iter().chain(&run.status.warnings).cloned().collect(),
        };
        let salvaged = farm.salvage().await?;
        let result = farm.until_done(salvaged).await;
        let recalled =
            if result.is_err() && job_files::has_strays(project) { farm.recall().await.map(drop) } else { Ok(()) };
        if recalled.is_ok() {
            let _ = block_in_place(|| remove_tree(&job_files::spool(project)));
        }
        let index = logs::write_index(&project.results.path, run.status.mutants());
        result.and(index)?;
        block_in_place(|| history::record(project, &farm.database)).map(drop)
    }
}

impl SubmittedJob {
    fn new(name: Option<String>, files: Files, portion: Portion) -> Self {
        let waits_for = Some(String::new());
        Self { name, files, portion, received: HashMap::new(), modified: None, waits_for, has_left: false }
    }

    fn awaited(&self) -> impl Iterator<Item = MutantId> {
        self.portion.ids.iter().copied().filter(|id| !self.received.contains_key(id))
    }
}

impl Farm<'_> {
    /// Ends the jobs of a bitmoth that was killed, and gives the mutants that they have judged.
    async fn salvage(&mut self) -> Result<HashSet<MutantId>> {
        let project = &self.run.project;
        let open = self.run.status.entries.iter().filter(|entry| entry.verdict().is_open());
        let open: HashSet<_> = open.map(|entry| entry.mutant.id).collect();
        for files in Files::left_in(project) {
            let ids = files.ids().unwrap_or_default().into_iter().filter(|id| open.contains(id)).collect();
            self.out.push(SubmittedJob::new(None, files, Portion { ids, ..Portion::default() }));
        }
        let mut judged = HashSet::new();
        if !self.out.is_empty() {
            judged = self.recall().await?;
            self.backlog.clear();
            let note = format!("ended the jobs of an earlier run, and kept {}", counted(judged.len(), "verdict"));
            self.run.events.send(Event::Note(note)).await;
        }
        let _ = block_in_place(|| remove_tree(&job_files::home(project)));
        Ok(judged)
    }

    async fn until_done(&mut self, mut judged: HashSet<MutantId>) -> Result<()> {
        let CampaignRun { queue, cancel, .. } = self.run;
        loop {
            let started = Instant::now();
            let mut fresh: Vec<_> = std::iter::from_fn(|| queue.take()).map(|mutant| mutant.id).collect();
            if !fresh.is_empty() {
                let covered: HashSet<_> = self.awaited().chain(judged.drain()).collect();
                fresh.retain(|id| !covered.contains(id));
                let portions = shard::deal(fresh, self.slurm.jobs).into_iter();
                self.backlog.splice(..0, portions.map(|ids| Portion { ids, ..Portion::default() }));
            }
            // Slurm lets no user suspend a job, so a pause gives up the jobs and keeps their work.
            if !queue.is_paused() {
                self.submit().await?;
            } else if !self.out.is_empty() {
                self.recall().await?;
            }
            let had_verdict = self.has_verdict;
            self.look().await?;
            // The rate is measured from here, without the time in the queue.
            if self.has_verdict && !had_verdict {
                self.run.events.send(Event::Phase(Phase::Judging)).await;
            }
            self.tell().await;
            if self.out.is_empty()
                && !self.backlog.iter().any(|portion| self.is_ready(portion))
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
            let rest = (4 * started.elapsed()).clamp(TICK, SLOWEST_POLL);
            cancel.run_until_cancelled(sleep(rest)).await.ok_or(KnownError::Interrupted)?;
        }
    }

    fn awaited(&self) -> impl Iterator<Item = MutantId> {
        self.out
            .iter()
            .flat_map(SubmittedJob::awaited)
            .chain(self.backlog.iter().flat_map(|portion| portion.ids.iter().copied()))
    }

    fn is_ready(&self, portion: &Portion) -> bool {
        !portion.is_held || self.has_verdict
    }

    /// Submits as much of the backlog as there is room for, as one array.
    async fn submit(&mut self) -> Result<()> {
        if Instant::now() < self.next_submission {
            return Ok(());
        }
        let mut portions = Vec::new();
        for portion in std::mem::take(&mut self.backlog) {
            let goes = self.is_ready(&portion) && self.out.len() + portions.len() < self.slurm.jobs;
            if goes { &mut portions } else { &mut self.backlog }.push(portion);
        }
        if portions.is_empty() {
            return Ok(());
        }
        let (project, workers) = (&self.run.project, self.slurm.workers);
        let flags = format!(
            "--strategy {} --jobs {}",
            self.run.strategy_choice.to_possible_value().unwrap_or_default().get_name(),
            workers.map_or(r#""${SLURM_CPUS_ON_NODE:-1}""#.to_owned(), |count| count.to_string())
        );
        let script =
            block_in_place(|| job_files::prepare(project, portions.iter().map(|portion| &portion.ids), &flags))?;
        let mut defaults =
            vec!["--job-name=bitmoth".to_owned(), format!("--output={}", job_files::output_pattern(&script))];
        defaults.extend(workers.map(|count| format!("--cpus-per-task={count}")));
        let options = (defaults, &self.slurm.options);
        match self.queue.submit(&script, portions.len(), options, &project.config.folder).await {
            Ok(array) => {
                let mutants = counted(portions.iter().map(|portion| portion.ids.len()).sum(), "mutant");
                let note =
                    format!("submitted {mutants} as {} of Slurm's array {array}", counted(portions.len(), "job"));
                self.out.extend((1..).zip(portions).map(|(task, portion)| {
                    SubmittedJob::new(Some(format!("{array}_{task}")), Files::of(&script, task), portion)
                }));
                (self.submitted, self.polled) = (Some(Instant::now()), Instant::now());
                self.run.events.send(Event::Note(note)).await;
            }
            Err(error) if self.submitted.is_none() => return Err(error),
            // These options have worked before, so the jobs that are out go on.
            Err(error) => {
                self.run.events.send(Event::Warning(format!("{error:#}"))).await;
                self.next_submission = Instant::now() + SLOWEST_POLL;
                for portion in portions {
                    self.retry(Portion { failures: portion.failures + 1, ..portion }, anyhow!("{error:#}"));
                }
            }
        }
        Ok(())
    }

    /// Puts `portion` back, and says so, unless it has failed too often.
    fn retry(&mut self, portion: Portion, cause: Error) -> bool {
        if portion.failures >= TRIES {
            self.given_up += portion.ids.len();
            self.failure = Some(cause.context(format!("{TRIES} jobs in a row have judged nothing")));
            return false;
        }
        if portion.is_held {
            self.failure.get_or_insert(cause);
        }
        self.backlog.push(portion);
        true
    }

    /// Takes in the news of every job.
    async fn look(&mut self) -> Result<()> {
        // Slurm is asked first: a job that it no longer lists has written all that it will.
        self.poll().await?;
        let mut position = 0;
        while let Some(job) = self.out.get(position) {
            let status = job.files.status();
            // After any other end Slurm may start the job again by itself.
            let has_ended = job.has_left || matches!(status, Some(0 | 1));
            self.collect(position, has_ended).await?;
            if has_ended {
                let job = self.out.remove(position);
                self.close(job, status).await?;
            } else {
                position += 1;
            }
        }
        Ok(())
    }

    async fn poll(&mut self) -> Result<()> {
        // Most changes come soon after a submission.
        let period =
            (self.submitted.map_or(Duration::ZERO, |since| since.elapsed()) / 10).clamp(2 * TICK, SLOWEST_POLL);
        if self.out.is_empty() || self.polled.elapsed() < period {
            return Ok(());
        }
        let listed = self.queue.list(&self.run.cancel).await;
        self.polled = Instant::now();
        match listed {
            Ok(listed) => {
                self.silent_since = None;
                let mut listed: HashMap<_, _> = listed.into_iter().map(|job| (job.name, job.waits_for)).collect();
                for job in &mut self.out {
                    let found = job.name.as_ref().and_then(|name| listed.remove(name));
                    (job.has_left, job.waits_for) = (found.is_none(), found.flatten());
                }
            }
            Err(error) if is_interruption(&error) => return Err(error),
            Err(error) => match self.silent_since {
                Some(since) if since.elapsed() > LONGEST_OUTAGE => return Err(error),
                Some(_) => {}
                None => {
                    self.silent_since = Some(Instant::now());
                    self.run.events.send(Event::Warning(format!("{error:#}; the jobs may still be running"))).await;
                }
            },
        }
        Ok(())
    }

    /// Stores the verdicts that a job has added or changed.
    async fn collect(&mut self, position: usize, has_ended: bool) -> Result<()> {
        let job = &mut self.out[position];
        let folder = &job.files.results;
        let modified = Database::modified(folder);
        if !has_ended && modified == job.modified {
            return Ok(());
        }
        // Only a writer can undo the last, unfinished write of a job that was killed.
        let open = || if has_ended { Database::existing(folder) } else { Database::untrusted(folder).map(Some) };
        let delivery = match block_in_place(|| open()?.map(|database| self.intake.read(folder, &database)).transpose())
        {
            Ok(delivery) => delivery.unwrap_or_default(),
            Err(error) if error.is::<KnownError>() && job.name.is_some() => return Err(error),
            // It is read again, or else its mutants are judged again.
            Err(_) => return Ok(()),
        };
        if let Some((name, difference)) = job.name.as_ref().zip(delivery.difference) {
            return Err(bad_input!(
                "the job {name} has not tested what is here: {difference}\nLeave the design alone while jobs start, and run again."
            ));
        }
        let own: HashSet<_> = job.portion.ids.iter().collect();
        let mut news = delivery.verdicts;
        news.retain(|new| own.contains(&new.id) && job.received.get(&new.id) != Some(&new.judgement.verdict()));
        block_in_place(|| self.intake.store(&self.database, &news))?;
        job.received.extend(news.iter().map(|new| (new.id, new.judgement.verdict())));
        job.modified = modified;
        self.has_verdict |= job.name.is_some() && news.iter().any(|new| !new.judgement.verdict().is_open());
        for new in news {
            self.run.events.send(Event::Judged { id: new.id, judgement: new.judgement }).await;
        }
        Ok(())
    }

    /// Deals with whatever a job has left undone.
    async fn close(&mut self, job: SubmittedJob, status: Option<u8>) -> Result<()> {
        let (project, events) = (&self.run.project, &self.run.events);
        let (log, name) = (job.files.log(), job.name.as_deref().unwrap_or_default());
        for warning in log.lines().filter_map(|line| line.strip_prefix("warning: ")) {
            if self.warned.insert(warning.to_owned()) {
                events.send(Event::Warning(warning.to_owned())).await;
            }
        }
        // As in any run, an `error` waits for the next; but not one that the end of the job may have caused.
        let is_done = |id: &MutantId| {
            job.received.get(id).is_some_and(|verdict| !verdict.is_open() || matches!(status, Some(0 | 1)))
        };
        let ids: Vec<_> = job.portion.ids.iter().copied().filter(|id| !is_done(id)).collect();
        if !ids.is_empty() {
            let kept = job_files::home(project).join(format!("{name}.log"));
            atomic::write_text(&kept, &log)?;
            if status == Some(4) {
                logs::copy(&job.files.results, &project.results.path, LogOwner::Baseline)?;
            }
            let cause = job.files.cause_of_end(status, &log);
            let summary = text::excerpt(cause.to_string().lines().next().unwrap_or_default());
            let (undone, has_judged) = (counted(ids.len(), "mutant"), ids.len() < job.portion.ids.len());
            let portion = Portion {
                ids,
                failures: if has_judged { 0 } else { job.portion.failures + 1 },
                is_held: matches!(status, Some(2 | 4)),
            };
            let goes_again = self.is_ready(&portion) & self.retry(portion, cause);
            let next = if goes_again { "submitting them again" } else { "they stay pending for now" };
            let warning =
                format!("the job {name} has left {undone} undone ({summary}); {next}. Its log is {}", kept.display());
            events.send(Event::Warning(warning)).await;
        }
        block_in_place(|| job.files.remove(project));
        Ok(())
    }

    /// Cancels every job of this project, and gives the mutants that they have judged. The others go to the backlog.
    async fn recall(&mut self) -> Result<HashSet<MutantId>> {
        let (project, spool) = (&self.run.project, job_files::spool(&self.run.project));
        // The script tells our jobs from others, also those whose id we never learned.
        let ours = async |queue: &Queue| {
            let listed = queue.list(&CancellationToken::new()).await?.into_iter();
            anyhow::Ok(
                listed.filter(|job: &QueuedJob| job.script.starts_with(&spool)).map(|job| job.name).collect::<Vec<_>>(),
            )
        };
        let mut names: Vec<_> = self.out.iter().filter_map(|job| job.name.clone()).collect();
        match ours(&self.queue).await {
            Ok(listed) => names.extend(listed),
            Err(error) if names.is_empty() => return Err(error.context("cannot look for jobs to cancel")),
            Err(_) => {}
        }
        if !names.is_empty() {
            let arrays: BTreeSet<_> = names.iter().map(|name| slurm::array_of(name)).collect();
            self.queue.cancel(arrays).await.context("cannot cancel the jobs")?;
            let limit = Instant::now() + FAREWELL;
            while Instant::now() < limit && ours(&self.queue).await.is_ok_and(|left| !left.is_empty()) {
                sleep(TICK).await;
            }
        }
        let mut judged = HashSet::new();
        while let Some(last) = self.out.len().checked_sub(1) {
            // The jobs are gone in any case, and what cannot be taken in is judged again.
            let _ = self.collect(last, true).await;
            let SubmittedJob { mut portion, received, files, .. } = self.out.remove(last);
            judged.extend(received.into_iter().filter(|(_, verdict)| !verdict.is_open()).map(|(id, _)| id));
            portion.ids.retain(|id| !judged.contains(id));
            self.backlog.extend((!portion.ids.is_empty()).then_some(portion));
            block_in_place(|| files.remove(project));
        }
        Ok(judged)
    }

    /// Tells the front end how many mutants remain, and where the jobs stand if that has changed.
    async fn tell(&mut self) {
        let waiting: Vec<_> = self.out.iter().filter_map(|job| job.waits_for.as_deref()).collect();
        let mut census = format!("Slurm: {} running", counted(self.out.len() - waiting.len(), "job"));
        if !waiting.is_empty() {
            let reason = waiting.iter().find(|reason| !["", "None"].contains(reason));
            census +=
                &format!(", {} waiting{}", waiting.len(), reason.map(|why| format!(" ({why})")).unwrap_or_default());
        }
        if census != self.census && (!self.out.is_empty() || self.run.queue.is_paused()) {
            self.census.clone_from(&census);
            self.run.events.send(Event::Jobs(census)).await;
        }
        let remaining = self.awaited().count() + self.run.queue.len();
        self.run.events.send(Event::Remaining(remaining)).await;
    }
}
