//! Reads JSON files as editors save them.

use std::path::Path;

use anyhow::Result;

use crate::error::bad_input;

/// About four million mutants.
const LARGEST: u64 = 2 << 30;

/// The file's text, from UTF-8 with or without a mark, UTF-16 with one, or else Latin-1.
pub fn read_text(path: &Path) -> Result<String> {
    if path.metadata().is_ok_and(|metadata| metadata.len() > LARGEST) {
        return Err(bad_input!(
            "{} is larger than {} GB; make fewer mutants, or check that it is the right file",
            path.display(),
            LARGEST >> 30
        ));
    }
    let bytes = std::fs::read(path).map_err(|error| bad_input!("cannot read {}: {error}", path.display()))?;
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    Ok(match bytes.as_slice() {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] => String::from_utf8_lossy(rest).into_owned(),
        _ => String::from_utf8(bytes)
            .unwrap_or_else(|error| error.as_bytes().iter().map(|&byte| char::from(byte)).collect()),
    })
}

pub fn parse<'t, T: serde::Deserialize<'t>>(path: &Path, text: &'t str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| bad_input!("{}: {error}; correct the file's JSON", path.display()))
}

/// Reads a file that has a `format`.
pub fn read_versioned<T: serde::de::DeserializeOwned>(path: &Path, known: u32) -> Result<T> {
    parse_versioned(path, &read_text(path)?, known)
}

/// The `format` is looked at before the rest, which a later release may have changed.
pub fn parse_versioned<T: serde::de::DeserializeOwned>(path: &Path, text: &str, known: u32) -> Result<T> {
    check_format(path, format_of(text), known)?;
    parse(path, text)
}

/// 0 for a text that does not say.
pub fn format_of(text: &str) -> u32 {
    #[derive(serde::Deserialize)]
    struct Version {
        format: u32,
    }
    serde_json::from_str::<Version>(text).map_or(0, |version| version.format)
}

/// Refuses what a later release wrote.
pub fn check_format(path: &Path, found: u32, known: u32) -> Result<()> {
    if found > known {
        return Err(bad_input!(
            "{} has format {found}, and this bitmoth reads up to {known}; upgrade bitmoth",
            path.display()
        ));
    }
    Ok(())
}
