//! Instantiates the module under test, in the same way for Yosys and for a testbench.

use std::fmt::Write;

use super::header::Direction;
use super::index::Index;
use super::setting::{ParameterValues, Setting};
use super::text::{Edits, identifier};
use super::{INSTANCE, Refusal};
use crate::verilog::tree::{Kind, Node};

/// The bounds of an array at a port go into wires whose names start with these, since Yosys makes one vector of it.
pub const BOUND_PREFIXES: [&str; 2] = ["_bitmoth_left_", "_bitmoth_right_"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Input,
    Output,
    /// This is a variable of an interface. It is an output if the model drives it, and otherwise an input.
    Shared,
}

/// A signal by which a testbench meets the module under test.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Terminal {
    /// Yosys has a wire of this name.
    pub wire: String,
    /// A testbench calls it this.
    pub name: String,
    pub role: Role,
    pub is_array: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Wiring {
    pub terminals: Vec<Terminal>,
    /// These module items instantiate it with its ports left open.
    pub open: String,
    /// These connect each port to its terminal.
    pub connected: String,
}

fn listed(items: impl Iterator<Item = String>) -> String {
    match Vec::from_iter(items).join(",\n    ") {
        joined if joined.is_empty() => "()".to_owned(),
        joined => format!("(\n    {joined}\n  )"),
    }
}

/// Has `module` tell the bounds of the arrays among its ports.
pub fn tell_bounds<'t>(index: &Index<'t>, module: Node<'t>, edits: &mut Edits) {
    for (name, port) in index.ports(module) {
        if port.declarator.find(Kind::Dimension).is_some() && port.direction != Direction::Interface {
            let [left, right] = BOUND_PREFIXES;
            let wires = format!(" wire [31:0] {left}{name} = $left({name}), {right}{name} = $right({name}); ");
            edits.append(module, &wires);
        }
    }
}

impl Wiring {
    pub fn of<'t>(index: &Index<'t>, module: Node<'t>, setting: &Setting) -> Result<Self, Refusal> {
        let mut wiring = Self::default();
        setting.declarations.iter().for_each(|line| wiring.add_line(line));
        for port in &setting.interfaces {
            let Some(interface) = index.module(&port.interface) else { continue };
            wiring.instantiate(index, interface, &port.parameters, &port.port)?;
            let ports = index.ports(interface);
            for declarator in interface.all(Kind::Declaration).flat_map(|item| item.all(Kind::Declarator)) {
                let Some(name) = declarator.name().filter(|name| !ports.contains_key(name)) else { continue };
                if declarator.find(Kind::Dimension).is_some() {
                    return Err(Refusal::of(declarator, format!("the interface at a port has the array `{name}`")));
                }
                let wire = format!("{}.{name}", port.port);
                wiring.terminals.push(Terminal { name: wire.clone(), wire, role: Role::Shared, is_array: false });
            }
        }
        wiring.instantiate(index, module, &setting.parameters, INSTANCE)?;
        for (path, value) in &setting.inner_parameters {
            wiring.add_line(&format!("defparam {INSTANCE}.{path} = {value};"));
        }
        Ok(wiring)
    }

    fn add_line(&mut self, line: &str) {
        [&mut self.open, &mut self.connected].into_iter().for_each(|text| _ = writeln!(text, "  {line}"));
    }

    fn instantiate<'t>(
        &mut self,
        index: &Index<'t>,
        module: Node<'t>,
        parameters: &ParameterValues,
        instance: &str,
    ) -> Result<(), Refusal> {
        let mut connections = Vec::new();
        for (port, declared) in index.ports(module) {
            let refuse = |cause: &str| Err(Refusal::of(declared.declarator, format!("the port `{port}` {cause}")));
            let name = identifier(&if instance == INSTANCE { port.to_owned() } else { format!("{instance}_{port}") });
            let role = match (declared.direction, declared.declarator.all(Kind::Dimension).count()) {
                (Direction::Both, _) => return refuse("goes both ways"),
                (_, 2..) => return refuse("is an array of several dimensions"),
                (Direction::Interface, _) => Role::Shared,
                (Direction::Input, _) => Role::Input,
                (Direction::Output, _) => Role::Output,
            };
            connections.push((identifier(port), name.clone(), role));
            let wire = format!("{instance}.{}", port.trim_start_matches('\\'));
            let is_array = declared.declarator.find(Kind::Dimension).is_some();
            self.terminals.extend((role != Role::Shared).then_some(Terminal { wire, name, role, is_array }));
        }
        let values = parameters.iter().map(|(name, value)| format!(".{}({value})", identifier(name)));
        let values = if parameters.is_empty() { String::new() } else { format!("#{} ", listed(values)) };
        for (text, is_open) in [(&mut self.open, true), (&mut self.connected, false)] {
            let connection = |(port, name, role): &(String, String, Role)| {
                format!(".{port}({})", if is_open && *role != Role::Shared { "" } else { name })
            };
            let (module, ports) =
                (identifier(module.name().unwrap_or_default()), listed(connections.iter().map(connection)));
            let _ = writeln!(text, "  {module} {values}{instance} {ports};");
        }
        Ok(())
    }
}
