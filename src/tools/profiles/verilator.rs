//! Verilator, with the C++ compiler behind it: its commands, its output, and how it simulates.

use super::{Message, Profile, Simulator, SimulatorProfile};
use crate::tools::shell::command;
use crate::tools::{Compilation, Tool, quote};

pub const PROFILE: Profile = Profile {
    messages: &[
        (Message::BuildError, r"^%Error(?:-\w+)?: (?:\S.*?:\d+:\d+: |Exiting due to|Internal Error|Command Failed)"),
        (Message::BuildError, r"^%Error(?:-\w+)?: (?:Cannot continue|Verilator |make .* exited with)"),
        (Message::BuildError, r"^\S+\.[ch](?:c|h|pp|xx)?:\d+:\d+: (?:fatal )?error: |^collect2: error"),
        (Message::Failure, r"%(?:Error|Fatal)\b|\$readmem\w* file not found"),
        (Message::FatalWarning, r"\$readmem\w* file not found"),
        (Message::Finish, r"^- \S.*:\d+: Verilog \$finish"),
        (Message::MachineFault, r"(?i)verilator threw signal (?:9|15)\b|^\S*sh:.*[ /]verilator: No such file"),
        (
            Message::MachineFault,
            r"^virtual memory exhausted: |^\S+: out of memory allocating |Killed signal terminated",
        ),
        (Message::MissingFile, "Cannot find"),
        // The time before a warning is written as the testbench's `$timeformat` says.
        (Message::Noise, r"^(?:\[[^\]]*\] *)?%Warning"),
        (
            Message::Passage,
            concat!(
                r"(?m)^((?:%(?:Warning|Error)-\w+: |(?:%Error: )?\S.*:\d+:\d+: ).*)",
                r"(?:\n(?: +\d* *\|(?: .*)?$| +(?:: )?\.\.\. .*| +\S+:\d+:\d+: \.\.\. .*))+",
            ),
        ),
        (Message::Noise, r"^- (?:Verilator: (?:Built|Walltime|cpu)|V e r i l|S i m u l)"),
        (Message::Noise, r"^(?:ccache )?(?:\S*/)?(?:[\w.-]*-)?(?:g\+\+|gcc|c\+\+|clang\+*|ar|ranlib) "),
        // A Makefile's `verilator -V | head` says this now and then, and goes on.
        (
            Message::Noise,
            r"^%Error: (?:Verilator threw signal 13\b|Command Failed .*verilator_bin\S* (?:-V|--version)\b)",
        ),
        (
            Message::BuildProgress,
            r"^(?:Archive |echo |rm |\S*python3? .*verilator_includer|\S*perl .*verilator_includer)",
        ),
        (Message::Error, "^%Error"),
        (Message::Warning, "^%Warning"),
        (Message::BuildBanner, "^(?:Archive |- V e r i l a t |- Verilator: )"),
        (Message::SimulatorRemark, r"^- (?:\S+:\d+: (?:Second v|V)erilog \$|V e r i l a t|S i m u l a t|Verilator: )"),
        (Message::CertainMachineFault, r"^%Error: Verilator threw signal (?:9|15)\b"),
    ],
    keywords: &["found", "no such", "memory", "killed"],
    front_ends: &["verilator", "verilator_bin"],
    inspection_flags: &["-V", "--version", "--getenv", "-E", "--lint-only", "--xml-only", "--json-only"],
    compilers: &["verilator_bin", "verilator_bin_d", "ccache", "cc1", "cc1plus", "clang", "clang++"],
    simulators: &[],
    variables: &["VERILATOR_TEST_FLAGS"],
    build_folders: &["obj_dir", "bitmoth_obj"],
    simulator: Some(VERILATOR),
};

pub const VERILATOR: Simulator = &SimulatorProfile {
    name: "verilator",
    tool: Tool::packaged("verilator", "simulates with Verilator, and lints", "--version"),
    own_macro: "VERILATOR",
    commands,
    elaboration: |compilation| command("verilator --lint-only --timing -Wno-fatal", words(compilation)),
    preprocessor: "verilator -E -P --pp-comments",
    // Verilator's launcher appends this variable to the user's own flags.
    lenient_lint: Some(("VERILATOR_TEST_FLAGS", "-Wno-fatal")),
    unsafe_with_guards: &[
        (&["-Werror-", "verilator_bin"], "a lint warning may stop the build, and a guard would hide a mutant's own"),
        (
            &["+verilator+rand+reset", "randReset", "--x-assign unique", "--x-initial-edge"],
            "the design starts in a random state, which a guard's variables would change",
        ),
    ],
    is_four_state: false,
    is_event_driven: false,
    has_inline_cpp: true,
    time_now: r#"$c64("VL_TIME_Q()")"#,
    guard_slowdown: 1,
};

fn commands(compilation: &Compilation) -> (String, String) {
    let folder = compilation.product("_obj");
    // Verilator's makefile refuses a path with a space, and would misread an odd name among its dependencies.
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
    /// Returns the shell commands that build and that run the harness on `compilation`.
    pub fn commands(self, compilation: &Compilation) -> (String, String) {
        let needs =
            [("verilated_vcd_c.h", "--trace"), ("verilated_fst_c.h", "--trace-fst"), ("verilated_cov.h", "--coverage")];
        let flags = needs.into_iter().filter(|(header, _)| self.headers.iter().any(|included| included == header));
        let words = flags.map(|(_, flag)| flag.to_owned()).chain(words(compilation)).chain(self.sources.clone());
        let program = format!("obj_dir/V{}", compilation.top.as_deref().unwrap_or_default());
        (command("verilator --cc --exe --build --assert -Wno-fatal", words), quote(&program))
    }
}

pub fn lint_command(compilation: &Compilation) -> String {
    command("verilator --lint-only --timing -Wall -Wno-fatal", words(compilation))
}

/// Returns the warnings and errors in the output of [`lint_command`].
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
