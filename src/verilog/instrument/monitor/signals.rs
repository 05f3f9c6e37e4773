//! The signals, clocks and parameters of a module that a monitor can read.

use std::collections::HashSet;
use std::sync::LazyLock;

use indexmap::{IndexMap, IndexSet};
use regex::Regex;

use crate::verilog::tree::{Kind, Node, Tree};
use crate::verilog::walk::reset;

const VECTOR_TYPE_WORDS: &[&str] = &[
    "[", "logic", "reg", "bit", "signed", "unsigned", "integer", "int", "byte", "shortint", "longint", "time", "enum",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SignalDirection {
    Input,
    /// An `inout` too.
    Output,
    Internal,
}

#[derive(Debug, Clone)]
pub struct Signal {
    pub name: String,
    pub direction: SignalDirection,
    /// For a memory, its two bounds as they are written.
    pub bounds: Option<(String, String)>,
}

fn is_packed(data_type: Node<'_>, packed: &HashSet<&str>) -> bool {
    let name = data_type.word(if data_type.word(1) == "::" { 2 } else { 0 });
    VECTOR_TYPE_WORDS.contains(&name) || data_type.word(1) == "packed" || packed.contains(name)
}

/// The names that `typedef` gives to plain bits.
pub fn packed_types(trees: &[Tree]) -> HashSet<&str> {
    let mut packed = HashSet::new();
    for typedef in trees.iter().flat_map(|tree| tree.root().subtree()).filter(|node| node.is(Kind::Typedef)) {
        let name = typedef.word(typedef.word_count().saturating_sub(2));
        if name != "]" && typedef.find(Kind::DataType).is_some_and(|data_type| is_packed(data_type, &packed)) {
            packed.insert(name);
        }
    }
    packed
}

/// The signals that can be read, ports first, and the ports that cannot.
pub fn of(module: Node<'_>, packed: &HashSet<&str>) -> (Vec<Signal>, Vec<String>) {
    let ports = module.find(Kind::Header).and_then(|header| header.find(Kind::Ports));
    let (mut found, mut typed, mut listed) = (IndexMap::<_, (SignalDirection, Option<Signal>)>::new(), None, None);
    for item in ports.into_iter().flat_map(|ports| ports.all(Kind::Port)).chain(module.all(Kind::Declaration)) {
        // A port that is only a name takes the type and direction of the one before it.
        if item.find(Kind::Declarator).is_some_and(|declarator| declarator.position_in(item) > 0) {
            typed = Some(item);
        }
        let Some(typed) = typed.filter(|typed| !matches!(typed.word(0), "genvar" | "event" | "const")) else {
            continue;
        };
        let direction = match (typed.word(0), item.is(Kind::Port)) {
            ("input", _) => SignalDirection::Input,
            ("output" | "inout" | "ref", _) => SignalDirection::Output,
            (_, true) => listed.filter(|_| typed.word(1) != ".").unwrap_or(SignalDirection::Output),
            (_, false) => SignalDirection::Internal,
        };
        listed = Some(direction);
        let is_bits = typed.find(Kind::DataType).map_or(typed.word(1) != ".", |data_type| is_packed(data_type, packed));
        for (declarator, name) in
            item.all(Kind::Declarator).filter_map(|declarator| Some((declarator, declarator.name()?)))
        {
            let bounds = match Vec::from_iter(declarator.all(Kind::Dimension))[..] {
                [] => Some(None),
                [only] => match Vec::from_iter(only.children().map(Node::spaced))[..] {
                    [ref size]
                        if only.word_count() > 2
                            && only.word(1) != "$"
                            && !VECTOR_TYPE_WORDS.contains(&only.word(1))
                            && only.word(1) != "string" =>
                    {
                        Some(Some(("0".to_owned(), format!("({size}) - 1"))))
                    }
                    [ref left, ref right] if only.word(1) != "$" => Some(Some((left.clone(), right.clone()))),
                    _ => None,
                },
                _ => None,
            };
            let entry = found.entry(name).or_insert((direction, None));
            let name = if name.starts_with('\\') { format!("{name} ") } else { name.to_owned() };
            entry.1 = bounds.filter(|_| is_bits).map(|bounds| Signal { name, direction: entry.0, bounds });
        }
    }
    let unreadable =
        found.iter().filter(|(_, (direction, signal))| *direction == SignalDirection::Output && signal.is_none());
    let unreadable = unreadable.map(|(name, _)| (*name).to_owned()).collect();
    (found.into_values().filter_map(|(_, signal)| signal).collect(), unreadable)
}

/// What its processes are clocked by, or for a module that only connects others, the inputs that are named like a clock.
pub fn clocks(module: Node<'_>, signals: &[Signal]) -> Vec<String> {
    static CLOCK: LazyLock<Regex> = crate::pattern!(r"(?i)^(?:\w*_|[a-z])?(?:clk|clock)(?:_?(?:i|in|\d+))?$");
    let processes = module.subtree().filter(|node| node.is(Kind::Process));
    let edges = processes
        .flat_map(|process| Some(reset::clocks(process.find(Kind::Timed)?.find(Kind::Timing)?, process)))
        .flatten();
    let own: IndexSet<_> = edges.filter(|edge| edge.word_count() == 2).map(|edge| edge.word(1)).collect();
    let is_clock = |signal: &&Signal| {
        signal.bounds.is_none()
            && (own.contains(signal.name.as_str())
                || signal.direction == SignalDirection::Input && CLOCK.is_match(&signal.name))
    };
    signals.iter().filter(is_clock).map(|signal| signal.name.clone()).collect()
}

/// The module's own parameters and local ones, each with whether an instance can set it.
pub fn parameter_declarators<'t>(module: Node<'t>) -> impl Iterator<Item = (Node<'t>, bool)> {
    let in_header =
        module.find(Kind::Header).into_iter().flat_map(Node::subtree).filter(|node| node.is(Kind::Parameter));
    let mut is_overridable = true;
    in_header.chain(module.all(Kind::Parameter)).flat_map(move |parameter| {
        is_overridable = if matches!(parameter.word(0), "parameter" | "localparam") {
            parameter.word(0) == "parameter"
        } else {
            is_overridable
        };
        parameter.all(Kind::Declarator).map(move |declarator| (declarator, is_overridable))
    })
}

pub fn parameters(module: Node<'_>) -> Option<Vec<String>> {
    let plain = |(declarator, _): (Node<'_>, bool)| {
        let has_other_type = (0..3)
            .any(|at| matches!(declarator.parent().word(at), "type" | "real" | "realtime" | "shortreal" | "string"));
        let is_real = declarator
            .subtree()
            .any(|node| node.is(Kind::Literal) && !node.spelling().starts_with('"') && node.spelling().contains('.'));
        declarator
            .name()
            .filter(|_| !has_other_type && !is_real && declarator.find(Kind::Dimension).is_none())
            .map(str::to_owned)
    };
    parameter_declarators(module).filter(|(_, is_overridable)| *is_overridable).map(plain).collect()
}
