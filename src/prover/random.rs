//! Makes random inputs for 64 simulations. The same circuit always gets the same ones.

use super::circuit::{Circuit, Pin};
use super::simulation::{Driving, Simulation};

/// For this many cycles, an input keeps its chance of changing and its share of ones.
const PHASE_CYCLES: usize = 48;
const RESET_CYCLES: usize = 2;
/// Inputs that break an assumption are drawn again this often.
const REDRAWS: usize = 8;
/// One search may work out about this many gates.
const GATE_BUDGET: usize = 30_000_000;

/// Returns how many cycles of `circuit` are worth simulating, given that `most` would be enough.
pub fn affordable_cycles(circuit: &Circuit, most: usize) -> usize {
    let most = if circuit.registers.is_empty() { most.min(256) } else { most };
    (GATE_BUDGET / (circuit.gates.len() + 8 * circuit.input_width())).clamp(most.min(32), most)
}

pub struct RandomInputs<'c> {
    pins: &'c [Pin],
    driving: &'c Driving,
    random: fastrand::Rng,
    /// For each pin, these choose each lane's manner.
    manners: Vec<[u64; 5]>,
    /// These are the inputs so far.
    pub cycles: Vec<Vec<u64>>,
}

impl<'c> RandomInputs<'c> {
    pub fn new(circuit: &'c Circuit, driving: &'c Driving) -> Self {
        Self {
            pins: &circuit.inputs,
            driving,
            random: fastrand::Rng::with_seed(1),
            manners: Vec::new(),
            cycles: Vec::new(),
        }
    }

    /// Returns lanes of which each is set with a chance of one in two to the power of `rarity`.
    fn rare(&mut self, rarity: u32) -> u64 {
        (0..rarity).fold(!0, |lanes, _| lanes & self.random.u64(..))
    }

    /// Begins the next cycle of `simulation`, with inputs that are legal wherever some could be found.
    pub fn apply_next(&mut self, simulation: &mut Simulation<'_>) {
        if self.cycles.len().is_multiple_of(PHASE_CYCLES) {
            self.manners = (0..self.pins.len()).map(|_| [1, 1, 1, 1, 2].map(|rarity| self.rare(rarity))).collect();
        }
        let mut inputs = self.cycles.last().cloned().unwrap_or(vec![0; simulation.circuit.input_width()]);
        self.draw(&mut inputs, !0, self.cycles.is_empty());
        for _ in (0..REDRAWS).filter(|_| !simulation.circuit.assumptions.is_empty()) {
            let mut trial = simulation.clone();
            trial.apply(&inputs);
            match !trial.legal() {
                0 => break,
                illegal => self.draw(&mut inputs, illegal, true),
            }
        }
        simulation.apply(&inputs);
        self.cycles.push(inputs);
    }

    /// Gives some of the `inputs` new values in these `lanes`, or all of them if they `must_change`.
    fn draw(&mut self, inputs: &mut [u64], lanes: u64, must_change: bool) {
        for (at, pin) in self.pins.iter().enumerate() {
            let [is_slow, is_slower, is_biased, is_dense, is_small] = self.manners[at];
            let often = !is_slow & (!is_slower | self.rare(2)) | is_slow & self.rare(4) & (!is_slower | self.rare(2));
            let changes = lanes & if must_change { !0 } else { often };
            for (position, bit) in pin.bits.clone().enumerate() {
                let value = !is_biased & self.rare(1) | is_biased & (is_dense ^ self.rare(3));
                // The high bits of a small number are all alike.
                let value = if position > 3 { value & !is_small | is_small & is_biased & is_dense } else { value };
                inputs[bit] = inputs[bit] & !changes | value & changes;
            }
        }
        let (is_start, Driving { clocks, resets, .. }) = (self.cycles.len() < RESET_CYCLES, self.driving);
        for &(bit, _) in clocks {
            inputs[bit] = if is_start || clocks.len() == 1 { !0 } else { !self.rare(2) };
        }
        for &(bit, level) in resets {
            // Half of the lanes are never reset again, and so can count far.
            let active = if is_start { !0 } else { self.rare(6) & 0xaaaa_aaaa_aaaa_aaaa };
            inputs[bit] = if level { active } else { !active };
        }
    }
}
