//! Reads JSON files as editors save them.

use std::path::Path;

use anyhow::Result;

use crate::encoding;
use crate::error::bad_input;

/// This is enough for about four million mutants.
const MAX_BYTES: u64 = 2 << 30;

/// Returns the file's text, in whichever encoding an editor has saved it.
pub fn read_text(path: &Path) -> Result<String> {
    if path.metadata().is_ok_and(|metadata| metadata.len() > MAX_BYTES) {
        let (path, limit) = (path.display(), MAX_BYTES >> 30);
        return Err(bad_input!(
            "{path} is larger than {limit} GB; make fewer mutants, or check that it is the right file"
        ));
    }
    let bytes = std::fs::read(path).map_err(|error| bad_input!("cannot read {}: {error}", path.display()))?;
    Ok(encoding::decode(bytes))
}

pub fn parse<'t, T: serde::Deserialize<'t>>(path: &Path, text: &'t str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| bad_input!("{}: {error}; correct the file's JSON", path.display()))
}

/// Reads a file that has a `format`, or returns `None` if there is no such file.
pub fn read_versioned<T: serde::de::DeserializeOwned>(path: &Path, known: u32) -> Result<Option<T>> {
    path.exists().then(|| parse_versioned(path, &read_text(path)?, known)).transpose()
}

/// The `format` is looked at before the rest, which a later release may have changed.
pub fn parse_versioned<T: serde::de::DeserializeOwned>(path: &Path, text: &str, known: u32) -> Result<T> {
    check_format(path, format_of(text), known)?;
    parse(path, text)
}

/// Returns the `format` field of a JSON object, if it has one.
pub fn format_of(text: &str) -> Option<u32> {
    #[derive(serde::Deserialize)]
    struct Version {
        format: u32,
    }
    serde_json::from_str::<Version>(text).ok().map(|version| version.format)
}

/// Refuses what a later release wrote.
pub fn check_format(path: &Path, found: Option<u32>, known: u32) -> Result<()> {
    let Some(found) = found.filter(|&found| found > known) else { return Ok(()) };
    Err(bad_input!("{} has format {found}, and this bitmoth reads up to {known}; upgrade bitmoth", path.display()))
}
