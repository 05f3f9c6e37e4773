//! Makes the gates and registers behind the nets of Yosys's netlist, and refuses hardware that the model cannot express.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::circuit::{Circuit, Gate, HIGH, LOW, Net, Register};
use crate::tools::profiles::yosys::YosysCell;

/// A cell of this type joins each variable to what drives it, so that Yosys does not merge the two.
pub const LINK: &str = "bitmoth_link";

/// Why the hardware cannot be modelled, and the cell that shows it.
pub type Unfit<'m> = (String, &'m YosysCell);

/// A cell, and a position among the bits of its pins.
type Driver<'m> = (&'m YosysCell, usize);

fn pin<'m>((cell, at): Driver<'m>, name: &str) -> &'m Value {
    cell.connections.get(name).and_then(|bits| bits.get(at)).unwrap_or(&Value::Null)
}

/// For a register or a latch, returns the letters at the end of its type. They give the level of each control.
fn letters(cell: &YosysCell) -> &[u8] {
    cell.r#type.trim_end_matches('_').rsplit('_').next().unwrap_or_default().as_bytes()
}

/// Returns the pins that the cell's output depends on combinationally.
fn reads(cell: &YosysCell) -> Result<&'static [&'static str], Unfit<'_>> {
    let family = cell.r#type.trim_start_matches("$_").split('_').next().unwrap_or_default();
    Ok(match (family, letters(cell).len()) {
        _ if cell.r#type == LINK => &["A"],
        ("NOT" | "BUF", _) => &["A"],
        ("AND" | "OR" | "XOR" | "XNOR", _) => &["A", "B"],
        ("MUX", _) => &["S", "A", "B"],
        ("DFF", 1) => &[],
        ("DFF", 3) => &["R"],
        ("ALDFF", 2) => &["L", "AD"],
        ("DLATCH", 1) => &["E", "D"],
        ("TBUF", _) => return Err(("the design drives a z".to_owned(), cell)),
        _ => return Err((format!("the design has a kind of cell that is not modelled, {}", cell.r#type), cell)),
    })
}

#[derive(Default)]
pub struct GateMaker<'m> {
    pub circuit: Circuit,
    drivers: HashMap<u64, Vec<Driver<'m>>>,
    /// This has the variable and the bit that each of Yosys's nets is, if it is one.
    pub names: HashMap<u64, String>,
    pub initials: HashMap<u64, bool>,
    /// Code outside the model may write these nets.
    pub overridden: HashSet<u64>,
    /// The gate for each of Yosys's nets so far. It is `None` while the gates that the net reads are being made.
    made: HashMap<u64, Option<Net>>,
    known: HashMap<Gate, Net>,
    /// Each register has its cell here.
    stored: Vec<Driver<'m>>,
}

impl<'m> GateMaker<'m> {
    pub fn new(cells: impl Iterator<Item = &'m YosysCell>) -> Self {
        let mut maker = Self::default();
        [false, true].into_iter().for_each(|value| _ = maker.add(Gate::Constant(value)));
        for cell in cells {
            for bits in ["Y", "Q"].iter().filter_map(|pin| cell.connections.get(*pin)) {
                let nets = bits.iter().enumerate().filter_map(|(at, bit)| Some((at, bit.as_u64()?)));
                nets.for_each(|(at, net)| maker.drivers.entry(net).or_default().push((cell, at)));
            }
        }
        maker
    }

    /// Whether nothing in the model gives `bit` a value.
    pub fn is_undriven(&self, bit: &Value) -> bool {
        let is_empty =
            |driver: &Driver<'_>| driver.0.r#type == LINK && matches!(pin(*driver, "A").as_str(), Some("x" | "z"));
        bit.as_u64().is_some_and(|net| self.drivers.get(&net).into_iter().flatten().all(is_empty))
    }

    /// Returns the gate for `bit`, if one has been made.
    pub fn made(&self, bit: &Value) -> Option<Net> {
        *self.made.get(&bit.as_u64()?)?
    }

    /// Whether `bit` is a constant, perhaps through other variables.
    pub fn is_constant(&self, bit: &Value) -> bool {
        let source = |bit: &&Value| match self.drivers.get(&bit.as_u64()?)?[..] {
            [driver] if driver.0.r#type == LINK => Some(pin(driver, "A")),
            _ => None,
        };
        std::iter::successors(Some(bit), source).take(self.drivers.len() + 1).any(Value::is_string)
    }

    /// A simulator makes one net of those on both sides of a port, so what is forced on one is forced on the other.
    pub fn override_through_ports(&mut self) {
        let instance = |net: &u64| self.names.get(net).map(|name| name.rsplit_once('.').map_or("", |(path, _)| path));
        let source = |net: &u64| match self.drivers.get(net)?[..] {
            [driver] if driver.0.r#type == LINK => pin(driver, "A").as_u64(),
            _ => None,
        };
        let mut open = Vec::from_iter(self.overridden.iter().copied());
        while let Some(net) = open.pop() {
            let sources = std::iter::successors(source(&net), source).take(self.drivers.len());
            let joined = sources.into_iter().find(|other| instance(other).is_some());
            let joined = joined.filter(|other| instance(other) != instance(&net));
            open.extend(joined.filter(|other| self.overridden.insert(*other)));
        }
    }

    pub fn make_input(&mut self, bit: &Value, position: usize) {
        let gate = self.add(Gate::Input(position));
        self.made.extend(bit.as_u64().map(|net| (net, Some(gate))));
    }

    /// Returns the net of `gate`, which is simplified as far as its constants allow.
    pub fn add(&mut self, gate: Gate) -> Net {
        match gate {
            Gate::Not(constant @ (LOW | HIGH)) => return HIGH - constant,
            Gate::And(LOW, _) | Gate::And(_, LOW) => return LOW,
            Gate::Or(HIGH, _) | Gate::Or(_, HIGH) => return HIGH,
            Gate::And(HIGH, a) | Gate::And(a, HIGH) | Gate::Or(LOW, a) | Gate::Or(a, LOW) => return a,
            Gate::Xor(LOW, a) | Gate::Xor(a, LOW) | Gate::Mux(LOW, a, _) | Gate::Mux(HIGH, _, a) => return a,
            Gate::Xor(HIGH, a) | Gate::Xor(a, HIGH) | Gate::Mux(a, HIGH, LOW) => return self.add(Gate::Not(a)),
            Gate::Mux(a, LOW, HIGH) => return a,
            Gate::Mux(_, a, b) if a == b => return a,
            _ => {}
        }
        let gates = &mut self.circuit.gates;
        *self.known.entry(gate).or_insert_with_key(|gate| {
            gates.push(gate.clone());
            gates.len() - 1
        })
    }

    fn unknown(&mut self) -> Net {
        self.add(Gate::Unknown(self.circuit.gates.len()))
    }

    /// Returns a cell that drives one of these `nets`, and says which line it has come from.
    fn located(&self, nets: impl Iterator<Item = u64>) -> Option<&'m YosysCell> {
        let mut cells = nets.filter_map(|net| self.drivers.get(&net)).flatten().map(|(cell, _)| *cell);
        cells.find(|cell| cell.r#type != LINK && cell.attributes.contains_key("src"))
    }

    /// Makes the gate for `bit`, after the gates that it reads. Logic can be deep, so this keeps a stack of its own.
    pub fn net(&mut self, bit: &Value) -> Result<Net, Unfit<'m>> {
        let Some(wanted) = bit.as_u64() else {
            return Ok(match bit.as_str() {
                Some("0") => LOW,
                Some("1") => HIGH,
                _ => self.unknown(),
            });
        };
        let mut stack = vec![(wanted, false)];
        while let Some((number, is_ready)) = stack.pop() {
            let driver = match self.drivers.get(&number).map_or(&[][..], Vec::as_slice) {
                _ if matches!(self.made.get(&number), Some(Some(_))) => continue,
                _ if self.is_undriven(&number.into()) => None,
                [only] => Some(*only),
                several => {
                    let name = self.names.get(&number).and_then(|name| name.rsplit('.').next()?.split('[').next());
                    let signal = name.map_or("a signal".to_owned(), |name| format!("`{name}`"));
                    let cell = self.located([number].into_iter()).unwrap_or(several[0].0);
                    return Err((format!("{signal} has several drivers"), cell));
                }
            };
            match driver {
                Some(driver) if !is_ready => {
                    if self.made.insert(number, None).is_some() {
                        let entered = stack.iter().filter(|(_, is_ready)| *is_ready).map(|(net, _)| *net);
                        let cell = self.located(entered.skip_while(|net| *net != number)).unwrap_or(driver.0);
                        return Err(("the design has a combinational loop".to_owned(), cell));
                    }
                    stack.push((number, true));
                    stack.extend(reads(driver.0)?.iter().filter_map(|name| Some((pin(driver, name).as_u64()?, false))));
                }
                _ => {
                    let net = self.make(number, driver)?;
                    self.made.insert(number, Some(net));
                }
            }
        }
        Ok(self.made.get(&wanted).copied().flatten().unwrap_or(LOW))
    }

    fn make(&mut self, number: u64, driver: Option<Driver<'m>>) -> Result<Net, Unfit<'m>> {
        let name = self.names.get(&number).cloned();
        let Some(driver @ (cell, _)) = driver else {
            return Ok(name.map(|name| self.add(Gate::Undriven(name))).unwrap_or_else(|| self.unknown()));
        };
        if reads(cell)?.iter().any(|name| pin(driver, name) == "z") && cell.r#type != LINK {
            return Err(("the design drives a z".to_owned(), cell));
        }
        let pins = reads(cell)?.iter().map(|name| self.net(pin(driver, name))).collect::<Result<Vec<_>, _>>()?;
        let mut net = match (cell.r#type.as_str(), &pins[..]) {
            (LINK | "$_BUF_", &[a]) => a,
            ("$_NOT_", &[a]) => self.add(Gate::Not(a)),
            ("$_AND_", &[a, b]) => self.add(Gate::And(a, b)),
            ("$_OR_", &[a, b]) => self.add(Gate::Or(a, b)),
            ("$_XOR_", &[a, b]) => self.add(Gate::Xor(a, b)),
            ("$_XNOR_", &[a, b]) => {
                let differs = self.add(Gate::Xor(a, b));
                self.add(Gate::Not(differs))
            }
            ("$_MUX_", &[select, a, b]) => self.add(Gate::Mux(select, a, b)),
            _ => self.add_register(number, driver, &pins)?,
        };
        if let Some(name) = name.filter(|_| self.overridden.contains(&number)) {
            let (select, value) = (self.add(Gate::Overridden(name.clone())), self.add(Gate::Undriven(name)));
            net = self.add(Gate::Mux(select, net, value));
            // A register keeps what is written to it.
            if cell.connections.contains_key("Q") {
                self.circuit.registers.last_mut().into_iter().for_each(|register| register.output = net);
            }
        }
        Ok(net)
    }

    /// Returns `net` or its inverse, whichever is 1 at the level that `letter` stands for.
    fn at_level(&mut self, net: Net, letter: u8) -> Net {
        if letter == b'P' { net } else { self.add(Gate::Not(net)) }
    }

    fn add_register(&mut self, number: u64, driver: Driver<'m>, pins: &[Net]) -> Result<Net, Unfit<'m>> {
        let (bypass, value) = match (letters(driver.0), pins) {
            (&[_, level, value], &[reset]) => (self.at_level(reset, level), usize::from(value == b'1')),
            (&[_, level], &[load, value]) => {
                // A simulator loads it only at an edge, where the hardware would follow it all along.
                if !matches!(self.circuit.gates[value], Gate::Constant(_) | Gate::Undriven(_) | Gate::Unknown(_)) {
                    return Err(("an asynchronous reset loads a value that may change".to_owned(), driver.0));
                }
                (self.at_level(load, level), value)
            }
            (&[level], &[enable, data]) => (self.at_level(enable, level), data),
            _ => (LOW, LOW),
        };
        let stored = self.add(Gate::Stored(self.stored.len()));
        let output = self.add(Gate::Mux(bypass, stored, value));
        let (name, initial) = (self.names.get(&number).cloned(), self.initials.get(&number).copied());
        self.circuit.registers.push(Register { name, initial, clock: None, next: value, bypass, output });
        self.stored.push(driver);
        Ok(output)
    }

    /// Makes the logic before each register that has been met, which may meet more of them.
    pub fn finish_registers(&mut self) -> Result<(), Unfit<'m>> {
        let mut done = 0;
        while let Some(&driver) = self.stored.get(done) {
            if driver.0.connections.contains_key("C") {
                let (clock, data) = (self.net(pin(driver, "C"))?, self.net(pin(driver, "D"))?);
                let Register { bypass, next: reset_value, .. } = self.circuit.registers[done];
                let (clock, next) =
                    (self.at_level(clock, letters(driver.0)[0]), self.add(Gate::Mux(bypass, data, reset_value)));
                let register = &mut self.circuit.registers[done];
                (register.clock, register.next) = (Some(clock), next);
            }
            done += 1;
        }
        Ok(())
    }
}
