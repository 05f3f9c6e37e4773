//! Makes the inputs on which a simulator has to agree with the gates before a proof counts.
//!
//! A proof holds only for what Yosys has read. Random inputs miss rare states, so the solver finds inputs that reach
//! the markers which they leave out.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::time::Instant;

use anyhow::Result;
use tokio::task::block_in_place;

use super::aig::FALSE;
use super::circuit::{Circuit, Pin};
use super::encoding::{Encoder, Purpose};
use super::random::{RandomInputs, affordable_cycles};
use super::simulation::{Driving, Simulation, Stimulus, lane_of, side_by_side};
use super::solver::{self, Answer, Method};
use super::{Prover, testbench};
use crate::verilog::formal::Wiring;

const RANDOM_CYCLES: usize = 256;
/// This many random stimuli are rehearsed, besides those that reach a marker which no other does.
const RANDOM_STIMULI: u32 = 4;
/// A stimulus goes on for this many cycles after it has reached a marker, so that the effect can come out.
const TAIL_CYCLES: usize = 32;
/// Of the random variations of the solver's stimulus that reach its marker too, this many are rehearsed.
const VARIATIONS: usize = 16;
const OUTPUT_PREFIX: &str = "bitmoth sees ";
const END: &str = "bitmoth is done";
/// The testbench reads one stimulus from a file of this name.
pub const STIMULUS_FILE: &str = "bitmoth_stimulus";
pub const NAME: &str = "bitmoth_rehearsal";

/// For each stimulus and each cycle, every bit of every output; `None` is x.
pub type Outputs = Vec<Vec<Vec<Option<bool>>>>;

#[derive(Debug, Clone)]
pub struct Rehearsal {
    driving: Driving,
    pub stimuli: Vec<Stimulus>,
    /// Some stimulus reaches each of these markers.
    pub reached: BTreeSet<usize>,
    /// The model never reaches these.
    pub unreachable: BTreeSet<usize>,
}

impl Rehearsal {
    /// Starts with random stimuli. The `marked` circuit is the original with its markers.
    pub fn random(marked: &Circuit, driving: Driving) -> Self {
        let zeroed = Driving { unset: Some(false), ..driving.clone() };
        let mut random = RandomInputs::new(marked, &zeroed);
        let (mut simulation, mut hits) = (Simulation::new(marked, &zeroed), vec![0u64; marked.markers.len()]);
        for _ in 0..affordable_cycles(marked, RANDOM_CYCLES) {
            random.apply_next(&mut simulation);
            finish_cycle(&mut simulation, &mut hits);
        }
        let mut lanes = (1u64 << RANDOM_STIMULI) - 1;
        while let Some(best) = (0..64)
            .map(|lane| (hits.iter().filter(|&&hit| hit & lanes == 0 && hit >> lane & 1 == 1).count(), lane))
            .max()
            .filter(|best| best.0 > 0)
        {
            lanes |= 1 << best.1;
        }
        let stimuli = (0..64).filter(|lane| lanes >> lane & 1 == 1).map(|lane| lane_of(&random.cycles, lane)).collect();
        let reached =
            marked.markers.keys().zip(&hits).filter(|(_, hit)| **hit != 0).map(|(number, _)| *number).collect();
        Self { driving, stimuli, reached, unreachable: BTreeSet::new() }
    }

    /// Has the solver look for stimuli that reach these `markers`, for as long as one search may take.
    pub async fn reach(&mut self, prover: &Prover<'_>, marked: &Circuit, markers: &[usize]) -> Result<()> {
        let (zeroed, started) = (Driving { unset: Some(false), ..self.driving.clone() }, Instant::now());
        loop {
            let is_open = |number: &&usize| {
                marked.has_marker(**number) && !self.reached.contains(number) && !self.unreachable.contains(number)
            };
            let open: Vec<_> = markers.iter().filter(is_open).copied().collect();
            let Some(left) = prover.limit.checked_sub(started.elapsed()).filter(|_| !open.is_empty()) else {
                return Ok(());
            };
            let question = block_in_place(|| {
                let mut encoder = Encoder::new(&[marked], &zeroed, Purpose::Search);
                let nets = encoder.add(marked, |_| true, |_| false).nets;
                let any =
                    open.iter().fold(FALSE, |any, number| encoder.aig.or(any, nets[marked.markers[number]].value));
                encoder.question(any)
            });
            let mut answer = solver::ask(&question, Method::Bounded(32), left / 3, prover.cancel).await?;
            if matches!(answer, Answer::Undecided) {
                answer = solver::ask(&question, Method::Unbounded, left * 2 / 3, prover.cancel).await?;
            }
            match answer {
                Answer::Never => self.unreachable.extend(open),
                Answer::Sometimes(Some(stimulus)) => {
                    if !block_in_place(|| self.add(marked, &zeroed, &stimulus, &open)) {
                        return Ok(());
                    }
                }
                _ => return Ok(()),
            }
        }
    }

    /// Adds `stimulus` and some variations of it, if they reach one of the `open` markers. Returns whether they do.
    fn add(&mut self, marked: &Circuit, zeroed: &Driving, stimulus: &Stimulus, open: &[usize]) -> bool {
        let mut random = fastrand::Rng::with_seed(1);
        let is_data = |pin: &&Pin| zeroed.clocks.iter().chain(&zeroed.resets).all(|(bit, _)| *bit != pin.bits.start);
        let data: Vec<_> = marked.inputs.iter().filter(is_data).collect();
        let mut variation = |lane: usize| {
            let mut varied = stimulus.clone();
            let mut last = stimulus[stimulus.len() - 1].clone();
            zeroed.resets.iter().for_each(|&(bit, level)| last[bit] = !level);
            zeroed.clocks.iter().for_each(|&(bit, _)| last[bit] = true);
            varied.resize(stimulus.len() + TAIL_CYCLES, last);
            // Each lane leaves some pins as the solver has them, and throws dice for the others from some cycle on.
            for pin in &data {
                let first = if lane == 0 {
                    stimulus.len()
                } else {
                    // What the marked code works on mostly comes in the cycle that reaches it. An old Yosys shows
                    // that one cycle late.
                    let last = stimulus.len().saturating_sub(random.usize(1..=2));
                    [0, last, last, last, stimulus.len(), varied.len()][random.usize(..6)]
                };
                varied[first..]
                    .iter_mut()
                    .flat_map(|cycle| &mut cycle[pin.bits.clone()])
                    .for_each(|bit| *bit = random.bool());
            }
            varied
        };
        let variations: Vec<_> = (0..64).map(&mut variation).collect();
        let (mut simulation, mut hits) = (Simulation::new(marked, zeroed), vec![0u64; marked.markers.len()]);
        for inputs in side_by_side(&variations, marked.input_width()) {
            simulation.apply(&inputs);
            finish_cycle(&mut simulation, &mut hits);
        }
        let hits = || marked.markers.keys().zip(hits.iter().copied());
        let useful = hits().filter(|(number, _)| open.contains(number)).fold(0, |lanes, (_, hit)| lanes | hit);
        for lane in (0..64).filter(|lane| useful >> lane & 1 == 1).take(VARIATIONS + 1) {
            self.reached.extend(hits().filter(|(_, hit)| hit >> lane & 1 == 1).map(|(number, _)| *number));
            self.stimuli.push(variations[lane].clone());
        }
        useful != 0
    }

    /// Returns the outputs of the gates, and for each of their bits whether it counts.
    pub fn expected(&self, circuit: &Circuit) -> (Outputs, Vec<Vec<Vec<bool>>>) {
        let (mut outputs, mut counts) = (Outputs::new(), Vec::new());
        for stimuli in self.stimuli.chunks(64) {
            let (mut simulation, mut legal, first) = (Simulation::new(circuit, &self.driving), !0, outputs.len());
            outputs.resize(first + stimuli.len(), Vec::new());
            counts.resize(first + stimuli.len(), Vec::new());
            for (cycle, inputs) in side_by_side(stimuli, circuit.input_width()).enumerate() {
                simulation.apply(&inputs);
                legal &= simulation.legal();
                for lane in (0..stimuli.len()).filter(|&lane| cycle < stimuli[lane].len()) {
                    let bits = circuit.output_bits.iter().map(|&(net, condition)| {
                        (simulation.value(net).get(lane), (legal & simulation.value(condition).ones) >> lane & 1 == 1)
                    });
                    let (values, counted) = bits.unzip();
                    outputs[first + lane].push(values);
                    counts[first + lane].push(counted);
                }
                finish_cycle(&mut simulation, &mut []);
            }
        }
        (outputs, counts)
    }

    /// Returns the text of the file for each stimulus.
    pub fn files(&self, circuit: &Circuit) -> impl Iterator<Item = String> {
        let word = |cycle: &[bool], pin: &Pin| {
            cycle[pin.bits.clone()].iter().rev().map(|&bit| if bit { '1' } else { '0' }).collect::<String>()
        };
        let line =
            move |cycle: &Vec<bool>| circuit.inputs.iter().map(|pin| word(cycle, pin) + " ").collect::<String>() + "\n";
        self.stimuli
            .iter()
            .map(move |stimulus| format!("{}\n{}", stimulus.len(), stimulus.iter().map(line).collect::<String>()))
    }

    /// Returns a testbench that prints the outputs in each cycle. It waits long, to outlast the design's own delays.
    pub fn testbench(&self, circuit: &Circuit, wiring: &Wiring) -> String {
        let mut text = testbench::preamble(NAME, circuit, wiring, &self.driving);
        let (mut apply, mut pulse, mut rest) = (String::new(), String::new(), String::new());
        for (at, Pin { name, bits }) in circuit.inputs.iter().enumerate() {
            let _ = writeln!(text, "  reg [{}:0] _bitmoth_{at};", bits.len() - 1);
            let _ = write!(apply, "_bitmoth_read = $fscanf(_bitmoth_file, \"%b\", _bitmoth_{at}); ");
            let _ = match self.driving.idle_level(bits.start).map(u8::from) {
                Some(idle) => {
                    write!(pulse, "{name} = _bitmoth_{at} ^ 1'b{idle}; ").and(write!(rest, "{name} = {idle}; "))
                }
                None => write!(apply, "if (_bitmoth_read == 1) {name} = _bitmoth_{at};\n      "),
            };
        }
        let writes: String = circuit.outputs.iter().map(|pin| format!("$write(\"%b \", {{{}}}); ", pin.name)).collect();
        text + &format!(
            "  integer _bitmoth_file, _bitmoth_read, _bitmoth_cycles;\n  initial begin\n    \
             _bitmoth_file = $fopen(\"{STIMULUS_FILE}\", \"r\");\n    \
             if ($fscanf(_bitmoth_file, \"%d\", _bitmoth_cycles) == 1) repeat (_bitmoth_cycles) begin\n      \
             #100000; {apply}#100000 $write(\"{OUTPUT_PREFIX}\"); {writes}$display;\n      {pulse}#100000; {rest}\n    end\n    \
             $display(\"{END}\");\n    $finish;\n  end\nendmodule\n"
        )
    }

    /// Parses what the testbench has printed for all stimuli in turn. Returns `None` unless each has run to its end.
    pub fn seen(&self, printed: &str) -> Option<Outputs> {
        let bits = |line: &str| {
            let digits = line.split_whitespace().flat_map(|value| value.chars().rev());
            digits.map(|digit| digit.to_digit(2).map(|bit| bit == 1)).collect()
        };
        let run =
            |text: &str| Vec::from_iter(text.lines().filter_map(|line| line.strip_prefix(OUTPUT_PREFIX)).map(bits));
        let runs: Outputs = printed.split(END).take(self.stimuli.len()).map(run).collect();
        runs.iter().map(Vec::len).eq(self.stimuli.iter().map(Vec::len)).then_some(runs)
    }
}

/// Takes the `simulation` through the rest of its cycle, and notes for each marker the lanes that have reached it.
fn finish_cycle(simulation: &mut Simulation<'_>, hits: &mut [u64]) {
    for (hit, &net) in hits.iter_mut().zip(simulation.circuit.markers.values()) {
        *hit |= simulation.value(net).ones;
    }
    simulation.pulse();
    simulation.end_cycle();
}

/// Returns the first output of `circuit` with a bit in which the `known` and the `other` outputs `disagree`. That is
/// given a position among the stimuli, cycles and bits, and both values. The first cycle does not count, since
/// simulators differ on what runs at the start.
pub fn first_disagreement<'c>(
    circuit: &'c Circuit,
    [known, other]: [&Outputs; 2],
    disagree: impl Fn([usize; 3], bool, Option<bool>) -> bool,
) -> Option<&'c str> {
    for (run, (known, other)) in known.iter().zip(other).enumerate() {
        for (cycle, (known, other)) in known.iter().zip(other).enumerate().skip(1) {
            let differs =
                |bit: usize| {
                    known.get(bit).copied().flatten().is_some_and(|value| {
                        known.len() != other.len() || disagree([run, cycle, bit], value, other[bit])
                    })
                };
            if let Some(pin) = circuit.outputs.iter().find(|pin| pin.bits.clone().any(differs)) {
                return Some(&pin.name);
            }
        }
    }
    None
}
