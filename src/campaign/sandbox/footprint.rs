//! What one run of the commands did with files, by the names that those files have in the user's project.

use std::collections::{BTreeMap, HashMap};
use std::path::{Component, Path, PathBuf};

use super::copy_plan::is_result;
use super::folder_kinds::{belongs_to_machine, holds_tools, is_cache};
use super::snapshot::{Snapshot, script_at};
use crate::campaign::Project;
use crate::campaign::project::Needs;
use crate::config::Config;
use crate::store::MARK;
use crate::tools::process::{FileUse, Trace};
use crate::verilog;

#[derive(Debug, Clone, Default)]
pub struct Footprint {
    /// A path inside the design root starts there, and any other is absolute. The machine's own files are left out.
    pub files: BTreeMap<PathBuf, FileUse>,
    /// The commands wrote this file, which lies in no sandbox and so is shared by all.
    pub shared_file: Option<PathBuf>,
    /// The commands used these files in the sandbox's temporary folder, which have no name in the project.
    pub temporary: BTreeMap<PathBuf, FileUse>,
    /// Watching has shown all this. Otherwise it is what has to be assumed.
    pub is_observed: bool,
}

/// Gives the paths that commands use in one sandbox their names in the project.
pub struct Places<'p> {
    pub project: &'p Project,
    /// This is the sandbox's copy of the design root.
    pub root: &'p Path,
    /// This is the sandbox's temporary folder.
    pub scratch: &'p Path,
}

/// Takes `..` out of `path` as the system does, which after a link goes up from where the link leads.
fn resolved(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for part in path.components() {
        if part != Component::ParentDir {
            result.push(part);
        } else {
            result = result.is_symlink().then(|| result.canonicalize().ok()).flatten().unwrap_or(result);
            result.pop();
        }
    }
    result
}

impl Places<'_> {
    /// Returns the name of the absolute `path`, unless it lies among bitmoth's own files.
    pub fn name_of(&self, path: &Path) -> Option<PathBuf> {
        let (path, config) = (resolved(path), &self.project.config);
        if let Ok(name) = path.strip_prefix(self.root) {
            return Some(name.to_owned());
        }
        let is_ours = [self.scratch, &self.project.work.path].iter().any(|ours| path.starts_with(ours));
        let roots = [&config.root].into_iter().chain(&config.root_aliases);
        let name = roots.filter_map(|root| path.strip_prefix(root).ok()).next().unwrap_or(&path);
        (!is_ours && !path.starts_with(self.root.parent()?)).then(|| name.to_owned())
    }

    /// Whether `path` lies in the sandbox or in its temporary folder, and no link leads out of them.
    pub fn is_private(&self, path: &Path) -> bool {
        let own = [self.scratch, &self.project.work.path];
        let real = path.ancestors().find_map(|part| part.canonicalize().ok()).unwrap_or_default();
        own.iter().any(|own| own.canonicalize().is_ok_and(|own| real.starts_with(own)))
    }
}

/// Tells the project's files from the machine's own. It remembers its answer for each folder.
pub struct Ownership<'c> {
    config: &'c Config,
    holds_tools: HashMap<PathBuf, bool>,
}

impl<'c> Ownership<'c> {
    pub fn of(config: &'c Config) -> Self {
        Self { config, holds_tools: HashMap::new() }
    }

    /// Whether the file with this `name` is the system's, an installed tool's or a cache's.
    pub fn is_machines(&mut self, name: &Path) -> bool {
        let root = &self.config.root;
        // The design itself may lie in a cache or in an environment.
        let folders = name.ancestors().filter(|folder| !root.starts_with(folder));
        // Inside the design, a cache is a build folder like any other, and may hold a model that the tests run.
        let is_foreign = |folder: &Path| holds_tools(folder) || name.is_absolute() && is_cache(folder);
        name.is_absolute() && belongs_to_machine(name)
            || crate::tools::profiles::sby::is_status_database(name)
            || folders
                .map(|folder| root.join(folder))
                .any(|folder| *self.holds_tools.entry(folder).or_insert_with_key(|folder| is_foreign(folder)))
    }
}

impl Footprint {
    /// Returns the footprint of each step of one run, given its trace if it has one.
    pub fn of_steps<'t>(traces: impl Iterator<Item = Option<&'t Trace>>, places: &Places<'_>) -> Vec<Self> {
        let mut ownership = Ownership::of(&places.project.config);
        traces.map(|trace| Self::of(trace.unwrap_or(&Trace::default()), places, &mut ownership)).collect()
    }

    fn of(trace: &Trace, places: &Places<'_>, ownership: &mut Ownership<'_>) -> Self {
        let mut footprint = Self { is_observed: true, ..Self::default() };
        for (path, used) in &trace.files {
            let path = &source_of_cached(path).filter(|_| used.is_read()).unwrap_or_else(|| path.clone());
            let Some(name) = places.name_of(path) else {
                let temporary = path.strip_prefix(places.scratch).ok().filter(|name| !name.starts_with(MARK));
                footprint.temporary.extend(temporary.map(|name| (name.to_owned(), *used)));
                continue;
            };
            // A package may hold a part of the design, so Verilog that is read counts wherever it lies.
            if ownership.is_machines(&name) && !(used.is_read() && verilog::is_source(&name)) {
                continue;
            }
            if used.written && !places.is_private(path) && !is_unique(path, trace) {
                footprint.shared_file.get_or_insert_with(|| places.project.config.root.join(&name));
            }
            // Through a link, a file has two names.
            let real = path.canonicalize().ok().and_then(|real| places.name_of(&real));
            for name in real.filter(|real| real.is_relative() && !ownership.is_machines(real)).into_iter().chain([name])
            {
                footprint.files.entry(name).or_default().add(*used);
            }
        }
        footprint
    }

    /// Joins the watched footprints of several `steps` of one run.
    pub fn joined<'s>(steps: impl Iterator<Item = &'s Self>) -> Self {
        let mut joined = Self { is_observed: true, ..Self::default() };
        for step in steps {
            step.files.iter().for_each(|(name, used)| joined.files.entry(name.clone()).or_default().add(*used));
            joined.shared_file = joined.shared_file.or(step.shared_file.clone());
        }
        joined
    }

    pub fn has_read(&self, name: impl AsRef<Path>) -> bool {
        self.files.get(name.as_ref()).is_some_and(FileUse::is_read)
    }

    /// Whether the commands made, wrote or removed the file `name`, or a folder that holds it.
    pub fn is_product(&self, name: &Path) -> bool {
        name.ancestors().any(|part| self.files.get(part).is_some_and(FileUse::is_changed))
    }

    /// Returns the text of each script that was read.
    pub fn scripts(&self, config: &Config) -> Vec<String> {
        let read = self.files.iter().filter(|(_, used)| used.is_read());
        read.filter_map(|(name, _)| script_at(&config.root.join(name))).collect()
    }

    /// Adds to `needs` what the commands have missed in a copy of `snapshot`, and the user's own tree has.
    pub fn add_needs(&self, needs: &mut Needs, config: &Config, snapshot: &Snapshot, has_passed: bool) {
        let is_missing = |name: &&Path| {
            name.is_relative() && config.root.join(name).exists() && !snapshot.folder.join(name).exists()
        };
        let untouched = || self.files.iter().filter(|(_, used)| !used.is_changed());
        let (before, hollow) = (needs.clone(), &snapshot.plan.hollow);
        for (name, used) in untouched() {
            let opened = used.read_in_vain.then_some(name.as_path());
            let written_into = name.parent().filter(|folder| used.written_in_vain && !self.is_product(folder));
            needs.paths.extend(opened.into_iter().chain(written_into).filter(is_missing).map(Path::to_owned));
            needs.listed.extend((used.is_read() && hollow.contains(name)).then(|| name.clone()));
        }
        // A build looks for its products before it makes them. So a mere look counts last, when the commands have got
        // as far as they can, and never for what they go on to make.
        if *needs == before {
            let looks = untouched().filter(|(_, used)| used.examined_in_vain).map(|(name, _)| name.as_path());
            let is_product = |name: &Path| {
                self.is_product(name) || is_result(config, name) || has_passed && config.root.join(name).is_dir()
            };
            needs.paths.extend(looks.filter(is_missing).filter(|name| !is_product(name)).map(Path::to_owned));
        }
    }

    /// Drops the `needs` that this run has not shown.
    pub fn trim_needs(&self, needs: &mut Needs) {
        let is_used = |path: &PathBuf| {
            let mut below = self.files.range(path.clone()..);
            below.next().is_some_and(|(name, used)| name.starts_with(path) && (name != path || !used.is_changed()))
        };
        needs.paths.retain(is_used);
        needs.listed.retain(|folder| self.has_read(folder));
        needs.everything = !self.is_observed;
    }
}

/// Python reads a module's compiled copy, if it has one, in place of the source. Returns the source for such a `path`.
fn source_of_cached(path: &Path) -> Option<PathBuf> {
    let folder = path.parent().filter(|folder| folder.ends_with("__pycache__"))?;
    Some(folder.with_file_name(path.file_name()?.to_str()?.split('.').next()?).with_extension("py"))
}

/// Whether no other run would choose `path`, since `mktemp` or the like has named it, or it has a process's id.
fn is_unique(path: &Path, trace: &Trace) -> bool {
    let has_process_id = |part: &Path| {
        let name = part.file_name().unwrap_or_default().to_string_lossy();
        // A short number is likelier to be there by chance.
        let mut numbers = name.split(|letter: char| !letter.is_ascii_digit()).filter(|digits| digits.len() > 3);
        numbers.any(|digits| trace.processes.iter().any(|process| digits.parse() == Ok(process.id)))
    };
    let is_own = |part: &Path| {
        trace.files.get(part).is_some_and(|used| used.is_temporary || used.is_changed() && has_process_id(part))
    };
    path.ancestors().any(is_own)
}
