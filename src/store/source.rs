//! Reads a program of the user's, in either language.

use std::path::Path;

use anyhow::Result;

use crate::error::bad_input;

/// Offsets are 32 bits wide, and no hand-written source comes near this.
const MAX_BYTES: u64 = 256 << 20;

pub fn read(path: &Path) -> Result<Vec<u8>> {
    if path.metadata().is_ok_and(|metadata| metadata.len() > MAX_BYTES) {
        return Err(bad_input!("{} is larger than {} MB; split it, or leave it out", path.display(), MAX_BYTES >> 20));
    }
    std::fs::read(path).map_err(|error| bad_input!("cannot read {}: {error}", path.display()))
}
