//! Notices when the content of one of the project's files has changed.
//!
//! It watches folders rather than files, since editors save by renaming, and compares contents
//! rather than trusting events, so that a `touch` or a simulator's output starts no run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::folder_watcher::FolderWatcher;
use crate::campaign::{Project, digest_of, watched_files};
use crate::mutant::Digest;

/// What a check of the files has found. If several kinds of file changed, the first variant that applies is reported.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileChange {
    /// The design, the tests, the config or the mutants have changed.
    Inputs,
    Waivers,
    /// Another bitmoth may have stored verdicts.
    Results,
}

pub struct ProjectWatcher {
    pub folder_watcher: FolderWatcher,
    digests: BTreeMap<PathBuf, Option<Digest>>,
    results: Option<std::time::SystemTime>,
}

impl ProjectWatcher {
    pub fn new(project: &Project) -> Result<Self> {
        let mut watcher = Self { folder_watcher: FolderWatcher::new()?, digests: BTreeMap::new(), results: None };
        watcher.check(project)?;
        Ok(watcher)
    }

    /// Compares the files with their state at the last check, and updates the set of watched folders.
    pub fn check(&mut self, project: &Project) -> Result<Option<FileChange>> {
        let (own, waivers) = ([project.config.path.clone(), project.mutations_path()], project.waivers_path());
        let files: BTreeSet<_> = watched_files(project)?.into_iter().chain(own).chain([waivers.clone()]).collect();
        let inside = |folder: &&Path| folder.starts_with(&project.config.root);
        let parents = files.iter().filter_map(|file| file.parent());
        let folders = parents.flat_map(|folder| folder.ancestors().skip(1).take_while(inside).chain([folder]));
        // Saving through a symbolic link changes the folder of its target, so that folder is watched too.
        let targets: Vec<_> = files.iter().filter_map(|file| file.canonicalize().ok()).collect();
        let linked = targets.iter().filter_map(|file| file.parent().map(Path::to_owned));
        self.folder_watcher.never_ignore(files.iter().chain(&targets));
        self.folder_watcher
            .follow(folders.map(Path::to_owned).chain(linked).chain([project.results.path.clone()]).collect());

        let digests = files.iter().map(|file| (file.clone(), digest_of(file))).collect();
        let before = std::mem::replace(&mut self.digests, digests);
        let differs = |file: &&PathBuf| {
            let now = self.digests.get(*file).copied().unwrap_or_else(|| digest_of(file));
            before.get(*file).copied().flatten() != now
        };
        let changed: Vec<_> = self.digests.keys().chain(before.keys()).filter(differs).collect();
        let stored = crate::store::Database::modified(&project.results.path);
        let results_changed = std::mem::replace(&mut self.results, stored) != stored;
        Ok(match changed.as_slice() {
            [] => results_changed.then_some(FileChange::Results),
            changed if changed.iter().all(|file| **file == waivers) => Some(FileChange::Waivers),
            _ => Some(FileChange::Inputs),
        })
    }

    /// Records the content of a file that we have written ourselves, so that it does not count as a change.
    pub fn record_own_write(&mut self, file: PathBuf) {
        self.digests.insert(file.clone(), digest_of(&file));
    }

    /// Starts to watch the inputs that the baseline has revealed, without counting them as changes.
    pub fn add_new_inputs(&mut self, project: &Project) -> Result<()> {
        for file in watched_files(project)?.into_iter().filter(|file| !crate::verilog::is_source(file)) {
            self.digests.entry(file).or_insert_with_key(|file| digest_of(file));
        }
        self.folder_watcher.trigger();
        Ok(())
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.digests.keys()
    }
}
