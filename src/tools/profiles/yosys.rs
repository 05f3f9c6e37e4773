//! Yosys: its commands, and its output.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde_json::Value;

use super::{EMPTY, Message, Profile};
use crate::tools::Compilation;
use crate::tools::shell::command;

pub const PROFILE: Profile = Profile {
    messages: &[
        (Message::BuildError, r"^\S+:\d+: ERROR: syntax error"),
        (Message::Error, "ERROR: "),
        (Message::Warning, "Warning: |^Latch inferred"),
    ],
    ..EMPTY
};

pub fn top_flag(compilation: &Compilation) -> String {
    compilation.top.as_ref().map_or("-auto-top".to_owned(), |top| format!("-top {top}"))
}

pub fn synthesis_command(compilation: &Compilation) -> String {
    running(compilation, format!("synth {}", top_flag(compilation)))
}

/// Returns the command that reads the files, and then runs `script`.
pub fn running(compilation: &Compilation, script: String) -> String {
    // Yosys splits these options at spaces, whatever the quoting. It finds a header beside its file anyway.
    let folders =
        compilation.include_dirs.iter().filter(|folder| !folder.contains(' ')).map(|folder| format!(" -I{folder}"));
    let reader = format!("verilog{}{}", if compilation.needs_2005 { "" } else { " -sv" }, folders.collect::<String>());
    let defines = compilation.defines.iter().flat_map(|define| ["-D".to_owned(), define.clone()]);
    let options = ["-f".to_owned(), reader, "-p".to_owned(), script, "--".to_owned()];
    // A newer Yosys waits for ABC to echo a command. Without a terminal, ABC cuts a long echo short, and both hang.
    command("COLUMNS=10000 yosys -Q -T", defines.chain(options).chain(compilation.files.iter().cloned()))
}

/// Returns the lines that report a warning, an error or a latch.
pub fn findings(output: &str) -> Vec<String> {
    // Older versions report a latch as an ordinary line, and all say `No latch inferred` for good code.
    let is_finding =
        |line: &&str| line.contains("Warning: ") || line.contains("ERROR: ") || line.starts_with("Latch inferred");
    // ABC remarks on its own input whatever the design, and an array that becomes registers is no fault.
    let is_harmless = |line: &str| line.starts_with("ABC: ") || line.contains("Replacing memory");
    output.lines().filter(is_finding).filter(|line| !is_harmless(line)).map(str::to_owned).collect()
}

/// Returns the number of cells in the result, by the statistics in `output`.
pub fn cell_count(output: &str) -> Option<u64> {
    output.lines().rev().find_map(|line| {
        let line = line.trim();
        line.strip_prefix("Number of cells:").or(line.strip_suffix(" cells"))?.trim().parse().ok()
    })
}

#[derive(Deserialize)]
pub struct YosysModule {
    #[serde(default)]
    pub attributes: HashMap<String, Value>,
    /// These are the values that the parameters have in this elaboration of the module.
    #[serde(default)]
    pub parameter_default_values: BTreeMap<String, Value>,
    pub ports: BTreeMap<String, YosysWire>,
    pub cells: BTreeMap<String, YosysCell>,
    pub netnames: BTreeMap<String, YosysWire>,
}

#[derive(Deserialize)]
pub struct YosysWire {
    #[serde(default)]
    pub direction: String,
    /// Each bit is a net's number, or a constant as a string.
    pub bits: Vec<Value>,
    #[serde(default)]
    pub attributes: HashMap<String, Value>,
}

#[derive(Deserialize)]
pub struct YosysCell {
    pub r#type: String,
    pub connections: HashMap<String, Vec<Value>>,
    #[serde(default)]
    pub parameters: BTreeMap<String, Value>,
    #[serde(default)]
    pub port_directions: BTreeMap<String, String>,
    #[serde(default)]
    pub attributes: HashMap<String, Value>,
}

impl YosysCell {
    /// Returns the ports that the cell drives, or else the others, in the order of their names.
    pub fn ports(&self, are_outputs: bool) -> impl Iterator<Item = (&str, &[Value])> {
        let wanted = self.port_directions.iter().filter(move |(_, direction)| (*direction == "output") == are_outputs);
        wanted.filter_map(|(name, _)| Some((name.as_str(), &self.connections.get(name)?[..])))
    }
}

impl YosysModule {
    /// Returns for each net the cell that drives it, with the port and the bit.
    pub fn drivers(&self) -> HashMap<u64, (&YosysCell, &str, usize)> {
        let ports = self.cells.values().flat_map(|cell| cell.ports(true).map(move |port| (cell, port)));
        let bits = ports.flat_map(|(cell, (port, bits))| {
            bits.iter().enumerate().filter_map(move |(at, bit)| Some((bit.as_u64()?, (cell, port, at))))
        });
        bits.collect()
    }

    /// Returns the value with which each net starts, of those that have one.
    pub fn initial_values(&self) -> HashMap<u64, bool> {
        let wires =
            self.netnames.values().filter_map(|wire| Some((&wire.bits, wire.attributes.get("init")?.as_str()?)));
        let bits = wires.flat_map(|(bits, digits)| bits.iter().zip(digits.chars().rev()));
        bits.filter_map(|(bit, digit)| Some((bit.as_u64()?, digit.to_digit(2)? == 1))).collect()
    }
}

/// Returns the file and the line of the code that has these `attributes`.
pub fn source_of(attributes: &HashMap<String, Value>) -> Option<(&str, u32)> {
    file_and_line(attributes.get("src")?.as_str()?)
}

/// Reads a `location` such as `fifo.sv:7.15-7.37`. Flattening puts those of the instances before it.
pub fn file_and_line(location: &str) -> Option<(&str, u32)> {
    let (file, span) = location.rsplit('|').next()?.rsplit_once(':')?;
    Some((file, span.split(['.', '-']).next()?.parse().ok()?))
}

/// Reads what `write_json` has written.
pub fn modules_in(json: &[u8]) -> serde_json::Result<HashMap<String, YosysModule>> {
    #[derive(Deserialize)]
    struct Netlist {
        modules: HashMap<String, YosysModule>,
    }
    Ok(serde_json::from_slice::<Netlist>(json)?.modules)
}
