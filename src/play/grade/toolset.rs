//! Names the tools that a reward rests on, so that rewards from two machines can be compared.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::ToolRunner;
use crate::play::TaskLibrary;
use crate::prover::yosys::{HOW_TO_GET_SLANG, Yosys};
use crate::tools::{self, Inspector};

/// The version of each tool, by the tool's name.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Toolset(BTreeMap<String, String>);

impl Toolset {
    /// Fails if a tool that the tasks need is missing. The warning says what makes rewards lower on this machine.
    pub async fn find(runner: &ToolRunner, library: &TaskLibrary) -> Result<(Self, Option<String>)> {
        let mut versions = BTreeMap::from([("bitmoth".to_owned(), env!("CARGO_PKG_VERSION").to_owned())]);
        let simulators = Vec::from_iter(library.tasks.iter().map(|task| runner.simulator_for(task)));
        for tool in simulators.iter().map(|simulator| &simulator.tool).chain([Inspector::Lint.tool()]) {
            if !versions.contains_key(tool.program) {
                tool.require()?;
                versions.insert(tool.program.to_owned(), tools::version_of(tool).await.unwrap_or_default());
            }
        }
        let Yosys { version, has_slang, .. } = Yosys::required().await?;
        versions.insert("yosys".to_owned(), format!("{version} {} slang", if *has_slang { "with" } else { "without" }));
        let warning = format!(
            "{version} has no slang, so correct SystemVerilog can lose `synthesis`, and rewards are lower than elsewhere; {HOW_TO_GET_SLANG}"
        );
        Ok((Self(versions), (!has_slang).then_some(warning).or_else(crate::prover::missing_tools)))
    }
}

impl std::fmt::Display for Toolset {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let named = |(name, version): (&String, &String)| {
            if name == "bitmoth" { format!("{name} {version}") } else { version.clone() }
        };
        out.write_str(&Vec::from_iter(self.0.iter().map(named)).join("; "))
    }
}
