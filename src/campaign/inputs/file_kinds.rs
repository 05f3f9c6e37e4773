//! Tells from its name whether a new or changed file is likely to matter, before a run has shown whether it does.

use std::path::Path;

use crate::verilog::{self, has_extension};

/// Builds and tests are written in these, besides Verilog.
const SOURCES: &[&str] = &[
    "c", "cc", "cpp", "h", "hpp", "s", "asm", "ld", "lds", "rs", "py", "sh", "pl", "tcl", "do", "mk", "f", "core",
    "vlt", "vhd", "vhdl",
];
/// Reports, notes and logs are written in these.
const REPORTS: &[&str] = &["txt", "json", "xml", "md", "html", "sarif", "log", "out"];

pub fn is_code(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    !name.starts_with('.')
        && (verilog::is_source(path)
            || has_extension(path, SOURCES)
            || name.trim_start_matches("gnu").starts_with("makefile") && !name.ends_with('~'))
}

pub fn may_be_report(path: &Path) -> bool {
    path.extension().is_none() || has_extension(path, REPORTS)
}
