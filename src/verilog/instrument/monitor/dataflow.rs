//! Follows a value through a module by name alone, whatever its parameters and conditions are.

use std::collections::HashMap;

use indexmap::IndexSet;

use crate::verilog::tree::{Kind, Node, identifiers, targets};

fn is_expression(node: Node<'_>) -> bool {
    use Kind::{Binary, Call, Identifier, Inside, Member, Paren, Prefix, Select};
    matches!(node.kind(), Binary | Call | Identifier | Inside | Member | Paren | Prefix | Select)
}

/// An assignment, a declaration or an instance. An instance writes nothing.
struct Dependency<'t> {
    /// The names that the code reads, with those in the conditions around it.
    read: Vec<&'t str>,
    written: Vec<&'t str>,
}

pub struct Dataflow<'t> {
    dependencies: Vec<Dependency<'t>>,
    readers: HashMap<&'t str, Vec<usize>>,
    ports: IndexSet<&'t str>,
}

/// What lies between some variables and the ports or instances that they reach.
#[derive(Default)]
pub struct Downstream<'t> {
    /// All names that are read on the way.
    pub read: IndexSet<&'t str>,
    pub enters_instance: bool,
}

impl<'t> Dataflow<'t> {
    pub fn of(module: Node<'t>) -> Self {
        let is_dependency =
            |node: &Node<'t>| node.is_assignment() || matches!(node.kind(), Kind::Declarator | Kind::Instance);
        let dependency = |node: Node<'t>| {
            let branches = node
                .upwards()
                .filter(|above| matches!(above.kind(), Kind::If | Kind::Case | Kind::Arm | Kind::Generate));
            let conditions = branches.filter_map(|branch| branch.child(0)).filter(|first| is_expression(*first));
            let read = conditions.chain([node]).flat_map(identifiers).map(Node::spelling).collect();
            Dependency { read, written: if node.is(Kind::Instance) { Vec::new() } else { targets(node) } }
        };
        let dependencies: Vec<_> = module.subtree().filter(is_dependency).map(dependency).collect();
        let mut readers = HashMap::<_, Vec<_>>::new();
        for (position, dependency) in dependencies.iter().enumerate() {
            dependency.read.iter().for_each(|name| readers.entry(*name).or_default().push(position));
        }
        let header = module.find(Kind::Header).and_then(|header| header.find(Kind::Ports));
        let ports = header.into_iter().flat_map(Node::words).collect();
        Self { dependencies, readers, ports }
    }

    /// Follows the `variables` forwards. The result is empty if they reach no port and no instance.
    pub fn downstream(&self, variables: &[&'t str]) -> Downstream<'t> {
        let mut reached: IndexSet<_> = variables.iter().copied().collect();
        let (mut found, mut done) = (Downstream::default(), 0);
        while let Some(name) = reached.get_index(done).copied() {
            for dependency in self.readers.get(name).into_iter().flatten().map(|&position| &self.dependencies[position])
            {
                reached.extend(&dependency.written);
                found.read.extend(&dependency.read);
                found.enters_instance |= dependency.written.is_empty();
            }
            done += 1;
        }
        let leaves_module = found.enters_instance || reached.iter().any(|name| self.ports.contains(name));
        if leaves_module { found } else { Downstream::default() }
    }
}
