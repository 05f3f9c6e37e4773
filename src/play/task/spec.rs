//! What `task.json` holds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::play::rows::rows;
use crate::tools::Simulator;

pub const FORMAT: u32 = 2;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Kind")]
pub enum TaskKind {
    /// Find the bug in the design
    #[default]
    Repair,
    /// Write a testbench that passes the design and fails its buggy twins
    WriteTest,
}

impl TaskKind {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Repair => "find the bug",
            Self::WriteTest => "write the test",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Split {
    Train,
    Test,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskSpec {
    pub format: u32,
    pub name: String,
    pub kind: TaskKind,
    pub difficulty: String,
    pub description: String,
    /// What the player is told of the bug, after the description. A task that is made from this one does not keep it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub symptom: String,
    /// A label for people who organise tasks. Players never see it.
    pub bug_type: String,
    pub hint: String,
    /// All tasks with the same design are on the same side of the split. The default is the top module's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub design: Option<String>,
    /// The simulator that the task requires, if it works in only one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub simulator: Option<Simulator>,
    /// How many seconds a simulation may take.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<f64>,
    /// Lint and synthesis findings that the reference design has too do not count against a player.
    pub allow_reference_warnings: bool,
    /// The player never sees the reference. In a `write_test` task, they see its ports.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub hide_reference: bool,
    /// The testbench reports its own failures, so the task needs no expected rows.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub self_checking: bool,
    /// Each of these outputs counts only while its condition is true in the reference.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub compare_when: BTreeMap<String, String>,
    /// These hold of the inputs in every cycle.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub assume: Vec<String>,
    #[serde(deserialize_with = "text_or_lines")]
    pub expected_sim_output: Vec<String>,
}

fn text_or_lines<'d, D: serde::Deserializer<'d>>(from: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "`expected_sim_output` has to be a text or a list of lines")]
    enum Either {
        Text(String),
        Lines(Vec<String>),
    }
    Ok(match Either::deserialize(from)? {
        Either::Text(text) => rows(&text),
        Either::Lines(lines) => rows(&lines.join("\n")),
    })
}
