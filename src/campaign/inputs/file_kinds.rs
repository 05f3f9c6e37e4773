//! Guesses from its name whether a file can be an input of the tests.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::verilog::{self, has_extension};

/// Builds and tests are written in these, besides Verilog.
const SOURCES: &[&str] = &[
    "c", "cc", "cpp", "h", "hpp", "s", "asm", "ld", "lds", "rs", "py", "sh", "pl", "tcl", "do", "mk", "f", "core",
    "vlt", "vhd", "vhdl",
];
/// These are memory images, which a test may read and a build may write.
pub const IMAGES: &[&str] = &["hex", "mem", "vmem"];
/// These are inputs too, if the commands name them outside the design.
const DATA: &[&str] =
    &["txt", "dat", "csv", "bin", "elf", "json", "yaml", "yml", "cfg", "vec", "gold", "ref", "exp", "mif", "coe"];
/// These are taken for no input, even where reads cannot be seen.
pub const NEVER_INPUTS: &[&str] = &["log", "vcd", "fst", "md", "rst", "pdf", "png", "html", "swp", "patch", "diff"];

pub fn is_code(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    !name.starts_with('.')
        && (verilog::is_source(path)
            || has_extension(path, SOURCES)
            || name.trim_start_matches("gnu").starts_with("makefile") && !name.ends_with('~'))
}

/// Whether a file outside the design counts as an input when the commands name it.
pub fn is_input_outside(path: &Path) -> bool {
    let is_data = has_extension(path, IMAGES) || has_extension(path, DATA);
    path.metadata().is_ok_and(|file| file.is_file() && (is_code(path) || is_data && file.len() < 64 << 20))
}

/// Returns a stand-in for all the files with the folder and the extension of `path`.
pub fn kind_of(path: &Path) -> PathBuf {
    path.with_file_name("any").with_extension(path.extension().unwrap_or_default())
}

/// Whether a new file could be picked up by a build that reads files of these `kinds`.
pub fn looks_like_input(path: &Path, kinds: &HashSet<PathBuf>) -> bool {
    is_code(path) || has_extension(path, IMAGES) || path.extension().is_some() && kinds.contains(&kind_of(path))
}
