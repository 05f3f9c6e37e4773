//! Finds the ways in which a change can escape from the proved modules without passing their ports.

use std::collections::HashMap;

use indexmap::IndexSet;

use crate::verilog::tree::{Kind, Node, Tree, top_level};

/// Returns the modules that are hardware. A module without ports is taken for a testbench's top.
fn hardware(trees: &[Tree]) -> impl Iterator<Item = Node<'_>> {
    top_level(trees).filter(|item| item.is(Kind::Module) && item.ports().is_some())
}

fn instantiations(trees: &[Tree]) -> impl Iterator<Item = Node<'_>> {
    trees.iter().flat_map(|tree| tree.root().descendants(Kind::Instantiation))
}

/// Returns a hierarchical name that leads into one of the `proved` modules, or out of one.
pub fn hierarchical_name<'t>(trees: &'t [Tree], proved: &IndexSet<&str>) -> Option<&'t str> {
    // This maps each name of a module or an instance to whether it may name a proved module.
    let mut scopes = HashMap::<_, bool>::new();
    let modules = trees.iter().flat_map(|tree| tree.root().all(Kind::Module)).filter_map(Node::name);
    let instances = instantiations(trees)
        .flat_map(|made| made.all(Kind::Instance).map(move |instance| (instance.word(0), made.word(0))));
    for (name, module) in modules.map(|name| (name, name)).chain(instances) {
        *scopes.entry(name).or_default() |= proved.contains(module);
    }
    hardware(trees).find_map(|module| {
        let is_proved = module.name().is_some_and(|name| proved.contains(name));
        let own: IndexSet<_> = module.descendants(Kind::Declarator).filter_map(Node::name).collect();
        let crosses = |member: &Node<'_>| {
            let path = member.child(0).into_iter().flat_map(Node::words);
            !own.contains(member.word(0))
                && path.filter_map(|word| scopes.get(word)).any(|&leads_in| leads_in || is_proved)
        };
        module.descendants(Kind::Member).find(crosses).map(Node::spelling)
    })
}

/// Returns a module that is in use but not among the `proved`. Such a module may also use mutated code from a package
/// or a header, which the proof would miss.
pub fn unproved_module<'t>(trees: &'t [Tree], proved: &IndexSet<&str>) -> Option<&'t str> {
    let used: IndexSet<_> = instantiations(trees).map(|made| made.word(0)).collect();
    let holds_proved =
        |module: &Node<'_>| module.descendants(Kind::Instantiation).any(|node| proved.contains(node.word(0)));
    let is_in_use = |module: &Node<'_>| module.name().is_some_and(|name| used.contains(name)) || holds_proved(module);
    hardware(trees).filter(is_in_use).filter_map(Node::name).find(|name| !proved.contains(name))
}
