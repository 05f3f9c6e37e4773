//! Reads and writes `waivers.json`, which is kept sorted and readable for the user's version control.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{atomic, json};
use crate::error::bad_input;
use crate::mutant::{Waiver, WaiverRule, Waivers};

pub const FILE_NAME: &str = "waivers.json";
/// A file without rules keeps format 1. An earlier bitmoth refuses one with rules, where it would drop them.
const FORMAT: u32 = 2;

#[derive(Serialize, Deserialize)]
struct File {
    format: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    rules: Vec<WaiverRule>,
    #[serde(default)]
    waivers: Vec<Waiver>,
}

pub fn read(path: &Path) -> Result<Waivers> {
    let Some(File { rules, waivers, .. }) = json::read_versioned(path, FORMAT)? else { return Ok(Waivers::default()) };
    if rules.iter().any(|rule| [&rule.files, &rule.modules, &rule.types].iter().all(|names| names.is_empty())) {
        return Err(bad_input!(
            "{}: a rule would waive every mutant; give it `files`, `modules` or `types`",
            path.display()
        ));
    }
    Ok(Waivers { single: waivers, rules })
}

/// Changes the waivers as they are on disk now, so that what another program added is kept.
pub fn update(path: &Path, change: impl FnOnce(&mut Waivers)) -> Result<Waivers> {
    let _lock = atomic::lock(path);
    let mut all = read(path)?;
    change(&mut all);
    all.single.sort_by(|left, right| (&left.file, &left.module, left.id).cmp(&(&right.file, &right.module, right.id)));
    let file = File { format: if all.rules.is_empty() { 1 } else { FORMAT }, rules: all.rules, waivers: all.single };
    atomic::write_text(path, &(serde_json::to_string_pretty(&file)? + "\n"))?;
    Ok(Waivers { single: file.waivers, rules: file.rules })
}
