//! The bundled demos: a UART with a testbench, and a counter with formal properties. Both have a few holes.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use include_dir::{Dir, include_dir};

use crate::config::Settings;
use crate::error::bad_input;
use crate::store::atomic;
use crate::tools::ICARUS;
use crate::tools::profiles::sby;

static DEMO: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/assets/demo");
static FORMAL_DEMO: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/assets/formal_demo");

/// The demo goes into this folder unless the user names another.
pub const FOLDER: &str = "bitmoth-demo";
pub const FORMAL_FOLDER: &str = "bitmoth-formal-demo";

/// Writes the demo into `folder`. A demo that is there already keeps the user's edits.
pub fn unpack(folder: &Path) -> Result<()> {
    ICARUS.tool.require()?;
    extract(&DEMO, &["rtl/uart.sv", "tb/uart_tb.sv"], folder).map(drop)
}

/// Does the same for the formal demo. Its config has the command that starts SymbiYosys on this machine.
pub fn unpack_formal(folder: &Path) -> Result<()> {
    let command =
        sby::command().ok_or_else(|| bad_input!("SymbiYosys is not on the PATH; {}", sby::TOOL.how_to_install()))?;
    crate::tools::YICES.require()?;
    if extract(&FORMAL_DEMO, &["credits.sv", "credits.sby"], folder)? {
        let (target_files, sim_command) = (vec!["credits.sv".to_owned()], Some(format!("{command} -f credits.sby")));
        let settings = Settings { target_files, sim_command, ..Settings::default() };
        atomic::write_text(&folder.join("config.json"), &settings.to_json()?)?;
    }
    Ok(())
}

/// Writes the files of a `demo`, and returns false if the folder has it already. It is known by its `main` files.
fn extract(demo: &Dir<'_>, main: &[&str], folder: &Path) -> Result<bool> {
    if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        let is_demo = main.iter().chain(&["config.json"]).all(|name| folder.join(name).is_file());
        ensure!(is_demo, bad_input!("{} is not empty; name a new folder for the demo", folder.display()));
        return Ok(false);
    }
    let written = fs::create_dir_all(folder).and_then(|()| demo.extract(folder));
    written.map(|()| true).with_context(|| format!("cannot write the demo to {}", folder.display()))
}
