//! The command for Yosys, and what its log says.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::Compilation;

fn top_flag(compilation: &Compilation) -> String {
    compilation.top.as_ref().map_or("-auto-top".to_owned(), |top| format!("-top {top}"))
}

pub fn command(compilation: &Compilation) -> String {
    running(compilation, format!("synth {}", top_flag(compilation)))
}

/// Also writes the design, as one module, for [`Netlist::read`]. Its registers start at 0, as Verilator's do.
pub fn netlist_command(compilation: &Compilation) -> String {
    let gates = "setundef -zero -init; opt_clean -purge; rename -hide; write_verilog -noattr netlist.gates";
    running(compilation, format!("synth -flatten {}; write_json netlist.json; {gates}", top_flag(compilation)))
}

fn running(compilation: &Compilation, script: String) -> String {
    // Yosys splits these options at spaces, whatever the quoting. It finds a header beside its file anyway.
    let folders =
        compilation.include_dirs.iter().filter(|folder| !folder.contains(' ')).map(|folder| format!(" -I{folder}"));
    let reader = format!("verilog{}{}", if compilation.needs_2005 { "" } else { " -sv" }, folders.collect::<String>());
    let defines = compilation.defines.iter().flat_map(|define| ["-D".to_owned(), define.clone()]);
    let options = ["-f".to_owned(), reader, "-p".to_owned(), script, "--".to_owned()];
    super::command("yosys -Q -T", defines.chain(options).chain(compilation.files.iter().cloned()))
}

/// Warnings, errors and latches.
pub fn findings(output: &str) -> Vec<String> {
    // Older versions report a latch as an ordinary line, and all say `No latch inferred` for good code.
    let is_finding =
        |line: &&str| line.contains("Warning: ") || line.contains("ERROR: ") || line.starts_with("Latch inferred");
    // ABC remarks on its own input whatever the design, and an array that becomes registers is no fault.
    output
        .lines()
        .filter(is_finding)
        .filter(|line| !line.starts_with("ABC: ") && !line.contains("Replacing memory"))
        .map(str::to_owned)
        .collect()
}

/// How many cells the result has, by the statistics in `output`.
pub fn size(output: &str) -> Option<u64> {
    output.lines().rev().find_map(|line| {
        let line = line.trim();
        line.strip_prefix("Number of cells:").or(line.strip_suffix(" cells"))?.trim().parse().ok()
    })
}

/// What is left of a module after synthesis.
#[derive(Debug)]
pub struct Netlist {
    pub cells: usize,
    pub verilog: String,
    /// The inputs that something reads, and the outputs that something other than a constant drives.
    pub live_ports: BTreeSet<String>,
}

impl Netlist {
    pub fn read(folder: &Path, top: &str) -> Option<Self> {
        #[derive(Deserialize)]
        struct File {
            modules: HashMap<String, Module>,
        }
        #[derive(Deserialize)]
        struct Module {
            ports: HashMap<String, Port>,
            cells: HashMap<String, Cell>,
        }
        #[derive(Deserialize)]
        struct Port {
            direction: String,
            /// A net's number, or a constant as a string.
            bits: Vec<Value>,
        }
        #[derive(Deserialize)]
        struct Cell {
            r#type: String,
            connections: HashMap<String, Vec<Value>>,
        }
        let file: File = serde_json::from_slice(&std::fs::read(folder.join("netlist.json")).ok()?).ok()?;
        let Module { ports, cells } = file.modules.get(top)?;
        let wired: HashSet<_> =
            cells.values().flat_map(|cell| cell.connections.values().flatten()).filter_map(Value::as_u64).collect();
        let nets = |inputs: bool| -> HashSet<_> {
            let ports = ports.values().filter(|port| (port.direction == "input") == inputs);
            ports.flat_map(|port| &port.bits).filter_map(Value::as_u64).collect()
        };
        let (inputs, outputs) = (nets(true), nets(false));
        let is_live = |net: u64| wired.contains(&net) || inputs.contains(&net) && outputs.contains(&net);
        let live = ports.iter().filter(|(_, port)| port.bits.iter().filter_map(Value::as_u64).any(is_live));
        let logic = cells.values().filter(|cell| cell.r#type != "$scopeinfo");
        let verilog = std::fs::read_to_string(folder.join("netlist.gates")).ok()?;
        Some(Self { cells: logic.count(), verilog, live_ports: live.map(|(name, _)| name.clone()).collect() })
    }
}
