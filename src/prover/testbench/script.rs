//! The actions and the checks of the prover's test, in no language yet.

use crate::prover::circuit::{Circuit, Pin};
use crate::prover::difference::Difference;
use crate::prover::miter::CircuitPair;
use crate::prover::simulation::Driving;

/// A clock, with its idle level.
pub type Clock<'c> = (&'c Pin, bool);

pub enum Action<'c> {
    /// The input gets these bits, which come lowest first.
    Set(&'c Pin, &'c [bool]),
    /// This many cycles of 10 units pass. In each, these clocks leave their idle level after 4, and return after 9.
    Cycles(usize, Vec<Clock<'c>>),
}

pub struct Script<'c> {
    pub clocks: Vec<Clock<'c>>,
    pub actions: Vec<Action<'c>>,
    /// The checks come 4 units after the last action or, if these clocks then have their edge, 4 units after that.
    pub last_edges: Option<Vec<Clock<'c>>>,
    /// Each output has the original's bits, the lowest first. One that is not known is not checked.
    pub checks: Vec<(&'c Pin, &'c [Option<bool>])>,
}

pub fn clocks<'c>(circuit: &'c Circuit, driving: &Driving) -> Vec<Clock<'c>> {
    circuit.inputs.iter().filter_map(|pin| Some((pin, driving.idle_level(pin.bits.start)?))).collect()
}

/// Returns the binary digits of `bits`, which come lowest first.
pub(super) fn binary(bits: impl DoubleEndedIterator<Item = bool>) -> String {
    bits.rev().map(|bit| if bit { '1' } else { '0' }).collect()
}

impl<'c> Script<'c> {
    /// Returns the test that passes the original of `pair`, and fails its mutant.
    pub fn of(pair: &CircuitPair<'c>, difference: &'c Difference) -> Self {
        let (circuit, stimulus) = (pair.original, &difference.stimulus);
        let clocks = clocks(circuit, &pair.driving);
        let pulsing = |cycle: &[bool]| Vec::from_iter(clocks.iter().copied().filter(|(pin, _)| cycle[pin.bits.start]));
        let (last, mut done, mut actions) = (stimulus.len() - 1, 0, Vec::new());
        for alike in stimulus.chunk_by(|earlier, later| earlier == later) {
            for pin in circuit.inputs.iter().filter(|pin| pair.driving.idle_level(pin.bits.start).is_none()) {
                let bits = &alike[0][pin.bits.clone()];
                actions.extend(
                    (done == 0 || stimulus[done - 1][pin.bits.clone()] != *bits).then_some(Action::Set(pin, bits)),
                );
            }
            let count = alike.len().min(last - done);
            actions.extend((count > 0).then(|| Action::Cycles(count, pulsing(&alike[0]))));
            done += alike.len();
        }
        let checks = difference.outputs.iter().map(|(at, bits)| (&circuit.outputs[*at], &bits[..])).collect();
        let last_edges = difference.is_mid_cycle.then(|| pulsing(&stimulus[last]));
        Self { clocks, actions, last_edges, checks }
    }
}
