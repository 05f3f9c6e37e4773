//! Watches folders for file system events, and debounces them.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use notify::{RecursiveMode, Watcher as _};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

/// A burst of saves is over once no event has come for this long.
const DEBOUNCE: Duration = Duration::from_millis(60);
/// Files that never stop changing are still checked this often.
const MAX_DELAY: Duration = Duration::from_secs(1);
/// Simulators and editors write such files all the time.
const IGNORED_EXTENSIONS: [&str; 4] = ["vcd", "fst", "log", "swp"];

#[derive(Clone, Copy)]
struct LastEvents {
    any: Instant,
    /// This one concerned a file that is never ignored. Events of other files must not hold a save of such a file up.
    important: Option<Instant>,
}

pub struct FolderWatcher {
    notifier: notify::RecommendedWatcher,
    last_events: watch::Receiver<LastEvents>,
    /// This is when the last burst ended.
    settled: Instant,
    /// The time at which the current burst of events was first noticed.
    pending: Option<Instant>,
    folders: BTreeSet<PathBuf>,
    /// The names of the files whose changes count, whatever their extension.
    never_ignored: watch::Sender<BTreeSet<OsString>>,
}

impl FolderWatcher {
    pub fn new() -> Result<Self> {
        let (sender, last_events) = watch::channel(LastEvents { any: Instant::now(), important: None });
        let never_ignored = watch::Sender::new(BTreeSet::new());
        let names = never_ignored.subscribe();
        let is_important = move |path: &PathBuf| path.file_name().is_some_and(|name| names.borrow().contains(name));
        let is_noise = |path: &PathBuf| {
            path.extension().is_some_and(|extension| IGNORED_EXTENSIONS.iter().any(|noisy| extension == *noisy))
        };
        let notifier = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            // An error or an event without paths may stand for lost events.
            let (now, paths) = match event {
                Ok(event) if event.kind.is_access() => return,
                event => (Instant::now(), event.map(|event| event.paths).unwrap_or_default()),
            };
            if paths.iter().any(&is_important) {
                sender.send_replace(LastEvents { any: now, important: Some(now) });
            } else if paths.is_empty() || !paths.iter().all(is_noise) {
                sender.send_modify(|last| last.any = now);
            }
        });
        let notifier = notifier.context("cannot watch the files, so saving starts no run")?;
        Ok(Self {
            notifier,
            last_events,
            settled: Instant::now(),
            pending: None,
            folders: BTreeSet::new(),
            never_ignored,
        })
    }

    /// Waits for a burst of events to end. It is cancel-safe: a dropped call loses no event.
    pub async fn settled(&mut self) {
        if self.pending.is_none() && self.last_events.changed().await.is_err() {
            std::future::pending::<()>().await;
        }
        let latest = *self.pending.get_or_insert_with(Instant::now) + MAX_DELAY;
        loop {
            let (now, LastEvents { any, important }) = (Instant::now(), *self.last_events.borrow_and_update());
            let due = (important.filter(|time| *time > self.settled).unwrap_or(any) + DEBOUNCE).min(latest);
            if due <= now {
                // Later events of other files have a burst of their own.
                self.pending = (any + DEBOUNCE > now && due < latest).then_some(now);
                self.settled = now;
                return;
            }
            sleep_until(due).await;
        }
    }

    /// Makes [`Self::settled`] return soon, even if no event comes.
    pub fn trigger(&mut self) {
        self.pending.get_or_insert_with(Instant::now);
    }

    /// Makes a change to one of `files` count, even if the file looks like a simulator's output.
    pub fn never_ignore<'f>(&self, files: impl Iterator<Item = &'f PathBuf>) {
        self.never_ignored.send_replace(files.filter_map(|file| file.file_name()).map(OsString::from).collect());
    }

    pub fn follow(&mut self, folders: BTreeSet<PathBuf>) {
        // A folder may be missing for now, or may have been made again since it was last watched.
        self.folders.difference(&folders).for_each(|folder| _ = self.notifier.unwatch(folder));
        folders.iter().for_each(|folder| _ = self.notifier.watch(folder, RecursiveMode::NonRecursive));
        self.folders = folders;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_log_that_matters_is_noticed() {
        let (folder, mut watcher) = (tempfile::tempdir().unwrap(), FolderWatcher::new().unwrap());
        let golden = folder.path().join("golden.log");
        watcher.never_ignore([&golden].into_iter());
        watcher.follow([folder.path().to_owned()].into());
        std::fs::write(golden, "sum=5").unwrap();
        tokio::time::timeout(Duration::from_secs(90), watcher.settled()).await.unwrap();
    }
}
