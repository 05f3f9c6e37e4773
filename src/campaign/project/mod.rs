//! A config, with the files and folders that belong to it.

mod observed;
mod test_list;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use indexmap::IndexSet;
pub use observed::{Needs, Observed};
pub use test_list::{ListedTest, SAVED_TESTS};

use crate::config::{self, Config, TestFlow};
use crate::error::bad_input;
use crate::mutant::{Digest, Source};
use crate::store::{Database, Folder, FolderKind, mutations, source, waivers};
use crate::tools::Compilation;
use crate::verilog::{self, Design};

#[derive(Debug, Clone)]
pub struct Project {
    pub config: Config,
    pub work: Folder,
    pub results: Folder,
    /// Identifies a run that has its own results and sandboxes, because other runs use the project at the same time.
    pub separate_run: Option<Digest>,
    pub observed: Observed,
    /// The tests get these variables in place of today's seeds, since stored verdicts are being replayed.
    pub stored_seeds: Option<Vec<(String, String)>>,
}

impl Project {
    /// Opens the project at `path`, which is a config file or a folder that has one.
    pub fn open(path: &Path) -> Result<Self> {
        if !path.is_dir() {
            return Self::new(Config::load(path)?);
        }
        let folder = std::path::absolute(path)?;
        let found = config::find(path).ok_or_else(|| {
            let remedy = match folder.ancestors().skip(1).find_map(config::find) {
                _ if folder.join("config.json").exists() => {
                    "its config.json has no `target_files`; correct it, or run `bitmoth prep`".to_owned()
                }
                Some(above) => format!("go to the folder of {}, or name it with --config", above.display()),
                None => "run `bitmoth prep` to write one, or name one with --config".to_owned(),
            };
            bad_input!("{} has no bitmoth config; {remedy}", folder.display())
        })?;
        Self::new(Config::load(&config::normalise(&found))?)
    }

    pub fn new(config: Config) -> Result<Self> {
        let work = Folder::choose(&config.folder, config.work_dir.as_deref(), FolderKind::Work)?;
        let results = Folder::choose(&config.folder, config.results_dir.as_deref(), FolderKind::Results)?;
        if work.path.starts_with(&results.path) || results.path.starts_with(&work.path) {
            return Err(bad_input!("`work_dir` and `results_dir` must be two folders, neither inside the other"));
        }
        let observed = Observed::read(&results.path)?;
        let project =
            Self { config, work, results, separate_run: None, observed: Observed::default(), stored_seeds: None };
        Ok(project.having_seen(&observed))
    }

    /// Returns this project as it is known once a baseline has `observed` its commands.
    pub fn having_seen(&self, observed: &Observed) -> Self {
        // Where bitmoth writes the commands, they only repeat the config.
        let has_own_commands = matches!(self.config.flow, TestFlow::Commands { .. });
        let builds = if has_own_commands { observed.builds.clone() } else { Vec::new() };
        Self { config: Config { builds, ..self.config.clone() }, observed: observed.clone(), ..self.clone() }
    }

    /// Returns this project for a separate run, which keeps its results in `folder`.
    pub fn with_results(&self, folder: &Path) -> Result<Self> {
        let folder = config::normalise(&std::path::absolute(folder)?);
        let separate_run = Some(Digest::of(folder.as_os_str().as_encoded_bytes()));
        let config =
            Config { work_dir: Some(self.work.path.clone()), results_dir: Some(folder), ..self.config.clone() };
        Ok(Self { separate_run, ..Self::new(config)? }.having_seen(&self.observed))
    }

    pub fn mutations_path(&self) -> PathBuf {
        self.config.folder.join(mutations::FILE_NAME)
    }

    pub fn waivers_path(&self) -> PathBuf {
        self.config.folder.join(waivers::FILE_NAME)
    }

    /// Opens the database for writing. Adds to `notes` if the results had to go to an unusual folder.
    pub fn database(&self, notes: &mut Vec<String>) -> Result<Database> {
        notes.extend(self.results.create()?);
        Database::open(&self.results.path)
    }

    /// Reads the file `name`, which is relative to the design root.
    pub fn source(&self, name: &str) -> Result<Arc<Source>> {
        Ok(Arc::new(Source::new(name, source::read(&self.config.root.join(name))?)))
    }

    pub fn sources(&self, names: &[String]) -> Result<Vec<Arc<Source>>> {
        names.iter().map(|name| self.source(name)).collect()
    }

    /// Returns the configured testbenches, and then the other code among `files`, the likeliest testbenches first.
    pub fn testbenches_among<'f>(&self, files: impl Iterator<Item = &'f PathBuf>) -> Vec<PathBuf> {
        let config = &self.config;
        let is_code = |path: &&PathBuf| {
            verilog::is_source(path) && !verilog::is_header(path)
                || path.extension().is_some_and(|found| ["py", "cpp", "cc"].iter().any(|known| found == *known))
        };
        let names = files.filter(is_code).filter_map(|path| config.name_of(path));
        let mut others: Vec<_> = names.filter(|name| !config.targets.contains(name)).collect();
        let is_likely = |name: &str| ["tb", "test", "bench", "sim"].iter().any(|word| name.contains(word));
        others.sort_by_key(|name| !is_likely(&name.to_lowercase()));
        let names: IndexSet<_> = config.testbenches.iter().rev().chain(&others).collect();
        names.into_iter().map(|name| config.root.join(name)).collect()
    }

    /// Returns how to give `files` to a tool that runs in the folder `from`. Both are relative to the design root.
    pub fn compilation(&self, files: &[String], from: &Path) -> Compilation {
        let config = &self.config;
        let seen_from = |path: &Path| {
            let relative = config.name_of(path).and_then(|name| pathdiff::diff_paths(name, from));
            let shown = relative.as_deref().unwrap_or(path).to_string_lossy();
            if shown.is_empty() { ".".to_owned() } else { shown.into_owned() }
        };
        let paths: Vec<_> = files.iter().map(|file| config.root.join(file)).collect();
        let include_dirs = config.include_dirs();
        let folders = include_dirs.iter().map(PathBuf::as_path).chain(paths.iter().filter_map(|path| path.parent()));
        Compilation {
            files: paths.iter().filter(|path| !verilog::is_header(path)).map(|path| seen_from(path)).collect(),
            include_dirs: folders.map(seen_from).collect::<IndexSet<_>>().into_iter().collect(),
            defines: config.defines(),
            ..Compilation::default()
        }
    }

    pub fn parse(&self, names: &[String]) -> Result<Design> {
        Ok(Design::parse(&self.sources(names)?, &self.config.parser_context()))
    }
}
