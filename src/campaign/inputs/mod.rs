//! What an outcome depends on: the config, the seeds, the simulators, and the files that the tests use.
//!
//! The baseline shows which files are read. So a note, a report or the products of the user's own test run can come
//! and go in the project without making any verdict stale. `results/stale.rs` compares inputs with the project.

mod file_kinds;
mod project_files;
mod seeds;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use file_kinds::{IMAGES, NEVER_INPUTS, is_code, is_input_outside, kind_of, looks_like_input};
pub use project_files::{design_files, source_named_in_log, watched_files};
pub use seeds::Seeds;
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::Project;
use super::sandbox::Footprint;
use crate::campaign::sandbox::{CopyPlan, ItemKind, PlannedItem, Snapshot};
use crate::mutant::{Digest, Step};
use crate::tools::{Simulator, simulators, version_of};
use crate::verilog::{self, has_extension};

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inputs {
    /// The digest covers every setting that can change a verdict.
    pub config: Digest,
    /// Files are named from the design root, and those outside it by their absolute paths.
    #[serde(rename = "inputs")]
    pub files: BTreeMap<String, Digest>,
    /// These files and folders look like inputs, but are known to be unread or to be made by the commands.
    irrelevant: BTreeSet<String>,
    /// An input may have been read through one of these links. Each has the place that it leads to.
    #[serde(default)]
    pub links: BTreeMap<String, String>,
    /// Each simulator has its version, unless it was not installed.
    pub simulators: Vec<(Simulator, Option<String>)>,
    pub seeds: Seeds,
    /// The baseline's log names no simulator, so `simulators` lists those that it might have used.
    #[serde(default)]
    pub is_guess: bool,
    /// This is bitmoth's own version.
    #[serde(default)]
    pub version: Option<String>,
    #[serde(default)]
    pub steps: Vec<Step>,
}

/// Returns the place that `link` leads to, if that lies in the design root.
pub fn link_target(project: &Project, link: &Path) -> Option<String> {
    project.config.name_of(&project.config.root.join(link).canonicalize().ok()?)
}

fn name(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// Returns the digest of a file's content. For a linked folder, which may be large, it covers names, sizes and times.
pub fn digest_of(path: &Path) -> Option<Digest> {
    if !path.is_dir() {
        return std::fs::read(path).ok().map(Digest::of);
    }
    let counts =
        |entry: &DirEntry| entry.depth() == 0 || entry.file_name() != ".git" && entry.file_name() != "__pycache__";
    let mut digest = Digest::default();
    for entry in WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(counts).flatten() {
        if let Some(file) = entry.path().symlink_metadata().ok().filter(|metadata| !metadata.is_dir()) {
            let numbers = [file.len(), file.mtime() as u64, file.mtime_nsec() as u64];
            digest = numbers.into_iter().fold(digest.and(entry.file_name().as_encoded_bytes()), Digest::and_number);
        }
    }
    Some(digest)
}

impl Inputs {
    /// Returns the inputs of a baseline that left `footprint` and `log`, and that named the files `outside` the root.
    pub async fn of(
        project: &Project,
        snapshot: &Snapshot,
        footprint: &Footprint,
        outside: &[PathBuf],
        steps: &[Step],
        log: &str,
    ) -> Self {
        let is_product = |path: &Path| footprint.written.contains(path) && !verilog::is_source(path);
        // Where a test reads a prebuilt file, such as firmware, `make` may check its sources without reading them.
        let reads_prebuilt_files = footprint.read.iter().flatten().any(|path| !is_code(path) && !is_product(path));
        let (mut files, mut irrelevant) = (BTreeMap::new(), BTreeSet::new());
        for PlannedItem { path, kind } in &snapshot.plan.items {
            let is_input = match (kind, &footprint.read) {
                (ItemKind::File, _) if is_product(path) => false,
                (ItemKind::File, Some(read)) => {
                    read.contains(path) || reads_prebuilt_files && is_code(path) && !verilog::is_source(path)
                }
                (ItemKind::File, None) => {
                    !has_extension(path, NEVER_INPUTS) && project.config.root.join(path) != project.config.path
                }
                (ItemKind::Shared { tracked }, _) => *tracked,
                (ItemKind::Link(_), _) => is_code(path),
                (ItemKind::Folder, _) => continue,
            };
            let folder = if *kind == ItemKind::File { &snapshot.folder } else { &project.config.root };
            match is_input.then(|| digest_of(&folder.join(path))).flatten() {
                Some(digest) => _ = files.insert(name(path), digest),
                None => _ = irrelevant.insert(name(path)),
            }
        }
        let outside = outside.iter().filter(|path| is_input_outside(path));
        files.extend(outside.filter_map(|path| Some((name(path), digest_of(path)?))));

        let products = footprint.written.iter().filter(|path| is_product(path) && !has_extension(path, IMAGES));
        irrelevant.extend(products.map(|path| name(path)));
        let kinds = kinds_among(&files, project);
        irrelevant.retain(|path| looks_like_input(Path::new(path), &kinds));
        irrelevant.extend(footprint.made_folders.iter().map(|path| name(path)));

        let links = snapshot.plan.items.iter().filter(|item| matches!(item.kind, ItemKind::Link(_)));
        let links = links.filter_map(|item| Some((name(&item.path), link_target(project, &item.path)?)));
        let links = links.filter(|(_, end)| files.keys().any(|file| Path::new(file).starts_with(end))).collect();

        let is_named = |simulator: Simulator| simulator.names_in_logs.iter().any(|name| log.contains(name));
        let (is_guess, mut used) = (!simulators().iter().copied().any(is_named), Vec::new());
        for &simulator in simulators().iter().filter(|simulator| is_guess || is_named(simulator)) {
            used.push((simulator, version_of(&simulator.tool).await));
        }
        let (config, seeds) = (project.config.digest, Seeds::of(&project.config));
        let (version, steps) = (Some(env!("CARGO_PKG_VERSION").to_owned()), steps.to_vec());
        Self { config, files, irrelevant, links, simulators: used, seeds, is_guess, version, steps }
    }

    /// Returns the files in `plan` that the baseline never saw, and that a wildcard in the build may pick up.
    pub fn new_files<'s>(&self, project: &Project, plan: &'s CopyPlan) -> impl Iterator<Item = &'s Path> {
        let kinds = kinds_among(&self.files, project);
        let is_known = |path: &Path| {
            self.files.contains_key(&name(path)) || path.ancestors().any(|above| self.irrelevant.contains(&name(above)))
        };
        plan.files().filter(move |path| looks_like_input(path, &kinds) && !is_known(path))
    }

    /// Drops the files outside the design that this machine lacks, such as another machine's cocotb, and returns them.
    pub fn forget_files_not_here(&mut self) -> Vec<String> {
        let is_inside = |path: &Path| path.components().all(|part| matches!(part, Component::Normal(_)));
        let is_here = |path: &Path| is_inside(path) || path.is_absolute() && is_input_outside(path);
        self.files.extract_if(.., |path, _| !is_here(Path::new(path))).map(|(path, _)| path).collect()
    }

    /// Finds a seed or a simulator's version in which the two differ. Returns it as it is here, and then in `other`.
    pub fn other_conditions_than(&self, other: &Self) -> Option<(String, String)> {
        let versions = |(simulator, ours): &(Simulator, Option<String>)| {
            let (_, theirs) = other.simulators.iter().find(|(same, _)| same == simulator)?;
            ours.clone().zip(theirs.clone()).filter(|(ours, theirs)| ours != theirs)
        };
        self.seeds.difference(&other.seeds).or_else(|| self.simulators.iter().find_map(versions))
    }
}

/// Returns the folder and extension of each of the `files`. Reports land in the config's folder, so it does not count.
fn kinds_among(files: &BTreeMap<String, Digest>, project: &Project) -> HashSet<PathBuf> {
    let is_elsewhere = |path: &&Path| project.config.root.join(path).parent() != Some(&project.config.folder);
    files.keys().map(Path::new).filter(is_elsewhere).map(kind_of).collect()
}
