//! Finds the CMake projects whose tests CTest runs.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::files::{read_text, relative_name};
use super::suite::{self, Suite, SuiteKind, Way};
use crate::config::Settings;
use crate::tools::{VERILATOR, quote};
use crate::verilog::has_extension;

const LISTS: &str = "CMakeLists.txt";
/// The user's own build folder has absolute paths in it, which lead out of a sandbox.
const BUILD_FOLDER: &str = "bitmoth_build";
/// CMake's `verilate` goes past Verilator's launcher, through which bitmoth keeps a lint warning from stopping a build.
const THROUGH_LAUNCHER: &str = " -DVERILATOR_BIN=$(command -v verilator)";

/// Returns a suite for each project among `paths`. An outer project comes before those within it.
pub fn suites(folder: &Path, paths: &[PathBuf], base: &Settings) -> Vec<Suite> {
    static PROJECT: LazyLock<Regex> = crate::pattern!(r"(?im)^\s*project\s*\(");
    static TESTS: LazyLock<Regex> = crate::pattern!(r"(?im)^\s*(?:enable_testing\s*\(|include\s*\(\s*CTest)");
    static VERILATES: LazyLock<Regex> = crate::pattern!(r"(?im)^\s*verilate\s*\(");
    let files = paths.iter().filter(|path| path.ends_with(LISTS) || has_extension(path, &["cmake"]));
    let mut files = Vec::from_iter(files.map(|path| (path, read_text(path))));
    files.sort_by_key(|(path, _)| path.components().count());
    let suite = |(path, text): &(&PathBuf, String)| {
        let home = path.parent().filter(|_| path.ends_with(LISTS) && PROJECT.is_match(text))?;
        let texts = || files.iter().filter(|(other, _)| other.starts_with(home)).map(|(_, text)| text);
        if !texts().any(|text| TESTS.is_match(text)) || !texts().any(|text| suite::mentions_simulator(text)) {
            return None;
        }
        let name = relative_name(folder, home);
        let (source, build) = (if name.is_empty() { "." } else { &name }, Path::new(&name).join(BUILD_FOLDER));
        let (source, build) = (quote(source), quote(&build.to_string_lossy()));
        let way = |option: &str| {
            Way::of_two_steps(
                format!("cmake -S {source} -B {build}{option} && cmake --build {build}"),
                // Without `--verbose`, CTest hides a failure that a testbench only prints.
                format!("ctest --test-dir {build} --verbose --no-tests=error"),
                base,
            )
        };
        let has_launcher = VERILATOR.tool.path().is_some() && texts().any(|text| VERILATES.is_match(text));
        let ways = has_launcher.then_some(THROUGH_LAUNCHER).into_iter().chain([""]).map(way).collect();
        Some(Suite::new(format!("ctest {name}").trim_end().to_owned(), SuiteKind::Command, path, ways))
    };
    files.iter().filter_map(suite).collect()
}
