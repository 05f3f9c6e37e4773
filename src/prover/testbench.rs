//! Turns the inputs that tell two circuits apart into a small testbench in plain Verilog.

use std::fmt::Write;

use super::circuit::Circuit;
use super::miter::{CircuitPair, Stimulus, bit_names};
use crate::verilog::formal::X_WIRE_PREFIX;

/// What a testbench is called, and which module it tests.
pub struct TestbenchSpec<'s> {
    /// The name of the testbench's own module.
    pub name: &'s str,
    pub module: &'s str,
    pub parameters: &'s [(String, String)],
    /// The comment at the top of the testbench.
    pub heading: &'s str,
    /// What a register holds before its first value: `None` for x.
    pub unset: Option<bool>,
}

/// Simulates `circuit`, and returns for each cycle the bits of each output.
pub(super) fn outputs(
    circuit: &Circuit,
    stimulus: &Stimulus,
    unset: Option<bool>,
) -> impl Iterator<Item = Vec<Vec<Option<bool>>>> {
    let mut state: Vec<_> = circuit.registers.iter().map(|register| register.initial.or(unset)).collect();
    stimulus.iter().map(move |cycle| {
        let values = circuit.evaluate(|bit| (!bit.contains(X_WIRE_PREFIX)).then(|| cycle.contains(bit)), &state);
        state = circuit.registers.iter().map(|register| values[register.next]).collect();
        circuit.outputs.values().map(|nets| nets.iter().map(|&net| values[net]).collect()).collect()
    })
}

/// Returns the position and the original's value of each output that differs in the last cycle.
/// A bit that is x in the original does not count.
fn differing_outputs(
    pair: &CircuitPair<'_>,
    stimulus: &Stimulus,
    unset: Option<bool>,
) -> Vec<(usize, Vec<Option<bool>>)> {
    let last = |circuit| outputs(circuit, stimulus, unset).last().unwrap_or_default();
    let sides = last(pair.original).into_iter().zip(last(pair.mutant)).enumerate();
    sides
        .filter(|(_, (ours, theirs))| ours.iter().zip(theirs).any(|(ours, theirs)| ours.is_some() && ours != theirs))
        .map(|(at, (ours, _))| (at, ours))
        .collect()
}

/// Writes a Verilog literal of `bits`, which come lowest first.
pub(super) fn literal(bits: impl Iterator<Item = bool>) -> String {
    let digits: Vec<_> = bits.map(|bit| if bit { '1' } else { '0' }).collect();
    let binary: String = digits.iter().rev().collect();
    if digits.len() < 4 {
        format!("{}'b{binary}", digits.len())
    } else {
        format!("{}'h{}", digits.len(), crate::mutant::hexadecimal(&binary))
    }
}

/// The solver toggles inputs needlessly. This holds each input at its last value wherever the difference still shows.
fn simplified(pair: &CircuitPair<'_>, mut stimulus: Stimulus, unset: Option<bool>) -> Stimulus {
    const MAX_GATE_EVALUATIONS: usize = 100_000_000;
    let tries = MAX_GATE_EVALUATIONS / (stimulus.len() * (pair.original.gates.len() + pair.mutant.gates.len())).max(1);
    let changes = (1..stimulus.len()).flat_map(|cycle| pair.original.inputs.keys().map(move |name| (cycle, name)));
    for (cycle, name) in changes.take(tries) {
        let is_its = |bit: &&String| bit.rsplit_once('[').is_some_and(|(input, _)| input == name);
        let others = stimulus[cycle].iter().filter(|bit| !is_its(bit));
        let held = others.chain(stimulus[cycle - 1].iter().filter(is_its)).cloned().collect();
        let before = std::mem::replace(&mut stimulus[cycle], held);
        if before != stimulus[cycle] && differing_outputs(pair, &stimulus, unset).is_empty() {
            stimulus[cycle] = before;
        }
    }
    stimulus
}

/// Writes the start of a testbench, up to and including the instance under test.
pub(super) fn preamble(circuit: &Circuit, subject: &TestbenchSpec<'_>) -> String {
    let TestbenchSpec { name, module, parameters, heading, .. } = *subject;
    let range = |width: usize| if width > 1 { format!("[{}:0] ", width - 1) } else { String::new() };

    let mut text: String = heading.lines().map(|line| format!("// {line}\n")).collect();
    let _ = writeln!(text, "module {name};");
    circuit.inputs.iter().for_each(|(input, &width)| _ = writeln!(text, "  reg {}{input};", range(width)));
    circuit.outputs.iter().for_each(|(output, nets)| _ = writeln!(text, "  wire {}{output};", range(nets.len())));
    let listed = |items: Vec<String>| format!("(\n    {}\n  )", items.join(",\n    "));
    let given = if parameters.is_empty() {
        String::new()
    } else {
        format!("#{} ", listed(parameters.iter().map(|(name, value)| format!(".{name}({value})")).collect()))
    };
    let ports =
        listed(circuit.inputs.keys().chain(circuit.outputs.keys()).map(|port| format!(".{port}({port})")).collect());
    let _ = writeln!(text, "\n  {module} {given}under_test {ports};\n");
    text
}

/// Writes a testbench that passes the original and fails the mutant. Returns `None` if an x would hide the difference.
pub fn write(pair: &CircuitPair<'_>, stimulus: Stimulus, subject: &TestbenchSpec<'_>) -> Option<String> {
    let unset = subject.unset;
    let (circuit, stimulus) = (pair.original, simplified(pair, stimulus, unset));
    let checks = Some(differing_outputs(pair, &stimulus, unset)).filter(|checks| !checks.is_empty())?;
    let clock = circuit.clock.as_ref().or(pair.mutant.clock.as_ref());
    let mut text = preamble(circuit, subject);
    if let Some((clock, rises)) = clock {
        let (active, idle) = (u8::from(*rises), u8::from(!rises));
        let edges = format!("      #5 {clock} = {active};\n      #5 {clock} = {idle};");
        let _ = writeln!(text, "  task next_cycle;\n    begin\n{edges}\n    end\n  endtask\n");
    }
    let _ = writeln!(text, "  initial begin");
    if let Some((clock, rises)) = clock {
        let _ = writeln!(text, "    {clock} = {};", u8::from(!rises));
    }
    for at in 0..stimulus.len() {
        for (input, &width) in circuit.inputs.iter().filter(|(input, _)| clock.is_none_or(|(clock, _)| clock != *input))
        {
            let value = |cycle: usize| literal(bit_names(input, width).map(|bit| stimulus[cycle].contains(&bit)));
            if at == 0 || value(at) != value(at - 1) {
                let _ = writeln!(text, "    {input} = {};", value(at));
            }
        }
        text += if at + 1 < stimulus.len() && clock.is_some() { "    next_cycle;\n" } else { "    #4;\n" };
    }
    for (at, bits) in checks {
        let (output, expected) = (circuit.outputs.keys().nth(at)?, literal(bits.iter().map(|bit| *bit == Some(true))));
        let seen = if bits.contains(&None) {
            format!("({output} & {})", literal(bits.iter().map(Option::is_some)))
        } else {
            output.clone()
        };
        let _ = writeln!(
            text,
            "    if ({seen} !== {expected}) $display(\"FAIL: {output} is %h, expected {expected}\", {output});\n    else"
        );
    }
    Some(text.trim_end().to_owned() + " $display(\"PASS\");\n    $finish;\n  end\nendmodule\n")
}
