//! What an outcome depends on: the config, the seeds, the simulators, the files that the tests read, and variables.
//!
//! Watching the baseline shows which files those are. So a note, a report or the products of the user's own test run can
//! come and go without making any verdict stale. `results/stale.rs` compares inputs with the project.

mod file_kinds;
mod project_files;
mod seeds;
mod surroundings;
mod variables;

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path};

pub use project_files::{design_files, source_named_in_log, watched_files};
pub use seeds::Seeds;
use serde::{Deserialize, Serialize};
pub use surroundings::{Doubt, Surroundings};
use walkdir::{DirEntry, WalkDir};

use super::Project;
use crate::campaign::sandbox::{Footprint, ItemKind, Snapshot};
use crate::config::{Build, OutputPatterns, TestFlow};
use crate::mutant::{Digest, Step};
use crate::tools::{Simulator, simulators, version_of};

/// This number rises when a release judges by better rules, so that its first run judges the stored verdicts again.
const RULES: u32 = 1;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inputs {
    /// The digest covers every setting that can change a verdict.
    pub config: Digest,
    /// Files are named from the design root, and those outside it by their absolute paths.
    #[serde(rename = "inputs")]
    pub files: BTreeMap<String, Digest>,
    /// An input may have been read through one of these links. Each has the place that it leads to.
    #[serde(default)]
    pub links: BTreeMap<String, String>,
    /// Each simulator has its version, unless it was not installed.
    pub simulators: Vec<(Simulator, Option<String>)>,
    pub seeds: Seeds,
    /// The baseline showed no simulator that bitmoth knows, so `simulators` lists those that it might have used.
    #[serde(default)]
    pub is_guess: bool,
    /// This is bitmoth's own version.
    #[serde(default)]
    pub version: Option<String>,
    #[serde(default)]
    pub steps: Vec<Step>,
    #[serde(default)]
    rules: u32,
    #[serde(default)]
    pub surroundings: Surroundings,
    /// Each variable of the environment that the tests may read has a digest of its value.
    #[serde(default)]
    variables: BTreeMap<String, Digest>,
    /// These are the config's patterns for the output, after the digest of its other settings.
    #[serde(default)]
    pub patterns: Option<(Digest, OutputPatterns)>,
    #[serde(default)]
    pub builds: Vec<Build>,
    /// This covers the arguments of each simulation.
    #[serde(default)]
    simulations: Digest,
    /// This covers the kinds of line that the baseline printed, if it always prints the same.
    #[serde(default)]
    printed: Option<Digest>,
}

/// What a baseline has shown, from which its inputs follow.
#[derive(Clone)]
pub struct Findings<'f> {
    pub snapshot: &'f Snapshot,
    pub footprint: &'f Footprint,
    pub steps: &'f [Step],
    pub simulators: Vec<Simulator>,
    /// This has the name and the arguments of each simulation, on one line.
    pub simulations: Vec<String>,
    pub printed: Option<Digest>,
    /// bitmoth looks for tests in this folder, which is named from the design root.
    pub saved_tests: &'f Path,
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

/// Returns the digest of the input `name` as it lies in `folder`, which is the design root or a copy of it.
pub fn digest_of_input(folder: &Path, name: &Path) -> Option<Digest> {
    if is_inside(name) { digest_of(&folder.join(name)) } else { surroundings::fingerprint(name) }
}

pub fn is_inside(name: &Path) -> bool {
    name.components().all(|part| matches!(part, Component::Normal(_)))
}

impl Inputs {
    /// `project` has to have seen what this baseline observed.
    pub async fn of(project: &Project, findings: Findings<'_>) -> Self {
        let (config, Findings { snapshot, footprint, steps, mut simulations, saved_tests, .. }) =
            (&project.config, findings.clone());
        let is_shared = |name: &Path| {
            let mut items = snapshot.plan.items.iter();
            !footprint.is_observed
                && items.any(|item| item.kind == ItemKind::Shared { tracked: true } && item.path == name)
        };
        // A file outside that the tests write has no earlier content to go by.
        let read =
            footprint.files.iter().filter(|(name, used)| used.is_read() && (name.is_relative() || !used.is_changed()));
        let read =
            read.map(|(name, _)| name.as_path()).filter(|name| config.root.join(name).is_file() || is_shared(name));
        let listed =
            if matches!(config.flow, TestFlow::Simulator { .. }) { config.compile_order() } else { Vec::new() };
        let digest = |name| digest_of_input(&snapshot.folder, name).or_else(|| digest_of_input(&config.root, name));
        let files: BTreeMap<_, _> =
            read.chain(listed.iter().map(Path::new)).filter_map(|path| Some((name(path), digest(path)?))).collect();

        let links = snapshot.plan.items.iter().filter(|item| matches!(item.kind, ItemKind::Link(_)));
        let links = links.filter_map(|item| Some((name(&item.path), link_target(project, &item.path)?)));
        let links = links.filter(|(_, end)| files.keys().any(|file| Path::new(file).starts_with(end))).collect();

        let (is_guess, mut versions) = (findings.simulators.is_empty(), Vec::new());
        for &simulator in simulators().iter().filter(|simulator| is_guess || findings.simulators.contains(simulator)) {
            versions.push((simulator, version_of(&simulator.tool).await));
        }
        simulations.sort();
        Self {
            config: config.digest,
            variables: variables::mentioned(project, steps, files.keys()),
            files,
            links,
            simulators: versions,
            seeds: Seeds::of(project),
            is_guess,
            version: Some(env!("CARGO_PKG_VERSION").to_owned()),
            steps: steps.to_vec(),
            rules: RULES,
            printed: findings.printed,
            surroundings: Surroundings::of(project, snapshot, footprint, saved_tests),
            patterns: Some((config.running_digest, config.patterns.for_output())),
            builds: project.observed.builds.clone(),
            simulations: simulations.iter().fold(Digest::default(), Digest::and),
        }
    }

    /// Returns a digest of what the tests read and run. Two baselines that agree in it give the same verdicts.
    pub fn work(&self) -> Digest {
        let files = self.files.iter().fold(self.simulations, |all, (name, digest)| all.and(name).and_digest(*digest));
        let defines =
            self.builds.iter().flat_map(|build| build.arguments.defines.iter().chain(&build.arguments.parameters));
        self.steps.iter().map(|step| &step.command).chain(defines).fold(files, Digest::and)
    }

    /// Whether the `fresh` baseline has shown that the changes in the surroundings make no difference.
    pub fn has_same_run_as(&self, fresh: &Self, project: &Project) -> bool {
        let prints_the_same = self.printed.zip(fresh.printed).is_none_or(|(then, now)| then == now);
        self.work() == fresh.work()
            && prints_the_same
            && !self.surroundings.has_other_answer_than(&fresh.surroundings, &project.config.root)
    }

    pub fn has_older_rules(&self) -> bool {
        self.rules < RULES
    }

    /// Returns the files outside the design that this machine lacks.
    pub fn files_not_here(&self) -> impl Iterator<Item = &String> {
        self.files.keys().filter(|name| !is_inside(Path::new(name)) && !Path::new(name).is_file())
    }

    /// Finds a variable that the tests may read, and that has been set, changed or unset since.
    pub fn changed_variable(&self, project: &Project) -> Option<String> {
        let now = variables::mentioned(project, &self.steps, self.files.keys());
        now.keys().chain(self.variables.keys()).find(|name| now.get(*name) != self.variables.get(*name)).cloned()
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
