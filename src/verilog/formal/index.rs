//! Looks up what a name means in one compilation: a module, a constant, a type or a subroutine.

use std::collections::HashMap;

use indexmap::IndexSet;

use super::header::{self, Port};
use crate::verilog::tree::{Kind, Node, Tree, top_level};

pub struct Index<'t> {
    pub trees: &'t [Tree],
    modules: HashMap<&'t str, Vec<Node<'t>>>,
    /// Each declaration comes with its module, unless it lies in a package or at the top of a file.
    declarations: HashMap<&'t str, Vec<(Node<'t>, Option<Node<'t>>)>>,
}

/// Returns the name that `node` declares and the whole declaration, unless it is a module's variable.
fn declared(node: Node<'_>) -> Option<(&str, Node<'_>)> {
    let parent = node.parent();
    let declaration = match (node.kind(), parent.kind()) {
        (Kind::Function | Kind::Task | Kind::Typedef, _) => node,
        (Kind::Other, _) if matches!(node.word(0), "property" | "sequence" | "let") => node,
        (Kind::Name, Kind::Parameter) => return Some((node.spelling(), parent)),
        (Kind::Declarator, Kind::Parameter) => parent,
        // This is a value of an enumeration.
        (Kind::Declarator, Kind::DataType) => {
            node.upwards().filter(|above| matches!(above.kind(), Kind::Typedef | Kind::Declaration)).last()?
        }
        (Kind::Declarator, Kind::Declaration) if matches!(parent.parent().kind(), Kind::Package | Kind::File) => parent,
        _ => return None,
    };
    Some((node.name()?, declaration))
}

impl<'t> Index<'t> {
    pub fn of(trees: &'t [Tree]) -> Self {
        let mut index = Self { trees, modules: HashMap::new(), declarations: HashMap::new() };
        for item in top_level(trees) {
            let module = Some(item).filter(|item| item.is(Kind::Module));
            if let Some(name) = module.and_then(Node::name) {
                index.modules.entry(name).or_default().push(item);
            }
            let found = item.subtree().filter_map(declared);
            for (name, node) in found.filter(|(_, node)| node.enclosing(Kind::TestCode).is_none()) {
                index.declarations.entry(name).or_default().push((node, module));
            }
        }
        index
    }

    /// Returns the modules or interfaces of this name. A legal design has at most one.
    pub fn modules(&self, name: &str) -> &[Node<'t>] {
        self.modules.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn module(&self, name: &str) -> Option<Node<'t>> {
        self.modules(name).first().copied()
    }

    pub fn is_interface(&self, name: &str) -> bool {
        self.module(name).is_some_and(|module| module.word(0) == "interface")
    }

    pub fn ports(&self, module: Node<'t>) -> indexmap::IndexMap<&'t str, Port<'t>> {
        header::ports(module, |name| self.is_interface(name))
    }

    /// Returns the declarations that `name` may mean within `module`. With `None`, only the shared ones count.
    pub fn meanings(&self, name: &str, module: Option<Node<'t>>) -> impl Iterator<Item = Node<'t>> {
        let all = self.declarations.get(name).into_iter().flatten();
        all.filter(move |(_, owner)| owner.is_none() || *owner == module).map(|(node, _)| *node)
    }

    /// Returns the subroutines of this name, in any module.
    pub fn subroutines(&self, name: &str) -> impl Iterator<Item = Node<'t>> {
        let all = self.declarations.get(name).into_iter().flatten().map(|(node, _)| *node);
        all.filter(|node| matches!(node.kind(), Kind::Function | Kind::Task))
    }

    /// Returns the declarations that these `words` of `module` may refer to, directly or through others.
    pub fn needed_by<'w>(&self, words: impl Iterator<Item = &'w str>, module: Option<Node<'t>>) -> Vec<Node<'t>>
    where
        't: 'w,
    {
        let (mut names, mut found, mut done) = (words.collect::<IndexSet<_>>(), Vec::new(), 0);
        while let Some(&name) = names.get_index(done) {
            for declaration in self.meanings(name, module) {
                if !found.contains(&declaration) {
                    names.extend(declaration.words());
                    found.push(declaration);
                }
            }
            done += 1;
        }
        found
    }

    /// Returns the code of `node` and of all the declarations that it depends on, as one text to compare.
    pub fn code_behind(&self, node: Node<'t>) -> String {
        let needed = self.needed_by(node.words(), node.enclosing(Kind::Module));
        needed.into_iter().chain([node]).map(Node::spelling).collect()
    }

    /// Returns the names that the `port` of `module` is connected to, each after its module, up to the testbench.
    pub fn nets_above(&self, module: Node<'t>, port: &'t str) -> Vec<(Node<'t>, &'t str)> {
        let (mut found, mut done) = (vec![(module, port)], 0);
        while let Some(&(module, port)) = found.get(done) {
            let position = self.ports(module).get_index_of(port);
            for (_, instance) in self.instances().filter(|(name, _)| position.is_some() && module.name() == Some(name))
            {
                let given = instance.find(Kind::Arguments).and_then(|list| header::argument(list, port, position));
                // A port that is given no value may be connected by its name alone.
                let value = given.and_then(|given| given.child(0));
                let names =
                    value.map_or(vec![port], |value| value.descendants(Kind::Identifier).map(Node::spelling).collect());
                for net in instance
                    .enclosing(Kind::Module)
                    .into_iter()
                    .flat_map(|outer| names.iter().map(move |name| (outer, *name)))
                {
                    found.extend((!found.contains(&net)).then_some(net));
                }
            }
            done += 1;
        }
        found.split_off(1)
    }

    /// Returns every instance in the compilation, after the name of its module.
    pub fn instances(&self) -> impl Iterator<Item = (&'t str, Node<'t>)> {
        let all = self.trees.iter().flat_map(|tree| tree.root().descendants(Kind::Instantiation));
        all.flat_map(|made| made.all(Kind::Instance).map(move |instance| (made.word(0), instance)))
    }
}
