//! The project's files that matter to its tests, as far as the last baseline has shown them.

use std::collections::{BTreeSet, HashSet};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use indexmap::IndexSet;

use super::Inputs;
use crate::campaign::Project;
use crate::campaign::sandbox::CopyPlan;
use crate::error::bad_input;
use crate::mutant::Source;
use crate::store::Database;
use crate::verilog;

/// Returns the absolute paths of the files whose change may matter: the newest inputs, and any file that looks new.
pub fn watched_files(project: &Project) -> Result<Vec<PathBuf>> {
    let config = &project.config;
    let stored = Database::existing(&project.results.path)?.map(|database| database.inputs::<Inputs>()).transpose()?;
    let newest = stored.into_iter().flatten().next().map(|(_, inputs)| inputs);
    let plan = CopyPlan::of(project, &[]);
    let new: Vec<_> = match &newest {
        Some(inputs) => inputs.new_files(project, &plan).collect(),
        None => plan.files().filter(|path| super::file_kinds::looks_like_input(path, &HashSet::new())).collect(),
    };
    let named = newest.iter().flat_map(|inputs| inputs.files.keys()).chain(&config.targets).chain(&config.testbenches);
    let paths: BTreeSet<_> = named.map(Path::new).chain(new).map(|path| config.root.join(path)).collect();
    Ok(paths.into_iter().collect())
}

/// Returns the name of every Verilog file that the tests may read, in the simulator's order where that is known.
pub fn design_files(project: &Project) -> Result<Vec<String>> {
    let read = watched_files(project)?.into_iter().filter(|path| verilog::is_source(path) && path.is_file());
    let mut names = IndexSet::<_>::from_iter(project.config.compile_order());
    names.extend(read.filter_map(|path| project.config.name_of(&path)));
    Ok(names.into_iter().collect())
}

/// Reads the file that a tool's log calls `name`, whichever folder the tool ran in.
pub fn source_named_in_log(project: &Project, name: &str) -> Result<Arc<Source>> {
    let config = &project.config;
    let direct = [config.root.join(&config.run_dir), config.root.clone()].map(|folder| folder.join(name));
    let ending: PathBuf = Path::new(name).components().filter(|part| matches!(part, Component::Normal(_))).collect();
    let by_ending = || watched_files(project).ok()?.into_iter().find(|path| path.ends_with(&ending));
    let path = direct.into_iter().find(|path| path.is_file()).or_else(by_ending);
    let path = path.ok_or_else(|| bad_input!("the design has no file {name}"))?;
    project.source(&config.name_or_path(&path))
}
