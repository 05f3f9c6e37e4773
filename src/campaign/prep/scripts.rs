//! Finds the scripts that may run tests, among them those for cocotb's Python runner.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::files::{read_text, relative_name};
use super::suite::{self, Suite, SuiteKind, Way};
use crate::config::Settings;
use crate::tools::quote;
use crate::verilog::has_extension;

/// Returns a suite for each script among `paths`. Those that may start the others come first.
pub fn suites(folder: &Path, paths: &[PathBuf], base: &Settings) -> Vec<Suite> {
    let mut suites = Vec::from_iter(paths.iter().filter_map(|path| suite_of(folder, path, base)));
    suites.sort_by_key(|suite| {
        let is_for_all = ["all", "regress", "tests."].iter().any(|word| suite.name.contains(word));
        (suite.kind == SuiteKind::CocotbRunner, suite.file.components().count(), !is_for_all)
    });
    suites
}

fn suite_of(folder: &Path, path: &Path, base: &Settings) -> Option<Suite> {
    static RUNNER: LazyLock<Regex> =
        crate::pattern!(r"(?m)^\s*(?:from|import)\s+(?:cocotb_tools\.runner|cocotb\.runner|cocotb_test)\b");
    static PYTEST: LazyLock<Regex> = crate::pattern!(r"(?m)^(?:def test_|class \w+\(.*TestCase\))");
    static STARTS_PROGRAM: LazyLock<Regex> = crate::pattern!(r"subprocess|os\.system|os\.popen|(?i:\bvunit\b)");
    // A sandbox is only a copy of the files, and would not hold these back.
    static REACHES_OUT: LazyLock<Regex> = crate::pattern!(
        r"(?m)^[^#\n]*\b(?:sudo|docker|podman|curl|wget|ssh|scp|(?:apt|apt-get|pip3?|brew|make) +(?:-\S+ +)*install|git +(?:clone|push))\s"
    );
    let extensions = ["sh", "bash", "py", "pl"];
    if path.extension().is_some() && !has_extension(path, &extensions) {
        return None;
    }
    let (name, text) = (relative_name(folder, path), read_text(path));
    let first_line = text.lines().next().filter(|line| line.starts_with("#!")).unwrap_or_default();
    let is_runner = RUNNER.is_match(&text);
    let program = match path.extension().and_then(|extension| extension.to_str()) {
        found if found == Some("py") || first_line.contains("python") => match PYTEST.is_match(&text) {
            _ if !is_runner && !STARTS_PROGRAM.is_match(&text) => return None,
            true if is_runner || !text.contains("__main__") => "pytest -s",
            false if is_runner && !text.contains("__main__") => return None,
            _ => "python3",
        },
        Some("pl") => "perl",
        None if !first_line.ends_with("sh") => return None,
        _ => "bash",
    };
    if !(is_runner || suite::is_named_for_tests(&name) && suite::mentions_simulator(&text)) {
        return None;
    }
    let own_name = path.file_name()?.to_string_lossy();
    let mut commands = vec![
        suite::beside(folder, path, &format!("{program} {}", quote(&own_name))),
        format!("{program} {}", quote(&name)),
    ];
    commands.dedup();
    if is_runner {
        commands.reverse();
    }
    let objection = match REACHES_OUT.is_match(&text) {
        _ if is_runner => None,
        true => Some("not tried, since it installs or downloads something"),
        false => suite::objection_to_name(&own_name).filter(|_| !own_name.contains("test")),
    };
    let kind = if is_runner { SuiteKind::CocotbRunner } else { SuiteKind::Command };
    let ways = commands.into_iter().map(|command| Way::of_command(command, base)).collect();
    Some(Suite { objection, ..Suite::new(name, kind, path, ways) })
}
