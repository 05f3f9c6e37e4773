//! A macro may copy an argument several times, and an edit of the argument changes every copy.
//!
//! So an edit becomes a mutant only once the operators have proposed it for each copy. That leaves alone an argument
//! that also names a register, a clock or a width. Copies in assertions and messages have no say.

use std::collections::{HashMap, HashSet};

use crate::mutant::{Digest, Span};
use crate::verilog::tree::{Kind, Node};

pub struct Copies {
    /// For the offset of each token in an argument, this has the positions of its copies in the tree.
    positions: HashMap<u32, Vec<u32>>,
    /// For each edit, this has the copies for which it has been proposed.
    proposed: HashMap<Digest, HashSet<u32>>,
}

impl Copies {
    pub fn of(unit: Node<'_>) -> Self {
        let only_reports =
            |node: &Node<'_>| node.is(Kind::Inert) || node.is(Kind::Simple) && node.word(0).starts_with('$');
        let ignored = HashSet::<_>::from_iter(unit.subtree().filter(only_reports).flat_map(Node::token_range));
        let mut positions = HashMap::<_, Vec<_>>::new();
        for at in unit.token_range().filter(|at| !ignored.contains(at)) {
            unit.tree.arguments.get(&at).inspect(|token| positions.entry(token.span.start).or_default().push(at));
        }
        Self { positions, proposed: HashMap::new() }
    }

    /// Notes that the `edit` of `span` is proposed at `site`. Returns whether all copies now agree on it.
    pub fn agree(&mut self, edit: Digest, span: Span, site: Node<'_>) -> bool {
        let Some(all) = self.positions.get(&span.start) else { return false };
        // A dropped statement starts with its site, and an assigned value comes last in its own.
        let Some(&copy) = all.iter().rfind(|at| site.token_range().contains(at)) else { return false };
        let proposed = self.proposed.entry(edit).or_default();
        proposed.insert(copy) && proposed.len() == all.len()
    }
}
