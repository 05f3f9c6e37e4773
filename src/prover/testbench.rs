//! Turns the inputs that tell two circuits apart into a small testbench.

use std::fmt::Write;

use super::circuit::{Circuit, Pin};
use super::difference::Difference;
use super::miter::CircuitPair;
use super::simulation::Driving;
use crate::verilog::formal::Wiring;

/// Writes a Verilog literal of `bits`, which come lowest first.
fn literal(bits: impl Iterator<Item = bool>) -> String {
    let digits: Vec<_> = bits.map(|bit| if bit { '1' } else { '0' }).collect();
    let binary: String = digits.iter().rev().collect();
    if digits.len() < 4 {
        format!("{}'b{binary}", digits.len())
    } else {
        format!("{}'h{}", digits.len(), crate::mutant::hexadecimal(&binary))
    }
}

/// Returns each clock of `circuit`, with its idle level.
pub(super) fn clocks<'c>(circuit: &'c Circuit, driving: &Driving) -> Vec<(&'c Pin, bool)> {
    circuit.inputs.iter().filter_map(|pin| Some((pin, driving.idle_level(pin.bits.start)?))).collect()
}

/// Writes the start of the testbench `name`, up to and including the instance under test.
pub(super) fn preamble(name: &str, circuit: &Circuit, wiring: &Wiring, driving: &Driving) -> String {
    let mut declarations = circuit.declarations.clone();
    // A clock that starts as x would have an edge when it is first set.
    for (Pin { name, .. }, idle) in clocks(circuit, driving) {
        declarations = declarations.replace(&format!(" reg {name};"), &format!(" reg {name} = {};", u8::from(idle)));
    }
    format!("module {name};\n{declarations}\n{}\n", wiring.connected)
}

/// Writes the testbench `name`, which passes the original and fails the mutant. It begins with the comment `heading`.
pub fn write(name: &str, heading: &str, pair: &CircuitPair<'_>, wiring: &Wiring, difference: &Difference) -> String {
    let (circuit, stimulus) = (pair.original, &difference.stimulus);
    let clocks = clocks(circuit, &pair.driving);
    let edges = |cycle: &[bool], is_back: bool| {
        let pulsing = clocks.iter().filter(|(pin, _)| cycle[pin.bits.start]);
        pulsing.map(|(pin, idle)| format!(" {} = {};", pin.name, u8::from(*idle == is_back))).collect::<String>()
    };
    let pulse = |cycle: &[bool]| format!("#4;{} #5;{} #1;", edges(cycle, false), edges(cycle, true));
    let (mut text, all) =
        (String::from_iter(heading.lines().map(|line| format!("// {line}\n"))), vec![true; circuit.input_width()]);
    text += &preamble(name, circuit, wiring, &pair.driving);
    if !clocks.is_empty() {
        let _ = writeln!(text, "  task next_cycle;\n    begin\n      {}\n    end\n  endtask\n", pulse(&all));
    }
    text += "  initial begin\n";
    let (last, mut done) = (stimulus.len() - 1, 0);
    for alike in stimulus.chunk_by(|earlier, later| earlier == later) {
        for Pin { name, bits } in circuit.inputs.iter().filter(|pin| pair.driving.idle_level(pin.bits.start).is_none())
        {
            if done == 0 || stimulus[done - 1][bits.clone()] != alike[0][bits.clone()] {
                let _ = writeln!(text, "    {name} = {};", literal(alike[0][bits.clone()].iter().copied()));
            }
        }
        let step = match pulse(&alike[0]) {
            _ if clocks.is_empty() => "#10;".to_owned(),
            own if own == pulse(&all) => "next_cycle;".to_owned(),
            own => format!("begin {own} end"),
        };
        match alike.len().min(last - done) {
            0 => {}
            1 => _ = writeln!(text, "    {step}"),
            count => _ = writeln!(text, "    repeat ({count}) {step}"),
        }
        done += alike.len();
    }
    let middle = difference.is_mid_cycle.then(|| format!("{} #4;", edges(&stimulus[last], false)));
    let _ = writeln!(text, "    #4;{}", middle.unwrap_or_default());
    for (at, bits) in &difference.outputs {
        let (output, expected) = (&circuit.outputs[*at].name, literal(bits.iter().map(|bit| *bit == Some(true))));
        let seen = if bits.contains(&None) {
            format!("({output} & {})", literal(bits.iter().map(Option::is_some)))
        } else {
            output.clone()
        };
        let shown = output.replace(['\\', '"', '%'], "");
        let _ = writeln!(
            text,
            "    if ({seen} !== {expected}) $display(\"FAIL: {shown} is %h, expected {expected}\", {output});\n    else"
        );
    }
    text.trim_end().to_owned() + " $display(\"PASS\");\n    $finish;\n  end\nendmodule\n"
}
