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
    /// An `inout` counts as an output.
    Output,
    Internal,
}

#[derive(Debug, Clone)]
pub struct Signal {
    pub name: String,
    pub direction: SignalDirection,
    /// A memory has two bounds, which are kept as Verilog expressions.
    pub bounds: Option<(String, String)>,
}

fn is_packed(data_type: Node<'_>, packed: &HashSet<&str>) -> bool {
    let name = data_type.word(if data_type.word(1) == "::" { 2 } else { 0 });
    VECTOR_TYPE_WORDS.contains(&name) || data_type.word(1) == "packed" || packed.contains(name)
}

/// Returns the names that `typedef` gives to plain bits.
pub fn packed_types(trees: &[Tree]) -> HashSet<&str> {
    let mut packed = HashSet::new();
    for typedef in trees.iter().flat_map(|tree| tree.root().descendants(Kind::Typedef)) {
        let name = typedef.word(typedef.word_count().saturating_sub(2));
        if name != "]" && typedef.find(Kind::DataType).is_some_and(|data_type| is_packed(data_type, &packed)) {
            packed.insert(name);
        }
    }
    packed
}

/// Returns the two bounds of a memory's `dimension`, or `None` for a queue or a dynamic or associative array.
fn memory_bounds(dimension: Node<'_>) -> Option<(String, String)> {
    let first = dimension.word(1);
    let is_size = dimension.word_count() > 2 && !VECTOR_TYPE_WORDS.contains(&first) && first != "string";
    match &Vec::from_iter(dimension.children().map(Node::spaced))[..] {
        _ if first == "$" => None,
        [size] if is_size => Some(("0".to_owned(), format!("({size}) - 1"))),
        [left, right] => Some((left.clone(), right.clone())),
        _ => None,
    }
}

/// Returns the signals that a monitor can read, ports first, and the names of the outputs that it cannot read.
pub fn of(module: Node<'_>, packed: &HashSet<&str>) -> (Vec<Signal>, Vec<String>) {
    let ports = module.find(Kind::Header).and_then(|header| header.find(Kind::Ports));
    let mut found = IndexMap::<_, (SignalDirection, Option<Signal>)>::new();
    let (mut typed, mut previous_direction) = (None, None);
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
            (_, true) => previous_direction.filter(|_| typed.word(1) != ".").unwrap_or(SignalDirection::Output),
            (_, false) => SignalDirection::Internal,
        };
        previous_direction = Some(direction);
        let is_bits = typed.find(Kind::DataType).map_or(typed.word(1) != ".", |data_type| is_packed(data_type, packed));
        for declarator in item.all(Kind::Declarator) {
            let Some(name) = declarator.name() else { continue };
            let bounds = match Vec::from_iter(declarator.all(Kind::Dimension))[..] {
                [] => Some(None),
                [only] => memory_bounds(only).map(Some),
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

/// Returns the signals that clock the module's processes, and the inputs that are named like a clock. The names are all
/// there is to go by in a module that only connects others.
pub fn clocks(module: Node<'_>, signals: &[Signal]) -> Vec<String> {
    static CLOCK: LazyLock<Regex> = crate::pattern!(r"(?i)^(?:\w*_|[a-z])?(?:clk|clock)(?:_?(?:i|in|\d+))?$");
    let clock_edges = |process| Some(reset::clocks(Node::find(process, Kind::Timed)?.find(Kind::Timing)?, process));
    let edges = module.descendants(Kind::Process).filter_map(clock_edges).flatten();
    let own: IndexSet<_> = edges.filter(|edge| edge.word_count() == 2).map(|edge| edge.word(1)).collect();
    let is_clock = |signal: &&Signal| {
        signal.bounds.is_none()
            && (own.contains(signal.name.as_str())
                || signal.direction == SignalDirection::Input && CLOCK.is_match(&signal.name))
    };
    signals.iter().filter(is_clock).map(|signal| signal.name.clone()).collect()
}

/// Returns the module's parameters and local parameters, each with whether an instance can set it.
pub(super) fn parameter_declarators<'t>(module: Node<'t>) -> impl Iterator<Item = (Node<'t>, bool)> {
    let in_header = module.find(Kind::Header).into_iter().flat_map(|header| header.descendants(Kind::Parameter));
    let mut is_overridable = true;
    in_header.chain(module.all(Kind::Parameter)).flat_map(move |parameter| {
        // A declaration without a keyword is of the same kind as the one before it.
        if let keyword @ ("parameter" | "localparam") = parameter.word(0) {
            is_overridable = keyword == "parameter";
        }
        parameter.all(Kind::Declarator).map(move |declarator| (declarator, is_overridable))
    })
}

/// Returns the parameters that an instance can set, of those that a monitor can print as bits.
pub fn parameters(module: Node<'_>, packed: &HashSet<&str>) -> Vec<String> {
    let mut data_type = None;
    let is_printable = |&(declarator, is_overridable): &(Node<'_>, bool)| {
        let declaration = declarator.parent();
        // A declaration without a keyword or a type has the type of the one before it.
        let inherited = data_type.filter(|_| !matches!(declaration.word(0), "parameter" | "localparam"));
        data_type = declaration.find(Kind::DataType).map(|own| is_packed(own, packed)).or(inherited);
        let is_pattern = declarator.find(Kind::Pattern).is_some() && data_type.is_none();
        is_overridable && data_type.unwrap_or(true) && declarator.find(Kind::Dimension).is_none() && !is_pattern
    };
    parameter_declarators(module).filter(is_printable).filter_map(|(node, _)| node.name()).map(str::to_owned).collect()
}

/// Returns each module and name that a hierarchical name such as `dut.count` reads, other than to dump it.
pub fn named_from_outside(trees: &[Tree]) -> HashSet<(&str, &str)> {
    let mut found = HashSet::new();
    for module in trees.iter().flat_map(|tree| tree.root().all(Kind::Module)) {
        let instances = module.descendants(Kind::Instance);
        let modules: IndexMap<_, _> = instances.map(|node| (node.word(0), node.parent().word(0))).collect();
        let is_read = |member: &Node<'_>| {
            let is_target = |node: Node<'_>| node.parent().child(0) == Some(node) && node.parent().is_assignment();
            let is_set_or_dumped = |node: Node<'_>| {
                node.word(0).starts_with("$dump")
                    || node.word(0).starts_with("$readmem")
                    || matches!(node.word(0), "force" | "release")
            };
            member.word_count() == 3 && !member.upwards().any(|node| is_target(node) || is_set_or_dumped(node))
        };
        let members = module.descendants(Kind::Member).filter(is_read);
        found.extend(members.filter_map(|member| Some((*modules.get(member.word(0))?, member.word(2)))));
    }
    found
}
