//! Finds a folder's design and its suites of tests. `choice` then tries those, and writes the config.

mod choice;
mod cmake;
pub mod demo;
mod file_lists;
mod files;
mod formal;
mod fusesoc;
mod harness;
mod makefiles;
mod scan;
mod scripts;
mod suite;
mod testbenches;
mod trial;

use std::path::{Path, PathBuf};

use anyhow::Result;
use file_lists::FileList;
use files::{files_under, is_in_project};
use indexmap::IndexSet;
use scan::{Scan, file_names};
use suite::{Suite, SuiteKind, Way};

use crate::config::{self, Settings};
use crate::error::bad_input;
use crate::tools::text::counted;
use crate::tools::{ICARUS, Simulator, VERILATOR, simulators};

/// The user's choices for the config. Whatever they leave out is guessed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Answers {
    pub targets: Vec<String>,
    pub testbenches: Vec<String>,
    pub build_command: Option<String>,
    pub sim_command: Option<String>,
    pub simulator: Option<Simulator>,
    pub top: Option<String>,
    pub count: Option<u64>,
}

impl Answers {
    fn wants_built_in(&self) -> bool {
        self.simulator.is_some() || self.top.is_some() || !self.testbenches.is_empty()
    }
}

#[derive(Debug, Clone)]
pub struct Proposal {
    /// The config will be written to this path.
    pub path: PathBuf,
    /// The likeliest suite comes first. There are none if no way to run the tests was found.
    suites: Vec<Suite>,
    /// These are the targets that the user has named, or else all the design files.
    pub design: Vec<String>,
    pub testbenches: Vec<String>,
    /// These design files are not in `design`, each for this reason.
    other_design: Vec<(String, &'static str)>,
    /// The user named the targets, so none may be dropped.
    has_fixed_targets: bool,
    /// The names of the file lists that were found.
    lists: Vec<String>,
    pub warnings: Vec<String>,
}

/// Proposes the config that is to be written to `path`, going by the files in and around its folder.
pub fn propose(path: &Path, answers: &Answers) -> Result<Proposal> {
    let path = std::path::absolute(path)?;
    let parent = path.parent().unwrap_or(&path);
    let folder = parent.canonicalize().map_err(|error| bad_input!("cannot use {}: {error}", parent.display()))?;
    let named_files = answers.targets.iter().chain(&answers.testbenches);
    let named_folders = named_files.filter_map(|name| Some(config::normalise(&folder.join(name)).parent()?.to_owned()));
    let mut other_folders: IndexSet<_> = makefiles::folders_in_makefile(&folder).into_iter().collect();
    other_folders.extend(named_folders);
    other_folders.shift_remove(&folder);
    let local_files = files_under(&folder);
    other_folders.extend(formal::source_folders(&local_files).into_iter().filter(|other| !other.starts_with(&folder)));
    let mut warnings = Vec::new();
    let lists = file_lists::find(&folder, &local_files, &mut warnings);
    let is_ours = |path: &&PathBuf| is_in_project(&folder, path);
    let listed = lists.iter().flat_map(|list| &list.arguments.files).filter(is_ours);
    let libraries = lists.iter().flat_map(|list| &list.arguments.libraries).filter(is_ours);
    let elsewhere = other_folders.iter().chain(libraries).flat_map(|path| files_under(path));
    let paths: IndexSet<_> = listed.chain(&local_files).cloned().chain(elsewhere).collect();
    let scan = Scan::new(&folder, &Vec::from_iter(paths), lists.first());
    warnings.extend(scan.warnings.iter().cloned());

    let mut design: Vec<_> = scan.design().collect();
    design.sort_by_key(|file| !file.modules.is_empty());
    let found = file_names(design);
    let design = if answers.targets.is_empty() { found.clone() } else { answers.targets.clone() };
    if design.is_empty() {
        let found =
            if scan.files.is_empty() { "no Verilog or SystemVerilog file that parses" } else { "only testbenches" };
        let remedy = "go to the design's folder, or name its files (`bitmoth prep --target`)";
        warnings.push(format!("found {found} under {}; {remedy}", folder.display()));
        return Err(bad_input!("{}", warnings.join("\n")));
    }
    let base = Settings {
        target_files: design.clone(),
        include_dirs: scan.include_dirs.clone(),
        num_mutations: answers.count,
        ..Settings::default()
    };
    let suites = suites(&scan, &lists, &local_files, answers, &base, &mut warnings);
    let testbenches = file_names(scan.files.iter().filter(|file| scan::is_testbench(file)));
    let targets = config::expand("target_files", &design, &folder).unwrap_or_default();
    let unnamed = found.into_iter().map(|name| (name, "not named as a target"));
    let mut other_design =
        Vec::from_iter(unnamed.chain(scan.unreadable.into_iter().map(|name| (name, "it does not parse"))));
    other_design.retain(|(name, _)| !targets.contains(&config::normalise(&folder.join(name))));
    let lists = lists.into_iter().map(|list| list.name).collect();
    let has_fixed_targets = !answers.targets.is_empty();
    Ok(Proposal { path, suites, design, testbenches, other_design, has_fixed_targets, lists, warnings })
}

/// Returns the project's own suites, then those for which bitmoth writes the commands, and last the formal ones.
fn suites(
    scan: &Scan,
    lists: &[FileList],
    paths: &[PathBuf],
    answers: &Answers,
    base: &Settings,
    warnings: &mut Vec<String>,
) -> Vec<Suite> {
    let (folder, is_chosen) = (&scan.folder, answers.sim_command.is_some() || answers.wants_built_in());
    let installed: Vec<_> = simulators().iter().copied().filter(|simulator| simulator.tool.path().is_some()).collect();
    let own = [makefiles::suites, cmake::suites, scripts::suites].map(|find| find(folder, paths, base));
    let mut suites = [own.concat(), fusesoc::suites(paths, &installed, base)].concat();
    let harnesses = harness::suites(scan, lists.first(), paths, base);
    let pass_over = |suites: &mut [Suite]| {
        for suite in suites.iter_mut().filter(|suite| is_chosen && suite.objection.is_none()) {
            suite.objection = Some("not tried, since you have chosen the tests");
        }
    };
    let wants_harness = answers.simulator == Some(VERILATOR) && scan.tops().is_empty();
    let first_written = suites.len() + if wants_harness { 0 } else { harnesses.len() };
    suites.extend(harnesses);
    pass_over(&mut suites[..first_written]);
    let wanted = answers.simulator.map_or(installed, |simulator| vec![simulator]);
    let wanted = if wanted.is_empty() { vec![ICARUS] } else { wanted };
    suites.extend(testbenches::suites(scan, lists, &wanted, answers, base));
    if let Some(command) = &answers.sim_command {
        pass_over(&mut suites);
        let way = match &answers.build_command {
            Some(build) => Way::of_two_steps(build.clone(), command.clone(), base),
            None => Way::of_command(command.clone(), base),
        };
        suites.insert(0, Suite::new(command.clone(), SuiteKind::Command, Path::new(""), vec![way]));
    } else if !is_chosen {
        suites.extend(formal::suites(folder, paths, base, warnings));
    }
    suites
}

impl Proposal {
    /// Returns the suites that may be tried.
    fn open_suites(&self) -> impl Iterator<Item = &Suite> {
        self.suites.iter().filter(|suite| suite.objection.is_none() && !suite.ways.is_empty())
    }

    /// Returns the config of the first suite that will be tried.
    pub fn likeliest(&self) -> Option<&Settings> {
        Some(&self.open_suites().next()?.ways[0].alone)
    }

    /// Says in one line which tests will be tried, if any were found.
    pub fn describe_tests(&self) -> Option<String> {
        let first = self.open_suites().next()?;
        let text = match &first.ways[0].alone {
            Settings { simulator: Some(simulator), filelist, testbench_files, .. } => {
                let files: Vec<_> = filelist.iter().chain(testbench_files).cloned().collect();
                format!("{} on {}", simulator.name, files.join(" "))
            }
            _ => first.ways[0].command.clone(),
        };
        Some(match self.open_suites().count() - 1 {
            0 => text,
            more => format!("{text}, and {} to try", counted(more, "other")),
        })
    }
}
