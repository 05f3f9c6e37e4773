//! What a verdict rests on: the config, and the files that the tests use.
//!
//! The baseline shows which files are read. So a note, a report or the products of the user's own
//! test run can come and go in the project without making any verdict pending.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Project;
use super::exec::steps::{Seeds, Step};
use super::results::measurement::Conditions;
use super::sandbox::Footprint;
use crate::campaign::sandbox::{ItemKind, Snapshot, Survey};
use crate::mutant::Digest;
use crate::store::{Database, InputsId};
use crate::tools::{Simulator, simulators, version_of};
use crate::verilog::{self, has_extension};

/// Besides Verilog: what builds and tests are written in.
const SOURCES: &[&str] = &[
    "c", "cc", "cpp", "h", "hpp", "s", "asm", "ld", "lds", "rs", "py", "sh", "pl", "tcl", "do", "mk", "f", "core",
    "vlt", "vhd", "vhdl",
];
/// Memory images, which a test may read and a build may write.
const IMAGES: &[&str] = &["hex", "mem", "vmem"];
/// What else is an input if the commands name it outside the design.
const DATA: &[&str] =
    &["txt", "dat", "csv", "bin", "elf", "json", "yaml", "yml", "cfg", "vec", "gold", "ref", "exp", "mif", "coe"];
/// What is taken for no input even where reads cannot be seen.
const NEVER_INPUTS: &[&str] = &["log", "vcd", "fst", "md", "rst", "pdf", "png", "html", "swp", "patch", "diff"];

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inputs {
    config: Digest,
    /// By path from the design root; a file outside it has its absolute path.
    inputs: BTreeMap<String, Digest>,
    /// Files that look like inputs and folders, known to be unread or to be made by the commands.
    irrelevant: BTreeSet<String>,
    /// The links through which an input may have been read, each with what it leads to.
    #[serde(default)]
    links: BTreeMap<String, String>,
    simulators: Vec<(Simulator, Option<String>)>,
    seeds: Seeds,
    /// The baseline's log names no simulator, so `simulators` lists those that it might have used.
    #[serde(default)]
    is_guess: bool,
    /// bitmoth's own.
    #[serde(default)]
    version: Option<String>,
    #[serde(default)]
    steps: Vec<Step>,
}

fn is_source(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    !name.starts_with('.')
        && (verilog::is_source(path)
            || has_extension(path, SOURCES)
            || name.trim_start_matches("gnu").starts_with("makefile") && !name.ends_with('~'))
}

fn is_input_outside(path: &Path) -> bool {
    let is_data = has_extension(path, IMAGES) || has_extension(path, DATA);
    path.metadata().is_ok_and(|file| file.is_file() && (is_source(path) || is_data && file.len() < 64 << 20))
}

/// What the `link` leads to, if that lies in the design root.
fn destination(project: &Project, link: &Path) -> Option<String> {
    project.config.name_of(&project.config.root.join(link).canonicalize().ok()?)
}

fn name(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// A file's content; for a linked folder, which may be large, the names, sizes and times in it.
pub fn digest_of(path: &Path) -> Option<Digest> {
    if !path.is_dir() {
        return std::fs::read(path).ok().map(Digest::of);
    }
    let entries = walkdir::WalkDir::new(path)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| entry.depth() == 0 || entry.file_name() != ".git" && entry.file_name() != "__pycache__");
    let files = entries
        .flatten()
        .filter_map(|entry| Some((entry.path().symlink_metadata().ok().filter(|metadata| !metadata.is_dir())?, entry)));
    Some(files.fold(Digest::default(), |digest, (metadata, entry)| {
        digest
            .and(entry.file_name().as_encoded_bytes())
            .and_number(metadata.len())
            .and_number(metadata.mtime() as u64)
            .and_number(metadata.mtime_nsec() as u64)
    }))
}

impl Inputs {
    /// The basis of a baseline that left `footprint`, and that named the files `outside` the root.
    pub async fn of(
        project: &Project,
        snapshot: &Snapshot,
        footprint: &Footprint,
        outside: &[PathBuf],
        steps: &[Step],
        log: &str,
    ) -> Self {
        let is_product = |path: &Path| footprint.written.contains(path) && !verilog::is_source(path);
        // With a ready-made product among the inputs, `make` may look at its sources without reading them.
        let reads_products = footprint.read.iter().flatten().any(|path| !is_source(path) && !is_product(path));
        let (mut inputs, mut irrelevant) = (BTreeMap::new(), BTreeSet::new());
        for item in &snapshot.survey.items {
            let path = &item.path;
            let is_input = match (&item.kind, &footprint.read) {
                (ItemKind::File, _) if is_product(path) => false,
                (ItemKind::File, Some(read)) => {
                    read.contains(path) || reads_products && is_source(path) && !verilog::is_source(path)
                }
                (ItemKind::File, None) => {
                    !has_extension(path, NEVER_INPUTS) && project.config.root.join(path) != project.config.path
                }
                (ItemKind::Shared { tracked }, _) => *tracked,
                (ItemKind::Link(_), _) => is_source(path),
                (ItemKind::Folder, _) => continue,
            };
            let copy =
                if item.kind == ItemKind::File { snapshot.folder.join(path) } else { project.config.root.join(path) };
            match is_input.then(|| digest_of(&copy)).flatten() {
                Some(digest) => _ = inputs.insert(name(path), digest),
                None => _ = irrelevant.insert(name(path)),
            }
        }
        let products = footprint.written.iter().filter(|path| is_product(path) && !has_extension(path, IMAGES));
        irrelevant.extend(products.chain(&footprint.made_folders).map(|path| name(path)));
        inputs.extend(
            outside
                .iter()
                .filter(|path| is_input_outside(path))
                .filter_map(|path| Some((name(path), digest_of(path)?))),
        );
        let links = snapshot.survey.items.iter().filter(|item| matches!(item.kind, ItemKind::Link(_)));
        let links = links.filter_map(|item| Some((name(&item.path), destination(project, &item.path)?)));
        let links = links.filter(|(_, end)| inputs.keys().any(|input| Path::new(input).starts_with(end))).collect();
        let named =
            simulators().iter().filter(|simulator| simulator.names_in_logs.iter().any(|name| log.contains(name)));
        let named: Vec<_> = named.copied().collect();
        let mut basis = Self {
            config: project.config.digest,
            inputs,
            irrelevant: BTreeSet::new(),
            links,
            simulators: Vec::new(),
            seeds: Seeds::of(&project.config),
            is_guess: named.is_empty(),
            version: Some(env!("CARGO_PKG_VERSION").to_owned()),
            steps: steps.to_vec(),
        };
        let kinds = basis.kinds_of_input(project);
        irrelevant.retain(|path| {
            looks_like_input(Path::new(path), &kinds) || footprint.made_folders.contains(Path::new(path))
        });
        basis.irrelevant = irrelevant;
        for simulator in if basis.is_guess { simulators().to_vec() } else { named } {
            basis.simulators.push((simulator, version_of(&simulator.tool).await));
        }
        basis
    }

    pub fn conditions(self) -> Conditions {
        let simulators = self.simulators.into_iter().filter_map(|(_, version)| version).collect();
        let (simulators, installed) = if self.is_guess { (Vec::new(), simulators) } else { (simulators, Vec::new()) };
        Conditions {
            bitmoth: self.version,
            simulators,
            installed,
            commands: self.steps,
            seeds: self.seeds.0.into_iter().collect(),
        }
    }

    /// Each input's folder and extension. Reports land in the config's folder, so it does not count.
    fn kinds_of_input(&self, project: &Project) -> HashSet<PathBuf> {
        let elsewhere = self
            .inputs
            .keys()
            .map(Path::new)
            .filter(|path| project.config.root.join(path).parent() != Some(&project.config.folder));
        elsewhere.map(kind_of).collect()
    }

    /// The stored bases that match the project as it is now, newest first.
    pub fn current(project: &Project, database: &Database) -> Result<Vec<InputsId>> {
        let (mut present, bases) = (ProjectFiles::of(project), database.bases::<Self>()?);
        Ok(bases.into_iter().filter(|(_, basis)| present.difference(basis).is_none()).map(|(id, _)| id).collect())
    }

    /// The files whose change may matter, by absolute path: those that the newest basis names, and any that look new.
    pub fn watched(project: &Project) -> Result<Vec<PathBuf>> {
        let config = &project.config;
        let database = Database::existing(&project.results.path)?;
        let newest = database
            .map(|database| database.bases::<Self>())
            .transpose()?
            .into_iter()
            .flatten()
            .next()
            .map(|(_, basis)| basis);
        let kinds = newest.as_ref().map(|basis| basis.kinds_of_input(project)).unwrap_or_default();
        let items = Survey::of(project, &[])
            .items
            .into_iter()
            .filter(|item| item.kind != ItemKind::Folder)
            .map(|item| item.path);
        let new = items
            .filter(|path| looks_like_input(path, &kinds) && newest.as_ref().is_none_or(|basis| !basis.knows(path)));
        let named = newest
            .iter()
            .flat_map(|basis| basis.inputs.keys())
            .chain(&config.targets)
            .chain(&config.testbenches)
            .map(PathBuf::from);
        Ok(named.chain(new).map(|path| config.root.join(path)).collect::<BTreeSet<_>>().into_iter().collect())
    }

    fn knows(&self, path: &Path) -> bool {
        self.inputs.contains_key(&name(path)) || path.ancestors().any(|above| self.irrelevant.contains(&name(above)))
    }

    /// Gives up the inputs outside the design that this machine lacks, such as another machine's cocotb, and names them.
    pub fn forget_files_not_here(&mut self) -> Vec<String> {
        let is_inside = |path: &Path| path.components().all(|part| matches!(part, Component::Normal(_)));
        let is_here = |path: &Path| is_inside(path) || path.is_absolute() && is_input_outside(path);
        self.inputs.extract_if(.., |path, _| !is_here(Path::new(path))).map(|(path, _)| path).collect()
    }

    /// How its seed differs from the one that a run here would use.
    pub fn other_seed_than(&self, project: &Project) -> Option<String> {
        let (theirs, ours) = self.seeds.difference(&Seeds::of(&project.config))?;
        Some(format!("it has {theirs}, and a run here would have {ours}"))
    }

    /// A seed or a simulator's version in which the two differ, first as this one has it.
    pub fn other_conditions_than(&self, other: &Self) -> Option<(String, String)> {
        let versions = |(simulator, ours): &(Simulator, Option<String>)| {
            let (_, theirs) = other.simulators.iter().find(|(same, _)| same == simulator)?;
            ours.clone().zip(theirs.clone()).filter(|(ours, theirs)| ours != theirs)
        };
        self.seeds.difference(&other.seeds).or_else(|| self.simulators.iter().find_map(versions))
    }
}

/// The project as it is now, read as far as it is asked about.
pub struct ProjectFiles<'p> {
    project: &'p Project,
    digests: HashMap<String, Option<Digest>>,
    survey: Option<Survey>,
}

impl<'p> ProjectFiles<'p> {
    pub fn of(project: &'p Project) -> Self {
        Self { project, digests: HashMap::new(), survey: None }
    }

    /// One way in which it is not what `basis` was.
    pub fn difference(&mut self, basis: &Inputs) -> Option<String> {
        let project = self.project;
        if basis.config != project.config.digest {
            return Some("the config differs in a setting that can change a verdict, such as `sim_seed`".to_owned());
        }
        for (path, then) in &basis.inputs {
            match *self.digests.entry(path.clone()).or_insert_with(|| digest_of(&project.config.root.join(path))) {
                Some(now) if now == *then => {}
                Some(_) => return Some(format!("{path} differs")),
                None => return Some(format!("the tests read {path}, which is not here")),
            }
        }
        let has_moved =
            |(link, then): &(&String, &String)| destination(project, Path::new(link)).as_ref() != Some(then);
        if let Some((link, then)) = basis.links.iter().find(has_moved) {
            return Some(format!("{link} no longer leads to {then}"));
        }
        // A wildcard in the user's build may pick up a file that the baseline never saw.
        let (kinds, survey) =
            (basis.kinds_of_input(project), self.survey.get_or_insert_with(|| Survey::of(project, &[])));
        let mut files = survey.items.iter().filter(|item| item.kind != ItemKind::Folder).map(|item| &item.path);
        let new = files.find(|path| looks_like_input(path, &kinds) && !basis.knows(path))?;
        Some(format!("{} is only here", new.display()))
    }
}

fn kind_of(path: &Path) -> PathBuf {
    path.with_file_name("any").with_extension(path.extension().unwrap_or_default())
}

fn looks_like_input(path: &Path, kinds: &HashSet<PathBuf>) -> bool {
    is_source(path) || has_extension(path, IMAGES) || path.extension().is_some() && kinds.contains(&kind_of(path))
}

/// Makes pending the verdicts that another version of the simulator, or another seed, gave.
/// Only a run does this: a report shows what is stored wherever it is read.
pub async fn forget_other_conditions(project: &Project) -> Result<Option<String>> {
    let Some(database) = Database::existing(&project.results.path)? else { return Ok(None) };
    let mut cause = None;
    for (id, basis) in database.bases::<Inputs>()? {
        let mut change = (basis.config == project.config.digest && basis.seeds != Seeds::of(&project.config))
            .then(|| "the seed has changed".to_owned());
        for (simulator, then) in basis.simulators {
            // A missing simulator is for the baseline to report; the verdicts are still its own.
            if let Some(now) = version_of(&simulator.tool).await.filter(|now| Some(now) != then.as_ref()) {
                change = Some(format!("the simulator is now {now}"));
            }
        }
        if let Some(change) = change {
            database.forget_basis(id)?;
            cause = Some(format!("{change}, so earlier verdicts are pending again"));
        }
    }
    Ok(cause)
}
