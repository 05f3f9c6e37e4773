//! An arithmetic operator becomes another.

use super::rewrite::{self, swaps};
use crate::verilog::proposals::Proposals;
use crate::verilog::site::{Role, Site};

pub fn mutate<'t>(site: &Site<'_, 't>, proposals: &mut Proposals<'t>) -> Option<()> {
    let swaps = swaps!["+" => "-", "-" => "+", "*" => "+", "/" => "*", "%" => "/", "**" => "*"];
    match site.role {
        Role::Step => rewrite::sign(site.node, proposals, swaps!["++" => "--", "--" => "++"]),
        Role::Assignment(_) => rewrite::sign(site.node, proposals, swaps!["+=" => "-=", "-=" => "+=", "*=" => "+="]),
        _ => rewrite::binary(site, proposals, swaps),
    }
}
