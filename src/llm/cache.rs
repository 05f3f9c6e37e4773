//! Caches answers on disk, in one file for each request.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use reqwest::Url;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Completion;
use crate::mutant::Digest;
use crate::store::{atomic, json};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct CacheFile {
    format: u32,
    #[serde(flatten)]
    answer: Completion,
}

/// The digest omits the port, because a local server may restart on another port with the same model.
fn path(folder: &Path, url: &Url, body: &Value) -> PathBuf {
    let digest = Digest::of(url.host_str().unwrap_or_default()).and(url.path()).and(body.to_string());
    folder.join(format!("{digest}.json"))
}

pub fn read(folder: &Path, url: &Url, body: &Value) -> Result<Option<Completion>> {
    Ok(json::read_versioned::<CacheFile>(&path(folder, url, body), FORMAT)?.map(|file| file.answer))
}

pub fn write(folder: &Path, url: &Url, body: &Value, answer: &Completion) -> Result<()> {
    std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let text = serde_json::to_string(&CacheFile { format: FORMAT, answer: answer.clone() })?;
    atomic::write_text(&path(folder, url, body), &text)
}
