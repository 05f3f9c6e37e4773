//! A condition is forced true, forced false or inverted.

use super::rewrite;
use crate::verilog::proposals::Proposals;
use crate::verilog::site::{Role, Site};
use crate::verilog::tree::Kind;

pub fn mutate<'t>(site: &Site<'_, 't>, proposals: &mut Proposals<'t>) -> Option<()> {
    let node = site.node;
    if !matches!(site.role, Role::Condition) || node.without_parens().is(Kind::Literal) {
        return None;
    }
    proposals.replace(node, &[b"1'b1"], "the condition is always true");
    proposals.replace(node, &[b"1'b0"], "the condition is always false");
    // Other operators already invert a negation and a comparison, and swapping the arms of `?:` inverts its condition.
    if rewrite::is_negated(node) || rewrite::is_comparison(node) || node.parent().is(Kind::Ternary) {
        return None;
    }
    rewrite::invert(node, "!", proposals, "the condition is inverted")
}
