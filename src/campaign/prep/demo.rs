//! The bundled demo: a UART with FIFOs, and a testbench with a few holes.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use include_dir::{Dir, include_dir};

use crate::error::bad_input;
use crate::tools::ICARUS;

static DEMO: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/assets/demo");

/// The demo goes into this folder unless the user names another.
pub const FOLDER: &str = "bitmoth-demo";

/// Writes the demo into `folder`. A demo that is there already keeps the user's edits.
pub fn unpack(folder: &Path) -> Result<()> {
    ICARUS.tool.require()?;
    if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        let is_demo = ["config.json", "rtl/uart.sv", "tb/uart_tb.sv"].iter().all(|name| folder.join(name).is_file());
        ensure!(is_demo, bad_input!("{} is not empty; name a new folder for the demo", folder.display()));
        return Ok(());
    }
    fs::create_dir_all(folder)
        .and_then(|()| DEMO.extract(folder))
        .with_context(|| format!("cannot write the demo to {}", folder.display()))
}
