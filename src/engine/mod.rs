//! The engine takes commands from a front end, which is the command line or the TUI, and sends events back.

mod diagnosis;
mod folder_watcher;
mod handle;
mod message;
mod model_jobs;
pub mod play;
mod project_watcher;
pub mod robustness;
mod run;
mod side_jobs;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow};
pub use handle::Handle;
pub use message::{Command, Event, Loaded, SharedError};
use project_watcher::{FileChange, ProjectWatcher};
use run::ActiveRun;
use side_jobs::SideJobs;
use tokio::sync::mpsc;
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use crate::campaign::cluster::{Share, Slurm};
use crate::campaign::prep::demo;
use crate::campaign::review::Signer;
use crate::campaign::review::replay;
use crate::campaign::{CachedBaseline, MutantStatus, Project, Selection, Status, StrategyChoice, prep, review};
use crate::error::bad_input;
use crate::mutant::MutantId;
use crate::mutant::Waivers;
use crate::pool::Pool;
use crate::store::{logs, waivers};
use crate::tools::text::counted;
use crate::{campaign, config};

#[derive(Debug, Clone, Default)]
pub struct EngineOptions {
    /// Overrides the config's number of workers.
    pub jobs: Option<usize>,
    pub strategy_choice: StrategyChoice,
    /// A run judges only this share of the selected mutants.
    pub share: Option<Share>,
    /// Overrides the project's results folder.
    pub results: Option<PathBuf>,
    /// If this is set, runs go to a Slurm cluster in place of this machine.
    pub slurm: Option<Slurm>,
}

impl Handle {
    /// Starts an engine on the project at `project_path`, which is a folder or a config file.
    pub fn start(project_path: PathBuf, options: EngineOptions) -> Self {
        Self::start_in(Pool::new(options.jobs), project_path, options)
    }

    /// As [`Self::start`], but shares `pool` unless the project's config asks for another number of workers.
    pub fn start_in(pool: Pool, project_path: PathBuf, options: EngineOptions) -> Self {
        Self::spawn(|inbox, outbox, quit| {
            let (follow_ups, follow_up_inbox) = mpsc::unbounded_channel();
            let engine = Engine {
                project_path,
                options,
                pool,
                side_jobs: SideJobs::new(outbox.clone(), quit.clone()),
                outbox,
                quit,
                loaded: None,
                active_run: None,
                active_diagnosis: None,
                cached_baseline: None,
                watcher: None,
                focus: Default::default(),
                paused: false,
                is_restart: false,
                follow_ups,
                consents: Default::default(),
                test_requests: Default::default(),
            };
            engine.serve(inbox, follow_up_inbox)
        })
    }
}

struct Engine {
    project_path: PathBuf,
    options: EngineOptions,
    pool: Pool,
    outbox: mpsc::Sender<Event>,
    quit: CancellationToken,
    loaded: Option<Loaded>,
    active_run: Option<ActiveRun>,
    active_diagnosis: Option<diagnosis::ActiveDiagnosis>,
    cached_baseline: Option<CachedBaseline>,
    side_jobs: SideJobs,
    watcher: Option<ProjectWatcher>,
    focus: tokio::sync::watch::Sender<Option<MutantId>>,
    paused: bool,
    /// The run that is being started takes the place of one that had to start over.
    is_restart: bool,
    /// The engine and its side jobs send their own follow-up commands through this channel.
    follow_ups: mpsc::UnboundedSender<Command>,
    consents: model_jobs::Consents,
    /// How often a model has been asked for a test for each survivor.
    test_requests: std::collections::HashMap<MutantId, u64>,
}

/// Awaits `future` if there is one, and otherwise never finishes.
async fn if_any<F: Future>(future: Option<F>) -> F::Output {
    match future {
        Some(future) => future.await,
        None => std::future::pending().await,
    }
}

impl Engine {
    async fn serve(
        mut self,
        mut inbox: mpsc::UnboundedReceiver<Command>,
        mut follow_ups: mpsc::UnboundedReceiver<Command>,
    ) {
        loop {
            let mut failure: fn(SharedError) -> Event = Event::Failed;
            let result = tokio::select! {
                biased;
                () = self.quit.cancelled() => break,
                Some(command) = async { tokio::select! { command = inbox.recv() => command, command = follow_ups.recv() => command } } => {
                    failure = command.failure_event();
                    self.execute(command).await
                }
                () = if_any(self.watcher.as_mut().map(|watcher| watcher.folder_watcher.settled())) => self.on_files_changed().await,
                event = if_any(self.active_run.as_mut().map(|run| run.events.recv())) => self.on_run_event(event).await,
                event = if_any(self.active_diagnosis.as_mut().map(|job| job.events.recv())) => self.on_diagnosis_event(event).await,
            };
            if let Err(error) = result {
                // A front end takes `Event::Failed` for the end of the run, so it must not get one while a run goes on.
                let failure = if self.active_run.is_some() { Event::Refused } else { failure };
                self.emit(failure(Arc::new(error))).await;
            }
        }
        self.stop_run().await;
        self.side_jobs.finish().await;
    }

    async fn emit(&self, event: Event) {
        let _ = self.outbox.send(event).await;
    }

    async fn warn(&self, warning: String) {
        self.emit(Event::Campaign(campaign::Event::Warning(warning))).await;
    }

    /// Whether neither a run nor a diagnosis is using the workers.
    fn is_idle(&self) -> bool {
        self.active_run.is_none() && self.active_diagnosis.is_none()
    }

    fn open(&self) -> Result<Project> {
        let project = Project::open(&self.project_path)?;
        self.options.results.as_ref().map(|folder| project.with_results(folder)).unwrap_or(Ok(project))
    }

    fn loaded(&self) -> Result<Loaded> {
        self.loaded.clone().ok_or_else(|| anyhow!("no project is open"))
    }

    fn entry(&self, id: MutantId) -> Result<(Arc<Project>, MutantStatus)> {
        let Loaded { project, status, .. } = self.loaded()?;
        let entry = status.entries.iter().find(|entry| entry.mutant.id == id);
        Ok((project, entry.ok_or_else(|| bad_input!("the mutant {id} no longer exists"))?.clone()))
    }

    async fn execute(&mut self, command: Command) -> Result<()> {
        let (command, is_approved) =
            if let Command::Approved(command) = command { (*command, true) } else { (command, false) };
        match command {
            Command::Ask(request) => self.ask(request, is_approved).await?,
            Command::Suggest(id) => self.suggest(id, is_approved).await?,
            Command::Approved(_) => {}
            Command::JudgeNew(ids) => {
                self.load().await?;
                if let Some(&first) = ids.first() {
                    self.emit(Event::Added(first)).await;
                }
                self.rerun(&ids).await?;
            }
            Command::Accept(suggestion) => {
                let project = self.loaded()?.project;
                block_in_place(|| suggestion.accept(&project))?;
                self.emit(Event::Accepted(suggestion)).await;
            }
            Command::Watch => self.watch().await?,
            Command::Mutate => {
                self.stop_run().await;
                let project = self.open()?;
                self.mutate(&project, &block_in_place(|| Selection::last(&project))?).await?;
                self.load().await?;
            }
            Command::Run(filter) => self.run(&filter, false).await?,
            Command::Matrix(filter) => self.run(&filter, true).await?,
            Command::Rerun(ids) => self.rerun(&ids).await?,
            Command::Audit => self.start_audit().await?,
            Command::Pause(paused) => {
                self.paused = paused;
                self.active_run.iter().for_each(|run| run.queue.set_paused(paused));
            }
            Command::Cancel => {
                self.stop_diagnosis().await;
                self.paused = false;
                self.active_run.iter().for_each(|run| run.cancel.cancel());
            }
            Command::CancelModelJob => self.side_jobs.cancel_model_job(),
            Command::Focus(id) => _ = self.focus.send_replace(Some(id)),
            Command::Diagnose => self.diagnose_now().await?,
            Command::ReadEvidence(id) => self.read_evidence(id).await?,
            Command::ViewWaves(id) => self.view_waves(id).await?,
            Command::Waive { entries, reason } => {
                self.change_waivers(|folder| review::waive(folder, &entries, &Signer::new(folder, &reason, None)?))
                    .await?
            }
            Command::Unwaive(ids) => self.change_waivers(|folder| review::unwaive(folder, &ids)).await?,
            Command::AddRule { filter, reason } => {
                self.change_waivers(|folder| review::add_rule(folder, &filter, &Signer::new(folder, &reason, None)?))
                    .await?
            }
            Command::RemoveRule(filter) => self.change_waivers(|folder| review::remove_rule(folder, &filter)).await?,
            Command::AddMutant { source, line, text } => {
                let project = self.loaded()?.project;
                let id = block_in_place(|| campaign::add_mutant(&project, &source, line, &text))?;
                let _ = self.follow_ups.send(Command::JudgeNew(vec![id]));
            }
            Command::Inspect(inspector, id) => {
                let (project, entry) = self.entry(id)?;
                self.side_jobs.inspect(project, entry.mutant, inspector, self.pool.clone());
            }
            Command::ReadLogs(subject) => {
                let logs = logs::read(&self.loaded()?.project.results.path, subject).map(Arc::new);
                self.emit(Event::Logs { subject, logs }).await;
            }
            Command::ReadSource { name, line } => {
                let source = campaign::source_named_in_log(&self.loaded()?.project, &name)?;
                self.emit(Event::Source { source, line }).await;
            }
            Command::Replay(id) => {
                let project = self.loaded()?.project;
                let script =
                    block_in_place(|| replay::script(&project, Status::read(&project)?.find(&id.to_string())?))?;
                self.emit(Event::Replay(script)).await;
            }
            Command::Propose(answers) => {
                let folder = &self.project_path;
                let config_path = config::find(folder).unwrap_or_else(|| config::name_for_new(folder));
                let proposal = block_in_place(|| prep::propose(&config_path, &answers))?;
                self.emit(Event::Proposed(Box::new(proposal))).await;
            }
            Command::Prep(proposal) => self.start_prep(*proposal).await,
            Command::Demo => {
                let folder = self.project_path.join(demo::FOLDER);
                demo::unpack(&folder)?;
                self.project_path = folder;
                self.watch().await?;
            }
        }
        Ok(())
    }

    async fn watch(&mut self) -> Result<()> {
        if self.project_path.is_dir() && config::find(&self.project_path).is_none() {
            self.emit(Event::Unconfigured(std::path::absolute(&self.project_path)?)).await;
            return Ok(());
        }
        let project = self.open()?;
        // Results can be read without a watcher, so a failure to start one is only a warning.
        match block_in_place(|| ProjectWatcher::new(&project)) {
            Ok(watcher) => self.watcher = Some(watcher),
            Err(error) => self.warn(format!("{error:#}")).await,
        }
        self.load().await.map(drop)
    }

    /// Reads the project and its status again, and sends both to the front end.
    async fn load(&mut self) -> Result<Loaded> {
        let project = Arc::new(self.open()?);
        let status = Arc::new(block_in_place(|| Status::refresh(&project))?);
        // A save in the middle of an edit must not empty the list that the user is working through.
        if let Some(problem) = status.syntax_error.as_ref().filter(|_| self.watcher.is_some() && self.loaded.is_some())
        {
            return Err(bad_input!(
                "{problem}\nThe results stay as they were until it parses again; making the mutants anew goes on without it."
            ));
        }
        self.watcher.iter_mut().for_each(|watcher| watcher.record_own_write(project.mutations_path()));
        let pool = Pool::new(self.options.jobs.or(project.config.jobs));
        if pool.size() != self.pool.size() && self.is_idle() {
            self.pool = pool;
        }
        let testbenches = project.testbenches_among(self.watcher.iter().flat_map(ProjectWatcher::files));
        let loaded = Loaded { project, status, workers: self.pool.size(), testbenches };
        self.loaded = Some(loaded.clone());
        self.emit(Event::Loaded(loaded.clone())).await;
        Ok(loaded)
    }

    async fn mutate(&self, project: &Project, selection: &Selection) -> Result<()> {
        let mutated = block_in_place(|| campaign::mutate(project, selection))?;
        for warning in mutated.warnings {
            self.warn(warning).await;
        }
        self.emit(Event::Note(format!("made {}", counted(mutated.made, "mutant")))).await;
        Ok(())
    }

    async fn change_waivers(&mut self, change: impl FnOnce(&std::path::Path) -> Result<Waivers>) -> Result<()> {
        let project = self.loaded()?.project;
        self.emit(Event::Waivers(block_in_place(|| change(&project.config.folder))?)).await;
        Ok(())
    }

    async fn on_files_changed(&mut self) -> Result<()> {
        let (Some(watcher), Some(Loaded { project, .. })) = (&mut self.watcher, &self.loaded) else { return Ok(()) };
        match block_in_place(|| watcher.check(project))? {
            Some(FileChange::Inputs) => {
                self.side_jobs.forget_inspections();
                self.retest().await?;
            }
            Some(FileChange::Waivers) => {
                let read = waivers::read(&project.waivers_path());
                self.emit(read.map_or_else(|error| Event::Refused(Arc::new(error)), Event::Waivers)).await
            }
            Some(FileChange::Results) if self.is_idle() => _ = self.load().await?,
            Some(FileChange::Results) | None => {}
        }
        Ok(())
    }
}
