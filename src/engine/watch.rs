//! Notices when a file that matters has really changed.
//!
//! It watches folders rather than files, since editors save by renaming, and compares contents
//! rather than trusting events, so that a `touch` or a simulator's output starts no run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use notify::{RecursiveMode, Watcher as _};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use crate::campaign::{Basis, Project, digest_of};
use crate::mutant::Digest;

/// A burst of saves is over once the files have rested this long.
const QUIET: Duration = Duration::from_millis(60);
/// Files that never rest are looked at this often.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

/// What a look at the files has found, most far-reaching first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    /// The design, the tests, the config or the mutants.
    Inputs,
    Waivers,
    /// Another bitmoth may have stored verdicts.
    Results,
}

pub struct Watcher {
    system: notify::RecommendedWatcher,
    /// When the last event came.
    stirred: watch::Receiver<Instant>,
    /// When the oldest event that has not been looked into came.
    pending: Option<Instant>,
    folders: BTreeSet<PathBuf>,
    digests: BTreeMap<PathBuf, Option<Digest>>,
    results: Option<std::time::SystemTime>,
}

impl Watcher {
    pub fn new() -> Result<Self> {
        let (sender, stirred) = watch::channel(Instant::now());
        let is_wave = |path: &PathBuf| {
            path.extension()
                .is_some_and(|extension| ["vcd", "fst", "log", "swp"].iter().any(|noisy| extension == *noisy))
        };
        let system = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            // An error or an event without paths may stand for lost events.
            if !event
                .is_ok_and(|event| event.kind.is_access() || !event.paths.is_empty() && event.paths.iter().all(is_wave))
            {
                sender.send_replace(Instant::now());
            }
        });
        let system = system.context("cannot watch the files, so saving starts no run")?;
        Ok(Self { system, stirred, pending: None, folders: BTreeSet::new(), digests: BTreeMap::new(), results: None })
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

    /// Compares the files with how they were at the last look.
    pub fn look(&mut self, project: &Project) -> Result<Option<Change>> {
        let (own, waivers) = ([project.config.path.clone(), project.mutations_path()], project.waivers_path());
        let files: BTreeSet<_> = Basis::watched(project)?.into_iter().chain(own).chain([waivers.clone()]).collect();
        let inside = |folder: &&Path| folder.starts_with(&project.config.root);
        let folders = files
            .iter()
            .filter_map(|file| file.parent())
            .flat_map(|folder| folder.ancestors().skip(1).take_while(inside).chain([folder]));
        // A link to a file elsewhere is saved there.
        let linked = files.iter().filter_map(|file| Some(file.canonicalize().ok()?.parent()?.to_owned()));
        self.follow(folders.map(Path::to_owned).chain(linked).chain([project.results.path.clone()]).collect());

        let digests: BTreeMap<_, _> =
            files.into_iter().map(|file| (digest_of(&file), file)).map(|(digest, file)| (file, digest)).collect();
        let before = std::mem::replace(&mut self.digests, digests);
        let differs = |file: &&PathBuf| {
            let now = self.digests.get(*file).copied().unwrap_or_else(|| digest_of(file));
            before.get(*file).copied().flatten() != now
        };
        let changed: Vec<_> = self.digests.keys().chain(before.keys()).filter(differs).collect();
        let stored = crate::store::Database::modified(&project.results.path);
        let results_changed = std::mem::replace(&mut self.results, stored) != stored;
        Ok(match changed.as_slice() {
            [] => results_changed.then_some(Change::Results),
            changed if changed.iter().all(|file| **file == waivers) => Some(Change::Waivers),
            _ => Some(Change::Inputs),
        })
    }

    /// Takes a file that we have written ourselves as it now is.
    pub fn accept(&mut self, file: PathBuf) {
        let digest = digest_of(&file);
        self.digests.insert(file, digest);
    }

    /// Starts to follow the files that a baseline has shown to matter, without taking them for changes.
    pub fn learn(&mut self, project: &Project) -> Result<()> {
        for file in Basis::watched(project)?.into_iter().filter(|file| !crate::verilog::is_source(file)) {
            self.digests.entry(file).or_insert_with_key(|file| digest_of(file));
        }
        self.pending.get_or_insert_with(Instant::now);
        Ok(())
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.digests.keys()
    }

    fn follow(&mut self, folders: BTreeSet<PathBuf>) {
        // A folder may be missing for now, or may have been made again since it was last watched.
        self.folders.difference(&folders).for_each(|folder| _ = self.system.unwatch(folder));
        folders.iter().for_each(|folder| _ = self.system.watch(folder, RecursiveMode::NonRecursive));
        self.folders = folders;
    }
}
