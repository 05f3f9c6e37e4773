//! Puts circuits into one and-inverter graph, on the same inputs. One step of the graph is one cycle.

use std::collections::{HashMap, HashSet};

use super::aig::{Aig, FALSE, Literal, TRUE};
use super::circuit::{Circuit, Gate, LOW, Net, Register};
use super::simulation::{Driving, Stimulus};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose<'p> {
    /// The graph does all that a simulation could, and more. Registers start with any value, and clocks come in any
    /// order. The `resets` are active in the first step, in which these `edges` of the inputs surely come.
    Proof { resets: &'p [(usize, bool)], edges: &'p [(usize, bool)] },
    /// The graph does what one of our testbenches can bring about.
    Search,
}

/// A net's value, and whether it is x in a simulator.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Signal {
    pub value: Literal,
    pub is_x: Literal,
}

impl Signal {
    fn known(value: Literal) -> Self {
        Self { value, is_x: FALSE }
    }
}

/// One circuit in the graph.
pub struct Encoded {
    pub nets: Vec<Signal>,
    /// For each register, this has its latch, and the value that this circuit would give that next.
    pub registers: Vec<(Signal, Signal)>,
}

pub struct Encoder<'e> {
    pub aig: Aig,
    driving: &'e Driving,
    purpose: Purpose<'e>,
    /// These are the first inputs of the graph.
    inputs: Vec<Literal>,
    /// It is 1 in every step but the first.
    pub later: Literal,
    /// Each of these inputs is the same for all circuits.
    free: HashMap<String, Literal>,
    /// The circuits have each of these registers in common.
    shared: HashMap<String, Signal>,
    /// Each register takes its value in every step.
    has_one_clock: bool,
}

impl<'e> Encoder<'e> {
    pub fn new(circuits: &[&Circuit], driving: &'e Driving, purpose: Purpose<'e>) -> Self {
        let mut aig = Aig::new();
        // ABC needs an input and a latch, whatever the design has.
        let inputs = (0..=circuits[0].input_width()).map(|_| aig.input()).collect();
        let later = aig.latch(false);
        aig.drive(later, TRUE);
        let edges = circuits.iter().flat_map(|circuit| circuit.clocks().into_iter().map(|net| circuit.as_input(net)));
        let edges: HashSet<_> = edges.collect();
        // An asynchronous reset may come and go with no clock edge, so any step may lack one.
        let is_bypassed = circuits.iter().flat_map(|circuit| &circuit.registers).any(|register| register.bypass != LOW);
        let has_one_clock = edges.len() == 1 && !edges.contains(&None) && !is_bypassed;
        Self { aig, driving, purpose, inputs, later, free: HashMap::new(), shared: HashMap::new(), has_one_clock }
    }

    fn resets(&self) -> &'e [(usize, bool)] {
        match self.purpose {
            Purpose::Proof { resets, .. } => resets,
            Purpose::Search => &self.driving.resets,
        }
    }

    /// Returns the literal that is 1 in the steps whose outputs count.
    pub fn is_compared(&self) -> Literal {
        if self.resets().is_empty() { TRUE } else { self.later }
    }

    fn free(&mut self, name: String) -> Literal {
        *self.free.entry(name).or_insert_with(|| self.aig.input())
    }

    /// Returns a value that the model does not know.
    fn anything(&mut self, name: String) -> Signal {
        match self.purpose {
            Purpose::Proof { .. } => Signal::known(self.free(name)),
            Purpose::Search => Signal { value: FALSE, is_x: Literal::of(self.driving.unset.is_none()) },
        }
    }

    fn input(&mut self, bit: usize) -> Literal {
        let reset = self.resets().iter().find(|(reset, _)| *reset == bit);
        match (self.driving.idle_level(bit), reset) {
            (Some(idle), _) if self.purpose == Purpose::Search => Literal::of(idle),
            (_, Some(&(_, level))) => self.aig.mux(self.later, Literal::of(level), self.inputs[bit]),
            _ => self.inputs[bit],
        }
    }

    /// Returns the literal that is 1 in the steps in which `clock` rises.
    fn tick(&mut self, circuit: &Circuit, clock: Net, value: Literal) -> Literal {
        let edge = circuit.as_input(clock);
        let is_pulsed = edge.is_some_and(|(bit, _)| self.driving.idle_level(bit).is_some());
        let (tick, is_sure_at_first) = match (self.purpose, edge) {
            (Purpose::Search, Some((bit, _))) if is_pulsed && self.driving.clocks.len() > 1 => (self.inputs[bit], true),
            (Purpose::Search, _) if is_pulsed => return TRUE,
            (Purpose::Proof { resets, edges }, Some(edge))
                if self.has_one_clock && (resets.is_empty() || edges.contains(&edge)) =>
            {
                return TRUE;
            }
            (Purpose::Proof { resets, edges }, Some(edge)) => {
                (self.free(format!("tick {edge:?}")), !resets.is_empty() && edges.contains(&edge))
            }
            _ => (self.free(format!("tick {value:?}")), false),
        };
        if is_sure_at_first { self.aig.or(!self.later, tick) } else { tick }
    }

    fn mux(&mut self, select: Signal, low: Signal, high: Signal) -> Signal {
        let is_x = self.aig.mux(select.value, low.is_x, high.is_x);
        Signal { value: self.aig.mux(select.value, low.value, high.value), is_x: self.aig.or(select.is_x, is_x) }
    }

    fn and(&mut self, a: Signal, b: Signal) -> Signal {
        let (may_a, may_b, either) =
            (self.aig.or(a.value, a.is_x), self.aig.or(b.value, b.is_x), self.aig.or(a.is_x, b.is_x));
        let may_both = if either == FALSE { FALSE } else { self.aig.and(may_a, may_b) };
        Signal { value: self.aig.and(a.value, b.value), is_x: self.aig.and(either, may_both) }
    }

    /// Adds `circuit`. It has a register in common with the circuits before it unless `is_own` accepts that, and has
    /// an x in it at first if `starts_x` does.
    pub fn add(
        &mut self,
        circuit: &Circuit,
        is_own: impl Fn(&str) -> bool,
        starts_x: impl Fn(&Register) -> bool,
    ) -> Encoded {
        let follows_x =
            circuit.registers.iter().any(&starts_x) || self.purpose == Purpose::Search && self.driving.unset.is_none();
        let mut latches = Vec::new();
        for register in &circuit.registers {
            let name = register.name.as_ref().filter(|name| !is_own(name));
            let known = name.and_then(|name| self.shared.get(name).copied());
            let latch = known.unwrap_or_else(|| Signal {
                value: self.aig.latch(register.initial == Some(true)),
                is_x: if follows_x { self.aig.latch(starts_x(register)) } else { FALSE },
            });
            self.shared.extend(name.map(|name| (name.clone(), latch)));
            latches.push((latch, known.is_none()));
        }
        let (mut nets, mut unknowns) = (Vec::<Option<Signal>>::new(), HashMap::new());
        for gate in &circuit.gates {
            // An x is the same in two circuits if the gate that reads it is, so that it does not hide a change of index.
            let others: Vec<_> = gate.operands().map(|operand| nets[operand]).collect();
            for operand in gate.operands().filter(|_| others.contains(&None)) {
                nets[operand] = nets[operand].or_else(|| Some(self.unknown(&mut unknowns, format!("{others:?}"))));
            }
            let net = |operand: Net| nets[operand].unwrap_or(Signal::known(FALSE));
            let not = |signal: Signal| Signal { value: !signal.value, ..signal };
            nets.push(Some(match *gate {
                Gate::Constant(value) => Signal::known(Literal::of(value)),
                Gate::Input(bit) => Signal::known(self.input(bit)),
                Gate::Undriven(ref name) => self.anything(format!("value of {name}")),
                Gate::Overridden(_) if self.purpose == Purpose::Search => Signal::known(FALSE),
                Gate::Overridden(ref name) => self.anything(format!("override of {name}")),
                Gate::Unknown(_) => {
                    nets.push(None);
                    continue;
                }
                Gate::Stored(at) => self.stored(&circuit.registers[at], latches[at].0),
                Gate::Not(a) => not(net(a)),
                Gate::And(a, b) => self.and(net(a), net(b)),
                Gate::Or(a, b) => not(self.and(not(net(a)), not(net(b)))),
                Gate::Xor(a, b) => Signal {
                    value: self.aig.xor(net(a).value, net(b).value),
                    is_x: self.aig.or(net(a).is_x, net(b).is_x),
                },
                Gate::Mux(select, a, b) => self.mux(net(select), net(a), net(b)),
            }));
        }
        let nets: Vec<_> =
            nets.into_iter().map(|net| net.unwrap_or_else(|| self.unknown(&mut unknowns, String::new()))).collect();
        let mut registers = Vec::new();
        for (register, (latch, is_new)) in circuit.registers.iter().zip(latches) {
            let tick = register.clock.map_or(FALSE, |clock| self.tick(circuit, clock, nets[clock].value));
            let mut next = self.mux(Signal::known(tick), nets[register.output], nets[register.next]);
            // Some test may not reset a register that has an initial value.
            if register.initial.is_some() && self.purpose != Purpose::Search && !self.resets().is_empty() {
                let skips = self.free("skips the reset".to_owned());
                let skips = self.aig.and(!self.later, skips);
                next = self.mux(Signal::known(skips), next, latch);
            }
            if is_new {
                self.aig.drive(latch.value, next.value);
                if latch.is_x != FALSE {
                    self.aig.drive(latch.is_x, next.is_x);
                }
            }
            registers.push((latch, next));
        }
        Encoded { nets, registers }
    }

    /// Returns the next x of one circuit that is read in this `context`. The `counts` tell them apart.
    fn unknown(&mut self, counts: &mut HashMap<String, usize>, context: String) -> Signal {
        let count = counts.entry(context.clone()).or_default();
        *count += 1;
        self.anything(format!("x {count} beside {context}"))
    }

    fn stored(&mut self, register: &Register, latch: Signal) -> Signal {
        let name = register.name.clone().unwrap_or_else(|| format!("{latch:?}"));
        match (self.purpose, register.clock, register.initial) {
            // What a latch holds depends on glitches.
            (Purpose::Proof { .. }, None, _) => self.anything(format!("held in {name}")),
            (Purpose::Proof { .. }, _, None) => {
                let start = self.free(format!("start of {name}"));
                Signal { value: self.aig.mux(self.later, start, latch.value), ..latch }
            }
            _ => latch,
        }
    }

    /// Returns the literal that is 1 as long as the inputs of the `encoded` circuit have always been legal.
    pub fn has_been_legal(&mut self, circuit: &Circuit, encoded: &Encoded) -> Literal {
        if circuit.assumptions.is_empty() {
            return TRUE;
        }
        let before = self.aig.latch(true);
        let now = circuit.assumptions.iter().fold(before, |all, &net| {
            let holds = self.aig.or(encoded.nets[net].value, encoded.nets[net].is_x);
            self.aig.and(all, holds)
        });
        self.aig.drive(before, now);
        now
    }

    /// Returns the question whether `wanted` can ever be 1.
    pub fn question(&self, wanted: Literal) -> Question {
        let aiger = self.aig.aiger(wanted, &[&self.inputs[..], &[self.later]].concat());
        Question { aiger, is_hopeless: wanted == FALSE, width: self.inputs.len() - 1, driving: self.driving.clone() }
    }
}

pub struct Question {
    pub aiger: Vec<u8>,
    /// The graph alone shows that the answer is no.
    pub is_hopeless: bool,
    width: usize,
    driving: Driving,
}

impl Question {
    /// Asks whether `wanted` can be 1 in a graph in which any of the `inputs` may have any value in any step.
    pub fn plain(aig: &Aig, wanted: Literal, inputs: &[Literal], first_step: Literal) -> Self {
        let aiger = aig.aiger(wanted, &[inputs, &[first_step]].concat());
        Self { aiger, is_hopeless: wanted == FALSE, width: inputs.len(), driving: Driving::default() }
    }

    /// Reads ABC's answer. It has a line for the latches, and then one of inputs for each step.
    pub fn stimulus(&self, answer: &str) -> Option<Stimulus> {
        let Driving { clocks, resets, .. } = &self.driving;
        let lines = answer
            .lines()
            .map(|line| line.split(['#', ' ']).next().unwrap_or_default())
            .filter(|line| !line.is_empty());
        let mut stimulus = Stimulus::new();
        for line in lines.skip(1) {
            let mut inputs: Vec<_> = line.get(..self.width)?.bytes().map(|digit| digit == b'1').collect();
            clocks.iter().filter(|_| clocks.len() == 1 || stimulus.is_empty()).for_each(|&(bit, _)| inputs[bit] = true);
            resets.iter().filter(|_| stimulus.is_empty()).for_each(|&(bit, level)| inputs[bit] = level);
            stimulus.push(inputs);
        }
        Some(stimulus).filter(|stimulus| !stimulus.is_empty())
    }
}
