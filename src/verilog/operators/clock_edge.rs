//! A process runs on the other edge of its clock.

use crate::mutant::Span;
use crate::verilog::proposals::Proposals;
use crate::verilog::site::{Role, Site};

pub fn mutate<'t>(site: &Site<'_, 't>, proposals: &mut Proposals<'t>) -> Option<()> {
    if !matches!(site.role, Role::Clock) {
        return None;
    }
    let (event, edge) = (site.node.span()?, site.node.word_span(0)?);
    let other: &[u8] = if site.node.word(0) == "posedge" { b"negedge" } else { b"posedge" };
    let signal = proposals.bytes(Span { start: edge.end, end: event.end });
    proposals.replace(site.node, &[other, signal], "the clock edge is flipped")
}
