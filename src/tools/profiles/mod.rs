//! What bitmoth knows about each tool: how to recognise its output, and for a simulator how to build with it.
//!
//! A tool has one file here and one line in [`PROFILES`].

pub mod cocotb;
pub mod icarus;
mod questa;
pub mod sby;
mod shell_and_make;
mod simulator;
mod uvm;
mod vcs;
pub mod verilator;
mod xcelium;
mod xsim;
pub mod yosys;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use regex::{Captures, Match, Regex};
pub use simulator::{Simulator, SimulatorProfile};

use crate::mutant::Role;

/// Where bitmoth may choose a simulator, it tries them in this order. One that is built on another comes after it.
pub const PROFILES: &[Profile] = &[
    icarus::PROFILE,
    verilator::PROFILE,
    vcs::PROFILE,
    questa::PROFILE,
    xcelium::PROFILE,
    xsim::PROFILE,
    yosys::PROFILE,
    sby::PROFILE,
    cocotb::PROFILE,
    uvm::PROFILE,
    shell_and_make::PROFILE,
];

pub struct Profile {
    /// Each regular expression matches one kind of line that the tool prints.
    pub messages: &'static [(Message, &'static str)],
    /// To save time, a line is read only if it matches one of these, or has a common word such as `error` or `finish`.
    pub keywords: &'static [&'static str],
    /// These commands take Verilog sources, with flags for defines and include folders.
    pub front_ends: &'static [&'static str],
    /// With one of these arguments, a front end builds nothing that could be simulated.
    pub inspection_flags: &'static [&'static str],
    /// These are the names of its processes that compile, whose time does not count towards a hang.
    pub compilers: &'static [&'static str],
    /// These are the names of its programs that simulate.
    pub simulators: &'static [&'static str],
    /// The tool reads these variables of the environment by itself. A name that ends in `_` stands for any ending.
    pub variables: &'static [&'static str],
    /// The tool fills these folders with what it builds, so a sandbox takes from them only what the tests ask for.
    pub build_folders: &'static [&'static str],
    /// This is set if bitmoth can write the tool's commands, and put guards and monitors into its designs.
    pub simulator: Option<Simulator>,
}

impl Profile {
    /// Whether a front end that is given these `arguments` builds something to simulate.
    pub fn builds_with(&self, arguments: &[String]) -> bool {
        !arguments.iter().any(|word| self.inspection_flags.contains(&word.as_str()))
    }
}

const EMPTY: Profile = Profile {
    messages: &[],
    keywords: &[],
    front_ends: &[],
    inspection_flags: &[],
    compilers: &[],
    simulators: &[],
    variables: &[],
    build_folders: &[],
    simulator: None,
};

/// What a line of a tool's output means.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Message {
    /// A compiler refused the design. A testbench may print the same, so this counts only where no compiler is seen.
    BuildError,
    /// A tool refused the design, in words that only it uses. It may also simulate, so its status does not tell.
    DesignRefused,
    /// These are several lines of one message, as with quoted source. Only the line that the group matches counts.
    Passage,
    /// This build error only says that the tool lacks a feature, and a baseline may pass in spite of it.
    Unsupported,
    /// The line comes from a running simulation, so it is no build error whatever it says.
    TestbenchReport,
    /// The simulator reports `$error`, `$fatal` or a failed assertion.
    Failure,
    /// The tool calls it a warning, but the test cannot have passed.
    FatalWarning,
    /// The simulator says where `$finish` was called. The match covers that place, and not the time.
    Finish,
    /// The test runner starts to say why a case has failed. Its results file has the verdict.
    FailedCase,
    /// The test runner found nothing to run.
    NoTests,
    /// The test runner fails its test because we have told it to stop.
    Interrupted,
    /// The machine failed, whatever the design.
    MachineFault,
    /// A file was not found.
    MissingFile,
    /// The line is a warning, or what a tool says about itself.
    Noise,
    /// A build echoes one of its commands, which it does only if it has work to do.
    BuildProgress,
    /// A program that only starts others, such as `make`, is speaking.
    Launcher,
    /// The tool marks the line as an error, of whatever kind.
    Error,
    /// The tool marks the line as a warning.
    Warning,
    /// A build announces itself. Play leaves such lines out of its logs.
    BuildBanner,
    /// The simulator adds this line to what the testbench prints. Play does not compare it.
    SimulatorRemark,
    /// A build failed through the machine's fault, in a form that untrusted code which it quotes cannot imitate.
    CertainMachineFault,
}

fn all_messages() -> impl Iterator<Item = &'static (Message, &'static str)> {
    PROFILES.iter().flat_map(|profile| profile.messages)
}

impl Message {
    fn pattern(self) -> Option<&'static Regex> {
        static COMPILED: LazyLock<BTreeMap<Message, OnceLock<Regex>>> =
            LazyLock::new(|| all_messages().map(|(kind, _)| (*kind, OnceLock::new())).collect());
        let compile = || {
            let patterns =
                all_messages().filter(|(kind, _)| *kind == self).map(|(_, pattern)| format!("(?:{pattern})"));
            crate::pattern::compile(&patterns.collect::<Vec<_>>().join("|"))
        };
        Some(COMPILED.get(&self)?.get_or_init(compile))
    }

    /// Finds a message of this kind, from any tool, in `text`.
    pub fn find(self, text: &str) -> Option<Match<'_>> {
        self.pattern()?.find(text)
    }

    pub fn is_in(self, text: &str) -> bool {
        self.find(text).is_some()
    }
}

/// Returns `text` with each [`Message::Passage`] cut down to the line that counts.
pub fn without_passages(text: &str) -> Cow<'_, str> {
    let kept = |passage: &Captures<'_>| passage.iter().skip(1).flatten().map(|line| line.as_str()).collect::<String>();
    Message::Passage.pattern().map_or(text.into(), |pattern| pattern.replace_all(text, kept))
}

/// Returns the profile of the tool whose front end is called `name`.
pub fn of_front_end(name: &str) -> Option<&'static Profile> {
    PROFILES.iter().find(|profile| profile.front_ends.contains(&name))
}

/// Returns the part that the program `name` plays when it is given these `arguments`.
pub fn role_of(name: &str, arguments: &[String]) -> Role {
    if PROFILES.iter().any(|profile| profile.simulators.contains(&name)) {
        Role::Simulator
    } else if of_front_end(name).is_some_and(|profile| profile.builds_with(arguments)) {
        Role::Compiler
    } else if of_front_end(name).is_some() || PROFILES.iter().any(|profile| profile.compilers.contains(&name)) {
        Role::BuildTool
    } else {
        Role::Other
    }
}

/// Whether the simulator `name` may fail for want of a licence. Those that bitmoth can drive are all free.
pub fn needs_licence(name: &str) -> bool {
    PROFILES.iter().any(|profile| profile.simulator.is_none() && profile.simulators.contains(&name))
}

/// Returns the simulators that bitmoth can write the commands for.
pub fn simulators() -> &'static [Simulator] {
    static ALL: LazyLock<Vec<Simulator>> =
        LazyLock::new(|| PROFILES.iter().filter_map(|profile| profile.simulator).collect());
    &ALL
}
