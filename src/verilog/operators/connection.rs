//! An input of an instance is inverted or tied off.

use super::rewrite;
use crate::verilog::proposals::Proposals;
use crate::verilog::site::{Role, Site};
use crate::verilog::symbols::Shape;
use crate::verilog::tree::Kind;

const INVERTED: &str = "the connection is inverted";
const TIES: [(bool, &str); 2] = [(false, "the connection is tied to 0"), (true, "the connection is tied to 1")];

pub fn mutate<'t>(site: &Site<'_, 't>, proposals: &mut Proposals<'t>) -> Option<()> {
    let Role::Connection { value } = site.role else { return None };
    let Some(value) = value else {
        // `.port` alone connects the signal of that name.
        let (connection, port) = (proposals.code(site.node)?, site.node.word(1).as_bytes());
        proposals.replace(site.node, &[connection, b"(~", port, b")"], INVERTED);
        for (ones, description) in TIES {
            let level = site.fill_literal(Shape::Vector, ones).as_bytes();
            proposals.replace(site.node, &[connection, b"(", level, b")"], description);
        }
        return Some(());
    };
    let shape = site.scope.shape(value);
    if shape == Shape::Opaque || value.is(Kind::Literal) {
        return None;
    }
    if !rewrite::is_negated(value) {
        rewrite::invert(value, "~", proposals, INVERTED);
    }
    for (ones, description) in TIES {
        proposals.replace(value, &[site.fill_literal(shape, ones).as_bytes()], description);
    }
    Some(())
}
