//! Runs a suite, or a whole config, in a sandbox, and returns what that has shown.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use indexmap::IndexSet;
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use super::Proposal;
use super::files::relative_name;
use super::suite::Suite;
use crate::campaign::baseline::{self, Baseline, FirstRun};
use crate::campaign::exec::{Executor, JobContext};
use crate::campaign::sandbox::Footprint;
use crate::campaign::{Events, Project};
use crate::config::{self, Config, Settings};
use crate::error::is_interruption;
use crate::mutant::{Digest, Outcome, Source};
use crate::pool::{Pool, Priority};
use crate::tools::text::excerpt;
use crate::verilog::Design;

/// When there are several things to try, each command may simulate for this long.
const TIMEOUT_SECONDS: f64 = 120.0;

/// What a suite that passes was seen to do.
#[derive(Debug, Clone, Default)]
pub struct Seen {
    /// This is the position of the way in which it passes.
    pub way: usize,
    /// It reads these files of the project, by their absolute paths. Without watching, that is not known.
    pub files: Option<BTreeSet<PathBuf>>,
    /// These are the macros and parameters of each of its builds, and the `+name=value` arguments of its simulations.
    pub settings: BTreeSet<String>,
    /// It starts its compilers and simulations in these ways. Without any simulation, this is empty.
    pub starts: HashSet<Digest>,
    /// It runs a simulation or a proof.
    pub runs_test: bool,
}

impl Seen {
    pub fn has_read(&self, file: &Path) -> bool {
        self.files.as_ref().is_some_and(|files| files.contains(file))
    }
}

/// A config that works.
pub struct Checked {
    pub settings: Settings,
    /// These files of the design are no longer among its targets.
    pub unbuilt: Vec<String>,
    /// The tests read these files.
    pub files: Option<BTreeSet<PathBuf>>,
    /// The tests at these positions simulate nothing of the design.
    pub idle_tests: Vec<usize>,
    pub warnings: Vec<String>,
}

pub struct Trials<'t> {
    pub proposal: &'t Proposal,
    pub events: &'t Events,
    pub cancel: &'t CancellationToken,
}

fn files_read(footprint: &Footprint, config: &Config) -> Option<BTreeSet<PathBuf>> {
    let read = footprint.files.iter().filter(|(name, used)| used.is_read() && !footprint.is_product(name));
    footprint.is_observed.then(|| read.map(|(name, _)| config.root.join(name)).filter(|path| path.is_file()).collect())
}

/// Returns the first line of what `error` says of a baseline, without the words that all such errors start with.
pub fn cause_of(error: &anyhow::Error) -> String {
    excerpt(error.to_string().lines().next().unwrap_or_default().trim_start_matches("the baseline fails: "))
}

impl Trials<'_> {
    /// Returns the absolute path of a file that the config would call `name`.
    pub fn path_of(&self, name: &str) -> PathBuf {
        let folder = self.proposal.path.parent().unwrap_or(Path::new(""));
        config::normalise(&folder.canonicalize().unwrap_or_default().join(name))
    }

    /// Returns an executor for a project with these `settings`, and its targets.
    async fn open(&self, settings: &Settings) -> Result<(Executor, Vec<Arc<Source>>)> {
        let has_choice = self.proposal.open_suites().flat_map(|suite| &suite.ways).nth(1).is_some();
        let settings = Settings { timeout: has_choice.then_some(TIMEOUT_SECONDS), ..settings.clone() };
        let project = Arc::new(Project::new(Config::resolve(&settings, &self.proposal.path)?)?);
        self.events.warn_all(project.work.create()?.into_iter().chain(project.results.create()?)).await;
        let sources = project.sources(&project.config.targets)?;
        let (events, cancel) = (self.events.clone(), self.cancel.clone());
        let context = JobContext { project, pool: Pool::new(None), events, cancel };
        Ok((block_in_place(|| Executor::open(context, "run", &sources))?, sources))
    }

    /// Watches `suite` run in each of its ways from the one at `first`, until it passes. Otherwise says why the
    /// likeliest of them fails.
    pub async fn watch(&self, suite: &Suite, first: usize) -> Result<Result<Seen, String>> {
        let mut cause = None;
        for (position, way) in suite.ways.iter().enumerate().skip(first) {
            let watched = async {
                let (executor, _) = self.open(&way.alone).await?;
                let run = FirstRun::watch(&executor, &executor.pool.lease(Priority::Queued).await).await?;
                anyhow::Ok((run, Arc::clone(&executor.project)))
            };
            let (run, project) = match watched.await {
                Ok(watched) => watched,
                Err(error) if is_interruption(&error) => return Err(error),
                Err(error) => {
                    cause.get_or_insert(cause_of(&error));
                    continue;
                }
            };
            match run.attempt.steps.iter().find(|step| !step.outcome.is_pass()) {
                None => return Ok(Ok(seen(position, &run, &project.config))),
                // Another way would only take as long again.
                Some(step) if matches!(step.outcome, Outcome::Hung(_)) => {
                    return Ok(Err(excerpt(&step.outcome.describe("it"))));
                }
                Some(step) => _ = cause.get_or_insert(excerpt(&step.outcome.describe("it"))),
            }
        }
        Ok(Err(cause.unwrap_or_default()))
    }

    /// Runs the whole baseline with `settings`, and returns them with what that run has shown.
    pub async fn check(&self, mut settings: Settings) -> Result<Checked> {
        let (executor, mut sources) = self.open(&settings).await?;
        let (project, config) = (&executor.project, &executor.project.config);
        let baseline = Baseline::measure(&executor, &sources).await?;
        let is_built = |name: &str| !baseline.sandbox_check.gaps.contains_key(name);
        if !self.proposal.has_fixed_targets && sources.iter().any(|source| is_built(source.path())) {
            sources.retain(|source| is_built(source.path()));
            settings
                .target_files
                .retain(|name| config.name_of(&self.path_of(name)).is_some_and(|name| is_built(&name)));
        }
        baseline::require_sound(&baseline, project, &sources)?;
        baseline.observed.store(&project.database(&mut Vec::new())?)?;
        let mut warnings = baseline::warnings(&baseline, config, &[]);
        if settings.simulator.is_none() {
            self.adopt_build_arguments(&mut settings, config, &baseline, &mut warnings)?;
            let outlines = block_in_place(|| Design::parse(&sources, &config.parser_context()).outlines());
            let is_in_ifdef = |name: &&str| outlines.iter().flat_map(|file| &file.conditions).any(|used| used == name);
            let own_macro = baseline.simulator().map(|simulator| simulator.own_macro);
            settings.defines.extend(own_macro.filter(is_in_ifdef).map(str::to_owned));
        }
        let unbuilt =
            self.proposal.design.iter().filter(|name| !settings.target_files.contains(name)).cloned().collect();
        let idle = baseline.sandbox_check.idle_tests.iter().filter_map(|&position| baseline.number_at(position));
        Ok(Checked {
            settings,
            unbuilt,
            files: files_read(&baseline.footprint, config),
            idle_tests: idle.collect(),
            warnings,
        })
    }

    /// Adds to `settings` the file list that the user's own build reads, and the flags that all its compilers get.
    /// A fresh checkout can then make the right mutants before any test has run.
    fn adopt_build_arguments(
        &self,
        settings: &mut Settings,
        config: &Config,
        baseline: &Baseline,
        warnings: &mut Vec<String>,
    ) -> Result<()> {
        let is_read = |name: &&String| {
            let path = config.name_of(&config.folder.join(name)).unwrap_or_default();
            baseline.footprint.has_read(path)
        };
        match Vec::from_iter(self.proposal.lists.iter().filter(is_read).cloned()).as_slice() {
            read if read.is_empty() || settings.filelist.is_some() => {}
            [list] => settings.filelist = Some(list.clone()),
            several => {
                let names = several.join(", ");
                let remedy = "check that `defines` and `include_dirs` hold what they give";
                warnings.push(format!("the tests may read several file lists ({names}); {remedy}"));
            }
        }
        let (builds, known) = (&baseline.observed.builds, Config::resolve(settings, &self.proposal.path)?.arguments);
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

fn seen(way: usize, FirstRun { programs, footprint, .. }: &FirstRun, config: &Config) -> Seen {
    let builds =
        programs.builds.iter().map(|build| [&build.arguments.defines[..], &build.arguments.parameters].concat());
    let words = programs.simulations.iter().flat_map(|(_, line)| line.split_whitespace());
    let arguments = words.filter(|word| word.starts_with('+') && word.contains('=')).map(str::to_owned);
    Seen {
        way,
        files: files_read(footprint, config),
        settings: builds.map(|words| words.join(" ")).filter(|words| !words.is_empty()).chain(arguments).collect(),
        starts: if programs.simulations.is_empty() { HashSet::new() } else { programs.starts.clone() },
        runs_test: !footprint.is_observed || !programs.simulations.is_empty() || !programs.benches.is_empty(),
    }
}
