//! Lists the project's tests without working out their commands, which may take a parse of the design.

use std::path::PathBuf;

use super::Project;
use crate::config::TestFlow;
use crate::mutant::Digest;
use crate::verilog;

/// The tests that bitmoth has suggested and the user has accepted lie in this folder, beside the config.
pub const SAVED_TESTS: &str = "bitmoth-tests";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ListedTest {
    /// The key tells the test from all others, and stays the same while the files that it reads change.
    pub key: Digest,
    /// Reports call the test so, even if the config has no name for it.
    pub name: String,
}

impl Project {
    /// Returns the files of the saved tests, in the order in which they run.
    pub fn saved_tests(&self) -> Vec<PathBuf> {
        let entries = std::fs::read_dir(self.config.folder.join(SAVED_TESTS)).into_iter().flatten().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
        paths.retain(|path| {
            verilog::is_source(path) && !verilog::is_header(path) || verilog::has_extension(path, &["py"])
        });
        paths.sort();
        paths
    }

    /// Returns the config's tests and then the saved ones, in the order of their steps.
    pub fn tests(&self) -> Vec<ListedTest> {
        let listed = |name: &str, text: &str| ListedTest { key: Digest::of(name).and(text), name: name.to_owned() };
        let mut tests = match &self.config.flow {
            TestFlow::Commands { tests, .. } => {
                tests.iter().map(|test| listed(test.name.as_deref().unwrap_or("sim_command"), &test.command)).collect()
            }
            TestFlow::Simulator { top, .. } => vec![listed(top.as_deref().unwrap_or("testbench"), "")],
        };
        tests.extend(self.saved_tests().iter().map(|path| {
            listed(&path.file_stem().unwrap_or_default().to_string_lossy(), &self.config.name_or_path(path))
        }));
        tests
    }
}
