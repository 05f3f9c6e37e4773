//! Icarus Verilog: its commands, its output, and how it simulates.

use super::{EMPTY, Message, Profile, Simulator, SimulatorProfile};
use crate::tools::shell::command;
use crate::tools::{Compilation, Tool};

pub const PROFILE: Profile = Profile {
    messages: &[
        (Message::BuildError, r"^\S.*\.(?i:s?vh?|svi|vlog):\d+: +(?:syntax error|error: |sorry: |internal error)"),
        (Message::BuildError, r"^\S.*\.(?i:s?vh?|svi|vlog):\d+: +Include file|^I give up\.|^ivl: .*Assertion"),
        (Message::BuildError, r"^\d+ error\(s\) (?:during|in)|^error: Code generation had"),
        (Message::Unsupported, "sorry: "),
        (Message::TestbenchReport, r"^(?:INFO|WARNING|ERROR|FATAL): [^\s\[].*:\d+: "),
        (Message::Failure, r"^(?:ERROR|FATAL): \S.*:\d+:"),
        // Icarus ends the simulation, with status 0, if it cannot write the waveforms.
        (Message::Failure, r"^(?:VCD|FST|LXT2?) Error: "),
        // It also goes on without a VPI module that it cannot load, such as cocotb's, and so without the test.
        (Message::Failure, r"^\S+: Unable to find (?:a `\S+' module|module file)"),
        (Message::Passage, r"(?m)^(WARNING: .*)\n +Time: .*"),
        (Message::Finish, r"^\S.*:\d+: \$finish called"),
        (Message::MachineFault, r"(?i)^\S*sh:.*[ /](?:iverilog|vvp): No such file"),
        (Message::MissingFile, "Unable to open"),
        (Message::Noise, r"^\S.*:\d+: +(?:\d+: )?(?:warning|note|: )"),
        (Message::Noise, r"sorry: (?:constant selects|Case unique)|vvp\.tgt (?:sorry|warning)"),
        (Message::Warning, " warning: "),
        (Message::SimulatorRemark, r": \$finish called at "),
    ],
    keywords: &["unable", "sorry", "give up", "found", "no such"],
    front_ends: &["iverilog"],
    inspection_flags: &["-V", "-E", "-tnull", "null"],
    compilers: &["ivl", "ivlpp"],
    simulators: &["vvp"],
    simulator: Some(ICARUS),
    ..EMPTY
};

pub const ICARUS: Simulator = &SimulatorProfile {
    name: "icarus",
    tool: Tool::packaged("iverilog", "simulates with Icarus, as the demo does", "-V"),
    own_macro: "__ICARUS__",
    commands,
    elaboration: |compilation| compile(compilation, "-t null"),
    preprocessor: "iverilog -g2012 -E -o /dev/stdout",
    lenient_lint: None,
    unsafe_with_guards: &[],
    is_four_state: true,
    is_event_driven: true,
    has_inline_cpp: false,
    time_now: "$simtime",
    guard_slowdown: 4,
};

fn compile(compilation: &Compilation, output: &str) -> String {
    let language = if compilation.needs_2005 { "-g2005" } else { "-g2012" };
    let top = compilation.top.iter().flat_map(|top| ["-s".to_owned(), top.clone()]);
    command(&format!("iverilog {language} {output}"), top.chain(compilation.words()))
}

fn commands(compilation: &Compilation) -> (String, String) {
    // `-N` makes `$stop` fail the test, where plain `vvp` would wait at a prompt.
    let product = compilation.product(".vvp");
    (compile(compilation, &format!("-o {product}")), format!("vvp -N {product}"))
}
