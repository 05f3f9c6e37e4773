//! Refuses a baseline that could only give wrong verdicts, and warns about one that gives weak ones.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use super::Baseline;
use super::sandbox_check::Gap;
use crate::campaign::Project;
use crate::campaign::exec::{Expectation, StepRecord};
use crate::config::Config;
use crate::error::{KnownError, bad_input};
use crate::mutant::Source;
use crate::store::logs::{self, LogOwner};
use crate::tools::text;
use crate::verilog::Design;

/// Fails if the tests do not build or simulate the sandbox's copy of one of the `sources`.
pub fn require_sound(baseline: &Baseline, project: &Project, sources: &[Arc<Source>]) -> Result<()> {
    let files_with = |gap| {
        let names = sources.iter().map(|source| source.path());
        names.filter(|name| baseline.sandbox_check.gaps.get(*name) == Some(&gap)).collect::<Vec<_>>().join(", ")
    };
    let (not_built, not_simulated) = (files_with(Gap::NotBuilt), files_with(Gap::NotSimulated));
    let is_silent = |step: &Expectation| step.baseline.output_length == 0 && step.baseline.largest_file == 0;
    let message = if !not_built.is_empty() && baseline.expected.iter().all(is_silent) {
        format!(
            "the baseline runs no test: its commands print nothing, write nothing, and do not build {not_built}\n\
             Set `sim_command` to a command that builds and runs the testbench."
        )
    } else if !not_built.is_empty() {
        return Err(bad_input!(
            "the tests still pass with a syntax error in the sandbox's copy of {not_built}, so every mutant there would survive.\n\
             If they reach the original by a path of their own, make that path relative. If they reuse a ready-made build, \
             put it in `exclude` or remove it in `clean_commands`. If no test uses the file, take it out of `target_files`."
        ));
    } else if !not_simulated.is_empty() {
        format!(
            "the baseline runs no test of {not_simulated}: it is built, but none of its modules is simulated\n\
             Check that the test instantiates the design, and runs the simulation that it has just built."
        )
    } else {
        return Ok(());
    };
    let log = logs::read(&project.results.path, LogOwner::Baseline).map(|logs| text::plain(&logs.joined()));
    Err(KnownError::Baseline { message, log: log.unwrap_or_default() }.into())
}

/// Returns what weakens the verdicts on the `sources` without making them wrong.
pub fn warnings(baseline: &Baseline, config: &Config, sources: &[Arc<Source>]) -> Vec<String> {
    let tests = baseline.expected.iter().map(|expected| &expected.baseline).filter(|run| !run.step.is_build());
    let mut warnings: Vec<_> = tests.filter_map(doubtful_pass).collect();
    for &position in baseline.sandbox_check.idle_tests.iter().filter(|_| sources.len() >= config.targets.len()) {
        warnings.push(format!(
            "{} simulates no module of the sandbox's targets; unless it checks another test's output, see that it builds them",
            baseline.expected[position].baseline.step.subject()
        ));
    }
    if let Some(file) = &config.output_file
        && !baseline.log_names.iter().any(|name| name.file_name() == file.file_name())
    {
        warnings.push(format!("the tests do not write `output_file` ({}), so nothing is read from it", file.display()));
    }
    warnings.extend(baseline.why_unwatched.iter().map(|cause| {
        format!(
            "the tests cannot be watched ({cause}), so bitmoth cannot know which files they read, or how their compiler \
             and simulator end; it takes every file to matter, and goes by what is printed"
        )
    }));
    warnings
}

fn doubtful_pass(StepRecord { step, evidence, .. }: &StepRecord) -> Option<String> {
    let (test, parsed) = (step.subject(), &evidence.parsed);
    if let Some(line) = parsed.failure_lines.values().find(|seen| seen.is_certain).map(|seen| &seen.line) {
        return Some(format!(
            "{test} prints `{line}` in the baseline, which counts as a pass only because `pass_pattern` matches"
        ));
    }
    (!parsed.says_passed() && parsed.pass_lines.is_empty() && evidence.transcript.is_none()).then(|| {
        format!("{test} prints no sign of a pass, so a mutant that ends it early will survive; print a closing line such as PASS")
    })
}

/// Returns the macros that the build defines and the `sources` ask about, but that `config` does not know.
pub fn unknown_defines(baseline: &Baseline, config: &Config, sources: &[Arc<Source>]) -> Vec<String> {
    let (context, name) =
        (config.parser_context(), |define: &str| define.split('=').next().unwrap_or_default().to_owned());
    let own_macro = baseline.simulator().map(|simulator| simulator.own_macro);
    let seen = baseline.observed.builds.iter().flat_map(|build| &build.arguments.defines);
    let mut names = Vec::from_iter(seen.map(String::as_str).chain(own_macro).map(name).collect::<BTreeSet<_>>());
    names.retain(|seen| !context.defines.iter().any(|known| name(known) == *seen));
    // Parsing takes time, so a search of the text comes first.
    names.retain(|name| sources.iter().any(|source| memchr::memmem::find(source.bytes(), name.as_bytes()).is_some()));
    let outlines = std::cell::LazyCell::new(|| Design::parse(sources, &context).outlines());
    names.retain(|name| outlines.iter().any(|outline| outline.conditions.contains(name)));
    names
}
