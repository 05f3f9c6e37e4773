//! `waivers.json`: sorted and readable, for the user's version control.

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
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    if !path.exists() {
        return Ok(Vec::new());
    }
    let text = json::read_text(path)?;
    json::check_format(path, json::parse::<Version>(path, &text)?.format, FORMAT)?;
    Ok(json::parse::<File>(path, &text)?.waivers)
}

/// Changes the waivers as they are on disk now, so that what another program added is kept.
pub fn update(path: &Path, change: impl FnOnce(&mut Vec<Waiver>)) -> Result<Vec<Waiver>> {
    // The file itself is replaced, so its folder is locked. Not every file system can.
    let folder = std::fs::File::open(path.parent().unwrap_or(path));
    let _lock = folder.inspect(|folder| _ = folder.lock());
    let mut waivers = read(path)?;
    change(&mut waivers);
    waivers.sort_by(|left, right| (&left.file, &left.module, left.id).cmp(&(&right.file, &right.module, right.id)));
    let file = File { format: FORMAT, waivers };
    atomic::write_text(path, &(serde_json::to_string_pretty(&file)? + "\n"))?;
    Ok(file.waivers)
}
