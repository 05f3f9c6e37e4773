//! An assignment is dropped, or its value is inverted.

use super::rewrite;
use crate::verilog::proposals::Proposals;
use crate::verilog::site::{Role, Site};
use crate::verilog::symbols::Shape;
use crate::verilog::tree::Kind;

pub fn mutate<'t>(site: &Site<'_, 't>, proposals: &mut Proposals<'t>) -> Option<()> {
    const DROPPED: &str = "the assignment is dropped";
    let assignment = match site.role {
        Role::Step => return rewrite::drop_statement(site.node.parent(), proposals, DROPPED),
        Role::Assignment(assignment) if !assignment.resets => assignment,
        _ => return None,
    };
    if let Some(statement) = assignment.statement {
        rewrite::drop_statement(statement, proposals, DROPPED);
    }
    // Other operators already invert a literal, a negation and a comparison that gives one bit.
    let value = assignment.value;
    let covered = value.is(Kind::Literal)
        || rewrite::is_negated(value)
        || assignment.shape == Shape::Bit && rewrite::is_comparison(value);
    if covered || !assignment.takes_bits() {
        return None;
    }
    rewrite::invert(value, "~", proposals, "the assigned value is inverted")
}
