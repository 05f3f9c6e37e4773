//! Keeps logs in the results folder as Firefly lays it out: `ids.json`, and a folder for each mutant.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};
use serde::Serialize;

use super::atomic;
use super::mutations::MutationEntry;
use crate::mutant::{LogParts, Mutant, MutantId};

/// This file holds what the commands printed.
const CONSOLE: &str = "bitmoth.log";
/// A diagnosis keeps its waveforms and its testbench in this file, which is no log.
pub const ATTACHMENTS: &str = ".evidence.json";
/// The files of formal tasks that are no logs lie in a folder of this name.
pub const TASK_FILES: &str = ".formal";
const MAX_BYTES: usize = 4 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum LogOwner {
    Baseline,
    Mutant(MutantId),
}

/// Holds what one run printed, and the log files that it wrote.
#[derive(Debug, Clone, Default)]
pub struct Logs {
    pub console: Vec<u8>,
    pub files: Vec<(PathBuf, Vec<u8>)>,
}

impl Logs {
    /// Returns the `parts` of one step alone. What these logs lack is left out.
    pub fn of_step(&self, parts: &LogParts) -> Self {
        let files = self.files.iter().filter(|(name, _)| parts.files.iter().any(|(own, _)| own == name));
        Self {
            console: self.console.get(parts.block.clone()).unwrap_or_default().to_vec(),
            files: files.cloned().collect(),
        }
    }

    /// Adds the logs of one `step`, and moves its `parts` to where they now lie.
    pub fn add_step(&mut self, step: Self, parts: &mut LogParts) {
        let (old, new) = (parts.block.start, self.console.len());
        for range in [&mut parts.block, &mut parts.console] {
            *range = (range.start + new).saturating_sub(old)..(range.end + new).saturating_sub(old);
        }
        self.console.extend(step.console);
        self.files.extend(step.files);
    }

    /// Returns the files that a person would read.
    pub fn readable_files(&self) -> impl Iterator<Item = &(PathBuf, Vec<u8>)> {
        self.files.iter().filter(|(name, _)| !name.iter().any(|part| part == TASK_FILES))
    }

    /// Returns the console's output and all log files as one text.
    pub fn joined(&self) -> Vec<u8> {
        let mut text = self.console.clone();
        for (name, content) in self.readable_files() {
            text.extend(format!("--- {} ---\n", name.display()).bytes());
            text.extend_from_slice(content);
        }
        text
    }
}

pub fn folder(results: &Path, owner: LogOwner) -> PathBuf {
    match owner {
        // Scripts written for Firefly take every visible folder here for a mutant's.
        LogOwner::Baseline => results.join(".baseline"),
        LogOwner::Mutant(id) => results.join(id.to_string()),
    }
}

pub fn write(results: &Path, owner: LogOwner, logs: &Logs) -> Result<()> {
    let folder = folder(results, owner);
    let attempt = || {
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        let files = logs.files.iter().map(|(name, content)| (name.as_path(), content));
        for (name, content) in files.chain([(Path::new(CONSOLE), &logs.console)]) {
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap_or(&folder))?;
            fs::write(path, content)?;
        }
        std::io::Result::Ok(())
    };
    attempt().with_context(|| format!("cannot write the logs in {}", folder.display()))
}

/// Replaces the owner's folder in `results` with the one in the results folder `from`, which may hold anything:
/// only plain files and folders are taken, and no link is followed.
pub fn copy(from: &Path, results: &Path, owner: LogOwner) -> Result<()> {
    let (source, target) = (folder(from, owner), folder(results, owner));
    let attempt = || {
        let has_logs = source.symlink_metadata().is_ok_and(|found| found.is_dir());
        if has_logs && copy_tree(&source, &target).is_ok() {
            return Ok(());
        }
        match fs::remove_dir_all(&target) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ if has_logs => copy_tree(&source, &target),
            _ => Ok(()),
        }
    };
    attempt().with_context(|| format!("cannot copy the logs from {} to {}", source.display(), target.display()))
}

/// Within one file system, files are shared by hard links. That is safe, since logs are replaced and never rewritten.
fn copy_tree(source: &Path, target: &Path) -> io::Result<()> {
    fs::create_dir(target)?;
    for entry in fs::read_dir(source)? {
        let entry = entry?;
        let (kind, copy) = (entry.file_type()?, target.join(entry.file_name()));
        if kind.is_dir() {
            copy_tree(&entry.path(), &copy)?;
        } else if kind.is_file() && fs::hard_link(entry.path(), &copy).is_err() {
            io::copy(&mut fs::File::open(entry.path())?, &mut fs::File::create_new(copy)?)?;
        }
    }
    Ok(())
}

/// Returns `None` if the owner has not run.
pub fn read(results: &Path, owner: LogOwner) -> Option<Logs> {
    let folder = folder(results, owner);
    let console = fs::read(folder.join(CONSOLE)).ok()?;
    let others = walkdir::WalkDir::new(&folder).sort_by_file_name().into_iter().flatten();
    let files = others
        .filter(|entry| entry.file_name() != CONSOLE && entry.file_name() != ATTACHMENTS)
        .filter_map(|entry| Some((entry.path().strip_prefix(&folder).ok()?.to_owned(), fs::read(entry.path()).ok()?)));
    Some(Logs { console, files: files.collect() })
}

/// Returns `content`, or only its start and its end if it is too long to keep.
pub fn shortened(content: &[u8]) -> Cow<'_, [u8]> {
    if content.len() <= MAX_BYTES {
        return Cow::Borrowed(content);
    }
    let gap = format!("\n[bitmoth left out {} bytes here]\n", content.len() - MAX_BYTES);
    Cow::Owned([&content[..MAX_BYTES / 2], gap.as_bytes(), &content[content.len() - MAX_BYTES / 2..]].concat())
}

/// Writes `ids.json` for those of `mutants` that have a folder.
pub fn write_index<'m>(results: &Path, mutants: impl Iterator<Item = &'m Mutant>) -> Result<()> {
    #[derive(Serialize)]
    struct Described<'m> {
        target_file: &'m str,
        #[serde(flatten)]
        mutation: MutationEntry<'m>,
    }
    let listing = fs::read_dir(results).with_context(|| format!("cannot read {}", results.display()))?;
    let folders: HashSet<MutantId> =
        listing.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    let judged = mutants.filter(|mutant| folders.contains(&mutant.id));
    let entries = judged.map(|mutant| {
        (mutant.id, Described { target_file: mutant.source.file_name(), mutation: MutationEntry::firefly(mutant) })
    });
    let index: indexmap::IndexMap<_, _> = entries.collect();
    atomic::write(&results.join("ids.json"), |out| Ok(serde_json::to_writer_pretty(out, &index)?))
}
