//! Writes the shell commands that run some of the tests, and of a test's cases only some.

use indexmap::IndexSet;

use crate::campaign::inputs::{Inputs, TestFacts};
use crate::config::Config;
use crate::tools::case_hook::Runner;
use crate::tools::quote;

#[derive(Default)]
pub struct Script {
    builds: IndexSet<String>,
    tests: Vec<String>,
}

/// Whether `command` starts just one program, and so changes no folder or variable for the commands after it.
fn is_simple(command: &str) -> bool {
    !command.contains([';', '&', '|', '\n', '#', '('])
}

/// Returns the word with which `pytest -k` takes `item`. That takes a few more items too if their names contain it.
fn keyword(item: &str) -> String {
    let (function, parameters) = item.split_at(item.find('[').unwrap_or(item.len()));
    let is_usable = parameters.chars().all(|letter| letter.is_alphanumeric() || "_-[].".contains(letter));
    format!("{}{}", function.rsplit("::").next().unwrap_or(function), if is_usable { parameters } else { "" })
}

/// Returns the assignment through which the test's runner chooses these `cases`, if the runner is known.
fn choice(facts: &TestFacts, cases: &[usize]) -> Option<String> {
    let names = || cases.iter().map(|&case| &facts.cases[case].name);
    let tests = || names().filter_map(|name| name.test.as_deref());
    let (variable, value) = match facts.runner? {
        Runner::Cocotb1 if !facts.has_several_items() => {
            ("TESTCASE", Vec::from_iter(tests().filter_map(|test| test.rsplit('.').next())).join(","))
        }
        // cocotb's Makefiles hand `COCOTB_TEST_FILTER` to the shell unquoted, where no list of names survives.
        Runner::Cocotb2 if !facts.has_several_items() => ("COCOTB_TESTCASE", Vec::from_iter(tests()).join(",")),
        _ => {
            let words = IndexSet::<_>::from_iter(names().filter_map(|name| name.item.as_deref()).map(keyword));
            ("PYTEST_ADDOPTS", format!("-k \"{}\"", Vec::from_iter(words).join(" or ")))
        }
    };
    Some(format!("{variable}={}", quote(&value)))
}

impl Script {
    /// Adds the test with these `inputs`, or only its `cases`. Results of an earlier release have no inputs for one test.
    pub fn add(&mut self, inputs: Option<&Inputs>, cases: Option<&[usize]>) {
        let Some((facts, (own, builds))) =
            inputs.and_then(|inputs| inputs.test.as_ref().zip(inputs.steps.split_last()))
        else {
            return;
        };
        self.builds.extend(builds.iter().map(|build| build.command.clone()));
        self.tests.push(match cases.and_then(|cases| choice(facts, cases)) {
            Some(choice) if is_simple(&own.command) => format!("{choice} {}", own.command),
            Some(choice) => format!("export {choice}; {}", own.command),
            None => own.command.clone(),
        });
    }

    /// Returns the commands, to be run in the config's folder.
    pub fn lines(self, config: &Config) -> Vec<String> {
        let folder = pathdiff::diff_paths(config.root.join(&config.run_dir), &config.folder).unwrap_or_default();
        let line = |command: String| {
            let command = if is_simple(&command) { command } else { format!("bash -c {}", quote(&command)) };
            if folder == *"" { command } else { format!("(cd {} && {command})", quote(&folder.to_string_lossy())) }
        };
        self.builds.into_iter().chain(self.tests).map(line).collect()
    }
}
