//! Starts, follows and stops the engine's one long job: a run, an audit, or the trial of a new config.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use tokio::sync::{mpsc, oneshot};
use tokio::task::{JoinHandle, block_in_place};
use tokio_util::sync::CancellationToken;

use super::Engine;
use super::message::{Command, Event, Loaded};
use crate::campaign::model::mutants;
use crate::campaign::prep::Proposal;
use crate::campaign::review::audit::{self, AuditJob, AuditReport};
use crate::campaign::{
    self, CachedBaseline, CampaignRun, Events, Filter, JobContext, MutantQueue, MutantStatus, Phase, Project, RunEnd,
    Selection, rejudge,
};
use crate::error::{KnownError, bad_input};
use crate::mutant::{Mutant, MutantId, Verdict};

type RunTask = JoinHandle<(Result<RunEnd>, Option<CachedBaseline>)>;

pub struct ActiveRun {
    /// Each run has its own channel, so that no event of an earlier run can arrive. It closes when the job ends.
    pub events: mpsc::Receiver<campaign::Event>,
    pub queue: MutantQueue,
    pub cancel: CancellationToken,
    task: RunTask,
    kind: RunKind,
    unjudged: Unjudged,
}

/// The mutants that a run has yet to judge, each with whether the user has asked for it.
pub type Unjudged = HashMap<MutantId, bool>;

impl ActiveRun {
    fn mark_judged(&mut self, event: &campaign::Event) {
        if let campaign::Event::Judged { id, .. } = event {
            self.unjudged.remove(id);
        }
    }
}

enum RunKind {
    Prep,
    Audit(oneshot::Receiver<AuditReport>),
    Run(Retest, Purpose),
}

/// What a run was started for, which is done again if it has to start over.
#[derive(Clone)]
enum Purpose {
    Filter { filter: Filter, wants_matrix: bool },
    Retest,
    Only,
}

/// Tracks the former survivors that are judged again after a save.
#[derive(Default)]
struct Retest {
    waiting: HashSet<MutantId>,
    caught: usize,
    of: usize,
}

/// Sorts the mutants by id. Ids are unrelated to the order in the design, so an early kill rate is a fair sample.
fn shuffled<'e>(entries: impl Iterator<Item = &'e MutantStatus>) -> Vec<Arc<Mutant>> {
    let mut mutants: Vec<_> = entries.map(|entry| Arc::clone(&entry.mutant)).collect();
    mutants.sort_unstable_by_key(|mutant| mutant.id);
    mutants
}

/// Says why the baseline has to run, although every mutant has a verdict.
fn reason_for_baseline(Loaded { project, status, .. }: &Loaded) -> Result<Option<String>> {
    let doubt = campaign::first_doubt(project)?;
    let doubt = doubt.map(|path| format!("{} is new, changed or gone where the tests look", path.display()));
    Ok(status.regression.unseen_change().or(doubt))
}

impl Engine {
    pub(super) async fn run(&mut self, filter: &Filter, wants_matrix: bool) -> Result<()> {
        self.stop_run().await;
        self.paused = false;
        self.run_filtered(filter, wants_matrix).await
    }

    async fn run_filtered(&mut self, filter: &Filter, wants_matrix: bool) -> Result<()> {
        crate::tools::process::leftovers::clear();
        let project = self.open()?;
        if !project.mutations_path().exists() {
            let (operators, request) = mutants::split_between_engines(
                Selection::default(),
                &project,
                project.config.engine.unwrap_or_default(),
            );
            if request.is_some() && self.options.share.is_some() {
                return Err(bad_input!(
                    "a model would give each shard other mutants; run `bitmoth mutate` once, and give every shard its mutations.json"
                ));
            }
            if let Some(selection) = operators {
                self.mutate(&project, &selection).await?;
            }
            // The config has chosen the model, so no consent is needed. The run starts once the model has answered.
            if let Some(request) = request {
                let plan = block_in_place(|| mutants::MutantsPlan::new(&project, request))?;
                let command = if wants_matrix { Command::Matrix } else { Command::Run };
                self.request_mutants(Arc::new(project), plan, Some(command(filter.clone()))).await;
                return Ok(());
            }
        }
        if let Some(cause) = campaign::expire_on_new_conditions(&project).await? {
            self.emit(Event::Note(cause)).await;
        }
        self.rejudge(&project).await?;
        let loaded = self.load().await?;
        let wanted = filter.compile(Some(&project.config))?;
        filter.require_match(Some(&project.config), loaded.status.entries.iter().map(|entry| &*entry.mutant))?;
        let mut scope: Vec<_> = loaded.status.entries.iter().filter(|entry| wanted(&entry.mutant)).collect();
        if let Some(share) = &self.options.share {
            let ids: Vec<_> = scope.iter().map(|entry| entry.mutant.id).collect();
            for warning in share.write_manifest(&project, &loaded.status, &ids)? {
                self.warn(warning).await;
            }
            let own = share.select(ids);
            scope.retain(|entry| own.contains(&entry.mutant.id));
        }
        let is_open =
            |entry: &&MutantStatus| entry.verdict().is_open() || wants_matrix && loaded.status.lacks_outcomes(entry);
        let open = shuffled(scope.iter().copied().filter(is_open));
        let asks = open.is_empty() && !scope.is_empty() && !self.is_restart;
        let mut doubt = if asks { block_in_place(|| reason_for_baseline(&loaded))? } else { None };
        if let Some(change) = &doubt {
            if self.options.slurm.is_some() {
                self.warn(format!("{change}; a run without --slurm shows whether that matters")).await;
                doubt = None;
            } else {
                self.emit(Event::Note(format!("{change}, so the baseline runs to show whether that matters"))).await;
            }
        }
        if open.is_empty() && doubt.is_none() {
            let note = if scope.is_empty() { "no mutant to judge" } else { "every mutant has a current verdict" };
            self.emit(Event::Note(note.to_owned())).await;
            self.emit(Event::Finished(Ok(()))).await;
            self.start_diagnosis().await;
        } else {
            let (queue, purpose) = (MutantQueue::new(open), Purpose::Filter { filter: filter.clone(), wants_matrix });
            queue.set_paused(self.paused);
            self.start_run(&loaded, shuffled(scope.into_iter()), queue, RunKind::Run(Retest::default(), purpose)).await;
        }
        Ok(())
    }

    async fn rejudge(&self, project: &Project) -> Result<()> {
        if let Some(note) = block_in_place(|| rejudge::under_new_patterns(project))? {
            self.emit(Event::Note(note)).await;
        }
        Ok(())
    }

    /// Does again what the run that has just ended was started for.
    async fn start_over(&mut self, purpose: Purpose, unjudged: Unjudged) -> Result<()> {
        self.is_restart = true;
        let result = match purpose {
            Purpose::Filter { filter, wants_matrix } => self.run_filtered(&filter, wants_matrix).await,
            Purpose::Retest => self.retest().await,
            Purpose::Only => {
                async {
                    let loaded = self.load().await?;
                    self.run_only(&loaded, unjudged).await;
                    Ok(())
                }
                .await
            }
        };
        self.is_restart = false;
        result
    }

    pub(super) async fn rerun(&mut self, ids: &[MutantId]) -> Result<()> {
        let ids: HashSet<_> = ids.iter().collect();
        let chosen =
            |loaded: &Loaded| shuffled(loaded.status.entries.iter().filter(|entry| ids.contains(&entry.mutant.id)));
        let mutants = chosen(&self.loaded()?);
        if let Some(run) = &mut self.active_run
            && matches!(run.kind, RunKind::Run(..))
            && !run.cancel.is_cancelled()
            && run.queue.prioritise(&mutants)
        {
            run.unjudged.extend(mutants.iter().map(|mutant| (mutant.id, true)));
            return Ok(());
        }
        self.stop_run().await;
        let loaded = self.load().await?;
        self.run_only(&loaded, chosen(&loaded).iter().map(|mutant| (mutant.id, true)).collect()).await;
        Ok(())
    }

    /// Starts a run of just these mutants. If the engine is paused, so is the new run.
    pub(super) async fn run_only(&mut self, loaded: &Loaded, unjudged: Unjudged) {
        let entries = || loaded.status.entries.iter();
        let queue = MutantQueue::new(shuffled(entries().filter(|entry| unjudged.contains_key(&entry.mutant.id))));
        queue.set_paused(self.paused);
        queue.prioritise(&shuffled(entries().filter(|entry| unjudged.get(&entry.mutant.id) == Some(&true))));
        self.start_run(loaded, shuffled(entries()), queue, RunKind::Run(Retest::default(), Purpose::Only)).await;
        self.active_run.iter_mut().for_each(|run| run.unjudged.extend(&unjudged));
    }

    /// Judges what a save has made pending: first the focused mutant, then the former survivors, then the rest.
    pub(super) async fn retest(&mut self) -> Result<()> {
        let was_running = self.active_run.is_some();
        self.stop_run().await;
        self.rejudge(&self.open()?).await?;
        let loaded = self.load().await?;
        let entries = &loaded.status.entries;
        let open = || entries.iter().filter(|entry| entry.verdict().is_open());
        let has_tried = was_running || loaded.project.work.path.exists();
        let needs_baseline = !self.is_restart && !entries.is_empty() && loaded.status.regression.has_changed_test();
        if open().next().is_none() && !needs_baseline || !has_tried {
            // Undoing an edit may have fixed a failure, which this event clears in the front end.
            self.emit(Event::Finished(Ok(()))).await;
            if has_tried {
                self.start_diagnosis().await;
            }
            return Ok(());
        }
        let survivors =
            shuffled(open().filter(|entry| entry.last_verdict() == Verdict::Survived && entry.decision().is_none()));
        let queue = MutantQueue::new(shuffled(open()));
        queue.set_paused(self.paused);
        queue.prioritise(&survivors);
        let focus = *self.focus.borrow();
        queue.prioritise(&shuffled(open().filter(|entry| Some(entry.mutant.id) == focus)));
        let retest =
            Retest { waiting: survivors.iter().map(|mutant| mutant.id).collect(), caught: 0, of: survivors.len() };
        self.start_run(&loaded, shuffled(entries.iter()), queue, RunKind::Run(retest, Purpose::Retest)).await;
        Ok(())
    }

    async fn start_run(&mut self, loaded: &Loaded, scope: Vec<Arc<Mutant>>, queue: MutantQueue, kind: RunKind) {
        let ((events, receiver), cancel) = (Events::channel(), self.quit.child_token());
        let (project, pool) = (Arc::clone(&loaded.project), self.pool.clone());
        let context = JobContext { project, pool, events, cancel: cancel.clone() };
        let (status, strategy_choice) = (Arc::clone(&loaded.status), self.options.strategy_choice);
        let (is_shard, is_restart) = (self.options.share.is_some() || self.options.results.is_some(), self.is_restart);
        let wants_matrix = matches!(kind, RunKind::Run(_, Purpose::Filter { wants_matrix: true, .. }));
        let run = CampaignRun {
            context,
            status,
            scope,
            queue: queue.clone(),
            strategy_choice,
            wants_matrix,
            is_shard,
            is_restart,
        };
        let is_urgent = |id| matches!(&kind, RunKind::Run(retest, _) if retest.waiting.contains(&id));
        let unjudged = queue.waiting().iter().map(|mutant| (mutant.id, is_urgent(mutant.id))).collect();
        let mut cached_baseline = self.cached_baseline.take();
        self.emit(Event::Started).await;
        let task = match self.options.slurm.clone() {
            Some(slurm) => tokio::spawn(async move { (slurm.run(run).await.map(|()| RunEnd::Done), cached_baseline) }),
            None => tokio::spawn(async move { (run.run(&mut cached_baseline).await, cached_baseline) }),
        };
        self.active_run = Some(ActiveRun { events: receiver, queue, cancel, task, kind, unjudged });
    }

    pub(super) async fn start_prep(&mut self, proposal: Proposal) {
        self.stop_run().await;
        let ((events, receiver), cancel) = (Events::channel(), self.quit.child_token());
        let token = cancel.clone();
        self.emit(Event::Started).await;
        let task =
            tokio::spawn(async move { (proposal.try_and_write(&events, &token).await.map(|()| RunEnd::Done), None) });
        let (queue, unjudged) = (MutantQueue::default(), Unjudged::new());
        self.active_run = Some(ActiveRun { events: receiver, queue, cancel, task, kind: RunKind::Prep, unjudged });
    }

    pub(super) async fn start_audit(&mut self) -> Result<()> {
        if self.active_run.is_some() {
            return Err(bad_input!("an audit cannot start during a run; wait for its end, or cancel it"));
        }
        self.stop_diagnosis().await;
        let Loaded { project, status, .. } = self.load().await?;
        if status.entries.iter().all(|entry| entry.verdict().is_open()) {
            return Err(bad_input!("there is no current verdict to audit"));
        }
        let ((events, receiver), cancel) = (Events::channel(), self.quit.child_token());
        let context = JobContext { project, pool: self.pool.clone(), events, cancel: cancel.clone() };
        // The seed grows with what has been audited, so that each audit draws other verdicts than the last.
        let audited = status.entries.iter().filter(|entry| entry.judgement().is_some_and(|last| last.audit.is_some()));
        let job = AuditJob { context, count: audit::DEFAULT_COUNT, seed: audited.count() as u64 };
        let (sender, report) = oneshot::channel();
        self.emit(Event::Started).await;
        let task = tokio::spawn(async move {
            (job.run().await.map(|report| _ = sender.send(report)).map(|()| RunEnd::Done), None)
        });
        let (queue, unjudged) = (MutantQueue::default(), Unjudged::new());
        self.active_run =
            Some(ActiveRun { events: receiver, queue, cancel, task, kind: RunKind::Audit(report), unjudged });
        Ok(())
    }

    /// Passes on one of the job's events. `None` means that the job has ended.
    pub(super) async fn on_run_event(&mut self, event: Option<campaign::Event>) -> Result<()> {
        let Some(event) = event else {
            let Some(ActiveRun { kind, task, unjudged, .. }) = self.active_run.take() else { return Ok(()) };
            let (is_run, result) = (!matches!(kind, RunKind::Prep), self.join(task).await);
            let audit = match kind {
                RunKind::Run(_, purpose) if matches!(result, Ok(RunEnd::StartOver)) => {
                    return self.start_over(purpose, unjudged).await;
                }
                RunKind::Audit(mut report) => report.try_recv().ok(),
                _ => None,
            };
            // The stored status has details that the events lack, such as the history.
            let reloaded = if is_run { self.load().await.map(drop) } else { Ok(()) };
            let is_done = is_run && result.is_ok() && reloaded.is_ok();
            self.emit(Event::Finished(result.and(reloaded).map_err(Arc::new))).await;
            if let Some(report) = audit {
                self.emit(Event::Audited(Arc::new(report))).await;
            }
            if is_done {
                self.start_diagnosis().await;
            }
            return Ok(());
        };
        self.active_run.iter_mut().for_each(|run| run.mark_judged(&event));
        let mut retested = None;
        match (&event, &mut self.active_run, &mut self.watcher, &self.loaded) {
            (campaign::Event::Judged { id, judgement }, Some(ActiveRun { kind: RunKind::Run(retest, _), .. }), ..)
                if retest.waiting.contains(id) =>
            {
                retest.waiting.remove(id);
                retest.caught += usize::from(judgement.verdict().is_caught());
                retested =
                    retest.waiting.is_empty().then_some(Event::Retested { caught: retest.caught, of: retest.of });
            }
            (campaign::Event::Phase(Phase::Judging), _, Some(watcher), Some(loaded)) => {
                block_in_place(|| watcher.add_new_inputs(&loaded.project))?
            }
            _ => {}
        }
        for event in [Event::Campaign(event)].into_iter().chain(retested) {
            self.emit(event).await;
        }
        Ok(())
    }

    /// Stops the run or the diagnosis, and passes on the verdicts that it still delivers.
    /// Returns the mutants that the run had yet to judge, or none if the user had cancelled it.
    pub(super) async fn stop_run(&mut self) -> Unjudged {
        self.stop_diagnosis().await;
        let Some(mut run) = self.active_run.take() else { return Unjudged::new() };
        if run.cancel.is_cancelled() {
            run.unjudged.clear();
        }
        run.cancel.cancel();
        while let Some(event) = run.events.recv().await {
            run.mark_judged(&event);
            let _ = self.outbox.send(Event::Campaign(event)).await;
        }
        let _ = self.join(run.task).await;
        self.emit(Event::Finished(Err(Arc::new(KnownError::Interrupted.into())))).await;
        run.unjudged
    }

    async fn join(&mut self, task: RunTask) -> Result<RunEnd> {
        let (result, cached_baseline) = task.await?;
        self.cached_baseline = cached_baseline;
        result
    }
}
