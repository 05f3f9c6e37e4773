//! Stores the waveforms and the testbench of a diagnosis. They lie among the mutant's logs, and are removed with them.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::logs::LogOwner;
use super::{atomic, json, logs};
use crate::error::bad_input;
use crate::mutant::{MutantId, Waves};

/// The waveforms are written to this file when the user asks to view them.
pub const VCD: &str = "waves.vcd";
const FORMAT: u32 = 1;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Attachments {
    format: u32,
    pub waves: Option<Waves>,
    pub test: Option<ProverTest>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ProverTest {
    /// The testbench's module and its file have this name.
    pub name: String,
    pub text: String,
    /// The testbench drives this module of the design.
    pub module: String,
    /// The testbench prints this with the mutant.
    pub failure: String,
    /// The text is Python for cocotb, and not Verilog.
    #[serde(default)]
    pub is_cocotb: bool,
}

fn path(results: &Path, id: MutantId) -> PathBuf {
    logs::folder(results, LogOwner::Mutant(id)).join(logs::ATTACHMENTS)
}

pub fn read(results: &Path, id: MutantId) -> Result<Attachments> {
    let path = path(results, id);
    let attachments: Attachments = json::read_versioned(&path, FORMAT)?.unwrap_or_default();
    // The file may have come from a shard, and the name becomes a path in the user's project.
    if attachments.test.as_ref().is_some_and(|test| test.name.contains('/')) {
        let path = path.display();
        return Err(bad_input!("{path} names its test by a path; remove it, and run `bitmoth diagnose --again`"));
    }
    Ok(attachments)
}

pub fn update(results: &Path, id: MutantId, change: impl FnOnce(&mut Attachments)) -> Result<()> {
    let mut attachments = Attachments { format: FORMAT, ..read(results, id)? };
    change(&mut attachments);
    std::fs::create_dir_all(logs::folder(results, LogOwner::Mutant(id)))?;
    atomic::write_text(&path(results, id), &serde_json::to_string(&attachments)?)
}
