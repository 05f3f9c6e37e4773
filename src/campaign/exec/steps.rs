//! Turns the config into steps, and gives the variables that they run with.

use anyhow::Result;

use super::saved_tests;
use crate::campaign::Project;
use crate::campaign::inputs::Seeds;
use crate::config::TestFlow;
use crate::mutant::Step;
use crate::tools::{Compilation, simulators};
use crate::verilog;

/// Returns the builds that are commands of their own, and then the tests.
pub fn of(project: &Project) -> Result<Vec<Step>> {
    let mut steps = [configured(project)?, saved_tests::steps(project)?].concat();
    steps.sort_by_key(|step| !step.is_build());
    Ok(steps)
}

/// Returns the steps that the config gives, without those of the saved tests.
pub fn configured(project: &Project) -> Result<Vec<Step>> {
    Ok(match &project.config.flow {
        TestFlow::Commands { build, tests } => {
            let tests = tests.iter().map(|test| Step::test(test.name.clone(), with_tee_unmasked(&test.command)));
            build.iter().map(|build| Step::build(with_tee_unmasked(build))).chain(tests).collect()
        }
        TestFlow::Simulator { simulator, top } => {
            let config = &project.config;
            config.arguments.require_files()?;
            let files = config.compile_order();
            let only_verilog = !files.iter().any(verilog::is_system_verilog);
            let needs_2005 = only_verilog && project.parse(&files)?.outlines().iter().any(|outline| outline.needs_2005);
            let compilation = project.compilation(&files, &config.run_dir);
            let (build, run) = (simulator.commands)(&Compilation { top: top.clone(), needs_2005, ..compilation });
            vec![Step::build(build), Step::test(None, run)]
        }
    })
}

/// A `| tee` hides the status of what comes before it. `pipefail` shows it, but would turn a
/// reader that stops early into a failure, so it is set only where there is none.
fn with_tee_unmasked(command: &str) -> String {
    let stages =
        || command.split('|').skip(1).filter_map(|stage| stage.trim_start_matches('&').split_whitespace().next());
    let is_safe = stages().any(|stage| stage == "tee")
        && !stages().any(|stage| matches!(stage, "head" | "grep" | "egrep" | "sed" | "awk"));
    if is_safe { format!("set -o pipefail; {command}") } else { command.to_owned() }
}

/// Returns the variables that every command gets, whichever sandbox it runs in.
pub fn variables(project: &Project) -> Vec<(String, String)> {
    // Lint is not on trial.
    let lenient = simulators().iter().filter_map(|simulator| simulator.lenient_lint).map(|(name, flag)| {
        (name.to_owned(), format!("{} {flag}", std::env::var(name).unwrap_or_default()).trim().to_owned())
    });
    Seeds::of(project).0.into_iter().chain(lenient).collect()
}
