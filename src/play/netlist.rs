//! The gates that Yosys makes of a player's design.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use serde_json::Value;

use crate::tools::Compilation;
use crate::tools::profiles::yosys::{YosysModule, modules_in, running, top_flag};

/// Returns the command that synthesises the design into one flat module, for [`Netlist::read`]. The module's registers
/// start at 0, as Verilator's do.
pub fn command(compilation: &Compilation) -> String {
    let gates = "setundef -zero -init; opt_clean -purge; rename -hide; write_verilog -noattr netlist.gates";
    running(compilation, format!("synth -flatten {}; write_json netlist.json; {gates}", top_flag(compilation)))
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
        let json = std::fs::read(folder.join("netlist.json")).ok()?;
        let YosysModule { ports, cells, .. } = modules_in(&json).ok()?.remove(top)?;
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
