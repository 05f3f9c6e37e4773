//! Finds the variables of the environment that the tests may read. No watching can show which ones they do.

use std::collections::{BTreeMap, HashSet};

use crate::campaign::Project;
use crate::campaign::sandbox::script_at;
use crate::mutant::{Digest, Step};
use crate::tools::profiles::PROFILES;

/// These describe the machine or the terminal, or are seeds, which are compared by themselves.
const IGNORED: &str = "_ PWD OLDPWD SHLVL HOME PATH LD_LIBRARY_PATH TMPDIR TMP TEMP USER LOGNAME HOST HOSTNAME SHELL \
    TERM COLUMNS LINES DISPLAY MAKEFLAGS MFLAGS MAKELEVEL SSH_ SLURM_ LSB_ PBS_ BITMOTH_SEED RANDOM_SEED COCOTB_RANDOM_SEED";

/// A `pattern` that ends in `_` stands for any ending.
fn matches(pattern: &str, name: &str) -> bool {
    name == pattern || pattern.len() > 1 && pattern.ends_with('_') && name.starts_with(pattern)
}

/// Whether the variable with this `name` can make a test another one.
pub fn may_matter(name: &str) -> bool {
    !IGNORED.split_whitespace().any(|pattern| matches(pattern, name))
}

/// Returns a digest of each variable that is set, and that the `steps`, a script among the `files` or a tool names.
pub fn mentioned<'f>(
    project: &Project,
    steps: &[Step],
    files: impl Iterator<Item = &'f String>,
) -> BTreeMap<String, Digest> {
    let config = &project.config;
    let commands = steps.iter().map(|step| &step.command).chain(&config.clean_commands).cloned();
    let texts: Vec<_> = commands.chain(files.filter_map(|name| script_at(&config.root.join(name)))).collect();
    let is_separator = |letter: char| !letter.is_ascii_alphanumeric() && letter != '_';
    let words: HashSet<_> = texts.iter().flat_map(|text| text.split(is_separator)).collect();
    let counts = |name: &str| {
        let mut of_tools = PROFILES.iter().flat_map(|profile| profile.variables);
        (words.contains(name) || of_tools.any(|pattern| matches(pattern, name))) && may_matter(name)
    };
    let variables = std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
    // The project may move, and a path into it with it.
    let digest = |value: &str| Digest::of(value.replace(&*config.root.to_string_lossy(), ""));
    variables.filter(|(name, _)| counts(name)).map(|(name, value)| (name, digest(&value.to_string_lossy()))).collect()
}
