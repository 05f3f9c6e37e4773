//! Guesses how a project runs its tests, from its Makefile and its scripts.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::config::normalise;
use crate::tools::quote;

/// A project's Makefile or test script is usually in one of these folders.
const TEST_FOLDERS: &[&str] = &["", "sim", "tb", "test", "tests"];
/// These targets may run the tests. The likeliest comes first.
const MAKE_TARGETS: &[&str] = &["test", "tests", "sim", "simulate", "run", "check", "regress", "all"];
const SCRIPTS: &[&str] = &["run_tests.sh", "run_test.sh", "test.sh", "run_sim.sh", "sim.sh", "run.sh"];

fn read_makefile(folder: &Path) -> Option<String> {
    let bytes =
        ["GNUmakefile", "makefile", "Makefile"].iter().find_map(|name| std::fs::read(folder.join(name)).ok())?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

fn has_target(makefile: &str, target: &str) -> bool {
    let mut rests = makefile.lines().filter_map(|line| line.strip_prefix(target));
    rests.any(|rest| rest.trim_start().starts_with(':') && !rest.contains(":="))
}

/// Returns the commands that may run the tests from `folder`, likeliest first.
pub fn guess(folder: &Path) -> Vec<String> {
    static SIMULATES: LazyLock<Regex> = crate::pattern!(r"(?i)iverilog|vvp|verilator|cocotb|\bvcs\b|vsim|xrun|xsim");
    let mut commands = Vec::new();
    for name in TEST_FOLDERS {
        let within = |command: String| if name.is_empty() { command } else { format!("cd {name} && {command}") };
        if let Some(text) = read_makefile(&folder.join(name)) {
            match MAKE_TARGETS.iter().find(|target| has_target(&text, target)) {
                // The `cocotb` module makes one config of all of cocotb's Makefiles, in whichever folders they are.
                _ if text.contains("Makefile.sim") && name.is_empty() => commands.push("make".to_owned()),
                _ if text.contains("Makefile.sim") => {}
                Some(target) if SIMULATES.is_match(&text) || target.starts_with("test") => {
                    commands.push(within(format!("make {target}")))
                }
                None if SIMULATES.is_match(&text) => commands.push(within("make".to_owned())),
                _ => {}
            }
        }
        let simulates = |script: &&&str| {
            std::fs::read_to_string(folder.join(name).join(script)).is_ok_and(|text| SIMULATES.is_match(&text))
        };
        commands.extend(SCRIPTS.iter().filter(simulates).map(|script| within(format!("bash {}", quote(script)))));
    }
    commands
}

/// Returns the folders outside `folder` that its Makefile refers to, such as `../../rtl`.
pub fn folders_in_makefile(folder: &Path) -> Vec<PathBuf> {
    static UPWARDS: LazyLock<Regex> = crate::pattern!(r"(?:\.\./)+(?:[\w.-]+/?)*");
    let text = read_makefile(folder).unwrap_or_default();
    let paths =
        UPWARDS.find_iter(&text).map(|found| normalise(&folder.join(found.as_str()))).filter(|path| path.exists());
    paths.filter_map(|path| if path.is_dir() { Some(path) } else { path.parent().map(Path::to_owned) }).collect()
}
