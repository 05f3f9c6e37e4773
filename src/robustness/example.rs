//! The bundled program, whose proof is brittle.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub const NAME: &str = "brittle.bpl";
const TEXT: &str = include_str!("../../assets/boogie/brittle.bpl");

/// Writes the example into `folder`. An existing file of that name is left as it is.
pub fn unpack(folder: &Path) -> Result<PathBuf> {
    let path = folder.join(NAME);
    match std::fs::File::create_new(&path).and_then(|mut file| file.write_all(TEXT.as_bytes())) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(path),
        written => written.with_context(|| format!("cannot write {}", path.display())).map(|()| path),
    }
}
