//! Joins two circuits into one whose only output says that they differ.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use indexmap::IndexSet;

use super::circuit::{Circuit, Gate};

/// What a register with no initial value, or an x, holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum InitialState {
    /// Any value, which is the same in both circuits if they have the same name for the register or the x.
    Free,
    Zero,
}

/// For each cycle, the bits of the inputs that are 1.
pub type Stimulus = Vec<HashSet<String>>;

/// Returns `name[0]`, `name[1]` and so on.
pub fn bit_names(name: &str, width: usize) -> impl Iterator<Item = String> {
    (0..width).map(move |at| format!("{name}[{at}]"))
}

pub struct CircuitPair<'p> {
    pub original: &'p Circuit,
    pub mutant: &'p Circuit,
    /// The resets, each with its active level. They are active in a first cycle, in which no output is compared.
    pub resets: Vec<(String, bool)>,
    /// The name of every input bit, such as `data[3]`.
    bits: IndexSet<String>,
}

impl<'p> CircuitPair<'p> {
    /// Pairs two circuits. The error says why they cannot be compared.
    pub fn new(original: &'p Circuit, mutant: &'p Circuit, resets: &[(String, bool)]) -> Result<Self, String> {
        let shape = |circuit: &'p Circuit| circuit.outputs.iter().map(|(name, bits)| (name, bits.len()));
        if original.inputs != mutant.inputs
            || original.signed_outputs != mutant.signed_outputs
            || !shape(original).eq(shape(mutant))
        {
            return Err("the mutant changes the ports".to_owned());
        }
        if original.clock.as_ref().zip(mutant.clock.as_ref()).is_some_and(|(ours, theirs)| ours != theirs) {
            return Err("the mutant changes a clock".to_owned());
        }
        // A test need not reset a design that has initial values, so a reset must not hide a change of those values.
        let initials = |circuit: &'p Circuit| {
            let registers = circuit.registers.iter();
            registers.filter_map(|register| Some((&register.name, register.initial?))).collect::<HashSet<_>>()
        };
        let may_reset = initials(original) == initials(mutant) && original.clock.is_some();
        let resets =
            resets.iter().filter(|(name, _)| may_reset && original.inputs.get(name) == Some(&1)).cloned().collect();
        let bits = original.inputs.iter().flat_map(|(name, &width)| bit_names(name, width)).collect();
        Ok(Self { original, mutant, resets, bits })
    }

    fn reset_level(&self, bit: &str) -> Option<bool> {
        self.resets.iter().find(|(name, _)| bit.strip_suffix("[0]") == Some(name)).map(|(_, level)| *level)
    }

    /// Returns why the circuits might differ in a way that two-valued logic and whole cycles cannot show.
    pub fn doubt(&self) -> Option<&'static str> {
        let after_reset = |circuit: &'p Circuit| {
            let state: Vec<_> = circuit.registers.iter().map(|register| register.initial).collect();
            let values = circuit.evaluate(|bit| self.reset_level(bit), &state);
            let named = circuit.registers.iter().filter_map(|register| Some((register.name.as_ref()?, register.next)));
            named.map(|(name, next)| (name, values[next].is_some())).collect::<HashMap<_, _>>()
        };
        let (ours, theirs) = (after_reset(self.original), after_reset(self.mutant));
        let unknowns = |circuit: &Circuit| circuit.gates.iter().filter(|gate| **gate == Gate::Unknown).count();
        if !self.original.is_identical_to(self.mutant) && self.original.gates.contains(&Gate::Held) {
            Some("the design has a latch")
        } else if !self.original.is_identical_to(self.mutant) && self.mutant.gates.contains(&Gate::Held) {
            Some("the mutant makes a latch")
        } else if ours.iter().any(|(name, &is_known)| is_known && theirs.get(name) == Some(&false)) {
            Some("the mutant leaves a register unknown that the reset sets")
        } else {
            (unknowns(self.mutant) > unknowns(self.original)).then_some("the mutant adds an x")
        }
    }

    /// Writes the joined circuit in BLIF.
    pub(super) fn miter(&self, start: InitialState) -> String {
        let (mut free, mut body) = (IndexSet::new(), String::new());
        // This returns the name of a free input, or of the constant 0 where everything starts at 0.
        let mut any = |name: String| {
            if start == InitialState::Zero { "zero".to_owned() } else { format!("f{}", free.insert_full(name).0) }
        };
        // An asynchronous reset may come and go with no clock edge, so any cycle may lack one.
        let may_stall = self.original.has_asynchronous_reset() || self.mutant.has_asynchronous_reset();
        for (side, circuit) in [("a", self.original), ("b", self.mutant)] {
            for (net, gate) in circuit.gates.iter().enumerate() {
                let n = |net: usize| format!("{side}{net}");
                let (reads, table) = match *gate {
                    Gate::Constant(value) => ("zero".to_owned(), if value { "0 1" } else { "1 1" }),
                    Gate::Shared(ref name) => match (self.bits.get_index_of(name), self.reset_level(name)) {
                        (Some(at), Some(level)) => (format!("later i{at}"), if level { "0- 1\n-1 1" } else { "11 1" }),
                        (Some(at), None) => (format!("i{at}"), "1 1"),
                        (None, _) => (any(name.clone()), "1 1"),
                    },
                    Gate::Unknown | Gate::Held => (any(format!("x {side}{net}")), "1 1"),
                    Gate::Stored(at) => {
                        let register = &circuit.registers[at];
                        let mut next = n(register.next);
                        if may_stall && register.next != register.output {
                            let (stalls, output) = (any("stalls".to_owned()), n(register.output));
                            let _ = writeln!(body, ".names {stalls} {next} {output} {side}e{at}\n01- 1\n1-1 1");
                            next = format!("{side}e{at}");
                        }
                        // An input that is named like a reset may be none, so initial values may outlast the
                        // reset cycle.
                        if register.initial.is_some() && !self.resets.is_empty() {
                            let (skips, table) = (any("skips".to_owned()), "1-1- 1\n-01- 1\n01-1 1");
                            let _ = writeln!(body, ".names later {skips} {next} {side}q{at} {side}n{at}\n{table}");
                            next = format!("{side}n{at}");
                        }
                        let _ =
                            writeln!(body, ".latch {next} {side}q{at} {}", u8::from(register.initial == Some(true)));
                        match register.initial {
                            Some(_) => (format!("{side}q{at}"), "1 1"),
                            None => {
                                let name = register.name.clone().unwrap_or_else(|| format!("{side} {at}"));
                                (format!("later {} {side}q{at}", any(format!("start {name}"))), "01- 1\n1-1 1")
                            }
                        }
                    }
                    Gate::Not(a) => (n(a), "0 1"),
                    Gate::And(a, b) | Gate::Or(a, b) if a == b => (n(a), "1 1"),
                    Gate::Xor(a, b) if a == b => ("zero".to_owned(), "1 1"),
                    Gate::And(a, b) => (format!("{} {}", n(a), n(b)), "11 1"),
                    Gate::Or(a, b) => (format!("{} {}", n(a), n(b)), "1- 1\n-1 1"),
                    Gate::Xor(a, b) => (format!("{} {}", n(a), n(b)), "10 1\n01 1"),
                    Gate::Mux(select, a, b) => {
                        // ABC takes no table that names a net twice.
                        let _ =
                            writeln!(body, ".names {} {side}s{net}\n1 1\n.names {} {side}t{net}\n1 1", n(select), n(a));
                        (format!("{side}s{net} {side}t{net} {}", n(b)), "01- 1\n1-1 1")
                    }
                };
                let _ = writeln!(body, ".names {reads} {}\n{table}", n(net));
            }
        }
        let mut differs = "zero".to_owned();
        let outputs = self.original.outputs.values().flatten().zip(self.mutant.outputs.values().flatten());
        for (at, (a, b)) in outputs.enumerate() {
            let _ = writeln!(body, ".names {differs} a{a} b{b} d{at}\n1-- 1\n-10 1\n-01 1");
            differs = format!("d{at}");
        }
        let inputs =
            (0..self.bits.len()).map(|at| format!(" i{at}")).chain((0..free.len()).map(|at| format!(" f{at}")));
        let compared = if self.resets.is_empty() { "one" } else { "later" };
        format!(
            ".model miter\n.inputs spare{}\n.outputs differs\n.names zero\n.names one\n1\n.latch one later 0\n{body}.names {compared} {differs} differs\n11 1\n.end\n",
            inputs.collect::<String>()
        )
    }

    /// Parses ABC's counterexample, in which the line `i3@7=1` says that input bit 3 is 1 in cycle 7.
    pub(super) fn stimulus(&self, text: &str) -> Option<Stimulus> {
        let mut cycles = Stimulus::new();
        for (input, rest) in text.lines().filter_map(|line| line.split_once('@')) {
            let (cycle, value) = rest.split_once('=')?;
            let cycle: usize = cycle.parse().ok()?;
            cycles.resize(cycles.len().max(cycle + 1), HashSet::new());
            if let Some(bit) = input.strip_prefix('i').and_then(|at| self.bits.get_index(at.parse().ok()?)) {
                let is_set = self.reset_level(bit).filter(|_| cycle == 0).unwrap_or(value.trim() == "1");
                cycles[cycle].extend(is_set.then(|| bit.clone()));
            }
        }
        Some(cycles).filter(|cycles| !cycles.is_empty())
    }
}
