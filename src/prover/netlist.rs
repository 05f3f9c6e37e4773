//! Reads Yosys's netlist of a design into a circuit: its pins, what else is seen of it, and its markers.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;

use serde_json::Value;

use super::circuit::{Circuit, Gate, HIGH, LOW, Net, Pin};
use super::gates::{GateMaker, Unfit};
use crate::tools::profiles::yosys::{YosysCell, YosysModule, YosysWire};
use crate::verilog::formal::terms::{ASSUMPTION_PREFIX, CONDITION_PREFIX};
use crate::verilog::formal::{
    BOUND_PREFIXES, EARLY_READ_PREFIX, FormalDesign, INSTANCE, MARKER_TAG, REPORT_TAG, Refusal, Role, Terminal, Text,
    without_index,
};

/// Yosys reads the design from a file of this name.
pub const DESIGN_FILE: &str = "design.sv";

/// Returns the numbers of the design's lines that `text` mentions, as in `design.sv:12`.
pub fn lines_in(text: &str) -> impl Iterator<Item = usize> {
    let digits =
        |rest: &str| rest.strip_prefix(':')?.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok();
    text.split(DESIGN_FILE).skip(1).filter_map(digits)
}

/// Returns a refusal for the `cause` at the last of these `lines` of `text`, or else at the module's first line.
pub fn refusal(formal: &FormalDesign, text: &Text, lines: impl Iterator<Item = usize>, cause: String) -> Refusal {
    let origins = lines.filter_map(|line| text.origin(line)).filter(|(place, _)| place.line > 0);
    let (place, module) =
        origins.max_by_key(|(_, module)| module.is_some()).cloned().unwrap_or((formal.place.clone(), None));
    Refusal { place, cause, module }
}

fn lines_of(cell: &YosysCell) -> impl Iterator<Item = usize> {
    lines_in(cell.attributes.get("src").and_then(Value::as_str).unwrap_or_default())
}

struct NetlistReader<'m> {
    module: &'m YosysModule,
    formal: &'m FormalDesign,
    maker: GateMaker<'m>,
}

pub fn read(module: &YosysModule, formal: &FormalDesign, text: &Text) -> Result<Circuit, Refusal> {
    if let Some(lost) = formal.wiring.terminals.iter().find(|terminal| !module.netnames.contains_key(&terminal.wire)) {
        return Err(Refusal::at(formal.place.clone(), format!("Yosys has no wire for `{}`", lost.name)));
    }
    let reader = NetlistReader { module, formal, maker: GateMaker::new(module.cells.values()) };
    let circuit = reader.read(text).map_err(|(cause, cell)| refusal(formal, text, lines_of(cell), cause))?;
    let is_read = |(number, _): &(usize, &Refusal)| circuit.uses(&format!("{EARLY_READ_PREFIX}{number}"));
    let early_read = formal.early_reads.iter().enumerate().find(is_read);
    early_read.map_or(Ok(circuit), |(_, refusal)| Err(refusal.clone()))
}

impl<'m> NetlistReader<'m> {
    /// Returns the wires that stand for variables.
    fn variables(&self) -> impl Iterator<Item = (&'m String, &'m YosysWire)> + use<'m> {
        self.module.netnames.iter().filter(|(name, _)| !name.starts_with('$'))
    }

    fn nets(&mut self, bits: &[Value]) -> Result<Vec<Net>, Unfit<'m>> {
        bits.iter().map(|bit| self.maker.net(bit)).collect()
    }

    /// Returns the nets of the wire that bitmoth has added to the module under test under this `name`.
    fn added(&mut self, name: &str) -> Result<Option<Vec<Net>>, Unfit<'m>> {
        let module = self.module;
        module.netnames.get(&format!("{INSTANCE}.{name}")).map(|wire| self.nets(&wire.bits)).transpose()
    }

    fn read(mut self, text: &Text) -> Result<Circuit, Unfit<'m>> {
        let (module, formal) = (self.module, self.formal);
        for wire in module.netnames.values() {
            let digits = wire.attributes.get("init").and_then(Value::as_str).unwrap_or_default().bytes().rev();
            let values = wire.bits.iter().zip(digits).filter(|(_, digit)| *digit != b'x');
            self.maker.initials.extend(values.filter_map(|(bit, digit)| Some((bit.as_u64()?, digit == b'1'))));
        }
        let mut watched = Vec::new();
        for (name, wire) in self.variables() {
            let nets = || wire.bits.iter().enumerate().filter_map(|(at, bit)| Some((at, bit.as_u64()?)));
            self.maker.names.extend(nets().map(|(at, net)| (net, format!("{name}[{at}]"))));
            let mut parts = name.rsplit('.').map(without_index).map(str::to_owned);
            let (own, owner) = (parts.next().unwrap_or_default(), parts.next());
            let watches = [owner, None].map(|owner| formal.watches.get(&(owner, own.clone())));
            if watches.iter().flatten().any(|watch| watch.is_written) {
                self.maker.overridden.extend(nets().map(|(_, net)| net));
            }
            let is_terminal = || formal.wiring.terminals.iter().any(|terminal| terminal.wire == *name);
            if watches.iter().any(Option::is_some) && !is_terminal() {
                // Tools number the blocks that have no name in different ways.
                let is_pin = watches.iter().flatten().any(|watch| watch.is_checked)
                    && !name.contains("genblk")
                    && !name.contains('$');
                watched.push((name, wire, is_pin));
            }
        }
        self.maker.override_through_ports();

        let is_input = |terminal: &&Terminal| match terminal.role {
            Role::Shared => module.netnames[&terminal.wire].bits.iter().all(|bit| self.maker.is_undriven(bit)),
            role => role == Role::Input,
        };
        let (inputs, outputs): (Vec<_>, Vec<_>) = formal.wiring.terminals.iter().partition(is_input);
        for terminal in inputs {
            for (name, bits) in self.pins(terminal, "reg")? {
                let first = self.maker.circuit.input_width();
                bits.iter().enumerate().for_each(|(at, bit)| self.maker.make_input(bit, first + at));
                self.maker.circuit.inputs.push(Pin { name, bits: first..first + bits.len() });
            }
        }
        for terminal in outputs {
            let condition = self.added(&format!("{CONDITION_PREFIX}{}", terminal.name))?.map_or(HIGH, |nets| nets[0]);
            self.pins(terminal, "wire")?
                .into_iter()
                .try_for_each(|(name, bits)| self.add_output(name, bits, condition))?;
        }
        for (name, wire, is_pin) in watched {
            if is_pin {
                self.add_output(name.clone(), &wire.bits, HIGH)?;
            } else {
                let nets = self.nets(&wire.bits)?;
                self.maker.circuit.observed.insert(name.clone(), nets);
            }
        }
        while let Some(nets) = self.added(&format!("{ASSUMPTION_PREFIX}{}", self.maker.circuit.assumptions.len()))? {
            self.maker.circuit.assumptions.push(nets[0]);
        }
        self.read_tagged_cells(text)?;
        self.maker.finish_registers()?;

        let is_seen = self.maker.circuit.seen_nets();
        let is_used = |wire: &YosysWire| {
            wire.bits.iter().any(|bit| self.maker.made(bit).is_some_and(|net| is_seen[net]))
                || wire.bits.iter().all(|bit| self.maker.is_constant(bit) && !self.maker.is_undriven(bit))
        };
        let used = self.variables().filter(|(_, wire)| is_used(wire));
        let names: HashSet<_> =
            used.filter_map(|(name, _)| Some(without_index(name.rsplit('.').next()?).to_owned())).collect();
        Ok(Circuit { names, ..self.maker.circuit })
    }

    fn add_output(&mut self, name: String, bits: &[Value], condition: Net) -> Result<(), Unfit<'m>> {
        let nets = self.nets(bits)?;
        let Circuit { outputs, output_bits, .. } = &mut self.maker.circuit;
        outputs.push(Pin { name, bits: output_bits.len()..output_bits.len() + nets.len() });
        output_bits.extend(nets.into_iter().map(|net| (net, condition)));
        Ok(())
    }

    /// Declares `terminal` with this `keyword`, and returns its vectors. An array has one for each word.
    fn pins(&mut self, terminal: &Terminal, keyword: &str) -> Result<Vec<(String, &'m [Value])>, Unfit<'m>> {
        let (name, bits) = (&terminal.name, &self.module.netnames[&terminal.wire].bits[..]);
        let mut bounds = Vec::new();
        for prefix in BOUND_PREFIXES.iter().filter(|_| terminal.is_array) {
            let nets = self.added(&format!("{prefix}{name}"))?.into_iter().flatten();
            bounds.push(nets.rev().fold(0u32, |value, net| value << 1 | u32::from(net == HIGH)).cast_signed());
        }
        // The leftmost word of an array has the highest bits.
        let (mut names, dimension): (Vec<_>, _) = match bounds[..] {
            [left, right] => {
                let words = (0..=left.abs_diff(right).cast_signed()).map(|step| right + step * (left - right).signum());
                (words.map(|word| format!("{name}[{word}]")).collect(), format!(" [{left}:{right}]"))
            }
            _ => (vec![name.clone()], String::new()),
        };
        let width = (bits.len() / names.len()).max(1);
        let range = if width > 1 { format!("[{}:0] ", width - 1) } else { String::new() };
        let declarations = &mut self.maker.circuit.declarations;
        if terminal.role != Role::Shared {
            let _ = writeln!(
                declarations,
                "  {} {range}{name}{dimension};",
                if terminal.is_array { "wire" } else { keyword }
            );
        }
        // Verilator 5.006 does not notice when a testbench that waits sets one word of an array.
        for word in names.iter_mut().filter(|_| terminal.is_array && keyword == "reg") {
            let own = word.replace(['[', '-'], "_").replace([']', ' ', '\\'], "");
            let _ = writeln!(declarations, "  reg {range}{own};\n  assign {word} = {own};");
            *word = own;
        }
        Ok(names.into_iter().zip(bits.chunks(width)).collect())
    }

    /// Reads the cells that stand for markers, and for statements that print or check.
    fn read_tagged_cells(&mut self, text: &Text) -> Result<(), Unfit<'m>> {
        let lines: Vec<_> = text.code.lines().collect();
        let number = |cell, tag: &str| {
            lines_of(cell).find_map(|line| lines.get(line.checked_sub(1)?)?.rsplit_once(tag)?.1.parse::<usize>().ok())
        };
        let is_tagged = |cell: &YosysCell| matches!(cell.r#type.as_str(), "$print" | "$check" | "$cover");
        let mut cells: Vec<_> = self.module.cells.iter().filter(|(_, cell)| is_tagged(cell)).collect();
        // Yosys numbers its cells as it makes them.
        cells.sort_by_key(|(name, _)| (name.len(), *name));
        let mut reports = BTreeMap::<_, Vec<_>>::new();
        for (_, cell) in cells {
            let mut nets = |pin: &str| self.nets(cell.connections.get(pin).map_or(&[], Vec::as_slice));
            let (enable, arguments) =
                (nets("EN")?.first().copied().unwrap_or(HIGH), [nets("A")?, nets("ARGS")?].concat());
            let shown: Vec<_> = arguments.into_iter().map(|net| self.maker.add(Gate::And(enable, net))).collect();
            match (number(cell, MARKER_TAG), shown.first()) {
                (Some(marker), Some(&reached)) => {
                    let before = self.maker.circuit.markers.get(&marker).copied().unwrap_or(LOW);
                    let either = self.maker.add(Gate::Or(before, reached));
                    self.maker.circuit.markers.insert(marker, either);
                }
                _ => reports.entry(number(cell, REPORT_TAG)).or_default().extend([enable].into_iter().chain(shown)),
            }
        }
        let named = reports.into_iter().map(|(number, nets)| (format!("report {}", number.unwrap_or_default()), nets));
        self.maker.circuit.observed.extend(named);
        Ok(())
    }
}
