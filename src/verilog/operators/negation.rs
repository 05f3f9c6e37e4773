//! A `!`, a `~` or a minus sign is dropped.

use crate::verilog::proposals::Proposals;
use crate::verilog::site::{Role, Site};
use crate::verilog::tree::Kind;

pub fn mutate<'t>(site: &Site<'_, 't>, proposals: &mut Proposals<'t>) -> Option<()> {
    let node = site.node;
    if !matches!(site.role, Role::Value { .. }) || !node.is(Kind::Prefix) || !matches!(node.operator(), "!" | "~" | "-")
    {
        return None;
    }
    node.operator_span()?;
    proposals.replace(node, &[proposals.code(node.child(0)?)?], "the negation is dropped")
}
