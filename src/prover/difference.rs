//! Simulates the two circuits of a pair side by side, to find where a testbench would see them differ.

use super::miter::CircuitPair;
use super::random::{RandomInputs, affordable_cycles};
use super::simulation::{Simulation, Stimulus, lane_of, side_by_side};
use crate::mutant::{Wave, Waves};

/// Random inputs run for at most this many cycles.
const LONGEST_SEARCH: usize = 4000;
/// Making one stimulus simpler may work out about this many gates.
const SIMPLIFYING_BUDGET: usize = 60_000_000;

/// Inputs in whose last cycle an output differs.
#[derive(Debug, Clone)]
pub struct Difference {
    pub stimulus: Stimulus,
    /// It shows while the clocks are away from their idle level, and otherwise just before.
    pub is_mid_cycle: bool,
    /// The mutant has the opposite value, and not just an x.
    pub is_definite: bool,
    /// These are the positions of the outputs that differ, each with the original's bits.
    pub outputs: Vec<(usize, Vec<Option<bool>>)>,
}

struct SideBySide<'p> {
    pair: &'p CircuitPair<'p>,
    sides: [Simulation<'p>; 2],
    /// The inputs of these lanes have always been legal.
    legal: u64,
    cycle: usize,
}

impl<'p> SideBySide<'p> {
    fn new(pair: &'p CircuitPair<'p>) -> Self {
        let mut sides = [pair.original, pair.mutant].map(|circuit| Simulation::new(circuit, &pair.driving));
        let is_plain = sides.iter().all(|side| side.is_plain);
        sides.iter_mut().for_each(|side| side.is_plain = is_plain);
        Self { pair, sides, legal: !0, cycle: 0 }
    }

    /// Returns the lanes in which the output's `bit` is known in the original and is another in the mutant, and those
    /// of them in which it is not just x.
    fn differing(&self, bit: usize) -> (u64, u64) {
        let ((our, condition), (their, _)) = (self.pair.original.output_bits[bit], self.pair.mutant.output_bits[bit]);
        let (ours, theirs) = (self.sides[0].value(our), self.sides[1].value(their));
        let other =
            self.legal & self.sides[0].value(condition).ones & (ours.ones & !theirs.ones | ours.zeros & !theirs.zeros);
        (other, other & theirs.known())
    }

    /// Finishes the cycle that the original has begun with these `inputs`. Passes each moment that counts to `look`.
    fn finish_cycle(&mut self, inputs: &[u64], mut look: impl FnMut(&Self, bool)) {
        self.sides[1].apply(inputs);
        self.legal &= self.sides[0].legal();
        let counts = self.cycle > 0 || self.pair.driving.resets.is_empty();
        if counts {
            look(self, false);
        }
        self.sides.iter_mut().for_each(Simulation::pulse);
        if counts && !self.sides[0].is_plain && !self.pair.driving.clocks.is_empty() {
            look(self, true);
        }
        self.sides.iter_mut().for_each(Simulation::end_cycle);
        self.cycle += 1;
    }

    /// Returns the lanes in which some output differs, and those in which one definitely does.
    fn lanes(&self) -> (u64, u64) {
        let bits = (0..self.pair.original.output_bits.len()).map(|bit| self.differing(bit));
        bits.fold((0, 0), |(any, definite), (other, opposite)| (any | other, definite | opposite))
    }

    fn difference(&self, lane: usize, stimulus: Stimulus, is_mid_cycle: bool) -> Difference {
        let original = self.pair.original;
        let differs = |bit: usize| self.differing(bit).0 >> lane & 1 == 1;
        let outputs = original.outputs.iter().enumerate().filter(|(_, pin)| pin.bits.clone().any(differs));
        let value = |bit: usize| self.sides[0].value(original.output_bits[bit].0).get(lane);
        let outputs = outputs.map(|(at, pin)| (at, pin.bits.clone().map(value).collect())).collect();
        Difference { stimulus, is_mid_cycle, is_definite: self.lanes().1 >> lane & 1 == 1, outputs }
    }
}

impl CircuitPair<'_> {
    /// Returns the first definite difference on random inputs, or else the first in which the mutant is x.
    pub fn random_difference(&self) -> Option<Difference> {
        let (mut both, mut random, mut found) =
            (SideBySide::new(self), RandomInputs::new(self.original, &self.driving), None);
        for _ in 0..affordable_cycles(self.original, LONGEST_SEARCH) {
            random.apply_next(&mut both.sides[0]);
            both.finish_cycle(random.cycles.last()?, |both, is_mid_cycle| {
                let lanes = match (both.lanes(), &found) {
                    (_, Some(Difference { is_definite: true, .. })) => 0,
                    ((any, 0), None) => any,
                    ((_, definite), _) => definite,
                };
                if lanes != 0 {
                    let lane = lanes.trailing_zeros();
                    found = Some(both.difference(lane as usize, lane_of(&random.cycles, lane), is_mid_cycle));
                }
            });
            if found.as_ref().is_some_and(|found| found.is_definite) {
                break;
            }
        }
        found
    }

    /// Returns the first difference on each of up to 64 `stimuli`. Only a definite one counts if it `must_be`.
    pub fn differences(&self, stimuli: &[Stimulus], must_be: bool) -> Vec<Option<Difference>> {
        let (mut both, mut found) = (SideBySide::new(self), vec![None; stimuli.len()]);
        for (cycle, inputs) in side_by_side(stimuli, self.original.input_width()).enumerate() {
            both.sides[0].apply(&inputs);
            both.finish_cycle(&inputs, |both, is_mid_cycle| {
                let lanes = if must_be { both.lanes().1 } else { both.lanes().0 };
                for (lane, stimulus) in stimuli.iter().enumerate().filter(|(lane, _)| lanes >> lane & 1 == 1) {
                    if found[lane].is_none() && cycle < stimulus.len() {
                        found[lane] = Some(both.difference(lane, stimulus[..=cycle].to_vec(), is_mid_cycle));
                    }
                }
            });
        }
        found
    }

    /// Returns the ports of `instance` up to the `difference`, in cycles of 10 units whose clock edges come after 5.
    /// Where an output does not count, the original has `x`.
    pub fn waves(&self, instance: &str, difference: &Difference) -> Waves {
        let (mut both, original) = (SideBySide::new(self), self.original);
        both.sides.iter_mut().for_each(|side| side.is_plain = false);
        let pins = original.inputs.iter().chain(&original.outputs);
        let mut signals =
            Vec::from_iter(pins.map(|pin| Wave { name: pin.name.clone(), original: Vec::new(), mutant: Vec::new() }));
        let (mut times, mut is_wrong) = (Vec::new(), vec![false; signals.len()]);
        let digit = |bit: Option<bool>| bit.map_or('x', |bit| if bit { '1' } else { '0' });
        for (cycle, inputs) in
            side_by_side(std::slice::from_ref(&difference.stimulus), original.input_width()).enumerate()
        {
            let has_edge =
                !self.driving.clocks.is_empty() && (cycle + 1 < difference.stimulus.len() || difference.is_mid_cycle);
            for is_mid_cycle in [false].into_iter().chain(has_edge.then_some(true)) {
                both.sides.iter_mut().for_each(|side| if is_mid_cycle { side.pulse() } else { side.apply(&inputs) });
                times.push(10 * cycle as u64 + 5 * u64::from(is_mid_cycle));
                let input = |bit: usize| {
                    let value = inputs[bit] & 1 == 1;
                    digit(Some(self.driving.idle_level(bit).map_or(value, |idle| idle ^ (is_mid_cycle && value))))
                };
                let output = |side: usize, bit: usize| {
                    let (net, condition) = both.sides[side].circuit.output_bits[bit];
                    digit(
                        both.sides[side]
                            .value(net)
                            .get(0)
                            .filter(|_| both.sides[side].value(condition).get(0) == Some(true)),
                    )
                };
                let (input_waves, output_waves) = signals.split_at_mut(original.inputs.len());
                for (wave, pin) in input_waves.iter_mut().zip(&original.inputs) {
                    wave.original.push(pin.bits.clone().rev().map(input).collect());
                }
                for (wave, pin) in output_waves.iter_mut().zip(&original.outputs) {
                    wave.original.push(pin.bits.clone().rev().map(|bit| output(0, bit)).collect());
                    wave.mutant.push(pin.bits.clone().rev().map(|bit| output(1, bit)).collect());
                }
            }
            both.sides.iter_mut().for_each(Simulation::end_cycle);
        }
        difference.outputs.iter().for_each(|(at, _)| is_wrong[original.inputs.len() + at] = true);
        signals.iter_mut().zip(is_wrong).filter(|(_, is_wrong)| !is_wrong).for_each(|(wave, _)| wave.mutant.clear());
        let last = times.len().saturating_sub(1);
        Waves::at_times(instance, times, signals, last)
    }

    /// Solvers and dice toggle inputs needlessly. This leaves out cycles, and holds inputs still, wherever the
    /// difference still shows. It tries long stretches first.
    pub fn simplified(&self, mut best: Difference) -> Difference {
        let (pins, gates) = (&self.original.inputs, self.original.gates.len() + self.mutant.gates.len());
        let mut budget = SIMPLIFYING_BUDGET;
        let mut length = best.stimulus.len().next_power_of_two();
        while length > 0 {
            // An edit is the pin to hold, or none to leave cycles out, and the first cycle.
            let starts = (1..best.stimulus.len()).step_by(length).rev();
            let mut edits: Vec<_> =
                starts.flat_map(|start| pins.iter().map(Some).chain([None]).map(move |pin| (pin, start))).collect();
            let edited = |stimulus: &Stimulus, &(pin, start): &(Option<&super::circuit::Pin>, usize)| {
                let (mut changed, end) = (stimulus.clone(), (start + length).min(stimulus.len()));
                let before = stimulus.get(start - 1).filter(|_| start < end)?;
                match pin.map(|pin| pin.bits.clone()) {
                    Some(bits) => changed[start..end]
                        .iter_mut()
                        .for_each(|cycle| cycle[bits.clone()].copy_from_slice(&before[bits.clone()])),
                    None => _ = changed.drain(start..end),
                }
                (changed != *stimulus).then_some(changed)
            };
            while !edits.is_empty() {
                let Some(left) = budget.checked_sub(best.stimulus.len() * (gates + 64 * self.original.input_width()))
                else {
                    return best;
                };
                budget = left;
                // Each lane has one more edit than the lane before it, so the first that fails is the one to leave out.
                let (mut stimuli, mut taken) = (Vec::<Stimulus>::new(), Vec::new());
                for (at, edit) in edits.iter().enumerate() {
                    if stimuli.len() < 64
                        && let Some(changed) = edited(stimuli.last().unwrap_or(&best.stimulus), edit)
                    {
                        stimuli.push(changed);
                        taken.push(at);
                    }
                }
                let mut found = self.differences(&stimuli, best.is_definite);
                let kept = found.iter().rposition(Option::is_some);
                let next = kept.map_or(0, |lane| lane + 1);
                edits.drain(..taken.get(next).or(taken.last()).map_or(edits.len(), |at| at + 1));
                best = kept.and_then(|lane| found.swap_remove(lane)).unwrap_or(best);
            }
            length /= 2;
        }
        best
    }
}
