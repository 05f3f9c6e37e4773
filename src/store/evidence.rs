//! What a diagnosis rests on and offers: its waveforms and its testbench. They lie beside the mutant's logs, and go with them.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::logs::{self, Subject};
use super::{atomic, json};
use crate::fault::bad_input;
use crate::mutant::{MutantId, Waves};

pub const FILE_NAME: &str = ".evidence.json";
/// The waveforms, once the user has asked to view them.
pub const VCD: &str = "waves.vcd";
const FORMAT: u32 = 1;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Evidence {
    format: u32,
    pub waves: Option<Waves>,
    pub test: Option<Test>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Test {
    /// Its module, which its file is named after.
    pub name: String,
    pub text: String,
    /// The design's module that it drives.
    pub module: String,
    /// What it prints with the mutant.
    pub failure: String,
}

fn path(results: &Path, id: MutantId) -> PathBuf {
    logs::folder(results, Subject::Mutant(id)).join(FILE_NAME)
}

pub fn read(results: &Path, id: MutantId) -> Result<Evidence> {
    let path = path(results, id);
    let evidence: Evidence = if path.exists() { json::read_versioned(&path, FORMAT)? } else { Evidence::default() };
    // It may have come with a shard, and the name becomes a path in the user's project.
    if evidence.test.as_ref().is_some_and(|test| test.name.contains('/')) {
        return Err(bad_input!(
            "{} names its test by a path; remove it, and run `bitmoth diagnose --again`",
            path.display()
        ));
    }
    Ok(evidence)
}

pub fn update(results: &Path, id: MutantId, change: impl FnOnce(&mut Evidence)) -> Result<()> {
    let mut evidence = Evidence { format: FORMAT, ..read(results, id)? };
    change(&mut evidence);
    std::fs::create_dir_all(logs::folder(results, Subject::Mutant(id)))?;
    atomic::write_text(&path(results, id), &serde_json::to_string(&evidence)?)
}
