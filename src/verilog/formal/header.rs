//! Reads a module's parameters and ports, in either style of declaration.

use indexmap::IndexMap;

use crate::verilog::tree::{Kind, Node};

pub struct Parameter<'t> {
    pub name: &'t str,
    /// This is the whole declaration, which may declare other names too.
    pub node: Node<'t>,
    pub is_type: bool,
    /// The declared type of a value. It is `None` if the value brings its own.
    pub data_type: Option<Node<'t>>,
    pub dimensions: Vec<Node<'t>>,
    pub default: Option<Node<'t>>,
    /// It is declared as a `parameter`, and not as a `localparam`.
    pub is_open: bool,
}

impl Parameter<'_> {
    /// Whether a plain number can stand for any value that it has.
    pub fn takes_literal(&self) -> bool {
        let builtin =
            ["[", "logic", "reg", "bit", "signed", "unsigned", "integer", "int", "byte", "shortint", "longint", "time"];
        !self.is_type && self.dimensions.is_empty() && self.data_type.is_none_or(|node| builtin.contains(&node.word(0)))
    }

    /// The language makes a `parameter` in the body local if the header has a list of them. Simulators may not.
    pub fn is_behind_header(&self) -> bool {
        let module = self.node.parent();
        module.is(Kind::Module)
            && module.find(Kind::Header).is_some_and(|header| header.words().any(|word| word == "#"))
    }
}

/// Returns the value after the `=` of a declarator.
pub fn initial_value(declarator: Node<'_>) -> Option<Node<'_>> {
    declarator.children().last().filter(|value| value.word_before() == "=")
}

/// Returns the parameters and local parameters of `module`, those in its inner scopes included.
pub fn parameters(module: Node<'_>) -> Vec<Parameter<'_>> {
    let (mut found, mut is_open, mut data_type) = (Vec::new(), true, None);
    for node in module.descendants(Kind::Parameter).filter(|node| node.word(0) != "defparam") {
        // A declaration without a keyword or a type is of the same kind as the one before it.
        if let keyword @ ("parameter" | "localparam") = node.word(0) {
            (is_open, data_type) = (keyword == "parameter", None);
        }
        data_type = node.child(0).filter(|first| first.is(Kind::DataType)).or(data_type);
        let is_open = is_open && (node.parent() == module || node.enclosing(Kind::Header).is_some());
        let children: Vec<_> = node.children().collect();
        for (at, &child) in children.iter().enumerate() {
            let (name, is_type, default) = match (child.kind(), child.name()) {
                (Kind::Name, _) => {
                    (child.spelling(), true, children.get(at + 1).copied().filter(|next| next.word_before() == "="))
                }
                (Kind::Declarator, Some(name)) => (name, false, initial_value(child)),
                _ => continue,
            };
            let dimensions = child.all(Kind::Dimension).collect();
            found.push(Parameter { name, node, is_type, data_type, dimensions, default, is_open });
        }
    }
    found
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Input,
    Output,
    /// This stands for `inout` and `ref`.
    Both,
    Interface,
}

#[derive(Clone, Copy)]
pub struct Port<'t> {
    pub direction: Direction,
    pub declarator: Node<'t>,
}

/// Returns the ports of `module` by name, in their order. Only the names that `is_interface` accepts are interfaces.
pub fn ports<'t>(module: Node<'t>, is_interface: impl Fn(&str) -> bool) -> IndexMap<&'t str, Port<'t>> {
    let (mut found, mut previous) = (IndexMap::new(), Direction::Both);
    let listed = module.ports().into_iter().flat_map(|ports| ports.all(Kind::Port));
    for item in listed.chain(module.all(Kind::Declaration)) {
        previous = match item.word(0) {
            "input" => Direction::Input,
            "output" => Direction::Output,
            "inout" | "ref" => Direction::Both,
            _ if !item.is(Kind::Port) => continue,
            first if first == "interface" || item.word_count() > 1 && is_interface(first) => Direction::Interface,
            _ => previous,
        };
        let named = item.all(Kind::Declarator).filter_map(|declarator| Some((declarator.name()?, declarator)));
        found.extend(named.map(|(name, declarator)| (name, Port { direction: previous, declarator })));
    }
    found
}

/// Returns what an argument list gives for `name`, which has this `position` among the parameters or the ports.
pub fn argument<'t>(arguments: Node<'t>, name: &str, position: Option<usize>) -> Option<Node<'t>> {
    let is_for = |(at, given): &(usize, Node<'_>)| match given.word(0) {
        "." => given.word(1) == name,
        _ => Some(*at) == position,
    };
    arguments.all(Kind::Argument).enumerate().find(is_for).map(|(_, given)| given)
}
