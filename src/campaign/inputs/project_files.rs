//! The project's files that matter to its tests, as far as the last baseline has shown them.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use indexmap::IndexSet;

use super::file_kinds::is_code;
use super::{Disk, Inputs};
use crate::campaign::Project;
use crate::campaign::sandbox::CopyPlan;
use crate::error::bad_input;
use crate::mutant::Source;
use crate::store::Database;
use crate::verilog;

/// Returns the inputs that each of today's tests last had. If there are none, the newest of all stand in.
fn newest_inputs(project: &Project) -> Result<Vec<Inputs>> {
    let stored = Database::existing(&project.results.path)?.map(|database| database.inputs::<Inputs>()).transpose()?;
    let mut stored: Vec<_> = stored.into_iter().flatten().map(|(_, inputs)| inputs).collect();
    stored.sort_by_key(|inputs| Reverse(inputs.test.as_ref().map(|test| test.seen_at)));
    let mut unseen: HashSet<_> = project.tests().iter().map(|test| test.key).collect();
    let (newest, others): (Vec<_>, Vec<_>) =
        stored.into_iter().partition(|inputs| inputs.key().is_some_and(|key| unseen.remove(&key)));
    Ok(if newest.is_empty() { others.into_iter().take(1).collect() } else { newest })
}

/// Returns the absolute paths of the files that the tests read, and of those that are likely to have joined them.
/// Before any baseline, that is all code.
fn likely_inputs(project: &Project, newest: &[Inputs]) -> BTreeSet<PathBuf> {
    let (config, plan) = (&project.config, CopyPlan::of(project, &[]));
    let mut disk = Disk::of(project, &plan);
    let doubts = newest.iter().flat_map(|inputs| inputs.surroundings.doubts(&mut disk));
    let code = plan.files().filter(|path| newest.is_empty() && is_code(path)).map(Path::to_owned);
    let new = doubts.filter(|doubt| doubt.is_likely).map(|doubt| doubt.path).chain(code).chain(project.saved_tests());
    let named = newest.iter().flat_map(|inputs| inputs.files.keys()).chain(&config.targets).chain(&config.testbenches);
    let named = HashSet::<_>::from_iter(named).into_iter();
    named.map(PathBuf::from).chain(new).map(|path| config.root.join(path)).collect()
}

/// Returns the absolute paths of the files whose change may matter.
pub fn watched_files(project: &Project) -> Result<Vec<PathBuf>> {
    let newest = newest_inputs(project)?;
    let mut paths = likely_inputs(project, &newest);
    let examined = newest.iter().flat_map(|inputs| inputs.surroundings.examined());
    paths.extend(examined.map(|name| project.config.root.join(name)).filter(|path| is_code(path)));
    Ok(paths.into_iter().collect())
}

/// Returns the name of every Verilog file that the tests may read, in the simulator's order where that is known.
pub fn design_files(project: &Project) -> Result<Vec<String>> {
    let read = likely_inputs(project, &newest_inputs(project)?).into_iter();
    let read = read.filter(|path| verilog::is_source(path) && path.is_file());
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
