//! A reduction operator becomes another.

use super::rewrite::{self, swaps};
use crate::verilog::proposals::Proposals;
use crate::verilog::site::{Role, Site};
use crate::verilog::tree::Kind;

pub fn mutate<'t>(site: &Site<'_, 't>, proposals: &mut Proposals<'t>) -> Option<()> {
    if !matches!(site.role, Role::Value { .. }) || !site.node.is(Kind::Prefix) {
        return None;
    }
    let swaps = swaps!["&" => "|", "|" => "&", "^" => "|", "~&" => "~|", "~|" => "~&", "~^" => "^", "^~" => "^"];
    rewrite::swap(site.node, proposals, swaps)
}
