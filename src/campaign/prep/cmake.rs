//! Finds the CMake projects whose tests CTest runs.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::files::{read_text, relative_name};
use super::suite::{self, Suite, SuiteKind, Way};
use crate::config::Settings;
use crate::tools::quote;
use crate::verilog::has_extension;

const LISTS: &str = "CMakeLists.txt";
/// The user's own build folder has absolute paths in it, which lead out of a sandbox.
const BUILD_FOLDER: &str = "bitmoth_build";

/// Returns a suite for each project among `paths`. An outer project comes before those within it.
pub fn suites(folder: &Path, paths: &[PathBuf], base: &Settings) -> Vec<Suite> {
    static PROJECT: LazyLock<Regex> = crate::pattern!(r"(?im)^\s*project\s*\(");
    static TESTS: LazyLock<Regex> = crate::pattern!(r"(?im)^\s*(?:enable_testing\s*\(|include\s*\(\s*CTest)");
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
        // Without `--verbose`, CTest hides a failure that a testbench only prints.
        let way = Way::of_two_steps(
            format!("cmake -S {source} -B {build} && cmake --build {build}"),
            format!("ctest --test-dir {build} --verbose --no-tests=error"),
            base,
        );
        Some(Suite::new(format!("ctest {name}").trim_end().to_owned(), SuiteKind::Command, path, vec![way]))
    };
    files.iter().filter_map(suite).collect()
}
