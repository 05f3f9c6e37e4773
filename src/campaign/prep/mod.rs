//! Proposes a config for a folder, tries it, and writes it.

mod cocotb;
pub mod demo;
mod file_lists;
mod files;
mod formal;
mod fusesoc;
mod harness;
mod scan;
mod test_commands;
mod testbenches;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use file_lists::FileList;
use files::{files_under, is_in_project, relative_name};
use indexmap::IndexSet;
use scan::{Scan, file_names};
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use super::baseline::{Baseline, FirstRun};
use super::{Events, Project, baseline};
use crate::campaign::exec::{Executor, JobContext};
use crate::config::{self, Config, NamedTest, Settings};
use crate::error::{bad_input, is_interruption};
use crate::mutant::Source;
use crate::pool::{Pool, Priority};
use crate::store::atomic;
use crate::tools::{ICARUS, Simulator, VERILATOR, simulators};
use crate::verilog::Design;

/// When there are several candidates, each of a candidate's commands may run this long.
const CANDIDATE_TIMEOUT_SECONDS: f64 = 120.0;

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
    /// The configs that may work, likeliest first. There are none if no way to run the tests was found.
    pub candidates: Vec<Settings>,
    pub design: Vec<String>,
    pub testbenches: Vec<String>,
    /// These tests run the tasks of SymbiYosys. Those that pass are added to whichever candidate works.
    pub formal_tests: Vec<NamedTest>,
    /// The user named the targets, so none may be dropped.
    has_fixed_targets: bool,
    /// The names of the file lists that were found.
    lists: Vec<String>,
    pub warnings: Vec<String>,
}

/// Returns `base` with the `tests`, or `None` if there are no tests.
fn with_tests(tests: Vec<NamedTest>, base: &Settings) -> Option<Settings> {
    match tests.as_slice() {
        [] => None,
        [test] => Some(Settings { sim_command: Some(test.command.clone()), ..base.clone() }),
        _ => Some(Settings { tests, ..base.clone() }),
    }
}

/// Proposes the config that is to be written to `path`, going by the files in and around its folder.
pub fn propose(path: &Path, answers: &Answers) -> Result<Proposal> {
    let path = std::path::absolute(path)?;
    let parent = path.parent().unwrap_or(&path);
    let folder = parent.canonicalize().map_err(|error| bad_input!("cannot use {}: {error}", parent.display()))?;
    let named_files = answers.targets.iter().chain(&answers.testbenches);
    let named_folders = named_files.filter_map(|name| Some(config::normalise(&folder.join(name)).parent()?.to_owned()));
    let mut other_folders: IndexSet<_> = test_commands::folders_in_makefile(&folder).into_iter().collect();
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
    let design = if answers.targets.is_empty() { file_names(design) } else { answers.targets.clone() };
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
    let is_chosen = answers.sim_command.is_some() || answers.wants_built_in();
    let formal_tests = if is_chosen { Vec::new() } else { formal::tests(&folder, &local_files, &mut warnings) };
    let mut candidates = candidates(&scan, &lists, &local_files, (answers, !formal_tests.is_empty()), &base);
    // The formal tests may be all that there is.
    candidates.extend((!formal_tests.is_empty()).then_some(base));
    let testbenches = file_names(scan.files.iter().filter(|file| scan::is_testbench(file)));
    let lists = lists.into_iter().map(|list| list.name).collect();
    let has_fixed_targets = !answers.targets.is_empty();
    Ok(Proposal { path, candidates, design, testbenches, formal_tests, has_fixed_targets, lists, warnings })
}

/// Returns `base` with each way in which the simulations may run, likeliest first. They have commands of their own if
/// they have to stand `beside_others`.
fn candidates(
    scan: &Scan,
    lists: &[FileList],
    paths: &[PathBuf],
    (answers, beside_others): (&Answers, bool),
    base: &Settings,
) -> Vec<Settings> {
    let with_command =
        |command| Settings { build_command: answers.build_command.clone(), sim_command: Some(command), ..base.clone() };
    if let Some(command) = &answers.sim_command {
        return vec![with_command(command.clone())];
    }
    let wants_built_in = answers.wants_built_in();
    let installed: Vec<_> = simulators().iter().copied().filter(|simulator| simulator.tool.path().is_some()).collect();
    let mut candidates = Vec::new();
    if !wants_built_in {
        candidates.extend(test_commands::guess(&scan.folder).into_iter().map(with_command));
        candidates.extend(cocotb::settings(&scan.folder, paths, base));
        candidates.extend(fusesoc::settings(paths, &installed, base));
    }
    if !wants_built_in || answers.simulator == Some(VERILATOR) && scan.tops().is_empty() {
        candidates.extend(harness::settings(scan, lists.first(), paths, base));
    }
    let wanted = answers.simulator.map_or(installed, |simulator| vec![simulator]);
    let wanted = if wanted.is_empty() { vec![ICARUS] } else { wanted };
    for lists in [lists, &[]] {
        let settings_for = |&simulator| testbenches::settings(scan, lists, simulator, (answers, beside_others), base);
        candidates.extend(wanted.iter().filter_map(settings_for));
    }
    let mut seen = HashSet::new();
    candidates.retain(|candidate| seen.insert(candidate.to_json().ok()));
    candidates
}

/// Says in one line how a config runs the tests.
pub fn describe(settings: &Settings) -> String {
    match (&settings.sim_command, settings.simulator) {
        (Some(command), _) => settings.build_command.iter().chain([command]).cloned().collect::<Vec<_>>().join(" && "),
        (None, Some(simulator)) => {
            let files: Vec<_> = settings.filelist.iter().chain(&settings.testbench_files).cloned().collect();
            format!("{} on {}", simulator.name, files.join(" "))
        }
        (None, None) => {
            let more = if settings.tests.len() > 1 { "; …" } else { "" };
            settings.tests.first().map_or("the formal tests alone".to_owned(), |test| format!("{}{more}", test.command))
        }
    }
}

impl Proposal {
    /// Tries the candidates in turn, and writes the first that works. If none does, the first is
    /// written for the user to correct, and its failure is returned.
    pub async fn try_and_write(&self, events: &Events, cancel: &CancellationToken) -> Result<()> {
        let (mut failure, formal_tests) = (None, self.passing_formal_tests(events, cancel).await?);
        let with_formal = self.candidates.iter().map(|own| formal::added_to(own.clone(), &formal_tests, &self.design));
        let has_tests = |own: &Settings| own.sim_command.is_some() || own.simulator.is_some() || !own.tests.is_empty();
        let candidates = Vec::from_iter(with_formal.filter(has_tests));
        for (position, candidate) in candidates.iter().enumerate() {
            match self.try_candidate(candidate.clone(), events, cancel).await {
                Ok(settings) => return atomic::write_text(&self.path, &settings.to_json()?),
                Err(error) if is_interruption(&error) => return Err(error),
                Err(error) => {
                    if let Some(next) = candidates.get(position + 1) {
                        let (failed, next, message) = (describe(candidate), describe(next), error.to_string());
                        let cause = message.lines().next().unwrap_or_default();
                        events.warn(format!("`{failed}` did not work: {cause}; trying `{next}`")).await;
                    }
                    failure.get_or_insert((candidate, error));
                }
            }
        }
        let Some((first, error)) = failure else {
            return Err(bad_input!(
                "found no testbench, Makefile, script, FuseSoC core or formal task that runs tests; give the command with --sim-command"
            ));
        };
        Config::resolve(first, &self.path)?;
        atomic::write_text(&self.path, &first.to_json()?)?;
        let (path, command) = (self.path.display(), describe(first));
        events.warn(format!("wrote {path} with `{command}`, which does not work yet; correct it there")).await;
        Err(error)
    }

    /// Runs each formal test once, and returns those that pass. A project often keeps some that do not.
    async fn passing_formal_tests(&self, events: &Events, cancel: &CancellationToken) -> Result<Vec<NamedTest>> {
        let mut passing = Vec::new();
        for test in &self.formal_tests {
            events.note(format!("trying `{}`", test.name)).await;
            let (target_files, tests) = (self.design.clone(), vec![test.clone()]);
            let settings =
                Settings { target_files, tests, timeout: Some(CANDIDATE_TIMEOUT_SECONDS), ..Settings::default() };
            let (executor, _) = self.open(&settings, events, cancel).await?;
            match FirstRun::make(&executor, &executor.pool.lease(Priority::Queued).await).await {
                Ok(_) => passing.push(test.clone()),
                Err(error) if is_interruption(&error) => return Err(error),
                // A project's only test is written for the user to correct.
                Err(_) if self.formal_tests.len() == 1 && self.candidates.len() == 1 => passing.push(test.clone()),
                Err(error) => {
                    let message = error.to_string();
                    events
                        .warn(format!("left out `{}`: {}", test.name, message.lines().next().unwrap_or_default()))
                        .await
                }
            }
        }
        Ok(passing)
    }

    /// Returns an executor for a project with these `settings`, and its targets.
    async fn open(
        &self,
        settings: &Settings,
        events: &Events,
        cancel: &CancellationToken,
    ) -> Result<(Executor, Vec<Arc<Source>>)> {
        let project = Arc::new(Project::new(Config::resolve(settings, &self.path)?)?);
        events.warn_all(project.work.create()?.into_iter().chain(project.results.create()?)).await;
        let sources = project.sources(&project.config.targets)?;
        let context = JobContext { project, pool: Pool::new(None), events: events.clone(), cancel: cancel.clone() };
        Ok((block_in_place(|| Executor::open(context, "run", &sources))?, sources))
    }

    /// Runs the baseline with `settings`, and returns the settings with what that run has shown.
    async fn try_candidate(
        &self,
        mut settings: Settings,
        events: &Events,
        cancel: &CancellationToken,
    ) -> Result<Settings> {
        let timeout = (self.candidates.len() > 1).then_some(CANDIDATE_TIMEOUT_SECONDS);
        let (executor, mut sources) = self.open(&Settings { timeout, ..settings.clone() }, events, cancel).await?;
        let (project, config) = (&executor.project, &executor.project.config);
        let baseline = Baseline::measure(&executor, &sources).await?;
        let is_built = |name: &str| !baseline.sandbox_check.gaps.contains_key(name);
        if !self.has_fixed_targets && sources.iter().any(|source| is_built(source.path())) {
            sources.retain(|source| is_built(source.path()));
            let is_unused =
                |name: &mut String| !config.name_of(&config.folder.join(name)).is_some_and(|name| is_built(&name));
            let unused: Vec<_> = settings.target_files.extract_if(.., is_unused).collect();
            if !unused.is_empty() {
                events.warn(format!("left out, since the tests do not build them: {}", unused.join(", "))).await;
            }
        }
        baseline::require_sound(&baseline, project, &sources)?;
        baseline.observed.store(&project.database(&mut Vec::new())?)?;
        if settings.simulator.is_none() {
            self.adopt_build_arguments(&mut settings, config, &baseline, events).await?;
            let outlines = block_in_place(|| Design::parse(&sources, &config.parser_context()).outlines());
            let is_in_ifdef = |name: &&str| outlines.iter().flat_map(|file| &file.conditions).any(|used| used == name);
            let own_macro = baseline.simulator().map(|simulator| simulator.own_macro);
            settings.defines.extend(own_macro.filter(is_in_ifdef).map(str::to_owned));
        }
        events.warn_all(baseline::warnings(&baseline, config, &[])).await;
        Ok(settings)
    }

    /// Adds to `settings` the file list that the user's own build reads, and the flags that all its compilers get.
    /// A fresh checkout can then make the right mutants before any test has run.
    async fn adopt_build_arguments(
        &self,
        settings: &mut Settings,
        config: &Config,
        baseline: &Baseline,
        events: &Events,
    ) -> Result<()> {
        let is_read = |name: &&String| {
            let path = config.name_of(&config.folder.join(name)).unwrap_or_default();
            baseline.footprint.has_read(path)
        };
        match Vec::from_iter(self.lists.iter().filter(is_read).cloned()).as_slice() {
            read if read.is_empty() || settings.filelist.is_some() => {}
            [list] => settings.filelist = Some(list.clone()),
            several => {
                let names = several.join(", ");
                let remedy = "check that `defines` and `include_dirs` hold what they give";
                events.warn(format!("the tests may read several file lists ({names}); {remedy}")).await;
            }
        }
        let (builds, known) = (&baseline.observed.builds, Config::resolve(settings, &self.path)?.arguments);
        let is_in_all = |define: &&String| builds.iter().all(|build| build.arguments.defines.contains(define));
        let defines = builds.iter().flat_map(|build| &build.arguments.defines).filter(is_in_all);
        let defines: IndexSet<_> = defines.filter(|define| !known.defines.contains(define)).collect();
        settings.defines.extend(defines.into_iter().cloned());
        let is_known = |folder: &PathBuf| known.include_dirs.iter().any(|known| config::normalise(known) == *folder);
        let folders = builds.iter().flat_map(|build| &build.arguments.include_dirs).map(|name| config.root.join(name));
        let folders = folders.filter(|folder| folder.is_dir() && config.name_of(folder).is_some() && !is_known(folder));
        let folders: IndexSet<_> = folders.map(|folder| relative_name(&config.folder, &folder)).collect();
        settings.include_dirs.extend(folders.into_iter().filter(|name| !name.is_empty()));
        Ok(())
    }
}
