//! Follows an instance's path down from the top of its simulation, and copies the constants that the modules on the
//! way hand to it. That is how the prover gets a parameter whose value no monitor can print, such as a type.

use std::collections::HashSet;

use indexmap::IndexSet;

use super::Refusal;
use super::header;
use super::index::Index;
use super::text::{Edits, one_line};
use crate::verilog::tree::{Kind, Node};

/// One instance on the path.
pub struct Level<'t> {
    pub module: Node<'t>,
    /// The instance lies in the level before. The top of the simulation has none.
    pub instance: Option<Node<'t>>,
    /// The instance lies in these rounds of the generate loops around it, the outermost first.
    rounds: Vec<String>,
    /// The path has this many parts, up to and including this instance.
    pub depth: usize,
}

/// Returns the levels of the instance whose path has these `parts`.
pub fn levels<'t>(index: &Index<'t>, parts: &[&str]) -> Option<Vec<Level<'t>>> {
    let top = Level { module: index.module(parts.first()?)?, instance: None, rounds: Vec::new(), depth: 1 };
    let (mut levels, mut labels, mut rounds) = (vec![top], Vec::new(), Vec::new());
    for (at, part) in parts.iter().enumerate().skip(1) {
        let (name, round) = part.split_once('[').map_or((*part, None), |(name, rest)| (name, rest.strip_suffix(']')));
        let is_meant = |instance: &Node<'t>| {
            let blocks = instance.upwards().filter(|above| above.is(Kind::Generate));
            let mut named = blocks.filter_map(|block| block.find(Kind::Label));
            instance.word(0) == name && named.all(|label| labels.contains(&label.last_word()))
        };
        let found: Vec<_> = levels.last()?.module.descendants(Kind::Instance).filter(is_meant).collect();
        let Some(&instance) = found.first() else {
            labels.push(name);
            rounds.extend(round.map(str::to_owned));
            continue;
        };
        if found.iter().any(|other| other.parent().spelling() != instance.parent().spelling()) {
            return None;
        }
        let (module, instance) = (index.module(instance.parent().word(0))?, Some(instance));
        levels.push(Level { module, instance, rounds: std::mem::take(&mut rounds), depth: at + 1 });
        labels.clear();
    }
    labels.is_empty().then_some(levels)
}

/// Returns the value that `instance` gives the parameter `name` of its `module`.
pub fn given<'t>(instance: Node<'t>, module: Node<'t>, name: &str) -> Option<Node<'t>> {
    let hash = instance.parent().find(Kind::DataType)?.find(Kind::Other)?;
    let position = header::parameters(module).iter().filter(|known| known.is_open).position(|known| known.name == name);
    match hash.find(Kind::Arguments) {
        Some(arguments) => header::argument(arguments, name, position)?.child(0),
        None => hash.child(0).filter(|_| position == Some(0)),
    }
}

pub struct Copier<'c, 't> {
    pub index: &'c Index<'t>,
    pub levels: &'c [Level<'t>],
    /// For each compilation, this has what its command line gave the top's parameters.
    pub top_parameters: &'c [Vec<String>],
    /// Some `defparam` sets a parameter of each of these names.
    pub redefined: &'c HashSet<&'t str>,
    /// Each comes after those that it needs.
    pub declarations: IndexSet<String>,
    pub begun: HashSet<String>,
}

impl<'t> Copier<'_, 't> {
    /// Returns the value that the command lines give the top's parameter `name`, if they do.
    pub fn on_command_line(&self, name: &str, declaration: Node<'t>) -> Result<Option<String>, Refusal> {
        let value = |assignments: &Vec<String>| {
            let mut pairs = assignments.iter().filter_map(|assignment| assignment.split_once('='));
            pairs.rfind(|(path, _)| path.rsplit('.').next() == Some(name)).map(|(_, value)| value.to_owned())
        };
        match &Vec::from_iter(self.top_parameters.iter().map(value).collect::<HashSet<_>>())[..] {
            [only] => Ok(only.clone()),
            _ => Err(Refusal::of(declaration, format!("it is not known which value each test gives `{name}`"))),
        }
    }

    /// Returns the code of `node`, which lies in the module at `level`, and declares the constants that it uses.
    pub fn copy(&mut self, level: usize, node: Node<'t>) -> Result<String, Refusal> {
        let (module, mut edits) = (self.levels[level].module, Edits::default());
        let is_import = |item: &Node<'t>| item.is(Kind::Other) && item.word(0) == "import" && item.word(2) == "::";
        self.declarations.extend(module.subtree().filter(is_import).map(|item| one_line(item, &Edits::default())));
        let own = node.descendants(Kind::Declarator).filter(|own| !own.parent().is(Kind::DataType));
        let own: HashSet<_> = own.filter_map(Node::name).collect();
        let members = node.descendants(Kind::Declarator).filter(|own| own.parent().parent().is(Kind::DataType));
        let members: HashSet<_> = members.map(|member| member.position_in(node)).collect();
        for at in (0..node.word_count()).filter(|at| !members.contains(at)) {
            let (name, first) = (node.word(at), node.token_range().start + at);
            let is_qualified = at > 0 && matches!(node.word(at - 1), "." | "::") || node.word(at + 1) == "::";
            let is_own = own.contains(name) && node.is(Kind::Function);
            if !is_qualified
                && !is_own
                && let Some(copied) = self.declare(level, name)?
            {
                edits.replace(first..first + 1, copied);
            }
        }
        Ok(one_line(node, &edits))
    }

    /// Declares a copy of what `name` means in the module at `level`, and returns the copy's name.
    fn declare(&mut self, level: usize, name: &str) -> Result<Option<String>, Refusal> {
        let (Level { module, instance, .. }, below) = (&self.levels[level], self.levels.get(level + 1));
        let (module, instance) = (*module, *instance);
        let copied = format!("{}_{name}", instance.map_or(module.name().unwrap_or_default(), |node| node.word(0)));
        let loops = below.and_then(|below| below.instance).into_iter().flat_map(Node::upwards);
        let loops: Vec<_> = loops.filter(|above| above.is(Kind::Generate) && above.word(0) == "for").collect();
        let counters = loops.iter().rev().map(|each| each.word(if each.word(2) == "genvar" { 3 } else { 2 }));
        let rounds = below.into_iter().flat_map(|below| &below.rounds);
        if let Some((_, round)) = counters.zip(rounds).find(|(counter, _)| *counter == name) {
            return Ok(Some(format!("({round})")));
        }
        let is_own = |node: &Node<'t>| node.enclosing(Kind::Module) == Some(module);
        let declaration = match Vec::from_iter(self.index.meanings(name, Some(module)).filter(is_own))[..] {
            [] => {
                let is_variable =
                    |node: &Node<'t>| node.name() == Some(name) && node.enclosing(Kind::DataType).is_none();
                let variable = module.descendants(Kind::Declarator).find(is_variable);
                let cause = format!("a parameter's value depends on `{name}`, which is no constant");
                return variable.map_or(Ok(None), |node| Err(Refusal::of(node, cause)));
            }
            [only] if !self.redefined.contains(name) => only,
            [first, ..] => return Err(Refusal::of(first, format!("`{name}` is given a value in several places"))),
        };
        if !self.begun.insert(format!("{level} {name}")) {
            return Ok(Some(copied));
        }
        let is_it = |parameter: &header::Parameter<'t>| parameter.name == name && parameter.node == declaration;
        let Some(parameter) = header::parameters(module).into_iter().find(is_it) else {
            // The values of an enumeration come with their type.
            let values = declaration.descendants(Kind::Declarator).filter(|node| node.parent().is(Kind::DataType));
            let names = values.chain([declaration]).filter_map(Node::name);
            self.begun.extend(names.map(|name| format!("{level} {name}")));
            let code = self.copy(level, declaration)?;
            self.declarations.insert(code);
            return Ok(Some(copied));
        };
        let handed = match instance.filter(|_| parameter.is_open).and_then(|node| given(node, module, name)) {
            Some(value) => Some(self.copy(level - 1, value)?),
            None if level == 0 && parameter.is_open => self.on_command_line(name, declaration)?,
            None => None,
        };
        let value = match (handed, parameter.default) {
            (Some(value), _) => value,
            (None, Some(default)) => self.copy(level, default)?,
            (None, None) => return Err(Refusal::of(declaration, format!("`{name}` has no value"))),
        };
        let mut copy_all = |nodes: &[Node<'t>]| {
            nodes.iter().map(|node| Ok(self.copy(level, *node)? + " ")).collect::<Result<String, Refusal>>()
        };
        let code = if parameter.is_type {
            format!("typedef {value} {copied};")
        } else {
            let (data_type, dimensions) = (copy_all(parameter.data_type.as_slice())?, copy_all(&parameter.dimensions)?);
            format!("localparam {data_type}{copied} {dimensions}= {value};")
        };
        self.declarations.insert(code);
        Ok(Some(copied))
    }
}
