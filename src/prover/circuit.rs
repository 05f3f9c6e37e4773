//! The model of a module: gates, registers, and the signals by which it meets a testbench.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

/// A position in [`Circuit::gates`].
pub type Net = usize;

/// Every circuit begins with its two constants.
pub const LOW: Net = 0;
pub const HIGH: Net = 1;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Gate {
    Constant(bool),
    /// This is a position among the bits of all inputs.
    Input(usize),
    /// A bit of a variable that the model does not drive. It may be anything, but is the same with a mutant.
    Undriven(String),
    /// This is 1 while the bit of this name has a value from outside. The prover's own testbenches never give one.
    Overridden(String),
    /// An `x`, as from an index that is out of range. The number tells it from the others.
    Unknown(usize),
    /// The value stored in the register at this position in [`Circuit::registers`].
    Stored(usize),
    Not(Net),
    And(Net, Net),
    Or(Net, Net),
    Xor(Net, Net),
    /// A multiplexer: the selector, the value if the selector is 0, and the value if it is 1.
    Mux(Net, Net, Net),
}

impl Gate {
    pub fn operands(&self) -> impl Iterator<Item = Net> + use<> {
        match *self {
            Self::Not(a) => [Some(a), None, None],
            Self::And(a, b) | Self::Or(a, b) | Self::Xor(a, b) => [Some(a), Some(b), None],
            Self::Mux(select, a, b) => [Some(select), Some(a), Some(b)],
            _ => [None; 3],
        }
        .into_iter()
        .flatten()
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Register {
    /// The variable and its bit, where that is known.
    pub name: Option<String>,
    pub initial: Option<bool>,
    /// The register takes `next` when this net rises. A latch has none.
    pub clock: Option<Net>,
    pub next: Net,
    /// While this net is 1, the register ignores what it holds. That is an asynchronous reset, or a latch that is open.
    pub bypass: Net,
    /// This is the stored value unless it is bypassed. The register keeps it until its clock rises.
    pub output: Net,
}

/// A vector that a testbench drives or reads.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pin {
    /// This is how the testbench writes it.
    pub name: String,
    /// These are positions among the bits of all inputs or of all outputs, the lowest bit first.
    pub bits: Range<usize>,
}

/// The logic of a module that can reach an output.
#[derive(Debug, Clone, Default)]
pub struct Circuit {
    /// Each gate comes after the gates that it reads.
    pub gates: Vec<Gate>,
    pub registers: Vec<Register>,
    pub inputs: Vec<Pin>,
    pub outputs: Vec<Pin>,
    /// A testbench declares its pins with these lines.
    pub declarations: String,
    /// For each bit of the outputs, this has its net, and the net that is 1 while it counts.
    pub output_bits: Vec<(Net, Net)>,
    /// These have to be the same with a mutant too, though no testbench of ours reads them.
    pub observed: BTreeMap<String, Vec<Net>>,
    /// Each of these nets is 1 while the inputs are legal.
    pub assumptions: Vec<Net>,
    /// For the number of each marker that the model has, this has the net that is 1 while its code is reached.
    pub markers: BTreeMap<usize, Net>,
    /// The signals that can reach an output or are wholly constant, named without their instances and blocks.
    pub(super) names: HashSet<String>,
}

impl Circuit {
    pub fn input_width(&self) -> usize {
        self.inputs.last().map_or(0, |pin| pin.bits.end)
    }

    pub fn has_pins_of(&self, other: &Self) -> bool {
        (&self.inputs, &self.outputs) == (&other.inputs, &other.outputs)
    }

    /// Returns the circuit with a real value for each `x`: 0 for the `seed` 0, 1 for 1, and random ones for any other.
    pub fn powered_up(&self, seed: u64) -> Self {
        let (mut circuit, mut random) = (self.clone(), fastrand::Rng::with_seed(seed));
        let mut value = || if seed < 2 { seed == 1 } else { random.bool() };
        circuit.registers.iter_mut().for_each(|register| _ = register.initial.get_or_insert_with(&mut value));
        let unknowns = circuit.gates.iter_mut().filter(|gate| matches!(gate, Gate::Unknown(_) | Gate::Undriven(_)));
        unknowns.for_each(|gate| *gate = Gate::Constant(value()));
        circuit
    }

    /// Whether a signal of this name can reach an output.
    pub fn uses(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    /// Returns for each net whether it is a constant, or can reach an output or something else that is observed.
    pub(super) fn seen_nets(&self) -> Vec<bool> {
        let outputs = self.output_bits.iter().map(|(net, _)| *net).chain(self.observed.values().flatten().copied());
        let (mut is_seen, mut open) = (vec![false; self.gates.len()], Vec::from_iter(outputs.chain([LOW, HIGH])));
        while let Some(net) = open.pop() {
            if !std::mem::replace(&mut is_seen[net], true) {
                open.extend(self.gates[net].operands());
                if let Gate::Stored(at) = self.gates[net] {
                    let Register { clock, next, bypass, output, .. } = self.registers[at];
                    open.extend(clock.into_iter().chain([next, bypass, output]));
                }
            }
        }
        is_seen
    }

    /// Whether the code of this marker can run at all, as far as constants decide that.
    pub fn has_marker(&self, number: usize) -> bool {
        self.markers.get(&number).is_some_and(|&net| net != LOW)
    }

    /// If `net` is an input or its inverse, returns the input's bit and the level at which the net is 1.
    pub fn as_input(&self, net: Net) -> Option<(usize, bool)> {
        match self.gates[net] {
            Gate::Input(bit) => Some((bit, true)),
            Gate::Not(inner) => self.as_input(inner).map(|(bit, level)| (bit, !level)),
            _ => None,
        }
    }

    /// Returns the nets that clock some register, each once.
    pub fn clocks(&self) -> indexmap::IndexSet<Net> {
        self.registers.iter().filter_map(|register| register.clock).collect()
    }

    /// Returns the bits of the inputs that these `nets` depend on, with no register between.
    pub fn inputs_of(&self, nets: impl Iterator<Item = Net>) -> Vec<usize> {
        let mut is_needed = vec![false; self.gates.len()];
        nets.for_each(|net| is_needed[net] = true);
        let mut found = Vec::new();
        for (net, gate) in self.gates.iter().enumerate().rev() {
            match gate {
                Gate::Input(bit) if is_needed[net] => found.push(*bit),
                _ if is_needed[net] => gate.operands().for_each(|operand| is_needed[operand] = true),
                _ => {}
            }
        }
        found
    }
}
