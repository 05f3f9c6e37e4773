//! Writes the prover's test as a small Verilog testbench.

use std::fmt::Write;

use super::script::{Action, Clock, Script, binary, clocks};
use crate::prover::circuit::{Circuit, Pin};
use crate::prover::miter::CircuitPair;
use crate::prover::simulation::Driving;
use crate::verilog::formal::Wiring;

/// Writes a Verilog literal of `bits`, which come lowest first.
fn literal(bits: impl DoubleEndedIterator<Item = bool>) -> String {
    match binary(bits) {
        digits if digits.len() < 4 => format!("{}'b{digits}", digits.len()),
        digits => format!("{}'h{}", digits.len(), crate::mutant::hexadecimal(&digits)),
    }
}

/// Writes the start of the testbench `name`, up to and including the instance under test.
pub fn preamble(name: &str, circuit: &Circuit, wiring: &Wiring, driving: &Driving) -> String {
    let mut declarations = circuit.declarations.clone();
    // A clock that starts as x would have an edge when it is first set.
    for (Pin { name, .. }, idle) in clocks(circuit, driving) {
        declarations = declarations.replace(&format!(" reg {name};"), &format!(" reg {name} = {};", u8::from(idle)));
    }
    format!("module {name};\n{declarations}\n{}\n", wiring.connected)
}

/// Writes the testbench `name`, which follows the `script` for the original of `pair`. It begins with the comment `heading`.
pub fn write(name: &str, heading: &str, pair: &CircuitPair<'_>, wiring: &Wiring, script: &Script<'_>) -> String {
    let edges = |clocks: &[Clock<'_>], is_back: bool| {
        String::from_iter(clocks.iter().map(|(pin, idle)| format!(" {} = {};", pin.name, u8::from(*idle == is_back))))
    };
    let pulse = |clocks: &[Clock<'_>]| format!("#4;{} #5;{} #1;", edges(clocks, false), edges(clocks, true));
    let mut text = String::from_iter(heading.lines().map(|line| format!("// {line}\n")));
    text += &preamble(name, pair.original, wiring, &pair.driving);
    if !script.clocks.is_empty() {
        let _ = writeln!(text, "  task next_cycle;\n    begin\n      {}\n    end\n  endtask\n", pulse(&script.clocks));
    }
    text += "  initial begin\n";
    for action in &script.actions {
        let _ = match action {
            Action::Set(pin, bits) => writeln!(text, "    {} = {};", pin.name, literal(bits.iter().copied())),
            Action::Cycles(count, pulsing) => {
                let cycle = match pulsing.len() {
                    _ if script.clocks.is_empty() => "#10;".to_owned(),
                    all if all == script.clocks.len() => "next_cycle;".to_owned(),
                    _ => format!("begin {} end", pulse(pulsing)),
                };
                writeln!(text, "    {}{cycle}", if *count > 1 { format!("repeat ({count}) ") } else { String::new() })
            }
        };
    }
    let middle = script.last_edges.as_ref().map(|clocks| format!("{} #4;", edges(clocks, false)));
    let _ = writeln!(text, "    #4;{}", middle.unwrap_or_default());
    for (Pin { name: output, .. }, bits) in &script.checks {
        let expected = literal(bits.iter().map(|bit| *bit == Some(true)));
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
