//! One term of a handshake or an enable is dropped.

use crate::verilog::proposals::Proposals;
use crate::verilog::site::{Role, Site};
use crate::verilog::tree::Kind;

pub fn mutate<'t>(site: &Site<'_, 't>, proposals: &mut Proposals<'t>) -> Option<()> {
    let Role::Value { boolean } = site.role else { return None };
    let (node, operator) = (site.node, site.node.operator());
    if !node.is(Kind::Binary) || !(matches!(operator, "&&" | "||") || boolean && matches!(operator, "&" | "|")) {
        return None;
    }
    node.operator_span()?;
    let (left, right) = (node.child(0)?, node.child(1)?);
    proposals.replace(node, &[proposals.code(left)?], "a term is dropped");
    // In `a && b && c` the left side is two terms, which are dropped one by one at its own site.
    if left.is(Kind::Binary) && left.operator() == operator {
        return None;
    }
    proposals.replace(node, &[proposals.code(right)?], "a term is dropped")
}
