//! Reads and writes `waivers.json`, which is kept sorted and readable for the user's version control.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{atomic, json};
use crate::mutant::Waiver;

pub const FILE_NAME: &str = "waivers.json";
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct File {
    format: u32,
    waivers: Vec<Waiver>,
}

pub fn read(path: &Path) -> Result<Vec<Waiver>> {
    Ok(json::read_versioned::<File>(path, FORMAT)?.map(|file| file.waivers).unwrap_or_default())
}

/// Changes the waivers as they are on disk now, so that what another program added is kept.
pub fn update(path: &Path, change: impl FnOnce(&mut Vec<Waiver>)) -> Result<Vec<Waiver>> {
    let _lock = atomic::lock(path);
    let mut waivers = read(path)?;
    change(&mut waivers);
    waivers.sort_by(|left, right| (&left.file, &left.module, left.id).cmp(&(&right.file, &right.module, right.id)));
    let file = File { format: FORMAT, waivers };
    atomic::write_text(path, &(serde_json::to_string_pretty(&file)? + "\n"))?;
    Ok(file.waivers)
}
