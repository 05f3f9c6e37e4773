//! Writes the prover's test as a cocotb test, with the few lines that build its module through cocotb's own runner.

use std::fmt::Write;

use super::script::{Action, Clock, Script, binary};
use crate::prover::circuit::Pin;
use crate::tools::case_hook::Runner;
use crate::tools::{Compilation, Simulator};

/// These are keywords of Python that Verilog allows as names.
const KEYWORDS: &str = "False None True as async await def del elif except finally from global in is lambda nonlocal \
    pass raise try yield";

/// How the test's module is built. Paths start at the test's own folder.
pub struct Build<'b> {
    pub compilation: Compilation,
    pub parameters: Vec<(&'b str, &'b str)>,
    pub simulator: Simulator,
    pub runner: Runner,
}

/// JSON's strings are Python's too.
fn string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn value_of(Pin { name, .. }: &Pin) -> String {
    let is_plain = name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    match is_plain && !KEYWORDS.split(' ').any(|word| word == name) {
        true => format!("dut.{name}.value"),
        false => format!("getattr(dut, {}).value", string(name.trim_start_matches('\\').trim_end())),
    }
}

fn number(bits: impl DoubleEndedIterator<Item = bool>) -> String {
    match binary(bits) {
        digit if digit.len() == 1 => digit,
        digits => format!("0x{}", crate::mutant::hexadecimal(&digits).to_uppercase()),
    }
}

fn wait(units: u32) -> String {
    format!("await Timer({units}, \"ns\")")
}

fn edges(clocks: &[Clock<'_>], is_back: bool) -> Vec<String> {
    clocks.iter().map(|(pin, idle)| format!("{} = {}", value_of(pin), u8::from(*idle == is_back))).collect()
}

fn pulse(clocks: &[Clock<'_>]) -> Vec<String> {
    [vec![wait(4)], edges(clocks, false), vec![wait(5)], edges(clocks, true), vec![wait(1)]].concat()
}

fn indented(lines: Vec<String>) -> Vec<String> {
    lines.into_iter().map(|line| format!("    {line}")).collect()
}

fn body(script: &Script<'_>) -> Vec<String> {
    let mut lines = edges(&script.clocks, true);
    for action in &script.actions {
        match action {
            Action::Set(pin, bits) => lines.push(format!("{} = {}", value_of(pin), number(bits.iter().copied()))),
            Action::Cycles(count, pulsing) => {
                let cycle = match pulsing.len() {
                    _ if script.clocks.is_empty() => vec![wait(10)],
                    all if all == script.clocks.len() => vec!["await next_cycle(dut)".to_owned()],
                    _ => pulse(pulsing),
                };
                lines.extend((*count > 1).then(|| format!("for _ in range({count}):")));
                lines.extend(if *count > 1 { indented(cycle) } else { cycle });
            }
        }
    }
    lines.push(wait(4));
    lines.extend(script.last_edges.iter().flat_map(|clocks| [edges(clocks, false), vec![wait(4)]].concat()));
    for (pin, bits) in &script.checks {
        // The text of a value is the same in every version of cocotb, and has room for `x`.
        let pattern: String = bits.iter().rev().map(|bit| bit.map_or('?', |bit| if bit { '1' } else { '0' })).collect();
        lines.push(format!("expect({}, {}, \"{pattern}\")", string(&pin.name), value_of(pin)));
    }
    lines
}

/// Writes the test `name`, which follows the `script`. It begins with the comment `heading`.
pub fn write(name: &str, heading: &str, script: &Script<'_>, build: &Build<'_>) -> String {
    let mut text = String::from_iter(heading.lines().map(|line| format!("# {line}\n")));
    text += "from fnmatch import fnmatch\nfrom pathlib import Path\n\nimport cocotb\nfrom cocotb.triggers import Timer\n\n\n";
    text += "def expect(name, value, bits):\n    assert fnmatch(str(value), bits), f\"{name} is {value}, expected {bits}\"\n\n\n";
    if !script.clocks.is_empty() {
        let _ = writeln!(text, "async def next_cycle(dut):\n{}\n\n", indented(pulse(&script.clocks)).join("\n"));
    }
    let _ = writeln!(text, "@cocotb.test()\nasync def {name}(dut):\n{}\n\n", indented(body(script)).join("\n"));

    let Build { compilation: Compilation { files, include_dirs, defines, top, .. }, parameters, simulator, runner } =
        build;
    let list = |items: &mut dyn Iterator<Item = String>| Vec::from_iter(items).join(", ");
    let [files, folders] =
        [files, include_dirs].map(|paths| list(&mut paths.iter().map(|path| format!("here / {}", string(path)))));
    let flags = defines
        .iter()
        .map(|define| format!("-D{define}"))
        .chain(simulator.lenient_lint.map(|(_, flag)| flag.to_owned()));
    let flags = list(&mut flags.map(|flag| string(&flag)));
    let parameters = list(&mut parameters.iter().map(|(name, value)| format!("{}: {}", string(name), string(value))));
    let (package, sources) =
        if *runner == Runner::Cocotb1 { ("cocotb", "verilog_sources") } else { ("cocotb_tools", "sources") };
    let (top, simulator) = (string(top.as_deref().unwrap_or_default()), simulator.name);
    text + &format!(
        r#"if __name__ == "__main__":
    from {package}.runner import get_results, get_runner

    here, runner = Path(__file__).resolve().parent, get_runner("{simulator}")
    runner.build(
        {sources}=[{files}],
        includes=[{folders}],
        build_args=[{flags}],
        parameters={{{parameters}}},
        hdl_toplevel={top},
        timescale=("1ns", "1ps"),
        build_dir="sim_build/{name}",
        always=True,
    )
    results = runner.test(hdl_toplevel={top}, test_module=Path(__file__).stem)
    raise SystemExit(get_results(results)[1])
"#
    )
}
