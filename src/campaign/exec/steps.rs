//! The commands that judge a design, and the variables that they run with.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::campaign::Project;
use crate::config::{Config, Flow};
use crate::tools::{Compilation, simulators};
use crate::verilog;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    /// The name of one of several tests.
    pub name: Option<String>,
    pub command: String,
    /// The command only compiles.
    pub builds: bool,
}

impl Step {
    /// The step as the subject of a sentence.
    pub fn subject(&self) -> String {
        match (&self.name, self.builds) {
            (_, true) => "the build".to_owned(),
            (Some(name), _) => format!("the test `{name}`"),
            (None, _) => "the test".to_owned(),
        }
    }
}

/// The builds that are commands of their own, and then the tests.
pub fn steps(project: &Project) -> Result<Vec<Step>> {
    let mut steps = own_steps(project)?;
    steps.extend(super::saved_tests::steps(project)?.into_iter().flat_map(<[Step; 2]>::from));
    steps.sort_by_key(|step| !step.builds);
    Ok(steps)
}

fn own_steps(project: &Project) -> Result<Vec<Step>> {
    let step = |name, command: &str, builds| Step { name, command: with_tee_unmasked(command), builds };
    Ok(match &project.config.flow {
        Flow::Commands { build, tests } => {
            let tests = tests.iter().map(|test| step(test.name.clone(), &test.command, false));
            build.iter().map(|build| step(None, build, true)).chain(tests).collect()
        }
        Flow::Simulator { simulator, top } => {
            let config = &project.config;
            config.arguments.require_files()?;
            let files = config.compile_order();
            let only_verilog = !files.iter().any(verilog::is_system_verilog);
            let needs_2005 = only_verilog && project.parse(&files)?.outlines().iter().any(|outline| outline.needs_2005);
            let (build, run) = (simulator.commands)(&Compilation {
                top: top.clone(),
                needs_2005,
                ..compilation(config, &files, &config.run_dir)
            });
            vec![step(None, &build, true), step(None, &run, false)]
        }
    })
}

/// `files`, named from the design root, as a tool that runs in the root's folder `from` is given them.
pub fn compilation(config: &Config, files: &[String], from: &Path) -> Compilation {
    let seen_from = |path: &Path| {
        let relative = config.name_of(path).and_then(|name| pathdiff::diff_paths(name, from));
        let shown = relative.as_deref().unwrap_or(path).to_string_lossy();
        if shown.is_empty() { ".".to_owned() } else { shown.into_owned() }
    };
    let paths: Vec<_> = files.iter().map(|file| config.root.join(file)).collect();
    let folders = config
        .arguments
        .include_dirs
        .iter()
        .map(|folder| folder.as_path())
        .chain(paths.iter().filter_map(|path| path.parent()));
    Compilation {
        files: paths.iter().filter(|path| !verilog::is_header(path)).map(|path| seen_from(path)).collect(),
        include_dirs: folders.map(seen_from).collect::<indexmap::IndexSet<_>>().into_iter().collect(),
        defines: config.arguments.defines.clone(),
        ..Compilation::default()
    }
}

/// A `| tee` hides the status of the simulator before it. `pipefail` shows it, but would turn a
/// reader that stops early into a failure, so it is set only where there is none.
fn with_tee_unmasked(command: &str) -> String {
    let stages =
        || command.split('|').skip(1).filter_map(|stage| stage.trim_start_matches('&').split_whitespace().next());
    let is_safe = stages().any(|stage| stage == "tee")
        && !stages().any(|stage| matches!(stage, "head" | "grep" | "egrep" | "sed" | "awk"));
    if is_safe { format!("set -o pipefail; {command}") } else { command.to_owned() }
}

/// The variables that seed random tests. What the user has set stands.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seeds(pub Vec<(String, String)>);

impl Seeds {
    const COCOTB: [&str; 2] = ["COCOTB_RANDOM_SEED", "RANDOM_SEED"];

    pub fn of(config: &Config) -> Self {
        let set = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        let fixed = config.sim_seed.to_string();
        // cocotb prefers its newer name, so ours must not outvote the user's under the older one.
        let in_command = match &config.flow {
            Flow::Commands { tests, .. } => tests.iter().find_map(|test| test.command.split_once("RANDOM_SEED=")),
            Flow::Simulator { .. } => None,
        };
        let in_command =
            in_command.and_then(|(_, rest)| rest.split([' ', ';']).next()).filter(|value| value.parse::<u64>().is_ok());
        let cocotb = in_command
            .map(str::to_owned)
            .or_else(|| Self::COCOTB.into_iter().find_map(set))
            .unwrap_or_else(|| fixed.clone());
        let seeds = Self::COCOTB.map(|name| (name, set(name).unwrap_or_else(|| cocotb.clone())));
        let own = ("BITMOTH_SEED", set("BITMOTH_SEED").unwrap_or(fixed));
        Self([own].into_iter().chain(seeds).map(|(name, value)| (name.to_owned(), value)).collect())
    }

    /// A variable in which the two differ, first as this one sets it.
    pub fn difference(&self, other: &Self) -> Option<(String, String)> {
        let (ours, theirs) = self.0.iter().zip(&other.0).find(|(ours, theirs)| ours != theirs)?;
        Some([ours, theirs].map(|(name, value)| format!("{name}={value}")).into())
    }

    /// The seed to store with a verdict: the user's, if they set one.
    pub fn effective(&self, config: &Config) -> u64 {
        self.0
            .iter()
            .filter_map(|(_, value)| value.parse().ok())
            .find(|&seed| seed != config.sim_seed)
            .unwrap_or(config.sim_seed)
    }
}

/// The variables that every command gets, whichever sandbox it runs in.
pub fn variables(config: &Config) -> Vec<(String, String)> {
    // Lint is not on trial.
    let lenient = simulators().iter().filter_map(|simulator| simulator.lenient_lint).map(|(name, flag)| {
        (name.to_owned(), format!("{} {flag}", std::env::var(name).unwrap_or_default()).trim().to_owned())
    });
    Seeds::of(config).0.into_iter().chain(lenient).collect()
}
