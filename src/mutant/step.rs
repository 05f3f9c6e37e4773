//! A step is one command that builds or simulates the design.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepKind {
    /// The command only compiles, so a mutant that fails it is invalid.
    Build,
    /// The command runs a test, and may compile first.
    Simulate,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Step {
    /// Builds have no name, and nor has the test that `sim_command` gives.
    pub name: Option<String>,
    pub command: String,
    #[serde(rename = "builds", with = "as_flag")]
    pub kind: StepKind,
}

impl Step {
    pub fn build(command: String) -> Self {
        Self { name: None, command, kind: StepKind::Build }
    }

    pub fn test(name: Option<String>, command: String) -> Self {
        Self { name, command, kind: StepKind::Simulate }
    }

    pub fn is_build(&self) -> bool {
        self.kind == StepKind::Build
    }

    pub fn subject(&self) -> String {
        self.kind.subject(self.name.as_deref())
    }
}

impl StepKind {
    /// Returns the step of this kind and `name` as the subject of a sentence.
    pub fn subject(self, name: Option<&str>) -> String {
        match (self, name) {
            (Self::Build, _) => "the build".to_owned(),
            (Self::Simulate, Some(name)) => format!("the test `{name}`"),
            (Self::Simulate, None) => "the test".to_owned(),
        }
    }
}

/// Reports and stored inputs give a step's kind as `"builds": true` or `false`.
mod as_flag {
    use super::{Deserialize, StepKind};

    pub fn serialize<S: serde::Serializer>(kind: &StepKind, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bool(*kind == StepKind::Build)
    }

    pub fn deserialize<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<StepKind, D::Error> {
        Ok(if bool::deserialize(deserializer)? { StepKind::Build } else { StepKind::Simulate })
    }
}
