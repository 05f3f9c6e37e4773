//! The locks that keep two bitmoths out of each other's sandboxes. Each kind of job, such as `run`, has its own.

use std::fs::{File, TryLockError};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use crate::campaign::Project;
use crate::campaign::sandbox::remove_tree;
use crate::tools::process::leftovers;

/// A file system that cannot lock is no reason to refuse.
fn refuse_if_held(project: &Project, locked: Result<(), TryLockError>) -> Result<()> {
    if let Err(TryLockError::WouldBlock) = locked {
        bail!("another bitmoth is running tests in {}; wait for it, or stop it", project.config.folder.display());
    }
    Ok(())
}

/// Returns the name of the job's folder of sandboxes. The leading dot hides it from pytest and from most wildcards.
fn folder_name(project: &Project, job: &str) -> String {
    format!(".bitmoth-{job}{}", project.separate_run.map(|digest| format!("-{digest}")).unwrap_or_default())
}

fn lock_path(project: &Project, name: &str) -> PathBuf {
    project.work.path.join(format!("{name}.lock"))
}

fn open_lock(project: &Project, name: &str) -> Result<File> {
    let opened = File::options().read(true).append(true).create(true).open(lock_path(project, name));
    opened.with_context(|| format!("cannot write in {}", project.work.path.display()))
}

/// Keeps any other bitmoth from `job` until the result is dropped.
pub fn lock_job(project: &Project, job: &str) -> Result<File> {
    project.work.create()?;
    let lock = open_lock(project, &folder_name(project, job))?;
    refuse_if_held(project, lock.try_lock()).map(|()| lock)
}

/// Removes, as far as it can, what a `job` has left that will never run again.
pub fn remove_sandboxes(project: &Project, job: &str) {
    let _ = remove_tree(&project.work.path.join(folder_name(project, job)));
    let _ = std::fs::remove_file(lock_path(project, &folder_name(project, job)));
}

/// A job's folder of sandboxes. Dropping it removes the folder, so that the user's tools find no copy of the design.
pub struct LockedFolder {
    pub path: PathBuf,
    _job_lock: File,
    /// Every job holds a share of this lock, and one that has to run alone holds all of it.
    serial_lock: File,
}

impl LockedFolder {
    /// Locks the folder of `job`, and removes what an earlier run has left in it.
    pub fn take(project: &Project, job: &str) -> Result<Self> {
        let (_job_lock, serial_lock) = (lock_job(project, job)?, open_lock(project, ".bitmoth-all")?);
        refuse_if_held(project, serial_lock.try_lock_shared())?;
        // What still runs in the old sandboxes would write into the new ones.
        leftovers::clear();
        let path = project.work.path.canonicalize()?.join(folder_name(project, job));
        remove_tree(&path).with_context(|| format!("cannot remove {}", path.display()))?;
        Ok(Self { path, _job_lock, serial_lock })
    }

    /// Keeps every other job of the project from running.
    pub fn exclude_other_jobs(&self, project: &Project) -> Result<()> {
        refuse_if_held(project, self.serial_lock.unlock().map_or(Ok(()), |()| self.serial_lock.try_lock()))
    }
}

impl Drop for LockedFolder {
    fn drop(&mut self) {
        // What cannot be removed now, the next run removes or reports.
        let _ = remove_tree(&self.path);
    }
}
