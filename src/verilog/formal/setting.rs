//! How the tests have set up one instance of a module: its parameters, those below it, and its interfaces.

use std::collections::HashSet;

use super::ancestors::{self, Copier, Level};
use super::header::{self, Direction};
use super::index::Index;
use super::{Refusal, modules_below};
use crate::verilog::tree::{Kind, Node};

/// The name of each parameter, with its value as Verilog.
pub type ParameterValues = Vec<(String, String)>;

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Setting {
    pub module: String,
    /// The instance is the top of its simulation.
    pub is_top: bool,
    /// These declare the constants and types that the values below use.
    pub declarations: Vec<String>,
    pub parameters: ParameterValues,
    /// A `defparam` sets each of these. The names are paths from the instance.
    pub inner_parameters: ParameterValues,
    pub interfaces: Vec<InterfacePort>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct InterfacePort {
    pub port: String,
    pub interface: String,
    pub parameters: ParameterValues,
}

/// The assignment of one `defparam`.
struct Defparam<'t> {
    /// These lead to the instance. Each has its index, if any.
    path: Vec<&'t str>,
    target: Node<'t>,
    value: Node<'t>,
}

pub struct SettingReader<'r, 't> {
    index: &'r Index<'t>,
    module: Node<'t>,
    top_parameters: &'r [Vec<String>],
    /// These lie outside the module and those below it. The others are part of the model.
    defparams: Vec<Defparam<'t>>,
    /// The instances of the module have the first of these names, and those below it the second.
    instance_names: [HashSet<&'t str>; 2],
}

/// Returns one part of a path, such as `lane[2]`, without its index.
pub fn without_index(part: &str) -> &str {
    part.split('[').next().unwrap_or(part)
}

impl<'r, 't> SettingReader<'r, 't> {
    pub fn new(index: &'r Index<'t>, module: Node<'t>, top_parameters: &'r [Vec<String>]) -> Self {
        let inside = modules_below(index, &[module], &[]);
        let all = index.trees.iter().flat_map(|tree| tree.root().descendants(Kind::Parameter));
        let is_outside = |node: &Node<'t>| node.enclosing(Kind::Module).is_none_or(|owner| !inside.contains(&owner));
        let mut defparams = Vec::new();
        for statement in all.filter(|node| node.word(0) == "defparam").filter(is_outside) {
            for pair in Vec::from_iter(statement.children()).chunks_exact(2) {
                let path = pair[0].spelling().rsplit_once('.').into_iter().flat_map(|(path, _)| path.split('.'));
                defparams.push(Defparam { path: path.collect(), target: pair[0], value: pair[1] });
            }
        }
        let own = index.instances().filter(|(name, _)| module.name() == Some(name)).map(|(_, node)| node.word(0));
        let below = inside.iter().flat_map(|inner| inner.descendants(Kind::Instance)).map(|node| node.word(0));
        Self {
            index,
            module,
            top_parameters,
            defparams,
            instance_names: [own.chain(module.name()).collect(), below.collect()],
        }
    }

    /// Returns the setting of the instance at `path`, whose monitor has reported these `values`. Returns `None` if
    /// the instance belongs to another compilation.
    pub fn read(&self, path: &str, values: &ParameterValues) -> Option<Result<Setting, Refusal>> {
        // A harness puts a name of its own before the top module's.
        let parts: Vec<_> = path.split('.').collect();
        let parts = &parts[parts.iter().take(2).position(|part| self.index.module(part).is_some())?..];
        let levels = ancestors::levels(self.index, parts)
            .filter(|levels| levels.last().is_some_and(|last| last.module == self.module));
        let redefined = self.defparams.iter().map(|defparam| defparam.target.last_word()).collect();
        let mut copier = Copier {
            index: self.index,
            levels: levels.as_deref().unwrap_or_default(),
            top_parameters: self.top_parameters,
            redefined: &redefined,
            declarations: Default::default(),
            begun: HashSet::new(),
        };
        let mut setting = || {
            Ok(Setting {
                module: self.module.name().unwrap_or_default().to_owned(),
                is_top: parts.len() == 1,
                parameters: self.parameters(&mut copier, path, values)?,
                inner_parameters: self.inner_parameters(&mut copier, parts)?,
                interfaces: self.interfaces(&mut copier)?,
                declarations: copier.declarations.iter().cloned().collect(),
            })
        };
        Some(setting())
    }

    fn parameters(
        &self,
        copier: &mut Copier<'_, 't>,
        path: &str,
        values: &ParameterValues,
    ) -> Result<ParameterValues, Refusal> {
        let mut found = Vec::new();
        for parameter in header::parameters(self.module).into_iter().filter(|parameter| parameter.is_open) {
            let (name, levels) = (parameter.name, copier.levels);
            let reported = values.iter().find(|(known, _)| known == name && parameter.takes_literal());
            let value = match (reported, levels.last()) {
                (Some((_, value)), _) if !parameter.is_behind_header() => Some(value.clone()),
                (_, Some(Level { instance, .. })) if !copier.redefined.contains(name) => match instance {
                    Some(instance) => ancestors::given(*instance, self.module, name)
                        .map(|value| copier.copy(levels.len() - 2, value))
                        .transpose()?,
                    None => copier.on_command_line(name, parameter.node)?,
                },
                _ => {
                    return Err(Refusal::of(parameter.node, format!("the value of `{name}` in {path} cannot be told")));
                }
            };
            found.extend(value.map(|value| (name.to_owned(), value)));
        }
        Ok(found)
    }

    fn inner_parameters(&self, copier: &mut Copier<'_, 't>, parts: &[&str]) -> Result<ParameterValues, Refusal> {
        let ([own, below], mut found) = (&self.instance_names, Vec::new());
        for Defparam { path, target, value } in &self.defparams {
            if !path.last().is_some_and(|last| below.contains(without_index(last))) {
                continue;
            }
            let unclear =
                || Refusal::of(*target, format!("it is not clear which instance `{}` is in", target.spelling()));
            let statement = target.parent();
            let level =
                copier.levels.iter().position(|level| level.module == statement.parent()).ok_or_else(unclear)?;
            let entry = path.iter().position(|part| own.contains(without_index(part))).ok_or_else(unclear)?;
            let (outer, inner) = path.split_at(entry + 1);
            let is_number =
                |part: &&str| part.split(['[', ']']).nth(1).is_none_or(|index| index.parse::<i64>().is_ok());
            if !path.iter().all(is_number) {
                return Err(unclear());
            }
            // The path starts in the module of the statement, or at an instance above it.
            let start = parts.len().checked_sub(outer.len()).filter(|&start| start <= copier.levels[level].depth);
            if start.is_some_and(|start| parts[start..] == *outer) && !inner.is_empty() {
                found.push((format!("{}.{}", inner.join("."), target.last_word()), copier.copy(level, *value)?));
            }
        }
        Ok(found)
    }

    fn interfaces(&self, copier: &mut Copier<'_, 't>) -> Result<Vec<InterfacePort>, Refusal> {
        let ports =
            self.index.ports(self.module).into_iter().filter(|(_, port)| port.direction == Direction::Interface);
        let interface = |(port, header::Port { declarator, .. }): (&'t str, header::Port<'t>)| {
            let unclear =
                || Refusal::of(declarator, format!("the port `{port}` is not connected to one plain interface"));
            let (level, instance) = self.connected(copier.levels, port).ok_or_else(unclear)?;
            let module = self.index.module(instance.parent().word(0)).ok_or_else(unclear)?;
            let mut parameters = Vec::new();
            for name in header::parameters(module).iter().filter(|known| known.is_open).map(|known| known.name) {
                if copier.redefined.contains(name) || declarator.find(Kind::Dimension).is_some() {
                    return Err(unclear());
                }
                if let Some(value) = ancestors::given(instance, module, name) {
                    parameters.push((name.to_owned(), copier.copy(level, value)?));
                }
            }
            Ok(InterfacePort { port: port.to_owned(), interface: instance.parent().word(0).to_owned(), parameters })
        };
        ports.map(interface).collect()
    }

    /// Returns the instance of an interface that the last of the `levels` has at its `port`, after that instance's level.
    fn connected(&self, levels: &[Level<'t>], port: &'t str) -> Option<(usize, Node<'t>)> {
        let (Level { module, instance, .. }, above) = levels.split_last()?;
        let position = self.index.ports(*module).get_index_of(port);
        let given = header::argument(instance.as_ref()?.find(Kind::Arguments)?, port, position);
        let name = given.and_then(|given| given.child(0)).map_or(port, |value| value.word(0));
        let is_it = |node: &Node<'t>| node.word(0) == name && self.index.is_interface(node.parent().word(0));
        match Vec::from_iter(above.last()?.module.descendants(Kind::Instance).filter(is_it))[..] {
            [] => self.connected(above, name),
            [only] => Some((above.len() - 1, only)),
            _ => None,
        }
    }
}
