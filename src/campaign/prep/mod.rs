//! Proposes a config for a folder, tries it, and writes it.

mod commands;
mod scan;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use indexmap::IndexSet;
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use super::lab::Lab;
use super::{Calibration, Event, Events, Project};
use crate::config::{self, Config, NamedTest, Settings};
use crate::fault::{bad_input, is_interruption};
use crate::pool::Pool;
use crate::store::atomic;
use crate::tools::{Compilation, Simulator};
use crate::verilog::Outline;
use scan::Scan;

/// How long a guessed command may run before the next is tried.
const GUESS_SECONDS: f64 = 120.0;

/// What the user has said. Whatever they leave out is guessed.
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

#[derive(Debug, Clone)]
pub struct Proposal {
    /// Where the config will be.
    pub path: PathBuf,
    /// Configs that may work, likeliest first. Empty if there is no telling how to run the tests.
    pub candidates: Vec<Settings>,
    pub design: Vec<String>,
    pub testbenches: Vec<String>,
    /// The user named the targets, so none may be dropped.
    fixed_targets: bool,
    pub warnings: Vec<String>,
}

fn names<'o>(files: impl IntoIterator<Item = &'o Outline>) -> Vec<String> {
    files.into_iter().map(|file| file.source.path().to_owned()).collect::<IndexSet<_>>().into_iter().collect()
}

/// Looks through the folder of the config that is to be at `path`.
pub fn propose(path: &Path, answers: &Answers) -> Result<Proposal> {
    let path = std::path::absolute(path)?;
    let parent = path.parent().unwrap_or(&path);
    let folder = parent.canonicalize().map_err(|error| bad_input!("cannot use {}: {error}", parent.display()))?;
    let named = answers
        .targets
        .iter()
        .chain(&answers.testbenches)
        .filter_map(|name| Some(config::normalise(&folder.join(name)).parent()?.to_owned()));
    let places: IndexSet<_> =
        [folder.clone()].into_iter().chain(commands::folders_reached(&folder)).chain(named).collect();
    let paths: IndexSet<_> = places.iter().flat_map(|place| scan::sources_under(place)).collect();
    let scan = Scan::of(&folder, &Vec::from_iter(paths));

    let mut design: Vec<_> = scan.design().collect();
    design.sort_by_key(|file| !file.modules.is_empty());
    let design = if answers.targets.is_empty() { names(design) } else { answers.targets.clone() };
    if design.is_empty() {
        let found =
            if scan.files.is_empty() { "no Verilog or SystemVerilog file that parses" } else { "only testbenches" };
        let message = format!(
            "found {found} under {}; go to the design's folder, or name its files (`bitmoth prep --target`)",
            folder.display()
        );
        return Err(bad_input!("{}", scan.warnings.iter().cloned().chain([message]).collect::<Vec<_>>().join("\n")));
    }
    let base = Settings {
        target_files: design.clone(),
        include_dirs: scan.include_dirs.clone(),
        num_mutations: answers.count,
        ..Settings::default()
    };
    let with_command =
        |command| Settings { build_command: answers.build_command.clone(), sim_command: Some(command), ..base.clone() };
    let wants_own = answers.simulator.is_some() || answers.top.is_some() || !answers.testbenches.is_empty();
    let candidates = match &answers.sim_command {
        Some(command) => vec![with_command(command.clone())],
        None => {
            let guessed = if wants_own { Vec::new() } else { commands::guess(&folder) };
            let installed = [Simulator::Icarus, Simulator::Verilator]
                .into_iter()
                .filter(|simulator| simulator.tool().path().is_some());
            let simulators = answers.simulator.map_or_else(|| installed.collect(), |simulator| vec![simulator]);
            let simulators = if simulators.is_empty() { vec![Simulator::Icarus] } else { simulators };
            guessed
                .into_iter()
                .map(with_command)
                .chain(simulators.into_iter().filter_map(|simulator| own_commands(&scan, simulator, answers, &base)))
                .collect()
        }
    };
    let testbenches = names(scan.files.iter().filter(|file| scan::is_testbench(file)));
    Ok(Proposal {
        path,
        candidates,
        design,
        testbenches,
        fixed_targets: !answers.targets.is_empty(),
        warnings: scan.warnings,
    })
}

/// A config in which bitmoth runs the testbenches itself.
fn own_commands(scan: &Scan, simulator: Simulator, answers: &Answers, base: &Settings) -> Option<Settings> {
    let mut tops = scan.tops();
    let is_named = |file: &Outline| {
        answers.testbenches.iter().any(|name| config::normalise(Path::new(name)) == Path::new(file.source.path()))
    };
    tops.retain(|(file, top)| {
        answers.top.as_ref().is_none_or(|wanted| wanted == top) && (answers.testbenches.is_empty() || is_named(file))
    });
    let needs: Vec<_> = tops.iter().map(|(file, _)| file.with_needs(&scan.files)).collect();
    let used = names(needs.iter().flatten().copied().filter(|file| !scan::is_testbench(file)));
    let target_files = if answers.targets.is_empty() && !used.is_empty() { used } else { base.target_files.clone() };
    let others = |needed: &[&Outline]| {
        names(needed.iter().copied()).into_iter().filter(|name| !target_files.contains(name)).collect::<IndexSet<_>>()
    };
    let mut settings = Settings { target_files: target_files.clone(), ..base.clone() };
    match tops.as_slice() {
        [] if answers.testbenches.is_empty() => return None,
        [] | [_] => {
            let needed = needs.first().map(|needed| others(needed)).unwrap_or_default();
            settings.testbench_files = needed
                .into_iter()
                .chain(answers.testbenches.iter().cloned())
                .collect::<IndexSet<_>>()
                .into_iter()
                .collect();
            (settings.simulator, settings.top) =
                (Some(simulator), tops.first().map(|(_, top)| (*top).to_owned()).or(answers.top.clone()));
        }
        _ => {
            for ((file, top), needed) in tops.iter().zip(&needs) {
                let compilation = Compilation {
                    files: names(needed.iter().copied()),
                    include_dirs: base.include_dirs.clone(),
                    top: Some((*top).to_owned()),
                    needs_2005: needed.iter().any(|file| file.needs_2005),
                    ..Compilation::default()
                };
                let (build, run) = simulator.commands(&compilation);
                let is_unique = tops.iter().filter(|(_, other)| other == top).count() == 1;
                settings.tests.push(NamedTest {
                    name: if is_unique { top } else { file.source.path() }.to_owned(),
                    command: format!("{build} && {run}"),
                });
            }
        }
    }
    Some(settings)
}

/// How a config runs the tests, in a line.
pub fn describe(settings: &Settings) -> String {
    match (&settings.sim_command, settings.simulator) {
        (Some(command), _) => settings.build_command.iter().chain([command]).cloned().collect::<Vec<_>>().join(" && "),
        (None, Some(simulator)) => format!("{} on {}", simulator.name(), settings.testbench_files.join(" ")),
        (None, None) => format!(
            "the testbenches {}",
            settings.tests.iter().map(|test| test.name.as_str()).collect::<Vec<_>>().join(", ")
        ),
    }
}

impl Proposal {
    /// Tries the candidates in turn, and writes the first that works. If none does, the first is
    /// written for the user to correct, and its failure is returned.
    pub async fn settle(&self, events: &Events, cancel: &CancellationToken) -> Result<()> {
        let mut failure = None;
        for (position, candidate) in self.candidates.iter().enumerate() {
            match self.try_out(candidate.clone(), events, cancel).await {
                Ok(settings) => return atomic::write_text(&self.path, &settings.to_json()?),
                Err(error) if is_interruption(&error) => return Err(error),
                Err(error) => {
                    if position + 1 < self.candidates.len() {
                        let cause = error.to_string();
                        events
                            .send(Event::Warning(format!(
                                "`{}` did not work: {}",
                                describe(candidate),
                                cause.lines().next().unwrap_or_default()
                            )))
                            .await;
                    }
                    failure.get_or_insert((candidate, error));
                }
            }
        }
        let Some((first, error)) = failure else {
            return Err(bad_input!(
                "found no testbench, Makefile or script that runs tests; give the command with --sim-command"
            ));
        };
        Config::resolve(first, &self.path)?;
        atomic::write_text(&self.path, &first.to_json()?)?;
        events
            .send(Event::Warning(format!(
                "wrote {} with `{}`, which does not work yet; correct it there",
                self.path.display(),
                describe(first)
            )))
            .await;
        Err(error)
    }

    /// Runs `settings` as a campaign's start would, and returns them with what the run has shown.
    async fn try_out(&self, mut settings: Settings, events: &Events, cancel: &CancellationToken) -> Result<Settings> {
        let timeout = (self.candidates.len() > 1).then_some(GUESS_SECONDS);
        let project = Arc::new(Project::new(Config::resolve(&Settings { timeout, ..settings.clone() }, &self.path)?)?);
        let config = &project.config;
        for note in project.work.create()?.into_iter().chain(project.results.create()?) {
            events.send(Event::Warning(note)).await;
        }
        let mut sources = config.targets.iter().map(|name| project.source(name)).collect::<Result<Vec<_>>>()?;
        let premises = super::Premises {
            project: Arc::clone(&project),
            pool: Pool::new(None),
            events: events.clone(),
            cancel: cancel.clone(),
        };
        let lab = block_in_place(|| Lab::open(premises, "run", &sources))?;
        let calibration = Calibration::of(&lab, &sources).await?;
        let is_proven = |name: &str| !calibration.proof.gaps.contains_key(name);
        if !self.fixed_targets && sources.iter().any(|source| is_proven(source.path())) {
            sources.retain(|source| is_proven(source.path()));
            let (kept, unused) = settings
                .target_files
                .into_iter()
                .partition(|name| config.name_of(&config.folder.join(name)).is_some_and(|name| is_proven(&name)));
            settings.target_files = kept;
            let unused: Vec<String> = unused;
            if !unused.is_empty() {
                events
                    .send(Event::Warning(format!("left out, since the tests do not build them: {}", unused.join(", "))))
                    .await;
            }
        }
        calibration.require_proof(&lab, &sources)?;
        // What the build echoes, the parser has to know.
        let seen = &calibration.seen_arguments;
        settings.defines.extend(
            seen.defines
                .iter()
                .filter(|define| !config.arguments.defines.contains(define))
                .cloned()
                .collect::<IndexSet<_>>(),
        );
        for doubt in calibration.doubts(&lab, &[]) {
            events.send(Event::Warning(doubt)).await;
        }
        Ok(settings)
    }
}
