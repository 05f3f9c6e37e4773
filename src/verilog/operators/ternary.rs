//! The arms of `?:` change places.

use super::rewrite;
use crate::mutant::Span;
use crate::verilog::proposals::Proposals;
use crate::verilog::site::{Role, Site};
use crate::verilog::tree::Kind;

pub fn mutate<'t>(site: &Site<'_, 't>, proposals: &mut Proposals<'t>) -> Option<()> {
    let node = site.node;
    if !matches!(site.role, Role::Value { .. }) || !node.is(Kind::Ternary) {
        return None;
    }
    let (taken, other) = (node.child(1)?, node.child(2)?);
    if taken.spelling() == other.spelling() {
        return None;
    }
    let (whole, first, second) = (node.span()?, taken.extent()?, other.extent()?);
    let head = proposals.bytes(Span { start: whole.start, end: first.start });
    let colon = proposals.bytes(Span { start: first.end, end: second.start });
    let (open, close) = rewrite::parens(other.is(Kind::Ternary));
    let swapped = [head, open, proposals.bytes(second), close, colon, proposals.bytes(first)];
    proposals.replace(node, &swapped, "the arms of `?:` are swapped")
}
