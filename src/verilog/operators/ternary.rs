//! The arms of `?:` change places.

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
    let (open, close): (&[u8], &[u8]) = if other.is(Kind::Ternary) { (b"(", b")") } else { (b"", b"") };
    proposals.replace(
        node,
        &[head, open, proposals.bytes(second), close, colon, proposals.bytes(first)],
        "the arms of `?:` are swapped",
    )
}
