//! Reads a program of the user's, in either language.

use std::path::Path;

use anyhow::Result;
use walkdir::{DirEntry, WalkDir};

use super::folder::MARK;
use crate::error::bad_input;

/// Offsets are 32 bits wide, and no hand-written source comes near this.
pub const MAX_BYTES: u64 = 256 << 20;

pub fn read(path: &Path) -> Result<Vec<u8>> {
    match path.metadata() {
        Ok(file) if file.len() > MAX_BYTES => {
            let (name, limit) = (path.display(), MAX_BYTES >> 20);
            return Err(bad_input!("{name} is larger than {limit} MB; split it, or leave it out"));
        }
        Ok(file) if !file.is_file() && !file.is_dir() => {
            return Err(bad_input!("{} is a pipe or a device, which may never end; save it as a file", path.display()));
        }
        _ => {}
    }
    std::fs::read(path).map_err(|error| bad_input!("cannot read {}: {error}", path.display()))
}

/// Lists `folder` and the entries under it by their names, outside hidden folders and bitmoth's own.
pub fn walk(folder: &Path, max_depth: usize) -> impl Iterator<Item = Result<DirEntry>> + use<> {
    let is_open = |entry: &DirEntry| {
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        entry.depth() == 0 || !is_hidden && !entry.path().join(MARK).exists()
    };
    let name = folder.display().to_string();
    let entries = WalkDir::new(folder).max_depth(max_depth).sort_by_file_name().into_iter().filter_entry(is_open);
    entries.map(move |entry| entry.map_err(|error| bad_input!("cannot search {name}: {:#}", anyhow::Error::new(error))))
}
