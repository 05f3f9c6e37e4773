//! The commands for Verilator.

use crate::tools::{Compilation, command};

pub fn commands(compilation: &Compilation) -> (String, String) {
    let folder = compilation.product("_obj");
    // Verilator's makefile refuses a folder with a space in its path, and would misread an odd name among its dependencies.
    let build = command(
        &format!(
            "verilator --binary --timing --assert -Wno-fatal --no-MMD -MAKEFLAGS CURDIR=. --Mdir {folder} -o simulation"
        ),
        words(compilation),
    );
    (build, format!("{folder}/simulation"))
}

/// A C++ program that drives the design.
pub struct Harness {
    pub sources: Vec<String>,
    /// The names of the headers that it includes, which show what it needs of Verilator.
    pub headers: Vec<String>,
}

impl Harness {
    /// The shell commands that build and that run it on `compilation`.
    pub fn commands(self, compilation: &Compilation) -> (String, String) {
        let needs =
            [("verilated_vcd_c.h", "--trace"), ("verilated_fst_c.h", "--trace-fst"), ("verilated_cov.h", "--coverage")];
        let flags = needs.into_iter().filter(|(header, _)| self.headers.iter().any(|included| included == header));
        let words = flags.map(|(_, flag)| flag.to_owned()).chain(words(compilation)).chain(self.sources.clone());
        let program = format!("obj_dir/V{}", compilation.top.as_deref().unwrap_or_default());
        (command("verilator --cc --exe --build --assert -Wno-fatal", words), crate::tools::quote(&program))
    }
}

pub fn lint_command(compilation: &Compilation) -> String {
    command("verilator --lint-only --timing -Wall -Wno-fatal", words(compilation))
}

pub fn elaboration(compilation: &Compilation) -> String {
    command("verilator --lint-only --timing -Wno-fatal", words(compilation))
}

pub fn findings(output: &str) -> Vec<String> {
    let is_finding =
        |line: &&str| (line.starts_with("%Warning") || line.starts_with("%Error")) && !line.contains("Exiting due to");
    output.lines().filter(is_finding).map(str::to_owned).collect()
}

fn words(compilation: &Compilation) -> impl Iterator<Item = String> {
    let language = compilation.needs_2005.then(|| "+1364-2005ext+v".to_owned());
    let top = compilation.top.iter().flat_map(|top| ["--top-module".to_owned(), top.clone()]);
    language.into_iter().chain(top).chain(compilation.words())
}
