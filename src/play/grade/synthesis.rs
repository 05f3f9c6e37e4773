//! The gates that Yosys makes of a player's design.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use serde_json::Value;

use crate::prover::yosys::{READ_SLANG, Yosys};
use crate::tools::profiles::yosys::{YosysCell, YosysModule, modules_in, source_of, top_flag};
use crate::tools::{Compilation, quote};

/// Returns the command that synthesises the design into one flat module, for [`Netlist::read`]. Yosys's own reader
/// takes some Verilog that slang does not, so it gets a design that slang refuses.
pub fn command(yosys: &Yosys, compilation: &Compilation) -> String {
    let (top, files) = (top_flag(compilation), compilation.files.join(" "));
    let with = |reader: &str| {
        let script = format!("{reader} {files}; synth -flatten -noabc {top}; write_json netlist.json");
        format!("{} -Q -T -p {}", yosys.command, quote(&script))
    };
    let own = with("read_verilog -sv");
    if !yosys.has_slang {
        return own;
    }
    let slang = with(&format!("{READ_SLANG} --ignore-assertions -{top}"));
    // If both refuse it, slang's message is the clearer one.
    format!(
        "if {slang} >slang.log 2>&1; then cat slang.log; elif {own} >own.log 2>&1; then cat own.log; else cat slang.log; false; fi"
    )
}

/// What is left of a module after synthesis.
#[derive(Debug)]
pub struct Netlist {
    pub cells: usize,
    /// The line of the design that makes each latch, where that is known, and the latch's variable.
    pub latches: BTreeSet<(Option<u32>, String)>,
    /// The inputs that something reads, and the outputs that something other than a constant drives.
    pub live_ports: BTreeSet<String>,
}

impl Netlist {
    pub fn read(folder: &Path, top: &str) -> Option<Self> {
        let json = std::fs::read(folder.join("netlist.json")).ok()?;
        let YosysModule { ports, cells, netnames, .. } = modules_in(&json).ok()?.remove(top)?;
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
        let latch = |cell: &YosysCell| {
            let bit = cell.connections.get("Q")?.first()?;
            let names = netnames.iter().filter(|(name, wire)| !name.starts_with('$') && wire.bits.contains(bit));
            let name = names.map(|(name, _)| name).min_by_key(|name| name.len()).cloned().unwrap_or_default();
            Some((source_of(&cell.attributes).map(|(_, line)| line), name))
        };
        let latches = cells.values().filter(|cell| cell.r#type.starts_with("$_DLATCH")).filter_map(latch).collect();
        Some(Self { cells: logic.count(), latches, live_ports: live.map(|(name, _)| name.clone()).collect() })
    }
}
