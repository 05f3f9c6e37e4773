//! Finds the signals that reach, through ports and combinational logic alone, one whose edge something waits for.
//!
//! A simulator that orders all logic when it compiles also folds constants. If a mutant makes such a signal constant,
//! the signal has its value from the start. Behind a guard it would rise to that value at time 0, which is an edge.

use std::collections::{HashMap, HashSet};

use crate::verilog::tree::{Kind, Node, Tree, identifiers, targets};

/// A signal is known by its module's name and its own.
type Signal<'t> = (&'t str, &'t str);

fn edges(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.descendants(Kind::Event).filter(|event| event.word(0).ends_with("edge"))
}

/// Returns the ports of `module` in their order.
fn ports(module: Node<'_>) -> Vec<&str> {
    let ports = module.ports().into_iter().flat_map(|list| list.all(Kind::Port));
    ports.map(|port| port.find(Kind::Declarator).and_then(Node::name).unwrap_or(port.last_word())).collect()
}

/// Returns each port that `instance` connects, with the names in its connection. A lone `bus.ready` is one name.
fn connections<'t>(instance: Node<'t>, ports: &[&'t str]) -> Vec<(&'t str, Vec<&'t str>)> {
    let arguments = instance.descendants(Kind::Arguments).take(1).flat_map(|list| list.all(Kind::Argument));
    let connection = |(position, argument): (usize, Node<'t>)| {
        let port = if argument.word(0) == "." { argument.word(1) } else { *ports.get(position)? };
        if let Some(member) = argument.child(0).filter(|value| value.is(Kind::Member) && value.word_count() == 3) {
            return Some((port, vec![member.spelling()]));
        }
        let names = identifiers(argument).map(Node::spelling).chain((argument.word_count() == 2).then_some(port));
        Some((port, names.collect()))
    };
    let by_wildcard = ports.iter().filter(|_| instance.spelling().contains(".*")).map(|port| (*port, vec![*port]));
    arguments.enumerate().filter_map(connection).chain(by_wildcard).collect()
}

/// Returns those signals for each module.
pub fn of(trees: &[Tree]) -> HashMap<&str, HashSet<&str>> {
    let modules = trees.iter().flat_map(|tree| tree.root().all(Kind::Module));
    let modules: Vec<_> = modules.filter_map(|module| Some((module.name()?, module))).collect();
    let all_ports: HashMap<_, _> = modules.iter().map(|&(name, module)| (name, ports(module))).collect();
    let (mut feeders, mut open) = (HashMap::<Signal<'_>, Vec<Signal<'_>>>::new(), Vec::new());
    for &(name, module) in &modules {
        for edge in edges(module) {
            open.extend(identifiers(edge).map(|signal| (name, signal.spelling())));
            // A hierarchical name may lead into any module.
            let members = edge.descendants(Kind::Member).map(Node::last_word);
            open.extend(members.flat_map(|member| modules.iter().map(move |&(other, _)| (other, member))));
        }
        let is_logic = |node: &Node<'_>| match node.kind() {
            Kind::Process => node.is_combinational(),
            kind => matches!(kind, Kind::ContinuousAssign | Kind::Declarator),
        };
        for logic in module.subtree().filter(is_logic) {
            for target in targets(logic) {
                feeders
                    .entry((name, target))
                    .or_default()
                    .extend(identifiers(logic).map(|read| (name, read.spelling())));
            }
        }
        for instance in module.descendants(Kind::Instance) {
            let Some((&child, ports)) = all_ports.get_key_value(instance.parent().word(0)) else { continue };
            for (port, names) in connections(instance, ports) {
                feeders.entry((child, port)).or_default().extend(names.iter().map(|&outer| (name, outer)));
                names.iter().for_each(|&outer| feeders.entry((name, outer)).or_default().push((child, port)));
            }
        }
    }
    // A structure or an interface depends on each of its members, but one member does not depend on the others.
    // An interface or a class may wait for a member under any name that ends in it.
    let awaited = HashSet::<_>::from_iter(trees.iter().flat_map(|tree| edges(tree.root())).flat_map(Node::words));
    let mut members = HashMap::<Signal<'_>, Vec<Signal<'_>>>::new();
    for signal @ (module, name) in feeders.keys().copied() {
        let Some((whole, member)) = name.split_once('.') else { continue };
        members.entry((module, whole)).or_default().push(signal);
        open.extend(awaited.contains(member).then_some(signal));
    }
    let mut found = HashMap::<_, HashSet<_>>::new();
    while let Some(signal @ (module, name)) = open.pop() {
        let whole = name.split('.').next().unwrap_or(name);
        found.entry(module).or_default().insert(whole);
        open.extend([signal, (module, whole)].iter().filter_map(|fed| feeders.remove(fed)).flatten());
        open.extend(members.remove(&signal).unwrap_or_default());
    }
    found
}
