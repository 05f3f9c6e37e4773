//! The wrong one of two like signals is read.

use crate::verilog::proposals::Proposals;
use crate::verilog::site::{Role, Site};
use crate::verilog::tree::Kind;

pub fn mutate<'t>(site: &Site<'_, 't>, proposals: &mut Proposals<'t>) -> Option<()> {
    let node = site.node;
    if !matches!(site.role, Role::Value { .. }) || !node.is(Kind::Identifier) || node.is_written() {
        return None;
    }
    node.span()?;
    proposals.replace(node, &[site.scope.like_signal(node)?.as_bytes()], "a like signal is read instead")
}
