//! Simulates a circuit with three values, on 64 stimuli at once.
//!
//! In each cycle the data inputs change first. Then some of the clock inputs leave their idle level, and return to it.

use super::circuit::{Circuit, Gate, LOW, Net};

/// For each cycle, every bit of the inputs. A clock's bit says whether it pulses in that cycle.
pub type Stimulus = Vec<Vec<bool>>;

/// Logic that has not come to rest after this many rounds of its registers is left as it is.
const MOST_ROUNDS: usize = 16;

/// One net in 64 simulations. Where neither bit is set, it is x.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Lanes {
    pub ones: u64,
    pub zeros: u64,
}

impl Lanes {
    fn of(ones: u64) -> Self {
        Self { ones, zeros: !ones }
    }

    fn all(value: Option<bool>) -> Self {
        value.map_or(Self::default(), |value| Self::of(if value { !0 } else { 0 }))
    }

    pub fn known(self) -> u64 {
        self.ones | self.zeros
    }

    pub fn get(self, lane: usize) -> Option<bool> {
        (self.known() >> lane & 1 == 1).then_some(self.ones >> lane & 1 == 1)
    }

    fn choose(self, low: Self, high: Self) -> Self {
        let pick = |low: u64, high: u64| self.zeros & low | self.ones & high | low & high;
        Self { ones: pick(low.ones, high.ones), zeros: pick(low.zeros, high.zeros) }
    }
}

/// How a testbench drives the inputs of a module.
#[derive(Debug, Clone, Default)]
pub struct Driving {
    /// Each clock has its bit among the inputs, and its idle level.
    pub clocks: Vec<(usize, bool)>,
    /// Each reset has its bit, and its active level. They are active in the first cycle, whose outputs do not count.
    pub resets: Vec<(usize, bool)>,
    /// What a register holds before its first value: `None` for x.
    pub unset: Option<bool>,
}

impl Driving {
    /// The `circuits` have the same inputs. The first one's clock edges decide the idle levels.
    pub fn of(circuits: &[&Circuit], resets: &[(String, bool)], unset: Option<bool>) -> Self {
        let (mut clocks, pins) = (Vec::<(usize, bool)>::new(), &circuits[0].inputs);
        let pin_at = |bit: usize| pins.iter().find(|pin| pin.bits == (bit..bit + 1));
        for circuit in circuits {
            let mut direct: Vec<_> = circuit.clocks().into_iter().filter_map(|net| circuit.as_input(net)).collect();
            direct.sort_by_key(|&(_, rises)| !rises);
            // Of the inputs of a clock gate, only the name tells which is the clock.
            let is_named = |bit: &usize| {
                let name = pin_at(*bit).map(|pin| pin.name.to_lowercase()).unwrap_or_default();
                ["clk", "clock"].iter().any(|word| name.contains(word))
                    && !["en", "sel"].iter().any(|word| name.contains(word))
            };
            let gated =
                circuit.inputs_of(circuit.clocks().into_iter()).into_iter().filter(is_named).map(|bit| (bit, true));
            for (bit, rises) in direct.into_iter().chain(gated) {
                if pin_at(bit).is_some() && clocks.iter().all(|(known, _)| *known != bit) {
                    clocks.push((bit, !rises));
                }
            }
        }
        let reset = |(name, level): &(String, bool)| {
            let pin = pins.iter().find(|pin| pin.name == *name && pin.bits.len() == 1)?;
            clocks.iter().all(|(bit, _)| *bit != pin.bits.start).then_some((pin.bits.start, *level))
        };
        let has_state = circuits.iter().any(|circuit| !circuit.registers.is_empty());
        Self { resets: resets.iter().filter(|_| has_state).filter_map(reset).collect(), clocks, unset }
    }

    pub fn idle_level(&self, bit: usize) -> Option<bool> {
        self.clocks.iter().find(|(clock, _)| *clock == bit).map(|(_, level)| *level)
    }

    /// Whether each register of `circuit` changes only as a clock input leaves its idle level, or by a reset input.
    /// One pass over the gates then gives a whole cycle.
    pub fn is_plain(&self, circuit: &Circuit) -> bool {
        let is_active_edge =
            |net| circuit.as_input(net).is_some_and(|(bit, level)| self.idle_level(bit) == Some(!level));
        let data = circuit.registers.iter().flat_map(|register| [register.next, register.bypass]);
        circuit.registers.iter().all(|register| {
            register.clock.is_some_and(is_active_edge)
                && (register.bypass == LOW || circuit.as_input(register.bypass).is_some())
        }) && circuit.inputs_of(data).into_iter().all(|bit| self.idle_level(bit).is_none())
    }
}

#[derive(Clone)]
pub struct Simulation<'c> {
    pub circuit: &'c Circuit,
    driving: &'c Driving,
    /// It is set unless every edge has to be followed.
    pub is_plain: bool,
    state: Vec<Lanes>,
    /// This has each register's clock, as it last was.
    clocks: Vec<Lanes>,
    values: Vec<Lanes>,
    inputs: Vec<u64>,
}

impl<'c> Simulation<'c> {
    pub fn new(circuit: &'c Circuit, driving: &'c Driving) -> Self {
        let state = circuit.registers.iter().map(|register| Lanes::all(register.initial.or(driving.unset))).collect();
        let (clocks, values) =
            (vec![Lanes::default(); circuit.registers.len()], vec![Lanes::default(); circuit.gates.len()]);
        Self { circuit, driving, is_plain: driving.is_plain(circuit), state, clocks, values, inputs: Vec::new() }
    }

    pub fn value(&self, net: Net) -> Lanes {
        self.values[net]
    }

    /// Returns the lanes whose inputs are legal.
    pub fn legal(&self) -> u64 {
        self.circuit.assumptions.iter().fold(!0, |lanes, &net| lanes & !self.values[net].zeros)
    }

    /// Begins a cycle with these `inputs`.
    pub fn apply(&mut self, inputs: &[u64]) {
        inputs.clone_into(&mut self.inputs);
        self.settle(false);
    }

    /// Has the clocks leave their idle level. Unless the simulation is plain, the values then show the middle of the cycle.
    pub fn pulse(&mut self) {
        if !self.is_plain {
            return self.settle(true);
        }
        for (state, register) in self.state.iter_mut().zip(&self.circuit.registers) {
            let pulses =
                register.clock.and_then(|net| self.circuit.as_input(net)).map_or(0, |(bit, _)| self.inputs[bit]);
            *state = Lanes::of(pulses).choose(self.values[register.output], self.values[register.next]);
        }
    }

    pub fn end_cycle(&mut self) {
        if !self.is_plain {
            self.settle(false);
        }
    }

    fn settle(&mut self, is_pulsing: bool) {
        for _ in 0..MOST_ROUNDS {
            self.evaluate(is_pulsing);
            if self.is_plain {
                return;
            }
            let mut has_changed = false;
            for ((state, last), register) in self.state.iter_mut().zip(&mut self.clocks).zip(&self.circuit.registers) {
                let now = register.clock.map_or(Lanes::default(), |net| self.values[net]);
                let rises = Lanes::of(std::mem::replace(last, now).zeros & now.ones);
                let next = rises.choose(self.values[register.output], self.values[register.next]);
                has_changed |= std::mem::replace(state, next) != next;
            }
            if !has_changed {
                return;
            }
        }
    }

    fn evaluate(&mut self, is_pulsing: bool) {
        let values = &mut self.values;
        for (net, gate) in self.circuit.gates.iter().enumerate() {
            values[net] = match *gate {
                Gate::Constant(value) => Lanes::all(Some(value)),
                Gate::Input(bit) => Lanes::of(match self.driving.idle_level(bit) {
                    Some(idle) => (if is_pulsing { self.inputs[bit] } else { 0 }) ^ (if idle { !0 } else { 0 }),
                    None => self.inputs[bit],
                }),
                Gate::Undriven(_) | Gate::Unknown(_) => Lanes::default(),
                Gate::Overridden(_) => Lanes::of(0),
                Gate::Stored(register) => self.state[register],
                Gate::Not(a) => Lanes { ones: values[a].zeros, zeros: values[a].ones },
                Gate::And(a, b) => {
                    Lanes { ones: values[a].ones & values[b].ones, zeros: values[a].zeros | values[b].zeros }
                }
                Gate::Or(a, b) => {
                    Lanes { ones: values[a].ones | values[b].ones, zeros: values[a].zeros & values[b].zeros }
                }
                Gate::Xor(a, b) => {
                    let (known, differ) = (values[a].known() & values[b].known(), values[a].ones ^ values[b].ones);
                    Lanes { ones: known & differ, zeros: known & !differ }
                }
                Gate::Mux(select, a, b) => values[select].choose(values[a], values[b]),
            };
        }
    }
}

/// Puts up to 64 stimuli side by side. One that has ended keeps its last inputs.
pub fn side_by_side(stimuli: &[Stimulus], width: usize) -> impl Iterator<Item = Vec<u64>> {
    (0..stimuli.iter().map(Vec::len).max().unwrap_or(0)).map(move |cycle| {
        let mut inputs = vec![0; width];
        for (lane, bits) in stimuli.iter().filter_map(|stimulus| stimulus.get(cycle).or(stimulus.last())).enumerate() {
            inputs.iter_mut().zip(bits).for_each(|(lanes, &bit)| *lanes |= u64::from(bit) << lane);
        }
        inputs
    })
}

/// Returns the stimulus in one `lane` of these `cycles`.
pub fn lane_of(cycles: &[Vec<u64>], lane: u32) -> Stimulus {
    cycles.iter().map(|inputs| inputs.iter().map(|lanes| lanes >> lane & 1 == 1).collect()).collect()
}
