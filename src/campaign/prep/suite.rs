//! A suite is one thing in a project that may run tests, with the ways in which it could be started.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::files::relative_name;
use crate::config::{NamedTest, Settings};
use crate::tools::quote;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SuiteKind {
    /// A Makefile's target, a script, or a CMake project.
    Command,
    /// A Python file that has cocotb's tests, and can also start them.
    CocotbRunner,
    /// FuseSoC reads every core, so reading one is no sign of running it.
    FuseSocTarget,
    /// A testbench or a C++ harness, for which bitmoth writes the commands.
    Testbench,
    Formal,
}

#[derive(Debug, Clone)]
pub struct Suite {
    /// The test gets this name if the config has several.
    pub name: String,
    pub kind: SuiteKind,
    /// This file defines it. Another suite that reads the file runs this one too.
    pub file: PathBuf,
    /// The likeliest way comes first. There are none if the suite is not to be tried.
    pub ways: Vec<Way>,
    /// The user is told of the suite by this command or file.
    pub label: String,
    /// This says why it is not to be tried.
    pub objection: Option<&'static str>,
}

#[derive(Debug, Clone)]
pub struct Way {
    /// This is the config if the suite is the only one.
    pub alone: Settings,
    /// This one command builds and runs it, for a place among other tests.
    pub command: String,
}

impl Way {
    pub fn of_command(command: String, base: &Settings) -> Self {
        Self { alone: Settings { sim_command: Some(command.clone()), ..base.clone() }, command }
    }

    pub fn of_two_steps(build: String, run: String, base: &Settings) -> Self {
        let command = format!("{build} && {run}");
        Self { alone: Settings { build_command: Some(build), sim_command: Some(run), ..base.clone() }, command }
    }
}

impl Suite {
    /// Returns a suite that is known by its first command.
    pub fn new(name: String, kind: SuiteKind, file: &Path, ways: Vec<Way>) -> Self {
        let label = ways.first().map_or_else(|| name.clone(), |way| way.command.clone());
        Self { name, kind, file: file.to_owned(), ways, label, objection: None }
    }
}

/// Returns the config that runs all the `taken` suites. `design` has the files that they may build.
pub fn combined(taken: &[(&Suite, &Way)], design: &[String]) -> Option<Settings> {
    let [(_, first), others @ ..] = taken else { return None };
    if others.is_empty() {
        return Some(first.alone.clone());
    }
    let all = || taken.iter().map(|(_, way)| &way.alone);
    let tests = taken.iter().map(|(suite, way)| {
        let is_unique = taken.iter().filter(|(other, _)| other.name == suite.name).count() == 1;
        NamedTest { name: if is_unique { &suite.name } else { &suite.label }.clone(), command: way.command.clone() }
    });
    let Settings { defines, filelist, include_dirs, num_mutations, .. } = first.alone.clone();
    Some(Settings {
        target_files: design.to_vec(),
        tests: tests.collect(),
        defines: defines.into_iter().filter(|define| all().all(|own| own.defines.contains(define))).collect(),
        exclude: Vec::from_iter(all().flat_map(|own| own.exclude.clone()).collect::<indexmap::IndexSet<_>>()),
        filelist,
        include_dirs,
        num_mutations,
        ..Settings::default()
    })
}

/// Returns `command` as it is run from `folder` for the folder of `file`.
pub fn beside(folder: &Path, file: &Path, command: &str) -> String {
    match relative_name(folder, &file.with_file_name("")).trim_end_matches('/') {
        "" => command.to_owned(),
        name => format!("cd {} && {command}", quote(name)),
    }
}

pub fn mentions_simulator(text: &str) -> bool {
    static SIMULATOR: LazyLock<Regex> =
        crate::pattern!(r"(?i)iverilog|vvp|verilat(?:or|e\b)|cocotb|\bvcs\b|vsim|xrun|xsim|\bvunit\b|\bsvut");
    SIMULATOR.is_match(text)
}

/// Whether a word of `name` suggests that it runs tests.
pub fn is_named_for_tests(name: &str) -> bool {
    static TESTS: LazyLock<Regex> = crate::pattern!(
        r"(?i)test|(?:^|[^a-z])(?:sim|run|check|regress|verif|bench|tb(?:[^a-z]|$))|(?:sim|check)(?:[^a-z]|$)"
    );
    TESTS.is_match(name)
}

/// Returns why something of this `name` is not to be tried, if it is not.
pub fn objection_to_name(name: &str) -> Option<&'static str> {
    static OTHER_JOB: LazyLock<Regex> = crate::pattern!(concat!(
        r"(?i)clean|install|setup|docker|lint|synth|wave|vcd|fst|trace|debug|view|show|fpga|flash|format|help|deps",
        r"|(?:^|[^a-z])(?:gui|gl|gls|gate|cov|coverage|prog|doc|docs|build|compile)(?:[^a-z]|$)"
    ));
    OTHER_JOB.is_match(name).then_some("not tried, since the name suggests another job")
}
