//! Recognises cocotb tests that lie in folders of their own, or that Python's runner starts.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::files::{read_text, relative_name};
use crate::config::{NamedTest, Settings};
use crate::tools::quote;
use crate::verilog::has_extension;

/// Returns a config with a test for each cocotb Makefile among `paths`, and another with a test for each runner.
pub fn settings(folder: &Path, paths: &[PathBuf], base: &Settings) -> Vec<Settings> {
    static RUNNER: LazyLock<Regex> =
        crate::pattern!(r"(?m)^\s*(?:from|import)\s+(?:cocotb_tools\.runner|cocotb\.runner|cocotb_test)\b");
    static PYTEST: LazyLock<Regex> = crate::pattern!(r"(?m)^def test_");
    let makefile = |path: &PathBuf| {
        let name = relative_name(folder, path.parent()?);
        let is_cocotb = path.file_name()?.to_ascii_lowercase().to_str()?.ends_with("makefile")
            && read_text(path).contains("Makefile.sim");
        is_cocotb.then(|| match name.as_str() {
            "" => NamedTest { name: ".".to_owned(), command: "make".to_owned() },
            _ => NamedTest { command: format!("cd {} && make", quote(&name)), name },
        })
    };
    let runner = |path: &PathBuf| {
        let text = Some(path).filter(|path| has_extension(path, &["py"])).map(|path| read_text(path))?;
        let uses_pytest = PYTEST.is_match(&text);
        if !RUNNER.is_match(&text) || !(uses_pytest || text.contains("__main__")) {
            return None;
        }
        let program = if uses_pytest { "pytest -s" } else { "python3" };
        let name = relative_name(folder, path);
        Some(NamedTest { command: format!("{program} {}", quote(&name)), name })
    };
    let found = [paths.iter().filter_map(makefile).collect(), paths.iter().filter_map(runner).collect()];
    found.into_iter().filter_map(|tests| super::with_tests(tests, base)).collect()
}
