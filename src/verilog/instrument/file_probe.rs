//! A probe that reports when a module of its file is simulated, and by which simulator.

use std::path::Path;

use super::protocol::{PROBE_LINE, report};
use crate::tools::simulators;

/// Returns a module item that reports the file's `number`. With `prints`, the item also prints that number.
pub fn item(number: usize, prints: bool, folder: &Path) -> String {
    let line = |simulator: &str| format!("\"simulated {number} {simulator}\"");
    // A simulator that is built on another defines both macros, so the later profile is asked first.
    let known = simulators().iter().rev().map(|simulator| format!("{} {}", simulator.own_macro, line(simulator.name)));
    let line = format!("`ifdef {} `else {} `endif ", known.collect::<Vec<_>>().join(" `elsif "), line("other"));
    let print = if prints { format!("$display(\"{PROBE_LINE}{number}\");") } else { String::new() };
    format!("initial begin : bitmoth_probe integer bitmoth_file; {print} {} end", report(folder, "bitmoth_file", &line))
}
