//! The sandboxes in which a job's workers run commands, each with its temporary folder and its environment.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, bail, ensure};
use tokio::sync::{MappedMutexGuard, Mutex, MutexGuard};
use tokio::task::block_in_place;

use super::lock::LockedFolder;
use super::shortcut::Shortcut;
use super::steps;
use crate::campaign::Project;
use crate::campaign::project::Observed;
use crate::campaign::sandbox::{Places, Sandbox, Snapshot};
use crate::config::Config;
use crate::mutant::{MutantId, Source};
use crate::pool::{Lease, lock};
use crate::store::MARK;
use crate::tools::case_hook;
use crate::tools::compile_cache::{self, Optimisation};

/// A worker keeps its guarded build in one workspace, and builds everything else in another.
#[derive(Debug, Clone, Copy)]
pub enum Slot {
    Plain,
    Guarded,
    /// The workers share one workspace for the original, which has the probes in it if there are any.
    Original,
}

/// The build that a workspace holds, so that it need not be made again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KeptBuild {
    /// The build has the guards of all mutants.
    AllGuards,
    /// The guards are spread over several builds, and this is the one with that number.
    SomeGuards(usize),
    OneMutant(MutantId),
    Probes,
}

pub struct Workspace {
    pub sandbox: Sandbox,
    /// This is the commands' `TMPDIR`. It lies in the system's, whose path is short and plain.
    scratch: tempfile::TempDir,
    /// The protocol's files have a folder of their own in `scratch`, so that they never meet a file of the user's.
    pub protocol_folder: PathBuf,
    pub kept_build: Option<KeptBuild>,
    /// In the build that is kept, the tests at these positions start their simulations directly.
    pub shortcuts: HashMap<usize, Shortcut>,
    environment: Vec<(OsString, Option<OsString>)>,
    optimisation: Optimisation,
}

impl Workspace {
    fn create(project: &Project, snapshot: Arc<Snapshot>, home: PathBuf) -> std::io::Result<Self> {
        let (sandbox, scratch) = (Sandbox::create(&project.config, snapshot, home)?, crate::tools::scratch()?);
        compile_cache::install(scratch.path())?;
        let mut environment = sandbox.environment();
        environment
            .extend(steps::variables(project).into_iter().map(|(name, value)| (name.into(), Some(value.into()))));
        environment.push(("TMPDIR".into(), Some(scratch.path().into())));
        let (protocol_folder, optimisation) = (scratch.path().join(MARK), Optimisation::default());
        case_hook::install(&protocol_folder)?;
        Ok(Self {
            sandbox,
            scratch,
            protocol_folder,
            kept_build: None,
            shortcuts: HashMap::new(),
            environment,
            optimisation,
        })
    }

    /// Returns the changes to our own environment with which commands run here.
    pub(super) fn environment(&self, is_plain: bool) -> Vec<(OsString, Option<OsString>)> {
        if is_plain {
            return self.environment.clone();
        }
        let redirected = self.environment.iter().find(|(name, _)| name == "PYTHONPATH");
        let python_path = redirected.map_or_else(|| std::env::var_os("PYTHONPATH"), |(_, value)| value.clone());
        let cache = compile_cache::variables(self.scratch.path(), self.optimisation);
        [cache, self.environment.clone(), case_hook::variables(&self.protocol_folder, python_path)].concat()
    }

    pub fn places<'p>(&'p self, project: &'p Project) -> Places<'p> {
        Places { project, root: &self.sandbox.root, scratch: self.scratch.path() }
    }

    /// Takes this workspace's paths out of `text`. All then print the same, and a path leads to the user's own file.
    pub fn relocate(&self, config: &Config, text: String) -> String {
        let places = [(&*self.sandbox.root, &*config.root), (self.scratch.path(), Path::new("$TMPDIR"))];
        places.into_iter().fold(text, |text, (ours, theirs)| {
            let ours = ours.to_string_lossy();
            if text.contains(&*ours) { text.replace(&*ours, &theirs.to_string_lossy()) } else { text }
        })
    }

    /// Tools often say nothing of a write that has failed, so no run on a full disk can be trusted.
    pub(super) fn require_room(&self) -> Result<()> {
        const LEAST_BYTES: u64 = 256 << 10;
        for folder in [&self.sandbox.root, self.scratch.path()] {
            let Ok(disk) = nix::sys::statvfs::statvfs(folder) else { continue };
            let free_bytes = disk.blocks_available().saturating_mul(disk.fragment_size());
            if disk.blocks() > 0 && free_bytes < LEAST_BYTES || disk.files() > 0 && disk.files_available() == 0 {
                bail!("the disk of {} is full; make room, or move `work_dir` or TMPDIR", folder.display());
            }
        }
        Ok(())
    }
}

/// One workspace for each worker and each [`Slot`]. Each is made when it is first needed.
pub struct Workspaces {
    project: Arc<Project>,
    snapshot: std::sync::Mutex<Arc<Snapshot>>,
    slots: Vec<[Mutex<Option<Workspace>>; 3]>,
    /// The commands share a file outside the sandbox, so only one may run at a time.
    is_serial: AtomicBool,
    /// Each [`Slot`] has its own level.
    optimisations: std::sync::Mutex<[Optimisation; 3]>,
    folder: LockedFolder,
}

impl Workspaces {
    /// Takes the snapshot, in which the files to be mutated must be exactly the `sources`.
    pub(super) fn open(project: Arc<Project>, job: &str, workers: usize, sources: &[Arc<Source>]) -> Result<Self> {
        let folder = LockedFolder::take(&project, job)?;
        let names: Vec<_> = sources.iter().map(|source| source.path()).collect();
        let snapshot = Arc::new(Snapshot::take(&project, &names, &folder.path.join("snapshot"))?);
        for source in sources {
            let is_same = fs::read(snapshot.folder.join(source.path())).is_ok_and(|copy| copy == source.bytes());
            ensure!(is_same, "{} changed while the run was starting; run again", source.path());
        }
        let slots = (0..workers).map(|_| Default::default()).collect();
        let snapshot = snapshot.into();
        Ok(Self { project, snapshot, slots, is_serial: false.into(), optimisations: Default::default(), folder })
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        Arc::clone(&lock(&self.snapshot))
    }

    /// Takes into the snapshot what the tests were `observed` to need. Returns whether it has grown by that.
    pub(super) fn provide_for(&self, observed: &Observed) -> Result<bool> {
        let before = self.snapshot();
        let targets: Vec<_> = before.targets.iter().filter_map(|path| path.to_str()).collect();
        let snapshot = Snapshot::take(&self.project.having_seen(observed), &targets, &before.folder)?;
        let has_grown = snapshot.plan.items.len() > before.plan.items.len();
        if has_grown {
            *lock(&self.snapshot) = Arc::new(snapshot);
        }
        Ok(has_grown)
    }

    /// Makes all workers take turns in one workspace from now on.
    pub fn make_serial(&self) -> Result<()> {
        if self.is_serial.swap(true, Ordering::Relaxed) {
            Ok(())
        } else {
            self.folder.exclude_other_jobs(&self.project)
        }
    }

    /// Sets how hard the C++ compiler works on the builds to come in `slot`.
    pub fn optimise(&self, slot: Slot, level: Optimisation) {
        lock(&self.optimisations)[slot as usize] = level;
    }

    pub async fn get(&self, lease: &Lease, slot: Slot) -> Result<MappedMutexGuard<'_, Workspace>> {
        let (worker, own) = match slot {
            _ if self.is_serial.load(Ordering::Relaxed) => (0, 0),
            Slot::Original => (0, slot as usize),
            Slot::Plain | Slot::Guarded => (lease.worker, slot as usize),
        };
        let mut place = self.slots[worker][own].lock().await;
        let create = || {
            let home = self.folder.path.join(format!("w{}", worker + own * self.slots.len()));
            Workspace::create(&self.project, self.snapshot(), home).context("cannot make a sandbox")
        };
        let mut workspace = place.take().map_or_else(|| block_in_place(create), Ok)?;
        workspace.sandbox.snapshot = self.snapshot();
        workspace.optimisation = lock(&self.optimisations)[slot as usize];
        Ok(MutexGuard::map(place, |place| place.insert(workspace)))
    }
}
