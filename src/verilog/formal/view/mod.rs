//! Finds what the code outside the model can see and change within it, other than through its ports.

mod access;
mod harness;

use std::collections::{BTreeMap, HashMap, HashSet};

use access::{is_loop_counter, is_only_read, outer_words, read_back};
pub use harness::Harness;
use harness::Usage;

use super::hardware::{Sorter, Unit};
use super::header::{self, Direction};
use super::{INSTANCE, Refusal};
use crate::verilog::tree::{Kind, Node, Place};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Some code may read it.
    Read,
    /// A testbench reads it by its hierarchical name, so a generated test may do the same.
    Checked,
    Written,
}

/// A variable that counts as an output. If it is written too, it may take any value at any time.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Watch {
    pub is_checked: bool,
    pub is_written: bool,
}

/// The key is the name of the variable's instance, if it lies directly in one, and its own name.
pub type Watches = BTreeMap<(Option<String>, String), Watch>;

struct Scope<'s, 't> {
    unit: &'s Unit<'t>,
    /// The module's instances have these names.
    instances: HashSet<&'t str>,
    /// A hierarchical name may lead into the module by these too.
    others: HashSet<&'t str>,
    variables: HashMap<&'t str, Vec<Node<'t>>>,
}

pub struct View<'s, 't> {
    sorter: &'s Sorter<'s, 't>,
    /// The module under test comes first.
    scopes: Vec<Scope<'s, 't>>,
    pub watches: Watches,
    /// The outside depends on the meaning of these constants and subroutines, and says so in this place.
    pub used: Vec<(Node<'t>, Place)>,
}

/// An escaped name is the same as the plain one.
fn bare(name: &str) -> &str {
    name.trim_start_matches('\\')
}

fn variables_of(module: Node<'_>) -> HashMap<&str, Vec<Node<'_>>> {
    let mut found = HashMap::<_, Vec<_>>::new();
    for declarator in module.descendants(Kind::Declarator).filter(|node| node.enclosing(Kind::DataType).is_none()) {
        if let (Kind::Port | Kind::Declaration, Some(name)) = (declarator.parent().kind(), declarator.name()) {
            found.entry(bare(name)).or_default().push(declarator);
        }
    }
    // A net that is never declared comes from a connection or an assignment.
    let uses = module.subtree().filter(|node| matches!(node.kind(), Kind::Instance | Kind::ContinuousAssign));
    for name in uses.flat_map(|node| node.descendants(Kind::Identifier)) {
        found.entry(bare(name.spelling())).or_default();
    }
    found
}

impl<'s, 't> View<'s, 't> {
    /// The `units` are the model's modules, the one under test first.
    pub fn new(sorter: &'s Sorter<'s, 't>, units: &'s [Unit<'t>]) -> Self {
        let index = sorter.index;
        let mut names = HashMap::<_, HashSet<_>>::new();
        for (module, instance) in index.instances() {
            names.entry(module).or_default().insert(bare(instance.word(0)));
        }
        let ports = units.iter().flat_map(|unit| index.ports(unit.node));
        let interface_ports = ports.filter(|(_, port)| port.direction == Direction::Interface).map(|(name, _)| name);
        let interface_ports: Vec<_> = interface_ports.collect();
        let scope = |(at, unit): (usize, &'s Unit<'t>)| {
            let name = unit.node.name().unwrap_or_default();
            let mut instances = names.remove(name).unwrap_or_default();
            instances.extend((at == 0).then_some(INSTANCE));
            instances.extend(interface_ports.iter().filter(|_| index.is_interface(name)));
            let inner = unit.node.subtree().filter_map(|node| match node.kind() {
                Kind::Label => Some(node.last_word()),
                Kind::Function | Kind::Task => node.name(),
                _ => None,
            });
            let mut variables = variables_of(unit.node);
            variables.retain(|name, declarators| {
                !declarators.is_empty()
                    || !name.starts_with('$') && index.meanings(name, Some(unit.node)).next().is_none()
            });
            Scope { unit, instances, others: inner.chain([name]).collect(), variables }
        };
        Self {
            sorter,
            scopes: units.iter().enumerate().map(scope).collect(),
            watches: Watches::new(),
            used: Vec::new(),
        }
    }

    /// Notes an access to whatever `name` means in the module at position `scope`.
    pub fn touch(&mut self, scope: usize, name: &str, access: Access, place: &Place) -> Result<(), Refusal> {
        let Scope { unit, instances, variables, .. } = &self.scopes[scope];
        let Some(declarators) = variables.get(bare(name)) else { return Ok(()) };
        let is_array = declarators.iter().any(|declarator| declarator.find(Kind::Dimension).is_some());
        let refuse = |cause: String| Err(Refusal::at(place.clone(), cause).within(unit.node));
        // Yosys joins the parts of a wire's name with these characters.
        let is_ambiguous = |name: &str| name.contains(['.', '[']);
        if is_ambiguous(name) {
            return refuse(format!("`{name}` is used from outside, and its name looks like a path"));
        }
        if access == Access::Written && is_array && !self.sorter.has_slang {
            return refuse(format!(
                "the array `{name}` is written from outside, which only a Yosys with slang can follow"
            ));
        }
        if let Some(other) = (access == Access::Written).then(|| read_back(self.sorter, unit, name)).flatten() {
            let other = other.place();
            return refuse(format!(
                "`{name}` may be written from outside, and the process at {other} assigns and reads it"
            ));
        }
        let is_direct = |node: &Node<'_>| node.parent().parent() == unit.node || node.enclosing(Kind::Header).is_some();
        let is_named_by_instance = !declarators.is_empty()
            && declarators.iter().all(is_direct)
            && !instances.iter().copied().any(is_ambiguous);
        let owners: Vec<_> = match is_named_by_instance {
            true => instances.iter().map(|&instance| Some(instance.to_owned())).collect(),
            false => vec![None],
        };
        let is_plain = !is_array && declarators.iter().all(|node| node.parent().enclosing(Kind::Block).is_none());
        for owner in owners {
            let watch = self.watches.entry((owner, bare(name).to_owned())).or_default();
            watch.is_checked |= access == Access::Checked && is_plain && !declarators.is_empty();
            watch.is_written |= access == Access::Written;
        }
        Ok(())
    }

    /// Notes all that `code` does, which lies in the module at position `scope` and is not in the model.
    pub fn add_inner_code(&mut self, scope: usize, code: Node<'t>) -> Result<(), Refusal> {
        let module = self.scopes[scope].unit.node;
        let needed = self.sorter.index.needed_by(code.words(), Some(module));
        let runs = |node: &Node<'t>| matches!(node.kind(), Kind::Function | Kind::Task | Kind::Gate | Kind::Other);
        for part in needed.into_iter().filter(runs).chain([code]) {
            let place = part.place();
            let changed = part.descendants(Kind::Identifier).filter(|name| !is_only_read(self.sorter.index, *name));
            let mut written: HashSet<_> = changed.map(Node::spelling).collect();
            written.extend(part.name().filter(|_| part.is(Kind::Declarator)));
            for name in outer_words(part).into_iter().filter(|name| !is_loop_counter(module, name)) {
                let is_written = written.contains(name) || part.word(0) == "clocking";
                self.touch(scope, name, if is_written { Access::Written } else { Access::Read }, &place)?;
            }
            self.add_paths(part, Access::Read)?;
        }
        Ok(())
    }

    /// Notes the hierarchical names and the `bind`s in `code` that lead into the model.
    pub fn add_paths(&mut self, code: Node<'t>, read: Access) -> Result<(), Refusal> {
        for node in code.subtree() {
            if node.is(Kind::Other) && node.word(0) == "bind" {
                self.add_bind(node)?;
            }
            let is_parameter = || node.upwards().any(|above| above.is(Kind::Parameter) && above.word(0) == "defparam");
            let base = std::iter::successors(node.child(0), |base| base.child(0)).find(|base| !base.is(Kind::Select));
            let Some(owner) = base.filter(|_| node.is(Kind::Member) && !is_parameter()).map(Node::last_word) else {
                continue;
            };
            if node.is_dumped() {
                continue;
            }
            let (name, place) = (node.last_word(), node.place());
            let access = if is_only_read(self.sorter.index, node) { read } else { Access::Written };
            for at in 0..self.scopes.len() {
                let Scope { unit, instances, others, variables } = &self.scopes[at];
                let is_whole = instances.contains(bare(name)) && !matches!(node.word_after(), "." | "[");
                let is_into = instances.contains(bare(owner)) || others.contains(owner) || owner.starts_with("genblk");
                let module = unit.node;
                if is_whole && module.word(0) == "interface" {
                    let names: Vec<_> = variables.keys().copied().collect();
                    names.into_iter().try_for_each(|name| self.touch(at, name, Access::Written, &place))?;
                } else if is_into {
                    let is_own = |subroutine: Node<'t>| subroutine.enclosing(Kind::Module) == Some(module);
                    if self.sorter.index.subroutines(owner).any(is_own) {
                        let cause = format!("`{}` reaches into a subroutine", node.spelling());
                        return Err(Refusal::at(place, cause).within(module));
                    }
                    self.touch(at, name, access, &place)?;
                    self.use_declaration(at, name, &place)?;
                }
            }
        }
        Ok(())
    }

    /// Notes that the outside reads the constant or calls the subroutine `name`, if the module has one.
    fn use_declaration(&mut self, scope: usize, name: &str, place: &Place) -> Result<(), Refusal> {
        let module = Some(self.scopes[scope].unit.node);
        let own = self.sorter.index.meanings(name, module).filter(|node| node.enclosing(Kind::Module) == module);
        for declaration in Vec::from_iter(own) {
            if !self.used.iter().any(|(known, _)| *known == declaration) {
                self.used.push((declaration, place.clone()));
                if matches!(declaration.kind(), Kind::Function | Kind::Task) {
                    self.add_inner_code(scope, declaration)?;
                }
            }
        }
        Ok(())
    }

    fn add_bind(&mut self, bind: Node<'t>) -> Result<(), Refusal> {
        let (index, place) = (self.sorter.index, bind.place());
        let target: HashSet<_> = bind.child(0).into_iter().flat_map(Node::words).collect();
        let bound = bind.find(Kind::DataType).and_then(|name| index.module(name.word(0)));
        let ports = bound.map(|module| index.ports(module)).unwrap_or_default();
        let connects_all = bind.spelling().contains(".*");
        let implied = ports.iter().filter(|(name, _)| connects_all || bind.spelling().contains(&format!(".{name}")));
        let mut names: Vec<_> = implied.map(|(name, port)| (*name, port.direction == Direction::Input)).collect();
        names.extend(
            bind.descendants(Kind::Identifier).map(|name| (name.spelling(), is_only_read(self.sorter.index, name))),
        );
        // The bound module may call its host's functions.
        let calls = bound.into_iter().flat_map(|module| module.descendants(Kind::Call)).map(|call| call.word(0));
        let calls: Vec<_> = calls.collect();
        for at in 0..self.scopes.len() {
            let Scope { instances, others, .. } = &self.scopes[at];
            if target.iter().any(|name| instances.contains(name) || others.contains(name)) {
                for &(name, is_read) in &names {
                    self.touch(at, name, if is_read { Access::Read } else { Access::Written }, &place)?;
                }
                let used = names.iter().map(|(name, _)| name).chain(&calls);
                used.into_iter().try_for_each(|name| self.use_declaration(at, name, &place))?;
            }
        }
        Ok(())
    }

    /// Notes what a test in another language may reach. The module under test may be the top of its simulation.
    pub fn add_harness(&mut self, harness: &Harness, is_top: bool) -> Result<(), Refusal> {
        if let Some(place) = &harness.computed {
            let cause = "the test works out a name as it runs, so it may reach any signal; spell the name out";
            return Err(Refusal::at(place.clone(), cause));
        }
        for at in 0..self.scopes.len() {
            let Scope { unit, instances, variables, .. } = &self.scopes[at];
            let (module, is_top) = (unit.node, is_top && at == 0);
            let own_name = module.name().filter(|_| is_top);
            let entry = instances.iter().copied().chain(own_name).filter_map(|name| harness.usage(name));
            let entry = entry.max_by_key(|(usage, _)| *usage);
            if entry.is_none() && !(is_top && harness.starts_in_top) {
                continue;
            }
            let ports = self.sorter.index.ports(module);
            let constants = header::parameters(module).into_iter().map(|parameter| parameter.name);
            for name in variables.keys().copied().chain(constants).collect::<Vec<_>>() {
                let is_port = ports.contains_key(name);
                // Whoever is handed an instance may drive its ports.
                let handed = entry.filter(|(usage, _)| is_port && !is_top && *usage != Usage::Read);
                let Some((usage, place)) = handed.or(harness.usage(name)) else { continue };
                let is_read = usage == Usage::Read || usage == Usage::Passed && is_top && is_port;
                self.touch(at, name, if is_read { Access::Read } else { Access::Written }, place)?;
                self.use_declaration(at, name, place)?;
            }
        }
        Ok(())
    }

    /// Notes the outputs of the module under test that are one net with something that the outside forces.
    pub fn add_forced_outputs(&mut self, harness: &Harness) -> Result<(), Refusal> {
        let index = self.sorter.index;
        let statements = index.trees.iter().flat_map(|tree| tree.root().descendants(Kind::OtherStatement));
        let forces: Vec<_> = statements.filter(|node| node.word(0) == "force").collect();
        let forced = |module: Node<'t>, name: &str| {
            let names_it = |force: &&Node<'t>| force.words().take_while(|word| *word != "=").any(|word| word == name);
            let is_written = |(usage, _): &(Usage, &Place)| {
                *usage == Usage::Written || *usage == Usage::Passed && !index.ports(module).contains_key(name)
            };
            let by_harness = harness.usage(name).filter(is_written).map(|(_, place)| place.clone());
            forces.iter().find(names_it).map(|force| force.place()).or(by_harness)
        };
        let top = self.scopes[0].unit;
        let targets = top.kept().filter(|node| node.is_assignment() && node.parent().is(Kind::Simple));
        let variables: HashSet<_> = targets.filter_map(|node| node.child(0)).flat_map(Node::variables).collect();
        for (port, declared) in index.ports(top.node) {
            let is_net = declared.direction == Direction::Output && !variables.contains(port);
            let mut nets = index.nets_above(top.node, port).into_iter().filter(|_| is_net);
            if let Some(place) = nets.find_map(|(module, name)| forced(module, name)) {
                self.touch(0, port, Access::Written, &place)?;
            }
        }
        Ok(())
    }
}
