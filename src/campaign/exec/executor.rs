//! The sandboxes of one run, and the lock that keeps a second bitmoth out of them.

use std::ffi::OsString;
use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, PoisonError};

use anyhow::{Context, Result, bail};
use tokio::sync::{MappedMutexGuard, Mutex, MutexGuard};
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use super::steps;
use super::steps::{Seeds, Step};
use crate::campaign::sandbox::{Sandbox, Snapshot, remove_tree};
use crate::campaign::{Events, Project};
use crate::mutant::{MutantId, Source};
use crate::pool::{Lease, Pool};
use crate::tools::compile_cache;
use crate::tools::compile_cache::Optimisation;
use crate::tools::process::leftovers;

/// What any job that runs the tests is given.
#[derive(Clone)]
pub struct JobContext {
    pub project: Arc<Project>,
    pub pool: Pool,
    pub events: Events,
    pub cancel: CancellationToken,
}

/// Dropping it removes the sandboxes, so that no copy of the design stays for the user's tools to find.
pub struct Executor {
    pub project: Arc<Project>,
    pub steps: Vec<Step>,
    pub snapshot: Arc<Snapshot>,
    pub pool: Pool,
    pub events: Events,
    pub cancel: CancellationToken,
    /// One for each worker and each [`Slot`], made when it is first needed.
    benches: Vec<Mutex<Option<Workspace>>>,
    /// The commands share a file outside the sandbox, so only one may run at a time.
    serial: AtomicBool,
    /// Every open lab holds a share of its lock, and a serial one all of it.
    company: File,
    /// For each [`Slot`].
    optimisations: std::sync::Mutex<[Optimisation; 2]>,
    /// The seed to store with a verdict.
    pub seed: u64,
    folder: Sandboxes,
}

/// A worker keeps its guarded build in one sandbox, and builds other things in another.
#[derive(Debug, Clone, Copy)]
pub enum Slot {
    Plain,
    Guarded,
}

/// A sandbox, with what commands need to run in it.
pub struct Workspace {
    pub sandbox: Sandbox,
    /// The commands' `TMPDIR`. It lies in the system's, whose path is short and plain.
    pub scratch: tempfile::TempDir,
    pub environment: Vec<(OsString, Option<OsString>)>,
    pub optimisation: Optimisation,
    /// Which of the guarded builds it holds.
    pub holds: Option<usize>,
    /// The mutant whose own build it has kept.
    pub alone: Option<MutantId>,
}

/// The folder of sandboxes, while we hold its lock.
struct Sandboxes {
    path: PathBuf,
    _lock: File,
}

impl Drop for Sandboxes {
    fn drop(&mut self) {
        // What cannot be removed now, the next run removes or reports.
        let _ = remove_tree(&self.path);
    }
}

/// A file system that cannot lock is no reason to refuse.
fn refuse_if_held(project: &Project, locked: Result<(), TryLockError>) -> Result<()> {
    if let Err(TryLockError::WouldBlock) = locked {
        bail!("another bitmoth is running tests in {}; wait for it, or stop it", project.config.folder.display());
    }
    Ok(())
}

/// What the sandboxes of `job` are called. The leading dot hides them from pytest and from most wildcards.
fn name(project: &Project, job: &str) -> String {
    format!(".bitmoth-{job}{}", project.apart.map(|digest| format!("-{digest}")).unwrap_or_default())
}

fn lock_path(project: &Project, name: &str) -> PathBuf {
    project.work.path.join(format!("{name}.lock"))
}

fn open_lock(project: &Project, name: &str) -> Result<File> {
    let opened = File::options().read(true).append(true).create(true).open(lock_path(project, name));
    opened.with_context(|| format!("cannot write in {}", project.work.path.display()))
}

/// Keeps any other bitmoth from `job` until the result is dropped.
pub fn lock(project: &Project, job: &str) -> Result<File> {
    project.work.create()?;
    let lock = open_lock(project, &name(project, job))?;
    refuse_if_held(project, lock.try_lock()).map(|()| lock)
}

/// Removes, as far as it can, what a `job` has left that will never run again.
pub fn remove_sandboxes(project: &Project, job: &str) {
    let _ = remove_tree(&project.work.path.join(name(project, job)));
    let _ = std::fs::remove_file(lock_path(project, &name(project, job)));
}

impl Executor {
    /// Takes the snapshot, in which the files to be mutated must be exactly the `sources`. Labs for different `jobs` can be open at once.
    pub fn open(
        JobContext { project, pool, events, cancel }: JobContext,
        job: &str,
        sources: &[Arc<Source>],
    ) -> Result<Self> {
        let (_lock, company) = (lock(&project, job)?, open_lock(&project, ".bitmoth-all")?);
        refuse_if_held(&project, company.try_lock_shared())?;
        // What still runs in the old sandboxes would write into the new ones.
        leftovers::clear();
        let folder = Sandboxes { path: project.work.path.canonicalize()?.join(name(&project, job)), _lock };
        remove_tree(&folder.path).with_context(|| format!("cannot remove {}", folder.path.display()))?;
        let names: Vec<_> = sources.iter().map(|source| source.path()).collect();
        let snapshot = Snapshot::take(&project, &names, &folder.path.join("snapshot"))?;
        if let Some(source) = sources
            .iter()
            .find(|source| std::fs::read(snapshot.folder.join(source.path())).ok().as_deref() != Some(source.bytes()))
        {
            bail!("{} changed while the run was starting; run again", source.path());
        }
        Ok(Self {
            steps: steps::steps(&project)?,
            snapshot: Arc::new(snapshot),
            benches: (0..2 * pool.size()).map(|_| Mutex::new(None)).collect(),
            serial: AtomicBool::new(false),
            company,
            optimisations: std::sync::Mutex::default(),
            seed: Seeds::of(&project.config).effective(&project.config),
            project,
            pool,
            events,
            cancel,
            folder,
        })
    }

    /// From now on all workers take turns in one sandbox.
    pub fn make_serial(&self) -> Result<()> {
        if !self.serial.swap(true, Ordering::Relaxed) {
            refuse_if_held(&self.project, self.company.unlock().map_or(Ok(()), |()| self.company.try_lock()))?;
        }
        Ok(())
    }

    /// Sets the level of the builds to come.
    pub fn optimise(&self, purpose: Slot, level: Optimisation) {
        self.optimisations.lock().unwrap_or_else(PoisonError::into_inner)[purpose as usize] = level;
    }

    /// The positions of the steps that do not only build.
    pub fn tests(&self) -> Vec<usize> {
        (0..self.steps.len()).filter(|&position| !self.steps[position].builds).collect()
    }

    pub async fn workspace(&self, lease: &Lease, purpose: Slot) -> Result<MappedMutexGuard<'_, Workspace>> {
        let number =
            if self.serial.load(Ordering::Relaxed) { 0 } else { lease.worker + purpose as usize * self.pool.size() };
        let mut slot = self.benches[number].lock().await;
        let mut workspace = match slot.take() {
            Some(workspace) => workspace,
            None => block_in_place(|| self.new_bench(number)).context("cannot make a sandbox")?,
        };
        workspace.optimisation = self.optimisations.lock().unwrap_or_else(PoisonError::into_inner)[purpose as usize];
        Ok(MutexGuard::map(slot, |slot| slot.insert(workspace)))
    }

    fn new_bench(&self, number: usize) -> std::io::Result<Workspace> {
        let config = &self.project.config;
        let sandbox = Sandbox::create(config, Arc::clone(&self.snapshot), self.folder.path.join(format!("w{number}")))?;
        let scratch = crate::tools::scratch()?;
        compile_cache::install(scratch.path())?;
        let mut environment = sandbox.environment();
        environment.extend(steps::variables(config).into_iter().map(|(name, value)| (name.into(), Some(value.into()))));
        environment.push(("TMPDIR".into(), Some(scratch.path().into())));
        Ok(Workspace { sandbox, scratch, environment, optimisation: Optimisation::default(), holds: None, alone: None })
    }
}
