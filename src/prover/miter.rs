//! Joins two circuits into one whose only output says that they differ.
//!
//! They are joined by the names of their pins and registers. The usual ways to join them start every register at 0 and
//! forget the clocks, and so prove what is false.

use std::collections::{HashMap, HashSet};

use super::aig::{FALSE, Literal};
use super::circuit::{Circuit, LOW, Register};
use super::encoding::{Encoded, Encoder, Purpose, Question, Signal};
use super::simulation::{Driving, Simulation};

pub struct CircuitPair<'p> {
    pub original: &'p Circuit,
    pub mutant: &'p Circuit,
    pub driving: Driving,
}

/// What the tests have shown of how they start a module.
#[derive(Debug, Clone, Default)]
pub struct Start {
    /// Each of these inputs has this level at the first edge of every clock.
    pub resets: Vec<(String, bool)>,
    /// That was seen at these clocks, each with whether it is the rising edge.
    pub edges: Vec<(String, bool)>,
}

fn by_name(circuit: &Circuit) -> HashMap<&str, usize> {
    circuit.registers.iter().enumerate().filter_map(|(at, register)| Some((register.name.as_deref()?, at))).collect()
}

impl<'p> CircuitPair<'p> {
    /// Pairs two circuits. The error says why they cannot be compared.
    pub fn new(
        original: &'p Circuit,
        mutant: &'p Circuit,
        resets: &[(String, bool)],
        unset: Option<bool>,
    ) -> Result<Self, String> {
        if !original.has_pins_of(mutant) {
            return Err("the mutant changes the ports".to_owned());
        }
        Ok(Self { original, mutant, driving: Driving::of(&[original, mutant], resets, unset) })
    }

    /// Returns the pairs of positions of the registers that both circuits have.
    fn common_registers(&self) -> Vec<(&'p str, usize, usize)> {
        let theirs = by_name(self.mutant);
        by_name(self.original).into_iter().filter_map(|(name, ours)| Some((name, ours, *theirs.get(name)?))).collect()
    }

    /// Puts both circuits in one graph. They share the registers that the mutant cannot affect.
    fn encode<'e>(&'e self, purpose: Purpose<'e>, lost: &HashSet<&str>) -> (Encoder<'e>, [Encoded; 2]) {
        let is_four_state = purpose == Purpose::Search && self.driving.unset.is_none();
        let encode = |own: &HashSet<&str>| {
            let mut encoder = Encoder::new(&[self.original, self.mutant], &self.driving, purpose);
            let starts_x = |register: &Register| is_four_state && register.initial.is_none();
            let is_lost = |register: &Register| register.name.as_deref().is_some_and(|name| lost.contains(name));
            let ours = encoder.add(self.original, |name| own.contains(name), starts_x);
            let theirs =
                encoder.add(self.mutant, |name| own.contains(name), |register| starts_x(register) || is_lost(register));
            (encoder, [ours, theirs])
        };
        let common = self.common_registers();
        let (encoder, [ours, theirs]) = encode(&HashSet::new());
        let is_changed = |&&(name, our, their): &&(&str, usize, usize)| {
            ours.registers[our].1 != theirs.registers[their].1
                || self.original.registers[our].initial != self.mutant.registers[their].initial
                || lost.contains(name)
        };
        let is_affected =
            encoder.aig.reached_from(common.iter().filter(is_changed).map(|&(_, our, _)| ours.registers[our].0.value));
        let own = common.iter().filter(|&&(_, our, _)| is_affected[ours.registers[our].0.value.node()]);
        encode(&own.map(|(name, ..)| *name).collect())
    }

    /// Returns the literal that is 1 while an output that counts differs, or is x with the mutant alone.
    fn outputs_differ(&self, encoder: &mut Encoder<'_>, [ours, theirs]: &[Encoded; 2]) -> Literal {
        let bits = self.original.output_bits.iter().zip(&self.mutant.output_bits);
        bits.fold(FALSE, |any, (&(our, condition), &(their, _))| {
            let (differs, counts) = (differs(encoder, ours.nets[our], theirs.nets[their]), ours.nets[condition]);
            let counts = encoder.aig.and(counts.value, !counts.is_x);
            let differs = encoder.aig.and(differs, counts);
            encoder.aig.or(any, differs)
        })
    }

    fn question(&self, mut encoder: Encoder<'_>, ours: &Encoded, differs: Literal) -> Question {
        let is_legal = encoder.has_been_legal(self.original, ours);
        let counts = encoder.aig.and(is_legal, encoder.is_compared());
        let wanted = encoder.aig.and(counts, differs);
        encoder.question(wanted)
    }

    /// Asks for inputs on which a testbench sees the two differ.
    pub fn search(&self) -> Question {
        let (mut encoder, sides) = self.encode(Purpose::Search, &HashSet::new());
        let differs = self.outputs_differ(&mut encoder, &sides);
        self.question(encoder, &sides[0], differs)
    }

    /// Returns the part of `start` that a proof may assume.
    pub fn assumed(&self, start: &Start) -> Start {
        // A reset must not hide a change of the initial values.
        let has_same_start = self
            .common_registers()
            .into_iter()
            .all(|(_, ours, theirs)| self.original.registers[ours].initial == self.mutant.registers[theirs].initial);
        let is_reset = |(name, _): &&(String, bool)| {
            self.bit_of(name).is_some_and(|bit| self.driving.resets.iter().any(|(reset, _)| *reset == bit))
        };
        Start {
            resets: start.resets.iter().filter(|_| has_same_start).filter(is_reset).cloned().collect(),
            edges: start.edges.clone(),
        }
    }

    fn bit_of(&self, input: &str) -> Option<usize> {
        self.original.inputs.iter().find(|pin| pin.name == input).map(|pin| pin.bits.start)
    }

    /// Returns the registers that a reset makes known in the original, and leaves x in the mutant.
    fn lost_resets(&self) -> HashSet<&'p str> {
        let driving = Driving { unset: None, ..self.driving.clone() };
        let mut inputs = vec![0x5555_5555_5555_5555; self.original.input_width()];
        driving.clocks.iter().for_each(|&(bit, _)| inputs[bit] = !0);
        driving.resets.iter().for_each(|&(bit, level)| inputs[bit] = if level { !0 } else { 0 });
        let [ours, theirs] = [self.original, self.mutant].map(|circuit| {
            let mut simulation = Simulation::new(circuit, &driving);
            simulation.apply(&inputs);
            Vec::from_iter(circuit.registers.iter().map(|register| simulation.value(register.next).known()))
        });
        let lost = self.common_registers().into_iter().filter(|&(_, our, their)| ours[our] & !theirs[their] != 0);
        lost.filter(|_| self.driving.unset.is_none()).map(|(name, ..)| name).collect()
    }

    /// Asks whether anything can ever be seen to differ after the `start`. The error says why that would prove nothing.
    pub fn proof(&self, start: &Start) -> Result<Question, String> {
        let bits = |pins: &[(String, bool)]| {
            Vec::from_iter(pins.iter().filter_map(|(name, level)| Some((self.bit_of(name)?, *level))))
        };
        let (resets, edges) = (bits(&start.resets), bits(&start.edges));
        let (mut encoder, sides) = self.encode(Purpose::Proof { resets: &resets, edges: &edges }, &self.lost_resets());
        let ([ours, theirs], mut pairs) = (&sides, Vec::new());
        let shape = |circuit: &'p Circuit| circuit.observed.iter().map(|(name, nets)| (name, nets.len()));
        if !shape(self.original).eq(shape(self.mutant)) {
            return Err("the mutant changes what can be seen of the design".to_owned());
        }
        let observed = self.original.observed.values().flatten().zip(self.mutant.observed.values().flatten());
        pairs.extend(observed.map(|(&our, &their)| (ours.nets[our], theirs.nets[their])));

        // The same function of the same signals can still have other glitches, so these have to be the very same logic.
        for (name, our, their) in self.common_registers() {
            let (our, their) = (&self.original.registers[our], &self.mutant.registers[their]);
            let name = name.rsplit_once('[').map_or(name, |(variable, _)| variable).rsplit('.').next().unwrap_or(name);
            let edge = |side: &Encoded, circuit: &Circuit, register: &Register| {
                register.clock.map(|net| (circuit.as_input(net), side.nets[net].value))
            };
            if edge(ours, self.original, our) != edge(theirs, self.mutant, their) {
                return Err(format!("the mutant may change the clock of `{name}`"));
            }
            if our.bypass != LOW
                && their.bypass != LOW
                && ours.nets[our.bypass].value != theirs.nets[their.bypass].value
            {
                let control = if our.clock.is_some() { "asynchronous reset" } else { "enable" };
                return Err(format!("the mutant may change the {control} of `{name}`"));
            }
            pairs.extend(our.clock.is_none().then_some((ours.nets[our.output], theirs.nets[their.output])));
        }
        let mut any = self.outputs_differ(&mut encoder, &sides);
        for (our, their) in pairs {
            let differs = differs(&mut encoder, our, their);
            any = encoder.aig.or(any, differs);
        }
        Ok(self.question(encoder, ours, any))
    }
}

fn differs(encoder: &mut Encoder<'_>, original: Signal, mutant: Signal) -> Literal {
    let is_opposite = encoder.aig.xor(original.value, mutant.value);
    let is_other = encoder.aig.or(is_opposite, mutant.is_x);
    encoder.aig.and(!original.is_x, is_other)
}
