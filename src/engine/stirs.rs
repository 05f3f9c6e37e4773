//! Notices that something has happened in some folders, and waits until it is over.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use notify::{RecursiveMode, Watcher as _};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

/// A burst of saves is over once the files have rested this long.
const QUIET: Duration = Duration::from_millis(60);
/// Files that never rest are looked at this often.
const LONGEST_WAIT: Duration = Duration::from_secs(1);
/// Simulators and editors write such files all the time.
const NOISY: [&str; 4] = ["vcd", "fst", "log", "swp"];

pub struct Stirs {
    system: notify::RecommendedWatcher,
    /// When the last event came.
    stirred: watch::Receiver<Instant>,
    /// When the oldest event that has not been looked into came.
    pending: Option<Instant>,
    folders: BTreeSet<PathBuf>,
    /// The names of the files that matter, however they end.
    heeded: watch::Sender<BTreeSet<OsString>>,
}

impl Stirs {
    pub fn new() -> Result<Self> {
        let (sender, stirred) = watch::channel(Instant::now());
        let heeded = watch::Sender::new(BTreeSet::new());
        let names = heeded.subscribe();
        let is_noise = move |path: &PathBuf| {
            path.extension().is_some_and(|extension| NOISY.iter().any(|noisy| extension == *noisy))
                && path.file_name().is_none_or(|name| !names.borrow().contains(name))
        };
        let system = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            // An error or an event without paths may stand for lost events.
            if !event.is_ok_and(|event| {
                event.kind.is_access() || !event.paths.is_empty() && event.paths.iter().all(&is_noise)
            }) {
                sender.send_replace(Instant::now());
            }
        });
        let system = system.context("cannot watch the files, so saving starts no run")?;
        Ok(Self { system, stirred, pending: None, folders: BTreeSet::new(), heeded })
    }

    /// Waits until something has stirred and settled. It may be dropped and called again without losing that.
    pub async fn settled(&mut self) {
        if self.pending.is_none() && self.stirred.changed().await.is_err() {
            std::future::pending::<()>().await;
        }
        let latest = *self.pending.get_or_insert_with(Instant::now) + LONGEST_WAIT;
        loop {
            let due = (*self.stirred.borrow_and_update() + QUIET).min(latest);
            if due <= Instant::now() {
                break;
            }
            sleep_until(due).await;
        }
        self.pending = None;
    }

    /// Makes [`Self::settled`] end soon, whatever happens.
    pub fn stir(&mut self) {
        self.pending.get_or_insert_with(Instant::now);
    }

    /// Makes a change to one of `files` stir, even if it looks like a simulator's output.
    pub fn heed<'f>(&self, files: impl Iterator<Item = &'f PathBuf>) {
        self.heeded.send_replace(files.filter_map(|file| file.file_name()).map(OsString::from).collect());
    }

    pub fn follow(&mut self, folders: BTreeSet<PathBuf>) {
        // A folder may be missing for now, or may have been made again since it was last watched.
        self.folders.difference(&folders).for_each(|folder| _ = self.system.unwatch(folder));
        folders.iter().for_each(|folder| _ = self.system.watch(folder, RecursiveMode::NonRecursive));
        self.folders = folders;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_log_that_matters_stirs() {
        let (folder, mut stirs) = (tempfile::tempdir().unwrap(), Stirs::new().unwrap());
        let golden = folder.path().join("golden.log");
        stirs.heed([&golden].into_iter());
        stirs.follow([folder.path().to_owned()].into());
        std::fs::write(golden, "sum=5").unwrap();
        tokio::time::timeout(Duration::from_secs(90), stirs.settled()).await.unwrap();
    }
}
