//! Finds the targets of a project's Makefiles that may run tests.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::Regex;

use super::files::{is_test_path, read_text, relative_name};
use super::suite::{self, Suite, SuiteKind, Way};
use crate::config::{Settings, normalise};

/// `make` takes the first of these that there is.
const NAMES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
/// These targets tend to run all the tests. The likeliest comes first.
const MAIN_TARGETS: &[&str] = &["test", "tests", "sim", "simulate", "run", "check", "regress"];

fn makefile_in(folder: &Path) -> Option<PathBuf> {
    NAMES.iter().map(|name| folder.join(name)).find(|path| path.is_file())
}

/// Returns the suites of each Makefile among `paths`, those nearest to `folder` first.
pub fn suites(folder: &Path, paths: &[PathBuf], base: &Settings) -> Vec<Suite> {
    let is_makefile = |path: &&PathBuf| {
        NAMES.iter().any(|name| path.ends_with(name)) && path.parent().and_then(makefile_in).as_ref() == Some(path)
    };
    let mut makefiles = Vec::from_iter(paths.iter().filter(is_makefile));
    makefiles.sort_by_key(|path| path.components().count());
    makefiles.into_iter().flat_map(|path| suites_of(folder, path, base)).collect()
}

fn suites_of(folder: &Path, path: &Path, base: &Settings) -> Vec<Suite> {
    static RULE: LazyLock<Regex> = crate::pattern!(r"(?m)^([\w-]+(?: +[\w-]+)*) *::?(?:[^=:]|$)");
    let (text, home) = (read_text(path), relative_name(folder, &path.with_file_name("")));
    let suite = |target: &str| {
        let command = suite::beside(folder, path, format!("make {target}").trim_end());
        let name = match (home.trim_end_matches('/'), target) {
            ("", _) => format!("make {target}").trim_end().to_owned(),
            (home, "") => home.to_owned(),
            (home, _) => format!("{home}:{target}"),
        };
        let ways = vec![Way::of_command(command, base)];
        Suite { objection: suite::objection_to_name(target), ..Suite::new(name, SuiteKind::Command, path, ways) }
    };
    if text.contains("Makefile.sim") {
        return vec![suite("")];
    }
    let is_likely_place = home.is_empty() || is_test_path(&relative_name(folder, path));
    let simulates = suite::mentions_simulator(&text);
    let rules = RULE.captures_iter(&text).filter_map(|found| found.get(1));
    let all = IndexSet::<_>::from_iter(rules.flat_map(|targets| targets.as_str().split_whitespace()));
    let is_test = |target: &&str| match simulates {
        true => suite::is_named_for_tests(target) && !target.contains("clean"),
        false => is_likely_place && matches!(*target, "test" | "tests"),
    };
    let mut targets = Vec::from_iter(all.iter().copied().filter(is_test));
    targets.sort_by_key(|target| MAIN_TARGETS.iter().position(|main| main == target).unwrap_or(MAIN_TARGETS.len()));
    // Elsewhere, the default target is as likely to program a board.
    let has_none = targets.iter().all(|target| suite::objection_to_name(target).is_some());
    if has_none && simulates && (is_likely_place || text.contains("vvp")) {
        targets.insert(0, if all.contains("all") { "all" } else { "" });
    }
    targets.into_iter().map(suite).collect()
}

/// Returns the folders outside `folder` that its Makefile refers to, such as `../../rtl`.
pub fn folders_in_makefile(folder: &Path) -> Vec<PathBuf> {
    static UPWARDS: LazyLock<Regex> = crate::pattern!(r"(?:\.\./)+(?:[\w.-]+/?)*");
    let text = makefile_in(folder).map(|path| read_text(&path)).unwrap_or_default();
    let paths =
        UPWARDS.find_iter(&text).map(|found| normalise(&folder.join(found.as_str()))).filter(|path| path.exists());
    paths.filter_map(|path| if path.is_dir() { Some(path) } else { path.parent().map(Path::to_owned) }).collect()
}
