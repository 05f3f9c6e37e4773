//! Writes a task's reference anew as gates. An output that the task leaves free has the opposite value there, so a
//! test that leans on more than the description fails it.

use std::fmt::Write;

use anyhow::Result;

use crate::play::{Task, ToolRunner};
use crate::prover::{Circuit, Gate, LOW};

fn net(number: usize) -> String {
    format!("bitmoth_net{number}")
}

fn body(circuit: &Circuit) -> String {
    let inputs = Vec::from_iter(circuit.inputs.iter().rev().map(|pin| pin.name.as_str())).join(", ");
    let mut text = format!("wire [{}:0] bitmoth_inputs = {{1'b0, {inputs}}};\n", circuit.input_width());
    for (at, register) in circuit.registers.iter().enumerate() {
        let start = register.initial.map(|value| format!(" = {}", u8::from(value)));
        let _ = writeln!(text, "reg bitmoth_register{at}{};", start.unwrap_or_default());
    }
    for (at, gate) in circuit.gates.iter().enumerate() {
        let value = match *gate {
            Gate::Constant(true) => "1'b1".to_owned(),
            Gate::Constant(false) | Gate::Undriven(_) | Gate::Overridden(_) | Gate::Unknown(_) => "1'b0".to_owned(),
            Gate::Input(bit) => format!("bitmoth_inputs[{bit}]"),
            Gate::Stored(register) => format!("bitmoth_register{register}"),
            Gate::Not(a) => format!("!{}", net(a)),
            Gate::And(a, b) => format!("{} & {}", net(a), net(b)),
            Gate::Or(a, b) => format!("{} | {}", net(a), net(b)),
            Gate::Xor(a, b) => format!("{} ^ {}", net(a), net(b)),
            Gate::Mux(select, low, high) => format!("{} ? {} : {}", net(select), net(high), net(low)),
        };
        let _ = writeln!(text, "wire {} = {value};", net(at));
    }
    for (at, register) in circuit.registers.iter().enumerate() {
        let reset = net(register.bypass);
        let edges = if register.bypass == LOW { String::new() } else { format!(" or posedge {reset}") };
        let value = match circuit.gates[register.output] {
            Gate::Mux(select, _, start) if select == register.bypass => {
                format!("{reset} ? {} : {}", net(start), net(register.next))
            }
            _ => net(register.next),
        };
        let _ = writeln!(
            text,
            "always @(posedge {}{edges}) bitmoth_register{at} <= {value};",
            net(register.clock.unwrap_or(LOW))
        );
    }
    for pin in &circuit.outputs {
        let bits = circuit.output_bits[pin.bits.clone()]
            .iter()
            .rev()
            .map(|&(value, counts)| format!("{} ^ !{}", net(value), net(counts)));
        let _ = writeln!(text, "assign {} = {{{}}};", pin.name, Vec::from_iter(bits).join(", "));
    }
    text
}

/// Returns `None` if the prover cannot read the reference, or if it has latches or clocks of its own making.
pub async fn of(runner: &ToolRunner, task: &Task) -> Result<Option<String>> {
    let model = runner.reference_model(task).await?;
    let plain =
        (*model).as_ref().filter(|model| model.driving().is_plain(&model.circuit) && !model.circuit.inputs.is_empty());
    Ok(plain
        .zip(task.boundary())
        .map(|(model, boundary)| format!("{}{}endmodule\n", boundary.header, body(&model.circuit))))
}
