//! Makes random inputs on which a simulator has to agree with the gates. Yosys silently misreads some legal code, and
//! a proof holds only for what Yosys has read.

use std::collections::HashSet;
use std::fmt::Write;

use super::circuit::Circuit;
use super::miter::{Stimulus, bit_names};
use super::testbench::{self, TestbenchSpec};

const CYCLES: usize = 1000;
/// For this many cycles, an input keeps its chance of changing and its share of ones.
const PHASE_CYCLES: usize = 25;
const OUTPUT_PREFIX: &str = "bitmoth sees ";

/// For each cycle, every bit of every output; `None` is x.
pub type Outputs = Vec<Vec<Option<bool>>>;

pub struct Rehearsal<'c> {
    circuit: &'c Circuit,
    stimulus: Stimulus,
}

/// Whether `other` has the opposite of a bit of `known`. With `strictly`, an x in place of a known bit counts too.
/// The first cycle does not count, since simulators differ on whether a reset has an edge at the start.
pub fn disagree(known: &Outputs, other: &Outputs, strictly: bool) -> bool {
    let mut bits = known.iter().skip(1).flatten().zip(other.iter().skip(1).flatten());
    bits.any(|(known, other)| known.is_some() && known != other && (strictly || other.is_some()))
}

impl<'c> Rehearsal<'c> {
    /// Makes the same inputs on every call. The `resets` are active at the start, and now and then.
    pub fn of(circuit: &'c Circuit, resets: &[(String, bool)]) -> Self {
        let (mut random, mut stimulus) = (fastrand::Rng::with_seed(1), vec![HashSet::new(); CYCLES]);
        for (input, &width) in circuit.data_inputs() {
            let reset = resets.iter().find(|(name, _)| name == input && width == 1);
            let (mut value, mut ones, mut changes) = (vec![false; width], 0.0, 0.0);
            for (at, cycle) in stimulus.iter_mut().enumerate() {
                if at % PHASE_CYCLES == 0 {
                    (ones, changes) = ([0.1, 0.5, 0.5, 0.9][random.usize(..4)], [0.2, 1.0][random.usize(..2)]);
                }
                match reset {
                    Some((_, level)) => value.fill((at < 4 || random.usize(..100) == 0) == *level),
                    None if random.f32() < changes => value.fill_with(|| random.f32() < ones),
                    None => {}
                }
                cycle.extend((0..width).filter(|&bit| value[bit]).map(|bit| format!("{input}[{bit}]")));
            }
        }
        if let Some((clock, false)) = &circuit.clock {
            stimulus.iter_mut().for_each(|cycle| _ = cycle.insert(format!("{clock}[0]")));
        }
        Self { circuit, stimulus }
    }

    /// Returns the outputs of the gates. Registers without an initial value start at `unset`.
    pub fn expected(&self, unset: Option<bool>) -> Outputs {
        testbench::outputs(self.circuit, &self.stimulus, unset).map(|outputs| outputs.concat()).collect()
    }

    /// Returns a testbench that prints the outputs in each cycle. It waits long, to outlast the design's own delays.
    pub fn testbench(&self, subject: &TestbenchSpec<'_>) -> String {
        let (circuit, mut text) = (self.circuit, testbench::preamble(self.circuit, subject));
        let inputs: Vec<_> = circuit.data_inputs().collect();
        let bits: Vec<_> = inputs.iter().flat_map(|&(input, &width)| bit_names(input, width)).collect();
        let _ = writeln!(text, "  reg [{}:0] _bitmoth_inputs [0:{CYCLES}];", bits.len().saturating_sub(1));
        text += "  integer _bitmoth_cycle;\n  initial begin\n";
        let (mut apply, mut tick) = (String::new(), String::new());
        if !inputs.is_empty() {
            for (at, cycle) in self.stimulus.iter().enumerate() {
                let value = testbench::literal(bits.iter().map(|bit| cycle.contains(bit)));
                let _ = writeln!(text, "    _bitmoth_inputs[{at}] = {value};");
            }
            let names: Vec<_> = inputs.iter().rev().map(|(input, _)| input.as_str()).collect();
            apply = format!("{{{}}} = _bitmoth_inputs[_bitmoth_cycle]", names.join(", "));
        }
        if let Some((clock, rises)) = &circuit.clock {
            let _ = writeln!(text, "    {clock} = {};", u8::from(!rises));
            tick = format!("repeat (2) #1000 {clock} = !{clock};");
        }
        let writes: String = circuit.outputs.keys().map(|output| format!("$write(\"%b \", {output}); ")).collect();
        text + &format!(
            "    for (_bitmoth_cycle = 0; _bitmoth_cycle < {CYCLES}; _bitmoth_cycle = _bitmoth_cycle + 1) begin\n      \
             #1000 {apply};\n      #1000 $write(\"{OUTPUT_PREFIX}\"); {writes}$display;\n      {tick}\n    end\n    $finish;\n  end\nendmodule\n"
        )
    }

    /// Parses what the testbench has printed. Returns `None` unless the testbench has run to its end.
    pub fn seen(printed: &str) -> Option<Outputs> {
        let bits = |line: &str| {
            let digits = line.split_whitespace().flat_map(|value| value.chars().rev());
            digits.map(|digit| digit.to_digit(2).map(|bit| bit == 1)).collect()
        };
        let cycles: Outputs = printed.lines().filter_map(|line| line.strip_prefix(OUTPUT_PREFIX)).map(bits).collect();
        (cycles.len() == CYCLES).then_some(cycles)
    }
}
