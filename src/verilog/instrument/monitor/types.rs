//! Tells what a monitor can read of a variable of some type: all its bits at once, its members, or nothing.

use std::collections::{HashMap, HashSet};

use crate::verilog::formal::header;
use crate::verilog::tree::{Kind, Node, Tree, top_level};

const VECTOR_WORDS: &[&str] = &[
    "[", "logic", "reg", "bit", "signed", "unsigned", "integer", "int", "byte", "shortint", "longint", "time", "enum",
];
/// Members are followed through this many structures.
const DEEPEST_STRUCTURE: usize = 4;

/// Types are known by their names alone, whichever package or module declares them.
#[derive(Default)]
pub struct Types<'t> {
    packed: HashSet<&'t str>,
    structures: HashMap<&'t str, Node<'t>>,
    interfaces: HashMap<&'t str, Node<'t>>,
}

/// A vector, or an array of vectors, within a variable.
pub struct Part {
    /// This is how code refers to it, as in `bus.data`.
    pub name: String,
    /// An array has two bounds, which are kept as Verilog expressions.
    pub bounds: Option<(String, String)>,
    pub is_bit: bool,
    /// It lies in a structure that is not packed.
    pub is_member: bool,
}

fn type_name(data_type: Node<'_>) -> &str {
    data_type.word(if data_type.word(1) == "::" { 2 } else { 0 })
}

/// Returns the two bounds of an array's `dimension`, or `None` for a queue or a dynamic or associative array.
fn bounds(dimension: Node<'_>) -> Option<(String, String)> {
    let first = dimension.word(1);
    let is_size = dimension.word_count() > 2 && !VECTOR_WORDS.contains(&first) && first != "string";
    match &Vec::from_iter(dimension.children().map(Node::spaced))[..] {
        _ if first == "$" => None,
        [size] if is_size => Some(("0".to_owned(), format!("({size}) - 1"))),
        [left, right] => Some((left.clone(), right.clone())),
        _ => None,
    }
}

impl<'t> Types<'t> {
    pub fn of(trees: &'t [Tree]) -> Self {
        let (mut types, mut named) = (Self::default(), HashMap::<_, Vec<_>>::new());
        for item in top_level(trees) {
            types.interfaces.extend(item.name().filter(|_| item.word(0) == "interface").map(|name| (name, item)));
            for typedef in item.descendants(Kind::Typedef) {
                let Some((name, data_type)) = typedef.name().zip(typedef.find(Kind::DataType)) else { continue };
                let is_array = typedef.word(typedef.word_count() - 2) == "]";
                named.entry(name).or_default().push(Some(data_type).filter(|_| !is_array));
                types.structures.extend((!is_array && data_type.word(0) == "struct").then_some((name, data_type)));
            }
            // The type that an instance is given is taken to be of the same sort as the default.
            for parameter in header::parameters(item).into_iter().filter(|parameter| parameter.is_type) {
                named.entry(parameter.name).or_default().extend(parameter.default.map(Some));
            }
        }
        loop {
            let is_packed = |meaning: &Option<Node<'t>>| meaning.is_some_and(|node| types.is_packed(node));
            let found: Vec<_> = named.extract_if(|_, meanings| meanings.iter().all(is_packed)).collect();
            if found.is_empty() {
                return types;
            }
            types.packed.extend(found.into_iter().map(|(name, _)| name));
        }
    }

    pub fn is_packed(&self, data_type: Node<'_>) -> bool {
        let name = type_name(data_type);
        VECTOR_WORDS.contains(&name) || data_type.word(1) == "packed" || self.packed.contains(name)
    }

    pub fn interface(&self, name: &str) -> Option<Node<'t>> {
        self.interfaces.get(name).copied()
    }

    /// Returns the parts of the variable that `declarator` declares, with `prefix` before their names. Returns `None`
    /// if some of it cannot be read.
    pub fn parts(&self, prefix: &str, declarator: Node<'_>, data_type: Option<Node<'_>>) -> Option<Vec<Part>> {
        let own = declarator.name()?;
        let name = format!("{prefix}{own}{}", if own.starts_with('\\') { " " } else { "" });
        let bounds = match Vec::from_iter(declarator.all(Kind::Dimension))[..] {
            [] => None,
            [only] => Some(bounds(only)?),
            _ => return None,
        };
        let Some(data_type) = data_type.filter(|node| !self.is_packed(*node)) else {
            let is_bit = data_type.is_none_or(|node| matches!(node.spelling(), "logic" | "reg" | "bit"));
            return Some(vec![Part { name, is_bit: is_bit && bounds.is_none(), is_member: false, bounds }]);
        };
        let structure = self.structures.get(type_name(data_type)).copied().unwrap_or(data_type);
        if structure.word(0) != "struct" || bounds.is_some() || name.matches('.').count() > DEEPEST_STRUCTURE {
            return None;
        }
        let mut parts = Vec::new();
        for member in structure.children() {
            for declarator in member.all(Kind::Declarator) {
                parts.extend(self.parts(&format!("{name}."), declarator, member.find(Kind::DataType))?);
            }
        }
        parts.into_iter().map(|part| part.bounds.is_none().then_some(Part { is_member: true, ..part })).collect()
    }
}
