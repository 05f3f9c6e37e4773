//! Reads a module's gates and registers from Yosys's JSON, and refuses hardware that this model cannot express.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use crate::tools::profiles::yosys::{self, YosysCell, YosysWire};
use crate::verilog::formal::X_WIRE_PREFIX;

/// The attribute that marks the variable in which the source declares a register.
pub const STATE_ATTRIBUTE: &str = "bitmoth_state";

/// A position in [`Circuit::gates`].
pub type Net = usize;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Gate {
    Constant(bool),
    /// A bit of an input, or of an `x` that the design assigns.
    Shared(String),
    /// An `x`, or a net that nothing drives.
    Unknown,
    /// The output of a closed latch, which depends on glitches.
    Held,
    /// The value stored in the register at this position in [`Circuit::registers`].
    Stored(usize),
    Not(Net),
    And(Net, Net),
    Or(Net, Net),
    Xor(Net, Net),
    /// A multiplexer: the selector, the value if the selector is 0, and the value if it is 1.
    Mux(Net, Net, Net),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Register {
    /// The variable and its bit, where that is known.
    pub name: Option<String>,
    pub initial: Option<bool>,
    pub next: Net,
    /// The register's output, which is the stored value unless an asynchronous reset is active.
    /// The register keeps this value in a cycle without a clock edge.
    pub output: Net,
}

/// The logic of a module that can reach an output.
#[derive(Debug, Default)]
pub struct Circuit {
    /// Each gate comes after the gates that it reads.
    pub gates: Vec<Gate>,
    pub registers: Vec<Register>,
    /// The width of each input.
    pub inputs: BTreeMap<String, usize>,
    /// The nets of each output, the lowest bit first.
    pub outputs: BTreeMap<String, Vec<Net>>,
    pub signed_outputs: Vec<String>,
    /// The name of the clock input, and whether the registers take its rising edge.
    pub clock: Option<(String, bool)>,
    /// The signals that can reach an output or are wholly constant, named without their instances and blocks.
    names: HashSet<String>,
}

impl YosysWire {
    /// Returns the position and the net number of each bit that is not a constant.
    fn nets(&self) -> impl Iterator<Item = (usize, u64)> {
        self.bits.iter().enumerate().filter_map(|(at, bit)| Some((at, bit.as_u64()?)))
    }

    /// Returns the net number and the value of each bit that has an initial value.
    fn initial_values(&self) -> impl Iterator<Item = (u64, bool)> {
        let digits = self.attributes.get("init").and_then(Value::as_str).unwrap_or_default();
        let digit = |at| digits.bytes().nth_back(at).filter(|&digit| digit != b'x');
        self.nets().filter_map(move |(at, net)| Some((net, digit(at)? == b'1')))
    }
}

impl YosysCell {
    fn pin(&self, name: &str) -> &Value {
        self.connections.get(name).and_then(|bits| bits.first()).unwrap_or(&Value::Null)
    }

    /// For a register, returns the letters after `$_DFF_`: the clock's edge, and perhaps a reset's level and value.
    fn letters(&self) -> Option<&[u8]> {
        Some(self.r#type.strip_prefix("$_DFF_")?.trim_end_matches('_').as_bytes())
    }

    /// Returns the pins that the cell's output depends on combinationally.
    fn reads(&self) -> Result<&'static [&'static str], String> {
        Ok(match (self.r#type.as_str(), self.letters().map(<[u8]>::len)) {
            ("$_NOT_" | "$_BUF_", _) => &["A"],
            ("$_AND_" | "$_OR_" | "$_XOR_" | "$_XNOR_", _) => &["A", "B"],
            ("$_MUX_", _) => &["S", "A", "B"],
            ("$_DLATCH_P_" | "$_DLATCH_N_", _) => &["E", "D"],
            (_, Some(1)) => &[],
            (_, Some(3)) => &["R"],
            (kind, _) if kind.contains("LATCH") => return Err("the design has a latch".to_owned()),
            (kind, _) => return Err(format!("the design has a kind of cell that is not modelled ({kind})")),
        })
    }
}

struct CircuitBuilder<'m> {
    circuit: Circuit,
    drivers: HashMap<u64, &'m YosysCell>,
    shared: HashMap<u64, String>,
    states: HashMap<u64, String>,
    initials: HashMap<u64, bool>,
    /// The gate for each of Yosys's nets so far. It is `None` while the gates that the net reads are being made.
    made: HashMap<u64, Option<Net>>,
    /// Each register's cell. An asynchronous reset adds the nets for whether the reset is active and for its value.
    stored: Vec<(&'m YosysCell, Option<(Net, Net)>)>,
}

impl<'m> CircuitBuilder<'m> {
    fn add(&mut self, gate: Gate) -> Net {
        self.circuit.gates.push(gate);
        self.circuit.gates.len() - 1
    }

    /// Makes the gate for `bit`, after the gates that it reads. Logic can be deep, so this keeps a stack of its own.
    fn net(&mut self, bit: &Value) -> Result<Net, String> {
        let Some(wanted) = bit.as_u64() else {
            return match bit.as_str() {
                Some(digit @ ("0" | "1")) => Ok(self.add(Gate::Constant(digit == "1"))),
                Some("x") => Ok(self.add(Gate::Unknown)),
                _ => Err("the design drives a z".to_owned()),
            };
        };
        let mut stack = vec![(wanted, false)];
        while let Some((number, is_ready)) = stack.pop() {
            let cell = self.drivers.get(&number).copied();
            match (self.made.get(&number), is_ready) {
                (Some(Some(_)), _) => {}
                (Some(None), false) => return Err("the design has a combinational loop".to_owned()),
                (_, true) => {
                    let net = self.make(number, cell)?;
                    self.made.insert(number, Some(net));
                }
                (None, false) => {
                    self.made.insert(number, None);
                    stack.push((number, true));
                    if let Some(cell) = cell {
                        let nets = cell.reads()?.iter().filter_map(|pin| cell.pin(pin).as_u64());
                        stack.extend(nets.map(|read| (read, false)));
                    }
                }
            }
        }
        self.made.get(&wanted).copied().flatten().ok_or_else(|| "the design has a combinational loop".to_owned())
    }

    fn make(&mut self, number: u64, cell: Option<&'m YosysCell>) -> Result<Net, String> {
        let Some(cell) = cell else {
            return Ok(self.add(self.shared.get(&number).cloned().map_or(Gate::Unknown, Gate::Shared)));
        };
        let pins = cell.reads()?.iter().map(|pin| self.net(cell.pin(pin))).collect::<Result<Vec<_>, _>>()?;
        let gate = match (cell.r#type.as_str(), &pins[..]) {
            ("$_BUF_", &[a]) => return Ok(a),
            ("$_NOT_", &[a]) => Gate::Not(a),
            ("$_AND_", &[a, b]) => Gate::And(a, b),
            ("$_OR_", &[a, b]) => Gate::Or(a, b),
            ("$_XOR_", &[a, b]) => Gate::Xor(a, b),
            ("$_XNOR_", &[a, b]) => Gate::Not(self.add(Gate::Xor(a, b))),
            ("$_MUX_", &[select, a, b]) => Gate::Mux(select, a, b),
            ("$_DLATCH_P_", &[enable, data]) => Gate::Mux(enable, self.add(Gate::Held), data),
            ("$_DLATCH_N_", &[enable, data]) => Gate::Mux(enable, data, self.add(Gate::Held)),
            _ => {
                let value = self.add(Gate::Stored(self.stored.len()));
                let reset = match (cell.letters(), &pins[..]) {
                    (Some(&[_, level, value]), &[reset]) => {
                        let is_active = if level == b'P' { reset } else { self.add(Gate::Not(reset)) };
                        Some((is_active, self.add(Gate::Constant(value == b'1'))))
                    }
                    _ => None,
                };
                self.stored.push((cell, reset));
                let output =
                    reset.map_or(value, |(is_active, constant)| self.add(Gate::Mux(is_active, value, constant)));
                let (name, initial) = (self.states.get(&number).cloned(), self.initials.get(&number).copied());
                self.circuit.registers.push(Register { name, initial, next: 0, output });
                return Ok(output);
            }
        };
        Ok(self.add(gate))
    }
}

impl Circuit {
    pub fn read(json: &[u8], top: &str) -> Result<Self, String> {
        let mut modules = yosys::modules_in(json).map_err(|error| format!("Yosys's gates cannot be read ({error})"))?;
        let module = &modules.remove(top).ok_or("Yosys has left no module")?;
        let named = |(name, wire): (&String, &YosysWire)| {
            Vec::from_iter(wire.nets().map(|(at, net)| (net, format!("{name}[{at}]"))))
        };
        // A name with a `$` is one that Yosys has made up.
        let declared = || module.netnames.iter().filter(|(name, _)| !name.contains('$'));
        let inputs = || module.ports.iter().filter(|(_, port)| port.direction == "input");
        let widths = inputs().map(|(name, port)| (name.clone(), port.bits.len())).collect();
        let mut builder = CircuitBuilder {
            circuit: Self { inputs: widths, ..Self::default() },
            drivers: HashMap::new(),
            shared: declared()
                .filter(|(name, _)| name.contains(X_WIRE_PREFIX))
                .chain(inputs())
                .flat_map(named)
                .collect(),
            states: declared()
                .filter(|(_, wire)| wire.attributes.contains_key(STATE_ATTRIBUTE))
                .flat_map(named)
                .collect(),
            initials: module.netnames.values().flat_map(YosysWire::initial_values).collect(),
            made: HashMap::new(),
            stored: Vec::new(),
        };
        for cell in module.cells.values() {
            for output in ["Y", "Q"].iter().filter_map(|pin| cell.connections.get(*pin)).flatten() {
                // A driver of a constant or of an input is one too many as well.
                let is_taken = |bit| builder.drivers.insert(bit, cell).is_some() || builder.shared.contains_key(&bit);
                if output.as_u64().is_none_or(is_taken) {
                    return Err("the design has a signal with several drivers".to_owned());
                }
            }
        }
        for (name, port) in module.ports.iter().filter(|(_, port)| port.direction != "input") {
            if port.direction != "output" {
                return Err(format!("`{name}` is an inout"));
            }
            let nets = port.bits.iter().map(|bit| builder.net(bit)).collect::<Result<_, _>>()?;
            builder.circuit.outputs.insert(name.clone(), nets);
            builder.circuit.signed_outputs.extend((port.signed != 0).then(|| name.clone()));
        }
        let mut done = 0;
        while let Some(&(cell, reset)) = builder.stored.get(done) {
            let input = inputs().find(|(_, port)| port.bits == [cell.pin("C").clone()]);
            let (name, _) = input.ok_or("a register's clock is not an input of its own")?;
            let clock = (name.clone(), cell.letters().is_some_and(|letters| letters[0] == b'P'));
            if *builder.circuit.clock.get_or_insert_with(|| clock.clone()) != clock {
                return Err("the design has several clocks, or uses both edges of one".to_owned());
            }
            let data = builder.net(cell.pin("D"))?;
            builder.circuit.registers[done].next =
                reset.map_or(data, |(is_active, value)| builder.add(Gate::Mux(is_active, data, value)));
            done += 1;
        }
        let is_used = |wire: &YosysWire| {
            wire.nets().next().is_none() || wire.nets().any(|(_, net)| builder.made.contains_key(&net))
        };
        let names = declared().filter(|(_, wire)| is_used(wire));
        let names =
            names.filter_map(|(name, _)| Some(name.rsplit('.').next()?.split('[').next()?.to_owned())).collect();
        Ok(Self { names, ..builder.circuit })
    }

    /// Whether a signal of this name can reach an output.
    pub fn uses(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    /// Returns all inputs but the clock, with their widths.
    pub fn data_inputs(&self) -> impl Iterator<Item = (&String, &usize)> {
        self.inputs.iter().filter(|(input, _)| self.clock.as_ref().is_none_or(|(clock, _)| clock != *input))
    }

    pub fn has_asynchronous_reset(&self) -> bool {
        self.registers.iter().any(|register| !matches!(self.gates[register.output], Gate::Stored(_)))
    }

    pub fn is_identical_to(&self, other: &Self) -> bool {
        (&self.gates, &self.registers, &self.inputs, &self.outputs, &self.clock)
            == (&other.gates, &other.registers, &other.inputs, &other.outputs, &other.clock)
    }

    /// Returns every gate's value, with `None` for x, given the `shared` bits and what the registers hold.
    pub fn evaluate(&self, shared: impl Fn(&str) -> Option<bool>, state: &[Option<bool>]) -> Vec<Option<bool>> {
        let mut values: Vec<Option<bool>> = Vec::with_capacity(self.gates.len());
        for gate in &self.gates {
            let either = |a: Net, b: Net, decisive| {
                if [values[a], values[b]].contains(&Some(decisive)) { Some(decisive) } else { values[a].and(values[b]) }
            };
            values.push(match *gate {
                Gate::Constant(value) => Some(value),
                Gate::Shared(ref name) => shared(name),
                Gate::Unknown | Gate::Held => None,
                Gate::Stored(register) => state[register],
                Gate::Not(a) => values[a].map(|a| !a),
                Gate::And(a, b) => either(a, b, false),
                Gate::Or(a, b) => either(a, b, true),
                Gate::Xor(a, b) => values[a].zip(values[b]).map(|(a, b)| a != b),
                Gate::Mux(select, a, b) => values[select]
                    .map_or(values[a].filter(|_| values[a] == values[b]), |select| values[if select { b } else { a }]),
            });
        }
        values
    }
}
