//! Writes a result to the path that the user has named, which may be a file, a pipe or a device.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::print;
use crate::store::atomic;

/// Linux follows no more symbolic links than this in one path.
const MAX_LINKS: usize = 40;

/// Returns the entry in `/proc` that `path` links to, as `/dev/stdout` does. Such an entry names an open file.
fn proc_entry(path: &Path) -> Option<PathBuf> {
    let links =
        std::iter::successors(std::path::absolute(path).ok(), |link| Some(link.parent()?.join(link.read_link().ok()?)));
    let mut places =
        links.take(MAX_LINKS).filter_map(|link| Some(link.parent()?.canonicalize().ok()?.join(link.file_name()?)));
    places.find(|place| place.starts_with("/proc"))
}

/// Replaces a regular file atomically, and appends to a stream, a pipe or a device.
pub fn write(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    match proc_entry(path) {
        Some(place) if place == Path::new(&format!("/proc/{}/fd/1", std::process::id())) => print(|out| fill(out)),
        None if path.is_file() || !path.exists() => atomic::write(path, |out| fill(out)),
        _ => {
            let add = || {
                let mut out = BufWriter::new(File::options().append(true).open(path)?);
                fill(&mut out).and_then(|()| out.flush())
            };
            add().with_context(|| format!("cannot write {}", path.display()))
        }
    }
}
