//! What bitmoth has to know about a simulator to write its commands, and to add code to its designs.

use std::borrow::Cow;
use std::path::Path;
use std::sync::LazyLock;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::simulators;
use crate::tools::shell::command;
use crate::tools::{Compilation, Tool, quote};

/// Configs, flags and stored results name a simulator by its `name`.
pub type Simulator = &'static SimulatorProfile;

#[derive(Debug)]
pub struct SimulatorProfile {
    pub name: &'static str,
    pub tool: Tool,
    /// The simulator defines this macro by itself.
    pub own_macro: &'static str,
    /// Returns the shell commands that build and that run a compilation.
    pub commands: fn(&Compilation) -> (String, String),
    /// Returns the command that elaborates a compilation with the usual warnings, and builds nothing.
    pub elaboration: fn(&Compilation) -> String,
    /// This command prints its files with their includes and macros resolved, and their comments kept.
    pub preprocessor: &'static str,
    /// A variable of the environment, and the flag in it that keeps a lint warning from stopping the build.
    pub lenient_lint: Option<(&'static str, &'static str)>,
    /// Words in the user's build that would make guards unsafe, each group with the reason.
    pub unsafe_with_guards: &'static [(&'static [&'static str], &'static str)],
    /// Signals can be `x` and `z`. Otherwise a signal that nothing sets is 0.
    pub is_four_state: bool,
    /// A process runs only when something that it reads changes, and may start before variables have their initial
    /// values. Otherwise the simulator orders all logic when it compiles.
    pub is_event_driven: bool,
    /// The design may call C++ through `$c`.
    pub has_inline_cpp: bool,
    /// This expression gives the time as a whole number of the simulation's smallest unit.
    pub time_now: &'static str,
    /// Guards add about this multiple of a simulation's time to it.
    pub guard_slowdown: u32,
}

impl SimulatorProfile {
    /// Returns the command that writes the preprocessed `compilation` to `output`.
    pub fn preprocessing(&self, compilation: &Compilation, output: &Path) -> String {
        format!("{} > {}", command(self.preprocessor, compilation.words()), quote(&output.to_string_lossy()))
    }

    pub fn named(name: &str) -> Option<Simulator> {
        simulators().iter().copied().find(|simulator| simulator.name == name)
    }
}

static NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| simulators().iter().map(|simulator| simulator.name).collect());

impl PartialEq for SimulatorProfile {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for SimulatorProfile {}

impl Serialize for SimulatorProfile {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name)
    }
}

impl<'de> Deserialize<'de> for Simulator {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        SimulatorProfile::named(&name).ok_or_else(|| serde::de::Error::unknown_variant(&name, &NAMES))
    }
}

impl schemars::JsonSchema for SimulatorProfile {
    fn schema_name() -> Cow<'static, str> {
        "Simulator".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": "string", "enum": *NAMES})
    }
}

impl clap::ValueEnum for Simulator {
    fn value_variants<'a>() -> &'a [Self] {
        simulators()
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        Some(self.name.into())
    }
}
