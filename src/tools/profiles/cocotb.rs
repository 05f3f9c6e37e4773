//! The output of cocotb, and of pytest and the other runners that start it.

use std::sync::LazyLock;

use regex::Regex;

use super::{EMPTY, Message, Profile};

pub const PROFILE: Profile = Profile {
    messages: &[
        (Message::NoTests, r"(?i)\bno tests (?:ran|were (?:run|found|discovered)|found|to run)\b"),
        (Message::NoTests, r"(?i)\bTESTS=0\b|\bran 0 tests\b|collected 0 items"),
        (Message::FailedCase, r"\bcocotb\.regression\s+\S+ (?:failed|errored)\b"),
        (Message::Interrupted, "prematurely|SimFailure|Traceback|Interrupt"),
        (Message::Noise, r"^\S+\.py:\d+: \w*Warning: "),
    ],
    keywords: &["no tests", "tests=", "0 tests", "0 items"],
    variables: &[
        "COCOTB_",
        "MODULE",
        "TESTCASE",
        "TOPLEVEL",
        "SIM",
        "PLUSARGS",
        "COMPILE_ARGS",
        "SIM_ARGS",
        "EXTRA_ARGS",
        "PYTEST_ADDOPTS",
        "PYTHONOPTIMIZE",
        "PYTHONPATH",
    ],
    build_folders: &["sim_build"],
    ..EMPTY
};

/// cocotb takes its seed from the first of these variables that is set, and only then from a simulator's argument.
pub const SEED_VARIABLES: [&str; 2] = ["COCOTB_RANDOM_SEED", "RANDOM_SEED"];
const SEED_ARGUMENTS: [&str; 2] = ["+ntb_random_seed=", "+seed="];

/// Returns those of [`SEED_VARIABLES`] that would replace or outvote the seed of a program which was started with these
/// `arguments`, and with these `variables`.
pub fn seeds_outvoting(arguments: &[String], variables: &[String]) -> &'static [&'static str] {
    let is_set = |name: &&str| {
        let mut assignments = variables.iter().filter_map(|variable| variable.split_once('='));
        let inherited = std::env::var(name).unwrap_or_default();
        assignments.any(|(found, value)| found == *name && !value.is_empty() && value != inherited)
    };
    let is_seed = |word: &String| SEED_ARGUMENTS.iter().any(|start| word.starts_with(start) && word != start);
    let has_argument = arguments.iter().any(is_seed);
    match SEED_VARIABLES.iter().position(is_set) {
        Some(position) => &SEED_VARIABLES[..=position],
        None if has_argument => &SEED_VARIABLES,
        None => &[],
    }
}

/// Whether a program with these `arguments` is the line with which cocotb's Makefiles check its JUnit file.
pub fn is_check_of_results(arguments: &[String]) -> bool {
    static CHECK: LazyLock<Regex> = crate::pattern!(concat!(
        r"^(?:-c \S+ )?-m cocotb_tools\.check_results [\w./-]+$",
        r#"|^-c test -f [\w./-]+ \|\| \(echo "ERROR: [\w./-]+ was not written by the simulation!" >&2 && exit 1\)$"#,
    ));
    CHECK.is_match(&arguments.join(" "))
}
