//! Writes a file so that readers, and a crash, see either the old content or the new.

use std::fs::{File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};

use crate::tools::process::leftovers;

/// The name of a file that is still being written starts with this.
pub const DRAFT_PREFIX: &str = ".bitmoth-";

/// Makes a temporary file beside `path`, which is removed unless it is persisted.
pub(super) fn draft_for(path: &Path, permissions: Permissions) -> io::Result<tempfile::NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    leftovers::remove_from(folder, DRAFT_PREFIX);
    let prefix = format!("{DRAFT_PREFIX}{}", leftovers::owner_tag());
    let draft = tempfile::Builder::new().prefix(&prefix).permissions(permissions).tempfile_in(folder);
    draft.map_err(|error| error.kind().into())
}

pub fn write(path: &Path, fill: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>) -> Result<()> {
    let attempt = || -> io::Result<()> {
        // A link is followed, so that its target is replaced and the link stays.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let permissions = path.metadata().map_or(Permissions::from_mode(0o666), |metadata| metadata.permissions());
        let draft = draft_for(&path, permissions)?;
        let mut out = BufWriter::with_capacity(1 << 16, draft.as_file());
        fill(&mut out)?;
        out.flush()?;
        drop(out);
        draft.as_file().sync_data()?;
        draft.persist(&path)?;
        Ok(())
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

/// Keeps others from changing the file at `path` until the result is dropped. The file itself gets
/// replaced, so its folder is locked. Not every file system supports locks.
pub fn lock(path: &Path) -> Option<File> {
    File::open(path.parent().unwrap_or(path)).inspect(|folder| _ = folder.lock()).ok()
}

pub fn write_text(path: &Path, text: &str) -> Result<()> {
    write(path, |out| out.write_all(text.as_bytes()))
}
