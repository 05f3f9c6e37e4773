//! What one test's outcomes depend on: the config, the seeds, the simulators, the files that it reads, and variables.
//!
//! Watching the baseline shows which files those are. So a note, a report, another test or the products of the user's own
//! run can come and go without making any outcome stale. `results/stale.rs` compares inputs with the project.

mod file_kinds;
mod project_files;
mod seeds;
mod surroundings;
mod test_facts;
pub mod variables;

use std::collections::{BTreeMap, HashMap};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path};

pub use project_files::{design_files, source_named_in_log, watched_files};
pub use seeds::Seeds;
use serde::{Deserialize, Serialize};
pub use surroundings::{Disk, Doubt, Surroundings};
pub use test_facts::{Case, TestFacts};
use walkdir::{DirEntry, WalkDir};

use super::Project;
use crate::campaign::sandbox::{Footprint, ItemKind, Snapshot};
use crate::config::{Build, OutputPatterns, TestFlow};
use crate::mutant::{Digest, Step};
use crate::tools::{Simulator, simulators, version_of};

/// This number rises when a release judges by better rules, so that its first run judges the stored verdicts again.
const RULES: u32 = 2;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inputs {
    /// This is `None` for the inputs of all tests together, as an earlier release stored them.
    #[serde(default)]
    pub test: Option<TestFacts>,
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
    /// These are the builds that the test needs, and then its own step.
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
    /// This covers the kinds of line that the test printed, if it always prints the same.
    #[serde(default)]
    printed: Option<Digest>,
}

/// What a baseline has shown of one test and of the steps that it needs, from which its inputs follow.
pub struct Findings {
    pub test: TestFacts,
    pub footprint: Footprint,
    pub steps: Vec<Step>,
    pub builds: Vec<Build>,
    /// This has the name and the arguments of each simulation, on one line.
    pub simulations: Vec<String>,
    pub printed: Option<Digest>,
}

/// Works out the inputs of each test of one baseline, and reads a file that several of them share only once.
pub struct InputsReader<'r> {
    project: &'r Project,
    snapshot: &'r Snapshot,
    /// This is the footprint of all the tests.
    whole: &'r Footprint,
    simulators: Vec<(Simulator, Option<String>)>,
    is_guess: bool,
    disk: Disk<'r>,
    digests: HashMap<String, Option<Digest>>,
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

impl<'r> InputsReader<'r> {
    /// `project` has to have seen what this baseline observed. The tests were seen to use these `seen` simulators.
    pub async fn new(project: &'r Project, snapshot: &'r Snapshot, whole: &'r Footprint, seen: &[Simulator]) -> Self {
        let (is_guess, mut versions) = (seen.is_empty(), Vec::new());
        for &simulator in simulators().iter().filter(|simulator| is_guess || seen.contains(simulator)) {
            versions.push((simulator, version_of(&simulator.tool).await));
        }
        let disk = Disk::of(project, &snapshot.plan);
        Self { project, snapshot, whole, simulators: versions, is_guess, disk, digests: HashMap::new() }
    }

    fn files(&mut self, footprint: &Footprint) -> BTreeMap<String, Digest> {
        let (config, snapshot) = (&self.project.config, self.snapshot);
        let is_shared = |name: &Path| {
            let mut items = snapshot.plan.items.iter();
            !footprint.is_observed
                && items.any(|item| item.kind == ItemKind::Shared { tracked: true } && item.path == name)
        };
        // A file outside that the tests write has no earlier content to go by.
        let is_written = |name: &Path| self.whole.files.get(name).is_some_and(|used| used.is_changed());
        let read =
            footprint.files.iter().filter(|(name, used)| used.is_read() && (name.is_relative() || !is_written(name)));
        let listed =
            if matches!(config.flow, TestFlow::Simulator { .. }) { config.compile_order() } else { Vec::new() };
        let digest = |name: &Path| {
            (config.root.join(name).is_file() || is_shared(name)).then_some(())?;
            digest_of_input(&snapshot.folder, name).or_else(|| digest_of_input(&config.root, name))
        };
        let paths = read.map(|(name, _)| name.as_path()).chain(listed.iter().map(Path::new));
        let known = paths.map(|path| (name(path), *self.digests.entry(name(path)).or_insert_with(|| digest(path))));
        known.filter_map(|(name, digest)| Some((name, digest?))).collect()
    }

    pub fn inputs(&mut self, findings: Findings) -> Inputs {
        let Findings { test, footprint, steps, builds, mut simulations, printed } = findings;
        let (files, project, config) = (self.files(&footprint), self.project, &self.project.config);
        let links = self.snapshot.plan.items.iter().filter(|item| matches!(item.kind, ItemKind::Link(_)));
        let links = links.filter_map(|item| Some((name(&item.path), link_target(project, &item.path)?)));
        let links = links.filter(|(_, end)| files.keys().any(|file| Path::new(file).starts_with(end))).collect();
        simulations.sort();
        Inputs {
            test: Some(test),
            config: config.digest,
            variables: variables::mentioned(project, &steps, files.keys()),
            files,
            links,
            simulators: self.simulators.clone(),
            seeds: Seeds::of(project),
            is_guess: self.is_guess,
            version: Some(env!("CARGO_PKG_VERSION").to_owned()),
            steps,
            rules: RULES,
            printed,
            surroundings: Surroundings::of(&mut self.disk, self.snapshot, &footprint, self.whole),
            patterns: Some((config.running_digest, config.patterns.for_output())),
            builds,
            simulations: simulations.iter().fold(Digest::default(), Digest::and),
        }
    }
}

impl Inputs {
    /// Returns the key of the test that these are the inputs of.
    pub fn key(&self) -> Option<Digest> {
        Some(self.test.as_ref()?.key)
    }

    pub fn cases(&self) -> &[Case] {
        self.test.as_ref().map_or(&[], |test| &test.cases)
    }

    /// Whether the settings that can change a verdict are those of `project`.
    pub fn has_config_of(&self, project: &Project) -> bool {
        self.config == if self.test.is_some() { project.config.digest } else { project.config.digest_with_tests }
    }

    /// Whether both are of one test, which needs the same others and reads the same files.
    pub fn reads_the_same_as(&self, other: &Self) -> bool {
        let needs = |inputs: &Self| inputs.test.as_ref().map(|test| (test.key, test.needs.clone()));
        needs(self) == needs(other) && self.files == other.files
    }

    /// Whether one id can stand for both, since they differ only in when the test ran and how long it took.
    pub fn is_same_version_as(&self, other: &Self) -> bool {
        let names = |inputs: &Self| Vec::from_iter(inputs.cases().iter().map(|case| case.name.clone()));
        self.reads_the_same_as(other)
            && (self.config, self.rules, &self.variables) == (other.config, other.rules, &other.variables)
            && (&self.seeds, &self.simulators, &self.links) == (&other.seeds, &other.simulators, &other.links)
            && names(self) == names(other)
    }

    /// Returns a digest of what the test reads and runs. Two baselines that agree in it give the same outcomes.
    pub fn work(&self) -> Digest {
        let files = self.files.iter().fold(self.simulations, |all, (name, digest)| all.and(name).and_digest(*digest));
        let defines =
            self.builds.iter().flat_map(|build| build.arguments.defines.iter().chain(&build.arguments.parameters));
        self.steps.iter().map(|step| &step.command).chain(defines).fold(files, Digest::and)
    }

    /// Whether the `fresh` baseline has shown that the changes in the surroundings make no difference.
    pub fn has_same_run_as(&self, fresh: &Self, project: &Project) -> bool {
        let prints_the_same = self.printed.zip(fresh.printed).is_none_or(|(then, now)| then == now);
        self.reads_the_same_as(fresh)
            && self.work() == fresh.work()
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
